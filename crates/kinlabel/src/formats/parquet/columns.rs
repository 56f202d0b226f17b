//! The values that pass to and from a Parquet file.

/// What a file's schema says of one column.
pub struct Field {
    pub name: String,
    /// Whether a row holds a list, and not one value.
    pub is_list: bool,
    /// Whether the values are plain numbers or booleans, as dates and decimals are not.
    pub is_numeric: bool,
    /// Whether the values are stored in a type that can hold fractions.
    pub is_fractional: bool,
}

/// Rows of `width` numbers, one after another.
pub struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

/// A column to write.
pub struct Column<'a> {
    pub name: &'a str,
    pub values: Values<'a>,
}

/// A value for each row; `None` is written as null.
pub enum Values<'a> {
    Text(Vec<Option<&'a str>>),
    Floats(Vec<Option<f32>>),
    /// A list of `width` values for each row.
    Lists {
        values: &'a [f32],
        width: usize,
    },
}
