//! What an update keeps of the member's object.
//!
//! A copy is replaced whole, so that what people add by hand is reverted. Three things survive: values that the
//! member's API server assigned, metadata that is not ours, and fields that a member's controllers added, which
//! `managedFields` tells from people's edits.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::api::items;
use crate::api::kubefed::federated::FederatedSpec;
use crate::api::kubefed::{MANAGED_KEYS_ANNOTATION, MANAGED_LABEL, core::ApiType};

/// Our name in members' `managedFields`.
const FIELD_MANAGER: &str = "paddock";

/// Field managers that stand for a person; any `kubectl*` does too. Web consoles appear as their browser.
const HAND_TOOLS: [&str; 7] = ["oc", "helm", "k9s", "curl", "dashboard", "Mozilla", "unknown"];

/// The value of the managed-keys annotation.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ManagedKeys {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub annotations: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<String>,
}

/// Keeps the values that a member assigns to well-known kinds. It runs before overrides, which beat it.
pub fn assigned_fields(target: &ApiType, spec: &FederatedSpec, object: &mut Value, live: &Value) {
    if spec.retain_replicas {
        keep(object, live, &["spec", "replicas"]);
    }
    match (target.group.as_str(), target.kind.as_str()) {
        ("", "Service") => service(object, live),
        ("", "ServiceAccount") => keep_unless_set(object, live, &["secrets"]),
        ("", "PersistentVolume") => keep_unless_set(object, live, &["spec", "claimRef"]),
        ("", "PersistentVolumeClaim") => {
            keep_unless_set(object, live, &["spec", "volumeName"]);
            keep_unless_set(object, live, &["spec", "storageClassName"]);
        }
        ("batch", "Job") if object["spec"]["manualSelector"] != true => {
            keep(object, live, &["spec", "selector"]);
            for label in ["controller-uid", "job-name"] {
                for key in [label, &format!("batch.kubernetes.io/{label}")] {
                    keep(object, live, &["spec", "template", "metadata", "labels", key]);
                }
            }
        }
        // Admission gives an Ingress the default class only when it is created.
        ("networking.k8s.io", "Ingress") if !we_set_ingress_class(live) => {
            keep_unless_set(object, live, &["spec", "ingressClassName"]);
        }
        ("rbac.authorization.k8s.io", "ClusterRole") if object["aggregationRule"].is_object() => {
            keep(object, live, &["rules"]);
        }
        _ => {}
    }
}

fn we_set_ingress_class(live: &Value) -> bool {
    managers(live).any(|(name, fields)| name == FIELD_MANAGER && fields["f:spec"].get("f:ingressClassName").is_some())
}

fn service(object: &mut Value, live: &Value) {
    let kind = object["spec"]["type"].as_str().unwrap_or("ClusterIP").to_owned();
    // A headless template must fail on a Service that has an address, not pass for applied.
    if kind != "ExternalName" && object["spec"]["clusterIP"] != "None" {
        keep(object, live, &["spec", "clusterIP"]);
        keep(object, live, &["spec", "clusterIPs"]);
    }
    if kind == "LoadBalancer" && object["spec"]["externalTrafficPolicy"] == "Local" {
        keep(object, live, &["spec", "healthCheckNodePort"]);
    }
    if kind != "NodePort" && kind != "LoadBalancer" {
        return;
    }
    let identity = |port: &Value| {
        json!([port["name"].as_str().unwrap_or(""), port["protocol"].as_str().unwrap_or("TCP"), port["port"]])
    };
    for port in object.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(assigned) = items(&live["spec"]["ports"]).find(|other| identity(other) == identity(port)) {
            keep(port, assigned, &["nodePort"]);
        }
    }
}

/// Adds what the member's own side put on `live` and `object` does not mention.
pub fn member_additions(object: &mut Value, live: &Value) {
    let ours: ManagedKeys = (live["metadata"]["annotations"][MANAGED_KEYS_ANNOTATION].as_str())
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    for (field, ours) in [("labels", ours.labels), ("annotations", ours.annotations)] {
        for (key, value) in live["metadata"][field].as_object().into_iter().flatten() {
            if !ours.contains(key) && key != MANAGED_KEYS_ANNOTATION && object["metadata"][field].get(key).is_none() {
                object["metadata"][field][key] = value.clone();
            }
        }
    }
    for field in ["resourceVersion", "uid", "finalizers", "ownerReferences"] {
        keep(object, live, &["metadata", field]);
    }
    // A custom kind without the status subresource would lose its status to every update.
    keep_unless_set(object, live, &["status"]);

    if managers(live).any(|(name, _)| name == FIELD_MANAGER) {
        for (_, fields) in managers(live).filter(|(name, _)| *name != FIELD_MANAGER && !is_hand_tool(name)) {
            content(fields).for_each(|(key, owned)| add_owned(object, live, key, owned));
        }
    } else {
        // Whoever made the object would go on owning the fields that the template repeats, and would keep them
        // alive after the template drops them. So the record of owners starts afresh.
        object["metadata"]["managedFields"] = json!([{
            "manager": FIELD_MANAGER,
            "operation": "Update",
            "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:metadata": {"f:labels": {format!("f:{MANAGED_LABEL}"): {}}}},
        }]);
    }
}

/// Whether writing `update` would change nothing, given that the same template was written before: then the rest
/// of `live` is the server's defaults, unless a person has added to it.
pub fn already_holds(live: &Value, update: &Value) -> bool {
    let edited_by_hand = items(&live["metadata"]["managedFields"]).any(|entry| {
        entry["manager"].as_str().is_some_and(is_hand_tool)
            && entry["subresource"].is_null()
            && content(&entry["fieldsV1"]).next().is_some()
    });
    !edited_by_hand && contains(live, update)
}

fn contains(live: &Value, part: &Value) -> bool {
    match (live, part) {
        (Value::Object(live), Value::Object(part)) => part.iter().all(|(key, part)| match live.get(key) {
            Some(live) => contains(live, part),
            None => part.is_null() || (key == "annotations" && part.as_object().is_some_and(Map::is_empty)),
        }),
        (Value::Array(live), Value::Array(part)) => {
            live.len() == part.len() && live.iter().zip(part).all(|(live, part)| contains(live, part))
        }
        _ => live == part,
    }
}

/// Copies from `live` what one entry of a FieldsV1 set names and `object` lacks. Lists gain no items.
fn add_owned(object: &mut Value, live: &Value, key: &str, owned: &Value) {
    let children = || owned.as_object().into_iter().flatten();
    if let Some(name) = key.strip_prefix("f:") {
        let (Some(fields), Some(live)) = (object.as_object_mut(), live.get(name)) else { return };
        if let Some(field) = fields.get_mut(name) {
            children().for_each(|(key, owned)| add_owned(field, live, key, owned));
        } else if children().next().is_none() || owned.get(".").is_some() && live.is_array() {
            fields.insert(name.into(), live.clone());
        } else {
            let mut field = json!({});
            children().for_each(|(key, owned)| add_owned(&mut field, live, key, owned));
            if field != json!({}) {
                fields.insert(name.into(), field);
            }
        }
    } else if let Some(Ok(identity)) = key.strip_prefix("k:").map(serde_json::from_str::<Value>) {
        let item = object.as_array_mut().into_iter().flatten().find(|item| contains(item, &identity));
        if let (Some(item), Some(live)) = (item, items(live).find(|item| contains(item, &identity))) {
            children().for_each(|(key, owned)| add_owned(item, live, key, owned));
        }
    }
}

fn is_hand_tool(manager: &str) -> bool {
    manager.starts_with("kubectl") || HAND_TOOLS.contains(&manager)
}

fn managers(live: &Value) -> impl Iterator<Item = (&str, &Value)> {
    items(&live["metadata"]["managedFields"])
        .map(|entry| (entry["manager"].as_str().unwrap_or("unknown"), &entry["fieldsV1"]))
}

/// The entries of a FieldsV1 set, apart from metadata and status.
fn content(fields: &Value) -> impl Iterator<Item = (&String, &Value)> {
    fields.as_object().into_iter().flatten().filter(|(key, _)| *key != "f:metadata" && *key != "f:status")
}

fn keep_unless_set(object: &mut Value, live: &Value, path: &[&str]) {
    let value = path.iter().fold(&*object, |value, key| &value[key]);
    if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
        keep(object, live, path);
    }
}

/// Gives `object` the value that `live` has at `path`, if any. A template of the wrong shape is left for the
/// member to refuse.
fn keep(object: &mut Value, live: &Value, path: &[&str]) {
    let value = path.iter().fold(live, |value, key| &value[key]);
    if value.is_null() {
        return;
    }
    let mut place = object;
    for key in path {
        if !place.is_object() && !place.is_null() {
            return;
        }
        place = &mut place[key];
    }
    *place = value.clone();
}

#[cfg(test)]
mod tests {
    use super::{super::render::tests::source, *};

    fn updated(group: &str, kind: &str, spec: Value, live: Value) -> Value {
        source(group, kind, spec).render("a", Some(&live)).unwrap()
    }

    fn owned_by(manager: &str, fields: Value) -> Value {
        json!({"managedFields": [{"manager": FIELD_MANAGER, "fieldsV1": {}}, {"manager": manager, "fieldsV1": fields}]})
    }

    #[test]
    fn service_keeps_its_addresses_and_node_ports_while_its_type_has_them() {
        let live =
            json!({"spec": {"clusterIP": "10.0.0.1", "ports": [{"port": 80, "protocol": "TCP", "nodePort": 30001}]}});
        let spec = |kind| {
            let template = json!({"spec": {"type": kind, "ports": [{"port": 81}, {"port": 80}]}});
            updated("", "Service", json!({"template": template}), live.clone())["spec"].take()
        };
        assert_eq!(spec("NodePort")["ports"], json!([{"port": 81}, {"port": 80, "nodePort": 30001}]));
        assert_eq!(spec("ClusterIP")["ports"], json!([{"port": 81}, {"port": 80}]));
        assert_eq!(spec("ClusterIP")["clusterIP"], "10.0.0.1");
        assert_eq!(spec("ExternalName")["clusterIP"], Value::Null);
    }

    #[test]
    fn default_ingress_class_stays_but_one_that_left_the_template_goes() {
        let class = |ours: Value| {
            let live = json!({"metadata": owned_by(FIELD_MANAGER, ours), "spec": {"ingressClassName": "nginx"}});
            updated("networking.k8s.io", "Ingress", json!({}), live)["spec"]["ingressClassName"].clone()
        };
        assert_eq!(class(json!({})), "nginx");
        assert_eq!(class(json!({"f:spec": {"f:ingressClassName": {}}})), Value::Null);
    }

    #[test]
    fn override_beats_retained_replicas() {
        let live = json!({"spec": {"replicas": 7}});
        let mut spec = json!({"retainReplicas": true, "template": {"spec": {"replicas": 1}}});
        assert_eq!(updated("apps", "Deployment", spec.clone(), live.clone())["spec"]["replicas"], 7);
        spec["overrides"] = json!([{"clusterName": "a", "clusterOverrides": [{"path": "/spec/replicas", "value": 2}]}]);
        assert_eq!(updated("apps", "Deployment", spec, live)["spec"]["replicas"], 2);
    }

    #[test]
    fn controllers_additions_stay_and_peoples_go() {
        let fields = json!({"f:data": {"f:ca": {}, "f:ours": {}}, "f:hooks": {r#"k:{"name":"h"}"#: {"f:ca": {}}}});
        let live = |manager| {
            json!({
                "metadata": owned_by(manager, fields.clone()),
                "data": {"ca": "pem", "ours": "changed", "dropped": "1"},
                "hooks": [{"name": "h", "ca": "pem"}],
            })
        };
        let spec = json!({"template": {"data": {"ours": "1"}, "hooks": [{"name": "h"}]}});
        let injected = updated("x", "Thing", spec.clone(), live("ca-injector"));
        assert_eq!(injected["data"], json!({"ca": "pem", "ours": "1"}));
        assert_eq!(injected["hooks"], json!([{"name": "h", "ca": "pem"}]));
        assert_eq!(updated("x", "Thing", spec, live("kubectl-edit"))["data"], json!({"ours": "1"}));
    }

    #[test]
    fn defaults_are_not_drift_but_changes_and_additions_by_hand_are() {
        let update = json!({"spec": {"list": [{"a": 1}]}});
        assert!(already_holds(&json!({"spec": {"list": [{"a": 1, "default": 2}]}}), &update));
        assert!(!already_holds(&json!({"spec": {"list": [{"a": 2}]}}), &update));
        assert!(!already_holds(&json!({"spec": {"list": [{"a": 1}, {}]}}), &update));
        let metadata = owned_by("kubectl-patch", json!({"f:spec": {"f:b": {}}}));
        assert!(!already_holds(&json!({"metadata": metadata, "spec": {"list": [{"a": 1}], "b": 1}}), &update));
    }

    #[test]
    fn templates_of_the_wrong_shape_pass_through() {
        let live = json!({"spec": {"replicas": 1, "clusterIP": "x", "selector": {}, "ports": [{"nodePort": 1}]}});
        for spec in [json!("text"), json!([1]), json!({"type": "NodePort", "ports": [7], "template": 1})] {
            for (group, kind) in [("", "Service"), ("batch", "Job"), ("", "PersistentVolumeClaim")] {
                let federated = json!({"retainReplicas": true, "template": {"spec": spec}});
                assert_eq!(updated(group, kind, federated, live.clone())["spec"]["ports"], spec["ports"]);
            }
        }
    }
}
