//! Turns an ordinary object into the federated object that puts it in every cluster. Pure.

use serde_json::{Map, Value, json};

use super::account::joined_to;
use crate::api::items;
use crate::api::kubefed::core::{ApiType, Scope};
use crate::api::kubefed::federated::annotation_propagates;
use crate::api::kubefed::{MANAGED_LABEL, types::FederatedType};
use crate::runtime::Key;

/// Labels that the API server gives a Job and its pods, which name one cluster's object.
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"];

/// The object of the type `federated` whose template is `object`, less what belongs to the cluster it came from.
pub fn federated_object(object: &Value, target: &ApiType, federated: &ApiType) -> Value {
    let name = &object["metadata"]["name"];
    let namespace = if target.is_namespace() { name } else { &object["metadata"]["namespace"] };
    let mut metadata = json!({"name": name});
    if federated.is_namespaced() && namespace.is_string() {
        metadata["namespace"] = namespace.clone();
    }
    json!({
        "apiVersion": federated.api_version(),
        "kind": federated.kind,
        "metadata": metadata,
        "spec": {"template": template(object, target), "placement": {"clusterSelector": {"matchLabels": {}}}},
    })
}

/// Sets `retainReplicas` on `federated` if one of `autoscalers` scales its copy, because a fixed count would undo the
/// scaling.
pub fn yield_to_autoscaler<'a>(
    federated: &mut Value,
    target: &ApiType,
    autoscalers: impl IntoIterator<Item = &'a Value>,
) {
    let key = Key::of(federated);
    let scales_it = |autoscaler: &Value| {
        let (scaled, namespace) = (&autoscaler["spec"]["scaleTargetRef"], Key::of(autoscaler).namespace);
        scaled["kind"] == target.kind && scaled["name"] == key.name && namespace == key.namespace
    };
    if autoscalers.into_iter().any(scales_it) {
        federated["spec"]["retainReplicas"] = true.into();
    }
}

/// Infers the type of an object in a file from the object alone. The plural is unknown, and not needed.
pub fn type_of(api_version: &str, kind: &str) -> FederatedType {
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let target = ApiType::new(group, version, kind, "", Scope::Namespaced);
    FederatedType::new(target)
}

fn template(object: &Value, target: &ApiType) -> Value {
    let mut template = object.clone();
    remove(&mut template, "", &["apiVersion", "kind", "status"]);
    retain(&mut template, "/metadata", |key| key == "labels" || key == "annotations");
    retain(&mut template, "/metadata/annotations", annotation_propagates);
    remove(&mut template, "/metadata/labels", &[MANAGED_LABEL]);
    match (target.group.as_str(), target.kind.as_str()) {
        ("", "Service") => {
            // A `clusterIP` of `None` is not an address: it requests a headless Service.
            if template["spec"]["clusterIP"] != "None" {
                remove(&mut template, "/spec", &["clusterIP"]);
            }
            remove(&mut template, "/spec", &["clusterIPs", "healthCheckNodePort"]);
            for port in template.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten() {
                remove(port, "", &["nodePort"]);
            }
        }
        ("", "ServiceAccount") => remove(&mut template, "", &["secrets"]),
        ("", "Namespace") => {
            remove(&mut template, "/spec", &["finalizers"]);
            remove(&mut template, "/metadata/labels", &["kubernetes.io/metadata.name"]);
        }
        ("", "PersistentVolumeClaim")
            if object["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] == "yes" =>
        {
            remove(&mut template, "/spec", &["volumeName"]);
        }
        ("batch", "Job") if template["spec"]["manualSelector"] != true => {
            remove(&mut template, "/spec", &["selector"]);
            remove(&mut template, "/metadata/labels", &JOB_LABELS);
            remove(&mut template, "/spec/template/metadata/labels", &JOB_LABELS);
        }
        _ => {}
    }
    for (parent, key) in [("/metadata", "labels"), ("/metadata", "annotations"), ("", "metadata")] {
        let value = template.pointer(&format!("{parent}/{key}"));
        if value.is_some_and(|value| value.as_object().is_none_or(Map::is_empty)) {
            remove(&mut template, parent, &[key]);
        }
    }
    template
}

/// Returns why an object in a namespace should not be federated, if there is a reason. Usually each member creates its
/// own.
pub fn made_by_cluster(object: &Value, target: &ApiType) -> Option<&'static str> {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().unwrap_or_default();
    let has_controller = items(&metadata["ownerReferences"]).any(|owner| owner["controller"] == true);
    match (target.group.as_str(), target.kind.as_str()) {
        _ if has_controller => Some("a controller owns it"),
        _ if joined_to(object).is_some() => Some("it belongs to a joined cluster"),
        _ if !metadata["deletionTimestamp"].is_null() => Some("it is being deleted"),
        _ if metadata["labels"][MANAGED_LABEL] == "false" => Some("it is labelled as not to be managed"),
        ("", "Service") if name == "kubernetes" && metadata["namespace"] == "default" => {
            Some("each cluster has its own")
        }
        ("discovery.k8s.io", "EndpointSlice") => Some("its addresses belong to its cluster"),
        ("", "Pod") => Some("a pod belongs to its cluster"),
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => Some("it is this cluster's token"),
        ("", "ConfigMap") if matches!(name, "kube-root-ca.crt" | "openshift-service-ca.crt") => {
            Some("each cluster has its own")
        }
        _ => None,
    }
}

fn retain(value: &mut Value, pointer: &str, keep: impl Fn(&str) -> bool) {
    if let Some(fields) = value.pointer_mut(pointer).and_then(Value::as_object_mut) {
        fields.retain(|key, _| keep(key));
    }
}

fn remove(value: &mut Value, pointer: &str, keys: &[&str]) {
    retain(value, pointer, |key| !keys.contains(&key));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(api_version: &str, kind: &str, mut object: Value) -> Value {
        json_patch::merge(
            &mut object,
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "uid": "1"}}),
        );
        let kind = type_of(api_version, kind);
        federated_object(&object, &kind.target, &kind.federated)
    }

    #[test]
    fn a_service_loses_its_addresses_and_keeps_its_annotations() {
        let annotations = json!({"team": "a", "kubectl.kubernetes.io/last-applied-configuration": "{}"});
        let service = json!({
            "metadata": {"namespace": "shop", "labels": {"app": "web"}, "annotations": annotations},
            "spec": {"clusterIP": "10.0.0.1", "clusterIPs": ["10.0.0.1"], "ports": [{"port": 80, "nodePort": 30080}]},
            "status": {},
        });
        let expected = json!({
            "apiVersion": "types.kubefed.io/v1beta1",
            "kind": "FederatedService",
            "metadata": {"name": "web", "namespace": "shop"},
            "spec": {
                "placement": {"clusterSelector": {"matchLabels": {}}},
                "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"team": "a"}}, "spec": {"ports": [{"port": 80}]}},
            },
        });
        assert_eq!(convert("v1", "Service", service), expected);
    }

    #[test]
    fn a_clusters_own_api_address_is_not_federated() {
        let is_left_out = |group: &str, kind: &str, namespace: &str| {
            let target =
                json!({"group": group, "version": "v1", "kind": kind, "pluralName": "any", "scope": "Namespaced"});
            let object = json!({"metadata": {"namespace": namespace, "name": "kubernetes"}});
            made_by_cluster(&object, &serde_json::from_value(target).unwrap()).is_some()
        };
        assert!(is_left_out("", "Service", "default") && is_left_out("discovery.k8s.io", "EndpointSlice", "default"));
        assert!(!is_left_out("", "Service", "shop"));
    }

    #[test]
    fn a_headless_service_stays_headless() {
        let service = convert("v1", "Service", json!({"spec": {"clusterIP": "None", "clusterIPs": ["None"]}}));
        assert_eq!(service["spec"]["template"], json!({"spec": {"clusterIP": "None"}}));
    }

    #[test]
    fn a_federated_namespace_lives_in_its_namespace() {
        let namespace = convert("v1", "Namespace", json!({"spec": {"finalizers": ["kubernetes"]}}));
        assert_eq!(namespace["metadata"], json!({"name": "web", "namespace": "web"}));
        assert_eq!(namespace["spec"]["template"], json!({"spec": {}}));
    }

    #[test]
    fn a_job_loses_the_selector_that_its_cluster_generated() {
        let labels = json!({"app": "a", "controller-uid": "1", "batch.kubernetes.io/controller-uid": "1"});
        let job = json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
        let expected = json!({"spec": {"template": {"metadata": {"labels": {"app": "a"}}}}});
        assert_eq!(convert("batch/v1", "Job", job)["spec"]["template"], expected);
    }
}
