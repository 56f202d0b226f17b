//! The architectures, each described once as a [`Program`], from its `config.json` and its tensors.

mod bicubic;
mod resnet;
mod swin;
mod tensors;
mod vit;
mod windows;

use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use self::tensors::Tensors;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::program::Program;

/// A `model_type` of transformers that we can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Family {
    Dinov2,
    Vit,
    Swin,
    Resnet,
}

impl Family {
    /// The family that a `config.json` names.
    ///
    /// # Errors
    /// `UnsupportedArchitecture` for any other.
    pub fn of(config: &Json) -> Result<Self> {
        let unsupported = |name: &str| Error::UnsupportedArchitecture { name: name.into() };
        match config["model_type"].as_str() {
            Some(name) => name.parse().map_err(|_| unsupported(name)),
            // A checkpoint of timm has this key instead.
            None => Err(unsupported(config["architecture"].as_str().unwrap_or("unnamed"))),
        }
    }

    /// The program from a picture of this size to its features.
    ///
    /// # Errors
    /// If `config` cannot be used, or the tensors do not match it.
    pub fn describe<'a>(self, config: &Json, files: &'a [SafeTensors<'a>], picture: Grid) -> Result<Program<'a>> {
        self.check_activation(config)?;
        let tensors = Tensors::new(files, &self.to_string());
        let program = match self {
            Self::Dinov2 => vit::describe(vit::Variant::Dinov2, &parse(config)?, &tensors, picture)?,
            Self::Vit => vit::describe(vit::Variant::Vit, &parse(config)?, &tensors, picture)?,
            Self::Swin => swin::describe(&parse(config)?, &tensors, picture)?,
            Self::Resnet => resnet::describe(&parse(config)?, &tensors, picture)?,
        };
        if program.shapes().iter().any(|shape| shape.rows == 0 || shape.columns == 0) {
            return Err(Error::invalid_config("it describes an empty layer"));
        }
        Ok(program)
    }

    fn check_activation(self, config: &Json) -> Result<()> {
        let supported = match self {
            Self::Dinov2 | Self::Vit | Self::Swin => "gelu",
            Self::Resnet => "relu",
        };
        let configured = config["hidden_act"].as_str().unwrap_or(supported);
        if configured != supported {
            let variant = format!("{self} with the activation {configured:?} in place of {supported:?}");
            return Err(Error::UnsupportedVariant { variant });
        }
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(config: &Json) -> Result<T> {
    T::deserialize(config).map_err(|error| Error::invalid_config(error.to_string()))
}
