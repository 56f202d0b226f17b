//! Centred directions: `unit(unit(f) - m)`, where m is the mean of `unit(f)` over the collection.
//!
//! That takes away a backbone's own scale and offset, so it is also how several views are made to count alike.

use itertools::Itertools;
use kinlabel_kernels::{factor, rows};
use ndarray::{Array1, Array2, s};

use crate::data::{Features, Views};
use crate::{Result, memory};

/// Puts the views of a collection side by side, as one matrix. A single view is left as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Join {
    /// m for each view; none for a single view.
    pub centres: Vec<Array1<f32>>,
}

impl Join {
    pub fn fit(views: &Views) -> Self {
        if views.features().len() == 1 {
            return Self::default();
        }
        Self { centres: views.features().map(|view| factor::mean_row(directions(view).view())).collect() }
    }

    /// The `views` must be as many and as wide as those that it was fitted to.
    pub fn apply<'a>(&self, views: &Views<'a>) -> Result<Features<'a>> {
        if self.centres.is_empty() {
            return Ok(views.first().features.clone());
        }
        let width: usize = views.widths().iter().sum();
        memory::require_room("joining the views", 2 * size_of::<f32>() * views.rows() * width)?;
        let mut joined = Array2::zeros((views.rows(), width));
        let mut first = 0;
        for (view, centre) in views.features().zip_eq(&self.centres) {
            let columns = first..first + view.dimensions();
            first = columns.end;
            joined.slice_mut(s![.., columns]).assign(&centred_on(directions(view), centre));
        }
        Features::from_array(joined)
    }
}

/// The centred directions of one matrix.
pub fn centred(features: &Features) -> Result<Features<'static>> {
    let directions = directions(features);
    let centre = factor::mean_row(directions.view());
    Features::from_array(centred_on(directions, &centre))
}

fn directions(features: &Features) -> Array2<f32> {
    rows::mapped(features.view(), rows::normalize)
}

fn centred_on(mut directions: Array2<f32>, centre: &Array1<f32>) -> Array2<f32> {
    directions -= centre;
    rows::for_each(&mut directions, |_, row| rows::normalize(row));
    directions
}
