//! A sparse accumulator (Gilbert, Moler and Schreiber, 1992) for eight vectors at once.
//!
//! The vectors lie side by side in lanes, so one pass over a sparse matrix multiplies all eight.

use bytemuck::{Pod, Zeroable};

use crate::csr::Sparse;
use crate::dispatch::vectorized;

/// The vectors in an accumulator: as many `f64` values as fill a cache line.
pub const LANES: usize = 8;

/// The value of each vector at one index.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Lanes([f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        for lane in 0..LANES {
            self.0[lane] += factor * other.0[lane];
        }
    }
}

/// [`LANES`] sparse row vectors, stored densely beside a list of the indices that any of them occupies.
///
/// Reading a value takes constant time, and clearing takes time in proportion to the occupied indices.
#[derive(Default)]
pub struct SparseAccumulator {
    values: Vec<Lanes>,
    is_occupied: Vec<bool>,
    /// The first `count` entries are the occupied indices. An index is written after them before it is known to be
    /// new, which spares a branch, so this is one longer than the vectors.
    indices: Vec<u32>,
    count: usize,
}

impl SparseAccumulator {
    /// Makes the vectors all zeros, and `length` long.
    pub fn reset(&mut self, length: usize) {
        if self.values.len() == length {
            self.clear();
            return;
        }
        *self = Self {
            values: bytemuck::zeroed_vec(length),
            is_occupied: vec![false; length],
            indices: vec![0; length + 1],
            count: 0,
        };
    }

    /// Makes the vectors all zeros.
    pub fn clear(&mut self) {
        for &index in &self.indices[..self.count] {
            self.values[index as usize] = Lanes::default();
            self.is_occupied[index as usize] = false;
        }
        self.count = 0;
    }

    /// The indices that were written in any lane, in the order of their first writing.
    pub fn occupied(&self) -> &[u32] {
        &self.indices[..self.count]
    }

    /// One value of one vector.
    #[inline(always)]
    pub fn get(&self, index: u32, lane: usize) -> f64 {
        self.values[index as usize].0[lane]
    }

    /// The same for writing, which occupies the index.
    #[inline(always)]
    pub fn entry(&mut self, index: u32, lane: usize) -> &mut f64 {
        &mut self.occupy(index).0[lane]
    }

    #[inline(always)]
    fn occupy(&mut self, index: u32) -> &mut Lanes {
        let was_occupied = std::mem::replace(&mut self.is_occupied[index as usize], true);
        self.indices[self.count] = index;
        self.count += usize::from(!was_occupied);
        &mut self.values[index as usize]
    }

    /// The `(index, value)` entries of one vector that are above zero.
    pub fn positive(&self, lane: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        let entries = self.occupied().iter().map(move |&index| (index, self.get(index, lane)));
        entries.filter(|&(_, value)| value > 0.0)
    }

    /// Adds row `rows[lane]` of `matrix` to each lane.
    pub fn add_rows(&mut self, matrix: &Sparse<f64>, rows: &[u32]) {
        for (lane, &row) in rows.iter().enumerate() {
            for (column, value) in matrix.row(row as usize) {
                *self.entry(column, lane) += value;
            }
        }
    }

    /// Multiplies the values at each index by that index's weight.
    pub fn scale(&mut self, weights: &[f64]) {
        for &index in &self.indices[..self.count] {
            let weight = weights[index as usize];
            for value in &mut self.values[index as usize].0 {
                *value *= weight;
            }
        }
    }

    /// Adds `other`, lane by lane.
    pub fn add(&mut self, other: &Self) {
        vectorized(
            #[inline(always)]
            || {
                for &index in other.occupied() {
                    self.occupy(index).add_scaled(1.0, &other.values[index as usize]);
                }
            },
        );
    }

    /// Sets this to the entrywise product of `left` and `right`.
    pub fn set_to_entrywise_product(&mut self, left: &Self, right: &Self) {
        self.clear();
        for &index in left.occupied() {
            *self.occupy(index) = Lanes(std::array::from_fn(|lane| left.get(index, lane) * right.get(index, lane)));
        }
    }

    /// Adds `vectors * matrix`, by scattering the row of `matrix` for each index that the vectors occupy.
    pub fn add_product(&mut self, vectors: &Self, matrix: &Sparse<f64>) {
        self.add_product_by(vectors, |row| (matrix.columns(row), matrix.values(row)));
    }

    /// The same for a matrix in any form. `row(i)` gives the columns and the values of its row i.
    pub fn add_product_by<'a>(&mut self, vectors: &Self, row: impl Fn(usize) -> (&'a [u32], &'a [f64])) {
        // This is `occupy` on locals, which stay in registers. Slices of equal length share one bounds check.
        let sums = &mut self.values[..];
        let is_occupied = &mut self.is_occupied[..sums.len()];
        let indices = &mut self.indices[..];
        let mut count = self.count;
        vectorized(
            #[inline(always)]
            || {
                for &source in vectors.occupied() {
                    let factors = vectors.values[source as usize];
                    let (columns, values) = row(source as usize);
                    for (&column, &value) in columns.iter().zip(values) {
                        sums[column as usize].add_scaled(value, &factors);
                        indices[count] = column;
                        let was_occupied = std::mem::replace(&mut is_occupied[column as usize], true);
                        count += usize::from(!was_occupied);
                    }
                }
            },
        );
        self.count = count;
    }

    /// Sets this to `vectors * matrixᵀ` at the indices in `mask`, and to zero elsewhere.
    ///
    /// Each value is the dot product of a vector with a row of `matrix`. An index may be in `mask` several times.
    pub fn set_to_masked_dots(&mut self, mask: impl IntoIterator<Item = u32>, vectors: &Self, matrix: &Sparse<f64>) {
        self.clear();
        for index in mask {
            self.occupy(index);
        }
        let occupied = &self.indices[..self.count];
        let dots = &mut self.values[..];
        let vectors = &vectors.values[..];
        vectorized(
            #[inline(always)]
            || {
                for &index in occupied {
                    let row = index as usize;
                    dots[row] = dot(matrix.columns(row), matrix.values(row), vectors);
                }
            },
        );
    }
}

/// The dot product of one sparse row with each of the `vectors`.
#[inline(always)]
fn dot(columns: &[u32], values: &[f64], vectors: &[Lanes]) -> Lanes {
    let (column_pairs, last_column) = columns.as_chunks::<2>();
    let (value_pairs, last_value) = values.as_chunks::<2>();
    // Two sums hide the latency of the additions.
    let mut even = Lanes::default();
    let mut odd = Lanes::default();
    for (columns, values) in column_pairs.iter().zip(value_pairs) {
        even.add_scaled(values[0], &vectors[columns[0] as usize]);
        odd.add_scaled(values[1], &vectors[columns[1] as usize]);
    }
    if let (&[column], &[value]) = (last_column, last_value) {
        even.add_scaled(value, &vectors[column as usize]);
    }
    even.add_scaled(1.0, &odd);
    even
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use ndarray::ArrayView1;

    use super::*;
    use crate::random_matrix;

    #[test]
    fn products_equal_dense_ones_after_reuse() {
        const SIZE: usize = 21;
        // Small integers keep every sum exact.
        let dense = random_matrix(SIZE, SIZE, 1).mapv(|v| f64::from(2.5 * v).trunc());
        let nonzero = |row: ArrayView1<f64>| (0u32..).zip(row.to_vec()).filter(|&(_, value)| value != 0.0);
        let matrix = Sparse::from_rows(dense.rows().into_iter().map(nonzero));
        let squared = dense.dot(&dense);
        let gram = dense.dot(&dense.t());

        let [mut vectors, mut product, mut dots]: [SparseAccumulator; 3] = Default::default();
        for rows in [&[3, 1, 4, 15, 9, 2, 6, 20][..], &[0, 7]] {
            for accumulator in [&mut vectors, &mut product, &mut dots] {
                accumulator.reset(SIZE);
            }
            vectors.add_rows(&matrix, rows);
            product.add_product(&vectors, &matrix);
            dots.set_to_masked_dots((0..10).chain(5..12), &vectors, &matrix);
            for ((lane, &row), column) in iproduct!(rows.iter().enumerate(), 0..SIZE) {
                let at = [row as usize, column];
                assert_eq!(product.get(column as u32, lane), squared[at]);
                assert_eq!(dots.get(column as u32, lane), if column < 12 { gram[at] } else { 0.0 });
            }
        }
    }
}
