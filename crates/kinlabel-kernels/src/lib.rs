//! The inner loops, and a few system calls: the only code with `unsafe` or vector instructions.
//!
//! Instructions are chosen at run time. Every sum is taken in an order that depends only on the sizes of the inputs,
//! so a result never depends on the number of threads.

pub mod accumulator;
pub mod address_space;
pub mod attention;
mod csr;
pub mod dense;
mod dispatch;
pub mod factor;
pub mod forces;
mod integer;
mod library;
pub mod linear;
pub mod numbers;
mod panels;
pub mod pool;
mod quantize;
pub mod random;
pub mod rows;
pub mod sparse;
mod tile;
pub mod top;

pub use self::csr::Sparse;
pub use self::dispatch::vectorized;
pub use self::random::{hash32, random_matrix};
