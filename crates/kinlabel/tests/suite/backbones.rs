use std::collections::HashMap;

use itertools::{Itertools, iproduct};
use kinlabel::settings::{EmbedParams, Precision};
use kinlabel::{Cache, Embedder, Image, Run};

use crate::common::{assert_refused, fixture, write};

const FAMILIES: [&str; 4] = ["dinov2", "vit", "swin", "resnet"];

fn embed(family: &str, precision: Precision, own_kernels: bool, images: &[Image], threads: usize) -> Vec<Vec<f32>> {
    let params =
        EmbedParams { backbone: fixture("backbones").join(family).display().to_string(), precision, own_kernels };
    let (run, mut rows) = (Run::default().with_threads(threads.try_into().unwrap()).unwrap(), Vec::new());
    let take = |row: kinlabel::Embedding| {
        rows.push(row.unwrap());
        Ok(())
    };
    Embedder::new(&params, &Cache::default(), &run).unwrap().embed(images, &run, take).unwrap();
    rows
}

#[test]
fn every_family_gives_pytorchs_features_in_every_precision() {
    let expected: HashMap<String, Vec<f32>> =
        serde_json::from_slice(&std::fs::read(fixture("backbones/expected.json")).unwrap()).unwrap();
    let modes = [(Precision::F32, 0.005), (Precision::Auto, 0.01), (Precision::Int16, 0.01), (Precision::Int8, 0.1)];
    for (family, (precision, tolerance), own_kernels) in iproduct!(FAMILIES, modes, [true, false]) {
        let found = &embed(family, precision, own_kernels, &[Image::File(&fixture("backbones/picture.png"))], 1)[0];
        let error: f32 =
            found.iter().zip_eq(&expected[family]).map(|(found, expected)| (found - expected).powi(2)).sum();
        let error = (error / expected[family].iter().map(|value| value * value).sum::<f32>()).sqrt();
        assert!(error < tolerance, "{family} in {precision}, own kernels {own_kernels}: off by {error}");
    }
}

#[test]
fn features_depend_on_neither_the_batch_nor_the_threads() {
    let pixels =
        (0..7).map(|seed| (0..3 * 40 * 50).map(|at: u32| (at * (seed + 3) / 7) as u8).collect_vec()).collect_vec();
    let images = pixels.iter().map(|rgb| Image::Pixels { width: 40, rgb }).collect_vec();
    for (family, precision) in iproduct!(FAMILIES, [Precision::F32, Precision::Int16, Precision::Int8]) {
        let together = embed(family, precision, true, &images, 3);
        assert_eq!(together[4], embed(family, precision, true, &images[4..5], 1)[0], "{family} in {precision}");
        assert_ne!(together[4], together[5]);
    }
}

#[test]
fn another_architecture_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "config.json", r#"{"model_type": "convnext"}"#);
    let params = EmbedParams { backbone: folder.path().display().to_string(), ..EmbedParams::default() };
    assert_refused(Embedder::new(&params, &Cache::default(), &Run::default()), &["convnext", "not supported"]);
}
