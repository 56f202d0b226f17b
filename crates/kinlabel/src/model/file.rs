//! `model.kinlabel`: a signature, a version, a checksum, and then a safetensors file.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use ndarray::{Array1, Array2};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::Model;
use crate::Result;
use crate::assess::calibration::Calibration;
use crate::embed::Provenance;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::numbers;
use crate::formats::output::Outputs;
use crate::preprocess::Space;
use crate::refine::Head;

const SIGNATURE: &[u8; 8] = b"KINLABEL";
const VERSION: u64 = 1;
const ABOUT: &str = "kinlabel";

/// All that is not a tensor.
#[derive(Serialize, Deserialize)]
struct About {
    classes: Vec<String>,
    backbone: Option<Provenance>,
    roots: bool,
    scales: Option<[f32; 2]>,
    sharpness: f32,
    calibration: [f32; 3],
    least_cosine: f32,
    min_confidence: f64,
}

fn damaged(cause: impl std::fmt::Display) -> crate::Error {
    invalid!("this model is damaged ({cause}); copy it again, or make it again with `kinlabel classify`")
}

impl Model {
    /// Reads a model file, or the one in a folder of results.
    pub fn load(path: &Path) -> Result<Self> {
        let path = &if path.is_dir() { path.join("model.kinlabel") } else { path.into() };
        Self::from_bytes(&bytes::read(path)?).map_err(|error| error.in_file(path))
    }

    /// Writes a model file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut outputs = Outputs::default();
        outputs.add_bytes(path, self.to_bytes())?;
        outputs.commit()
    }

    /// The content of a model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { space, head, least_cosine, min_confidence, .. } = self;
        let about = About {
            classes: self.classes.clone(),
            backbone: self.backbone.clone(),
            roots: space.roots,
            scales: space.scales,
            sharpness: head.sharpness,
            calibration: self.calibration.0,
            least_cosine: *least_cosine,
            min_confidence: *min_confidence,
        };
        let arrays = [
            ("centre", space.centre.view().into_dyn()),
            ("axes", space.axes.view().into_dyn()),
            ("whitener", head.whitener.view().into_dyn()),
            ("means", head.means.view().into_dyn()),
            ("log_shares", head.log_shares.view().into_dyn()),
        ];
        let data = arrays
            .iter()
            .map(|(_, array)| array.iter().flat_map(|value| value.to_le_bytes()).collect_vec())
            .collect_vec();
        let tensors = arrays.iter().zip(&data).map(|((name, array), data)| {
            (*name, TensorView::new(Dtype::F32, array.shape().into(), data).expect("sized alike"))
        });
        let metadata = HashMap::from([(ABOUT.into(), serde_json::to_string(&about).expect("plain data"))]);
        let body = safetensors::serialize(tensors, Some(metadata)).expect("written to memory");
        [&SIGNATURE[..], &VERSION.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
    }

    /// Takes the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let rest = bytes
            .strip_prefix(SIGNATURE)
            .ok_or_else(|| invalid!("this is not a model; give the model.kinlabel that `kinlabel classify` wrote"))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let version = u64::from_le_bytes(*version);
        require!(
            version <= VERSION,
            "this model is of version {version}, from a newer kinlabel, or damaged; upgrade kinlabel"
        );
        match rest.split_first_chunk::<32>() {
            Some((checksum, body)) if version > 0 && blake3::hash(body) == *checksum => Self::from_body(body),
            _ => Err(damaged("its checksum is wrong")),
        }
    }

    fn from_body(body: &[u8]) -> Result<Self> {
        let (file, header) =
            (SafeTensors::deserialize(body).map_err(damaged)?, SafeTensors::read_metadata(body).map_err(damaged)?.1);
        let about = header
            .metadata()
            .as_ref()
            .and_then(|metadata| metadata.get(ABOUT))
            .ok_or_else(|| damaged("it has no description"))?;
        let About { classes, backbone, roots, scales, sharpness, calibration, least_cosine, min_confidence } =
            serde_json::from_str(about).map_err(damaged)?;
        let values = |name: &str| {
            let tensor = file.tensor(name).map_err(damaged)?;
            let values = numbers::floats(&tensor)?;
            let usable = !values.is_empty() && values.iter().all(|value| value.abs() < 1e15);
            if usable {
                Ok((tensor.shape().first().map_or(1, |&rows| rows), values))
            } else {
                Err(damaged(format!("{name} holds no usable numbers")))
            }
        };
        let vector = |name| values(name).map(|(_, values)| Array1::from(values));
        let matrix = |name| {
            values(name)
                .and_then(|(rows, values)| Array2::from_shape_vec((rows, values.len() / rows), values).map_err(damaged))
        };
        let space = Space { roots, scales, centre: vector("centre")?, axes: matrix("axes")? };
        let head = Head {
            whitener: matrix("whitener")?,
            means: matrix("means")?,
            log_shares: vector("log_shares")?,
            sharpness,
        };
        let (inputs, width, count) =
            (space.centre.len() + usize::from(scales.is_some()), space.axes.ncols(), classes.len());
        let fits = (space.axes.nrows(), head.whitener.dim(), head.means.dim(), head.log_shares.len())
            == (inputs, (width, width), (count, width), count);
        let tame = calibration.iter().all(|weight| weight.abs() < 1e15)
            && scales.iter().flatten().all(|scale| scale.is_finite());
        if !(fits && tame && count >= 2 && (1.0..=1000.0).contains(&sharpness)) {
            return Err(damaged("its parts do not fit together"));
        }
        Ok(Self { classes, backbone, space, head, calibration: Calibration(calibration), least_cosine, min_confidence })
    }
}
