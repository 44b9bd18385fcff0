//! The fields of well-known kinds that a member owns without any rule, because Kubernetes itself sets them there.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::managers::we_set;
use super::paths::Keep::{self, Present, UnlessSet};
use super::paths::keep;
use crate::api::items;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::REPLICAS_PATH;
use crate::api::kubefed::field_path::FieldPath;
use crate::controllers::kubefed::sync::source::Source;

const RESTARTED_AT: &str = "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt";

/// The paths that the member assigns in a copy made from `object`.
pub fn assigned(source: &Source, object: &Value) -> Vec<(&'static str, Keep)> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let mut paths = match (source.target.group.as_str(), source.target.kind.as_str()) {
        ("", "Service") => service(spec),
        ("", "PersistentVolume") => vec![("/spec/claimRef", UnlessSet)],
        ("", "PersistentVolumeClaim") => vec![("/spec/volumeName", UnlessSet), ("/spec/storageClassName", UnlessSet)],
        ("", "Pod") => vec![("/spec/nodeName", UnlessSet)],
        ("", "ConfigMap") if metadata["annotations"]["service.beta.openshift.io/inject-cabundle"] == "true" => {
            vec![("/data/service-ca.crt", Present)]
        }
        ("", "ConfigMap") if metadata["labels"]["config.openshift.io/inject-trusted-cabundle"] == "true" => {
            vec![("/data/ca-bundle.crt", Present)]
        }
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => vec![("/data", Present)],
        ("batch", "Job") if spec["manualSelector"] != true => vec![
            ("/spec/selector", Present),
            ("/spec/template/metadata/labels/controller-uid", Present),
            ("/spec/template/metadata/labels/job-name", Present),
            ("/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid", Present),
            ("/spec/template/metadata/labels/batch.kubernetes.io~1job-name", Present),
        ],
        ("rbac.authorization.k8s.io", "ClusterRole") if object["aggregationRule"].is_object() => {
            vec![("/rules", Present)]
        }
        ("admissionregistration.k8s.io", _) => vec![("/webhooks/*/clientConfig/caBundle", UnlessSet)],
        ("apiregistration.k8s.io", "APIService") if spec["insecureSkipTLSVerify"] != true => {
            vec![("/spec/caBundle", UnlessSet)]
        }
        ("apiextensions.k8s.io", _) if spec["conversion"]["strategy"] == "Webhook" => {
            vec![("/spec/conversion/webhook/clientConfig/caBundle", UnlessSet)]
        }
        ("route.openshift.io", "Route") => vec![("/spec/host", UnlessSet)],
        _ => Vec::new(),
    };
    paths.extend(source.spec.retain_replicas.then_some((REPLICAS_PATH, Present)));
    paths
}

fn service(spec: &Value) -> Vec<(&'static str, Keep)> {
    let mut paths = Vec::new();
    // If the template is headless and the Service has an address, the update must fail instead of appearing to succeed.
    if spec["type"] != "ExternalName" && spec["clusterIP"] != "None" {
        paths.extend([("/spec/clusterIP", Present), ("/spec/clusterIPs", Present)]);
    }
    if spec["type"] == "LoadBalancer" {
        paths.push(("/spec/loadBalancerClass", UnlessSet));
        paths.extend((spec["externalTrafficPolicy"] == "Local").then_some(("/spec/healthCheckNodePort", Present)));
    }
    paths
}

/// The lists that the member's controllers add to.
pub fn shared(target: &ApiType) -> &'static [&'static str] {
    match (target.group.as_str(), target.kind.as_str()) {
        ("", "ServiceAccount") => &["/secrets", "/imagePullSecrets"],
        _ => &[],
    }
}

pub fn keep_assigned(source: &Source, object: &mut Value, live: &Value) {
    for (pointer, when) in assigned(source, object) {
        keep(object, live, FieldPath::of(pointer).steps(), when);
    }
    // The member owns these fields if the template omits them, but a value that we wrote and the template has since
    // dropped is removed.
    let mut keep_if_members = |field| {
        if !we_set(live, field) {
            keep(object, live, &["spec", field], UnlessSet);
        }
    };
    keep_if_members("replicas");
    match (source.target.group.as_str(), source.target.kind.as_str()) {
        ("networking.k8s.io", "Ingress") => keep_if_members("ingressClassName"),
        ("batch", "Job") => keep_if_members("suspend"),
        ("", "Service") => keep_node_ports(object, live),
        ("apps", _) => keep_later_restart(object, live),
        _ => {}
    }
}

fn keep_node_ports(object: &mut Value, live: &Value) {
    if object["spec"]["type"] != "NodePort" && object["spec"]["type"] != "LoadBalancer" {
        return;
    }
    let identity = |port: &Value| {
        json!([port["name"].as_str().unwrap_or(""), port["protocol"].as_str().unwrap_or("TCP"), port["port"]])
    };
    for port in object.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(assigned) = items(&live["spec"]["ports"]).find(|other| identity(other) == identity(port)) {
            keep(port, assigned, &["nodePort"], Present);
        }
    }
}

/// Keeps the later `kubectl rollout restart` timestamp. Reverting it would restart the pods a second time.
fn keep_later_restart(object: &mut Value, live: &Value) {
    let time = |object: &Value| object.pointer(RESTARTED_AT)?.as_str()?.parse::<Timestamp>().ok();
    let is_readable = object.pointer(RESTARTED_AT).is_none() || time(object).is_some();
    if is_readable && time(live) > time(object) {
        keep(object, live, FieldPath::of(RESTARTED_AT).steps(), Present);
    }
}

/// Returns a warning for each address or port in a Service's template where `update` keeps a different value.
pub fn overruled(source: &Source, wanted: &Value, update: &Value) -> Vec<String> {
    if !source.target.group.is_empty() || source.target.kind != "Service" {
        return Vec::new();
    }
    let ports = (0..items(&wanted["spec"]["ports"]).len()).map(|index| format!("/spec/ports/{index}/nodePort"));
    let paths = ["/spec/clusterIP", "/spec/healthCheckNodePort"].map(String::from).into_iter().chain(ports);
    let warning = |path: String| {
        let asked = wanted.pointer(&path).filter(|asked| !asked.is_null() && **asked != "" && **asked != 0)?;
        let kept = update.pointer(&path).filter(|kept| *kept != asked)?;
        Some(format!("{path} stays {kept}, not the template's {asked}; only an override changes it"))
    };
    paths.filter_map(warning).collect()
}
