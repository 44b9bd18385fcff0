//! How the API server stores an object that we send, so that a live object can be compared with a wanted one.
//!
//! The server adds defaults to Deployments and Services, and normalizes some values. A default that is missing here
//! causes one no-op write after each restart.

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service, ServiceAccount};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// What `kubectl rollout restart` sets. Undoing it would undo the restart.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// A kind that a controller can manage as a child object. The default items suit a kind that is stored as it is sent.
pub trait StoredForm: kube::Resource<DynamicType = ()> + Serialize + 'static {
    /// The paths of fields that others may set. Their values are kept, unless the wanted object has its own.
    const SHARED_FIELDS: &[&[&str]] = &[];

    /// The part of `spec` that is compared, if that is not all of it.
    fn compared(_spec: &Value) -> Option<Compared> {
        None
    }
}

pub struct Compared {
    /// Without what the API server fills in, and without the fields that others set.
    pub spec: Value,
    /// Something was left out that only looks like a default and may have a meaning, such as `emptyDir: {}`.
    pub is_lossy: bool,
}

impl StoredForm for Deployment {
    const SHARED_FIELDS: &[&[&str]] =
        &[&["spec", "replicas"], &["spec", "template", "metadata", "annotations", RESTARTED_AT]];

    fn compared(spec: &Value) -> Option<Compared> {
        Some(Compared::of(spec, &["replicas"]))
    }
}

impl StoredForm for Service {
    fn compared(spec: &Value) -> Option<Compared> {
        Some(Compared::of(spec, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]))
    }
}

impl StoredForm for ClusterRole {}
impl StoredForm for ClusterRoleBinding {}
impl StoredForm for ConfigMap {}
impl StoredForm for MutatingWebhookConfiguration {}
impl StoredForm for NetworkPolicy {}
impl StoredForm for PodDisruptionBudget {}
impl StoredForm for Role {}
impl StoredForm for RoleBinding {}
impl StoredForm for Secret {}
impl StoredForm for ServiceAccount {}
impl StoredForm for ValidatingWebhookConfiguration {}

impl Compared {
    fn of(spec: &Value, set_by_others: &[&str]) -> Self {
        let (mut fields, mut is_lossy) = (spec.as_object().cloned().unwrap_or_default(), false);
        fields.retain(|name, _| !set_by_others.contains(&name.as_str()));
        drop_defaults(&mut fields, &mut is_lossy);
        Self { spec: fields.into(), is_lossy }
    }
}

fn drop_defaults(fields: &mut Map<String, Value>, is_lossy: &mut bool) {
    if fields
        .get("image")
        .and_then(Value::as_str)
        .map(default_pull_policy)
        .is_some_and(|default| fields.get("imagePullPolicy").is_some_and(|policy| policy == default))
    {
        fields.remove("imagePullPolicy");
    }
    // In a container, restartPolicy has no default: it makes a sidecar.
    if fields.contains_key("containers") {
        fields.retain(|name, value| name != "restartPolicy" || value != "Always");
        // The server keeps this old name and the new one equal.
        if let Some(account) = fields.remove("serviceAccount") {
            fields.entry("serviceAccountName").or_insert(account);
        }
    }
    fields.retain(|name, value| {
        match (name.as_str(), &mut *value) {
            ("annotations", Value::Object(entries)) => drop(entries.remove(RESTARTED_AT)),
            ("labels" | "matchLabels" | "nodeSelector", _) => {}
            ("limits" | "requests", Value::Object(amounts)) => amounts.values_mut().for_each(respell_quantity),
            ("sizeLimit" | "divisor", amount) => respell_quantity(amount),
            (_, Value::Object(inner)) => drop_defaults(inner, is_lossy),
            (_, Value::Array(items)) => {
                items.iter_mut().filter_map(Value::as_object_mut).for_each(|item| drop_defaults(item, is_lossy));
            }
            _ => {}
        }
        // Built-in kinds are stored as protobuf, which cannot tell these from an absent field.
        if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
            return false;
        }
        let is_default = looks_like_default(name, value);
        *is_lossy |= is_default;
        !is_default
    });
}

/// Decides by the field's name and value, regardless of where in the object the field is.
fn looks_like_default(field: &str, value: &Value) -> bool {
    match value {
        // An empty selector matches everything, and an empty class means none.
        _ if ["labelSelector", "namespaceSelector", "storageClassName"].contains(&field) => false,
        Value::Null | Value::Array(_) => false,
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(set) => !set && ["hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "tty"].contains(&field),
        Value::Number(number) => matches!(
            (field, number.as_i64().unwrap_or(-1)),
            ("defaultMode", 0o644)
                | ("divisor" | "initialDelaySeconds", 0)
                | ("expirationSeconds", 3600)
                | ("failureThreshold", 3)
                | ("periodSeconds" | "revisionHistoryLimit", 10)
                | ("progressDeadlineSeconds", 600)
                | ("successThreshold" | "timeoutSeconds", 1)
                | ("terminationGracePeriodSeconds", 30)
        ),
        Value::String(text) => matches!(
            (field, text.as_str()),
            (_, "")
                | ("apiVersion", "v1")
                | ("dnsPolicy", "ClusterFirst")
                | ("internalTrafficPolicy", "Cluster")
                | ("maxSurge" | "maxUnavailable", "25%")
                | ("protocol", "TCP")
                | ("schedulerName", "default-scheduler")
                | ("scheme", "HTTP")
                | ("sessionAffinity", "None")
                | ("terminationMessagePath", "/dev/termination-log")
                | ("terminationMessagePolicy", "File")
                | ("type", "RollingUpdate" | "ClusterIP")
                | ("volumeMode", "Filesystem")
        ),
    }
}

fn default_pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

/// `0.5` and `500m` become one number, in thousandths.
fn respell_quantity(amount: &mut Value) {
    let text = amount.as_str().map_or_else(|| amount.to_string(), String::from);
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let scale = match &text[number.len()..] {
        "" => Some(1.0),
        "m" => Some(0.001),
        unit => {
            let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000.0_f64), |prefix| (prefix, 1024.0));
            (1..)
                .zip(["K", "M", "G", "T", "P"])
                .find(|(_, it)| it.eq_ignore_ascii_case(prefix))
                .map(|(n, _)| base.powi(n))
        }
    };
    if let (Ok(number), Some(scale)) = (number.parse::<f64>(), scale) {
        *amount = json!((number * scale * 1000.0).round() as i64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deployment(pod: Value) -> String {
        Deployment::compared(&json!({"template": {"spec": pod}})).unwrap().spec.to_string()
    }

    #[test]
    fn what_the_server_fills_in_or_respells_is_no_difference() {
        let ours = json!({"containers": [{"image": "a:1", "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}]});
        let live = json!({"dnsPolicy": "ClusterFirst", "securityContext": {}, "containers": [
            {"image": "a:1", "imagePullPolicy": "IfNotPresent", "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}},
        ]});
        assert_eq!(deployment(ours), deployment(live));
        // This fails if a dependency turns on serde_json's preserve_order.
        assert_eq!(deployment(json!({"a": 1, "b": 2})), deployment(json!({"b": 2, "a": 1})));
    }

    #[test]
    fn a_field_added_or_removed_by_hand_is_a_difference() {
        assert_ne!(deployment(json!({})), deployment(json!({"hostNetwork": true})));
        let with = |field: &str, value: Value| deployment(json!({"containers": [{"name": "a"}], field: value}));
        assert_ne!(with("serviceAccount", json!("a")), with("serviceAccount", json!("b")));
        assert_ne!(with("initContainers", json!([{}])), with("initContainers", json!([{"restartPolicy": "Always"}])));
        assert_ne!(deployment(json!({})), deployment(json!({"automountServiceAccountToken": false})));
        let term = |term: Value| deployment(json!({"affinity": term}));
        assert_ne!(term(json!({"key": "a"})), term(json!({"key": "a", "namespaceSelector": {}})));
    }
}
