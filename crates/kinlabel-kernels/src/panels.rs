//! The right-hand side of a product, laid out in the order in which the tile loop reads it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use ndarray::{ArrayView2, s};

/// The most words of depth that one pass multiplies: a panel of this depth stays in the inner caches.
const BLOCK_DEPTH: usize = 256;

/// Splits a depth into nearly equal blocks.
pub fn blocks(depth: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let size = depth.div_ceil(depth.div_ceil(BLOCK_DEPTH).max(1)).max(1);
    (0..depth).step_by(size).map(move |start| start..depth.min(start + size))
}

/// The vectors in a row of a tile: as many as leave room for six rows of sums in the registers.
pub const fn tile_vectors(lanes: usize) -> usize {
    if lanes == 16 || cfg!(target_arch = "aarch64") { 4 } else { 2 }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; 16]);

/// A matrix of 32-bit words, cut by depth into blocks, and each block by column into panels one tile wide.
/// A word holds one `f32`, two `i16` or four `i8`. Columns are padded with zeros to whole vectors.
#[derive(Default)]
pub struct Panels {
    lines: Vec<CacheLine>,
    pub depth: usize,
    pub columns: usize,
    pub lanes: usize,
}

impl Panels {
    /// Replaces the content by `matrix` (depth x columns), for vectors of `lanes` words.
    pub fn pack<Word: Pod>(&mut self, matrix: ArrayView2<Word>, lanes: usize) {
        (self.depth, self.columns, self.lanes) = (matrix.nrows(), matrix.ncols(), lanes);
        let words = self.depth * self.columns.next_multiple_of(lanes);
        self.lines.resize(words.div_ceil(16), CacheLine::zeroed());
        let mut unfilled: &mut [Word] = bytemuck::cast_slice_mut(&mut self.lines);
        let tile_width = lanes * tile_vectors(lanes);
        for block in blocks(self.depth) {
            for first in (0..self.columns).step_by(tile_width) {
                let source = matrix.slice(s![block.clone(), first..self.columns.min(first + tile_width)]);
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

fn pack_panel<Word: Pod>(source: ArrayView2<Word>, panel: &mut [Word], width: usize) {
    let columns = source.ncols();
    if columns < width {
        panel.fill(Word::zeroed());
    }
    if source.row(0).is_standard_layout() {
        for (from, to) in source.rows().into_iter().zip(panel.chunks_exact_mut(width)) {
            to[..columns].copy_from_slice(from.as_slice().expect("rows are contiguous"));
        }
        return;
    }
    // Transposing four columns at once writes whole vectors.
    let mut done = 0;
    while let Some([a, b, c, d]) = four_columns(&source, done) {
        for (step, to) in panel.chunks_exact_mut(width).enumerate().take(a.len()) {
            to[done..done + 4].copy_from_slice(&[a[step], b[step], c[step], d[step]]);
        }
        done += 4;
    }
    for column in done..columns {
        source.column(column).iter().zip(panel.chunks_exact_mut(width)).for_each(|(&from, to)| to[column] = from);
    }
}

fn four_columns<'a, Word>(source: &ArrayView2<'a, Word>, first: usize) -> Option<[&'a [Word]; 4]> {
    let column = |offset| source.index_axis_move(ndarray::Axis(1), first + offset).to_slice();
    if first + 4 <= source.ncols() { Some([column(0)?, column(1)?, column(2)?, column(3)?]) } else { None }
}
