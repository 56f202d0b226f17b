//! The texts that stand for a class or a phrase. The mean of their features is steadier than those of any one.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::data::Classes;

/// The number of texts for each class or phrase.
pub const EACH: usize = 3;

/// The bare phrase is among them, since it suits any language and any kind of picture.
pub fn of_phrase(phrase: &str) -> [String; EACH] {
    let phrase = tidied(phrase);
    let phrase = phrase.trim_end_matches('.');
    [phrase.into(), format!("this is a photo of {phrase}."), format!("a photo of a {phrase}.")]
}

/// Those of each class in turn. A description counts for more than a name, which may be only a code.
pub fn of_classes(classes: &Classes) -> Vec<String> {
    let of_class = |(class, name): (usize, &String)| {
        let name = in_words(name);
        let Some(description) = classes.description(class) else { return of_phrase(&name) };
        let [bare, sentence, _] = of_phrase(description);
        [bare, sentence, tidied(&format!("{name}, {description}"))]
    };
    classes.names().iter().enumerate().flat_map(of_class).collect()
}

/// A name such as `012.Red_fox` or `RedFox`, as it would stand in a sentence.
fn in_words(name: &str) -> String {
    let after_digits = name.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let after_number = after_digits.strip_prefix(['.', '_']).map(str::trim_start);
    let name = after_number.filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(name);
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && words.ends_with(char::is_lowercase) {
            words.push(' ');
        }
        words.push(if letter == '_' { ' ' } else { letter });
    }
    words
}

/// A tokenizer tells apart what a reader cannot: the kinds of space, and the two ways to write an accent.
fn tidied(text: &str) -> String {
    text.split_whitespace().join(" ").nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_folders_become_words() {
        let cases = [
            ("012.Red_fox", "Red fox"),
            ("3_rust", "rust"),
            ("AnnualCrop", "Annual Crop"),
            ("Tomato___late_blight", "Tomato late blight"),
            ("737-800", "737-800"),
            ("1.5 litres", "1.5 litres"),
            ("3D printer", "3D printer"),
            ("e\u{301}rable\u{a0}rouge", "\u{e9}rable rouge"),
            ("t-shirt", "t-shirt"),
            ("狐狸", "狐狸"),
        ];
        for (name, words) in cases {
            assert_eq!(tidied(&in_words(name)), words);
        }
    }

    #[test]
    fn a_description_takes_the_place_of_a_name() {
        let classes = Classes::described([("c1", "a red fox."), ("hare", " ")]).unwrap();
        let of_fox = ["a red fox", "this is a photo of a red fox.", "c1, a red fox."];
        assert_eq!(of_classes(&classes), [of_fox, ["hare", "this is a photo of hare.", "a photo of a hare."]].concat());
    }
}
