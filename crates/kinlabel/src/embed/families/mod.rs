//! The architectures, each described once from its `config.json` and its tensors.

mod resnet;
mod swin;
mod vit;

use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::program::{Grid, Program};
use super::tensors::Tensors;
use crate::Result;
use crate::data::choices;
use crate::error::{invalid, require};

choices! {
    /// A `model_type` that we can run.
    Family { Dinov2, Vit, Swin, Resnet }
}

impl Family {
    pub fn of(config: &Json) -> Result<Self> {
        let name = config["model_type"].as_str().or(config["architecture"].as_str()).unwrap_or("unnamed");
        config["model_type"].as_str().and_then(|name| name.parse().ok()).ok_or_else(|| {
            invalid!(
                "the architecture {name:?} is not supported. kinlabel runs dinov2, vit, swin and resnet checkpoints \
                 in the format of Hugging Face transformers; for another, extract the features yourself and pass their file"
            )
        })
    }

    pub fn describe<'a>(self, config: &Json, file: &'a SafeTensors<'a>, picture: Grid) -> Result<Program<'a>> {
        let activation = if self == Self::Resnet { "relu" } else { "gelu" };
        let configured = config["hidden_act"].as_str().unwrap_or(activation);
        require!(
            configured == activation,
            "the activation {configured:?} is not supported; {self} uses {activation:?}"
        );
        let tensors = Tensors::new(file, &self.to_string());
        match self {
            Self::Dinov2 | Self::Vit => vit::describe(self, &parse(config)?, &tensors, picture),
            Self::Swin => swin::describe(&parse(config)?, &tensors, picture),
            Self::Resnet => resnet::describe(&parse(config)?, &tensors, picture),
        }
    }
}

fn parse<T: DeserializeOwned>(config: &Json) -> Result<T> {
    T::deserialize(config).map_err(|error| invalid!("config.json cannot be used: {error}"))
}

fn check_patch(patch: usize, picture: Grid) -> Result<()> {
    require!(
        (1..=picture.height.min(picture.width)).contains(&patch),
        "patches of {patch} pixels do not fit the image"
    );
    Ok(())
}
