//! Columns, views, declared classes and priors.

use itertools::Itertools;
use kinlabel::settings::{Classifier, VariantNames};
use kinlabel::{
    Classes, Column, Dataset, Destination, Error, Features, Input, Job, LabelError, LabelSource, Model, Prior,
    Protocol, Status, Study,
};
use ndarray::Array2;

use crate::common::{accuracy, assert_refused, classify, clusters, first_labels, job};

fn column(name: &str, items: usize, cell: impl Fn(usize) -> String) -> Column {
    Column { name: name.into(), cells: (0..items).map(|item| Some(cell(item))).collect() }
}

#[test]
fn columns_are_carried_into_the_predictions() {
    let folder = tempfile::tempdir().unwrap();
    let with = |column| Input { columns: vec![column], ..clusters(20, 2, 0.1, 1).into() };
    let attempt =
        |input| Job::default().classify(&input, &first_labels(20, 2, 2), Some(&Destination::new(folder.path())));
    attempt(with(column("site", 20, |item| format!("s{item}")))).unwrap();
    let table = std::fs::read_to_string(folder.path().join("predictions.csv")).unwrap();
    assert!(table.starts_with("id,label,confidence,status,runner_up,note,site\n0,0,1.0,given,,,s0\n"), "{table}");
    assert!(matches!(attempt(with(column("site", 19, |_| "s".into()))), Err(Error::RowCount { rows: 19, .. })));
    assert_refused(attempt(with(column("label", 20, |_| "s".into()))), &["two columns", "label"]);
}

#[test]
fn a_column_of_the_items_can_group_the_folds() {
    let input = Input {
        columns: vec![column("burst", 240, |item| (item % 60).to_string())],
        ..clusters(240, 60, 0.1, 1).into()
    };
    let score = |group_column| {
        let dataset = Dataset { inputs: vec![input.clone()], labels: first_labels(240, 2, 240), ..Dataset::default() };
        let protocol = Protocol { folds: Some(2), repeats: Some(1), group_column, ..Protocol::default() };
        let study = Study { datasets: vec![dataset], protocol, ..Study::default() };
        Job::default().evaluate(&study, None, false).unwrap().scores[0].accuracy
    };
    assert!(score(None) > 95.0 && score(Some("burst".into())) < 75.0);
}

/// Of six classes, one view tells apart only the remainders by 2. The other tells those by 3, in fewer, larger numbers.
fn two_views(items: usize, seed: u64) -> [Features<'static>; 2] {
    let large = clusters(items, 3, 0.5, seed + 1).view().slice(ndarray::s![.., ..20]).mapv(|value| 1000.0 * value);
    [clusters(items, 2, 0.5, seed), Features::from_array(large).unwrap()]
}

fn viewed([first, second]: [Features<'static>; 2]) -> Input<'static> {
    Input { views: vec![second.into()], ..first.into() }
}

#[test]
fn views_count_alike_whatever_their_scale_and_the_model_needs_them_all() {
    let labels = first_labels(600, 6, 24);
    for alone in two_views(600, 1) {
        assert!(accuracy(&classify(&Job::default(), &alone, &labels).predictions, 6) < 0.6);
    }
    let found = Job::default().classify(&viewed(two_views(600, 1)), &labels, None).unwrap();
    assert!(accuracy(&found.predictions, 6) > 0.98);

    let model = Model::from_bytes(&found.model.to_bytes()).unwrap();
    assert_eq!((&model, found.model.to_bytes()[8]), (&found.model, 3));
    let predict = |input| Job::default().predict(&model, &input, None);
    assert!(accuracy(&predict(viewed(two_views(60, 5))).unwrap().0, 6) > 0.95);
    let [first, second] = two_views(60, 5);
    for wrong in [viewed([second, first.clone()]), first.into()] {
        assert!(matches!(predict(wrong), Err(Error::WrongDimensions { expected, .. }) if expected == [24, 20]));
    }
}

#[test]
fn items_are_copies_only_if_every_view_says_so_and_zeros_in_any_skip_them() {
    let mut second = clusters(60, 2, 0.1, 1).view().to_owned();
    second.row_mut(9).fill(0.0);
    let input = viewed([Features::new(vec![1.0; 60 * 24], 24).unwrap(), Features::from_array(second).unwrap()]);
    let found = Job::default().classify(&input, &first_labels(60, 2, 4), None).unwrap().predictions;
    assert_eq!(found.items.iter().positions(|item| item.status == Status::Skipped).collect_vec(), [9]);
    assert_eq!([10, 11].map(|item| found.label(item)), [Some("0"), Some("1")]);
}

fn declared(names: &[&str], labels: LabelSource) -> LabelSource {
    LabelSource { classes: Some(Classes::new(names.iter().copied()).unwrap()), ..labels }
}

#[test]
fn declared_classes_keep_their_order_and_need_no_labels() {
    let features = clusters(150, 3, 0.5, 1);
    for name in Classifier::VARIANTS {
        let job = job(&format!("classifier={name} network.learning_rate=0.01 network.epochs=40"));
        let found = classify(&job, &features, &declared(&["2", "unseen", "0", "1"], first_labels(150, 3, 30)));
        assert_eq!(found.predictions.classes, ["2", "unseen", "0", "1"]);
        assert!(accuracy(&found.predictions, 3) > 0.97 && found.summary.classes["unseen"].items == 0, "{name}");
        let model = Model::from_bytes(&found.model.to_bytes()).unwrap();
        let new = Job::default().predict(&model, &clusters(90, 3, 0.5, 2).into(), None).unwrap().0;
        assert!(accuracy(&new, 3) > 0.97, "{name}");
    }
    let attempt = |labels| Job::default().classify(&features.clone().into(), &labels, None).unwrap_err();
    let undeclared = attempt(declared(&["0", "1"], first_labels(150, 3, 6)));
    assert!(matches!(undeclared, Error::Labels(LabelError::UndeclaredClass { label, .. }) if label == "2"));
    let one_class = attempt(declared(&["0", "1"], first_labels(150, 3, 1)));
    assert!(matches!(one_class, Error::Labels(LabelError::TooFewClasses { .. })));
    assert_refused(Classes::new(["a", "b", "a"]), &["\"a\"", "twice"]);
}

/// Gives each item's own class of four this many times the weight of each other.
fn prior(items: usize, odds: f32) -> Option<Prior> {
    let weights = Array2::from_shape_fn((items, 4), |(item, class)| if item % 4 == class { odds } else { 1.0 });
    Some(Prior::new(weights.as_slice().unwrap(), 4).unwrap())
}

#[test]
fn a_prior_helps_every_classifier_and_an_even_one_does_no_harm() {
    let features = clusters(400, 4, 2.5, 1);
    for name in Classifier::VARIANTS {
        let job = job(&format!("classifier={name} network.learning_rate=0.01 network.epochs=40"));
        let [none, even, good] = [None, prior(400, 1.0), prior(400, 50.0)].map(|prior| {
            let labels = LabelSource { prior, ..declared(&["0", "1", "2", "3"], first_labels(400, 4, 8)) };
            accuracy(&classify(&job, &features, &labels).predictions, 4)
        });
        assert!(good > none + 0.05 && even > none - 0.03, "{name}: {none}, {even}, {good}");
    }
}

#[test]
fn a_prior_can_speak_for_a_class_without_labels() {
    let labels = LabelSource { prior: prior(400, 20.0), ..declared(&["0", "1", "2", "3"], first_labels(400, 4, 3)) };
    for options in ["", "classifier=logistic"] {
        let found = classify(&job(options), &clusters(400, 4, 0.5, 1), &labels);
        assert!(accuracy(&found.predictions, 4) > 0.98, "{options}");
    }
}

#[test]
fn a_prior_must_fit_the_items_and_the_classes() {
    let attempt = |labels| Job::default().classify(&clusters(40, 4, 0.5, 1).into(), &labels, None);
    let labels = first_labels(40, 2, 8);
    assert_refused(attempt(LabelSource { prior: prior(40, 2.0), ..labels.clone() }), &["needs the classes"]);
    assert_refused(
        attempt(LabelSource { prior: prior(39, 2.0), ..declared(&["0", "1"], labels.clone()) }),
        &["39 rows"],
    );
    assert_refused(attempt(LabelSource { prior: prior(40, 2.0), ..declared(&["0", "1"], labels) }), &["4 columns"]);
    for row in [[0.0, 0.0], [-1.0, 2.0], [f32::NAN, 1.0], [f32::INFINITY, 1.0]] {
        assert_refused(Prior::new([[1.0, 1.0], row].as_flattened(), 2), &["row 1"]);
    }
}
