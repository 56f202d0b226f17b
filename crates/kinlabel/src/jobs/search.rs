//! Lists the items that fit a phrase, or that look like a picture.

use std::path::Path;

use itertools::Itertools;
use kinlabel_kernels::rows;
use serde::Serialize;

use super::job::Job;
use crate::config::{Command, Settings};
use crate::data::{Collection, Items, Source};
use crate::dataset::labels::matching::Matcher;
use crate::dataset::{Input, Listing};
use crate::error::{first_few, invalid, require};
use crate::formats::output::{self, Outputs};
use crate::formats::{csv, require_format};
use crate::naming::{self, prompts};
use crate::pipeline::{self, Embedder, TextTower};
use crate::preprocess::Join;
use crate::{Error, Remedy, Result, Run};

const USUAL_COUNT: usize = 100;

/// What to look for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// A phrase that says what a picture shows, in any language that the backbone knows.
    Text(String),
    /// An item's id or, if the input is images, the path of any other image.
    Like(String),
}

/// An item that fits a [`Query`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// Its id.
    pub id: String,
    /// Its cosine to the query. The scores of different queries cannot be compared.
    pub score: f32,
}

impl Query {
    /// The query of a call that takes either kind.
    ///
    /// # Errors
    /// Unless just one is given.
    pub fn either(text: Option<String>, like: Option<String>) -> Result<Self> {
        match (text, like) {
            (Some(text), None) => Ok(Self::Text(text)),
            (None, Some(id)) => Ok(Self::Like(id)),
            (None, None) => Err(Error::usage("there is no phrase to look for", Remedy::Give(&["like"]))),
            (Some(_), Some(_)) => Err(Error::no_effect(&["like"], "there is a phrase to look for")),
        }
    }
}

impl Hit {
    /// The hits as a table with the columns `id` and `score`.
    pub fn to_csv(hits: &[Self]) -> String {
        let line = |hit: &Self| csv::format_row(b',', [&*csv::guard(&hit.id), &format!("{:.4}", hit.score)]);
        std::iter::once("id,score".into()).chain(hits.iter().map(line)).map(|line| line + "\n").collect()
    }
}

impl Job {
    /// The `count` items that best fit the query, or else 100, the best first. With `out`, it also writes them as CSV.
    ///
    /// # Errors
    /// If the query names no item, or is a phrase and no backbone reads text; otherwise as for [`Self::classify`].
    pub fn search(&self, input: &Input, query: &Query, count: Option<usize>, out: Option<&Path>) -> Result<Vec<Hit>> {
        self.perform(|run| {
            let count = count.unwrap_or(USUAL_COUNT);
            require!(count > 0, "count is 0; ask for at least one item");
            if let Some(out) = out {
                require_format(out, "a search's results", &["csv"])?;
                output::check(&[out.into()], &input.files())?;
            }
            if !input.graph_options().is_empty() || !input.views.is_empty() {
                return Err(invalid!("a search takes only the items; leave out any views, lists and edges"));
            }
            let (listing, settings) = self.begin(Command::Search, input, run)?;
            let all = match query {
                Query::Text(phrase) => self.hits_of_phrase(listing, phrase, &settings, run)?,
                Query::Like(id) => self.hits_like(listing, id, &settings, run)?,
            };
            let better = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then_with(|| a.id.cmp(&b.id));
            let hits = all.into_iter().k_smallest_by(count, better).collect_vec();

            if let Some(out) = out {
                let table = Hit::to_csv(&hits);
                let mut outputs = Outputs::default();
                outputs.add_bytes(out, [csv::mark_for([&table]), &table].concat())?;
                outputs.commit()?;
            }
            Ok(hits)
        })
    }

    fn hits_of_phrase(&self, listing: Listing, phrase: &str, settings: &Settings, run: &Run) -> Result<Vec<Hit>> {
        require!(!phrase.trim().is_empty(), "the phrase is empty; say what the pictures should show");
        let no_reader = || Error::needs_text_backbone("a search by a phrase");
        // Only the backbone that reads text has to see the images.
        let (embedder, provenance) = match &listing.stored {
            Some(stored) => (None, stored.views.reading_text().ok_or_else(no_reader)?.1.clone()),
            None => {
                let embedder = Embedder::of_settings(settings, &self.cache, run)?.for_text().ok_or_else(no_reader)?;
                let provenance = embedder.provenance().clone();
                (Some(embedder), provenance)
            }
        };
        let tower = TextTower::find(&provenance, &settings.embed, &self.cache, run)?;
        let texts = tower.embed(&prompts::of_phrase(phrase), &self.cache, run)?;

        let collection = pipeline::make_collection(listing, Vec::new(), embedder, settings, run)?;
        let (pictures, _) = collection.views.reading_text().expect("checked above");
        let cosines = naming::cosines(pictures, texts.view());
        Ok(hits(&collection, |row| Some(cosines[[row, 0]])))
    }

    fn hits_like(&self, mut listing: Listing, id: &str, settings: &Settings, run: &Run) -> Result<Vec<Hit>> {
        let item = find_or_add(&mut listing.items, id)?;
        let embedder = pipeline::embedder_for(&listing, settings, &self.cache, run)?;
        let collection = pipeline::make_collection(listing, Vec::new(), embedder, settings, run)?;
        if let Some(skipped) = collection.skipped.iter().find(|skipped| skipped.item == item) {
            return Err(invalid!("{id} cannot be used ({}); choose another", skipped.reason));
        }
        let own_row = collection.row(item).expect("it is not skipped");
        let features = Join::fit(&collection.views).apply(&collection.views)?;
        let points = rows::mapped(features.view(), rows::normalize);
        let cosine = |row: usize| rows::dot(rows::row(&points, row), rows::row(&points, own_row));
        Ok(hits(&collection, |row| (row != own_row).then(|| cosine(row))))
    }
}

/// The item that `id` names. An image from elsewhere becomes the last item.
fn find_or_add(items: &mut Items, id: &str) -> Result<usize> {
    let matcher = Matcher::of(items);
    // A file from elsewhere may have the name of an item.
    let file = Path::new(id).canonicalize().ok().filter(|file| file.is_file() && items.have_sources());
    let is_that_file =
        |item: usize| file.is_none() || items.image(item).and_then(|own| own.canonicalize().ok()) == file;
    match matcher.item(id) {
        Ok(item) if matcher.is_exact(id) || is_that_file(item) => return Ok(item),
        _ if file.is_some() => {}
        Err(several) if !several.is_empty() => {
            return Err(invalid!(
                "{id:?} fits several items: {}; give the whole id",
                first_few(items.ids_of(&several))
            ));
        }
        _ => return Err(invalid!("there is no item {id:?}; their ids are such as {:?}", items.ids[0])),
    }
    drop(matcher);
    items.ids.push(id.into());
    items.sources.push(Source::Image(id.into()));
    items.boxes.iter_mut().for_each(|boxes| boxes.push(None));
    Ok(items.len() - 1)
}

/// A hit for each row that has a `score`.
fn hits(collection: &Collection, score: impl Fn(usize) -> Option<f32>) -> Vec<Hit> {
    let hit = |(row, &item): (usize, &usize)| Some(Hit { id: collection.items.ids[item].clone(), score: score(row)? });
    collection.item_of.iter().enumerate().filter_map(hit).collect()
}
