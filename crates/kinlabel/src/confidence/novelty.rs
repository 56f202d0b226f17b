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
use crate::data::{Labels, Sparse};

/// The labels that set the standard.
const SAMPLE: usize = 1024;
/// Where the cut lies, from the likeness to the next class to that to the own.
const CUT: f32 = 0.5;
/// The same where no class has two labels, and a label's neighbours stand in. They are far more like it than most of its
/// class is.
const CUT_BY_NEIGHBORS: f32 = 0.15;
/// The cut is lowered until no more than this fraction of the rows below it can be put down to the labelled classes.
const MOST_FALSE_ALARMS: f32 = 0.6;
/// However alike the classes, a class without labels is taken to fall below the cut this much more often than the others.
const LEAST_SEPARATION: f32 = 0.4;

#[derive(Default)]
pub struct Novelty {
    /// Whether each row is unlabelled, and unlike every labelled class.
    pub unfamiliar: Vec<bool>,
    /// The fraction of those rows that is thought to be of classes without labels.
    pub truly_new: f32,
    /// The largest fraction of the other unlabelled rows that may be so too.
    pub missed: f32,
}

/// The likenesses of held-out labels to their own classes. Each has a weight, and the weights sum to 1.
struct Standard(Vec<(f32, f32)>);

/// The unlabelled rows up to a likeness, and the labels that lie there.
#[derive(Clone, Copy)]
struct Tail {
    likeness: f32,
    of_rows: f32,
    of_labels: f32,
}

/// `averaging` takes the mean of a row's neighbours.
pub fn find(likeness: &Likeness, fitted: &FittedClasses, averaging: &Sparse, labels: &Labels) -> Result<Novelty> {
    let mut novelty = Novelty { unfamiliar: vec![false; labels.items()], ..Novelty::default() };
    if labels.require_two_classes().is_err() {
        return Ok(novelty);
    }
    let unlabelled = labels.unlabelled().collect_vec();
    let mut of_row = vec![None; labels.items()];
    for (&row, own) in unlabelled.iter().zip(likeness.to_each(&unlabelled, |row| fitted.class(row))?) {
        of_row[row] = own;
    }
    let ascending = of_row.iter().flatten().copied().sorted_unstable_by(f32::total_cmp).collect_vec();

    let labelled = labels.labelled().map(|(row, _)| row).collect_vec();
    let sample = random::sample(labelled.len(), SAMPLE).into_iter().map(|at| labelled[at]).collect_vec();
    let class_of = |row: usize| labels.class(row).expect("the sample is labelled");
    let to_own = sample.iter().zip(likeness.to_each(&sample, class_of)?);
    let to_own = to_own.filter_map(|(&row, own)| Some((class_of(row), own?))).collect_vec();
    let to_next = likeness.to_next_class(&sample, labels)?;
    let usual_next = median(to_next.clone());

    let cut = if to_own.is_empty() {
        let neighbors = sample.iter().flat_map(|&row| averaging.columns(row));
        let usual_neighbor = median(neighbors.filter_map(|&row| of_row[row as usize]).collect());
        let cut = usual_next + CUT_BY_NEIGHBORS * (usual_neighbor - usual_next);
        // Nothing can be tested. But a few rows are always far from the labels, and most are only if classes are missing.
        let below = ascending.partition_point(|&own| own <= cut) as f32 / ascending.len().max(1) as f32;
        novelty.truly_new = below.powi(2);
        cut
    } else {
        let usual_own = median(to_own.iter().map(|&(_, own)| own).collect());
        let standard = Standard::new(&to_own, unlabelled.iter().map(|&row| fitted.class(row)));
        let Some(tail) = standard.longest_suspicious_tail(&ascending, usual_next + CUT * (usual_own - usual_next))
        else {
            return Ok(novelty);
        };
        let of_next = to_next.iter().filter(|&&next| next <= tail.likeness).count() as f32 / to_next.len() as f32;
        [novelty.truly_new, novelty.missed] = standard.fractions_of_new(tail, of_next);
        tail.likeness
    };
    novelty.unfamiliar = of_row.iter().map(|own| own.is_some_and(|own| own <= cut)).collect();
    Ok(novelty)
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
