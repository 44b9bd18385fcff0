//! Decides which parts of the member's object an update preserves.
//!
//! The host owns every field of a copy, and an update replaces the whole object. The exceptions are the member's own
//! metadata and status, the fields in `built_in`, and the paths that the user's rules name. Ownership never depends on
//! who made a change.

mod built_in;
mod drift;
mod lists;
mod managers;
mod paths;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::built_in::overruled;
pub use self::drift::{already_holds, describe_repair};
pub use self::managers::fill_unowned;
use self::paths::{Keep, keep};
use super::source::Source;
use crate::api::kubefed::MANAGED_KEYS_ANNOTATION;
use crate::api::kubefed::field_path::FieldPath;

/// The value of the managed-keys annotation: our entries in the maps and lists that both host and member may add to.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ManagedKeys {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub annotations: BTreeSet<String>,
    /// The identities of our items, by the path of their list.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub items: BTreeMap<String, Vec<Value>>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<String>,
}

impl ManagedKeys {
    pub fn on(object: &Value) -> Self {
        let text = object["metadata"]["annotations"][MANAGED_KEYS_ANNOTATION].as_str();
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

/// Copies the member-owned fields from `live` to `object`. This runs before the overrides, so that they take
/// precedence.
pub fn keep_members_fields(source: &Source, object: &mut Value, live: &Value) {
    built_in::keep_assigned(source, object, live);
    source.rules.member_owned.iter().for_each(|path| keep(object, live, path.steps(), Keep::PresentOrAbsent));
}

/// Whether the member may set the field at `path`. If so, an override may remove it even though the template lacks it.
pub fn may_supply(source: &Source, object: &Value, path: &FieldPath) -> bool {
    let metadata = ["/metadata/labels/*", "/metadata/annotations/*"].map(FieldPath::of);
    let assigned = built_in::assigned(source, object).into_iter().map(|(pointer, _)| FieldPath::of(pointer));
    let mut supplied = metadata.into_iter().chain(assigned).chain(shared(source));
    supplied.any(|it| it.covers(path.steps())) || source.rules.member_owned.iter().any(|it| it.covers(path.steps()))
}

/// The maps and lists that the member may add to.
fn shared(source: &Source) -> BTreeSet<FieldPath> {
    let built_in = built_in::shared(&source.target).iter().copied().map(FieldPath::of);
    built_in.chain(source.rules.member_adds.iter().cloned()).collect()
}

/// Returns the identities of our items in each shared list of `object`, to distinguish them from the member's.
pub fn our_items(source: &Source, object: &Value) -> BTreeMap<String, Vec<Value>> {
    let lists = shared(source).into_iter().map(|path| (path.to_string(), lists::identities(object, &path)));
    lists.filter(|(_, items)| !items.is_empty()).collect()
}

/// Copies to `object` what the member has added to `live` and is allowed to keep.
pub fn keep_members_additions(source: &Source, object: &mut Value, live: &Value) {
    let ours = ManagedKeys::on(live);
    for (field, ours) in [("labels", ours.labels), ("annotations", ours.annotations)] {
        for (key, value) in live["metadata"][field].as_object().into_iter().flatten() {
            if !ours.contains(key) && key != MANAGED_KEYS_ANNOTATION && object["metadata"][field].get(key).is_none() {
                object["metadata"][field][key] = value.clone();
            }
        }
    }
    for field in ["resourceVersion", "uid", "finalizers", "ownerReferences"] {
        keep(object, live, &["metadata", field], Keep::Present);
    }
    // A custom kind without the status subresource would lose its status to every update.
    keep(object, live, &["status"], Keep::UnlessSet);

    let mut shares_a_map = false;
    for path in shared(source) {
        match paths::find(live, path.steps()) {
            Some(Value::Array(live)) => {
                lists::unite(object, &path, live, ours.items.get(&path.to_string()).map_or(&[], Vec::as_slice));
            }
            Some(_) => {
                shares_a_map = true;
                let mut with_all = object.clone();
                managers::add_others_fields(&mut with_all, live);
                keep(object, &with_all, path.steps(), Keep::Present);
            }
            None => {}
        }
    }
    // In a shared map, only `managedFields` identifies the member's keys, so it must not be reset.
    if !shares_a_map {
        managers::forget_the_maker(object, live);
    }
}

#[cfg(test)]
mod tests;
