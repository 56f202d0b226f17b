//! From a few labels to a probability of each class for every item.

pub(crate) mod baselines;
pub(crate) mod calibration;
pub(crate) mod logistic;
pub(crate) mod network;
pub(crate) mod ridge;

use serde::{Deserialize, Serialize};

pub use self::ridge::RidgeParams;
use crate::Result;
use crate::data::choices;
use crate::error::within;

choices! {
    /// What turns labels into predictions.
    Classifier {
        /// Kernel ridge regression on the features, their graph convolution and their projection.
        Ridge,
        /// A graph convolutional network.
        Gcn,
        /// Simple graph convolution.
        Sgc,
        /// A perceptron followed by personalised PageRank.
        Appnp,
        /// A graph attention network.
        Gat,
        /// A network of ARMA filters.
        Arma,
        /// Logistic regression.
        Logistic,
        /// The nearest class mean.
        Centroid,
        /// Label spreading.
        Spreading,
        /// Poisson learning.
        Poisson,
    }
}

impl Classifier {
    pub(crate) fn is_baseline(self) -> bool {
        matches!(self, Self::Logistic | Self::Centroid | Self::Spreading | Self::Poisson)
    }

    pub(crate) fn is_network(self) -> bool {
        !self.is_baseline() && self != Self::Ridge
    }
}

/// The five graph networks and their training. The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkParams {
    /// Steps of full-batch Adam.
    pub epochs: usize,
    /// Adam's rate.
    pub learning_rate: f32,
    /// This multiple of each parameter is added to its gradient.
    pub weight_decay: f32,
    /// The dropout of GCN, APPNP and ARMA.
    pub dropout: f32,
    /// GCN's hidden units.
    pub gcn_hidden: usize,
    /// SGC's multiplications by the graph.
    pub sgc_hops: usize,
    /// APPNP's hidden units.
    pub appnp_hidden: usize,
    /// APPNP's steps of propagation.
    pub appnp_steps: usize,
    /// The share of APPNP's first scores that each step puts back.
    pub appnp_teleport: f32,
    /// GAT's heads in its first layer.
    pub gat_heads: usize,
    /// The units of each head.
    pub gat_hidden: usize,
    /// GAT's dropout, of features and of attention.
    pub gat_dropout: f32,
    /// ARMA's hidden units.
    pub arma_hidden: usize,
    /// ARMA's parallel stacks.
    pub arma_stacks: usize,
    /// The layers of a stack.
    pub arma_layers: usize,
    /// The dropout within a stack.
    pub arma_dropout: f32,
}

impl Default for NetworkParams {
    fn default() -> Self {
        Self {
            epochs: 200,
            learning_rate: 1e-3,
            weight_decay: 5e-4,
            dropout: 0.5,
            gcn_hidden: 256,
            sgc_hops: 2,
            appnp_hidden: 64,
            appnp_steps: 10,
            appnp_teleport: 0.1,
            gat_heads: 8,
            gat_hidden: 8,
            gat_dropout: 0.6,
            arma_hidden: 16,
            arma_stacks: 3,
            arma_layers: 2,
            arma_dropout: 0.25,
        }
    }
}

impl NetworkParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("network", self, 1..=1_000_000, epochs);
        within!("network", self, 1..=4096, gcn_hidden, appnp_hidden, gat_hidden, arma_hidden);
        within!("network", self, 1..=100, gat_heads, arma_stacks, arma_layers);
        within!("network", self, 0..=1000, sgc_hops, appnp_steps);
        within!("network", self, 0.0..=1.0, learning_rate, weight_decay, appnp_teleport);
        within!("network", self, 0.0..=0.99, dropout, gat_dropout, arma_dropout);
        Ok(())
    }
}

/// The four baselines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineParams {
    /// scikit-learn's C: the inverse of the logistic regression's penalty.
    pub logistic_c: f32,
    /// Other items that each is linked to, for `spreading` and `poisson`.
    pub neighbors: usize,
    /// The share that each step of `spreading` takes from the neighbours.
    pub spreading_alpha: f32,
    /// Steps of `spreading`.
    pub spreading_steps: usize,
    /// Steps of `poisson`.
    pub poisson_steps: usize,
}

impl Default for BaselineParams {
    fn default() -> Self {
        Self { logistic_c: 100.0, neighbors: 10, spreading_alpha: 0.9, spreading_steps: 40, poisson_steps: 100 }
    }
}

impl BaselineParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("baseline", self, 1e-6..=1e9, logistic_c);
        within!("baseline", self, 1..=10_000, neighbors, spreading_steps, poisson_steps);
        within!("baseline", self, 0.0..=0.999, spreading_alpha);
        Ok(())
    }
}
