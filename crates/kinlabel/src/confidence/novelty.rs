//! Rows that are unlike every labelled class.
//!
//! The labels set the standard, so this works however much of the collection lacks labels. Each label, held out, has a
//! likeness to its own class and one to the next. A row is unfamiliar if its likeness to its predicted class lies
//! nearer to the second, unless the labels show that such a low likeness is just as common within their own classes.

use itertools::Itertools;
use kinlabel_kernels::random;

use super::features::FittedClasses;
use crate::Result;
use crate::classifier::ridge::Likeness;
use crate::data::statistics::median;
use crate::data::{Labels, Sites, Sparse};

/// The labels that set the standard.
const SAMPLE: usize = 1024;
/// Where the cut lies, from the likeness to the next class to that to the own.
const CUT: f32 = 0.5;
/// The same for a class of one label, whose neighbours stand in. They are far more like it than most of its
/// class is.
const CUT_BY_NEIGHBORS: f32 = 0.15;
/// The cut is lowered until no more than this fraction of the rows below it can be put down to the labelled classes.
const MOST_FALSE_ALARMS: f32 = 0.6;
/// However alike the classes, a class without labels is taken to fall below the cut this much more often than the others.
const LEAST_SEPARATION: f32 = 0.4;
/// No row is so surely of a class without labels that its confidence would be written as 0.
const MOST_LIKELY: f32 = 0.99;

/// How far one row may be of a class without labels.
#[derive(Clone, Copy, Default)]
pub struct Novelty {
    /// Whether it is unlabelled, and unlike every labelled class.
    pub unfamiliar: bool,
    /// The probability that it is of such a class.
    pub likely: f32,
    /// The most that this may be.
    pub at_most: f32,
}

/// Where the likeness of some rows is cut, and what follows for those on either side.
struct Cut {
    likeness: f32,
    below: Novelty,
    above: Novelty,
}

/// The site of each row, and whether that has no labels.
pub type NewSites<'a> = (&'a Sites, &'a [bool]);

/// The likenesses of held-out labels to their own classes. Each has a weight, and the weights sum to 1.
struct Standard(Vec<(f32, f32)>);

/// The unlabelled rows up to a likeness, and the labels that lie there.
#[derive(Clone, Copy)]
struct Tail {
    likeness: f32,
    of_rows: f32,
    of_labels: f32,
}

/// One for each row. `averaging` takes the mean of a row's neighbours.
pub fn find(
    likeness: &Likeness,
    fitted: &FittedClasses,
    averaging: &Sparse,
    labels: &Labels,
    new_sites: Option<NewSites>,
) -> Result<Vec<Novelty>> {
    let mut novelties = vec![Novelty::default(); labels.items()];
    if labels.require_two_classes().is_err() {
        return Ok(novelties);
    }
    let unlabelled = labels.unlabelled().collect_vec();
    let mut of_row = vec![None; labels.items()];
    for (&row, own) in unlabelled.iter().zip(likeness.to_each(&unlabelled, |row| fitted.class(row), |_, _| false)?) {
        of_row[row] = own;
    }

    let labelled = labels.labelled().map(|(row, _)| row).collect_vec();
    let sample = random::sample(labelled.len(), SAMPLE).into_iter().map(|at| labelled[at]).collect_vec();
    let to_next = likeness.to_next_class(&sample, labels)?;
    let to_own = |is_left_out: &dyn Fn(usize, usize) -> bool| -> Result<Vec<(usize, f32)>> {
        let class_of = |row: usize| labels.class(row).expect("the sample is labelled");
        let likenesses = sample.iter().zip(likeness.to_each(&sample, class_of, is_left_out)?);
        Ok(likenesses.filter_map(|(&row, own)| Some((class_of(row), own?))).collect())
    };

    // Each kind of row is held to what labels of that kind score.
    let members = labels.members();
    let comparable = unlabelled.into_iter().filter(|&row| of_row[row].is_some());
    let (of_lone_labels, others): (Vec<usize>, Vec<usize>) =
        comparable.partition(|&row| members[fitted.class(row)].len() == 1);
    let (at_new_sites, others): (Vec<usize>, Vec<usize>) =
        others.into_iter().partition(|&row| new_sites.is_some_and(|(_, is_new)| is_new[row]));
    let ascending =
        |rows: &[usize]| rows.iter().filter_map(|&row| of_row[row]).sorted_unstable_by(f32::total_cmp).collect_vec();
    let by_labels = |rows: &[usize], to_own: &[(usize, f32)]| {
        let standard = Standard::new(to_own, rows.iter().map(|&row| fitted.class(row)));
        standard.cut(&ascending(rows), &to_next)
    };

    let neighbors = sample.iter().flat_map(|&row| averaging.columns(row));
    let usual_neighbor = median(neighbors.filter_map(|&row| of_row[row as usize]).collect());
    let mut cuts = vec![
        (&others, by_labels(&others, &to_own(&|row, label| row == label)?)),
        (&of_lone_labels, Some(cut_by_neighbors(&ascending(&of_lone_labels), median(to_next.clone()), usual_neighbor))),
    ];
    if let Some((sites, _)) = new_sites {
        cuts.push((&at_new_sites, by_labels(&at_new_sites, &to_own(&|row, label| sites.of(row) == sites.of(label))?)));
    }
    for (rows, cut) in cuts {
        let Some(cut) = cut else { continue };
        for &row in rows {
            novelties[row] = if of_row[row].is_some_and(|own| own <= cut.likeness) { cut.below } else { cut.above };
        }
    }
    Ok(novelties)
}

/// A lone label cannot be held out, so its neighbours stand in for its class.
fn cut_by_neighbors(ascending: &[f32], usual_next: f32, usual_neighbor: f32) -> Cut {
    let likeness = usual_next + CUT_BY_NEIGHBORS * (usual_neighbor - usual_next);
    // A few rows are always far from the labels, but most are only if classes are missing.
    let fraction = ascending.partition_point(|&own| own <= likeness) as f32 / ascending.len().max(1) as f32;
    let below = Novelty { unfamiliar: true, likely: fraction.powi(2).min(MOST_LIKELY), at_most: 1.0 };
    Cut { likeness, below, above: Novelty::default() }
}

impl Standard {
    /// Takes each label's class and likeness. A class weighs as much as it is `predicted`, since a common class may be
    /// far more varied than the rare ones that have as many labels.
    fn new(to_own: &[(usize, f32)], predicted: impl Iterator<Item = usize>) -> Self {
        let predicted = predicted.counts();
        let tested = to_own.iter().map(|&(class, _)| class).counts();
        let weight = |class: usize| (predicted.get(&class).unwrap_or(&0) + 1) as f32 / tested[&class] as f32;
        let total: f32 = to_own.iter().map(|&(class, _)| weight(class)).sum();
        let weighted = to_own.iter().map(|&(class, own)| (own, weight(class) / total));
        Self(weighted.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect())
    }

    /// The cut for rows with these likenesses, if any of them is suspicious. `to_next` has each label's to the next class.
    fn cut(&self, ascending: &[f32], to_next: &[f32]) -> Option<Cut> {
        if self.0.is_empty() {
            return None;
        }
        let usual_own = median(self.0.iter().map(|&(own, _)| own).collect());
        let usual_next = median(to_next.to_vec());
        let tail = self.longest_suspicious_tail(ascending, usual_next + CUT * (usual_own - usual_next))?;
        let of_next = to_next.iter().filter(|&&next| next <= tail.likeness).count() as f32 / to_next.len() as f32;
        let [likely, missed] = self.fractions_of_new(tail, of_next);
        Some(Cut {
            likeness: tail.likeness,
            below: Novelty { unfamiliar: true, likely: likely.min(MOST_LIKELY), at_most: f32::from(likely > 0.0) },
            above: Novelty { at_most: missed, ..Novelty::default() },
        })
    }

    /// Kish's effective number of labels.
    fn size(&self) -> f32 {
        self.0.iter().map(|(_, weight)| weight * weight).sum::<f32>().recip()
    }

    /// Of the tails below the `cut`, the longest that the labelled classes may be unable to explain.
    fn longest_suspicious_tail(&self, ascending: &[f32], cut: f32) -> Option<Tail> {
        let size = self.size();
        let mut labels = self.0.iter().peekable();
        let mut of_labels: f32 = 0.0;
        let mut longest = None;
        for (before, &likeness) in ascending.iter().enumerate().take_while(|&(_, &likeness)| likeness < cut) {
            while let Some((_, weight)) = labels.next_if(|&&(own, _)| own <= likeness) {
                of_labels = (of_labels + weight).min(1.0);
            }
            let of_rows = (before + 1) as f32 / ascending.len() as f32;
            let standard_error = (of_labels * (1.0 - of_labels) / size).sqrt();
            if of_labels - standard_error <= MOST_FALSE_ALARMS * of_rows {
                longest = Some(Tail { likeness, of_rows, of_labels });
            }
        }
        longest
    }

    /// The fraction of the tail that is surely of classes without labels, and the fraction of the other rows that may be.
    /// `of_next` is the fraction of such a class that the tail would hold.
    fn fractions_of_new(&self, tail: Tail, of_next: f32) -> [f32; 2] {
        let Tail { of_rows, of_labels, .. } = tail;
        let size = self.size();
        // The second term keeps a tail without labels from looking certain.
        let standard_error = ((of_labels * (1.0 - of_labels) + 0.25 / size) / size).sqrt();
        let excess = of_rows - of_labels;
        if excess <= standard_error {
            return [0.0, 0.0];
        }
        let separation = (of_next - of_labels).max(LEAST_SEPARATION);
        let [least_new, most_new] =
            [-standard_error, standard_error].map(|error| ((excess + error) / separation).min(1.0));
        let false_alarms = (1.0 - least_new) * (of_labels + standard_error) / of_rows;
        let missed = most_new * (1.0 - of_next) / (1.0 - of_rows).max(f32::EPSILON);
        [1.0 - false_alarms, missed].map(|fraction| fraction.clamp(0.0, 1.0))
    }
}
