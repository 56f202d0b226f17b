//! Chooses the arithmetic that runs a backbone.

use crate::cache::Key;
use crate::data::choices;
use kinlabel_kernels::linear::Engine;

choices! {
    /// The number format of a backbone's large products.
    Precision {
        /// The fastest format that is known to keep this checkpoint's features.
        Auto,
        /// As PyTorch computes.
        F32,
        /// Indistinguishable from `f32` on every checkpoint measured.
        Int16,
        /// The fastest. It harms some checkpoints, ResNet's above all.
        Int8,
    }
}

/// The checkpoints whose agreement with PyTorch was measured (docs/backbones.md), by the start of their weights' hash.
const MEASURED: [(&str, Precision); 5] = [
    ("8b32450d810ab323", Precision::Int8),  // facebook/dinov2-small
    ("87c88ce274dff5de", Precision::Int8),  // facebook/dinov2-base
    ("bd0d46335bb06bc8", Precision::Int8),  // google/vit-base-patch16-224
    ("4f61f580108a3c64", Precision::Int8),  // microsoft/swin-base-patch4-window7-224
    ("c561259301c2e191", Precision::Int16), // microsoft/resnet-50
];

pub fn measured(weights: Key) -> Option<Precision> {
    MEASURED.iter().find(|(hash, _)| weights.hex().starts_with(hash)).map(|&(_, precision)| precision)
}

#[derive(Clone, Copy)]
pub struct Engines {
    /// For the layer that reads the pixels, which eight bits would harm most.
    pub first: Engine,
    pub rest: Engine,
}

impl Engines {
    /// The engines for `precision`, or for `f32` if this processor has none.
    pub fn new(precision: Precision, own_kernels: bool) -> Self {
        let with = |word_values| Engine::available(own_kernels).find(|engine| engine.word_values() == word_values);
        let engine =
            |word_values| with(word_values).or_else(|| with(1)).expect("the library multiplies floats anywhere");
        match precision {
            Precision::Auto | Precision::F32 => Self { first: engine(1), rest: engine(1) },
            Precision::Int16 => Self { first: engine(2), rest: engine(2) },
            Precision::Int8 => Self { first: engine(2), rest: engine(4) },
        }
    }

    pub fn precision(self) -> Precision {
        match self.rest.word_values() {
            1 => Precision::F32,
            2 => Precision::Int16,
            _ => Precision::Int8,
        }
    }
}
