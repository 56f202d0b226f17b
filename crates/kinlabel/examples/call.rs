//! Prints the seconds of the quickest of some calls on features in memory. The benchmark compares Python with it.

use std::time::Instant;

use kinlabel::{Features, Job, LabelSource};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [features, labels, calls] = &arguments[..] else {
        return Err("give raw f32 features, raw i32 labels and a count".into());
    };
    let values: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(features)?);
    let classes: Vec<i32> = bytemuck::pod_collect_to_vec(&std::fs::read(labels)?);
    let labels = LabelSource::by_position(classes.iter().map(|&class| (class >= 0).then(|| class.to_string())));
    let mut least = f64::INFINITY;
    for _ in 0..calls.parse()? {
        let start = Instant::now();
        Job::default().classify(&Features::new(&values, values.len() / classes.len())?.into(), &labels, None)?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least}");
    Ok(())
}
