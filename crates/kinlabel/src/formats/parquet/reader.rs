//! Reads the columns of a Parquet file as text or as numbers.
//!
//! Parquet stores only the values that are present, with two levels for each place. The definition level is at its
//! maximum where there is a value, and the repetition level is 0 where a new row starts.

use std::path::Path;

use itertools::Itertools;
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

use super::columns::{Field, Matrix};
use crate::data::limits;
use crate::error::{check_limit, invalid, require};
use crate::formats::bytes;
use crate::formats::row::Row;
use crate::{Error, Result, memory};

/// The rows that one thread fills at once when columns are turned into rows.
const TRANSPOSE_ROWS: usize = 64;

/// An open file. Columns are numbered as in [`Self::fields`].
pub struct Reader {
    file: SerializedFileReader<::bytes::Bytes>,
    fields: Vec<Field>,
    rows: usize,
}

/// One column of one row group.
struct Chunk<T> {
    /// The values that are present.
    values: Vec<T>,
    /// For each row, how many of them are its own.
    counts: Vec<u32>,
}

fn damaged(error: ParquetError) -> Error {
    invalid!("not a Parquet file that can be read ({error}); save it again, with snappy or zstd")
}

impl Reader {
    /// Reads the file's schema.
    ///
    /// # Errors
    /// If the file is damaged, or has too many rows or columns.
    pub fn open(path: &Path) -> Result<Self> {
        let content = ::bytes::Bytes::from_owner(bytes::read(path)?);
        let file = SerializedFileReader::new(content).map_err(damaged)?;
        let schema = file.metadata().file_metadata().schema_descr();
        let fields = schema.columns().iter().map(|column| describe(column)).collect_vec();
        let group_rows = file.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
        let rows = group_rows.fold(0, usize::saturating_add);
        check_limit("rows", rows, limits::ITEMS, "split the file")?;
        check_limit("columns", fields.len(), limits::DIMENSIONS, "there should be one row for each item")?;
        Ok(Self { file, fields, rows })
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A column of single values as text; a missing value is empty.
    ///
    /// # Errors
    /// If the column is damaged.
    pub fn texts(&self, column: usize) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for group in 0..self.file.num_row_groups() {
            let chunk = self.chunk(group, column, |number| number.to_string(), str::to_string)?;
            texts.extend(chunk.filled_with(String::new()));
        }
        Ok(texts)
    }

    /// The columns of single values as a table, under a header on line 0.
    ///
    /// # Errors
    /// If a column is damaged.
    pub fn text_rows(&self) -> Result<Vec<Row>> {
        let columns = self.fields.iter().positions(|field| !field.is_list).collect_vec();
        let header = Row { line: 0, cells: columns.iter().map(|&column| &self.fields[column].name).collect() };
        let texts: Vec<Vec<String>> = columns.par_iter().map(|&column| self.texts(column)).collect::<Result<_>>()?;
        let row = |row: usize| Row { line: row as u64 + 1, cells: texts.iter().map(|column| &column[row]).collect() };
        let mut rows = vec![header];
        rows.par_extend((0..self.rows).into_par_iter().map(row));
        Ok(rows)
    }

    /// A column of lists as a matrix. A row without a list becomes zeros.
    ///
    /// # Errors
    /// If the column is damaged, its lists differ in length, or the matrix does not fit in memory.
    pub fn matrix_of_lists(&self, column: usize) -> Result<Matrix> {
        let groups = (0..self.file.num_row_groups()).into_par_iter();
        let mut chunks: Vec<Chunk<f32>> = groups.map(|group| self.floats(group, column)).collect::<Result<_>>()?;
        let lengths = || chunks.iter().flat_map(|chunk| &chunk.counts).map(|&count| count as usize);
        let width = lengths().find(|&length| length > 0).unwrap_or(0);
        if let Some((row, length)) = lengths().find_position(|&length| length != width && length != 0) {
            return Err(invalid!(
                "row {row} (counting from 0) has {length} values but the first has {width}; give every item the same"
            ));
        }
        // One complete chunk is the matrix already.
        if chunks.len() == 1 && lengths().all(|length| length == width) {
            return Ok(Matrix { values: chunks.remove(0).values, width });
        }

        memory::require_room("reading the file", size_of::<f32>() * self.rows * width)?;
        let mut values = Vec::with_capacity(self.rows * width);
        for chunk in chunks {
            let mut lists = chunk.values.chunks(width.max(1));
            for count in chunk.counts {
                match count {
                    0 => values.resize(values.len() + width, 0.0),
                    _ => values.extend(lists.next().unwrap_or_default()),
                }
            }
        }
        Ok(Matrix { values, width })
    }

    /// Several columns of single values as a matrix. A missing value becomes NaN.
    ///
    /// # Errors
    /// If a column is damaged, or the matrix does not fit in memory.
    pub fn matrix_of_columns(&self, columns: &[usize]) -> Result<Matrix> {
        let width = columns.len();
        // A row group is held both as columns and as rows.
        memory::require_room("reading the file", 2 * size_of::<f32>() * self.rows * width)?;
        let mut values = Vec::new();
        for group in 0..self.file.num_row_groups() {
            let read_column = |&column: &usize| Ok(self.floats(group, column)?.filled_with(f32::NAN));
            let by_column: Vec<Vec<f32>> = columns.par_iter().map(read_column).collect::<Result<_>>()?;
            let start = values.len();
            values.resize(start + by_column.iter().map(Vec::len).sum::<usize>(), 0.0);
            transpose(&by_column, &mut values[start..]);
        }
        Ok(Matrix { values, width })
    }

    fn floats(&self, group: usize, column: usize) -> Result<Chunk<f32>> {
        self.chunk(group, column, |number| number as f32, |text| text.parse().unwrap_or(f32::NAN))
    }

    /// Reads one column of one row group, and converts each value by the function that suits its type.
    fn chunk<T>(
        &self,
        group: usize,
        column: usize,
        from_number: impl Fn(f64) -> T,
        from_text: impl Fn(&str) -> T,
    ) -> Result<Chunk<T>> {
        let group = self.file.get_row_group(group).map_err(damaged)?;
        let schema = self.file.metadata().file_metadata().schema_descr().column(column);
        let rows = group.metadata().num_rows() as usize;
        let shape = ChunkShape { rows, max_definition: schema.max_def_level(), is_list: schema.max_rep_level() > 0 };
        match group.get_column_reader(column).map_err(damaged)? {
            ColumnReader::FloatColumnReader(reader) => shape.read(reader, |value| from_number(value.into())),
            ColumnReader::DoubleColumnReader(reader) => shape.read(reader, from_number),
            ColumnReader::Int32ColumnReader(reader) => shape.read(reader, |value| from_number(value.into())),
            ColumnReader::BoolColumnReader(reader) => shape.read(reader, |value| from_number(u8::from(value).into())),
            // As text, these keep digits that a float would lose.
            ColumnReader::Int64ColumnReader(reader) => shape.read(reader, |value| from_text(&value.to_string())),
            ColumnReader::Int96ColumnReader(reader) => shape.read(reader, |value| from_text(&value.to_string())),
            ColumnReader::ByteArrayColumnReader(reader) => {
                shape.read(reader, |value| from_text(&String::from_utf8_lossy(value.data())))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                shape.read(reader, |value| from_number(half_float(value.data())))
            }
        }
    }
}

fn describe(column: &ColumnDescriptor) -> Field {
    let is_numeric = matches!(
        (column.physical_type(), column.logical_type_ref()),
        (PhysicalType::FLOAT | PhysicalType::DOUBLE | PhysicalType::BOOLEAN, _)
            | (PhysicalType::INT32 | PhysicalType::INT64, None | Some(LogicalType::Integer { .. }))
            | (_, Some(LogicalType::Float16))
    );
    let is_fractional = matches!(
        column.physical_type(),
        PhysicalType::FLOAT | PhysicalType::DOUBLE | PhysicalType::FIXED_LEN_BYTE_ARRAY
    );
    Field { name: column.path().parts()[0].clone(), is_list: column.max_rep_level() > 0, is_numeric, is_fractional }
}

/// Two bytes as a 16-bit float; any other number of bytes as NaN.
fn half_float(bytes: &[u8]) -> f64 {
    bytes.try_into().map_or(f64::NAN, |bytes| half::f16::from_le_bytes(bytes).to_f64())
}

/// What the metadata says of a [`Chunk`].
struct ChunkShape {
    rows: usize,
    /// The definition level of a value that is present; 0 if none can be missing.
    max_definition: i16,
    is_list: bool,
}

impl ChunkShape {
    fn read<D: DataType, T>(&self, mut reader: ColumnReaderImpl<D>, convert: impl Fn(D::T) -> T) -> Result<Chunk<T>> {
        let mut values = Vec::new();
        let mut definitions = Vec::new();
        let mut repetitions = Vec::new();
        reader.read_records(self.rows, Some(&mut definitions), Some(&mut repetitions), &mut values).map_err(damaged)?;

        let present = |definition: &i16| u32::from(*definition == self.max_definition);
        let mut counts = Vec::with_capacity(self.rows);
        if self.max_definition == 0 {
            counts.resize(values.len(), 1);
        } else if !self.is_list {
            counts.extend(definitions.iter().map(present));
        } else {
            let mut remaining = &definitions[..];
            for row in repetitions.chunk_by(|_, &next| next > 0) {
                let own = remaining.split_off(..row.len()).unwrap_or_default();
                counts.push(own.iter().map(present).sum());
            }
        }
        require!(counts.len() == self.rows, "a column is shorter than its file says; save the file again");
        Ok(Chunk { values: values.into_iter().map(convert).collect(), counts })
    }
}

impl<T: Clone> Chunk<T> {
    /// One value for each row of a column of single values, with `missing` for each null.
    fn filled_with(self, missing: T) -> Vec<T> {
        if self.values.len() == self.counts.len() {
            return self.values;
        }
        let mut present = self.values.into_iter();
        let mut filled = Vec::with_capacity(self.counts.len());
        for count in self.counts {
            let value = if count > 0 { present.next() } else { None };
            filled.push(value.unwrap_or_else(|| missing.clone()));
        }
        filled
    }
}

/// Writes `columns` into `out` row by row.
fn transpose(columns: &[Vec<f32>], out: &mut [f32]) {
    let width = columns.len();
    out.par_chunks_mut(TRANSPOSE_ROWS * width).enumerate().for_each(|(block, rows)| {
        let first_row = block * TRANSPOSE_ROWS;
        for (column, values) in columns.iter().enumerate() {
            for (row, &value) in rows.chunks_mut(width).zip(&values[first_row..]) {
                row[column] = value;
            }
        }
    });
}
