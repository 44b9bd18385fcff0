//! An object that a subcommand is about to write.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::runtime::{Key, Kind};

pub struct Manifest {
    pub kind: Kind,
    pub object: Value,
}

impl Manifest {
    pub fn new(kind: Kind, object: &impl Serialize) -> Self {
        Self { kind, object: json!(object) }
    }

    pub fn key(&self) -> Key {
        Key::of(&self.object)
    }

    pub fn with_annotation(mut self, key: &str, value: &str) -> Self {
        self.object["metadata"]["annotations"][key] = value.into();
        self
    }
}

/// The metadata of a new object at `key`.
pub fn metadata(key: &Key) -> ObjectMeta {
    let namespace = Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty());
    ObjectMeta { name: Some(key.name.clone()), namespace, ..Default::default() }
}
