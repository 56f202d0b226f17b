//! The paper's Figure 2: what a GCN learns on the graph of the features, and on that of their projection.

use crate::assess::Trial;
use crate::classifier::{Classifier, network};
use crate::data::{Features, Labels};
use crate::graph::{GraphKind, GraphParams};
use crate::pipeline::collection::Collection;
use crate::pipeline::stages::Store;
use crate::pipeline::{Preset, Projection, Settings};
use crate::report::plot::{self, Panel};
use crate::rerank::Rerank;
use crate::{Result, Run};
use kinlabel_kernels::factor;

/// More points than this would only hide each other.
const MOST_POINTS: usize = 12_000;

pub fn draw(collection: &Collection, like: &Settings, truth: &Labels, trial: &Trial, run: &Run) -> Result<String> {
    let (_task, run, cache) = (run.task("figure", 0), &run.part(), &collection.store.cache);
    let given = collection.row_labels(&truth.keeping(|item| trial.given[item]));
    let mut rows = factor::sample(given.items(), MOST_POINTS);
    rows.extend(given.members().iter().filter_map(|members| members.first()));
    rows.sort_unstable();
    rows.dedup();
    let (store, given) = (Store::new(collection.store.features.select(&rows)?, cache), given.select(&rows));
    let mut settings = Settings { seed: like.seed, network: like.network.clone(), ..Settings::preset(Preset::Paper) };
    (settings.graph, settings.rerank.method) = (GraphParams { kind: GraphKind::Knn, k: None }, Rerank::None);
    let learnt = |projection| {
        let settings = Settings { projection, ..settings.clone() };
        let graph = store.stages(&settings, run).graph()?;
        cache.get_or(crate::cache::Key::new("figure 1", &(graph.key, &given, &settings)), run, || {
            let trained = network::train(
                Classifier::Gcn,
                &store.features,
                &*graph.get()?,
                &given,
                &settings.network,
                settings.seed,
                run,
            )?;
            Store::new(Features::from_array(trained.hidden())?, &Default::default())
                .stages(&settings, run)
                .layout(2)
                .get()
        })
    };
    let panels = [
        Panel { title: "(a) The features", layout: store.stages(&settings, run).layout(2).get()? },
        Panel { title: "(b) A GCN on the graph of the features", layout: learnt(Projection::None)? },
        Panel { title: "(c) A GCN on the graph of their projection", layout: learnt(Projection::Umap)? },
    ];
    Ok(plot::scatter(&panels, &collection.row_labels(truth).select(&rows)))
}
