//! Ranked lists and graphs against plain versions, placing new items, and the checks of those stages' settings.

use itertools::{Itertools, iproduct};
use kinlabel::settings::{GraphKind, GraphParams, Metric, ProjectParams, RankParams, SearchParams};
use kinlabel::{Error, Features, RankedLists, Result, Run, stages};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{clusters, seeded};

const EXACT: SearchParams = SearchParams { exact_up_to: usize::MAX, recall: 0.98 };
const APPROXIMATE: SearchParams = SearchParams { exact_up_to: 100, recall: 0.98 };

fn rank(features: &Features, depth: usize, search: &SearchParams, threads: usize) -> RankedLists {
    let run = Run::default().with_threads(threads.try_into().unwrap()).unwrap();
    stages::rank(features, &RankParams { metric: Metric::Euclidean, depth }, search, &run).unwrap()
}

#[track_caller]
pub fn assert_out_of_range<T>(result: Result<T>, expected: &str) {
    match result.err() {
        Some(Error::OutOfRange { setting, .. }) => assert_eq!(setting, expected),
        other => panic!("{expected} gave {other:?}"),
    }
}

#[test]
fn the_approximate_search_finds_nearly_all_neighbours_whatever_the_threads() {
    let features = clusters(6000, 40, 1.0, 1);
    let exact = rank(&features, 15, &EXACT, 2);
    let approximate = rank(&features, 15, &APPROXIMATE, 1);
    let mut found = 0;
    for (exact, approximate) in exact.rows().zip(approximate.rows()) {
        found += exact.iter().filter(|id| approximate.contains(id)).count();
    }
    assert!(found as f64 >= 0.97 * exact.ids().len() as f64, "{found}");
    assert_eq!(approximate, rank(&features, 15, &APPROXIMATE, 5));
}

#[test]
fn a_large_search_lists_the_copies_that_follow_each_item() {
    // Item i is a copy of item i % 10.
    let features = Features::new(clusters(10, 10, 1.0, 1).values().repeat(30), 24).unwrap();
    let lists = rank(&features, 3, &APPROXIMATE, 2);
    for (item, list) in (0u32..).zip(lists.rows()) {
        assert_eq!(list, [item, (item + 10) % 300, (item + 20) % 300]);
    }
}

#[test]
fn new_items_are_placed_in_their_clusters_and_copies_on_their_originals() {
    const CENTRES: usize = 4;
    let params = ProjectParams::default();
    let run = Run::default();
    let known = clusters(200, CENTRES, 0.3, 1);
    let layout = stages::umap(&known, &params, &EXACT, 0, &run).unwrap();
    assert_eq!(stages::place(&known, &layout, &known, &params, &run).unwrap().values(), layout.values());

    let placed = stages::place(&known, &layout, &clusters(20, CENTRES, 0.3, 2), &params, &run).unwrap();
    for item in 0..placed.items() {
        let distance = |other: usize| -> f32 {
            placed.row(item).iter().zip(layout.row(other)).map(|(a, b)| (a - b).powi(2)).sum()
        };
        let nearest = (0..known.items()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap();
        assert_eq!(nearest % CENTRES, item % CENTRES);
    }
}

#[test]
fn zero_and_nan_are_out_of_range() {
    let features = clusters(30, 3, 1.0, 1);
    let run = Run::default();

    let project = |params: ProjectParams| stages::umap(&features, &params, &EXACT, 0, &run);
    assert_out_of_range(project(ProjectParams { epochs: Some(0), ..Default::default() }), "project.epochs");
    assert_out_of_range(project(ProjectParams { min_dist: f32::NAN, ..Default::default() }), "project.min_dist");

    let rank_with = |depth, recall| {
        let params = RankParams { metric: Metric::Cosine, depth };
        stages::rank(&features, &params, &SearchParams { recall, ..EXACT }, &run)
    };
    assert_out_of_range(rank_with(0, 0.9), "rank.depth");
    assert_out_of_range(rank_with(5, 0.0), "search.recall");
    assert_out_of_range(rank_with(5, f32::NAN), "search.recall");

    let lists = rank_with(5, 0.9).unwrap();
    let graph = |k| stages::graph(&lists, &GraphParams { kind: GraphKind::Knn, k: Some(k) }, &run);
    assert_out_of_range(graph(0), "graph.k");
    assert!(matches!(graph(6), Err(Error::ListsTooShort { k: 6, depth: 5 })));
}

/// The contract: the item first, even among copies; then by distance; then by id.
fn plain_list(points: &[&[i8]], item: u32, depth: usize) -> Vec<u32> {
    let squared_distance = |other: u32| -> i8 {
        points[item as usize].iter().zip(points[other as usize]).map(|(a, b)| (a - b).pow(2)).sum()
    };
    let sorted = (0..points.len() as u32).sorted_by_key(|&other| (other != item, squared_distance(other), other));
    sorted.take(depth).collect()
}

fn plain_edges(lists: &RankedLists, kind: GraphKind) -> Vec<(u32, u32)> {
    let is_listed = |a: u32, b: u32| a != b && lists.row(a as usize).contains(&b);
    let is_edge = |a, b| is_listed(a, b) && (kind == GraphKind::Knn || is_listed(b, a));
    let items = lists.items() as u32;
    iproduct!(0..items, 0..items).filter(|&(a, b)| is_edge(a, b)).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    // A small grid forces ties and copies, and keeps the arithmetic exact. Up to four dimensions, a tree is searched.
    #[test]
    fn lists_and_graphs_equal_plain_ones(values in vec(0i8..4, 7..600), dimensions in 1usize..8, depth in 1usize..70) {
        let points = values.chunks_exact(dimensions).collect_vec();
        let features = Features::new(points.concat().into_iter().map(f32::from).collect_vec(), dimensions)?;
        let lists = rank(&features, depth, &EXACT, 2);
        for (item, list) in (0u32..).zip(lists.rows()) {
            prop_assert_eq!(list, plain_list(&points, item, depth));
        }
        for kind in [GraphKind::Knn, GraphKind::Reciprocal] {
            let graph = stages::graph(&lists, &GraphParams { kind, k: Some(depth) }, &Run::default())?;
            let edges = graph.edges().map(|(source, target, _)| (source, target)).collect_vec();
            prop_assert_eq!(edges, plain_edges(&lists, kind));
        }
    }
}
