//! Quotes part of a file in a message.

/// The most characters of a cell or a word that a message shows.
const LONGEST: usize = 50;

/// The start of `text`, which in a malformed file can be as long as the file.
pub fn excerpt(text: &str) -> String {
    text.chars().take(LONGEST).collect()
}
