//! A graph as a list of edges: an array of row numbers, or a table of ids.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::matching::Matcher;
use super::npy::{self, Npy};
use super::output::Outputs;
use super::table::{self, guard, unguard};
use super::{bytes, extension, ids};
use crate::Result;
use crate::data::{Graph, limits};
use crate::error::{invalid, require};

/// Reads edges between the items that have these `ids`.
pub fn read(path: &Path, ids: &[String]) -> Result<Graph> {
    let edges = if extension(path) == "npy" { from_array(path, ids) } else { from_table(path, ids) };
    edges.and_then(|edges| Graph::new(ids.len(), edges)).map_err(|error| error.in_file(path))
}

fn item(matcher: &Matcher, id: &str) -> Result<u32> {
    match matcher.candidates(id)[..] {
        [item] => Ok(item as u32),
        _ => Err(invalid!("{id:?} is not one of the items, which have ids such as {:?}", matcher.id(0))),
    }
}

fn from_array(path: &Path, ids: &[String]) -> Result<Vec<(u32, u32, f32)>> {
    let mut rows = Npy::parse(&bytes::read(path)?)?.matrix(|value| value)?;
    // PyTorch Geometric keeps an edge in a column.
    if rows.nrows() == 2 && rows.ncols() > 3 {
        rows = rows.reversed_axes();
    }
    require!(
        [2, 3].contains(&rows.ncols()),
        "the array has {} columns; give a source, a target and perhaps a weight",
        rows.ncols()
    );
    let matcher = Matcher::new(ids, &[]);
    let items: Vec<u32> = match ids::find(path, None)? {
        Some((own, _)) => own.iter().map(|id| item(&matcher, id)).try_collect()?,
        None => (0..ids.len() as u32).collect(),
    };
    let end = |value: f64| {
        let found = items.get(value as usize).filter(|_| value >= 0.0 && value.fract() == 0.0);
        found
            .copied()
            .ok_or_else(|| invalid!("an edge ends at {value}, but the {} items are numbered from 0", items.len()))
    };
    rows.rows()
        .into_iter()
        .map(|row| Ok((end(row[0])?, end(row[1])?, row.get(2).map_or(1.0, |&weight| weight as f32))))
        .collect()
}

fn from_table(path: &Path, ids: &[String]) -> Result<Vec<(u32, u32, f32)>> {
    let (matcher, mut edges) = (Matcher::new(ids, &[]), Vec::new());
    for row in table::rows(path, limits::FEATURE_TABLE_BYTES)? {
        let row = row?;
        let ends = [0, 1].map(|column| item(&matcher, unguard(row.cell(column))));
        // A title or a header names no item at all.
        if edges.is_empty() && row.line <= 30 && ends.iter().all(Result::is_err) && row.cell(2).parse::<f32>().is_err()
        {
            continue;
        }
        let [source, target] = ends.map(|end| end.map_err(|error| invalid!("line {}: {error}", row.line)));
        let weight = if row.cell(2).is_empty() { Ok(1.0) } else { row.cell(2).replace(',', ".").parse() };
        edges.push((
            source?,
            target?,
            weight.map_err(|_| invalid!("line {}: the weight {:?} is not a number", row.line, row.cell(2)))?,
        ));
    }
    require!(!edges.is_empty(), "no line holds an edge between two items, which have ids such as {:?}", matcher.id(0));
    Ok(edges)
}

/// The files that writing edges to `path` makes.
pub fn paths(path: &Path) -> Result<Vec<PathBuf>> {
    super::require_format(path, "edges", &["npy", "csv", "tsv"])?;
    Ok([path.into()].into_iter().chain((extension(path) == "npy").then(|| ids::beside(path))).collect())
}

/// Writes the edges of a graph whose weights are all 1.
pub fn write(path: &Path, graph: &Graph, names: &[String], outputs: &mut Outputs) -> Result<()> {
    if extension(path) == "npy" {
        let ends = graph.edges().flat_map(|(source, target, _)| [source as i32, target as i32]).collect_vec();
        ids::write_beside(path, names, outputs)?;
        return outputs.add(path, |out| npy::write(out, &[ends.len() / 2, 2], &ends));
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
