use itertools::Itertools;
use kinlabel::settings::{Classifier, RankParams, Rerank, VariantNames};
use kinlabel::{Cache, Destination, Error, ErrorKind, Features, Job, LabelSource, Run, Settings, Status, stages};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{accuracy, classify, clusters, first_labels, job, seeded};

/// Every classifier and every re-ranker, so that one added later is covered at once.
fn every_method() -> Vec<String> {
    let classifiers = Classifier::VARIANTS
        .iter()
        .map(|name| format!("classifier={name} network.epochs=40 network.learning_rate=0.01"));
    let rerankers = Rerank::VARIANTS
        .iter()
        .map(|name| format!("preset=paper classifier=sgc network.learning_rate=0.01 rerank={name}"));
    let others = ["preset=paper graph=knn node-features=projection refine=on", "ridge.centres=8 search.exact_up_to=50"];
    classifiers.chain(rerankers).chain(others.map(String::from)).collect()
}

#[test]
fn predictions_are_right_and_identical_at_any_thread_count_cold_and_warm() {
    let (features, labels) = (clusters(400, 4, 0.9, 1), first_labels(400, 4, 24));
    for options in every_method() {
        let mut files = Vec::new();
        for threads in [1, 3, 8] {
            let (folder, run) =
                (tempfile::tempdir().unwrap(), Run::default().with_threads(threads.try_into().unwrap()).unwrap());
            let (job, out) = (
                Job { cache: Cache::new(&folder), run, ..job(&options) },
                Destination { probabilities: true, ..Destination::new(folder.path()) },
            );
            for _cold_then_warm in 0..2 {
                let found = job.classify(&features.clone().into(), &labels, Some(&out)).unwrap();
                assert!(accuracy(&found.predictions, 4) > 0.9, "{options}: {}", accuracy(&found.predictions, 4));
                files.push(
                    ["predictions.csv", "probabilities.csv", "model.kinlabel"]
                        .map(|name| std::fs::read(folder.path().join(name)).unwrap()),
                );
            }
        }
        assert!(files.iter().all_equal(), "{options}");
    }
}

#[test]
fn a_class_of_many_clusters_is_not_blurred_into_one_mean() {
    let found = classify(&Job::default(), &clusters(1800, 90, 0.4, 1), &first_labels(1800, 2, 270));
    assert!(accuracy(&found.predictions, 2) > 0.98);
}

#[test]
fn copies_share_a_label_and_given_labels_stay() {
    let mut values = clusters(300, 3, 0.5, 1).values().to_vec();
    values[24 * 240..].fill(0.25);
    let names = (0..300).map(|item| {
        if (240..243).contains(&item) {
            Some((item / 242).to_string())
        } else {
            (item < 9).then(|| (item % 3).to_string())
        }
    });
    let (features, labels) = (Features::new(values, 24).unwrap(), LabelSource::by_position(names));
    assert_eq!(classify(&job("min-confidence=0"), &features, &labels).predictions.count(Status::Unsure), 0);
    let found = classify(&Job::default(), &features, &labels).predictions;
    assert_eq!([240, 241, 242].map(|item| found.label(item).unwrap()), ["0", "0", "1"]);
    assert!((243..300).all(|item| found.label(item) == Some("0") && found.items[item].status == Status::Unsure));
}

#[test]
fn a_row_of_zeros_is_skipped_with_its_reason() {
    let mut values = clusters(60, 3, 0.5, 1).values().to_vec();
    values[24 * 30..24 * 31].fill(0.0);
    let found = classify(&Job::default(), &Features::new(values, 24).unwrap(), &first_labels(60, 3, 6)).predictions;
    assert!(
        found.items[30].status == Status::Skipped
            && found.items[30].note.contains("zeros")
            && found.label(30).is_none()
    );
    assert_eq!(found.label(31), Some("1"));
}

#[test]
fn three_items_are_enough_and_sizes_shrink_with_a_notice() {
    for options in every_method() {
        let found = classify(&job(&options), &clusters(3, 2, 0.1, 1), &first_labels(3, 2, 2));
        assert!(found.predictions.label(2).is_some(), "{options}");
        assert!(
            found.settings.classifier != Classifier::Sgc
                || found.summary.notices.iter().any(|notice| notice.contains("shrank"))
        );
    }
}

#[test]
fn a_piece_that_no_label_reaches_is_unsure_with_any_classifier() {
    let labels =
        LabelSource::by_position((0..400).map(|item| (item < 24 && item % 4 < 3).then(|| (item % 4).to_string())));
    for options in every_method() {
        let found = classify(&job(&options), &clusters(400, 4, 0.3, 1), &labels);
        let unsure = (3..400).step_by(4).filter(|&item| found.predictions.items[item].status == Status::Unsure).count();
        assert!(unsure >= 90, "{options}: {unsure}");
        assert!(found.summary.groups[0].examples.iter().all(|id| id.parse::<usize>().unwrap() % 4 == 3));
    }
}

#[test]
fn work_that_cannot_fit_in_memory_is_refused_before_it_starts() {
    // These lists would take 36 terabytes.
    const ITEMS: usize = 3_000_000;
    let features = Features::new(vec![1.0; ITEMS], 1).unwrap();
    let settings = Settings::default();
    let params = RankParams { depth: ITEMS, ..settings.rank };
    let error = stages::rank(&features, &params, &settings.search, &Run::default()).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { needed: 36_000_000_000_000, .. }), "{error}");
    assert_eq!(error.kind(), ErrorKind::System);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn finite_features_always_give_finite_predictions(
        palette in vec(prop::sample::select(vec![0.0, 1.0, -1.0, 2.0, 0.5, 1e-42, -1e-20, 1e19, f32::MAX, f32::MIN]), 1..5),
        (items, dimensions, labelled) in (2usize..50, prop::sample::select(vec![1, 2, 3, 5, 17, 40]), 2usize..30),
        (distinct, seed) in (1u64..60, any::<u64>()),
        options in prop::sample::select(every_method()),
    ) {
        let row = |item: usize| {
            let mut random = fastrand::Rng::with_seed(seed.wrapping_add(item as u64 % distinct));
            (0..dimensions).map(|_| palette[random.usize(..palette.len())]).collect_vec()
        };
        let features = Features::new((0..items).flat_map(row).collect_vec(), dimensions)?;
        let job = job(&options).option("skip_zero_rows", "off");
        let found = job.classify(&features.clone().into(), &first_labels(items, 3, labelled), None)?;
        let again = Job::default().option("skip_zero_rows", "off").predict(&kinlabel::Model::from_bytes(&found.model.to_bytes())?, &features.into(), None)?.0;
        for predictions in [found.predictions, again] {
            prop_assert!(predictions.items.iter().all(|item| item.label.is_some() && (0.0..=1.0).contains(&item.confidence)));
            prop_assert!(predictions.probabilities(0..items).rows().into_iter().all(|row| (row.sum() - 1.0).abs() < 1e-3));
        }
    }
}
