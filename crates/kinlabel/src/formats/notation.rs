//! Numbers as the cells of a table spell them: with a decimal point or comma, with thousands marked, or in a list.

use itertools::Itertools;

use crate::Result;
use crate::error::{invalid, require};

/// The minus sign that typesetting and some locales use.
const UNICODE_MINUS: char = '\u{2212}';
/// What marks thousands and never a fraction: spaces of several widths, and the Swiss apostrophes.
const GROUPING_ONLY: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '\u{2019}'];
/// The digits between two marks of thousands.
const GROUP_DIGITS: usize = 3;
/// The cells from which a table's decimal mark is judged.
const CELLS_OF_EVIDENCE: usize = 4096;
/// How a list starts in JSON, Python, R and PostgreSQL, and as NumPy and PyTorch print one.
const LIST_OPENINGS: [&str; 6] = ["[", "(", "c(", "{", "array([", "tensor(["];
const LIST_ENDS: [char; 3] = [']', ')', '}'];
/// What stands between the numbers of a list, beside spaces.
const LIST_MARKS: [char; 7] = [',', ';', '|', '[', ']', '(', ')'];
/// A list without brackets has at least this many numbers. Fewer may be one number with its thousands marked.
const SHORTEST_BARE_LIST: usize = 6;
/// What NumPy and PyTorch print in place of the middle of a long list.
const ELLIPSIS: &str = "...";

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that these cells use, if some can be read in only one way and all of those agree.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let marked = cells.filter(|cell| cell.contains(['.', ','])).take(CELLS_OF_EVIDENCE);
        marked.filter_map(Self::proved_by).all_equal_value().ok()
    }

    fn proved_by(cell: &str) -> Option<Self> {
        [Self::Point, Self::Comma].into_iter().filter(|mark| mark.parse(cell).is_some()).exactly_one().ok()
    }

    fn symbol(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    /// A number with this decimal mark. The other may mark its thousands.
    fn parse(self, cell: &str) -> Option<f32> {
        let unsigned = cell.strip_prefix(['-', UNICODE_MINUS]).unwrap_or(cell);
        let sign = if unsigned.len() < cell.len() { "-" } else { "" };
        let (whole, fraction) = unsigned.split_once(self.symbol()).unwrap_or((unsigned, ""));
        let groups = whole.split(|mark| mark == self.other().symbol() || GROUPING_ONLY.contains(&mark)).collect_vec();
        if groups.len() > 1 && !are_thousands(&groups) {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok()
    }
}

fn are_thousands(groups: &[&str]) -> bool {
    let starts_well = (1..=GROUP_DIGITS).contains(&groups[0].len()) && !groups[0].starts_with('0');
    let are_digits = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
    starts_well && are_digits && groups[1..].iter().all(|group| group.len() == GROUP_DIGITS)
}

/// How the numbers of one column are written. It matters only for a cell such as `1,234`, which has two readings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notation {
    mark: Option<DecimalMark>,
    has_fractions: bool,
}

impl Notation {
    /// That of a column with these `cells`, in a table that uses this decimal `mark`.
    pub fn of<'a>(mut cells: impl Iterator<Item = &'a str>, mark: Option<DecimalMark>) -> Self {
        Self { mark, has_fractions: mark.is_some_and(|mark| cells.any(|cell| cell.contains(mark.symbol()))) }
    }

    /// The number in a cell; nothing if it holds none.
    ///
    /// # Errors
    /// If it has two readings, and the other cells do not settle which is meant.
    #[inline]
    pub fn parse(self, cell: &str) -> Result<Option<f32>> {
        let plain = match self.mark {
            Some(DecimalMark::Comma) if cell.contains('.') => None,
            Some(DecimalMark::Comma) => cell.replace(',', ".").parse().ok(),
            _ => cell.parse().ok(),
        };
        if plain.is_some() { Ok(plain) } else { self.parse_unusual(cell) }
    }

    fn parse_unusual(self, cell: &str) -> Result<Option<f32>> {
        let mark = self.mark.unwrap_or(DecimalMark::Point);
        let (usual, other) = (mark.parse(cell), mark.other().parse(cell));
        if let (Some(usual), Some(other)) = (usual, other)
            && cell.contains(mark.other().symbol())
        {
            // Among fractions, such a cell may as well have been typed with the wrong decimal mark.
            require!(
                self.mark.is_some() && !self.has_fractions,
                "{cell:?} could mean {usual} or {other}; save the table without a thousands separator, and with a \
                 decimal point"
            );
        }
        Ok(usual.or(other))
    }
}

/// Whether a cell holds a number in any notation.
pub fn is_number(cell: &str) -> bool {
    let with_commas = Notation { mark: Some(DecimalMark::Comma), has_fractions: false };
    cell.parse::<f32>().is_ok() || !matches!(with_commas.parse(cell), Ok(None))
}

/// Whether the cells are `first` and the whole numbers after it, as those that number the rows are.
pub fn counts_from<'a>(cells: impl Iterator<Item = &'a str>, first: usize) -> bool {
    cells.zip(first..).all(|(cell, count)| cell.parse() == Ok(count))
}

/// The length of the list of numbers in a cell, if it holds one, whole or not.
pub fn list_length(cell: &str) -> Option<usize> {
    let mut words = list_words(cell)?;
    words.next()?.parse::<f32>().ok()?;
    Some(1 + words.count())
}

/// Adds the numbers of a list such as `[0.5, 1e-3]` or `[0.5 0.001]` to `values`.
///
/// # Errors
/// If the cell holds anything else, or a list that has not `length` finite numbers.
pub fn parse_list(cell: &str, length: usize, values: &mut Vec<f32>) -> Result<()> {
    let words = list_words(cell).ok_or_else(|| invalid!("there is no list of numbers; correct or remove that row"))?;
    require!(
        opened(cell).is_none() || cell.contains(LIST_ENDS),
        "the list is cut short; save the features as .npy or Parquet"
    );
    let start = values.len();
    for word in words {
        require!(
            word != ELLIPSIS,
            "the list is abbreviated with \"...\", so most of its numbers are lost; save the table again after \
             .tolist() on each array"
        );
        let value = word.parse().ok().filter(|value: &f32| value.is_finite());
        values.push(value.ok_or_else(|| invalid!("the list holds something other than finite numbers; correct it"))?);
    }
    let found = values.len() - start;
    require!(found == length, "the list has {found} numbers but the first has {length}; give every item the same");
    Ok(())
}

fn list_words(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let inside = match opened(cell) {
        // `array([1, 2], dtype=float32)` has more after its list.
        Some(rest) => rest.rsplit_once(']').or_else(|| rest.rsplit_once(LIST_ENDS)).map_or(rest, |(inside, _)| inside),
        None if has_decimal_commas(cell) => return None,
        None => cell,
    };
    let words = inside.split(|mark: char| mark.is_ascii_whitespace() || LIST_MARKS.contains(&mark));
    // A list of NumPy's scalars prints as `[np.float32(0.5), ...]`.
    let words = words.filter(|word| !word.is_empty() && !word.starts_with("np."));
    let numbers = words.clone().take(SHORTEST_BARE_LIST).filter(|word| word.parse::<f32>().is_ok());
    (opened(cell).is_some() || numbers.count() == SHORTEST_BARE_LIST).then_some(words)
}

/// Whether a cell is such as `0,1 0,2` or `0,1;0,2`, in which the commas do not part the numbers.
fn has_decimal_commas(cell: &str) -> bool {
    cell.split_once([' ', ';', '|']).is_some_and(|(first, _)| first.trim_end_matches(',').contains(','))
}

/// What follows the opening of a list.
fn opened(cell: &str) -> Option<&str> {
    LIST_OPENINGS.iter().find_map(|opening| cell.strip_prefix(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of the `column`, in a table that also holds the `others`.
    fn first(column: &[&str], others: &[&str]) -> Result<Option<f32>> {
        let mark = DecimalMark::of(column.iter().chain(others).copied());
        Notation::of(column.iter().copied(), mark).parse(column[0])
    }

    #[test]
    fn a_cell_with_one_reading_needs_no_context() {
        let cells = [("0,123", 0.123), ("1,5e-3", 1.5e-3), ("1234,567", 1234.567), ("\u{2212}1.234", -1.234)];
        let grouped = [("1,234.5", 1234.5), ("-1.234,5", -1234.5), ("1\u{a0}234", 1234.0), ("1,234,567", 1_234_567.0)];
        for (cell, value) in cells.into_iter().chain(grouped) {
            assert_eq!(first(&[cell], &[]).unwrap(), Some(value), "{cell}");
            assert_eq!(first(&[cell], &["0.5"]).unwrap(), Some(value), "{cell}");
        }
        for text in ["", "-", ",", "1,2,3", "1.2.3", "10.0.0.1", "1 2", "--1", "rose"] {
            assert!(!is_number(text), "{text}");
        }
    }

    #[test]
    fn the_other_cells_settle_a_separator_or_it_is_refused() {
        assert_eq!(first(&["1,234", "999"], &["0.5"]).unwrap(), Some(1234.0));
        assert_eq!(first(&["1,234", "999"], &["0,5"]).unwrap(), Some(1.234));
        assert_eq!(first(&["1.234", "999"], &["0,5"]).unwrap(), Some(1234.0));
        assert_eq!(first(&["1.234", "999"], &[]).unwrap(), Some(1.234));
        for column in [["1,234", "999"], ["1,234", "0.5"], ["1.234", "0,5"]] {
            assert!(first(&column, &[]).unwrap_err().to_string().contains("thousands separator"), "{column:?}");
        }
    }

    #[test]
    fn lists_are_read_as_python_prints_them() {
        for cell in [
            "[0.5,-2,1e-3]",
            "[ 5.e-01 -2.e+00\n  1.e-03]",
            "[[0.5, -2.0, 0.001]]",
            "[np.float32(0.5), np.float32(-2.0), np.float32(0.001)]",
            "array([ 0.5  , -2.   ,  0.001], dtype=float32)",
            "tensor([ 0.5000, -2.0000,  0.0010], device='cuda:0')",
        ] {
            let mut values = Vec::new();
            parse_list(cell, list_length(cell).unwrap(), &mut values).unwrap();
            assert_eq!(values, [0.5, -2.0, 1e-3], "{cell}");
        }
        assert_eq!(list_length("['rose', 'tulip']"), None);
        for (cell, cause) in [("[1 2 ... 9]", "abbreviated"), ("[1, 2, 3", "cut short"), ("[1, 2]", "has 2 numbers")] {
            assert!(parse_list(cell, 3, &mut Vec::new()).unwrap_err().to_string().contains(cause), "{cell}");
        }
    }
}
