use itertools::Itertools;
use kinlabel::{Features, Job, LabelSource, Status};

use crate::common::{accuracy, classify, clusters, first_labels, write};

#[test]
fn the_interval_holds_the_truth_and_confidence_is_near_it() {
    let (mut held, mut gaps) = (0, 0.0);
    for seed in 0..10 {
        let found = classify(&Job::default(), &clusters(1500, 10, 2.0, seed), &first_labels(1500, 10, 150));
        let (truth, [low, high]) = (accuracy(&found.predictions, 10), found.summary.estimate.unwrap().interval);
        assert!((0.5..0.9).contains(&truth) && high - low < 0.22, "{truth} in {low} to {high}");
        held += usize::from((low..high).contains(&truth));
        gaps += (found.predictions.items[150..].iter().map(|item| f64::from(item.confidence)).sum::<f64>() / 1350.0
            - truth)
            .abs();
    }
    assert!(held >= 9 && gaps / 10.0 < 0.1, "{held} held, gaps {gaps}");
}

#[test]
fn near_copies_do_not_leak_into_the_estimate() {
    // Sixty bursts of five frames, whose labels have nothing to do with their features.
    let found = classify(&Job::default(), &clusters(600, 60, 0.05, 1), &first_labels(600, 4, 300));
    let estimate = found.summary.estimate.unwrap();
    assert!(estimate.accuracy < 0.5 && estimate.interval[1] - estimate.interval[0] > 0.2, "{estimate:?}");
}

#[test]
fn too_few_labels_give_a_reason_and_no_number() {
    for count in [30, 10] {
        let summary = classify(
            &Job::default(),
            &clusters(300, 30, 0.5, 1),
            &first_labels(300, if count == 30 { 30 } else { 2 }, count),
        )
        .summary;
        assert!(summary.estimate.is_none() && summary.no_estimate.unwrap().contains("too few"));
    }
}

#[test]
fn a_class_with_one_example_works_inside_cross_validation() {
    let labels = LabelSource::by_position(
        (0..300).map(|item| (item < 60 && (item % 3 < 2 || item == 2)).then(|| (item % 3).to_string())),
    );
    let found = classify(&Job::default(), &clusters(300, 3, 0.7, 1), &labels);
    assert!(accuracy(&found.predictions, 3) > 0.97);
    assert_eq!(found.summary.estimate.unwrap().classes.iter().map(|class| class.tested).collect_vec(), [20, 20]);
}

#[test]
fn wrong_labels_are_listed_with_the_likelier_class_and_stay_as_given() {
    let labels = LabelSource::by_position(
        (0..1000).map(|item| (item < 120).then(|| ((item + usize::from(item % 41 == 3)) % 10).to_string())),
    );
    let found = classify(&Job::default(), &clusters(1000, 10, 0.6, 1), &labels);
    let suspects = found
        .summary
        .suspects
        .iter()
        .map(|suspect| (suspect.id.as_str(), suspect.likelier.as_str()))
        .sorted()
        .collect_vec();
    assert_eq!(suspects, [("3", "3"), ("44", "4"), ("85", "5")]);
    assert!(found.predictions.label(3) == Some("4") && found.predictions.items[3].status == Status::Given);
}

#[test]
fn only_labels_that_were_not_picked_are_tests() {
    let folder = tempfile::tempdir().unwrap();
    let summary = |chosen_by: fn(usize) -> &'static str| {
        let rows = (0..90).map(|item| format!("{item},{},{}\n", item % 3, chosen_by(item))).join("");
        classify(
            &Job::default(),
            &clusters(300, 3, 0.9, 1),
            &LabelSource::file(write(&folder, "labels.csv", format!("id,label,chosen_by\n{rows}"))),
        )
        .summary
    };
    assert!(summary(|_| "suggest").no_estimate.unwrap().contains("`random`"));
    let estimate = summary(|item| ["random", "review", ""][item / 30]).estimate.unwrap();
    assert_eq!((estimate.tested, estimate.audited), (30, true));
}

fn suggested(features: &Features, labels: &LabelSource, count: usize, random: bool) -> Vec<usize> {
    Job::default()
        .suggest(&features.clone().into(), labels, count, random, None)
        .unwrap()
        .iter()
        .map(|item| item.id.parse().unwrap())
        .collect()
}

#[test]
fn suggestions_cover_every_cluster_and_then_those_without_labels() {
    let features = clusters(600, 12, 0.4, 1);
    assert_eq!(
        suggested(&features, &LabelSource::default(), 12, false).iter().map(|item| item % 12).unique().count(),
        12
    );
    assert_eq!(
        suggested(&features, &first_labels(600, 12, 9), 3, false).iter().map(|item| item % 12).sorted().collect_vec(),
        [9, 10, 11]
    );
    for random in [false, true] {
        assert_eq!(
            suggested(&features, &first_labels(600, 12, 9), 1000, random).into_iter().sorted().collect_vec(),
            (9..600).collect_vec()
        );
    }
}

#[test]
fn suggestions_filled_in_are_labels_and_are_never_written_over() {
    let (folder, input) = (tempfile::tempdir().unwrap(), clusters(90, 3, 0.4, 1).into());
    let path = folder.path().join("next.csv");
    let suggest = || Job::default().suggest(&input, &LabelSource::default(), 3, false, Some(&path));
    let items = suggest().and_then(|_| suggest()).unwrap();
    let fill = |text: String, item: &kinlabel::Suggestion| {
        text.replace(&format!("\n{},,", item.id), &format!("\n{},{},", item.id, item.id.parse::<usize>().unwrap() % 3))
    };
    std::fs::write(&path, items.iter().fold(std::fs::read_to_string(&path).unwrap(), fill)).unwrap();
    assert_eq!(
        accuracy(&Job::default().classify(&input, &LabelSource::file(&path), None).unwrap().predictions, 3),
        1.0
    );
    crate::common::assert_refused(suggest(), &["already holds labels"]);
    for content in ["file,notes,species\n4,,oak\n", "oak\nelm\n"] {
        std::fs::write(&path, content).unwrap();
        crate::common::assert_refused(suggest(), &["already holds labels"]);
    }
}
