//! Turns a listing into a collection that is ready for the stages.

use std::sync::Arc;

use kinlabel_embed::EmbedParams;

use super::chain::Chain;
use super::embedder::Embedder;
use super::embedding::features_of;
use super::finder::Finder;
use super::name_chain::names_unread;
use super::store::{FusedSource, Store};
use super::text::TextTower;
use crate::cache::Cache;
use crate::config::{Settings, Switch};
use crate::data::{Automatic, Collection, Views};
use crate::dataset::supplied::{Fused, Supplies, Unmatched};
use crate::dataset::{Input, Listing};
use crate::error::require;
use crate::neighbors::Copies;
use crate::preprocess::Join;
use crate::{Result, Run};

/// A collection, and the store in which the stages work on its rows.
pub struct Workspace<'a> {
    pub collection: Collection<'a>,
    /// How its views became the store's one matrix.
    pub join: Join,
    pub store: Store<'a>,
}

impl<'a> Workspace<'a> {
    /// Embeds the items if they need it, and adds whatever else the `input` supplies.
    pub fn open(
        listing: Listing<'a>,
        input: &Input<'a>,
        settings: &Settings,
        cache: &Cache,
        run: &Run,
    ) -> Result<Self> {
        let Supplies { views, lists, edges, fused, fused_backbones } = Supplies::read(input, &listing.items, run)?;
        let other_backbones = fused_backbones
            .into_iter()
            .map(|backbone| Embedder::new(&EmbedParams { backbone, ..settings.embed.clone() }, cache, run))
            .collect::<Result<Vec<_>>>()?;
        let embedder = embedder_for(&listing, settings, cache, run)?;
        if settings.use_names == Automatic::Auto
            && let Some(reader) = embedder.iter().flat_map(Embedder::views).find(|view| view.provenance.reads_text)
        {
            // A missing tokenizer should show before the long work.
            TextTower::find(&reader.provenance, &settings.embed, cache, run).map_err(names_unread)?;
        }
        let mut collection = make_collection(listing, views, embedder, settings, run)?;
        // Given lists or edges may treat two copies differently, so then they are not merged.
        if settings.merge_copies == Switch::On && input.graph_options().is_empty() {
            collection = merge_copies(collection, run)?;
        }

        let join = Join::fit(&collection.views);
        let mut store = Store::new(join.apply(&collection.views)?, cache);
        let Collection { items, item_of, .. } = &collection;
        store.text_view = collection.views.reading_text().map(|(features, made)| (features.clone(), made.clone()));
        store.lists = lists.map(|lists| lists.matched(items, item_of)).transpose()?;
        store.edges = edges.map(|edges| edges.matched(items, item_of, run)).transpose()?.map(Arc::new);
        let to_rank = |features| FusedSource::Features(Box::new(Store::new(features, cache)));
        for source in fused {
            store.fused.push(match source {
                Fused::Lists(lists) => FusedSource::Lists(lists.matched(items, item_of)?),
                Fused::Features(features) => to_rank(features.matched(items, item_of)?),
            });
        }
        for embedder in other_backbones {
            let (other, _) = features_of(items, &embedder.with_finder(Finder::of_settings(settings)), run)?;
            require!(
                other.item_of == *item_of,
                "the fused backbones could not all read the same images; remove those that are skipped"
            );
            store.fused.push(to_rank(Join::fit(&other.views).apply(&other.views)?));
        }
        Ok(Self { collection, join, store })
    }

    pub fn chain<'s>(&'s self, settings: &'s Settings, run: &'s Run) -> Chain<'s> {
        Chain::new(&self.store, settings, run)
    }
}

/// What embeds the listed items, unless they came with features.
pub fn embedder_for(listing: &Listing, settings: &Settings, cache: &Cache, run: &Run) -> Result<Option<Embedder>> {
    listing.stored.is_none().then(|| Embedder::of_settings(settings, cache, run)).transpose()
}

/// Whether a workspace may turn out to [read names](Chain::reads_names). This embeds nothing.
pub fn may_read_names(listing: &Listing, input: &Input, settings: &Settings, cache: &Cache, run: &Run) -> Result<bool> {
    if settings.use_names == Automatic::Off {
        return Ok(false);
    }
    let is_stored = listing.stored.as_ref().is_some_and(|stored| stored.views.reading_text().is_some());
    Ok(is_stored
        || !input.views.is_empty()
        || embedder_for(listing, settings, cache, run)?.and_then(Embedder::for_text).is_some())
}

/// The listed items with a row each: their stored features or else the `embedder`'s, and the `further_views`.
pub fn make_collection<'a>(
    listing: Listing<'a>,
    further_views: Vec<Unmatched<Views<'a>>>,
    embedder: Option<Embedder>,
    settings: &Settings,
    run: &Run,
) -> Result<Collection<'a>> {
    let Listing { items, stored } = listing;
    let (mut embedded, notes) = match stored {
        Some(stored) => (stored, Default::default()),
        None => features_of(&items, &embedder.expect("items without features have an embedder"), run)?,
    };
    for views in further_views {
        for view in views.matched(&items, &embedded.item_of)?.iter() {
            embedded.views.push(view.clone())?;
        }
    }
    if settings.skip_zero_rows == Switch::On {
        embedded = embedded.without_zero_rows()?;
    }
    items.report_skipped(&embedded.skipped, run);
    Ok(Collection { notes, ..Collection::new(items, embedded) })
}

/// Gives one row to items that are identical in every view.
fn merge_copies<'a>(collection: Collection<'a>, run: &Run) -> Result<Collection<'a>> {
    let copies = Copies::find(&Join::fit(&collection.views).apply(&collection.views)?);
    let repeats = collection.views.rows() - copies.firsts.len();
    if repeats == 0 {
        return Ok(collection);
    }
    run.notice(format!("{repeats} items have exactly the features of another, and count once"));
    collection.merge_rows(&copies.firsts, &copies.group_of)
}
