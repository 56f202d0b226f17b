//! Parquet, through its column readers and writers.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::{LogicalType, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, Type};
use rayon::prelude::*;

use crate::data::Features;
use crate::dataset::features::{FeatureFile, choose};
use crate::dataset::features_table::{Column, roles};
use crate::error::{invalid, require};
use crate::formats::table::Row;
use crate::{Error, Result, Run, memory};

fn damaged(error: ParquetError) -> Error {
    invalid!("not a Parquet file that can be read ({error}); save it again, with snappy or zstd")
}

struct Source {
    reader: SerializedFileReader<::bytes::Bytes>,
    columns: Vec<ColumnDescPtr>,
    rows: usize,
}

/// One column of one row group: its values, and for each row how many of them are its own.
type Chunk<T> = (Vec<T>, Vec<u32>);

impl Source {
    fn open(path: &Path) -> Result<Self> {
        let reader = SerializedFileReader::new(::bytes::Bytes::from_owner(crate::formats::bytes::read(path)?))
            .map_err(damaged)?;
        let columns = reader.metadata().file_metadata().schema_descr().columns().to_vec();
        let rows = reader
            .metadata()
            .row_groups()
            .iter()
            .fold(0usize, |rows, group| rows.saturating_add(group.num_rows() as usize));
        Features::check_size(rows, columns.len())?;
        Ok(Self { reader, columns, rows })
    }

    fn name(&self, column: usize) -> &str {
        &self.columns[column].path().parts()[0]
    }

    fn is_numeric(&self, column: usize) -> bool {
        let column = &self.columns[column];
        match column.physical_type() {
            Physical::FLOAT | Physical::DOUBLE | Physical::BOOLEAN => true,
            _ => matches!(
                (column.physical_type(), column.logical_type_ref()),
                (_, Some(LogicalType::Float16))
                    | (Physical::INT32 | Physical::INT64, None | Some(LogicalType::Integer { .. }))
            ),
        }
    }

    fn chunk<T>(
        &self,
        group: usize,
        column: usize,
        from_number: impl Fn(f64) -> T,
        from_text: impl Fn(&str) -> T,
    ) -> Result<Chunk<T>> {
        fn all<D: DataType, T>(
            mut reader: ColumnReaderImpl<D>,
            about: &ColumnDescPtr,
            rows: usize,
            to: impl Fn(D::T) -> T,
        ) -> Result<Chunk<T>> {
            let (mut values, mut defined, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
            reader.read_records(rows, Some(&mut defined), Some(&mut repeated), &mut values).map_err(damaged)?;
            let present = |level: &i16| u32::from(*level == about.max_def_level());
            let mut counts = Vec::with_capacity(rows);
            match (about.max_def_level(), about.max_rep_level()) {
                (0, _) => counts.resize(values.len(), 1),
                (_, 0) => counts.extend(defined.iter().map(present)),
                _ => {
                    let mut levels = &defined[..];
                    for row in repeated.chunk_by(|_, &next| next > 0) {
                        counts.push(levels.split_off(..row.len()).unwrap_or_default().iter().map(present).sum());
                    }
                }
            }
            require!(counts.len() == rows, "a column is shorter than its file says; save the file again");
            Ok((values.into_iter().map(to).collect(), counts))
        }
        let group = self.reader.get_row_group(group).map_err(damaged)?;
        let (about, rows) = (&self.columns[column], group.metadata().num_rows() as usize);
        let half = |bytes: &[u8]| bytes.try_into().map_or(f64::NAN, |bytes| half::f16::from_le_bytes(bytes).to_f64());
        match group.get_column_reader(column).map_err(damaged)? {
            ColumnReader::FloatColumnReader(reader) => all(reader, about, rows, |value| from_number(value.into())),
            ColumnReader::DoubleColumnReader(reader) => all(reader, about, rows, from_number),
            ColumnReader::Int32ColumnReader(reader) => all(reader, about, rows, |value| from_number(value.into())),
            // As text, these keep digits that a float would lose.
            ColumnReader::Int64ColumnReader(reader) => all(reader, about, rows, |value| from_text(&value.to_string())),
            ColumnReader::BoolColumnReader(reader) => {
                all(reader, about, rows, |value| from_number(u8::from(value).into()))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                all(reader, about, rows, |value| from_text(&String::from_utf8_lossy(value.data())))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                all(reader, about, rows, |value| from_number(half(value.data())))
            }
            ColumnReader::Int96ColumnReader(reader) => all(reader, about, rows, |value| from_text(&value.to_string())),
        }
    }

    /// A plain column as text; a missing value is empty.
    fn texts(&self, column: usize) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for group in 0..self.reader.num_row_groups() {
            let (values, counts) = self.chunk(group, column, |number| number.to_string(), str::to_string)?;
            let mut values = values.into_iter();
            texts.extend(counts.iter().map(|&count| values.by_ref().take(count as usize).last().unwrap_or_default()));
        }
        Ok(texts)
    }

    fn floats(&self, group: usize, column: usize) -> Result<Chunk<f32>> {
        self.chunk(group, column, |number| number as f32, |text| text.parse().unwrap_or(f32::NAN))
    }

    fn plain_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].max_rep_level() == 0)
    }

    /// The rows of a column of lists. A row without a list becomes zeros.
    fn lists(&self, column: usize) -> Result<(Vec<f32>, usize)> {
        let groups = (0..self.reader.num_row_groups()).into_par_iter();
        let mut chunks: Vec<Chunk<f32>> = groups.map(|group| self.floats(group, column)).collect::<Result<_>>()?;
        let counts = || chunks.iter().flat_map(|(_, counts)| counts).map(|&count| count as usize);
        let width = counts().find(|&count| count > 0).unwrap_or(0);
        if let Some((row, count)) = counts().find_position(|&count| count != width && count != 0) {
            return Err(invalid!(
                "row {row} (counting from 0) has {count} features but the first has {width}; give every item the same"
            ));
        }
        if chunks.len() == 1 && counts().all(|count| count == width) {
            return Ok((chunks.remove(0).0, width));
        }
        memory::require_room("reading the features", 4 * self.rows * width)?;
        let mut all = Vec::with_capacity(self.rows * width);
        for (values, counts) in chunks {
            let mut rows = values.chunks(width.max(1));
            for count in counts {
                match count {
                    0 => all.resize(all.len() + width, 0.0),
                    _ => all.extend(rows.next().unwrap_or_default()),
                }
            }
        }
        Ok((all, width))
    }

    /// The rows of several plain columns. A missing value becomes NaN, which is then refused with its row.
    fn side_by_side(&self, columns: &[usize]) -> Result<Vec<f32>> {
        memory::require_room("reading the features", 8 * self.rows * columns.len())?;
        let mut all = Vec::new();
        for group in 0..self.reader.num_row_groups() {
            let filled = |&column: &usize| {
                let (values, counts) = self.floats(group, column)?;
                let (complete, mut values) = (values.len() == counts.len(), values.into_iter());
                let value = |&count: &u32| (count > 0).then(|| values.next()).flatten().unwrap_or(f32::NAN);
                Ok(if complete { values.collect() } else { counts.iter().map(value).collect() })
            };
            let (read, start): (Vec<Vec<f32>>, _) = (columns.par_iter().map(filled).collect::<Result<_>>()?, all.len());
            all.resize(start + read.iter().map(Vec::len).sum::<usize>(), 0.0);
            all[start..].par_chunks_mut(64 * columns.len()).enumerate().for_each(|(band, out)| {
                for (at, column) in read.iter().enumerate() {
                    out.chunks_mut(columns.len()).zip(&column[64 * band..]).for_each(|(row, &value)| row[at] = value);
                }
            });
        }
        Ok(all)
    }
}

/// The plain columns as a table with a header.
pub fn text_rows(path: &Path) -> Result<Vec<Row>> {
    let source = Source::open(path)?;
    let header = Row { line: 0, cells: source.plain_columns().map(|column| source.name(column)).collect() };
    let columns = source.plain_columns().collect_vec().into_par_iter().map(|column| source.texts(column));
    let columns: Vec<Vec<String>> = columns.collect::<Result<_>>()?;
    let row = |at: usize| Row { line: at as u64 + 1, cells: columns.iter().map(|column| &column[at]).collect() };
    Ok([header].into_par_iter().chain((0..source.rows).into_par_iter().map(row)).collect())
}

/// Features as one column of lists, or as a column each.
pub fn read_features(path: &Path, run: &Run) -> Result<FeatureFile> {
    let source = Source::open(path)?;
    let ours = |name: &str| {
        source
            .plain_columns()
            .find(|&column| source.name(column) == name)
            .map(|column| source.texts(column))
            .transpose()
    };
    let plain =
        source.plain_columns().filter(|&column| !["provenance", "note"].contains(&source.name(column))).collect_vec();
    let describe = |&column: &usize| {
        let fractions = matches!(
            source.columns[column].physical_type(),
            Physical::FLOAT | Physical::DOUBLE | Physical::FIXED_LEN_BYTE_ARRAY
        );
        let could_be_ids =
            !fractions && (!source.is_numeric(column) || column == 0 || column + 1 == source.columns.len());
        let could_be_ids = could_be_ids && source.texts(column)?.iter().all_unique();
        Ok(Column { name: source.name(column).into(), numeric: source.is_numeric(column), could_be_ids })
    };
    let (id, numeric) = roles(&plain.iter().map(describe).collect::<Result<Vec<_>>>()?, run);
    let lists = (0..source.columns.len())
        .filter(|&column| source.columns[column].max_rep_level() > 0 && source.is_numeric(column))
        .collect_vec();
    let (values, dimensions) = if lists.is_empty() && !numeric.is_empty() {
        (source.side_by_side(&numeric.iter().map(|&at| plain[at]).collect_vec())?, numeric.len())
    } else {
        let chosen = choose(&lists.iter().map(|&column| source.name(column)).collect_vec())?;
        source.lists(lists.into_iter().find(|&column| source.name(column) == chosen).expect("chosen among these"))?
    };
    Ok(FeatureFile {
        features: Features::new(values, dimensions)?,
        ids: id.map(|at| source.texts(plain[at])).transpose()?,
        provenances: ours("provenance")?.into_iter().flatten().unique().collect(),
        notes: ours("note")?,
    })
}

/// A column to write.
pub enum Values<'a> {
    Text(Vec<Option<&'a str>>),
    Floats(Vec<Option<f32>>),
    /// Rows of this many values.
    Lists(&'a [f32], usize),
}

/// A writer of columns of these names and kinds.
pub fn writer<W: Write + Send>(out: W, columns: &[(&str, Values)]) -> io::Result<SerializedFileWriter<W>> {
    let field = |(name, values): &(&str, Values)| {
        let declaration = match values {
            Values::Text(_) => "optional binary column (STRING);",
            Values::Floats(_) => "optional float column;",
            Values::Lists(..) => "required group column (LIST) { repeated group list { required float element; } }",
        };
        // The parser would split a class's name at its spaces.
        let like = parquet::schema::parser::parse_message_type(&format!("message one {{ {declaration} }}"))?
            .get_fields()[0]
            .clone();
        let (logical, repetition) =
            (like.get_basic_info().logical_type_ref().cloned(), like.get_basic_info().repetition());
        let named = match like.is_group() {
            true => Type::group_type_builder(name)
                .with_fields(like.get_fields().into())
                .with_logical_type(logical)
                .with_repetition(repetition)
                .build(),
            false => Type::primitive_type_builder(name, like.get_physical_type())
                .with_logical_type(logical)
                .with_repetition(repetition)
                .build(),
        };
        named.map(Arc::new)
    };
    let schema = Type::group_type_builder("kinlabel").with_fields(columns.iter().map(field).try_collect()?).build()?;
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    Ok(SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?)
}

pub fn write_group<W: Write + Send>(writer: &mut SerializedFileWriter<W>, columns: &[Values]) -> io::Result<()> {
    fn defined<T>(values: &[Option<T>]) -> Vec<i16> {
        values.iter().map(|value| value.is_some().into()).collect()
    }
    let mut group = writer.next_row_group()?;
    for values in columns {
        let mut column = group.next_column()?.expect("one for each column of the schema");
        match values {
            Values::Text(texts) => {
                // The values share one buffer.
                let mut rest = ::bytes::Bytes::from(texts.iter().flatten().copied().collect::<String>());
                let present =
                    texts.iter().flatten().map(|text| ByteArray::from(rest.split_to(text.len()))).collect_vec();
                column.typed::<ByteArrayType>().write_batch(&present, Some(&defined(texts)), None)
            }
            Values::Floats(floats) => column.typed::<FloatType>().write_batch(
                &floats.iter().flatten().copied().collect_vec(),
                Some(&defined(floats)),
                None,
            ),
            Values::Lists(values, width) => {
                let mut repeated = vec![1; values.len()];
                repeated.iter_mut().step_by(*width).for_each(|level| *level = 0);
                column.typed::<FloatType>().write_batch(values, Some(&vec![1; values.len()]), Some(&repeated))
            }
        }?;
        column.close()?;
    }
    Ok(group.close().map(drop)?)
}
