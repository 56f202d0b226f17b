//! Labels and tables of items as other tools write them.

use itertools::Itertools;
use kinlabel::{Classification, Column, Destination, Input, ItemsFrom, Job, LabelRows, LabelSource, Result, Status};
use proptest::prelude::*;
use serde_json::json;

use crate::common::{assert_refused, clusters, seeded, write};

const NUMBERED: [&str; 4] = ["1.jpg", "2.jpg", "3.jpg", "4.jpg"];
const CARDS: [&str; 4] = ["N/c1/IMG_1.JPG", "N/c2/IMG_1.JPG", "S/c1/IMG_1.JPG", "S/c1/IMG_2.JPG"];

fn input(ids: &[&str]) -> Input<'static> {
    ItemsFrom::Array(clusters(ids.len(), 2, 0.1, 1), Some(ids.iter().map(ToString::to_string).collect())).into()
}

/// Each item's given label, or a dash.
fn labels_of(found: Classification) -> String {
    let found = found.predictions;
    let label = |item: usize| found.label(item).filter(|_| found.items[item].status == Status::Given);
    (0..found.ids.len()).map(|item| label(item).unwrap_or("-")).join(" ")
}

fn read_with(ids: &[&str], name: &str, content: &str, like: LabelSource) -> Result<Classification> {
    let folder = tempfile::tempdir().unwrap();
    Job::default().classify(&input(ids), &LabelSource { files: vec![write(&folder, name, content)], ..like }, None)
}

fn csv(ids: &[&str], content: &str) -> Result<String> {
    read_with(ids, "labels.csv", content, LabelSource::default()).map(labels_of)
}

fn json(content: impl ToString) -> Result<String> {
    read_with(&NUMBERED, "labels.json", &content.to_string(), LabelSource::default()).map(labels_of)
}

#[test]
fn names_of_files_win_over_numbers_that_match_too() {
    for table in [
        "id,fname,label\n1,3.jpg,x\n2,1.jpg,y\n",
        "\"\",\"picture\",\"species\"\n\"1\",\"3.jpg\",\"x\"\n\"2\",\"1.jpg\",\"y\"\n",
        "count,whatever,label\n1,3.jpg,x\n2,1.jpg,y\n",
        ",id,flower\n1,3,x\n2,1,y\n",
        " ,Label,Area,Class\n1,3.jpg,9,x\n2,1.jpg,8,y\n",
        "\"file\" \"label\"\n\"1\" \"3.jpg\" \"x\"\n\"2\" \"1.jpg\" \"y\"\n",
        "0,1\n3,x\n1,y\n",
        "date,id,label\n2024/05/02,3,x\n2024/05/04,1,y\n",
        "annotation_id,annotator,animal,created_at,id,image,lead_time\n\
         1,1,x,2024,1,/data/upload/1/3fa85f64-3.jpg,2\n2,1,y,2024,2,/data/local-files/?d=photos%2F1.jpg,3\n",
    ] {
        assert_eq!(csv(&NUMBERED, table).unwrap(), "y - x -", "{table}");
    }
    // Names that match nothing show that the numbers are no ids either.
    assert_refused(csv(&NUMBERED, "id,fname,label\n1,a.jpg,x\n2,b.jpg,y\n"), &["\"a.jpg\"", "no item"]);
    assert_refused(csv(&NUMBERED, "\"\",image,label\n1,a,x\n2,b,y\n"), &["\"a\"", "no item"]);
    assert_refused(csv(&NUMBERED, ",specimen,label\n1,a,x\n2,b,y\n"), &["`id-column`"]);
    assert_refused(csv(&NUMBERED, "Unnamed: 0,specimen,label\n1,a,x\n2,b,y\n"), &["`id-column`"]);
    let long = ["90000001.jpg", "90000002.jpg", "90000003.jpg"];
    assert_eq!(csv(&long, "id,url,label\n90000003,http://a/b.jpg,x\n90000001,http://a/c.jpg,y\n").unwrap(), "y - x");
    // R counts its rows from 1, and items without ids are counted from 0.
    assert_refused(csv(&["0", "1", "2"], "\"\",label\n1,x\n2,y\n"), &["`id-column`"]);
    assert_eq!(csv(&["0", "1", "2"], ",label\n0,x\n2,y\n").unwrap(), "x - y");
    assert_eq!(csv(&["0", "1", "2"], "id,file,label\n2,a.jpg,x\n1,b.jpg,y\n").unwrap(), "- y x");
}

#[test]
fn two_columns_that_match_different_items_are_refused() {
    let table = "file,nearest,label\n1.jpg,2.jpg,x\n3.jpg,4.jpg,y\n";
    assert_refused(csv(&NUMBERED, table), &["1 \"file\", 2 \"nearest\"", "`id-column`"]);
    assert_refused(csv(&NUMBERED, "id,image_id,label\n1,2,x\n3,4,y\n"), &["1 \"id\", 2 \"image_id\""]);
    let chosen = LabelSource { id_column: Some("nearest".into()), ..LabelSource::default() };
    assert_eq!(labels_of(read_with(&NUMBERED, "l.csv", table, chosen).unwrap()), "- x - y");
}

#[test]
fn rows_between_two_stray_quotes_are_not_taken_for_a_note() {
    let table = "file,label,note\n1.jpg,x,\"big\n2.jpg,y,\n3.jpg,y,5\"\n4.jpg,y,\n";
    assert_refused(csv(&NUMBERED, table), &["quote on line 2"]);
    let table = "file,label,note\n1.jpg,x,\"like\n2.jpg\n1,2,3\"\n4.jpg,y,\n";
    assert_eq!(csv(&NUMBERED, table).unwrap(), "x - - y");
}

#[test]
fn folders_in_other_columns_are_joined_to_the_file() {
    for table in [
        "RootFolder,File,RelativePath,Species\nsurvey,IMG_1.JPG,N\\c2,x\nsurvey,IMG_1.JPG,S\\c1,y\n",
        "card,site,photo,label\nc2,N,IMG_1.JPG,x\nc1,S,IMG_1.JPG,y\n",
        "file,path,label\nIMG_1.JPG,D:\\all\\N\\c2\\IMG_1.JPG,x\nIMG_1.JPG,D:\\all\\S\\c1\\IMG_1.JPG,y\n",
    ] {
        assert_eq!(csv(&CARDS, table).unwrap(), "- x y -", "{table}");
    }
    // The name alone would fit an item, but the row is for another site.
    let table = "File,RelativePath,Species\nIMG_1.JPG,N\\c1,x\nIMG_1.JPG,N\\c2,y\nIMG_2.JPG,W\\c1,y\n";
    assert_refused(csv(&CARDS, table), &["W\\\\c1/IMG_2.JPG", "no item"]);
}

#[test]
fn the_species_is_not_mistaken_for_its_taxonomic_class() {
    let table = "file,kingdom,class,scientificName\n1.jpg,Animalia,Aves,x\n2.jpg,Animalia,Mammalia,y\n";
    assert_eq!(csv(&NUMBERED, table).unwrap(), "x y - -");
    let table = "file,class,genus,species,scientific_name\n1.jpg,Aves,A,b,A b\n2.jpg,Aves,C,d,C d\n";
    assert_refused(csv(&NUMBERED, table), &["4 \"species\", 5 \"scientific_name\""]);
    let table = "file,genus,species\n1.jpg,Sturnus,vulgaris\n2.jpg,Sciurus,vulgaris\n3.jpg,Parus,NA\n";
    assert_eq!(csv(&NUMBERED, table).unwrap(), "Sturnus vulgaris Sciurus vulgaris - -");
    assert_refused(csv(&NUMBERED, "file,phylum,class\n1.jpg,p,x\n2.jpg,q,y\n"), &["`label-column`"]);
}

#[test]
fn only_confirmed_rows_are_labels() {
    let table = "img_file_name\tobject_annotation_status\tobject_annotation_category\tobject_area\n[t]\t[t]\t[t]\t[f]\n\
                 1.jpg\tvalidated\tx\t3\n2.jpg\tpredicted\tx\t4\n3.jpg\tValidated\ty\t1\n4.jpg\tdubious\ty\t2\n";
    let found = read_with(&NUMBERED, "ecotaxa.tsv", table, LabelSource::default()).unwrap();
    let passed_over = &found.summary.inputs.last().unwrap().passed_over;
    assert_eq!(passed_over[1], "2 rows that nobody confirmed: \"dubious\" 1, \"predicted\" 1");
    assert_eq!(labels_of(found), "x - y -");
    let all = LabelSource { rows: Some(LabelRows::All), ..LabelSource::default() };
    assert_eq!(labels_of(read_with(&NUMBERED, "ecotaxa.tsv", table, all).unwrap()), "x x y y");
    assert_eq!(csv(&NUMBERED, "file,label,status\n1.jpg,x,open\n2.jpg,y,done\n").unwrap(), "x y - -");
}

#[test]
fn statuses_go_by_many_names() {
    let read = |heading: &str, sure: &str, unsure: &str| {
        csv(&NUMBERED, &format!("file,label,{heading}\n1.jpg,x,{sure}\n2.jpg,y,{sure}\n3.jpg,x,{unsure}\n")).unwrap()
    };
    for [heading, sure, unsure] in [
        ["status", "manual", "auto"],
        ["review_status", "approved", "pending"],
        ["label_source", "human", "AI"],
        ["identified_by", "somebody", "Computer vision"],
        ["classificationMethod", "", "machine"],
        ["is_verified", "TRUE", "FALSE"],
        ["object_annotation_status", "V", "P"],
    ] {
        assert_eq!(read(heading, sure, unsure), "x y - -", "{heading}");
    }
    assert_eq!(read("captureMethod", "manual", "automatic"), "x y x -");
    for guesses in ["file,prediction\n1.jpg,x\n2.jpg,y\n", "id,label,runner_up\n1.jpg,x,y\n2.jpg,y,x\n"] {
        assert_refused(csv(&NUMBERED, guesses), &["holds predictions"]);
    }
}

#[test]
fn corrections_and_ditto_marks_are_never_lost_in_silence() {
    let table = "id,label,status,runner_up,corrected_label\n1.jpg,x,given,y,z\n2.jpg,y,given,x,\n";
    assert_refused(csv(&NUMBERED, table), &["2 \"label\", 5 \"corrected_label\""]);
    assert_refused(csv(&NUMBERED, "file,label\n1.jpg,x\n2.jpg,\"\"\"\"\n"), &["line 3", "ditto"]);
}

#[test]
fn labels_in_order_may_have_gaps_if_each_item_has_a_line() {
    assert_eq!(csv(&NUMBERED, "label\nx\n\"\"\ny\nx\n").unwrap(), "x - y x");
    assert_refused(csv(&["a", "b", "c", "d", "e"], "label\nx\n\ny\nx\n"), &["3 labels", "5 items"]);
}

#[test]
fn a_table_in_memory_is_read_as_a_file_is() {
    let read = |statuses: [&str; 3], rows| {
        let column = |name: &str, cells: [&str; 3]| Column {
            name: name.into(),
            cells: cells.map(|cell| Some(cell.into())).into(),
        };
        let table = vec![
            column("id", ["1", "2", "3"]),
            column("file", ["4.jpg", "3.jpg", "2.jpg"]),
            column("label", ["NA", " y", "z"]),
            column("status", statuses),
        ];
        Job::default()
            .classify(&input(&NUMBERED), &LabelSource { table, rows, ..LabelSource::default() }, None)
            .map(labels_of)
    };
    assert_eq!(read(["", "", ""], None).unwrap(), "- z  y NA");
    assert_refused(read(["given", "given", "predicted"], None), &["holds predictions"]);
    assert_eq!(read(["given", " Given", "predicted"], Some(LabelRows::Given)).unwrap(), "- -  y NA");
}

#[test]
fn a_column_for_each_class_is_read_and_other_flags_are_not() {
    for table in [
        "filename, x, y\n1.jpg, 1, 0\n2.jpg, 0, 0\n3.jpg, 0, 1\n",
        "image,label_x,label_y\n1.jpg,True,False\n3.jpg,False,True\n",
        "image,site,x,y\n1.jpg,N,1.0,0.0\n3.jpg,S,0.0,1.0\n",
    ] {
        assert_eq!(csv(&NUMBERED, table).unwrap(), "x - y -", "{table}");
    }
    assert_eq!(csv(&NUMBERED, "file,0,1\n1.jpg,0,1\n3.jpg,1,0\n").unwrap(), "1 - 0 -");
    assert_refused(csv(&NUMBERED, "file,x,y\n1.jpg,1,1\n2.jpg,0,1\n"), &["several labels"]);
    assert_refused(csv(&NUMBERED, "file,animal,male,female\n1.jpg,x,1,0\n2.jpg,y,0,1\n"), &["2 \"animal\""]);
    let flags = "file,kind,night,flash\n1.jpg,x,1,0\n2.jpg,y,0,1\n3.jpg,y,0,0\n";
    assert_refused(csv(&NUMBERED, flags), &["2 \"kind\", 3 \"night\", 4 \"flash\""]);
}

#[test]
fn json_in_any_usual_shape_gives_the_same_labels() {
    for content in [
        json!([{"file": "3.jpg", "label": "x"}, {"label": "y", "file": "1.jpg", "note": {"a": 1}}, {"file": "2.jpg", "label": null}]),
        json!({"version": 2, "rows": [{"pic": "3.jpg", "kind": ["x"]}, {"pic": "1.jpg", "kind": ["y"]}]}),
        json!({"3.jpg": "x", "1.jpg": "y", "2.jpg": null}),
        json!({"3.jpg": {"label": "x"}, "1.jpg": {"label": "y"}}),
        json!([["3.jpg", "x"], ["1.jpg", "y"]]),
        json!({"x": ["3.jpg"], "y": ["1.jpg"]}),
        json!({"version": 1, "labels": {"3.jpg": "x", "1.jpg": "y"}}),
        json!({"name": "label", "index": ["3.jpg", "1.jpg"], "data": ["x", "y"]}),
        json!(
            [Some("y"), None, Some("x"), Some("NA")]
                .iter()
                .zip(1..)
                .map(|(label, id)| json!({"id": id, "label": label}))
                .collect_vec()
        ),
        json!({"file": ["3.jpg", "1.jpg"], "label": ["x", "y"]}),
        json!({"file": {"1": "3.jpg", "2": "1.jpg"}, "label": {"1": "x", "2": "y"}}),
        json!({"columns": ["file", "label"], "index": [1, 2], "data": [["3.jpg", "x"], ["1.jpg", "y"]]}),
    ] {
        assert_eq!(json(&content).unwrap(), "y - x -", "{content}");
    }
    let lines = "{\"file_name\": \"3.jpg\", \"label\": \"\\u0078\"}\r\n\r\n{\"file_name\": \"1.jpg\", \"label\": 7}\n";
    assert_eq!(labels_of(read_with(&NUMBERED, "metadata.jsonl", lines, LabelSource::default()).unwrap()), "7 - x -");

    assert_refused(json(r#"{"1.jpg": "x", "2.jpg": "y", "1.jpg": "y"}"#), &["several labels", "record 3 of"]);
    assert_refused(json(r#"[{"id": 1, "label": "x", "label": "y"}]"#), &["\"label\" twice"]);
    assert_refused(json("[{\"id\": 1,\n\"label\": \"x\""), &["not valid JSON", "line 2"]);
}

#[test]
fn coco_gives_each_image_the_class_of_its_annotations() {
    let coco = |annotations: serde_json::Value| {
        json(json!({
            "images": [{"id": 1, "file_name": "3.jpg"}, {"id": "b", "file_name": "1.jpg"}, {"id": 3, "file_name": "2.jpg"}],
            "categories": [{"id": 0, "name": "x", "supercategory": "s"}, {"id": 1, "name": "y"}],
            "annotations": annotations,
        }))
    };
    let of =
        |image: serde_json::Value, class: u8| json!({"image_id": image, "category_id": class, "bbox": [1, 2, 3, 4]});
    let guess = json!({"image_id": 3, "category_id": 0, "score": 0.9});
    assert_eq!(coco(json!([of(1.into(), 0), of(1.into(), 0), of("b".into(), 1), guess])).unwrap(), "y - x -");
    assert_refused(coco(json!([of(1.into(), 0), of(1.into(), 1)])), &["several labels"]);
    assert_refused(coco(json!([of(1.into(), 5)])), &["annotation 1", "category_id"]);
}

#[test]
fn label_studio_gives_its_annotations_and_never_its_predictions() {
    let answer = |value| json!([{"result": [{"from_name": "animal", "to_name": "image", "value": value}]}]);
    let task = |id: u8, file: &str, kind: &str, answers| json!({"id": id, "data": {"image": format!("/data/upload/1/0a1b2c3{id}-{file}"), "site": "N"}, kind: answers});
    let cancelled = json!([{"was_cancelled": true, "result": [{"from_name": "animal", "value": {"choices": ["x"]}}]}]);
    let tasks = json!([
        task(1, "3.jpg", "annotations", answer(json!({"choices": ["x"]}))),
        task(2, "1.jpg", "annotations", answer(json!({"x": 1.5, "rectanglelabels": ["y"]}))),
        task(3, "2.jpg", "predictions", answer(json!({"choices": ["x"]}))),
        task(4, "4.jpg", "annotations", cancelled),
    ]);
    assert_eq!(json(tasks).unwrap(), "y - x -");
    let short = json!([
        {"image": "/data/upload/1/0a1b2c3d-3.jpg", "id": 1, "animal": [{"taxonomy": [["top", "x"]]}], "annotator": 1},
        {"image": "/data/upload/1/0a1b2c3e-1.jpg", "id": 2, "animal": {"choices": ["y"]}, "annotator": 1},
    ]);
    assert_eq!(json(short).unwrap(), "y - x -");
}

#[test]
fn observations_are_joined_to_the_media_beside_them() {
    let folder = tempfile::tempdir().unwrap();
    let media = "mediaID,deploymentID,filePath\n1,d,media/4.jpg\n2,d,media/3.jpg\n3,d,media/2.jpg\n4,d,media/1.jpg\n";
    let media = write(&folder, "media.csv", media);
    let observations = "observationID,deploymentID,mediaID,observationType,scientificName,count,classificationMethod\n\
                        a,d,1,animal,x,1,human\nb,d,2,blank,NA,,human\nc,d,3,animal,x,2,machine\nd,d,,animal,y,3,human\n\
                        e,d,4,unknown,,,human\n";
    let observations = write(&folder, "observations.csv", observations);
    let read = |input: &Input, files: &[&std::path::PathBuf]| {
        let files = files.iter().map(|&file| file.clone()).collect();
        labels_of(Job::default().classify(input, &LabelSource { files, ..LabelSource::default() }, None).unwrap())
    };
    assert_eq!(read(&input(&NUMBERED), &[&observations]), "- - blank x");
    assert_eq!(read(&input(&NUMBERED), &[&media, &observations]), "- - blank x");
    let renamed = folder.path().join("files.csv");
    std::fs::rename(media, &renamed).unwrap();
    assert_eq!(read(&Input { columns_file: Some(renamed), ..input(&NUMBERED) }, &[&observations]), "- - blank x");
}

#[test]
fn a_table_of_items_is_carried_into_predictions_that_can_be_labels_again() {
    let folder = tempfile::tempdir().unwrap();
    let table = "site,File,species,status\nN,3,=a,ok\nS,1.jpg,b,\nS,1.jpg,c,\nW,9.jpg,d,\n";
    let input = Input { columns_file: Some(write(&folder, "items.csv", table)), ..input(&NUMBERED) };
    let labels = LabelSource::by_position([Some("x"), Some("y"), None, None]);
    let found = Job::default().classify(&input, &labels, Some(&Destination::new(folder.path().join("out")))).unwrap();
    let cells = |column: &Column| column.cells.iter().map(|cell| cell.as_deref().unwrap_or("-")).join("|");
    let columns = found.predictions.columns.iter().map(|column| format!("{} {}", column.name, cells(column)));
    assert_eq!(columns.collect_vec(), ["site S|-|N|-", "species b; c|-|=a|-", "item_status -|-|ok|-"]);

    let again =
        LabelSource { rows: Some(LabelRows::Given), ..LabelSource::file(folder.path().join("out/predictions.csv")) };
    assert_eq!(labels_of(Job::default().classify(&input, &again, None).unwrap()), "x y - -");
    let unrelated = Input { columns_file: Some(write(&folder, "other.csv", "file,site\n9.jpg,W\n")), ..input };
    assert_refused(Job::default().classify(&unrelated, &labels, None), &["other.csv", "\"1.jpg\""]);
}

#[test]
fn the_summary_says_what_was_understood() {
    let table = "Survey of May\nphoto,notes,species\n1.jpg,,x\n2.jpg,,y\n3.jpg,,x\n4.jpg,,NA\n5.jpg,,y\n";
    let like = LabelSource { ignore_missing: true, ..LabelSource::default() };
    let summary = read_with(&NUMBERED, "labels.csv", table, like).unwrap().summary;
    let written: serde_json::Value = serde_json::from_str(&summary.to_json()).unwrap();
    assert_eq!(written["inputs"][0]["classes"], json!({"x": 2, "y": 1}));
    let said = summary.inputs[0].to_string();
    let lines = [
        "  ids: column \"photo\"",
        "  labels: column \"species\"",
        "  classes: \"x\" 2, \"y\" 1",
        "  passed over: 1 other column (\"notes\")",
        "  passed over: 1 row above the table",
        "  passed over: 1 row marked as having no label: \"NA\" 1",
        "  passed over: 1 label for no item: 5.jpg",
    ];
    assert!(said.starts_with("labels: 3 items from "), "{said}");
    assert_eq!(said.lines().skip(1).collect_vec(), lines);
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Whatever stands beside them, and in whatever order, the names and the labels are found.
    #[test]
    fn other_columns_never_move_a_label(
        files in Just(vec![1, 2, 3, 4]).prop_shuffle(),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        headings in prop::sample::subsequence(vec!["id", "", "count", "index", "image_id", "site", "order"], 2),
        numbers in prop::collection::vec([0..6u8, 0..6u8], 4),
    ) {
        let line = |cells: [String; 4]| order.iter().map(|&column| &cells[column]).join(",") + "\n";
        let label = |file: i32| ["x", "y"][file as usize % 2];
        let mut table = line(["fname", "label", headings[0], headings[1]].map(String::from));
        for (file, [first, second]) in files.into_iter().zip(numbers) {
            table += &line([format!("{file}.jpg"), label(file).into(), first.to_string(), second.to_string()]);
        }
        prop_assert_eq!(csv(&NUMBERED, &table).unwrap(), "y x y x", "{}", table);
    }
}
