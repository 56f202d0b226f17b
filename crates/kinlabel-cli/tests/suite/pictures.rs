//! What a run says of the pictures that it reads in part, skips or passes over.

use std::fs;

use crate::sandbox::Sandbox;

const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny";

fn row_of(sandbox: &Sandbox, id: &str) -> String {
    sandbox.read("kinlabel-out/predictions.csv").lines().find(|row| row.starts_with(id)).unwrap().into()
}

#[test]
fn a_note_reaches_the_row_and_the_terminal_with_a_cold_or_a_warm_cache() {
    let sandbox = Sandbox::new(12);
    let path = sandbox.path("photos/cut.jpg");
    image::RgbImage::from_fn(128, 512, |x, y| [200, (x * y) as u8, 20].into()).save(&path).unwrap();
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() * 99 / 100]).unwrap();
    for _cold_and_warm in 0..2 {
        let (_, said) = sandbox.expect(0, CLASSIFY);
        assert!(said.contains("in 1 image, part of the file is missing: photos"), "{said}");
        let row = row_of(&sandbox, "cut.jpg");
        assert!(row.starts_with("cut.jpg,red,") && row.contains("part of the file is missing"), "{row}");
    }
}

#[test]
fn recycle_bins_and_snapshots_are_passed_over_and_counted() {
    let sandbox = Sandbox::new(12);
    for folder in ["#recycle", "$Recycle.Bin/S-1-5-21", "@Recycle", "System Volume Information", "~SNAPSHOT/daily"] {
        sandbox.copy(sandbox.path("photos/000.png"), &format!("photos/{folder}/old.png"));
    }
    sandbox.copy(sandbox.path("photos/000.png"), "photos/camera.HIF");
    for name in ["clip.MP4", "clip.mov", "notes.txt", ".DS_Store"] {
        sandbox.write(&format!("photos/{name}"), "");
    }
    let (_, said) = sandbox.expect(0, CLASSIFY);
    let counts = ["2 videos (clip.MP4, clip.mov)", "1 other file (notes.txt)", "1 hidden name", "5 system folders"];
    assert!(said.contains("images: 13 items from photos"), "{said}");
    assert!(counts.iter().all(|count| said.contains(count)), "{said}");
}

#[test]
#[cfg(unix)]
fn a_pipe_is_skipped_whether_it_is_named_or_found() {
    let sandbox = Sandbox::new(12);
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("photos/pipe.png")).status().unwrap().success());
    sandbox.run(CLASSIFY);
    assert!(row_of(&sandbox, "pipe.png").contains("skipped,,\"it is a pipe"));

    let (_, said) = sandbox.expect(0, "predict kinlabel-out/model.kinlabel photos/000.png photos/pipe.png --out new");
    assert!(said.contains("images: 2 items from photos/000.png, photos/pipe.png"), "{said}");
    assert!(said.contains("photos/pipe.png (it is a pipe"), "{said}");
}
