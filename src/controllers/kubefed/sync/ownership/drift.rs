//! Detects whether a copy has drifted, and in which fields.

use std::collections::BTreeSet;

use serde_json::Value;

use super::managers;
use super::paths::contains;

/// A conflict's message names at most this many fields.
const MOST_PATHS: usize = 5;

/// Whether writing `update` would change nothing. This assumes that the same template was written before, so that any
/// other fields of `live` are server defaults unless another manager owns them.
pub fn already_holds(live: &Value, update: &Value) -> bool {
    let count = |object: &Value, field: &str| object["metadata"][field].as_object().map_or(0, |map| map.len());
    let mut with_others = update.clone();
    managers::add_others_fields(&mut with_others, live);
    with_others == *update
        && contains(live, update)
        && ["labels", "annotations"].into_iter().all(|field| count(live, field) == count(update, field))
}

/// Describes who changed which fields of `drifted`. It includes no values.
pub fn describe_repair(drifted: &Value, repaired: &Value) -> String {
    let mut paths = Vec::new();
    differences(drifted, repaired, String::new(), &mut paths);
    paths.truncate(MOST_PATHS);
    let latest = managers::others(drifted).max_by_key(|entry| entry["time"].as_str());
    let who = latest.and_then(|entry| entry["manager"].as_str()).unwrap_or("something in the member");
    format!("{who} keeps changing {}", if paths.is_empty() { "it".into() } else { paths.join(", ") })
}

fn differences(one: &Value, other: &Value, path: String, found: &mut Vec<String>) {
    match (one, other) {
        _ if one == other => {}
        _ if matches!(
            path.as_str(),
            "/status" | "/metadata/managedFields" | "/metadata/resourceVersion" | "/metadata/generation"
        ) => {}
        (Value::Object(these), Value::Object(those)) => {
            for key in these.keys().chain(those.keys()).collect::<BTreeSet<_>>() {
                let step = key.replace('~', "~0").replace('/', "~1");
                differences(&one[key], &other[key], format!("{path}/{step}"), found);
            }
        }
        (Value::Array(these), Value::Array(those)) if these.len() == those.len() => {
            for (index, (one, other)) in these.iter().zip(those).enumerate() {
                differences(one, other, format!("{path}/{index}"), found);
            }
        }
        _ => found.push(path),
    }
}
