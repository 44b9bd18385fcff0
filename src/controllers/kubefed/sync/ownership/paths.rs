//! Follows a field path through an object and the member's version of it at once.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::api::items;
use crate::api::kubefed::field_path::ANY;

/// When the member's value of a field replaces the template's.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// Always, and a field that the member lacks is left out.
    PresentOrAbsent,
    /// Whenever the member has one.
    Present,
    /// Only where the template has none.
    UnlessSet,
}

/// Copies the value at `steps` from `live` to `place`. If the template has the wrong structure there, it is left for
/// the member to reject.
pub fn keep(place: &mut Value, live: &Value, steps: &[impl AsRef<str>], when: Keep) {
    let Some((step, rest)) = steps.split_first() else {
        let is_taken = match when {
            Keep::PresentOrAbsent => true,
            Keep::Present => !live.is_null(),
            Keep::UnlessSet => !live.is_null() && (place.is_null() || place.as_array().is_some_and(Vec::is_empty)),
        };
        if is_taken {
            *place = live.clone();
        }
        return;
    };
    let step = step.as_ref();
    if place.is_array() || live.is_array() {
        for (index, item) in place.as_array_mut().into_iter().flatten().enumerate() {
            // An item that the member lacks is new, and gets the template's values.
            if names(step, index, item)
                && let Some(live) = counterpart(live, index, item)
            {
                keep(item, live, rest, when);
            }
        }
        if rest.is_empty() && when == Keep::PresentOrAbsent {
            add_members_items(place, live, step);
        }
    } else if place.is_object() || place.is_null() {
        let keys: BTreeSet<String> = match step {
            ANY => [&*place, live].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys().cloned()).collect(),
            key => [key.to_owned()].into(),
        };
        for key in keys {
            let mut field = place.as_object_mut().and_then(|fields| fields.remove(&key)).unwrap_or_default();
            keep(&mut field, &live[&key], rest, when);
            if !field.is_null() {
                place[key] = field;
            }
        }
    }
}

fn add_members_items(place: &mut Value, live: &Value, step: &str) {
    for (index, item) in items(live).enumerate().filter(|(index, item)| names(step, *index, item)) {
        match place {
            Value::Null => *place = vec![item.clone()].into(),
            Value::Array(_) if counterpart(place, index, item).is_some() => {}
            Value::Array(list) => list.insert(index.min(list.len()), item.clone()),
            _ => {}
        }
    }
}

/// The value at `steps`, which have no `*`.
pub fn find<'a>(object: &'a Value, steps: &[String]) -> Option<&'a Value> {
    steps.iter().try_fold(object, |place, step| match place {
        Value::Array(list) => {
            list.iter().enumerate().find_map(|(index, item)| names(step, index, item).then_some(item))
        }
        _ => place.get(step),
    })
}

/// Like `find`, but creates any missing maps along the path.
pub fn make<'a>(object: &'a mut Value, steps: &[String]) -> Option<&'a mut Value> {
    steps.iter().try_fold(object, |place, step| match place {
        Value::Array(list) => {
            list.iter_mut().enumerate().find_map(|(index, item)| names(step, index, item).then_some(item))
        }
        Value::Object(_) | Value::Null => Some(&mut place[step]),
        _ => None,
    })
}

fn names(step: &str, index: usize, item: &Value) -> bool {
    step == ANY || item["name"] == step || step.parse() == Ok(index)
}

/// Returns the item of `list` that corresponds to `item`: the one with the same name or, if `item` has no name, the one
/// at the same index.
pub fn counterpart<'a>(list: &'a Value, index: usize, item: &Value) -> Option<&'a Value> {
    match item.get("name") {
        Some(name) => items(list).find(|other| other["name"] == *name),
        None => list.get(index),
    }
}

/// Whether `live` contains every field of `part`. Lists must have the same length.
pub fn contains(live: &Value, part: &Value) -> bool {
    match (live, part) {
        (Value::Object(live), Value::Object(part)) => part.iter().all(|(key, part)| match live.get(key) {
            Some(live) => contains(live, part),
            None => part.is_null() || (key == "annotations" && part.as_object().is_some_and(|it| it.is_empty())),
        }),
        (Value::Array(live), Value::Array(part)) => {
            live.len() == part.len() && live.iter().zip(part).all(|(live, part)| contains(live, part))
        }
        _ => live == part,
    }
}
