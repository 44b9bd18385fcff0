//! KubeFedConfig. Deserializing one fills in its defaults, so serializing it again gives the defaulted form.

use std::{num::NonZeroU32, time::Duration};

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    core::{Scope, Switch},
    duration::GoDuration,
};

/// The only KubeFedConfig that a control plane reads.
pub const CONFIG_NAME: &str = "kubefed";

/// The settings of the control plane in this namespace.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "core.kubefed.io", version = "v1beta1", kind = "KubeFedConfig", namespaced)]
#[kube(doc = "The settings of the control plane in this namespace. It must be named kubefed.")]
#[kube(printcolumn = r#"{"name":"Scope","type":"string","jsonPath":".spec.scope"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct KubeFedConfigSpec {
    /// Cluster to federate every namespace, or Namespaced to federate only this one. It cannot be changed.
    #[schemars(with = "String")]
    pub scope: Scope,
    /// How long controllers wait for clusters.
    #[serde(default)]
    pub controller_duration: ControllerDuration,
    /// How the control plane's replicas elect a leader.
    #[serde(default)]
    pub leader_elect: LeaderElect,
    /// How members are probed.
    #[serde(default)]
    pub cluster_health_check: ClusterHealthCheck,
    /// How objects are propagated.
    #[serde(default)]
    pub sync_controller: SyncController,
    /// How members' status is collected.
    #[serde(default)]
    pub status_controller: StatusController,
    /// Features to turn on or off. All but RawResourceStatusCollection are on by default.
    #[serde(default = "default_gates", deserialize_with = "complete_gates")]
    pub feature_gates: Vec<FeatureGate>,
}

impl KubeFedConfigSpec {
    /// Every setting at its default.
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            controller_duration: ControllerDuration::default(),
            leader_elect: LeaderElect::default(),
            cluster_health_check: ClusterHealthCheck::default(),
            sync_controller: SyncController::default(),
            status_controller: StatusController::default(),
            feature_gates: default_gates(),
        }
    }

    pub fn enabled(&self, feature: Feature) -> bool {
        self.feature_gates.iter().any(|gate| gate.name == feature && gate.configuration.is_enabled())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ControllerDuration {
    /// How long to wait after a cluster becomes ready before rescheduling replicas. Default 20s.
    pub available_delay: GoDuration,
    /// How long to wait after a cluster becomes unready before rescheduling replicas. Default 60s.
    pub unavailable_delay: GoDuration,
    /// How long a member may take to list a kind before that is reported as a failure. Default 5m.
    pub cache_sync_timeout: GoDuration,
}

impl Default for ControllerDuration {
    fn default() -> Self {
        Self { available_delay: seconds(20), unavailable_delay: seconds(60), cache_sync_timeout: seconds(300) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct LeaderElect {
    /// How long the other replicas wait before they replace a leader that has stopped renewing its lease. Default 15s.
    pub lease_duration: GoDuration,
    /// How long a leader tries to renew its lease before it steps down. Default 10s.
    pub renew_deadline: GoDuration,
    /// The pause between attempts to take or renew the lease. Default 5s.
    pub retry_period: GoDuration,
    /// configmaps or endpoints. Accepted for compatibility: the lock is always a Lease.
    pub resource_lock: String,
}

impl Default for LeaderElect {
    fn default() -> Self {
        Self {
            lease_duration: seconds(15),
            renew_deadline: seconds(10),
            retry_period: seconds(5),
            resource_lock: "configmaps".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterHealthCheck {
    /// The time between probes. Default 10s.
    pub period: GoDuration,
    /// How long a probe may take. Default 3s.
    pub timeout: GoDuration,
    /// How many probes in a row must fail before a ready cluster is unready. Default 3.
    #[schemars(with = "i64")]
    pub failure_threshold: NonZeroU32,
    /// How many probes in a row must pass before an unready cluster is ready. Default 1.
    #[schemars(with = "i64")]
    pub success_threshold: NonZeroU32,
}

impl Default for ClusterHealthCheck {
    fn default() -> Self {
        Self {
            period: seconds(10),
            timeout: seconds(3),
            failure_threshold: NonZeroU32::MIN.saturating_add(2),
            success_threshold: NonZeroU32::MIN,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SyncController {
    /// Whether to adopt and overwrite an object of the same name that already exists in a member: Enabled (the default)
    /// or Disabled.
    #[schemars(with = "String")]
    pub adopt_resources: Switch,
    /// How many objects of one type are reconciled at once. A reconcile never waits for writes to members. Default 1.
    #[schemars(with = "i64")]
    pub max_concurrent_reconciles: NonZeroU32,
}

impl Default for SyncController {
    fn default() -> Self {
        Self { adopt_resources: Switch::Enabled, max_concurrent_reconciles: NonZeroU32::MIN }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StatusController {
    /// How many objects have their status collected at once. Default 1.
    #[schemars(with = "i64")]
    pub max_concurrent_reconciles: NonZeroU32,
}

impl Default for StatusController {
    fn default() -> Self {
        Self { max_concurrent_reconciles: NonZeroU32::MIN }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeatureGate {
    /// CrossClusterServiceDiscovery, FederatedIngress, PushReconciler, RawResourceStatusCollection or
    /// SchedulerPreferences.
    #[schemars(with = "String")]
    pub name: Feature,
    /// Enabled or Disabled.
    #[schemars(with = "String")]
    pub configuration: Switch,
}

/// The variants are in alphabetical order, which is the order in which the gates are serialized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Feature {
    CrossClusterServiceDiscovery,
    FederatedIngress,
    PushReconciler,
    RawResourceStatusCollection,
    SchedulerPreferences,
}

fn default_gates() -> Vec<FeatureGate> {
    [
        (Feature::CrossClusterServiceDiscovery, Switch::Enabled),
        (Feature::FederatedIngress, Switch::Enabled),
        (Feature::PushReconciler, Switch::Enabled),
        (Feature::RawResourceStatusCollection, Switch::Disabled),
        (Feature::SchedulerPreferences, Switch::Enabled),
    ]
    .map(|(name, configuration)| FeatureGate { name, configuration })
    .into()
}

fn complete_gates<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<FeatureGate>, D::Error> {
    let mut gates = Vec::<FeatureGate>::deserialize(deserializer)?;
    for default in default_gates() {
        if gates.iter().all(|gate| gate.name != default.name) {
            gates.push(default);
        }
    }
    gates.sort_by_key(|gate| gate.name);
    Ok(gates)
}

const fn seconds(count: u64) -> GoDuration {
    GoDuration(Duration::from_secs(count))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn omitted_settings_take_their_defaults() {
        let spec: KubeFedConfigSpec = serde_json::from_value(json!({
            "scope": "Cluster",
            "clusterHealthCheck": {"period": "1s"},
            "featureGates": [{"name": "SchedulerPreferences", "configuration": "Disabled"}],
        }))
        .unwrap();
        assert_eq!(spec.cluster_health_check.period, seconds(1));
        assert_eq!(spec.cluster_health_check.failure_threshold.get(), 3);
        assert!(spec.enabled(Feature::PushReconciler));
        assert!(!spec.enabled(Feature::SchedulerPreferences));
        assert!(!spec.enabled(Feature::RawResourceStatusCollection));
    }
}
