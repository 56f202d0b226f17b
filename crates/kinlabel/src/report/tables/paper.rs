//! Lays scores out as the paper's five tables do.

use itertools::Itertools;

use super::options::{Group, USUAL_OPTIONS, further_options, grouped};
use super::table::{Cell, Row, Table, mark_best, mark_best_of_columns};
use crate::evaluate::Score;

/// One side of the comparison in Table 5.
struct Side {
    projection: &'static str,
    heading: &'static str,
}

/// Manifold-GCN, which the paper compares itself with, is RDPAC without a projection.
const SIDES: [Side; 2] =
    [Side { projection: "none", heading: "Manifold-GCN" }, Side { projection: "umap", heading: "with UMAP" }];

/// A table for each data set, as the paper's Tables 1 to 3; then its Tables 4 and 5, where the scores allow them.
pub fn all(scores: &[Score]) -> Vec<Table> {
    let options = shown_options(scores);
    let datasets = scores.iter().map(|score| score.dataset.as_str()).unique().collect_vec();
    let mut tables = datasets.iter().map(|dataset| dataset_table(dataset, scores, &options)).collect_vec();
    tables.extend(mean_table(scores, &options, &datasets));
    for features in scores.iter().map(|score| score.features.as_str()).unique() {
        tables.extend(manifold_gcn_table(features, scores, &options, &datasets));
    }
    tables
}

/// The options that name a row, the classifier first. The paper has no refinement, so that shows only if it is used.
fn shown_options(scores: &[Score]) -> Vec<&str> {
    let options = [&USUAL_OPTIONS[..], &further_options(scores)].concat();
    let never_refined = scores.iter().all(|score| score.option("refine") == "off");
    if never_refined { without(&options, &["refine"]) } else { options }
}

/// Tables 1 to 3: one data set, with a column for each kind of features.
fn dataset_table(dataset: &str, scores: &[Score], options: &[&str]) -> Table {
    let scores = scores.iter().filter(|score| score.dataset == dataset).collect_vec();
    let features = scores.iter().map(|score| score.features.as_str()).unique().collect_vec();
    let mut rows = Vec::new();
    for group in grouped(&scores, options) {
        let cells = features.iter().map(|&name| mean_where(&group, |score| score.features == name)).collect();
        rows.push(Row { names: group.values, cells });
    }

    // The rows of each classifier compete among themselves. If each has only one, the classifiers compete.
    if rows.iter().map(|row| &row.names[0]).all_unique() {
        mark_best_of_columns(&mut rows);
    } else {
        for rows_of_classifier in rows.chunk_by_mut(|a, b| a.names[0] == b.names[0]) {
            mark_best_of_columns(rows_of_classifier);
        }
    }
    Table { title: format!("Accuracy on {dataset}"), header: headings(options, &features), rows }
}

/// Table 4: the means over classifiers and features, with a column for each data set. There is none if there is
/// nothing to average or nothing to compare.
fn mean_table(scores: &[Score], options: &[&str], datasets: &[&str]) -> Option<Table> {
    let options = without(options, &["classifier"]);
    let mut groups = grouped(&scores.iter().collect_vec(), &options);
    // A mean over fewer classifiers or features could not be compared with the others.
    let full_size = groups.iter().map(|group| group.scores.len()).max()?;
    groups.retain(|group| group.scores.len() == full_size);
    if full_size < 2 || groups.len() < 2 {
        return None;
    }

    let mut header = headings(&options, datasets);
    let mut rows = Vec::new();
    for group in groups {
        let cells = datasets.iter().map(|&dataset| mean_where(&group, |score| score.dataset == dataset)).collect();
        rows.push(Row { names: group.values, cells });
    }
    if datasets.len() > 1 {
        header.push("mean".into());
        for row in &mut rows {
            let overall = Cell::mean(row.cells.iter().flatten().copied());
            row.cells.push(overall);
        }
    }
    mark_best_of_columns(&mut rows);
    Some(Table { title: "Mean accuracy over classifiers and features".into(), header, rows })
}

/// Table 5: RDPAC on one kind of features, with both [`SIDES`] for each data set. There is none if a cell is missing.
fn manifold_gcn_table(features: &str, scores: &[Score], options: &[&str], datasets: &[&str]) -> Option<Table> {
    let is_compared = |score: &&Score| score.features == features && score.option("rerank") == "rdpac";
    let scores = scores.iter().filter(is_compared).collect_vec();
    let options = without(options, &["projection", "rerank", "dimensions"]);

    let mut groups = grouped(&scores, &options);
    let mut last_names = vec![String::new(); options.len()];
    last_names[0] = "mean".into();
    groups.push(Group { values: last_names, scores });

    let mut rows = Vec::new();
    for group in groups {
        let mut cells = Vec::new();
        for dataset in datasets {
            cells.extend(compare_sides(&group, dataset));
        }
        if cells.iter().any(Option::is_none) {
            return None;
        }
        rows.push(Row { names: group.values, cells });
    }

    let mut header = headings(&options, &[]);
    for dataset in datasets {
        header.extend(SIDES.map(|side| format!("{dataset}: {}", side.heading)));
    }
    Some(Table { title: format!("RDPAC without and with the projection, on {features}"), header, rows })
}

/// A cell for each of the [`SIDES`], with the better one marked.
fn compare_sides(group: &Group, dataset: &str) -> [Option<Cell>; 2] {
    let mut cells = SIDES.map(|side| {
        mean_where(group, |score| score.dataset == dataset && score.option("projection") == side.projection)
    });
    mark_best(&mut cells);
    cells
}

/// The mean of those of a group's scores that are `wanted`.
fn mean_where(group: &Group, wanted: impl Fn(&Score) -> bool) -> Option<Cell> {
    Cell::mean(group.scores.iter().copied().filter(|score| wanted(score)).map(Cell::of))
}

fn without<'a>(options: &[&'a str], unwanted: &[&str]) -> Vec<&'a str> {
    options.iter().copied().filter(|option| !unwanted.contains(option)).collect()
}

fn headings(options: &[&str], columns: &[&str]) -> Vec<String> {
    options.iter().chain(columns).map(ToString::to_string).collect()
}
