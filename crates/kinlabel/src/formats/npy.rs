//! NumPy's format for one array.

use std::io::{self, Write};

use ndarray::{Array2, ShapeBuilder};
use npyz::{AutoSerialize, DType, Endianness, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use safetensors::Dtype;

use super::numbers;
use crate::Result;
use crate::error::{invalid, require};

/// NumPy refuses a longer header too.
pub const LONGEST_HEADER: usize = 10_000;
/// Brackets that lie deeper than this in a header take its parser very long.
const DEEPEST_BRACKETS: i32 = 5;

/// What an array's header says of it.
#[derive(Clone)]
pub struct Header(NpyHeader);

impl Header {
    /// Reads the header, and leaves the rest in `bytes`.
    ///
    /// # Errors
    /// If `bytes` do not start with one.
    pub fn parse(bytes: &mut &[u8]) -> Result<Self> {
        // `npyz` takes the memory for whatever length a header claims.
        if let Some((length, text)) = claimed_header(bytes) {
            require!(length <= LONGEST_HEADER, "the array's header claims {length} bytes; save it with numpy.save");
            let depth = deepest_brackets(&text[..length.min(text.len())]);
            require!(depth <= DEEPEST_BRACKETS, "the array has nested fields; save a plain array of numbers");
        }
        let header = NpyHeader::from_reader(bytes);
        header.map(Self).map_err(|error| invalid!("not a NumPy array ({error}); save it with numpy.save"))
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().iter().map(|&length| length as usize).collect()
    }

    pub fn is_float(&self) -> bool {
        self.element().is_ok_and(|element| element.type_char() == TypeChar::Float)
    }

    pub fn is_numeric(&self) -> bool {
        use TypeChar::{Bool, Float, Int, Uint};
        self.element().is_ok_and(|element| matches!(element.type_char(), Float | Int | Uint | Bool))
    }

    pub fn is_text(&self) -> bool {
        self.element().is_ok_and(|element| matches!(element.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr))
    }

    fn element(&self) -> Result<TypeStr> {
        require!(
            !self.0.uses_pickled_array(),
            "the array is pickled, and unpickling can run code; save it again after .astype('float32'), or \
             .astype(str) for text"
        );
        match self.0.dtype() {
            DType::Plain(element) => Ok(element),
            _ => Err(invalid!("the array has named fields; save a plain array of numbers")),
        }
    }
}

/// The length that a file claims for its header, and the bytes from there on. Version 1 has two bytes for it.
fn claimed_header(bytes: &[u8]) -> Option<(usize, &[u8])> {
    match *bytes.strip_prefix(b"\x93NUMPY")? {
        [1, _, a, b, ref rest @ ..] => Some((u16::from_le_bytes([a, b]).into(), rest)),
        [_, _, a, b, c, d, ref rest @ ..] => Some((u32::from_le_bytes([a, b, c, d]) as usize, rest)),
        _ => None,
    }
}

fn deepest_brackets(text: &[u8]) -> i32 {
    let step = |depth: &mut i32, byte: &u8| {
        *depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        Some(*depth)
    };
    text.iter().scan(0, step).max().unwrap_or(0)
}

/// An array whose values still lie in the bytes of its file.
pub struct Npy<'a> {
    header: Header,
    element: TypeStr,
    /// The values, without the header.
    pub data: &'a [u8],
}

impl<'a> Npy<'a> {
    /// Reads the header.
    ///
    /// # Errors
    /// If `bytes` are not a whole array of plain values.
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(&mut bytes)?;
        let element = header.element()?;
        let size = header.shape().into_iter().try_fold(element.num_bytes().unwrap_or(0), usize::checked_mul);
        let Some(data) = size.and_then(|size| bytes.get(..size)) else {
            return Err(invalid!("the file is too short for its shape {:?}; copy it again", header.shape()));
        };
        Ok(Self { header, element, data })
    }

    pub fn shape(&self) -> Vec<usize> {
        self.header.shape()
    }

    pub fn is_float(&self) -> bool {
        self.header.is_float()
    }

    /// Whether [`Self::data`] can serve as rows of `f32` just as it lies.
    pub fn is_native_f32(&self) -> bool {
        let is_f32 = DType::Plain(self.element.clone()) == f32::default_dtype();
        let is_aligned = bytemuck::try_cast_slice::<u8, f32>(self.data).is_ok();
        is_f32 && is_aligned && self.header.0.order() == Order::C
    }

    /// The array as a matrix in standard layout, with each value converted.
    ///
    /// # Errors
    /// If it is not a matrix of real numbers.
    pub fn matrix<T: Clone + Send>(&self, convert: impl Fn(f64) -> T + Sync) -> Result<Array2<T>> {
        let column_major = self.header.0.order() == Order::Fortran;
        let shape = matrix_shape(&self.shape())?.set_f(column_major);
        let matrix = Array2::from_shape_vec(shape, self.numbers(convert)?).map_err(|error| invalid!("{error}"))?;
        Ok(if matrix.is_standard_layout() { matrix } else { matrix.as_standard_layout().into_owned() })
    }

    /// The values in the order in which they are stored, each converted.
    ///
    /// # Errors
    /// If they are not real numbers.
    pub fn numbers<T: Send>(&self, convert: impl Fn(f64) -> T + Sync) -> Result<Vec<T>> {
        let dtype = match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Float, 2) => Dtype::F16,
            (TypeChar::Float, 4) => Dtype::F32,
            (TypeChar::Float, 8) => Dtype::F64,
            (TypeChar::Int, 1) => Dtype::I8,
            (TypeChar::Int, 2) => Dtype::I16,
            (TypeChar::Int, 4) => Dtype::I32,
            (TypeChar::Int, 8) => Dtype::I64,
            (TypeChar::Uint | TypeChar::Bool, 1) => Dtype::U8,
            (TypeChar::Uint, 2) => Dtype::U16,
            (TypeChar::Uint, 4) => Dtype::U32,
            (TypeChar::Uint, 8) => Dtype::U64,
            _ => return Err(invalid!("the array holds {}, not real numbers; save it as float32", self.element)),
        };
        let big_endian = self.element.endianness() == Endianness::Big;
        numbers::convert(self.data, dtype, big_endian, convert)
    }

    /// A vector of strings or numbers, as text.
    ///
    /// # Errors
    /// If the array is not a vector, or holds something else.
    pub fn texts(&self) -> Result<Vec<String>> {
        let shape = self.shape();
        let is_vector = shape.iter().skip(1).all(|&length| length == 1);
        require!(is_vector, "the array has shape {shape:?}; give one value for each item");
        require!(self.element.size_field() > 0, "the array's values are empty");
        let file = NpyFile::with_header(self.header.0.clone(), self.data);
        let texts = match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => file.into_vec::<String>(),
            // These may have more digits than a float holds.
            (TypeChar::Int, 8) => file.into_vec::<i64>().map(|all| all.iter().map(i64::to_string).collect()),
            (TypeChar::Uint, 8) => file.into_vec::<u64>().map(|all| all.iter().map(u64::to_string).collect()),
            _ => return self.numbers(|value| value.to_string()),
        };
        texts.map_err(|error| invalid!("the array cannot be read as text: {error}"))
    }
}

/// The rows and columns of an array. Further axes of length 1, such as pooling leaves, do not count.
///
/// # Errors
/// If the array is not a matrix.
pub fn matrix_shape(shape: &[usize]) -> Result<(usize, usize)> {
    let long_axes = shape.iter().skip(1).filter(|&&length| length != 1).count();
    require!(
        shape.len() >= 2 && long_axes <= 1,
        "the array has shape {shape:?}; reshape it to two dimensions, with a row for each item"
    );
    Ok((shape[0], shape[1..].iter().product()))
}

/// Writes the header of an array of `T`, for the values to follow.
///
/// # Errors
/// If `out` fails.
pub fn write_header<T: AutoSerialize>(out: &mut impl Write, shape: &[usize]) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let options = npyz::WriteOptions::new_header_only().dtype(T::default_dtype()).shape(&shape);
    options.writer(out).write_header_only()?;
    Ok(())
}

/// Writes an array of numbers.
///
/// # Errors
/// If `out` fails.
pub fn write<T: AutoSerialize + bytemuck::Pod>(out: &mut impl Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    write_header::<T>(out, shape)?;
    out.write_all(bytemuck::cast_slice(values))
}

/// Writes a vector of strings.
///
/// # Errors
/// If `out` fails.
pub fn write_texts(out: &mut impl Write, texts: &[String]) -> io::Result<()> {
    let longest = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
    let element = format!("<U{longest}").parse().map_err(io::Error::other)?;
    let options = npyz::WriteOptions::<str>::new().dtype(DType::Plain(element)).shape(&[texts.len() as u64]);
    let mut writer = options.writer(out).begin_nd()?;
    for text in texts {
        writer.push(text.as_str())?;
    }
    writer.finish()
}
