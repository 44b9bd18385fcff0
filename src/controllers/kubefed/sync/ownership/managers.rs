//! Reads a copy's `managedFields`, to tell what someone set from what the member's API server filled in.

use serde_json::{Value, json};

use super::paths::{contains, counterpart};
use crate::api::items;
use crate::api::kubefed::MANAGED_LABEL;

/// Our name in members' `managedFields`.
const FIELD_MANAGER: &str = "paddock";

fn entries(live: &Value) -> impl Iterator<Item = &Value> {
    items(&live["metadata"]["managedFields"])
}

/// The entries of other managers that own more than metadata and status.
pub fn others(live: &Value) -> impl Iterator<Item = &Value> {
    entries(live).filter(|entry| entry["manager"] != FIELD_MANAGER && content(entry).next().is_some())
}

/// The elements of an entry's FieldsV1 set, other than metadata and status.
fn content(entry: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entry["fieldsV1"].as_object().into_iter().flatten().filter(|(key, _)| *key != "f:metadata" && *key != "f:status")
}

/// Whether the value of this field of `spec` is one that we wrote.
pub fn we_set(live: &Value, field: &str) -> bool {
    let mut ours = entries(live).filter(|entry| entry["manager"] == FIELD_MANAGER);
    ours.any(|entry| entry["fieldsV1"]["f:spec"].get(format!("f:{field}")).is_some())
}

/// Resets `managedFields` on an object that is being adopted. Otherwise its creator would continue to own the defaulted
/// fields, which would look like drift.
pub fn forget_the_maker(object: &mut Value, live: &Value) {
    if !entries(live).any(|entry| entry["manager"] == FIELD_MANAGER) {
        object["metadata"]["managedFields"] = json!([{
            "manager": FIELD_MANAGER,
            "operation": "Update",
            "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:metadata": {"f:labels": {format!("f:{MANAGED_LABEL}"): {}}}},
        }]);
    }
}

/// Copies from `live` the fields that other managers own and `object` lacks. It adds no items to lists.
pub fn add_others_fields(object: &mut Value, live: &Value) {
    others(live).flat_map(content).for_each(|(key, owned)| add_owned(object, live, key, owned));
}

/// Copies from `live` the fields that one element of a FieldsV1 set names and `object` lacks.
fn add_owned(object: &mut Value, live: &Value, key: &str, owned: &Value) {
    let children = || owned.as_object().into_iter().flatten();
    if let Some(name) = key.strip_prefix("f:") {
        let (Some(fields), Some(live)) = (object.as_object_mut(), live.get(name)) else { return };
        match fields.get_mut(name) {
            Some(field) if !field.is_null() => children().for_each(|(key, owned)| add_owned(field, live, key, owned)),
            _ if children().next().is_none() || live.is_array() => drop(fields.insert(name.into(), live.clone())),
            _ => {
                let mut field = json!({});
                children().for_each(|(key, owned)| add_owned(&mut field, live, key, owned));
                if field != json!({}) {
                    fields.insert(name.into(), field);
                }
            }
        }
    } else if let Some(identity) = item_identity(key)
        && let Some((index, live)) = items(live).enumerate().find(|(_, item)| contains(item, &identity))
    {
        // The identity may include a default, such as a port's protocol, that the template leaves out.
        let is_it = |(place, item): &(usize, &mut Value)| {
            contains(item, &identity) || (*place == index && contains(live, item))
        };
        if let Some((_, item)) = object.as_array_mut().into_iter().flatten().enumerate().find(is_it) {
            children().for_each(|(key, owned)| add_owned(item, live, key, owned));
        }
    }
}

fn item_identity(key: &str) -> Option<Value> {
    serde_json::from_str(key.strip_prefix("k:")?).ok()
}

/// Copies from `live` the fields that `object` lacks and no client owns. The member's admission added those, and they
/// may be immutable.
pub fn fill_unowned(object: &mut Value, live: &Value) {
    let sets: Vec<_> = entries(live).map(|entry| &entry["fieldsV1"]).collect();
    if sets.is_empty() {
        return;
    }
    let metadata = object["metadata"].take();
    fill(object, live, &sets);
    object["metadata"] = metadata;
}

/// `sets` are the parts of each manager's FieldsV1 set that describe `live`.
fn fill(object: &mut Value, live: &Value, sets: &[&Value]) {
    // An empty set owns a value as a whole.
    if sets.iter().any(|set| **set == json!({})) {
        return;
    }
    if let (Some(fields), Some(live)) = (object.as_object_mut(), live.as_object()) {
        for (name, value) in live {
            let sets: Vec<_> = sets.iter().filter_map(|set| set.get(format!("f:{name}"))).collect();
            match fields.get_mut(name) {
                Some(field) => fill(field, value, &sets),
                None if sets.is_empty() => drop(fields.insert(name.clone(), value.clone())),
                None => {}
            }
        }
        return;
    }
    for (index, item) in items(live).enumerate() {
        let members = sets.iter().filter_map(|set| set.as_object()).flatten();
        let describes_item = |key: &str| item_identity(key).is_some_and(|identity| contains(item, &identity));
        let sets: Vec<_> = members.filter(|(key, _)| describes_item(key)).map(|(_, set)| set).collect();
        let ours = counterpart(object, index, item).cloned();
        let Some(list) = object.as_array_mut() else { return };
        match list.iter_mut().find(|it| ours.as_ref() == Some(it)) {
            Some(ours) => fill(ours, item, &sets),
            None if sets.is_empty() && item.is_object() => list.insert(index.min(list.len()), item.clone()),
            None => {}
        }
    }
}
