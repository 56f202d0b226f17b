//! What a run does with the files that it finds in its output folders.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny";
const EVALUATE: &str = "evaluate photos --labels labels.csv --backbone tiny --per-class 1 --repeats 1";

/// Every temporary file and folder below `folder`.
fn temporaries(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if name.starts_with(".kinlabel-") && name != ".kinlabel-export" {
            found.push(entry.path());
        }
        found.extend(temporaries(&entry.path()));
    }
    found
}

#[test]
fn the_reports_of_classify_and_evaluate_both_stay_in_either_order() {
    let sandbox = Sandbox::new(10);
    let is_evaluation = |name: &str| sandbox.read(name).contains("<title>kinlabel evaluation");

    sandbox.run(&format!("{EVALUATE} --out a"));
    sandbox.run(&format!("{EVALUATE} --out a"));
    assert!(!sandbox.expect(0, &format!("{CLASSIFY} --out a --no-report")).1.contains("report.html"));
    assert!(is_evaluation("a/report.html") && !sandbox.path("a/evaluation.html").exists());
    let evaluation = sandbox.read("a/report.html");
    assert!(sandbox.expect(0, &format!("{CLASSIFY} --out a")).1.contains("evaluation.html"));
    assert!(!is_evaluation("a/report.html") && sandbox.read("a/evaluation.html") == evaluation);

    sandbox.run(&format!("{CLASSIFY} --out b"));
    let files = fs::read_dir(sandbox.path("b")).unwrap().flatten();
    let before: Vec<_> = files.map(|file| (file.path(), fs::read(file.path()).unwrap())).collect();
    assert!(sandbox.expect(0, &format!("{EVALUATE} --out b")).1.contains("evaluation.html"));
    assert!(is_evaluation("b/evaluation.html"));
    assert!(before.iter().all(|(path, content)| fs::read(path).unwrap() == *content));
}

#[cfg(unix)]
#[test]
fn a_copy_of_edited_predictions_that_does_not_fit_is_absent() {
    let sandbox = Sandbox::new(10);
    let edited = "a correction\n".repeat(100_000);
    sandbox.write("kinlabel-out/predictions.csv", &edited);
    // A limit on the size of files fails a write as a full disk does.
    let (code, error) = sandbox.run_limited("trap '' XFSZ; ulimit -f 400", &format!("{CLASSIFY} --no-report"));
    assert!(code == Some(1) && error.contains("cannot write kinlabel-out/predictions-earlier-1.csv"), "{error}");
    assert_eq!(fs::read_dir(sandbox.path("kinlabel-out")).unwrap().count(), 1);
    assert!(sandbox.read("kinlabel-out/predictions.csv") == edited);
}

#[cfg(unix)]
#[test]
fn the_next_run_removes_what_a_killed_one_left() {
    let sandbox = Sandbox::new(10);
    let line = format!("{CLASSIFY} --export-folders sorted/links");
    // The system kills a process that writes past this limit: first in the cache, and then among the results.
    for (blocks, folder) in [(0, "cache"), (40, "kinlabel-out")] {
        let (code, _) = sandbox.run_limited(&format!("ulimit -c 0; ulimit -f {blocks}"), &line);
        assert!(code.is_none() && !temporaries(&sandbox.path(folder)).is_empty(), "{folder}");
    }
    // A kill while the links are made leaves them beside the export, under such a name.
    let name = temporaries(&sandbox.path("kinlabel-out"))[0].file_stem().unwrap().to_str().unwrap().to_owned();
    sandbox.write(&format!("sorted/{name}/new/red/000.png"), "");
    sandbox.write(&format!("sorted/{name}.lock"), "");
    sandbox.write(&format!("sorted/links/{name}.lock"), "");

    sandbox.run(&line);
    assert_eq!(temporaries(&sandbox.path("")), Vec::<PathBuf>::new());
    assert!(sandbox.path("sorted/links/red/000.png").exists());
}

#[test]
fn a_settings_file_changes_only_what_it_names_of_a_model() {
    let sandbox = Sandbox::new(10);
    sandbox.run(&format!("{CLASSIFY} --min-confidence 1"));
    let predict = |settings: &str| {
        sandbox.write("some.toml", settings);
        sandbox.run("predict kinlabel-out/model.kinlabel photos --out new --config some.toml");
        sandbox.read("new/predictions.csv")
    };
    let own = predict("");
    assert!(own.contains("unsure") && predict("seed = 1") == own);
    assert!(!predict("min_confidence = 0.0").contains("unsure"));
    fs::rename(sandbox.path("tiny"), sandbox.path("moved")).unwrap();
    assert_eq!(predict("embed.backbone = 'moved'"), own);
}
