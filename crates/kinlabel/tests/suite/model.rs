use kinlabel::{Features, Job, Model, Predictions, Status};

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
    let changed = |at: usize| [&bytes[..at], &[bytes[at] ^ 2], &bytes[at + 1..]].concat();
    assert_refused(Model::from_bytes(&changed(8)), &["version 3", "newer"]);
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
