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

impl Classifier {
    /// Whether [`BaselineParams`](super::BaselineParams) configures it.
    pub(crate) fn is_baseline(self) -> bool {
        matches!(self, Self::Logistic | Self::Centroid | Self::Spreading | Self::Poisson)
    }

    /// Whether [`NetworkParams`](super::NetworkParams) configures it.
    pub(crate) fn is_network(self) -> bool {
        matches!(self, Self::Gcn | Self::Sgc | Self::Appnp | Self::Gat | Self::Arma)
    }
}
