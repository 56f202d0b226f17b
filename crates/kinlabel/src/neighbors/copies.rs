//! Finds identical rows.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use crate::data::{Features, Sparse};

/// The items, grouped by their features.
pub struct Copies {
    /// The first item of each group, in order.
    pub firsts: Vec<u32>,
    pub group_of: Vec<u32>,
}

struct Row<'a>(&'a [u32]);

impl Hash for Row<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // A weighted sum reads the row at the speed of memory; equality is checked in full.
        let weighted = |(bits, at): (&u32, u32)| (bits ^ (bits >> 15)).wrapping_mul(at.wrapping_mul(0x9e37_79b2) | 1);
        hasher.write_u32(kinlabel_kernels::vectorized(
            #[inline(always)]
            || self.0.iter().zip(1..).map(weighted).fold(0, u32::wrapping_add),
        ));
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Row<'_> {}

impl Copies {
    /// Each item in a group of its own.
    pub fn none(items: usize) -> Self {
        Self { firsts: (0..items as u32).collect(), group_of: (0..items as u32).collect() }
    }

    pub fn find(features: &Features) -> Self {
        let (mut groups, mut firsts) = (HashMap::with_capacity(features.items()), Vec::new());
        let group = |item: usize| {
            *groups.entry(Row(bytemuck::cast_slice(features.row(item)))).or_insert_with(|| {
                firsts.push(item as u32);
                firsts.len() as u32 - 1
            })
        };
        let group_of = (0..features.items()).map(group).collect();
        Self { firsts, group_of }
    }

    /// Turns lists of `width` firsts, one for each group, into lists of `k` for every item.
    ///
    /// An item lists the copies that follow it, in a ring, so that no copy is in thousands of lists.
    pub fn expand(&self, lists: Vec<u32>, width: usize, k: usize) -> Vec<u32> {
        if self.firsts.len() == self.group_of.len() {
            return lists;
        }
        let members = Sparse::from_entries(
            self.firsts.len(),
            self.group_of.iter().zip(0..).map(|(&group, item)| (group, item, ())),
        );
        let mut expanded = Vec::with_capacity(self.group_of.len() * k);
        for (item, &group) in (0u32..).zip(&self.group_of) {
            let ring = |group: u32| {
                let members = members.columns(group as usize);
                let (before, after) = members.split_at(members.partition_point(|&member| member < item));
                after.iter().chain(before)
            };
            let others = lists[group as usize * width..][..width].iter().map(|&first| self.group_of[first as usize]);
            expanded
                .extend(std::iter::once(group).chain(others.filter(|&other| other != group)).flat_map(ring).take(k));
        }
        expanded
    }
}
