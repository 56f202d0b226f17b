//! A graph as a list of edges: an array of row numbers, or a table of ids.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::data::{Graph, limits};
use crate::dataset::ids;
use crate::dataset::labels::columns::column_named;
use crate::dataset::labels::matching::Matcher;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::extension;
use crate::formats::npy::{self, Npy};
use crate::formats::output::Outputs;
use crate::formats::table::{self, Row, Table, guard, unguard};
use crate::{Result, Run};

/// Reads edges between the items that have these `ids`.
pub fn read(path: &Path, ids: &[String], run: &Run) -> Result<Graph> {
    let _task = run.task("read edges", 0);
    let edges = if extension(path) == "npy" { from_array(path, ids) } else { from_table(path, ids) };
    edges.and_then(|edges| Graph::new(ids.len(), edges)).map_err(|error| error.in_file(path))
}

fn item(matcher: &Matcher, id: &str) -> Result<u32> {
    let unknown = |_| invalid!("{id:?} is not one of the items, which have ids such as {:?}", matcher.id(0));
    matcher.item(id).map(|item| item as u32).map_err(unknown)
}

fn from_array(path: &Path, ids: &[String]) -> Result<Vec<(u32, u32, f32)>> {
    let mut rows = Npy::parse(&bytes::read(path)?)?.matrix(|value| value)?;
    // PyTorch Geometric keeps an edge in a column.
    if rows.nrows() == 2 && rows.ncols() > 3 {
        rows = rows.t().as_standard_layout().into_owned();
    }
    require!(
        [2, 3].contains(&rows.ncols()),
        "the array has {} columns; give a source, a target and perhaps a weight",
        rows.ncols()
    );
    let items: Vec<u32> = match ids::find(path, None)? {
        Some((own, _)) => {
            let matcher = Matcher::new(ids, &[]);
            own.iter().map(|id| item(&matcher, id)).try_collect()?
        }
        None => (0..ids.len() as u32).collect(),
    };
    let end = |value: f64| {
        let found = items.get(value as u32 as usize).filter(|_| f64::from(value as u32) == value);
        found
            .copied()
            .ok_or_else(|| invalid!("an edge ends at {value}, but the {} items are numbered from 0", items.len()))
    };
    rows.as_slice()
        .expect("standard layout")
        .chunks_exact(rows.ncols())
        .map(|row| Ok((end(row[0])?, end(row[1])?, row.get(2).map_or(1.0, |&weight| weight as f32))))
        .collect()
}

fn from_table(path: &Path, ids: &[String]) -> Result<Vec<(u32, u32, f32)>> {
    let (matcher, table) = (Matcher::new(ids, &[]), Table::open(path, limits::FEATURE_TABLE_BYTES)?);
    let end = |row: &Row, column: usize| {
        item(&matcher, unguard(row.cell(column))).map_err(|error| invalid!("line {}: {error}", row.line))
    };
    // A title or a header names no item at all.
    let is_preamble = |row: &Row| end(row, 0).is_err() && end(row, 1).is_err() && row.cell(2).parse::<f32>().is_err();
    let mut leading = table.leading(30)?;
    let preamble = leading.drain(..leading.iter().take_while(|row| is_preamble(row)).count()).collect_vec();
    let named = |name: &str| column_named(preamble.last()?, name);
    let (source, target) = named("source").zip(named("target")).unwrap_or((0, 1));
    let number = |cell: &str| cell.replace(',', ".").parse::<f32>();
    let third_is_weight =
        source.max(target) < 2 && !leading.iter().all(|row| number(row.cell(2)).is_err() && !row.cell(2).is_empty());
    let weights = named("weight").or(third_is_weight.then_some(2));
    let parts = table.gather(&preamble, |edges: &mut Vec<_>, row| {
        let cell = weights.map_or("", |column| row.cell(column));
        let weight = if cell.is_empty() { Ok(1.0) } else { number(cell) };
        let weight = weight.map_err(|_| invalid!("line {}: the weight {cell:?} is not a number", row.line));
        edges.push((end(row, source)?, end(row, target)?, weight?));
        Ok(())
    });
    let edges = parts?.concat();
    require!(!edges.is_empty(), "no line holds an edge between two items, which have ids such as {:?}", matcher.id(0));
    Ok(edges)
}

/// The files that writing edges to `path` makes.
pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
    crate::formats::require_format(path, "edges", &["npy", "csv", "tsv"])?;
    Ok([path.into()].into_iter().chain((extension(path) == "npy").then(|| ids::beside(path))).collect())
}

/// Writes the edges of a graph whose weights are all 1.
pub fn write(path: &Path, graph: &Graph, names: &[String], outputs: &mut Outputs) -> Result<()> {
    if extension(path) == "npy" {
        let mut ends = Vec::with_capacity(graph.outgoing().len());
        graph.edges().for_each(|(source, target, _)| ends.push([source as i32, target as i32]));
        ids::write_beside(path, names, outputs)?;
        return outputs.add(path, |out| npy::write(out, &[ends.len(), 2], ends.as_flattened()));
    }
    let names = names.iter().map(|name| guard(name)).collect_vec();
    outputs.add(path, |out| {
        let mut writer = table::writer(path, out);
        writer.write_record(["source", "target"])?;
        graph.edges().try_for_each(|(source, target, _)| {
            writer.write_record([&*names[source as usize], &*names[target as usize]])
        })?;
        writer.flush()
    })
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
