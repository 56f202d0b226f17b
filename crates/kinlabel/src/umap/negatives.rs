//! Negative sampling: the random points that repel each point in an epoch.

use kinlabel_kernels::forces::LANES;
use kinlabel_kernels::hash32;

/// The negative samples of each point in an epoch.
pub const SAMPLES_PER_POINT: usize = 16;
/// At most this many points stand for all in an epoch, which keeps them in the inner caches.
const MAX_CANDIDATES: usize = 8192;

/// Draws negative samples in runs of [`LANES`] from a shuffle of the points, so that one load fetches a run.
pub struct NegativeSampler {
    random: fastrand::Rng,
    /// Every point, in a fixed random order.
    shuffled: Vec<usize>,
    /// How many consecutive points of `shuffled` an epoch draws from.
    candidates: usize,
    /// For each axis, the candidates' coordinates. The first [`LANES`] come again at the end, so a run can wrap round.
    coordinates: Vec<Vec<f32>>,
    epoch_seed: u32,
}

impl NegativeSampler {
    /// A sampler with no candidates until [`Self::start_epoch`].
    pub fn new(points: usize, dimensions: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut shuffled: Vec<usize> = (0..points).collect();
        random.shuffle(&mut shuffled);
        let candidates = points.min(MAX_CANDIDATES);
        let coordinates = vec![vec![0.0; candidates + LANES]; dimensions];
        Self { random, shuffled, candidates, coordinates, epoch_seed: 0 }
    }

    /// Chooses new candidates, and gathers their coordinates from `positions`, which has a row for each point.
    pub fn start_epoch(&mut self, positions: &[f32]) {
        let dimensions = self.coordinates.len();
        let first = self.random.usize(..self.shuffled.len());
        let candidates = self.shuffled[first..].iter().chain(&self.shuffled).take(self.candidates);
        for (at, &point) in candidates.cycle().take(self.candidates + LANES).enumerate() {
            for (axis, coordinates) in self.coordinates.iter_mut().enumerate() {
                coordinates[at] = positions[point * dimensions + axis];
            }
        }
        self.epoch_seed = self.random.u32(..);
    }

    /// For each axis, the coordinates of this epoch's candidates.
    #[inline(always)]
    pub fn coordinates(&self) -> &[Vec<f32>] {
        &self.coordinates
    }

    /// Where each run of samples for the pack numbered `pack` starts, among the coordinates.
    #[inline(always)]
    pub fn offsets(&self, pack: usize) -> [usize; SAMPLES_PER_POINT] {
        std::array::from_fn(|sample| {
            let counter = (pack * SAMPLES_PER_POINT + sample) as u32;
            let bits = hash32(self.epoch_seed.wrapping_add(counter));
            // The high half of the product is below `candidates`, without a division.
            ((u64::from(bits) * self.candidates as u64) >> u32::BITS) as usize
        })
    }
}
