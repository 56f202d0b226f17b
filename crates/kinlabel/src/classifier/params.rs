//! The settings of the networks and of the baselines.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::within;

/// The five graph networks and their training. The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkParams {
    /// Steps of full-batch Adam.
    pub epochs: usize,
    /// Adam's learning rate.
    pub learning_rate: f32,
    /// The L2 penalty: this multiple of each parameter is added to its gradient.
    pub weight_decay: f32,
    /// The dropout rate of GCN, APPNP and ARMA.
    pub dropout: f32,
    /// GCN's hidden units.
    pub gcn_hidden: usize,
    /// SGC's multiplications by the graph.
    pub sgc_hops: usize,
    /// APPNP's hidden units.
    pub appnp_hidden: usize,
    /// APPNP's steps of propagation.
    pub appnp_steps: usize,
    /// APPNP's teleport probability, alpha: the weight of the perceptron's scores in each step.
    pub appnp_teleport: f32,
    /// GAT's heads in its first layer.
    pub gat_heads: usize,
    /// The units of each head.
    pub gat_hidden: usize,
    /// GAT's dropout rate, of features and of attention coefficients.
    pub gat_dropout: f32,
    /// ARMA's hidden units.
    pub arma_hidden: usize,
    /// ARMA's parallel stacks.
    pub arma_stacks: usize,
    /// The layers of a stack.
    pub arma_layers: usize,
    /// The dropout rate of a stack's skip connections.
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
    /// Refuses a value that is out of range.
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
    /// The nearest neighbours that each item is linked to, for `spreading` and `poisson`.
    pub neighbors: usize,
    /// The weight of the neighbours in each step of `spreading`; the given labels have the rest.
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
    /// Refuses a value that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within!("baseline", self, 1e-6..=1e9, logistic_c);
        within!("baseline", self, 1..=10_000, neighbors, spreading_steps, poisson_steps);
        within!("baseline", self, 0.0..=0.999, spreading_alpha);
        Ok(())
    }
}
