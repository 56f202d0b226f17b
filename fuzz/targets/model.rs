#![no_main]

use kinlabel::{Features, Job, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Model::from_bytes(bytes);
    // With the checksum put right, the bytes get past it.
    let Some((header, body)) = bytes.split_at_checked(48) else { return };
    let Ok(model) = Model::from_bytes(&[&header[..16], blake3::hash(body).as_bytes(), body].concat()) else { return };
    let features = Features::new(vec![0.5; model.dimensions()], model.dimensions());
    if let Ok((predictions, _)) = features.and_then(|features| Job::default().predict(&model, &features.into(), None)) {
        predictions.probabilities(0..1);
    }
});
