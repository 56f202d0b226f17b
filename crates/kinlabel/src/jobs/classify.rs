//! The main job: a label for every item.

use std::fs;

use super::destination::Destination;
use super::job::Job;
use super::labelling::{self, Labelling};
use super::learning;
use super::summary::Summary;
use crate::config::{Command, Settings};
use crate::data::{Items, Predictions};
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input};
use crate::formats::output::Outputs;
use crate::model::Model;
use crate::pipeline::{self, Workspace};
use crate::{Result, Run, confidence, memory, report};

const SETTINGS_FILE: &str = "settings.toml";
/// What a row takes beside its points and probabilities: its neighbours, edges, places and prediction. This is the
/// least that was measured, on a million rows (docs/large.md).
const OTHER_BYTES_PER_ROW: usize = 800;

/// What `classify` found.
#[derive(Clone, Debug)]
pub struct Classification {
    /// A prediction for each item.
    pub predictions: Predictions,
    /// Counts, the accuracy estimate and doubts.
    pub summary: Summary,
    /// The settings that were in force.
    pub settings: Settings,
    /// For labelling new items.
    pub model: Model,
}

impl Job {
    /// Labels every item of `input` from a few `labels` or the names of their classes, and writes the results if there is an `out`.
    ///
    /// # Errors
    /// Whatever is wrong with the labels, the options or the destination is reported before any image is embedded. So
    /// is a file that cannot be read. Whether a file of lists or features has the right rows shows only afterwards,
    /// since that depends on which images are skipped.
    pub fn classify(&self, input: &Input, labels: &LabelSource, out: Option<&Destination>) -> Result<Classification> {
        self.perform(|run| {
            // Read and check all that needs no backbone.
            let (listing, settings) = self.begin(Command::Classify, input, run)?;
            let given = Given::read(labels, &listing.items, run)?.with_sites(input, labels, &listing.items, run)?;
            check_size(&given)?;
            if let Some(out) = out {
                self.check_destination(out, &listing.items, input, labels, &settings)?;
            }
            let reads_names = || pipeline::may_read_names(&listing, input, &settings, &self.cache, run);
            learning::require_learnable(&given.supervision.labels, &settings, reads_names)?;

            // Embed, and learn.
            let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
            check_room(&workspace, &given, &settings)?;
            let mut labelling = labelling::label_items(&workspace, &given, &settings, run)?;
            let model = labelling.model(&workspace, &settings, run)?;
            let uncertainty = &labelling.assessment.uncertainty;
            labelling.summary.class_counts =
                confidence::count_classes(&labelling.predictions, uncertainty, given.sites.as_ref());

            labelling.summary.take_log(run);
            if let Some(out) = out {
                write_results(out, &mut labelling, &model, &workspace, &settings, run)?;
            }
            let Labelling { predictions, summary, .. } = labelling;
            Ok(Classification { predictions, summary, settings: settings.clone(), model })
        })
    }

    fn check_destination(
        &self,
        out: &Destination,
        items: &Items,
        input: &Input,
        labels: &LabelSource,
        settings: &Settings,
    ) -> Result<()> {
        let mut inputs = [input.files(), labels.files_read()].concat();
        // Repeating a run from its own settings.toml leaves that file as it is, so then it may be written again.
        let repeats = fs::read_to_string(out.folder.join(SETTINGS_FILE)).is_ok_and(|text| text == settings.to_toml());
        if !repeats {
            inputs.extend(self.settings_file());
        }
        out.check(&[SETTINGS_FILE, Model::FILE_NAME, report::FILE_NAME], items, &inputs)
    }
}

fn check_size(given: &Given) -> Result<()> {
    let labels = &given.supervision.labels;
    // The least that any fit holds: the classifier's probabilities, and the final ones.
    memory::require_room("the probabilities", 2 * size_of::<f32>() * labels.items() * labels.classes().len())
}

/// Refuses at once a collection that would run out of memory only after minutes.
fn check_room(workspace: &Workspace, given: &Given, settings: &Settings) -> Result<()> {
    let features = &workspace.store.features;
    // A row has a point before and after the convolution, and three sets of probabilities.
    let point = features.dimensions().min(settings.space.components);
    let values = 2 * point + 3 * given.supervision.labels.classes().len();
    memory::require_room("classifying", features.items() * (size_of::<f32>() * values + OTHER_BYTES_PER_ROW))
}

fn write_results(
    out: &Destination,
    labelling: &mut Labelling,
    model: &Model,
    workspace: &Workspace,
    settings: &Settings,
    run: &Run,
) -> Result<()> {
    let Labelling { predictions, summary, highlights, .. } = labelling;
    let mut outputs = Outputs::default();
    outputs.add_bytes(&out.folder.join(SETTINGS_FILE), settings.to_toml())?;
    outputs.add_bytes(&out.folder.join(Model::FILE_NAME), model.to_bytes())?;
    if out.report {
        let map = workspace.chain(settings, run).map_layout().get()?;
        let page = report::of_collection(workspace, &map, predictions, &*summary, highlights, run)?;
        outputs.add_bytes(&out.folder.join(report::FILE_NAME), page)?;
    }
    out.write("classify", predictions, summary, &workspace.collection.items, outputs, run)
}
