use std::fs;

use itertools::Itertools;
use kinlabel::{Column, Destination, Features, Grouping, Input, ItemsFrom, Job, LabelSource};

use crate::common::{accuracy, assert_refused, classify, clusters, first_labels, holds, write};

const CLASSES: usize = 3;
const PER_SITE: usize = 30;

/// Item i is of class `i % 3` and at site `i / 30`. A class looks different at each site, and only a little alike.
fn at_sites(sites: std::ops::Range<usize>) -> Input<'static> {
    let items = sites.start * PER_SITE..sites.end * PER_SITE;
    let of_class = clusters(CLASSES, CLASSES, 0.0, 0);
    let of_site = clusters(CLASSES * sites.end + 100, usize::MAX, 0.0, 0);
    let noise = clusters(items.end, 1, 0.5, 1);
    let row = |item: usize| {
        let own = of_site.row(100 + CLASSES * (item / PER_SITE) + item % CLASSES);
        itertools::izip!(of_class.row(item % CLASSES), own, noise.row(item))
            .map(|(a, b, c)| 0.4 * a + b + c)
            .collect_vec()
    };
    let cells = items.clone().map(|item| Some(format!("s{:02}", item / PER_SITE))).collect();
    Input {
        columns: vec![Column { name: "Site".into(), cells }],
        groups: Some(Grouping::Column("site".into())),
        ..Features::new(items.flat_map(row).collect_vec(), 24).unwrap().into()
    }
}

/// Three of each class at each of the first sites.
fn labels(labelled_sites: usize, sites: usize) -> LabelSource {
    let is_labelled = |item: usize| item / PER_SITE < labelled_sites && item % PER_SITE < 3 * CLASSES;
    LabelSource::by_position((0..sites * PER_SITE).map(|item| is_labelled(item).then(|| (item % CLASSES).to_string())))
}

fn mean_confidence(items: &[kinlabel::Prediction]) -> f64 {
    items.iter().map(|item| f64::from(item.confidence)).sum::<f64>() / items.len() as f64
}

#[test]
fn the_accuracy_at_a_new_site_is_estimated_and_the_model_claims_no_more() {
    let found = Job::default().classify(&at_sites(0..16), &labels(16, 16), None).unwrap();
    let (new, _) = Job::default().predict(&found.model, &at_sites(16..46), None).unwrap();
    let truth = accuracy(&new, CLASSES);
    let claim = found.summary.new_site.clone().unwrap();
    assert!(accuracy(&found.predictions, CLASSES) > 0.97 && truth < 0.85, "{truth}");
    assert!((claim.interval[0]..claim.interval[1]).contains(&truth) && claim.groups == 16, "{truth} {claim:?}");
    assert!((mean_confidence(&new.items) - truth).abs() < 0.12, "{truth} {}", mean_confidence(&new.items));
}

#[test]
fn items_at_a_site_without_labels_get_the_confidence_of_a_new_site() {
    let found = Job::default().classify(&at_sites(0..30), &labels(15, 30), None).unwrap();
    let (old, new) = found.predictions.items.split_at(15 * PER_SITE);
    let right = new.iter().enumerate().filter(|(at, item)| item.label == Some(at % CLASSES)).count();
    let truth = right as f64 / new.len() as f64;
    assert!(mean_confidence(old) > 0.9 && mean_confidence(new) < truth + 0.1, "{truth} {}", mean_confidence(new));
    assert!(holds(&found, CLASSES), "{}", found.summary);
}

#[test]
fn counts_are_given_for_each_class_and_site_and_hold_the_truth() {
    let folder = tempfile::tempdir().unwrap();
    let out = Destination { report: false, ..Destination::new(folder.path()) };
    write(&folder, "counts.csv", "species,n\nfox,3\n");
    let found = Job::default().classify(&at_sites(0..12), &labels(8, 12), Some(&out)).unwrap();
    let counts = &found.summary.class_counts;
    assert_eq!(counts.len(), CLASSES * 13);
    let truth = |line: &kinlabel::ClassCount| if line.group.is_some() { 10 } else { 120 };
    let held = counts.iter().filter(|line| (line.low..=line.high).contains(&truth(line))).count();
    assert!(held >= 35 && counts.iter().all(|line| line.low >= line.given), "{counts:?}");
    assert_eq!(counts[..CLASSES].iter().map(|line| line.in_table).sum::<usize>(), 360);

    let text = fs::read_to_string(folder.path().join("counts.csv")).unwrap();
    assert!(text.starts_with("class,group,count,low,high,in_table,given\n0,,") && text.contains("\n2,s11,"), "{text}");
    // A table of the user's own is kept, and one of ours is not.
    Job::default().predict(&found.model, &at_sites(13..14), Some(&out)).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("counts-earlier-1.csv")).unwrap(), "species,n\nfox,3\n");
    assert!(!folder.path().join("counts-earlier-2.csv").exists());
    assert!(fs::read_to_string(folder.path().join("counts.csv")).unwrap().contains(",s13,"));
}

#[test]
fn counts_are_the_sums_of_the_probabilities_unless_labels_were_drawn() {
    let found = classify(&Job::default(), &clusters(600, 4, 1.5, 1), &first_labels(600, 4, 120));
    let sums = found.predictions.probabilities(0..600).sum_axis(ndarray::Axis(0));
    for (line, sum) in found.summary.class_counts.iter().zip(sums) {
        assert!((line.count - f64::from(sum)).abs() < 0.5 && (line.low..=line.high).contains(&150), "{line:?} {sum}");
    }
}

#[test]
fn groups_come_from_folders_or_from_the_labels() {
    let folder = tempfile::tempdir().unwrap();
    let groups = |ids: &dyn Fn(usize) -> String, grouping: Grouping, labels: &LabelSource| {
        let items = ItemsFrom::Array(clusters(12, 2, 0.3, 1), Some((0..12).map(ids).collect()));
        let found = Job::default().classify(&Input { groups: Some(grouping), ..items.into() }, labels, None)?;
        assert!(found.summary.no_new_site.unwrap().contains("label at least"));
        Ok(found.summary.class_counts.into_iter().filter_map(|line| line.group).dedup().collect_vec())
    };
    let some = first_labels(12, 2, 4);
    let in_sites = |item: usize| format!("{}{item}.jpg", ["north/1/", "north/2/", ""][item / 4]);
    assert_eq!(groups(&in_sites, Grouping::Folder, &some).unwrap(), [".", "north/1", "north/2"]);

    let in_classes = |item: usize| format!("{}/site{}/{item}.jpg", ["fox", "deer"][item % 2], item / 6);
    let from_folders = LabelSource { from_folders: true, ..LabelSource::default() };
    assert_eq!(groups(&in_classes, Grouping::Folder, &from_folders).unwrap(), ["site0", "site1"]);

    let plain = |item: usize| format!("{item}.jpg");
    let file =
        LabelSource::file(write(&folder, "labels.csv", "id,label,camera\n0.jpg,fox,a\n1.jpg,deer,b\n2.jpg,,c\n"));
    assert_eq!(groups(&plain, Grouping::Column("camera".into()), &file).unwrap(), ["a", "b", "c"]);
    assert_refused(groups(&plain, Grouping::Column("site".into()), &file), &["\"site\""]);
    assert_refused(groups(&plain, Grouping::Folder, &some), &["one group"]);
}
