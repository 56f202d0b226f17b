//! Tasks for Label Studio to import, in which a given label is an annotation and a guess is a prediction.
//!
//! The format is described at <https://labelstud.io/guide/predictions>.

use std::io::{self, Write};
use std::path::{self, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::escape::escape;
use serde::Serialize;

use crate::Result;
use crate::data::{Items, Prediction, Predictions, Status};
use crate::formats::output::{Outputs, Writer};

pub const TASKS_FILE: &str = "label-studio.json";
/// A project shows only the predictions that fit its labelling interface, so one is written with them.
pub const INTERFACE_FILE: &str = "label-studio.xml";

/// The names of the image and of its class in Label Studio's own template for classifying images.
const IMAGE: &str = "image";
const CHOICE: &str = "choice";
const MODEL_VERSION: &str = concat!("kinlabel ", env!("CARGO_PKG_VERSION"));
/// Where Label Studio serves the files below its document root.
const LOCAL_FILES: &str = "/data/local-files/?d=";
/// The characters that Label Studio encodes in such a path, as Python's `quote` does.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Task<'a> {
    data: Data,
    #[serde(flatten)]
    answers: Answers<'a>,
}

/// Label Studio copies these fields into its own exports. A status here would mark a person's answer as a guess.
#[derive(Serialize)]
struct Data {
    image: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answers<'a> {
    Annotations([Annotation<'a>; 1]),
    Predictions([Guess<'a>; 1]),
}

#[derive(Serialize)]
struct Annotation<'a> {
    result: [Choice<'a>; 1],
}

#[derive(Serialize)]
struct Guess<'a> {
    model_version: &'static str,
    score: f32,
    result: [Choice<'a>; 1],
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "choices")]
struct Choice<'a> {
    from_name: &'static str,
    to_name: &'static str,
    value: Value<'a>,
}

#[derive(Serialize)]
struct Value<'a> {
    choices: [&'a str; 1],
}

impl<'a> Task<'a> {
    fn new(image: String, label: &'a str, prediction: &Prediction) -> Self {
        let result = [Choice { from_name: CHOICE, to_name: IMAGE, value: Value { choices: [label] } }];
        let answers = match prediction.status {
            Status::Given => Answers::Annotations([Annotation { result }]),
            _ => Answers::Predictions([Guess { model_version: MODEL_VERSION, score: prediction.confidence, result }]),
        };
        Self { data: Data { image }, answers }
    }
}

pub fn write(folder: &Path, predictions: &Predictions, items: &Items, outputs: &mut Outputs) -> Result<()> {
    outputs.add(&folder.join(TASKS_FILE), |out| write_tasks(out, predictions, items))?;
    outputs.add(&folder.join(INTERFACE_FILE), |out| write_interface(out, &predictions.classes))
}

/// A JSON array with a task on each line.
fn write_tasks(out: &mut Writer, predictions: &Predictions, items: &Items) -> io::Result<()> {
    let images_folder = name_of_images_folder(items);
    write!(out, "[")?;
    for (number, (id, label, prediction)) in predictions.labelled().enumerate() {
        writeln!(out, "{}", if number == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, &Task::new(address(images_folder.as_deref(), id), label, prediction))?;
    }
    writeln!(out, "\n]")
}

fn write_interface(out: &mut Writer, classes: &[String]) -> io::Result<()> {
    writeln!(out, "<View>")?;
    writeln!(out, r#"  <Image name="{IMAGE}" value="${IMAGE}"/>"#)?;
    writeln!(out, r#"  <Choices name="{CHOICE}" toName="{IMAGE}">"#)?;
    for class in classes {
        writeln!(out, r#"    <Choice value="{}"/>"#, escape(class))?;
    }
    writeln!(out, "  </Choices>\n</View>")
}

/// The name of the folder that the ids start from, if it is known. Label Studio serves files only from a folder below
/// its document root, so this name begins every address.
fn name_of_images_folder(items: &Items) -> Option<String> {
    let depth = Path::new(items.ids.first()?).components().count();
    let folder = path::absolute(items.image(0)?.ancestors().nth(depth)?.join(".")).ok()?;
    let named = if folder.ends_with("..") { folder.canonicalize().ok()? } else { folder };
    Some(named.file_name()?.to_string_lossy().into())
}

/// Where Label Studio finds an item's image.
fn address(images_folder: Option<&str>, id: &str) -> String {
    if id.contains("://") {
        return id.into();
    }
    let path = match images_folder {
        Some(folder) if Path::new(id).is_relative() => &format!("{folder}/{id}"),
        _ => id.trim_start_matches('/'),
    };
    format!("{LOCAL_FILES}{}", utf8_percent_encode(path, ENCODED))
}
