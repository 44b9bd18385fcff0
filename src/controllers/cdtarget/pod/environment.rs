//! The agent's variables, and the ConfigMap that holds its settings.

use k8s_openapi::api::core::v1::{ConfigMap, ConfigMapKeySelector, EnvVar, EnvVarSource, SecretKeySelector};
use serde_json::Value;

use super::template::PodTemplate;
use super::trust;
use super::variable::{from_pod, from_secret, from_source, plain};
use crate::controllers::cdtarget::proxy::PROXY_KEYS;
use crate::controllers::cdtarget::secrets::TOKEN_KEY;
use crate::controllers::cdtarget::target::{AgentSpec, NamedPool, RunnerSpec, ValidTarget, given};
use crate::runtime::podset::literal;

/// The agent publishes its variables to Azure DevOps as capabilities, except those that this one names.
pub const HIDDEN_VARIABLES: &str = "VSO_AGENT_IGNORE";
const AGENT_NAME_LIMIT: usize = 64;

pub fn config_map(target: &ValidTarget, spec: &AgentSpec) -> ConfigMap {
    let config = &spec.config;
    let data = [
        // KEDA fails on a trailing slash.
        ("AZP_URL", config.url.trim().trim_end_matches('/')),
        ("AZP_POOL", &config.pool_name),
        ("AZP_WORK", config.work_dir.as_deref().unwrap_or_default()),
        ("AZP_AGENT_NAME", config.agent_name.as_deref().unwrap_or_default()),
        ("AGENT_MTU_VALUE", config.mtu_value.as_deref().unwrap_or_default()),
    ];
    ConfigMap {
        metadata: target.metadata(&target.config_key()),
        data: Some(data.map(|(key, value)| (key.to_owned(), value.to_owned())).into()),
        ..ConfigMap::default()
    }
}

/// Our own variables. The team's are merged over them.
pub fn variables(target: &ValidTarget, spec: &AgentSpec, proxy: Vec<EnvVar>) -> Vec<EnvVar> {
    let config_map = target.config_key().name;
    let setting = |name: &str, key: &str| {
        let selector = ConfigMapKeySelector { name: config_map.clone(), key: key.into(), optional: None };
        from_source(name, EnvVarSource { config_map_key_ref: Some(selector), ..Default::default() })
    };
    let mut variables = ["AZP_URL", "AZP_POOL", "AZP_WORK", "AGENT_MTU_VALUE"].map(|key| setting(key, key)).to_vec();
    match &spec.name_prefix {
        _ if spec.has_workload_identity && matches!(spec.runner, RunnerSpec::Keda { .. }) => {
            let name = format!("{}$(PADDOCK_POD)", target.reused_name_prefix(spec));
            variables.extend([from_pod("PADDOCK_POD", "metadata.uid"), plain("AZP_AGENT_NAME", name)]);
        }
        Some(prefix) => variables.extend(unique_name(prefix, &target.key().name)),
        None => variables.push(setting("AZP_AGENT_NAME", "AZP_AGENT_NAME")),
    }
    if given(&spec.config.mtu_value).is_some() {
        // The name that the agent itself reads.
        variables.push(setting("AGENT_DOCKER_MTU_VALUE", "AGENT_MTU_VALUE"));
    }
    variables.push(from_secret(
        TOKEN_KEY,
        SecretKeySelector { name: spec.token_secret.clone(), key: TOKEN_KEY.into(), optional: None },
    ));
    variables.extend(proxy);
    if spec.ca_secret.is_some() {
        variables.extend(trust::BUNDLE_VARIABLES.map(|name| plain(name, trust::bundle_path())));
    }
    for (name, value) in spec.capabilities.iter().filter(|(name, _)| !name.to_lowercase().starts_with("agent.")) {
        if variables.iter().all(|variable| variable.name != *name) {
            variables.push(plain(name, literal(value)));
        }
    }
    variables
}

/// Sets the pool as literal values, since the ConfigMap may name another pool by the time that the container starts.
/// Also names the agent after its pod.
pub fn bind_to_pool(variables: &mut [EnvVar], pool: &NamedPool) {
    let bound = [
        plain("AZP_URL", literal(&pool.organization.to_string())),
        plain("AZP_POOL", literal(&pool.name)),
        from_pod("AZP_AGENT_NAME", "metadata.name"),
    ];
    for variable in variables {
        if let Some(replacement) = bound.iter().find(|it| it.name == variable.name) {
            variable.clone_from(replacement);
        }
    }
}

/// Keeps the agent from publishing any variable that may be secret, and any that the team hides itself.
pub fn hide_secrets(template: &mut PodTemplate) {
    let is_secret = |variable: &&Value| {
        // A proxy's URL may hold a password.
        let name = variable["name"].as_str().unwrap_or_default().to_uppercase();
        name == TOKEN_KEY || PROXY_KEYS.contains(&&*name) || variable["valueFrom"]["secretKeyRef"].is_object()
    };
    let secret = template.agent_variables().filter(is_secret).map(|variable| &variable["name"]);
    let teams = template.agent_variables().filter(|it| it["name"] == HIDDEN_VARIABLES).map(|it| &it["value"]);
    let names: Vec<_> = secret.chain(teams).filter_map(Value::as_str).collect();
    template.set_agent_variable(plain(HIDDEN_VARIABLES, names.join(",")));
}

/// Agents with the same name replace each other's registration. So the pod's name is appended to the prefix, or the
/// pod's UID if the result would be too long.
fn unique_name(prefix: &str, deployment: &str) -> [EnvVar; 2] {
    const POD_SUFFIX: usize = "-0123456789-abcde".len();
    const UID: usize = 36;
    let (prefix, field) = match prefix.len() + 1 + deployment.len() + POD_SUFFIX <= AGENT_NAME_LIMIT {
        true => (prefix, "metadata.name"),
        false => (&prefix[..prefix.floor_char_boundary(AGENT_NAME_LIMIT - 1 - UID)], "metadata.uid"),
    };
    [from_pod("PADDOCK_POD", field), plain("AZP_AGENT_NAME", format!("{}-$(PADDOCK_POD)", prefix.replace('$', "$$")))]
}
