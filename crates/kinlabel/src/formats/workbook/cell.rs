//! The value of a cell as text.

use std::borrow::Cow;

use calamine::{Data, ExcelDateTime};

/// How an ISO date and time ends at midnight, which is what a date without a time is stored as.
const MIDNIGHT: &str = "T00:00:00";
const MILLISECONDS_A_DAY: f64 = 86_400_000.0;

/// What a spreadsheet shows for `value`, but with every digit of a number, and with dates as in ISO 8601.
pub fn text(value: &Data) -> Cow<'_, str> {
    match value {
        Data::String(text) => text.into(),
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::DateTime(serial) => date_or_time(serial).into(),
        Data::DateTimeIso(text) => text.trim_end_matches(MIDNIGHT).into(),
        // A whole number is written without a point, and an error by its name, such as `#N/A`.
        other => other.to_string().into(),
    }
}

/// Excel counts days, and stores a time without a date as a part of day 0.
fn date_or_time(serial: &ExcelDateTime) -> String {
    let days = serial.as_f64();
    if serial.is_duration() || days < 1.0 {
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", clock(days.abs()));
    }
    let (year, month, day, ..) = serial.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match clock(days.fract()).as_str() {
        // A time that rounds up to midnight is in the date already.
        "00:00:00" | "24:00:00" => date,
        time => format!("{date}T{time}"),
    }
}

/// Hours, minutes and seconds, with milliseconds if there are any.
fn clock(days: f64) -> String {
    let milliseconds = (days * MILLISECONDS_A_DAY).round() as u64;
    let seconds = milliseconds / 1000;
    let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match milliseconds % 1000 {
        0 => whole,
        fraction => format!("{whole}.{fraction:03}"),
    }
}
