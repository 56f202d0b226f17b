//! A checkpoint's tensors, by name and with their shapes checked.

use ndarray::{Array2, Array4, Axis};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use super::program::{Norm, Weights};
use crate::Result;
use crate::error::{invalid, require};
use crate::formats::numbers;

/// The tensors whose names begin alike.
#[derive(Clone)]
pub struct Tensors<'a> {
    file: &'a SafeTensors<'a>,
    prefix: String,
}

impl<'a> Tensors<'a> {
    /// A checkpoint with a classification head keeps the backbone under the name of its `family`.
    pub fn new(file: &'a SafeTensors<'a>, family: &str) -> Self {
        let prefix = format!("{family}.");
        let nested = file.names().iter().any(|name| name.starts_with(&prefix));
        Self { file, prefix: if nested { prefix } else { String::new() } }
    }

    pub fn within(&self, name: impl std::fmt::Display) -> Self {
        Self { file: self.file, prefix: format!("{}{name}.", self.prefix) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.view(name).is_ok()
    }

    fn view(&self, name: &str) -> Result<TensorView<'a>> {
        let name = format!("{}{name}", self.prefix);
        self.file.tensor(&name).map_err(|_| invalid!("there is no tensor {name}; the weights do not match config.json"))
    }

    /// A tensor as rows of `width` values.
    pub fn matrix(&self, name: &str, width: usize) -> Result<Array2<f32>> {
        let view = self.view(name)?;
        let count: usize = view.shape().iter().product();
        require!(count > 0 && count.is_multiple_of(width), "{}", self.misfit(name, &view));
        Ok(Array2::from_shape_vec((count / width, width), numbers::floats(&view)?).expect("just checked"))
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let view = self.view(name)?;
        require!(view.shape().iter().product::<usize>() == length, "{}", self.misfit(name, &view));
        numbers::floats(&view)
    }

    fn misfit(&self, name: &str, view: &TensorView) -> String {
        format!("the tensor {}{name} has shape {:?}, which does not match config.json", self.prefix, view.shape())
    }

    pub fn norm(&self, name: &str, width: usize, epsilon: f32) -> Result<Norm> {
        let norm = self.within(name);
        Ok(Norm { scale: norm.vector("weight", width)?, shift: norm.vector("bias", width)?, epsilon })
    }

    /// A linear layer or a convolution that takes `inputs` values, the channels of each pixel together.
    pub fn layer(&self, name: &str, inputs: usize) -> Result<Weights<'a>> {
        let layer = self.within(name);
        let view = layer.view("weight")?;
        let (outputs, channels, rows, columns) = match *view.shape() {
            [outputs, channels] => (outputs, channels, 1, 1),
            [outputs, channels, rows, columns] => (outputs, channels, rows, columns),
            _ => (0, 0, 0, 0),
        };
        require!(outputs > 0 && channels * rows * columns == inputs, "{}", layer.misfit("weight", &view));
        let bias = if layer.has("bias") { layer.vector("bias", outputs)? } else { vec![0.0; outputs] };
        let load = move || {
            let stored = Array4::from_shape_vec((outputs, channels, rows, columns), numbers::floats(&view)?);
            let ordered = stored.expect("its own shape").permuted_axes([0, 2, 3, 1]);
            Ok((ordered.into_shape_clone((outputs, inputs)).expect("just checked"), bias.clone()))
        };
        Ok(Weights { outputs, inputs, load: Box::new(load) })
    }

    /// The same, for a layer that must have `outputs` outputs.
    pub fn layer_to(&self, name: &str, inputs: usize, outputs: usize) -> Result<Weights<'a>> {
        let weights = self.layer(name, inputs)?;
        require!(weights.outputs == outputs, "the layer {}{name} does not match config.json", self.prefix);
        Ok(weights)
    }

    /// Query, key and value as one layer, with the query's scale folded in.
    pub fn attention_inputs(&self, width: usize, heads: usize) -> Result<Weights<'a>> {
        require!(heads > 0 && width.is_multiple_of(heads), "{heads} heads do not divide a width of {width}");
        let [query, key, value] = ["query", "key", "value"].map(|name| self.layer_to(name, width, width));
        let query = query?.then(vec![((width / heads) as f32).powf(-0.5); width], vec![0.0; width]);
        let parts = [query, key?, value?];
        let load = move || {
            let (mut matrix, mut bias) = (Array2::zeros((0, width)), Vec::new());
            for part in &parts {
                let part = (part.load)()?;
                matrix.append(Axis(0), part.0.view()).expect("equal widths");
                bias.extend(part.1);
            }
            Ok((matrix, bias))
        };
        Ok(Weights { outputs: 3 * width, inputs: width, load: Box::new(load) })
    }
}

impl Weights<'_> {
    /// Folds in a scale and a shift of each output.
    pub fn then(self, scale: Vec<f32>, shift: Vec<f32>) -> Self {
        let load = move || {
            let (mut matrix, mut bias) = (self.load)()?;
            for (mut row, bias, scale, shift) in itertools::izip!(matrix.rows_mut(), &mut bias, &scale, &shift) {
                row *= *scale;
                *bias = *bias * scale + shift;
            }
            Ok((matrix, bias))
        };
        Self { load: Box::new(load), ..self }
    }
}
