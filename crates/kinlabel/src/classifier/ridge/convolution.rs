//! Draws each point towards its cluster.

use kinlabel_kernels::{rows, sparse};
use ndarray::{Array2, s};

use super::params::RidgeParams;
use crate::Result;
use crate::classifier::network;
use crate::data::{Features, Graph};
use crate::run::Task;

/// Columns that are convolved at a time.
const BLOCK: usize = 64;

/// Repeats `z <- alpha S z + (1 - alpha) x` from `z = x`, where S is the normalised graph, and scales each z to length 1.
pub fn convolve(points: &Features, graph: &Graph, params: &RidgeParams, task: &Task) -> Result<Features<'static>> {
    // In this order, and a block of columns at a time, a row's neighbours are mostly in the processor's cache.
    let order = graph.outgoing().locality_order();
    let operator = network::operator(graph).reordered(&order);
    let mut convolved = Array2::zeros(points.view().dim());
    for first in (0..points.dimensions()).step_by(BLOCK) {
        let columns = first..points.dimensions().min(first + BLOCK);
        let mut block = Array2::zeros((order.len(), columns.len()));
        rows::for_each(&mut block, |at, out| out.copy_from_slice(&points.row(order[at] as usize)[columns.clone()]));
        let block = sparse::diffuse(&operator, block.view(), params.alpha, params.steps);
        for (&row, values) in order.iter().zip(block.rows()) {
            convolved.slice_mut(s![row as usize, columns.clone()]).assign(&values);
        }
        task.advance(columns.len())?;
    }
    rows::for_each(&mut convolved, |_, row| rows::normalize(row));
    Features::from_array(convolved)
}
