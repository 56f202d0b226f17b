//! Runs the steps of a program on one thread.

use itertools::izip;
use kinlabel_kernels::attention::{Attention, AttentionScratch};
use kinlabel_kernels::linear::{InputRows, Linear, LinearScratch};
use kinlabel_kernels::pool::Pool;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::buffers::BufferPlan;
use super::gather::OperandRows;
use crate::backend::{Executor, Output, check_inputs};
use crate::error::Result;
use crate::input::{Input, InputShape};
use crate::program::{Operation, Shape, Step, Value};

/// A program whose weights are packed for the processor.
pub struct CpuExecutor {
    input: InputShape,
    steps: Vec<Step<Linear>>,
    shapes: Vec<Shape>,
    plan: BufferPlan,
    workspaces: Pool<Workspace>,
}

/// One thread's memory, which is kept from one input to the next.
#[derive(Default)]
struct Workspace {
    buffers: Vec<Vec<f32>>,
    scratch: Scratch,
}

/// Working memory within a step.
#[derive(Default)]
struct Scratch {
    row: Vec<f32>,
    linear: LinearScratch,
    attention: AttentionScratch,
}

/// Where the values of one run lie.
#[derive(Clone, Copy)]
struct Memory<'a> {
    input: &'a [f32],
    buffers: &'a [Vec<f32>],
}

impl Executor for CpuExecutor {
    fn run(&self, batch: &[Input]) -> Result<Vec<Output>> {
        check_inputs(self.input, batch)?;
        Ok(self.workspaces.with(|workspace| batch.iter().map(|input| self.run_one(input, workspace)).collect()))
    }
}

impl CpuExecutor {
    pub fn new(input: InputShape, steps: Vec<Step<Linear>>, shapes: Vec<Shape>) -> Self {
        let plan = BufferPlan::new(&steps);
        Self { input, steps, shapes, plan, workspaces: Pool::default() }
    }

    fn run_one(&self, input: &Input, workspace: &mut Workspace) -> Output {
        let input = &*input.values();
        let Workspace { buffers, scratch } = workspace;
        buffers.resize(self.plan.count(), Vec::new());

        for (index, step) in self.steps.iter().enumerate() {
            let result = Value(index + 1);
            let Shape { rows, columns } = self.shapes[result.0];
            // The buffer is taken out, so that the others can be read while it is written.
            let mut buffer = std::mem::take(&mut buffers[self.plan.buffer_of(result)]);
            buffer.resize(buffer.len().max(rows * columns), 0.0);
            let mut out = ArrayViewMut2::from_shape((rows, columns), &mut buffer).expect("just sized");
            let memory = Memory { input, buffers };
            if let Some(residual) = step.residual()
                && !self.plan.is_in_place(residual, result)
            {
                out.assign(&self.view(residual, memory));
            }
            run_step(step, self.view(step.operand.value, memory), out, scratch);
            buffers[self.plan.buffer_of(result)] = buffer;
        }
        self.view(Value(self.steps.len()), Memory { input, buffers }).to_owned()
    }

    fn view<'a>(&self, value: Value, memory: Memory<'a>) -> ArrayView2<'a, f32> {
        let Shape { rows, columns } = self.shapes[value.0];
        let content = if value == Value::INPUT { memory.input } else { &memory.buffers[self.plan.buffer_of(value)] };
        ArrayView2::from_shape((rows, columns), content).expect("sized when made")
    }
}

/// `source` is the value that the step's operand reads. If the step has a residual, `out` already holds it.
fn run_step(step: &Step<Linear>, source: ArrayView2<f32>, mut out: ArrayViewMut2<f32>, scratch: &mut Scratch) {
    let operand = OperandRows::new(&step.operand, source.view());
    match &step.operation {
        Operation::Constant(matrix) => out.assign(matrix),
        Operation::Copy => map_rows(&operand, out, &mut scratch.row, |row, out| out.copy_from_slice(row)),
        Operation::Linear { weights, residual, .. } => {
            weights.apply(&operand, out, residual.is_some(), &mut scratch.linear);
        }
        Operation::Attention(attention) => {
            let kernel = Attention {
                tokens: source.view(),
                heads: attention.heads,
                window: attention.window,
                bias: attention.bias.as_ref().map(|bias| bias.view()),
                mask: attention.mask.as_ref().map(|mask| mask.view()),
            };
            kernel.run(out, &mut scratch.attention);
        }
        Operation::MaxPool => map_rows(&operand, out, &mut scratch.row, max_pool),
        Operation::Mean => out.assign(&source.mean_axis(Axis(0)).expect("no value is empty")),
        Operation::SwiGlu => map_rows(&operand, out, &mut scratch.row, swiglu),
    }
}

/// Makes each row of `out` from the same row of the operand.
fn map_rows(operand: &OperandRows, out: ArrayViewMut2<f32>, scratch: &mut Vec<f32>, map: fn(&[f32], &mut [f32])) {
    let columns = out.ncols();
    let out = out.into_slice().expect("standard layout");
    for (index, out) in out.chunks_mut(columns).enumerate() {
        map(operand.row(index, scratch), out);
    }
}

fn max_pool(gathered: &[f32], out: &mut [f32]) {
    out.fill(f32::MIN);
    for row in gathered.chunks(out.len()) {
        for (largest, &value) in out.iter_mut().zip(row) {
            // Unlike `f32::max`, this is a single vector instruction.
            *largest = if value > *largest { value } else { *largest };
        }
    }
}

fn swiglu(halves: &[f32], out: &mut [f32]) {
    let (gates, values) = halves.split_at(out.len());
    for (out, gate, value) in izip!(out, gates, values) {
        *out = gate / (1.0 + (-gate).exp()) * value;
    }
}
