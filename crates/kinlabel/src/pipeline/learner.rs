//! The stages that need labels: the classifier, then the refinement.

use std::sync::Arc;

use itertools::Itertools;
use ndarray::{Array2, Axis};

use super::settings::{NodeFeatures, Settings, Switch};
use super::stages::{Lazy, Stages};
use crate::cache::Key;
use crate::classifier::ridge::{self, Opinion, Views};
use crate::classifier::{Classifier, baselines, logistic, network};
use crate::data::{Features, Graph, Labels, Metric, Sparse};
use crate::neighbors::Points;
use crate::refine::{Refiner, put_labels};
use crate::{Result, Run, memory};
use kinlabel_kernels::rows;

/// What the classifier reads.
#[derive(Clone)]
enum Inputs<'s> {
    Ridge(Views),
    Network(Features<'s>, Arc<Graph>),
    Logistic(Features<'s>),
    Centroid(Features<'s>),
    Propagation(Arc<Sparse>, Features<'s>),
}

/// Learns from any labels of one collection, and shares between them all that does not depend on labels.
#[derive(Clone)]
pub struct Learner<'s> {
    settings: &'s Settings,
    inputs: Inputs<'s>,
    pub refiner: Option<Arc<Refiner>>,
    /// For a second opinion beside a classifier other than the ridge.
    witness: Option<Views>,
    /// The items that a fit covers, if not all.
    narrowed: Option<Vec<usize>>,
}

pub struct Fit {
    /// A labelled item has probability 1 for its label.
    pub probabilities: Array2<f32>,
    /// The ridge's opinion of each item, for a learner made [`with_evidence`](Learner::with_evidence).
    pub opinions: Vec<Opinion>,
}

impl<'s> Learner<'s> {
    fn inputs(stages: Stages<'s>) -> Result<Lazy<'s, Inputs<'s>>> {
        let Stages { settings, store, .. } = stages;
        let (features, centred) = (stages.features(), stages.centred());
        Ok(match settings.classifier {
            Classifier::Ridge => stages.views(stages.graph()?, stages.projection()).map(Inputs::Ridge),
            Classifier::Logistic => Lazy::new(features.key, move || {
                Features::from_array(rows::mapped(store.features.view(), rows::normalize)).map(Inputs::Logistic)
            }),
            Classifier::Centroid => centred.map(Inputs::Centroid),
            Classifier::Spreading | Classifier::Poisson => {
                let lists = stages.neighbors(centred.clone(), Metric::Euclidean, settings.baseline.neighbors + 1);
                Lazy::new(lists.key, move || {
                    let (lists, points) = (lists.get()?, centred.get()?);
                    let graph =
                        baselines::gaussian_graph(&lists, &Points::new(&points, Metric::Euclidean).distances(&lists));
                    Ok(Inputs::Propagation(graph.into(), points))
                })
            }
            _ => {
                let layout = stages.projection().filter(|_| settings.node_features == NodeFeatures::Projection);
                let (nodes, graph) = (layout.map_or(features, |layout| layout.map(|layout| layout)), stages.graph()?);
                Lazy::new(Key::new("nodes 1", &(nodes.key, graph.key)), move || {
                    Ok(Inputs::Network(nodes.get()?, graph.get()?))
                })
            }
        })
    }

    /// Names all that a fit depends on but its labels and seed, without computing any of it.
    pub fn key(stages: Stages<'s>) -> Result<Key> {
        let settings = stages.settings;
        let refinement = (settings.refine == Switch::On).then(|| (stages.refiner().key, &settings.refinement));
        let params = (settings.classifier, &settings.ridge, &settings.network, &settings.baseline);
        Ok(Key::new("learner 1", &(Self::inputs(stages)?.key, params, refinement)))
    }

    pub fn new(stages: Stages<'s>) -> Result<Self> {
        let (settings, inputs) = (stages.settings, Self::inputs(stages)?.get()?);
        let refiner = (settings.refine == Switch::On).then(|| stages.refiner().get()).transpose()?;
        Ok(Self { settings, inputs, refiner, witness: None, narrowed: None })
    }

    /// A learner that also has a refiner and the ridge's opinions, from which confidence is judged.
    pub fn with_evidence(stages: Stages<'s>) -> Result<Self> {
        let (learner, settings) = (Self::new(stages)?, stages.settings);
        let witness = || stages.views(stages.smoothing(settings.refinement.neighbors), None).get();
        let witness = (settings.classifier != Classifier::Ridge).then(witness).transpose()?;
        Ok(Self { refiner: Some(stages.refiner().get()?), witness, ..learner })
    }

    /// A learner whose fits cover only these items, which must include every labelled one.
    pub fn narrowed(&self, items: &[usize]) -> Result<Self> {
        let inputs = match &self.inputs {
            Inputs::Ridge(views) => Inputs::Ridge(views.select(items)?),
            other => other.clone(),
        };
        let refiner = self.refiner.as_ref().map(|refiner| refiner.select(items).map(Arc::new)).transpose()?;
        let witness = self.witness.as_ref().map(|views| views.select(items)).transpose()?;
        Ok(Self { settings: self.settings, inputs, refiner, witness, narrowed: Some(items.into()) })
    }

    /// A class without labels gets probability 0.
    pub fn fit(&self, labels: &Labels, seed: u64, run: &Run) -> Result<Fit> {
        let present = labels.members().iter().positions(|members| !members.is_empty()).collect_vec();
        if present.len() == labels.classes().len() {
            return self.fit_all_classes(labels, seed, run);
        }
        let names = (0..labels.items()).map(|item| labels.name(item)).collect_vec();
        let Fit { probabilities: narrow, mut opinions } = self.fit_all_classes(&Labels::new(&names)?, seed, run)?;
        let mut probabilities = Array2::zeros((narrow.nrows(), labels.classes().len()));
        rows::for_each(&mut probabilities, |item, row| {
            present.iter().zip(narrow.row(item)).for_each(|(&class, &value)| row[class] = value)
        });
        opinions.iter_mut().for_each(|opinion| opinion.class = present[opinion.class]);
        Ok(Fit { probabilities, opinions })
    }

    fn fit_all_classes(&self, all: &Labels, seed: u64, run: &Run) -> Result<Fit> {
        let Settings { classifier, baseline, refine, refinement, .. } = self.settings;
        let labels = &self.narrowed.as_ref().map_or_else(|| all.clone(), |items| all.select(items));
        memory::require_room("the probabilities", 16 * labels.items() * labels.classes().len())?;
        let scores = |views| {
            let _task = run.task("train", 0);
            ridge::scores(views, labels, &self.settings.ridge).map(|scores| (ridge::opinions(&scores), scores))
        };
        let mut opinions = self.witness.as_ref().map(scores).transpose()?.unwrap_or_default().0;
        let mut probabilities = match &self.inputs {
            Inputs::Ridge(views) => {
                let own = scores(views)?;
                opinions = own.0;
                baselines::soften(own.1)
            }
            Inputs::Network(nodes, graph) => {
                network::train(*classifier, nodes, graph, all, &self.settings.network, seed, run)?.probabilities()
            }
            Inputs::Logistic(points) => logistic::probabilities(
                points.view(),
                all,
                baseline.logistic_c,
                &run.task("train", logistic::MOST_STEPS),
            )?,
            Inputs::Centroid(points) => baselines::centroid(points.view(), all),
            Inputs::Propagation(graph, points) if *classifier == Classifier::Poisson => {
                baselines::poisson(graph, points.view(), all, baseline)
            }
            Inputs::Propagation(graph, points) => baselines::spreading(graph, points.view(), all, baseline),
        };
        if let Some(items) = self.narrowed.as_ref().filter(|items| items.len() < probabilities.nrows()) {
            probabilities = probabilities.select(Axis(0), items);
        }
        if let Some(refiner) = self.refiner.as_ref().filter(|_| *refine == Switch::On) {
            probabilities = refiner.refine(
                probabilities,
                *classifier == Classifier::Ridge,
                labels,
                &run.task("refine", refinement.rounds),
            )?;
        }
        put_labels(&mut probabilities, labels);
        Ok(Fit { probabilities, opinions })
    }
}
