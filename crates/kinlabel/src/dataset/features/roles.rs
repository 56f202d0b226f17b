//! Decides which columns of a table hold the ids and the features. The rule is the same for every format.

use itertools::Itertools;

use crate::Result;
use crate::dataset::names;
use crate::error::{first_few, invalid, require};
use crate::formats::notation;
use crate::understood::counted;

/// The leading rows, from which a table's columns are judged.
pub(super) const SAMPLE_ROWS: usize = 200;
/// This many numbered columns, or a list this long, make an embedding whatever their name.
const SHORTEST_EMBEDDING: usize = 8;
/// A column that goes up by 1 for this many rows numbers them.
const SHORTEST_COUNT: usize = 8;

/// What each cell of a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// One number.
    Number,
    /// A list, with this many numbers in it.
    List(usize),
    /// A date or a time.
    Time,
    /// Anything else.
    Text,
}

/// What is known of one column of a table.
#[derive(Clone, Debug)]
pub struct ColumnProfile {
    /// Its heading, which may be empty.
    pub name: String,
    /// What its cells hold.
    pub content: Content,
    /// Whether its values are all different and, if numbers, whole.
    pub is_distinct: bool,
    /// Whether its values are 0, 1, 2... or 1, 2, 3...
    pub counts_rows: bool,
    /// Whether it is known to be the table's index, as pandas and R keep one.
    pub is_index: bool,
}

/// What the columns of a table are used for. Each is given by its position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roles {
    /// The column of ids, if there is one.
    pub id: Option<usize>,
    /// One column of lists, or at least one of numbers.
    pub features: Vec<usize>,
}

/// Why a column might hold the ids, from the strongest reason to the weakest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum IdEvidence {
    ChosenIndex,
    NamedAndDistinctText,
    Named,
    DistinctText,
    NamedAsAnIdOfSomething,
    /// Row numbers that have been filtered or shuffled, and so are those of an earlier table.
    EarlierRowNumbers,
    RowNumbers,
    TextInFirstColumn,
}

impl ColumnProfile {
    /// A column that is no index, and whose values are not known.
    pub fn new(name: &str, content: Content) -> Self {
        Self { name: name.into(), content, is_distinct: false, counts_rows: false, is_index: false }
    }

    /// The same column with what its `cells`, or the leading ones, say of it.
    pub fn with_cells<'a>(self, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let are_whole = || cells.clone().all(|cell| cell.parse::<i128>().is_ok());
        let is_distinct = (self.content != Content::Number || are_whole()) && cells.clone().all_unique();
        let counts_from = |first: usize| notation::counts_from(cells.clone(), first);
        let counts_rows = cells.clone().count() >= SHORTEST_COUNT && (counts_from(0) || counts_from(1));
        Self { is_distinct, counts_rows, ..self }
    }

    /// Whether this column only numbers the rows, or once did.
    fn holds_row_numbers(&self) -> bool {
        let is_unnamed_index = self.is_index && self.name.is_empty() && self.content == Content::Number;
        let is_a_count = self.counts_rows && stem(&self.name).is_none();
        // A measurement may be called "index" or "NO" too.
        let is_named = self.is_distinct && names::ROW_NUMBERS.contains(&self.name);
        is_unnamed_index || is_a_count || is_named || self.name.starts_with(names::SAVED_INDEX)
    }

    fn id_evidence(&self, position: usize) -> Option<IdEvidence> {
        if matches!(self.content, Content::List(_)) {
            return None;
        }
        if names::is_of_labels(&self.name) {
            // Classes repeat. To ImageJ and scikit-image, a label is the name or the number of one object.
            let names_each_row = self.counts_rows || (self.is_distinct && self.content == Content::Text);
            return names_each_row.then_some(IdEvidence::NamedAsAnIdOfSomething);
        }
        let is_named = names::is_of_ids(&self.name);
        let is_distinct_text = self.is_distinct && self.content == Content::Text && !names::is_of_times(&self.name);
        if self.is_index && self.is_distinct && !self.holds_row_numbers() && !self.name.is_empty() {
            Some(IdEvidence::ChosenIndex)
        } else if is_distinct_text && (is_named || self.is_index) {
            Some(IdEvidence::NamedAndDistinctText)
        } else if is_named {
            Some(IdEvidence::Named)
        } else if is_distinct_text {
            Some(IdEvidence::DistinctText)
        } else if self.is_distinct && names::ends_as_id(&self.name) {
            Some(IdEvidence::NamedAsAnIdOfSomething)
        } else if self.is_distinct && (self.is_index || self.holds_row_numbers()) {
            Some(if self.counts_rows { IdEvidence::RowNumbers } else { IdEvidence::EarlierRowNumbers })
        } else if self.content != Content::Number && position == 0 {
            Some(IdEvidence::TextInFirstColumn)
        } else {
            None
        }
    }

    fn could_be_feature(&self) -> bool {
        let name = &self.name;
        let is_named_otherwise = names::is_of_labels(name) || names::is_of_ids(name) || names::ends_as_id(name);
        self.content == Content::Number && !is_named_otherwise && !self.is_index && !self.holds_row_numbers()
    }

    /// Its heading in quotes, or else its number.
    fn title(&self, position: usize) -> String {
        if self.name.is_empty() { (position + 1).to_string() } else { format!("{:?}", self.name) }
    }
}

impl Roles {
    /// Finds the ids and the features. Where there is an embedding, the other columns are not features.
    ///
    /// # Errors
    /// If no column holds numbers, or several hold lists that could be the embedding.
    pub fn assign(columns: &[ColumnProfile]) -> Result<Self> {
        let id = choose_ids(columns);
        let features = choose_features(columns, id)?;
        // Whole numbers that all differ, and stand before an embedding, are an index that was saved as a column.
        let first_is_index = features[0] > 0 && columns[0].is_distinct && columns[0].could_be_feature();
        Ok(Self { id: id.or(first_is_index.then_some(0)), features })
    }

    /// A phrase that names the columns which are not used, if there are any.
    pub fn passed_over(&self, columns: &[ColumnProfile]) -> Option<String> {
        let is_unused = |at: &usize| Some(*at) != self.id && self.features.binary_search(at).is_err();
        let unused = (0..columns.len()).filter(is_unused).map(|at| columns[at].title(at)).collect_vec();
        (!unused.is_empty()).then(|| format!("{}, {}", counted(unused.len(), "other column"), first_few(&unused)))
    }

    /// Where the ids are, such as `column "file"`.
    pub(super) fn describe_ids(&self, columns: &[ColumnProfile]) -> Option<String> {
        self.id.map(|at| match &columns[at] {
            column if column.is_index && column.name.is_empty() => "the index".into(),
            column if column.is_index => format!("the index {}", column.title(at)),
            column => format!("column {}", column.title(at)),
        })
    }

    /// Where the features are, such as `32 columns, "emb_0" to "emb_31"`.
    pub(super) fn describe_features(&self, columns: &[ColumnProfile]) -> String {
        let title = |at: usize| columns[at].title(at);
        match self.features[..] {
            [first, .., last] => format!("{} columns, {} to {}", self.features.len(), title(first), title(last)),
            _ => match columns[self.features[0]].content {
                Content::List(_) => format!("the lists in column {}", title(self.features[0])),
                _ => format!("column {}", title(self.features[0])),
            },
        }
    }
}

/// The column that is likeliest to hold ids; the first among equals.
pub(super) fn choose_ids(columns: &[ColumnProfile]) -> Option<usize> {
    let candidates = (0..columns.len()).filter_map(|at| Some((columns[at].id_evidence(at)?, at)));
    candidates.min().map(|(_, at)| at)
}

/// One column of lists, or at least one of numbers.
fn choose_features(columns: &[ColumnProfile], id: Option<usize>) -> Result<Vec<usize>> {
    let numbers = (0..columns.len()).filter(|&at| Some(at) != id && columns[at].could_be_feature()).collect_vec();
    let numbers = numbered_embedding(columns, &numbers).unwrap_or(numbers);

    // A short list, such as a bounding box, gives way to more columns of numbers.
    let as_candidate = |at: usize| match columns[at].content {
        Content::List(length @ 1..) if length >= numbers.len() || names::is_of_embedding(&columns[at].name) => {
            Some((at, length))
        }
        _ => None,
    };
    let lists = (0..columns.len()).filter_map(as_candidate).collect_vec();
    if lists.is_empty() {
        // Without the embedding, the numbers beside it would pass for the features.
        let is_unread =
            |column: &&ColumnProfile| column.content == Content::Text && names::FEATURES.contains(&column.name);
        if let Some(column) =
            columns.iter().find(is_unread).filter(|column| column.is_distinct && numbers.len() < SHORTEST_EMBEDDING)
        {
            return Err(invalid!(
                "the column {:?} holds no lists of numbers; write each as [0.1, 0.2], or remove it",
                column.name
            ));
        }
        require!(!numbers.is_empty(), "the table has no column of numbers; give a row of features for each item");
        return Ok(numbers);
    }
    let matrices = lists.iter().map(|&(at, length)| (columns[at].name.as_str(), length)).collect_vec();
    let (chosen, _) = lists[choose_matrix(&matrices)?];
    Ok(vec![chosen])
}

/// What stands before the number at the end of a name, as `emb_` does in `emb_12`.
fn stem(name: &str) -> Option<&str> {
    let name = name.trim_end_matches([']', ')']);
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem.len() < name.len()).then_some(stem)
}

/// Those of the columns of `numbers` that are numbered as an embedding's are: the series that are named as one, or
/// else the long series, if they outnumber the rest.
fn numbered_embedding(columns: &[ColumnProfile], numbers: &[usize]) -> Option<Vec<usize>> {
    let lengths = numbers.iter().filter_map(|&at| stem(&columns[at].name)).counts();
    let series = |is_wanted: &dyn Fn(&str, usize) -> bool| {
        let wanted =
            lengths.iter().filter(|&(stem, &length)| is_wanted(stem, length)).map(|(stem, _)| *stem).collect_vec();
        let is_member = |at: &usize| {
            let name = &columns[*at].name;
            // R and pandas number repeated headings from the second: `emb`, `emb.1`, `emb.2`.
            let is_own =
                |other: &str| stem(name).map_or(other.strip_suffix(['.', '_']) == Some(name), |own| own == other);
            wanted.iter().any(|other| is_own(other))
        };
        numbers.iter().copied().filter(is_member).collect_vec()
    };
    let named = series(&|stem, length| length > 1 && names::is_of_embedding(stem));
    let long = series(&|_, length| length >= SHORTEST_EMBEDDING);
    // A pair of coordinates for a plot is often kept beside the embedding that it shows.
    if named.len() >= SHORTEST_EMBEDDING || (long.is_empty() && !named.is_empty()) {
        return Some(named);
    }
    (2 * long.len() > numbers.len()).then_some(long)
}

/// Which of the matrices with these names and widths holds the features: the only one, the only one that is named so,
/// or the only wide one.
pub(super) fn choose_matrix(matrices: &[(&str, usize)]) -> Result<usize> {
    require!(!matrices.is_empty(), "there is no matrix of numbers; save one with a row for each item");
    let only = |fits: &dyn Fn(&str, usize) -> bool| {
        matrices.iter().positions(|&(name, width)| fits(name, width)).exactly_one().ok()
    };
    let chosen = only(&|_, _| true)
        .or_else(|| only(&|name, _| names::FEATURES.contains(name)))
        .or_else(|| only(&|name, _| names::is_of_embedding(name)))
        .or_else(|| only(&|_, width| width >= SHORTEST_EMBEDDING));
    chosen.ok_or_else(|| {
        let names = first_few(matrices.iter().map(|(name, _)| name).sorted());
        invalid!("cannot tell which of {names} holds the features; name it `features`")
    })
}
