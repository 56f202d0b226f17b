//! From a verdict on rows to what is said of each item.

use itertools::Itertools;

use super::summary::{Group, Summary, Suspect};
use crate::assess::{self, ChosenBy};
use crate::data::{Labels, Prediction, Predictions, Status};
use crate::dataset::labels::Annotations;
use crate::model::Model;
use crate::pipeline::Settings;
use crate::pipeline::collection::Collection;
use crate::report::Highlights;
use crate::{Result, Run};

const EXAMPLES: usize = 8;

/// The result of one set of labels.
pub struct Outcome {
    pub predictions: Predictions,
    pub summary: Summary,
    pub highlights: Highlights,
    pub model: Model,
}

pub fn conclude(collection: &Collection, annotations: &Annotations, settings: &Settings, run: &Run) -> Result<Outcome> {
    let (Collection { listing, item_of, row_of, .. }, stages) = (collection, collection.store.stages(settings, run));
    let labels = collection.usable_labels(&annotations.labels, run)?;
    labels.require_two_classes()?;
    let (of_rows, mut chosen_by) = (collection.row_labels(&labels), vec![None::<ChosenBy>; item_of.len()]);
    // The item that speaks for each row: a labelled one, if there is one.
    let mut speaker = item_of.clone();
    for (item, row) in labels.labelled().filter_map(|(item, class)| {
        Some((item, row_of[item].filter(|&row| of_rows.class(row as usize) == Some(class))?))
    }) {
        (speaker[row as usize], chosen_by[row as usize]) =
            (item, annotations.extra[item].as_ref().and_then(|cell| cell.parse().ok()));
    }
    let verdict = assess::judge(stages, &of_rows, &chosen_by)?;
    let _task = run.task("conclude", 0);
    let model = Model::fit(
        &verdict,
        &of_rows,
        &*stages.space().get()?,
        collection.provenance.clone(),
        settings.min_confidence,
    )?;

    let suspects =
        verdict.suspects.iter().map(|&(row, likelier, confidence)| (speaker[row], likelier, confidence)).collect_vec();
    let mut items = predict(collection, &labels, &of_rows, &verdict, settings);
    for &(item, likelier, _) in &suspects {
        (items[item].runner_up, items[item].note) =
            (Some(likelier), format!("looks like {}", labels.classes()[likelier]));
    }
    let groups = verdict.groups.iter().map(|rows| rows.iter().map(|&row| item_of[row]).collect_vec()).collect_vec();
    let (ids, classes) = (listing.ids.clone(), labels.classes().to_vec());
    let predictions =
        Predictions { ids, classes, columns: Vec::new(), items, raw: verdict.probabilities, row_of: row_of.clone() };
    let suspect = |&(item, likelier, confidence): &(usize, usize, f32)| Suspect {
        id: listing.ids[item].clone(),
        label: labels.name(item).unwrap_or_default().into(),
        likelier: labels.classes()[likelier].clone(),
        confidence,
    };
    let summary = Summary {
        no_estimate: verdict.estimate.clone().err(),
        estimate: verdict.estimate.ok(),
        suspects: suspects.iter().map(suspect).collect(),
        groups: groups
            .iter()
            .map(|items| Group { size: items.len(), examples: listing.ids_of(&items[..EXAMPLES.min(items.len())]) })
            .collect(),
        ..Summary::new(&predictions, listing.passed_over)
    };
    Ok(Outcome {
        predictions,
        summary,
        highlights: Highlights { suspects: suspects.iter().map(|suspect| suspect.0).collect(), groups },
        model,
    })
}

fn predict(
    collection: &Collection,
    labels: &Labels,
    of_rows: &Labels,
    verdict: &assess::Verdict,
    settings: &Settings,
) -> Vec<Prediction> {
    let certain = |class, status, note: &str| Prediction {
        label: Some(class),
        confidence: 1.0,
        status,
        runner_up: None,
        note: note.into(),
    };
    let of_item = |(item, row): (usize, &Option<u32>)| {
        let Some(row) = row.map(|row| row as usize) else { return Prediction::skipped("") };
        match (labels.class(item), of_rows.class(row), verdict.guesses[row]) {
            (Some(class), ..) => certain(class, Status::Given, ""),
            (None, Some(class), _) => certain(class, Status::Predicted, "a copy of a labelled item"),
            (None, None, guess) => Prediction::guessed(
                [guess.class, guess.runner_up],
                verdict.confidence[row],
                verdict.unfamiliar[row],
                settings.min_confidence,
            ),
        }
    };
    let mut items = collection.row_of.iter().enumerate().map(of_item).collect_vec();
    collection.skipped.iter().for_each(|(item, reason)| items[*item] = Prediction::skipped(reason));
    // Copies with different labels, such as blank frames, say little about their other copies.
    let votes = labels.labelled().filter_map(|(item, class)| Some((collection.row_of[item]?, class))).into_group_map();
    for (prediction, row) in
        items.iter_mut().zip(&collection.row_of).filter(|(prediction, _)| prediction.status == Status::Predicted)
    {
        if let Some((votes, class)) =
            row.and_then(|row| votes.get(&row)).filter(|votes| !votes.iter().all_equal()).zip(prediction.label)
        {
            prediction.confidence = votes.iter().filter(|&&vote| vote == class).count() as f32 / votes.len() as f32;
            (prediction.status, prediction.note) = (Status::Unsure, "a copy of items with different labels".into());
        }
    }
    items
}
