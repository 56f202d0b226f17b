//! `cargo run --release --example classify -- INPUT LABELS OUT [PRESET]`

use kinlabel::{Destination, Input, Job, LabelSource, Preset};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, labels, out, preset @ ..] = &arguments[..] else { return Err("give INPUT LABELS OUT [PRESET]".into()) };
    let preset: Preset = preset.first().map_or("default", String::as_str).parse()?;
    let result =
        Job::new(preset).classify(&Input::path(input), &LabelSource::file(labels), Some(&Destination::new(out)))?;
    print!("{}", result.summary);
    Ok(())
}
