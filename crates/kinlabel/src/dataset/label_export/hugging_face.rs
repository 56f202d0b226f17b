//! The `metadata.csv` that gives the images of a folder their labels in Hugging Face's `datasets`.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::data::{Predictions, limits};
use crate::error::require;
use crate::formats::csv;
use crate::formats::output::Outputs;
use crate::formats::table::Table;

pub const FILE: &str = "metadata.csv";
/// The status keeps guesses from passing for labels when the file is read again.
const HEADER: [&str; 4] = ["file_name", "label", "confidence", "status"];

/// Refuses a `folder` with a `metadata.csv` that kinlabel did not write. Many data sets have a file of that name.
pub fn check(folder: &Path) -> Result<()> {
    let path = folder.join(FILE);
    if !path.exists() {
        return Ok(());
    }
    let leading = Table::open(&path, limits::TABLE_BYTES).and_then(|table| table.leading(1));
    require!(
        leading.is_ok_and(|rows| rows.iter().all(|header| header.trimmed_cells().eq(HEADER))),
        "{} is not from kinlabel, and would be lost; move it, or choose another folder for the results",
        path.display()
    );
    Ok(())
}

/// No cell is guarded against spreadsheets, since the loader would take the guard for a part of the name.
pub fn write(folder: &Path, predictions: &Predictions, outputs: &mut Outputs) -> Result<()> {
    let path = folder.join(FILE);
    outputs.add(&path, |out| {
        write!(out, "{}", csv::mark_for(predictions.labelled().flat_map(|(id, label, _)| [id, label])))?;
        let mut writer = csv::writer(&path, out);
        writer.write_record(HEADER)?;
        for (id, label, prediction) in predictions.labelled() {
            writer.serialize((id, label, prediction.confidence, prediction.status))?;
        }
        writer.flush()
    })
}
