//! The items of a job: listed at once, and embedded only when everything else has been checked.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use super::options::{Command, Start};
use super::settings::{Settings, Switch};
use crate::cache::Cache;
use crate::data::Features;
use crate::dataset::folder::{self, ImageFolder};
use crate::dataset::ids;
use crate::dataset::shards as parts;
use crate::embed::{EmbedParams, Embedder, Image, Provenance};
use crate::error::require;
use crate::formats::extension;
use crate::{Result, Run};
use kinlabel_kernels::rows;

/// The items of a job.
#[derive(Clone, Debug)]
pub enum Items<'a> {
    /// A folder of images, some image files, a features file, or the shards of one.
    Paths(Vec<PathBuf>),
    /// Features in memory, and their ids unless those are the row numbers.
    Array(Features<'a>, Option<Vec<String>>),
}

/// What a job starts from.
#[derive(Clone, Debug)]
pub struct Input<'a> {
    /// The items.
    pub items: Items<'a>,
    /// A file of ids for a features file that has none.
    pub ids: Option<PathBuf>,
    /// Ranked lists to use in place of our own.
    pub lists: Option<PathBuf>,
    /// A graph to use in place of our own.
    pub edges: Option<PathBuf>,
    /// Further backbones, features files or lists files, whose ranked lists are fused in.
    pub fuse: Vec<String>,
}

impl<'a> From<Items<'a>> for Input<'a> {
    fn from(items: Items<'a>) -> Self {
        Self { items, ids: None, lists: None, edges: None, fuse: Vec::new() }
    }
}

impl<'a> From<Features<'a>> for Input<'a> {
    fn from(features: Features<'a>) -> Self {
        Items::Array(features, None).into()
    }
}

impl Input<'_> {
    /// A folder of images or a features file.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Items::Paths(vec![path.into()]).into()
    }

    /// Every file that the job reads, so that none is written over.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let own = if let Items::Paths(paths) = &self.items { &paths[..] } else { &[] };
        let fused = self.fuse.iter().map(PathBuf::from);
        own.iter().chain([&self.ids, &self.lists, &self.edges].into_iter().flatten()).cloned().chain(fused).collect()
    }
}

/// Every item of an input, in its order.
#[derive(Clone, Default)]
pub struct Listing<'a> {
    pub ids: Vec<String>,
    /// Further ids by which links reach an image.
    pub aliases: Vec<(String, usize)>,
    /// Each item's file, if the items are images.
    pub images: Vec<PathBuf>,
    /// The other files and folders beside the images.
    pub passed_over: usize,
    /// Otherwise, the features.
    pub stored: Option<Embedded<'a>>,
}

/// The items that have no features, each with the reason.
pub type Skipped = Vec<(usize, String)>;

/// The features of those items that have any.
#[derive(Clone)]
pub struct Embedded<'a> {
    pub features: Features<'a>,
    /// The item of each row.
    pub items: Vec<usize>,
    pub skipped: Skipped,
    pub provenance: Option<Provenance>,
}

impl<'a> Listing<'a> {
    pub fn open(input: &Input<'a>, run: &Run) -> Result<Self> {
        let _task = run.task("read", 0);
        let paths = match &input.items {
            Items::Array(features, own) => {
                let ids = own.clone().unwrap_or_else(|| ids::row_numbers(features.items()));
                own.iter().try_for_each(|own| ids::check(own, features.items()))?;
                let stored = Embedded {
                    features: features.clone(),
                    items: (0..ids.len()).collect(),
                    skipped: Vec::new(),
                    provenance: None,
                };
                return Ok(Self { ids, stored: Some(stored), ..Self::default() });
            }
            Items::Paths(paths) => paths,
        };
        let is_image = |path: &PathBuf| folder::is_image_extension(&extension(path));
        let images = match &paths[..] {
            [root] if root.is_dir() => match (folder::list(root, run), parts::in_folder(root)) {
                (Err(_), parts) if !parts.is_empty() => return parts::read(&parts, input.ids.as_deref(), run),
                (images, _) => images?,
            },
            [_, ..] if paths.iter().all(is_image) => folder::named(paths)?,
            _ => {
                require!(
                    !paths.iter().any(|path| path.is_dir() || is_image(path)),
                    "give one folder of images, image files alone, or features files alone"
                );
                return parts::read(paths, input.ids.as_deref(), run);
            }
        };
        require!(input.ids.is_none(), "an image's id is its path, so --ids would have no effect; leave it out");
        let ImageFolder { ids, paths: images, aliases, passed_over } = images;
        Ok(Self { ids, aliases, images, passed_over, stored: None })
    }

    pub fn start(&self, command: Command, input: &Input) -> Start {
        Start {
            command,
            images: self.stored.is_none(),
            lists: input.lists.is_some(),
            edges: input.edges.is_some(),
            fused: !input.fuse.is_empty(),
        }
    }

    /// The features that were read, or else those of the images.
    pub fn embedded(&self, settings: &Settings, cache: &Cache, run: &Run) -> Result<Embedded<'a>> {
        match self.stored.clone() {
            Some(stored) if settings.skip_zero_rows == Switch::On => stored.without_zero_rows(),
            Some(stored) => Ok(stored),
            None => self.embed(&settings.embed, cache, run),
        }
    }

    pub fn embed(&self, params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Embedded<'static>> {
        let (embedder, mut values) = (Embedder::new(params, cache, run)?, Vec::new());
        let all = (0..self.ids.len()).collect_vec();
        let (items, skipped) = self.embed_each(&embedder, &all, run, |row| {
            if values.is_empty() {
                crate::memory::require_room("the features", 8 * row.len() * all.len())?;
                values.reserve(row.len() * all.len());
            }
            values.extend(row);
            Ok(())
        })?;
        let dimensions = values.len() / items.len();
        Ok(Embedded {
            features: Features::new(values, dimensions)?,
            items,
            skipped,
            provenance: Some(embedder.provenance().clone()),
        })
    }

    /// Hands the features of the `chosen` images to `take`, and returns those that had some and those that had none.
    pub fn embed_each(
        &self,
        embedder: &Embedder,
        chosen: &[usize],
        run: &Run,
        mut take: impl FnMut(Vec<f32>) -> Result<()>,
    ) -> Result<(Vec<usize>, Skipped)> {
        let (mut items, mut skipped) = (Vec::new(), Vec::new());
        embedder.embed(
            &chosen.iter().map(|&item| Image::File(&self.images[item])).collect_vec(),
            run,
            |embedding| {
                let item = chosen[items.len() + skipped.len()];
                match embedding {
                    Ok(row) => take(row).map(|()| items.push(item)),
                    Err(reason) => {
                        skipped.push((item, reason));
                        Ok(())
                    }
                }
            },
        )?;
        require!(
            !items.is_empty(),
            "none of the {} images can be read; {}: {}",
            chosen.len(),
            self.ids[skipped[0].0],
            skipped[0].1
        );
        Ok((items, skipped))
    }

    /// Says which items are left out.
    pub fn report(&self, skipped: &[(usize, String)], run: &Run) {
        if !skipped.is_empty() {
            let examples =
                crate::error::first_few(skipped.iter().map(|(item, reason)| format!("{} ({reason})", self.ids[*item])));
            run.notice(format!("skipped {} of {} items: {examples}", skipped.len(), self.ids.len()));
        }
    }

    pub fn ids_of(&self, items: &[usize]) -> Vec<String> {
        items.iter().map(|&item| self.ids[item].clone()).collect()
    }

    pub fn image(&self, item: usize) -> Option<&Path> {
        self.images.get(item).map(PathBuf::as_path)
    }
}

impl Embedded<'_> {
    fn without_zero_rows(mut self) -> Result<Self> {
        let usable = |row: &usize| self.features.row(*row)[0] != 0.0 || rows::magnitude(self.features.row(*row)) > 0.0;
        let (kept, zeros): (Vec<usize>, Vec<usize>) = (0..self.items.len()).into_par_iter().partition(usable);
        require!(!kept.is_empty(), "every row of the features is all zeros; extract them again");
        self.skipped.extend(zeros.into_iter().map(|row| (self.items[row], "its features are all zeros".to_string())));
        self.skipped.sort();
        Ok(Self {
            features: self.features.select(&kept)?,
            items: kept.into_iter().map(|row| self.items[row]).collect(),
            ..self
        })
    }
}
