//! From the given labels to a fit of the rows, and how far that can be trusted.

use itertools::Itertools;

use crate::confidence::{self, Assessment, Evidence, FeatureVector};
use crate::config::{Settings, Switch};
use crate::data::{Automatic, ChosenBy, Collection, Labels, Sites, Supervision};
use crate::dataset::Given;
use crate::pipeline::{Chain, Fit, Learner};
use crate::{Error, LabelError, Remedy, Result, Run};

/// What the user said of the items, taken to their rows.
pub struct RowLabels {
    /// The labels of the items that are not skipped.
    pub of_items: Labels,
    pub supervision: Supervision,
    /// For each labelled row, an item of it that has the row's label.
    pub labelled_item: Vec<Option<usize>>,
    /// How each row came to be labelled.
    pub chosen_by: Vec<Option<ChosenBy>>,
    /// A row has its first item's.
    pub sites: Option<Sites>,
}

/// A fit to the rows, and how far it can be trusted.
pub struct Learnt<'s> {
    pub learner: Learner<'s>,
    pub fit: Fit,
    pub assessment: Assessment,
}

impl RowLabels {
    pub fn new(collection: &Collection, given: &Given, run: &Run) -> Self {
        let of_items = given.usable(collection, run);
        let supervision = collection.by_row(&of_items);
        let labelled_item = labelled_item_of_each_row(collection, &of_items.labels, &supervision.labels);
        Self {
            of_items: of_items.labels,
            supervision,
            chosen_by: labelled_item.iter().map(|&item| given.chosen_by(item?)).collect_vec(),
            labelled_item,
            sites: given.sites.as_ref().map(|sites| sites.select(&collection.item_of)),
        }
    }

    pub fn labels(&self) -> &Labels {
        &self.supervision.labels
    }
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

/// Fits the labels of the rows. `see_features` is called with each row and what its starting confidence is made of.
pub fn learn<'s>(
    chain: Chain<'s>,
    rows: &RowLabels,
    see_features: impl FnMut(usize, FeatureVector),
) -> Result<Learnt<'s>> {
    let Chain { settings, run, .. } = chain;
    let RowLabels { supervision, chosen_by, .. } = rows;
    let learner = Learner::for_confidence(chain, supervision.labels.declared())?;
    let validation = confidence::cross_validate(&learner, supervision, settings, run)?;
    let sites = rows.sites.as_ref().filter(|_| settings.estimate == Switch::On);
    let of_sites = sites.map(|sites| confidence::cross_validate_sites(&learner, supervision, sites, settings, run));
    let of_sites = of_sites.transpose()?;
    let fit = learner.fit(supervision, settings.seed, run)?;

    let _task = run.task("conclude", 0);
    let evidence = Evidence {
        labels: &supervision.labels,
        chosen_by,
        validation: validation.as_ref(),
        by_site: sites.zip(of_sites.as_ref()),
    };
    let assessment = confidence::assess(&learner, &fit, &evidence, &settings.ridge, see_features)?;
    Ok(Learnt { learner, fit, assessment })
}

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
