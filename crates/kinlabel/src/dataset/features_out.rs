//! Writes features in any format, a batch of rows at a time.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::Result;
use crate::dataset::ids;
use crate::formats::extension;
use crate::formats::npy;
use crate::formats::output::Outputs;
use crate::formats::parquet::{self, Values};
use crate::formats::table;

/// Values in memory at once.
const BATCH: usize = 1 << 22;

/// The files that writing features to `path` makes.
pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
    crate::formats::require_format(path, "features", &["npy", "npz", "csv", "tsv", "parquet", "safetensors"])?;
    let bare = ["npy", "safetensors"].contains(&extension(path).as_str());
    Ok([path.into()].into_iter().chain(bare.then(|| ids::beside(path))).collect())
}

/// `values` yields the bytes of a row of `f32` for each id.
pub fn write(
    path: &Path,
    ids: &[String],
    dimensions: usize,
    mut values: impl Read,
    outputs: &mut Outputs,
) -> Result<()> {
    if paths(path)?.len() > 1 {
        ids::write_beside(path, ids, outputs)?;
    }
    let shape = [ids.len(), dimensions];
    outputs.add(path, |out| match extension(path).as_str() {
        "npy" => npy::write_header::<f32>(out, &shape).and_then(|()| io::copy(&mut values, out)).map(drop),
        "npz" => {
            let mut archive = zip::ZipWriter::new(out);
            let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
            archive.start_file("ids.npy", stored)?;
            npy::write_texts(&mut archive, ids)?;
            archive.start_file("features.npy", stored)?;
            npy::write_header::<f32>(&mut archive, &shape)?;
            io::copy(&mut values, &mut archive)?;
            Ok(archive.finish().map(drop)?)
        }
        "safetensors" => {
            let header = serde_json::json!({"features": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * ids.len() * dimensions]}});
            let header = format!("{:<128}", header.to_string());
            out.write_all(&(header.len() as u64).to_le_bytes())?;
            out.write_all(header.as_bytes())?;
            io::copy(&mut values, out).map(drop)
        }
        "parquet" => {
            let mut writer = parquet::writer(out, &[("id", Values::Text(Vec::new())), ("features", Values::Lists(&[], 1))])?;
            in_batches(ids, dimensions, values, |ids, rows| {
                parquet::write_group(&mut writer, &[Values::Text(ids.iter().map(|id| Some(id.as_str())).collect()), Values::Lists(rows, dimensions)])
            })?;
            Ok(writer.close().map(drop)?)
        }
        _ => {
            table::writer(path, &mut *out).write_record(["id".into()].into_iter().chain((0..dimensions).map(|at| format!("f{at}"))))?;
            in_batches(ids, dimensions, values, |ids, rows| {
                let text = |(ids, rows): (&[String], &[f32])| {
                    let mut writer = table::writer(path, Vec::new());
                    ids.iter().zip(rows.chunks(dimensions)).try_for_each(|(id, row)| writer.serialize((table::guard(id), row)))?;
                    writer.into_inner().map_err(io::Error::other)
                };
                let parts: Vec<_> = ids.par_chunks(64).zip(rows.par_chunks(64 * dimensions)).map(text).collect();
                parts.into_iter().try_for_each(|part| out.write_all(&part?))
            })
        }
    })
}

fn in_batches(
    ids: &[String],
    dimensions: usize,
    mut values: impl Read,
    mut write: impl FnMut(&[String], &[f32]) -> io::Result<()>,
) -> io::Result<()> {
    let mut rows = Vec::new();
    ids.chunks(BATCH / dimensions).try_for_each(|ids| {
        rows.resize(ids.len() * dimensions, 0.0);
        values.read_exact(bytemuck::cast_slice_mut(&mut rows))?;
        write(ids, &rows)
    })
}
