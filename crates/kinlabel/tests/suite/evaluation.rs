use std::sync::{Arc, Mutex};

use itertools::Itertools;
use kinlabel::{Cache, Dataset, Error, Job, LabelSource, Observer, Protocol, Run, Study};

use crate::common::{accuracy, classify, clusters, first_labels, job, write};

fn study(spread: f32, centres: usize, labels: LabelSource, protocol: Protocol) -> Study<'static> {
    let dataset = Dataset {
        name: Some("blobs".into()),
        inputs: vec![clusters(240, centres, spread, 1).into()],
        labels,
        ..Dataset::default()
    };
    Study { datasets: vec![dataset], protocol, ..Study::default() }
}

fn folds(count: usize) -> Protocol {
    Protocol { folds: Some(count), repeats: Some(1), ..Protocol::default() }
}

#[test]
fn a_score_is_the_mean_of_classifying_from_each_fold() {
    let score =
        Job::default().evaluate(&study(2.5, 4, first_labels(240, 4, 240), folds(5)), None, false).unwrap().scores[0]
            .accuracy;
    let of_fold = |fold: usize| {
        let labels = LabelSource::by_position((0..240).map(|item| (item / 48 == fold).then(|| (item % 4).to_string())));
        accuracy(&classify(&Job::default(), &clusters(240, 4, 2.5, 1), &labels).predictions, 4)
    };
    assert!(score < 95.0 && (score - 20.0 * (0..5).map(of_fold).sum::<f64>()).abs() < 1e-9);
}

#[test]
fn a_grid_writes_every_table() {
    let folder = tempfile::tempdir().unwrap();
    let job = Job {
        cache: Cache::new(&folder),
        ..job("preset=paper classifier=sgc,logistic projection=none,umap rerank=none,cprr")
    };
    let study = study(1.5, 4, first_labels(240, 4, 240), folds(3));
    job.evaluate(&study, Some(folder.path()), true).unwrap();
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let lines = read("results.csv").lines().map(|line| line.split(',').take(7).join(",")).collect_vec();
    assert_eq!((lines.len(), lines[0].as_str()), (6, "dataset,features,classifier,graph,projection,rerank,refine"));
    assert!(lines.contains(&"blobs,features,sgc,reciprocal,umap,cprr,off".into()), "{lines:?}");
    assert!(
        read("tables.md").contains("**")
            && read("tables.tex").contains("\\textbf")
            && read("figure2.svg").matches("h0").count() == 720
    );
}

/// Counts the trials that end, and cancels the run after `limit` of them.
struct TrialCounter {
    limit: u64,
    state: Mutex<CounterState>,
}

#[derive(Default)]
struct CounterState {
    open_tasks: Vec<String>,
    started_tasks: Vec<String>,
    trials: u64,
}

impl Observer for TrialCounter {
    fn started(&self, task: &str, _: u64) {
        let mut state = self.state.lock().unwrap();
        state.open_tasks.push(task.into());
        state.started_tasks.push(task.into());
    }

    fn advanced(&self, steps: u64) {
        let mut state = self.state.lock().unwrap();
        if state.open_tasks.last().unwrap() == "trials" {
            state.trials += steps;
        }
    }

    fn finished(&self) {
        self.state.lock().unwrap().open_tasks.pop();
    }

    fn cancelled(&self) -> bool {
        self.state.lock().unwrap().trials >= self.limit
    }
}

#[test]
fn a_stopped_grid_runs_only_the_trials_that_it_lacks() {
    let study = study(1.5, 4, first_labels(240, 4, 240), folds(5));
    let grid = job("preset=paper classifier=sgc,logistic");
    let folder = tempfile::tempdir().unwrap();
    let run_until = |limit| {
        let counter = Arc::new(TrialCounter { limit, state: Mutex::default() });
        // With one thread, no trial is under way when the run stops.
        let run = Run::default().with_threads(1.try_into().unwrap()).unwrap().with_observer(counter.clone());
        let result = Job { cache: Cache::new(&folder), run, ..grid.clone() }.evaluate(&study, None, false);
        let state = std::mem::take(&mut *counter.state.lock().unwrap());
        (result.map(|found| found.scores), state)
    };
    let expected = grid.evaluate(&study, None, false).unwrap().scores;

    let (stopped, first) = run_until(3);
    assert!(matches!(stopped, Err(Error::Cancelled)) && first.trials == 3);
    assert!(first.started_tasks.contains(&"project".into()));
    let (resumed, second) = run_until(u64::MAX);
    assert_eq!((resumed.unwrap(), second.trials), (expected.clone(), 7));
    assert!(!second.started_tasks.contains(&"project".into()));
    let (repeated, third) = run_until(u64::MAX);
    assert_eq!((repeated.unwrap(), third.trials), (expected, 0));
    assert_eq!(third.started_tasks, ["read", "labels", "evaluate"]);
}

#[test]
fn folds_by_group_keep_bursts_from_flattering_the_score() {
    let folder = tempfile::tempdir().unwrap();
    let rows = (0..240).map(|item| format!("{item},{},b{}\n", item % 2, item % 60)).join("");
    let labels = LabelSource::file(write(&folder, "truth.csv", format!("id,label,burst\n{rows}")));
    let score = |protocol| {
        Job::default().evaluate(&study(0.1, 60, labels.clone(), protocol), None, false).unwrap().scores[0].accuracy
    };
    let (mixed, grouped) = (score(folds(2)), score(Protocol { group_column: Some("burst".into()), ..folds(2) }));
    assert!(mixed > 95.0 && grouped < 75.0, "{mixed} and {grouped}");
}
