use itertools::Itertools;
use kinlabel::settings::{Metric, RankParams, Rerank, RerankParams, SearchParams};
use kinlabel::{Features, LabelSource, ListsOutput, RankedLists, Run, stages};
use proptest::prelude::*;
use serde_json::Value;

use crate::common::{assert_refused, fixture, job, read_npy, seeded, write};
use crate::naive;

fn golden(name: &Value) -> std::path::PathBuf {
    fixture("rerank").join(name.as_str().unwrap())
}

#[test]
fn the_golden_cases_meet_both_thresholds() {
    let all: Value = serde_json::from_slice(&std::fs::read(fixture("rerank/golden.json")).unwrap()).unwrap();
    let (folder, labels) = (tempfile::tempdir().unwrap(), LabelSource::file(golden(&all["labels"])));
    let out = ListsOutput { path: folder.path().join("out.txt"), ..ListsOutput::default() };
    assert_eq!(all["cases"].as_array().unwrap().len(), 12);
    for case in all["cases"].as_array().unwrap() {
        let (params, inputs) = (&case["params"], case["inputs"].as_array().unwrap().iter().map(golden).collect_vec());
        let job =
            job(&format!("rerank={} rerank-k={} depth={}", case["method"].as_str().unwrap(), params["K"], params["L"]));
        let measures = job.rerank(&inputs[0], None, &inputs[1..], &labels, &out).unwrap();
        let map = measures.iter().find(|measure| measure.name == "MAP").unwrap();
        assert!((map.before.unwrap() - case["map_before"][0].as_f64().unwrap()).abs() < 1e-5);
        let ours: Vec<u16> =
            std::fs::read_to_string(&out.path).unwrap().split_whitespace().map(|id| id.parse().unwrap()).collect();
        for oracle in [&case["reference"], &case["spec"]] {
            let theirs: Vec<u16> = read_npy(&golden(&oracle["file"]));
            let pairs = ours
                .chunks(150)
                .zip_eq(theirs.chunks(theirs.len() / 500))
                .map(|(ours, theirs)| (&ours[..40], &theirs[..40]));
            let overlap =
                pairs.clone().map(|(ours, theirs)| ours.iter().filter(|id| theirs.contains(id)).count()).sum::<usize>()
                    as f64
                    / 20_000.0;
            let position = pairs
                .map(|(ours, theirs)| ours.iter().zip(theirs).filter(|(a, b)| a == b).count())
                .sum::<usize>() as f64
                / 20_000.0;
            let (required, gap) = (
                |name: &str| oracle["require"][name].as_f64().unwrap(),
                map.after - oracle["measures"]["MAP"].as_f64().unwrap(),
            );
            let report = format!("{}: overlap {overlap}, position {position}, MAP {gap:+}", oracle["file"]);
            assert!(
                overlap >= required("min_overlap40")
                    && position >= required("min_position40")
                    && gap.abs() <= required("max_abs_map_diff").max(1e-6),
                "{report}"
            );
        }
    }
}

#[test]
fn rfe_exports_the_golden_groups_and_embeddings() {
    let lists =
        RankedLists::new(read_npy::<u16>(&fixture("rerank/input.npy")).into_iter().map(u32::from).collect(), 150)
            .unwrap();
    let params = RerankParams { method: Rerank::Rfe, depth: Some(150), ..RerankParams::default() };
    let found = stages::rerank_with_components(&[&lists], &params, &Run::default()).unwrap().1;
    let groups = found.group_of.iter().map(|group| group.map_or(-1, |group| group as i16)).collect_vec();
    assert_eq!(groups, read_npy::<i16>(&fixture("rerank/spec_rfe_k40_components.npy")));
    let expected: Vec<f32> = read_npy(&fixture("rerank/spec_rfe_k40_embeddings.npy"));
    let largest = expected.iter().copied().fold(0.0, f32::max);
    assert!(
        found.embeddings.iter().zip_eq(expected).all(|(found, expected)| (found - expected).abs() <= 1e-4 * largest)
    );
}

#[test]
fn udlfs_names_and_matrices_read_as_its_numbers_do() {
    let folder = tempfile::tempdir().unwrap();
    let (ids, out) = (write(&folder, "names.txt", "a\nb\nc\n"), folder.path().join("edges.csv"));
    let edges = |text: &str| {
        let result = job("graph=knn graph-k=2").graph(&write(&folder, "lists.txt", text), Some(&ids), &out);
        result.map(|_| std::fs::read_to_string(&out).unwrap())
    };
    let expected = edges("0 2 1 \n1 0 2 \n2 1 0 \n").unwrap();
    assert!(expected.contains("a,c") && expected.contains("b,a") && expected.contains("c,b"), "{expected}");
    assert_eq!(edges("a c b\r\nb a c\r\nc b a\r\n").unwrap(), expected);
    assert_eq!(edges("0.0 0.9 0.5\n0.1 0.0 0.7\n0.8 0.2 0.0\n").unwrap(), expected);
    assert_refused(edges("0 2 1\n1 0 7\n2 1 0\n"), &["7"]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn each_method_equals_its_dense_definition(items in 30usize..60, k in 4usize..10, depth in 10usize..15, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let features = Features::new((0..6 * items).map(|_| random.f32()).collect_vec(), 6)?;
        let methods: [(Rerank, usize, naive::Method); 4] =
            [(Rerank::Cprr, 1, naive::cprr), (Rerank::Lhrr, 1, naive::lhrr), (Rerank::Rdpac, 2, naive::rdpac), (Rerank::Rfe, 1, naive::rfe)];
        for (method, widths, naive) in methods {
            let rank = RankParams { metric: Metric::Euclidean, depth: widths * depth };
            let lists = stages::rank(&features, &rank, &SearchParams::default(), &Run::default())?;
            let expected = naive(&lists.rows().map(|list| list.iter().map(|&id| id as usize).collect()).collect(), k).concat();
            let found = stages::rerank(&[&lists], &RerankParams { method, k, depth: Some(depth), ..RerankParams::default() }, &Run::default())?;
            let differing = found.ids().iter().zip_eq(&expected).filter(|&(&found, &expected)| found as usize != expected).count();
            // Sums in another order can turn a tie of floats; CPRR has only integers.
            prop_assert!(differing <= if method == Rerank::Cprr { 0 } else { expected.len() / 50 }, "{}: {} of {}", method, differing, expected.len());
        }
    }
}
