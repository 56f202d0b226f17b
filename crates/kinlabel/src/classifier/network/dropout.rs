//! Dropout, as a hash of each value's position, so that no mask has to be stored for the backward pass.

use kinlabel_kernels::hash32;

/// Sets each value to zero with probability `rate`, and divides the others by `1 - rate`.
#[derive(Clone, Copy)]
pub struct Dropout {
    /// Layers whose dropouts have the same id drop the same values.
    pub id: u32,
    pub rate: f32,
}

impl Dropout {
    /// This dropout's mask in the epoch that has this `seed`. There is none without a seed, as in prediction.
    pub fn mask(self, seed: Option<u32>) -> Option<Mask> {
        if self.rate == 0.0 {
            return None;
        }
        Some(Mask {
            seed: hash32(seed? ^ hash32(self.id)),
            threshold: (f64::from(self.rate) * f64::from(u32::MAX)) as u32,
            scale: 1.0 / (1.0 - self.rate),
        })
    }
}

/// One epoch's draw of a dropout.
#[derive(Clone, Copy)]
pub struct Mask {
    seed: u32,
    /// A value is dropped if its hash is below this.
    threshold: u32,
    scale: f32,
}

impl Mask {
    /// Applies the mask to `values`, which lie in this `row` of their matrix from `first_column` on.
    #[inline(always)]
    pub fn apply(self, row: usize, first_column: usize, values: &mut [f32]) {
        let first_counter = hash32(self.seed ^ row as u32).wrapping_add(first_column as u32);
        for (offset, value) in values.iter_mut().enumerate() {
            let hash = hash32(first_counter.wrapping_add(offset as u32));
            *value *= if hash >= self.threshold { self.scale } else { 0.0 };
        }
    }
}
