//! Decodes HEIC as libheif does.
//!
//! `heic_rs` reads the container and converts the colours, but its steps are taken one by one here. Its own `decode`
//! mirrors about the wrong axis. And where a file has no `nclx` box, as those of phones have none, it does not look in
//! the HEVC stream for the range and matrix of the colours.

mod stream;

use heic_rs::context::Context;
use heic_rs::hevc::{self, Frame};
use heic_rs::meta::iref::{RefKind, targets};
use heic_rs::props::hvcc::HevcConfig;
use heic_rs::{MatrixCoefficients, Mirror, Nclx, PixelLayout, Transform};

use super::error::DecodeError;
use super::memory::{Reservation, check_size};
use super::picture::{Picture, rgb_image};
use super::raster::over_white;
use crate::limits;

/// The memory to reserve: the decoder's own planes, and the result.
const BYTES_PER_PIXEL: u64 = 12;
/// The reference from a picture to the alpha by which it has been multiplied.
const PREMULTIPLIED: RefKind = RefKind::Other(*b"prem");

pub fn recognizes(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"ftyp") && heic_rs::ftyp::parse(bytes).is_ok()
}

pub fn decode(bytes: &[u8], memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let file = Context::open(bytes)?;
    let primary = file.meta.primary;
    let properties = file.props(primary)?;
    let (width, height) = file.coded_size(primary, &properties)?;
    check_size(width, height)?;
    let picture = Item::open(&file, primary)?;
    let alpha = file.alpha_item(primary)?.map(|id| Item::open(&file, id)).transpose()?;
    // What is allocated follows from the streams, whatever size the container claims.
    let (alpha_width, alpha_height) = alpha.as_ref().map_or((0, 0), |alpha| alpha.stream_size);
    let (stream_width, stream_height) = picture.stream_size;
    memory.reserve(stream_width.max(alpha_width), stream_height.max(alpha_height), BYTES_PER_PIXEL)?;

    let (frame, nclx) = picture.decode()?;
    let layout = if alpha.is_some() { PixelLayout::Rgba8 } else { PixelLayout::Rgb8 };
    let alpha = alpha.map(|alpha| alpha.decode()).transpose()?.map(|(opacities, _)| opacities);
    let image = heic_rs::color::convert(&frame, alpha.as_ref(), nclx, layout, limits::PIXELS, None)?;
    drop(frame);
    let transforms: Vec<Transform> = properties.transforms.iter().map(with_right_axis).collect();
    let mut image = heic_rs::transform::apply_all(image, &transforms)?;
    if alpha.is_some() {
        let premultiplied = !targets(&file.meta.refs, primary, PREMULTIPLIED).is_empty();
        let (pixels, _) = image.data.as_chunks();
        image.data = pixels.iter().flat_map(|&[r, g, b, alpha]| over_white([r, g, b], alpha, premultiplied)).collect();
    }
    rgb_image(image.width, image.height, image.data).map(Picture::from)
}

/// By ISO/IEC 23008-12:2022, an `imir` of 0 exchanges top and bottom. `heic_rs` reads it as left and right.
fn with_right_axis(transform: &Transform) -> Transform {
    match transform {
        Transform::Mirror(Mirror::LeftRight) => Transform::Mirror(Mirror::TopBottom),
        Transform::Mirror(Mirror::TopBottom) => Transform::Mirror(Mirror::LeftRight),
        other => *other,
    }
}

/// A picture in the file: one HEVC stream, or a grid of them.
struct Item<'a> {
    file: &'a Context<'a>,
    id: u32,
    grid: Option<heic_rs::Grid>,
    /// The items that hold its streams. There is at least one.
    tiles: Vec<u32>,
    /// The width and height of all its streams together.
    stream_size: (u32, u32),
}

impl<'a> Item<'a> {
    fn open(file: &'a Context<'a>, id: u32) -> Result<Self, DecodeError> {
        let (grid, tiles) = file.grid(id)?.map_or((None, vec![id]), |(grid, tiles)| (Some(grid), tiles));
        let mut tile_width = 0;
        let mut tile_height = 0;
        for &tile in &tiles {
            let stream = hevc::probe(&configuration(file, tile)?.parameter_sets())?;
            tile_width = tile_width.max(stream.width);
            tile_height = tile_height.max(stream.height);
        }
        let (columns, rows) = grid.map_or((1, 1), |grid| (grid.columns, grid.rows));
        let stream_size = (tile_width.saturating_mul(columns), tile_height.saturating_mul(rows));
        Ok(Self { file, id, grid, tiles, stream_size })
    }

    /// Its samples, with their range and matrix: those of an `nclx` box if there is one, or else the stream's.
    fn decode(&self) -> Result<(Frame, Nclx), DecodeError> {
        let decode_tile = |&tile: &u32| stream::decode(&configuration(self.file, tile)?, &self.file.item_data(tile)?);
        let (mut frames, in_streams): (Vec<Frame>, Vec<Nclx>) =
            self.tiles.iter().map(decode_tile).collect::<Result<_, _>>()?;
        let frame = match &self.grid {
            Some(grid) => heic_rs::grid::compose(grid, &frames, limits::PIXELS)?,
            None => frames.swap_remove(0),
        };
        let in_box = self.file.props(self.id)?.nclx.or(self.file.props(self.tiles[0])?.nclx);
        let mut nclx = in_box.unwrap_or(in_streams[0]);
        if nclx.matrix == MatrixCoefficients::Unspecified {
            nclx.matrix = MatrixCoefficients::Bt601;
        }
        Ok((frame, nclx))
    }
}

fn configuration<'a>(file: &Context<'a>, tile: u32) -> heic_rs::Result<HevcConfig<'a>> {
    file.props(tile)?.hvcc.ok_or(heic_rs::Error::Unsupported("it is compressed with something other than HEVC"))
}

impl From<heic_rs::Error> for DecodeError {
    fn from(error: heic_rs::Error) -> Self {
        Self::damaged(error)
    }
}

#[cfg(test)]
mod tests {
    use heic_rs::Image;
    use heic_rs::boxes::BoxIter;

    use super::*;

    #[test]
    fn a_mirror_of_zero_exchanges_top_and_bottom() {
        for (axis, expected) in [(0, [3, 4, 1, 2]), (1, [2, 1, 4, 3])] {
            let imir = [b"\0\0\0\x09imir".as_slice(), &[axis]].concat();
            let mirror = heic_rs::props::simple::parse_imir(&BoxIter::new(&imir).require(b"imir", "imir").unwrap());
            let image = Image { data: vec![1, 2, 3, 4], width: 2, height: 2, layout: PixelLayout::Gray8 };
            let transforms = [with_right_axis(&Transform::Mirror(mirror.unwrap()))];
            assert_eq!(heic_rs::transform::apply_all(image, &transforms).unwrap().data, expected);
        }
    }
}
