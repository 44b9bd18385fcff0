//! `cnad.gofound.nl`: the EgressGrant resource, one exception to a team's limits.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cdtarget::column;
use super::cdtarget_policy::destination_pattern;

pub const OPENS_NOTHING: &str = "list at least one destination in to, or set learn: true";

/// What is opened, for whom, until when and why.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "cnad.gofound.nl", version = "v1alpha1", kind = "EgressGrant", status = "EgressGrantStatus")]
#[kube(doc = "Opens destinations to one team's agents until it expires. Only admins write it.")]
pub struct EgressGrantSpec {
    /// The team's namespace.
    #[schemars(length(max = 63), regex(pattern = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: String,
    /// One CDTarget in that namespace. Default: all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), regex(pattern = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub target: Option<String>,
    /// ADDRESS:PORT, [IPV6]:PORT or NAME:PORT, as in platformEgress; up to 100. The deniedCIDRs stay closed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub to: Vec<String>,
    /// Opens HTTP and HTTPS to every public host, so that `paddock suggest` can list the hosts that a pipeline needs.
    /// It needs hostPolicy: gateway. Default: false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learn: Option<bool>,
    /// When the grant expires, such as 2030-01-31T18:00:00Z.
    pub expires: Time,
    /// Why it was granted, such as a ticket's number. It is for auditors.
    #[schemars(length(min = 1, max = 1024))]
    pub reason: String,
}

/// Whether the grant is in force.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EgressGrantStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// Active is true while the grant opens something for a target.
    pub conditions: Vec<Condition>,
    /// How many CDTargets the grant applies to.
    pub targets: i32,
}

pub fn crd() -> Value {
    let mut crd = json!(EgressGrant::crd());
    let version = &mut crd["spec"]["versions"][0];
    let mut reason = column("Reason", "string", ".spec.reason");
    reason["priority"] = 1.into();
    version["additionalPrinterColumns"] = json!([
        column("Team", "string", ".spec.namespace"),
        column("Target", "string", ".spec.target"),
        column("To", "string", ".spec.to"),
        column("Learn", "boolean", ".spec.learn"),
        // A column of type date shows a time in the future as invalid.
        column("Expires", "string", ".spec.expires"),
        column("State", "string", ".status.conditions[?(@.type==\"Active\")].reason"),
        reason,
    ]);
    let spec = &mut version["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["to"]["items"] = json!({"type": "string", "maxLength": 300, "pattern": destination_pattern()});
    spec["x-kubernetes-validations"] = json!([{"rule": "(has(self.to) && size(self.to) > 0) || (has(self.learn) && self.learn)", "message": OPENS_NOTHING, "fieldPath": ".to"}]);
    crd
}
