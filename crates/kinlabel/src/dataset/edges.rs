//! A graph as a list of edges (an array of row numbers, or a table of ids), or as a sparse matrix.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::labels::matching::Matcher;
use super::{ids, names};
use crate::data::{Graph, limits};
use crate::error::{invalid, require};
use crate::formats::csv::{self, guard, unguard};
use crate::formats::notation::{DecimalMark, Notation, is_number};
use crate::formats::npy::{self, Npy};
use crate::formats::npz::Archive;
use crate::formats::output::{Outputs, Writer};
use crate::formats::sparse::SparseMatrix;
use crate::formats::table::{Row, Table};
use crate::formats::{bytes, extension, require_format};
use crate::{Result, Run, Understood};

/// The leading rows of a table, from which its columns are judged.
const SAMPLE_ROWS: usize = 30;
/// The weight of an edge that is given none.
const DEFAULT_WEIGHT: f32 = 1.0;

/// A source, a target and a weight, as [`Graph::new`] takes them.
type Edge = (u32, u32, f32);

/// Reads edges between the items that have these `ids`.
///
/// # Errors
/// If the file cannot be read, or an edge has an unknown end or an unusable weight.
pub fn read(path: &Path, ids: &[String], run: &Run) -> Result<Graph> {
    let _task = run.task("read edges", 0);
    run.watch(path);
    let mut understood = Understood::new("edges", path, ids.len());
    let edges = match extension(path).as_str() {
        "npy" => from_array(path, ids),
        _ => from_table(path, ids, &mut understood),
    };
    let graph = edges.and_then(|edges| Graph::new(ids.len(), edges)).map_err(|error| error.in_file(path))?;
    run.understood(understood);
    Ok(graph)
}

/// Whether a file is for [`read_matrix`], and not for [`read`].
pub fn is_matrix(path: &Path) -> bool {
    extension(path) == "npz"
}

/// Reads a SciPy sparse matrix with a row and a column for each item, of which there are at most `most_items`.
///
/// # Errors
/// If the file holds no such matrix, or an edge has an unusable weight.
pub fn read_matrix(path: &Path, most_items: usize, run: &Run) -> Result<Graph> {
    let _task = run.task("read edges", 0);
    run.watch(path);
    from_matrix(&bytes::read(path)?, most_items).map_err(|error| error.in_file(path))
}

fn from_matrix(bytes: &[u8], most_items: usize) -> Result<Graph> {
    let archive = Archive::open(bytes)?;
    let Some(matrix @ SparseMatrix { rows, columns, .. }) = SparseMatrix::find(&archive)? else {
        return Err(invalid!("there is no sparse matrix; save one with scipy.sparse.save_npz, or the edges as .npy"));
    };
    require!(
        rows == columns && rows <= most_items,
        "the matrix is {rows} by {columns}, but there are {most_items} items; give a row and a column for each"
    );
    Graph::new(rows, matrix.entries()?)
}

fn item_with_id(matcher: &Matcher, id: &str) -> Result<u32> {
    match matcher.item(id) {
        Ok(item) => Ok(item as u32),
        Err(_) => Err(invalid!("{id:?} is not one of the items, which have ids such as {:?}", matcher.id(0))),
    }
}

fn from_array(path: &Path, ids: &[String]) -> Result<Vec<Edge>> {
    let mut matrix = Npy::parse(&bytes::read(path)?)?.matrix(|value| value)?;
    // PyTorch Geometric keeps an edge in a column.
    if matrix.nrows() == 2 && matrix.ncols() > 3 {
        matrix = matrix.t().as_standard_layout().into_owned();
    }
    let width = matrix.ncols();
    require!(width == 2 || width == 3, "the array has {width} columns; give a source, a target and perhaps a weight");

    // With an ids file beside it, the array numbers the items in the order of that file.
    let items: Vec<u32> = match ids::find(path, None)? {
        Some(own_ids) => {
            let matcher = Matcher::new(ids, &[]);
            own_ids.iter().map(|id| item_with_id(&matcher, id)).try_collect()?
        }
        None => (0..ids.len() as u32).collect(),
    };
    let mut edges = Vec::with_capacity(matrix.nrows());
    for row in matrix.as_slice().expect("standard layout").chunks_exact(width) {
        let source = item_with_number(&items, row[0])?;
        let target = item_with_number(&items, row[1])?;
        let weight = row.get(2).map_or(DEFAULT_WEIGHT, |&weight| weight as f32);
        edges.push((source, target, weight));
    }
    Ok(edges)
}

fn item_with_number(items: &[u32], number: f64) -> Result<u32> {
    let index = number as u32;
    match items.get(index as usize) {
        Some(&item) if f64::from(index) == number => Ok(item),
        _ => Err(invalid!("an edge ends at {number}, but the {} items are numbered from 0", items.len())),
    }
}

fn from_table(path: &Path, ids: &[String], understood: &mut Understood) -> Result<Vec<Edge>> {
    let matcher = Matcher::new(ids, &[]);
    let table = Table::open(path, limits::FEATURE_TABLE_BYTES)?;
    let leading = table.leading(SAMPLE_ROWS)?;
    let first_data = leading.iter().take_while(|row| is_preamble(row, &matcher)).count();
    let (preamble, sample) = leading.split_at(first_data);
    let columns = Columns::find(preamble.last(), sample);
    table.describe(understood);
    for (role, column) in
        [("sources", Some(columns.source)), ("targets", Some(columns.target)), ("weights", columns.weight)]
    {
        if let Some(column) = column.filter(|&column| sample.iter().any(|row| !row.cell(column).is_empty())) {
            understood.took(role, format!("column {}", column + 1));
        }
    }

    let parts = table.fold_parts(preamble, |edges: &mut Vec<Edge>, row| {
        edges.push(columns.edge(row, &matcher)?);
        Ok(())
    })?;
    let edges = parts.concat();
    require!(!edges.is_empty(), "no line holds an edge between two items, which have ids such as {:?}", matcher.id(0));
    Ok(edges)
}

/// Whether a row is a title or a header: it names no item and has no weight.
fn is_preamble(row: &Row, matcher: &Matcher) -> bool {
    let names_an_item = |column: usize| matcher.item(unguard(row.cell(column))).is_ok();
    !names_an_item(0) && !names_an_item(1) && !is_number(row.cell(2))
}

/// Where the parts of an edge lie in a table.
struct Columns {
    source: usize,
    target: usize,
    weight: Option<usize>,
    notation: Notation,
}

impl Columns {
    /// By their headings, or else in the order source, target, weight.
    fn find(header: Option<&Row>, sample: &[Row]) -> Self {
        let named = |name: &str| names::find_column(header?, name);
        let (source, target) = named(names::SOURCE).zip(named(names::TARGET)).unwrap_or((0, 1));
        let is_remark = |cell: &str| !cell.is_empty() && !is_number(cell);
        let third_is_free = source < 2 && target < 2;
        let third_holds_remarks = sample.iter().all(|row| is_remark(row.cell(2)));
        let unnamed_weight = if third_is_free && !third_holds_remarks { Some(2) } else { None };
        let weight = named(names::WEIGHT).or(unnamed_weight);
        let weights = || sample.iter().filter_map(|row| Some(row.cell(weight?)));
        Self { source, target, weight, notation: Notation::of(weights(), DecimalMark::of(weights())) }
    }

    fn edge(&self, row: &Row, matcher: &Matcher) -> Result<Edge> {
        let line = row.line;
        let item = |column: usize| {
            item_with_id(matcher, unguard(row.cell(column))).map_err(|error| invalid!("line {line}: {error}"))
        };
        let source = item(self.source)?;
        let target = item(self.target)?;
        let weight = match self.weight.map_or("", |column| row.cell(column)) {
            "" => DEFAULT_WEIGHT,
            cell => {
                let number = self.notation.parse(cell).map_err(|error| invalid!("line {line}: {error}"))?;
                number.ok_or_else(|| invalid!("line {line}: the weight {cell:?} is not a number"))?
            }
        };
        Ok((source, target, weight))
    }
}

/// The files that writing edges to `path` makes.
///
/// # Errors
/// If edges cannot be written in the format that `path` names.
pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
    require_format(path, "edges", &["npy", "csv", "tsv"])?;
    Ok(match extension(path).as_str() {
        "npy" => vec![path.into(), ids::beside(path)],
        _ => vec![path.into()],
    })
}

/// Writes the edges of a graph whose weights are all 1.
///
/// # Errors
/// If the file or its ids cannot be written.
pub fn write(path: &Path, graph: &Graph, ids: &[String], outputs: &mut Outputs) -> Result<()> {
    match extension(path).as_str() {
        "npy" => ids::write_with_array(path, ids, outputs, |out| write_array(out, graph)),
        _ => outputs.add(path, |out| write_table(out, path, graph, ids)),
    }
}

fn write_array(out: &mut Writer, graph: &Graph) -> io::Result<()> {
    let mut ends = Vec::with_capacity(graph.outgoing().len());
    // Internal iteration runs the nested loops of `edges` as loops.
    graph.edges().for_each(|(source, target, _)| ends.push([source as i32, target as i32]));
    npy::write(out, &[ends.len(), 2], ends.as_flattened())
}

fn write_table(out: &mut Writer, path: &Path, graph: &Graph, ids: &[String]) -> io::Result<()> {
    let ids = ids.iter().map(|id| guard(id)).collect_vec();
    let ends = graph.edges().flat_map(|(source, target, _)| [source, target]);
    write!(out, "{}", csv::mark_for(ends.map(|end| &ids[end as usize])))?;
    let mut writer = csv::writer(path, out);
    writer.write_record([names::SOURCE, names::TARGET])?;
    for (source, target, _) in graph.edges() {
        writer.write_record([&*ids[source as usize], &*ids[target as usize]])?;
    }
    writer.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_found_by_their_names_or_else_by_their_order() {
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        for (text, weight) in [
            ("b,a\n", 1.0),
            ("b,a,0.5\nb,a,0.25\n", 0.5),
            ("from,to,remark\nb,a,checked\n", 1.0),
            ("My graph\nWeight;Target;Source\n0,5;a;b\n", 0.5),
        ] {
            std::fs::write(&file, text).unwrap();
            let graph = read(file.path(), &["a".into(), "b".into()], &Run::default()).unwrap();
            assert_eq!(graph.edges().collect_vec(), [(1, 0, weight)], "{text}");
        }
    }
}
