//! Factorisations of small symmetric matrices, and the principal components that are built from them.

mod pca;
mod symmetric;

pub use self::pca::{mean_row, principal_axes};
pub use self::symmetric::{NotConverged, eigen, shrunk_whitener, solve, whitener};
