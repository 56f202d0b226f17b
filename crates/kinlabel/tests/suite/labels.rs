use itertools::Itertools;
use kinlabel::{Classes, Error, LabelError, Mention};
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

#[track_caller]
fn label_error(result: Result<String>) -> LabelError {
    match result.unwrap_err().root() {
        Error::Labels(error) => error.clone(),
        other => panic!("not an error about labels: {other}"),
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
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
        format!("{clean}Total,2\n"),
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
}

#[test]
fn all_that_cannot_be_used_is_listed_at_once_and_can_be_passed_over() {
    let table = "id,label\nlast,x\ntwo,y\nclip.mp4,x\n# a remark,z\nten.jpg,y\none.jpg,x\ncafé,x\ncafé,y\n\
                 a/one,p\na/one,q\na/one,p\nnowhere.jpg,NA\n";
    let LabelError::Mismatches(found) = label_error(given(table)) else { panic!("no mismatches") };
    let brief = |one: &Mention| format!("{} {}", one.text, one.place.split(" of ").next().unwrap());
    assert_eq!(found.unmatched.iter().map(brief).collect_vec(), ["clip.mp4 line 4", "ten.jpg line 6"]);
    assert_eq!(found.ambiguous.iter().map(|(id, _)| brief(id)).collect_vec(), ["one.jpg line 7"]);
    assert_eq!(found.ambiguous[0].1, ["a/one.jpg", "b/one.jpg"]);
    let conflicts =
        found.conflicts.iter().map(|one| format!("{}: {}", one.id, one.labels.iter().map(brief).join(", ")));
    assert_eq!(conflicts.collect_vec(), ["a/café.jpg: x line 8, y line 9", "a/one.jpg: p line 10, q line 11"]);

    let ignoring = |ignore_missing, ignore_conflicts| {
        given_with(table, LabelSource { ignore_missing, ignore_conflicts, ..LabelSource::default() })
    };
    assert_refused(ignoring(false, true), &["no item, 2 in all", "`ignore-missing`"]);
    assert_refused(ignoring(true, false), &["several labels, 2 in all", "`ignore-conflicts`"]);
    assert_eq!(ignoring(true, true).unwrap(), "- - - y - x");

    // First rows with mistyped ids must not pass for a header or a title.
    assert_refused(given("img7,z\nimg8,z\ntwo,x\nlast,y\n"), &["2 in all", "\"img7\" (line 1 of"]);
    let by_id = |id: &str| given_with("", LabelSource { by_id: vec![(id.into(), "x".into())], ..Default::default() });
    assert_refused(by_id("six"), &["match no item", "\"six\""]);
    assert_refused(by_id("one"), &["a/one.jpg or b/one.jpg"]);
}

#[test]
fn columns_that_are_not_evident_must_be_chosen() {
    let table = "file,species,category\ntwo,x,p\nlast,y,q\n";
    let columns = vec![(1, "file".into()), (2, "species".into()), (3, "category".into())];
    assert_eq!(
        label_error(given(table)),
        LabelError::UnclearColumn { content: "labels", columns: columns[1..].into() }
    );
    assert_refused(given(table), &["labels.csv", "2 \"species\"", "`label-column`"]);

    let choosing = |id: &str, label: &str| {
        let source = LabelSource { id_column: Some(id.into()), label_column: Some(label.into()), ..Default::default() };
        given_with(table, source)
    };
    assert_eq!(choosing("1", "Category").unwrap(), "- - - p - q");
    assert_eq!(label_error(choosing("file", "genus")), LabelError::MissingColumn { name: "genus".into(), columns });
    assert_eq!(label_error(choosing("file", "1")), LabelError::SameColumn { column: 1 });
    assert_eq!(label_error(given("two\nlast\n")), LabelError::OneColumn);

    let without_a_file = LabelSource { id_column: Some("file".into()), ..LabelSource::by_position([Some("x"); 6]) };
    let result = Job::default().classify(&input(), &without_a_file, None);
    assert!(matches!(result, Err(Error::NoEffect { options, .. }) if options == ["id-column"]));
}

#[test]
fn labels_that_are_miscounted_or_too_few_are_refused() {
    assert_eq!(label_error(given("label\nx\ny\nx\n")), LabelError::WrongCount { labels: 3, items: 6 });
    assert_eq!(label_error(given("id,label\ntwo,x\nlast,x\n")), LabelError::TooFewClasses { only: Some("x".into()) });
    assert_eq!(label_error(given("id,label\n")), LabelError::TooFewClasses { only: None });
}

#[test]
fn labels_take_the_spelling_of_declared_classes() {
    let declared = |names: &[&str]| LabelSource {
        classes: Some(Classes::new(names.iter().copied()).unwrap()),
        ..LabelSource::default()
    };
    let undeclared =
        |label: &str, names: &[&str]| LabelError::UndeclaredClass { label: label.into(), classes: strings(names) };

    // The declared spelling wins even over a commoner one.
    let classes = ["Wild Rosé", "tulip"];
    let table = "id,label\ncafé,wild rosé\na/one,wild rosé\nb/one,WILD  ROSE\u{301}\ntwo,tulip\n";
    assert_eq!(given_with(table, declared(&classes)).unwrap(), "Wild Rosé Wild Rosé Wild Rosé tulip - -");
    let exact = LabelSource { exact: true, ..declared(&classes) };
    assert_eq!(label_error(given_with(table, exact)), undeclared("wild rosé", &classes));
    let in_memory = LabelSource { by_id: vec![("last".into(), "Tulip".into())], ..declared(&classes) };
    assert_eq!(label_error(given_with(table, in_memory)), undeclared("Tulip", &classes));

    // Classes that differ only in case stay apart, and a third spelling belongs to neither.
    let classes = ["Rose", "rose"];
    let table = "id,label\ncafé,rose\na/one,rose\ntwo,Rose\n";
    assert_eq!(given_with(table, declared(&classes)).unwrap(), "rose rose - Rose - -");
    let table = format!("{table}last,ROSE\n");
    assert_eq!(label_error(given_with(table, declared(&classes))), undeclared("ROSE", &classes));
}

#[test]
fn labels_stay_text_and_only_spellings_of_a_word_are_merged() {
    assert_eq!(given("id,label\ncafé,007\ntwo,C++\nlast,None\na/one,1.0\nb/one,C\n").unwrap(), "007 1.0 C C++ - None");
    assert_eq!(given("id,label\ncafé,1\ntwo,1.0\nlast,1.0\na/one,2.0\nb/one,2.5\n").unwrap(), "1 2 2.5 1 - 1");
    let typed = "id,label\ncafé,rose\na/one,rose\nb/one,rose.\ntwo,ｒｏｓｅ\n=1+1,rose\u{200b}\nlast,iris\n";
    assert_eq!(given(typed).unwrap(), "rose rose rose rose rose iris");
    let spellings = "id,label\ncafé,Rose\na/one,rose\nb/one,rose \ntwo,A\nlast,a\n";
    assert_eq!(given(spellings).unwrap(), "rose rose rose A - a");
    assert_eq!(
        given_with(spellings, LabelSource { exact: true, ..LabelSource::default() }).unwrap(),
        "Rose rose rose A - a"
    );
}

#[test]
fn marks_for_no_label_are_not_classes() {
    let with = |mark: &str, like| given_with(format!("id,label\ncafé,x\ntwo,y\nlast,{mark}\n"), like);
    let classes = |mark: &str| {
        let folder = tempfile::tempdir().unwrap();
        let labels = LabelSource::file(write(&folder, "l.csv", format!("id,label\ncafé,x\ntwo,y\nlast,{mark}\n")));
        let found = Job::default().classify(&input(), &labels, None).unwrap();
        assert!(found.summary.notices.iter().any(|notice| notice.contains(mark)), "{mark}");
        found.predictions.classes
    };
    for mark in ["NA", "#N/A", "#REF!", "#DIV/0!", "#WERT!", "NaN", "nan", "null", "-", "?", "-1", "-1.0", "unlabeled"]
    {
        assert_eq!(classes(mark), ["x", "y"], "{mark}");
        let exact = LabelSource { exact: true, ..LabelSource::default() };
        assert_eq!(with(mark, exact).unwrap(), format!("x - - y - {mark}"));
    }
    let declared = LabelSource { classes: Some(Classes::new(["x", "y", "NA"]).unwrap()), ..LabelSource::default() };
    assert_eq!(with("NA", declared).unwrap(), "x - - y - NA");
    assert_eq!(given("id,label\ncafé,1\ntwo,-1\nlast,NA\n").unwrap(), "1 - - -1 - -");
    assert_eq!(given("id,label\ncafé,1\ntwo,-1\nlast,-2\n").unwrap(), "1 - - -1 - -2");
    assert_eq!(given("id,label\ncafé,1\ntwo,-1\nlast,0\n").unwrap(), "1 - - - - 0");
}

#[test]
fn our_own_predictions_stay_text_and_never_pass_for_labels_silently() {
    let folder = tempfile::tempdir().unwrap();
    let labels = LabelSource::by_position([Some("@x"), Some("-1"), None, None, None, None]);
    Job::default().classify(&input(), &labels, Some(&Destination::new(folder.path()))).unwrap();
    let path = folder.path().join("predictions.csv");
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains("\n'=1+1.jpg,'@x,") && text.contains("\na/one.jpg,-1,"), "{text}");
    assert_eq!(label_error(given(&text)), LabelError::PredictionsAsLabels);
    assert_refused(given(&text), &["`label-rows = given`", "`label-rows = all`"]);
    let rows = |rows| LabelSource { rows: Some(rows), exact: true, ..LabelSource::file(&path) };
    assert_eq!(given_with(&text, rows(LabelRows::Given)).unwrap(), "@x -1 - - - -");
    assert_eq!(given_with(&text, rows(LabelRows::All)).unwrap(), "@x -1 @x -1 @x -1");
    let over_itself = Job::default().classify(&input(), &rows(LabelRows::All), Some(&Destination::new(folder.path())));
    assert!(matches!(over_itself, Err(Error::WouldOverwrite { path: output }) if output == path));
}
