//! Lists the items of an input. That is quick, so everything else can be checked before any image is embedded.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::folder::{self, ImageFolder};
use super::input::{Input, ItemsFrom};
use super::labels::{boxes, item_table};
use super::{ids, shards};
use crate::data::{Column, Embedded, Features, Items, Predictions, Source, Views};
use crate::error::{invalid, require};
use crate::formats::extension;
use crate::{Error, Result, Run};

/// The table of items, and their features if those came with them.
#[derive(Clone)]
pub struct Listing<'a> {
    pub items: Items,
    /// Nothing, if the items have sources that are yet to be embedded.
    pub stored: Option<Embedded<'a>>,
}

impl<'a> Listing<'a> {
    pub fn open(input: &Input<'a>, run: &Run) -> Result<Self> {
        let _task = run.task("read", 0);
        let mut listing = match &input.items {
            ItemsFrom::Array(features, ids) => Self::of_array(features, ids.as_deref())?,
            ItemsFrom::Paths(paths) => Self::of_paths(paths, input.ids.as_deref(), run)?,
        };
        let mut columns = input.columns.clone();
        if let Some(path) = &input.columns_file {
            columns.extend(item_table::read(path, &listing.items, run)?);
        }
        check_columns(&columns, listing.items.len())?;
        listing.items.columns = columns;
        if let Some(path) = &input.boxes {
            if !listing.items.have_sources() {
                return Err(Error::no_effect(&["boxes"], "the input is features, not images"));
            }
            listing.items.boxes = Some(boxes::read(path, &listing.items, run)?);
        }
        Ok(listing)
    }

    fn of_array(features: &Features<'a>, own_ids: Option<&[String]>) -> Result<Self> {
        let rows = features.items();
        let ids = match own_ids {
            Some(own) => ids::check(own, rows).map(|()| own.to_vec())?,
            None => ids::row_numbers(rows),
        };
        let views = Views::new(features.clone().into());
        let stored = Embedded { views, item_of: (0..rows).collect(), skipped: Vec::new(), subjects: None };
        Ok(Self { items: Items::from_ids(ids), stored: Some(stored) })
    }

    fn of_paths(paths: &[PathBuf], ids_file: Option<&Path>, run: &Run) -> Result<Self> {
        let is_image = |path: &PathBuf| folder::is_image_extension(&extension(path));
        match paths {
            [] => Err(invalid!("there is no input; give a folder of images or a features file")),
            [root] if root.is_dir() => Self::of_folder(root, ids_file, run),
            _ if paths.iter().all(is_image) => Self::of_images(folder::named(paths, run)?, ids_file),
            _ if paths.iter().any(|path| path.is_dir() || is_image(path)) => {
                Err(invalid!("give one folder of images, image files alone, or features files alone"))
            }
            _ => Self::of_features_files(paths, ids_file, run),
        }
    }

    /// A folder of images, or else of shards.
    fn of_folder(root: &Path, ids_file: Option<&Path>, run: &Run) -> Result<Self> {
        match folder::list(root, run) {
            Ok(images) => Self::of_images(images, ids_file),
            Err(no_images) => match &shards::in_folder(root)[..] {
                [] => Err(no_images),
                shards => Self::of_features_files(shards, ids_file, run),
            },
        }
    }

    fn of_images(images: ImageFolder, ids_file: Option<&Path>) -> Result<Self> {
        if ids_file.is_some() {
            return Err(Error::no_effect(&["ids"], "an image's id is its path"));
        }
        let items = Items {
            ids: images.ids,
            sources: images.paths.into_iter().map(Source::Image).collect(),
            aliases: images.aliases,
            passed_over: images.passed_over,
            ..Items::default()
        };
        Ok(Self { items, stored: None })
    }

    fn of_features_files(paths: &[PathBuf], ids_file: Option<&Path>, run: &Run) -> Result<Self> {
        let (items, stored) = shards::read(paths, ids_file, run)?;
        Ok(Self { items, stored: Some(stored) })
    }
}

fn check_columns(columns: &[Column], items: usize) -> Result<()> {
    for column in columns {
        if column.cells.len() != items {
            return Err(Error::RowCount { what: "a column", rows: column.cells.len(), items });
        }
        require!(!column.name.is_empty(), "a column has no name; give it one");
    }
    let names = columns.iter().map(|column| column.name.as_str());
    match Predictions::COLUMNS.into_iter().chain(names).duplicates().next() {
        Some(name) => Err(invalid!("the predictions would have two columns named {name:?}; rename yours")),
        None => Ok(()),
    }
}
