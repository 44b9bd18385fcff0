//! Parses a crate into modules: what each defines, which names it brings into scope, and which paths it mentions.
//!
//! Items under `#[cfg(test)]` are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};

/// The segments of a path, such as `["api", "names"]`. The crate's root module has none.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// The file that holds the module, relative to the crate's source folder.
    pub file: String,
    /// The names of the items that it defines, other than modules.
    pub items: BTreeSet<String>,
    /// The paths behind each name that a `use` brings into scope. A function and a module may share a name.
    pub aliases: BTreeMap<String, Vec<Segments>>,
    /// The paths before `::*`.
    pub globs: Vec<Segments>,
    /// The paths in its code and in its private `use` declarations.
    pub mentions: BTreeSet<Segments>,
    /// The paths in its `pub use` declarations.
    pub re_exports: BTreeSet<Segments>,
}

/// Every module that `lib.rs` in the folder `source` leads to, by its path.
pub fn parse(source: &Path) -> BTreeMap<Segments, Module> {
    let mut parser = Parser { source, modules: BTreeMap::new(), current: Vec::new(), variables: BTreeSet::new() };
    parser.read_file("lib.rs".to_owned());
    parser.modules
}

struct Parser<'a> {
    source: &'a Path,
    modules: BTreeMap<Segments, Module>,
    current: Segments,
    /// The variables that the current function has bound so far. They hide items of the same name.
    variables: BTreeSet<String>,
}

impl Parser<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn read_file(&mut self, file: String) {
        let text = std::fs::read_to_string(self.source.join(&file)).unwrap_or_else(|error| panic!("{file}: {error}"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.module().file = file;
        self.visit_file(&syntax);
    }

    fn mention(&mut self, path: Segments) {
        if !matches!(&path[..], [name] if self.variables.contains(name) || name == "self") {
            self.module().mentions.insert(path);
        }
    }

    fn read_use(&mut self, tree: &syn::UseTree, mut path: Segments, visibility: &syn::Visibility) {
        match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(&step.tree, path, visibility);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.read_use(tree, path.clone(), visibility));
            }
            syn::UseTree::Glob(_) => {
                self.module().globs.push(path.clone());
                path.push("*".to_owned());
            }
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                let name = match tree {
                    syn::UseTree::Rename(renamed) => renamed.rename.to_string(),
                    _ => path.iter().rfind(|segment| *segment != "self").expect("a name").clone(),
                };
                self.module().aliases.entry(name).or_default().push(path.clone());
            }
        }
        match visibility {
            syn::Visibility::Inherited => self.module().mentions.insert(path),
            _ => self.module().re_exports.insert(path),
        };
    }

    /// Finds paths in the arguments of a macro or an attribute, which have no grammar that syn could know.
    fn read_tokens(&mut self, mut cursor: Cursor) {
        let punctuation = |cursor: Cursor, wanted| cursor.punct().is_some_and(|(found, _)| found.as_char() == wanted);
        while let Some((_, after_token)) = cursor.token_tree() {
            let mut next = after_token;
            if let Some((inside, ..)) = cursor.any_group() {
                self.read_tokens(inside);
            } else if let Some((literal, _)) = cursor.literal() {
                self.read_literal(&literal.to_string());
            } else if let Some((path, rest)) = leading_path(cursor) {
                let is_field_name = path.len() == 1 && punctuation(rest, ':');
                if !is_field_name {
                    self.mention(path);
                }
                next = rest;
            } else if punctuation(cursor, '.') {
                // A name after one dot is a field or a method, and after two it is an expression.
                let skipped = after_token.ident().map(|(_, rest)| rest);
                next = skipped.or(after_token.punct().map(|(_, rest)| rest)).unwrap_or(after_token);
            }
            cursor = next;
        }
    }

    /// Finds `{NAME}` in a format string, and a path in quotes such as serde's attributes take.
    fn read_literal(&mut self, literal: &str) {
        for (name, _) in literal.split('{').skip(1).filter_map(|rest| rest.split_once(['}', ':'])) {
            self.mention(vec![name.to_owned()]);
        }
        if let Some(path) =
            syn::parse_str::<syn::Path>(literal.trim_matches('"')).ok().filter(|it| it.segments.len() > 1)
        {
            self.visit_path(&path);
        }
    }
}

/// The path at the start of some tokens, and the tokens after it.
fn leading_path(cursor: Cursor) -> Option<(Segments, Cursor)> {
    fn after_colon(cursor: Cursor) -> Option<Cursor> {
        cursor.punct().filter(|(found, _)| found.as_char() == ':').map(|(_, rest)| rest)
    }
    let (first, mut rest) = cursor.ident()?;
    let mut path = vec![first.to_string()];
    while let Some((segment, after)) = after_colon(rest).and_then(after_colon).and_then(Cursor::ident) {
        path.push(segment.to_string());
        rest = after;
    }
    Some((path, rest))
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|name| name == "test")
    })
}

impl Visit<'_> for Parser<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let (attributes, name) = match item {
            syn::Item::Const(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            syn::Item::Impl(it) => (&it.attrs, None),
            syn::Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
            syn::Item::Mod(it) => (&it.attrs, None),
            syn::Item::Static(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Type(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Use(it) => (&it.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if !is_for_tests(attributes) {
            self.module().items.extend(name.map(ToString::to_string));
            let outer = std::mem::take(&mut self.variables);
            visit::visit_item(self, item);
            self.variables = outer;
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
            self.variables.clear();
        }
    }

    fn visit_item_mod(&mut self, declaration: &syn::ItemMod) {
        let parent_file = self.module().file.clone();
        self.current.push(declaration.ident.to_string());
        if let Some((_, items)) = &declaration.content {
            self.module().file = parent_file;
            items.iter().for_each(|item| self.visit_item(item));
        } else {
            let stem = self.current.join("/");
            let flat = format!("{stem}.rs");
            self.read_file(if self.source.join(&flat).exists() { flat } else { format!("{stem}/mod.rs") });
        }
        self.current.pop();
    }

    fn visit_item_use(&mut self, declaration: &syn::ItemUse) {
        self.read_use(&declaration.tree, Vec::new(), &declaration.vis);
    }

    /// The value comes first, because in `let digest = digest()` the call still means the function.
    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|value| self.visit_local_init(value));
        self.visit_pat(&local.pat);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        if name.starts_with(char::is_uppercase) {
            self.mention(vec![name]);
        } else {
            self.variables.insert(name);
        }
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if let syn::Meta::List(list) = &attribute.meta {
            if list.path.segments.len() > 1 {
                self.visit_path(&list.path);
            }
            self.read_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
        } else if attribute.path().segments.len() > 1 {
            self.visit_path(attribute.path());
        }
    }

    /// `pub(super)` names a module, but uses nothing of it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
