//! A checkpoint's tensors, by name and with their shapes checked.

use std::fmt::Display;

use kinlabel_kernels::numbers::floats;
use ndarray::{Array2, Array4, Axis};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use crate::error::{Error, Result};
use crate::program::{LayerNorm, LazyWeights, Weights};

/// The tensors of one PyTorch module: those whose names begin alike.
///
/// Each method that reads a tensor fails with `MissingTensor`, `WrongTensorShape` or `UnsupportedType`.
pub struct Tensors<'a> {
    files: &'a [SafeTensors<'a>],
    prefix: String,
}

impl<'a> Tensors<'a> {
    /// The backbone's tensors. A checkpoint with a classification head keeps them under the name of their `family`.
    pub fn new(files: &'a [SafeTensors<'a>], family: &str) -> Self {
        let prefix = format!("{family}.");
        let has_head = files.iter().flat_map(SafeTensors::names).any(|name| name.starts_with(&prefix));
        Self { files, prefix: if has_head { prefix } else { String::new() } }
    }

    /// The tensors of a submodule.
    pub fn module(&self, name: impl Display) -> Self {
        Self { files: self.files, prefix: format!("{}{name}.", self.prefix) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensor(name).is_ok()
    }

    /// A tensor of `length` values, whatever its shape.
    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let tensor = self.tensor(name)?;
        if tensor.shape().iter().product::<usize>() != length {
            return Err(self.wrong_shape(name, &tensor));
        }
        Ok(floats(&tensor)?)
    }

    /// A tensor as one or more rows of `columns` values.
    pub fn matrix(&self, name: &str, columns: usize) -> Result<Array2<f32>> {
        let tensor = self.tensor(name)?;
        let count: usize = tensor.shape().iter().product();
        if count == 0 || !count.is_multiple_of(columns) {
            return Err(self.wrong_shape(name, &tensor));
        }
        Ok(Array2::from_shape_vec((count / columns, columns), floats(&tensor)?).expect("just checked"))
    }

    /// One row of a matrix with this many `columns`. The rest of it is not read.
    pub fn row(&self, name: &str, index: usize, columns: usize) -> Result<Vec<f32>> {
        let tensor = self.tensor(name)?;
        if !matches!(*tensor.shape(), [rows, stored_columns] if index < rows && stored_columns == columns) {
            return Err(self.wrong_shape(name, &tensor));
        }
        let row_bytes = tensor.data().len() / tensor.shape()[0];
        let bytes = &tensor.data()[index * row_bytes..][..row_bytes];
        let row = TensorView::new(tensor.dtype(), vec![columns], bytes);
        Ok(floats(&row.map_err(|_| self.wrong_shape(name, &tensor))?)?)
    }

    pub fn layer_norm(&self, name: &str, width: usize, epsilon: f32) -> Result<LayerNorm> {
        let norm = self.module(name);
        Ok(LayerNorm { scale: norm.vector("weight", width)?, shift: norm.vector("bias", width)?, epsilon })
    }

    /// A linear layer or a convolution that takes `inputs` values, with as many outputs as it has in the file.
    pub fn layer(&self, name: &str, inputs: usize) -> Result<LazyWeights<'a>> {
        let layer = self.module(name);
        let tensor = layer.tensor("weight")?;
        let shape = match *tensor.shape() {
            [outputs, channels] => [outputs, channels, 1, 1],
            [outputs, channels, height, width] => [outputs, channels, height, width],
            _ => return Err(layer.wrong_shape("weight", &tensor)),
        };
        let [outputs, channels, height, width] = shape;
        if outputs == 0 || channels * height * width != inputs {
            return Err(layer.wrong_shape("weight", &tensor));
        }
        let bias = if layer.has("bias") { layer.vector("bias", outputs)? } else { vec![0.0; outputs] };

        Ok(LazyWeights::new(outputs, inputs, move || {
            let stored = Array4::from_shape_vec(shape, floats(&tensor)?).expect("its own shape");
            // A gather keeps the channels of each pixel together.
            let channels_last = stored.permuted_axes([0, 2, 3, 1]);
            let matrix = channels_last.into_shape_clone((outputs, inputs)).expect("checked above");
            Ok(Weights { matrix, bias: bias.clone() })
        }))
    }

    /// A layer that must also have `outputs` outputs.
    pub fn sized_layer(&self, name: &str, inputs: usize, outputs: usize) -> Result<LazyWeights<'a>> {
        let weights = self.layer(name, inputs)?;
        if weights.outputs() != outputs {
            let layer = self.module(name);
            return Err(layer.wrong_shape("weight", &layer.tensor("weight")?));
        }
        Ok(weights)
    }

    /// An attention module's query, key and value as one layer, with the [`query_scale`] folded in.
    pub fn query_key_value(&self, names: [&str; 3], width: usize, heads: usize) -> Result<LazyWeights<'a>> {
        let [query, key, value] = names;
        let scale = query_scale(width, heads)?;
        let parts = [
            self.sized_layer(query, width, width)?.scaled(vec![scale; width]),
            self.sized_layer(key, width, width)?,
            self.sized_layer(value, width, width)?,
        ];
        Ok(LazyWeights::new(3 * width, width, move || {
            let mut joined = Weights { matrix: Array2::zeros((0, width)), bias: Vec::new() };
            for part in &parts {
                let part = part.read()?;
                joined.matrix.append(Axis(0), part.matrix.view()).expect("equal widths");
                joined.bias.extend(part.bias);
            }
            Ok(joined)
        }))
    }

    fn tensor(&self, name: &str) -> Result<TensorView<'a>> {
        let name = format!("{}{name}", self.prefix);
        self.files.iter().find_map(|file| file.tensor(&name).ok()).ok_or(Error::MissingTensor { name })
    }

    fn wrong_shape(&self, name: &str, tensor: &TensorView) -> Error {
        Error::WrongTensorShape { name: format!("{}{name}", self.prefix), shape: tensor.shape().to_vec() }
    }
}

/// `1 / sqrt(head width)`, by which attention scales its queries.
pub fn query_scale(width: usize, heads: usize) -> Result<f32> {
    if heads == 0 || !width.is_multiple_of(heads) {
        return Err(Error::invalid_config(format!("{heads} heads do not divide a width of {width}")));
    }
    Ok(((width / heads) as f32).powf(-0.5))
}
