//! Which items belong to one site, patient or batch. Users call these groups; the code says sites, since groups are also
//! what no label reaches.

use itertools::Itertools;

/// The site of some of the items.
#[derive(Clone, Debug)]
pub struct Sites {
    /// In byte order.
    names: Vec<String>,
    of_item: Vec<Option<u32>>,
}

impl Sites {
    /// Takes the name of each item's site, if that is known.
    pub fn new(cells: &[Option<&str>]) -> Self {
        let names = cells.iter().flatten().copied().unique().sorted().collect_vec();
        let number = |name: &str| names.partition_point(|&other| other < name) as u32;
        Self {
            of_item: cells.iter().map(|cell| cell.map(number)).collect(),
            names: names.into_iter().map(String::from).collect(),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn of(&self, item: usize) -> Option<usize> {
        self.of_item[item].map(|site| site as usize)
    }

    /// The sites of the given items alone.
    pub fn select(&self, items: &[usize]) -> Self {
        Self { names: self.names.clone(), of_item: items.iter().map(|&item| self.of_item[item]).collect() }
    }
}
