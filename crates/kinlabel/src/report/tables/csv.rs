//! Scores as CSV.

use super::options::{USUAL_OPTIONS, further_options, values};
use crate::evaluate::Score;
use crate::formats::csv::guard;

/// A line for each score. Further options come last, so that the other columns are always in the same place.
pub fn csv(scores: &[Score]) -> String {
    let further = further_options(scores);
    let header = [&["dataset", "features"][..], &USUAL_OPTIONS, &["accuracy", "std"], &further].concat();

    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header).expect("written to memory");
    for score in scores {
        writer.write_record(record(score, &further)).expect("as long as the header");
    }
    let bytes = writer.into_inner().expect("written to memory");
    String::from_utf8(bytes).expect("made of text")
}

fn record(score: &Score, further_options: &[&str]) -> Vec<String> {
    let mut fields = vec![guard(&score.dataset).into_owned(), guard(&score.features).into_owned()];
    fields.extend(values(score, &USUAL_OPTIONS));
    fields.push(format!("{:.4}", score.accuracy));
    fields.push(format!("{:.4}", score.std));
    fields.extend(values(score, further_options));
    fields
}
