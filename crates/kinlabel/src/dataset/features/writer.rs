//! Writes features in any format, a batch of rows at a time.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::Result;
use crate::dataset::ids;
use crate::formats::output::{Outputs, Writer};
use crate::formats::parquet::{self, Column, Values};
use crate::formats::{csv, extension, npy, npz, require_format, safetensors};

const FORMATS: &[&str] = &["npy", "npz", "csv", "tsv", "parquet", "safetensors"];
/// The formats that have no room for ids, which go in a file beside them.
const FORMATS_WITHOUT_IDS: &[&str] = &["npy", "safetensors"];
/// The name of the array or column that holds the features.
const FEATURES: &str = "features";
/// The values that are in memory at once, and in one Parquet row group.
const BATCH_VALUES: usize = 1 << 22;
/// The rows of CSV that one thread formats at once.
const ROWS_PER_TASK: usize = 64;

/// The files that writing features to `path` makes.
///
/// # Errors
/// If features cannot be written in the format that `path` names, or this build leaves it out.
pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
    require_format(path, "features", FORMATS)?;
    Ok(if has_ids_beside(path) { vec![path.into(), ids::beside(path)] } else { vec![path.into()] })
}

fn has_ids_beside(path: &Path) -> bool {
    FORMATS_WITHOUT_IDS.contains(&extension(path).as_str())
}

/// Writes a features file. `values` yields the bytes of a row of `f32` for each id.
///
/// # Errors
/// As [`paths`], or if the file or its ids cannot be written.
pub fn write(path: &Path, ids: &[String], dimensions: usize, values: impl Read, outputs: &mut Outputs) -> Result<()> {
    require_format(path, "features", FORMATS)?;
    let rows = Rows { ids, dimensions, values };
    let write = |out: &mut Writer| match extension(path).as_str() {
        "npy" => rows.write_npy(out),
        "npz" => rows.write_npz(out),
        "safetensors" => rows.write_safetensors(out),
        "parquet" => rows.write_parquet(out),
        "csv" | "tsv" => rows.write_csv(out, csv::delimiter_for(path)),
        other => unreachable!("{other} is among the formats, but has no writer"),
    };
    if has_ids_beside(path) { ids::write_with_array(path, ids, outputs, write) } else { outputs.add(path, write) }
}

/// Rows that are read as they are written, since they need not fit in memory.
struct Rows<'a, R> {
    ids: &'a [String],
    dimensions: usize,
    values: R,
}

impl<R: Read> Rows<'_, R> {
    fn shape(&self) -> [usize; 2] {
        [self.ids.len(), self.dimensions]
    }

    fn write_npy(mut self, out: &mut impl Write) -> io::Result<()> {
        npy::write_header::<f32>(out, &self.shape())?;
        io::copy(&mut self.values, out)?;
        Ok(())
    }

    fn write_npz(self, out: &mut Writer) -> io::Result<()> {
        let mut archive = npz::Writer::new(out);
        npy::write_texts(archive.start("ids")?, self.ids)?;
        self.write_npy(archive.start(FEATURES)?)?;
        archive.finish()
    }

    fn write_safetensors(mut self, out: &mut Writer) -> io::Result<()> {
        safetensors::write_header(out, FEATURES, &self.shape())?;
        io::copy(&mut self.values, out)?;
        Ok(())
    }

    fn write_parquet(self, out: &mut Writer) -> io::Result<()> {
        let dimensions = self.dimensions;
        let mut writer = parquet::Writer::new(out, &parquet_columns(&[], &[], dimensions))?;
        self.for_each_batch(|ids, values| writer.write_group(&parquet_columns(ids, values, dimensions)))?;
        writer.finish()
    }

    fn write_csv(self, out: &mut Writer, delimiter: u8) -> io::Result<()> {
        let dimensions = self.dimensions;
        let mut header = vec!["id".to_string()];
        header.extend((0..dimensions).map(|column| format!("f{column}")));
        writeln!(out, "{}{}", csv::mark_for(self.ids), csv::format_row(delimiter, header))?;
        self.for_each_batch(|ids, values| {
            let tasks = ids.par_chunks(ROWS_PER_TASK).zip(values.par_chunks(ROWS_PER_TASK * dimensions));
            csv::write_in_parallel(out, delimiter, tasks, |(ids, values), buffer| {
                for (id, row) in ids.iter().zip(values.chunks(dimensions)) {
                    buffer.serialize((csv::guard(id), row))?;
                }
                Ok(())
            })
        })
    }

    /// Calls `write` on the ids and the values of each batch of rows.
    fn for_each_batch(mut self, mut write: impl FnMut(&[String], &[f32]) -> io::Result<()>) -> io::Result<()> {
        let mut batch = Vec::new();
        for ids in self.ids.chunks(BATCH_VALUES / self.dimensions) {
            batch.resize(ids.len() * self.dimensions, 0.0);
            self.values.read_exact(bytemuck::cast_slice_mut(&mut batch))?;
            write(ids, &batch)?;
        }
        Ok(())
    }
}

fn parquet_columns<'a>(ids: &'a [String], values: &'a [f32], dimensions: usize) -> [Column<'a>; 2] {
    [
        Column { name: "id", values: Values::Text(ids.iter().map(|id| Some(id.as_str())).collect()) },
        Column { name: FEATURES, values: Values::Lists { values, width: dimensions } },
    ]
}
