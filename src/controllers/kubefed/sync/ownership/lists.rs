//! Lists that both the template and the member add to.

use serde_json::{Value, json};

use super::paths::{self, contains};
use crate::api::items;
use crate::api::kubefed::field_path::FieldPath;

/// Returns the identity of each item in the list at `path`: its name, or the whole item if it has no name.
pub fn identities(object: &Value, path: &FieldPath) -> Vec<Value> {
    let identity = |item: &Value| item.get("name").map_or_else(|| item.clone(), |name| json!({"name": name}));
    paths::find(object, path.steps()).into_iter().flat_map(items).map(identity).collect()
}

/// Merges the member's items into the list at `path`, keeping their positions. `ours_before` holds the identities of
/// the items that we last wrote.
pub fn unite(object: &mut Value, path: &FieldPath, live: &[Value], ours_before: &[Value]) {
    let ours_now = identities(object, path);
    let is_ours = |item: &Value| ours_now.iter().chain(ours_before).any(|identity| contains(item, identity));
    if live.iter().all(is_ours) {
        return;
    }
    let Some(list) = paths::make(object, path.steps()).filter(|list| list.is_array() || list.is_null()) else { return };
    let mut ours = items(list).cloned();
    let mut united: Vec<_> =
        live.iter().filter_map(|item| if is_ours(item) { ours.next() } else { Some(item.clone()) }).collect();
    united.extend(ours);
    *list = united.into();
}
