//! The labelled points that a model keeps. One mean for each class stops learning after a few labels, and does not suit
//! a class that is several clusters. Kernel regression on these points adds what the means miss.

use kinlabel_kernels::dense::Packed;
use ndarray::{Array2, s};

use crate::Result;
use crate::classifier::ridge::{self, Inputs, Kernel, RidgeParams};
use crate::data::{Features, Labels};

#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    /// A row for each, those of one class together and the classes in order.
    pub points: Array2<f32>,
    /// How many each class has.
    pub counts: Vec<usize>,
    /// A row for each, and a column for each class.
    pub weights: Array2<f32>,
}

/// What the examples say of some points. Each has a row for each point and a column for each class.
pub struct Comparison {
    pub scores: Array2<f32>,
    /// The mean kernel to the two nearest examples of the class; 0 if it has none.
    pub likenesses: Array2<f32>,
}

impl Examples {
    /// Keeps some of the labelled points, and fits the `probabilities` of these `rows`. It needs a label.
    pub fn fit(
        points: &Features<'static>,
        probabilities: &Array2<f32>,
        rows: &[usize],
        labels: &Labels,
        params: &RidgeParams,
    ) -> Result<Option<Self>> {
        let chosen = ridge::choose_centres(labels, params.centres);
        if chosen.is_empty() {
            return Ok(None);
        }
        let members = labels.keeping(|row| chosen.binary_search(&row).is_ok()).members();
        let centres = Inputs::without_graph(points.select(&members.concat())?);
        Ok(Some(Self {
            weights: ridge::regress(&centres, &Inputs::without_graph(points.clone()), rows, probabilities, params)?,
            points: centres.points.view().to_owned(),
            counts: members.iter().map(Vec::len).collect(),
        }))
    }

    pub fn compare(&self, points: &Features<'static>) -> Result<Comparison> {
        let kernel = Kernel::new(&Inputs::without_graph(Features::from_array(self.points.clone())?), 0.0);
        let weights = Packed::new(self.weights.view());
        let classes = self.counts.len();
        let mut both = Array2::zeros((points.items(), 2 * classes));
        kernel.for_bands(&Inputs::without_graph(points.clone()), &mut both, |kernel, mut out| {
            let mut scores = Array2::zeros((kernel.nrows(), classes));
            weights.multiply(kernel, scores.view_mut(), false);
            out.slice_mut(s![.., ..classes]).assign(&scores);
            for (values, likenesses) in kernel.rows().into_iter().zip(out.slice_mut(s![.., classes..]).rows_mut()) {
                let mut values = values.iter().copied();
                for (likeness, &count) in likenesses.into_iter().zip(&self.counts) {
                    *likeness = ridge::mean_of_two_largest(values.by_ref().take(count)).unwrap_or_default();
                }
            }
        });
        Ok(Comparison {
            scores: both.slice(s![.., ..classes]).to_owned(),
            likenesses: both.slice(s![.., classes..]).to_owned(),
        })
    }
}
