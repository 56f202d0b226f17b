//! A part of a collection that one machine embeds.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::invalid;
use crate::{Error, Result};

/// One of several equal parts of a collection, written `I/N`.
///
/// Job arrays count from 0 or from 1, and both work: `N/N` is the same part as `0/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

/// A shard as it was stored or typed.
#[derive(Deserialize)]
struct Unchecked {
    index: usize,
    count: usize,
}

impl TryFrom<Unchecked> for Shard {
    type Error = Error;

    fn try_from(Unchecked { index, count }: Unchecked) -> Result<Self> {
        if count == 0 || index > count {
            return Err(malformed(&format!("{index}/{count}")));
        }
        Ok(Self { index: index % count, count })
    }
}

impl Shard {
    pub(crate) fn holds(self, item: usize) -> bool {
        item % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').ok_or_else(|| malformed(text))?;
        let index = index.parse().map_err(|_| malformed(text))?;
        let count = count.parse().map_err(|_| malformed(text))?;
        Unchecked { index, count }.try_into()
    }
}

fn malformed(text: &str) -> Error {
    invalid!("the shard is {text:?}; write it as I/N, with I from 0 to N-1 or from 1 to N")
}
