//! Finds identical rows.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use kinlabel_kernels::vectorized;

use crate::data::{Features, Sparse};

/// The items, in groups whose features are the same bit for bit.
pub struct Copies {
    /// The first item of each group, in increasing order.
    pub firsts: Vec<u32>,
    /// Each item's group, as an index into `firsts`.
    pub group_of: Vec<u32>,
}

impl Copies {
    /// Groups the rows of `features`.
    pub fn find(features: &Features) -> Self {
        let mut groups = HashMap::with_capacity(features.items());
        let mut firsts = Vec::new();
        let mut group_of = Vec::with_capacity(features.items());
        for item in 0..features.items() {
            let row = RowBits(bytemuck::cast_slice(features.row(item)));
            let new_group = firsts.len() as u32;
            let group = *groups.entry(row).or_insert(new_group);
            if group == new_group {
                firsts.push(item as u32);
            }
            group_of.push(group);
        }
        Self { firsts, group_of }
    }

    /// Turns lists of `width` firsts, one list for each group, into lists of `k` for every item.
    ///
    /// An item lists its own group, then the groups in that group's list. Within each it begins at its own id and
    /// wraps round, so that no copy is in thousands of lists.
    pub fn expand(&self, lists: Vec<u32>, width: usize, k: usize) -> Vec<u32> {
        let items = self.group_of.len();
        if self.firsts.len() == items {
            return lists;
        }
        let entries = self.group_of.iter().zip(0..).map(|(&group, item)| (group, item, ()));
        let members = Sparse::from_entries(self.firsts.len(), entries);

        let mut expanded = Vec::with_capacity(items * k);
        for (item, &own_group) in (0u32..).zip(&self.group_of) {
            let list = &lists[own_group as usize * width..][..width];
            let listed_groups = list.iter().map(|&first| self.group_of[first as usize]);
            let groups = std::iter::once(own_group).chain(listed_groups.filter(|&group| group != own_group));
            let neighbors = groups.flat_map(|group| rotated(members.columns(group as usize), item));
            expanded.extend(neighbors.take(k));
        }
        expanded
    }
}

/// The ids from `start` up, then those below it.
fn rotated(sorted_ids: &[u32], start: u32) -> impl Iterator<Item = &u32> {
    let (below, from_start) = sorted_ids.split_at(sorted_ids.partition_point(|&id| id < start));
    from_start.iter().chain(below)
}

/// A row of features as the key of a hash map.
#[derive(PartialEq, Eq)]
struct RowBits<'a>(&'a [u32]);

impl Hash for RowBits<'_> {
    /// A weighted sum reads the row at the speed of memory. Equality is then checked in full.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let checksum = vectorized(
            #[inline(always)]
            || self.0.iter().zip(1..).map(|(&bits, position)| weighted(bits, position)).fold(0, u32::wrapping_add),
        );
        hasher.write_u32(checksum);
    }
}

/// One value's term in the checksum of a row.
#[inline(always)]
fn weighted(bits: u32, position: u32) -> u32 {
    /// About 2^32 over the golden ratio, which spreads the weights of consecutive positions.
    const WEIGHT_STEP: u32 = 0x9e37_79b2;
    // A round number differs from another only in its high bits, which a product would mostly push out.
    let mixed = bits ^ (bits >> 15);
    let odd_weight = position.wrapping_mul(WEIGHT_STEP) | 1;
    mixed.wrapping_mul(odd_weight)
}
