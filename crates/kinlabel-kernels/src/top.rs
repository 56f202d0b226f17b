//! The k nearest of a stream of candidates.

use crate::dispatch::vectorized;

/// Candidates that are compared with the bound at once, with a bit of a `u32` mask for each.
const CHUNK: usize = u32::BITS as usize;
/// The bound until k candidates have been seen.
const UNBOUNDED: u64 = u64::MAX;

/// A distance and an id in one integer, which orders by distance and then by id. A negative distance counts as 0.
#[inline(always)]
pub fn key(distance: f32, id: u32) -> u64 {
    (u64::from(distance.max(0.0).to_bits()) << u32::BITS) | u64::from(id)
}

/// The id in a [`key`].
pub fn id(key: u64) -> u32 {
    key as u32
}

/// Keeps the `k` smallest [`key`]s. It collects twice as many between selections, which is cheaper than a heap.
#[derive(Clone)]
pub struct Nearest {
    k: usize,
    keys: Vec<u64>,
    bound: u64,
}

impl Nearest {
    /// Starts with no candidates.
    pub fn new(k: usize) -> Self {
        Self { k, keys: Vec::new(), bound: Self::first_bound(k) }
    }

    fn first_bound(k: usize) -> u64 {
        if k == 0 { 0 } else { UNBOUNDED }
    }

    /// No further key at or above this one can be among the nearest.
    pub fn bound(&self) -> u64 {
        self.bound
    }

    /// Offers `distances[i]` for the item `id(i)`.
    #[inline]
    pub fn offer(&mut self, distances: &[f32], id: impl Fn(usize) -> u32) {
        vectorized(
            #[inline(always)]
            || {
                let (chunks, rest) = distances.as_chunks::<CHUNK>();
                for (index, chunk) in chunks.iter().enumerate() {
                    self.offer_chunk(chunk, |at| id(CHUNK * index + at));
                }
                self.offer_chunk(rest, |at| id(CHUNK * chunks.len() + at));
            },
        );
    }

    #[inline(always)]
    fn offer_chunk(&mut self, distances: &[f32], id: impl Fn(usize) -> u32) {
        let mut mask = self.mask_within_bound(distances);
        while mask != 0 {
            let at = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            let key = key(distances[at], id(at));
            if key < self.bound {
                self.keys.push(key);
            }
        }
        // The first selection comes as early as it can: until then every candidate is kept.
        let capacity = if self.bound == UNBOUNDED { self.k } else { 2 * self.k };
        if self.keys.len() >= capacity {
            self.select();
        }
    }

    /// Bit i is set if `distances[i]` is no larger than the bound's distance.
    #[inline(always)]
    fn mask_within_bound(&self, distances: &[f32]) -> u32 {
        // As signed integers, non-negative floats keep their order and negative ones stay below them.
        let distance_bits = (self.bound >> u32::BITS) as u32;
        let limit = distance_bits.min(i32::MAX as u32) as i32;
        let mut mask = 0;
        for (at, distance) in distances.iter().enumerate() {
            mask |= u32::from(distance.to_bits() as i32 <= limit) << at;
        }
        mask
    }

    /// Drops all but the k smallest keys, and makes the largest of those the bound.
    fn select(&mut self) {
        if self.k > 0 && self.keys.len() >= self.k {
            let (_, &mut kth, _) = self.keys.select_nth_unstable(self.k - 1);
            self.bound = kth;
            self.keys.truncate(self.k);
        }
    }

    /// The nearest keys in order. Afterwards it is empty again.
    pub fn take(&mut self) -> std::vec::Drain<'_, u64> {
        self.select();
        self.keys.sort_unstable();
        self.bound = Self::first_bound(self.k);
        self.keys.drain(..)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_nearest_equal_a_full_sort_with_ties_and_after_reuse() {
        let mut random = fastrand::Rng::with_seed(1);
        for k in [0, 1, 7, 40] {
            let mut nearest = Nearest::new(k);
            for count in [300, 5, 32, 33] {
                let distances = (0..count).map(|_| random.u8(..20)).collect_vec();
                let expected = (0..count).sorted_by_key(|&id| distances[id as usize]).take(k).collect_vec();
                nearest.offer(&distances.into_iter().map(f32::from).collect_vec(), |at| at as u32);
                assert_eq!(nearest.take().map(id).collect_vec(), expected, "{k} of {count}");
            }
        }
    }
}
