//! Labels for images in folders. A random suggestion reads the labels and embeds nothing, so the files can be empty.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use kinlabel::{Input, Job, LabelSource, Observer, Result, Run, Understood};

use crate::common::{assert_refused, write};

#[derive(Default)]
struct Classes(Mutex<Vec<String>>);

impl Observer for Classes {
    fn understood(&self, input: &Understood) {
        self.0.lock().unwrap().extend(input.classes.iter().map(|(class, count)| format!("{class} {count}")));
    }
}

fn make(root: &Path, files: &str) {
    for file in files.split_whitespace() {
        std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        write(root, file, "");
    }
}

/// Each class with its count, and then the items without a label.
fn read(root: &Path, labels: &LabelSource) -> Result<String> {
    let classes = Arc::new(Classes::default());
    let job = Job { run: Run::default().with_observer(classes.clone()), ..Job::default() };
    let unlabelled = job.suggest(&Input::path(root), labels, 100, true, None)?;
    let classes = classes.0.lock().unwrap().join(", ");
    Ok(format!("{classes}; {}", unlabelled.into_iter().map(|item| item.id).sorted().join(" ")))
}

fn from_folders(files: &str, level: usize) -> Result<String> {
    let folder = tempfile::tempdir().unwrap();
    make(folder.path(), files);
    read(
        folder.path(),
        &LabelSource { from_folders: true, folder_level: NonZeroUsize::new(level), ..LabelSource::default() },
    )
}

#[test]
fn the_classes_lie_below_the_splits() {
    for (files, expected) in [
        ("train/a/1.jpg train/b/2.jpg val/a/3.jpg test/4.jpg", "a 2, b 1; test/4.jpg"),
        ("data/seg_train/a/1.jpg data/seg_train/b/2.jpg data/seg_test/b/3.jpg", "a 1, b 2; "),
        ("flowers/a/1.jpg flowers/b/2.jpg unlabelled/c/3.jpg", "a 1, b 1; unlabelled/c/3.jpg"),
        ("train/1.jpg test/2.jpg", "; test/2.jpg train/1.jpg"),
        ("positive_test/a/1.jpg negative_test/b/2.jpg", "negative_test 1, positive_test 1; "),
        ("test_tube/1.jpg toy_train/2.jpg", "test_tube 1, toy_train 1; "),
        ("train/a/1.jpg train/b/2.jpg test/images/3.jpg", "a 1, b 1; test/images/3.jpg"),
        ("train/1.jpg car/2.jpg car/old/3.jpg 4.jpg", "car 2, train 1; 4.jpg"),
        ("a/1.jpg b/2.jpg _unlabeled/3.jpg No_Label/4.jpg", "a 1, b 1; No_Label/4.jpg _unlabeled/3.jpg"),
    ] {
        assert_eq!(from_folders(files, 0).unwrap(), expected);
    }
}

#[test]
fn the_level_can_be_chosen_and_must_be_when_two_fit() {
    let sites = "north/fox/1.jpg north/hare/2.jpg south/fox/3.jpg south/4.jpg _unsure/fox/5.jpg";
    assert_eq!(from_folders(sites, 2).unwrap(), "fox 2, hare 1; _unsure/fox/5.jpg south/4.jpg");
    let either = "train/a/1.jpg train/b/2.jpg new/3.jpg";
    assert_refused(from_folders(either, 0), &["\"train\"", "`folder-level`"]);
    assert_eq!(from_folders(either, 1).unwrap(), "new 1, train 2; ");
}

#[test]
fn a_file_of_the_same_name_in_another_folder_is_no_match() {
    let top = tempfile::tempdir().unwrap();
    make(top.path(), "Site2/DCIM/IMG_1.JPG Site2/DCIM/IMG_2.JPG Lake/DCIM/IMG_2.JPG");
    // The first item is labelled through one prefix, and the second through another.
    let with = |root: &str, first: &str, second: &str| {
        let path = write(&top, "labels.csv", format!("file,label\n{first}IMG_1.JPG,x\n{second}IMG_2.JPG,y\n"));
        read(&top.path().join(root), &LabelSource { ignore_missing: true, ..LabelSource::file(path) }).unwrap()
    };
    for same in
        ["Site2/DCIM/", "D:\\old\\site2\\DCIM\\", "/mnt/card/DCIM/", "https://example.org/7/DCIM/", "images/DCIM/"]
    {
        assert_eq!(with("Site2", "DCIM/", same), "x 1, y 1; ", "{same}");
    }
    for other in ["Site1/DCIM/", "D:\\old\\Site1\\DCIM\\", "D:\\old\\Lake\\DCIM\\", "Moor/DCIM/"] {
        assert_eq!(with("Site2", "DCIM/", other), "x 1; DCIM/IMG_2.JPG", "{other}");
    }
    assert_eq!(with("Site2", "/old/Site2/DCIM/", "/old/Moor/DCIM/"), "x 1; DCIM/IMG_2.JPG");
    assert_eq!(with("Site2/DCIM", "Site2/DCIM/", "Moor/DCIM/"), "x 1; IMG_2.JPG");

    let path = write(&top, "labels.csv", "file,label\nSite1/DCIM/IMG_1.JPG,x\n");
    assert_refused(
        read(&top.path().join("Site2"), &LabelSource::file(path)),
        &["another folder", "Site1/DCIM/IMG_1.JPG"],
    );
}

#[test]
fn a_column_of_sites_keeps_out_the_rows_of_the_others() {
    let top = tempfile::tempdir().unwrap();
    make(top.path(), "Lake/IMG_1.JPG Lake/IMG_2.JPG Moor/IMG_1.JPG test/IMG_1.JPG test/IMG_2.JPG");
    let with = |root: &str, table: &str| {
        let path = write(&top, "labels.csv", table);
        read(&top.path().join(root), &LabelSource { ignore_missing: true, ..LabelSource::file(path) }).unwrap()
    };
    assert_eq!(with("Lake", "Station,File,Species\nLake,IMG_1.JPG,x\nHill,IMG_2.JPG,y\n"), "x 1; IMG_2.JPG");
    assert_eq!(with("Lake", "Station,File,Species\nMoor,IMG_1.JPG,x\n"), "; IMG_1.JPG IMG_2.JPG");
    assert_eq!(with("Lake", "Weather,File,Species\nRain,IMG_1.JPG,x\nSun,IMG_2.JPG,y\n"), "x 1, y 1; ");
    assert_eq!(with("Lake", "File,thumbnail,Species\nIMG_1.JPG,small/IMG_1.JPG,x\n"), "x 1; IMG_2.JPG");
    assert_eq!(with("test", "File,Species\n/input/train/IMG_1.JPG,x\n"), "; IMG_1.JPG IMG_2.JPG");
}
