//! Plans which buffer holds each value of a program, so that a few buffers serve all its steps.

use crate::program::{Step, Value};

/// The buffer of each step's result. The input needs none, since it is read where it lies.
pub struct BufferPlan {
    of_step: Vec<usize>,
    count: usize,
}

impl BufferPlan {
    /// Gives each result a buffer that no live value holds. A residual that is read for the last time is added to in
    /// place.
    pub fn new<W>(steps: &[Step<W>]) -> Self {
        let last_reader = last_readers(steps);
        let mut plan = Self { of_step: Vec::new(), count: 0 };
        // For each buffer, the last step that reads what it now holds.
        let mut needed_until: Vec<usize> = Vec::new();

        for (index, step) in steps.iter().enumerate() {
            let can_overwrite =
                |value: Value| value != Value::INPUT && value != step.operand.value && last_reader[value.0] == index;
            let buffer = match step.residual() {
                Some(residual) if can_overwrite(residual) => plan.buffer_of(residual),
                _ => needed_until.iter().position(|&until| until < index).unwrap_or(plan.count),
            };
            plan.of_step.push(buffer);
            plan.count = plan.count.max(buffer + 1);
            needed_until.resize(plan.count, 0);
            needed_until[buffer] = last_reader[index + 1];
        }
        plan
    }

    /// The number of buffers.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The buffer of any value but the input.
    pub fn buffer_of(&self, value: Value) -> usize {
        self.of_step[value.0 - 1]
    }

    /// Whether `result` takes over the buffer of `residual`.
    pub fn is_in_place(&self, residual: Value, result: Value) -> bool {
        residual != Value::INPUT && self.buffer_of(residual) == self.buffer_of(result)
    }
}

/// For each value, the last step that reads it, or 0 if none does.
fn last_readers<W>(steps: &[Step<W>]) -> Vec<usize> {
    let mut last_reader = vec![0; steps.len() + 1];
    for (index, step) in steps.iter().enumerate() {
        last_reader[step.operand.value.0] = index;
        if let Some(residual) = step.residual() {
            last_reader[residual.0] = index;
        }
    }
    last_reader
}
