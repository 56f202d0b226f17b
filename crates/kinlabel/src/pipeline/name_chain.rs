//! The part of the chain that leads from the names of the classes to their scores.

use kinlabel_embed::Provenance;
use ndarray::Array2;

use super::chain::Chain;
use super::store::Lazy;
use super::text::TextTower;
use crate::cache::{Key, Stage};
use crate::data::{Automatic, Classes, Features};
use crate::naming::{self, NameScores, prompts};
use crate::{Error, Result};

impl<'s> Chain<'s> {
    /// Whether the names of classes can guide a fit, and may.
    pub fn reads_names(self) -> bool {
        self.text_view().is_some()
    }

    /// Nothing, unless it [reads names](Self::reads_names).
    pub fn name_scores(self, classes: &Classes) -> Option<Lazy<'s, NameScores>> {
        let (pictures, provenance) = self.text_view()?;
        let prompts = prompts::of_classes(classes);
        let graph = self.point_graph();
        let texts = Key::new(Stage::Text, &(&provenance.weights, provenance.precision, &prompts));
        Some(self.remembered(Key::new(Stage::Names, &(texts, graph.key)), move || {
            let texts = self.embed_texts(provenance, &prompts)?;
            let averaging = graph.get()?.outgoing().row_normalized();
            let _task = self.run.task("names", 0);
            Ok(NameScores::new(naming::cosines(pictures, texts.view()), &averaging))
        }))
    }

    fn text_view(self) -> Option<&'s (Features<'s>, Provenance)> {
        self.store.text_view.as_ref().filter(|_| self.settings.use_names == Automatic::Auto)
    }

    fn embed_texts(self, provenance: &Provenance, texts: &[String]) -> Result<Array2<f32>> {
        let cache = &self.store.cache;
        let tower = TextTower::find(provenance, &self.settings.embed, cache, self.run).map_err(names_unread)?;
        tower.embed(texts, cache, self.run)
    }
}

/// Adds to an error of the tower for texts that the job can do without it.
pub(super) fn names_unread(error: Error) -> Error {
    error.unless_turned_off("the class names cannot be read", "use-names")
}
