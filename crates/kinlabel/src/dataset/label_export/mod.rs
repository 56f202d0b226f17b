//! Labels in the forms that other tools read. Each tool has a file here.

mod hugging_face;
mod label_studio;

use std::path::{Path, PathBuf};

use crate::Result;
use crate::data::{Items, Predictions, choices};
use crate::formats::output::Outputs;

choices! {
    /// Another tool's form of the labels.
    ExportFormat {
        /// Tasks for Label Studio to import, and their labelling interface.
        #[strum(serialize = "label-studio")]
        #[serde(rename = "label-studio")]
        LabelStudio,
        /// The `metadata.csv` of an image folder, for Hugging Face's `datasets`.
        HuggingFace,
    }
}

impl ExportFormat {
    /// The files that it makes in `folder`.
    pub(crate) fn paths(self, folder: &Path) -> Vec<PathBuf> {
        match self {
            Self::LabelStudio => vec![folder.join(label_studio::TASKS_FILE), folder.join(label_studio::INTERFACE_FILE)],
            Self::HuggingFace => vec![folder.join(hugging_face::FILE)],
        }
    }

    /// Fails if a file of the user's own stands where this would write in `folder`.
    pub(crate) fn check(self, folder: &Path) -> Result<()> {
        match self {
            Self::LabelStudio => Ok(()),
            Self::HuggingFace => hugging_face::check(folder),
        }
    }

    /// Adds its files in `folder` to `outputs`.
    pub(crate) fn write(
        self,
        folder: &Path,
        predictions: &Predictions,
        items: &Items,
        outputs: &mut Outputs,
    ) -> Result<()> {
        match self {
            Self::LabelStudio => label_studio::write(folder, predictions, items, outputs),
            Self::HuggingFace => hugging_face::write(folder, predictions, outputs),
        }
    }
}
