use itertools::Itertools;
use kinlabel::settings::{GraphKind, GraphParams, Metric, RankParams, SearchParams};
use kinlabel::{Features, RankedLists, Run, stages};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{clusters, seeded};

fn rank(features: &Features, depth: usize, exact_up_to: usize, threads: usize) -> RankedLists {
    let (params, run) = (
        RankParams { metric: Metric::Euclidean, depth },
        Run::default().with_threads(threads.try_into().unwrap()).unwrap(),
    );
    stages::rank(features, &params, &SearchParams { exact_up_to, ..SearchParams::default() }, &run).unwrap()
}

#[test]
fn the_approximate_search_finds_nearly_all_neighbours_whatever_the_threads() {
    let features = clusters(6000, 40, 1.0, 1);
    let (exact, approximate) = (rank(&features, 15, 6000, 2), rank(&features, 15, 100, 1));
    let found: usize = exact
        .rows()
        .zip(approximate.rows())
        .map(|(exact, found)| exact.iter().filter(|id| found.contains(id)).count())
        .sum();
    assert!(found as f64 >= 0.97 * exact.ids().len() as f64, "{found}");
    assert_eq!(approximate, rank(&features, 15, 100, 5));
}

proptest! {
    #![proptest_config(seeded(60))]

    // A small grid forces ties and copies, and keeps the arithmetic exact. Up to four dimensions, a tree is searched.
    #[test]
    fn lists_and_graphs_equal_plain_ones(values in vec(0i8..4, 7..600), dimensions in 1usize..8, depth in 1usize..70) {
        let points = values.chunks_exact(dimensions).collect_vec();
        let lists = rank(&Features::new(points.concat().into_iter().map(f32::from).collect_vec(), dimensions)?, depth, 1000, 2);
        for (item, point) in (0u32..).zip(&points) {
            let squared = |other: u32| point.iter().zip(points[other as usize]).map(|(a, b)| (a - b).pow(2)).sum::<i8>();
            let expected = (0..points.len() as u32).sorted_by_key(|&other| (other != item, squared(other), other)).take(depth).collect_vec();
            prop_assert_eq!(lists.row(item as usize), expected);
        }
        let listed = |a: u32, b: u32| a != b && lists.row(a as usize).contains(&b);
        for kind in [GraphKind::Knn, GraphKind::Reciprocal] {
            let pairs = (0..points.len() as u32).cartesian_product(0..points.len() as u32);
            let expected = pairs.filter(|&(a, b)| listed(a, b) && (kind == GraphKind::Knn || listed(b, a))).collect_vec();
            let graph = stages::graph(&lists, &GraphParams { kind, k: Some(depth) }, &Run::default())?;
            prop_assert_eq!(graph.edges().map(|(a, b, _)| (a, b)).collect_vec(), expected);
        }
    }
}
