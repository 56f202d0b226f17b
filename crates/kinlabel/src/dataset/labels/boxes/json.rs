//! Boxes in MegaDetector's output, or in COCO. Both are an object with a list of `images`.

use std::path::Path;

use foldhash::HashMap;
use kinlabel_embed::SubjectBox;
use serde::Deserialize;

use super::entry::{Detection, Entry, USUAL_THRESHOLD, checked};
use crate::data::limits;
use crate::dataset::labels::open;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::json::{self, Json, Object};
use crate::{Result, Understood};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    images: Vec<Image<'a>>,
    /// Only COCO has them.
    #[serde(borrow)]
    annotations: Option<Vec<Annotation<'a>>>,
    #[serde(default)]
    info: serde_json::Value,
}

#[derive(Deserialize)]
struct Image<'a> {
    #[serde(alias = "file_name")]
    file: String,
    #[serde(borrow)]
    id: Option<Json<'a>>,
    width: Option<f32>,
    height: Option<f32>,
    /// Only MegaDetector has them, and not for an image that it could not read.
    #[serde(borrow)]
    detections: Option<Vec<Annotation<'a>>>,
}

#[derive(Deserialize)]
struct Annotation<'a> {
    #[serde(borrow)]
    image_id: Option<Json<'a>>,
    /// Left out or empty, where a whole image is annotated.
    bbox: Option<Vec<f32>>,
    #[serde(alias = "score")]
    conf: Option<f32>,
}

/// Nothing, if the file is of neither kind.
pub fn read(path: &Path, understood: &mut Understood) -> Result<Option<Vec<Entry>>> {
    if !open::is_json(path) {
        return Ok(None);
    }
    let text = bytes::read_utf8(path, limits::TABLE_BYTES)?;
    let [root] = json::values(&text)?[..] else { return Ok(None) };
    if Object::of(root).is_none_or(|root| root.get("images").is_none()) {
        return Ok(None);
    }
    let file: File = serde_json::from_str(root.get()).map_err(|error| {
        invalid!("it is neither MegaDetector's output nor COCO ({error}); give one of those, or a table")
    })?;
    let own_threshold = file.info["detector_metadata"]["typical_detection_threshold"].as_f64();
    let threshold = own_threshold.map_or(USUAL_THRESHOLD, |threshold| threshold as f32);

    let mut entries: Vec<Entry> =
        file.images.iter().map(|image| Entry { id: image.file.clone(), detection: None }).collect();
    let mut add = |image: &Image, annotation: &Annotation, subject: &dyn Fn([f32; 4]) -> SubjectBox| -> Result<()> {
        let numbers = annotation.numbers().map_err(|error| invalid!("{}: {error}", image.file))?;
        if let Some(numbers) = numbers.filter(|_| annotation.conf.is_none_or(|conf| conf >= threshold)) {
            let detection = Detection { subject: subject(numbers), confidence: annotation.conf };
            entries.push(Entry { id: image.file.clone(), detection: Some(detection) });
        }
        Ok(())
    };
    if let Some(annotations) = &file.annotations {
        understood.took("boxes", "COCO's annotations");
        let by_id: HashMap<_, _> =
            file.images.iter().filter_map(|image| Some((json::cell(image.id?), image))).collect();
        for annotation in annotations {
            let image = annotation.image_id.and_then(|id| by_id.get(&json::cell(id)));
            let image =
                image.ok_or_else(|| invalid!("an annotation's image_id is not among the images; export it again"))?;
            add(image, annotation, &|pixels| image.subject(pixels))?;
        }
    } else {
        let has_detections = file.images.iter().any(|image| image.detections.is_some());
        require!(has_detections, "it has neither detections nor annotations; give a detector's output");
        understood.took("boxes", format!("MegaDetector's detections, from a confidence of {threshold}"));
        for image in &file.images {
            for detection in image.detections.iter().flatten() {
                add(image, detection, &SubjectBox::Fractions)?;
            }
        }
    }
    Ok(Some(entries))
}

impl Image<'_> {
    /// As fractions, a box also fits a smaller copy of the image that was annotated.
    fn subject(&self, pixels @ [x, y, width, height]: [f32; 4]) -> SubjectBox {
        match self.width.zip(self.height) {
            Some((across, down)) if across > 0.0 && down > 0.0 => {
                SubjectBox::Fractions([x / across, y / down, width / across, height / down])
            }
            _ => SubjectBox::Pixels(pixels),
        }
    }
}

impl Annotation<'_> {
    fn numbers(&self) -> Result<Option<[f32; 4]>> {
        match self.bbox.as_deref().unwrap_or_default() {
            [] => Ok(None),
            &[x, y, width, height] => checked([x, y, width, height]).map(Some),
            other => Err(invalid!("a bbox needs four numbers, not {}; give x, y, width and height", other.len())),
        }
    }
}
