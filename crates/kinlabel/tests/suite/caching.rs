use kinlabel::{Cache, Classification, Features, Job};

use crate::common::{classify, clusters, first_labels, fixture, job};

fn ran(found: &Classification, stage: &str) -> bool {
    found.summary.seconds.contains_key(stage)
}

#[test]
fn other_labels_only_train_and_any_other_change_is_a_miss() {
    let (folder, features) = (tempfile::tempdir().unwrap(), clusters(200, 4, 0.5, 1));
    let run = |options: &str, features: &Features, labels| {
        let job = Job { cache: Cache::new(&folder), ..job(&format!("preset=paper classifier=sgc {options}")) };
        classify(&job, features, &first_labels(200, 4, labels))
    };
    assert!(ran(&run("", &features, 8), "project"));
    let warm = run("", &features, 12);
    assert!(ran(&warm, "train") && !["neighbours", "project", "rerank", "graph"].iter().any(|stage| ran(&warm, stage)));
    let changes = [
        (
            "project",
            "seed=1 dimensions=3 metric=euclidean project.neighbors=9 project.min_dist=0.2 project.epochs=50 prepare=on search.recall=0.9",
        ),
        ("rerank", "projection=none rerank=lhrr rerank-k=20 depth=100 rerank.iterations=1"),
        ("graph", "graph=knn graph-k=20"),
        ("neighbours", "space.components=8 space.whitening=0.1 refinement.neighbors=7"),
    ];
    for (stage, change) in
        changes.into_iter().flat_map(|(stage, changes)| changes.split(' ').map(move |change| (stage, change)))
    {
        assert!(ran(&run(change, &features, 8), stage) && !ran(&run(change, &features, 8), stage), "{change}");
    }
    let mut values = features.values().to_vec();
    values[4000] = values[4000].next_up();
    assert!(ran(&run("", &Features::new(values, 24).unwrap(), 8), "project"));
}

#[test]
fn an_embedding_is_reused_only_for_the_same_image_weights_preprocessing_and_arithmetic() {
    let folder = tempfile::tempdir().unwrap();
    let [model, images, cache] = ["model", "images", "cache"].map(|name| folder.path().join(name));
    [&model, &images].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    for name in ["config.json", "preprocessor_config.json", "model.safetensors"] {
        std::fs::copy(fixture("backbones/dinov2").join(name), model.join(name)).unwrap();
    }
    let paint = |name: &str, shade| {
        image::RgbImage::from_pixel(9, 9, image::Rgb([shade, 9, 9])).save(images.join(name)).unwrap()
    };
    // The entries that are smaller than this only recognise files.
    let count = || {
        walkdir::WalkDir::new(&cache)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file() && entry.metadata().unwrap().len() > 128)
            .count()
    };
    let embedded = |precision: &str| {
        let job = Job { cache: Cache::new(&cache), ..Job::default() }
            .option("backbone", model.display())
            .option("precision", precision);
        let before = count();
        job.embed(&images, None, &folder.path().join("features.npy")).unwrap();
        count() - before
    };
    let edit = |name: &str, change: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        std::fs::write(model.join(name), change(std::fs::read(model.join(name)).unwrap())).unwrap()
    };
    let replace = |name: &str, old: &str, new: &str| {
        edit(name, &|bytes| String::from_utf8(bytes).unwrap().replace(old, new).into())
    };
    paint("a.bmp", 1);
    paint("b.bmp", 2);
    assert_eq!([embedded("f32"), embedded("f32")], [2, 0]);
    paint("c.bmp", 3);
    assert_eq!(embedded("f32"), 1, "a new image");
    paint("a.bmp", 4);
    assert_eq!(embedded("f32"), 1, "an image changed in place");
    replace("preprocessor_config.json", "0.485", "0.5");
    assert_eq!(embedded("f32"), 3, "other preprocessing");
    replace("config.json", "1e-06", "1e-05");
    assert_eq!(embedded("f32"), 3, "another configuration");
    edit("model.safetensors", &|mut bytes| {
        let last = bytes.len() - 4;
        bytes[last] ^= 1;
        bytes
    });
    assert_eq!(embedded("f32"), 3, "other weights");
    #[cfg(target_arch = "x86_64")]
    assert_eq!(embedded("int16"), if is_x86_feature_detected!("avx2") { 3 } else { 0 }, "other arithmetic");
}
