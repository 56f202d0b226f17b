//! Writes a Parquet file, a row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, FloatType};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::columns::{Column, Values};

/// Lets a caller learn early whether this build has Parquet.
///
/// # Errors
/// Only in a build without it.
pub fn require_enabled() -> crate::Result<()> {
    Ok(())
}

/// A file that is being written.
pub struct Writer<W: Write + Send>(SerializedFileWriter<W>);

impl<W: Write + Send> Writer<W> {
    /// Starts a file whose columns have the names and types of those in `like`, which may have no rows.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn new(out: W, like: &[Column]) -> io::Result<Self> {
        let fields = like.iter().map(|column| schema_of(column).map(Arc::new)).try_collect()?;
        let schema = Type::group_type_builder("kinlabel").with_fields(fields).build()?;
        let properties =
            WriterProperties::builder().set_dictionary_enabled(false).set_statistics_enabled(EnabledStatistics::None);
        Ok(Self(SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?))
    }

    /// Writes the next rows of every column.
    ///
    /// # Errors
    /// If the output fails.
    pub fn write_group(&mut self, columns: &[Column]) -> io::Result<()> {
        let mut group = self.0.next_row_group()?;
        for column in columns {
            let mut out = group.next_column()?.expect("one for each column of the schema");
            write_values(&mut out, &column.values)?;
            out.close()?;
        }
        group.close()?;
        Ok(())
    }

    /// Writes the footer.
    ///
    /// # Errors
    /// If the output fails.
    pub fn finish(self) -> io::Result<()> {
        self.0.close()?;
        Ok(())
    }
}

fn schema_of(column: &Column) -> Result<Type, ParquetError> {
    let primitive = Type::primitive_type_builder;
    match column.values {
        Values::Text(_) => primitive(column.name, PhysicalType::BYTE_ARRAY)
            .with_logical_type(Some(LogicalType::String))
            .with_repetition(Repetition::OPTIONAL)
            .build(),
        Values::Floats(_) => primitive(column.name, PhysicalType::FLOAT).with_repetition(Repetition::OPTIONAL).build(),
        // Parquet spells a list in three levels: the column, a repeated group, and the element.
        Values::Lists { .. } => {
            let element = primitive("element", PhysicalType::FLOAT).with_repetition(Repetition::REQUIRED).build()?;
            let list = Type::group_type_builder("list")
                .with_fields(vec![Arc::new(element)])
                .with_repetition(Repetition::REPEATED)
                .build()?;
            Type::group_type_builder(column.name)
                .with_fields(vec![Arc::new(list)])
                .with_logical_type(Some(LogicalType::List))
                .with_repetition(Repetition::REQUIRED)
                .build()
        }
    }
}

fn write_values(out: &mut SerializedColumnWriter, values: &Values) -> Result<(), ParquetError> {
    match values {
        Values::Text(texts) => {
            // The values share one buffer, so that none needs an allocation.
            let mut buffer = bytes::Bytes::from(texts.iter().flatten().copied().collect::<String>());
            let present = texts.iter().flatten().map(|text| ByteArray::from(buffer.split_to(text.len()))).collect_vec();
            out.typed::<ByteArrayType>().write_batch(&present, Some(&definition_levels(texts)), None)?;
        }
        Values::Floats(floats) => {
            let present = floats.iter().flatten().copied().collect_vec();
            out.typed::<FloatType>().write_batch(&present, Some(&definition_levels(floats)), None)?;
        }
        Values::Lists { values, width } => {
            let definitions = vec![1; values.len()];
            // A repetition level of 0 starts a new row.
            let mut repetitions = vec![1; values.len()];
            for first in repetitions.iter_mut().step_by(*width) {
                *first = 0;
            }
            out.typed::<FloatType>().write_batch(values, Some(&definitions), Some(&repetitions))?;
        }
    }
    Ok(())
}

/// 1 for each value that is present, and 0 for each null.
fn definition_levels<T>(values: &[Option<T>]) -> Vec<i16> {
    values.iter().map(|value| i16::from(value.is_some())).collect()
}
