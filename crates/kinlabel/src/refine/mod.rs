//! The refinement: the unlabelled items teach which directions tell classes apart and which are noise.

mod head;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub(crate) use self::head::Head;
use crate::Result;
use crate::data::{Features, Labels, Sparse};
use crate::error::within;
use crate::run::Task;
use kinlabel_kernels::{rows, sparse};

/// Added to a starting probability, so that the start can rule out no class.
const FLOOR: f32 = 1e-6;

/// The refinement, and the model's head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefineParams {
    /// How often the class means are taken and the items assigned anew.
    pub rounds: usize,
    /// How far the spread within classes is shrunk towards a sphere.
    pub shrinkage: f32,
    /// The factor that turns cosines into log-odds.
    pub sharpness: f32,
    /// The weight of the classifier's own log-probabilities in every round.
    pub anchor: f32,
    /// Neighbours of each item, counting itself, in the graph that smooths the probabilities.
    pub neighbors: usize,
    /// The share of its probabilities that an item takes from its neighbours in every round.
    pub smoothing: f32,
}

impl Default for RefineParams {
    fn default() -> Self {
        Self { rounds: 5, shrinkage: 0.3, sharpness: 30.0, anchor: 0.4, neighbors: 15, smoothing: 0.3 }
    }
}

impl RefineParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("refinement", self, 1..=1000, rounds);
        within!("refinement", self, 2..=1000, neighbors);
        within!("refinement", self, 0.01..=1.0, shrinkage, anchor);
        within!("refinement", self, 0.0..=0.99, smoothing);
        within!("refinement", self, 1.0..=1000.0, sharpness);
        Ok(())
    }
}

/// What the refinement needs that does not depend on labels.
pub(crate) struct Refiner {
    pub points: Features<'static>,
    /// Takes the mean of each item's neighbours.
    pub averaging: Sparse,
    scatter: Array2<f32>,
    params: RefineParams,
}

impl Refiner {
    pub fn new(points: Features<'static>, graph: &Sparse, params: &RefineParams) -> Self {
        Self { scatter: head::scatter(points.view()), points, averaging: graph.averaging(), params: params.clone() }
    }

    /// The same for these items alone.
    pub fn select(&self, items: &[usize]) -> Result<Self> {
        let graph = self.averaging.reordered(&items.iter().map(|&item| item as u32).collect::<Vec<_>>());
        Ok(Self::new(self.points.select(items)?, &graph, &self.params))
    }

    pub fn head(&self, probabilities: &Array2<f32>) -> Head {
        Head::fit(self.points.view(), &self.scatter, probabilities.view(), self.params.shrinkage, self.params.sharpness)
    }

    /// Improves a classifier's probabilities.
    ///
    /// If `held_out`, a labelled item's row in `start` was made without its label. The labels can then show that one
    /// mean a class does not suit this collection, and the start gets as much of the result back as it deserves.
    pub fn refine(&self, start: Array2<f32>, held_out: bool, labels: &Labels, task: &Task) -> Result<Array2<f32>> {
        let RefineParams { rounds, anchor, smoothing, .. } = self.params;
        let anchors = rows::mapped(start.view(), |row| row.iter_mut().for_each(|value| *value = (*value + FLOOR).ln()));
        let (mut own, mut smooth) = (Array2::zeros(start.dim()), start);
        put_labels(&mut smooth, labels);
        for round in 1..=rounds {
            let head = self.head(&smooth);
            head.cosines(self.points.view(), own.view_mut(), |item, row| {
                head.sharpen(row);
                row.iter_mut().zip(rows::row(&anchors, item)).for_each(|(value, start)| *value += anchor * start);
                rows::softmax(row);
                // Subnormal numbers would slow every later product.
                row.iter_mut().for_each(|value| *value += 1e-12);
            });
            let checks = (round == rounds && held_out)
                .then(|| testable(labels).map(|(item, class)| (item, class, own.row(item).to_vec())));
            let checks: Vec<_> = checks.into_iter().flatten().collect();
            put_labels(&mut own, labels);
            sparse::multiply_add(
                &self.averaging,
                smoothing,
                own.view(),
                Some((own.view(), 1.0 - smoothing)),
                smooth.view_mut(),
            );
            let back = start_share(&checks, &anchors);
            rows::for_each(&mut smooth, |item, row| {
                // An item without neighbours has lost their share.
                let scale = (1.0 - back) / ndarray::aview1(row).sum();
                row.iter_mut().for_each(|value| *value *= scale);
                if back > 0.0 {
                    row.iter_mut()
                        .zip(rows::row(&anchors, item))
                        .for_each(|(value, &start)| *value += back * probability(start));
                }
            });
            put_labels(&mut smooth, labels);
            task.advance(1)?;
        }
        Ok(smooth)
    }
}

fn probability(anchor: f32) -> f32 {
    (anchor.exp() - FLOOR).max(0.0)
}

/// The labelled items that are not alone in their class.
fn testable(labels: &Labels) -> impl Iterator<Item = (usize, usize)> {
    let members = labels.members();
    labels.labelled().filter(move |&(_, class)| members[class].len() > 1)
}

/// The mixture of start and refinement with the least squared error on the labels, shrunk towards the refinement.
fn start_share(checks: &[(usize, usize, Vec<f32>)], anchors: &Array2<f32>) -> f32 {
    // As if one more label had spoken wholly for the refinement.
    let (mut gain, mut spread) = (0.0, 2.0);
    for (item, truth, refined) in checks {
        for (class, (&refined, &start)) in refined.iter().zip(rows::row(anchors, *item)).enumerate() {
            let change = f64::from(probability(start) - refined);
            gain += change * f64::from(f32::from(class == *truth) - refined);
            spread += change * change;
        }
    }
    (gain / spread).clamp(0.0, 1.0) as f32
}

pub(crate) fn put_labels(probabilities: &mut Array2<f32>, labels: &Labels) {
    for (item, class) in labels.labelled() {
        probabilities.row_mut(item).fill(0.0);
        probabilities[[item, class]] = 1.0;
    }
}
