//! Labels new items with a saved model.

use kinlabel_embed::{EmbedParams, Framing, Provenance};

use super::destination::Destination;
use super::job::Job;
use super::summary::Summary;
use crate::confidence::{self, Uncertainty};
use crate::config::{Command, Context, OptionName, Settings};
use crate::data::{Automatic, Cropping, Embedded, Prediction, Predictions};
use crate::dataset::labels::LabelSource;
use crate::dataset::supplied::{Supplies, Unmatched};
use crate::dataset::{Input, Listing, sites};
use crate::error::require;
use crate::formats::output::Outputs;
use crate::model::Model;
use crate::pipeline::{Embedder, Finder};
use crate::subject::SubjectParams;
use crate::{Error, Remedy, Result, Run, pipeline};

impl Job {
    /// Labels each item of `input`, and writes the results if there is an `out`.
    ///
    /// Images go through the model's own backbones, and are cropped to their subjects if the model's were. The option
    /// `backbone` says where the backbones are now, if they have moved.
    ///
    /// # Errors
    /// [`Error::WrongBackbone`] or [`Error::WrongDimensions`] if the features are not made as the model's were, and
    /// otherwise as for [`Self::classify`].
    pub fn predict(&self, model: &Model, input: &Input, out: Option<&Destination>) -> Result<(Predictions, Summary)> {
        self.perform(|run| {
            let listing = Listing::open(input, run)?;
            let context = Context::new(Command::Predict, input, &listing.items);
            let settings = self.settings_for(model, &context)?;
            if let unused @ [_, ..] = &input.graph_options()[..] {
                return Err(Error::no_effect(unused, "a model takes each item on its own"));
            }
            if let Some(out) = out {
                out.check(&[], &listing.items, &input.files())?;
            }
            let read_sites =
                |grouping| sites::read(grouping, &listing.items, &LabelSource::default(), model.classes(), run);
            let sites = input.groups.as_ref().map(read_sites).transpose()?;
            let views = Supplies::read(input, &listing.items, run)?.views;
            let embedder = match &listing.stored {
                Some(stored) => check_cropped_alike(model, stored).map(|()| None)?,
                None => {
                    let given_views = views.iter().map(Unmatched::count).sum();
                    Some(self.embedder_like(model, given_views, &settings, &context, run)?)
                }
            };
            let collection = pipeline::make_collection(listing, views, embedder, &settings, run)?;

            let task = run.task("predict", 0);
            let (probabilities, rows) = model.predict(&collection.views)?;
            let of_item = |_, row: usize| Prediction::of_row(rows[row], settings.min_confidence);
            let predictions = Predictions::new(&collection, model.classes(), probabilities, of_item);
            let uncertainty = Uncertainty::untested(rows.iter().map(|row| row.unfamiliar), model.classes().len());
            let mut summary = Summary::new(&predictions, collection.items.passed_over);
            summary.take_accuracy(&predictions, &uncertainty, settings.target);
            summary.class_counts = confidence::count_classes(&predictions, &uncertainty, sites.as_ref());
            drop(task);

            summary.take_log(run);
            if let Some(out) = out {
                out.write("predict", &predictions, &mut summary, &collection.items, Outputs::default(), run)?;
            }
            Ok((predictions, summary))
        })
    }

    /// The backbones that this job's options choose; with a `model`, the model's own, with its search for subjects.
    ///
    /// Without a model it looks for subjects only if the option `subject` asks for that. Bare features cannot say
    /// whether they are of crops, so by default they must not depend on which images are embedded together.
    ///
    /// # Errors
    /// If the backbone cannot be found or downloaded, or is not the model's.
    pub fn embedder(&self, model: Option<&Model>) -> Result<Embedder> {
        self.perform(|run| match model {
            Some(model) => {
                let context = Context { embeds: true, ..Context::of(Command::Predict) };
                self.embedder_like(model, 0, &self.settings_for(model, &context)?, &context, run)
            }
            None => {
                let mut settings = self.config.settings_for(Command::Embed)?;
                if !self.config.overrides.sets(OptionName::Subject, "subject.find") {
                    settings.subject.find = Automatic::Off;
                }
                Embedder::of_settings(&settings, &self.cache, run)
            }
        })
    }

    /// The model's own threshold, and its backbone for finding subjects, unless the job says otherwise.
    fn settings_for(&self, model: &Model, context: &Context) -> Result<Settings> {
        let mut settings = self.config.resolve(context)?;
        if !self.config.sets_min_confidence() {
            settings.min_confidence = model.min_confidence();
        }
        if let Some(Cropping::Found { backbone, .. }) = model.cropping()
            && settings.subject.backbone == SubjectParams::default().backbone
        {
            settings.subject.backbone.clone_from(backbone);
        }
        Ok(settings)
    }

    /// What makes the model's views, but for the last few, which are `given_views`.
    fn embedder_like(
        &self,
        model: &Model,
        given_views: usize,
        settings: &Settings,
        context: &Context,
        run: &Run,
    ) -> Result<Embedder> {
        let finder = match model.cropping() {
            Some(found @ Cropping::Found { .. }) => Finder::of_settings(settings).like(found),
            Some(Cropping::Given) if !context.has_boxes && settings.subject.find == Automatic::Auto => {
                let problem = "the model learnt from the boxes of a file, and would misjudge whole pictures";
                return Err(Error::usage(problem, Remedy::Give(&["boxes"])));
            }
            None if context.has_boxes && model.backbone().is_some() => {
                return Err(Error::no_effect(&["boxes"], "the model learnt from whole pictures"));
            }
            _ => Finder::default(),
        };
        let to_make = model.backbones().len().saturating_sub(given_views).max(1);
        let embedder =
            Embedder::of_each(&self.backbones_like(&model.backbones()[..to_make], &settings.embed)?, &self.cache, run)?;
        model.check_backbones(embedder.views().iter().map(|view| Some(&view.provenance)))?;
        Ok(embedder.with_finder(finder))
    }

    /// Each of a model's backbones as it was run, but for the place or precision that is `chosen` for them.
    fn backbones_like(&self, of_model: &[Option<Provenance>], chosen: &EmbedParams) -> Result<Vec<EmbedParams>> {
        // A saved settings file names every setting, so only a value that no preset has shows a choice.
        let overrides = &self.config.overrides;
        let is_preset =
            [EmbedParams::default(), EmbedParams::of_paper()].iter().any(|usual| usual.backbone == chosen.backbone);
        let backbone_is_chosen = overrides.sets(OptionName::Backbone, "embed.backbone") || !is_preset;
        let precision_is_chosen = overrides.sets(OptionName::Precision, "embed.precision")
            || chosen.precision != EmbedParams::default().precision;

        let own: Vec<&Provenance> = of_model.iter().map_while(Option::as_ref).collect();
        let names =
            if backbone_is_chosen { chosen.backbones() } else { own.iter().map(|own| own.backbone.clone()).collect() };
        if names.is_empty() {
            let problem = "this model was made from features of an unknown backbone, so it cannot embed images itself";
            return Err(Error::usage(problem, Remedy::Give(&["backbone"])));
        }
        let params = |(view, backbone): (usize, String)| {
            let Some(own) = own.get(view) else { return EmbedParams { backbone, ..chosen.clone() } };
            EmbedParams {
                backbone,
                framing: if own.preprocessing.keeps_whole_picture() { Framing::Whole } else { Framing::Checkpoint },
                precision: if precision_is_chosen { chosen.precision } else { own.precision },
                own_kernels: chosen.own_kernels,
            }
        };
        Ok(names.into_iter().enumerate().map(params).collect())
    }
}

/// Refuses features of whole pictures for a model of subjects, and the other way round.
fn check_cropped_alike(model: &Model, stored: &Embedded) -> Result<()> {
    let origins_are_known = model.backbone().is_some() && stored.views.first().provenance.is_some();
    let describe = |is_cropped: bool| if is_cropped { "the subjects of pictures" } else { "whole pictures" };
    let [own, found] = [model.cropping().is_some(), stored.subjects.is_some()].map(describe);
    require!(
        own == found || !origins_are_known,
        "the model learnt from {own}, but these are the features of {found}; give the images themselves"
    );
    Ok(())
}
