//! Fails when a cached stage's output changes while its key stays, since users would then get stale results.
//!
//! `tests/fixtures/stage-outputs.json` has each stage's key for a small input, and a sketch of its output. After raising
//! a version, run `KINLABEL_RECORD_STAGES=1 cargo test stage_versions`. That rewrites only entries whose key is new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use kinlabel_kernels::{random_matrix, rows};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::Job;
use crate::cache::{Cache, Key, Stage};
use crate::classifier::Classifier;
use crate::config::{Command, Preset, Projection, Settings};
use crate::data::{Features, Graph, Labels, Metric, RankedLists, Supervision};
use crate::evaluate::{Trial, figure, trials};
use crate::graph::GraphKind;
use crate::pipeline::{self, Chain, Learner, Store, TextTower, Workspace};
use crate::report::thumbnail;
use crate::rerank::Rerank;
use crate::{Image, Input, Provenance, Run};

const ROWS: usize = 210;
const CLASSES: usize = 3;
/// Other processors round differently, so outputs are compared up to this relative distance.
const TOLERANCE: f32 = 2e-3;

#[derive(Serialize, Deserialize)]
struct Record {
    key: String,
    /// Random projections of the output, whose distances are about those of the outputs.
    sketch: Vec<f32>,
}

fn record(key: Key, output: impl IntoIterator<Item = f32>) -> Record {
    let output = output.into_iter().collect_vec();
    let sketch = random_matrix(8, output.len(), 0).dot(&ndarray::aview1(&output)).to_vec();
    Record { key: key.hex()[..16].into(), sketch }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn features() -> Features<'static> {
    let centres = random_matrix(CLASSES, 20, 1);
    let mut values = 2.0 * random_matrix(ROWS, 20, 2);
    rows::for_each(&mut values, |row, values| ndarray::aview_mut1(values).scaled_add(1.0, &centres.row(row % CLASSES)));
    Features::from_array(values).unwrap()
}

/// The runs are short, because long ones magnify rounding.
fn settings(preset: Preset, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::preset(preset);
    settings.project.epochs = Some(3);
    settings.network.epochs = 3;
    change(&mut settings);
    settings
}

/// Each entry as its distance, so that two which are almost tied may change places.
fn distances(lists: &RankedLists) -> Vec<f32> {
    let features = features();
    let distance = |a: u32, b: u32| rows::squared_distance(features.row(a as usize), features.row(b as usize));
    lists.rows().flat_map(|list| list.iter().map(|&other| distance(list[0], other))).collect()
}

fn adjacency(graph: &Graph) -> Vec<f32> {
    let mut matrix = vec![0.0; ROWS * ROWS];
    for (source, target, weight) in graph.edges() {
        matrix[source as usize * ROWS + target as usize] = weight;
    }
    matrix
}

fn text_backbone() -> Provenance {
    let job = Job::default().option("backbone", fixture("backbones/siglip2").display()).option("precision", "f32");
    job.embedder(None).unwrap().provenance().clone()
}

/// The records of a stage, each with the name of its case.
fn run_stage(stage: Stage) -> Vec<(String, Record)> {
    let run = &Run::default();
    let usual = settings(Preset::Default, |_| {});
    let input = Input::from(features());
    let (listing, _) = Job::default().begin(Command::Classify, &input, run).unwrap();
    // Only a store with a cache names its features by their content.
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(listing, &input, &usual, &Cache::new(&folder), run).unwrap();
    let chain = workspace.chain(&usual, run);
    let truth = Labels::new(&(0..ROWS).map(|row| Some((row % CLASSES).to_string())).collect_vec()).unwrap();
    let truth = Supervision::from(truth);
    let given = truth.keeping(|row| row < 12);
    let classes = truth.labels.declared();
    let picture = fixture("backbones/picture.png");

    let mut records = Vec::new();
    let mut add = |case: &dyn ToString, key, output: Vec<f32>| records.push((case.to_string(), record(key, output)));
    match stage {
        Stage::Embedding => {
            for family in ["dinov2", "dinov2-registers", "siglip", "vit", "swin", "resnet"] {
                let backbone = fixture("backbones").join(family);
                let job = Job::default().option("backbone", backbone.display()).option("precision", "f32");
                let take = |row: crate::Embedding| {
                    add(&family, Key::new(stage, &()), row.unwrap());
                    Ok(())
                };
                job.embedder(None).unwrap().embed(&[Image::File(&picture)], run, take).unwrap();
            }
        }
        Stage::Text => {
            let tower = TextTower::find(&text_backbone(), &usual.embed, &Cache::default(), run).unwrap();
            let features = tower.embed(&["Red Fox".into()], &Cache::default(), run).unwrap();
            add(&"", Key::new(stage, &()), features.into_iter().collect());
        }
        Stage::Sketch => {
            let rgb = (0..3 * 200 * 150).map(|at: u32| (at * 7 / 11) as u8).collect_vec();
            let grey =
                pipeline::grey_picture(&Image::Pixels { width: 200, rgb: &rgb }, &Cache::default(), run).unwrap();
            add(&"", Key::new(stage, &()), grey.into_iter().map(f32::from).collect());
        }
        Stage::Names => {
            let pictures = Features::from_array(random_matrix(ROWS, 32, 3)).unwrap();
            let mut store = Store::new(features(), &Cache::new(&folder));
            store.text_view = Some((pictures, text_backbone()));
            let scores = Chain::new(&store, &usual, run).name_scores(classes).unwrap();
            add(&"", scores.key, scores.get().unwrap().prior(50.0).probabilities().iter().copied().collect());
        }
        Stage::Thumbnail => {
            let jpeg = thumbnail::of(&picture, 24, &Cache::default(), run).unwrap();
            let pixels = image::load_from_memory(&jpeg).unwrap().into_rgb8();
            add(&"", Key::new(stage, &()), pixels.iter().map(|&value| value.into()).collect());
        }
        // An axis may point either way, so the space is judged by the products of its axes and of its points.
        Stage::Space => {
            let space = chain.space().get().unwrap();
            add(
                &"",
                chain.space().key,
                space.axes.dot(&space.axes.t()).into_iter().chain(space.centre.clone()).collect(),
            );
        }
        Stage::Points => add(&"", chain.points().key, gram(&chain.points().get().unwrap())),
        Stage::Convolution => {
            let convolved = chain.convolved(chain.point_graph());
            add(&"", convolved.key, gram(&convolved.get().unwrap()));
        }
        Stage::Centred => add(&"", chain.centred().key, chain.centred().get().unwrap().values().into()),
        Stage::Neighbors => {
            let approximate = settings(Preset::Default, |settings| settings.search.exact_up_to = 10);
            for (case, settings) in [("exact", &usual), ("approximate", &approximate)] {
                let chain = workspace.chain(settings, run);
                let lists = chain.neighbors(chain.features(), Metric::Euclidean, 5);
                add(&case, lists.key, distances(&lists.get().unwrap()));
            }
        }
        Stage::FuzzyGraph => add(&"", chain.point_graph().key, adjacency(&chain.point_graph().get().unwrap())),
        Stage::Layout => {
            // The repulsion grows from nothing, so fewer epochs would hide a change to it.
            let paper = settings(Preset::Paper, |settings| settings.project.epochs = Some(8));
            let map = workspace.chain(&paper, run).map_layout();
            add(&"", map.key, map.get().unwrap().values().into());
        }
        Stage::Rerank => {
            for &method in Rerank::VARIANTS.iter().filter(|&&method| method != Rerank::None) {
                let settings = settings(Preset::Paper, |settings| {
                    settings.projection = Projection::None;
                    settings.rerank =
                        crate::rerank::RerankParams { method, k: 5, depth: Some(10), ..Default::default() };
                    settings.graph.k = Some(5);
                });
                let heads = workspace.chain(&settings, run).heads().unwrap();
                add(&method, heads.key, distances(&heads.get().unwrap()));
            }
        }
        Stage::Graph => {
            for kind in [GraphKind::Knn, GraphKind::Reciprocal] {
                let settings = settings(Preset::Default, |settings| {
                    settings.projection = Projection::None;
                    settings.graph = crate::graph::GraphParams { kind, k: Some(5) };
                });
                let graph = workspace.chain(&settings, run).graph().unwrap();
                add(&kind, graph.key, adjacency(&graph.get().unwrap()));
            }
        }
        Stage::Fit => {
            for &classifier in Classifier::VARIANTS {
                let settings = settings(Preset::Default, |settings| settings.classifier = classifier);
                let chain = workspace.chain(&settings, run);
                let fit = Learner::new(chain, classes).unwrap().fit(&given, 1, run).unwrap();
                add(&classifier, Learner::key(chain, classes).unwrap(), fit.probabilities.into_iter().collect());
            }
        }
        Stage::Trial => {
            let trial = [Trial { repeat: 0, given: (0..ROWS).map(|row| row < 12).collect() }];
            let confusions = trials::run(chain, &workspace.collection, &truth, &trial).unwrap();
            let key = trials::keys(chain, &workspace.collection, &truth, &trial).unwrap()[0];
            add(&"", key, confusions[0].values().map(|&count| count as f32).collect());
        }
        Stage::Figure => {
            let paper = settings(Preset::Paper, |settings| {
                settings.projection = Projection::None;
                settings.rerank.method = Rerank::None;
                settings.graph.k = Some(5);
            });
            let chain = workspace.chain(&paper, run);
            let map = figure::map_of_hidden_layer(chain, &given.labels).unwrap();
            add(&"", figure::key(chain, &given.labels).unwrap(), map.values().into());
        }
    }
    records
}

fn gram(points: &Features) -> Vec<f32> {
    points.view().dot(&points.view().t()).into_iter().collect()
}

#[test]
fn no_stage_changes_its_output_without_its_version() {
    let path = fixture("stage-outputs.json");
    let mut recorded: BTreeMap<String, Record> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let may_record = std::env::var_os("KINLABEL_RECORD_STAGES").is_some();
    let mut faults = Vec::new();
    for &stage in Stage::VARIANTS {
        for (case, found) in run_stage(stage) {
            let name = format!("{stage:?} {case}").trim().to_string();
            match recorded.get(&name) {
                Some(known) if known.key == found.key => {
                    let squared = rows::squared_distance(&known.sketch, &found.sketch);
                    let change = (squared / rows::dot(&known.sketch, &known.sketch)).sqrt();
                    if change.is_nan() || change > TOLERANCE {
                        faults.push(format!("{name}: the output moved by {change}; raise its version in cache/key.rs"));
                    }
                }
                _ if may_record => {
                    recorded.insert(name, found);
                }
                _ => faults.push(format!("{name}: the key is new; run this test with KINLABEL_RECORD_STAGES=1")),
            }
        }
    }
    if may_record {
        let line = |(name, record)| format!("  {name:?}: {}", serde_json::to_string(record).unwrap());
        std::fs::write(&path, format!("{{\n{}\n}}\n", recorded.iter().map(line).join(",\n"))).unwrap();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
