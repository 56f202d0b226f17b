//! `model.kinlabel`: a signature, a version, a checksum, and then a safetensors file. docs/formats.md has the details.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use kinlabel_embed::Provenance;
use ndarray::{Array1, Array2, ArrayViewD};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::distillation::Trust;
use super::examples::Examples;
use super::inductive::Model;
use super::scorer::Scorer;
use crate::classifier::calibration::Calibration;
use crate::data::Cropping;
use crate::error::invalid;
use crate::formats::output::Outputs;
use crate::formats::{bytes, numbers};
use crate::preprocess::{Join, Space};
use crate::refine::{Head, RefineParams};
use crate::{Error, Result};

const SIGNATURE: &[u8; 8] = b"KINLABEL";
/// A model is written in the earliest version that can hold it. The first has one view of whole pictures, and a head.
const FIRST_VERSION: u64 = 1;
/// The second adds several views, and subjects.
const SECOND_VERSION: u64 = 2;
/// The third adds examples.
const VERSION: u64 = 3;
/// The name of the metadata entry that holds the [`Description`].
const DESCRIPTION: &str = "kinlabel";
/// No number in a real model comes near this, and products of larger ones could overflow.
const LARGEST_NUMBER: f32 = 1e15;
const LONGEST_EXAMPLE: f32 = 2.0;

/// All that is not a tensor.
#[derive(Serialize, Deserialize)]
struct Description {
    classes: Vec<String>,
    /// That of the first view.
    backbone: Option<Provenance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    further_backbones: Vec<Option<Provenance>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cropping: Option<Cropping>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
    roots: bool,
    scales: Option<[f32; 2]>,
    #[serde(rename = "sharpness")]
    inverse_temperature: f32,
    calibration: [f32; 3],
    least_cosine: f32,
    min_confidence: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    examples: Option<AboutExamples>,
}

/// What a model has only if it keeps examples.
#[derive(Serialize, Deserialize)]
struct AboutExamples {
    counts: Vec<usize>,
    head_weight: f32,
    /// The fourth weight of the calibration.
    of_likeness: f32,
    least_likeness: f32,
}

fn damaged(cause: impl ToString) -> Error {
    Error::DamagedModel { cause: cause.to_string() }
}

/// The name of the tensor with a view's centre. Views count from 0.
fn view_centre(view: usize) -> String {
    format!("view_centre_{view}")
}

impl Model {
    /// The name of its file in a folder of results.
    pub(crate) const FILE_NAME: &str = "model.kinlabel";

    /// Reads a model file, or the one in a folder of results.
    ///
    /// # Errors
    /// [`Error::Read`], and those of [`Self::from_bytes`].
    pub fn load(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join(Self::FILE_NAME) } else { path.into() };
        Self::from_bytes(&bytes::read(&path)?).map_err(|error| error.in_file(&path))
    }

    /// Writes a model file, whole or not at all.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut outputs = Outputs::default();
        outputs.add_bytes(path, self.to_bytes())?;
        outputs.commit()
    }

    /// The content of a model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = self.to_safetensors();
        [&SIGNATURE[..], &self.version().to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    /// Takes the content of a model file.
    ///
    /// # Errors
    /// [`Error::NewerVersion`] or [`Error::DamagedModel`], or [`Error::Invalid`] for another kind of file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let not_a_model = || invalid!("this is not a model; give the {} from a folder of results", Self::FILE_NAME);
        let rest = bytes.strip_prefix(SIGNATURE).ok_or_else(not_a_model)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let version = u64::from_le_bytes(*version);
        if version > VERSION {
            return Err(Error::NewerVersion { format: "model", version });
        }
        let (checksum, body) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        if blake3::hash(body) != blake3::Hash::from_bytes(*checksum) {
            return Err(damaged("its checksum is wrong"));
        }
        let model = Self::from_safetensors(body)?;
        // The checksum does not cover the version.
        if version != model.version() || !model.has_fitting_shapes() || !model.has_usable_numbers() {
            return Err(damaged("its parts do not fit together"));
        }
        Ok(model)
    }

    fn version(&self) -> u64 {
        match self.scorer.examples {
            Some(_) => VERSION,
            None if self.join.centres.is_empty() && self.cropping.is_none() => FIRST_VERSION,
            None => SECOND_VERSION,
        }
    }

    fn to_safetensors(&self) -> Vec<u8> {
        let Scorer { head, head_weight, examples } = &self.scorer;
        let [calibration @ .., of_likeness] = self.trust.calibration.0;
        let about = |examples: &Examples| AboutExamples {
            counts: examples.counts.clone(),
            head_weight: *head_weight,
            of_likeness,
            least_likeness: self.trust.least_likeness,
        };
        let description = Description {
            classes: self.classes.clone(),
            backbone: self.backbones[0].clone(),
            further_backbones: self.backbones[1..].into(),
            cropping: self.cropping.clone(),
            columns: self.headings.clone(),
            roots: self.space.roots,
            scales: self.space.scales,
            inverse_temperature: head.inverse_temperature,
            calibration,
            least_cosine: self.trust.least_cosine,
            examples: examples.as_ref().map(about),
            min_confidence: self.min_confidence,
        };
        let mut arrays: Vec<(String, ArrayViewD<f32>)> = vec![
            ("centre".into(), self.space.centre.view().into_dyn()),
            ("axes".into(), self.space.axes.view().into_dyn()),
            ("whitener".into(), head.whitener.view().into_dyn()),
            ("means".into(), head.means.view().into_dyn()),
            ("log_shares".into(), head.intercepts.view().into_dyn()),
        ];
        if let Some(examples) = examples {
            arrays.push(("examples".into(), examples.points.view().into_dyn()));
            arrays.push(("example_weights".into(), examples.weights.view().into_dyn()));
        }
        for (view, centre) in self.join.centres.iter().enumerate() {
            arrays.push((view_centre(view), centre.view().into_dyn()));
        }
        let little_endian = |array: &ArrayViewD<f32>| array.iter().flat_map(|value| value.to_le_bytes()).collect_vec();
        let contents = arrays.iter().map(|(_, array)| little_endian(array)).collect_vec();
        let tensors = arrays.iter().zip(&contents).map(|((name, array), content)| {
            (name, TensorView::new(Dtype::F32, array.shape().into(), content).expect("sized alike"))
        });
        let metadata = HashMap::from([(DESCRIPTION.into(), serde_json::to_string(&description).expect("plain data"))]);
        safetensors::serialize(tensors, Some(metadata)).expect("written to memory")
    }

    fn from_safetensors(body: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(body).map_err(damaged)?;
        let (_, header) = SafeTensors::read_metadata(body).map_err(damaged)?;
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(DESCRIPTION));
        let json = json.ok_or_else(|| damaged("it has no description"))?;
        let description: Description = serde_json::from_str(json).map_err(damaged)?;
        let view_centres = (0..).map(view_centre).take_while(|name| file.tensor(name).is_ok());
        let about = description.examples.as_ref();
        let examples = |about: &AboutExamples| -> Result<Examples> {
            let points = matrix(&file, "examples")?;
            Ok(Examples { points, counts: about.counts.clone(), weights: matrix(&file, "example_weights")? })
        };
        let [intercept, of_margin, of_cosine] = description.calibration;
        let of_likeness = about.map_or(0.0, |about| about.of_likeness);
        Ok(Self {
            classes: description.classes,
            backbones: std::iter::once(description.backbone).chain(description.further_backbones).collect(),
            cropping: description.cropping,
            headings: description.columns,
            join: Join { centres: view_centres.map(|name| vector(&file, &name)).try_collect()? },
            space: Space {
                roots: description.roots,
                scales: description.scales,
                centre: vector(&file, "centre")?,
                axes: matrix(&file, "axes")?,
            },
            scorer: Scorer {
                head: Head {
                    whitener: matrix(&file, "whitener")?,
                    means: matrix(&file, "means")?,
                    intercepts: vector(&file, "log_shares")?,
                    inverse_temperature: description.inverse_temperature,
                },
                head_weight: about.map_or(1.0, |about| about.head_weight),
                examples: about.map(examples).transpose()?,
            },
            trust: Trust {
                calibration: Calibration([intercept, of_margin, of_cosine, of_likeness]),
                least_likeness: about.map_or(0.0, |about| about.least_likeness),
                least_cosine: description.least_cosine,
            },
            min_confidence: description.min_confidence,
        })
    }

    fn has_fitting_shapes(&self) -> bool {
        let (inputs, components) = self.space.axes.dim();
        let classes = self.classes.len();
        let Scorer { head, examples, .. } = &self.scorer;
        let examples_fit = |Examples { points, counts, weights }: &Examples| {
            let count = counts.iter().fold(0, |sum: usize, &count| sum.saturating_add(count));
            counts.len() == classes && points.dim() == (count, components) && weights.dim() == (count, classes)
        };
        let checks = [
            classes >= 2,
            self.backbones.len() == self.view_widths().len(),
            self.view_widths().iter().sum::<usize>() == self.dimensions(),
            inputs == self.dimensions() + usize::from(self.space.scales.is_some()),
            head.whitener.dim() == (components, components),
            head.means.dim() == (classes, components),
            head.intercepts.len() == classes,
            examples.as_ref().is_none_or(examples_fit),
        ];
        !checks.contains(&false)
    }

    fn has_usable_numbers(&self) -> bool {
        // Examples have unit length, and the kernel of longer ones would overflow.
        let mut examples = self.scorer.examples.iter().flat_map(|examples| examples.points.rows());
        self.trust.calibration.0.iter().all(|weight| weight.abs() < LARGEST_NUMBER)
            && (0.0..=1.0).contains(&self.scorer.head_weight)
            && examples.all(|point| point.dot(&point) < LONGEST_EXAMPLE)
            && !matches!(&self.cropping, Some(Cropping::Found { appearance, .. }) if !appearance.is_usable())
            && self.space.scales.iter().flatten().all(|scale| scale.is_finite())
            && RefineParams::INVERSE_TEMPERATURES.contains(&self.scorer.head.inverse_temperature)
    }
}

/// A tensor with its first axis as the rows.
fn matrix(file: &SafeTensors, name: &str) -> Result<Array2<f32>> {
    let tensor = file.tensor(name).map_err(damaged)?;
    let values = numbers::floats(&tensor)?;
    if values.is_empty() || !values.iter().all(|value| value.abs() < LARGEST_NUMBER) {
        return Err(damaged(format!("{name} holds no usable numbers")));
    }
    let rows = tensor.shape().first().copied().unwrap_or(1);
    Array2::from_shape_vec((rows, values.len() / rows), values).map_err(damaged)
}

fn vector(file: &SafeTensors, name: &str) -> Result<Array1<f32>> {
    Ok(matrix(file, name)?.into_flat())
}
