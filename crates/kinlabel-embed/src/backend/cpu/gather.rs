//! Reads an operand one row at a time, gathering and normalising on the way.

use kinlabel_kernels::linear::InputRows;
use kinlabel_kernels::rows::LayerNorm;
use ndarray::ArrayView2;

use crate::program::{Operand, PADDING};

/// An operand together with the content of its value.
pub struct OperandRows<'a> {
    operand: &'a Operand,
    source: &'a [f32],
    columns: usize,
}

impl<'a> OperandRows<'a> {
    pub fn new(operand: &'a Operand, source: ArrayView2<'a, f32>) -> Self {
        Self { operand, source: source.to_slice().expect("standard layout"), columns: source.ncols() }
    }

    fn source_rows(&self, first: u32, count: usize) -> &[f32] {
        &self.source[first as usize * self.columns..][..count * self.columns]
    }

    /// Replaces `out` by the listed rows. Consecutive rows are copied in one piece.
    fn gather(&self, indices: &[u32], out: &mut Vec<f32>) {
        let consecutive = |&a: &u32, &b: &u32| b != PADDING && a.checked_add(1) == Some(b);
        out.clear();
        for run in indices.chunk_by(consecutive) {
            match run[0] {
                PADDING => out.resize(out.len() + self.columns, 0.0),
                first => out.extend_from_slice(self.source_rows(first, run.len())),
            }
        }
    }
}

impl InputRows for OperandRows<'_> {
    fn row<'a>(&'a self, index: usize, scratch: &'a mut Vec<f32>) -> &'a [f32] {
        let same_row = [index as u32];
        let indices = match &self.operand.gather {
            Some(indices) => indices.row(index).to_slice().expect("standard layout"),
            None => &same_row,
        };
        let is_one_row = indices.len() == 1 && indices[0] != PADDING;
        if is_one_row && self.operand.norm.is_none() {
            return self.source_rows(indices[0], 1);
        }

        self.gather(indices, scratch);
        if let Some(norm) = &self.operand.norm
            && indices.iter().any(|&index| index != PADDING)
        {
            LayerNorm { rows: scratch, scale: &norm.scale, shift: &norm.shift, epsilon: norm.epsilon }.run();
        }
        scratch
    }
}
