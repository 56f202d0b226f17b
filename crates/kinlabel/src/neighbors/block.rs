//! Squared distances from a band of queries to a block of candidates, as one matrix product.
//!
//! Two more columns on each side make the product the whole distance:
//!
//! ```text
//! |x - y|² = [x, 1, |x|²] · [-2y, |y|², 1]
//! ```

use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::rows;
use kinlabel_kernels::top::Nearest;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use super::points::Points;

/// The most queries in a band.
pub const BAND_SIZE: usize = 96;
/// The most candidates in a block: a band's distances to them stay in the inner caches.
pub const BLOCK_SIZE: usize = 512;
const EXTRA_COLUMNS: usize = 2;

/// Candidates as `[-2y, |y|², 1]`, packed for products with any number of bands.
pub struct Block {
    packed: Packed,
    ids: Vec<u32>,
}

impl Block {
    /// Takes a row of coordinates for each of `ids`.
    pub fn new(coordinates: ArrayView2<f32>, ids: Vec<u32>) -> Self {
        let dimensions = coordinates.ncols();
        let mut augmented = Array2::ones((ids.len(), dimensions + EXTRA_COLUMNS));
        augmented.slice_mut(s![.., ..dimensions]).zip_mut_with(&coordinates, |out, y| *out = -2.0 * y);
        for index in 0..ids.len() {
            let y = rows::row(coordinates, index);
            augmented[[index, dimensions]] = rows::dot(y, y);
        }
        Self { packed: Packed::new(augmented.t()), ids }
    }

    /// Takes the coordinates from `points`.
    pub fn gather(points: &Points, ids: &[u32]) -> Self {
        let coordinates = points.gather(ids.iter().map(|&id| id as usize));
        Self::new(coordinates.view(), ids.to_vec())
    }

    /// Offers every candidate to a query, given the query's row of [`Band::squared_distances`].
    pub fn offer(&self, squared_distances: &[f32], nearest: &mut Nearest) {
        nearest.offer(squared_distances, |at| self.ids[at]);
    }
}

/// Queries as `[x, 1, |x|²]`, in memory that one band after another can use.
#[derive(Default)]
pub struct Band {
    queries: usize,
    width: usize,
    augmented: Vec<f32>,
    distances: Vec<f32>,
}

impl Band {
    /// Replaces the queries by the given `items` of `points`.
    pub fn load(&mut self, points: &Points, items: impl ExactSizeIterator<Item = u32>) {
        self.queries = items.len();
        self.width = points.dimensions() + EXTRA_COLUMNS;
        self.augmented.resize(self.queries * self.width, 0.0);
        for (item, row) in items.zip(self.augmented.chunks_mut(self.width)) {
            let (x, extra) = row.split_at_mut(points.dimensions());
            points.write(item as usize, x);
            extra.copy_from_slice(&[1.0, rows::dot(x, x)]);
        }
    }

    /// For each query, a row of squared distances to the candidates of `block`.
    pub fn squared_distances(&mut self, block: &Block) -> std::slice::Chunks<'_, f32> {
        let candidates = block.ids.len();
        let count = self.queries * candidates;
        if self.distances.len() < count {
            self.distances.resize(count, 0.0);
        }
        let queries = ArrayView2::from_shape((self.queries, self.width), &self.augmented).expect("sized on loading");
        let out = ArrayViewMut2::from_shape((self.queries, candidates), &mut self.distances).expect("sized above");
        block.packed.multiply(queries, out, false);
        self.distances[..count].chunks(candidates)
    }
}
