//! A part of a collection that one machine embeds.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::invalid;
use crate::{Error, Result};

/// One of several equal parts of a collection, written `I/N`.
///
/// Job arrays count from 0 or from 1, and both work: `N/N` is the same part as `0/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    pub(crate) fn holds(self, item: usize) -> bool {
        item % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || invalid!("the shard is {text:?}; write it as I/N, with I from 0 to N-1 or from 1 to N");
        let (index, count) = text.split_once('/').ok_or_else(malformed)?;
        let index: usize = index.parse().map_err(|_| malformed())?;
        let count: usize = count.parse().map_err(|_| malformed())?;
        if count == 0 || index > count {
            return Err(malformed());
        }
        Ok(Self { index: index % count, count })
    }
}
