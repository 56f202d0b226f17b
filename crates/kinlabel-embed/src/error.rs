//! Why a backbone cannot be found, loaded or run. A bad image has [its own error](crate::decode::DecodeError).

use std::io;
use std::path::PathBuf;

use kinlabel_kernels::numbers::UnsupportedType;

use crate::input::InputShape;
use crate::params::BACKBONES;

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const DOWNLOAD_REMEDY: &str = "Check its name and the network, or put its config.json, preprocessor_config.json and \
                               model.safetensors in a local folder and pass that folder as the backbone";

/// What went wrong, with the values at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum Error {
    /// `name` is not a folder, a short name or a Hugging Face id.
    #[error("there is no backbone {name:?}; use one of {}, a Hugging Face id, or a folder", short_names())]
    UnknownBackbone { name: String },
    /// `name` is not a folder, and this build has no `hub` feature.
    #[error(
        "the backbone {name:?} is not a folder, and this build cannot download one; \
         pass a folder as the backbone, or build with the Cargo feature `hub`"
    )]
    HubDisabled { name: String },
    /// Hugging Face has no repository `id`, or the repository lacks a file.
    #[error("cannot download the backbone {id}: {cause}. {DOWNLOAD_REMEDY}")]
    NotOnHub { id: String, cause: String },
    /// The download of `id` failed for another `cause`, such as the network.
    #[error("cannot download the backbone {id}: {cause}. {DOWNLOAD_REMEDY}")]
    Download { id: String, cause: String },
    /// A backbone's `folder` lacks one of its files.
    #[error(
        "{} has no {file}; a backbone's folder holds config.json, preprocessor_config.json and model.safetensors",
        folder.display()
    )]
    MissingFile { folder: PathBuf, file: String },
    /// A file could not be read.
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    /// A configuration file cannot be parsed.
    #[error("{}: {cause}", path.display())]
    InvalidJson { path: PathBuf, cause: String },

    /// The checkpoint belongs to none of the families that can be run.
    #[error(
        "the architecture {name:?} is not supported. kinlabel runs dinov2, dinov2_with_registers, siglip, vit, swin and \
         resnet checkpoints in the format of Hugging Face transformers; for another, extract the features \
         yourself and pass their file"
    )]
    UnsupportedArchitecture { name: String },
    /// The checkpoint is a `variant` of its family that cannot be run.
    #[error("{variant} is not supported")]
    UnsupportedVariant { variant: String },
    /// `config.json` describes no network that could take the checkpoint's images.
    #[error("this configuration cannot be used: {problem}")]
    InvalidConfig { problem: String },
    /// `preprocessor_config.json` asks for something that cannot be followed.
    #[error("preprocessor_config.json cannot be used: {problem}")]
    InvalidPreprocessing { problem: String },

    /// The weights at `path` are not a whole safetensors file.
    #[error("the weights are damaged ({cause}); fetch them again")]
    DamagedWeights { path: PathBuf, cause: String },
    /// The weights lack a tensor that `config.json` calls for.
    #[error("there is no tensor {name}; the weights do not match config.json")]
    MissingTensor { name: String },
    /// A tensor has another `shape` than `config.json` calls for.
    #[error("the tensor {name} has shape {shape:?}, which does not match config.json")]
    WrongTensorShape { name: String, shape: Vec<usize> },
    /// A tensor's numbers are of a type that cannot be read.
    #[error(transparent)]
    UnsupportedType(#[from] UnsupportedType),

    /// An input is of another kind or shape than its program declares.
    #[error("the backbone takes {expected}, but was given {found}")]
    WrongInput { expected: InputShape, found: InputShape },
    /// A backend's `device` failed, for instance because it was lost or is full. The input is not at fault.
    #[error("{device} cannot run the backbone: {cause}")]
    Device { device: String, cause: String },
}

impl Error {
    pub(crate) fn invalid_config(problem: impl Into<String>) -> Self {
        Self::InvalidConfig { problem: problem.into() }
    }
}

fn short_names() -> String {
    BACKBONES.map(|(name, _)| name).join(", ")
}
