//! From the given labels to a prediction for each item. `classify`, `suggest` and `review` all come through here.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::learning::{self, Learnt, RowLabels};
use super::summary::{Group, Summary, Suspect};
use crate::confidence::Assessment;
use crate::config::Settings;
use crate::data::{Collection, Column, Prediction, Predictions, Status, Supervision};
use crate::dataset::Given;
use crate::error::first_few;
use crate::model::{Model, Teacher};
use crate::pipeline::{Chain, Fit, Learner, Workspace};
use crate::report::Highlights;
use crate::{Result, Run};

/// Items of each unreached group that the summary names.
const EXAMPLES: usize = 8;
/// The column of the predictions that has the number of an item's unreached group.
const GROUP_COLUMN: &str = "unlabelled_group";

/// All that follows from one set of labels.
pub struct Labelling<'s> {
    pub predictions: Predictions,
    pub summary: Summary,
    pub highlights: Highlights,
    pub rows: RowLabels,
    pub learner: Learner<'s>,
    pub assessment: Assessment,
}

/// The labelled items of each labelled row, with their classes.
type LabelledCopies = BTreeMap<usize, Vec<(usize, usize)>>;

/// Takes the labels from items to rows, learns, and takes the results back to the items.
pub fn label_items<'s>(
    workspace: &'s Workspace,
    given: &Given,
    settings: &'s Settings,
    run: &'s Run,
) -> Result<Labelling<'s>> {
    let collection = &workspace.collection;
    let rows = RowLabels::new(collection, given, run);
    let chain = workspace.chain(settings, run);
    learning::require_learnable(&rows.of_items, settings, || Ok(chain.reads_names()))?;
    let Learnt { learner, fit, assessment } = learning::learn(chain, &rows, |_, _| {})?;
    report_use_of_names(chain, &fit, &rows.supervision);

    let _task = run.task("conclude", 0);
    let labels = &rows.of_items;
    let mut copies = LabelledCopies::new();
    for (item, class) in labels.labelled() {
        copies
            .entry(collection.row(item).expect("the labels of skipped items are gone"))
            .or_default()
            .push((item, class));
    }
    let mut predictions = Predictions::new(collection, labels.classes(), fit.probabilities, |item, row| {
        match (labels.class(item), rows.labels().class(row)) {
            (Some(class), _) => Prediction::given(class),
            (None, Some(class)) => copy_of_labelled(class, &copies[&row], settings.min_confidence),
            (None, None) => Prediction::of_row(assessment.predictions[row], settings.min_confidence),
        }
    });

    let mut summary = Summary::new(&predictions, collection.items.passed_over);
    summary.take_accuracy(&predictions, &assessment.uncertainty, settings.target);
    if given.has_guesses {
        // The table's accuracy counts every label as right.
        run.notice("guesses were taken as labels, so nothing is said of the accuracy of the table");
        summary.table = None;
    }
    summary.estimate = assessment.estimate.clone().ok();
    summary.no_estimate = assessment.estimate.clone().err();
    summary.new_site = assessment.new_site.clone().and_then(Result::ok);
    summary.no_new_site = assessment.new_site.clone().and_then(Result::err);

    let mut highlights = Highlights::default();
    for doubt in doubts(&assessment, &rows, &copies) {
        summary.suspects.push(mark_suspect(&mut predictions, &doubt));
        highlights.suspects.push(doubt.item);
    }
    summary.groups = mark_groups(&mut predictions, &assessment.groups, collection);
    let first_items = |group: &Vec<usize>| group.iter().map(|&row| collection.item_of[row]).collect();
    highlights.groups = assessment.groups.iter().map(first_items).collect();
    Ok(Labelling { predictions, summary, highlights, rows, learner, assessment })
}

impl Labelling<'_> {
    pub fn model(&self, workspace: &Workspace, settings: &Settings, run: &Run) -> Result<Model> {
        let at_new_site = self.summary.new_site.as_ref().map(|new_site| new_site.accuracy);
        let teacher = Teacher {
            points: &self.learner.refiner().points,
            probabilities: &self.predictions.raw,
            predictions: &self.assessment.predictions,
            head: &self.assessment.head,
            labels: self.rows.labels(),
            sites: self.rows.sites.as_ref().zip(at_new_site),
        };
        Model::distil(workspace, &teacher, settings, run)
    }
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

/// The prediction for an item that is identical to these labelled `copies`, whose commonest label is `class`.
fn copy_of_labelled(class: usize, copies: &[(usize, usize)], min_confidence: f64) -> Prediction {
    let agreeing = copies.iter().filter(|&&(_, label)| label == class).count();
    // Copies with different labels, such as blank frames, say little about their other copies.
    let disagree = agreeing < copies.len();
    let note = if disagree { "a copy of items with different labels" } else { "a copy of a labelled item" };
    // A threshold of 0 asks for no doubts at all.
    let status = if disagree && min_confidence > 0.0 { Status::Unsure } else { Status::Predicted };
    let confidence = agreeing as f32 / copies.len() as f32;
    Prediction { label: Some(class), confidence, status, runner_up: None, note: note.into() }
}

/// A labelled item that may be of another class.
struct Doubt {
    item: usize,
    likelier: usize,
    confidence: f32,
    /// An identical item that has that class as its label.
    copy: Option<usize>,
}

/// Identical items with different labels first, since one of those is surely wrong, and then the surest.
fn doubts(assessment: &Assessment, rows: &RowLabels, copies: &LabelledCopies) -> Vec<Doubt> {
    let of_fit = assessment.suspects.iter().map(|suspect| Doubt {
        item: rows.labelled_item[suspect.row].expect("a suspect row has a label"),
        likelier: suspect.likelier,
        confidence: suspect.confidence,
        copy: None,
    });
    copies.values().flat_map(|copies| outvoted(copies)).chain(of_fit).unique_by(|doubt| doubt.item).collect()
}

/// Those of some identical items whose label is no commoner among them than another.
fn outvoted(copies: &[(usize, usize)]) -> Vec<Doubt> {
    let items_by_class = copies.iter().map(|&(item, class)| (class, item)).into_group_map();
    let commonest =
        items_by_class.iter().k_smallest_by_key(2, |&(&class, items)| (Reverse(items.len()), class)).collect_vec();
    let doubt = |&(item, class): &(usize, usize)| {
        let &(&likelier, rivals) = commonest.iter().find(|&&(&other, _)| other != class)?;
        let confidence = rivals.len() as f32 / copies.len() as f32;
        (rivals.len() >= items_by_class[&class].len()).then_some(Doubt {
            item,
            likelier,
            confidence,
            copy: Some(rivals[0]),
        })
    };
    copies.iter().filter_map(doubt).collect()
}

/// Notes the doubt in an item's prediction, and describes it for the summary.
fn mark_suspect(predictions: &mut Predictions, doubt: &Doubt) -> Suspect {
    let suspect = Suspect {
        id: predictions.ids[doubt.item].clone(),
        label: predictions.label(doubt.item).unwrap_or_default().into(),
        likelier: predictions.classes[doubt.likelier].clone(),
        confidence: doubt.confidence,
        copy: doubt.copy.map(|copy| predictions.ids[copy].clone()),
    };
    predictions.items[doubt.item].runner_up = Some(doubt.likelier);
    predictions.items[doubt.item].add_note(&suspect.reason());
    suspect
}

/// Numbers the `groups` of rows in a column of the predictions, and describes them.
fn mark_groups(predictions: &mut Predictions, groups: &[Vec<usize>], collection: &Collection) -> Vec<Group> {
    if groups.is_empty() {
        return Vec::new();
    }
    let mut group_of_row = vec![None; collection.item_of.len()];
    for (group, rows) in groups.iter().enumerate() {
        rows.iter().for_each(|&row| group_of_row[row] = Some(group));
    }
    let group_of_item = (0..predictions.ids.len()).map(|item| group_of_row[collection.row(item)?]).collect_vec();
    let cells = group_of_item.iter().map(|group| group.map(|group| (group + 1).to_string())).collect();
    predictions.add_column(Column { name: GROUP_COLUMN.into(), cells });

    let sizes = group_of_item.into_iter().flatten().counts();
    let describe = |(group, rows): (usize, &Vec<usize>)| {
        let central = rows.iter().take(EXAMPLES).map(|&row| collection.item_of[row]).collect_vec();
        Group { number: group + 1, size: sizes[&group], examples: collection.items.ids_of(&central) }
    };
    groups.iter().enumerate().map(describe).collect()
}
