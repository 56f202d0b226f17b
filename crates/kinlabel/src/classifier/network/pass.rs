//! One pass through a network, forwards or backwards.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::architecture::{Activation, Dropout, Layer, Network, Op, Source};
use super::attention::Attention;
use super::linear::{Mask, Workspace};
use crate::data::Sparse;
use kinlabel_kernels::{rows, sparse, vectorized};

/// A network on one graph. A layer computes only as many leading rows as its array in `values` has.
pub struct Pass<'a> {
    /// S: row i holds the weights with which item i gathers.
    pub operator: &'a Sparse,
    pub features: ArrayView2<'a, f32>,
    /// Whether `features` have made their hops already.
    pub propagated: bool,
    pub values: Vec<Array2<f32>>,
    pub workspace: Workspace,
}

/// The gradients of the loss.
pub struct Gradients {
    pub of_layers: Vec<Array2<f32>>,
    pub of_parameters: Vec<Array2<f32>>,
    /// The transpose of S, with its weights and with its edges' numbers.
    pub transpose: (Sparse, Sparse<u32>),
}

fn masks(dropouts: &[Dropout], seed: Option<u32>) -> Vec<Mask> {
    dropouts.iter().filter_map(|dropout| Mask::draw(dropout, seed)).collect()
}

fn add_scaled(out: &mut Array2<f32>, factor: f32, other: &Array2<f32>) {
    let (out, other) = (out.as_slice_mut().expect("standard layout"), other.as_slice().expect("standard layout"));
    out.par_chunks_mut(1 << 16).zip(other.par_chunks(1 << 16)).for_each(|(out, other)| {
        vectorized(
            #[inline(always)]
            || out.iter_mut().zip(other).for_each(|(out, other)| *out += factor * other),
        );
    });
}

impl Pass<'_> {
    /// Computes one layer. `seed` draws the dropout; without it there is none.
    pub fn forward(&mut self, network: &Network, index: usize, seed: Option<u32>) {
        let (earlier, [out, ..]) = self.values.split_at_mut(index) else { unreachable!("one array for each layer") };
        let (layer, parameter) = (&network.layers[index], |at: usize| &network.parameters[at].values);
        let finish =
            |band: ArrayViewMut2<f32>| finish(layer, layer.bias.map(|bias| rows::row(parameter(bias), 0)), band);
        match layer.op {
            // On the whole graph it is cheaper to make the hops after the product.
            Op::Linear { input: Source::Features { hops: hops @ 1.. }, weight, .. } if !self.propagated => {
                self.workspace.forward(self.features, &[], parameter(weight), out, |_| ());
                (0..hops).for_each(|_| *out = sparse::product(self.operator, out.view()));
            }
            Op::Linear { input, weight, ref dropouts } => {
                let input = if let Source::Layer(input) = input { earlier[input].view() } else { self.features.view() };
                return self.workspace.forward(input, &masks(dropouts, seed), parameter(weight), out, finish);
            }
            Op::Propagate { input, factor, plus } => {
                let plus = plus.map(|(plus, share)| (earlier[plus].view(), share));
                sparse::multiply_add(self.operator, factor, earlier[input].view(), plus, out.view_mut());
            }
            Op::Attend { input, heads, vectors, dropout } => {
                let (input, vectors) = (earlier[input].view(), parameter(vectors).view());
                Attention { graph: self.operator, input, vectors, heads, mask: Mask::draw(&dropout, seed) }
                    .forward(out);
            }
            Op::Mean { input } => {
                let (groups, rows) = (earlier[input].ncols() / layer.width, out.nrows());
                out.fill(0.0);
                for group in earlier[input].slice(s![..rows, ..]).axis_chunks_iter(Axis(1), layer.width) {
                    out.scaled_add(1.0 / groups as f32, &group);
                }
            }
        }
        if layer.bias.is_some() {
            out.axis_chunks_iter_mut(Axis(0), (1 << 16) / layer.width + 1).into_par_iter().for_each(finish);
        }
    }

    /// Passes one layer's gradient on to its inputs and parameters, and clears it for the next epoch.
    pub fn backward(&mut self, network: &Network, index: usize, seed: Option<u32>, gradients: &mut Gradients) {
        let Gradients { of_layers, of_parameters, transpose } = gradients;
        let (earlier, [gradient, ..]) = of_layers.split_at_mut(index) else { unreachable!("one array for each layer") };
        let (layer, parameter) = (&network.layers[index], |at: usize| &network.parameters[at].values);
        if let Some(bias) = layer.bias {
            undo_finish(layer, &self.values[index], gradient, &mut of_parameters[bias]);
        }
        match layer.op {
            Op::Linear { input, weight, ref dropouts } => {
                let masks = masks(dropouts, seed);
                let values =
                    if let Source::Layer(input) = input { self.values[input].view() } else { self.features.view() };
                self.workspace.weight_gradient(values, &masks, gradient.view(), &mut of_parameters[weight]);
                if let Source::Layer(input) = input {
                    self.workspace.input_gradient(parameter(weight), &masks, gradient.view(), &mut earlier[input]);
                }
            }
            Op::Propagate { input, factor, plus } => {
                sparse::multiply(&transpose.0, factor, gradient.view(), earlier[input].view_mut(), true);
                plus.into_iter().for_each(|(plus, share)| add_scaled(&mut earlier[plus], share, gradient));
            }
            Op::Attend { input, heads, vectors, dropout } => {
                let mask = Mask::draw(&dropout, seed);
                let attention = Attention {
                    graph: self.operator,
                    input: self.values[input].view(),
                    vectors: parameter(vectors).view(),
                    heads,
                    mask,
                };
                attention.backward(gradient.view(), &transpose.1, &mut earlier[input], &mut of_parameters[vectors]);
            }
            Op::Mean { input } => {
                let groups = earlier[input].ncols() / layer.width;
                for mut group in
                    earlier[input].slice_mut(s![..gradient.nrows(), ..]).axis_chunks_iter_mut(Axis(1), layer.width)
                {
                    group.scaled_add(1.0 / groups as f32, gradient);
                }
            }
        }
        gradient.as_slice_mut().expect("standard layout").par_chunks_mut(1 << 16).for_each(|chunk| chunk.fill(0.0));
    }
}

fn finish(layer: &Layer, bias: Option<&[f32]>, band: ArrayViewMut2<f32>) {
    let (Some(bias), values) = (bias, band.into_slice().expect("standard layout")) else { return };
    let floor = if layer.activation == Activation::Relu { 0.0 } else { f32::MIN };
    vectorized(
        #[inline(always)]
        || {
            for row in values.chunks_mut(bias.len()) {
                row.iter_mut()
                    .zip(bias)
                    .for_each(|(value, bias)| *value = if *value + bias > floor { *value + bias } else { floor });
            }
        },
    );
    if layer.activation == Activation::Elu {
        rows::elu(values);
    }
}

/// Takes a gradient back through the activation, and adds its column sums to the bias's.
fn undo_finish(layer: &Layer, values: &Array2<f32>, gradient: &mut Array2<f32>, of_bias: &mut Array2<f32>) {
    let band = ((1 << 15) / layer.width + 1) * layer.width;
    let (values, gradient) =
        (values.as_slice().expect("standard layout"), gradient.as_slice_mut().expect("standard layout"));
    // Where the output is not positive, the slope is `level + rise * output`.
    let (level, rise) = match layer.activation {
        Activation::Identity => (1.0, 0.0),
        Activation::Relu => (0.0, 0.0),
        Activation::Elu => (1.0, 1.0),
    };
    let sums = gradient.par_chunks_mut(band).zip(values.par_chunks(band)).map(|(gradient, values)| {
        let mut sums = vec![0.0; layer.width];
        vectorized(
            #[inline(always)]
            || {
                for (gradient, values) in gradient.chunks_mut(layer.width).zip(values.chunks(layer.width)) {
                    for ((gradient, &value), sum) in gradient.iter_mut().zip(values).zip(&mut sums) {
                        *gradient *= if value > 0.0 { 1.0 } else { level + rise * value };
                        *sum += *gradient;
                    }
                }
            },
        );
        sums
    });
    sums.collect::<Vec<_>>().iter().for_each(|sums| *of_bias += &ndarray::aview1(sums));
}
