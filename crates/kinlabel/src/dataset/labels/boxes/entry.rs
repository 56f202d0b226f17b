//! What every kind of file of boxes is read into.

use kinlabel_embed::SubjectBox;

use crate::Result;
use crate::error::require;

/// A detection with a lower confidence is passed over, unless its file names another threshold. This is MegaDetector 5's.
pub const USUAL_THRESHOLD: f32 = 0.2;

/// What a file says of the image with this id. Without a detection, it says that the image has no subject.
pub struct Entry {
    pub id: String,
    pub detection: Option<Detection>,
}

#[derive(Clone, Copy)]
pub struct Detection {
    pub subject: SubjectBox,
    pub confidence: Option<f32>,
}

impl Detection {
    /// Of an image's several detections, the most confident counts, or else the largest.
    pub fn rank(&self) -> (f32, f32) {
        let (SubjectBox::Pixels([_, _, width, height]) | SubjectBox::Fractions([_, _, width, height])) = self.subject;
        (self.confidence.unwrap_or(1.0), width * height)
    }
}

/// Refuses an x, y, width and height that make no box.
pub fn checked(numbers: [f32; 4]) -> Result<[f32; 4]> {
    let [x, y, width, height] = numbers;
    require!(
        numbers.iter().all(|number| number.is_finite()) && width >= 0.0 && height >= 0.0,
        "there can be no box at {x}, {y} with the width {width} and the height {height}; correct or remove it"
    );
    Ok(numbers)
}
