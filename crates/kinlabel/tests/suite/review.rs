use std::fs;
use std::path::Path;

use kinlabel::{Answer, ChosenBy, Destination, Job, LabelSource, Review};

use crate::common::{assert_refused, clusters, write};

fn open(labels: &Path) -> Review {
    Job::default()
        .review(
            clusters(60, 3, 0.3, 1).into(),
            &LabelSource::file(labels),
            Destination::new(labels.with_file_name("out")),
        )
        .unwrap()
}

fn answer(item: usize, was: &str, label: &str) -> Answer {
    Answer { item, label: label.into(), was: was.into(), chosen_by: ChosenBy::Review }
}

#[test]
fn other_rows_and_columns_are_kept_and_undo_restores_them() {
    let folder = tempfile::tempdir().unwrap();
    let before =
        "\u{feff}site;id;label;chosen_by\r\n\"by the\r\nlake\";0;oak;random\r\n\r\nhill;1;elm;\r\nmoor;2;;\r\n";
    let path = write(&folder, "labels.csv", before);
    let review = open(&path);
    review.answer(&[answer(0, "oak", "ash"), answer(2, "", "=yew"), answer(7, "", "elm")]).unwrap();
    let after = "\u{feff}site;id;label;chosen_by\r\n\"by the\r\nlake\";0;ash;random\r\n\r\nhill;1;elm;\r\nmoor;2;'=yew;review\r\n;7;elm;review\r\n";
    assert_eq!(fs::read_to_string(&path).unwrap(), after);
    assert_eq!(review.undo().unwrap(), [(0, "oak".into()), (2, String::new()), (7, String::new())]);
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
    assert_refused(review.undo(), &["nothing to undo"]);
}

#[test]
fn an_edit_made_outside_is_never_written_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "labels.csv", "id,label\n0,oak\n1,elm\n");
    let review = open(&path);
    fs::write(&path, "id,label\n0,ash\n1,elm\n5,yew\n").unwrap();
    assert_refused(review.answer(&[answer(9, "", "oak"), answer(0, "oak", "elm")]), &["\"ash\"", "outside"]);
    review.answer(&[answer(9, "", "oak")]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "id,label,chosen_by\n0,ash,\n1,elm,\n5,yew,\n9,oak,review\n");
}

#[test]
fn a_file_that_cannot_be_rewritten_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let before: Vec<u8> = "\u{feff}id,label\n0,oak\n1,elm\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let path = write(&folder, "labels.csv", &before);
    open(&path).answer(&[answer(0, "oak", "ash")]).unwrap();
    open(&path).answer(&[answer(2, "", "yew")]).unwrap();
    assert_eq!(fs::read(&path).unwrap(), before);
    assert_eq!(
        fs::read_to_string(path.with_extension("review.csv")).unwrap(),
        "id,label,chosen_by\n0,ash,\n1,elm,\n2,yew,review\n"
    );
}

#[test]
fn a_review_goes_from_no_labels_to_predictions() {
    let folder = tempfile::tempdir().unwrap();
    let review = open(&folder.path().join("new.csv"));
    let state = || serde_json::from_str::<serde_json::Value>(&review.update().unwrap()).unwrap();
    let queue: Vec<usize> = serde_json::from_value(state()["queue"].clone()).unwrap();
    review
        .answer(&queue[..4].iter().map(|&item| answer(item, "", &(item % 3).to_string())).collect::<Vec<_>>())
        .unwrap();
    assert_eq!(state()["page"]["labels"], serde_json::json!((0..60).map(|item| item % 3).collect::<Vec<_>>()));
    assert_eq!(review.neighbors(59)[0].0 % 3, 2);
}

#[test]
fn any_file_that_could_be_read_can_still_be_read_after_a_save() {
    let folder = tempfile::tempdir().unwrap();
    for content in [
        "image,breed\n0,oak\n1,elm\n",
        "id,label\n0,oak\nid,label\n1,elm\n",
        "0\toak\n1\telm",
        "Trees\n\nid,label\n0,oak\n1,elm\n",
    ] {
        let review = open(&write(&folder, "labels.csv", content));
        review.answer(&[answer(2, "", "yew")]).unwrap();
        assert!(review.export().unwrap().starts_with("60 items in 3 classes: 3 given"), "{content}");
    }
}

#[test]
fn an_audit_item_stays_one_and_a_new_file_takes_numbered_columns() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "labels.csv", "id,label,chosen_by\n4,,random\n");
    open(&path).answer(&[answer(4, "", "oak")]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "id,label,chosen_by\n4,oak,random\n");

    let path = folder.path().join("new.csv");
    let source =
        LabelSource { id_column: Some("2".into()), label_column: Some("1".into()), ..LabelSource::file(&path) };
    let review =
        Job::default().review(clusters(60, 3, 0.3, 1).into(), &source, Destination::new(folder.path())).unwrap();
    review.answer(&[answer(4, "", "oak")]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "label,id,chosen_by\noak,4,review\n");
}

#[test]
fn a_mark_for_no_label_is_filled_in_and_comes_back_on_undo() {
    let folder = tempfile::tempdir().unwrap();
    let before = "id,label,chosen_by\n0,oak,\n1,elm,\n2,NA,\n";
    let path = write(&folder, "labels.csv", before);
    let review = open(&path);
    assert_refused(review.answer(&[answer(3, "", "?")]), &["no label"]);
    review.answer(&[answer(2, "", "yew")]).unwrap();
    assert!(fs::read_to_string(&path).unwrap().ends_with("2,yew,review\n"));
    assert_eq!(review.undo().unwrap(), [(2, String::new())]);
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
}

#[test]
fn the_exports_of_other_tools_are_never_rewritten() {
    for (name, before) in [
        ("labels.csv", "id,oak,elm\n0,1,0\n1,0,1\n"),
        ("labels.csv", "id,label,status\n0,oak,validated\n1,elm,validated\n2,oak,predicted\n"),
        ("labels.json", r#"{"0": "oak", "1": "elm"}"#),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = write(&folder, name, before);
        open(&path).answer(&[answer(2, "", "yew")]).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), before);
        let beside = fs::read_to_string(path.with_extension("review.csv")).unwrap();
        assert_eq!(beside, "id,label,chosen_by\n0,oak,\n1,elm,\n2,yew,review\n");
    }
}

#[test]
fn the_first_accent_brings_one_byte_order_mark() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "labels.csv", "id,label,chosen_by\n0,oak,\n");
    open(&path).answer(&[answer(1, "", "érable")]).unwrap();
    open(&path).answer(&[answer(2, "", "frêne")]).unwrap();
    let after = "\u{feff}id,label,chosen_by\n0,oak,\n1,érable,review\n2,frêne,review\n";
    assert_eq!(fs::read_to_string(&path).unwrap(), after);
}

#[test]
fn line_ends_and_a_declared_delimiter_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    for (before, header) in [
        ("0;oak\r\n1;elm\r\n", "id;label;chosen_by\r\n"),
        ("sep=;\r\nid;label\r\n0;oak\r\n1;elm", "sep=;\r\nid;label;chosen_by\r\n"),
        ("\"Trees\nin May\"\r\nid;label\r\n0;oak\r\n1;elm\r\n", "\"Trees\nin May\"\r\nid;label;chosen_by\r\n"),
    ] {
        let path = write(&folder, "labels.csv", before);
        open(&path).answer(&[answer(0, "oak", "ash"), answer(2, "", "yew")]).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), format!("{header}0;ash;\r\n1;elm;\r\n2;yew;review\r\n"));
    }
}

#[test]
fn with_a_list_of_classes_no_other_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "labels.csv", "id,label\n0,oak\n");
    let classes_file = Some(write(&folder, "classes.txt", "oak\nelm\n"));
    let labels = LabelSource { classes_file, ..LabelSource::file(&path) };
    let out = Destination::new(folder.path().join("out"));
    let review = Job::default().review(clusters(60, 3, 0.3, 1).into(), &labels, out).unwrap();
    assert_refused(
        review.answer(&[answer(1, "", "elm"), answer(2, "", "ash")]),
        &["\"ash\" is not one of the classes"],
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "id,label\n0,oak\n");
    review.answer(&[answer(1, "", "Elm")]).unwrap();
    review.update().unwrap();
}

#[test]
fn the_queue_holds_random_items_and_their_answers_are_saved_as_such() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "labels.csv", "id,label\n");
    let review = open(&path);
    let state: serde_json::Value = serde_json::from_str(&review.update().unwrap()).unwrap();
    let from_queue = |item: &serde_json::Value| Answer {
        chosen_by: ChosenBy::Suggest,
        ..answer(item.as_u64().unwrap() as usize, "", "oak")
    };
    review.answer(&state["queue"].as_array().unwrap().iter().map(from_queue).collect::<Vec<_>>()).unwrap();
    let saved = fs::read_to_string(&path).unwrap();
    assert_eq!([",random\n", ",suggest\n"].map(|origin| saved.matches(origin).count()), [8, 16]);
}
