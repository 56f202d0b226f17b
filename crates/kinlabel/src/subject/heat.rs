//! A value for each patch of a frame, and the hottest region among them.

use itertools::{Itertools, iproduct};
use kinlabel_kernels::rows;

use super::patches::Patches;
use crate::data::statistics::median;

/// A Gaussian with a deviation of 0.7 patches.
const BLUR: [f32; 5] = [0.0096, 0.2054, 0.57, 0.2054, 0.0096];
/// A region takes the patches that lie at least this far from the median towards the peak.
const REGION_LEVEL: f32 = 0.4;

/// The values, blurred, so that one odd patch counts for less than several together.
pub struct Heat(Vec<f32>);

impl Heat {
    pub fn new(value: impl Fn(usize) -> f32) -> Self {
        let sharp = (0..Patches::COUNT).map(value).collect_vec();
        let along_rows = blurred(&sharp, |(row, column), step| patch_near(row, column + step));
        Self(blurred(&along_rows, |(row, column), step| patch_near(row + step, column)))
    }

    pub fn at(&self, patch: usize) -> f32 {
        self.0[patch]
    }

    /// The hottest patch.
    pub fn peak(&self) -> usize {
        rows::argmax(&self.0)
    }

    /// How far the peak lies above the median.
    pub fn prominence(&self) -> f32 {
        self.at(self.peak()) - median(self.0.clone())
    }

    /// The x, y, width and height of the hot region around the peak, as fractions of the frame.
    pub fn region(&self) -> [f32; 4] {
        let level = self.at(self.peak()) - (1.0 - REGION_LEVEL) * self.prominence();
        let mut is_inside = [false; Patches::COUNT];
        let mut waiting = vec![self.peak()];
        while let Some(patch) = waiting.pop() {
            if self.at(patch) >= level && !std::mem::replace(&mut is_inside[patch], true) {
                let (row, column) = place(patch);
                let beside = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)];
                waiting.extend(beside.map(|(row, column)| patch_near(row, column)));
            }
        }
        let places = is_inside.iter().positions(|&is_inside| is_inside).map(place).collect_vec();
        let span = |along: fn(&(isize, isize)) -> isize, count: usize| {
            let (first, last) = places.iter().map(along).minmax().into_option().expect("the peak is inside");
            [first, last + 1 - first].map(|patches| patches as f32 / count as f32)
        };
        let [x, width] = span(|&(_, column)| column, Patches::COLUMNS);
        let [y, height] = span(|&(row, _)| row, Patches::ROWS);
        [x, y, width, height]
    }
}

/// A patch's row and column.
fn place(patch: usize) -> (isize, isize) {
    ((patch / Patches::COLUMNS) as isize, (patch % Patches::COLUMNS) as isize)
}

/// The patch at a row and column or, outside the frame, the nearest.
fn patch_near(row: isize, column: isize) -> usize {
    let within = |index: isize, count: usize| index.clamp(0, count as isize - 1) as usize;
    within(row, Patches::ROWS) * Patches::COLUMNS + within(column, Patches::COLUMNS)
}

/// `stepped` gives the patch that lies some steps from a place, along the axis that is blurred.
fn blurred(values: &[f32], stepped: impl Fn((isize, isize), isize) -> usize) -> Vec<f32> {
    let first_step = -(BLUR.len() as isize / 2);
    let around = |place| (first_step..).zip(BLUR).map(|(step, weight)| weight * values[stepped(place, step)]).sum();
    iproduct!(0..Patches::ROWS as isize, 0..Patches::COLUMNS as isize).map(around).collect()
}
