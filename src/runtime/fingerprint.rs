//! Whether a live object's content is what we would write.
//!
//! Any difference counts, so a field that someone adds by hand is noticed too. The API server fills in
//! and respells parts of a Deployment and a Service, so both sides are first brought to one form. A
//! default that is missing here costs one write that changes nothing after each restart.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint([u8; 16]);

/// Top-level fields that are not content.
pub(super) const ENVELOPE: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];
/// What `kubectl rollout restart` sets. Undoing it would undo the restart.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

impl Fingerprint {
    pub fn of(object: &Value) -> Self {
        let fields = object.as_object().into_iter().flatten().filter(|(field, _)| !ENVELOPE.contains(&field.as_str()));
        let mut content: BTreeMap<_, _> = fields.map(|(field, value)| (field.as_str(), Cow::Borrowed(value))).collect();
        let not_ours: Option<&[_]> = match object["kind"].as_str() {
            Some("Deployment") => Some(&["replicas"]),
            Some("Service") => Some(&["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]),
            _ => None,
        };
        if let Some(not_ours) = not_ours
            && let Some(Value::Object(spec)) = content.get_mut("spec").map(Cow::to_mut)
        {
            drop_defaults(spec, not_ours);
        }
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&Sha256::digest(serde_json::to_vec(&content).unwrap_or_default())[..16]);
        Self(bytes)
    }
}

fn drop_defaults(fields: &mut Map<String, Value>, not_ours: &[&str]) {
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
            (_, Value::Object(inner)) => drop_defaults(inner, &[]),
            (_, Value::Array(items)) => {
                items.iter_mut().filter_map(Value::as_object_mut).for_each(|item| drop_defaults(item, &[]));
            }
            _ => {}
        }
        !not_ours.contains(&name.as_str()) && !is_default(name, value)
    });
}

fn is_default(field: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => items.is_empty(),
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

    fn deployment(pod: Value) -> Fingerprint {
        Fingerprint::of(&json!({"kind": "Deployment", "spec": {"template": {"spec": pod}}}))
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
        let policy = |to| Fingerprint::of(&json!({"kind": "NetworkPolicy", "spec": {"egress": [{"to": [to]}]}}));
        assert_ne!(policy(json!({"podSelector": {}})), policy(json!({"podSelector": {}, "namespaceSelector": {}})));
    }
}
