//! What identifies an object, and the part of its metadata that controllers read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{StringMap, string_map};
use crate::api::items;

/// On every object that a controller makes, with that controller's name. Watches select it, so others' objects cost
/// no memory.
pub const MANAGED_LABEL: &str = "paddock/managed";
/// `NAMESPACE/NAME/UID` of the owner. It is used where an owner reference is impossible, or would get the object
/// garbage-collected too early.
pub(super) const OWNER_ANNOTATION: &str = "paddock/owner";
/// Labels and annotations with this prefix are always ours.
pub(super) const OUR_PREFIX: &str = "paddock/";
/// On a child: the other label and annotation keys that we set, so that we can remove them later.
pub(super) const OUR_KEYS: &str = "paddock/keys";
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
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version: Cow::Borrowed(api_version), name: Cow::Borrowed(name), plural: Cow::Borrowed(plural) }
    }

    /// The kind of a Rust type.
    pub fn of<K: kube::Resource<DynamicType = ()>>() -> Self {
        Self { api_version: K::api_version(&()), name: K::kind(&()), plural: K::plural(&()) }
    }

    /// The path of the API group's discovery document.
    pub(super) fn group_path(&self) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let version: Vec<_> = self.api_version.split('/').map(segment).collect();
        format!("/{root}/{}", version.join("/"))
    }

    /// The path of the collection; an empty namespace means all of them, or a cluster-scoped kind.
    pub(super) fn collection_path(&self, namespace: &str) -> String {
        let (group, plural) = (self.group_path(), segment(&self.plural));
        match namespace {
            "" => format!("{group}/{plural}"),
            _ => format!("{group}/namespaces/{}/{plural}", segment(namespace)),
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

    /// The metadata of a new object with this namespace and name.
    pub fn metadata(&self) -> ObjectMeta {
        let namespace = Some(self.namespace.clone()).filter(|namespace| !namespace.is_empty());
        ObjectMeta { namespace, name: Some(self.name.clone()), ..ObjectMeta::default() }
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

/// An entry of an object's `ownerReferences`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub kind: String,
    pub name: String,
    pub uid: String,
    is_controller: bool,
}

/// The resource that an object was made for.
#[derive(Debug, PartialEq, Eq)]
pub struct Owner<'a> {
    pub key: Key,
    pub uid: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    pub labels: StringMap,
    /// Without kubectl's copy of the whole object, which would hold a Secret's values.
    pub annotations: StringMap,
    /// A hash of the annotations that are not kept, if there are any. A change to them is still an edit.
    pub other_annotations: Option<u64>,
    pub finalizers: Box<[String]>,
    pub references: Box<[Reference]>,
}

impl Meta {
    pub fn of(object: &Value) -> Self {
        Self::read(object, |key| key != LAST_APPLIED)
    }

    /// Like `of`, but keeps only the annotations that paddock sets. Other annotations can take 256 KiB per object.
    pub(super) fn with_own_annotations(object: &Value) -> Self {
        let our_keys = object["metadata"]["annotations"][OUR_KEYS].as_str().unwrap_or_default();
        let our_keys: BTreeSet<_> = our_keys.split(',').collect();
        Self::read(object, |key| key.starts_with(OUR_PREFIX) || our_keys.contains(key))
    }

    fn read(object: &Value, is_kept: impl Fn(&str) -> bool) -> Self {
        let metadata = &object["metadata"];
        let (kept, others): (Vec<_>, Vec<_>) =
            string_map::entries(&metadata["annotations"]).partition(|(key, _)| is_kept(key));
        let time = |field: &str| metadata[field].as_str().and_then(|time| time.parse().ok());
        let reference = |entry: &Value| Reference {
            kind: text(&entry["kind"]),
            name: text(&entry["name"]),
            uid: text(&entry["uid"]),
            is_controller: entry["controller"] == true,
        };
        Self {
            key: Key::of(object),
            uid: text(&metadata["uid"]),
            resource_version: text(&metadata["resourceVersion"]),
            generation: metadata["generation"].as_i64().unwrap_or_default(),
            created: time("creationTimestamp"),
            deleted: time("deletionTimestamp"),
            labels: StringMap::of(&metadata["labels"]),
            annotations: kept.into_iter().collect(),
            other_annotations: (!others.is_empty())
                .then(|| BuildHasherDefault::<DefaultHasher>::new().hash_one(others)),
            finalizers: items(&metadata["finalizers"]).map(text).collect(),
            references: items(&metadata["ownerReferences"]).map(reference).collect(),
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    pub fn finalizers_without(&self, finalizer: &str) -> Vec<&str> {
        self.finalizers.iter().map(String::as_str).filter(|held| *held != finalizer).collect()
    }

    /// For a kind that has a generation, this means that only the status differs.
    pub(super) fn is_same_but_for_version(&self, other: &Self) -> bool {
        Self { resource_version: other.resource_version.clone(), ..self.clone() } == *other
    }

    pub fn controller(&self) -> Option<&Reference> {
        self.references.iter().find(|reference| reference.is_controller)
    }

    /// What the controller reference names or, without one, `OWNER_ANNOTATION`.
    pub fn owner(&self) -> Option<Owner<'_>> {
        if let Some(Reference { name, uid, .. }) = self.controller() {
            return Some(Owner { key: self.key.sibling(name), uid });
        }
        let mut parts = self.annotation(OWNER_ANNOTATION)?.split('/');
        Some(Owner { key: Key::new(parts.next()?, parts.next()?), uid: parts.next()? })
    }

    /// Whether this object is `resource`'s to change and delete.
    pub fn is_owned_by(&self, resource: &Meta) -> bool {
        self.owner().is_some_and(|owner| owner.uid == resource.uid)
    }

    /// Whether this object has lost its owner, and a `resource` of this `kind` may adopt it: it has no owner at all, or
    /// its owner was an earlier resource of the same name. The caller must have checked that it has our label.
    pub fn is_orphan_of(&self, resource: &Meta, kind: &Kind) -> bool {
        let is_of_kind = self.controller().is_none_or(|controller| controller.kind == kind.name);
        is_of_kind && self.owner().is_none_or(|owner| owner.key == resource.key && owner.uid != resource.uid)
    }

    /// The value of `OWNER_ANNOTATION` that names this object.
    pub(super) fn owner_annotation(&self) -> String {
        format!("{}/{}/{}", self.key.namespace, self.key.name, self.uid)
    }

    /// The entry of `ownerReferences` that has another object collected when this one, of `kind`, is deleted.
    pub fn reference(&self, kind: &Kind) -> OwnerReference {
        OwnerReference {
            api_version: kind.api_version.to_string(),
            kind: kind.name.to_string(),
            name: self.key.name.clone(),
            uid: self.uid.clone(),
            ..OwnerReference::default()
        }
    }

    /// The entry of `ownerReferences` that makes this object, of `kind`, another's owner.
    pub fn controller_reference(&self, kind: &Kind) -> OwnerReference {
        OwnerReference { controller: Some(true), block_owner_deletion: Some(true), ..self.reference(kind) }
    }
}

/// Resource versions of one kind are integers that grow with each write. A watch refuses a server where they are not.
pub(super) fn ordinal(resource_version: &str) -> u64 {
    resource_version.parse().unwrap_or_default()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_cannot_leave_its_path_segment() {
        let path =
            Kind::of::<k8s_openapi::api::core::v1::Secret>().path(&Key::new("team", "../../other/secrets/a b?x=1"));
        assert_eq!(path, "/api/v1/namespaces/team/secrets/..%2F..%2Fother%2Fsecrets%2Fa%20b%3Fx%3D1");
    }

    #[test]
    fn only_a_controller_reference_or_our_annotation_makes_an_object_ours() {
        let resource = Meta { key: Key::new("team", "web"), uid: "1".into(), ..Meta::default() };
        let is_ours = |metadata| Meta::of(&json!({"metadata": metadata})).is_owned_by(&resource);
        let (kind, annotation) = (Kind::new("v1", "A", "as"), json!({OWNER_ANNOTATION: resource.owner_annotation()}));
        let others = Meta { uid: "2".into(), ..resource.clone() }.controller_reference(&kind);
        assert!(is_ours(json!({"ownerReferences": [resource.controller_reference(&kind)]})));
        assert!(is_ours(json!({"annotations": annotation})));
        assert!(!is_ours(json!({"ownerReferences": [resource.reference(&kind)]})));
        assert!(!is_ours(json!({"ownerReferences": [others], "annotations": annotation})));
    }

    #[test]
    fn an_orphan_has_no_owner_or_an_earlier_one_of_the_same_name_and_kind() {
        let (kind, other_kind) = (Kind::new("v1", "A", "as"), Kind::new("v1", "B", "bs"));
        let owner = |name, uid: &str| Meta { key: Key::new("team", name), uid: uid.into(), ..Meta::default() };
        let is_orphan = |references: Value| {
            let child = json!({"metadata": {"namespace": "team", "ownerReferences": references}});
            Meta::of(&child).is_orphan_of(&owner("web", "2"), &kind)
        };
        assert!(is_orphan(json!([])) && is_orphan(json!([owner("web", "1").controller_reference(&kind)])));
        for (name, uid, kind) in [("web", "2", &kind), ("other", "1", &kind), ("web", "1", &other_kind)] {
            assert!(!is_orphan(json!([owner(name, uid).controller_reference(kind)])), "{name} {uid} {kind}");
        }
    }

    #[test]
    fn of_others_annotations_only_a_change_is_kept() {
        let read = |theirs: &str| {
            let annotations = json!({OUR_KEYS: "app,example.com/ours", "example.com/ours": "1", "theirs": theirs});
            Meta::with_own_annotations(&json!({"metadata": {"annotations": annotations}}))
        };
        assert_eq!(Vec::from_iter(read("a").annotations.to_map().into_keys()), ["example.com/ours", OUR_KEYS]);
        assert_eq!([read("a"), read("b")].map(|it| it.is_same_but_for_version(&read("a"))), [true, false]);
    }
}
