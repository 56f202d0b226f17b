//! Reads the columns of a Parquet file as text or as numbers.
//!
//! Parquet stores only the values that are present, with two levels for each place. The definition level is at its
//! maximum where there is a value, and the repetition level is 0 where a new row starts.

use std::path::Path;

use itertools::Itertools;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use rayon::prelude::*;

use super::columns::{Field, Kind, Matrix};
use super::pandas::{self, Level, Place};
use super::values::{self, FromValue};
use crate::data::limits;
use crate::error::{check_limit, invalid, require};
use crate::formats::bytes;
use crate::formats::row::Row;
use crate::{Error, Result, memory};

/// A list of this mean length may be an item's labels, and is not its features.
const SHORT_LIST: usize = 2;
/// The rows that one thread fills at once when columns are turned into rows.
const TRANSPOSE_ROWS: usize = 64;
/// The least memory that a number takes while it is read, with its two levels.
const BYTES_PER_NUMBER: usize = 8;
/// The least memory that a text takes, as the library's value and as ours.
const BYTES_PER_TEXT: usize = 64;

/// An open file. Columns are numbered as in [`Self::fields`], where a pandas index comes first.
pub struct Reader {
    file: SerializedFileReader<::bytes::Bytes>,
    fields: Vec<Field>,
    /// One for each field.
    places: Vec<Place>,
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
        let columns = file.metadata().file_metadata().schema_descr().num_columns();
        let group_rows = file.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
        let rows = group_rows.fold(0, usize::saturating_add);
        check_limit("rows", rows, limits::ITEMS, "split the file")?;
        check_limit("columns", columns, limits::DIMENSIONS, "there should be one row for each item")?;

        let index = pandas::index(file.metadata().file_metadata(), rows);
        let mut places = index.iter().map(|level| level.place).collect_vec();
        places.extend((0..columns).map(Place::Stored).filter(|&place| index.iter().all(|level| level.place != place)));
        let describe = |(column, &place)| describe(file.metadata(), place, index.get(column), rows);
        let fields = places.iter().enumerate().map(describe).collect();
        Ok(Self { file, fields, places, rows })
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// A column of single values as text; a missing value is empty.
    ///
    /// # Errors
    /// If the column is damaged, or does not fit in memory.
    pub fn texts(&self, column: usize) -> Result<Vec<String>> {
        self.require_room(&[column], BYTES_PER_TEXT)?;
        self.leading_texts(column, self.rows)
    }

    /// The first `count` of the [texts](Self::texts), or all if there are fewer.
    ///
    /// # Errors
    /// If the column is damaged.
    pub fn leading_texts(&self, column: usize, count: usize) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for group in 0..self.file.num_row_groups() {
            if texts.len() < count {
                let chunk = self.leading_chunk(group, column, count - texts.len())?;
                let is_list = self.fields[column].list_length.is_some();
                texts.extend(if is_list { chunk.into_arrays() } else { chunk.filled_with(String::new()) });
            }
        }
        Ok(texts)
    }

    /// A table of the columns, under a header on line 0. Short lists become JSON arrays, and long ones are left out.
    ///
    /// # Errors
    /// If a column is damaged.
    pub fn text_rows(&self) -> Result<Vec<Row>> {
        let is_text = |field: &Field| {
            field.list_length.is_none_or(|length| length <= SHORT_LIST && field.kind != Kind::Fractional)
        };
        let columns = self.fields.iter().positions(is_text).collect_vec();
        self.require_room(&columns, BYTES_PER_TEXT)?;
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
        self.require_room(&[column], BYTES_PER_NUMBER)?;
        let groups = (0..self.file.num_row_groups()).into_par_iter();
        let mut chunks: Vec<Chunk<f32>> = groups.map(|group| self.chunk(group, column)).collect::<Result<_>>()?;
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
        self.require_room(columns, BYTES_PER_NUMBER)?;
        let mut values = Vec::new();
        for group in 0..self.file.num_row_groups() {
            let read_column = |&column: &usize| Ok(self.chunk(group, column)?.filled_with(f32::NAN));
            let by_column: Vec<Vec<f32>> = columns.par_iter().map(read_column).collect::<Result<_>>()?;
            let start = values.len();
            values.resize(start + by_column.iter().map(Vec::len).sum::<usize>(), 0.0);
            transpose(&by_column, &mut values[start..]);
        }
        Ok(Matrix { values, width })
    }

    /// Refuses from the metadata alone, since a small file can hold huge columns.
    fn require_room(&self, columns: &[usize], bytes_per_value: usize) -> Result<()> {
        let bytes_of = |&column: &usize| match self.places[column] {
            Place::Stored(stored) => {
                let chunks = self.file.metadata().row_groups().iter().map(|group| group.column(stored));
                let unpacked = chunks.map(|chunk| chunk.uncompressed_size() as usize).fold(0, usize::saturating_add);
                unpacked.max(count_values(self.file.metadata(), stored).saturating_mul(bytes_per_value))
            }
            Place::Range { .. } => self.rows * bytes_per_value,
        };
        memory::require_room("reading the file", columns.iter().map(bytes_of).fold(0, usize::saturating_add))
    }

    /// Reads one column of one row group.
    fn chunk<T: FromValue>(&self, group: usize, column: usize) -> Result<Chunk<T>> {
        self.leading_chunk(group, column, self.rows)
    }

    fn leading_chunk<T: FromValue>(&self, group: usize, column: usize, most_rows: usize) -> Result<Chunk<T>> {
        let groups = self.file.metadata().row_groups();
        let rows = most_rows.min(groups[group].num_rows() as usize);
        let stored = match self.places[column] {
            Place::Stored(stored) => stored,
            Place::Range { start, step } => {
                let first: i128 = groups[..group].iter().map(|earlier| i128::from(earlier.num_rows())).sum();
                let values = (first..).take(rows).map(|row| T::from_integer(start + step * row)).collect();
                return Ok(Chunk { values, counts: vec![1; rows] });
            }
        };
        let schema = &self.file.metadata().file_metadata().schema_descr().column(stored);
        let shape = ChunkShape { rows, max_definition: schema.max_def_level(), is_list: schema.max_rep_level() > 0 };
        match self.file.get_row_group(group).and_then(|group| group.get_column_reader(stored)).map_err(damaged)? {
            ColumnReader::FloatColumnReader(reader) => shape.read(reader, T::from_single),
            ColumnReader::DoubleColumnReader(reader) => shape.read(reader, T::from_float),
            ColumnReader::BoolColumnReader(reader) => shape.read(reader, |value| T::from_integer(value.into())),
            ColumnReader::Int32ColumnReader(reader) => {
                shape.read(reader, |value| values::of_integer(schema, value.into()))
            }
            ColumnReader::Int64ColumnReader(reader) => shape.read(reader, |value| values::of_integer(schema, value)),
            ColumnReader::Int96ColumnReader(reader) => shape.read(reader, |value| T::from_text(value.to_string())),
            ColumnReader::ByteArrayColumnReader(reader) => {
                shape.read(reader, |value| values::of_bytes(schema, value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                shape.read(reader, |value| values::of_bytes(schema, value.data()))
            }
        }
    }
}

/// The column at `place`, which may be a `level` of the index.
fn describe(file: &ParquetMetaData, place: Place, level: Option<&Level>, rows: usize) -> Field {
    let index_name = level.map(|level| level.name.clone());
    let Place::Stored(stored) = place else {
        return Field { name: index_name.unwrap_or_default(), list_length: None, kind: Kind::Whole, is_index: true };
    };
    let column = file.file_metadata().schema_descr().column(stored);
    let is_list = column.max_rep_level() > 0;
    // The further parts of a list's path are Parquet's own words, and those of a struct's are the user's.
    let own_name = || if is_list { column.path().parts()[0].clone() } else { column.path().string() };
    Field {
        name: index_name.unwrap_or_else(own_name),
        list_length: is_list.then(|| count_values(file, stored) / rows.max(1)),
        kind: values::kind(&column),
        is_index: level.is_some(),
    }
}

fn count_values(file: &ParquetMetaData, stored: usize) -> usize {
    file.row_groups().iter().map(|group| group.column(stored).num_values() as usize).fold(0, usize::saturating_add)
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

impl Chunk<String> {
    /// Each row's list as a JSON array.
    fn into_arrays(self) -> Vec<String> {
        let mut values = self.values.into_iter();
        let array = |count: u32| serde_json::Value::from_iter(values.by_ref().take(count as usize)).to_string();
        self.counts.into_iter().map(array).collect()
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
