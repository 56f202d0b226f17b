//! Small JPEG copies of images, kept in the cache.

use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::imageops;
use rayon::prelude::*;

use crate::cache::{Cache, Key, Stage};
use crate::embed::image as reading;
use crate::{Result, Run};

const REPORT_SIDE: u32 = 104;
const MOST_PICTURES: usize = 1600;
const MOST_BYTES: usize = 4_500_000;

/// A JPEG whose longer side is at most `side`; nothing if the image cannot be read.
pub fn of(path: &Path, side: u32, cache: &Cache, run: &Run) -> Option<Vec<u8>> {
    reading::check_file(path).ok()?;
    let key = Key::new(Stage::Thumbnail, &(cache.content_key(path, run).ok()?, side));
    cache.get(key).or_else(|| {
        let small = reading::decode(&std::fs::read(path).ok()?, side / 2, |picture| {
            let (width, height) = picture.pixels.dimensions();
            let shrunk = |length: u32| {
                (u64::from(length) * u64::from(side) / u64::from(side.max(width).max(height))).max(1) as u32
            };
            imageops::thumbnail(&picture.pixels, shrunk(width), shrunk(height))
        });
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 75).encode_image(&small.ok()?).ok()?;
        cache.put(key, &jpeg, run);
        Some(jpeg)
    })
}

/// The thumbnails of as many of the first `wanted` as fit in a report.
pub fn bounded<'a>(
    wanted: &[usize],
    path: impl Fn(usize) -> Option<&'a Path> + Sync,
    cache: &Cache,
    run: &Run,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let wanted = &wanted[..MOST_PICTURES.min(wanted.len())];
    let (task, mut bytes) = (run.task("thumbnails", wanted.len()), 0);
    let made =
        wanted.par_iter().map(|&at| task.advance(1).map(|()| Some((at, of(path(at)?, REPORT_SIDE, cache, run)?))));
    let fits = |(_, jpeg): &(usize, Vec<u8>)| {
        bytes += jpeg.len();
        bytes <= MOST_BYTES
    };
    Ok(made.collect::<Result<Vec<_>>>()?.into_iter().flatten().take_while(fits).collect())
}
