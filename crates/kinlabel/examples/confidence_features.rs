//! Prints, as CSV, the features of each unlabelled item's confidence. `scripts/fit_confidence.py` runs this.

use kinlabel::{Cache, Input, Job, LabelSource};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [features, labels, cache] = &arguments[..] else { return Err("give FEATURES LABELS CACHE".into()) };
    let job = Job { cache: Cache::new(cache), ..Job::default() };
    let mut table = csv::Writer::from_writer(std::io::stdout().lock());
    for case in job.confidence_features(&Input::path(features), &LabelSource::file(labels))? {
        table.serialize(case)?;
    }
    Ok(table.flush()?)
}
