//! The networks against PyTorch Geometric, whose results `tests/fixtures/make_networks.py` stored, and against finite
//! differences.

use ndarray::Array2;

use super::adam::Adam;
use super::architecture;
use super::dropout::Dropout;
use super::layer::{Network, Parameter};
use super::receptive_field::ReceptiveField;
use super::training::{Backpropagation, Trained, operator};
use crate::classifier::tests::{assert_close, numbered_labels, stored_matrix};
use crate::classifier::{Classifier, NetworkParams};
use crate::data::{Graph, Sparse};

const KINDS: [Classifier; 5] = [Classifier::Gcn, Classifier::Sgc, Classifier::Appnp, Classifier::Gat, Classifier::Arma];
const CLASSES: usize = 3;

fn reference(name: &str) -> Array2<f32> {
    stored_matrix(include_bytes!("../../../tests/fixtures/networks.safetensors"), name)
}

#[track_caller]
fn assert_equals_reference(ours: &Array2<f32>, name: &str) {
    assert_close(ours, &reference(name), 2e-5, name);
}

/// Our network with PyTorch Geometric's parameters.
fn reference_network(kind: Classifier) -> Network {
    let params = NetworkParams { gcn_hidden: 20, appnp_hidden: 12, arma_hidden: 5, ..NetworkParams::default() };
    let mut network = architecture::build(kind, &params, reference("features").ncols(), CLASSES, 0);
    for (id, parameter) in network.parameters.iter_mut().enumerate() {
        parameter.values.assign(&reference(&format!("{kind}.parameter.{id}")));
    }
    network
}

fn reference_operator() -> Sparse {
    let edges = reference("edges").columns().into_iter().map(|edge| (edge[0] as u32, edge[1] as u32, 1.0)).collect();
    operator(&Graph::new(reference("features").nrows(), edges).unwrap())
}

fn receptive_field(network: &Network) -> ReceptiveField {
    let labels = numbered_labels(&reference("labels"));
    ReceptiveField::new(network, &reference_operator(), reference("features").view(), &labels).unwrap()
}

/// The mean cross-entropy of the labelled items.
fn loss(network: &Network, field: &ReceptiveField, dropout_seed: Option<u32>) -> f64 {
    let mut backpropagation = Backpropagation::new(network, field);
    backpropagation.run(network, dropout_seed);
    let logits = backpropagation.pass.outputs[network.last_layer()].mapv(f64::from);
    let losses = logits.outer_iter().zip(&field.classes).map(|(row, &class)| row.exp().sum().ln() - row[class]);
    losses.sum::<f64>() / field.classes.len() as f64
}

fn gradients(network: &Network, field: &ReceptiveField, dropout_seed: Option<u32>) -> Vec<Array2<f32>> {
    let mut backpropagation = Backpropagation::new(network, field);
    backpropagation.run(network, dropout_seed);
    backpropagation.gradients.of_parameters
}

#[test]
fn outputs_equal_pytorch_geometrics() {
    for kind in KINDS {
        let network = reference_network(kind);
        let last = network.last_layer();
        let trained = Trained { network, operator: reference_operator(), features: reference("features").into() };
        assert_equals_reference(&trained.output_of(last), &format!("{kind}.output"));
    }
}

#[test]
fn losses_and_gradients_equal_pytorch_geometrics() {
    for kind in KINDS {
        let network = reference_network(kind);
        let field = receptive_field(&network);
        assert_equals_reference(&ndarray::array![[loss(&network, &field, None) as f32]], &format!("{kind}.loss"));
        for (id, values) in gradients(&network, &field, None).into_iter().enumerate() {
            let mut gradient = Parameter { values, blocks: network.parameters[id].blocks };
            gradient.keep_block_diagonal();
            assert_equals_reference(&gradient.values, &format!("{kind}.gradient.{id}"));
        }
    }
}

#[test]
fn the_loss_after_five_steps_of_adam_equals_pytorchs() {
    for kind in KINDS {
        let mut network = reference_network(kind);
        let field = receptive_field(&network);
        let mut backpropagation = Backpropagation::new(&network, &field);
        let mut adam = Adam::new(&network.parameters, &NetworkParams::default());
        for _ in 0..5 {
            backpropagation.run(&network, None);
            adam.step(&mut network.parameters, &mut backpropagation.gradients.of_parameters);
        }
        let loss = ndarray::array![[loss(&network, &field, None) as f32]];
        assert_equals_reference(&loss, &format!("{kind}.loss_after_5_steps"));
    }
}

/// Along the gradient, the loss must rise at a rate that is the gradient's length.
#[test]
fn gradients_under_dropout_equal_finite_differences() {
    const SEED: Option<u32> = Some(7);
    const STEP: f32 = 1e-3;
    for kind in KINDS {
        let network = reference_network(kind);
        let field = receptive_field(&network);
        for (id, gradient) in gradients(&network, &field, SEED).iter().enumerate() {
            let length = gradient.pow2().sum().sqrt();
            let loss_after = |step: f32| {
                let mut moved = reference_network(kind);
                moved.parameters[id].values.scaled_add(step / length.max(1e-9), gradient);
                loss(&moved, &field, SEED)
            };
            let rate = (loss_after(STEP) - loss_after(-STEP)) as f32 / (2.0 * STEP);
            assert!((rate - length).abs() < 0.02 * length + 1e-3, "{kind} parameter {id}: {rate} against {length}");
        }
    }
}

#[test]
fn dropout_drops_at_its_rate_and_keeps_the_mean() {
    let mut values = [1.0; 100_000];
    let mask = Dropout { id: 1, rate: 0.6 }.mask(Some(3)).unwrap();
    mask.apply(5, 0, &mut values);
    let dropped = values.iter().filter(|&&value| value == 0.0).count();
    assert!((59_000..61_000).contains(&dropped), "{dropped}");
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    assert!((mean - 1.0).abs() < 0.02, "{mean}");
}
