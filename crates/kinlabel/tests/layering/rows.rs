//! The first rule: a top-level module imports only from the rows above its own, and `lib.rs` only re-exports.

use std::collections::{BTreeMap, BTreeSet};

use crate::mentions::Mention;
use crate::tree::{ModuleId, Target, Tree};

/// The row of each top-level module, counted from the top.
pub struct Rows(BTreeMap<String, usize>);

impl Rows {
    /// Reads the first `text` block after the heading `## Layers`. Each of its lines is a row: the names of modules
    /// with single spaces between them, then two or more spaces and a description.
    pub fn from_markdown(markdown: &str) -> Self {
        let mut lines = markdown.lines();
        lines.find(|&line| line == "## Layers").expect("there is no heading `## Layers`");
        lines.find(|&line| line == "```text").expect("there is no text block after `## Layers`");

        let mut rows = BTreeMap::new();
        for (row, line) in lines.take_while(|&line| line != "```").enumerate() {
            let names = line.split_once("  ").map_or(line, |(names, _description)| names);
            for name in names.split_whitespace() {
                let earlier = rows.insert(name.to_string(), row);
                assert!(earlier.is_none(), "`{name}` is listed twice");
            }
        }
        Self(rows)
    }
}

/// Every breach of the rule, and every difference between the `rows` and the crate's top-level modules.
pub fn faults(tree: &Tree, rows: &Rows) -> Vec<String> {
    [unmatched_names(tree, rows), items_of_root(tree), forbidden_imports(tree, rows)].concat()
}

/// The top-level module that holds a module. There is none for the root's file, with its inline modules.
fn top_level(tree: &Tree, module: ModuleId) -> Option<&str> {
    let file = &tree.modules[module].file;
    if file == tree.root_file() { None } else { file.split(['/', '.']).next() }
}

fn unmatched_names(tree: &Tree, rows: &Rows) -> Vec<String> {
    let present: BTreeSet<&str> = (0..tree.modules.len()).filter_map(|module| top_level(tree, module)).collect();
    let listed: BTreeSet<&str> = rows.0.keys().map(String::as_str).collect();
    let unlisted = present.difference(&listed).map(|name| format!("the module `{name}` is in no row"));
    let absent = listed.difference(&present).map(|name| format!("`{name}` is in a row, but is no module"));
    unlisted.chain(absent).collect()
}

fn items_of_root(tree: &Tree) -> Vec<String> {
    let root = tree.root_file();
    let names = tree.modules.iter().filter(|module| module.file == root).flat_map(|module| &module.contents.defined);
    names.map(|name| format!("{root} defines `{name}`, but may only re-export")).collect()
}

/// For each file, its first import from each module that it may not use.
fn forbidden_imports(tree: &Tree, rows: &Rows) -> Vec<String> {
    let mut faults = BTreeMap::new();
    for (module, mention) in tree.mentions() {
        let file = &tree.modules[module].file;
        let Some(own) = top_level(tree, module) else { continue };
        for other in modules_on_the_way(tree, module, mention) {
            // A module in no row is a fault already.
            let (Some(own_row), Some(other_row)) = (rows.0.get(own), rows.0.get(other)) else { continue };
            if other == own || other_row < own_row {
                continue;
            }
            let row = if other_row == own_row { "the same row" } else { "a lower row" };
            let fault = format!("{file} imports `{}` from `{other}`, in {row}", mention.path.join("::"));
            faults.entry((file, other)).or_insert(fault);
        }
    }
    faults.into_values().collect()
}

/// The top-level modules that a path leads through or to. A re-export from a lower row is an import from that row.
fn modules_on_the_way<'a>(tree: &'a Tree, from: ModuleId, mention: &Mention) -> Vec<&'a str> {
    let mut names = Vec::new();
    for length in 1..=mention.path.len() {
        if let Target::Module(module) | Target::ItemOf(module) = tree.resolve(from, &mention.path[..length]) {
            names.extend(top_level(tree, module));
        }
    }
    names
}
