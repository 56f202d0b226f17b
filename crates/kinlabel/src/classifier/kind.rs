//! The choice of classifier.

use crate::data::choices;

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

#[derive(PartialEq)]
enum Role {
    /// It reads the graph and the projection.
    Ridge,
    /// It reads the graph and the node features, and its training draws random numbers.
    Network,
    /// It reads neither the graph nor the projection, so their options are refused. Choosing one turns the refinement off.
    Baseline,
}

impl Classifier {
    fn role(self) -> Role {
        match self {
            Self::Ridge => Role::Ridge,
            Self::Gcn | Self::Sgc | Self::Appnp | Self::Gat | Self::Arma => Role::Network,
            Self::Logistic | Self::Centroid | Self::Spreading | Self::Poisson => Role::Baseline,
        }
    }

    pub(crate) fn is_baseline(self) -> bool {
        self.role() == Role::Baseline
    }

    pub(crate) fn is_network(self) -> bool {
        self.role() == Role::Network
    }
}
