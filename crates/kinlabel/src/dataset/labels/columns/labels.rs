//! Finds the column of labels, or a column for each class.

use itertools::Itertools;

use super::grid::Grid;
use crate::dataset::labels::unlabelled::is_name;
use crate::dataset::names;
use crate::error::LabelError;

/// Where the labels lie.
pub enum LabelColumns {
    One {
        column: usize,
        /// Whether its heading or the user says so. Otherwise it is merely the only column left.
        is_named: bool,
    },
    /// The two halves of a species' name, where the second alone does not tell the species apart.
    Binomial { genus: usize, species: usize },
    /// A column for each class, with the name of that class. A row has a tick in the column of its own.
    OneForEachClass(Vec<(usize, String)>),
}

impl LabelColumns {
    /// `taken` are the columns that hold the ids or the statuses, and `chosen` is the user's choice.
    pub fn find(grid: &Grid, taken: &[usize], chosen: Option<usize>) -> Result<Self, LabelError> {
        if let Some(column) = chosen {
            return Ok(Self::One { column, is_named: true });
        }
        let candidates = grid.used.iter().copied().filter(|column| !taken.contains(column)).collect_vec();
        let mut likely = Self::likely(grid, &candidates);
        if let Some(&column) = likely.first() {
            likely.extend(Self::corrections(grid));
            if !likely.iter().all(|&other| grid.cells(other).eq(grid.cells(column))) {
                return Err(grid.unclear("labels", &likely));
            }
            return Ok(Self::binomial(grid, column).unwrap_or(Self::One { column, is_named: true }));
        }

        let is_bookkeeping = |column: usize| {
            let heading = grid.heading(column);
            let lacks_a_heading = grid.header.is_some() && heading.is_empty();
            let lists = [names::BOOKKEEPING, names::ROW_NUMBERS, names::IDS];
            lacks_a_heading || lists.iter().any(|list| list.contains(heading))
        };
        let rest = candidates.iter().copied().filter(|&column| !is_bookkeeping(column)).collect_vec();
        match (&rest[..], &candidates[..]) {
            (&[column], _) => Ok(Self::One { column, is_named: false }),
            ([], &[column]) if grid.used.len() == 2 => Ok(Self::One { column, is_named: false }),
            _ => Self::one_for_each_class(grid, &rest).ok_or_else(|| grid.unclear("labels", &rest)),
        }
    }

    /// The `candidates` whose headings say that they hold labels. An empty one counts only if all are.
    pub fn likely(grid: &Grid, candidates: &[usize]) -> Vec<usize> {
        let is_taxonomy = grid.used.iter().any(|&column| names::TAXONOMY.contains(grid.heading(column)));
        let rank = grid.column_named(names::TAXONOMIC_CLASS).filter(|_| is_taxonomy);
        for list in [names::LABELS, names::LESS_USUAL_LABELS] {
            let is_named = |column: &usize| list.contains(grid.heading(*column)) && Some(*column) != rank;
            let named = candidates.iter().copied().filter(is_named);
            let likely = named.max_set_by_key(|&column| grid.cells(column).any(|cell| !cell.is_empty()));
            if !likely.is_empty() {
                return likely;
            }
        }
        Vec::new()
    }

    /// The columns in which somebody has typed better labels.
    pub fn corrections(grid: &Grid) -> impl Iterator<Item = usize> {
        let named = grid.used.iter().copied().filter(|&column| names::CORRECTIONS.contains(grid.heading(column)));
        named.filter(|&column| !holds_flags(grid, column))
    }

    fn binomial(grid: &Grid, species: usize) -> Option<Self> {
        let genus = grid.column_named(names::GENUS).filter(|_| grid.column_named(names::SPECIES) == Some(species))?;
        let both =
            grid.cells(genus).zip(grid.cells(species)).filter(|&(genus, species)| is_name(genus) && is_name(species));
        let is_shared = !both.unique().map(|(_, species)| species).all_unique();
        is_shared.then_some(Self::Binomial { genus, species })
    }

    /// Beside any other column, flags such as `male` and `female` may as well describe the class in that one.
    fn one_for_each_class(grid: &Grid, flags: &[usize]) -> Option<Self> {
        if grid.header.is_none() || flags.len() < 2 || !flags.iter().all(|&column| holds_flags(grid, column)) {
            return None;
        }
        let headings = flags.iter().map(|&column| grid.heading(column)).collect_vec();
        let classes = without_prefix(&headings).unwrap_or(headings);
        Some(Self::OneForEachClass(flags.iter().copied().zip(classes.into_iter().map(String::from)).collect()))
    }

    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::One { column, .. } => vec![*column],
            Self::Binomial { genus, species } => vec![*genus, *species],
            Self::OneForEachClass(classes) => classes.iter().map(|&(column, _)| column).collect(),
        }
    }

    pub fn describe(&self, grid: &Grid) -> String {
        match self {
            Self::One { column, .. } => grid.describe(*column),
            Self::Binomial { genus, species } => format!("{} and {}", grid.describe(*genus), grid.describe(*species)),
            Self::OneForEachClass(classes) => format!("{} columns, one for each class", classes.len()),
        }
    }
}

fn holds_flags(grid: &Grid, column: usize) -> bool {
    grid.cells(column).all(|cell| names::TICKS.contains(cell) || names::BLANKS.contains(cell))
}

/// `rose` and `tulip` for the `label_rose` and `label_tulip` of pandas' `get_dummies`.
fn without_prefix<'a>(headings: &[&'a str]) -> Option<Vec<&'a str>> {
    let class = |heading: &&'a str| heading.split_once('_').filter(|(prefix, _)| names::LABELS.contains(prefix));
    headings.iter().map(|heading| class(heading).map(|(_, class)| class)).collect()
}
