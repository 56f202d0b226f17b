//! Small JPEG copies of images, kept in the cache.

use std::path::Path;

use kinlabel_embed::decode;
use rayon::prelude::*;

use crate::cache::{Cache, Key, Stage};
use crate::{Result, Run};

/// The longer side of a thumbnail in a report, in pixels.
const REPORT_SIDE: u32 = 104;
/// A report holds no more thumbnails than these allow, so that it can be mailed.
const MOST_PICTURES: usize = 1600;
const MOST_BYTES: usize = 4_500_000;

/// A JPEG whose longer side is at most `side`; nothing if the image cannot be read.
pub fn of(path: &Path, side: u32, cache: &Cache, run: &Run) -> Option<Vec<u8>> {
    decode::check_file(path).ok()?;
    let key = Key::new(Stage::Thumbnail, &(cache.content_key(path, run).ok()?, side));
    if let Some(jpeg) = cache.get(key) {
        return Some(jpeg);
    }
    let jpeg = kinlabel_embed::thumbnail(&std::fs::read(path).ok()?, side).ok()?;
    cache.put(key, &jpeg, run);
    Some(jpeg)
}

/// The thumbnails of as many of the first `wanted` places as fit in a report, each with its place.
pub fn bounded<'a>(
    wanted: &[usize],
    image_at: impl Fn(usize) -> Option<&'a Path> + Sync,
    cache: &Cache,
    run: &Run,
) -> Result<Vec<(usize, Vec<u8>)>> {
    let wanted = &wanted[..MOST_PICTURES.min(wanted.len())];
    let task = run.task("thumbnails", wanted.len());
    let make = |&place: &usize| {
        task.advance(1)?;
        let jpeg = image_at(place).and_then(|path| of(path, REPORT_SIDE, cache, run));
        Ok(jpeg.map(|jpeg| (place, jpeg)))
    };
    let made: Vec<_> = wanted.par_iter().map(make).collect::<Result<_>>()?;
    let mut bytes = 0;
    let fits = |(_, jpeg): &(usize, Vec<u8>)| {
        bytes += jpeg.len();
        bytes <= MOST_BYTES
    };
    Ok(made.into_iter().flatten().take_while(fits).collect())
}
