//! What the command writes for spreadsheets and other tools.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const MARK: char = '\u{feff}';
const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny --no-report";

/// Eight pictures, of which the last two have names that need care, and a ninth that is damaged.
fn awkward_photos() -> Sandbox {
    let sandbox = Sandbox::new(8);
    sandbox.write("photos/été/broken.png", "no picture");
    fs::rename(sandbox.path("photos/006.png"), sandbox.path("photos/été/a b&c.png")).unwrap();
    fs::rename(sandbox.path("photos/007.png"), sandbox.path("photos/@7.png")).unwrap();
    sandbox.write("labels.csv", "id,label\n000.png,rosé\n001.png,b<&>\n002.png,rosé\n003.png,b<&>\n");
    sandbox
}

#[test]
fn label_studio_gets_given_labels_as_annotations_and_guesses_as_predictions() {
    let sandbox = awkward_photos();
    sandbox.run(&format!("{CLASSIFY} --export label-studio"));
    let tasks: Vec<Value> = serde_json::from_str(&sandbox.read("kinlabel-out/label-studio.json")).unwrap();
    let result =
        json!([{"type": "choices", "from_name": "choice", "to_name": "image", "value": {"choices": ["rosé"]}}]);
    let given = json!({"data": {"image": "/data/local-files/?d=photos/000.png"}, "annotations": [{"result": result}]});
    assert_eq!((tasks.len(), &tasks[0]), (8, &given));

    let predictions = sandbox.read("kinlabel-out/predictions.csv");
    let row = predictions.lines().find(|row| row.starts_with("été/a b")).unwrap();
    let score: f64 = row.split(',').nth(2).unwrap().parse().unwrap();
    let guess = json!({
        "data": {"image": "/data/local-files/?d=photos/%C3%A9t%C3%A9/a%20b%26c.png"},
        "predictions": [{"model_version": concat!("kinlabel ", env!("CARGO_PKG_VERSION")), "score": score, "result": result}],
    });
    assert_eq!(tasks[7], guess);
    assert!(sandbox.read("kinlabel-out/label-studio.xml").contains(r#"<Choice value="b&lt;&amp;&gt;"/>"#));

    sandbox.run("predict kinlabel-out/model.kinlabel photos/été/.. --export label-studio --out new");
    let tasks: Vec<Value> = serde_json::from_str(&sandbox.read("new/label-studio.json")).unwrap();
    assert_eq!(tasks[0]["data"], given["data"]);
    assert!(tasks.iter().all(|task| task.get("annotations").is_none()));
}

#[test]
fn hugging_face_gets_plain_names_and_its_guesses_never_come_back_as_labels() {
    let sandbox = awkward_photos();
    sandbox.run(&format!("{CLASSIFY} --export huggingface"));
    let metadata = sandbox.read("kinlabel-out/metadata.csv");
    let rows: Vec<&str> = metadata.lines().collect();
    assert_eq!(rows[..2], ["\u{feff}file_name,label,confidence,status", "000.png,rosé,1.0,given"]);
    assert!(rows.len() == 9 && rows[7].starts_with("@7.png,b<&>,"), "{metadata}");

    let again = "classify photos --labels kinlabel-out/metadata.csv --backbone tiny --no-report";
    // Whether the file is refused or its guesses are passed over, they must not count as given.
    let output = sandbox.command(&format!("{again} --out second")).output().unwrap();
    assert!(!output.status.success() || String::from_utf8_lossy(&output.stdout).contains("4 given"));
    assert!(sandbox.run(&format!("{again} --label-rows given --out second")).contains("4 given"));
    sandbox.refuses(&format!("{again} --label-rows given --export huggingface"), "metadata.csv");
    assert_eq!(sandbox.read("kinlabel-out/metadata.csv"), metadata);
}

#[test]
fn an_export_replaces_only_an_earlier_export() {
    let sandbox = Sandbox::new(8);
    let export = format!("{CLASSIFY} --export huggingface");
    sandbox.run(&export);
    sandbox.run(&export);
    assert!(sandbox.expect(0, CLASSIFY).1.contains("metadata.csv is from an earlier run"));
    sandbox.write("kinlabel-out/metadata.csv", "file_name,caption\n000.png,mine\n");
    sandbox.refuses(&export, "not from kinlabel");
}

#[test]
fn a_table_starts_with_a_byte_order_mark_just_if_it_is_not_ascii() {
    for (stem, marks) in [("ete", 0), ("été", 1)] {
        let sandbox = Sandbox::new(0);
        let rows = |row: &dyn Fn(usize) -> String| (0..40).map(row).collect::<String>();
        sandbox
            .write(&format!("{stem}.csv"), &rows(&|item| format!("{stem}{item},{}.5,{item}.25,1.5\n", item % 2 * 90)));
        sandbox.write("all.csv", &format!("id,label\n{}", rows(&|item| format!("{stem}{item},class{}\n", item % 2))));
        for command in [
            format!("evaluate {stem}.csv --labels all.csv --folds 2 --repeats 1 --no-report --out ."),
            format!("suggest {stem}.csv --count 3 --out next.tsv"),
            format!("project {stem}.csv --dimensions 2 --out map.csv"),
            "rank map.csv --out lists.npy".into(),
            "graph lists.npy --out edges.csv".into(),
            "classify map.csv --edges edges.csv --labels all.csv --probabilities --no-report --out out".into(),
        ] {
            sandbox.run(&command);
        }
        for name in ["results.csv", "next.tsv", "map.csv", "edges.csv", "out/predictions.csv", "out/probabilities.csv"]
        {
            let text = sandbox.read(name);
            assert_eq!((text.matches(MARK).count(), text.starts_with(MARK)), (marks, marks == 1), "{name}");
        }
    }
}
