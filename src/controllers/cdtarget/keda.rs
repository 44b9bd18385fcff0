//! KEDA's objects for a target, with the fields of them that we set.

use std::collections::BTreeMap;

use kube::{CustomResource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::deployment::Replicas;
use super::secrets::TOKEN_KEY;
use super::target::{AgentSpec, LABEL_LIMIT, ValidTarget};
use crate::api::cdtarget::DEFAULT_MAX_REPLICAS;
use crate::api::stored_form::StoredForm;
use crate::azure::entra;
use crate::fence::PUBLIC_ENTRA;
use crate::runtime::{Manifest, shorten};

pub const SCALED_OBJECT_CRD: &str = "scaledobjects.keda.sh";

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "keda.sh", version = "v1alpha1", kind = "ScaledObject", namespaced, schema = "disabled")]
#[serde(rename_all = "camelCase")]
pub struct ScaledObjectSpec {
    scale_target_ref: Named,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_replica_count: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_replica_count: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advanced: Option<Advanced>,
    triggers: Vec<Trigger>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Named {
    name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Advanced {
    horizontal_pod_autoscaler_config: Named,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trigger {
    r#type: String,
    metadata: BTreeMap<String, String>,
    authentication_ref: Named,
}

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize)]
#[kube(group = "keda.sh", version = "v1alpha1", kind = "TriggerAuthentication", namespaced, schema = "disabled")]
#[serde(rename_all = "camelCase")]
pub struct TriggerAuthenticationSpec {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    secret_target_ref: Vec<SecretParameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pod_identity: Option<PodIdentity>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodIdentity {
    provider: String,
    identity_id: String,
    identity_tenant_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity_authority_host: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SecretParameter {
    parameter: String,
    name: String,
    key: String,
}

impl StoredForm for ScaledObject {}
impl StoredForm for TriggerAuthentication {}

/// The minimum and the maximum of a live ScaledObject.
pub fn live_bounds(object: &Value) -> (i32, i32) {
    let count = |field: &str| object["spec"][field].as_i64().and_then(|count| count.try_into().ok());
    (count("minReplicaCount").unwrap_or(0), count("maxReplicaCount").unwrap_or(DEFAULT_MAX_REPLICAS))
}

/// The identity that a live TriggerAuthentication has KEDA sign in as.
pub fn live_identity(object: &Value) -> Option<entra::Identity> {
    let identity = PodIdentity::deserialize(&object["spec"]["podIdentity"]).ok()?;
    let authority = identity.identity_authority_host.as_deref().unwrap_or(PUBLIC_ENTRA).parse().ok()?;
    Some(entra::Identity { authority, tenant: identity.identity_tenant_id, client: identity.identity_id })
}

pub struct KedaObjects {
    pub scaled_object: Manifest<ScaledObject>,
    pub authentication: Manifest<TriggerAuthentication>,
}

/// These releases stop counting a job once it runs, so they scale down busy agents.
pub fn stops_busy_agents(version: &str) -> bool {
    ["2.20.0", "2.20.1", "2.20.2"].contains(&version.trim_start_matches('v'))
}

/// Our trigger metadata, overridden by the `team`'s. `None` if the result names no pool, which leaves KEDA nothing to
/// watch.
pub fn trigger_metadata(spec: &AgentSpec, team: &BTreeMap<String, String>) -> Option<BTreeMap<String, String>> {
    // KEDA ignores keys that it does not know yet.
    let mut ours = vec![("organizationURLFromEnv", "AZP_URL"), ("scaleOnInFlight", "true")];
    // A poolName would override the team's poolID.
    if !spec.config.pool_name.is_empty() && !team.contains_key("poolID") {
        ours.push(("poolName", &spec.config.pool_name));
    }
    // KEDA refuses the two together.
    if !team.contains_key("jobsToFetch") {
        ours.push(("fetchUnfinishedJobsOnly", "true"));
    }
    let ours = ours.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()));
    Some(ours.chain(team.clone()).collect::<BTreeMap<_, _>>())
        .filter(|all| all.contains_key("poolName") || all.contains_key("poolID"))
}

/// How KEDA reads the pool. For an `identity`, it presents its own service account.
pub fn login(spec: &AgentSpec, identity: Option<entra::Identity>) -> TriggerAuthenticationSpec {
    let Some(entra::Identity { authority, tenant, client }) = identity else {
        let (parameter, name) = ("personalAccessToken".into(), spec.token_secret.clone());
        let token = SecretParameter { parameter, name, key: TOKEN_KEY.into() };
        return TriggerAuthenticationSpec { secret_target_ref: vec![token], pod_identity: None };
    };
    let identity = PodIdentity {
        provider: "azure-workload".into(),
        identity_id: client,
        identity_tenant_id: tenant,
        identity_authority_host: Some(authority.to_string()).filter(|authority| authority != PUBLIC_ENTRA),
    };
    TriggerAuthenticationSpec { secret_target_ref: Vec::new(), pod_identity: Some(identity) }
}

pub fn plan(
    target: &ValidTarget,
    spec: &AgentSpec,
    login: TriggerAuthenticationSpec,
    metadata: BTreeMap<String, String>,
    replicas: Replicas,
    min_replica_count: Option<i32>,
) -> KedaObjects {
    let (key, auth_key) = (target.scaled_object_key(), target.trigger_auth_key());
    let authentication = TriggerAuthentication { metadata: target.metadata(&auth_key), spec: login };

    let autoscaler = format!("keda-hpa-{}", key.name);
    let short_name = (autoscaler.len() > LABEL_LIMIT).then(|| Named { name: shorten(&autoscaler, "", LABEL_LIMIT) });
    let trigger =
        Trigger { r#type: "azure-pipelines".into(), metadata, authentication_ref: Named { name: auth_key.name } };
    let mut scaled_object = ScaledObject {
        metadata: target.metadata(&key),
        spec: ScaledObjectSpec {
            scale_target_ref: Named { name: target.key().name.clone() },
            min_replica_count,
            max_replica_count: spec.max_replicas,
            advanced: short_name.map(|name| Advanced { horizontal_pod_autoscaler_config: name }),
            triggers: vec![trigger],
        },
    };
    if replicas == Replicas::Held {
        scaled_object.annotations_mut().insert("autoscaling.keda.sh/paused-replicas".into(), "0".into());
    }
    KedaObjects { scaled_object: scaled_object.into(), authentication: authentication.into() }
}
