//! Lists, graphs and further features that reach `classify` in memory or in files.

use std::path::Path;

use itertools::Itertools;
use kinlabel::settings::{GraphKind, GraphParams, RankParams};
use kinlabel::{
    Error, Features, Fuse, Graph, Input, ItemsFrom, Job, Predictions, Preset, Protocol, RankedLists, Run, Settings,
    Status, Study, stages,
};

use crate::common::{accuracy, assert_refused, clusters, first_labels, job, write};

const ITEMS: usize = 240;
const SGC: &str = "preset=paper classifier=sgc network.learning_rate=0.01";

fn predict(options: &str, input: &Input) -> Predictions {
    job(&format!("{SGC} {options}")).classify(input, &first_labels(ITEMS, 4, 16), None).unwrap().predictions
}

fn ranked(features: &Features) -> RankedLists {
    let paper = Settings::preset(Preset::Paper);
    stages::rank(features, &RankParams { depth: ITEMS, ..paper.rank }, &paper.search, &Run::default()).unwrap()
}

#[test]
fn each_stages_output_gives_the_predictions_of_the_whole_job() {
    let features = clusters(ITEMS, 4, 2.0, 1);
    let paper = Settings::preset(Preset::Paper);
    let run = Run::default();
    let layout = stages::umap(&features, &paper.project, &paper.search, paper.seed, &run).unwrap();
    let lists = ranked(&layout);
    let better = stages::rerank(&[&lists], &paper.rerank, &run).unwrap();
    let graph = stages::graph(&better, &paper.graph, &run).unwrap();

    let input = Input::from(features);
    let whole = predict("", &input);
    assert_eq!(predict("", &Input { lists: Some(lists.clone().into()), ..input.clone() }), whole);
    assert_eq!(predict("rerank=none", &Input { lists: Some(better.into()), ..input.clone() }), whole);
    assert_eq!(predict("", &Input { edges: Some(graph.into()), ..input.clone() }), whole);
    assert_ne!(predict("rerank=none", &Input { lists: Some(lists.into()), ..input }), whole);
}

#[test]
fn lists_and_graphs_in_memory_still_name_the_right_items_when_some_are_skipped() {
    // The features say little, and the lists say all.
    let mut values = clusters(ITEMS, 4, 3.0, 1).view().to_owned();
    values.row_mut(17).fill(0.0);
    let input = Input::from(Features::from_array(values).unwrap());
    let lists = ranked(&clusters(ITEMS, 4, 0.1, 1));
    let graph = stages::graph(&lists, &GraphParams { kind: GraphKind::Knn, k: None }, &Run::default()).unwrap();
    assert!(accuracy(&predict("", &input), 4) < 0.8);
    for input in [Input { lists: Some(lists.into()), ..input.clone() }, Input { edges: Some(graph.into()), ..input }] {
        let found = predict("", &input);
        assert!(accuracy(&found, 4) > 0.99 && found.items[17].status == Status::Skipped);
    }
}

/// A features file with ids, and its rows in reverse.
fn reversed_file(folder: &Path, features: &Features) -> String {
    let line = |item: usize| format!("item{item},{}\n", features.row(item).iter().format(","));
    write(folder, "other.csv", (0..ITEMS).rev().map(line).join("")).display().to_string()
}

#[test]
fn fused_lists_improve_the_predictions_alike_from_memory_and_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let ids = (0..ITEMS).map(|item| format!("item{item}")).collect();
    let input = Input::from(ItemsFrom::Array(clusters(ITEMS, 4, 3.0, 1), Some(ids)));
    let clear = clusters(ITEMS, 4, 0.5, 2);
    let fusing = |fuse| predict("projection=none", &Input { fuse: vec![fuse], ..input.clone() });

    let fused = fusing(Fuse::Features(clear.clone()));
    let [alone, together] = [&predict("projection=none", &input), &fused].map(|found| accuracy(found, 4));
    assert!(together > alone + 0.15, "{alone}, {together}");
    assert_eq!(fusing(Fuse::Lists(ranked(&clear))), fused);
    assert_eq!(fusing(Fuse::Named(reversed_file(folder.path(), &clear))), fused);

    let viewing = |view| predict("", &Input { views: vec![view], ..input.clone() });
    assert_eq!(viewing(reversed_file(folder.path(), &clear).as_str().into()), viewing(clear.into()));
}

#[test]
fn a_file_may_have_rows_for_skipped_items() {
    let folder = tempfile::tempdir().unwrap();
    let mut values = clusters(ITEMS, 4, 3.0, 1).view().to_owned();
    values.row_mut(17).fill(0.0);
    let ids = (0..ITEMS).map(|item| format!("item{item}")).collect();
    let input = Input::from(ItemsFrom::Array(Features::from_array(values).unwrap(), Some(ids)));
    let clear = clusters(ITEMS, 4, 0.5, 2);
    let fusing = |fuse| predict("projection=none", &Input { fuse: vec![fuse], ..input.clone() });
    assert_eq!(fusing(Fuse::Named(reversed_file(folder.path(), &clear))), fusing(Fuse::Features(clear)));
}

#[test]
fn a_grid_refuses_an_input_that_none_of_its_cells_uses() {
    let features = clusters(ITEMS, 4, 1.0, 1);
    let inputs = vec![Input { fuse: vec![Fuse::Features(features.clone())], ..features.into() }];
    let protocol = Protocol { per_class: Some(2), repeats: Some(1), ..Protocol::default() };
    let study = Study::new(None, inputs, first_labels(ITEMS, 4, ITEMS), &protocol).unwrap();
    assert_refused(job("classifier=ridge,sgc").evaluate(&study, None, false), &["re-ranking method"]);
    assert_eq!(job("rerank=none,cprr").evaluate(&study, None, false).unwrap().scores.len(), 2);
}

#[test]
fn what_does_not_fit_or_would_not_be_used_is_refused() {
    let input = Input::from(clusters(ITEMS, 4, 1.0, 1));
    let lists = ranked(&clusters(ITEMS, 4, 1.0, 1));
    let attempt = |options, input| job(options).classify(&input, &first_labels(ITEMS, 4, 8), None);
    let no_edges = |items| Some(Graph::new(items, Vec::new()).unwrap().into());

    let too_few = attempt("", Input { edges: no_edges(7), ..input.clone() });
    assert!(matches!(too_few, Err(Error::RowCount { rows: 7, items: ITEMS, .. })));
    let too_short = attempt("", Input { lists: Some(lists.head(5).into()), ..input.clone() });
    assert!(matches!(too_short, Err(Error::ListsTooShort { k: 15, depth: 5 })));
    let both = attempt("", Input { lists: Some(lists.clone().into()), edges: no_edges(ITEMS), ..input.clone() });
    assert!(matches!(both, Err(Error::NoEffect { options, .. }) if options == ["lists"]));
    assert_refused(attempt("classifier=poisson", Input { edges: no_edges(ITEMS), ..input.clone() }), &["baseline"]);
    assert_refused(attempt("", Input { fuse: vec![Fuse::Lists(lists)], ..input.clone() }), &["re-ranking method"]);
    let model = attempt("", input.clone()).unwrap().model;
    assert_refused(Job::default().predict(&model, &Input { edges: no_edges(ITEMS), ..input }, None), &["no effect"]);
}
