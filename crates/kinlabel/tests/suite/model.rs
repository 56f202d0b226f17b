use kinlabel::{Features, Job, LabelSource, Model, Predictions, Status};

use crate::common::{accuracy, assert_refused, classify, clusters, first_labels, fixture, job};

fn predict(model: &Model, features: Features) -> Predictions {
    Job::default().predict(model, &features.into(), None).unwrap().0
}

fn model(options: &str, items: usize) -> Model {
    classify(&job(options), &clusters(items, 4, 0.8, 1), &first_labels(items, 4, 12)).model
}

#[test]
fn new_items_are_labelled_each_on_its_own() {
    for options in ["", "preset=paper"] {
        let (model, new) = (model(options, 400), clusters(200, 4, 0.8, 2));
        let together = predict(&model, new.clone());
        assert!(accuracy(&together, 4) > 0.97);
        assert_eq!(predict(&model, Features::new(new.row(133), 24).unwrap()).items[0], together.items[133]);
    }
}

#[test]
fn its_size_does_not_grow_with_the_collection() {
    assert!(model("", 3000).to_bytes().len().abs_diff(model("", 300).to_bytes().len()) < 64);
}

#[test]
fn it_learns_classes_that_are_many_clusters() {
    // Two classes of thirty clusters each, whose means are nearly the same.
    let found = classify(&Job::default(), &clusters(1200, 60, 0.4, 1), &first_labels(1200, 2, 240));
    let model = Model::from_bytes(&found.model.to_bytes()).unwrap();
    assert!(model == found.model && accuracy(&predict(&model, clusters(600, 60, 0.4, 2)), 2) > 0.98);
}

#[test]
fn it_is_unsure_of_classes_that_had_no_labels() {
    let of_two_classes = (0..600).map(|item| (item < 30 && item % 6 < 2).then(|| (item % 6).to_string()));
    let seen_without_labels =
        classify(&Job::default(), &clusters(600, 6, 0.4, 1), &LabelSource::by_position(of_two_classes));
    let never_seen = classify(&Job::default(), &clusters(600, 4, 0.4, 1), &first_labels(600, 4, 20));
    for (found, known) in [(seen_without_labels, 2), (never_seen, 4)] {
        let new = predict(&found.model, clusters(600, 6, 0.4, 2));
        let unsure =
            |class: usize| (class..600).step_by(6).filter(|&item| new.items[item].status == Status::Unsure).count();
        let unsure: Vec<usize> = (0..6).map(unsure).collect();
        assert!(unsure[..known].iter().all(|&count| count < 5), "{unsure:?}");
        assert!(unsure[known..].iter().sum::<usize>() > 60 * (6 - known), "{unsure:?}");
    }
}

#[test]
fn a_version_1_file_still_opens() {
    let model = Model::load(&fixture("model-v1.kinlabel")).unwrap();
    let found = predict(&model, clusters(200, 4, 0.8, 2));
    assert!(accuracy(&found, 4) > 0.97 && found.count(Status::Predicted) > 180);
    assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model);
}

#[test]
fn a_newer_damaged_or_mismatched_model_is_refused() {
    let model = model("", 100);
    let bytes = model.to_bytes();
    let changed = |at: usize| [&bytes[..at], &[bytes[at] ^ 4], &bytes[at + 1..]].concat();
    assert_refused(Model::from_bytes(&changed(8)), &["version 7", "newer"]);
    assert_refused(Model::from_bytes(&changed(900)), &["damaged"]);
    assert_refused(Model::from_bytes(b"id,label"), &["not a model"]);
    assert!(
        (0..bytes.len()).all(|at| Model::from_bytes(&bytes[..at]).is_err() && Model::from_bytes(&changed(at)).is_err())
    );
    assert_refused(
        Job::default().predict(&model, &Features::new([1.0; 8], 8).unwrap().into(), None),
        &["24 features", "have 8"],
    );
}
