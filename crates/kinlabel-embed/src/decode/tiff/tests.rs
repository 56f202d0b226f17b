//! TIFF files that the tests write tag by tag, against the pixels that they should give.

use tiff::tags::Tag;

use super::*;

const WHITE_IS_ZERO: u16 = 0;
const GREY: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const UNSPECIFIED: u16 = 0;
const PREMULTIPLIED_ALPHA: u16 = 1;
const ALPHA: u16 = 2;

/// An uncompressed page. Each tag has its type, its count and its bytes.
#[derive(Clone)]
struct TestPage {
    tags: Vec<(Tag, u16, usize, Vec<u8>)>,
    chunks: Vec<Vec<u8>>,
}

impl TestPage {
    /// One row of pixels, with this many 8-bit samples each.
    fn row(photometric: u16, samples_per_pixel: u16, samples: &[u8]) -> Self {
        Self { tags: Vec::new(), chunks: vec![samples.into()] }
            .with(Tag::ImageWidth, &[samples.len() as u16 / samples_per_pixel])
            .with(Tag::ImageLength, &[1])
            .with(Tag::BitsPerSample, &[8])
            .with(Tag::PhotometricInterpretation, &[photometric])
            .with(Tag::SamplesPerPixel, &[samples_per_pixel])
    }

    fn deep_row(photometric: u16, samples_per_pixel: u16, samples: &[u16]) -> Self {
        Self::row(photometric, samples_per_pixel, &bytes_of(samples))
            .with(Tag::ImageWidth, &[samples.len() as u16 / samples_per_pixel])
            .with(Tag::BitsPerSample, &[16])
    }

    fn with(self, tag: Tag, values: &[u16]) -> Self {
        self.with_bytes(tag, 3, values.len(), bytes_of(values))
    }

    fn with_text(self, tag: Tag, text: &str) -> Self {
        self.with_bytes(tag, 2, text.len() + 1, format!("{text}\0").into())
    }

    fn with_bytes(mut self, tag: Tag, kind: u16, count: usize, bytes: Vec<u8>) -> Self {
        self.tags.retain(|(other, ..)| *other != tag);
        self.tags.push((tag, kind, count, bytes));
        self
    }

    /// Appends the page to `file`, and returns where it starts. Its link to the next page comes last.
    fn write(&self, file: &mut Vec<u8>) -> u32 {
        let mut append = |bytes: &[u8]| {
            file.extend(bytes);
            (file.len() - bytes.len()) as u32
        };
        let offsets: Vec<u16> = self.chunks.iter().map(|chunk| append(chunk) as u16).collect();
        let lengths: Vec<u16> = self.chunks.iter().map(|chunk| chunk.len() as u16).collect();
        let page = if self.tags.iter().any(|(tag, ..)| *tag == Tag::TileWidth) {
            self.clone().with(Tag::TileOffsets, &offsets).with(Tag::TileByteCounts, &lengths)
        } else {
            self.clone().with(Tag::StripOffsets, &offsets).with(Tag::StripByteCounts, &lengths)
        };
        let mut directory = bytes_of(&[page.tags.len() as u16]);
        for (tag, kind, count, mut bytes) in page.tags {
            if bytes.len() > 4 {
                bytes = append(&bytes).to_le_bytes().into();
            }
            bytes.resize(4, 0);
            directory.extend(bytes_of(&[tag.to_u16(), kind, count as u16, 0]));
            directory.extend(bytes);
        }
        directory.extend([0; 4]);
        append(&directory)
    }
}

fn bytes_of(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn file_of(pages: &[TestPage]) -> Vec<u8> {
    let mut file = b"II*\0\0\0\0\0".to_vec();
    for page in pages {
        let link = file.len() - 4;
        let start = page.write(&mut file);
        file[link..link + 4].copy_from_slice(&start.to_le_bytes());
    }
    file
}

/// The pixels and the notes.
fn read(pages: &[TestPage]) -> (Vec<[u8; 3]>, Vec<Note>) {
    let picture = decode(&file_of(pages), &mut Reservation::default()).unwrap();
    (picture.pixels.pixels().map(|pixel| pixel.0).collect(), picture.notes)
}

fn pixels(page: TestPage) -> Vec<[u8; 3]> {
    read(&[page]).0
}

fn greys(values: &[u8]) -> Vec<[u8; 3]> {
    values.iter().map(|&value| [value; 3]).collect()
}

/// Pages of one pixel each, with the values 1, 2 and so on.
fn numbered_pages(count: u8, description: &str) -> Vec<TestPage> {
    (1..=count).map(|value| TestPage::row(GREY, 1, &[value]).with_text(Tag::ImageDescription, description)).collect()
}

#[test]
fn twelve_bits_with_alpha_are_as_bright_as_without() {
    for opaque in [4095, 65535] {
        let page = TestPage::deep_row(RGB, 4, &[4095, 2048, 0, opaque, 0, 0, 0, 0]).with(Tag::ExtraSamples, &[ALPHA]);
        assert_eq!(pixels(page), [[255, 128, 0], [255; 3]]);
    }
}

#[test]
fn a_second_sample_is_alpha_only_if_the_file_says_so() {
    let page = |kind| TestPage::row(GREY, 2, &[90, 0, 40, 155]).with(Tag::ExtraSamples, &[kind]);
    assert_eq!(read(&[page(UNSPECIFIED)]), (greys(&[90, 40]), vec![Note::MoreChannels]));
    assert_eq!(pixels(page(ALPHA)), greys(&[255, 124]));
    assert_eq!(pixels(page(PREMULTIPLIED_ALPHA)), greys(&[255, 140]));
}

#[test]
fn each_of_three_bands_has_its_own_scale() {
    let page = TestPage::deep_row(GREY, 3, &[0, 0, 5000, 1023, 65535, 5100]);
    assert_eq!(pixels(page), [[0; 3], [255; 3]]);
}

#[test]
fn a_fourth_band_is_left_out_with_a_note_even_under_a_predictor() {
    let differences = TestPage::row(RGB, 4, &[10, 20, 30, 0, 1, 2, 3, 4]).with(Tag::Predictor, &[2]);
    let page = differences.with(Tag::ExtraSamples, &[UNSPECIFIED]);
    assert_eq!(read(&[page]), (vec![[10, 20, 30], [11, 22, 33]], vec![Note::MoreChannels]));
}

#[test]
fn the_declared_no_data_value_is_black_and_sets_no_range() {
    let page = TestPage::deep_row(GREY, 1, &[9999, 9999, 1000, 1020, 1100]).with_text(Tag::GdalNodata, "9999");
    assert_eq!(pixels(page), greys(&[0, 0, 0, 51, 255]));
}

#[test]
fn a_thumbnail_is_passed_over_whether_or_not_it_is_marked() {
    let picture = TestPage::row(GREY, 1, &[7; 8]);
    let small = TestPage::row(GREY, 1, &[1]);
    let marked = TestPage::row(GREY, 1, &[1; 6]).with(Tag::NewSubfileType, &[1]);
    for thumbnail in [small, marked] {
        assert_eq!(read(&[thumbnail, picture.clone()]), (greys(&[7; 8]), vec![]));
    }
}

#[test]
fn channels_on_pages_become_colours() {
    assert_eq!(read(&numbered_pages(2, "ImageJ=1.54f\nimages=2\nchannels=2\n")), (vec![[1, 2, 0]], vec![]));
    let both_notes = vec![Note::Stack, Note::MoreChannels];
    assert_eq!(read(&numbered_pages(8, "ImageJ=1.54f\nchannels=4\nslices=2\n")), (vec![[1, 2, 3]], both_notes));

    let ome = r#"<OME><Pixels PhysicalSizeZ="9" DimensionOrder="XYZCT" SizeC="3" SizeT="1" SizeZ="2">"#;
    assert_eq!(read(&numbered_pages(6, ome)), (vec![[1, 3, 5]], vec![Note::Stack]));
    assert_eq!(read(&numbered_pages(2, ome)), (greys(&[1]), vec![Note::Stack]));
}

#[test]
fn a_stack_gives_its_first_page_and_a_note() {
    assert_eq!(read(&numbered_pages(3, "ImageJ=1.54f\nslices=3\n")), (greys(&[1]), vec![Note::Stack]));
}

#[test]
fn a_page_that_links_to_itself_counts_once() {
    let mut file = file_of(&numbered_pages(2, ""));
    let link = file.len() - 4;
    file.copy_within(4..8, link);
    assert_eq!(File::open(&file).unwrap().pictures().unwrap().len(), 2);
}

#[test]
fn palettes_and_packed_samples_are_read() {
    let palette = TestPage::row(PALETTE, 1, &[0b0100_0000]).with(Tag::ColorMap, &[0xFFFF, 0, 0, 0x8000, 0, 0x1000]);
    assert_eq!(pixels(palette.with(Tag::BitsPerSample, &[1]).with(Tag::ImageWidth, &[2])), [[255, 0, 0], [0, 128, 16]]);
    let packed = |photometric, bits| {
        let page = TestPage::row(photometric, 1, &[0xFF, 0xF0, 0x00, 0x80, 0x00]);
        pixels(page.with(Tag::BitsPerSample, &[bits]).with(Tag::ImageWidth, &[3]))
    };
    assert_eq!(packed(GREY, 12), greys(&[255, 0, 128]));
    assert_eq!(packed(WHITE_IS_ZERO, 4), greys(&[0; 3]));
}

#[test]
fn planes_of_tiles_that_overhang_stay_apart() {
    let tiled = TestPage::row(RGB, 3, &[0; 6]).with(Tag::TileWidth, &[16]).with(Tag::TileLength, &[16]);
    let chunks = [10, 20, 30].map(|value| vec![value; 256]).into();
    assert_eq!(pixels(TestPage { chunks, ..tiled.with(Tag::PlanarConfiguration, &[2]) }), [[10, 20, 30]; 2]);
}

#[test]
fn a_page_that_claims_a_huge_size_is_refused() {
    let page = TestPage::row(GREY, 1, &[0]).with(Tag::ImageWidth, &[60_000]).with(Tag::ImageLength, &[60_000]);
    let error = decode(&file_of(&[page]), &mut Reservation::default()).err();
    assert_eq!(error, Some(DecodeError::TooManyPixels { width: 60_000, height: 60_000 }));
}
