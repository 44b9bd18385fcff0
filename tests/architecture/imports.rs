//! The import graph of a crate: for each path that a file mentions, the file that defines the item.
//!
//! Only paths are seen. A method call names no path, so it makes no edge to the file of its `impl` block.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use super::modules::{self, Module, Segments};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub file: String,
    /// The item's path where it is defined, such as `api::names::is_label` or `tokio::spawn`.
    pub item: String,
    /// The file that defines the item, or none if another crate does.
    pub defined_in: Option<String>,
    /// A `pub use` passes an item on without using it, so it is no part of a circle.
    pub is_re_export: bool,
}

/// All that the files of the crate in the folder `source` take from other files and crates.
pub fn of_crate(source: &Path) -> BTreeSet<Import> {
    let modules = modules::parse(source);
    let mut imports = BTreeSet::new();
    for (scope, module) in &modules {
        for (paths, is_re_export) in [(&module.mentions, false), (&module.re_exports, true)] {
            let mut resolver = Resolver { modules: &modules, in_progress: Vec::new() };
            for definition in paths.iter().flat_map(|path| resolver.resolve(scope, path)) {
                let (item, defined_in) = match definition {
                    Definition::Module(_) => continue,
                    Definition::Item { module, name } => {
                        (child(&module, &name).join("::"), Some(modules[&module].file.clone()))
                    }
                    Definition::External(path) => (path.join("::"), None),
                };
                if defined_in.as_ref() != Some(&module.file) {
                    imports.insert(Import { file: module.file.clone(), item, defined_in, is_re_export });
                }
            }
        }
    }
    imports
}

enum Definition {
    Module(Segments),
    Item { module: Segments, name: String },
    External(Segments),
}

fn child(parent: &[String], name: &str) -> Segments {
    [parent, &[name.to_owned()]].concat()
}

struct Resolver<'a> {
    modules: &'a BTreeMap<Segments, Module>,
    /// The names that are being looked up, so that `use a::a` and globs of each other come to an end.
    in_progress: Vec<Segments>,
}

impl Resolver<'_> {
    /// What `path` means in the module `scope`. It may be several things, such as a module and a function.
    fn resolve(&mut self, scope: &[String], path: &[String]) -> Vec<Definition> {
        let (first, rest) = path.split_first().expect("a path has a segment");
        let mut found = match first.as_str() {
            "crate" => vec![Definition::Module(Vec::new())],
            name => self.look_up(scope, name),
        };
        if found.is_empty() && !rest.is_empty() {
            return vec![Definition::External(path.to_vec())];
        }
        for name in rest {
            // Only a module or a type can stand before `::`, and a module never shares its name with a type.
            let module = found.iter().position(|definition| matches!(definition, Definition::Module(_)));
            found = match found.swap_remove(module.unwrap_or(0)) {
                Definition::Module(module) => match self.look_up(&module, name) {
                    // The name is a glob, or an item that a macro defines there.
                    nothing if nothing.is_empty() => vec![Definition::Item { module, name: name.clone() }],
                    definitions => definitions,
                },
                Definition::External(path) => vec![Definition::External(child(&path, name))],
                item @ Definition::Item { .. } => vec![item],
            };
        }
        found
    }

    fn look_up(&mut self, scope: &[String], name: &str) -> Vec<Definition> {
        match (name, scope.split_last()) {
            ("self", _) => return vec![Definition::Module(scope.to_vec())],
            ("super", Some((_, parent))) => return vec![Definition::Module(parent.to_vec())],
            _ => {}
        }
        let (module, path) = (&self.modules[scope], child(scope, name));
        let mut found = Vec::new();
        if self.modules.contains_key(&path) {
            found.push(Definition::Module(path.clone()));
        }
        if module.items.contains(name) {
            found.push(Definition::Item { module: scope.to_vec(), name: name.to_owned() });
        }
        if self.in_progress.contains(&path) {
            return found;
        }
        self.in_progress.push(path);
        for alias in module.aliases.get(name).into_iter().flatten() {
            found.extend(self.resolve(scope, alias));
        }
        for glob in if found.is_empty() { &module.globs[..] } else { &[] } {
            for definition in self.resolve(scope, glob) {
                if let Definition::Module(source) = definition {
                    found.extend(self.look_up(&source, name));
                }
            }
        }
        self.in_progress.pop();
        found
    }
}

/// Files that import each other. Each step leads to the file of the next, and the last to that of the first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Circle(pub Vec<Import>);

impl std::fmt::Display for Circle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for Import { file, item, .. } in &self.0 {
            write!(f, "{file} -[{}]-> ", item.rsplit("::").next().unwrap_or(item))?;
        }
        f.write_str(&self.0[0].file)
    }
}

/// For each file, the files that it imports, each with one import as an example.
type Edges<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>;

/// The shortest circle through each edge that lies on any.
pub fn circles(imports: &BTreeSet<Import>) -> BTreeSet<Circle> {
    let mut edges = Edges::new();
    for import in imports.iter().filter(|import| !import.is_re_export) {
        if let Some(target) = &import.defined_in {
            edges.entry(&import.file).or_default().entry(target).or_insert(import);
        }
    }
    let mut circles = BTreeSet::new();
    for (target, import) in edges.values().flatten() {
        if let Some(mut steps) = shortest_chain(&edges, target, &import.file) {
            steps.push(import);
            let first = (0..steps.len()).min_by_key(|&index| &steps[index].file).expect("a step");
            steps.rotate_left(first);
            circles.insert(Circle(steps.into_iter().cloned().collect()));
        }
    }
    circles
}

fn shortest_chain<'a>(edges: &Edges<'a>, from: &'a str, to: &str) -> Option<Vec<&'a Import>> {
    let (mut seen, mut queue) = (BTreeSet::from([from]), VecDeque::from([(from, Vec::new())]));
    while let Some((file, chain)) = queue.pop_front() {
        if file == to {
            return Some(chain);
        }
        for (&next, &import) in edges.get(file).into_iter().flatten() {
            if seen.insert(next) {
                queue.push_back((next, [&chain[..], &[import]].concat()));
            }
        }
    }
    None
}
