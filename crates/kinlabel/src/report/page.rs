//! A collection as the report and the review page read it: one column for each thing that is known of an item.
//!
//! A page may hold only some of the items. It refers to one by its index in the columns, not by its item number.

use std::borrow::Cow;

use itertools::Itertools;
use kinlabel_kernels::random;
use serde::{Serialize, Serializer};

use super::plot;
use crate::data::{Features, Prediction, Predictions, Status};

/// The items in one strip of pictures.
const STRIP_LENGTH: usize = 8;
/// The items that are shown of one group.
const GROUP_LENGTH: usize = 2 * STRIP_LENGTH;
/// The most entries in a list of suspects, groups or skipped files.
const MOST_LISTED: usize = 200;
/// The most bytes of all ids in a report.
const MOST_ID_BYTES: usize = 4_000_000;
/// Points on the map have whole coordinates from 0 to this.
const MAP_SIDE: usize = 4000;
/// How the pages' scripts spell a missing class.
const NO_CLASS: i32 = -1;

/// The items that deserve a look.
#[derive(Default)]
pub struct Highlights {
    /// Labelled items whose label is in doubt.
    pub suspects: Vec<usize>,
    /// Groups of items that are unlike every labelled class.
    pub groups: Vec<Vec<usize>>,
}

/// The JSON that `assets/items.js` reads.
#[derive(Serialize)]
pub struct Page<'a> {
    /// The item number at each index, in ascending order.
    #[serde(skip)]
    pub items: Vec<usize>,
    classes: &'a [String],
    /// One for each class.
    colours: Vec<&'static str>,
    ids: Vec<Cow<'a, str>>,
    #[serde(rename = "side")]
    map_side: usize,
    /// A skipped item has none.
    #[serde(rename = "places")]
    map_points: Vec<Option<[u16; 2]>>,
    labels: Vec<i32>,
    runners_up: Vec<i32>,
    /// The confidences, rounded down.
    percents: Vec<u8>,
    /// The first letter of each status.
    statuses: String,
    /// One for each class.
    strips: Vec<Strips>,
    suspects: Vec<usize>,
    groups: Vec<Vec<usize>>,
    /// The id of each skipped item, and the reason.
    skipped: Vec<[&'a str; 2]>,
}

impl<'a> Page<'a> {
    /// Holds a sample of `sample_size` items, or all if there are no more, and every item that the page features.
    pub fn new(layout: &Features, predictions: &'a Predictions, highlights: &Highlights, sample_size: usize) -> Self {
        let strips = class_members(predictions).iter().map(|members| Strips::of(members, predictions)).collect_vec();
        let suspects = first(&highlights.suspects, MOST_LISTED);
        let groups =
            first(&highlights.groups, MOST_LISTED).iter().map(|group| first(group, GROUP_LENGTH)).collect_vec();

        let mut items = suspects.to_vec();
        items.extend(groups.concat());
        items.extend(strips.iter().flat_map(Strips::both).flatten());
        items.extend(random::sample(predictions.ids.len(), sample_size));
        items.sort_unstable();
        items.dedup();

        let grid = plot::on_grid(layout, MAP_SIDE);
        let shown = items.iter().map(|&item| &predictions.items[item]).collect_vec();
        Self {
            classes: &predictions.classes,
            colours: (0..predictions.classes.len()).map(plot::colour).collect(),
            ids: items.iter().map(|&item| predictions.ids[item].as_str().into()).collect(),
            map_side: MAP_SIDE,
            map_points: items.iter().map(|&item| predictions.row_of[item].map(|row| grid[row as usize])).collect(),
            labels: shown.iter().map(|prediction| class_number(prediction.label)).collect(),
            runners_up: shown.iter().map(|prediction| class_number(prediction.runner_up)).collect(),
            percents: shown.iter().map(|prediction| (100.0 * prediction.confidence) as u8).collect(),
            statuses: shown.iter().map(|prediction| initial(prediction.status)).collect(),
            strips: strips.iter().map(|strips| strips.as_indices_in(&items)).collect(),
            suspects: indices_in(&items, suspects),
            groups: groups.iter().map(|group| indices_in(&items, group)).collect(),
            skipped: skipped(predictions),
            items,
        }
    }

    /// Keeps only the ends of ids that would make the page too large.
    pub fn shorten_ids(&mut self) {
        let longest = MOST_ID_BYTES / self.ids.len();
        for id in &mut self.ids {
            if id.len() > longest {
                let start = id.ceil_char_boundary(id.len() - longest);
                *id = format!("…{}", &id[start..]).into();
            }
        }
    }

    /// Every index, those whose pictures matter most first.
    pub fn featured(&self) -> Vec<usize> {
        let mut lists = self.strips.iter().flat_map(Strips::both).collect_vec();
        lists.extend(self.groups.iter().map(Vec::as_slice));
        lists.extend(self.suspects.chunks(STRIP_LENGTH));

        // The lists take turns, so that each gets some pictures if there is no room for all.
        let mut order = Vec::new();
        for turn in 0..GROUP_LENGTH {
            order.extend(lists.iter().filter_map(|list| list.get(turn)));
        }
        let mut shuffled = (0..self.items.len()).collect_vec();
        fastrand::Rng::with_seed(0).shuffle(&mut shuffled);
        order.into_iter().chain(shuffled).unique().collect()
    }
}

/// The two strips of pictures of one class.
struct Strips {
    /// The surest predictions, and then given labels if there is room.
    typical: Vec<usize>,
    /// The least sure predictions: at most half of them.
    doubtful: Vec<usize>,
}

impl Strips {
    fn of(members: &[usize], predictions: &Predictions) -> Self {
        let without_copies = members.iter().copied().unique_by(|&item| predictions.row_of[item]);
        let (given, predicted): (Vec<usize>, Vec<usize>) =
            without_copies.partition(|&item| predictions.items[item].status == Status::Given);
        // Unsure items come lowest. A confidence is never negative, so its bits order as it does.
        let certainty = |&item: &usize| {
            let Prediction { status, confidence, .. } = predictions.items[item];
            (status == Status::Predicted, confidence.to_bits(), item)
        };

        let doubtful_length = STRIP_LENGTH.min(predicted.len() / 2);
        let doubtful = predicted.iter().copied().k_smallest_by_key(doubtful_length, certainty);
        let surest_length = STRIP_LENGTH.min(predicted.len() - doubtful_length);
        let surest = predicted.iter().copied().k_largest_by_key(surest_length, certainty);
        Self { typical: surest.chain(given).take(STRIP_LENGTH).collect(), doubtful: doubtful.collect() }
    }

    fn both(&self) -> [&[usize]; 2] {
        [&self.typical, &self.doubtful]
    }

    fn as_indices_in(&self, items: &[usize]) -> Self {
        Self { typical: indices_in(items, &self.typical), doubtful: indices_in(items, &self.doubtful) }
    }
}

impl Serialize for Strips {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.both().serialize(serializer)
    }
}

/// The items of each class, whether given or predicted.
fn class_members(predictions: &Predictions) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); predictions.classes.len()];
    for (item, prediction) in predictions.items.iter().enumerate() {
        if let Some(class) = prediction.label {
            members[class].push(item);
        }
    }
    members
}

fn skipped(predictions: &Predictions) -> Vec<[&str; 2]> {
    let all = predictions.ids.iter().zip(&predictions.items);
    let skipped = all.filter(|(_, prediction)| prediction.status == Status::Skipped);
    skipped.take(MOST_LISTED).map(|(id, prediction)| [id.as_str(), prediction.note.as_str()]).collect()
}

/// Where each of the `wanted` lies among the sorted `items`.
fn indices_in(items: &[usize], wanted: &[usize]) -> Vec<usize> {
    wanted.iter().map(|item| items.binary_search(item).expect("the page holds every featured item")).collect()
}

fn first<T>(values: &[T], most: usize) -> &[T] {
    &values[..most.min(values.len())]
}

fn class_number(class: Option<usize>) -> i32 {
    class.map_or(NO_CLASS, |class| class as i32)
}

fn initial(status: Status) -> &'static str {
    let name: &str = status.into();
    &name[..1]
}
