//! An evaluation's scores as tables: in the paper's layouts, and as CSV.

use itertools::Itertools;
use serde::Serialize;

use crate::data::statistics::mean;
use crate::evaluate::Score;
use crate::formats::table::guard;

const ALWAYS_SHOWN: [&str; 5] = ["classifier", "graph", "projection", "rerank", "refine"];

#[derive(Serialize)]
pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    names: Vec<String>,
    cells: Vec<Option<Cell>>,
}

#[derive(Clone, Copy, Serialize)]
struct Cell {
    accuracy: f64,
    std: f64,
    best: bool,
}

impl Cell {
    fn mean<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Option<Self> {
        let scores = scores.into_iter().collect_vec();
        let average = |field: fn(&Score) -> f64| mean(scores.iter().map(|score| field(score)));
        (!scores.is_empty()).then(|| Self {
            accuracy: average(|score| score.accuracy),
            std: average(|score| score.std),
            best: false,
        })
    }
}

/// Marks the cells that show the highest figure.
fn mark_best<'a>(cells: impl IntoIterator<Item = &'a mut Option<Cell>>) {
    let cells = cells.into_iter().flatten().collect_vec();
    if cells.len() > 1 {
        cells
            .into_iter()
            .max_set_by_key(|cell| (100.0 * cell.accuracy).round() as i64)
            .into_iter()
            .for_each(|cell| cell.best = true);
    }
}

/// The options that tell the scores apart: the usual five, then any other that has two values where those agree.
fn columns(scores: &[Score]) -> Vec<&str> {
    let alike = scores.iter().into_group_map_by(|score| values(score, &ALWAYS_SHOWN));
    let varies = |name: &&str| alike.values().any(|scores| !scores.iter().map(|score| score.option(name)).all_equal());
    let others = scores.iter().take(1).flat_map(|score| &score.options).map(|(name, _)| name.as_str()).filter(varies);
    ALWAYS_SHOWN.into_iter().chain(others).unique().collect()
}

fn values(score: &Score, options: &[&str]) -> Vec<String> {
    options.iter().map(|name| score.option(name).to_string()).collect()
}

/// The scores, grouped and ordered by their values of `options`; values keep the order in which they first occur.
fn grouped<'a>(scores: &[&'a Score], options: &[&str]) -> Vec<(Vec<String>, Vec<&'a Score>)> {
    let orders =
        options.iter().map(|name| scores.iter().map(|score| score.option(name)).unique().collect_vec()).collect_vec();
    let place = |names: &[String]| {
        names.iter().zip(&orders).map(|(value, order)| order.iter().position(|other| other == value)).collect_vec()
    };
    let groups = scores.iter().copied().into_group_map_by(|score| values(score, options));
    groups.into_iter().sorted_by_cached_key(|(names, _)| place(names)).collect()
}

impl Table {
    /// Within each run of rows that share their first `block` names, the best of each column is marked.
    fn new(title: String, options: &[&str], columns: Vec<String>, mut rows: Vec<Row>, block: usize) -> Self {
        for rows in rows.chunk_by_mut(|a, b| a.names[..block] == b.names[..block]) {
            (0..columns.len()).for_each(|column| mark_best(rows.iter_mut().map(|row| &mut row.cells[column])));
        }
        Self { title, header: options.iter().map(ToString::to_string).chain(columns).collect(), rows }
    }
}

/// A table for each data set, as the paper's Tables 1 to 3; then its Tables 4 and 5, where the scores allow them.
pub fn all(scores: &[Score]) -> Vec<Table> {
    let mut options = columns(scores);
    options.retain(|&name| name != "refine" || scores.iter().any(|score| score.option(name) != "off"));
    let datasets = scores.iter().map(|score| score.dataset.as_str()).unique().collect_vec();
    let each = datasets.iter().map(|dataset| by_features(dataset, scores, &options));
    let rivals = scores
        .iter()
        .map(|score| score.features.as_str())
        .unique()
        .filter_map(|features| against_rival(features, scores, &options, &datasets));
    each.chain(averaged(scores, &options[1..], &datasets)).chain(rivals).collect()
}

fn by_features(dataset: &str, scores: &[Score], options: &[&str]) -> Table {
    let scores = scores.iter().filter(|score| score.dataset == dataset).collect_vec();
    let features = scores.iter().map(|score| score.features.clone()).unique().collect_vec();
    let row = |(names, scores): (_, Vec<&Score>)| {
        let cell = |name: &String| Cell::mean(scores.iter().copied().filter(|score| score.features == *name));
        Row { names, cells: features.iter().map(cell).collect() }
    };
    let rows = grouped(&scores, options).into_iter().map(row).collect_vec();
    // With one row for each classifier, the classifiers are what is compared.
    let block = usize::from(!rows.iter().map(|row| &row.names[0]).all_unique());
    Table::new(format!("Accuracy on {dataset}"), options, features, rows, block)
}

fn averaged(scores: &[Score], options: &[&str], datasets: &[&str]) -> Option<Table> {
    let groups = grouped(&scores.iter().collect_vec(), options);
    // A mean over fewer classifiers or features could not be compared with the others.
    let complete = groups.iter().map(|(_, scores)| scores.len()).max().filter(|&count| count > 1)?;
    let row = |(names, scores): (_, Vec<&Score>)| {
        let cell = |dataset: &&str| Cell::mean(scores.iter().copied().filter(|score| score.dataset == *dataset));
        let cells = datasets.iter().map(cell).collect_vec();
        let overall = |field: fn(&Cell) -> f64| mean(cells.iter().flatten().map(field));
        let overall = Cell { accuracy: overall(|cell| cell.accuracy), std: overall(|cell| cell.std), best: false };
        Row { names, cells: cells.into_iter().chain((datasets.len() > 1).then_some(Some(overall))).collect() }
    };
    let rows = groups.into_iter().filter(|(_, scores)| scores.len() == complete).map(row).collect_vec();
    let columns = datasets.iter().copied().chain((datasets.len() > 1).then_some("mean")).map(String::from).collect();
    (rows.len() > 1)
        .then(|| Table::new("Mean accuracy over classifiers and features".into(), options, columns, rows, 0))
}

/// Manifold-GCN is RDPAC without a projection.
fn against_rival(features: &str, scores: &[Score], options: &[&str], datasets: &[&str]) -> Option<Table> {
    let scores =
        scores.iter().filter(|score| score.features == features && score.option("rerank") == "rdpac").collect_vec();
    let options =
        options.iter().copied().filter(|name| !["projection", "rerank", "dimensions"].contains(name)).collect_vec();
    let sides = || datasets.iter().cartesian_product([("none", "Manifold-GCN"), ("umap", "with UMAP")]);
    let row = |(names, scores): (_, Vec<&Score>)| {
        let cell = |(dataset, (projection, _)): (&&str, (&str, _))| {
            Cell::mean(
                scores
                    .iter()
                    .copied()
                    .filter(|score| score.dataset == *dataset && score.option("projection") == projection),
            )
        };
        let mut cells = sides().map(cell).collect_vec();
        cells.chunks_mut(2).for_each(mark_best);
        Row { names, cells }
    };
    let overall =
        (["mean".to_string()].into_iter().pad_using(options.len(), |_| String::new()).collect(), scores.clone());
    let rows = grouped(&scores, &options).into_iter().chain([overall]).map(row).collect_vec();
    let header = options
        .iter()
        .map(ToString::to_string)
        .chain(sides().map(|(dataset, (_, side))| format!("{dataset}: {side}")))
        .collect();
    let complete = rows.iter().all(|row| row.cells.iter().all(Option::is_some));
    complete.then(|| Table { title: format!("RDPAC without and with the projection, on {features}"), header, rows })
}

impl Table {
    /// The header and then each row, as text.
    fn lines(&self, escape: fn(&str) -> String, show: fn(Cell) -> String) -> Vec<Vec<String>> {
        let line = |row: &Row| {
            row.names
                .iter()
                .map(|name| escape(name))
                .chain(row.cells.iter().map(|cell| cell.map_or("-".into(), show)))
                .collect()
        };
        [self.header.iter().map(|name| escape(name)).collect()].into_iter().chain(self.rows.iter().map(line)).collect()
    }
}

pub fn markdown(tables: &[Table]) -> String {
    let escape = |text: &str| {
        text.chars().map(|c| if "\\|*_<>[]`&".contains(c) { format!("\\{c}") } else { c.into() }).collect()
    };
    let show = |Cell { accuracy, std, best }| format!("{0}{accuracy:.2} ± {std:.2}{0}", if best { "**" } else { "" });
    let table = |table: &Table| {
        let mut lines = table.lines(escape, show);
        let widths = (0..table.header.len())
            .map(|at| lines.iter().map(|line| line[at].chars().count()).fold(3, usize::max))
            .collect_vec();
        lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
        let line = |cells: &Vec<String>| {
            format!("| {} |\n", cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).join(" | "))
        };
        format!("## {}\n\n{}", escape(&table.title), lines.iter().map(line).join(""))
    };
    tables.iter().map(table).join("\n")
}

pub fn latex(tables: &[Table]) -> String {
    let escape = |text: &str| {
        let safe = |letter: char| match letter {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
            '\\' | '^' | '~' | '<' | '>' | '|' => format!("\\texttt{{\\symbol{{{}}}}}", u32::from(letter)),
            _ => letter.into(),
        };
        text.chars().map(safe).collect()
    };
    let show = |Cell { accuracy, std, best }| {
        format!("{}{{{accuracy:.2} $\\pm$ {std:.2}}}", if best { "\\textbf" } else { "" })
    };
    let table = |table: &Table| {
        let (lines, figures) = (table.lines(escape, show), table.rows[0].cells.len());
        let line = |cells: &Vec<String>| format!("{} \\\\\n", cells.join(" & "));
        format!(
            "\\begin{{table*}}\n\\centering\n\\caption{{{}}}\n\\begin{{tabular}}{{{}{}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n\\end{{table*}}\n",
            escape(&table.title),
            "l".repeat(table.header.len() - figures),
            "c".repeat(figures),
            line(&lines[0]),
            lines[1..].iter().map(line).join("")
        )
    };
    tables.iter().map(table).join("\n")
}

pub fn csv(scores: &[Score]) -> String {
    let options = columns(scores);
    let (usual, others) = options.split_at(ALWAYS_SHOWN.len());
    let header = [&["dataset", "features"], usual, &["accuracy", "std"], others]
        .concat()
        .into_iter()
        .map(String::from)
        .collect();
    let row = |score: &Score| {
        let names = [&score.dataset, &score.features].map(|name| guard(name).into_owned()).to_vec();
        [
            names,
            values(score, usual),
            [score.accuracy, score.std].map(|figure| format!("{figure:.4}")).to_vec(),
            values(score, others),
        ]
        .concat()
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    [header]
        .into_iter()
        .chain(scores.iter().map(row))
        .for_each(|row: Vec<String>| writer.write_record(row).expect("rows of one length"));
    String::from_utf8(writer.into_inner().expect("written to memory")).expect("made of text")
}
