//! Overrides: JSON Patch, except that `replace` creates a missing final key.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::api::kubefed::federated::{ClusterOverrides, Operation, Override};

/// The fields that tie a copy to its federated object. Overrides may not change them.
const IDENTITY: [&str; 4] = ["/kind", "/metadata/name", "/metadata/namespace", "/metadata/generateName"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum OverrideError {
    #[error("spec.overrides lists this cluster twice; merge the entries")]
    ClusterTwice,
    #[error("spec.overrides has the path {0} twice for this cluster; keep one")]
    PathTwice(String),
    #[error("spec.overrides may not change {0}")]
    Identity(&'static str),
    #[error("spec.overrides: {path}: {problem}")]
    Path { path: String, problem: &'static str },
}

/// Returns the overrides for `cluster`. Errors in other clusters' overrides are ignored.
pub fn for_cluster<'a>(all: &'a [ClusterOverrides], cluster: &str) -> Result<&'a [Override], OverrideError> {
    let mut entries = all.iter().filter(|entry| entry.cluster_name == cluster);
    let overrides = entries.next().map_or(&[][..], |entry| &entry.cluster_overrides);
    if entries.next().is_some() {
        return Err(OverrideError::ClusterTwice);
    }
    let mut paths = BTreeSet::new();
    for Override { path, .. } in overrides {
        if let Some(fixed) = IDENTITY.into_iter().find(|fixed| fixed == path) {
            return Err(OverrideError::Identity(fixed));
        }
        if !paths.insert(path) {
            return Err(OverrideError::PathTwice(path.clone()));
        }
    }
    Ok(overrides)
}

/// `may_be_absent` returns true for paths at which a `remove` may find nothing without that being an error.
pub fn apply(
    object: &mut Value,
    overrides: &[Override],
    may_be_absent: impl Fn(&Value, &str) -> bool,
) -> Result<(), OverrideError> {
    let identity = IDENTITY.map(|path| object.pointer(path).cloned());
    for entry in overrides {
        if entry.removes() && object.pointer(&entry.path).is_none() && may_be_absent(object, &entry.path) {
            continue;
        }
        apply_one(object, entry).map_err(|problem| OverrideError::Path { path: entry.path.clone(), problem })?;
    }
    // An override of /metadata reaches the same fields by another path.
    match IDENTITY.into_iter().zip(identity).find(|(path, before)| object.pointer(path) != before.as_ref()) {
        Some((path, _)) => Err(OverrideError::Identity(path)),
        None => Ok(()),
    }
}

fn apply_one(object: &mut Value, entry: &Override) -> Result<(), &'static str> {
    let (parent, last) =
        entry.path.rsplit_once('/').filter(|_| entry.path.starts_with('/')).ok_or("a path must start with /")?;
    let operation = entry.op.unwrap_or_default();
    match object.pointer_mut(parent) {
        Some(Value::Object(fields)) => {
            let key = last.replace("~1", "/").replace("~0", "~");
            if operation == Operation::Remove {
                fields.remove(&key).ok_or("there is no such field to remove")?;
            } else {
                fields.insert(key, entry.value.clone());
            }
        }
        Some(Value::Array(items)) => {
            let index = if last == "-" { items.len() } else { last.parse().map_err(|_| "a list needs an index")? };
            match operation {
                Operation::Add if index <= items.len() => items.insert(index, entry.value.clone()),
                Operation::Replace if index < items.len() => items[index] = entry.value.clone(),
                Operation::Remove if index < items.len() => drop(items.remove(index)),
                _ => return Err("the index is past the end of the list"),
            }
        }
        _ => return Err("its parent is not in the template; override the parent instead"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patched(overrides: Value) -> Result<Value, OverrideError> {
        let all: Vec<ClusterOverrides> =
            serde_json::from_value(json!([{"clusterName": "a", "clusterOverrides": overrides}])).unwrap();
        let mut object = json!({"kind": "K", "metadata": {"name": "n"}, "spec": {"list": [1, 2]}});
        apply(&mut object, for_cluster(&all, "a")?, |_, _| false).map(|()| object["spec"].take())
    }

    #[test]
    fn operations_apply_in_order_and_replace_creates_a_final_key() {
        let spec = patched(json!([
            {"path": "/spec/a~1b", "value": {"x": 1}},
            {"path": "/spec/a~1b/x", "op": "remove"},
            {"path": "/spec/list/-", "op": "add", "value": 3},
            {"path": "/spec/list/0", "op": "remove"},
            {"path": "/spec/list/1", "op": "", "value": 9},
        ]));
        assert_eq!(spec.unwrap(), json!({"a/b": {}, "list": [2, 9]}));
    }

    #[test]
    fn missing_parent_or_missing_key_to_remove_fails() {
        for (op, path) in [("add", "/spec/a/b"), ("remove", "/spec/a"), ("replace", "/spec/list/2"), ("add", "spec/a")]
        {
            assert!(matches!(patched(json!([{"op": op, "path": path}])), Err(OverrideError::Path { .. })), "{path}");
        }
    }

    #[test]
    fn identity_cannot_be_changed_by_any_path() {
        assert_eq!(patched(json!([{"path": "/kind", "value": "K"}])), Err(OverrideError::Identity("/kind")));
        let renamed = patched(json!([{"path": "/metadata", "value": {"name": "other"}}]));
        assert_eq!(renamed, Err(OverrideError::Identity("/metadata/name")));
        let moved = patched(json!([{"path": "/metadata", "value": {"name": "n", "namespace": "kube-system"}}]));
        assert_eq!(moved, Err(OverrideError::Identity("/metadata/namespace")));
    }

    #[test]
    fn repeats_fail_only_their_own_cluster() {
        let twice = patched(json!([{"path": "/spec/a"}, {"path": "/spec/a"}]));
        assert_eq!(twice, Err(OverrideError::PathTwice("/spec/a".into())));
        let all: Vec<ClusterOverrides> =
            serde_json::from_value(json!([{"clusterName": "a"}, {"clusterName": "a"}, {"clusterName": "b"}])).unwrap();
        assert_eq!(for_cluster(&all, "a"), Err(OverrideError::ClusterTwice));
        assert_eq!(for_cluster(&all, "b"), Ok(&[][..]));
    }

    #[test]
    fn agrees_with_json_patch_wherever_that_succeeds() {
        let tokens = ["spec", "list", "0", "1", "2", "-", "x", "a~1b", ""];
        let mut random = fastrand::Rng::with_seed(7);
        let mut compared = 0;
        for _ in 0..5000 {
            let path: String =
                (0..random.usize(1..4)).map(|_| format!("/{}", random.choice(tokens).unwrap())).collect();
            let entry = json!({"op": random.choice(["add", "remove", "replace"]), "path": path, "value": [0]});
            let mut ours = json!({"spec": {"list": [1, {"x": 2}], "a/b": 3}, "list": [[4]]});
            let mut theirs = ours.clone();
            let result = apply(&mut ours, &[serde_json::from_value(entry.clone()).unwrap()], |_, _| false);
            if json_patch::patch(&mut theirs, &[serde_json::from_value(entry.clone()).unwrap()]).is_ok() {
                assert_eq!((result, ours), (Ok(()), theirs), "{entry}");
                compared += 1;
            }
        }
        assert!(compared > 500);
    }
}
