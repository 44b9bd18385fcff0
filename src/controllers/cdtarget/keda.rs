//! KEDA's objects for a target.

use serde_json::{Value, json};

use super::secrets::TOKEN_KEY;
use super::target::{LABEL_LIMIT, Target};
use crate::runtime::{Kind, shorten};

pub const SCALED_OBJECT: Kind = Kind::new("keda.sh/v1alpha1", "ScaledObject", "scaledobjects");
pub const TRIGGER_AUTHENTICATION: Kind =
    Kind::new("keda.sh/v1alpha1", "TriggerAuthentication", "triggerauthentications");
pub const SCALED_OBJECT_CRD: &str = "scaledobjects.keda.sh";

#[derive(Debug)]
pub struct Scaler {
    pub scaled_object: Value,
    pub authentication: Value,
}

/// These releases stop counting a job once it runs, so they scale busy agents away.
pub fn stops_busy_agents(version: &str) -> bool {
    ["2.20.0", "2.20.1", "2.20.2"].contains(&version.trim_start_matches('v'))
}

pub fn names_a_pool(target: Target) -> bool {
    trigger_metadata(target)
        .as_object()
        .is_some_and(|keys| keys.contains_key("poolName") || keys.contains_key("poolID"))
}

pub fn plan(target: Target, is_held: bool) -> Scaler {
    let (key, auth_key) = (target.scaled_object_key(), target.trigger_auth_key());
    let mut authentication = target.object(&TRIGGER_AUTHENTICATION, &auth_key);
    let token = json!({"parameter": "personalAccessToken", "name": target.spec.token_ref.trim(), "key": TOKEN_KEY});
    authentication["spec"] = json!({"secretTargetRef": [token]});

    let mut scaled_object = target.object(&SCALED_OBJECT, &key);
    let trigger = json!({"type": "azure-pipelines", "metadata": trigger_metadata(target), "authenticationRef": {"name": auth_key.name}});
    let mut spec = json!({"scaleTargetRef": {"name": target.key.name}, "triggers": [trigger]});
    for (field, count) in
        [("minReplicaCount", target.spec.min_replica_count), ("maxReplicaCount", target.spec.max_replica_count)]
    {
        if let Some(count) = count {
            spec[field] = json!(count);
        }
    }
    let autoscaler = format!("keda-hpa-{}", key.name);
    if autoscaler.len() > LABEL_LIMIT {
        spec["advanced"] = json!({"horizontalPodAutoscalerConfig": {"name": shorten(&autoscaler, "", LABEL_LIMIT)}});
    }
    scaled_object["spec"] = spec;
    if is_held {
        scaled_object["metadata"]["annotations"] = json!({"autoscaling.keda.sh/paused-replicas": "0"});
    }
    Scaler { scaled_object, authentication }
}

fn trigger_metadata(target: Target) -> Value {
    let own = &target.spec.trigger_meta;
    // KEDA ignores keys that it does not know yet.
    let mut metadata = json!({"organizationURLFromEnv": "AZP_URL", "scaleOnInFlight": "true"});
    // A name would win over the team's poolID.
    if let Some(config) =
        target.spec.config.as_ref().filter(|it| !it.pool_name.is_empty() && !own.contains_key("poolID"))
    {
        metadata["poolName"] = json!(config.pool_name);
    }
    // KEDA refuses the two together.
    if !own.contains_key("jobsToFetch") {
        metadata["fetchUnfinishedJobsOnly"] = json!("true");
    }
    own.iter().for_each(|(key, value)| metadata[key] = json!(value));
    metadata
}
