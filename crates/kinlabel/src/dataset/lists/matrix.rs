//! Ranked lists from a square matrix of distances or similarities.

use itertools::Itertools;
use rayon::prelude::*;

use crate::Result;
use crate::data::{RankedLists, limits};
use crate::error::{check_limit, require};

/// The leading rows, from which the kind of matrix is judged.
const SAMPLE_ROWS: usize = 50;
/// More than this percentage of those rows must have their best value on the diagonal.
const DIAGONAL_PERCENT: usize = 80;
/// The longest lists that are made of a matrix.
const MAX_DEPTH: usize = 4000;
/// The bits of a [`sort_key`] that hold the item.
const ITEM_BITS: u64 = 0xffff;
const SIGN_BIT: u64 = 1 << 63;

const _: () = assert!(limits::MATRIX_ITEMS as u64 <= ITEM_BITS);

#[derive(Clone, Copy)]
enum Kind {
    Distances,
    Similarities,
}

impl Kind {
    /// `value` on a scale where smaller is nearer.
    fn distance(self, value: f64) -> f64 {
        match self {
            Self::Distances => value,
            Self::Similarities => -value,
        }
    }

    /// Whether most items of the `sample` are as near to themselves as to any other.
    fn fits(self, sample: &[Vec<f64>]) -> bool {
        let mut fitting = 0;
        for (item, row) in sample.iter().enumerate() {
            let own = self.distance(row[item]);
            if row.iter().all(|&value| self.distance(value) >= own) {
                fitting += 1;
            }
        }
        100 * fitting > DIAGONAL_PERCENT * sample.len()
    }
}

pub(super) fn check_size(items: usize) -> Result<()> {
    check_limit("rows of a matrix", items, limits::MATRIX_ITEMS, "use ranked lists")
}

/// Ranks the rows of a square array, if its diagonal shows it to hold distances or similarities.
pub(super) fn rank(items: usize, read_row: impl Fn(usize) -> Result<Vec<f64>> + Sync) -> Result<Option<RankedLists>> {
    let sample: Vec<Vec<f64>> = (0..items.min(SAMPLE_ROWS)).map(&read_row).try_collect()?;
    // Lists of full depth are square too, but each starts with its own item.
    let holds_lists = items > 1 && sample.iter().enumerate().all(|(item, row)| row[0] == item as f64);
    if holds_lists {
        return Ok(None);
    }
    let Some(kind) = [Kind::Distances, Kind::Similarities].into_iter().find(|kind| kind.fits(&sample)) else {
        return Ok(None);
    };
    check_size(items)?;
    let lists = (0..items).into_par_iter().map(|item| rank_row(item, &read_row(item)?, kind));
    let lists: Vec<Vec<u32>> = lists.collect::<Result<_>>()?;
    RankedLists::new(lists.concat(), items.min(MAX_DEPTH)).map(Some)
}

fn rank_row(item: usize, row: &[f64], kind: Kind) -> Result<Vec<u32>> {
    let holds_nan = row.iter().any(|value| value.is_nan());
    require!(!holds_nan, "row {item} (counting from 0) of the matrix holds NaN; correct it");
    let keys = row.iter().enumerate().map(|(other, &value)| sort_key(kind.distance(value), other));
    Ok(keys.sorted_unstable().take(MAX_DEPTH).map(|key| (key & ITEM_BITS) as u32).collect())
}

/// An integer that sorts by distance and then by item. The item takes the place of the distance's last bits, since
/// plain integers sort faster than pairs.
fn sort_key(distance: f64, item: usize) -> u64 {
    // Adding zero turns -0 into +0.
    let bits = (distance + 0.0).to_bits();
    // Negative floats come first, and their bits run in reverse order.
    let ordered = if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits };
    (ordered & !ITEM_BITS) | item as u64
}
