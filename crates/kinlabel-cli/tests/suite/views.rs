//! Several backbones, further views, whole pictures and `search`.

use crate::sandbox::{FIXTURES, Sandbox};

/// `reader` is a second backbone, which reads text.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(40);
    sandbox.copy(format!("{FIXTURES}/backbones/siglip2"), "reader");
    sandbox
}

fn results(sandbox: &Sandbox, line: &str) -> (String, Vec<u8>) {
    sandbox.run(&format!("classify {line} --labels labels.csv --no-report --out out"));
    (sandbox.read("out/predictions.csv"), std::fs::read(sandbox.path("out/model.kinlabel")).unwrap())
}

#[test]
fn embedding_first_gives_what_classify_gives_in_every_format_and_in_shards() {
    let sandbox = sandbox();
    sandbox.write("boxes.csv", "id,box\n000.png,2;2;9;9\n007.png,8;4;12;12\n");
    for boxes in ["", "--boxes boxes.csv"] {
        let expected = results(&sandbox, &format!("photos --backbone reader+tiny {boxes}"));
        assert!(sandbox.read("out/summary.json").contains("the class names"));
        assert_eq!(expected.0.contains("8;4;12;12"), !boxes.is_empty());
        for file in ["f.npy", "f.npz", "f.csv", "f.parquet", "f.safetensors"] {
            sandbox.run(&format!("embed photos --backbone reader+tiny {boxes} --out {file}"));
            assert!(results(&sandbox, file) == expected, "{file} {boxes}");
        }
        for shard in 0..3 {
            sandbox.run(&format!(
                "embed photos --backbone reader+tiny {boxes} --shard {shard}/3 --out shards/{shard}.npy"
            ));
        }
        assert!(results(&sandbox, "shards") == expected, "{boxes}");
    }
    sandbox.run("embed photos --backbone reader+tiny --shard 1/3 --out shards/1.npy");
    sandbox.refuses("classify shards --labels labels.csv", "not cropped");
    sandbox.run("embed photos --backbone tiny+reader --boxes boxes.csv --shard 1/3 --out shards/1.npy");
    sandbox.refuses("classify shards --labels labels.csv", "mix backbones");
}

#[test]
fn a_model_of_two_views_takes_images_one_file_or_two() {
    let sandbox = sandbox();
    for backbone in ["reader", "tiny", "reader+tiny", "tiny+reader"] {
        sandbox.run(&format!("embed photos --backbone {backbone} --out {backbone}.npy"));
    }
    results(&sandbox, "reader.npy --view tiny.npy");
    let labels_from = |input: &str| {
        sandbox.run(&format!("predict out {input} --out new"));
        sandbox
            .read("new/predictions.csv")
            .lines()
            .map(|line| line.split(',').nth(1).unwrap().to_string())
            .collect::<Vec<_>>()
    };
    let expected = labels_from("photos");
    assert_eq!(expected[1..], ["red", "blue"].repeat(20));
    for input in
        ["reader+tiny.npy", "reader.npy --view tiny.npy", "photos --view tiny.npy", "photos --backbone ./reader+./tiny"]
    {
        assert_eq!(labels_from(input), expected, "{input}");
    }
    sandbox.refuses("predict out tiny+reader.npy --out new", "other weights");
    sandbox.refuses("predict out reader.npy --out new", "only 32; give the rest with --view");
    sandbox.refuses("embed photos --backbone tiny+./tiny --out twice.npy", "named twice");
}

#[test]
fn the_edges_of_a_picture_count_except_in_the_papers_preset() {
    let sandbox = Sandbox::new(0);
    for (name, edge) in [("a", 0), ("b", 255)] {
        let pixel = |x: u32, y: u32| image::Rgb([if x < 10 { edge } else { 90 }, (4 * y) as u8, 0]);
        image::RgbImage::from_fn(120, 60, pixel).save(sandbox.path(&format!("photos/{name}.png"))).unwrap();
    }
    let are_alike = |options: &str| {
        sandbox.run(&format!("embed photos --backbone tiny --out f.csv {options}"));
        let table = sandbox.read("f.csv");
        let rows: Vec<&str> = table.lines().skip(1).map(|line| line.split_once(',').unwrap().1).collect();
        rows[0] == rows[1]
    };
    assert!(!are_alike(""));
    assert!(are_alike("--preset paper"));
    sandbox.write("old.toml", "version = 1\n");
    assert!(are_alike("--config old.toml"));
}

#[test]
fn search_lists_the_items_like_a_picture_or_a_phrase() {
    let sandbox = sandbox();
    let numbers = |line: &str| -> Vec<u32> {
        let table = sandbox.run(&format!("search {line}"));
        table.strip_prefix("id,score\n").unwrap().lines().map(|line| line[..3].parse().unwrap()).collect()
    };
    let like_red = numbers("photos --backbone tiny --like 004.png -n 19");
    assert!(like_red.len() == 19 && like_red.iter().all(|&number| number % 2 == 0 && number != 4), "{like_red:?}");
    sandbox.run("embed photos --backbone tiny --out tiny.npy");
    assert_eq!(numbers("tiny.npy --like 004 -n 19"), like_red);
    // It has the name of one item, and the content of another.
    sandbox.copy(sandbox.path("photos/005.png"), "elsewhere/004.png");
    assert_eq!(numbers("photos --backbone tiny --like elsewhere/004.png -n 1"), [5]);

    let by_phrase = numbers("photos hare --backbone tiny+reader");
    sandbox.run("embed photos --backbone tiny+reader --out both.npy");
    assert!(by_phrase.len() == 40 && numbers("both.npy hare") == by_phrase);
    sandbox.run("search both.npy hare --out hits.csv");
    assert_eq!(sandbox.read("hits.csv"), sandbox.run("search both.npy hare"));

    sandbox.refuses("search tiny.npy hare", "--backbone siglip2-base");
    sandbox.refuses("search tiny.npy --like missing.png", "no item \"missing.png\"");
    sandbox.refuses("search tiny.npy", "TEXT");
}

#[test]
fn the_classes_come_from_a_file() {
    let sandbox = sandbox();
    sandbox.write("classes.txt", "red\nblue\ngreen\n");
    let summary = sandbox.run("classify photos --backbone reader --classes classes.txt --out out");
    assert!(summary.contains("40 items in 3 classes") && summary.contains("No accuracy estimate"), "{summary}");
    sandbox.refuses("classify photos --backbone tiny --classes classes.txt", "give --labels");
    sandbox.write("classes.txt", "red\ngreen\n");
    sandbox.refuses("classify photos --backbone reader --classes classes.txt --labels labels.csv", "\"blue\"");
}
