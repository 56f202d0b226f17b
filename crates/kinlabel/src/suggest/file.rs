//! The table of suggestions. Filled in, it is a labels file.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::data::{ChosenBy, limits};
use crate::dataset::names::CHOSEN_BY;
use crate::error::require;
use crate::formats::csv;
use crate::formats::output::Outputs;
use crate::formats::require_format;
use crate::formats::table::{Row, Table};

const HEADER: [&str; 3] = ["id", "label", CHOSEN_BY];

/// Refuses a path of another format, or one whose file is more than suggestions that nobody has answered.
pub fn check_file(path: &Path) -> Result<()> {
    require_format(path, "suggestions", &["csv", "tsv"])?;
    if !path.exists() {
        return Ok(());
    }
    let rows = Table::open(path, limits::TABLE_BYTES).and_then(Table::into_rows);
    require!(
        rows.is_ok_and(|rows| rows.iter().all(is_unanswered)),
        "{} already holds labels, which would be lost; choose another output",
        path.display()
    );
    Ok(())
}

fn is_unanswered(row: &Row) -> bool {
    let cells = [0, 1, 2].map(|column| row.cell(column));
    let [_, label, chosen_by] = cells;
    let is_suggestion = label.is_empty() && chosen_by.parse::<ChosenBy>().is_ok();
    row.width() == HEADER.len() && (cells == HEADER || is_suggestion)
}

pub fn add_file(path: &Path, items: &[(&str, ChosenBy)], outputs: &mut Outputs) -> Result<()> {
    outputs.add(path, |out| {
        write!(out, "{}", csv::mark_for(items.iter().map(|(id, _)| id)))?;
        let mut writer = csv::writer(path, out);
        writer.write_record(HEADER)?;
        for (id, chosen_by) in items {
            writer.serialize((csv::guard(id), "", chosen_by))?;
        }
        writer.flush()
    })
}
