//! Puts a box around the place where a frame is both novel and like a subject: `novelty (likeness + floor)`.

use itertools::Itertools;
use kinlabel_embed::SubjectBox;
use rayon::prelude::*;

use super::appearance::Peak;
use super::heat::Heat;
use super::novelty::{self, Novelty, REFERENCES};
use super::patches::Patches;
use crate::data::{Appearance, Features, Metric};
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run};

/// The floor lets a rare subject be found by its novelty alone.
const LIKENESS_FLOOR: f32 = 0.25;
/// A frame has no subject if the product stays below this. It errs towards a box: a crop of the background still looks
/// empty, whereas a whole frame hides a small animal.
const LEAST_HEAT: f32 = 0.2;

/// The subject of each frame, if anything in it differs, and the appearance that was `known` or has been learnt.
///
/// # Errors
/// Only if the run is cancelled. There must be at least one frame.
pub fn locate(
    frames: &[Patches],
    known: Option<&Appearance>,
    search: &SearchParams,
    run: &Run,
) -> Result<(Vec<Option<SubjectBox>>, Appearance)> {
    let layouts: Vec<f32> = frames.par_iter().flat_map_iter(Patches::layout).collect();
    let layouts = Features::new(layouts, Patches::LAYOUT_LENGTH)?;
    let depth = frames.len().min(REFERENCES + 1);
    let lists = Neighbors::find(&layouts, Metric::Cosine, depth, search, run)?.lists;
    drop(layouts);

    let task = run.task("locate", frames.len() * if known.is_some() { 1 } else { 2 });
    let novelty_of = |frame: usize| -> Result<Vec<Novelty>> {
        task.advance(1)?;
        let references = lists.row(frame)[1..].iter().map(|&other| &frames[other as usize]).collect_vec();
        Ok(novelty::of_frame(&frames[frame], &references))
    };
    let all = (0..frames.len()).into_par_iter();
    let appearance = match known {
        Some(known) => known.clone(),
        None => {
            let peaks: Vec<Peak> = all.clone().map(|frame| Ok(peak(&novelty_of(frame)?))).collect::<Result<_>>()?;
            Appearance::fit(frames, &peaks)
        }
    };
    let boxes =
        all.map(|frame| Ok(subject(&frames[frame], &novelty_of(frame)?, &appearance))).collect::<Result<_>>()?;
    Ok((boxes, appearance))
}

fn peak(novelty: &[Novelty]) -> Peak {
    let heat = Heat::new(|patch| novelty[patch].overall);
    Peak { patch: heat.peak(), prominence: heat.prominence() }
}

fn subject(frame: &Patches, novelty: &[Novelty], appearance: &Appearance) -> Option<SubjectBox> {
    let likeness = (0..Patches::COUNT).map(|patch| appearance.likeness(frame, patch) + LIKENESS_FLOOR).collect_vec();
    let heat = Heat::new(|patch| novelty[patch].overall * likeness[patch]);
    let evidence = Heat::new(|patch| novelty[patch].beyond_a_burst * likeness[patch]).at(heat.peak());
    (evidence >= LEAST_HEAT).then(|| SubjectBox::Fractions(heat.region()))
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use kinlabel_kernels::random_matrix;

    use super::*;

    const WIDTH: usize = 96;
    const SIDE: usize = 3;

    /// A noisy frame of a `camera`, perhaps with a subject whose top left patch is at this row and column.
    fn frame(camera: u64, number: u64, subject: Option<(usize, usize)>) -> Patches {
        let mut tokens = random_matrix(Patches::COUNT, WIDTH, camera);
        if let Some((top, left)) = subject {
            for (row, column) in iproduct!(top..top + SIDE, left..left + SIDE) {
                tokens.row_mut(row * Patches::COLUMNS + column).assign(&random_matrix(1, WIDTH, 99).row(0));
            }
        }
        Patches::new((tokens + random_matrix(Patches::COUNT, WIDTH, 1000 + number) * 0.2).view())
    }

    fn expected(subject: Option<(usize, usize)>) -> Option<SubjectBox> {
        let (top, left) = subject?;
        let [columns, rows] = [Patches::COLUMNS as f32, Patches::ROWS as f32];
        Some(SubjectBox::Fractions([
            left as f32 / columns,
            top as f32 / rows,
            SIDE as f32 / columns,
            SIDE as f32 / rows,
        ]))
    }

    fn found(frames: &[Patches], known: Option<&Appearance>) -> (Vec<Option<SubjectBox>>, Appearance) {
        locate(frames, known, &SearchParams::default(), &Run::default()).unwrap()
    }

    #[test]
    fn subjects_are_boxed_even_in_a_burst_or_alone_and_empty_frames_are_not() {
        // Each camera has a burst of five frames in which the subject sits still, five more with one, and 15 without.
        let subject = |number: usize| match number % 25 {
            0..5 => Some((0, 21 - 4 * (number / 25))),
            at @ 5..10 => Some((at + 4, 4 * (at - 5))),
            _ => None,
        };
        let frames = (0..75).map(|number| frame(number as u64 / 25, number as u64, subject(number))).collect_vec();
        let (boxes, appearance) = found(&frames, None);
        assert_eq!(boxes, (0..75).map(subject).map(expected).collect_vec());
        assert!(appearance.is_usable());

        for subject in [Some((7, 9)), None] {
            assert_eq!(found(&[frame(50, 500, subject)], Some(&appearance)).0, [expected(subject)]);
        }
    }

    #[test]
    fn identical_frames_have_no_subject() {
        let (boxes, appearance) = found(&vec![frame(0, 0, None); 12], None);
        assert_eq!(boxes, [None; 12]);
        assert!(appearance.is_usable());
    }
}
