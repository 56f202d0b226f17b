use itertools::Itertools;
use kinlabel::{Features, Job, LabelSource, Status};

use crate::common::{accuracy, classify, clusters, first_labels, holds, write};

#[test]
fn the_interval_holds_the_truth_and_confidence_is_near_it() {
    let (mut held, mut gaps) = (0, 0.0);
    for seed in 0..10 {
        let found = classify(&Job::default(), &clusters(1500, 10, 2.0, seed), &first_labels(1500, 10, 150));
        let (truth, [low, high]) = (accuracy(&found.predictions, 10), found.summary.estimate.unwrap().interval);
        assert!((0.5..0.9).contains(&truth) && high - low < 0.33, "{truth} in {low} to {high}");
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
        (0..300).map(|item| (item < 50 && (item % 5 < 4 || item == 4)).then(|| (item % 5).to_string())),
    );
    let found = classify(&Job::default(), &clusters(300, 5, 0.7, 1), &labels);
    assert!(accuracy(&found.predictions, 5) > 0.97);
    let estimate = found.summary.estimate.unwrap();
    assert!(estimate.untested == ["4"] && estimate.interval[0] < 0.8, "{estimate:?}");
    assert_eq!(estimate.classes.iter().map(|class| class.tested).collect_vec(), [10; 4]);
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
fn picked_labels_are_tests_but_earlier_guesses_are_not() {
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
    assert!(summary(|_| "review").no_estimate.unwrap().contains("no fair test"));
    assert!(!summary(|_| "suggest").estimate.unwrap().audited);
    let estimate = summary(|item| ["random", "review", ""][item / 30]).estimate.unwrap();
    assert_eq!((estimate.tested, estimate.audited), (90, true));
}

#[test]
fn no_estimate_speaks_for_classes_that_it_could_not_test() {
    let features = clusters(1000, 10, 2.2, 1);
    let one_class_tested =
        (0..1000).map(|item| (item < 10 || (item < 400 && item % 10 == 0)).then(|| (item % 10).to_string()));
    let found = classify(&Job::default(), &features, &LabelSource::by_position(one_class_tested));
    assert!(found.summary.estimate.is_none() && holds(&found, 10), "{}", found.summary);

    let one_class_missing = (0..1000).map(|item| (item < 150 && item % 10 != 9).then(|| (item % 10).to_string()));
    let found = classify(&Job::default(), &clusters(1000, 10, 0.8, 1), &LabelSource::by_position(one_class_missing));
    let estimate = found.summary.estimate.as_ref().unwrap();
    assert!((estimate.accuracy - accuracy(&found.predictions, 10)).abs() < 0.04, "{}", found.summary);
}

#[test]
fn each_class_without_labels_is_a_group_of_its_own() {
    for (labelled_classes, each) in [(2, 5), (2, 1), (9, 5)] {
        let labels =
            (0..720).map(|item| (item < 12 * each && item % 12 < labelled_classes).then(|| (item % 12).to_string()));
        let found = classify(&Job::default(), &clusters(720, 12, 0.4, 1), &LabelSource::by_position(labels));
        let (new, known): (Vec<usize>, Vec<usize>) = (0..720).partition(|item| item % 12 >= labelled_classes);
        let unsure = |items: &[usize]| {
            items.iter().filter(|&&item| found.predictions.items[item].status == Status::Unsure).count() as f64
                / items.len() as f64
        };
        let wanted = if each > 1 { 0.75 } else { 0.6 };
        assert!(unsure(&new) > wanted && unsure(&known) < 0.03 && holds(&found, 12), "{}", found.summary);

        let column = found.predictions.columns.last().unwrap();
        assert_eq!(column.name, "unlabelled_group");
        let members = |number: usize| column.cells.iter().positions(move |cell| *cell == Some(number.to_string()));
        let groups = &found.summary.groups;
        assert!(groups.iter().all(|group| members(group.number).count() == group.size));
        // Of twelve random centres, two may lie close enough to be taken for one.
        let pure = groups.iter().filter(|group| members(group.number).map(|item| item % 12).all_equal()).count();
        assert!(pure + 1 >= groups.len() && groups.len() <= 12 - labelled_classes, "{}", found.summary);
        assert!(each == 1 || groups.len() + 1 >= 12 - labelled_classes, "{}", found.summary);
        assert!(found.summary.to_string().lines().next().unwrap().contains("groups that no label reaches"));
    }
}

#[test]
fn with_every_class_labelled_there_is_no_such_group() {
    for spread in [0.4, 1.0, 2.0] {
        let found = classify(&Job::default(), &clusters(720, 12, spread, 1), &first_labels(720, 12, 96));
        assert!(found.summary.groups.is_empty() && found.predictions.columns.is_empty(), "{}", found.summary);
    }
}

#[test]
fn a_rare_class_is_not_inflated() {
    // Class 0 has 400 items, and class 1 has 12.
    let all = clusters(800, 2, 2.0, 1);
    let kept = (0..800).filter(|item| item % 2 == 0 || *item < 24).collect_vec();
    let features = Features::new(kept.iter().flat_map(|&item| all.row(item).to_vec()).collect_vec(), 24).unwrap();
    let found = classify(&Job::default(), &features, &first_labels(412, 2, 10));
    let taken = (24..412).filter(|&item| found.predictions.label(item) == Some("1")).count();
    assert!(taken < 25, "{taken}");
}

#[test]
fn identical_items_with_different_labels_are_suspects() {
    // Items 90 to 92 are copies of item 0, and 93 is one of item 1.
    let original = clusters(90, 3, 0.4, 1);
    let rows = (0..90).chain([0, 0, 0, 1]).flat_map(|item| original.row(item).to_vec()).collect_vec();
    let label = |item: usize| match item {
        0..9 => Some((item % 3).to_string()),
        90 => Some("0".into()),
        91 | 93 => Some("2".into()),
        _ => None,
    };
    let found =
        classify(&Job::default(), &Features::new(rows, 24).unwrap(), &LabelSource::by_position((0..94).map(label)));
    let suspects = found.summary.suspects.iter().map(|one| (&*one.id, &*one.likelier, one.copy.as_deref().unwrap()));
    assert_eq!(suspects.collect_vec(), [("91", "0", "0"), ("1", "2", "93"), ("93", "1", "1")]);
    assert_eq!(found.predictions.items[91].note, "is identical to 0, which is labelled 0");
}

#[test]
fn a_model_that_knows_nothing_accuses_nobody() {
    // Seven classes have nothing to do with ten clusters.
    let found = classify(&Job::default(), &clusters(900, 10, 1.0, 1), &first_labels(900, 7, 300));
    assert!(found.summary.suspects.len() < 3 && holds(&found, 7), "{}", found.summary);
}
