//! Orders a list's candidates by their scores.

use crate::data::RankedLists;
use kinlabel_kernels::sheet::Sheet;

#[derive(Default)]
pub struct Sorter {
    keys: Vec<u64>,
    zeros: Vec<u32>,
    candidates: Vec<u32>,
    listed: Vec<bool>,
}

impl Sorter {
    /// Fills `out` with the first candidate, then the others by decreasing `score(place, item)`. Ties keep their order.
    ///
    /// A score and its place share one integer. That rounds scores to about eleven digits, so sums that are equal but
    /// were added in another order still tie.
    pub fn sort(&mut self, candidates: &[u32], score: impl Fn(usize, u32) -> f64, out: &mut [u32]) {
        let places = (candidates.len().next_power_of_two() as u64 - 1).max(0xffff);
        self.keys.resize(candidates.len(), 0);
        self.zeros.resize(candidates.len(), 0);
        // Most scores are often zero, and those need no sorting.
        let (mut positive, mut zeros) = (0, 0);
        for (place, &item) in candidates.iter().enumerate().skip(1) {
            let bits = score(place, item).to_bits();
            (self.keys[positive], self.zeros[zeros]) = (!(bits + places / 2) & !places | place as u64, item);
            (positive, zeros) = (positive + usize::from(bits != 0), zeros + usize::from(bits == 0));
        }
        let kept = positive.min(out.len() - 1);
        if kept < positive {
            self.keys[..positive].select_nth_unstable(kept);
        }
        self.keys[..kept].sort_unstable();
        out[0] = candidates[0];
        let (sorted, rest) = out[1..].split_at_mut(kept);
        sorted.iter_mut().zip(&self.keys).for_each(|(out, key)| *out = candidates[(key & places) as usize]);
        rest.copy_from_slice(&self.zeros[..rest.len()]);
    }

    /// The same over `list` and then, by increasing id, the `further` items that it lacks.
    pub fn sort_with_newcomers(
        &mut self,
        list: &[u32],
        further: impl Iterator<Item = u32>,
        score: impl Fn(usize, u32) -> f64,
        out: &mut [u32],
    ) {
        let mut candidates = self.distinct(list.iter().copied().chain(further));
        candidates[list.len()..].sort_unstable();
        self.sort(&candidates, score, out);
        self.candidates = candidates;
    }

    /// Fusion's first sort: the item's lists one after another, by exact scores, whose differences can be tiny.
    pub fn sort_union(&mut self, inputs: &[RankedLists], item: u32, scores: &Sheet, lane: usize, out: &mut [u32]) {
        let mut candidates = self.distinct(inputs.iter().flat_map(|lists| lists.row(item as usize)).copied());
        candidates[1..].sort_by(|&a, &b| scores.get(b, lane).total_cmp(&scores.get(a, lane)));
        out.copy_from_slice(&candidates[..out.len()]);
        self.candidates = candidates;
    }

    fn distinct(&mut self, items: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut distinct = std::mem::take(&mut self.candidates);
        distinct.clear();
        items.for_each(|item| {
            if self.listed.len() <= item as usize {
                self.listed.resize(item as usize + 1, false);
            }
            if !std::mem::replace(&mut self.listed[item as usize], true) {
                distinct.push(item);
            }
        });
        distinct.iter().for_each(|&item| self.listed[item as usize] = false);
        distinct
    }
}
