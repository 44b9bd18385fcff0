//! What identifies an object, and the part of its metadata that controllers read.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Interner, Marks, marks};
use crate::api::items;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A type of object that an API server may serve.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    /// `v1` or `GROUP/VERSION`.
    pub api_version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
}

impl Kind {
    pub const CONFIG_MAP: Self = Self::new("v1", "ConfigMap", "configmaps");
    pub const CRD: Self = Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
    pub const DEPLOYMENT: Self = Self::new("apps/v1", "Deployment", "deployments");
    pub const NETWORK_POLICY: Self = Self::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");
    pub const POD: Self = Self::new("v1", "Pod", "pods");
    pub const SECRET: Self = Self::new("v1", "Secret", "secrets");

    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version: Cow::Borrowed(api_version), name: Cow::Borrowed(name), plural: Cow::Borrowed(plural) }
    }

    /// The path of the collection; an empty namespace means all of them, or a cluster-scoped kind.
    pub(super) fn collection_path(&self, namespace: &str) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let version: Vec<_> = self.api_version.split('/').map(segment).collect();
        let (version, plural) = (version.join("/"), segment(&self.plural));
        match namespace {
            "" => format!("/{root}/{version}/{plural}"),
            _ => format!("/{root}/{version}/namespaces/{}/{plural}", segment(namespace)),
        }
    }

    pub fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection_path(&key.namespace), segment(&key.name))
    }
}

/// Names come from users, so each stays one path segment whatever it holds.
fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Where an object lives. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        Self::new(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: impl Into<String>) -> Self {
        Self::new(&self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

/// An object's controller reference.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    pub labels: Marks,
    /// Without kubectl's copy of the whole object, which would hold a Secret's values.
    pub annotations: Marks,
    pub finalizers: Box<[String]>,
    pub controller: Option<Arc<Owner>>,
}

impl Meta {
    pub fn of(object: &Value) -> Self {
        static OWNERS: Interner<Owner> = Interner::new();
        let metadata = &object["metadata"];
        let time = |field: &str| metadata[field].as_str().and_then(|time| time.parse().ok());
        Self {
            key: Key::of(object),
            uid: text(&metadata["uid"]),
            resource_version: text(&metadata["resourceVersion"]),
            generation: metadata["generation"].as_i64().unwrap_or_default(),
            created: time("creationTimestamp"),
            deleted: time("deletionTimestamp"),
            labels: Marks::of(&metadata["labels"]),
            annotations: marks::entries(&metadata["annotations"]).filter(|(key, _)| *key != LAST_APPLIED).collect(),
            finalizers: items(&metadata["finalizers"]).map(text).collect(),
            controller: items(&metadata["ownerReferences"]).find(|owner| owner["controller"] == true).map(|owner| {
                OWNERS.share(Owner { kind: text(&owner["kind"]), name: text(&owner["name"]), uid: text(&owner["uid"]) })
            }),
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    /// With a generation, this means that only the status differs.
    pub(super) fn is_same_but_for_version(&self, other: &Self) -> bool {
        Self { resource_version: other.resource_version.clone(), ..self.clone() } == *other
    }

    pub fn is_controlled_by(&self, owner: &Meta) -> bool {
        self.controller.as_ref().is_some_and(|controller| controller.uid == owner.uid)
    }

    /// The entry of `ownerReferences` that makes this object, of `kind`, another's controller.
    pub fn controller_reference(&self, kind: &Kind) -> Value {
        json!({
            "apiVersion": kind.api_version, "kind": kind.name, "name": self.key.name, "uid": self.uid,
            "controller": true, "blockOwnerDeletion": true,
        })
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_path_segment() {
        let path = Kind::SECRET.path(&Key::new("team", "../../other/secrets/a b?x=1"));
        assert_eq!(path, "/api/v1/namespaces/team/secrets/..%2F..%2Fother%2Fsecrets%2Fa%20b%3Fx%3D1");
    }
}
