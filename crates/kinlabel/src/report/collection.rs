//! The two pages that show a collection: the report of `classify`, and the page of `review`.

use serde::Serialize;

use super::html::{self, data_url, modules};
use super::page::{Highlights, Page};
use super::thumbnail;
use crate::data::{Features, Predictions};
use crate::pipeline::Workspace;
use crate::{Result, Run};

/// Items on the map of a report.
const MOST_ITEMS: usize = 100_000;

#[derive(Serialize)]
struct Report<'a, S> {
    page: Page<'a>,
    summary: S,
    /// By place in the page.
    thumbnails: serde_json::Map<String, serde_json::Value>,
}

/// The report of `classify`.
pub fn of_collection(
    workspace: &Workspace,
    map: &Features,
    predictions: &Predictions,
    summary: &impl Serialize,
    highlights: &Highlights,
    run: &Run,
) -> Result<String> {
    let _task = run.task("report", 0);
    let mut page = Page::new(map, predictions, highlights, MOST_ITEMS);
    page.shorten_ids();
    let image_at = |place: usize| workspace.collection.items.image(page.items[place]);
    let pictures = thumbnail::bounded(&page.featured(), image_at, &workspace.store.cache, run)?;
    let entry = |(place, jpeg): (usize, Vec<u8>)| (place.to_string(), data_url("image/jpeg", jpeg).into());
    let report = Report { page, summary, thumbnails: pictures.into_iter().map(entry).collect() };
    Ok(html::page("kinlabel report", modules!("dom", "items", "map", "summary", "report"), &report))
}

/// The page of `review`, which asks its server for the data.
pub fn review_page() -> String {
    let modules = modules!("dom", "items", "map", "summary", "session", "picker", "inspector", "views", "review");
    html::page("kinlabel review", modules, &())
}
