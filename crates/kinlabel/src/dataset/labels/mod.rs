//! Reads labels from tables and folder names, and gives them to items.

pub(crate) mod columns;
pub(crate) mod matching;
pub(crate) mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::data::{Classes, Labels, Prior, choices, limits};
use crate::dataset::labels::columns::{CHOSEN_BY, Layout, column_named, names_labels};
use crate::dataset::labels::matching::Matcher;
use crate::error::first_few;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::extension;
use crate::formats::npy::Npy;
use crate::formats::table::{self, Row, Table, unguard};
use crate::{Result, Run};

choices! {
    /// Which rows of a `predictions.csv` count as labels.
    LabelRows {
        /// Those whose status is `given`.
        Given,
        /// All of them, guesses included.
        All,
    }
}

/// Where the labels are, and how to read them.
#[derive(Clone, Debug, Default)]
pub struct LabelSource {
    /// Tables with an id column and a label column.
    pub files: Vec<PathBuf>,
    /// Ids with their labels, taken exactly as they are.
    pub by_id: Vec<(String, String)>,
    /// A label or none for each item in turn, likewise.
    pub by_position: Option<Vec<Option<String>>>,
    /// Whether each item's first folder is its class.
    pub from_folders: bool,
    /// The id column, by name or by number from 1, where it is not evident.
    pub id_column: Option<String>,
    /// The label column, likewise.
    pub label_column: Option<String>,
    /// Keeps labels apart that differ only in case or spacing.
    pub exact: bool,
    /// Needed when a file holds earlier predictions. With `by_id`, it says that those came from predictions.
    pub rows: Option<LabelRows>,
    /// The classes, in the order of the results. Without them, the classes are the labels that occur, in byte order.
    pub classes: Option<Classes>,
    /// What is believed of each item before its label is seen, with a column for each of `classes`.
    pub prior: Option<Prior>,
}

/// The labels of the items, and what else their rows say.
pub struct Annotations {
    pub labels: Labels,
    /// For each item, its cell in the further column that was asked for.
    pub extra: Vec<Option<String>>,
}

/// One statement that an item has a label.
struct Claim<'a> {
    item: usize,
    label: String,
    extra: Option<String>,
    /// The file and line; nothing for a folder.
    origin: Option<(&'a Path, u64)>,
}

impl Claim<'_> {
    fn origin(&self) -> String {
        self.origin.map_or("its folder or the call".into(), |(path, line)| format!("line {line} of {}", path.display()))
    }
}

impl LabelSource {
    /// One table with an id column and a label column.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { files: vec![path.into()], ..Self::default() }
    }

    /// A label or none for each item in turn.
    pub fn by_position<S: Into<String>>(labels: impl IntoIterator<Item = Option<S>>) -> Self {
        Self { by_position: Some(labels.into_iter().map(|label| label.map(Into::into)).collect()), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.from_folders && self.by_id.is_empty() && self.by_position.is_none()
    }

    pub(crate) fn read(
        &self,
        ids: &[String],
        aliases: &[(String, usize)],
        extra: Option<&str>,
        run: &Run,
    ) -> Result<Annotations> {
        let _task = run.task("labels", 0);
        let matcher = Matcher::new(ids, aliases);
        require!(
            !self.files.is_empty()
                || (self.id_column.is_none()
                    && self.label_column.is_none()
                    && (self.rows.is_none() || !self.by_id.is_empty())),
            "--id-column, --label-column and --label-rows would have no effect without --labels; leave them out"
        );
        let mut claims = if self.from_folders { folder_claims(ids, aliases) } else { Vec::new() };
        for path in &self.files {
            claims.extend(self.file_claims(path, &matcher, ids.len(), extra).map_err(|error| error.in_file(path))?);
        }
        for (path, beside) in self.files.iter().map(|path| (path, review_beside(path))) {
            if beside.exists() && !self.files.contains(&beside) {
                run.notice(format!(
                    "the labels that `review` added to {} are in {}; pass that file to use them",
                    path.display(),
                    beside.display()
                ));
            }
        }
        if 2 * claims.iter().filter(|claim| claim.label == "-1").count() > claims.len() {
            run.notice("most labels are -1, which in a table is a class; leave the cell empty for an unlabelled item");
        }
        if !self.exact {
            merge_spellings(&mut claims, run);
        }
        claims.extend(self.own_claims(&matcher, ids.len(), extra)?);
        let mut first: Vec<Option<&Claim>> = vec![None; ids.len()];
        let mut extra = vec![None; ids.len()];
        for claim in &claims {
            let earlier = *first[claim.item].get_or_insert(claim);
            require!(
                earlier.label == claim.label,
                "{:?} is labelled {:?} by {} and {:?} by {}; keep one of them",
                ids[claim.item],
                earlier.label,
                earlier.origin(),
                claim.label,
                claim.origin()
            );
            // An item of a random sample stays one when earlier predictions list it too.
            if extra[claim.item].is_none() || claim.extra.as_deref() == Some("random") {
                extra[claim.item].clone_from(&claim.extra);
            }
        }
        let names: Vec<Option<&str>> = first.iter().map(|claim| claim.map(|claim| claim.label.as_str())).collect();
        let labels = match &self.classes {
            Some(classes) => Labels::of_classes(classes.clone(), &names)?,
            None => Labels::new(&names)?,
        };
        Ok(Annotations { labels, extra })
    }

    fn own_claims(&self, matcher: &Matcher, items: usize, extra: Option<&str>) -> Result<Vec<Claim<'static>>> {
        let mut claims = Vec::new();
        if let Some(labels) = &self.by_position {
            let labels = labels.iter().map(|label| (0, label.clone().unwrap_or_default()));
            claims = claims_by_position(None, labels.collect(), items)?;
        }
        for (id, label) in self.by_id.iter().filter(|(_, label)| !label.is_empty()) {
            let Ok(item) = matcher.item(id) else {
                return Err(invalid!(
                    "the id {id:?} does not name one item; the items have ids such as {:?}",
                    matcher.id(0)
                ));
            };
            claims.push(Claim { item, label: label.clone(), extra: self.rows.and(as_picked(extra)), origin: None });
        }
        Ok(claims)
    }

    fn file_claims<'a>(
        &self,
        path: &'a Path,
        matcher: &Matcher,
        items: usize,
        extra: Option<&str>,
    ) -> Result<Vec<Claim<'a>>> {
        if extension(path) == "npy" {
            let labels = Npy::parse(&bytes::read(path)?)?.texts()?;
            // As in scikit-learn, -1 marks an unlabelled item.
            let labels =
                labels.into_iter().map(|label| if ["-1", "NaN"].contains(&&*label) { String::new() } else { label });
            return claims_by_position(Some(path), (1..).zip(labels).collect(), items);
        }
        let mut rows = Table::open(path, limits::TABLE_BYTES)?.into_rows()?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        if rows.iter().all(|row| row.width() == 1) {
            if !rows.iter().all(|row| row.cell(0).contains(':')) {
                let labels = rows
                    .iter()
                    .skip(names_labels(rows[0].cell(0)).into())
                    .map(|row| (row.line, row.cell(0).to_string()));
                let labels: Vec<_> = labels.collect();
                require!(
                    !labels.iter().map(|(_, label)| label).all_unique(),
                    "there is only one column; give an id and a label on each line"
                );
                return claims_by_position(Some(path), labels, items);
            }
            // UDLF's classes file.
            rows.iter_mut().for_each(|row| row.cells = row.cell(0).splitn(2, ':').collect());
        }
        let layout = Layout::find(&rows, matcher, self.id_column.as_deref(), self.label_column.as_deref())?;
        let named = |name: &str| column_named(&rows[layout.header?], name);
        let (data, extra_column) = (&rows[layout.first_data..], extra.and_then(named));
        let status = named("status").filter(|&status| table::holds_guesses(data, status));
        require!(
            status.is_none() || self.rows.is_some(),
            "this file holds predictions, and guesses must not pass for labels. Use --label-rows given for the rows \
             whose status is `given` (set that on each row that you corrected), or --label-rows all for every row"
        );
        let counts = |row: &&Row| {
            let wanted = self.rows == Some(LabelRows::All)
                || status.is_none_or(|status| row.cell(status).eq_ignore_ascii_case("given"));
            let repeats_header = layout.header.is_some_and(|header| {
                [layout.id, layout.label].iter().all(|&at| rows[header].cell(at) == row.cell(at))
            });
            wanted && !repeats_header && !row.cell(layout.label).is_empty()
        };

        let (mut claims, mut unmatched) = (Vec::new(), Vec::new());
        for row in data.iter().filter(counts) {
            let (id, label) = (unguard(row.cell(layout.id)), unguard(row.cell(layout.label)));
            require!(
                !label.contains(['\n', '\r']),
                "the label on line {} runs over several lines; check its quotes",
                row.line
            );
            match matcher.item(id) {
                Ok(item) => claims.push(Claim {
                    item,
                    label: label.into(),
                    extra: extra_column
                        .map(|column| row.cell(column).to_string())
                        .filter(|cell| !cell.is_empty())
                        .or_else(|| status.and(as_picked(extra))),
                    origin: Some((path, row.line)),
                }),
                Err(none) if none.is_empty() && id.starts_with('#') => {}
                Err(none) if none.is_empty() => unmatched.push(format!("{id:?} (line {})", row.line)),
                Err(several) => {
                    let candidates = first_few(several.iter().map(|&item| matcher.id(item)));
                    return Err(invalid!(
                        "{id:?} on line {} could be any of {candidates}; give its whole id",
                        row.line
                    ));
                }
            }
        }
        require!(
            unmatched.is_empty(),
            "{} of its ids match no item: {}. The items have ids such as {:?}; correct or remove those lines",
            unmatched.len(),
            first_few(&unmatched),
            matcher.id(0)
        );
        Ok(claims)
    }
}

/// Earlier predictions do not say which labels were picked, corrected or guessed, so none of them is a fair test.
fn as_picked(column: Option<&str>) -> Option<String> {
    (column == Some(CHOSEN_BY)).then(|| "review".into())
}

/// Where `review` saves labels when it cannot rewrite `file`.
pub fn review_beside(file: &Path) -> PathBuf {
    file.with_extension("review.csv")
}

/// Labels without ids: one for each item, in order.
fn claims_by_position(path: Option<&Path>, labels: Vec<(u64, String)>, items: usize) -> Result<Vec<Claim<'_>>> {
    require!(
        labels.len() == items,
        "there are {} labels without ids for {items} items, so row {} (counting from 0) has no partner; \
         give one for each item, or a table of ids and labels",
        labels.len(),
        labels.len().min(items)
    );
    let claims = labels.into_iter().enumerate().filter(|(_, (_, label))| !label.is_empty());
    Ok(claims
        .map(|(item, (line, label))| Claim { item, label, extra: None, origin: path.map(|path| (path, line)) })
        .collect())
}

fn folder_claims(ids: &[String], aliases: &[(String, usize)]) -> Vec<Claim<'static>> {
    let claim = |(id, item): (&String, usize)| {
        let folder = id.split_once('/')?.0;
        let unlabelled = ["", "unlabelled", "unlabeled", crate::dataset::export::UNSURE]
            .contains(&folder.trim().to_lowercase().as_str());
        (!unlabelled).then(|| Claim { item, label: folder.into(), extra: None, origin: None })
    };
    ids.iter().zip(0..).chain(aliases.iter().map(|(alias, item)| (alias, *item))).filter_map(claim).collect()
}

fn tidied(label: &str) -> String {
    label.split_whitespace().join(" ").nfc().collect()
}

/// The same for all spellings of one class.
pub fn spelling_key(label: &str) -> String {
    let tidy = tidied(label);
    // In an alphabet, `A` and `a` are two classes.
    if tidy.chars().count() == 1 { tidy } else { tidy.to_lowercase() }
}

/// Gives labels that differ only in case, spacing or how accents are stored their commonest spelling.
fn merge_spellings(claims: &mut [Claim], run: &Run) {
    let mut groups: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    let mut counts: HashMap<&str, usize> = HashMap::default();
    claims.iter().for_each(|claim| *counts.entry(&claim.label).or_default() += 1);
    for (label, count) in &counts {
        *groups.entry(spelling_key(label)).or_default().entry(tidied(label)).or_default() += count;
    }
    let commonest = |spellings: &BTreeMap<String, usize>| {
        spellings.iter().rev().max_by_key(|entry| entry.1).map(|entry| entry.0.clone())
    };
    for spellings in groups.values().filter(|spellings| spellings.len() > 1) {
        run.notice(format!(
            "the labels {} count as one class, {:?}; --exact-labels keeps them apart",
            first_few(spellings.keys().map(|spelling| format!("{spelling:?}"))),
            commonest(spellings).unwrap_or_default()
        ));
    }
    let respelt =
        |label: &str| Some((label.into(), commonest(&groups[&spelling_key(label)]).filter(|new| new != label)?));
    let respelt: HashMap<String, String> = counts.into_keys().filter_map(respelt).collect();
    for claim in claims {
        respelt.get(&claim.label).inspect(|new| claim.label.clone_from(new));
    }
}
