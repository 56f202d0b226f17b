//! Each stage alone, from a file to a file.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Job, check_outputs};
use crate::assess::retrieval;
use crate::data::{Features, Labels, RankedLists, Shard};
use crate::dataset::about::About;
use crate::dataset::edges;
use crate::dataset::features_out;
use crate::dataset::ids;
use crate::dataset::labels::LabelSource;
use crate::dataset::lists;
use crate::dataset::lists::ListsFormat;
use crate::embed::Embedder;
use crate::error::require;
use crate::formats::npy;
use crate::formats::output::{self, Outputs};
use crate::pipeline::collection::FusedFile;
use crate::pipeline::input::{Embedded, Listing};
use crate::pipeline::options::Start;
use crate::pipeline::stages::{Fused, Store};
use crate::pipeline::{Command, Input, Settings};
use crate::rerank::{self, Components};
use crate::{Error, Result, Run, graph, rank};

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

/// One measure of how well ranked lists retrieve each item's class.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// `MAP`, `P@k` or `Recall@k`.
    pub name: String,
    /// Its value for the input lists, cut to the same width.
    pub before: Option<f64>,
    /// Its value for the lists that were written.
    pub after: f64,
}

/// The rows of a stage's input, and the items that it lacks.
struct Rows {
    ids: Vec<String>,
    about: About,
}

impl Rows {
    fn new(listing: &Listing, items: &[usize], skipped: &[(usize, String)], run: &Run) -> Self {
        listing.report(skipped, run);
        let skipped = skipped.iter().map(|(item, reason)| (listing.ids[*item].clone(), reason.clone())).collect();
        Self { ids: listing.ids_of(items), about: About { skipped, ..About::default() } }
    }

    fn read_lists(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<(RankedLists, Self)> {
        let file = lists::read(path, ids_file, run)?;
        let ids = file.ids.unwrap_or_else(|| ids::row_numbers(file.lists.items()));
        Ok((file.lists, Self { about: About::read(path, &ids, &[])?, ids }))
    }

    fn labels(&self, source: &LabelSource, run: &Run) -> Result<Option<Labels>> {
        let all = self.ids.iter().chain(self.about.skipped.iter().map(|(id, _)| id)).cloned().collect_vec();
        let labels = (!source.is_empty()).then(|| source.read(&all, &[], None, run)).transpose()?;
        Ok(labels.map(|read| read.labels.select(&(0..self.ids.len()).collect_vec())))
    }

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
        let wants_classes = crate::formats::extension(&out.path) == "txt"
            && check_outputs(&[lists::classes_beside(&out.path)], inputs).is_ok();
        labels
            .filter(|_| wants_classes)
            .map_or(Ok(()), |labels| lists::write_classes(&out.path, &self.ids, labels, &mut outputs))?;
        self.about.write(&out.path, &self.ids, &[], &mut outputs)?;
        outputs.commit()
    }
}

impl Job {
    /// The id and path of each image below a folder, in the order that every job uses.
    pub fn images(&self, folder: &Path) -> Result<Vec<(String, PathBuf)>> {
        crate::dataset::folder::list(folder, &self.run).map(|found| found.ids.into_iter().zip(found.paths).collect())
    }

    /// Writes the features of a folder's images, or of one shard of them. Returns their number.
    pub fn embed(&self, folder: &Path, shard: Option<Shard>, out: &Path) -> Result<usize> {
        self.perform(|run| {
            let settings = self.choices.resolve(&Start::of(Command::Embed))?;
            check_outputs(&features_out::paths(out)?, &[])?;
            require!(folder.is_dir(), "{} is not a folder; give a folder of images", folder.display());
            let listing = Listing::open(&Input::path(folder), run)?;
            let chosen =
                (0..listing.images.len()).filter(|&item| shard.is_none_or(|shard| shard.holds(item))).collect_vec();
            require!(
                !chosen.is_empty(),
                "this shard is empty, because there are only {} images; use fewer shards",
                listing.images.len()
            );
            if features_out::paths(out)?.len() > 1 {
                ids::check_writable(&listing.ids)?;
            }
            let embedder = Embedder::new(&settings.embed, &self.cache, run)?;
            // The rows wait on disk until their number is known, so memory does not grow with them.
            let (mut spool, mut first_row) = (BufWriter::new(output::scratch_file(out)?), Vec::new());
            let (items, skipped) = listing.embed_each(&embedder, &chosen, run, |row| {
                spool.write_all(bytemuck::cast_slice(&row)).map_err(Error::writing(out))?;
                if first_row.is_empty() {
                    first_row = row;
                }
                Ok(())
            })?;
            let _task = run.task("write", 0);
            spool.rewind().map_err(Error::writing(out))?;
            let (Rows { ids, about }, mut outputs) = (Rows::new(&listing, &items, &skipped, run), Outputs::default());
            features_out::write(out, &ids, first_row.len(), spool.get_ref(), &mut outputs)?;
            About { shard, skipped: about.skipped, ..embedder.about_collection(&listing.ids) }.write(
                out,
                &ids,
                &first_row,
                &mut outputs,
            )?;
            outputs.commit().map(|()| ids.len())
        })
    }

    fn features<'a>(&self, input: &Input<'a>, command: Command, run: &Run) -> Result<(Settings, Store<'a>, Rows)> {
        let settings = self.choices.resolve(&Start::of(command))?;
        let listing = Listing::open(input, run)?;
        require!(listing.stored.is_some(), "this stage reads features, not images; make them with `kinlabel embed`");
        let Embedded { features, items, skipped, .. } = listing.embedded(&settings, &self.cache, run)?;
        let is_list = |row: usize| {
            features.row(row)[0] == row as f32
                && features.row(row).iter().all(|id| id.fract() == 0.0 && (0.0..items.len() as f32).contains(id))
        };
        require!(
            features.dimensions() < 10 || !(0..items.len()).all(is_list),
            "these are ranked lists, not features; give them to `kinlabel rerank` or `kinlabel graph`"
        );
        Ok((settings, Store::new(features, &self.cache), Rows::new(&listing, &items, &skipped, run)))
    }

    /// Writes the UMAP of some features, and returns it.
    pub fn project(&self, input: &Input, out: &Path) -> Result<Features<'static>> {
        self.perform(|run| {
            check_outputs(&features_out::paths(out)?, &input.files())?;
            let (settings, store, Rows { ids, about }) = self.features(input, Command::Project, run)?;
            let (layout, mut outputs) =
                (store.stages(&settings, run).layout(settings.project.dimensions).get()?, Outputs::default());
            let _task = run.task("write", 0);
            features_out::write(
                out,
                &ids,
                layout.dimensions(),
                bytemuck::cast_slice::<f32, u8>(layout.values()),
                &mut outputs,
            )?;
            about.write(out, &ids, layout.row(0), &mut outputs)?;
            outputs.commit().map(|()| layout)
        })
    }

    /// Writes the ranked lists of some features. Given labels, it measures them.
    pub fn rank(&self, input: &Input, labels: &LabelSource, out: &ListsOutput) -> Result<Vec<Measure>> {
        self.perform(|run| {
            let inputs = [input.files(), labels.files.clone()].concat();
            check_outputs(&lists::paths(&out.path, out.format)?, &inputs)?;
            let (settings, store, rows) = self.features(input, Command::Rank, run)?;
            let labels = rows.labels(labels, run)?;
            let lists = rank::rank(&store.stages(&settings, run).base().get()?, &settings.rank, &settings.search, run)?;
            rows.write_lists(&lists, labels.as_ref(), out, Outputs::default(), &inputs, run)?;
            Ok(measured(None, &lists, labels.as_ref()))
        })
    }

    /// Re-ranks a lists file, fusing in the lists or features files `fuse`. Given labels, it measures the gain.
    pub fn rerank(
        &self,
        path: &Path,
        ids: Option<&Path>,
        fuse: &[PathBuf],
        labels: &LabelSource,
        out: &ListsOutput,
    ) -> Result<Vec<Measure>> {
        self.perform(|run| {
            let settings = self.choices.resolve(&Start { fused: !fuse.is_empty(), ..Start::of(Command::Rerank) })?;
            let extras = [&out.embeddings, &out.components].into_iter().flatten().cloned().collect_vec();
            extras.iter().try_for_each(|path| crate::formats::require_format(path, "RFE's output", &["npy", "txt"]))?;
            let inputs = [path]
                .into_iter()
                .chain(ids)
                .map(PathBuf::from)
                .chain(fuse.iter().chain(&labels.files).cloned())
                .collect_vec();
            check_outputs(&[lists::paths(&out.path, out.format)?, extras.clone()].concat(), &inputs)?;
            let (before, rows) = Rows::read_lists(path, ids, run)?;
            let labels = rows.labels(labels, run)?;
            let other = |path: &PathBuf| match FusedFile::read(path, run)?.over(&rows.ids, &self.cache)? {
                Fused::Lists(lists) => Ok(lists),
                Fused::Features(store) => rank::rank(
                    &store.features,
                    &rank::RankParams { depth: before.depth(), ..settings.rank },
                    &settings.search,
                    run,
                ),
            };
            let others: Vec<RankedLists> = fuse.iter().map(other).try_collect()?;
            let (all, mut outputs) = ([&before].into_iter().chain(&others).collect_vec(), Outputs::default());
            let after = if extras.is_empty() {
                rerank::rerank(&all, &settings.rerank, run)?
            } else {
                let (after, components) = rerank::rerank_with_components(&all, &settings.rerank, run)?;
                write_components(&components, &rows.ids, out, &mut outputs).map(|()| after)?
            };
            rows.write_lists(&after, labels.as_ref(), out, outputs, &inputs, run)?;
            Ok(measured(Some(&before), &after, labels.as_ref()))
        })
    }

    /// Writes the graph of a lists file. Returns the number of its edges.
    pub fn graph(&self, path: &Path, ids: Option<&Path>, out: &Path) -> Result<usize> {
        self.perform(|run| {
            let settings = self.choices.resolve(&Start::of(Command::Graph))?;
            check_outputs(&edges::paths(out)?, &[path].into_iter().chain(ids).map(PathBuf::from).collect_vec())?;
            let ((lists, rows), mut outputs) = (Rows::read_lists(path, ids, run)?, Outputs::default());
            let graph = graph::from_lists(&lists, &settings.graph, run)?;
            let _task = run.task("write", 0);
            edges::write(out, &graph, &rows.ids, &mut outputs)?;
            outputs.commit().map(|()| graph.outgoing().len())
        })
    }
}

fn measured(before: Option<&RankedLists>, after: &RankedLists, labels: Option<&Labels>) -> Vec<Measure> {
    let Some(labels) = labels else { return Vec::new() };
    let mut before = before.into_iter().flat_map(|before| retrieval::measures(&before.head(after.depth()), labels));
    retrieval::measures(after, labels)
        .into_iter()
        .map(|(name, after)| Measure { name, before: before.next().map(|(_, value)| value), after })
        .collect()
}

fn write_components(found: &Components, names: &[String], out: &ListsOutput, outputs: &mut Outputs) -> Result<()> {
    fn write<T: npyz::AutoSerialize + bytemuck::Pod + std::fmt::Display>(
        path: &Path,
        shape: &[usize],
        values: &[T],
        names: &[String],
        outputs: &mut Outputs,
    ) -> Result<()> {
        let width = values.len() / shape[0];
        ids::write_beside(path, names, outputs)?;
        outputs.add(path, |out| match crate::formats::extension(path).as_str() {
            "npy" => npy::write(out, shape, values),
            _ => {
                (0..shape[0]).try_for_each(|row| writeln!(out, "{}", values[row * width..][..width].iter().format(" ")))
            }
        })
    }
    let groups = found.group_of.iter().map(|group| group.map_or(-1, |group| group as i32)).collect_vec();
    out.components.iter().try_for_each(|path| write(path, &[groups.len()], &groups, names, outputs))?;
    let embeddings = found.embeddings.as_slice().expect("standard layout");
    out.embeddings.iter().try_for_each(|path| write(path, found.embeddings.shape(), embeddings, names, outputs))
}
