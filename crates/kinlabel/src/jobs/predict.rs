//! Labels new items with a saved model.

use std::path::Path;

use super::Job;
use super::results::Destination;
use super::summary::Summary;
use crate::data::{Prediction, Predictions};
use crate::embed::{EmbedParams, Embedder, Provenance};
use crate::error::{invalid, require};
use crate::formats::output::Outputs;
use crate::model::Model;
use crate::pipeline::input::{Embedded, Listing};
use crate::pipeline::{Command, Input, Settings};
use crate::{Result, Run};

impl Job {
    /// Labels each item of `input` on its own, and writes the results if there is an `out`.
    ///
    /// Images go through the model's own backbone. The option `backbone` says where that is now, if it has moved.
    pub fn predict(&self, model: &Model, input: &Input, out: Option<&Destination>) -> Result<(Predictions, Summary)> {
        self.perform(|run| {
            let listing = Listing::open(input, run)?;
            let settings = self.settings_for(model, &listing, input)?;
            out.iter().try_for_each(|out| out.check(&[], &listing, &input.files()))?;
            if listing.stored.is_none() {
                self.embedder_like(model, &settings.embed, run)?;
            }
            let Embedded { features, items, skipped, provenance } = listing.embedded(&settings, &self.cache, run)?;
            provenance.iter().try_for_each(|provenance| require_like(model, provenance))?;
            listing.report(&skipped, run);
            let task = run.task("predict", 0);
            let (raw, readings) = model.read_features(&features)?;
            let (mut all, mut row_of) =
                (vec![Prediction::skipped(""); listing.ids.len()], vec![None; listing.ids.len()]);
            skipped.iter().for_each(|(item, reason)| all[*item] = Prediction::skipped(reason));
            for ((item, reading), row) in items.into_iter().zip(readings).zip(0..) {
                all[item] = Prediction::guessed(
                    [reading.class, reading.runner_up],
                    reading.confidence,
                    reading.unfamiliar,
                    settings.min_confidence,
                );
                row_of[item] = Some(row);
            }
            drop(task);
            let predictions = Predictions {
                ids: listing.ids.clone(),
                classes: model.classes().to_vec(),
                columns: Vec::new(),
                items: all,
                raw,
                row_of,
            };
            let mut summary = Summary::new(&predictions, listing.passed_over);
            summary.note(run);
            out.iter().try_for_each(|out| {
                out.write("predict", &predictions, &mut summary, &listing, Outputs::default(), run)
            })?;
            Ok((predictions, summary))
        })
    }

    /// The backbone that this job's options choose; with a `model`, the one that made its features.
    pub fn embedder(&self, model: Option<&Model>) -> Result<Embedder> {
        self.perform(|run| match model {
            Some(model) => self.embedder_like(
                model,
                &self.settings_for(model, &Listing::default(), &Input::path(Path::new("")))?.embed,
                run,
            ),
            None => Embedder::new(&self.choices.for_command(Command::Embed)?.embed, &self.cache, run),
        })
    }

    /// The model's own settings, unless an option says otherwise.
    fn settings_for(&self, model: &Model, listing: &Listing, input: &Input) -> Result<Settings> {
        let mut settings = self.choices.resolve(&listing.start(Command::Predict, input))?;
        let chosen = |name: &str| self.choices.options.iter().any(|(option, _)| option == name);
        if !chosen("min-confidence") && self.choices.config.is_none() {
            settings.min_confidence = model.min_confidence();
        }
        if listing.stored.is_none() && !chosen("backbone") {
            let unknown = || {
                invalid!(
                    "this model was made from features of an unknown backbone; give features made the same way, or name it with --backbone"
                )
            };
            settings.embed.backbone = model.backbone().ok_or_else(unknown)?.backbone.clone();
        }
        if let Some(own) = model.backbone().filter(|_| !chosen("precision")) {
            settings.embed.precision = own.precision;
        }
        Ok(settings)
    }

    fn embedder_like(&self, model: &Model, params: &EmbedParams, run: &Run) -> Result<Embedder> {
        let embedder = Embedder::new(params, &self.cache, run)?;
        require_like(model, embedder.provenance()).map(|()| embedder)
    }
}

fn require_like(model: &Model, found: &Provenance) -> Result<()> {
    let Some(own) = model.backbone() else { return Ok(()) };
    require!(
        own.is_like(found),
        "the model was made with {}, and {} has other weights or preprocessing; embed with the model's own backbone",
        own.backbone,
        found.backbone
    );
    Ok(())
}
