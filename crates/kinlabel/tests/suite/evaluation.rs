use itertools::Itertools;
use kinlabel::{Cache, Dataset, Job, LabelSource, Protocol, Study};

use crate::common::{accuracy, classify, clusters, first_labels, job, write};

fn study(spread: f32, centres: usize, labels: LabelSource, protocol: Protocol) -> Study<'static> {
    let dataset = Dataset {
        name: Some("blobs".into()),
        inputs: vec![clusters(240, centres, spread, 1).into()],
        labels,
        options: Vec::new(),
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
fn a_grid_writes_every_table_and_resumes_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let job = Job {
        cache: Cache::new(&folder),
        ..job("preset=paper classifier=sgc,logistic projection=none,umap rerank=none,cprr")
    };
    let study = study(1.5, 4, first_labels(240, 4, 240), folds(3));
    let first = job.evaluate(&study, Some(folder.path()), true).unwrap();
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let lines = read("results.csv").lines().map(|line| line.split(',').take(7).join(",")).collect_vec();
    assert_eq!((lines.len(), lines[0].as_str()), (6, "dataset,features,classifier,graph,projection,rerank,refine"));
    assert!(lines.contains(&"blobs,features,sgc,reciprocal,umap,cprr,off".into()), "{lines:?}");
    assert!(
        read("tables.md").contains("**")
            && read("tables.tex").contains("\\textbf")
            && read("figure2.svg").matches("h0").count() == 720
    );
    let entries = job.cache.usage().entries;
    assert_eq!(job.evaluate(&study, None, false).unwrap().scores, first.scores);
    assert_eq!(job.cache.usage().entries, entries);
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
