//! What a job starts from, as the caller gives it.

use std::path::{Path, PathBuf};

use crate::data::{Column, Features, Graph, RankedLists};
use crate::{Error, Result};

/// Where the items of a job come from.
#[derive(Clone, Debug)]
pub enum ItemsFrom<'a> {
    /// A folder of images, some image files, a features file, or the shards of one.
    Paths(Vec<PathBuf>),
    /// Features in memory, and their ids unless those are the row numbers.
    Array(Features<'a>, Option<Vec<String>>),
}

/// The output of an earlier stage, in a file or in memory.
#[derive(Clone, Debug)]
pub enum Supplied<T> {
    /// Its rows are matched to the items by their ids, and a skipped item need not have one.
    File(PathBuf),
    /// It has a row for each item, skipped or not, in the order of the input.
    Value(T),
}

/// A further source of ranked lists, which re-ranking fuses with the items' own.
#[derive(Clone, Debug)]
pub enum Fuse<'a> {
    /// A lists file or a features file; or else, for images, a backbone.
    Named(String),
    /// Ranked lists in memory.
    Lists(RankedLists),
    /// Features in memory, which are ranked as the items' own are.
    Features(Features<'a>),
}

/// Which items belong to one site, patient or batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Those that agree in this column of the items or, failing that, of the labels.
    Column(String),
    /// Those that lie in the same folder.
    Folder,
}

impl Grouping {
    /// What the options `group-column` and `group-by-folder` ask for.
    ///
    /// # Errors
    /// If both are given.
    pub fn of_options(column: Option<String>, by_folder: bool) -> Result<Option<Self>> {
        match (column, by_folder) {
            (Some(_), true) => Err(Error::no_effect(&["group-by-folder"], "a column gives the groups")),
            (column, _) => Ok(column.map(Self::Column).or(by_folder.then_some(Self::Folder))),
        }
    }
}

/// What a job starts from: its items, and whatever else is already known or computed.
#[derive(Clone, Debug)]
pub struct Input<'a> {
    /// The items.
    pub items: ItemsFrom<'a>,
    /// A file of ids for a features file that has none.
    pub ids: Option<PathBuf>,
    /// Further columns of the table of items. They are carried into the predictions.
    pub columns: Vec<Column>,
    /// A table of ids and more such columns. Its ids are matched as those of labels are.
    pub columns_file: Option<PathBuf>,
    /// Which items belong to one site. It brings counts for each, and the accuracy to expect at a new one.
    pub groups: Option<Grouping>,
    /// A file with the box around each image's subject: MegaDetector's JSON, COCO, or a table.
    pub boxes: Option<PathBuf>,
    /// Further features of the same items, such as another backbone's. All views count alike.
    pub views: Vec<Supplied<Features<'a>>>,
    /// Ranked lists to use in place of our own.
    pub lists: Option<Supplied<RankedLists>>,
    /// A graph to use in place of our own.
    pub edges: Option<Supplied<Graph>>,
    /// Further ranked lists to fuse in.
    pub fuse: Vec<Fuse<'a>>,
}

impl Input<'_> {
    /// A folder of images or a features file.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        ItemsFrom::Paths(vec![path.into()]).into()
    }

    /// The paths of the items; none if they are in memory.
    pub(crate) fn paths(&self) -> &[PathBuf] {
        match &self.items {
            ItemsFrom::Paths(paths) => paths,
            ItemsFrom::Array(..) => &[],
        }
    }

    /// Whether it is one path with nothing beside it.
    pub(crate) fn is_one_path(&self) -> bool {
        let has_columns = !self.columns.is_empty() || self.columns_file.is_some();
        let is_bare = self.ids.is_none() && !has_columns && self.boxes.is_none() && self.views.is_empty();
        self.paths().len() == 1 && is_bare && self.graph_options().is_empty()
    }

    /// Every file that the job reads, so that none is written over.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut files = self.paths().to_vec();
        files.extend(self.ids.clone());
        files.extend(self.columns_file.clone());
        files.extend(self.boxes.clone());
        files.extend(self.views.iter().filter_map(Supplied::file));
        files.extend(self.lists.as_ref().and_then(Supplied::file));
        files.extend(self.edges.as_ref().and_then(Supplied::file));
        for fuse in &self.fuse {
            if let Fuse::Named(name) = fuse {
                files.push(name.into());
            }
        }
        files
    }

    /// The options that bring lists or a graph, and were given.
    pub(crate) fn graph_options(&self) -> Vec<&'static str> {
        let options =
            [("lists", self.lists.is_some()), ("fuse", !self.fuse.is_empty()), ("edges", self.edges.is_some())];
        options.into_iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name).collect()
    }
}

impl<T> Supplied<T> {
    fn file(&self) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path.clone()),
            Self::Value(_) => None,
        }
    }
}

impl<'a> From<ItemsFrom<'a>> for Input<'a> {
    fn from(items: ItemsFrom<'a>) -> Self {
        Self {
            items,
            ids: None,
            columns: Vec::new(),
            columns_file: None,
            groups: None,
            boxes: None,
            views: Vec::new(),
            lists: None,
            edges: None,
            fuse: Vec::new(),
        }
    }
}

impl<'a> From<Features<'a>> for Input<'a> {
    fn from(features: Features<'a>) -> Self {
        ItemsFrom::Array(features, None).into()
    }
}

impl<T> From<PathBuf> for Supplied<T> {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl<T> From<&Path> for Supplied<T> {
    fn from(path: &Path) -> Self {
        Self::File(path.into())
    }
}

impl<T> From<&str> for Supplied<T> {
    fn from(path: &str) -> Self {
        Self::File(path.into())
    }
}

impl<'a> From<Features<'a>> for Supplied<Features<'a>> {
    fn from(features: Features<'a>) -> Self {
        Self::Value(features)
    }
}

impl From<RankedLists> for Supplied<RankedLists> {
    fn from(lists: RankedLists) -> Self {
        Self::Value(lists)
    }
}

impl From<Graph> for Supplied<Graph> {
    fn from(graph: Graph) -> Self {
        Self::Value(graph)
    }
}

impl From<&str> for Fuse<'_> {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}
