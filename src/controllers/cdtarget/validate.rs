//! From a stored spec to a `ValidTarget`. It checks what the CRD cannot, and what it did not when an old target was
//! stored.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::egress::destinations;
use super::secrets::TOKEN_KEY;
use super::target::{
    AgentSpec, BuiltinSpec, GRACE_SECONDS, LONGEST_CAPABILITY, MOST_POOLS, NamedPool, POOLS_ANNOTATION,
    REGISTER_CONTAINER, RunnerSpec, SecretNames, TRUST_CONTAINER, ValidTarget, given,
};
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus, DEFAULT_MAX_REPLICAS, MAX_AGENTS, MAX_LABELS, Scaler};
use crate::api::names::{AGENT_CONTAINER, is_label, is_label_key, is_label_value, is_quantity, is_subdomain};
use crate::api::{InvalidField, items};
use crate::azure::Organization;
use crate::runtime::Meta;
use crate::scaler::{PoolKey, Tuning};

const OUR_CONTAINERS: [&str; 3] = [AGENT_CONTAINER, REGISTER_CONTAINER, TRUST_CONTAINER];
const OUR_PREFIX: &str = "paddock/";
const DEFAULT_API_VERSION: &str = "6.0";
/// Multus adds interfaces that NetworkPolicies do not cover.
const OTHER_NETWORKS: [&str; 2] = ["k8s.v1.cni.cncf.io/networks", "v1.multus-cni.io/default-network"];

/// A spec that cannot be read lists nothing, and its agents are still fenced by the admin's policy.
pub fn validate(meta: Meta, spec: Result<CDTargetSpec, InvalidField>, status: CDTargetStatus) -> ValidTarget {
    let (spec, unreadable) = match spec {
        Ok(spec) => (spec, None),
        Err(invalid) => (CDTargetSpec::default(), Some(invalid)),
    };
    let labels = spec.additional_selector.iter().filter(|(key, value)| check_label(key, value).is_ok());
    let secret = |name: Option<&str>| name.filter(|name| is_subdomain(name)).map(String::from);
    let recorded_pools = recorded_pools(&meta);
    let fault = unreadable.or_else(|| recorded_pools.clone().err());
    ValidTarget {
        destinations: destinations(&meta.key.namespace, &spec),
        inherited: Default::default(),
        meta,
        status,
        labels: labels.take(MAX_LABELS).map(|(key, value)| (key.clone(), value.clone())).collect(),
        secrets: SecretNames {
            token: secret(Some(spec.token_ref.trim())),
            proxy: secret(given(&spec.proxy_ref)),
            certificates: secret(given(&spec.ca_cert_ref)),
        },
        scaler: spec.scaler.unwrap_or(Scaler::Keda),
        builtin: builtin_spec(&spec),
        recorded_pools: recorded_pools.ok(),
        agents: fault.map_or_else(|| agent_spec(spec), Err),
    }
}

fn recorded_pools(target: &Meta) -> Result<BTreeSet<PoolKey>, InvalidField> {
    let texts: Option<Vec<String>> = target.annotation(POOLS_ANNOTATION).and_then(|it| serde_json::from_str(it).ok());
    if texts.as_ref().is_some_and(|texts| texts.len() > MOST_POOLS) {
        let reason = format!("it lists more than {MOST_POOLS} pools; it is paddock's, so remove it");
        return Err(InvalidField::new(format!("metadata.annotations[{POOLS_ANNOTATION}]"), reason));
    }
    Ok(texts.iter().flatten().filter_map(|text| PoolKey::parse(text)).collect())
}

fn builtin_spec(spec: &CDTargetSpec) -> BuiltinSpec {
    let settings = spec.builtin.clone().unwrap_or_default();
    let number = |given: Option<i32>, default, least| given.unwrap_or(default).max(least).unsigned_abs();
    let seconds = |given, default, least| Duration::from_secs(number(given, default, least).into());
    let grace = spec.pod_template.as_ref().and_then(|own| own["spec"]["terminationGracePeriodSeconds"].as_u64());
    BuiltinSpec {
        pool: named_pool(spec).ok(),
        api_version: given(&settings.api_version).unwrap_or(DEFAULT_API_VERSION).to_owned(),
        tuning: Tuning {
            poll_interval: seconds(settings.poll_interval_seconds, 2, 1),
            idle_timeout: seconds(settings.idle_timeout_seconds, 30, 0),
            start_timeout: seconds(settings.start_timeout_seconds, 600, 1),
            burst: number(settings.burst, 10, 1) as usize,
        },
        grace: Duration::from_secs(grace.unwrap_or(GRACE_SECONDS.into())),
    }
}

fn named_pool(spec: &CDTargetSpec) -> Result<NamedPool, InvalidField> {
    let url = spec.config.as_ref().map_or("", |config| &config.url);
    let organization =
        Organization::parse(url).map_err(|why| InvalidField::new("spec.config.url", format!("it {why}")))?;
    Ok(NamedPool { organization, name: pool_name(spec).to_owned() })
}

fn pool_name(spec: &CDTargetSpec) -> &str {
    spec.config.as_ref().map_or("", |config| config.pool_name.trim())
}

fn agent_spec(spec: CDTargetSpec) -> Result<AgentSpec, InvalidField> {
    check_selector(&spec)?;
    check_secret_names(&spec)?;
    check_capabilities(&spec)?;
    check_replicas(&spec)?;
    check_url(&spec)?;
    check_resources("spec.agentResources", spec.agent_resources.as_ref().unwrap_or(&Value::Null))?;
    let runner = match spec.is_builtin() {
        true => builtin_runner(&spec)?,
        false => RunnerSpec::Keda { trigger_meta: spec.trigger_meta.clone() },
    };
    check_template(&spec)?;
    check_containers(&spec)?;

    let is_credential =
        |variable: &Value| [TOKEN_KEY, "AZP_TOKEN_FILE", "AZP_CLIENTID"].iter().any(|it| variable["name"] == *it);
    let text = |field: &Option<String>| given(field).map(String::from);
    Ok(AgentSpec {
        image: text(&spec.agent_image),
        token_secret: spec.token_ref.trim().to_owned(),
        proxy_secret: text(&spec.proxy_ref),
        ca_secret: text(&spec.ca_cert_ref),
        // The Builtin scaler needs the token itself.
        has_own_credentials: !spec.is_builtin() && spec.env.iter().any(is_credential),
        name_prefix: spec.config.as_ref().and_then(|config| text(&config.agent_name)),
        pod_fields: json!({"spec": {
            "containers": [{"name": AGENT_CONTAINER, "env": spec.env, "resources": spec.agent_resources}],
            "imagePullSecrets": spec.image_pull_secrets,
            "dnsPolicy": given(&spec.dns_policy),
            "dnsConfig": spec.dns_config,
        }}),
        config: spec.config.unwrap_or_default(),
        capabilities: spec.capabilities,
        pod_template: spec.pod_template.unwrap_or_default(),
        min_replicas: spec.min_replica_count,
        max_replicas: spec.max_replica_count,
        priority: spec.priority.unwrap_or(0),
        runner,
    })
}

fn builtin_runner(spec: &CDTargetSpec) -> Result<RunnerSpec, InvalidField> {
    if pool_name(spec).is_empty() {
        return Err(InvalidField::new("spec.config.poolName", "the Builtin scaler needs a pool"));
    }
    let pool = named_pool(spec)?;
    let containers = spec.pod_template.iter().flat_map(|own| items(&own["spec"]["containers"]));
    let in_template = containers.filter(|it| it["name"] == AGENT_CONTAINER).flat_map(|agent| items(&agent["env"]));
    let variables: Vec<_> = spec.env.iter().chain(in_template).collect();
    let is_set = |name: &&str| variables.iter().any(|variable| variable["name"] == *name);
    if let Some(name) = ["AZP_URL", "AZP_POOL", "AZP_AGENT_NAME"].into_iter().find(is_set) {
        let reason = format!("with {name} set, the Builtin scaler would lose its agents; use spec.config");
        return Err(InvalidField::new("spec.env", reason));
    }
    Ok(RunnerSpec::Builtin { pool, isolate_token: spec.builtin.as_ref().and_then(|builtin| builtin.isolate_token) })
}

/// No agent can register at the address of a project or a page.
fn check_url(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let is_used = spec.is_builtin() || spec.env.iter().all(|variable| variable["name"] != "AZP_URL");
    let correction = spec.config.as_ref().filter(|_| is_used).and_then(|config| Organization::correction(&config.url));
    correction.map_or(Ok(()), |cure| Err(InvalidField::new("spec.config.url", cure)))
}

/// The API server refuses a pod with a bad quantity, and does not say where it is.
fn check_resources(field: &str, resources: &Value) -> Result<(), InvalidField> {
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

fn check_containers(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let Some(own) = &spec.pod_template else { return Ok(()) };
    for list in ["containers", "initContainers"] {
        for (index, container) in items(&own["spec"][list]).enumerate() {
            let (field, name) = (format!("spec.podTemplate.spec.{list}[{index}]"), &container["name"]);
            if !is_label(name.as_str().unwrap_or_default()) {
                let rule = "use lower-case letters, digits and dashes";
                let reason = format!("{name} is not a container's name; {rule}, and {AGENT_CONTAINER} for the agent's");
                return Err(InvalidField::new(format!("{field}.name"), reason));
            }
            if !OUR_CONTAINERS.iter().any(|ours| name == ours) && container["image"].is_null() {
                let reason =
                    format!("give {name} an image, or name it {AGENT_CONTAINER} to change the agent's container");
                return Err(InvalidField::new(format!("{field}.image"), reason));
            }
            check_resources(&format!("{field}.resources"), &container["resources"])?;
        }
    }
    Ok(())
}

fn check_selector(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let invalid = |reason: String| InvalidField::new("spec.additionalSelector", reason);
    if spec.additional_selector.is_empty() {
        return Err(invalid("give at least one label, such as app: NAME".into()));
    }
    if spec.additional_selector.len() > MAX_LABELS {
        return Err(invalid(format!("give at most {MAX_LABELS} labels")));
    }
    spec.additional_selector.iter().try_for_each(|(key, value)| check_label(key, value).map_err(invalid))
}

fn check_label(key: &str, value: &str) -> Result<(), String> {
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

fn check_secret_names(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let names = [
        ("spec.tokenRef", Some(spec.token_ref.trim())),
        ("spec.proxyRef", given(&spec.proxy_ref)),
        ("spec.caCertRef", given(&spec.ca_cert_ref)),
    ];
    match names.into_iter().find(|(_, name)| name.is_some_and(|name| !is_subdomain(name))) {
        // The value is not repeated: people paste the token itself here.
        Some((field, _)) => {
            Err(InvalidField::new(field, "give the name of a Secret, in lower-case letters, digits, dashes and dots"))
        }
        None => Ok(()),
    }
}

fn check_capabilities(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    const RULE: &str =
        "a name has letters, digits, dots, dashes and underscores and starts with no digit, and a value has up to";
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match spec.capabilities.iter().find(|(name, value)| !is_name(name) || value.len() > LONGEST_CAPABILITY) {
        Some((name, _)) => {
            Err(InvalidField::new("spec.capabilities", format!("{name:?}: {RULE} {LONGEST_CAPABILITY} characters")))
        }
        None => Ok(()),
    }
}

fn check_replicas(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let (least, most) = (spec.min_replica_count.unwrap_or(0), spec.max_replica_count.unwrap_or(DEFAULT_MAX_REPLICAS));
    if most < 1 {
        return Err(InvalidField::new("spec.maxReplicaCount", "it must be at least 1"));
    }
    if least > MAX_AGENTS {
        let reason = format!("it is past the limit of {MAX_AGENTS} agents for one target; lower it");
        return Err(InvalidField::new("spec.minReplicaCount", reason));
    }
    if !(0..=most).contains(&least) {
        let reason = format!("it must be from 0 to maxReplicaCount, which is {most}");
        return Err(InvalidField::new("spec.minReplicaCount", reason));
    }
    Ok(())
}

/// The team's template must have a shape that can be merged, and must not take the pod out of its fence.
fn check_template(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    const ESCAPES: &str = "it would escape the NetworkPolicies; remove it";
    let Some(own) = &spec.pod_template else { return Ok(()) };
    let invalid = |path: &str, reason: &str| Err(InvalidField::new(format!("spec.podTemplate{path}"), reason));
    let is_object = |value: &Value| value.is_object() || value.is_null();
    let parts = ["", "/metadata", "/metadata/labels", "/metadata/annotations", "/spec"];
    if let Some(part) = parts.iter().find(|part| own.pointer(part).is_some_and(|value| !is_object(value))) {
        return invalid(&part.replace('/', "."), "it must be a map");
    }
    for list in ["containers", "initContainers", "volumes"] {
        let is_named = |items: &Vec<Value>| items.iter().all(|item| item["name"].is_string());
        if !own["spec"][list].is_null() && !own["spec"][list].as_array().is_some_and(is_named) {
            return invalid(&format!(".spec.{list}"), "it must be a list whose items each have a name");
        }
    }
    // Merging anything else over our own items would drop them.
    for (index, container) in items(&own["spec"]["containers"]).enumerate() {
        let is_no_list = |list: &&str| !container[list].is_null() && !container[list].is_array();
        if let Some(list) = ["env", "volumeMounts", "args"].into_iter().find(is_no_list) {
            return invalid(&format!(".spec.containers[{index}].{list}"), "it must be a list");
        }
    }
    if !matches!(own["spec"]["hostNetwork"], Value::Null | Value::Bool(false)) {
        return invalid(".spec.hostNetwork", ESCAPES);
    }
    for (key, value) in own["metadata"]["labels"].as_object().into_iter().flatten() {
        let value = value.as_str().unwrap_or_default();
        if let Err(reason) = check_label(key, value) {
            return invalid(".metadata.labels", &reason);
        }
        if spec.additional_selector.get(key).is_some_and(|selected| selected != value) {
            return invalid(".metadata.labels", &format!("{key:?} is set by additionalSelector; remove it here"));
        }
    }
    for (key, _) in own["metadata"]["annotations"].as_object().into_iter().flatten() {
        if OTHER_NETWORKS.contains(&key.as_str()) {
            return invalid(".metadata.annotations", &format!("{key:?}: {ESCAPES}"));
        }
        if key.starts_with(OUR_PREFIX) {
            return invalid(".metadata.annotations", &format!("{key:?}: it is paddock's; remove it"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controllers::cdtarget::testing::target;

    #[test]
    fn a_template_cannot_escape_the_fence() {
        for escape in [
            json!({"spec": {"hostNetwork": true}}),
            json!({"spec": {"hostNetwork": "true"}}),
            json!({"metadata": {"labels": {"app": "other"}}}),
            json!({"metadata": {"labels": {"paddock/cdtarget": "other"}}}),
            json!({"metadata": {"labels": "none"}}),
            json!({"spec": {"containers": [{"name": "agent", "env": {"NAME": "value"}}]}}),
            json!({"metadata": {"annotations": {"k8s.v1.cni.cncf.io/networks": "lan"}}}),
        ] {
            assert!(target(json!({"podTemplate": escape})).agents.is_err(), "{escape}");
        }
    }

    #[test]
    fn what_would_make_the_builtin_scaler_lose_its_agents_is_refused() {
        for (mut fields, field) in [
            (json!({"env": [{"name": "AZP_AGENT_NAME", "value": "one"}]}), "spec.env"),
            (json!({"config": {"poolName": " "}}), "spec.config.poolName"),
            (json!({"config": {"url": "dev.azure.com/example"}}), "spec.config.url"),
        ] {
            fields["scaler"] = "Builtin".into();
            assert_eq!(target(fields).agents.err().unwrap().field, field);
        }
    }

    #[test]
    fn an_invalid_spec_keeps_its_destinations_its_good_labels_and_its_pool() {
        let target = target(json!({"additionalSelector": {"not a label": "x"}, "ip": ["10.0.0.1"]}));
        assert_eq!(target.agents.err().unwrap().field, "spec.additionalSelector");
        assert_eq!((target.labels.len(), target.destinations.addresses.texts.len()), (1, 1));
        assert_eq!(target.builtin.pool.unwrap().name, "pool");
    }

    #[test]
    fn what_no_agent_could_start_with_is_refused_by_its_field() {
        let containers = |container| json!({"podTemplate": {"spec": {"containers": [container]}}});
        let memory = json!({"limits": {"cpu": 0.5, "memory": "4GB"}});
        for (fields, field) in [
            (json!({"agentResources": memory}), "spec.agentResources.limits.memory"),
            (
                containers(json!({"name": "agent", "resources": memory})),
                "spec.podTemplate.spec.containers[0].resources.limits.memory",
            ),
            (containers(json!({"name": "Agent"})), "spec.podTemplate.spec.containers[0].name"),
            (json!({"config": {"url": "https://dev.azure.com/bank/Payments"}}), "spec.config.url"),
            (json!({"config": {"url": "https://dev.azure.com"}, "scaler": "Builtin"}), "spec.config.url"),
        ] {
            assert_eq!(target(fields).agents.err().unwrap().field, field);
        }
    }
}
