//! An initial package file, and the files that accompany it.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    olm::{generate::templates::is_empty, tree::Changes},
    yaml,
};

/// A package file that is being built.
#[derive(Default)]
pub struct Start {
    /// In the order in which a person would read them.
    settings: Vec<(&'static str, Value)>,
    /// Files that the package file refers to, which are written beside it.
    pub(super) attachments: Vec<(String, Vec<u8>)>,
    /// What could not be carried over.
    pub notes: Vec<yaml::Error>,
    /// The flags that make `generate` reproduce the release that was read.
    pub release_flags: Vec<String>,
}

impl Start {
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        let value = value.into();
        if !is_empty(&value) {
            self.settings.push((key, value));
        }
    }

    /// Returns the writes for the package file at `path` and for its attachments.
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
