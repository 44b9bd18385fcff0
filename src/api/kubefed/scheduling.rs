//! `scheduling.kubefed.io`: how the replicas of a federated workload are spread over clusters.

#![allow(clippy::duplicated_attributes, reason = "columns share a type, which clippy takes for a repeat")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// Spreads the replicas of the FederatedDeployment or FederatedReplicaSet of the same name over the ready clusters.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "scheduling.kubefed.io",
    version = "v1alpha1",
    kind = "ReplicaSchedulingPreference",
    doc = "Spreads the replicas of the FederatedDeployment or FederatedReplicaSet of the same name over the ready clusters.",
    shortname = "rsp",
    namespaced,
    status = "ReplicaSchedulingPreferenceStatus"
)]
#[kube(printcolumn(name = "Total", type_ = "integer", json_path = ".spec.totalReplicas"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct ReplicaSchedulingPreferenceSpec {
    /// The kind of the workload: FederatedDeployment or FederatedReplicaSet.
    #[schemars(with = "String")]
    pub target_kind: TargetKind,
    /// The number of replicas in all clusters together. It replaces the number in the workload's template.
    #[schemars(with = "i32", range(min = 0))]
    pub total_replicas: u32,
    /// Whether running replicas are moved to match the weights. By default they stay where they are.
    #[serde(default)]
    pub rebalance: bool,
    /// Whether only clusters that match the workload's `placement.clusterSelector` take replicas. False by default.
    #[serde(default)]
    pub intersect_with_cluster_selector: bool,
    /// Preferences by cluster name. `*` applies to every cluster that is not named, and a cluster that no entry applies
    /// to gets no replicas. If there are no entries at all, every cluster has the same weight.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clusters: BTreeMap<String, ClusterPreference>,
}

impl ReplicaSchedulingPreferenceSpec {
    /// The preference that governs `cluster`, if it may take replicas at all.
    pub fn preference(&self, cluster: &str) -> Option<ClusterPreference> {
        if self.clusters.is_empty() {
            return Some(ClusterPreference { weight: 1, ..ClusterPreference::default() });
        }
        self.clusters.get(cluster).or_else(|| self.clusters.get("*")).copied()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum TargetKind {
    #[default]
    FederatedDeployment,
    FederatedReplicaSet,
}

impl TargetKind {
    /// The name of the FederatedTypeConfig that propagates this kind.
    pub fn type_config_name(self) -> &'static str {
        match self {
            Self::FederatedDeployment => "deployments.apps",
            Self::FederatedReplicaSet => "replicasets.apps",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterPreference {
    /// Replicas that the cluster gets before any are shared by weight. 0 by default.
    #[serde(default)]
    #[schemars(with = "i64", range(min = 0))]
    pub min_replicas: u32,
    /// The most replicas that the cluster gets. No limit by default.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "limit")]
    #[schemars(with = "Option<i64>", range(min = 0))]
    pub max_replicas: Option<u32>,
    /// The cluster's share of the remaining replicas, relative to the other clusters' weights. 0 by default.
    #[serde(default)]
    #[schemars(with = "i64", range(min = 0))]
    pub weight: u64,
}

/// The field has 64 bits. A maximum too large for any total to reach is treated as no limit.
fn limit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    Ok(Option::<u64>::deserialize(deserializer)?.and_then(|maximum| maximum.try_into().ok()))
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaSchedulingPreferenceStatus {
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// `Ready` is true while every replica has a cluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The schedule last written to the workload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ScheduledCluster>,
    /// True from when a member is cordoned until replicas have finished moving after it is uncordoned. During that
    /// time, replicas leave a cluster only once their replacements are ready.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub handover: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct ScheduledCluster {
    /// The name of the KubeFedCluster.
    pub name: String,
    /// The number of replicas assigned to the cluster, including any that are pending there for lack of capacity.
    #[schemars(with = "i64")]
    pub replicas: u32,
    /// How many replicas fit. Present only while the cluster is known to be full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub capacity: Option<u32>,
}
