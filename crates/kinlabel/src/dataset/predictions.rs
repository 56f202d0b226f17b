//! Writes predictions and probabilities, as CSV or Parquet.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use crate::Result;
use crate::data::{Prediction, Predictions, Status};
use crate::formats::csv::{self, RowBuffer, guard};
use crate::formats::output::{Outputs, Writer};
use crate::formats::parquet::{self, Column, Values};
use crate::formats::{extension, require_format};

/// The cells that are in memory at once, and in one Parquet row group.
const BATCH_CELLS: usize = 1 << 21;
/// The rows of CSV that one thread formats at once.
const ROWS_PER_TASK: usize = 1024;

/// Checks, before any slow work, that predictions or probabilities can be written in the format that `path` names.
///
/// # Errors
/// If that is neither CSV nor Parquet, or this build leaves it out.
pub fn check(path: &Path) -> Result<()> {
    require_format(path, "predictions", &["csv", "parquet"])
}

/// Writes a row for each item, with the [`Predictions::COLUMNS`] and then its further columns.
///
/// # Errors
/// As [`check`], or if the file cannot be written.
pub fn write(path: &Path, predictions: &Predictions, outputs: &mut Outputs) -> Result<()> {
    write_table(path, &PredictionTable(predictions), outputs)
}

/// Writes a row for each item, with its id and a column for each class. A skipped item's cells are empty.
///
/// # Errors
/// As [`check`], or if the file cannot be written.
pub fn write_probabilities(path: &Path, predictions: &Predictions, outputs: &mut Outputs) -> Result<()> {
    write_table(path, &ProbabilityTable::new(predictions), outputs)
}

/// A table with a row for each item, which is made a range of items at a time.
trait ItemTable: Sync {
    fn items(&self) -> usize;
    fn header(&self) -> Vec<&str>;
    /// The cells below the header that may hold any text.
    fn texts(&self) -> impl Iterator<Item = &str>;
    fn csv_rows(&self, items: Range<usize>, out: &mut RowBuffer) -> io::Result<()>;
    /// The values under each heading.
    fn parquet_values(&self, items: Range<usize>) -> Vec<Values<'_>>;
}

fn write_table(path: &Path, table: &impl ItemTable, outputs: &mut Outputs) -> Result<()> {
    check(path)?;
    outputs.add(path, |out| match extension(path).as_str() {
        "parquet" => write_parquet(out, table),
        "csv" => write_csv(out, table),
        other => unreachable!("{other} passed the check, but has no writer"),
    })
}

/// Cuts `items` into ranges of `size`, or of one item at least.
fn split(items: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.max(1);
    let end = items.end;
    items.step_by(size).map(move |first| first..end.min(first + size))
}

fn write_csv(out: &mut Writer, table: &impl ItemTable) -> io::Result<()> {
    let header = table.header();
    let mark = csv::mark_for(header.iter().copied().chain(table.texts()));
    writeln!(out, "{mark}{}", csv::format_row(b',', header.iter().map(|name| guard(name).into_owned())))?;
    for batch in split(0..table.items(), BATCH_CELLS / header.len()) {
        let tasks = split(batch, ROWS_PER_TASK).collect_vec();
        csv::write_in_parallel(out, b',', tasks.into_par_iter(), |items, rows| table.csv_rows(items, rows))?;
    }
    Ok(())
}

fn write_parquet(out: &mut Writer, table: &impl ItemTable) -> io::Result<()> {
    let header = table.header();
    let columns = |items: Range<usize>| {
        let values = table.parquet_values(items);
        header.iter().zip(values).map(|(name, values)| Column { name, values }).collect_vec()
    };
    let mut writer = parquet::Writer::new(out, &columns(0..0))?;
    for batch in split(0..table.items(), BATCH_CELLS / header.len()) {
        writer.write_group(&columns(batch))?;
    }
    writer.finish()
}

fn id_values(ids: &[String]) -> Values<'_> {
    Values::Text(ids.iter().map(|id| Some(id.as_str())).collect())
}

struct PredictionTable<'a>(&'a Predictions);

impl PredictionTable<'_> {
    fn class_name(&self, class: Option<usize>) -> Option<&str> {
        class.map(|class| self.0.classes[class].as_str())
    }
}

/// A skipped item has no confidence.
fn confidence(prediction: &Prediction) -> Option<f32> {
    if prediction.status == Status::Skipped { None } else { Some(prediction.confidence) }
}

impl ItemTable for PredictionTable<'_> {
    fn items(&self) -> usize {
        self.0.ids.len()
    }

    fn header(&self) -> Vec<&str> {
        let further = self.0.columns.iter().map(|column| column.name.as_str());
        Predictions::COLUMNS.into_iter().chain(further).collect()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let Predictions { ids, items, columns, .. } = self.0;
        let classes = items.iter().flat_map(|item| [item.label, item.runner_up]);
        let class_names = classes.filter_map(|class| self.class_name(class));
        let notes = items.iter().map(|item| &item.note);
        let further = columns.iter().flat_map(|column| column.cells.iter().flatten());
        ids.iter().chain(notes).chain(further).map(String::as_str).chain(class_names)
    }

    fn csv_rows(&self, items: Range<usize>, out: &mut RowBuffer) -> io::Result<()> {
        let mut further = Vec::new();
        for item in items {
            let prediction = &self.0.items[item];
            further.clear();
            for column in &self.0.columns {
                further.push(guard(column.cells[item].as_deref().unwrap_or_default()));
            }
            out.serialize((
                guard(&self.0.ids[item]),
                guard(self.class_name(prediction.label).unwrap_or_default()),
                confidence(prediction),
                prediction.status,
                guard(self.class_name(prediction.runner_up).unwrap_or_default()),
                guard(&prediction.note),
                &further,
            ))?;
        }
        Ok(())
    }

    fn parquet_values(&self, items: Range<usize>) -> Vec<Values<'_>> {
        let predictions = &self.0.items[items.clone()];
        let mut values = vec![
            id_values(&self.0.ids[items.clone()]),
            Values::Text(predictions.iter().map(|prediction| self.class_name(prediction.label)).collect()),
            Values::Floats(predictions.iter().map(confidence).collect()),
            Values::Text(predictions.iter().map(|prediction| Some(prediction.status.into())).collect()),
            Values::Text(predictions.iter().map(|prediction| self.class_name(prediction.runner_up)).collect()),
            Values::Text(predictions.iter().map(|prediction| Some(prediction.note.as_str())).collect()),
        ];
        for column in &self.0.columns {
            values.push(Values::Text(column.cells[items.clone()].iter().map(Option::as_deref).collect()));
        }
        values
    }
}

struct ProbabilityTable<'a> {
    predictions: &'a Predictions,
    /// `id`, with as many underscores as it takes to differ from every class.
    id_heading: String,
}

impl<'a> ProbabilityTable<'a> {
    fn new(predictions: &'a Predictions) -> Self {
        let mut id_heading = String::from("id");
        while predictions.classes.contains(&id_heading) {
            id_heading.push('_');
        }
        Self { predictions, id_heading }
    }

    /// A skipped item has no probabilities.
    fn cell(&self, item: usize, probability: f32) -> Option<f32> {
        self.predictions.items[item].label.map(|_| probability)
    }
}

impl ItemTable for ProbabilityTable<'_> {
    fn items(&self) -> usize {
        self.predictions.ids.len()
    }

    fn header(&self) -> Vec<&str> {
        std::iter::once(&self.id_heading).chain(&self.predictions.classes).map(String::as_str).collect()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.predictions.ids.iter().map(String::as_str)
    }

    fn csv_rows(&self, items: Range<usize>, out: &mut RowBuffer) -> io::Result<()> {
        let probabilities = self.predictions.probabilities(items.clone());
        for (item, row) in items.zip(probabilities.rows()) {
            let cells = row.iter().map(|&probability| self.cell(item, probability)).collect_vec();
            out.serialize((guard(&self.predictions.ids[item]), cells))?;
        }
        Ok(())
    }

    fn parquet_values(&self, items: Range<usize>) -> Vec<Values<'_>> {
        let probabilities = self.predictions.probabilities(items.clone());
        let mut values = vec![id_values(&self.predictions.ids[items.clone()])];
        for class in probabilities.columns() {
            let cells = items.clone().zip(class).map(|(item, &probability)| self.cell(item, probability));
            values.push(Values::Floats(cells.collect()));
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::table::Table;
    use crate::{Error, data};

    fn with_further_columns() -> Predictions {
        let given =
            Prediction { label: Some(0), confidence: 1.0, status: Status::Given, runner_up: None, note: String::new() };
        let column = |name: &str, cells: [Option<&str>; 2]| data::Column {
            name: name.into(),
            cells: cells.map(|cell| cell.map(String::from)).into(),
        };
        Predictions {
            ids: vec!["a".into(), "b".into()],
            classes: vec!["oak".into(), "elm".into()],
            items: vec![
                given,
                Prediction {
                    label: None,
                    confidence: 0.0,
                    status: Status::Skipped,
                    runner_up: None,
                    note: "empty".into(),
                },
            ],
            columns: vec![column("site", [Some("=1+1"), None]), column("@time", [Some("007"), Some("May, late")])],
            raw: ndarray::array![[1.0, 0.0]],
            row_of: vec![Some(0), None],
        }
    }

    fn save(path: &Path, predictions: &Predictions) -> Result<()> {
        let mut outputs = Outputs::default();
        write(path, predictions, &mut outputs)?;
        outputs.commit()
    }

    #[test]
    fn further_columns_follow_the_usual_six_and_are_guarded_in_csv() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("predictions.csv");
        save(&path, &with_further_columns()).unwrap();
        assert_eq!(
            std::fs::read_to_string(&path).unwrap(),
            "id,label,confidence,status,runner_up,note,site,'@time\n\
             a,oak,1.0,given,,,'=1+1,007\n\
             b,,,skipped,,empty,,\"May, late\"\n"
        );
        save(&path, &Predictions { columns: Vec::new(), ..with_further_columns() }).unwrap();
        assert_eq!(
            std::fs::read_to_string(&path).unwrap(),
            "id,label,confidence,status,runner_up,note\na,oak,1.0,given,,\nb,,,skipped,,empty\n"
        );
    }

    #[test]
    fn an_accent_in_any_cell_brings_a_byte_order_mark() {
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        let is_marked = |change: fn(&mut Predictions)| {
            let mut predictions = with_further_columns();
            change(&mut predictions);
            save(file.path(), &predictions).unwrap();
            std::fs::read_to_string(&file).unwrap().starts_with("\u{feff}id,")
        };
        assert!(is_marked(|table| table.ids[1].push('é')));
        assert!(is_marked(|table| table.classes[0].push('é')));
        assert!(is_marked(|table| table.items[1].note.push('é')));
        assert!(is_marked(|table| table.columns[0].name.push('é')));
        assert!(is_marked(|table| table.columns[1].cells[1] = Some("é".into())));
        // No row names this class.
        assert!(!is_marked(|table| table.classes[1].push('é')));
    }

    #[test]
    fn further_columns_are_plain_text_in_parquet() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("predictions.parquet");
        if !cfg!(feature = "parquet") {
            assert!(matches!(check(&path), Err(Error::FeatureDisabled { feature: "parquet", .. })));
            return;
        }
        save(&path, &with_further_columns()).unwrap();
        let rows = Table::open(&path, u64::MAX).unwrap().into_rows().unwrap();
        let further =
            rows.iter().map(|row| row.cells.iter().skip(Predictions::COLUMNS.len()).collect_vec()).collect_vec();
        assert_eq!(further, [["site", "@time"], ["=1+1", "007"], ["", "May, late"]]);
    }
}
