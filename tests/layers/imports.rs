//! Which modules of a crate import which, read from its source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, VisRestricted, Visibility};

/// The names that lead to a module or an item.
pub type Names = Vec<String>;
/// The modules that each module imports.
pub type Graph = BTreeMap<Names, BTreeSet<Names>>;

#[derive(Default)]
struct Module {
    /// Each name that a `use` brings in, with its path.
    aliases: BTreeMap<String, Names>,
    /// Every path in its code. A `pub use` is none: it only passes a name on.
    paths: BTreeSet<Names>,
}

/// The imports of the crate in the folder `src`, without those of its tests. A name counts for the module that
/// defines it, whichever passed it on.
pub fn of_crate(src: &Path) -> Graph {
    let mut collector = Collector { src, current: Vec::new(), modules: BTreeMap::new() };
    collector.read_file();
    let modules = &collector.modules;
    let targets = |own: &Names, module: &Module| {
        module.paths.iter().filter_map(|path| resolve(modules, own, path)).filter(|target| target != own).collect()
    };
    modules.iter().map(|(own, module)| (own.clone(), targets(own, module))).collect()
}

/// The module that defines what `path` means in the module `from`, if it is in this crate.
fn resolve(modules: &BTreeMap<Names, Module>, from: &Names, path: &[String]) -> Option<Names> {
    let Some((name, rest)) = path.split_first() else { return Some(from.clone()) };
    let child = [from, &path[..1]].concat();
    let next = match name.as_str() {
        "crate" => Vec::new(),
        "super" => from[..from.len() - 1].to_vec(),
        "self" => from.clone(),
        _ if modules.contains_key(&child) => child,
        _ => {
            // An alias that starts with its own name, as in `use anyhow::anyhow`, is of another crate.
            return match modules[from].aliases.get(name) {
                Some(alias) if alias[0] == *name => None,
                Some(alias) => resolve(modules, from, &[alias, rest].concat()),
                None => Some(from.clone()),
            };
        }
    };
    resolve(modules, &next, rest)
}

struct Collector<'a> {
    src: &'a Path,
    current: Names,
    modules: BTreeMap<Names, Module>,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn read_file(&mut self) {
        let base = self.src.join(self.current.join("/"));
        let places = [base.join("lib.rs"), base.join("mod.rs"), base.with_extension("rs")];
        let text = places.iter().find_map(|place| fs::read_to_string(place).ok()).expect("a module has a file");
        self.module();
        self.visit_file(&syn::parse_file(&text).unwrap());
    }

    fn add_use(&mut self, tree: &UseTree, prefix: &[String], is_private: bool) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (alias, path) = match tree {
            UseTree::Path(step) => return self.add_use(&step.tree, &extended(&step.ident), is_private),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(tree, prefix, is_private)),
            UseTree::Name(last) if last.ident == "self" => (prefix[prefix.len() - 1].clone(), prefix.to_vec()),
            UseTree::Name(last) => (last.ident.to_string(), extended(&last.ident)),
            UseTree::Rename(last) => (last.rename.to_string(), extended(&last.ident)),
            UseTree::Glob(_) => ("*".into(), prefix.to_vec()),
        };
        self.module().paths.extend(is_private.then(|| path.clone()));
        self.module().aliases.insert(alias, path);
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if item.ident == "tests" {
            return;
        }
        self.current.push(item.ident.to_string());
        self.module();
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.read_file(),
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&item.tree, &[], matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Names = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        // A lone name in lower case is a variable, even where a module is called the same.
        if names.len() > 1 || names[0].starts_with(char::is_uppercase) {
            self.module().paths.insert(names);
        }
        visit::visit_path(self, path);
    }

    fn visit_vis_restricted(&mut self, _: &VisRestricted) {}
}
