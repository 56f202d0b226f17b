//! The five graph networks, each a list of layers, on one training loop.
//!
//! `architecture` defines the networks in terms of `layer`. `pass` runs a list of layers forwards and backwards, with
//! the help of `linear`, `attention`, `activation` and `dropout`. `training` repeats that with `adam`, on no more of
//! the graph than the `receptive_field` of the labelled items.

mod activation;
mod adam;
mod architecture;
mod attention;
mod dropout;
mod layer;
mod linear;
mod pass;
mod receptive_field;
#[cfg(test)]
mod tests;
mod training;

pub use self::training::{operator, train};
