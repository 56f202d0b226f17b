//! Writes `counts.csv`.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::data::{ClassCount, limits};
use crate::formats::csv::{self, guard};
use crate::formats::output::Outputs;
use crate::formats::table::{Row, Table};

const HEADER: [&str; 7] = ["class", "group", "count", "low", "high", "in_table", "given"];

/// Whether the file at `path` is some other table than one of ours.
pub fn is_foreign(path: &Path) -> bool {
    let header = || Table::open(path, limits::TABLE_BYTES).and_then(Table::into_rows).ok()?.into_iter().next();
    let is_ours = |row: Row| row.width() == HEADER.len() && (0..HEADER.len()).all(|at| row.cell(at) == HEADER[at]);
    path.exists() && !header().is_some_and(is_ours)
}

pub fn write(path: &Path, counts: &[ClassCount], outputs: &mut Outputs) -> Result<()> {
    outputs.add(path, |out| {
        let texts = counts.iter().flat_map(|line| line.group.iter().chain([&line.class]));
        write!(out, "{}", csv::mark_for(texts))?;
        let mut writer = csv::writer(path, out);
        writer.write_record(HEADER)?;
        for ClassCount { class, group, count, low, high, in_table, given } in counts {
            writer.serialize((guard(class), group.as_deref().map(guard), count, low, high, in_table, given))?;
        }
        writer.flush()
    })
}
