//! Class names and searches by a phrase, with the tiny SigLIPs of `fixtures/make_backbones.py`.
//!
//! Their weights are random, so the features of the items are made up, near those of the phrases that they should fit.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use kinlabel::{Classes, Input, LabelSource, Query, Status};
use ndarray::{Array1, Array2, Axis};

use crate::common::{accuracy, assert_refused, fixture, job, write};

const NAMES: [&str; 3] = ["Red Fox", "ein Bär, 熊", "hare"];
const ITEMS: usize = 150;

/// Each phrase's features in transformers.
fn phrases(backbone: &str) -> HashMap<String, Vec<f32>> {
    let expected = std::fs::read(fixture("backbones/expected.json")).unwrap();
    let expected: HashMap<String, Vec<f32>> = serde_json::from_slice(&expected).unwrap();
    let of_phrase = |(key, features): (String, _)| Some((key.strip_prefix(&format!("{backbone}: "))?.into(), features));
    expected.into_iter().filter_map(of_phrase).collect()
}

/// A features file that says it was made by `backbone`.
fn features_of(backbone: &Path, rows: &Array2<f32>, folder: &Path) -> Input<'static> {
    let ids = (0..rows.nrows()).map(|row| format!("item-{row:03}")).collect_vec();
    let lines = ids.iter().zip(rows.rows()).map(|(id, row)| format!("{id},{}\n", row.iter().join(",")));
    let header = format!("id,{}\n", (0..rows.ncols()).map(|column| format!("f{column}")).join(","));
    let path = write(folder, "features.csv", header + &lines.collect::<String>());

    let embedder = job("precision=f32").option("backbone", backbone.display()).embedder(None).unwrap();
    let mut about: serde_json::Value = serde_json::from_str(&embedder.about(&ids)).unwrap();
    about["check"] = blake3::hash(&postcard::to_stdvec(&(&ids, rows.row(0).to_vec())).unwrap()).to_string().into();
    write(folder, "features.csv.about.json", about.to_string());
    Input::path(path)
}

/// Item i is like the name `i % 3`, with so much noise that one label a class is a poor guide.
fn collection(backbone: &Path, folder: &Path) -> Input<'static> {
    let phrases = phrases("siglip2");
    let texts =
        Array2::from_shape_vec((3, 32), NAMES.iter().flat_map(|&name| phrases[name].clone()).collect()).unwrap();
    let centres = &texts - &texts.mean_axis(Axis(0)).unwrap();
    let centres = &centres / &centres.map_axis(Axis(1), |row| row.dot(&row).sqrt()).insert_axis(Axis(1));
    let mut random = fastrand::Rng::with_seed(1);
    let rows =
        Array2::from_shape_fn((ITEMS, 32), |(item, column)| centres[[item % 3, column]] + 1.5 * (random.f32() - 0.5));
    features_of(backbone, &rows, folder)
}

/// The classes are 0, 1 and 2, with these descriptions, and the first `count` items are labelled.
fn labels(descriptions: [&str; 3], count: usize) -> LabelSource {
    let classes = Classes::described(["0", "1", "2"].into_iter().zip(descriptions)).unwrap();
    LabelSource { classes: Some(classes), ..crate::common::first_labels(ITEMS, 3, count) }
}

fn named(names: [&str; 3]) -> LabelSource {
    LabelSource { classes: Some(Classes::new(names).unwrap()), ..LabelSource::default() }
}

#[test]
fn both_kinds_of_tokenizer_give_transformers_features_of_a_phrase() {
    let folder = tempfile::tempdir().unwrap();
    for backbone in ["siglip", "siglip2"] {
        // The score of each of these rows is one of the phrase's features.
        let axes = features_of(&fixture("backbones").join(backbone), &Array2::eye(32), folder.path());
        let phrases = phrases(backbone);
        assert_eq!(phrases.len(), 4);
        for (phrase, expected) in phrases {
            let hits = job("").search(&axes, &Query::Text(phrase.clone()), None, None).unwrap();
            assert!(hits.is_sorted_by(|a, b| a.score >= b.score));
            let found: Array1<f32> = hits.iter().sorted_by_key(|hit| &hit.id).map(|hit| hit.score).collect();
            let error = (found - Array1::from(expected)).abs().sum();
            assert!(error < 1e-3, "{backbone}, {phrase}: off by {error}");
        }
    }
}

#[test]
fn names_alone_label_everything_and_give_no_estimate() {
    let folder = tempfile::tempdir().unwrap();
    let input = collection(&fixture("backbones/siglip2"), folder.path());
    for options in ["", "classifier=sgc", "refine=off"] {
        let result = job(options).classify(&input, &named(NAMES), None).unwrap();
        let right = (0..ITEMS).filter(|&item| result.predictions.label(item) == Some(NAMES[item % 3])).count();
        assert!(right > ITEMS * 85 / 100, "{options}: {right}");
        assert_eq!(result.predictions.count(Status::Given), 0);
        assert!(result.summary.estimate.is_none() && result.summary.no_estimate.unwrap().contains("class names"));

        let (again, _) = job("").predict(&result.model, &input, None).unwrap();
        assert!((0..ITEMS).filter(|&item| again.label(item) == Some(NAMES[item % 3])).count() > ITEMS * 85 / 100);
    }
    assert_eq!(job("").suggest(&input, &named(NAMES), 5, false, None).unwrap().len(), 5);
}

#[test]
fn good_names_help_and_shuffled_ones_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let input = collection(&fixture("backbones/siglip2"), folder.path());
    let predictions =
        |options: &str, names| job(options).classify(&input, &labels(names, 3), None).unwrap().predictions;
    let without = predictions("use-names=off", NAMES);
    let [with, without_names] = [&predictions("", NAMES), &without].map(|found| accuracy(found, 3));
    assert!(1.0 - with < 0.8 * (1.0 - without_names), "{with} against {without_names}");
    assert_eq!(predictions("", [NAMES[1], NAMES[2], NAMES[0]]), without);
    // A baseline stays a baseline.
    assert_eq!(predictions("classifier=logistic", NAMES), predictions("classifier=logistic use-names=off", NAMES));
}

#[test]
fn a_class_without_labels_is_found_by_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let input = collection(&fixture("backbones/siglip2"), folder.path());
    for count in [1, 2] {
        let predictions = job("").classify(&input, &labels(NAMES, count), None).unwrap().predictions;
        let found = (2..ITEMS).step_by(3).filter(|&item| predictions.label(item) == Some("2")).count();
        assert!(found > ITEMS / 3 * 7 / 10, "{count} labels: {found}");
    }
}

#[test]
fn without_a_tower_for_texts_the_error_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let input = collection(&fixture("backbones/dinov2"), folder.path());
    assert_refused(job("").classify(&input, &named(NAMES), None), &["no item has a label", "siglip2-base"]);
    assert_refused(job("").search(&input, &Query::Text("hare".into()), None, None), &["reads text", "siglip2-base"]);

    let moved = folder.path().join("moved");
    std::fs::create_dir(&moved).unwrap();
    for file in ["config.json", "preprocessor_config.json", "model.safetensors"] {
        std::fs::copy(fixture("backbones/siglip2").join(file), moved.join(file)).unwrap();
    }
    let input = collection(&moved, folder.path());
    assert_refused(job("").classify(&input, &labels(NAMES, 3), None), &["tokenizer_config.json", "use-names = off"]);
    job("use-names=off").classify(&input, &labels(NAMES, 3), None).unwrap();
    assert_refused(job("use-names=off").classify(&input, &named(NAMES), None), &["use-names = auto"]);
}

#[test]
fn a_list_of_classes_is_read_however_it_was_typed() {
    let folder = tempfile::tempdir().unwrap();
    let input = collection(&fixture("backbones/siglip2"), folder.path());
    let classify = |name: &str, content: &[u8]| {
        let labels = LabelSource { classes_file: Some(write(&folder, name, content)), ..LabelSource::default() };
        job("").classify(&input, &labels, None).map(|result| result.predictions)
    };
    let by_name = job("").classify(&input, &named(NAMES), None).unwrap().predictions;
    let utf16: Vec<u8> = "\u{feff}Red Fox\r\nein Bär, 熊\r\nhare".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let lists: [(&str, &[u8]); 7] = [
        ("a.txt", "Red Fox\nein Bär, 熊\nhare\n".as_bytes()),
        ("b", "\u{feff}# of the forest\r\nClasses\r\n Red Fox \r\n\r\nein Bär, 熊\r\nhare\r\nhare".as_bytes()),
        ("c.txt", &utf16),
        ("d.csv", "Red Fox\n\"ein Bär, 熊\"\nhare\n".as_bytes()),
        ("e.csv", "label;Name;\n0;Red Fox;\n1;ein Bär, 熊;\n2;hare;\n".as_bytes()),
        ("f.tsv", "id\tlabel\na\tRed Fox\nb\tein Bär, 熊\nc\tRed Fox\nd\thare\ne\t\n".as_bytes()),
        ("g.csv", "Animals of the forest\n\nclass,description\nRed Fox,\n\"ein Bär, 熊\",\nhare\n".as_bytes()),
    ];
    for (name, content) in lists {
        assert!(classify(name, content).unwrap() == by_name, "{name}");
    }
    let described = job("").classify(&input, &LabelSource { by_position: None, ..labels(NAMES, 0) }, None).unwrap();
    for name in ["h.csv", "h.txt"] {
        let found = classify(name, "code\tDescription\n0\tRed Fox\n1\tein Bär, 熊\n2\thare\n".as_bytes()).unwrap();
        assert!(found == described.predictions, "{name}");
    }

    assert_refused(classify("empty.csv", b"\n"), &["empty.csv", "two or more"]);
    assert_refused(classify("list.json", b"[\n\"fox\",\n\"hare\"\n]"), &["this format"]);
    assert_refused(classify("case.txt", b"Fox\nhare\nfox\n"), &["\"fox\"", "another spelling"]);
    assert_refused(classify("one.txt", b"fox, hare\n"), &["one on each line"]);
    assert_refused(classify("wide.csv", b"fox,red\nhare,brown\n"), &["which column", "class,description"]);
    assert_refused(classify("twice.csv", b"class,description\na,x\na,y\nb,z\n"), &["\"a\" is declared twice"]);
}
