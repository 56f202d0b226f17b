//! How unlike each patch of a frame is to the same patch of the most similar frames, its references.

use itertools::Itertools;

use super::patches::Patches;

/// The most similar frames that a frame is compared with. Those of other cameras do no harm, since they never match best.
pub const REFERENCES: usize = 32;
/// A patch is compared with the mean of this many best matches.
const BEST_MATCHES: usize = 3;
/// The frames of a burst hide each other's subject, so a patch is also compared with its match of this rank.
const RANK_BEYOND_A_BURST: usize = 8;
/// The part of that match in the whole novelty.
const WEIGHT_BEYOND_A_BURST: f32 = 0.25;
/// The cosine that stands in for each of the references that a small folder lacks. It speaks neither for nor against a
/// subject, which leaves the choice to the appearance.
const NEUTRAL_COSINE: f32 = 0.7;

/// One less a cosine, for one patch.
#[derive(Clone, Copy)]
pub struct Novelty {
    /// The best guide to where a subject is.
    pub overall: f32,
    /// The best guide to whether there is one.
    pub beyond_a_burst: f32,
}

pub fn of_frame(frame: &Patches, references: &[&Patches]) -> Vec<Novelty> {
    let mut cosines = Vec::new();
    let of_patch = |patch: usize| {
        cosines.clear();
        cosines.extend(references.iter().map(|reference| frame.cosine(reference, patch)));
        cosines.resize(cosines.len().max(RANK_BEYOND_A_BURST), NEUTRAL_COSINE);
        cosines.sort_unstable_by(|a, b| b.total_cmp(a));
        let to_best = 1.0 - cosines[..BEST_MATCHES].iter().sum::<f32>() / BEST_MATCHES as f32;
        let beyond_a_burst = 1.0 - cosines[RANK_BEYOND_A_BURST - 1];
        Novelty { overall: to_best + WEIGHT_BEYOND_A_BURST * (beyond_a_burst - to_best), beyond_a_burst }
    };
    (0..Patches::COUNT).map(of_patch).collect_vec()
}
