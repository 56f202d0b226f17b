use safetensors::SafeTensors;

use super::*;
use crate::formats::numbers::floats;

const KINDS: [Classifier; 5] = [Classifier::Gcn, Classifier::Sgc, Classifier::Appnp, Classifier::Gat, Classifier::Arma];

/// Made by `tests/fixtures/make_networks.py`.
fn reference(name: &str) -> Array2<f32> {
    let file = SafeTensors::deserialize(include_bytes!("../../../tests/fixtures/networks.safetensors")).unwrap();
    let tensor = file.tensor(name).unwrap();
    Array2::from_shape_vec((tensor.shape()[0], tensor.shape()[1]), floats(&tensor).unwrap()).unwrap()
}

fn problem(kind: Classifier) -> (Network, Sparse, Array2<f32>, Labels) {
    let features = reference("features");
    let edges = reference("edges").columns().into_iter().map(|edge| (edge[0] as u32, edge[1] as u32, 1.0)).collect();
    let names = reference("labels").iter().map(|&class| (class >= 0.0).then(|| class.to_string())).collect_vec();
    let params = NetworkParams { gcn_hidden: 20, appnp_hidden: 12, arma_hidden: 5, ..NetworkParams::default() };
    let mut network = Network::new(kind, &params, features.ncols(), 3, 0);
    for (at, parameter) in network.parameters.iter_mut().enumerate() {
        parameter.values.assign(&reference(&format!("{kind}.parameter.{at}")));
    }
    (network, operator(&Graph::new(features.nrows(), edges).unwrap()), features, Labels::new(&names).unwrap())
}

fn loss(reach: &Reach, pass: &Pass) -> f64 {
    let scores = pass.values.last().unwrap().mapv(f64::from);
    let each = scores.rows().into_iter().zip(&reach.classes).map(|(row, &class)| row.exp().sum().ln() - row[class]);
    each.sum::<f64>() / reach.classes.len() as f64
}

fn assert_close(ours: &Array2<f32>, name: &str) {
    let worst = (ours - reference(name)).fold(0.0f32, |worst, error| worst.max(error.abs()));
    assert!(worst < 2e-5 && ours.iter().all(|value| value.is_finite()), "{name} is off by {worst}");
}

#[test]
fn outputs_losses_and_gradients_equal_pytorch_geometrics() {
    for kind in KINDS {
        let (mut network, operator, features, labels) = problem(kind);
        let reach = Reach::new(&network, &operator, features.view(), &labels).unwrap();
        let (mut pass, mut gradients) = reach.start(&network);
        reach.differentiate(&network, &mut pass, None, &mut gradients);
        assert_close(&ndarray::array![[loss(&reach, &pass) as f32]], &format!("{kind}.loss"));
        for (at, (values, parameter)) in gradients.of_parameters.iter().zip(&network.parameters).enumerate() {
            let mut gradient = architecture::Parameter { values: values.clone(), blocks: parameter.blocks };
            gradient.keep_blocks();
            assert_close(&gradient.values, &format!("{kind}.gradient.{at}"));
        }
        let trained = Trained { network, operator, features: features.view().into() };
        assert_close(&trained.layer(trained.network.layers.len() - 1), &format!("{kind}.output"));

        network = trained.network;
        let (mut moments, params) = (
            network.parameters.iter().map(|p| [0.0 * &p.values, 0.0 * &p.values]).collect_vec(),
            NetworkParams::default(),
        );
        for epoch in 1..=5 {
            for (at, parameter) in network.parameters.iter_mut().enumerate() {
                adam(&mut parameter.values, &mut gradients.of_parameters[at], &mut moments[at], epoch, &params);
                parameter.keep_blocks();
            }
            reach.differentiate(&network, &mut pass, None, &mut gradients);
        }
        assert_close(&ndarray::array![[loss(&reach, &pass) as f32]], &format!("{kind}.loss_after_5_steps"));
    }
}

#[test]
fn gradients_under_dropout_equal_finite_differences() {
    for kind in KINDS {
        let (mut network, operator, features, labels) = problem(kind);
        let reach = Reach::new(&network, &operator, features.view(), &labels).unwrap();
        let (mut pass, mut gradients) = reach.start(&network);
        reach.differentiate(&network, &mut pass, Some(7), &mut gradients);
        for (at, gradient) in gradients.of_parameters.clone().iter().enumerate() {
            let length = gradient.pow2().sum().sqrt();
            let [above, below] = [1e-3, -2e-3].map(|step| {
                network.parameters[at].values.scaled_add(step / length.max(1e-9), gradient);
                reach.differentiate(&network, &mut pass, Some(7), &mut gradients);
                loss(&reach, &pass)
            });
            network.parameters[at].values.scaled_add(1e-3 / length.max(1e-9), gradient);
            let slope = ((above - below) / 2e-3) as f32;
            assert!((slope - length).abs() < 0.02 * length + 1e-3, "{kind} parameter {at}: {slope} against {length}");
        }
    }
}

#[test]
fn dropout_keeps_the_mean_and_drops_its_share() {
    let mut values = [1.0; 100_000];
    linear::Mask::draw(&architecture::Dropout { site: 1, rate: 0.6 }, Some(3)).unwrap().apply(5, 0, &mut values);
    assert!((values.iter().sum::<f32>() / 1e5 - 1.0).abs() < 0.02);
    assert!((59_000..61_000).contains(&values.iter().filter(|&&value| value == 0.0).count()));
}
