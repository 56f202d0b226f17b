//! The right-hand side of a product, laid out in the order in which the tile loop reads it.
//!
//! A *word* is 32 bits: one `f32`, two `i16` or four `i8`. The *depth* of a product is the number of words that each
//! of its sums runs over.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView2, Axis, s};

/// The words in the widest vector, that of AVX-512.
pub const MAX_LANES: usize = 16;
/// The words in a cache line of 64 bytes.
pub const LINE_WORDS: usize = 16;
/// The most words of depth that one pass multiplies: a panel of this depth stays in the inner caches.
const BLOCK_DEPTH: usize = 256;

/// Splits a depth into nearly equal blocks.
pub fn blocks(depth: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let count = depth.div_ceil(BLOCK_DEPTH).max(1);
    let size = depth.div_ceil(count).max(1);
    (0..depth).step_by(size).map(move |start| start..depth.min(start + size))
}

/// The vectors in a row of a tile: as many as leave room for six rows of sums in the registers.
pub const fn tile_vectors(lanes: usize) -> usize {
    let has_32_registers = lanes == MAX_LANES || cfg!(target_arch = "aarch64");
    if has_32_registers { 4 } else { 2 }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; LINE_WORDS]);

/// A matrix of words, cut by depth into blocks, and each block by column into panels one tile wide.
/// Columns are padded with zeros to whole vectors.
#[derive(Default)]
pub struct Panels {
    lines: Vec<CacheLine>,
    pub depth: usize,
    pub columns: usize,
    lanes: usize,
}

impl Panels {
    /// Replaces the content by `matrix` (depth x columns), for vectors of `lanes` words.
    pub fn pack<Word: Pod>(&mut self, matrix: ArrayView2<Word>, lanes: usize) {
        self.depth = matrix.nrows();
        self.columns = matrix.ncols();
        self.lanes = lanes;
        let words = self.depth * self.columns.next_multiple_of(lanes);
        self.lines.resize(words.div_ceil(LINE_WORDS), CacheLine::zeroed());

        let mut unfilled: &mut [Word] = bytemuck::cast_slice_mut(&mut self.lines);
        let tile_width = lanes * tile_vectors(lanes);
        for block in blocks(self.depth) {
            for first in (0..self.columns).step_by(tile_width) {
                let end = self.columns.min(first + tile_width);
                let source = matrix.slice(s![block.clone(), first..end]);
                let width = source.ncols().next_multiple_of(lanes);
                let panel = unfilled.split_off_mut(..block.len() * width).expect("sized above");
                pack_panel(source, panel, width);
            }
        }
    }

    /// The panels of one block, one after another.
    pub fn block(&self, block: &Range<usize>) -> &[u32] {
        let width = self.columns.next_multiple_of(self.lanes);
        &bytemuck::cast_slice(&self.lines)[block.start * width..block.end * width]
    }
}

/// Copies `source` into `panel`, whose rows are `width` words long.
fn pack_panel<Word: Pod>(source: ArrayView2<Word>, panel: &mut [Word], width: usize) {
    if source.ncols() < width {
        panel.fill(Word::zeroed());
    }
    if source.row(0).is_standard_layout() {
        copy_by_row(source, panel, width);
    } else {
        copy_by_column(source, panel, width);
    }
}

fn copy_by_row<Word: Pod>(source: ArrayView2<Word>, panel: &mut [Word], width: usize) {
    let columns = source.ncols();
    for (from, to) in source.rows().into_iter().zip(panel.chunks_exact_mut(width)) {
        to[..columns].copy_from_slice(from.as_slice().expect("rows are contiguous"));
    }
}

fn copy_by_column<Word: Pod>(source: ArrayView2<Word>, panel: &mut [Word], width: usize) {
    // Transposing four columns at once writes whole vectors.
    let mut done = 0;
    while let Some([a, b, c, d]) = four_columns(source, done) {
        for (row, to) in panel.chunks_exact_mut(width).enumerate().take(a.len()) {
            to[done..done + 4].copy_from_slice(&[a[row], b[row], c[row], d[row]]);
        }
        done += 4;
    }
    for column in done..source.ncols() {
        for (&from, to) in source.column(column).iter().zip(panel.chunks_exact_mut(width)) {
            to[column] = from;
        }
    }
}

/// The four columns from `first` on, if there are that many and each is contiguous.
fn four_columns<Word>(source: ArrayView2<'_, Word>, first: usize) -> Option<[&[Word]; 4]> {
    if first + 4 > source.ncols() {
        return None;
    }
    let column = |offset| source.index_axis_move(Axis(1), first + offset).to_slice();
    Some([column(0)?, column(1)?, column(2)?, column(3)?])
}
