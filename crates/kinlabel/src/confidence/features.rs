//! The features of the calibration: what speaks for a row's predicted class. They mean the same in any collection.

use kinlabel_kernels::rows;
use rayon::prelude::*;

use crate::data::Sparse;
use crate::pipeline::Fit;

const ROWS_PER_TASK: usize = 256;

/// A row's two likeliest classes, and what speaks for the first.
#[derive(Clone, Copy, Debug)]
pub struct CalibrationFeatures {
    pub class: usize,
    pub runner_up: usize,
    /// The weighted fraction of its neighbours that got the same class.
    pub agreement: f32,
    /// The ridge's margin, from -1 to 1. It is negative where the ridge prefers another class.
    pub margin: f32,
    /// How like some labelled class it is, from 0 to 1: the ridge's largest score.
    pub familiarity: f32,
}

impl CalibrationFeatures {
    /// The length of [`Self::vector`].
    pub const COUNT: usize = 4;

    /// Those of each row of a fit. `averaging` takes the mean of a row's neighbours.
    pub fn of_rows(fit: &Fit, averaging: &Sparse) -> Vec<Self> {
        let all_rows = (0..fit.probabilities.nrows()).into_par_iter().with_min_len(ROWS_PER_TASK);
        let top_two: Vec<[usize; 2]> =
            all_rows.clone().map(|row| rows::top_two(rows::row(&fit.probabilities, row))).collect();
        let of_row = |row: usize| {
            let [class, runner_up] = top_two[row];
            let agreeing = averaging.row(row).filter(|&(other, _)| top_two[other as usize][0] == class);
            let ridge = fit.margins[row];
            let margin = if ridge.class == class { ridge.margin } else { -ridge.margin };
            Self {
                class,
                runner_up,
                agreement: agreeing.map(|(_, weight)| weight).sum(),
                margin: margin.clamp(-1.0, 1.0),
                familiarity: ridge.score.clamp(0.0, 1.0),
            }
        };
        all_rows.map(of_row).collect()
    }

    /// With a leading 1 for the intercept.
    pub fn vector(&self) -> [f32; Self::COUNT] {
        [1.0, self.agreement, self.margin, self.familiarity]
    }
}
