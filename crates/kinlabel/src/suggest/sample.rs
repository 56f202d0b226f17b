//! The random rows that are mixed into every list. Picked rows are easier or harder than the rest, so without some
//! random ones the confidence could not be put right.

use itertools::Itertools;

use crate::data::{ChosenBy, Labels};

/// One of this many first labels is random, and at most one of this many rows of a list.
const ONE_IN_AT_FIRST: usize = 3;
/// Later, this many are, and one in the second number of all labels.
const BASE: usize = 24;
const ONE_IN_LATER: usize = 12;

/// A row to label, and how it was chosen.
pub type Choice = (usize, ChosenBy);

/// The rows in one random order, from whose start every list of a collection draws.
pub struct RandomSample<'a> {
    labels: &'a Labels,
    order: Vec<usize>,
    /// The number of random labels so far.
    drawn: usize,
}

impl<'a> RandomSample<'a> {
    pub fn new(labels: &'a Labels, chosen_by: &[Option<ChosenBy>], seed: u64) -> Self {
        let mut order = (0..labels.items()).collect_vec();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let marked = chosen_by.iter().filter(|&&origin| origin == Some(ChosenBy::Random)).count();
        // Labels may come back without their origin, as they do from Python. The order still shows what was drawn.
        let answered = order.iter().take_while(|&&row| labels.class(row).is_some()).count();
        Self { labels, order, drawn: marked.max(answered) }
    }

    /// How many of a list of `count` rows should be random.
    pub fn wanted_among(&self, count: usize) -> usize {
        let labels = self.labels.labelled().count().saturating_add(count).min(self.labels.items());
        let wanted = (labels / ONE_IN_AT_FIRST).min(BASE + labels / ONE_IN_LATER);
        wanted.saturating_sub(self.drawn).min(count.div_ceil(ONE_IN_AT_FIRST))
    }

    /// Spreads `count` further rows evenly among the `picked` ones, so that a list that is left half done has its part.
    pub fn mixed_into(&self, picked: Vec<usize>, count: usize) -> Vec<Choice> {
        let taken: foldhash::HashSet<usize> = picked.iter().copied().collect();
        let is_free = |&row: &usize| self.labels.class(row).is_none() && !taken.contains(&row);
        let random = self.order.iter().copied().filter(is_free).take(count).collect_vec();
        // Each row's place is its fraction of the way through its own list.
        let [picked_count, random_count] = [picked.len(), random.len()];
        let picked = picked.into_iter().enumerate().map(|(at, row)| (at * random_count, (row, ChosenBy::Suggest)));
        let random = random.into_iter().zip(1..).map(|(row, at)| (at * picked_count, (row, ChosenBy::Random)));
        random.merge_by(picked, |a, b| a.0 <= b.0).map(|(_, choice)| choice).collect()
    }
}
