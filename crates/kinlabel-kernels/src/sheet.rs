//! Eight sparse vectors side by side, so that one pass over a sparse matrix multiplies all eight.

use bytemuck::{Pod, Zeroable};

use super::vectorized;
use crate::Sparse;

pub const LANES: usize = 8;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Cell(pub [f64; LANES]);

impl Cell {
    #[inline(always)]
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        (0..LANES).for_each(|lane| self.0[lane] += factor * other.0[lane]);
    }
}

/// A dense cell for each item, and a list of the cells in use, through which it is cleared.
#[derive(Default)]
pub struct Sheet {
    cells: Vec<Cell>,
    used: Vec<bool>,
    /// One longer than the items, so that an entry can be written before it is known to be new.
    list: Vec<u32>,
    count: usize,
}

impl Sheet {
    /// Makes this all zeros, over `items` items.
    pub fn reset(&mut self, items: usize) -> &mut Self {
        if self.cells.len() != items {
            *self = Self {
                cells: bytemuck::zeroed_vec(items),
                used: vec![false; items],
                list: vec![0; items + 1],
                count: 0,
            };
        }
        for &item in &self.list[..std::mem::take(&mut self.count)] {
            (self.cells[item as usize], self.used[item as usize]) = (Cell::default(), false);
        }
        self
    }

    /// The items whose cells are in use.
    pub fn items(&self) -> &[u32] {
        &self.list[..self.count]
    }

    #[inline(always)]
    pub fn get(&self, item: u32, lane: usize) -> f64 {
        self.cells[item as usize].0[lane]
    }

    #[inline(always)]
    pub fn cell(&mut self, item: u32) -> &mut Cell {
        self.list[self.count] = item;
        self.count += usize::from(!std::mem::replace(&mut self.used[item as usize], true));
        &mut self.cells[item as usize]
    }

    /// The entries of one lane that are above zero.
    pub fn positive(&self, lane: usize) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.items().iter().map(move |&item| (item, self.get(item, lane))).filter(|entry| entry.1 > 0.0)
    }

    /// Adds row `rows[lane]` of `matrix` to each lane.
    pub fn add_rows(&mut self, matrix: &Sparse<f64>, rows: &[u32]) -> &mut Self {
        for (lane, &row) in rows.iter().enumerate() {
            matrix.row(row as usize).for_each(|(item, value)| self.cell(item).0[lane] += value);
        }
        self
    }

    /// Multiplies each item's cell by its weight.
    pub fn scale(&mut self, weights: &[f64]) -> &mut Self {
        for &item in &self.list[..self.count] {
            self.cells[item as usize].0.iter_mut().for_each(|value| *value *= weights[item as usize]);
        }
        self
    }

    pub fn add(&mut self, other: &Self) -> &mut Self {
        vectorized(
            #[inline(always)]
            || other.items().iter().for_each(|&item| self.cell(item).add_scaled(1.0, &other.cells[item as usize])),
        );
        self
    }

    /// Adds `vectors * matrix`, at a cost in proportion to the entries of the rows that the vectors name.
    pub fn add_product(&mut self, vectors: &Self, matrix: &Sparse<f64>) -> &mut Self {
        self.add_product_by(vectors, |row| (matrix.columns(row), matrix.values(row)))
    }

    /// The same for a matrix whose `row` gives columns and values.
    pub fn add_product_by<'a>(&mut self, vectors: &Self, row: impl Fn(usize) -> (&'a [u32], &'a [f64])) -> &mut Self {
        let Self { cells, used, list, count: total } = self;
        let (cells, mut count) = (&mut cells[..], *total);
        let (used, list) = (&mut used[..cells.len()], &mut list[..]);
        vectorized(
            #[inline(always)]
            || {
                for &source in vectors.items() {
                    let (factors, (columns, values)) = (vectors.cells[source as usize], row(source as usize));
                    for (&column, &value) in columns.iter().zip(values) {
                        cells[column as usize].add_scaled(value, &factors);
                        list[count] = column;
                        count += usize::from(!std::mem::replace(&mut used[column as usize], true));
                    }
                }
            },
        );
        *total = count;
        self
    }

    /// Sets each cell in use to the dot products of the vectors with that item's row of `matrix`.
    pub fn set_to_dots(&mut self, vectors: &Self, matrix: &Sparse<f64>) -> &mut Self {
        let (cells, sources) = (&mut self.cells[..], &vectors.cells[..]);
        vectorized(
            #[inline(always)]
            || {
                for &item in &self.list[..self.count] {
                    let (columns, values) = (matrix.columns(item as usize), matrix.values(item as usize));
                    let ((columns, last_column), (values, last_value)) =
                        (columns.as_chunks::<2>(), values.as_chunks::<2>());
                    // Two sums hide the latency of the additions.
                    let [mut even, mut odd] = [Cell::default(); 2];
                    for (columns, values) in columns.iter().zip(values) {
                        even.add_scaled(values[0], &sources[columns[0] as usize]);
                        odd.add_scaled(values[1], &sources[columns[1] as usize]);
                    }
                    last_column
                        .iter()
                        .zip(last_value)
                        .for_each(|(&column, &value)| even.add_scaled(value, &sources[column as usize]));
                    even.add_scaled(1.0, &odd);
                    cells[item as usize] = even;
                }
            },
        );
        self
    }
}
