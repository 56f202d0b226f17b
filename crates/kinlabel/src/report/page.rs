//! A collection as the report and the review page read it: one column for each thing that is known of an item.

use std::borrow::Cow;

use itertools::Itertools;
use serde::Serialize;

use super::plot;
use crate::data::{Features, Predictions, Status};
use kinlabel_kernels::factor;

/// Items in one strip of pictures.
const STRIP: usize = 8;
/// Entries in a list of suspects, groups or skipped files.
const LISTED: usize = 200;
/// Bytes of all ids in a report.
const ID_BYTES: usize = 4_000_000;
const MAP_SIDE: usize = 4000;

/// The items that deserve a look.
#[derive(Default)]
pub struct Highlights {
    pub suspects: Vec<usize>,
    pub groups: Vec<Vec<usize>>,
}

/// Items are referred to by their place in the columns.
#[derive(Serialize)]
pub struct Page<'a> {
    #[serde(skip)]
    pub items: Vec<usize>,
    classes: &'a [String],
    colours: Vec<&'static str>,
    ids: Vec<Cow<'a, str>>,
    side: usize,
    /// A skipped item has none.
    places: Vec<Option<[u16; 2]>>,
    labels: Vec<i32>,
    runners_up: Vec<i32>,
    percents: Vec<u8>,
    /// The first letter of each status.
    statuses: String,
    /// For each class, its most typical items and its least sure.
    strips: Vec<[Vec<usize>; 2]>,
    suspects: Vec<usize>,
    groups: Vec<Vec<usize>>,
    skipped: Vec<(&'a str, &'a str)>,
}

impl<'a> Page<'a> {
    /// Of more than `most` items, it holds a sample and all that are featured.
    pub fn new(layout: &Features, predictions: &'a Predictions, highlights: &Highlights, most: usize) -> Self {
        let Predictions { ids, classes, items: all, row_of, .. } = predictions;
        let mut members = vec![Vec::new(); classes.len()];
        all.iter().enumerate().for_each(|(item, own)| {
            members.get_mut(own.label.unwrap_or(usize::MAX)).into_iter().for_each(|members| members.push(item))
        });
        let strips_of = |members: Vec<usize>| {
            let (given, guessed): (Vec<usize>, Vec<usize>) = members
                .into_iter()
                .unique_by(|&item| row_of[item])
                .partition(|&item| all[item].status == Status::Given);
            let sureness =
                |&item: &usize| (all[item].status == Status::Predicted, all[item].confidence.to_bits(), item);
            let doubtful =
                guessed.iter().copied().k_smallest_by_key(STRIP.min(guessed.len() / 2), sureness).collect_vec();
            let typical = guessed.iter().copied().k_largest_by_key(STRIP.min(guessed.len() - doubtful.len()), sureness);
            [typical.chain(given).take(STRIP).collect_vec(), doubtful]
        };
        let strips = members.into_iter().map(strips_of).collect_vec();
        let suspects = &highlights.suspects[..LISTED.min(highlights.suspects.len())];
        let groups =
            highlights.groups.iter().take(LISTED).map(|group| &group[..(2 * STRIP).min(group.len())]).collect_vec();
        let featured =
            strips.iter().flatten().flatten().chain(suspects).chain(groups.iter().copied().flatten()).copied();
        let items = featured.chain(factor::sample(ids.len(), most)).sorted_unstable().dedup().collect_vec();

        let places = |some: &[usize]| some.iter().map(|item| items.partition_point(|other| other < item)).collect_vec();
        let (grid, shown) = (plot::on_grid(layout, MAP_SIDE), items.iter().map(|&item| &all[item]));
        let number = |class: Option<usize>| class.map_or(-1, |class| class as i32);
        let skipped = ids.iter().zip(all).filter(|(_, own)| own.status == Status::Skipped);
        Self {
            classes,
            colours: (0..classes.len()).map(plot::colour).collect(),
            ids: items.iter().map(|&item| ids[item].as_str().into()).collect(),
            side: MAP_SIDE,
            places: items.iter().map(|&item| row_of[item].map(|row| grid[row as usize])).collect(),
            labels: shown.clone().map(|own| number(own.label)).collect(),
            runners_up: shown.clone().map(|own| number(own.runner_up)).collect(),
            percents: shown.clone().map(|own| (100.0 * own.confidence) as u8).collect(),
            statuses: shown.map(|own| &<&str>::from(own.status)[..1]).collect(),
            strips: strips.iter().map(|pair| pair.each_ref().map(|strip| places(strip))).collect(),
            suspects: places(suspects),
            groups: groups.into_iter().map(places).collect(),
            skipped: skipped.take(LISTED).map(|(id, own)| (id.as_str(), own.note.as_str())).collect(),
            items,
        }
    }

    /// Keeps only the ends of ids that would make the page too large.
    pub fn shorten_ids(&mut self) {
        let longest = ID_BYTES / self.ids.len();
        for id in self.ids.iter_mut().filter(|id| id.len() > longest) {
            *id = format!("…{}", &id[id.ceil_char_boundary(id.len() - longest)..]).into();
        }
    }

    /// Every place, those whose pictures matter most first.
    pub fn featured(&self) -> Vec<usize> {
        let lists = self
            .strips
            .iter()
            .flatten()
            .chain(&self.groups)
            .map(Vec::as_slice)
            .chain(self.suspects.chunks(STRIP))
            .collect_vec();
        let in_turn = (0..2 * STRIP).flat_map(|turn| lists.iter().filter_map(move |list| list.get(turn)));
        let mut others = (0..self.items.len()).collect_vec();
        fastrand::Rng::with_seed(0).shuffle(&mut others);
        in_turn.copied().chain(others).unique().collect()
    }
}
