//! Tiny random checkpoints against their features in transformers. `fixtures/make_backbones.py` makes both.

use std::collections::HashMap;
use std::path::Path;

use itertools::{Itertools, iproduct};
use kinlabel::settings::{EmbedParams, Precision};
use kinlabel::{Cache, Embedder, Error, Image, Run};
use serde_json::json;

use crate::common::{assert_refused, fixture, write};

const CHECKPOINTS: [&str; 9] =
    ["dinov2", "dinov2-swiglu", "dinov2-registers", "siglip", "siglip2", "vit", "swin", "resnet", "resnet-basic"];

fn params(folder: &Path, precision: Precision) -> EmbedParams {
    EmbedParams { backbone: folder.display().to_string(), precision, ..EmbedParams::of_paper() }
}

fn embed(params: &EmbedParams, images: &[Image], threads: usize) -> kinlabel::Result<Vec<Vec<f32>>> {
    let run = Run::default().with_threads(threads.try_into().unwrap())?;
    let mut rows = Vec::new();
    Embedder::new(params, &Cache::default(), &run)?.embed(images, &run, |embedding| {
        rows.push(embedding.unwrap());
        Ok(())
    })?;
    Ok(rows)
}

/// The distance between two vectors, as a fraction of the expected one's length.
fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    let squared_error: f32 = found.iter().zip_eq(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    let squared_length: f32 = expected.iter().map(|value| value * value).sum();
    (squared_error / squared_length).sqrt()
}

#[test]
fn every_family_gives_pytorchs_features_in_every_precision() {
    let expected = std::fs::read(fixture("backbones/expected.json")).unwrap();
    let expected: HashMap<String, Vec<f32>> = serde_json::from_slice(&expected).unwrap();
    let picture = fixture("backbones/picture.png");
    let modes = [(Precision::F32, 0.005), (Precision::Auto, 0.01), (Precision::Int16, 0.01), (Precision::Int8, 0.1)];

    for (name, (precision, tolerance), own_kernels) in iproduct!(CHECKPOINTS, modes, [true, false]) {
        let params = EmbedParams { own_kernels, ..params(&fixture("backbones").join(name), precision) };
        let found = embed(&params, &[Image::File(&picture)], 1).unwrap();
        let error = relative_error(&found[0], &expected[name]);
        assert!(error < tolerance, "{name} in {precision}, own kernels {own_kernels}: off by {error}");
    }
}

#[test]
fn features_depend_on_neither_the_batch_nor_the_threads() {
    let stripes = |seed: u32| (0..3 * 40 * 50).map(|at: u32| (at * (seed + 3) / 7) as u8).collect_vec();
    let pixels = (0..7).map(stripes).collect_vec();
    let images = pixels.iter().map(|rgb| Image::Pixels { width: 40, rgb }).collect_vec();

    for (name, precision) in iproduct!(CHECKPOINTS, [Precision::F32, Precision::Int16, Precision::Int8]) {
        let params = params(&fixture("backbones").join(name), precision);
        let together = embed(&params, &images, 3).unwrap();
        let alone = embed(&params, &images[4..5], 1).unwrap();
        assert_eq!(together[4], alone[0], "{name} in {precision}");
        assert_ne!(together[4], together[5]);
    }
}

#[test]
fn another_architecture_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "config.json", r#"{"model_type": "convnext"}"#);
    assert_refused(embed(&params(folder.path(), Precision::Auto), &[], 1), &["convnext", "not supported"]);
}

#[test]
fn weights_that_do_not_match_the_configuration_are_refused_by_file_and_tensor() {
    let folder = tempfile::tempdir().unwrap();
    let files =
        [("dinov2-swiglu", "config.json"), ("dinov2", "preprocessor_config.json"), ("dinov2", "model.safetensors")];
    for (checkpoint, file) in files {
        std::fs::copy(fixture("backbones").join(checkpoint).join(file), folder.path().join(file)).unwrap();
    }
    let image = Image::Pixels { width: 1, rgb: &[0; 3] };
    assert_refused(
        embed(&params(folder.path(), Precision::F32), &[image], 1),
        &["model.safetensors", "mlp.weights_in"],
    );
}

/// A copy of one of the tiny checkpoints.
fn copy_of(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in std::fs::read_dir(fixture("backbones").join(name)).unwrap().flatten() {
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

#[test]
fn a_fault_in_the_configuration_names_that_file_and_not_the_weights() {
    for (field, value) in
        [("num_attention_heads", json!(5)), ("hidden_size", json!("wide")), ("hidden_act", json!("x"))]
    {
        let folder = copy_of("vit");
        let path = folder.path().join("config.json");
        let mut config: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        config[field] = value;
        std::fs::write(&path, config.to_string()).unwrap();
        let error = embed(&params(folder.path(), Precision::Auto), &[], 1).unwrap_err();
        assert!(matches!(&error, Error::InFile { path: named, .. } if *named == path), "{error}");
    }
}

#[test]
fn sharded_weights_give_the_same_features_and_a_bad_shard_is_named() {
    let folder = copy_of("vit");
    let picture = fixture("backbones/picture.png");
    let features = || embed(&params(folder.path(), Precision::F32), &[Image::File(&picture)], 1);
    let expected = features().unwrap();

    let whole = std::fs::read(folder.path().join("model.safetensors")).unwrap();
    std::fs::remove_file(folder.path().join("model.safetensors")).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&whole).unwrap().tensors();
    let (first, second) = tensors.split_at(tensors.len() / 2);
    let mut weight_map = HashMap::new();
    for (file, part) in [("one.safetensors", first), ("two.safetensors", second)] {
        write(&folder, file, safetensors::serialize(part.iter().cloned(), None).unwrap());
        weight_map.extend(part.iter().map(|(tensor, _)| (tensor, file)));
    }
    let write_index = |index: serde_json::Value| write(&folder, "model.safetensors.index.json", index.to_string());
    write_index(json!({ "metadata": {}, "weight_map": weight_map }));
    assert_eq!(features().unwrap(), expected);

    let shard = write(&folder, "two.safetensors", "cut");
    assert_refused(features(), &["two.safetensors", "damaged"]);
    std::fs::remove_file(shard).unwrap();
    assert_refused(features(), &["has no two.safetensors"]);
    write_index(json!({ "weight_map": { "a": "../one.safetensors" } }));
    assert_refused(features(), &["index.json", "weight_map"]);
}
