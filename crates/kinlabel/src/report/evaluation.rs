//! The report of `evaluate`: its tables, Figure 2, and a confusion matrix for each input.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use super::html::{self, data_url, modules};
use super::plot::{self, Panel};
use super::tables;
use crate::evaluate::figure::Figure;
use crate::evaluate::{Protocol, Score};

/// The name of this report in a folder where the usual name is taken by that of `classify`.
pub const EVALUATION_FILE_NAME: &str = "evaluation.html";
const TITLE: &str = "kinlabel evaluation";
/// Classes in a confusion matrix: those with the most mistakes.
const MOST_CLASSES: usize = 200;

/// Whether the file at `path` is a report of `evaluate`.
pub fn is_evaluation(path: &Path) -> bool {
    html::has_title(path, TITLE)
}

pub fn figure_as_svg(figure: &Figure) -> String {
    let panels = figure.maps.clone().map(|(title, layout)| Panel { title, layout });
    plot::scatter(&panels, &figure.labels)
}

/// `classes` has the class names for each data set and features.
pub fn of_evaluation(
    scores: &[Score],
    classes: &HashMap<(String, String), Vec<String>>,
    protocol: &Protocol,
    figure_svg: &str,
) -> String {
    let input_of = |score: &Score| (score.dataset.clone(), score.features.clone());
    let matrix_of_best = |input: (String, String)| {
        let of_input = scores.iter().filter(|score| input_of(score) == input);
        let best = of_input.max_by(|a, b| a.accuracy.total_cmp(&b.accuracy))?;
        Some(confusion_matrix(best, &classes[&input]))
    };
    let data = json!({
        "protocol": protocol.describe(),
        "tables": tables::all(scores),
        "figure": data_url("image/svg+xml", figure_svg),
        "matrices": scores.iter().map(input_of).unique().filter_map(matrix_of_best).collect_vec(),
    });
    html::page(TITLE, modules!("dom", "evaluation"), &data)
}

fn confusion_matrix(score: &Score, classes: &[String]) -> Value {
    let mut mistakes = vec![0; classes.len()];
    for (&(truth, predicted), count) in &score.confusion {
        if truth != predicted {
            mistakes[truth as usize] += count;
        }
    }
    let all = 0..classes.len() as u32;
    let shown = all.k_largest_by_key(MOST_CLASSES, |&class| mistakes[class as usize]).sorted().collect_vec();
    let place = |class: &u32| shown.binary_search(class).ok();
    let cells = score
        .confusion
        .iter()
        .filter_map(|((truth, predicted), count)| Some((place(truth)?, place(predicted)?, count)));
    let names = shown.iter().map(|&class| &classes[class as usize]);
    json!({ "score": score, "classes": names.collect_vec(), "cells": cells.collect_vec() })
}
