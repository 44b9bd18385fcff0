//! The shape that every `Federated<Kind>` shares.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Labels = BTreeMap<String, String>;

/// The condition that every federated object has: whether each selected cluster is up to date.
pub const PROPAGATION: &str = "Propagation";
/// The condition for kinds that report health: whether each copy is up to date and healthy.
pub const HEALTHY: &str = "Healthy";
/// The condition for objects with waves: whether the last change has completed every wave.
pub const ROLLED_OUT: &str = "RolledOut";
/// Present only while there is a warning, such as an override for an unknown cluster.
pub const WARNING: &str = "Warning";

/// The override that scales a copy.
pub const REPLICAS_PATH: &str = "/spec/replicas";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FederatedSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<ClusterOverrides>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retain_replicas: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Placement {
    /// When present it wins over the selector, even when empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Vec<ClusterReference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClusterReference {
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterOverrides {
    pub cluster_name: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_overrides: Vec<Override>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub op: Option<Operation>,
    pub path: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub value: Value,
}

impl Override {
    pub fn removes(&self) -> bool {
        self.op == Some(Operation::Remove)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Add,
    Remove,
    #[default]
    #[serde(alias = "")]
    Replace,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FederatedStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<FederatedCondition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterStatus>,
}

impl FederatedStatus {
    pub fn propagation(&self) -> Option<&FederatedCondition> {
        self.condition(PROPAGATION)
    }

    pub fn condition(&self, name: &str) -> Option<&FederatedCondition> {
        self.conditions.iter().find(|condition| condition.type_ == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FederatedCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterStatus {
    pub name: String,
    /// Absent on success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_status: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<CopyHealth>,
}

/// The health of a copy, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CopyHealth {
    Healthy,
    Progressing,
    Failed,
}

impl std::fmt::Display for CopyHealth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// Whether this annotation of a template is propagated to members. Annotations that tools and controllers write
/// describe one cluster's object, and would be wrong in another cluster.
pub fn annotation_propagates(key: &str) -> bool {
    const LOCAL_PREFIXES: [&str; 9] = [
        "kubectl.kubernetes.io/last-applied-configuration",
        "deployment.kubernetes.io/",
        "deprecated.daemonset.template.generation",
        "batch.kubernetes.io/job-tracking",
        "pv.kubernetes.io/",
        "volume.kubernetes.io/",
        "volume.beta.kubernetes.io/storage-provisioner",
        "kubernetes.io/service-account.uid",
        super::MANAGED_KEYS_ANNOTATION,
    ];
    !LOCAL_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}
