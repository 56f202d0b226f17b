//! The part of the chain that leads to the classifier's graph: ranked lists, their re-ranking, and edges.
//!
//! Lists or edges that the user gave take the place of every stage before them.

use std::sync::Arc;

use itertools::Itertools;

use super::chain::Chain;
use super::store::{FusedSource, Lazy};
use crate::Result;
use crate::cache::{Key, Stage};
use crate::data::{Graph, Metric, RankedLists};
use crate::graph::{self, GraphKind, GraphParams};
use crate::rerank::{self, Rerank};

impl<'s> Chain<'s> {
    /// The graph over which the classifier spreads the labels.
    pub fn graph(self) -> Result<Lazy<'s, Arc<Graph>>> {
        if let Some(edges) = &self.store.edges {
            return Ok(Lazy::new(Key::of_data(edges), || Ok(edges.clone())));
        }
        let heads = self.heads()?;
        let kind = self.settings.graph.kind;
        if kind == GraphKind::Fuzzy {
            return Ok(self.fuzzy_graph(heads, self.base(), self.settings.project.metric));
        }
        Ok(self.cached(Key::new(Stage::Graph, &(heads.key, kind)), move || {
            let heads = heads.get()?;
            graph::from_lists(&heads, &GraphParams { kind, k: Some(heads.depth()) }, self.run).map(Arc::new)
        }))
    }

    /// The first k of each list, after any re-ranking.
    pub fn heads(self) -> Result<Lazy<'s, RankedLists>> {
        if self.settings.rerank.method != Rerank::None && self.rows() > 1 {
            return self.reranked_heads();
        }
        let k = self.settings.graph.resolve_k(self.rows(), self.available_depth(), self.run)?;
        let lists = self.ranked(k);
        Ok(Lazy::new(self.key_of_heads(lists.key, k), move || Ok(lists.get()?.head(k))))
    }

    /// Our own lists are ranked just `k` deep, and keep their key so that they share it with other stages.
    fn key_of_heads(self, lists: Key, k: usize) -> Key {
        if self.store.lists.is_some() { Key::of_data(&(lists, k)) } else { lists }
    }

    fn reranked_heads(self) -> Result<Lazy<'s, RankedLists>> {
        let params = &self.settings.rerank;
        let available = self.available_depth();
        let width = params.resolve(self.rows(), available, self.run)?.width;
        let k = self.settings.graph.resolve_k(width, width, self.run)?;

        let depth = width.max(params.width().min(available));
        let mut inputs = vec![self.ranked(depth)];
        for source in &self.store.fused {
            inputs.push(match source {
                FusedSource::Lists(lists) => given(lists),
                FusedSource::Features(store) => Chain::new(store, self.settings, self.run).ranked(depth),
            });
        }
        let keys = inputs.iter().map(|input| input.key).collect_vec();
        Ok(self.cached(Key::new(Stage::Rerank, &(keys, params, k)), move || {
            let inputs: Vec<RankedLists> = inputs.iter().map(Lazy::get).try_collect()?;
            Ok(rerank::rerank(&inputs.iter().collect_vec(), params, self.run)?.head(k))
        }))
    }

    /// How deep lists can be had: as deep as the shortest that the user gave, or else to the last row.
    fn available_depth(self) -> usize {
        let fused = self.store.fused.iter().filter_map(|source| match source {
            FusedSource::Lists(lists) => Some(lists),
            FusedSource::Features(_) => None,
        });
        self.store.lists.iter().chain(fused).map(RankedLists::depth).min().unwrap_or(self.rows())
    }

    /// Lists of `depth`, or those that the user gave.
    fn ranked(self, depth: usize) -> Lazy<'s, RankedLists> {
        if let Some(lists) = &self.store.lists {
            return given(lists);
        }
        if self.settings.graph.kind == GraphKind::Fuzzy {
            return self.neighbors(self.base(), self.settings.project.metric, depth);
        }
        match self.projection() {
            Some(layout) => self.neighbors(layout.shortened(), Metric::Euclidean, depth),
            None => self.neighbors(self.base(), self.settings.rank.metric, depth),
        }
    }
}

fn given(lists: &RankedLists) -> Lazy<'_, RankedLists> {
    let content = Key::of_many_bytes(bytemuck::cast_slice(lists.ids()));
    Lazy::new(Key::of_data(&("lists", content, lists.depth())), || Ok(lists.clone()))
}
