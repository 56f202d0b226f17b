//! Tables as LaTeX that needs no packages.

use itertools::Itertools;

use super::table::{Cell, Table};

/// A `table*` environment for each table.
pub fn latex(tables: &[Table]) -> String {
    tables.iter().map(environment).join("\n")
}

fn environment(table: &Table) -> String {
    let caption = escape(&table.title);
    let first_row = &table.rows[0];
    let alignments = "l".repeat(first_row.names.len()) + &"c".repeat(first_row.cells.len());
    let lines = table.lines(escape, show).iter().map(|line| line.join(" & ") + r" \\").collect_vec();
    let header = &lines[0];
    let body = lines[1..].join("\n");
    format!(
        r"\begin{{table*}}
\centering
\caption{{{caption}}}
\begin{{tabular}}{{{alignments}}}
\hline
{header}
\hline
{body}
\hline
\end{{tabular}}
\end{{table*}}
"
    )
}

fn show(cell: Cell) -> String {
    let figures = format!(r"{{{:.2} $\pm$ {:.2}}}", cell.accuracy, cell.std);
    if cell.best { format!(r"\textbf{figures}") } else { figures }
}

fn escape(text: &str) -> String {
    text.chars().map(escape_character).collect()
}

fn escape_character(character: char) -> String {
    match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!(r"\{character}"),
        // A backslash does not escape these, and the default text font lacks them.
        '\\' | '^' | '~' | '<' | '>' | '|' => format!(r"\texttt{{\symbol{{{}}}}}", u32::from(character)),
        _ => character.into(),
    }
}
