//! An object that we are about to write.

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::{Value, json};

use super::Key;

/// An object of the kind `K`, built from that type. It is held as JSON, so that a part which users write can go in
/// as they wrote it.
#[derive(Debug)]
pub struct Manifest<K> {
    object: Value,
    kind: PhantomData<K>,
}

impl<K: Serialize> From<K> for Manifest<K> {
    fn from(object: K) -> Self {
        Self { object: json!(object), kind: PhantomData }
    }
}

impl<K> Manifest<K> {
    /// Sets a field of the spec to raw JSON, of which `K`'s own types might drop parts.
    pub fn with_spec_field(mut self, field: &str, value: Value) -> Self {
        self.object["spec"][field] = value;
        self
    }

    pub fn with_annotation(mut self, key: &str, value: String) -> Self {
        self.object["metadata"]["annotations"][key] = value.into();
        self
    }

    pub fn key(&self) -> Key {
        Key::of(&self.object)
    }

    pub fn json(&self) -> &Value {
        &self.object
    }

    pub fn into_json(self) -> Value {
        self.object
    }
}
