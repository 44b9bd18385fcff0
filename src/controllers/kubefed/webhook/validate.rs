//! The validation rules for KubeFed's configuration kinds. Each function returns every error in one object.

use serde_json::Value;
use url::Url;

use super::defaults::defaulted;
use super::field::{Field, faults};
use crate::api::kubefed::config::Feature;
use crate::api::kubefed::core::{ControllerState, Scope, Switch, TlsValidation};
use crate::api::names;

pub fn type_config(object: &Value) -> Vec<String> {
    faults(object, |root| {
        let spec = root.get("spec");
        let target = spec.get("targetType");
        let expected = format!("{}.{}", target.get("pluralName").text(), target.get("group").text());
        let (name, expected) = (root.get("metadata").get("name"), expected.trim_end_matches('.'));
        name.require(name.text() == expected, format!("must be {expected:?}, the target's plural name and group"));

        api_type(&target);
        for custom in [Some(spec.get("federatedType")), spec.optional("statusType")].into_iter().flatten() {
            api_type(&custom);
            let group = custom.get("group");
            group.require(group.text().contains('.'), "must be a domain with at least one dot");
        }
        spec.get("propagation").variant_of::<Switch>();
        spec.optional("statusCollection").iter().for_each(Field::variant_of::<Switch>);
    })
}

fn api_type(api_type: &Field) {
    const RULE: &str =
        "must start with a letter, end with a letter or digit, and hold at most 63 letters, digits and '-'";
    let is_label = |text: &str| names::is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase());
    api_type.optional("group").iter().for_each(Field::subdomain);
    for field in [api_type.get("version"), api_type.get("pluralName")] {
        field.require(is_label(field.text()), format!("{RULE}, in lower case"));
    }
    let kind = api_type.get("kind");
    kind.require(is_label(&kind.text().to_ascii_lowercase()), RULE);
    api_type.get("scope").variant_of::<Scope>();
}

pub fn type_config_status(object: &Value) -> Vec<String> {
    faults(object, |root| {
        let Some(status) = root.optional("status") else { return };
        let generation = status.get("observedGeneration");
        generation.require(generation.value.as_i64().unwrap_or(0) >= 0, "must not be negative");
        status.get("propagationController").variant_of::<ControllerState>();
        status.optional("statusController").iter().for_each(Field::variant_of::<ControllerState>);
    })
}

pub fn cluster(object: &Value) -> Vec<String> {
    faults(object, |root| {
        let spec = root.get("spec");
        let endpoint = spec.get("apiEndpoint");
        let valid = match endpoint.text() {
            url if url.contains("://") => is_url(url, &["http", "https"]),
            host => !host.trim_end_matches('/').contains('/') && is_url(&format!("https://{host}"), &["https"]),
        };
        endpoint.require_unquoted(valid, "must be an http or https URL, or host[:port], with a port from 1 to 65535");
        spec.get("secretRef").get("name").subdomain();

        let skipped = spec.get("disabledTLSValidations").items();
        for check in &skipped {
            check.variant_of::<TlsValidation>();
            check.require(check.text() != "*" || skipped.len() == 1, "must be the only entry");
        }
        if let Some(proxy) = spec.optional("proxyURL") {
            proxy.require_unquoted(
                is_url(proxy.text(), &["http", "https", "socks5"]),
                "must be an http, https or socks5 URL",
            );
        }
    })
}

fn is_url(text: &str, schemes: &[&str]) -> bool {
    !text.contains(char::is_whitespace)
        && Url::parse(text).is_ok_and(|url| schemes.contains(&url.scheme()) && url.has_host() && url.port() != Some(0))
}

pub fn cluster_status(object: &Value) -> Vec<String> {
    faults(object, |root| {
        for condition in root.get("status").get("conditions").items() {
            condition.get("type").one_of(&["Ready", "Offline", "ConfigMalformed"]);
            condition.get("status").one_of(&["True", "False", "Unknown"]);
            let probed = condition.get("lastProbeTime");
            probed.require(!probed.text().is_empty(), "must be the time of the probe");
        }
    })
}

/// `old` is the stored object on an update, and otherwise null.
pub fn config(object: &Value, old: &Value) -> Vec<String> {
    faults(&defaulted(object), |root| {
        let spec = root.get("spec");
        let scope = spec.get("scope");
        scope.variant_of::<Scope>();
        if spec.value.is_null() {
            return;
        }
        let was = &old["spec"]["scope"];
        scope.require(was.is_null() || was == scope.value, format!("is immutable and must stay {was}"));

        for delay in ["availableDelay", "unavailableDelay", "cacheSyncTimeout"] {
            spec.get("controllerDuration").get(delay).duration();
        }
        leader_election(&spec.get("leaderElect"));
        let health = spec.get("clusterHealthCheck");
        health.get("period").duration();
        health.get("timeout").duration();
        health.get("failureThreshold").count();
        health.get("successThreshold").count();
        spec.get("syncController").get("adoptResources").variant_of::<Switch>();
        for controller in ["syncController", "statusController"] {
            spec.get(controller).get("maxConcurrentReconciles").count();
        }

        let mut seen = std::collections::BTreeSet::new();
        for gate in spec.get("featureGates").items() {
            let name = gate.get("name");
            name.variant_of::<Feature>();
            name.require(seen.insert(name.text()), "must be listed only once");
            gate.get("configuration").variant_of::<Switch>();
        }
    })
}

fn leader_election(election: &Field) {
    let fields = ["leaseDuration", "renewDeadline", "retryPeriod"].map(|name| election.get(name));
    let [lease, renew, retry] = fields.each_ref().map(Field::duration);
    if let Some((lease, renew)) = lease.zip(renew) {
        fields[0].require(lease > renew, "must be greater than renewDeadline");
    }
    if let Some((renew, retry)) = renew.zip(retry) {
        fields[1].require(renew * 5 > retry * 6, "must be greater than 1.2 times retryPeriod");
    }
    election.get("resourceLock").one_of(&["configmaps", "endpoints"]);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::kubefed::types::FederatedType;

    #[test]
    fn the_default_types_are_valid() {
        for federated in FederatedType::defaults() {
            assert_eq!(type_config(&json!(federated.type_config("fed"))), [""; 0]);
        }
    }

    #[test]
    fn an_endpoint_is_a_url_or_a_host_and_port() {
        let faults =
            |endpoint| cluster(&json!({"spec": {"apiEndpoint": endpoint, "secretRef": {"name": "a.b"}}})).len();
        for good in
            ["example.com", "example.com:6443", "[2001:db8::1]:443", "http://192.0.2.1", "https://example.com/k8s/c"]
        {
            assert_eq!(faults(good), 0, "{good}");
        }
        for bad in [
            "",
            "ftp://example.com",
            "example.com:0",
            "example.com:65536",
            "example.com/path",
            "https://",
            "a b",
            ":80",
        ] {
            assert_eq!(faults(bad), 1, "{bad}");
        }
    }

    #[test]
    fn a_proxys_password_is_not_quoted_back() {
        let spec = json!({"apiEndpoint": "example.com", "secretRef": {"name": "a"}, "proxyURL": "ftp://me:hunter2@example.com"});
        assert_eq!(cluster(&json!({"spec": spec})), ["spec.proxyURL: must be an http, https or socks5 URL"]);
    }

    #[test]
    fn a_fault_names_the_field_the_value_and_the_choices() {
        let faults = config(&json!({"spec": {"scope": "cluster"}}), &Value::Null);
        assert_eq!(faults, [r#"spec.scope: Invalid value: "cluster": must be Cluster or Namespaced"#]);
    }
}
