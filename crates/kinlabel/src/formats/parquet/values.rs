//! What the stored values of a column mean, as numbers and as exact text.

use itertools::Itertools;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, TimestampType, Type as PhysicalType};
use parquet::data_type::{ByteArray, Decimal};
use parquet::record;
use parquet::schema::types::ColumnDescriptor;

use super::columns::Kind;

/// The most digits that a decimal has in Arrow.
const DECIMAL_DIGITS: i32 = 76;
/// The bytes in each of the groups in which a UUID is written.
const UUID_GROUPS: [usize; 5] = [4, 2, 2, 2, 6];

/// What a column can be read as.
pub(super) trait FromValue: Sized {
    fn from_single(value: f32) -> Self;
    fn from_float(value: f64) -> Self;
    fn from_integer(value: i128) -> Self;
    fn from_text(text: String) -> Self;
}

impl FromValue for f32 {
    fn from_single(value: f32) -> Self {
        value
    }

    fn from_float(value: f64) -> Self {
        value as f32
    }

    fn from_integer(value: i128) -> Self {
        value as f32
    }

    fn from_text(text: String) -> Self {
        text.parse().unwrap_or(f32::NAN)
    }
}

impl FromValue for String {
    fn from_single(value: f32) -> Self {
        value.to_string()
    }

    fn from_float(value: f64) -> Self {
        value.to_string()
    }

    fn from_integer(value: i128) -> Self {
        value.to_string()
    }

    fn from_text(text: String) -> Self {
        text
    }
}

pub(super) fn kind(column: &ColumnDescriptor) -> Kind {
    use {ConvertedType as Converted, LogicalType as Logical, PhysicalType as Physical};
    match (column.physical_type(), column.logical_type_ref(), column.converted_type()) {
        (Physical::FLOAT | Physical::DOUBLE, ..) | (_, Some(Logical::Float16), _) => Kind::Fractional,
        (.., Converted::DECIMAL) if column.type_scale() > 0 => Kind::Fractional,
        (.., Converted::DECIMAL) => Kind::Whole,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) | (_, Some(Logical::Unknown), _) => Kind::Text,
        (Physical::INT96, ..)
        | (_, Some(Logical::Time(_) | Logical::Timestamp(_)), _)
        | (.., Converted::DATE | Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS) => Kind::Time,
        _ => Kind::Whole,
    }
}

/// A value that is stored as a signed integer of 32 or 64 bits.
pub(super) fn of_integer<T: FromValue>(column: &ColumnDescriptor, value: i64) -> T {
    if let Some(LogicalType::Timestamp(kind)) = column.logical_type_ref() {
        return T::from_text(timestamp(value, kind));
    }
    match column.converted_type() {
        ConvertedType::UINT_32 => T::from_integer((value as u32).into()),
        ConvertedType::UINT_64 => T::from_integer((value as u64).into()),
        ConvertedType::DECIMAL => T::from_text(decimal(column, &value.to_be_bytes())),
        ConvertedType::DATE => T::from_text(record::Field::Date(value as i32).to_string()),
        _ => T::from_integer(value.into()),
    }
}

/// A value that is stored as bytes.
pub(super) fn of_bytes<T: FromValue>(column: &ColumnDescriptor, bytes: &[u8]) -> T {
    match (column.logical_type_ref(), bytes) {
        (Some(LogicalType::Float16), &[low, high]) => T::from_float(half::f16::from_le_bytes([low, high]).to_f64()),
        (Some(LogicalType::Uuid), _) => T::from_text(hexadecimal(bytes)),
        _ if column.converted_type() == ConvertedType::DECIMAL => T::from_text(decimal(column, bytes)),
        // Bytes of a fixed length are a hash, or a UUID from a writer that has no type for it.
        _ if column.physical_type() == PhysicalType::FIXED_LEN_BYTE_ARRAY && str::from_utf8(bytes).is_err() => {
            T::from_text(hexadecimal(bytes))
        }
        _ => T::from_text(String::from_utf8_lossy(bytes).into()),
    }
}

/// As ISO 8601, to the microsecond.
fn timestamp(value: i64, kind: &TimestampType) -> String {
    let microseconds = match kind.unit {
        TimeUnit::MILLIS => value.saturating_mul(1000),
        TimeUnit::MICROS => value,
        TimeUnit::NANOS => value.div_euclid(1000),
    };
    // Such as `2020-01-02 03:04:05.000000 +00:00`.
    let text = record::Field::TimestampMicros(microseconds).to_string();
    let local = text.trim_end_matches(" +00:00").trim_end_matches(".000000").replace(' ', "T");
    if kind.is_adjusted_to_u_t_c { local + "Z" } else { local }
}

fn decimal(column: &ColumnDescriptor, big_endian: &[u8]) -> String {
    let scale = column.type_scale().clamp(0, DECIMAL_DIGITS);
    let decimal = Decimal::from_bytes(ByteArray::from(big_endian.to_vec()), DECIMAL_DIGITS, scale);
    record::Field::Decimal(decimal).to_string().trim_end_matches('.').into()
}

/// With a UUID's hyphens, if there are as many bytes as that has.
fn hexadecimal(bytes: &[u8]) -> String {
    let mut digits = bytes.iter().map(|byte| format!("{byte:02x}"));
    if bytes.len() != UUID_GROUPS.iter().sum::<usize>() {
        return digits.collect();
    }
    UUID_GROUPS.iter().map(|&length| digits.by_ref().take(length).join("")).join("-")
}
