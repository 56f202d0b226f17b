//! Chooses the rows whose checking mends the most errors.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kinlabel_kernels::rows;

use crate::data::{Features, Sparse};

/// An answer also settles a neighbour, by their cosine to this power.
const SETTLING_POWER: i32 = 4;

/// Up to `count` rows, the best `first` and then the others by their expected `errors`. A row that needs no label has
/// none. `averaging` links each of the `points` to its neighbours.
pub fn most_doubtful(
    mut errors: Vec<Option<f32>>,
    first: &[usize],
    points: &Features,
    averaging: &Sparse,
    count: usize,
) -> Vec<usize> {
    // Errors are not negative, so their bits order as they do.
    let entry = |row: usize, errors: f32| (errors.abs().to_bits(), Reverse(row));
    let mut queue: BinaryHeap<_> =
        errors.iter().enumerate().filter_map(|(row, own)| Some(entry(row, (*own)?))).collect();
    let mut first = first.iter().copied();
    let mut chosen = Vec::new();
    while chosen.len() < count {
        let row = match first.next() {
            Some(row) => row,
            None => {
                let Some(earlier @ (_, Reverse(row))) = queue.pop() else { break };
                let Some(own) = errors[row] else { continue };
                // Errors can only fall, so a row whose errors have not is still the best.
                if entry(row, own) < earlier {
                    queue.push(entry(row, own));
                    continue;
                }
                row
            }
        };
        chosen.push(row);
        errors[row] = None;
        for &neighbor in averaging.columns(row) {
            let cosine = rows::dot(points.row(row), points.row(neighbor as usize)).clamp(0.0, 1.0);
            if let Some(own) = &mut errors[neighbor as usize] {
                *own *= 1.0 - cosine.powi(SETTLING_POWER);
            }
        }
    }
    chosen
}
