//! Tables as Markdown.

use itertools::Itertools;

use super::table::{Cell, Table};

/// The characters that mean something within a line of Markdown.
const SPECIAL: &str = r"\|*_<>[]`&";
/// The dashes that some readers need in the rule below the header.
const MIN_COLUMN_WIDTH: usize = 3;

/// A section for each table. The columns are aligned, so that the text reads well in a terminal too.
pub fn markdown(tables: &[Table]) -> String {
    tables.iter().map(section).join("\n")
}

fn section(table: &Table) -> String {
    let mut lines = table.lines(escape, show);
    let widths = (0..table.header.len()).map(|column| column_width(&lines, column)).collect_vec();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    lines.insert(1, rule);

    let mut text = format!("## {}\n\n", escape(&table.title));
    for line in &lines {
        let padded = line.iter().zip(&widths).map(|(entry, &width)| format!("{entry:width$}")).join(" | ");
        text += &format!("| {padded} |\n");
    }
    text
}

fn column_width(lines: &[Vec<String>], column: usize) -> usize {
    lines.iter().map(|line| line[column].chars().count()).fold(MIN_COLUMN_WIDTH, usize::max)
}

fn show(cell: Cell) -> String {
    let figures = format!("{:.2} ± {:.2}", cell.accuracy, cell.std);
    if cell.best { format!("**{figures}**") } else { figures }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if SPECIAL.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
