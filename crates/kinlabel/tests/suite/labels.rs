use itertools::Itertools;
use kinlabel::{Destination, Input, ItemsFrom, Job, LabelRows, LabelSource, Result, Status};

use crate::common::{assert_refused, clusters, write};

const IDS: [&str; 6] = ["a/café.jpg", "a/one.jpg", "b/one.jpg", "b/two.png", "=1+1.jpg", "c/last.jpg"];

fn input() -> Input<'static> {
    ItemsFrom::Array(clusters(6, 2, 0.1, 1), Some(IDS.map(String::from).into())).into()
}

/// Each item's given label, or a dash.
fn given_with(content: impl AsRef<[u8]>, like: LabelSource) -> Result<String> {
    let folder = tempfile::tempdir().unwrap();
    let found = Job::default()
        .classify(&input(), &LabelSource { files: vec![write(&folder, "labels.csv", content)], ..like }, None)?
        .predictions;
    Ok((0..6)
        .map(|item| found.label(item).filter(|_| found.items[item].status == Status::Given).unwrap_or("-"))
        .join(" "))
}

fn given(content: impl AsRef<[u8]>) -> Result<String> {
    given_with(content, LabelSource::default())
}

#[test]
fn a_file_saved_in_any_usual_way_gives_the_same_labels() {
    let clean = "id,label\na/café.jpg,rosé\nb/two.png,tulip\n";
    let texts = [
        clean.into(),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\n\n,\n"),
        clean.replace("id,label\n", ""),
        clean.replace("id,label\n", "").replace(',', ":"),
        format!("\u{feff}{clean}"),
        format!("Survey of May\n\n{clean}"),
        "Species,notes,Filename\nrosé,\"wet, dark\",a/café.jpg\ntulip,,b/two.png\n,,c/last.jpg".into(),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = clean.chars().map(|letter| letter as u8).collect();
    for content in texts.map(String::into_bytes).into_iter().chain([utf16, windows]) {
        assert_eq!(given(&content).unwrap(), "rosé - - tulip - -", "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn ids_match_as_people_type_them() {
    for id in [
        "a\\café.jpg",
        "./a/café.jpg",
        "/home/me/photos/a/café.jpg",
        "C:\\photos\\a\\café.jpg",
        "café.jpg",
        "café",
        "a/cafe\u{301}.jpg",
    ] {
        assert_eq!(given(format!("id,label\n{id},x\ntwo,y\n")).unwrap(), "x - - y - -", "{id}");
    }
    assert_refused(given("id,label\none.jpg,x\ntwo,y\n"), &["a/one.jpg", "b/one.jpg"]);
    assert_refused(given("id,label\nlast,x\ntwo,y\nsix.jpg,x\nten.jpg,y\n"), &["2 of", "six.jpg", "ten.jpg"]);
}

#[test]
fn what_is_ambiguous_is_refused_with_its_cause() {
    let columns = "file,species,category\ntwo,x,p\nlast,y,q\n";
    assert_refused(given(columns), &["species", "category", "--label-column"]);
    assert_eq!(
        given_with(columns, LabelSource { label_column: Some("category".into()), ..LabelSource::default() }).unwrap(),
        "- - - p - q"
    );
    assert_refused(given("id,label\ntwo,x\nlast,y\nb/two.png,y\n"), &["line 2", "line 4"]);
    assert_refused(given("img7,z\ntwo,x\nlast,y\n"), &["img7", "line 1"]);
    assert_refused(given("id,label\ntwo,x\nlast,x\n"), &["every label", "suggest", "review"]);
    assert_refused(given("id,label\n"), &["no item has a label", "suggest"]);
}

#[test]
fn labels_stay_text_and_only_spellings_of_a_word_are_merged() {
    assert_eq!(given("id,label\ncafé,007\ntwo,NA\nlast,None\na/one,1.0\n").unwrap(), "007 1.0 - NA - None");
    let spellings = "id,label\ncafé,Rose\na/one,rose\nb/one,rose \ntwo,A\nlast,a\n";
    assert_eq!(given(spellings).unwrap(), "rose rose rose A - a");
    assert_eq!(
        given_with(spellings, LabelSource { exact: true, ..LabelSource::default() }).unwrap(),
        "Rose rose rose A - a"
    );
}

#[test]
fn our_own_predictions_stay_text_and_never_pass_for_labels_silently() {
    let folder = tempfile::tempdir().unwrap();
    let labels = LabelSource::by_position([Some("@x"), Some("-1"), None, None, None, None]);
    Job::default().classify(&input(), &labels, Some(&Destination::new(folder.path()))).unwrap();
    let path = folder.path().join("predictions.csv");
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains("\n'=1+1.jpg,'@x,") && text.contains("\na/one.jpg,-1,"), "{text}");
    assert_refused(given(&text), &["--label-rows given"]);
    let rows = |rows| LabelSource { rows: Some(rows), ..LabelSource::file(&path) };
    assert_eq!(given_with(&text, rows(LabelRows::Given)).unwrap(), "@x -1 - - - -");
    assert_eq!(given_with(&text, rows(LabelRows::All)).unwrap(), "@x -1 @x -1 @x -1");
    assert_refused(
        Job::default().classify(&input(), &rows(LabelRows::All), Some(&Destination::new(folder.path()))),
        &["overwritten"],
    );
}
