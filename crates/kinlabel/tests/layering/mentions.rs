//! Finds every path in the code of one module, and the names that the module defines or imports.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item, Meta, Token, UseTree, Visibility};

/// The segments of a path, such as `["crate", "data", "Labels"]`.
pub type Path = Vec<String>;

/// A path as it is written somewhere in a module.
pub struct Mention {
    pub path: Path,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A private `use`.
    Use,
    /// A `use` with any kind of `pub`.
    ReExport,
    /// An expression, a type, a pattern, an attribute or a macro's tokens.
    Code,
}

/// What a module holds, without its child modules and its test code.
#[derive(Default)]
pub struct Contents {
    pub mentions: Vec<Mention>,
    /// The names of its own items.
    pub defined: BTreeSet<String>,
    /// The path behind each name that a `use` brings in. One in a function counts for the whole module.
    pub imported: BTreeMap<String, Path>,
    /// The paths before each `::*`.
    pub globs: Vec<Path>,
}

impl Contents {
    pub fn of(items: &[Item]) -> Self {
        let mut contents = Self::default();
        for item in items.iter().filter(|item| !is_test_only(attributes(item))) {
            contents.defined.extend(name(item).map(Ident::to_string));
            contents.visit_item(item);
        }
        contents
    }

    fn mention(&mut self, path: Path, place: Place) {
        self.mentions.push(Mention { path, place });
    }

    /// Flattens a `use` tree, of which the segments in `prefix` have been read.
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, place: Place) {
        match tree {
            UseTree::Path(step) => self.add_use(&joined(prefix, &step.ident), &step.tree, place),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree, place);
                }
            }
            UseTree::Name(leaf) => {
                let path = joined(prefix, &leaf.ident);
                self.imported.insert(path[path.len() - 1].clone(), path.clone());
                self.mention(path, place);
            }
            UseTree::Rename(leaf) => {
                let path = joined(prefix, &leaf.ident);
                self.imported.insert(leaf.rename.to_string(), path.clone());
                self.mention(path, place);
            }
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                self.mention(prefix.to_vec(), place);
            }
        }
    }

    /// Finds the paths in tokens that need not be Rust: each run of names joined by `::`.
    ///
    /// The tokens lie within the braces of `prefix::{...}`, unless the `prefix` is empty.
    fn scan(&mut self, prefix: &[String], mut cursor: Cursor) {
        while let Some((token, after_token)) = cursor.token_tree() {
            if cursor.ident().is_some() {
                cursor = self.scan_path(prefix, cursor);
                continue;
            }
            if let Some((inside, ..)) = cursor.any_group() {
                self.scan(&[], inside);
            } else if let Some(path) = quoted_path(&token.to_string()) {
                self.mention(path, Place::Code);
            }
            cursor = after_token;
        }
    }

    /// Reads the path that starts at `cursor`, and returns what follows it.
    fn scan_path<'a>(&mut self, prefix: &[String], mut cursor: Cursor<'a>) -> Cursor<'a> {
        let mut path = prefix.to_vec();
        while let Some((segment, after_segment)) = cursor.ident() {
            path = joined(&path, &segment);
            let Some(after_colons) = skip_colons(after_segment) else {
                cursor = after_segment;
                break;
            };
            if let Some((inside, ..)) = after_colons.any_group() {
                self.scan(&path, inside);
            }
            cursor = after_colons;
        }
        self.mention(path, Place::Code);
        cursor
    }
}

impl Visit<'_> for Contents {
    fn visit_item(&mut self, item: &Item) {
        let is_child_module = matches!(item, Item::Mod(_));
        if !is_child_module && !is_test_only(attributes(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test_only(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if !is_test_only(&field.attrs) {
            visit::visit_field(self, field);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let place = if matches!(item.vis, Visibility::Inherited) { Place::Use } else { Place::ReExport };
        // A leading `::` names another crate.
        if item.leading_colon.is_none() {
            self.add_use(&[], &item.tree, place);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect(), Place::Code);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.visit_path(&invocation.path);
        self.scan(&[], TokenBuffer::new2(invocation.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.scan(&[], TokenBuffer::new2(list.tokens.clone()).begin());
    }
}

/// `prefix::segment`. In `use a::{self}`, the `self` adds nothing.
fn joined(prefix: &[String], segment: &Ident) -> Path {
    let mut path = prefix.to_vec();
    if segment != "self" || prefix.is_empty() {
        path.push(segment.to_string());
    }
    path
}

/// What follows the `::` at `cursor`, if there is one.
fn skip_colons(cursor: Cursor) -> Option<Cursor> {
    let (first, cursor) = cursor.punct()?;
    let (second, cursor) = cursor.punct()?;
    let is_pair = first.as_char() == ':' && second.as_char() == ':';
    is_pair.then_some(cursor)
}

/// The path in a string such as that of `#[serde(with = "crate::data::automatic")]`.
fn quoted_path(token: &str) -> Option<Path> {
    let text = token.strip_prefix('"')?.strip_suffix('"')?;
    let is_path = ["crate::", "super::", "self::"].iter().any(|start| text.starts_with(start));
    is_path.then(|| text.split("::").map(String::from).collect())
}

/// Whether the `attributes` leave their item out of everything but tests.
pub fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|attribute| needs_test(&attribute.parse_args().unwrap()))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(name) => name.is_ident("test") || name.is_ident("doctest"),
        Meta::List(list) if list.path.is_ident("all") => {
            let conditions = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap();
            conditions.iter().any(needs_test)
        }
        _ => false,
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Union(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// The name that an item other than a module defines.
fn name(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}
