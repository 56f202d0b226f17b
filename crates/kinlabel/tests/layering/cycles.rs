//! The second rule: no file imports from itself by way of others.
//!
//! A `mod.rs` may declare its children and re-export their items, and they may reach each other through it. It imports
//! from a child only if its own code uses the child, and a child imports from it only what it defines.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;

use crate::mentions::Place;
use crate::tree::{Target, Tree};

/// That one file uses what another defines.
#[derive(Clone)]
struct Import<'a> {
    from: &'a str,
    to: &'a str,
    path: String,
}

/// A shortest cycle through each file that lies on one, unless an earlier cycle in the list has that file.
pub fn faults(tree: &Tree) -> Vec<String> {
    let imports = imports(tree);
    let mut reported = BTreeSet::new();
    let mut faults = Vec::new();
    for file in imports.iter().map(|import| import.from).dedup() {
        if reported.contains(file) {
            continue;
        }
        if let Some(cycle) = shortest_cycle(&imports, file) {
            reported.extend(cycle.iter().map(|import| import.from));
            let steps = cycle.iter().map(|Import { from, to, path }| format!("{from} imports `{path}` from {to}"));
            faults.push(format!("a cycle: {}", steps.format("; ")));
        }
    }
    faults
}

/// The first import from each file to each other, sorted by the files.
fn imports(tree: &Tree) -> Vec<Import<'_>> {
    let file_of = |module: usize| tree.modules[module].file.as_str();
    let is_index = |file: &str| file == tree.root_file() || file.ends_with("/mod.rs");
    let mut imports = BTreeMap::new();
    for (module, mention) in tree.mentions() {
        let from = file_of(module);
        if mention.place == Place::ReExport && is_index(from) {
            continue;
        }
        let to = match tree.resolve(module, &mention.path) {
            Target::ItemOf(owner) => file_of(owner),
            // Naming a folder says nothing yet of which of its files is used.
            Target::Module(named) if !is_index(file_of(named)) => file_of(named),
            _ => continue,
        };
        if from != to {
            imports.entry((from, to)).or_insert(Import { from, to, path: mention.path.join("::") });
        }
    }
    imports.into_values().collect()
}

/// A breadth-first search for a chain of imports from `start` back to it.
fn shortest_cycle<'a>(imports: &[Import<'a>], start: &'a str) -> Option<Vec<Import<'a>>> {
    let mut seen = BTreeSet::new();
    let mut chains: VecDeque<Vec<Import>> = VecDeque::from([Vec::new()]);
    while let Some(chain) = chains.pop_front() {
        let end = chain.last().map_or(start, |import| import.to);
        for import in imports.iter().filter(|import| import.from == end) {
            let mut longer = chain.clone();
            longer.push(import.clone());
            if import.to == start {
                return Some(longer);
            }
            if seen.insert(import.to) {
                chains.push_back(longer);
            }
        }
    }
    None
}
