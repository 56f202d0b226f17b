//! The files and the documented commands of release 0.1, as `make_release.sh` stored them.

use std::io::{BufRead, BufReader};

use crate::sandbox::{FIXTURES, Sandbox};

/// The release's files, with the photos and the backbone that they were made from.
fn released() -> Sandbox {
    let sandbox = Sandbox::new(0);
    sandbox.copy(format!("{FIXTURES}/release-0.1"), ".");
    for number in 0..40 {
        let image = format!("{}/../../examples/fashion/images/{number:03}.png", env!("CARGO_MANIFEST_DIR"));
        sandbox.copy(image, &format!("photos/{number:03}.png"));
    }
    sandbox.write("photos/020-broken.png", "no picture");
    sandbox
}

/// Another processor may round a number differently, but every other cell must be the same.
#[track_caller]
fn assert_same_table(found: &str, expected: &str) {
    assert_eq!(found.lines().count(), expected.lines().count());
    for (found, expected) in found.split([',', '\n']).zip(expected.split([',', '\n'])) {
        let numbers = found.parse::<f64>().ok().zip(expected.parse::<f64>().ok());
        assert!(numbers.map_or(found == expected, |(a, b)| (a - b).abs() < 0.005), "{found} for {expected}");
    }
}

#[test]
fn its_model_gives_the_same_predictions() {
    let sandbox = released();
    for input in ["photos", "features.npy", "shards"] {
        sandbox.run(&format!("predict default/model.kinlabel {input} --out new"));
        assert_same_table(&sandbox.read("new/predictions.csv"), &sandbox.read("predicted/predictions.csv"));
    }
    // A settings file changes only what it names.
    sandbox.run("predict default/model.kinlabel photos --config partial-settings.toml --out new");
    assert_same_table(&sandbox.read("new/predictions.csv"), &sandbox.read("predicted/predictions.csv"));
    assert!(sandbox.run("predict paper photos --out new").starts_with("41 items in "));
}

#[test]
fn its_settings_are_read_whole_and_its_summary_still_vouches_for_its_predictions() {
    let sandbox = released();
    for preset in ["default", "paper"] {
        sandbox.run(&format!("classify photos --labels labels.csv --config {preset}/settings.toml --out new"));
        // The new file has the old one's lines in their order, and says what that one meant.
        let [old, new] = [preset, "new"].map(|folder| sandbox.read(&format!("{folder}/settings.toml")));
        let mut old_lines = old.lines().filter(|&line| line != "version = 1").peekable();
        let added: Vec<&str> = new.lines().filter(|line| old_lines.next_if_eq(line).is_none()).collect();
        assert_eq!(old_lines.next(), None);
        for implied in ["version = 2", "use_names = \"off\"", "framing = \"checkpoint\"", "find = \"off\""] {
            assert!(added.contains(&implied), "{added:?}");
        }
    }
    sandbox.run("classify features.npy --labels labels.csv --config partial-settings.toml --out new");
    assert!(sandbox.read("new/settings.toml").contains("epochs = 400"));

    // Predictions that the summary does not recognise would be kept as a copy.
    sandbox.run("classify features.npy --labels truth.csv --out default");
    assert!(!sandbox.path("default/predictions-earlier-1.csv").exists());
}

#[test]
fn its_features_lists_and_edges_open_with_their_ids_and_skipped_items() {
    let sandbox = released();
    let predictions = |input: &str| {
        sandbox.run(&format!("classify {input} --labels labels.csv --no-report --out new"));
        sandbox.read("new/predictions.csv")
    };
    let expected = predictions("features.npy");
    assert!(expected.contains("\n019.png,T-shirt,1.0,given,,\n020-broken.png,,,skipped,"), "{expected}");
    for input in ["features.npz", "features.csv", "features.parquet", "features.safetensors", "shards"] {
        assert_eq!(predictions(input), expected, "{input}");
    }
    sandbox.refuses("classify shards/0.npy --labels labels.csv", "1/2");
    // The backbone that made the features passes into the model.
    sandbox.run("predict new/model.kinlabel photos --out newer");

    sandbox.run("graph lists.txt --graph-k 5 --out new.csv");
    assert_eq!(sandbox.read("new.csv"), sandbox.read("edges.csv"));
    assert_eq!(
        predictions("features.npy --edges edges.csv"),
        predictions("features.npy --lists lists.txt --graph reciprocal --graph-k 5")
    );
}

#[test]
fn its_study_gives_the_same_rows() {
    let sandbox = released();
    sandbox.run("evaluate --study study.toml --no-report --out new");
    assert_same_table(&sandbox.read("new/results.csv"), &sandbox.read("evaluated/results.csv"));
}

#[test]
fn the_commands_of_its_docs_run() {
    let sandbox = Sandbox::new(130);
    sandbox.copy(format!("{FIXTURES}/release-0.1/studies"), "studies");
    // A folder with a backbone's name takes its place.
    for name in ["dinov2-base", "swin-base"] {
        sandbox.copy(sandbox.path("tiny"), name);
    }
    sandbox.copy(format!("{FIXTURES}/backbones/siglip2"), "siglip2-base");
    for number in 0..20 {
        let photo = sandbox.path(&format!("photos/{number:03}.png"));
        for folder in ["new-photos", "one-small-folder", &format!("DATA/flowers17/{}", number % 2)] {
            sandbox.copy(&photo, &format!("{folder}/{number}.png"));
        }
    }
    let class = |id: &str| ["red", "blue"][id[..3].parse::<usize>().unwrap() % 2];
    let truth = (0..130).map(|number| format!("{number:03}.png")).map(|id| format!("{id},{}\n", class(&id)));
    sandbox.write("truth.csv", &truth.collect::<String>());
    for shard in 0..2 {
        sandbox.run(&format!("embed photos --shard {shard}/2 --out shards/{shard}.npy"));
    }

    for line in std::fs::read_to_string(format!("{FIXTURES}/release-0.1/commands.txt")).unwrap().lines() {
        let line = line.strip_prefix("kinlabel ").unwrap().replace("/tmp/", "");
        if line.starts_with("review") {
            let mut server = sandbox.command(&line).spawn().unwrap();
            let first_line = BufReader::new(server.stdout.take().unwrap()).lines().next();
            server.kill().and_then(|()| server.wait()).unwrap();
            assert!(first_line.unwrap().unwrap().starts_with("Open http://"));
        } else if line.contains("paper.toml") {
            // This is 42,000 trainings, so here it is only read. `commands.rs` runs a part of the same study.
            sandbox.refuses(&line, "corel5k");
        } else {
            sandbox.run(&line);
        }
        if line.ends_with("first.csv") {
            let answer = |row: &str| row.replacen(",,", &format!(",{},", class(row)), 1) + "\n";
            let answers: String = sandbox.read("first.csv").lines().skip(1).map(answer).collect();
            sandbox.write("first.csv", &format!("id,label,chosen_by\n{answers}"));
        }
    }
}
