//! The main job: a label for every item.

use super::Job;
use super::outcome::{self, Outcome};
use super::results::Destination;
use super::summary::Summary;
use crate::Result;
use crate::data::Predictions;
use crate::dataset::labels::LabelSource;
use crate::dataset::labels::columns::CHOSEN_BY;
use crate::formats::output::Outputs;
use crate::model::Model;
use crate::pipeline::collection::Collection;
use crate::pipeline::input::Listing;
use crate::pipeline::{Command, Input, Settings};
use crate::report;

const FILES: [&str; 3] = ["settings.toml", "model.kinlabel", "report.html"];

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
    /// Labels every item of `input` from a few `labels`, and writes the results if there is an `out`.
    ///
    /// Whatever is wrong with the labels, the options or the destination is reported before any image is embedded.
    pub fn classify(&self, input: &Input, labels: &LabelSource, out: Option<&Destination>) -> Result<Classification> {
        self.perform(|run| {
            let listing = Listing::open(input, run)?;
            let settings = self.choices.resolve(&listing.start(Command::Classify, input))?;
            let annotations = labels.read(&listing.ids, &listing.aliases, Some(CHOSEN_BY), run)?;
            annotations.labels.require_two_classes()?;
            // Repeating a run from its own settings.toml leaves that file as it is.
            let repeats = |out: &Destination| {
                std::fs::read_to_string(out.folder.join(FILES[0])).is_ok_and(|text| text == settings.to_toml())
            };
            if let Some(out) = out {
                let config = self.choices.config.iter().filter(|_| !repeats(out)).cloned();
                out.check(&FILES, &listing, &[input.files(), labels.files.clone(), config.collect()].concat())?;
            }
            crate::memory::require_room(
                "the probabilities",
                8 * listing.ids.len() * annotations.labels.classes().len(),
            )?;
            let collection = Collection::load(listing, input, &settings, &self.cache, run)?;
            let Outcome { predictions, mut summary, highlights, model } =
                outcome::conclude(&collection, &annotations, &settings, run)?;
            summary.note(run);
            if let Some(out) = out {
                let ([settings_file, model_file, page], mut outputs) =
                    (FILES.map(|name| out.folder.join(name)), Outputs::default());
                outputs.add_bytes(&settings_file, settings.to_toml())?;
                outputs.add_bytes(&model_file, model.to_bytes())?;
                if out.report {
                    let layout = collection.store.stages(&settings, run).layout(2).get()?;
                    outputs.add_bytes(
                        &page,
                        report::collection(&collection, &layout, &predictions, &summary, &highlights, run)?,
                    )?;
                }
                out.write("classify", &predictions, &mut summary, &collection.listing, outputs, run)?;
            }
            Ok(Classification { predictions, summary, settings, model })
        })
    }
}
