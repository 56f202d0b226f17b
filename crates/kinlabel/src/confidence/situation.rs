//! The features of the confidence that are the same for every row: what the collection and its labels are like.

use super::background::Background;
use crate::data::statistics::mean;
use crate::data::{ChosenBy, Labels};

/// What the tests show counts for half when there are this many.
const HALF_WEIGHT_AT: f64 = 15.0;
/// The skill and the agreement of a usual collection, from which those of this one are measured.
const USUAL_SKILL: f64 = 0.7;
const USUAL_AGREEMENT: f64 = 0.9;

/// How a labelled row fared without its label.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub is_right: bool,
    /// The ridge's margin for the class that it preferred.
    pub margin: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Situation {
    /// How much more often than usual the held-out labels are predicted rightly, on a scale from chance to always.
    pub skill: f32,
    /// How much larger the unlabelled rows' margins are than the labels'. It grows as the doubtful rows get checked.
    pub hardness: f32,
    /// The fraction of the labels that were drawn or picked, and are alone in their class. By Good and Turing's
    /// argument, about as many items are of classes that have not turned up yet.
    pub singletons: f32,
    /// How closely the predicted classes hang together.
    pub cohesion: f32,
    /// How much more than usual neighbours agree, as far as there are no tests to go by.
    pub agreement: f32,
    /// How much more like their neighbours the rows are than like their classes.
    pub locality: f32,
    /// How much nearer the rows are to a label than the labels are to each other. `suggest` puts one amid each cluster, so
    /// that all rows look familiar, whether or not a cluster is of one class.
    pub coverage: f32,
}

impl Situation {
    /// `relevance` is what each of the `outcomes` counts for, from 0 to 1.
    pub fn new(
        background: &Background,
        outcomes: &[Outcome],
        relevance: f32,
        labels: &Labels,
        chosen_by: &[Option<ChosenBy>],
    ) -> Self {
        let tests = f64::from(relevance) * outcomes.len() as f64;
        let weight = tests / (tests + HALF_WEIGHT_AT);
        let chance = 1.0 / labels.labelled_classes().len().max(2) as f64;
        let accuracy = mean(outcomes.iter().map(|outcome| f64::from(outcome.is_right)));
        let skill = (accuracy - chance) / (1.0 - chance);
        let margin_of_labels = mean(outcomes.iter().map(|outcome| outcome.margin.into()));

        let members = labels.members();
        let singletons = members.iter().filter(|members| matches!(members[..], [only] if chosen_by[only].is_some()));
        Self {
            skill: (weight * (skill - USUAL_SKILL)) as f32,
            hardness: (weight * (background.margin - margin_of_labels)) as f32,
            singletons: singletons.count() as f32 / labels.labelled().count().max(1) as f32,
            cohesion: background.cohesion as f32,
            agreement: ((1.0 - weight) * (background.agreement - USUAL_AGREEMENT)) as f32,
            locality: background.locality as f32,
            coverage: (weight * background.coverage) as f32,
        }
    }
}
