//! No two files of a crate depend on each other, directly or through others.
//!
//! A file depends on the files that define the items it names. A re-export is followed to the definition.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use syn::visit::{self, Visit};

type Names = Vec<String>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    parent: usize,
    children: BTreeMap<String, usize>,
    defined: BTreeSet<String>,
    imported: BTreeMap<String, Names>,
    globs: Vec<Names>,
    mentioned: Vec<Names>,
}

impl Module {
    fn import(&mut self, mut path: Names, tree: &syn::UseTree, is_re_export: bool) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, is_re_export);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.import(path.clone(), item, is_re_export));
            }
            syn::UseTree::Glob(_) => return self.globs.push(path),
            syn::UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            syn::UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
        };
        if name != "self" {
            path.push(name);
        }
        if !is_re_export {
            self.mentioned.push(path.clone());
        }
        // `use name;` alone only makes a macro visible.
        if path.len() > 1 {
            self.imported.insert(alias.unwrap_or(path[path.len() - 1].clone()), path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &syn::Item) {
        let name = match item {
            syn::Item::Mod(inner) if inner.ident == "tests" => return,
            syn::Item::Use(import) => {
                return self.import(Vec::new(), &import.tree, !matches!(import.vis, syn::Visibility::Inherited));
            }
            syn::Item::Const(item) => Some(&item.ident),
            syn::Item::Enum(item) => Some(&item.ident),
            syn::Item::Fn(item) => Some(&item.sig.ident),
            syn::Item::Macro(item) => item.ident.as_ref(),
            syn::Item::Static(item) => Some(&item.ident),
            syn::Item::Struct(item) => Some(&item.ident),
            syn::Item::Trait(item) => Some(&item.ident),
            syn::Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentioned.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

/// Adds the module in `file` and all below it. The first that is added is the crate's root.
fn read_module(file: PathBuf, parent: usize, modules: &mut Vec<Module>) -> usize {
    let syntax = syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap();
    let (index, folder) = (modules.len(), file.parent().unwrap().to_owned());
    modules.push(Module { file, parent, ..Module::default() });
    modules[index].visit_file(&syntax);
    for item in &syntax.items {
        let syn::Item::Mod(child) = item else { continue };
        let name = child.ident.to_string();
        let places = [folder.join(format!("{name}.rs")), folder.join(&name).join("mod.rs")];
        if let Some(file) = places.into_iter().find(|file| file.exists()) {
            let child = read_module(file, index, modules);
            modules[index].children.insert(name, child);
        }
    }
    index
}

/// The module that defines what `path` names in the module `from`, unless that is in another crate.
fn definer(modules: &[Module], from: usize, path: &[String]) -> Option<usize> {
    let (module, (first, rest)) = (&modules[from], path.split_first()?);
    match first.as_str() {
        "crate" => definer(modules, 0, rest),
        "super" => definer(modules, module.parent, rest),
        "self" => definer(modules, from, rest),
        _ if module.children.contains_key(first) && !rest.is_empty() => definer(modules, module.children[first], rest),
        _ if module.defined.contains(first) => Some(from),
        // In `use name::name;` the first is another crate.
        _ if module.imported.get(first).is_some_and(|import| import[0] != *first) => {
            definer(modules, from, &[&module.imported[first], rest].concat())
        }
        _ => {
            let own_globs = module.globs.iter().filter(|glob| ["crate", "super", "self"].contains(&glob[0].as_str()));
            own_globs.filter_map(|glob| definer(modules, from, &[glob, path].concat())).next()
        }
    }
}

/// Each set of files that depend on each other.
pub fn import_cycles(root: &Path) -> Vec<BTreeSet<PathBuf>> {
    let (mut modules, mut edges) = (Vec::new(), Vec::new());
    read_module(root.to_owned(), 0, &mut modules);
    for (index, module) in modules.iter().enumerate() {
        let targets = module.mentioned.iter().filter_map(|path| definer(&modules, index, path));
        edges.extend(targets.map(|target| (index, target)));
    }
    let cycles = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges)).into_iter().filter(|nodes| nodes.len() > 1);
    cycles.map(|nodes| nodes.into_iter().map(|node| modules[node.index()].file.clone()).collect()).collect()
}

#[test]
fn a_cycle_is_found_through_a_re_export() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.write("lib.rs", "mod a; mod b; mod c;");
    sandbox.write("a.rs", "use crate::b; pub fn first() { b::second() }");
    sandbox.write("b/mod.rs", "mod inner; pub use self::inner::second;");
    sandbox.write("b/inner.rs", "use crate::{a::first, c::third}; pub fn second() {}");
    sandbox.write("c.rs", "pub fn third() {}");
    assert_eq!(import_cycles(&sandbox.path("lib.rs")), [[sandbox.path("a.rs"), sandbox.path("b/inner.rs")].into()]);
}
