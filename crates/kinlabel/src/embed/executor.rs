//! Runs a [`Program`] on the processor, one image to a thread: nothing is shared, so batches and threads cannot matter.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::precision::Engines;
use super::program::{Operation, PADDING, Program, Read, Step, Value};
use crate::Result;
use kinlabel_kernels::attention::{Attention, AttentionScratch};
use kinlabel_kernels::linear::{Input, Linear, LinearScratch};
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::rows::LayerNorm;

pub struct Executor {
    steps: Vec<Step<Linear>>,
    shapes: Vec<(usize, usize)>,
    /// The buffer that holds each value.
    slots: Vec<usize>,
    workspaces: Pool<Workspace>,
}

#[derive(Default)]
struct Workspace {
    buffers: Vec<Vec<f32>>,
    row: Vec<f32>,
    linear: LinearScratch,
    attention: AttentionScratch,
}

impl Executor {
    pub fn new(program: Program, engines: Engines) -> Result<Self> {
        let slots = assign_slots(&program);
        let prepare = |Step { input, operation }: Step<super::program::Weights>| {
            let operation = match operation {
                Operation::Linear { weights, residual, activation } => {
                    let engine = if input.value == Program::PIXELS { engines.first } else { engines.rest };
                    let (matrix, bias) = (weights.load)()?;
                    Operation::Linear {
                        weights: Linear::new(matrix.view(), &bias, activation, engine),
                        residual,
                        activation,
                    }
                }
                Operation::Attention { heads, window, bias, mask } => {
                    Operation::Attention { heads, window, bias, mask }
                }
                Operation::Constant(matrix) => Operation::Constant(matrix),
                Operation::Copy => Operation::Copy,
                Operation::MaxPool => Operation::MaxPool,
                Operation::Mean => Operation::Mean,
                Operation::Gate => Operation::Gate,
            };
            Ok(Step { input, operation })
        };
        let steps = program.steps.into_par_iter().map(prepare).collect::<Result<_>>()?;
        Ok(Self { steps, shapes: program.shapes, slots, workspaces: Pool::default() })
    }

    /// The features of one picture, given as normalised RGB values.
    pub fn run(&self, pixels: Vec<f32>) -> Vec<f32> {
        self.workspaces.with(|workspace| {
            workspace.buffers.resize(self.slots.iter().max().map_or(0, |last| last + 1), Vec::new());
            workspace.buffers[self.slots[0]] = pixels;
            for (step, made) in self.steps.iter().zip(1..) {
                let mut buffer = std::mem::take(&mut workspace.buffers[self.slots[made]]);
                let (rows, width) = self.shapes[made];
                buffer.resize(buffer.len().max(rows * width), 0.0);
                let out = ArrayViewMut2::from_shape((rows, width), &mut buffer).expect("just sized");
                self.step(step, Value(made), out, workspace);
                workspace.buffers[self.slots[made]] = buffer;
            }
            self.view(Value(self.steps.len()), &workspace.buffers).row(0).to_vec()
        })
    }

    fn view<'a>(&self, value: Value, buffers: &'a [Vec<f32>]) -> ArrayView2<'a, f32> {
        ArrayView2::from_shape(self.shapes[value.0], &buffers[self.slots[value.0]]).expect("sized when made")
    }

    fn step(&self, step: &Step<Linear>, made: Value, mut out: ArrayViewMut2<f32>, workspace: &mut Workspace) {
        let source = self.view(step.input.value, &workspace.buffers);
        let input =
            Rows { read: &step.input, values: source.to_slice().expect("standard layout"), width: source.ncols() };
        let mut each_row = |out: ArrayViewMut2<f32>, make: fn(&[f32], &mut [f32])| {
            let width = out.ncols();
            for (index, out) in out.into_slice().expect("standard layout").chunks_mut(width).enumerate() {
                make(input.row(index, &mut workspace.row), out);
            }
        };
        match &step.operation {
            Operation::Constant(matrix) => out.assign(matrix),
            Operation::Copy => each_row(out, |row, out| out.copy_from_slice(row)),
            Operation::Linear { weights, residual, .. } => {
                if let Some(residual) = residual.filter(|residual| self.slots[residual.0] != self.slots[made.0]) {
                    out.assign(&self.view(residual, &workspace.buffers));
                }
                weights.apply(&input, out, residual.is_some(), &mut workspace.linear);
            }
            &Operation::Attention { heads, window, ref bias, ref mask } => {
                let [bias, mask] = [bias, mask].map(|term| term.as_ref().map(|term| term.view()));
                Attention { tokens: source, heads, window, bias, mask }.run(out, &mut workspace.attention);
            }
            Operation::MaxPool => each_row(out, |row, out| {
                out.fill(f32::MIN);
                for pick in row.chunks(out.len()) {
                    out.iter_mut().zip(pick).for_each(|(out, &value)| *out = if value > *out { value } else { *out });
                }
            }),
            Operation::Mean => out.assign(&source.mean_axis(Axis(0)).expect("a grid has cells")),
            Operation::Gate => each_row(out, |row, out| {
                let (gates, values) = row.split_at(out.len());
                itertools::izip!(out, gates, values)
                    .for_each(|(out, gate, value)| *out = gate / (1.0 + (-gate).exp()) * value);
            }),
        }
    }
}

/// Gives each value a buffer that no live value holds. A residual that is read for the last time is added to in place.
fn assign_slots(program: &Program) -> Vec<usize> {
    let residual = |step: &Step<_>| match step.operation {
        Operation::Linear { residual, .. } => residual,
        _ => None,
    };
    let mut last_read = vec![0; program.shapes.len()];
    for (index, step) in program.steps.iter().enumerate() {
        residual(step).into_iter().chain([step.input.value]).for_each(|value| last_read[value.0] = index);
    }
    let (mut slots, mut holders) = (vec![0], vec![0]);
    for (index, step) in program.steps.iter().enumerate() {
        let in_place = residual(step).filter(|&value| last_read[value.0] == index && value != step.input.value);
        // The pixels come in a buffer of their own with each image.
        let free = || (1..holders.len()).find(|&slot| last_read[holders[slot]] < index);
        let slot = in_place.map(|value| slots[value.0]).or_else(free).unwrap_or(holders.len());
        holders.resize(holders.len().max(slot + 1), 0);
        holders[slot] = index + 1;
        slots.push(slot);
    }
    slots
}

struct Rows<'a> {
    read: &'a Read,
    values: &'a [f32],
    width: usize,
}

impl Input for Rows<'_> {
    fn row<'a>(&'a self, index: usize, scratch: &'a mut Vec<f32>) -> &'a [f32] {
        let own = [index as u32];
        let picks =
            self.read.picks.as_ref().map_or(&own[..], |picks| picks.row(index).to_slice().expect("standard layout"));
        let rows = |first: u32, count: usize| &self.values[first as usize * self.width..][..count * self.width];
        if picks.len() == 1 && picks[0] != PADDING && self.read.norm.is_none() {
            return rows(picks[0], 1);
        }
        scratch.clear();
        for run in picks.chunk_by(|&a, &b| b != PADDING && a.checked_add(1) == Some(b)) {
            match run[0] {
                PADDING => scratch.resize(scratch.len() + self.width, 0.0),
                first => scratch.extend_from_slice(rows(first, run.len())),
            }
        }
        if let Some(norm) = self.read.norm.as_ref().filter(|_| picks.iter().any(|&pick| pick != PADDING)) {
            LayerNorm { rows: scratch, scale: &norm.scale, shift: &norm.shift, epsilon: norm.epsilon }.run();
        }
        scratch
    }
}
