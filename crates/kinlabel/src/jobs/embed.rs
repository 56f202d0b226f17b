//! The first stage alone: a folder of images to a features file.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::job::Job;
use crate::config::{Command, Context};
use crate::data::{Shard, Subjects};
use crate::dataset::about::{self, About};
use crate::dataset::{Input, Listing, features, folder, ids};
use crate::error::require;
use crate::formats::output::{self, Outputs};
use crate::pipeline::Embedder;
use crate::{Error, Result, pipeline};

impl Job {
    /// The id and path of each image below a folder, in the order that every job uses.
    ///
    /// # Errors
    /// If the folder cannot be read, or holds no image.
    pub fn images(&self, folder: &Path) -> Result<Vec<(String, PathBuf)>> {
        let found = folder::list(folder, &self.run)?;
        Ok(found.ids.into_iter().zip(found.paths).collect())
    }

    /// Writes the features of a folder's images, or of one shard of them. Returns their number.
    ///
    /// # Errors
    /// If `out` cannot be written, the backbone cannot be had, or none of the images can be read.
    pub fn embed(&self, folder: &Path, shard: Option<Shard>, out: &Path) -> Result<usize> {
        self.embed_with_boxes(folder, None, shard, out)
    }

    /// The same, where a file may give the box around each image's subject, as in [`Input::boxes`].
    ///
    /// # Errors
    /// As [`Self::embed`], or if the boxes cannot be read.
    pub fn embed_with_boxes(
        &self,
        folder: &Path,
        boxes: Option<&Path>,
        shard: Option<Shard>,
        out: &Path,
    ) -> Result<usize> {
        self.perform(|run| {
            let input = Input { boxes: boxes.map(PathBuf::from), ..Input::path(folder) };
            let settings =
                self.config.resolve(&Context { has_boxes: boxes.is_some(), ..Context::of(Command::Embed) })?;
            let files = features::paths(out)?;
            output::check(&files, input.boxes.as_slice())?;
            require!(folder.is_dir(), "{} is not a folder; give a folder of images", folder.display());
            let items = Listing::open(&input, run)?.items;
            require!(items.have_sources(), "{} holds features, not images; give a folder of images", folder.display());
            let chosen = (0..items.len()).filter(|&item| shard.is_none_or(|shard| shard.holds(item))).collect_vec();
            require!(
                !chosen.is_empty(),
                "this shard is empty, because there are only {} images; use fewer shards",
                items.len()
            );
            if files.contains(&ids::beside(out)) {
                ids::check_writable(&items.ids)?;
            }

            // The rows wait on disk until their number is known, so memory does not grow with them.
            let embedder = Embedder::of_settings(&settings, &self.cache, run)?;
            let mut waiting = BufWriter::new(output::scratch_file(out)?);
            let mut first_row = Vec::new();
            let mut last_row = Vec::new();
            let tally = pipeline::embed_each(&items, &chosen, &embedder, run, |row| {
                waiting.write_all(bytemuck::cast_slice(&row)).map_err(Error::writing(out))?;
                if first_row.is_empty() {
                    first_row.clone_from(&row);
                }
                last_row = row;
                Ok(())
            })?;
            items.report_skipped(&tally.skipped, run);

            let _task = run.task("write", 0);
            waiting.rewind().map_err(Error::writing(out))?;
            let ids = items.ids_of(&tally.embedded);
            let skipped = items.name_skipped(&tally.skipped);
            let mut outputs = Outputs::default();
            features::write(out, &ids, first_row.len(), waiting.get_ref(), &mut outputs)?;
            let rows = Some(about::hash_of_rows(ids.len(), &first_row, &last_row));
            let mut about = About { rows, shard, skipped, ..embedder.about_collection(&items.ids) };
            if let Some(Subjects { cropping, boxes }) = tally.subjects {
                about.cropping = Some(cropping);
                about.boxes = boxes.into_iter().map(|(item, subject)| (items.ids[item].clone(), subject)).collect();
            }
            about.write(out, &ids, &first_row, &mut outputs)?;
            outputs.commit()?;
            Ok(ids.len())
        })
    }
}
