//! The architectures, each described once as a [`Program`], from its `config.json` and its tensors.

mod bicubic;
mod block;
mod resnet;
mod siglip;
mod swin;
mod tensors;
mod vit;
mod windows;

use safetensors::SafeTensors;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use self::siglip::Siglip;
use self::tensors::Tensors;
use self::vit::{Variant, Vit};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::program::Program;

/// A `model_type` of transformers that we can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Family {
    Dinov2,
    Dinov2WithRegisters,
    Siglip,
    Vit,
    Swin,
    Resnet,
}

/// What a backbone makes of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Readout {
    /// One row, for the whole picture.
    Features,
    /// A row for each patch, from left to right and then from top to bottom. Only ViT and DINOv2 give these.
    Patches,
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
}

/// A checkpoint's configuration together with its tensors.
///
/// Each method fails if the configuration cannot be used, or the tensors do not match it.
pub struct Network<'a, 'c> {
    pub family: Family,
    pub config: &'c Json,
    pub files: &'a [SafeTensors<'a>],
}

impl<'a> Network<'a, '_> {
    /// The program from a picture of this size to its `readout`.
    pub fn describe(&self, picture: Grid, readout: Readout) -> Result<Program<'a>> {
        self.check_activation()?;
        let program = match (readout, self.family) {
            (Readout::Patches, _) => self.vit()?.patches(picture)?,
            (_, Family::Dinov2 | Family::Dinov2WithRegisters | Family::Vit) => self.vit()?.features(picture)?,
            (_, Family::Siglip) => self.siglip()?.picture_tower(picture)?,
            (_, Family::Swin) => swin::describe(&self.parsed()?, &self.tensors(), picture)?,
            (_, Family::Resnet) => resnet::describe(&self.parsed()?, &self.tensors(), picture)?,
        };
        program.without_empty_layers()
    }

    pub fn siglip(&self) -> Result<Siglip<'a>> {
        if self.family != Family::Siglip {
            return Err(Error::UnsupportedVariant { variant: format!("reading text with {}", self.family) });
        }
        Ok(Siglip { config: self.parsed()?, tensors: self.tensors() })
    }

    fn vit(&self) -> Result<Vit<'a>> {
        let variant = match self.family {
            Family::Dinov2 => Variant::Dinov2,
            Family::Dinov2WithRegisters => Variant::Dinov2WithRegisters,
            Family::Vit => Variant::Vit,
            other => return Err(Error::UnsupportedVariant { variant: format!("finding subjects with {other}") }),
        };
        Ok(Vit { variant, config: self.parsed()?, tensors: self.tensors() })
    }

    fn check_activation(&self) -> Result<()> {
        let supported = match self.family {
            Family::Dinov2 | Family::Dinov2WithRegisters | Family::Vit | Family::Swin => "gelu",
            Family::Resnet => "relu",
            // Each tower names its own.
            Family::Siglip => return Ok(()),
        };
        let configured = self.config["hidden_act"].as_str().unwrap_or(supported);
        if configured != supported {
            let variant = format!("{} with the activation {configured:?} in place of {supported:?}", self.family);
            return Err(Error::UnsupportedVariant { variant });
        }
        Ok(())
    }

    fn tensors(&self) -> Tensors<'a> {
        Tensors::new(self.files, &self.family.to_string())
    }

    fn parsed<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self.config).map_err(|error| Error::invalid_config(error.to_string()))
    }
}
