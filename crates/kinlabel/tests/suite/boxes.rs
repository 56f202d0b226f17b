//! Boxes around the subjects, from each kind of file.

use std::path::Path;

use itertools::Itertools;
use kinlabel::{Input, Job, LabelSource, Predictions, Status};

use crate::common::{assert_refused, fixture, write};

/// Four pictures of 200 x 100, of which a and b are labelled.
fn pictures() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("photos")).unwrap();
    for (name, step) in ["a", "b", "c", "d"].into_iter().zip(3..) {
        let picture = image::RgbImage::from_fn(200, 100, |x, y| image::Rgb([(x * step) as u8, (y * step) as u8, 99]));
        picture.save(folder.path().join(format!("photos/{name}.bmp"))).unwrap();
    }
    folder
}

fn job() -> Job {
    Job::default().option("backbone", fixture("backbones/dinov2").display())
}

fn input(folder: &Path, name: &str, content: &str) -> Input<'static> {
    Input { boxes: Some(write(folder, name, content)), ..Input::path(folder.join("photos")) }
}

fn labels() -> LabelSource {
    LabelSource::by_position([Some("x"), Some("y"), None, None])
}

fn boxes(predictions: &Predictions) -> Vec<&str> {
    assert_eq!(predictions.columns[0].name, "box");
    predictions.columns[0].cells.iter().map(|cell| cell.as_deref().unwrap_or_default()).collect_vec()
}

#[test]
fn every_kind_of_file_gives_the_same_boxes() {
    let folder = pictures();
    let files = [
        ("one.csv", "id,box\na.bmp,20;10;40;50\nb.bmp,100;0;100;25\nb.bmp,1;1;5;5\nc.bmp,\nz.bmp,1;1;1;1\n"),
        (
            "list.csv",
            "file,site,bbox\na.bmp,1,\"[20, 10, 40, 50]\"\nb.bmp,2,\"[100.0, 0.0, 100.0, 25.0]\"\nc.bmp,3,[]\n",
        ),
        ("sizes.tsv", "W\tH\tX\tY\timage\n40\t50\t20\t10\ta\n100\t25\t100\t0\tb\nNA\tNA\tNA\tNA\tc\n"),
        (
            "voc.csv",
            "filename,width,height,xmin,ymin,xmax,ymax\na.bmp,200,100,20,10,60,60\nb.bmp,200,100,100,0,200,25\n",
        ),
        (
            "german.csv",
            "id;x;y;width;height;conf\na.bmp;0,1;0,1;0,2;0,5;0,9\na.bmp;0;0;1;1;0,5\nb.bmp;0,5;0;0,5;0,25;0,3\nc.bmp;0;0;1;1;0,1\n",
        ),
        (
            "lines.jsonl",
            "{\"id\": \"a.bmp\", \"x\": 20, \"y\": 10, \"w\": 40, \"h\": 50}\n{\"id\": \"b.bmp\", \"x\": 100, \"y\": 0, \"w\": 100, \"h\": 25}\n",
        ),
        (
            "megadetector.json",
            r#"{"info": {"detector_metadata": {"typical_detection_threshold": 0.8}}, "images": [
                {"file": "a.bmp", "detections": [{"category": "1", "conf": 0.85, "bbox": [0, 0, 1, 1]},
                                                 {"category": "1", "conf": 0.9, "bbox": [0.1, 0.1, 0.2, 0.5]}]},
                {"file": "b.bmp", "detections": [{"category": "2", "conf": 0.9, "bbox": [0.5, 0, 0.5, 0.25]}]},
                {"file": "c.bmp", "detections": [{"category": "1", "conf": 0.5, "bbox": [0, 0, 0.5, 0.5]}]},
                {"file": "d.bmp", "failure": "Failure image access", "detections": null}]}"#,
        ),
        (
            "coco.json",
            r#"{"images": [{"id": 1, "file_name": "a.bmp", "width": 2000, "height": 1000}, {"id": "b", "file_name": "b.bmp"},
                           {"id": 3, "file_name": "c.bmp"}],
                "annotations": [{"image_id": 1, "bbox": [200, 100, 400, 500]}, {"image_id": "b", "bbox": [100, 0, 100, 25]},
                                {"image_id": 3, "category_id": 0}]}"#,
        ),
    ];
    let whole = job().classify(&Input::path(folder.path().join("photos")), &labels(), None).unwrap();
    assert!(whole.predictions.columns.is_empty());
    let results =
        files.map(|(name, content)| job().classify(&input(folder.path(), name, content), &labels(), None).expect(name));
    for ((name, _), result) in files.iter().zip(&results) {
        assert_eq!(boxes(&result.predictions), ["20;10;40;50", "100;0;100;25", "", ""], "{name}");
        assert!(result.model == results[0].model && result.model != whole.model, "{name}");
    }
}

#[test]
fn a_fault_in_the_boxes_is_named() {
    let folder = pictures();
    let classify = |name, content| job().classify(&input(folder.path(), name, content), &labels(), None);
    assert_refused(classify("b.csv", "id,label\na.bmp,x\n"), &["b.csv", "no boxes", "xmin"]);
    assert_refused(classify("b.csv", "id,box\na.bmp,1;2;3\n"), &["line 2", "four numbers, not 3"]);
    assert_refused(classify("b.csv", "id,box\na.bmp,1;2;3;4\nb.bmp,1;2;x;4\n"), &["line 3", "\"x\" is not a number"]);
    assert_refused(classify("b.csv", "id,x1,y1,x2,y2\na.bmp,9,9,5,20\n"), &["line 2", "width -4"]);
    assert_refused(classify("b.json", r#"{"images": [{"file": "z.bmp", "detections": []}]}"#), &["none of the images"]);
    assert_refused(classify("b.json", r#"{"images": [{"file_name": "a.bmp"}]}"#), &["neither detections nor"]);
    assert_refused(classify("b.json", r#"{"images": [], "annotations": [{"image_id": 1}]}"#), &["image_id"]);

    let predictions = classify("b.csv", "id,box\nc.bmp,500;10;20;20\n").unwrap().predictions;
    assert_eq!(predictions.items[2].status, Status::Skipped);
    assert!(predictions.items[2].note.contains("outside the picture, which is 200 x 100"));
}

#[test]
fn a_model_of_boxes_is_not_given_whole_pictures_by_mistake() {
    let folder = pictures();
    let boxed = input(folder.path(), "boxes.csv", "id,box\na.bmp,20;10;40;50\n");
    let model = job().classify(&boxed, &labels(), None).unwrap().model;
    let model = kinlabel::Model::from_bytes(&model.to_bytes()).unwrap();
    assert_eq!(boxes(&job().predict(&model, &boxed, None).unwrap().0)[0], "20;10;40;50");

    let photos = folder.path().join("photos");
    assert_refused(job().predict(&model, &Input::path(&photos), None), &["boxes"]);
    job().option("subject", "off").predict(&model, &Input::path(&photos), None).unwrap();
    let of_whole = job().classify(&Input::path(&photos), &labels(), None).unwrap().model;
    assert_refused(job().predict(&of_whole, &boxed, None), &["boxes", "whole pictures"]);
    let features = folder.path().join("whole.npy");
    job().embed(&photos, None, &features).unwrap();
    assert_refused(Job::default().predict(&model, &Input::path(features), None), &["subjects", "whole pictures"]);
}
