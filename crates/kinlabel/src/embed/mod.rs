//! Images to features, through a pretrained backbone.

mod embedder;

pub(crate) use kinlabel_embed::decode as image;
pub use kinlabel_embed::{BACKBONES, EmbedParams, Precision, Preprocessing, Provenance};

pub use self::embedder::{Embedder, Embedding, Image};
