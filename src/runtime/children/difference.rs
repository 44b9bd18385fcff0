//! Computes the patch that `sync` sends to turn a live child into the wanted one. Nothing here uses the network.
//!
//! Any difference in content counts, so a field that someone adds by hand is noticed too. The API server fills in
//! defaults for some kinds, so both sides are compared without those. That comparison cannot see an edit that only
//! adds or removes something that looks like a default. So a child that holds any such value also carries a digest
//! of exactly what we sent.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::stored_form::StoredForm;
use crate::runtime::object::{OUR_KEYS, OUR_PREFIX, OWNER_ANNOTATION};
use crate::runtime::{Cached, Key, Kind, MANAGED_LABEL, Manifest, Meta, StringMap, digest};

/// A digest of the content that we sent, where the fingerprint leaves some of it out.
const SENT: &str = "paddock/sent";
/// Top-level fields that are not content.
const ENVELOPE: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

/// A digest of an object's content, without the API server's defaults and the fields that others set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint([u8; 16]);

/// A child as the cache keeps it.
#[derive(Debug)]
pub struct Child<T> {
    /// What the controller reads of it.
    pub summary: T,
    pub(super) fingerprint: Fingerprint,
    /// The values of `StoredForm::SHARED_FIELDS`.
    shared: Box<[(&'static [&'static str], Value)]>,
    /// Content beside a `spec`, such as a Cilium policy's `specs`. We never write any.
    extra_fields: Box<[String]>,
}

/// A manifest, with the labels and annotations that make it a child.
pub(super) struct Wanted {
    pub key: Key,
    pub object: Value,
    pub fingerprint: Fingerprint,
}

/// The operations of a JSON patch, in two parts that can be sent separately.
pub(super) struct Patch {
    pub content: Vec<Value>,
    pub metadata: Vec<Value>,
}

fn content(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten().filter(|(field, _)| !ENVELOPE.contains(&field.as_str()))
}

impl Fingerprint {
    /// If `spec` is given, it replaces the object's own spec.
    fn of(object: &Value, spec: Option<Value>) -> Self {
        let mut content: BTreeMap<_, _> =
            content(object).map(|(field, value)| (field.as_str(), Cow::Borrowed(value))).collect();
        content.extend(spec.map(|spec| ("spec", Cow::Owned(spec))));
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&Sha256::digest(serde_json::to_vec(&content).unwrap_or_default())[..16]);
        Self(bytes)
    }
}

impl<T> Child<T> {
    pub fn of<K: StoredForm>(object: &Value, summary: T) -> Self {
        let spec = object.get("spec");
        let shared = K::SHARED_FIELDS.iter().filter_map(|&path| Some((path, field(object, path)?.clone())));
        let extra_fields = content(object).map(|(field, _)| field).filter(|field| spec.is_some() && *field != "spec");
        Self {
            summary,
            fingerprint: Fingerprint::of(object, spec.and_then(K::compared).map(|compared| compared.spec)),
            shared: shared.collect(),
            extra_fields: extra_fields.cloned().collect(),
        }
    }
}

impl Wanted {
    pub fn new<K: StoredForm>(manifest: Manifest<K>, owner: &Meta, owner_kind: &Kind, controller: &str) -> Self {
        let (key, mut object) = (manifest.key(), manifest.into_json());
        let compared = K::compared(&object["spec"]);
        if compared.as_ref().is_some_and(|compared| compared.is_lossy) {
            object["metadata"]["annotations"][SENT] = digest(without_shared_fields::<K>(&object).to_string()).into();
        }
        let metadata = &mut object["metadata"];
        // A cluster-scoped object cannot have a namespaced owner. And the garbage collector deletes a child at once if
        // its owner is being deleted in the foreground. Such a child gets an annotation instead of an owner reference,
        // and the controller must delete it itself.
        if key.namespace.is_empty() || owner.deleted.is_some() {
            metadata["annotations"][OWNER_ANNOTATION] = owner.owner_annotation().into();
        } else {
            metadata["ownerReferences"] = json!([owner.controller_reference(owner_kind)]);
        }
        metadata["labels"][MANAGED_LABEL] = controller.into();
        let keys = ["labels", "annotations"].into_iter().filter_map(|field| metadata[field].as_object()).flatten();
        let keys: Vec<_> = keys.map(|(key, _)| key.as_str()).filter(|key| !key.starts_with(OUR_PREFIX)).collect();
        if !keys.is_empty() {
            metadata["annotations"][OUR_KEYS] = keys.join(",").into();
        }
        Self { fingerprint: Fingerprint::of(&object, compared.map(|compared| compared.spec)), key, object }
    }
}

impl Patch {
    /// `altered` is the fingerprint that the wanted content has after admission, if admission is known to change it.
    pub fn between<T>(live: &Cached<Child<T>>, wanted: Wanted, altered: Option<Fingerprint>) -> Self {
        let Wanted { mut object, fingerprint, .. } = wanted;
        let metadata = metadata_operations(&live.meta, &object["metadata"]);
        let mut is_same = [Some(fingerprint), altered].contains(&Some(live.view.fingerprint))
            && live.meta.annotation(SENT) == object["metadata"]["annotations"][SENT].as_str();
        for (path, value) in &live.view.shared {
            match field(&object, path) {
                Some(ours) => is_same &= ours == value,
                None => *path.iter().fold(&mut object, |at, step| &mut at[step]) = value.clone(),
            }
        }
        if is_same {
            return Self { content: Vec::new(), metadata };
        }
        let replaced = content(&object).map(|(field, value)| add(&format!("/{}", escape(field)), value));
        let removed = live.view.extra_fields.iter().map(|field| remove(&format!("/{}", escape(field))));
        Self { content: replaced.chain(removed).collect(), metadata }
    }
}

fn field<'a>(object: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(object, |at, step| at.get(step))
}

/// The spec without its shared fields. Some reconciles set such a field and others do not, which must not count as an
/// edit.
fn without_shared_fields<K: StoredForm>(object: &Value) -> Value {
    let mut object = json!({"spec": object["spec"]});
    for (last, parents) in K::SHARED_FIELDS.iter().filter_map(|path| path.split_last()) {
        if let Some(Value::Object(parent)) = parents.iter().try_fold(&mut object, |at, step| at.get_mut(step)) {
            parent.remove(*last);
        }
    }
    object
}

/// Sets our labels and annotations, removes those that we no longer want, and leaves others' alone.
fn metadata_operations(live: &Meta, wanted: &Value) -> Vec<Value> {
    let set_before: BTreeSet<_> = live.annotation(OUR_KEYS).unwrap_or_default().split(',').collect();
    let is_ours = |key: &str| key.starts_with(OUR_PREFIX) || set_before.contains(key);
    let operations = |field: &str, present: &StringMap| -> Vec<Value> {
        let wanted = &wanted[field];
        if present.is_empty() && (field == "labels" || live.other_annotations.is_none()) {
            let whole = wanted.as_object().filter(|entries| !entries.is_empty());
            return whole.map(|_| add(&format!("/metadata/{field}"), wanted)).into_iter().collect();
        }
        let path = |key: &str| format!("/metadata/{field}/{}", escape(key));
        let set = wanted.as_object().into_iter().flatten().filter(|(key, value)| present.get(key) != value.as_str());
        let dropped = present.iter().map(|(key, _)| key).filter(|key| is_ours(key) && wanted.get(key).is_none());
        set.map(|(key, value)| add(&path(key), value)).chain(dropped.map(|key| remove(&path(key)))).collect()
    };
    [operations("labels", &live.labels), operations("annotations", &live.annotations)].concat()
}

pub(super) fn add(path: &str, value: &Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

pub(super) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::apps::v1::Deployment;
    use k8s_openapi::api::networking::v1::NetworkPolicy;
    use k8s_openapi::jiff::Timestamp;

    use super::*;

    const OWNER_KIND: Kind = Kind::new("example.com/v1", "Widget", "widgets");

    fn owner() -> Meta {
        Meta { key: Key::new("team", "web"), uid: "1".into(), ..Meta::default() }
    }

    fn child_of<K: StoredForm>(owner: &Meta, manifest: Manifest<K>) -> Wanted {
        Wanted::new(manifest, owner, &OWNER_KIND, "widget")
    }

    fn deployment(pod: Value) -> Manifest<Deployment> {
        let deployment = Deployment { metadata: owner().key.metadata(), ..Deployment::default() };
        Manifest::from(deployment).with_spec_field("template", json!({"spec": pod}))
    }

    fn policy(labels: Value, egress: Value) -> Manifest<NetworkPolicy> {
        let mut metadata = owner().key.metadata();
        metadata.labels = serde_json::from_value(labels).unwrap();
        Manifest::from(NetworkPolicy { metadata, spec: None }).with_spec_field("egress", egress)
    }

    /// The object that a create of `manifest` leaves, after someone's merge patch.
    fn stored<K: StoredForm>(manifest: Manifest<K>, edit: Value) -> Value {
        let mut object = child_of(&owner(), manifest).object;
        json_patch::merge(&mut object, &edit);
        object
    }

    fn patch<K: StoredForm>(live: &Value, manifest: Manifest<K>, altered: Option<Fingerprint>) -> Vec<Value> {
        let live = Cached::new(Meta::of(live), Child::of::<K>(live, ()));
        let Patch { content, metadata } = Patch::between(&live, child_of(&owner(), manifest), altered);
        [content, metadata].concat()
    }

    /// The object after a sync, or `None` if that sends nothing.
    fn synced<K: StoredForm>(live: &Value, manifest: Manifest<K>) -> Option<Value> {
        let operations = Some(patch(live, manifest, None)).filter(|operations| !operations.is_empty())?;
        let mut object = live.clone();
        json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(operations.into()).unwrap())
            .unwrap();
        Some(object)
    }

    #[test]
    fn a_child_that_is_as_we_wrote_it_costs_no_write_whatever_the_server_filled_in() {
        let wanted = || deployment(json!({"containers": [{"image": "a:1", "resources": {"limits": {"cpu": 0.5}}}]}));
        let pod = json!({"dnsPolicy": "ClusterFirst", "securityContext": {}, "containers": [
            {"image": "a:1", "imagePullPolicy": "IfNotPresent", "resources": {"limits": {"cpu": "500m"}}},
        ]});
        let edit = json!({"spec": {"replicas": 7, "template": {"spec": pod}}, "status": {"replicas": 7}});
        assert_eq!(synced(&stored(wanted(), edit), wanted()), None);
    }

    #[test]
    fn what_someone_adds_to_the_content_goes_and_their_labels_stay() {
        let wanted = || policy(json!({"app": "web"}), json!([{"to": [{"podSelector": {}}]}]));
        let edit = json!({
            "metadata": {"labels": {"theirs": "1"}},
            "spec": {"egress": [{"to": [{"podSelector": {}, "namespaceSelector": {}}]}]},
            "specs": [{}],
        });
        let corrected = synced(&stored(wanted(), edit), wanted());
        assert_eq!(corrected, Some(stored(wanted(), json!({"metadata": {"labels": {"theirs": "1"}}}))));
    }

    #[test]
    fn a_label_that_we_no_longer_want_is_removed() {
        let live = stored(policy(json!({"a/old": "1"}), json!([])), json!({"metadata": {"labels": {"theirs": "1"}}}));
        let labels = synced(&live, policy(json!({"new": "2"}), json!([]))).unwrap()["metadata"]["labels"].take();
        assert_eq!(labels, json!({"new": "2", "theirs": "1", MANAGED_LABEL: "widget"}));
    }

    #[test]
    fn an_edit_that_looks_like_a_default_is_sent_in_both_directions_and_only_once() {
        let volume = |source: Value| deployment(json!({"volumes": [source]}));
        for (without, with) in [
            (json!({"claim": {"size": "1"}}), json!({"claim": {"size": "1", "storageClassName": ""}})),
            (json!({"term": {"key": "a"}}), json!({"term": {"key": "a", "namespaceSelector": {}}})),
            (json!({"name": "a"}), json!({"name": "a", "emptyDir": {}})),
            (json!({"name": "a"}), json!({"name": "a", "runtimeClassName": ""})),
            (json!({"attributes": {"a": "b"}}), json!({"attributes": {"a": "b", "protocol": "TCP"}})),
        ] {
            for (before, after) in [(&without, &with), (&with, &without)] {
                let live = synced(&stored(volume(before.clone()), json!({})), volume(after.clone())).unwrap();
                assert_eq!(live["spec"]["template"]["spec"]["volumes"][0], *after);
                assert_eq!(synced(&live, volume(after.clone())), None);
            }
        }
    }

    #[test]
    fn shared_fields_are_kept_unless_we_set_them() {
        let restart = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}});
        let wanted = |name: &str| deployment(json!({"hostname": name, "volumes": [{"emptyDir": {}}]}));
        let with_replicas = |count: i32| wanted("a").with_spec_field("replicas", count.into());
        let live = stored(with_replicas(1), json!({"spec": {"replicas": 5, "template": restart}}));
        assert_eq!(synced(&live, wanted("a")), None);

        let edited = synced(&live, wanted("b")).unwrap();
        assert_eq!(edited["spec"]["replicas"], 5);
        assert_eq!(edited["spec"]["template"]["metadata"], restart["metadata"]);
        assert_eq!(synced(&live, with_replicas(2)).unwrap()["spec"]["replicas"], 2);
    }

    #[test]
    fn what_admission_is_known_to_add_is_not_fought() {
        let wanted = || policy(json!({}), json!([]));
        let live = stored(wanted(), json!({"spec": {"added": true}}));
        let altered = Child::of::<NetworkPolicy>(&live, ()).fingerprint;
        assert_eq!([None, Some(altered)].map(|known| patch(&live, wanted(), known).is_empty()), [false, true]);
    }

    #[test]
    fn a_child_of_a_deleted_owner_is_ours_but_out_of_the_garbage_collectors_reach() {
        let deleted = Meta { deleted: Some(Timestamp::UNIX_EPOCH), ..owner() };
        for (owner, references) in [(owner(), 1), (deleted, 0)] {
            let child = Meta::of(&child_of(&owner, policy(json!({}), json!([]))).object);
            assert_eq!((child.is_owned_by(&owner), child.references.len()), (true, references));
        }
    }
}
