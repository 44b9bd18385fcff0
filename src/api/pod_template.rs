//! The `podTemplate` of a CDTarget or a MyApp: its schema, what it must look like, and how it is merged into a pod.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::names::{is_label, is_label_key, is_label_value, is_quantity};
use super::{InvalidField, items};

/// Labels and annotations with this prefix are reserved for paddock.
const OUR_PREFIX: &str = "paddock/";

/// How two lists are merged.
#[derive(Clone, Copy)]
enum ListMerge {
    /// An item is merged into the one with its name, in place.
    MergeByName,
    /// An item replaces the one that has the same value in this field, and goes last. A variable or a volume has
    /// one source, and a variable may refer to any that come before it.
    ReplaceBy(&'static str),
}

/// A pod's full schema would use most of the bundle's size limit, and would go out of date. The API server checks the
/// merged pod strictly when paddock writes it.
pub(super) fn schema(pods: &str) -> Value {
    let strings =
        |what: &str| json!({"type": "object", "additionalProperties": {"type": "string"}, "description": what});
    json!({
        "type": "object",
        "properties": {
            "metadata": {
                "type": "object",
                "description": format!("Metadata of {pods}."),
                "properties": {"labels": strings("More labels."), "annotations": strings("Annotations.")},
            },
            "spec": {
                "type": "object",
                "description": "Any fields of a pod's spec; see kubectl explain pod.spec.",
                "x-kubernetes-preserve-unknown-fields": true,
            },
        },
    })
}

/// `path` is relative to the template, as in `.spec.volumes`.
pub fn invalid<T>(path: &str, reason: impl Into<String>) -> Result<T, InvalidField> {
    Err(InvalidField::new(format!("spec.podTemplate{path}"), reason))
}

/// Whether `template` can be merged into a pod that has the containers `ours`. The first of them is the main container.
pub fn check(template: &Value, ours: &[&str]) -> Result<(), InvalidField> {
    check_shape(template)?;
    for (key, value) in template["metadata"]["labels"].as_object().into_iter().flatten() {
        check_label(key, value.as_str().unwrap_or_default()).or_else(|reason| invalid(".metadata.labels", reason))?;
    }
    let mut annotations = template["metadata"]["annotations"].as_object().into_iter().flatten();
    if let Some((key, _)) = annotations.find(|(key, _)| key.starts_with(OUR_PREFIX)) {
        return invalid(".metadata.annotations", format!("{key:?}: it is reserved for paddock; remove it"));
    }
    let main = ours.first().copied().unwrap_or_default();
    for (path, container) in containers(template) {
        let name = &container["name"];
        if !is_label(name.as_str().unwrap_or_default()) {
            let rule = "use lower-case letters, digits and dashes";
            let reason = format!("{name} is not a container's name; {rule}, and {main} for the {main}'s container");
            return invalid(&format!("{path}.name"), reason);
        }
        if !ours.iter().any(|ours| name == ours) && container["image"].is_null() {
            let reason = format!("give {name} an image, or name it {main} to change the {main}'s container");
            return invalid(&format!("{path}.image"), reason);
        }
        check_resources(&format!("spec.podTemplate{path}.resources"), &container["resources"])?;
    }
    Ok(())
}

/// The template's containers and init containers, each with its path.
pub fn containers(template: &Value) -> impl Iterator<Item = (String, &Value)> {
    ["containers", "initContainers"].into_iter().flat_map(move |list| {
        items(&template["spec"][list]).enumerate().map(move |(index, it)| (format!(".spec.{list}[{index}]"), it))
    })
}

fn check_shape(template: &Value) -> Result<(), InvalidField> {
    let is_object = |value: &Value| value.is_object() || value.is_null();
    let parts = ["", "/metadata", "/metadata/labels", "/metadata/annotations", "/spec"];
    if let Some(part) = parts.iter().find(|part| template.pointer(part).is_some_and(|value| !is_object(value))) {
        return invalid(&part.replace('/', "."), "it must be a map");
    }
    for list in ["containers", "initContainers", "volumes"] {
        let is_named = |items: &Vec<Value>| items.iter().all(|item| item["name"].is_string());
        if !template["spec"][list].is_null() && !template["spec"][list].as_array().is_some_and(is_named) {
            return invalid(&format!(".spec.{list}"), "it must be a list whose items each have a name");
        }
    }
    // Merging anything else over our own items would drop them.
    for (index, container) in items(&template["spec"]["containers"]).enumerate() {
        let is_no_list = |list: &&str| !container[list].is_null() && !container[list].is_array();
        if let Some(list) = ["env", "volumeMounts", "args"].into_iter().find(is_no_list) {
            return invalid(&format!(".spec.containers[{index}].{list}"), "it must be a list");
        }
    }
    Ok(())
}

/// Whether a user may give a pod this label, or why not.
pub fn check_label(key: &str, value: &str) -> Result<(), String> {
    if key.starts_with(OUR_PREFIX) {
        return Err(format!("{key:?}: labels that start with {OUR_PREFIX} are paddock's; choose another"));
    }
    if !is_label_key(key) || !is_label_value(value) {
        return Err(format!(
            "{key:?}: {value:?} is not a label; use up to 63 letters, digits, dashes, dots and underscores"
        ));
    }
    Ok(())
}

/// The API server refuses a pod with a bad quantity, and does not say where it is.
pub fn check_resources(field: &str, resources: &Value) -> Result<(), InvalidField> {
    for kind in ["requests", "limits"] {
        for (name, amount) in resources[kind].as_object().into_iter().flatten() {
            if amount.as_str().is_some_and(|amount| !is_quantity(amount)) {
                let reason = format!("{amount} is not a quantity; write it like 500m, 2, 512Mi or 4Gi");
                return Err(InvalidField::new(format!("{field}.{kind}.{name}"), reason));
            }
        }
    }
    Ok(())
}

impl ListMerge {
    fn of(field: &str) -> Option<Self> {
        match field {
            "containers" | "initContainers" => Some(Self::MergeByName),
            "volumes" | "env" | "imagePullSecrets" => Some(Self::ReplaceBy("name")),
            "volumeMounts" => Some(Self::ReplaceBy("mountPath")),
            _ => None,
        }
    }
}

/// Like kubectl's strategic merge: maps merge, named lists merge by name, and anything else is replaced. A null changes
/// nothing. `field` is the key of `base` in its parent.
pub fn merge(base: &mut Value, addition: &Value, field: &str) {
    match (addition, ListMerge::of(field)) {
        (Value::Null, _) => {}
        (Value::Object(fields), _) => {
            // A hook has one action, so it is replaced whole.
            if !base.is_object() || field == "preStop" {
                *base = json!({});
            }
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            set.for_each(|(name, value)| merge(&mut base[name], value, name));
        }
        (Value::Array(items), Some(how)) => {
            *base = merge_lists(base.as_array_mut().map(std::mem::take).unwrap_or_default(), items, how);
        }
        _ => *base = addition.clone(),
    }
}

fn merge_lists(base: Vec<Value>, additions: &[Value], how: ListMerge) -> Value {
    let identity = if let ListMerge::ReplaceBy(field) = how { field } else { "name" };
    let mut places: HashMap<Value, VecDeque<usize>> = HashMap::new();
    base.iter().enumerate().for_each(|(at, item)| places.entry(item[identity].clone()).or_default().push_back(at));
    // A replaced item leaves a gap, so that the others keep their places.
    let mut list: Vec<_> = base.into_iter().map(Some).collect();
    for item in additions {
        let same = places.entry(item[identity].clone()).or_default();
        match (same.front(), how) {
            (Some(&place), ListMerge::MergeByName) => {
                list[place].iter_mut().for_each(|old| merge(old, item, ""));
                continue;
            }
            (Some(&place), ListMerge::ReplaceBy(_)) => list[place] = None,
            (None, _) => {}
        }
        same.pop_front();
        same.push_back(list.len());
        let mut without_nulls = Value::Null;
        merge(&mut without_nulls, item, "");
        list.push(Some(without_nulls));
    }
    list.into_iter().flatten().collect()
}
