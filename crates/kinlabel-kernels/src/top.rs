//! The k nearest of a stream of candidates.

use super::vectorized;

/// A distance and an id in one integer, which orders by distance and then by id.
#[inline(always)]
pub fn key(distance: f32, id: u32) -> u64 {
    u64::from(distance.max(0.0).to_bits()) << 32 | u64::from(id)
}

pub fn id(key: u64) -> u32 {
    key as u32
}

/// Keeps the `k` smallest keys. It lets twice as many gather between selections, which is cheaper than a heap.
#[derive(Clone)]
pub struct Nearest {
    k: usize,
    keys: Vec<u64>,
    bound: u64,
}

impl Nearest {
    pub fn new(k: usize) -> Self {
        Self { k, keys: Vec::new(), bound: if k == 0 { 0 } else { u64::MAX } }
    }

    /// No key at or above this one can be among the nearest.
    pub fn bound(&self) -> u64 {
        self.bound
    }

    /// Offers `distances[i]` for the item `id(i)`.
    #[inline]
    pub fn offer(&mut self, distances: &[f32], id: impl Fn(usize) -> u32) {
        vectorized(
            #[inline(always)]
            || {
                let (chunks, rest) = distances.as_chunks::<32>();
                for (index, chunk) in chunks.iter().enumerate() {
                    self.offer_few(chunk, |at| id(32 * index + at));
                }
                self.offer_few(rest, |at| id(32 * chunks.len() + at));
            },
        );
    }

    #[inline(always)]
    fn offer_few(&mut self, distances: &[f32], id: impl Fn(usize) -> u32) {
        // As signed integers, non-negative floats keep their order and negative ones stay below them.
        let limit = ((self.bound >> 32) as u32).min(i32::MAX as u32) as i32;
        let mut close = 0u32;
        for (at, distance) in distances.iter().enumerate() {
            close |= u32::from(distance.to_bits() as i32 <= limit) << at;
        }
        while close != 0 {
            let at = close.trailing_zeros() as usize;
            close &= close - 1;
            let key = key(distances[at], id(at));
            if key < self.bound {
                self.keys.push(key);
            }
        }
        // The first selection comes as early as it can: until then there is no bound at all.
        if self.keys.len() >= if self.bound == u64::MAX { self.k } else { 2 * self.k } {
            self.select();
        }
    }

    fn select(&mut self) {
        if self.k > 0 && self.keys.len() >= self.k {
            self.bound = *self.keys.select_nth_unstable(self.k - 1).1;
            self.keys.truncate(self.k);
        }
    }

    /// The nearest keys in order. Afterwards it is empty again.
    pub fn take(&mut self) -> std::vec::Drain<'_, u64> {
        self.select();
        self.keys.sort_unstable();
        self.bound = Self::new(self.k).bound;
        self.keys.drain(..)
    }
}
