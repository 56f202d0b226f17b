use std::path::{Path, PathBuf};

use kinlabel::{Base, Classification, Features, Job, LabelSource};
use proptest::test_runner::{Config, RngSeed};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 50, ..Config::default() }
}

/// Item i lies around centre `i % centres`, in 24 dimensions. The centres are the same for every seed.
pub fn clusters(items: usize, centres: usize, spread: f32, seed: u64) -> Features<'static> {
    let noise = |random: &mut fastrand::Rng| (0..4).map(|_| random.f32() - 0.5).sum::<f32>() * 3f32.sqrt();
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |item: usize| {
        let mut centre = fastrand::Rng::with_seed(1000 + (item % centres) as u64);
        (0..24).map(|_| noise(&mut centre) + spread * noise(&mut random)).collect::<Vec<_>>()
    };
    Features::new((0..items).flat_map(row).collect::<Vec<_>>(), 24).unwrap()
}

/// The first `count` items, each labelled with its number modulo `classes`.
pub fn first_labels(items: usize, classes: usize, count: usize) -> LabelSource {
    LabelSource::by_position((0..items).map(|item| (item < count).then(|| (item % classes).to_string())))
}

pub fn job(options: &str) -> Job {
    let options = options.split_whitespace().map(|option| option.split_once('=').unwrap());
    options.fold(Job::default(), |mut job, (name, value)| match name {
        "preset" => {
            job.config.base = Base::Preset(value.parse().unwrap());
            job
        }
        _ => job.option(name, value),
    })
}

pub fn classify(job: &Job, features: &Features, labels: &LabelSource) -> Classification {
    job.classify(&features.clone().into(), labels, None).unwrap()
}

pub fn accuracy(predictions: &kinlabel::Predictions, classes: usize) -> f64 {
    let open = (0..predictions.ids.len()).filter(|&item| predictions.items[item].status != kinlabel::Status::Given);
    open.clone().filter(|&item| predictions.label(item) == Some(&(item % classes).to_string())).count() as f64
        / open.count() as f64
}

/// The fraction of the whole table that is right, if item i is of class `i % classes`.
pub fn table_accuracy(predictions: &kinlabel::Predictions, classes: usize) -> f64 {
    let items = 0..predictions.ids.len();
    items.clone().filter(|&item| predictions.label(item) == Some(&(item % classes).to_string())).count() as f64
        / items.len() as f64
}

/// Whether the table's interval holds that.
pub fn holds(found: &Classification, classes: usize) -> bool {
    let [low, high] = found.summary.table.as_ref().unwrap().interval;
    (low..=high).contains(&table_accuracy(&found.predictions, classes))
}

pub fn read_npy<T: npyz::Deserialize>(path: &Path) -> Vec<T> {
    npyz::NpyFile::new(std::fs::File::open(path).unwrap()).unwrap().into_vec().unwrap()
}

pub fn write(folder: impl AsRef<Path>, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.as_ref().join(name);
    std::fs::write(&path, content).unwrap();
    path
}

#[track_caller]
pub fn assert_refused<T>(result: kinlabel::Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("accepted, where {parts:?} was expected") };
    assert_eq!(error.kind(), kinlabel::ErrorKind::Input);
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}
