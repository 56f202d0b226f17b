//! Orders the candidates of one list by their scores.

/// A key has at least these low bits for the position, so that scores are rounded alike in lists of any usual length.
const MIN_POSITION_MASK: u64 = 0xffff;

/// Working memory for sorting one list after another.
#[derive(Default)]
pub struct Sorter {
    keys: Vec<u64>,
    /// The candidates whose score is zero.
    unscored: Vec<u32>,
    candidates: Vec<u32>,
    /// For each item, false between calls.
    is_candidate: Vec<bool>,
}

impl Sorter {
    /// Fills `out` with the first candidate, then the others by decreasing `score(rank, item)`. Ties keep their order.
    ///
    /// `rank` is the candidate's present position, from 1. No score may be negative. Scores are rounded to about eleven
    /// digits, so sums that are equal but were added in another order still tie.
    pub fn sort(&mut self, candidates: &[u32], score: impl Fn(usize, u32) -> f64, out: &mut [u32]) {
        let position_mask = (candidates.len().next_power_of_two() as u64 - 1).max(MIN_POSITION_MASK);
        self.keys.resize(candidates.len(), 0);
        self.unscored.resize(candidates.len(), 0);

        // Often most scores are zero, and those need no sorting. Writing to both lists spares a branch.
        let mut scored_count = 0;
        let mut unscored_count = 0;
        for (position, &item) in candidates.iter().enumerate().skip(1) {
            let score_bits = score(position + 1, item).to_bits();
            self.keys[scored_count] = key(score_bits, position, position_mask);
            self.unscored[unscored_count] = item;
            scored_count += usize::from(score_bits != 0);
            unscored_count += usize::from(score_bits == 0);
        }

        let kept = scored_count.min(out.len() - 1);
        if kept < scored_count {
            self.keys[..scored_count].select_nth_unstable(kept);
        }
        self.keys[..kept].sort_unstable();

        out[0] = candidates[0];
        let (sorted, rest) = out[1..].split_at_mut(kept);
        for (item, key) in sorted.iter_mut().zip(&self.keys) {
            *item = candidates[(key & position_mask) as usize];
        }
        rest.copy_from_slice(&self.unscored[..rest.len()]);
    }

    /// The same over `list` and then the newcomers: those of `further` that it lacks, by increasing id.
    ///
    /// A newcomer's rank is therefore above the length of `list`.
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

    /// Sorts the union of one query's `lists` by `score(item)`, unrounded, since differences in fusion can be tiny.
    pub fn sort_union<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a [u32]>,
        score: impl Fn(u32) -> f64,
        out: &mut [u32],
    ) {
        let mut candidates = self.distinct(lists.flatten().copied());
        candidates[1..].sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        out.copy_from_slice(&candidates[..out.len()]);
        self.candidates = candidates;
    }

    /// Each of `items` once, in order of first appearance. The result borrows the memory of `self.candidates`.
    fn distinct(&mut self, items: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut distinct = std::mem::take(&mut self.candidates);
        distinct.clear();
        // `items` is a chain, which `for_each` runs as separate loops and `for` cannot.
        items.for_each(|item| {
            let index = item as usize;
            if self.is_candidate.len() <= index {
                self.is_candidate.resize(index + 1, false);
            }
            if !self.is_candidate[index] {
                self.is_candidate[index] = true;
                distinct.push(item);
            }
        });
        for &item in &distinct {
            self.is_candidate[item as usize] = false;
        }
        distinct
    }
}

/// A score and a position in one integer, which orders by decreasing score and then by position.
///
/// Floats that are not negative order as their bits do. The position takes the place of the lowest of those bits.
#[inline(always)]
fn key(score_bits: u64, position: usize, position_mask: u64) -> u64 {
    let rounded = score_bits + position_mask / 2;
    (!rounded & !position_mask) | position as u64
}
