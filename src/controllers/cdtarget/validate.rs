//! Turns a stored spec into a `ValidTarget`. It checks what the CRD cannot, and repeats the CRD's checks for targets
//! that were stored before those existed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::cache;
use super::egress::destinations;
use super::schedule::Schedule;
use super::secrets::OWN_CREDENTIALS;
use super::target::{
    AgentSpec, BuiltinSpec, FENCE_CONTAINER, GRACE_SECONDS, LONGEST_CAPABILITY, MOST_POOLS, NamedPool,
    POOLS_ANNOTATION, REGISTER_CONTAINER, RunnerSpec, SecretNames, TRUST_CONTAINER, ValidTarget, access_token_key,
    given,
};
use super::workload_identity;
use crate::api::cdtarget::{CDTargetSpec, CDTargetStatus, DEFAULT_MAX_REPLICAS, MAX_AGENTS, MAX_LABELS, Scaler};
use crate::api::names::{AGENT_CONTAINER, is_subdomain};
use crate::api::pod_template::{self, check_label, check_resources};
use crate::api::{InvalidField, items};
use crate::azure::Organization;
use crate::runtime::{Key, Meta};
use crate::scaler::{PoolKey, Tuning};

const OUR_CONTAINERS: [&str; 4] = [AGENT_CONTAINER, REGISTER_CONTAINER, TRUST_CONTAINER, FENCE_CONTAINER];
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
    let key = meta.key.clone();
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
        agents: fault.map_or_else(|| agent_spec(&key, spec), Err),
    }
}

fn recorded_pools(target: &Meta) -> Result<BTreeSet<PoolKey>, InvalidField> {
    let texts: Option<Vec<String>> = target.annotation(POOLS_ANNOTATION).and_then(|it| serde_json::from_str(it).ok());
    if texts.as_ref().is_some_and(|texts| texts.len() > MOST_POOLS) {
        let reason =
            format!("it lists more than {MOST_POOLS} pools; only paddock should write this annotation, so remove it");
        return Err(InvalidField::new(format!("metadata.annotations[{POOLS_ANNOTATION}]"), reason));
    }
    Ok(texts.iter().flatten().filter_map(|text| PoolKey::parse(text)).collect())
}

fn builtin_spec(spec: &CDTargetSpec) -> BuiltinSpec {
    let settings = spec.builtin.clone().unwrap_or_default();
    let (defaults, cache) = (Tuning::default(), settings.cache.unwrap_or_default());
    let number = |given: Option<i32>, least: i32| given.map(|given| given.max(least).unsigned_abs());
    let seconds = |given, least| number(given, least).map(|seconds| Duration::from_secs(seconds.into()));
    let start_timeout = seconds(settings.start_timeout_seconds, 1).unwrap_or(defaults.start_timeout);
    let attach_timeout = seconds(cache.attach_timeout_seconds, 1).unwrap_or(defaults.attach_timeout);
    let grace = spec.pod_template.as_ref().and_then(|own| own["spec"]["terminationGracePeriodSeconds"].as_u64());
    BuiltinSpec {
        pool: named_pool(spec).ok(),
        identity: workload_identity::parse(spec).ok().flatten(),
        api_version: given(&settings.api_version).unwrap_or(DEFAULT_API_VERSION).to_owned(),
        tuning: Tuning {
            poll_interval: seconds(settings.poll_interval_seconds, 1).unwrap_or(defaults.poll_interval),
            idle_timeout: seconds(settings.idle_timeout_seconds, 0).unwrap_or(defaults.idle_timeout),
            start_timeout,
            burst: number(settings.burst, 1).map_or(defaults.burst, |burst| burst as usize),
            asks_for_limit: settings.burst.is_none(),
            claim_idle_timeout: seconds(cache.idle_timeout_seconds, 1).unwrap_or(defaults.claim_idle_timeout),
            // Otherwise the pod would be retired as a failed start, and the next pod would get the same stuck claim.
            attach_timeout: attach_timeout.min(start_timeout / 2),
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

fn agent_spec(target: &Key, spec: CDTargetSpec) -> Result<AgentSpec, InvalidField> {
    check_selector(&spec)?;
    let identity = workload_identity::parse(&spec)?;
    check_secret_names(&spec)?;
    check_capabilities(&spec)?;
    check_replicas(&spec)?;
    let schedule = Schedule::parse(&spec)?;
    check_url(&spec)?;
    check_resources("spec.agentResources", spec.agent_resources.as_ref().unwrap_or(&Value::Null))?;
    let runner = match spec.is_builtin() {
        true => RunnerSpec::Builtin { pool: own_pool(&spec, "the Builtin scaler")? },
        false => RunnerSpec::Keda { trigger_meta: spec.trigger_meta.clone() },
    };
    check_template(&spec)?;
    let cache = cache::parse(&spec)?;
    let token_secret = match &identity {
        Some(identity) => {
            let secret = access_token_key(target).name;
            own_pool(&spec, "workloadIdentity")?;
            workload_identity::check_pod(&spec, identity, &secret)?;
            secret
        }
        None => spec.token_ref.trim().to_owned(),
    };

    let is_credential = |variable: &Value| OWN_CREDENTIALS.iter().any(|it| variable["name"] == *it);
    let isolate_token = spec.builtin.as_ref().and_then(|builtin| builtin.isolate_token);
    let text = |field: &Option<String>| given(field).map(String::from);
    Ok(AgentSpec {
        image: text(&spec.agent_image),
        token_secret,
        has_workload_identity: identity.is_some(),
        isolate_token: isolate_token.filter(|_| spec.is_builtin() || identity.is_some()),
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
        schedule,
        max_replicas: spec.max_replica_count,
        priority: spec.priority.unwrap_or(0),
        cache,
        runner,
    })
}

/// The pool, for agents whose registrations paddock must be able to find. `feature` names what needs that, for the
/// error message.
fn own_pool(spec: &CDTargetSpec, feature: &str) -> Result<NamedPool, InvalidField> {
    if pool_name(spec).is_empty() {
        return Err(InvalidField::new("spec.config.poolName", format!("{feature} needs a pool")));
    }
    let pool = named_pool(spec)?;
    let containers = spec.pod_template.iter().flat_map(|own| items(&own["spec"]["containers"]));
    let in_template = containers.filter(|it| it["name"] == AGENT_CONTAINER).flat_map(|agent| items(&agent["env"]));
    let variables: Vec<_> = spec.env.iter().chain(in_template).collect();
    let is_set = |name: &&str| variables.iter().any(|variable| variable["name"] == *name);
    if let Some(name) = ["AZP_URL", "AZP_POOL", "AZP_AGENT_NAME"].into_iter().find(is_set) {
        let reason = format!("with {name} set, {feature} would lose its agents; use spec.config");
        return Err(InvalidField::new("spec.env", reason));
    }
    Ok(pool)
}

/// No agent can register at the address of a project or a page.
fn check_url(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let is_used = spec.is_builtin() || spec.env.iter().all(|variable| variable["name"] != "AZP_URL");
    let correction = spec.config.as_ref().filter(|_| is_used).and_then(|config| Organization::correction(&config.url));
    correction.map_or(Ok(()), |cure| Err(InvalidField::new("spec.config.url", cure)))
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

fn check_secret_names(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    let token = Some(spec.token_ref.trim()).filter(|_| spec.workload_identity.is_none());
    if token == Some("") {
        return Err(InvalidField::new("spec.tokenRef", "give the name of a Secret, or set spec.workloadIdentity"));
    }
    let names = [
        ("spec.tokenRef", token),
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
        let reason = format!("it exceeds the limit of {MAX_AGENTS} agents for one target; lower it");
        return Err(InvalidField::new("spec.minReplicaCount", reason));
    }
    if !(0..=most).contains(&least) {
        let reason = format!("it must be from 0 to maxReplicaCount, which is {most}");
        return Err(InvalidField::new("spec.minReplicaCount", reason));
    }
    Ok(())
}

/// The team's template must not take the pod out of its fence.
fn check_template(spec: &CDTargetSpec) -> Result<(), InvalidField> {
    const ESCAPES: &str = "it would escape the NetworkPolicies; remove it";
    let Some(own) = &spec.pod_template else { return Ok(()) };
    pod_template::check(own, &OUR_CONTAINERS)?;
    if !matches!(own["spec"]["hostNetwork"], Value::Null | Value::Bool(false)) {
        return pod_template::invalid(".spec.hostNetwork", ESCAPES);
    }
    let is_changed =
        |(key, value): &(&String, &String)| own["metadata"]["labels"].get(key).is_some_and(|it| it != *value);
    if let Some((key, _)) = spec.additional_selector.iter().find(is_changed) {
        return pod_template::invalid(
            ".metadata.labels",
            format!("{key:?} is set by additionalSelector; remove it here"),
        );
    }
    match OTHER_NETWORKS.iter().find(|key| own["metadata"]["annotations"].get(key).is_some()) {
        Some(key) => pod_template::invalid(".metadata.annotations", format!("{key:?}: {ESCAPES}")),
        None => Ok(()),
    }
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
