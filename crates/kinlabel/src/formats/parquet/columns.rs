//! The values that pass to and from a Parquet file.

/// What a file's schema says of one column.
pub struct Field {
    pub name: String,
    /// If a row holds a list and not one value, the mean length of the lists.
    pub list_length: Option<usize>,
    pub kind: Kind,
    /// Whether it is the index of a pandas DataFrame, or one level of that.
    pub is_index: bool,
}

/// The type of a column's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Integers or booleans.
    Whole,
    /// Numbers of a type that can hold fractions.
    Fractional,
    /// Dates or times.
    Time,
    Text,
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
