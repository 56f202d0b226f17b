//! Re-ranking against the golden cases and the dense definitions, and the checks of its settings.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::{Itertools, iproduct};
use kinlabel::settings::{Metric, RankParams, Rerank, RerankParams, SearchParams};
use kinlabel::{Error, Features, LabelSource, ListsOutput, Observer, RankedLists, Remedy, Run, stages};
use proptest::prelude::*;
use serde_json::Value;

use crate::common::{assert_refused, fixture, job, read_npy, seeded, write};
use crate::naive;
use crate::neighbors::assert_out_of_range;

const GOLDEN_ITEMS: usize = 500;
const GOLDEN_DEPTH: usize = 150;
/// The golden cases are judged on this many entries of each list.
const COMPARED: usize = 40;
const METHODS: [Rerank; 4] = [Rerank::Cprr, Rerank::Lhrr, Rerank::Rdpac, Rerank::Rfe];

fn golden_file(name: &Value) -> PathBuf {
    fixture("rerank").join(name.as_str().unwrap())
}

/// The lists of points that are uniform in a cube.
fn random_lists(items: usize, depth: usize, seed: u64) -> RankedLists {
    const DIMENSIONS: usize = 6;
    let mut random = fastrand::Rng::with_seed(seed);
    let features = Features::new((0..DIMENSIONS * items).map(|_| random.f32()).collect_vec(), DIMENSIONS).unwrap();
    let params = RankParams { metric: Metric::Euclidean, depth };
    stages::rank(&features, &params, &SearchParams::default(), &Run::default()).unwrap()
}

/// Holds our lists and their MAP to the thresholds of one oracle of a golden case.
fn assert_agrees(ours: &[u16], map: f64, oracle: &Value) {
    let theirs: Vec<u16> = read_npy(&golden_file(&oracle["file"]));
    let mut shared = 0;
    let mut in_same_position = 0;
    for (ours, theirs) in ours.chunks(GOLDEN_DEPTH).zip_eq(theirs.chunks(theirs.len() / GOLDEN_ITEMS)) {
        let ours = &ours[..COMPARED];
        let theirs = &theirs[..COMPARED];
        shared += ours.iter().filter(|id| theirs.contains(id)).count();
        in_same_position += ours.iter().zip(theirs).filter(|(a, b)| a == b).count();
    }
    let fraction = |count: usize| count as f64 / (GOLDEN_ITEMS * COMPARED) as f64;
    let map_gap = map - oracle["measures"]["MAP"].as_f64().unwrap();

    let required = |name: &str| oracle["require"][name].as_f64().unwrap();
    let file = &oracle["file"];
    assert!(fraction(shared) >= required("min_overlap40"), "{file}: overlap {}", fraction(shared));
    assert!(
        fraction(in_same_position) >= required("min_position40"),
        "{file}: position {}",
        fraction(in_same_position)
    );
    assert!(map_gap.abs() <= required("max_abs_map_diff").max(1e-6), "{file}: MAP {map_gap:+}");
}

#[test]
fn the_golden_cases_meet_both_thresholds() {
    let golden: Value = serde_json::from_slice(&std::fs::read(fixture("rerank/golden.json")).unwrap()).unwrap();
    let cases = golden["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 12);
    let labels = LabelSource::file(golden_file(&golden["labels"]));
    let folder = tempfile::tempdir().unwrap();
    let out = ListsOutput { path: folder.path().join("out.txt"), ..ListsOutput::default() };

    for case in cases {
        let method = case["method"].as_str().unwrap();
        let job = job(&format!("rerank={method} rerank-k={} depth={}", case["params"]["K"], case["params"]["L"]));
        let inputs = case["inputs"].as_array().unwrap().iter().map(golden_file).collect_vec();
        let measures = job.rerank(&inputs[0], None, &inputs[1..], &labels, &out).unwrap();
        let map = measures.iter().find(|measure| measure.name == "MAP").unwrap();
        assert!((map.before.unwrap() - case["map_before"][0].as_f64().unwrap()).abs() < 1e-5);

        let written = std::fs::read_to_string(&out.path).unwrap();
        let ours: Vec<u16> = written.split_whitespace().map(|id| id.parse().unwrap()).collect();
        assert_agrees(&ours, map.after, &case["reference"]);
        assert_agrees(&ours, map.after, &case["spec"]);
    }
}

#[test]
fn rfe_exports_the_golden_groups_and_embeddings() {
    let ids = read_npy::<u16>(&fixture("rerank/input.npy")).into_iter().map(u32::from).collect();
    let lists = RankedLists::new(ids, GOLDEN_DEPTH).unwrap();
    let params = RerankParams { method: Rerank::Rfe, depth: Some(GOLDEN_DEPTH), ..RerankParams::default() };
    let (_, components) = stages::rerank_with_components(&[&lists], &params, &Run::default()).unwrap();

    let groups = components.group_of.iter().map(|group| group.map_or(-1, |group| group as i16)).collect_vec();
    assert_eq!(groups, read_npy::<i16>(&fixture("rerank/spec_rfe_k40_components.npy")));

    let expected: Vec<f32> = read_npy(&fixture("rerank/spec_rfe_k40_embeddings.npy"));
    let tolerance = 1e-4 * expected.iter().copied().fold(0.0, f32::max);
    for (found, expected) in components.embeddings.iter().zip_eq(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
    }
}

#[test]
fn udlfs_names_and_matrices_read_as_its_numbers_do() {
    let folder = tempfile::tempdir().unwrap();
    let ids = write(&folder, "names.txt", "a\nb\nc\n");
    let out = folder.path().join("edges.csv");
    let edges = |text: &str| {
        let result = job("graph=knn graph-k=2").graph(&write(&folder, "lists.txt", text), Some(&ids), &out);
        result.map(|_| std::fs::read_to_string(&out).unwrap())
    };
    let expected = edges("0 2 1 \n1 0 2 \n2 1 0 \n").unwrap();
    assert!(["a,c", "b,a", "c,b"].iter().all(|edge| expected.contains(edge)), "{expected}");
    assert_eq!(edges("a c b\r\nb a c\r\nc b a\r\n").unwrap(), expected);
    assert_eq!(edges("0.0 0.9 0.5\n0.1 0.0 0.7\n0.8 0.2 0.0\n").unwrap(), expected);
    assert_refused(edges("0 2 1\n1 0 7\n2 1 0\n"), &["7"]);
}

#[test]
fn zero_and_nan_are_out_of_range() {
    let lists = random_lists(50, 50, 1);
    let rerank_with = |change: fn(&mut RerankParams)| {
        let mut params = RerankParams::default();
        change(&mut params);
        stages::rerank(&[&lists], &params, &Run::default())
    };
    assert_out_of_range(rerank_with(|params| params.k = 0), "rerank.k");
    assert_out_of_range(rerank_with(|params| params.depth = Some(0)), "rerank.depth");
    assert_out_of_range(rerank_with(|params| params.iterations = 0), "rerank.iterations");
    assert_out_of_range(rerank_with(|params| params.rdpac.iterations = Some(0)), "rerank.rdpac.iterations");
    assert_out_of_range(rerank_with(|params| params.rdpac.p = f64::NAN), "rerank.rdpac.p");
    assert_out_of_range(rerank_with(|params| params.rdpac.lambda = f64::NAN), "rerank.rdpac.lambda");
    assert_out_of_range(rerank_with(|params| params.rfe.alpha = f64::NAN), "rerank.rfe.alpha");
    assert_out_of_range(rerank_with(|params| params.rfe.threshold = Some(0.0)), "rerank.rfe.threshold");
    assert_out_of_range(rerank_with(|params| params.rfe.threshold = Some(f64::NAN)), "rerank.rfe.threshold");
}

#[test]
fn only_an_automatic_depth_gives_way_to_short_lists() {
    let lists = random_lists(50, 20, 1);
    let rerank =
        |k, depth| stages::rerank(&[&lists], &RerankParams { k, depth, ..Default::default() }, &Run::default());
    assert_eq!(rerank(10, None).unwrap().depth(), 20);
    assert!(matches!(rerank(10, Some(21)), Err(Error::Usage { remedy: Remedy::Lower("depth"), .. })));
    assert!(matches!(rerank(21, None), Err(Error::Usage { remedy: Remedy::Lower("rerank-k"), .. })));
}

#[derive(Default)]
struct Progress {
    announced: AtomicU64,
    done: AtomicU64,
}

impl Observer for Progress {
    fn started(&self, _task: &str, steps: u64) {
        self.announced.fetch_add(steps, Ordering::Relaxed);
    }

    fn advanced(&self, steps: u64) {
        self.done.fetch_add(steps, Ordering::Relaxed);
    }
}

#[test]
fn each_method_takes_the_steps_that_it_announces() {
    let lists = [random_lists(40, 20, 1), random_lists(40, 20, 2)];
    for (method, inputs, by_groups, by_embeddings) in iproduct!(METHODS, 1..=2, [false, true], [false, true]) {
        let mut params = RerankParams { method, k: 5, iterations: 3, ..RerankParams::default() };
        params.rdpac.iterations = Some(4);
        params.rfe.rerank_by_groups = by_groups;
        params.rfe.rerank_by_embeddings = by_embeddings;
        let progress = Arc::new(Progress::default());
        let run = Run::default().with_observer(progress.clone());
        stages::rerank(&lists.iter().take(inputs).collect_vec(), &params, &run).unwrap();
        let announced = progress.announced.load(Ordering::Relaxed);
        assert_eq!(progress.done.load(Ordering::Relaxed), announced, "{inputs} inputs, {params:?}");
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn each_method_equals_its_dense_definition(items in 30usize..60, k in 4usize..10, depth in 10usize..15, seed: u64) {
        let definitions: [naive::Method; 4] = [naive::cprr, naive::lhrr, naive::rdpac, naive::rfe];
        for (method, definition) in METHODS.into_iter().zip(definitions) {
            let width = if method == Rerank::Rdpac { 2 * depth } else { depth };
            let lists = random_lists(items, width, seed);
            let plain_lists = lists.rows().map(|list| list.iter().map(|&id| id as usize).collect()).collect();
            let expected = definition(&plain_lists, k).concat();

            let params = RerankParams { method, k, depth: Some(depth), ..RerankParams::default() };
            let found = stages::rerank(&[&lists], &params, &Run::default())?;
            let differing = found.ids().iter().zip_eq(&expected).filter(|&(&a, &b)| a as usize != b).count();
            // Sums in another order can turn a tie of floats; CPRR has only integers.
            let allowed = if method == Rerank::Cprr { 0 } else { expected.len() / 50 };
            prop_assert!(differing <= allowed, "{}: {} of {}", method, differing, expected.len());
        }
    }
}
