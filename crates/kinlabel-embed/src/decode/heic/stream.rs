//! Decodes one HEVC stream of a HEIC file.
//!
//! This is `hpvcd`'s work. The decoder in `heic_rs` fails on 4:2:2, which cameras write as `.HIF`, and on 4:4:4, and it
//! discards what a stream says of its colours.

use heic_rs::hevc::Frame;
use heic_rs::props::hvcc::HevcConfig;
use heic_rs::{ChromaFormat, MatrixCoefficients, Nclx, Range};
use hpvcd::{SampleBuf, VideoDecoder, VideoFrame};

use crate::decode::error::DecodeError;

const START_CODE: [u8; 4] = [0, 0, 0, 1];

/// The picture in `data`, and the range and matrix that the stream gives for it.
pub fn decode(configuration: &HevcConfig, data: &[u8]) -> Result<(Frame, Nclx), DecodeError> {
    let mut stream = Vec::new();
    for unit in [configuration.parameter_sets(), configuration.split_nals(data)?].concat() {
        stream.extend(START_CODE);
        stream.extend(unit);
    }
    // Other threads have images of their own. On one thread, the decoder also shares no buffers by `unsafe` code.
    let pictures = VideoDecoder::with_threads(1).decode(&stream).map_err(DecodeError::damaged)?;
    let picture = pictures.first().ok_or_else(|| DecodeError::damaged("its stream holds no picture"))?;
    let colour = picture.color();
    let nclx = Nclx {
        matrix: MatrixCoefficients::from_code(colour.matrix as u16),
        range: if colour.full_range { Range::Full } else { Range::Limited },
        ..Nclx::default()
    };
    Ok((to_frame(picture), nclx))
}

fn to_frame(picture: &VideoFrame) -> Frame {
    let planes = picture.to_yuv();
    let widen = |samples| match samples {
        SampleBuf::U8(bytes) => bytes.into_iter().map(u16::from).collect(),
        SampleBuf::U16(wide) => wide,
    };
    Frame {
        width: planes.width as u32,
        height: planes.height as u32,
        bit_depth: planes.bit_depth,
        chroma: match planes.chroma {
            hpvcd::ChromaFormat::Monochrome => ChromaFormat::Monochrome,
            hpvcd::ChromaFormat::Yuv420 => ChromaFormat::Yuv420,
            hpvcd::ChromaFormat::Yuv422 => ChromaFormat::Yuv422,
            hpvcd::ChromaFormat::Yuv444 => ChromaFormat::Yuv444,
        },
        y: widen(planes.y),
        cb: widen(planes.cb),
        cr: widen(planes.cr),
        y_stride: planes.width as u32,
        c_stride: planes.chroma_width as u32,
    }
}
