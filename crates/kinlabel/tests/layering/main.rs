//! Imports run one way: in the library only from the rows above a module's own, and in no crate in a circle.
//!
//! `mentions` finds the paths in a module's code, `tree` finds the file that defines what a path names, and `rows` and
//! `cycles` judge the result. `made_up` tests all that on tiny crates.
//!
//! The checker reads syntax, not types. So it does not see a method call, or a macro that is in scope without a `use`,
//! and it takes a variable for an import if the two have the same name. Code under `#[cfg(test)]` is exempt.

mod cycles;
mod made_up;
mod mentions;
mod rows;
mod tree;

use std::fs;
use std::path::Path;

use itertools::Itertools;
use walkdir::WalkDir;

use crate::rows::Rows;
use crate::tree::{Sources, Tree};

// Cargo runs a test in the folder of its crate.
const ARCHITECTURE: &str = "../../docs/architecture.md";
const CRATES: &str = "..";

#[test]
fn the_library_imports_only_from_the_rows_above() {
    let rows = Rows::from_markdown(&fs::read_to_string(ARCHITECTURE).unwrap());
    let tree = Tree::parse(&read_sources(Path::new("src")), "lib.rs");
    let faults = rows::faults(&tree, &rows);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn no_crate_has_an_import_cycle() {
    let mut faults = Vec::new();
    let folders = fs::read_dir(CRATES).unwrap().map(|entry| entry.unwrap().path());
    for folder in folders.filter(|folder| folder.join("Cargo.toml").exists()) {
        let sources = read_sources(&folder.join("src"));
        let roots = ["lib.rs", "main.rs"].into_iter().filter(|&root| sources.contains_key(root)).collect_vec();
        assert!(!roots.is_empty(), "{} has neither lib.rs nor main.rs", folder.display());
        for root in roots {
            let cycles = cycles::faults(&Tree::parse(&sources, root));
            faults.extend(cycles.iter().map(|cycle| format!("in {}, {cycle}", folder.display())));
        }
    }
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

fn read_sources(folder: &Path) -> Sources {
    let mut sources = Sources::new();
    for entry in WalkDir::new(folder) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(folder).unwrap().iter().map(|part| part.display()).join("/");
            sources.insert(name, fs::read_to_string(&path).unwrap());
        }
    }
    sources
}
