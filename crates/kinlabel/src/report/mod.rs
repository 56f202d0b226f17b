//! Pages and plots. A page is one file: the modules and style sheet of `assets/`, with its data as JSON.

mod page;
pub(crate) mod plot;
pub(crate) mod tables;
pub(crate) mod thumbnail;

use std::collections::HashMap;

use base64::Engine;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

pub(crate) use self::page::{Highlights, Page};
use crate::assess::{Protocol, Score};
use crate::data::{Features, Predictions};
use crate::pipeline::collection::Collection;
use crate::{Result, Run};

macro_rules! modules {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("assets/", $name, ".js")))),+] };
}

/// Items on the map of a report.
const MOST_ITEMS: usize = 100_000;
/// Classes in a confusion matrix: those with the most mistakes.
const MOST_CLASSES: usize = 200;

fn data_url(kind: &str, bytes: impl AsRef<[u8]>) -> String {
    format!("data:{kind};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

/// The last of the `modules` runs, and they import each other by name.
fn html(title: &str, modules: &[(&str, &str)], data: &impl Serialize) -> String {
    let imports: serde_json::Map<_, _> =
        modules.iter().map(|(name, code)| (name.to_string(), data_url("text/javascript", code).into())).collect();
    format!(
        include_str!("assets/page.html"),
        title = title,
        style = include_str!("assets/style.css"),
        imports = json!({ "imports": imports }),
        // Nothing in the data can then close its element.
        data = serde_json::to_string(data).expect("plain data").replace('<', "\\u003c"),
        main = modules.last().expect("there is one").0,
    )
}

/// The report of `classify`.
pub fn collection(
    collection: &Collection,
    layout: &Features,
    predictions: &Predictions,
    summary: &impl Serialize,
    highlights: &Highlights,
    run: &Run,
) -> Result<String> {
    let _task = run.task("report", 0);
    let mut page = Page::new(layout, predictions, highlights, MOST_ITEMS);
    page.shorten_ids();
    let pictures = thumbnail::bounded(
        &page.featured(),
        |at| collection.listing.image(page.items[at]),
        &collection.store.cache,
        run,
    )?;
    let thumbnails: serde_json::Map<_, _> =
        pictures.into_iter().map(|(at, jpeg)| (at.to_string(), data_url("image/jpeg", jpeg).into())).collect();
    #[derive(Serialize)]
    struct Report<'a, S> {
        page: Page<'a>,
        summary: S,
        thumbnails: serde_json::Map<String, serde_json::Value>,
    }
    Ok(html(
        "kinlabel report",
        modules!("dom", "items", "map", "summary", "report"),
        &Report { page, summary, thumbnails },
    ))
}

/// The page of `review`, which asks its server for the data.
pub fn review() -> String {
    html(
        "kinlabel review",
        modules!("dom", "items", "map", "summary", "session", "picker", "inspector", "views", "review"),
        &(),
    )
}

/// The report of `evaluate`. `classes` has the names for each data set and features.
pub fn evaluation(
    scores: &[Score],
    classes: &HashMap<(String, String), Vec<String>>,
    protocol: &Protocol,
    figure: &str,
) -> String {
    let input = |score: &Score| (score.dataset.clone(), score.features.clone());
    let matrix = |input_name: (String, String)| {
        let best = scores
            .iter()
            .filter(|score| input(score) == input_name)
            .max_by(|a, b| a.accuracy.total_cmp(&b.accuracy))?;
        let mut mistakes = vec![0; classes[&input_name].len()];
        best.confusion
            .iter()
            .filter(|((truth, guess), _)| truth != guess)
            .for_each(|(&(truth, _), count)| mistakes[truth as usize] += count);
        let shown = (0..mistakes.len() as u32)
            .k_largest_by_key(MOST_CLASSES, |&class| mistakes[class as usize])
            .sorted()
            .collect_vec();
        let place = |class: &u32| shown.binary_search(class).ok();
        let cells = best
            .confusion
            .iter()
            .filter_map(|((truth, guess), count)| Some((place(truth)?, place(guess)?, count)))
            .collect_vec();
        let names = shown.iter().map(|&class| &classes[&input_name][class as usize]).collect_vec();
        Some(json!({ "score": best, "classes": names, "cells": cells }))
    };
    let matrices = scores.iter().map(input).unique().filter_map(matrix).collect_vec();
    let data = json!({ "protocol": protocol.describe(), "tables": tables::all(scores), "figure": data_url("image/svg+xml", figure), "matrices": matrices });
    html("kinlabel evaluation", modules!("dom", "evaluation"), &data)
}
