//! The stages after embedding, each alone and from a file to a file.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::job::Job;
use crate::config::{Command, Context, Settings, Switch};
use crate::data::{Collection, Features, Items, Labels, RankedLists};
use crate::dataset::about::About;
use crate::dataset::labels::LabelSource;
use crate::dataset::lists::ListsFormat;
use crate::dataset::supplied::Fused;
use crate::dataset::{Input, Listing, edges, features, ids, lists};
use crate::evaluate::{Measure, retrieval};
use crate::formats::output::{self, Outputs};
use crate::formats::{extension, npy, require_format};
use crate::pipeline::Workspace;
use crate::rank::RankParams;
use crate::rerank::Components;
use crate::{Error, Remedy, Result, Run, graph, rank, rerank};

/// Narrower features could hold their own row numbers by chance.
const NARROWEST_LISTS: usize = 10;

/// Where and how ranked lists are written.
#[derive(Clone, Debug, Default)]
pub struct ListsOutput {
    /// A `.npy` or `.txt` file.
    pub path: PathBuf,
    /// The form of a `.txt` file; row numbers by default.
    pub format: Option<ListsFormat>,
    /// A `.npy` or `.txt` file for RFE's embeddings.
    pub embeddings: Option<PathBuf>,
    /// A `.npy` or `.txt` file for each item's RFE component, or -1.
    pub components: Option<PathBuf>,
}

/// The ids of the rows of a stage's input, and the skipped items, which pass on to its output.
struct Rows {
    ids: Vec<String>,
    about: About,
}

impl Job {
    /// Writes the UMAP of some features, and returns it.
    ///
    /// # Errors
    /// If the input is not features, or `out` cannot be written.
    pub fn project(&self, input: &Input, out: &Path) -> Result<Features<'static>> {
        self.perform(|run| {
            output::check(&features::paths(out)?, &input.files())?;
            let settings = self.config.settings_for(Command::Project)?;
            let (workspace, rows) = self.open_features(input, &settings, run)?;
            let layout = workspace.chain(&settings, run).layout(settings.project.dimensions).get()?;

            let _task = run.task("write", 0);
            let bytes: &[u8] = bytemuck::cast_slice(layout.values());
            let mut outputs = Outputs::default();
            features::write(out, &rows.ids, layout.dimensions(), bytes, &mut outputs)?;
            rows.about.write(out, &rows.ids, layout.row(0), &mut outputs)?;
            outputs.commit()?;
            Ok(layout)
        })
    }

    /// Writes the ranked lists of some features. Given labels, it measures them.
    ///
    /// # Errors
    /// If the input is not features, the labels do not fit it, or `out` cannot be written.
    pub fn rank(&self, input: &Input, labels: &LabelSource, out: &ListsOutput) -> Result<Vec<Measure>> {
        self.perform(|run| {
            let inputs = [input.files(), labels.files.clone()].concat();
            output::check(&lists::paths(&out.path, out.format)?, &inputs)?;
            let settings = self.config.settings_for(Command::Rank)?;
            let (workspace, rows) = self.open_features(input, &settings, run)?;
            let labels = rows.labels(labels, run)?;

            let features = workspace.chain(&settings, run).base().get()?;
            let lists = rank::rank(&features, &settings.rank, &settings.search, run)?;
            rows.write_lists(&lists, labels.as_ref(), out, Outputs::default(), &inputs, run)?;
            Ok(labels.map_or(Vec::new(), |labels| retrieval::measures(None, &lists, &labels)))
        })
    }

    /// Re-ranks a lists file, fusing in the lists or features files `fuse`. Given labels, it measures the gain.
    ///
    /// # Errors
    /// If the lists are too short or not all of the same items, or an output cannot be written.
    pub fn rerank(
        &self,
        path: &Path,
        ids: Option<&Path>,
        fuse: &[PathBuf],
        labels: &LabelSource,
        out: &ListsOutput,
    ) -> Result<Vec<Measure>> {
        self.perform(|run| {
            let settings = self.config.resolve(&Context { fuses: !fuse.is_empty(), ..Context::of(Command::Rerank) })?;
            let rfe_files = out.embeddings.iter().chain(&out.components).cloned().collect_vec();
            for path in &rfe_files {
                require_format(path, "RFE's output", &["npy", "txt"])?;
            }
            let inputs = [&lists_files(path, ids), fuse, &labels.files].concat();
            output::check(&[lists::paths(&out.path, out.format)?, rfe_files.clone()].concat(), &inputs)?;
            let (before, rows) = read_lists(path, ids, run)?;
            let labels = rows.labels(labels, run)?;
            let mut all = vec![before.clone()];
            for path in fuse {
                all.push(rows.lists_to_fuse(path, before.depth(), &settings, run)?);
            }

            let all = all.iter().collect_vec();
            let mut outputs = Outputs::default();
            let after = if rfe_files.is_empty() {
                rerank::rerank(&all, &settings.rerank, run)?
            } else {
                let (after, components) = rerank::rerank_with_components(&all, &settings.rerank, run)?;
                rows.write_components(&components, out, &mut outputs)?;
                after
            };
            rows.write_lists(&after, labels.as_ref(), out, outputs, &inputs, run)?;
            Ok(labels.map_or(Vec::new(), |labels| retrieval::measures(Some(&before), &after, &labels)))
        })
    }

    /// Writes the graph of a lists file. Returns the number of its edges.
    ///
    /// # Errors
    /// [`Error::ListsTooShort`] if the lists hold fewer than k items, and if `out` cannot be written.
    pub fn graph(&self, path: &Path, ids: Option<&Path>, out: &Path) -> Result<usize> {
        self.perform(|run| {
            let settings = self.config.settings_for(Command::Graph)?;
            output::check(&edges::paths(out)?, &lists_files(path, ids))?;
            let (lists, rows) = read_lists(path, ids, run)?;
            let graph = graph::from_lists(&lists, &settings.graph, run)?;

            let _task = run.task("write", 0);
            let mut outputs = Outputs::default();
            edges::write(out, &graph, &rows.ids, &mut outputs)?;
            outputs.commit()?;
            Ok(graph.outgoing().len())
        })
    }

    fn open_features<'a>(&self, input: &Input<'a>, settings: &Settings, run: &Run) -> Result<(Workspace<'a>, Rows)> {
        let listing = Listing::open(input, run)?;
        if listing.items.have_sources() {
            return Err(Error::usage("this stage reads features, not images", Remedy::RunFirst("embed")));
        }
        if let unused @ [_, ..] = &input.graph_options()[..] {
            return Err(Error::no_effect(unused, "this stage reads only features"));
        }
        // The output has a row for each item, identical or not.
        let settings = Settings { merge_copies: Switch::Off, ..settings.clone() };
        let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
        if are_ranked_lists(&workspace.store.features) {
            return Err(Error::usage("these are ranked lists, not features", Remedy::RunInstead(&["rerank", "graph"])));
        }
        let Collection { items, item_of, skipped, .. } = &workspace.collection;
        let about = About { skipped: items.name_skipped(skipped), ..About::default() };
        let rows = Rows { ids: items.ids_of(item_of), about };
        Ok((workspace, rows))
    }
}

/// Whether each row holds row numbers, its own first.
fn are_ranked_lists(features: &Features) -> bool {
    let is_row_number = |value: &f32| value.fract() == 0.0 && (0.0..features.items() as f32).contains(value);
    let is_list = |row: usize| features.row(row)[0] == row as f32 && features.row(row).iter().all(is_row_number);
    features.dimensions() >= NARROWEST_LISTS && (0..features.items()).all(is_list)
}

fn lists_files(path: &Path, ids: Option<&Path>) -> Vec<PathBuf> {
    std::iter::once(path).chain(ids).map(PathBuf::from).collect()
}

fn read_lists(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<(RankedLists, Rows)> {
    let file = lists::read(path, ids_file, run)?;
    let ids = file.ids.unwrap_or_else(|| ids::row_numbers(file.lists.items()));
    Ok((file.lists, Rows { about: About::read(path, &ids, &[])?, ids }))
}

impl Rows {
    /// The labels of the rows, if any are given. They may name skipped items too.
    fn labels(&self, source: &LabelSource, run: &Run) -> Result<Option<Labels>> {
        if source.is_empty() {
            return Ok(None);
        }
        let skipped = self.about.skipped.iter().map(|(id, _)| id);
        let all_ids = self.ids.iter().chain(skipped).cloned().collect_vec();
        let labels = source.read(&Items::from_ids(all_ids), None, run)?.labels;
        Ok(Some(labels.select(&(0..self.ids.len()).collect_vec())))
    }

    /// The lists in a file, or those of the features in it, in the order of these rows.
    fn lists_to_fuse(&self, path: &Path, depth: usize, settings: &Settings, run: &Run) -> Result<RankedLists> {
        let items = Items::from_ids(self.ids.clone());
        let all = (0..items.len()).collect_vec();
        match Fused::read(path, run)? {
            Fused::Lists(lists) => lists.matched(&items, &all),
            Fused::Features(features) => {
                let params = RankParams { depth, ..settings.rank };
                rank::rank(&features.matched(&items, &all)?, &params, &settings.search, run)
            }
        }
    }

    /// Writes the lists together with the files that `outputs` already holds.
    fn write_lists(
        self,
        lists: &RankedLists,
        labels: Option<&Labels>,
        out: &ListsOutput,
        mut outputs: Outputs,
        inputs: &[PathBuf],
        run: &Run,
    ) -> Result<()> {
        let _task = run.task("write", 0);
        lists::write(&out.path, lists, &self.ids, out.format.unwrap_or(ListsFormat::Numbers), &mut outputs)?;
        // UDLF wants a classes file beside its lists. It is left out where it would replace the one that was read.
        if let Some(labels) = labels
            && extension(&out.path) == "txt"
            && output::check(&[lists::classes_beside(&out.path)], inputs).is_ok()
        {
            lists::write_classes(&out.path, &self.ids, labels, &mut outputs)?;
        }
        self.about.write(&out.path, &self.ids, &[], &mut outputs)?;
        run.check_unchanged()?;
        outputs.commit()
    }

    fn write_components(&self, found: &Components, out: &ListsOutput, outputs: &mut Outputs) -> Result<()> {
        if let Some(path) = &out.components {
            let groups = found.group_of.iter().map(|group| group.map_or(-1, |group| group as i32)).collect_vec();
            self.write_array(path, &[groups.len()], &groups, outputs)?;
        }
        if let Some(path) = &out.embeddings {
            let values = found.embeddings.as_slice().expect("standard layout");
            self.write_array(path, found.embeddings.shape(), values, outputs)?;
        }
        Ok(())
    }

    /// As `.npy`, or else as text with a line for each row.
    fn write_array<T>(&self, path: &Path, shape: &[usize], values: &[T], outputs: &mut Outputs) -> Result<()>
    where
        T: npyz::AutoSerialize + bytemuck::Pod + Display,
    {
        if extension(path) == "npy" {
            return ids::write_with_array(path, &self.ids, outputs, |out| npy::write(out, shape, values));
        }
        let width = values.len() / self.ids.len();
        let line = |row: usize| values[row * width..][..width].iter().format(" ");
        ids::write_with_array(path, &self.ids, outputs, |out| {
            (0..self.ids.len()).try_for_each(|row| writeln!(out, "{}", line(row)))
        })
    }
}
