//! A sparse matrix in an `.npz` archive, as `scipy.sparse.save_npz` writes it.

use itertools::{Itertools, izip};

use super::npy::Npy;
use super::npz::{Archive, Member};
use crate::error::{invalid, require};
use crate::{Error, Result, memory};

/// The memory that an entry takes while its parts are put together.
const BYTES_PER_ENTRY: usize = 48;

/// A row, a column and the value there.
pub type Entry = (u32, u32, f32);

/// A matrix whose entries still lie in its archive.
pub struct SparseMatrix<'a> {
    archive: &'a Archive<'a>,
    pub rows: usize,
    pub columns: usize,
}

fn damaged() -> Error {
    invalid!("the parts of the sparse matrix do not fit together; save it again with scipy.sparse.save_npz")
}

impl<'a> SparseMatrix<'a> {
    /// The matrix of an archive, if that holds one.
    ///
    /// # Errors
    /// If its shape cannot be read.
    pub fn find(archive: &'a Archive<'a>) -> Result<Option<Self>> {
        if ["format", "shape", "data"].iter().any(|name| archive.member(name).is_none()) {
            return Ok(None);
        }
        match numbers(archive, "shape", |length| length as usize)?[..] {
            [rows, columns] => Ok(Some(Self { archive, rows, columns })),
            _ => Err(invalid!("the sparse array is not a matrix; give it a row for each item")),
        }
    }

    /// The entries, by row and then by column. Those at one place are summed, as SciPy sums them.
    ///
    /// # Errors
    /// If the matrix is damaged, does not fit in memory, or is not in the CSR, CSC or COO format.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let format = self.archive.unpack(part(self.archive, "format")?)?;
        let format = Npy::parse(&format)?.texts()?.concat();
        let values = numbers(self.archive, "data", |value| value as f32)?;
        let (rows, columns) = match format.as_str() {
            "csr" => (self.expanded_pointers(values.len())?, self.indices("indices")?),
            "csc" => (self.indices("indices")?, self.expanded_pointers(values.len())?),
            "coo" => (self.indices("row")?, self.indices("col")?),
            _ => return Err(invalid!("the sparse matrix is in the format {format:?}; save it after .tocsr()")),
        };
        let fit = |indices: &[u32], length: usize| {
            indices.len() == values.len() && indices.iter().all(|&index| (index as usize) < length)
        };
        if !fit(&rows, self.rows) || !fit(&columns, self.columns) {
            return Err(damaged());
        }
        let sorted = izip!(rows, columns, values).sorted_by_key(|&(row, column, _)| (row, column));
        let sum = |a: Entry, b: Entry| if (a.0, a.1) == (b.0, b.1) { Ok((a.0, a.1, a.2 + b.2)) } else { Err((a, b)) };
        Ok(sorted.coalesce(sum).collect())
    }

    fn indices(&self, name: &str) -> Result<Vec<u32>> {
        numbers(self.archive, name, |index| if index < 0.0 { u32::MAX } else { index as u32 })
    }

    /// The row (or in CSC the column) of each entry. `indptr` says where each row's entries start.
    fn expanded_pointers(&self, entries: usize) -> Result<Vec<u32>> {
        let starts = numbers(self.archive, "indptr", |start| start as usize)?;
        if !starts.is_sorted() || starts.last() != Some(&entries) {
            return Err(damaged());
        }
        let lengths = starts.iter().tuple_windows().map(|(start, end)| end - start);
        Ok(lengths.zip(0..).flat_map(|(length, row)| std::iter::repeat_n(row, length)).collect())
    }
}

fn part<'a>(archive: &'a Archive, name: &str) -> Result<&'a Member> {
    archive.member(name).ok_or_else(damaged)
}

fn numbers<T: Send>(archive: &Archive, name: &str, convert: impl Fn(f64) -> T + Sync) -> Result<Vec<T>> {
    let member = part(archive, name)?;
    let count = member.header.shape().into_iter().fold(1, usize::saturating_mul);
    require!(count <= u32::MAX as usize, "the sparse matrix has {count} entries; keep fewer for each item");
    memory::require_room("reading the sparse matrix", BYTES_PER_ENTRY * count)?;
    Npy::parse(&archive.unpack(member)?)?.numbers(convert)
}
