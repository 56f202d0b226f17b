//! The stages that need labels: the classifier, then the refinement. Every fit is made here.

use std::sync::Arc;

use kinlabel_kernels::rows;
use ndarray::{Array2, Axis};

use super::chain::Chain;
use super::store::Lazy;
use crate::cache::{Key, Stage};
use crate::classifier::ridge::{self, Margin};
use crate::classifier::{Classifier, baselines, logistic, network};
use crate::config::{NodeFeatures, Settings, Switch};
use crate::data::{Classes, Features, Graph, Labels, Metric, Sparse, Supervision};
use crate::naming::{self, NameScores};
use crate::neighbors::Points;
use crate::refine::{Refiner, Start, clamp_labels};
use crate::{Result, Run, memory};

/// Matrices of rows times classes that a fit holds at once.
const MATRICES_IN_A_FIT: usize = 4;
/// Fits run side by side up to this many rows times classes. Above it, one fit keeps every thread busy.
const SIDE_BY_SIDE_UP_TO: usize = 4_000_000;
/// Names with a smaller inverse temperature would change next to nothing, and are left out.
const USELESS_NAMES_BELOW: f32 = 2.0;
/// Many labels leave the refinement little to add, and it then overfits them. So the ridge keeps this much of the weight
/// that the graph has lost in its kernel.
const RIDGE_KEEPS: f32 = 0.55;

/// The chosen classifier, with what it reads.
#[derive(Clone)]
enum Inputs<'s> {
    Ridge(ridge::Inputs),
    Network { nodes: Features<'s>, graph: Arc<Graph> },
    Logistic { directions: Features<'s> },
    Centroid { points: Features<'s> },
    Spreading { graph: Arc<Sparse>, points: Features<'s> },
    Poisson { graph: Arc<Sparse>, points: Features<'s> },
}

/// Learns from any labels of one collection, and shares between them all that does not depend on labels.
#[derive(Clone)]
pub struct Learner<'s> {
    settings: &'s Settings,
    inputs: Inputs<'s>,
    refiner: Option<Arc<Refiner>>,
    /// The confidence reads the ridge's margins, so a ridge runs beside any other classifier.
    second_ridge: Option<ridge::Inputs>,
    /// What the names of the classes say of each row, if they are used.
    names: Option<NameScores>,
    /// The rows that a fit covers, if not all.
    subset: Option<Vec<usize>>,
}

/// What was learnt of each row.
pub struct Fit {
    /// A labelled row has probability 1 for its label.
    pub probabilities: Array2<f32>,
    /// The ridge's best class for each row. Only a learner made [`for_confidence`](Learner::for_confidence) is sure to
    /// have them.
    pub margins: Vec<Margin>,
    /// How the names of the classes were used, if they were.
    pub names: Option<NamesInFit>,
}

/// The scores of the names for the rows of a fit, and the weight that its labels gave them.
pub struct NamesInFit {
    pub scores: NameScores,
    pub inverse_temperature: f32,
}

impl<'s> Learner<'s> {
    /// Runs the stages that the chosen classifier needs. Every fit must be of these `classes`.
    pub fn new(chain: Chain<'s>, classes: &Classes) -> Result<Self> {
        let settings = chain.settings;
        let inputs = Inputs::of(chain)?.get()?;
        let refiner = if settings.refine == Switch::On { Some(chain.refiner().get()?) } else { None };
        let names = chain.name_scores(classes).map(|scores| scores.get()).transpose()?;
        Ok(Self { settings, inputs, refiner, second_ridge: None, names, subset: None })
    }

    /// A learner that always has a [`refiner`](Self::refiner) and margins, from which confidence is judged.
    pub fn for_confidence(chain: Chain<'s>, classes: &Classes) -> Result<Self> {
        let mut learner = Self::new(chain, classes)?;
        if chain.settings.classifier != Classifier::Ridge {
            learner.second_ridge = Some(chain.ridge_inputs(chain.point_graph(), None).get()?);
        }
        learner.refiner = Some(chain.refiner().get()?);
        Ok(learner)
    }

    /// Names all that a fit depends on but its supervision and seed, without computing any of it. A classifier's
    /// settings must be listed here, or `evaluate` will take the trials of other settings from the cache.
    pub fn key(chain: Chain<'s>, classes: &Classes) -> Result<Key> {
        let settings = chain.settings;
        let refiner = (settings.refine == Switch::On).then(|| chain.refiner().key);
        let params = (settings.classifier, &settings.ridge, &settings.network, &settings.baseline);
        let names = chain.name_scores(classes).map(|scores| scores.key);
        Ok(Key::new(Stage::Fit, &(Inputs::of(chain)?.key, params, refiner, names)))
    }

    /// How many of `fits` fits, each of this many rows and classes, should run at once.
    pub fn fits_at_once(fits: usize, rows: usize, classes: usize) -> usize {
        if rows * classes <= SIDE_BY_SIDE_UP_TO { fits.max(1) } else { 1 }
    }

    /// It holds the points and their graph, which the confidence and the model need even if nothing is refined.
    pub fn refiner(&self) -> &Refiner {
        self.refiner.as_ref().expect("this learner refines, or was made for confidence")
    }

    /// What the ridge reads, whether it is the classifier or runs beside it.
    pub fn ridge_inputs(&self) -> &ridge::Inputs {
        match &self.inputs {
            Inputs::Ridge(inputs) => inputs,
            _ => self.second_ridge.as_ref().expect("this learner was made for confidence"),
        }
    }

    /// The convolved points, of unit length.
    pub fn convolved(&self) -> &Features<'static> {
        self.ridge_inputs().convolved.as_ref().expect("the chain convolves the ridge's points")
    }

    /// A learner whose fits cover only these rows, which must include every labelled one.
    pub fn on_subset(&self, rows: &[usize]) -> Result<Self> {
        // Only the ridge gets cheaper with fewer rows. The others run on all, and their result is cut down.
        let inputs = match &self.inputs {
            Inputs::Ridge(inputs) => Inputs::Ridge(inputs.select(rows)?),
            other => other.clone(),
        };
        Ok(Self {
            settings: self.settings,
            inputs,
            refiner: self.refiner.as_ref().map(|refiner| refiner.select(rows).map(Arc::new)).transpose()?,
            second_ridge: self.second_ridge.as_ref().map(|inputs| inputs.select(rows)).transpose()?,
            names: self.names.clone(),
            subset: Some(rows.into()),
        })
    }

    /// Learns from the labels of the rows, from their prior if there is one, and from the names of the classes.
    ///
    /// A class without labels gets probability 0, unless the prior or its name speaks for it.
    pub fn fit(&self, supervision: &Supervision, seed: u64, run: &Run) -> Result<Fit> {
        let Some(scores) = &self.names else { return self.fit_as_told(supervision, seed, run) };
        let labels = &supervision.labels;
        // Only the labels of this fit judge the names, so a cross-validation is a fair test of them too.
        let inverse_temperature = naming::inverse_temperature(scores, labels);
        if inverse_temperature < USELESS_NAMES_BELOW && labels.require_two_classes().is_ok() {
            return self.fit_as_told(supervision, seed, run);
        }
        let cells = labels.items() * labels.classes().len();
        memory::require_room("the probabilities", (MATRICES_IN_A_FIT + 1) * size_of::<f32>() * cells)?;
        let of_names = scores.prior(inverse_temperature);
        let prior = supervision.prior.as_ref().map_or(of_names.clone(), |given| given.and(&of_names));
        let fit = self.fit_as_told(&Supervision { labels: labels.clone(), prior: Some(prior) }, seed, run)?;
        let scores = self.subset.as_ref().map_or_else(|| scores.clone(), |rows| scores.select(rows));
        Ok(Fit { names: Some(NamesInFit { scores, inverse_temperature }), ..fit })
    }

    fn fit_as_told(&self, supervision: &Supervision, seed: u64, run: &Run) -> Result<Fit> {
        // Without a prior, nothing speaks for an empty class, so it is left out of the refinement as well.
        let labels = &supervision.labels;
        let labelled_classes = labels.labelled_classes();
        if supervision.prior.is_some() || labelled_classes.len() == labels.classes().len() {
            return self.classify_and_refine(supervision, seed, run);
        }
        let mut fit = self.classify_and_refine(&labels.without_empty_classes().into(), seed, run)?;
        fit.probabilities = with_every_class(fit.probabilities, labels);
        for margin in &mut fit.margins {
            margin.class = labelled_classes[margin.class];
        }
        Ok(fit)
    }

    fn classify_and_refine(&self, of_all_rows: &Supervision, seed: u64, run: &Run) -> Result<Fit> {
        let of_subset = self.subset.as_ref().map(|rows| of_all_rows.select(rows));
        let supervision = of_subset.as_ref().unwrap_or(of_all_rows);
        let labels = &supervision.labels;
        let cells = labels.items() * labels.classes().len();
        memory::require_room("the probabilities", MATRICES_IN_A_FIT * size_of::<f32>() * cells)?;

        let graph_weight = ridge::graph_weight(&of_all_rows.labels);
        let (start, margins) = match (&self.inputs, &self.second_ridge) {
            (Inputs::Ridge(inputs), _) => {
                let scores = self.run_ridge(inputs, supervision, graph_weight, run)?;
                let margins = ridge::margins(&scores);
                let probabilities = baselines::softmax_of_scores(scores);
                let least_weight = RIDGE_KEEPS * (1.0 - graph_weight);
                (Start { probabilities, leaves_one_out: true, least_weight }, margins)
            }
            (_, second_ridge) => {
                let margins = match second_ridge {
                    Some(inputs) => ridge::margins(&self.run_ridge(inputs, supervision, graph_weight, run)?),
                    None => Vec::new(),
                };
                let probabilities = self.run_other_classifier(of_all_rows, seed, run)?;
                (Start { probabilities, leaves_one_out: false, least_weight: 0.0 }, margins)
            }
        };

        let mut probabilities = match self.settings.refine {
            Switch::On => {
                self.refiner().refine(start, supervision, &run.task("refine", self.settings.refinement.rounds))?
            }
            Switch::Off => start.probabilities,
        };
        clamp_labels(&mut probabilities, labels);
        Ok(Fit { probabilities, margins, names: None })
    }

    fn run_ridge(
        &self,
        inputs: &ridge::Inputs,
        supervision: &Supervision,
        graph_weight: f32,
        run: &Run,
    ) -> Result<Array2<f32>> {
        let _task = run.task("train", 0);
        let mut scores = ridge::scores(inputs, supervision, graph_weight, &self.settings.ridge)?;
        ridge::favour_common_classes(&mut scores, supervision);
        Ok(scores)
    }

    /// Runs a classifier other than the ridge. These know neither of a prior, nor of empty classes, nor of a subset.
    fn run_other_classifier(&self, supervision: &Supervision, seed: u64, run: &Run) -> Result<Array2<f32>> {
        let settings = self.settings;
        let labels = &supervision.labels.without_empty_classes();
        let probabilities = match &self.inputs {
            // With fewer than two labelled classes there is nothing to tell apart, and the prior decides.
            _ if labels.classes().len() < 2 => Array2::ones((labels.items(), labels.classes().len())),
            Inputs::Ridge(_) => unreachable!("the ridge takes the supervision itself"),
            Inputs::Network { nodes, graph } => {
                network::train(settings.classifier, nodes, graph, labels, &settings.network, seed, run)?.probabilities()
            }
            Inputs::Logistic { directions } => {
                let task = run.task("train", logistic::MOST_STEPS);
                logistic::probabilities(directions.view(), labels, settings.baseline.logistic_c, &task)?
            }
            Inputs::Centroid { points } => baselines::centroid(points.view(), labels),
            Inputs::Spreading { graph, points } => {
                baselines::spreading(graph, points.view(), labels, &settings.baseline)
            }
            Inputs::Poisson { graph, points } => baselines::poisson(graph, points.view(), labels, &settings.baseline),
        };
        let mut probabilities = with_every_class(probabilities, &supervision.labels);
        if let Some(prior) = &supervision.prior {
            prior.combine_with(&mut probabilities, &supervision.labels.labelled_classes());
        }
        Ok(match &self.subset {
            Some(rows) => probabilities.select(Axis(0), rows),
            None => probabilities,
        })
    }
}

impl<'s> Inputs<'s> {
    /// The stages that the chosen classifier reads.
    fn of(chain: Chain<'s>) -> Result<Lazy<'s, Self>> {
        Ok(match chain.settings.classifier {
            Classifier::Ridge => chain.ridge_inputs(chain.graph()?, chain.projection()).map(Self::Ridge),
            Classifier::Gcn | Classifier::Sgc | Classifier::Appnp | Classifier::Gat | Classifier::Arma => {
                Self::of_network(chain)?
            }
            Classifier::Logistic => Lazy::new(chain.features().key, move || {
                let directions = rows::mapped(chain.store.features.view(), rows::normalize);
                Ok(Self::Logistic { directions: Features::from_array(directions)? })
            }),
            Classifier::Centroid => chain.centred().map(|points| Self::Centroid { points }),
            Classifier::Spreading => baseline_graph(chain).map(|(graph, points)| Self::Spreading { graph, points }),
            Classifier::Poisson => baseline_graph(chain).map(|(graph, points)| Self::Poisson { graph, points }),
        })
    }

    fn of_network(chain: Chain<'s>) -> Result<Lazy<'s, Self>> {
        let nodes = match (chain.projection(), chain.settings.node_features) {
            (Some(layout), NodeFeatures::Projection) => layout.shortened(),
            _ => chain.features(),
        };
        let graph = chain.graph()?;
        let key = Key::of_data(&(nodes.key, graph.key));
        Ok(Lazy::new(key, move || Ok(Self::Network { nodes: nodes.get()?, graph: graph.get()? })))
    }
}

/// The baselines' own graph, with the points that it was made from.
fn baseline_graph(chain: Chain<'_>) -> Lazy<'_, (Arc<Sparse>, Features<'_>)> {
    let points = chain.centred();
    let lists = chain.neighbors(points.clone(), Metric::Euclidean, chain.settings.baseline.neighbors + 1);
    Lazy::new(lists.key, move || {
        let lists = lists.get()?;
        let points = points.get()?;
        let distances = Points::new(&points, Metric::Euclidean).distances(&lists);
        Ok((Arc::new(baselines::gaussian_graph(&lists, &distances)), points))
    })
}

/// Takes a column for each class that has `labels`, and adds one of zeros for each that has none.
fn with_every_class(probabilities: Array2<f32>, labels: &Labels) -> Array2<f32> {
    if probabilities.ncols() == labels.classes().len() {
        return probabilities;
    }
    let labelled_classes = labels.labelled_classes();
    let mut widened = Array2::zeros((probabilities.nrows(), labels.classes().len()));
    rows::for_each(&mut widened, |row, out| {
        for (&class, &probability) in labelled_classes.iter().zip(probabilities.row(row)) {
            out[class] = probability;
        }
    });
    widened
}
