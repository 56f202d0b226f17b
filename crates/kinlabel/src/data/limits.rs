//! The largest inputs that kinlabel accepts. Past one, it refuses before doing any work.

pub use kinlabel_embed::limits::{IMAGE_BYTES, PIXELS};

/// Items in one job.
pub const ITEMS: usize = 50_000_000;
/// Values in one item's features.
pub const DIMENSIONS: usize = 65_536;
/// Classes in one job.
pub const CLASSES: usize = 20_000;
/// Bytes in a labels, ids or settings file.
pub const TABLE_BYTES: u64 = 2 << 30;
/// Items in a distance matrix, the one input that is N x N.
pub const MATRIX_ITEMS: usize = 20_000;
/// Bytes in a text file of features, ranked lists or edges.
pub const FEATURE_TABLE_BYTES: u64 = 8 << 30;
/// Classes times groups, which are the lines of `counts.csv`.
pub const COUNTS: usize = 1_000_000;
/// Settings in one grid.
pub const GRID: usize = 10_000;
