use itertools::Itertools;
use kinlabel::{ChosenBy, Features, Job, LabelSource, Status, Suggestion};

use crate::common::{accuracy, assert_refused, classify, clusters, first_labels, holds, job, table_accuracy, write};

fn items(suggestions: &[Suggestion], chosen_by: Option<ChosenBy>) -> Vec<usize> {
    let chosen = suggestions.iter().filter(|one| chosen_by.is_none_or(|wanted| one.chosen_by == wanted));
    chosen.map(|one| one.id.parse().unwrap()).collect()
}

fn suggested(features: &Features, labels: &LabelSource, count: usize, random: bool) -> Vec<Suggestion> {
    Job::default().suggest(&features.clone().into(), labels, count, random, None).unwrap()
}

#[test]
fn suggestions_cover_every_cluster_and_then_those_without_labels() {
    let features = clusters(600, 12, 0.4, 1);
    let clusters_picked = |labels: &LabelSource, count: usize| {
        let picked = items(&suggested(&features, labels, count, false), Some(ChosenBy::Suggest));
        picked.iter().map(|item| item % 12).sorted().collect_vec()
    };
    assert_eq!(clusters_picked(&LabelSource::default(), 18), (0..12).collect_vec());
    assert_eq!(clusters_picked(&first_labels(600, 12, 9), 5), [9, 10, 11]);
    for random in [false, true] {
        let all = items(&suggested(&features, &first_labels(600, 12, 9), 1000, random), None);
        assert_eq!(all.into_iter().sorted().collect_vec(), (9..600).collect_vec());
    }
}

#[test]
fn random_items_are_spread_through_the_list_and_grow_fewer_even_if_their_origin_is_lost() {
    let features = clusters(900, 3, 0.9, 1);
    let mut labels = vec![None; 900];
    let mut counts = Vec::new();
    for round in 0..3 {
        let list = suggested(&features, &LabelSource::by_position(labels.clone()), 90, false);
        if round == 0 {
            assert!(list.chunks(3).all(|three| items(three, Some(ChosenBy::Random)).len() == 1));
        }
        counts.push(items(&list, Some(ChosenBy::Random)).len());
        items(&list, None).into_iter().for_each(|item| labels[item] = Some((item % 3).to_string()));
    }
    assert!(counts[0] == 30 && counts[1] < 10 && counts[2] < 10, "{counts:?}");
}

#[test]
fn checking_what_is_listed_reaches_the_target_and_the_figure_stays_right() {
    let folder = tempfile::tempdir().unwrap();
    let features = clusters(800, 8, 1.8, 1);
    let job = job("target=97");
    let mut answers = suggested(&features, &LabelSource::default(), 40, false);
    loop {
        let line =
            |one: &Suggestion| format!("{},{},{}\n", one.id, one.id.parse::<usize>().unwrap() % 8, one.chosen_by);
        let text = format!("id,label,chosen_by\n{}", answers.iter().map(line).join(""));
        let labels = LabelSource::file(write(&folder, "labels.csv", text));
        let found = classify(&job, &features, &labels);
        let table = found.summary.table.clone().unwrap();
        assert!(holds(&found, 8), "{} {}", table_accuracy(&found.predictions, 8), found.summary);

        let all = job.suggest_checks(&features.clone().into(), &labels, None, None).unwrap();
        assert_eq!(items(&all, Some(ChosenBy::Suggest)).len(), table.to_check);
        if table.to_check == 0 {
            assert!(table.accuracy >= 0.97 && table_accuracy(&found.predictions, 8) > 0.955 && all.is_empty());
            assert!(answers.len() < 500, "{}", answers.len());
            break;
        }
        answers.extend(Job::default().suggest_checks(&features.clone().into(), &labels, Some(80), None).unwrap());
    }
}

#[test]
fn the_table_follows_from_the_confidences() {
    let found = classify(&job("target=90%"), &clusters(500, 5, 2.2, 1), &first_labels(500, 5, 40));
    let table = found.summary.table.unwrap();
    let mut confidences = found.predictions.items.iter().map(|item| f64::from(item.confidence)).collect_vec();
    let mean = |confidences: &[f64]| confidences.iter().sum::<f64>() / 500.0;
    assert!((table.accuracy - mean(&confidences)).abs() < 1e-9);
    assert_eq!(table.errors_left, (500.0 * (1.0 - table.accuracy)).round() as usize);

    confidences.sort_by(f64::total_cmp);
    let mut checked = 0;
    while mean(&confidences) < 0.9 {
        confidences[checked] = 1.0;
        checked += 1;
    }
    assert!(checked > 20 && checked == table.to_check && found.predictions.count(Status::Given) == 40);
}

#[test]
fn a_target_that_cannot_be_meant_is_refused() {
    let input = clusters(60, 3, 0.4, 1).into();
    let labels = first_labels(60, 3, 9);
    for target in ["0.95", "101", "nan"] {
        assert_refused(Job::default().option("target", target).classify(&input, &labels, None), &["in percent"]);
    }
    assert_refused(job("target=90").suggest_checks(&input, &labels, Some(5), None), &["target", "count"]);
    assert_refused(Job::default().suggest_checks(&input, &LabelSource::default(), None, None), &["label"]);
}

#[test]
fn suggestions_filled_in_are_labels_and_are_never_written_over() {
    let (folder, input) = (tempfile::tempdir().unwrap(), clusters(90, 3, 0.4, 1).into());
    let path = folder.path().join("next.csv");
    let suggest = || Job::default().suggest(&input, &LabelSource::default(), 4, false, Some(&path));
    let items = suggest().and_then(|_| suggest()).unwrap();
    let fill = |text: String, item: &Suggestion| {
        text.replace(&format!("\n{},,", item.id), &format!("\n{},{},", item.id, item.id.parse::<usize>().unwrap() % 3))
    };
    std::fs::write(&path, items.iter().fold(std::fs::read_to_string(&path).unwrap(), fill)).unwrap();
    assert_eq!(
        accuracy(&Job::default().classify(&input, &LabelSource::file(&path), None).unwrap().predictions, 3),
        1.0
    );
    assert_refused(suggest(), &["already holds labels"]);
    for content in ["file,notes,species\n4,,oak\n", "oak\nelm\n"] {
        std::fs::write(&path, content).unwrap();
        assert_refused(suggest(), &["already holds labels"]);
    }
}
