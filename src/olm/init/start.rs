//! A first package file, and what goes with it.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    olm::{generate::templates::is_empty, tree::Changes},
    yaml,
};

/// A package file in the making.
#[derive(Default)]
pub struct Start {
    /// In the order in which a person would read them.
    settings: Vec<(&'static str, Value)>,
    /// Files that the package file names, and that lie beside it.
    pub(super) attachments: Vec<(String, Vec<u8>)>,
    /// What could not be carried over.
    pub notes: Vec<yaml::Error>,
    /// The flags that make `generate` give the release that this started from.
    pub release_flags: Vec<String>,
}

impl Start {
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        let value = value.into();
        if !is_empty(&value) {
            self.settings.push((key, value));
        }
    }

    /// The package file at `path`, and what lies beside it.
    pub fn files(&self, path: &Path) -> Changes {
        let text: String = self.settings.iter().map(|(key, value)| yaml::to_string(&json!({*key: value}))).collect();
        let beside = self.attachments.iter().map(|(name, contents)| (path.with_file_name(name), contents.clone()));
        Changes {
            written: [(path.to_owned(), text.into_bytes())].into_iter().chain(beside).collect(),
            removed: Vec::new(),
        }
    }
}

/// The fields of these names that are set.
pub fn pick(node: &yaml::Node, names: &[&str]) -> Value {
    let fields = node.fields().filter(|(name, field)| names.contains(name) && !is_empty(field.value()));
    Value::Object(fields.map(|(name, field)| (name.to_owned(), field.value().clone())).collect())
}
