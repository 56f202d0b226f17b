//! From the given labels to a prediction for each item. `classify`, `suggest` and `review` all come through here.

use std::collections::HashMap;

use itertools::Itertools;

use super::summary::{Group, Summary, Suspect};
use crate::confidence::{self, Assessment};
use crate::config::Settings;
use crate::data::{Automatic, ChosenBy, Collection, Labels, Prediction, Predictions, Status, Supervision};
use crate::dataset::Given;
use crate::error::first_few;
use crate::model::Model;
use crate::pipeline::{Chain, Fit, Learner, Workspace};
use crate::report::Highlights;
use crate::{Error, LabelError, Remedy, Result, Run};

/// Items of each unreached group that the summary names.
const EXAMPLES: usize = 8;

/// All that follows from one set of labels.
pub struct Labelling {
    pub predictions: Predictions,
    pub summary: Summary,
    pub highlights: Highlights,
    pub model: Model,
}

/// A fit to the rows, and how far it can be trusted.
pub struct Learnt<'s> {
    learner: Learner<'s>,
    fit: Fit,
    pub assessment: Assessment,
}

/// Refuses labels from which nothing can be learnt. Two classes need no labels, if their names are read.
pub fn require_learnable(
    labels: &Labels,
    settings: &Settings,
    reads_names: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let has_none = labels.labelled().next().is_none();
    match labels.require_two_classes() {
        Err(too_few) if labels.classes().len() < 2 => Err(too_few),
        Err(_) if reads_names()? => Ok(()),
        Err(_) if has_none && settings.use_names == Automatic::Off => Err(Error::usage(
            "no item has a label, and these settings leave out the class names",
            Remedy::Set("use-names", "auto"),
        )),
        Err(_) if has_none => Err(LabelError::NamesUnread.into()),
        outcome => outcome,
    }
}

/// Fits the labels of the rows. `chosen_by` says how each row came to be labelled.
pub fn learn<'s>(chain: Chain<'s>, supervision: &Supervision, chosen_by: &[Option<ChosenBy>]) -> Result<Learnt<'s>> {
    let Chain { settings, run, .. } = chain;
    let learner = Learner::for_confidence(chain, supervision.labels.declared())?;
    let validation = confidence::cross_validate(&learner, supervision, settings, run)?;
    let fit = learner.fit(supervision, settings.seed, run)?;
    let averaging = &learner.refiner().averaging;
    let assessment = confidence::assess(&fit, averaging, &supervision.labels, validation.as_ref(), chosen_by);
    Ok(Learnt { learner, fit, assessment })
}

/// Takes the labels from items to rows, learns, and takes the results back to the items.
pub fn label_items(workspace: &Workspace, given: &Given, settings: &Settings, run: &Run) -> Result<Labelling> {
    let collection = &workspace.collection;
    let of_items = given.usable(collection, run);
    let chain = workspace.chain(settings, run);
    require_learnable(&of_items.labels, settings, || Ok(chain.reads_names()))?;
    let of_rows = collection.by_row(&of_items);
    let labelled_item = labelled_item_of_each_row(collection, &of_items.labels, &of_rows.labels);
    let chosen_by = labelled_item.iter().map(|&item| given.chosen_by(item?)).collect_vec();

    let Learnt { learner, fit, assessment } = learn(chain, &of_rows, &chosen_by)?;
    report_use_of_names(chain, &fit, &of_rows);

    let _task = run.task("conclude", 0);
    let rows = &assessment.predictions;
    let model = Model::distil(workspace, learner.refiner(), &fit, rows, &of_rows.labels, settings, run)?;
    let labels = &of_items.labels;
    let labels_of_copies = labels.labelled().filter_map(|(item, class)| Some((collection.row(item)?, class)));
    let labels_of_copies: HashMap<usize, Vec<usize>> = labels_of_copies.into_group_map();
    let mut predictions = Predictions::new(collection, labels.classes(), fit.probabilities, |item, row| {
        match (labels.class(item), of_rows.labels.class(row)) {
            (Some(class), _) => Prediction::given(class),
            (None, Some(class)) => copy_of_labelled(class, &labels_of_copies[&row], settings.min_confidence),
            (None, None) => Prediction::of_row(rows[row], settings.min_confidence),
        }
    });

    let mut summary = Summary::new(&predictions, collection.items.passed_over);
    let mut highlights = Highlights::default();
    for suspect in &assessment.suspects {
        let item = labelled_item[suspect.row].expect("a suspect row has a label");
        summary.suspects.push(mark_suspect(&mut predictions, item, suspect.likelier, suspect.confidence));
        highlights.suspects.push(item);
    }
    for group in &assessment.groups {
        let items = group.iter().map(|&row| collection.item_of[row]).collect_vec();
        let examples = collection.items.ids_of(&items[..EXAMPLES.min(items.len())]);
        summary.groups.push(Group { size: items.len(), examples });
        highlights.groups.push(items);
    }
    match assessment.estimate {
        Ok(estimate) => summary.estimate = Some(estimate),
        Err(reason) => summary.no_estimate = Some(reason),
    }
    Ok(Labelling { predictions, summary, highlights, model })
}

fn report_use_of_names(chain: Chain, fit: &Fit, supervision: &Supervision) {
    if fit.names.is_some() {
        return chain.run.notice("the class names guide the predictions");
    }
    if chain.reads_names() {
        chain.run.notice("the class names do not fit the labels, and are not used");
    }
    let labels = &supervision.labels;
    let empty = labels.members().iter().positions(Vec::is_empty).map(|class| &labels.classes()[class]).collect_vec();
    if supervision.prior.is_none() && !empty.is_empty() {
        chain.run.notice(format!("these classes have no labels, so they are never predicted: {}", first_few(empty)));
    }
}

/// For each labelled row, an item of it that has the row's label.
fn labelled_item_of_each_row(collection: &Collection, of_items: &Labels, of_rows: &Labels) -> Vec<Option<usize>> {
    let mut item_of = vec![None; of_rows.items()];
    for (item, class) in of_items.labelled() {
        if let Some(row) = collection.row(item)
            && of_rows.class(row) == Some(class)
        {
            item_of[row] = Some(item);
        }
    }
    item_of
}

/// The prediction for an item that is identical to items with these `labels`, of which `class` is the commonest.
fn copy_of_labelled(class: usize, labels: &[usize], min_confidence: f64) -> Prediction {
    let agreeing = labels.iter().filter(|&&label| label == class).count();
    // Copies with different labels, such as blank frames, say little about their other copies.
    let disagree = agreeing < labels.len();
    let note = if disagree { "a copy of items with different labels" } else { "a copy of a labelled item" };
    // A threshold of 0 asks for no doubts at all.
    let status = if disagree && min_confidence > 0.0 { Status::Unsure } else { Status::Predicted };
    let confidence = agreeing as f32 / labels.len() as f32;
    Prediction { label: Some(class), confidence, status, runner_up: None, note: note.into() }
}

/// Notes in an item's prediction that it looks like another class, and describes it for the summary.
fn mark_suspect(predictions: &mut Predictions, item: usize, likelier: usize, confidence: f32) -> Suspect {
    let suspect = Suspect {
        id: predictions.ids[item].clone(),
        label: predictions.label(item).unwrap_or_default().into(),
        likelier: predictions.classes[likelier].clone(),
        confidence,
    };
    predictions.items[item].runner_up = Some(likelier);
    predictions.items[item].add_note(&format!("looks like {}", suspect.likelier));
    suspect
}
