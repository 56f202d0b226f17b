use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A sparse matrix in compressed rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sparse<T = f32> {
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy + Default> Sparse<T> {
    pub fn from_rows(rows: impl IntoIterator<Item = impl IntoIterator<Item = (u32, T)>>) -> Self {
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for row in rows {
            entries.extend(row);
            offsets.push(entries.0.len());
        }
        Self { offsets, columns: entries.0, values: entries.1 }
    }

    /// The same as [`Self::from_rows`], on every thread.
    pub fn in_parallel<Row: IntoIterator<Item = (u32, T)>>(rows: usize, row: impl Fn(usize) -> Row + Sync) -> Self
    where
        T: Send,
    {
        let part = |first: usize| Self::from_rows((first..rows.min(first + 256)).map(&row));
        let mut whole = Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() };
        for part in (0..rows).into_par_iter().step_by(256).map(part).collect::<Vec<_>>() {
            whole.offsets.extend(part.offsets[1..].iter().map(|offset| offset + whole.columns.len()));
            whole.columns.extend(part.columns);
            whole.values.extend(part.values);
        }
        whole
    }

    /// Sorts `(row, column, value)` entries into rows by counting; a row keeps the order of its entries.
    pub fn from_entries(rows: usize, entries: impl Iterator<Item = (u32, u32, T)> + Clone) -> Self {
        let mut offsets = vec![0; rows + 1];
        entries.clone().for_each(|(row, ..)| offsets[row as usize + 1] += 1);
        (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
        let (mut columns, mut values) = (vec![0; offsets[rows]], vec![T::default(); offsets[rows]]);
        let mut next = offsets.clone();
        entries.for_each(|(row, column, value)| {
            let at = &mut next[row as usize];
            (columns[*at], values[*at]) = (column, value);
            *at += 1;
        });
        Self { offsets, columns, values }
    }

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

    #[inline]
    pub fn columns(&self, row: usize) -> &[u32] {
        &self.columns[self.span(row)]
    }

    #[inline]
    pub fn values(&self, row: usize) -> &[T] {
        &self.values[self.span(row)]
    }

    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, T)> + Clone + '_ {
        self.columns(row).iter().copied().zip(self.values(row).iter().copied())
    }

    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, T)> + Clone + '_ {
        (0..self.rows()).flat_map(|row| self.row(row).map(move |(column, value)| (row as u32, column, value)))
    }

    /// The transpose of a matrix with `columns` columns. Its rows are in order of column.
    pub fn transposed(&self, columns: usize) -> Self {
        Self::from_entries(columns, self.entries().map(|(row, column, value)| (column, row, value)))
    }

    /// The given rows of a square matrix, each in order of column, with the items numbered by their place in `order`.
    /// Columns that are not in `order` are dropped.
    pub fn reordered(&self, order: &[u32]) -> Self {
        let mut place = vec![u32::MAX; self.rows()];
        (0u32..).zip(order).for_each(|(new, &old)| place[old as usize] = new);
        let entries = (0u32..).zip(order).flat_map(|(new, &old)| self.row(old as usize).map(move |entry| (new, entry)));
        let swapped = entries.map(|(row, (column, value))| (place[column as usize], row, value));
        Self::from_entries(order.len(), swapped.filter(|entry| entry.0 != u32::MAX)).transposed(order.len())
    }

    /// Every item of a square matrix, in an order in which neighbours end up close.
    ///
    /// An item follows once several earlier ones link to it, so a cluster is finished before a stray edge leads out.
    pub fn walk(&self) -> Vec<u32> {
        const ENOUGH: u8 = 4;
        let (mut links, mut order) = (vec![0; self.rows()], Vec::with_capacity(self.rows()));
        let (mut waiting, mut next): (Vec<u32>, _) = ((0..self.rows() as u32).rev().collect(), 0);
        while let Some(start) = waiting.pop() {
            if std::mem::replace(&mut links[start as usize], ENOUGH) < ENOUGH {
                order.push(start);
            }
            while let Some(&item) = order.get(next) {
                for &other in self.columns(item as usize) {
                    let count = &mut links[other as usize];
                    if *count < ENOUGH {
                        *count += 1;
                        if *count == ENOUGH { &mut order } else { &mut waiting }.push(other);
                    }
                }
                next += 1;
            }
        }
        order
    }

    /// The same pattern with the values `value(row, column, old value)`.
    pub fn map<U>(&self, mut value: impl FnMut(usize, usize, T) -> U) -> Sparse<U> {
        let mut values = Vec::with_capacity(self.len());
        self.entries().for_each(|(row, column, old)| values.push(value(row as usize, column as usize, old)));
        Sparse { offsets: self.offsets.clone(), columns: self.columns.clone(), values }
    }
}

impl Sparse {
    pub fn row_sums(&self) -> Vec<f32> {
        (0..self.rows()).map(|row| self.values(row).iter().sum()).collect()
    }

    /// Each row scaled to sum to 1: a product with it takes the mean of an item's neighbours.
    pub fn averaging(&self) -> Self {
        let sums = self.row_sums();
        self.map(|row, _, value| value / sums[row])
    }

    /// Entry (i, j) divided by the root of the sums of rows i and j.
    pub fn symmetrically_normalized(&self) -> Self {
        let roots: Vec<f32> = self.row_sums().into_iter().map(f32::sqrt).collect();
        self.map(|row, column, value| if roots[column] > 0.0 { value / roots[row] / roots[column] } else { 0.0 })
    }

    /// A square matrix without a diagonal, plus the identity.
    pub fn with_loops(&self) -> Self {
        let row = |row: usize| itertools::Itertools::merge_by(self.row(row), [(row as u32, 1.0)], |a, b| a.0 <= b.0);
        Self::from_rows((0..self.rows()).map(row))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_walk_has_each_item_once_and_keeps_clusters_together() {
        // Five interleaved cliques, with a stray edge from each item.
        let row =
            |item: u32| (0..200).filter(move |other| other % 5 == item % 5 || other ^ 1 == item).map(|id| (id, ()));
        let order = Sparse::from_rows((0..200).map(row)).walk();
        assert!(order.iter().copied().sorted().eq(0..200));
        let changes = order.iter().tuple_windows().filter(|&(a, b)| a % 5 != b % 5).count();
        assert!(changes < 20, "{changes}");
    }
}
