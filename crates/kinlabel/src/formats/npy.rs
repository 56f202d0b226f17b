//! NumPy's array format.

use std::io::{self, Write};

use ndarray::{Array2, ShapeBuilder};
use npyz::{AutoSerialize, DType, Endianness, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use safetensors::Dtype;

use crate::Result;
use crate::error::{invalid, require};
use crate::formats::numbers;

pub struct Npy<'a> {
    header: NpyHeader,
    element: TypeStr,
    pub data: &'a [u8],
}

impl<'a> Npy<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self> {
        let header = NpyHeader::from_reader(&mut bytes);
        let header = header.map_err(|error| invalid!("not a NumPy array ({error}); save it with numpy.save"))?;
        require!(
            !header.uses_pickled_array(),
            "the array is pickled, and unpickling can run code; save it again after .astype('float32'), or \
             .astype(str) for text"
        );
        let DType::Plain(element) = header.dtype() else {
            return Err(invalid!("the array has named fields; save a plain array of numbers"));
        };
        let size =
            header.shape().iter().try_fold(element.num_bytes().unwrap_or(0), |size, &n| size.checked_mul(n as usize));
        let data = size.and_then(|size| bytes.get(..size));
        let data =
            data.ok_or_else(|| invalid!("the file is too short for its shape {:?}; copy it again", header.shape()))?;
        Ok(Self { header, element, data })
    }

    pub fn shape(&self) -> Vec<usize> {
        self.header.shape().iter().map(|&size| size as usize).collect()
    }

    pub fn is_float(&self) -> bool {
        self.element.type_char() == TypeChar::Float
    }

    pub fn is_text(&self) -> bool {
        matches!(self.element.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr)
    }

    /// Whether the data can serve as rows of `f32` just as it lies.
    pub fn is_native(&self) -> bool {
        DType::Plain(self.element.clone()) == f32::default_dtype()
            && self.header.order() == Order::C
            && bytemuck::try_cast_slice::<u8, f32>(self.data).is_ok()
    }

    /// The array as a matrix in standard layout.
    pub fn matrix<T: Clone + Send>(&self, to: impl Fn(f64) -> T + Sync) -> Result<Array2<T>> {
        let shape = matrix_shape(&self.shape())?.set_f(self.header.order() == Order::Fortran);
        let matrix = Array2::from_shape_vec(shape, self.numbers(to)?).map_err(|error| invalid!("{error}"))?;
        Ok(if matrix.is_standard_layout() { matrix } else { matrix.as_standard_layout().into_owned() })
    }

    fn numbers<T: Send>(&self, to: impl Fn(f64) -> T + Sync) -> Result<Vec<T>> {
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
        numbers::convert(self.data, dtype, self.element.endianness() == Endianness::Big, to)
    }

    /// A vector of names or numbers, as text.
    pub fn texts(&self) -> Result<Vec<String>> {
        let shape = self.shape();
        require!(
            shape.iter().skip(1).all(|&size| size == 1),
            "the array has shape {shape:?}; give one value for each item"
        );
        require!(self.element.size_field() > 0, "the array's values are empty");
        let file = NpyFile::with_header(self.header.clone(), self.data);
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

/// Rows and columns of an array, whose further axes of size 1 (as pooling leaves them) do not count.
pub fn matrix_shape(shape: &[usize]) -> Result<(usize, usize)> {
    require!(
        shape.len() >= 2 && shape[1..].iter().filter(|&&size| size != 1).count() <= 1,
        "the array has shape {shape:?}; reshape it to two dimensions, with a row for each item"
    );
    Ok((shape[0], shape[1..].iter().product()))
}

/// The header of an array of `T`, for the values to follow.
pub fn write_header<T: AutoSerialize>(out: &mut impl Write, shape: &[usize]) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    npyz::WriteOptions::new_header_only()
        .dtype(T::default_dtype())
        .shape(&shape)
        .writer(out)
        .write_header_only()
        .map(drop)
}

pub fn write<T: AutoSerialize + bytemuck::Pod>(out: &mut impl Write, shape: &[usize], values: &[T]) -> io::Result<()> {
    write_header::<T>(out, shape)?;
    out.write_all(bytemuck::cast_slice(values))
}

/// Writes a vector of text.
pub fn write_texts(out: &mut impl Write, texts: &[String]) -> io::Result<()> {
    let longest = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
    let dtype = DType::Plain(format!("<U{longest}").parse().map_err(io::Error::other)?);
    let mut writer =
        npyz::WriteOptions::<str>::new().dtype(dtype).shape(&[texts.len() as u64]).writer(out).begin_nd()?;
    texts.iter().try_for_each(|text| writer.push(text.as_str()))?;
    writer.finish()
}
