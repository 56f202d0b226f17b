//! Labels new items with a saved model.

use kinlabel_embed::EmbedParams;

use super::destination::Destination;
use super::job::Job;
use super::summary::Summary;
use crate::config::{Command, Context, OptionName, Settings};
use crate::data::{Prediction, Predictions};
use crate::dataset::supplied::Supplies;
use crate::dataset::{Input, Listing};
use crate::formats::output::Outputs;
use crate::model::Model;
use crate::pipeline::Embedder;
use crate::{Error, Remedy, Result, Run, pipeline};

impl Job {
    /// Labels each item of `input` on its own, and writes the results if there is an `out`.
    ///
    /// Images go through the model's own backbone. The option `backbone` says where that is now, if it has moved.
    ///
    /// # Errors
    /// [`Error::WrongBackbone`] or [`Error::WrongDimensions`] if the features are not made as the model's were, and
    /// otherwise as for [`Self::classify`].
    pub fn predict(&self, model: &Model, input: &Input, out: Option<&Destination>) -> Result<(Predictions, Summary)> {
        self.perform(|run| {
            let listing = Listing::open(input, run)?;
            let settings = self.settings_for(model, &Context::new(Command::Predict, input, &listing.items))?;
            if let unused @ [_, ..] = &input.graph_options()[..] {
                return Err(Error::no_effect(unused, "a model takes each item on its own"));
            }
            if let Some(out) = out {
                out.check(&[], &listing.items, &input.files())?;
            }
            let views = Supplies::read(input, &listing.items, run)?.views;
            if listing.items.have_sources() {
                // The wrong backbone should show before the long work.
                self.embedder_like(model, &settings, run)?;
            }
            let collection = pipeline::make_collection(listing, views, &settings, &self.cache, run)?;

            let task = run.task("predict", 0);
            let (probabilities, rows) = model.predict(&collection.views)?;
            let of_item = |_, row: usize| Prediction::of_row(rows[row], settings.min_confidence);
            let predictions = Predictions::new(&collection, model.classes(), probabilities, of_item);
            drop(task);

            let mut summary = Summary::new(&predictions, collection.items.passed_over);
            summary.take_log(run);
            if let Some(out) = out {
                out.write("predict", &predictions, &mut summary, &collection.items, Outputs::default(), run)?;
            }
            Ok((predictions, summary))
        })
    }

    /// The backbone that this job's options choose; with a `model`, the one that made its features.
    ///
    /// # Errors
    /// If the backbone cannot be found or downloaded, or is not the model's.
    pub fn embedder(&self, model: Option<&Model>) -> Result<Embedder> {
        self.perform(|run| match model {
            Some(model) => {
                let context = Context { embeds: true, ..Context::of(Command::Predict) };
                self.embedder_like(model, &self.settings_for(model, &context)?, run)
            }
            None => Embedder::new(&self.config.settings_for(Command::Embed)?.embed, &self.cache, run),
        })
    }

    /// The model's own threshold, backbone and precision, unless the job says otherwise.
    fn settings_for(&self, model: &Model, context: &Context) -> Result<Settings> {
        let mut settings = self.config.resolve(context)?;
        let overrides = &self.config.overrides;
        if !self.config.sets_min_confidence() {
            settings.min_confidence = model.min_confidence();
        }
        // A saved settings file names every setting, so only a value other than the default shows a choice.
        let usual = EmbedParams::default();
        let backbone_is_chosen =
            overrides.sets(OptionName::Backbone, "embed.backbone") || settings.embed.backbone != usual.backbone;
        let precision_is_chosen =
            overrides.sets(OptionName::Precision, "embed.precision") || settings.embed.precision != usual.precision;
        if context.embeds && !backbone_is_chosen {
            let problem = "this model was made from features of an unknown backbone, so it cannot embed images itself";
            let own = model.backbone().ok_or_else(|| Error::usage(problem, Remedy::Give(&["backbone"])))?;
            settings.embed.backbone.clone_from(&own.backbone);
        }
        if let Some(own) = model.backbone()
            && !precision_is_chosen
        {
            settings.embed.precision = own.precision;
        }
        Ok(settings)
    }

    fn embedder_like(&self, model: &Model, settings: &Settings, run: &Run) -> Result<Embedder> {
        let embedder = Embedder::new(&settings.embed, &self.cache, run)?;
        model.check_backbone(embedder.provenance())?;
        Ok(embedder)
    }
}
