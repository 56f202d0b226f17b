//! Sparse matrices in compressed sparse row (CSR) form.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Rows that one thread builds at a time.
const ROWS_PER_TASK: usize = 256;

/// A sparse matrix in compressed rows. It does not record its number of columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>")]
pub struct Sparse<T = f32> {
    /// Row i has the entries from `offsets[i]` up to `offsets[i + 1]`.
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
}

/// A [`Sparse`] as it was stored.
#[derive(Deserialize)]
struct Unchecked<T> {
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T> TryFrom<Unchecked<T>> for Sparse<T> {
    type Error = &'static str;

    fn try_from(Unchecked { offsets, columns, values }: Unchecked<T>) -> Result<Self, Self::Error> {
        if columns.len() != values.len() {
            return Err("a sparse matrix must have a value for each column number");
        }
        let spans_the_entries = offsets.first() == Some(&0) && offsets.last() == Some(&columns.len());
        if !spans_the_entries || !offsets.is_sorted() {
            return Err("the offsets of a sparse matrix must rise from 0 to the number of its entries");
        }
        Ok(Self { offsets, columns, values })
    }
}

impl<T: Copy + Default> Sparse<T> {
    fn without_rows() -> Self {
        Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    /// Takes each row as `(column, value)` entries, and keeps their order.
    pub fn from_rows(rows: impl IntoIterator<Item = impl IntoIterator<Item = (u32, T)>>) -> Self {
        let mut offsets = vec![0];
        // Extending a pair of vectors unzips the entries, and reserves room in both.
        let mut unzipped = (Vec::new(), Vec::new());
        for row in rows {
            unzipped.extend(row);
            offsets.push(unzipped.0.len());
        }
        let (columns, values) = unzipped;
        Self { offsets, columns, values }
    }

    /// The same as [`Self::from_rows`] over `row(0)` to `row(rows - 1)`, on every thread.
    pub fn par_from_rows<Row: IntoIterator<Item = (u32, T)>>(rows: usize, row: impl Fn(usize) -> Row + Sync) -> Self
    where
        T: Send,
    {
        let part_from = |first: usize| Self::from_rows((first..rows.min(first + ROWS_PER_TASK)).map(&row));
        let parts: Vec<Self> = (0..rows).into_par_iter().step_by(ROWS_PER_TASK).map(part_from).collect();
        let mut whole = Self::without_rows();
        for part in parts {
            whole.append(part);
        }
        whole
    }

    fn append(&mut self, below: Self) {
        let start = self.len();
        self.offsets.extend(below.offsets[1..].iter().map(|offset| start + offset));
        self.columns.extend(below.columns);
        self.values.extend(below.values);
    }

    /// Puts `(row, column, value)` entries into rows by a counting sort. A row keeps the order of its entries.
    pub fn from_entries(rows: usize, entries: impl Iterator<Item = (u32, u32, T)> + Clone) -> Self {
        // `entries` is often a `flat_map`, which `for_each` runs as nested loops and `for` cannot.
        let mut offsets = vec![0; rows + 1];
        entries.clone().for_each(|(row, ..)| offsets[row as usize + 1] += 1);
        for row in 0..rows {
            offsets[row + 1] += offsets[row];
        }

        let mut columns = vec![0; offsets[rows]];
        let mut values = vec![T::default(); offsets[rows]];
        let mut next_free = offsets.clone();
        entries.for_each(|(row, column, value)| {
            let at = &mut next_free[row as usize];
            columns[*at] = column;
            values[*at] = value;
            *at += 1;
        });
        Self { offsets, columns, values }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of stored entries.
    #[allow(clippy::len_without_is_empty, reason = "it counts entries, not rows")]
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Where a row's entries lie among all entries.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The columns of a row's entries.
    #[inline]
    pub fn columns(&self, row: usize) -> &[u32] {
        &self.columns[self.span(row)]
    }

    /// The values of a row's entries.
    #[inline]
    pub fn values(&self, row: usize) -> &[T] {
        &self.values[self.span(row)]
    }

    /// A row's `(column, value)` entries.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, T)> + Clone + '_ {
        self.columns(row).iter().copied().zip(self.values(row).iter().copied())
    }

    /// Every `(row, column, value)` entry, row by row.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, T)> + Clone + '_ {
        (0..self.rows()).flat_map(|row| self.row(row).map(move |(column, value)| (row as u32, column, value)))
    }

    /// The transpose of a matrix with `columns` columns. Its rows are in order of column.
    pub fn transposed(&self, columns: usize) -> Self {
        Self::from_entries(columns, self.entries().map(|(row, column, value)| (column, row, value)))
    }

    /// A square matrix with row and column `order[i]` renumbered as i, and each row in order of column.
    /// Rows and columns that are not in `order` are dropped.
    pub fn reordered(&self, order: &[u32]) -> Self {
        const DROPPED: u32 = u32::MAX;
        let mut new_index = vec![DROPPED; self.rows()];
        for (new, &old) in (0..).zip(order) {
            new_index[old as usize] = new;
        }
        // Going by way of the transpose sorts each row.
        let new_index = &new_index;
        let transposed_entries = (0u32..).zip(order).flat_map(|(row, &old_row)| {
            self.row(old_row as usize).map(move |(column, value)| (new_index[column as usize], row, value))
        });
        let kept = transposed_entries.filter(|&(column, ..)| column != DROPPED);
        Self::from_entries(order.len(), kept).transposed(order.len())
    }

    /// Every item of a square matrix, in an order in which neighbours end up close.
    ///
    /// This is a breadth-first search that takes an item only once several earlier ones link to it, so a cluster is
    /// finished before a stray edge leads out of it.
    pub fn locality_order(&self) -> Vec<u32> {
        const LINKS_NEEDED: u8 = 4;
        // For each item, the links to it so far. It stays at `LINKS_NEEDED` once the item is in the order.
        let mut links = vec![0; self.rows()];
        let mut order = Vec::with_capacity(self.rows());
        let mut visited = 0;
        // When the search runs dry, it goes on from the item last linked to, or else from the smallest one left.
        let mut restarts: Vec<u32> = (0..self.rows() as u32).rev().collect();
        while let Some(start) = restarts.pop() {
            if links[start as usize] < LINKS_NEEDED {
                links[start as usize] = LINKS_NEEDED;
                order.push(start);
            }
            while let Some(&item) = order.get(visited) {
                visited += 1;
                for &neighbor in self.columns(item as usize) {
                    let count = &mut links[neighbor as usize];
                    if *count == LINKS_NEEDED {
                        continue;
                    }
                    *count += 1;
                    if *count == LINKS_NEEDED {
                        order.push(neighbor);
                    } else {
                        restarts.push(neighbor);
                    }
                }
            }
        }
        order
    }

    /// The same pattern with the values `value(row, column, old value)`.
    pub fn map<U>(&self, mut value: impl FnMut(usize, usize, T) -> U) -> Sparse<U> {
        let mut values = Vec::with_capacity(self.len());
        for row in 0..self.rows() {
            values.extend(self.row(row).map(|(column, old)| value(row, column as usize, old)));
        }
        Sparse { offsets: self.offsets.clone(), columns: self.columns.clone(), values }
    }
}

/// Operations on the adjacency matrix A of a graph. D is the diagonal matrix of A's row sums.
impl Sparse {
    /// The diagonal of D.
    pub fn row_sums(&self) -> Vec<f32> {
        (0..self.rows()).map(|row| self.values(row).iter().sum()).collect()
    }

    /// D⁻¹ A, whose rows sum to 1: a product with it takes the mean of an item's neighbours.
    pub fn row_normalized(&self) -> Self {
        let sums = self.row_sums();
        self.map(|row, _, value| value / sums[row])
    }

    /// D^(-1/2) A D^(-1/2). An entry that points to an empty row becomes 0.
    pub fn symmetrically_normalized(&self) -> Self {
        let roots: Vec<f32> = self.row_sums().into_iter().map(f32::sqrt).collect();
        self.map(|row, column, value| if roots[column] > 0.0 { value / roots[row] / roots[column] } else { 0.0 })
    }

    /// A + I, for an A without a diagonal. Rows that were in order of column stay so.
    pub fn with_self_loops(&self) -> Self {
        let with_loop = |row: usize| self.row(row).merge_by([(row as u32, 1.0)], |(a, _), (b, _)| a <= b);
        Self::from_rows((0..self.rows()).map(with_loop))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_has_each_item_once_and_keeps_clusters_together() {
        // Five interleaved cliques, with a stray edge from each item.
        let linked = |item: u32, other: u32| other % 5 == item % 5 || other ^ 1 == item;
        let row = |item| (0..200).filter(move |&other| linked(item, other)).map(|other| (other, ()));
        let order = Sparse::from_rows((0..200).map(row)).locality_order();
        assert!(order.iter().copied().sorted().eq(0..200));
        let changes_of_clique = order.iter().tuple_windows().filter(|&(a, b)| a % 5 != b % 5).count();
        assert!(changes_of_clique < 20, "{changes_of_clique}");
    }

    #[test]
    fn reordering_renumbers_sorts_and_drops() {
        let matrix = Sparse::from_rows([vec![(0, 1), (1, 2), (2, 3)], vec![(0, 4)], vec![(0, 5), (1, 6)]]);
        assert_eq!(matrix.reordered(&[2, 0]), Sparse::from_rows([vec![(1, 5)], vec![(0, 3), (1, 1)]]));
    }
}
