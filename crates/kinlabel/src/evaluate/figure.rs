//! The paper's Figure 2: what a GCN learns on the graph of the features, and on that of their projection.

use kinlabel_kernels::random;

use super::protocol::Trial;
use crate::cache::{Cache, Key, Stage};
use crate::classifier::{Classifier, network};
use crate::config::{Preset, Projection, Settings};
use crate::data::{Features, Labels};
use crate::graph::{GraphKind, GraphParams};
use crate::pipeline::{Chain, Store, Workspace};
use crate::rerank::Rerank;
use crate::{Result, Run};

/// More points than this would only hide each other.
const MOST_POINTS: usize = 12_000;

/// Three maps of the same rows.
pub struct Figure {
    /// Each map with its title.
    pub maps: [(&'static str, Features<'static>); 3],
    /// The true labels of those rows.
    pub labels: Labels,
}

/// The figure for one trial. Of the `chosen` settings it takes only the seed and the training; the rest is the paper's.
pub fn compute(workspace: &Workspace, chosen: &Settings, truth: &Labels, trial: &Trial, run: &Run) -> Result<Figure> {
    let _task = run.task("figure", 0);
    let run = &run.part();
    let given = workspace.collection.labels_by_row(&truth.keeping(|item| trial.given[item]));
    let rows = rows_to_draw(&given);
    let given = given.select(&rows);
    let store = Store::new(workspace.store.features.select(&rows)?, &workspace.store.cache);

    let mut projected =
        Settings { seed: chosen.seed, network: chosen.network.clone(), ..Settings::preset(Preset::Paper) };
    projected.graph = GraphParams { kind: GraphKind::Knn, k: None };
    projected.rerank.method = Rerank::None;
    let unprojected = Settings { projection: Projection::None, ..projected.clone() };
    let [projected, unprojected] = [&projected, &unprojected].map(|settings| Chain::new(&store, settings, run));
    let maps = [
        ("(a) The features", projected.map_layout().get()?),
        ("(b) A GCN on the graph of the features", map_of_hidden_layer(unprojected, &given)?),
        ("(c) A GCN on the graph of their projection", map_of_hidden_layer(projected, &given)?),
    ];
    Ok(Figure { maps, labels: workspace.collection.labels_by_row(truth).select(&rows) })
}

/// A sample, with at least one given label of each class.
fn rows_to_draw(given: &Labels) -> Vec<usize> {
    let mut rows = random::sample(given.items(), MOST_POINTS);
    rows.extend(given.members().iter().filter_map(|members| members.first()));
    rows.sort_unstable();
    rows.dedup();
    rows
}

pub fn key(chain: Chain, given: &Labels) -> Result<Key> {
    // The map's key stands for the versions of the stages that lay out the hidden layer.
    let inputs = (chain.graph()?.key, chain.map_layout().key, given, &chain.settings.network);
    Ok(Key::new(Stage::Figure, &inputs))
}

/// Trains a GCN, and lays out its hidden layer.
pub fn map_of_hidden_layer(chain: Chain, given: &Labels) -> Result<Features<'static>> {
    let Chain { store, settings, run } = chain;
    store.cache.get_or(key(chain, given)?, run, || {
        let graph = chain.graph()?.get()?;
        let gcn =
            network::train(Classifier::Gcn, &store.features, &graph, given, &settings.network, settings.seed, run)?;
        let hidden = Store::new(Features::from_array(gcn.hidden())?, &Cache::default());
        Chain::new(&hidden, settings, run).map_layout().get()
    })
}
