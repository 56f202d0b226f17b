//! Boxes in a table: in one column, or in four.

use std::path::Path;

use itertools::Itertools;
use kinlabel_embed::SubjectBox;

use super::entry::{Detection, Entry, USUAL_THRESHOLD, checked};
use crate::dataset::labels::columns::{Grid, IdColumns};
use crate::dataset::labels::item_table::unclear_ids;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::labels::open;
use crate::dataset::names;
use crate::error::invalid;
use crate::formats::csv::unguard;
use crate::formats::notation::{DecimalMark, Notation};
use crate::formats::table::Row;
use crate::{Result, Understood};

/// The numbers of a table are fractions of the picture if none is larger. A detector's may pass 1 by a little.
const LARGEST_FRACTION: f32 = 1.5;

/// Where the four numbers are.
#[derive(Clone, Copy)]
enum Columns {
    /// x, y, width and height, in one cell.
    One(usize),
    /// x, y, width and height.
    Sizes([usize; 4]),
    /// The x and y of the top left corner, and those of the bottom right.
    Corners([usize; 4]),
}

pub fn read(path: &Path, matcher: &Matcher, understood: &mut Understood) -> Result<Vec<Entry>> {
    let sheets = open::sheets(path)?;
    understood.passed_over.extend(sheets.describe_hidden());
    let mut entries = Vec::new();
    let mut has_boxes = false;
    for sheet in &sheets.visible {
        let grid = Grid::new(&sheet.rows, matcher, &[]);
        let Some(columns) = Columns::find(&grid) else {
            understood.passed_over.extend(sheet.name.iter().map(|name| format!("the sheet {name:?}")));
            continue;
        };
        has_boxes = true;
        understood.sheets.extend(sheet.name.clone());
        entries.extend(read_grid(&grid, columns, matcher, understood)?);
    }
    if !has_boxes {
        return Err(invalid!(
            "it has no boxes; give a column named box with x;y;width;height, or the columns x, y, width and height, or \
             xmin, ymin, xmax and ymax"
        ));
    }
    Ok(entries)
}

fn read_grid(grid: &Grid, columns: Columns, matcher: &Matcher, understood: &mut Understood) -> Result<Vec<Entry>> {
    let ids = IdColumns::find(grid, matcher, None, None).map_err(|_| unclear_ids(matcher))?;
    let confidences = grid.used.iter().copied().find(|&column| names::BOX_CONFIDENCES.contains(grid.heading(column)));
    // In kinlabel's own predictions, the confidence is the label's.
    let confidences = confidences.filter(|_| grid.column_named(names::RUNNER_UP).is_none());
    let cells =
        grid.data.iter().flat_map(|row| columns.cells(row).into_iter().chain(confidences.map(|at| row.cell(at))));
    let notation = Notation::of(cells.clone(), DecimalMark::of(cells));
    let number =
        |cell: &str| notation.parse(cell)?.ok_or_else(|| invalid!("{cell:?} is not a number; correct or empty it"));

    let mut boxes = Vec::new();
    for row in &grid.data {
        let at_line = |error| invalid!("line {}: {error}", row.line);
        let numbers = columns.numbers(row, &number).map_err(at_line)?;
        let confidence = confidences.map(|column| row.cell(column)).filter(|cell| !is_missing(cell));
        boxes.push((numbers, confidence.map(number).transpose().map_err(at_line)?));
    }
    let are_fractions =
        boxes.iter().flat_map(|(numbers, _)| numbers).flatten().all(|&number| number <= LARGEST_FRACTION);
    let subject = if are_fractions { SubjectBox::Fractions } else { SubjectBox::Pixels };

    understood.took("ids", ids.describe(grid));
    let unit = if are_fractions { "fractions of the picture" } else { "pixels" };
    understood.took("boxes", format!("{}, in {unit}", columns.describe(grid)));
    if let Some(column) = confidences {
        understood.took("confidences", format!("column {:?}, from {USUAL_THRESHOLD}", grid.heading(column)));
    }
    let detection = |(numbers, confidence): (Option<[f32; 4]>, Option<f32>)| {
        let is_kept = confidence.is_none_or(|confidence| confidence >= USUAL_THRESHOLD);
        numbers.filter(|_| is_kept).map(|numbers| Detection { subject: subject(numbers), confidence })
    };
    let entry = |(id, found): (std::borrow::Cow<str>, _)| Entry { id: id.into(), detection: detection(found) };
    Ok(ids.in_each_row(grid).into_iter().zip(boxes).map(entry).collect())
}

fn is_missing(cell: &str) -> bool {
    cell.is_empty() || names::NO_NUMBER.contains(cell)
}

impl Columns {
    /// Corners come before sizes, since a width and a height beside them are the picture's.
    fn find(grid: &Grid) -> Option<Self> {
        let all_of = |headings: &[&str; 4]| headings.iter().map_while(|name| grid.column_named(name)).collect_array();
        let corners = names::BOX_CORNERS.iter().find_map(all_of).map(Self::Corners);
        let one = names::BOXES.iter().find_map(|name| grid.column_named(name)).map(Self::One);
        one.or(corners).or(names::BOX_SIZES.iter().find_map(all_of).map(Self::Sizes))
    }

    fn cells(self, row: &Row) -> Vec<&str> {
        match self {
            Self::Sizes(columns) | Self::Corners(columns) => columns.map(|column| row.cell(column)).into(),
            Self::One(column) => {
                let cell = unguard(row.cell(column)).trim_matches(['[', ']', '(', ')']);
                // Between semicolons, a comma is a decimal mark.
                let separators: &[char] = if cell.contains(';') { &[';'] } else { &[',', ' '] };
                cell.split(separators).map(str::trim).filter(|part| !part.is_empty()).collect()
            }
        }
    }

    /// A row's x, y, width and height, if it has any.
    fn numbers(self, row: &Row, number: &dyn Fn(&str) -> Result<f32>) -> Result<Option<[f32; 4]>> {
        let cells = self.cells(row);
        if cells.iter().all(|cell| is_missing(cell)) {
            return Ok(None);
        }
        let numbers: Vec<f32> = cells.into_iter().filter(|cell| !is_missing(cell)).map(number).try_collect()?;
        match (self, &numbers[..]) {
            (Self::Corners(_), &[left, top, right, bottom]) => {
                checked([left, top, right - left, bottom - top]).map(Some)
            }
            (_, &[x, y, width, height]) => checked([x, y, width, height]).map(Some),
            _ => Err(invalid!("a box needs four numbers, not {}; complete it, or leave it empty", numbers.len())),
        }
    }

    fn describe(self, grid: &Grid) -> String {
        let quoted = |column: usize| format!("{:?}", grid.heading(column));
        match self {
            Self::One(column) => format!("column {}, as x, y, width and height", quoted(column)),
            Self::Sizes(columns) | Self::Corners(columns) => format!("columns {}", columns.map(quoted).join(", ")),
        }
    }
}
