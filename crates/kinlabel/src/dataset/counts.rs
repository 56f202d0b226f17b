//! Writes `counts.csv`.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::data::ClassCount;
use crate::formats::csv::{self, guard};
use crate::formats::output::Outputs;

const HEADER: [&str; 7] = ["class", "group", "count", "low", "high", "in_table", "given"];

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
