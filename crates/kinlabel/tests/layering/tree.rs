//! The modules of a crate, and what a path in one of them names.

use std::collections::BTreeMap;

use syn::Item;

use crate::mentions::{Contents, Mention, Place, is_test_only};

/// The text of each file, by its path below `src/`, such as `data/mod.rs`.
pub type Sources = BTreeMap<String, String>;

/// An index into [`Tree::modules`].
pub type ModuleId = usize;
const ROOT: ModuleId = 0;

pub struct Module {
    /// An inline module has the file of its parent.
    pub file: String,
    pub contents: Contents,
    parent: Option<ModuleId>,
    children: BTreeMap<String, ModuleId>,
}

/// What a path names.
#[derive(Clone, Copy)]
pub enum Target {
    Module(ModuleId),
    /// An item that this module defines, or a part of one.
    ItemOf(ModuleId),
    /// Something outside the crate's modules: another crate's item, or a variable.
    Other,
}

/// The modules that a crate's root declares, directly or not, other than for tests.
pub struct Tree {
    pub modules: Vec<Module>,
}

impl Tree {
    /// `root` is `lib.rs` or `main.rs`.
    pub fn parse(sources: &Sources, root: &str) -> Self {
        let mut tree = Self { modules: Vec::new() };
        tree.add_module(sources, root, "", None, &parse_file(sources, root));
        tree
    }

    /// Adds the module that has these `items`, and its descendants, whose files lie in `folder`.
    fn add_module(
        &mut self,
        sources: &Sources,
        file: &str,
        folder: &str,
        parent: Option<ModuleId>,
        items: &[Item],
    ) -> ModuleId {
        let id = self.modules.len();
        self.modules.push(Module {
            file: file.into(),
            contents: Contents::of(items),
            parent,
            children: BTreeMap::new(),
        });
        for item in items {
            let Item::Mod(declaration) = item else { continue };
            if is_test_only(&declaration.attrs) {
                continue;
            }
            let name = declaration.ident.to_string();
            let child_folder = format!("{folder}{name}/");
            let child = if let Some((_, inline_items)) = &declaration.content {
                self.add_module(sources, file, &child_folder, Some(id), inline_items)
            } else {
                let child_file = file_of_module(sources, folder, &name);
                self.add_module(sources, &child_file, &child_folder, Some(id), &parse_file(sources, &child_file))
            };
            self.modules[id].children.insert(name, child);
        }
        id
    }

    pub fn root_file(&self) -> &str {
        &self.modules[ROOT].file
    }

    /// Every path in the crate that may be an import, with the module in which it is written.
    pub fn mentions(&self) -> Vec<(ModuleId, &Mention)> {
        let mut mentions = Vec::new();
        for (id, module) in self.modules.iter().enumerate() {
            for mention in &module.contents.mentions {
                if !self.only_resembles_a_module(id, mention) {
                    mentions.push((id, mention));
                }
            }
        }
        mentions
    }

    /// Code cannot name a module on its own. So a lone name that seems to is `self`, a `pub(super)` or a variable,
    /// unless it was imported, as the function in `pub use self::rank::rank` is.
    fn only_resembles_a_module(&self, id: ModuleId, mention: &Mention) -> bool {
        let [name] = &mention.path[..] else { return false };
        if mention.place != Place::Code || self.modules[id].contents.imported.contains_key(name) {
            return false;
        }
        matches!(self.resolve(id, &mention.path), Target::Module(_))
    }

    /// What `path` names when it is written in the module `from`, with every re-export followed.
    pub fn resolve(&self, from: ModuleId, path: &[String]) -> Target {
        Resolver { tree: self, pending: Vec::new() }.resolve(from, path)
    }
}

fn file_of_module(sources: &Sources, folder: &str, name: &str) -> String {
    let single_file = format!("{folder}{name}.rs");
    if sources.contains_key(&single_file) { single_file } else { format!("{folder}{name}/mod.rs") }
}

fn parse_file(sources: &Sources, file: &str) -> Vec<Item> {
    let text = sources.get(file).unwrap_or_else(|| panic!("there is no {file}"));
    let parsed = syn::parse_file(text).unwrap_or_else(|error| panic!("cannot parse {file}: {error}"));
    if is_test_only(&parsed.attrs) { Vec::new() } else { parsed.items }
}

struct Resolver<'a> {
    tree: &'a Tree,
    /// The names that are being looked up, and where. Imports can lead back to one, as `use image::image` does.
    pending: Vec<(ModuleId, &'a str)>,
}

impl<'a> Resolver<'a> {
    fn resolve(&mut self, from: ModuleId, path: &'a [String]) -> Target {
        let mut target = self.look_up(from, &path[0]).unwrap_or(Target::Other);
        for segment in &path[1..] {
            let Target::Module(module) = target else { break };
            // The code compiles, so a name that is not found must be one that a macro defines there.
            target = self.look_up(module, segment).unwrap_or(Target::ItemOf(module));
        }
        target
    }

    /// What `name` means in a module, if the module has that name.
    fn look_up(&mut self, id: ModuleId, name: &'a str) -> Option<Target> {
        let module = &self.tree.modules[id];
        match name {
            "crate" => return Some(Target::Module(ROOT)),
            "self" => return Some(Target::Module(id)),
            "super" => return module.parent.map(Target::Module),
            _ => {}
        }
        if let Some(&child) = module.children.get(name) {
            return Some(Target::Module(child));
        }
        if module.contents.defined.contains(name) {
            return Some(Target::ItemOf(id));
        }
        if self.pending.contains(&(id, name)) {
            return None;
        }
        self.pending.push((id, name));
        let target = self.look_up_in_imports(id, name);
        self.pending.pop();
        target
    }

    fn look_up_in_imports(&mut self, id: ModuleId, name: &'a str) -> Option<Target> {
        let contents = &self.tree.modules[id].contents;
        if let Some(path) = contents.imported.get(name) {
            return Some(self.resolve(id, path));
        }
        for glob in &contents.globs {
            if let Target::Module(module) = self.resolve(id, glob)
                && let Some(target) = self.look_up(module, name)
            {
                return Some(target);
            }
        }
        None
    }
}
