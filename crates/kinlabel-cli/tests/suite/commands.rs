use std::fs;

use crate::sandbox::{FIXTURES, Sandbox};

const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny";

fn labels_are_right(predictions: &str) -> bool {
    let mut rows = predictions
        .lines()
        .filter_map(|line| Some((line.get(..3)?.parse::<usize>().ok()?, line.split(',').nth(1)?)))
        .peekable();
    rows.peek().is_some() && rows.all(|(number, label)| label == ["red", "blue"][number % 2])
}

#[test]
fn a_folder_is_labelled_and_its_run_can_be_repeated_and_its_model_used() {
    let sandbox = Sandbox::new(40);
    sandbox.write("photos/010-empty.jpg", "");
    let (out, error) = sandbox.expect(0, &format!("{CLASSIFY} --probabilities --export-folders sorted"));
    assert!(
        out.starts_with("41 items in 2 classes: 4 given")
            && error.contains("010-empty.jpg")
            && !error.contains('\u{1b}')
    );
    let predictions = sandbox.read("kinlabel-out/predictions.csv");
    assert!(predictions.starts_with("id,label,confidence,status,runner_up,note\n000.png,red,1.0,given,,\n"));
    assert!(predictions.contains("\n010-empty.jpg,,,skipped,,the file is empty\n010.png,red,"));
    assert!(sandbox.read("kinlabel-out/probabilities.csv").starts_with("id,blue,red\n000.png,0.0,1.0\n"));
    assert_eq!(
        fs::read_link(sandbox.path("sorted/blue/003.png")).unwrap(),
        sandbox.path("photos/003.png").canonicalize().unwrap()
    );

    assert_eq!(sandbox.expect(0, "classify photos --labels labels.csv --config kinlabel-out/settings.toml --export-folders sorted --quiet").1, "");
    assert_eq!(sandbox.read("kinlabel-out/predictions.csv"), predictions);
    fs::remove_file(sandbox.path("photos/010-empty.jpg")).unwrap();
    sandbox.run("predict kinlabel-out/model.kinlabel photos --out new");
    let new = sandbox.read("new/predictions.csv");
    assert!(labels_are_right(&new));
    sandbox.run("predict kinlabel-out/model.kinlabel photos/007.png photos/004.png --out two");
    let row = |name: &str| format!("photos/{}\n", new.lines().find(|line| line.starts_with(name)).unwrap());
    assert!(sandbox.read("two/predictions.csv").ends_with(&(row("007.png") + &row("004.png"))));
    sandbox.refuses("predict kinlabel-out/model.kinlabel photos/007.png photos/none.png --out two", "none.png");
    sandbox
        .write("tiny/preprocessor_config.json", &sandbox.read("tiny/preprocessor_config.json").replace("0.485", "0.1"));
    sandbox.refuses("predict kinlabel-out/model.kinlabel photos --out new", "other weights or preprocessing");
}

#[test]
fn folders_give_labels_and_other_files_are_passed_over() {
    let sandbox = Sandbox::new(12);
    for (number, folder) in ["red", "blue", "unlabelled", "Unlabeled", ".hidden"].into_iter().enumerate() {
        sandbox.write(&format!("photos/{folder}/Thumbs.db"), "");
        fs::rename(sandbox.path(&format!("photos/00{number}.png")), sandbox.path(&format!("photos/{folder}/same.PNG")))
            .unwrap();
    }
    ["photos/._005.png", "photos/.DS_Store", "photos/notes/readme.txt"]
        .into_iter()
        .for_each(|name| sandbox.write(name, "text"));
    #[cfg(unix)]
    for (target, link) in [("..", "photos/red/loop"), ("005.png", "photos/again.png")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    for _with_its_own_output_inside in 0..2 {
        let out = sandbox.run(
            "classify photos --labels-from-folders --backbone tiny --out photos/out --export-folders photos/sorted",
        );
        assert!(out.starts_with("11 items in 2 classes: 2 given"), "{out}");
    }
}

#[test]
fn the_stages_chain_to_the_predictions_of_classify() {
    let sandbox = Sandbox::new(150);
    sandbox.write("photos/020-broken.png", "no picture");
    for method in ["cprr", "lhrr", "rdpac", "rfe"] {
        sandbox.run(&format!("{CLASSIFY} --preset paper --rerank {method} --no-report --out whole --cache-dir other"));
        let stages = [
            "embed photos --preset paper --backbone tiny -o f.npy",
            "project f.npy -o p.npy",
            "rank p.npy -o l.npy",
            &format!("rerank l.npy --rerank {method} -o r.txt"),
            "graph r.txt -o e.csv",
        ];
        stages.into_iter().for_each(|stage| drop(sandbox.run(stage)));
        for start in ["--edges e.csv", "--lists r.txt --rerank none", &format!("--lists l.npy --rerank {method}")] {
            sandbox.run(&format!("classify f.npy --labels labels.csv --preset paper {start} --no-report --out chain"));
            assert_eq!(
                sandbox.read("chain/predictions.csv"),
                sandbox.read("whole/predictions.csv"),
                "{method}, {start}"
            );
        }
    }
}

#[test]
fn a_second_backbone_is_fused_as_its_features_file_is() {
    let sandbox = Sandbox::new(100);
    sandbox.write("photos/020-broken.png", "no picture");
    sandbox.copy(format!("{FIXTURES}/backbones/resnet"), "other");
    sandbox.run("embed photos --preset paper --backbone other -o other.npy");
    let probabilities = |fuse: &str| {
        sandbox.run(&format!("{CLASSIFY} --preset paper --graph-k 9 --no-report --probabilities {fuse}"));
        sandbox.read("kinlabel-out/probabilities.csv")
    };
    assert_eq!(probabilities("--fuse other"), probabilities("--fuse other.npy"));
    assert_ne!(probabilities("--fuse other"), probabilities(""));
    sandbox.refuses(&format!("{CLASSIFY} --fuse other"), "give --rerank");
    sandbox.refuses("classify other.npy --labels labels.csv --rerank cprr --fuse vit-base", "no file vit-base");
}

#[test]
fn shards_give_the_predictions_of_one_run_and_must_fit_together() {
    let sandbox = Sandbox::new(30);
    sandbox.write("photos/020-broken.png", "no picture");
    sandbox.run(&format!("{CLASSIFY} --out whole"));
    (0..3).for_each(|shard| {
        drop(sandbox.run(&format!("embed photos --backbone tiny --shard {shard}/3 -o {shard}.npy --cache-dir own")))
    });
    sandbox.run("classify 2.npy 0.npy 1.npy --labels labels.csv --out parts");
    assert_eq!(sandbox.read("parts/predictions.csv"), sandbox.read("whole/predictions.csv"));
    sandbox.refuses("classify 0.npy 2.npy --labels labels.csv", "1/3");
    sandbox.refuses("classify 0.npy 1.npy 2.npy 1.npy --labels labels.csv", "overlap");
    sandbox
        .write("tiny/preprocessor_config.json", &sandbox.read("tiny/preprocessor_config.json").replace("0.485", "0.1"));
    sandbox.run("embed photos --backbone tiny --shard 1/3 -o 1.npy");
    sandbox.refuses("classify 0.npy 1.npy 2.npy --labels labels.csv", "mix backbones");
}

#[test]
fn mistakes_are_reported_before_any_image_is_embedded() {
    let sandbox = Sandbox::new(6);
    sandbox.write("wrong.csv", "id,label\n000.png,red\n001.png,blue\n999.png,red\n");
    sandbox.refuses("classify photos --labels wrong.csv --backbone tiny", "999.png");
    sandbox.refuses("classify photos --backbone tiny", "kinlabel suggest");
    sandbox.refuses(&format!("{CLASSIFY} --out labels.csv"), "is a file");
    sandbox.refuses(&format!("{CLASSIFY} --export-folders tiny"), "new or empty folder");
    sandbox.refuses(&format!("{CLASSIFY} --depth 90"), "no effect");
    assert!(sandbox.run("cache").contains(": 0 entries"));
    sandbox.write("bad/a.jpg", "");
    sandbox.refuses("embed bad --backbone tiny -o f.npy", "none of the 1 images");
}

#[test]
fn every_command_has_an_example_and_completes() {
    let sandbox = Sandbox::new(0);
    let completions = sandbox.run("completions bash");
    for command in
        "classify predict suggest review evaluate embed project rank rerank graph cache completions".split(' ')
    {
        assert!(
            sandbox.run(&format!("{command} --help")).contains(&format!("Example:\n  kinlabel {command} "))
                && completions.contains(command)
        );
    }
}

#[test]
fn the_papers_study_runs_on_three_folders() {
    let sandbox = Sandbox::new(48);
    for (number, set) in (0..48).flat_map(|number| ["flowers17", "corel5k", "cub200"].map(|set| (number, set))) {
        sandbox.write(&format!("data/{set}/{}/.keep", number % 2), "");
        fs::copy(
            sandbox.path(&format!("photos/{number:03}.png")),
            sandbox.path(&format!("data/{set}/{}/{number}.png", number % 2)),
        )
        .unwrap();
    }
    sandbox.write("paper.toml", include_str!("../../../../studies/paper.toml"));
    let tables = sandbox.run("evaluate data --study paper.toml --backbone tiny --folds 2 --repeats 1");
    let results = sandbox.read("kinlabel-out/results.csv");
    assert_eq!(results.lines().filter(|line| line.starts_with("cub200,tiny,")).count(), 5 * 2 * 7, "{results}");
    assert!(["flowers17", "corel5k", "cub200", "Manifold-GCN"].iter().all(|name| tables.contains(name)), "{tables}");
}
