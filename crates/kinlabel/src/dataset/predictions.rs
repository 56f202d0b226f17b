//! Writes predictions and probabilities, as CSV or Parquet.

use std::io;
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use crate::Result;
use crate::data::{Predictions, Status};
use crate::formats::extension;
use crate::formats::output::{Outputs, Writer};
use crate::formats::parquet::{self, Values};
use crate::formats::table;

const COLUMNS: [&str; 6] = ["id", "label", "confidence", "status", "runner_up", "note"];
/// Cells in memory at once.
const BATCH: usize = 1 << 21;

fn batches(items: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    items.clone().step_by(size.max(1)).map(move |first| first..items.end.min(first + size.max(1)))
}

/// Writes the header, and then the lines that `write_rows` makes of each range of items, on every thread.
fn write_csv<'a>(
    out: &mut dyn io::Write,
    header: impl IntoIterator<Item = &'a str>,
    items: usize,
    write_rows: impl Fn(Range<usize>, &mut csv::Writer<Vec<u8>>) -> csv::Result<()> + Sync,
) -> io::Result<()> {
    let header = header.into_iter().map(|name| table::guard(name).into_owned()).collect_vec();
    csv::Writer::from_writer(&mut *out).write_record(&header)?;
    for batch in batches(0..items, BATCH / header.len()) {
        let text = |items| {
            let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
            write_rows(items, &mut writer)?;
            writer.into_inner().map_err(io::Error::other)
        };
        let parts: Vec<_> = batches(batch, 1024).collect_vec().into_par_iter().map(text).collect();
        parts.into_iter().try_for_each(|part| out.write_all(&part?))?;
    }
    Ok(())
}

fn confidence(predictions: &Predictions, item: usize) -> Option<f32> {
    let prediction = &predictions.items[item];
    (prediction.status != Status::Skipped).then_some(prediction.confidence)
}

pub fn to_csv(predictions: &Predictions, out: &mut dyn io::Write) -> io::Result<()> {
    let name = |class: Option<usize>| table::guard(class.map_or("", |class| &predictions.classes[class]));
    write_csv(out, COLUMNS, predictions.ids.len(), |mut items, writer| {
        items.try_for_each(|item| {
            let (id, own) = (table::guard(&predictions.ids[item]), &predictions.items[item]);
            writer.serialize((
                id,
                name(own.label),
                confidence(predictions, item),
                own.status,
                name(own.runner_up),
                table::guard(&own.note),
            ))
        })
    })
}

fn write_parquet<'a>(
    out: &mut Writer,
    names: &[&str],
    items: usize,
    columns: impl Fn(Range<usize>) -> Vec<Values<'a>>,
) -> io::Result<()> {
    let mut writer = parquet::writer(out, &names.iter().copied().zip(columns(0..0)).collect_vec())?;
    batches(0..items, BATCH / names.len()).try_for_each(|items| parquet::write_group(&mut writer, &columns(items)))?;
    Ok(writer.close().map(drop)?)
}

pub fn write(path: &Path, predictions: &Predictions, outputs: &mut Outputs) -> Result<()> {
    let Predictions { ids, classes, items: all, .. } = predictions;
    let columns = |items: Range<usize>| {
        let (own, name) =
            (all[items.clone()].iter(), |class: Option<usize>| class.map(|class| classes[class].as_str()));
        vec![
            Values::Text(ids[items.clone()].iter().map(|id| Some(id.as_str())).collect()),
            Values::Text(own.clone().map(|own| name(own.label)).collect()),
            Values::Floats(items.map(|item| confidence(predictions, item)).collect()),
            Values::Text(own.clone().map(|own| Some(own.status.into())).collect()),
            Values::Text(own.clone().map(|own| name(own.runner_up)).collect()),
            Values::Text(own.map(|own| Some(own.note.as_str())).collect()),
        ]
    };
    outputs.add(path, |out| match extension(path).as_str() {
        "parquet" => write_parquet(out, &COLUMNS, ids.len(), columns),
        _ => to_csv(predictions, out),
    })
}

/// A column for the ids, and one for each class. A skipped item's cells are empty.
pub fn write_probabilities(path: &Path, predictions: &Predictions, outputs: &mut Outputs) -> Result<()> {
    let Predictions { ids, classes, items: all, .. } = predictions;
    let id_name =
        (0..).map(|marks| format!("id{}", "_".repeat(marks))).find(|name| !classes.contains(name)).unwrap_or_default();
    let names = [&id_name].into_iter().chain(classes).map(String::as_str).collect_vec();
    let cell = |item: usize, value: &f32| all[item].label.map(|_| *value);
    let columns = |items: Range<usize>| {
        let (matrix, ids) =
            (predictions.probabilities(items.clone()), ids[items.clone()].iter().map(|id| Some(id.as_str())));
        let values = matrix
            .columns()
            .into_iter()
            .map(|column| Values::Floats(items.clone().zip(column).map(|(item, value)| cell(item, value)).collect()));
        [Values::Text(ids.collect())].into_iter().chain(values).collect()
    };
    outputs.add(path, |out| match extension(path).as_str() {
        "parquet" => write_parquet(out, &names, ids.len(), columns),
        _ => write_csv(out, names.iter().copied(), ids.len(), |items, writer| {
            let matrix = predictions.probabilities(items.clone());
            let line = |(item, row): (usize, ndarray::ArrayView1<f32>)| {
                writer.serialize((table::guard(&ids[item]), row.iter().map(|value| cell(item, value)).collect_vec()))
            };
            items.zip(matrix.rows()).try_for_each(line)
        }),
    })
}
