//! `operator.kubefed.io`: the two resources that install KubeFed.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::core::Scope;

/// The control plane to install.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "operator.kubefed.io", version = "v1alpha1", kind = "KubeFed", namespaced, status = "InstallStatus")]
#[kube(doc = "Installs a KubeFed control plane in its namespace.")]
#[kube(printcolumn(name = "Scope", type_ = "string", json_path = ".spec.scope"))]
#[kube(printcolumn(name = "Version", type_ = "string", json_path = ".status.version"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct KubeFedSpec {
    /// Cluster to federate every namespace, Namespaced for this one alone. Cluster is honoured only in the
    /// operator's own namespace and in those that its admin has named.
    pub scope: Scope,
}

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "operator.kubefed.io", version = "v1alpha1", kind = "KubeFedWebHook", namespaced, no_spec)]
#[kube(status = "InstallStatus", doc = "Installs KubeFed's admission webhook in its namespace.")]
#[kube(printcolumn(name = "Version", type_ = "string", json_path = ".status.version"))]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].status"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct KubeFedWebHookFields {
    /// There is nothing to set: it may be empty, null or absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<KubeFedWebHookSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KubeFedWebHookSpec {}

/// How the installation stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstallStatus {
    /// The version of paddock that is installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready is true once the installed pods are available; otherwise it says why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
