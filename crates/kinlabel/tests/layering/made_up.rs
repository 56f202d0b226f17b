//! The checker on a tiny crate that keeps the rules, and on copies of it with one fault each.

use crate::cycles;
use crate::rows::{self, Rows};
use crate::tree::{Sources, Tree};

const ARCHITECTURE: &str = "# Architecture

```text
images -> labels
```

## Layers

```text
data         the values
rank graph   the stages,  side by side
jobs         paths in, files out
```

```text
labels -> files
```
";

const CLEAN: [(&str, &str); 9] = [
    (
        "lib.rs",
        "mod data; mod graph; mod jobs; mod rank; pub use jobs::Job; pub mod stages { pub use crate::rank::*; }",
    ),
    ("data/mod.rs", "mod items; mod labels; mod lists; pub use self::{items::Items, labels::Labels, lists::*};"),
    ("data/items.rs", "pub struct Items; choices! { Kind { Photo } }"),
    ("data/labels.rs", "use super::Items; pub struct Labels(Items);"),
    ("data/lists.rs", "use crate::data; pub struct Lists(data::Labels);"),
    ("graph.rs", "use crate::data::Lists; pub struct Graph(Lists);"),
    ("rank.rs", "use image::image; pub fn rank() -> crate::data::Lists {}"),
    ("jobs/mod.rs", "mod classify; pub struct Job; pub use self::classify::classify;"),
    ("jobs/classify.rs", "use super::Job; pub fn classify(job: Job) { crate::stages::rank(); }"),
];

/// The faults of the clean crate once each of the `additions` is appended to its file.
fn faults(additions: &[(&str, &str)]) -> Faults {
    let mut sources = Sources::new();
    for &(file, code) in CLEAN.iter().chain(additions) {
        sources.entry(file.into()).or_default().push_str(code);
    }
    let tree = Tree::parse(&sources, "lib.rs");
    Faults { rows: rows::faults(&tree, &Rows::from_markdown(ARCHITECTURE)), cycles: cycles::faults(&tree) }
}

#[derive(Debug, Default, PartialEq)]
struct Faults {
    rows: Vec<String>,
    cycles: Vec<String>,
}

#[test]
fn the_clean_crate_passes() {
    assert_eq!(faults(&[]), Faults::default());
}

#[test]
fn an_import_from_a_lower_row_is_found_however_it_is_written() {
    let cases = [
        ("use crate::jobs::Job;", "crate::jobs::Job"),
        ("use crate::{data::Items, jobs::{self as work}};", "crate::jobs"),
        ("use crate::jobs::*;", "crate::jobs"),
        ("pub use crate::jobs::Job;", "crate::jobs::Job"),
        ("fn f() { use crate::jobs::Job; }", "crate::jobs::Job"),
        ("fn f() { crate::jobs::classify(); }", "crate::jobs::classify"),
        ("fn f(jobs: Vec<Option<super::jobs::Job>>) {}", "super::jobs::Job"),
        ("impl Graph { fn f() { let self::super::jobs::Job = g(); } }", "self::super::jobs::Job"),
        ("mod inner { use super::super::jobs::Job; }", "super::super::jobs::Job"),
        ("#[cfg(not(test))] use crate::jobs::Job;", "crate::jobs::Job"),
        ("#[cfg(any(test, fuzzing))] use crate::jobs::Job;", "crate::jobs::Job"),
        (r#"#[serde(default = "crate::jobs::classify")] struct S;"#, "crate::jobs::classify"),
    ];
    for (code, path) in cases {
        let expected = format!("graph.rs imports `{path}` from `jobs`, in a lower row");
        assert_eq!(faults(&[("graph.rs", code)]).rows, [expected], "{code}");
    }
}

#[test]
fn an_import_inside_a_macro_is_found() {
    let cases = [
        r#"fn f() { println!("{:?}", [g(crate::jobs::Job)]); }"#,
        "fn f() { vec![Vec::<crate::jobs::Job>::new(); 2]; }",
        "macro_rules! job { ($name:ident) => { let $name = $crate::jobs::Job; }; }",
        "any! { use crate::{data::Items, jobs::{Job}}; }",
        "fn f() { crate::jobs::Job!(); }",
    ];
    for code in cases {
        let expected = "graph.rs imports `crate::jobs::Job` from `jobs`, in a lower row";
        assert_eq!(faults(&[("graph.rs", code)]).rows, [expected], "{code}");
    }
}

#[test]
fn an_import_from_the_same_row_is_found() {
    let found = faults(&[("graph.rs", "use crate::rank::rank;")]);
    assert_eq!(found.rows, ["graph.rs imports `crate::rank::rank` from `rank`, in the same row"]);
}

#[test]
fn a_re_export_does_not_hide_a_row() {
    let through_the_root = faults(&[("graph.rs", "use crate::Job;")]);
    assert_eq!(through_the_root.rows, ["graph.rs imports `crate::Job` from `jobs`, in a lower row"]);

    let through_a_glob = faults(&[("graph.rs", "use crate::stages::rank;")]);
    assert_eq!(through_a_glob.rows, ["graph.rs imports `crate::stages::rank` from `rank`, in the same row"]);

    let by_a_detour =
        faults(&[("jobs/mod.rs", "pub use crate::data::Items;"), ("graph.rs", "use crate::jobs::Items;")]);
    assert_eq!(by_a_detour.rows, ["graph.rs imports `crate::jobs::Items` from `jobs`, in a lower row"]);
}

#[test]
fn the_rows_must_list_exactly_the_modules() {
    let sources = Sources::from([("lib.rs".into(), "mod cache;".into()), ("cache.rs".into(), String::new())]);
    let rows = Rows::from_markdown("## Layers\n```text\nstore  results on disk\n```");
    let found = rows::faults(&Tree::parse(&sources, "lib.rs"), &rows);
    assert_eq!(found, ["the module `cache` is in no row", "`store` is in a row, but is no module"]);
}

#[test]
fn the_root_may_only_re_export() {
    let found = faults(&[("lib.rs", "mod inline { pub fn help() {} } #[cfg(doctest)] struct Guide;")]);
    assert_eq!(found.rows, ["lib.rs defines `help`, but may only re-export"]);
}

#[test]
fn a_cycle_of_three_files_is_found_through_re_exports() {
    let found = faults(&[("data/items.rs", "fn f() { assert!(crate::data::Lists::is_empty()); }")]);
    let expected = "a cycle: data/items.rs imports `crate::data::Lists::is_empty` from data/lists.rs; \
        data/lists.rs imports `data::Labels` from data/labels.rs; \
        data/labels.rs imports `super::Items` from data/items.rs";
    assert_eq!(found, Faults { rows: vec![], cycles: vec![expected.into()] });
}

#[test]
fn a_cycle_between_a_child_and_a_mod_rs_that_uses_it_is_found() {
    let cases = [
        ("fn f() { self::classify::run(); }", "self::classify::run"),
        ("fn f() { classify(Job); }", "classify"),
        ("use self::classify::Helper;", "self::classify::Helper"),
        ("pub use self::classify::Summary; fn f(summary: Summary) {}", "Summary"),
    ];
    for (code, path) in cases {
        let expected = format!(
            "a cycle: jobs/classify.rs imports `super::Job` from jobs/mod.rs; \
            jobs/mod.rs imports `{path}` from jobs/classify.rs"
        );
        assert_eq!(faults(&[("jobs/mod.rs", code)]).cycles, [expected], "{code}");
    }
}

#[test]
fn a_cycle_through_an_item_that_a_macro_defines_is_found() {
    let found = faults(&[
        ("data/mod.rs", "mod image; pub use self::items::Kind;"),
        ("data/image.rs", "pub struct Image(super::Kind);"),
        ("data/items.rs", "use super::image::Image;"),
    ]);
    let expected = "a cycle: data/image.rs imports `super::Kind` from data/items.rs; \
        data/items.rs imports `super::image::Image` from data/image.rs";
    assert_eq!(found.cycles, [expected]);
}

#[test]
fn test_code_is_exempt() {
    let cases = [
        "#[cfg(test)] mod tests { use crate::jobs::Job; }",
        "#[cfg(test)] mod tests;",
        "#[cfg(test)] use crate::jobs::Job;",
        "#[cfg(all(unix, test))] fn f(job: crate::Job) {}",
        "impl Items { #[cfg(test)] fn f(lists: super::Lists) {} }",
    ];
    for code in cases {
        assert_eq!(faults(&[("data/items.rs", code)]), Faults::default(), "{code}");
    }
}

#[test]
fn what_only_looks_like_an_import_passes() {
    let cases = [
        ("graph.rs", "/// See [`crate::jobs::Job`].\nfn f() { println!(\"not crate::jobs::Job\"); }"),
        ("graph.rs", "use other::jobs::Job; fn f() { ::jobs::run(); }"),
        ("data/mod.rs", "pub use other::Sparse; fn f(lists: Lists) {} mod view { use super::Sparse; }"),
    ];
    for (file, code) in cases {
        assert_eq!(faults(&[(file, code)]), Faults::default(), "{code}");
    }
    let variable = ("jobs/mod.rs", "mod store; pub(super) fn f(store: bool) -> bool { store }");
    assert_eq!(faults(&[variable, ("jobs/store.rs", "use super::Job;")]), Faults::default());
}
