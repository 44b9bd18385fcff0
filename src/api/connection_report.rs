//! `cnad.gofound.nl`: the ConnectionReport resource, in which the gateway tells a team what its agents tried to reach.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cdtarget::column;

pub const MAX_ENTRIES: usize = 500;

/// What the agents of the CDTarget with this name have tried to reach, added up over all replicas of the gateway.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "cnad.gofound.nl", version = "v1alpha1", kind = "ConnectionReport", namespaced)]
#[kube(doc = "The names that one CDTarget's agents reached or were refused. Only the gateway writes it.")]
#[serde(default)]
pub struct ConnectionReportSpec {
    /// One entry for each combination of name, port and verdict, up to 500.
    #[schemars(length(max = MAX_ENTRIES))]
    pub entries: Vec<ReportEntry>,
    /// How many entries were dropped to make room for newer ones.
    pub dropped: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportEntry {
    /// The host name. It is empty where the client named none.
    pub name: String,
    /// The TCP port; 0 for a lookup.
    pub port: i32,
    /// One of: allowed; learned, if only a grant with learn: true allowed the connection; refused; failed, if the host
    /// was allowed but unreachable; or looked-up, for a DNS query for a name that is not listed.
    pub verdict: Verdict,
    /// What allowed the latest connection, or why it was refused or failed.
    pub cause: String,
    /// How many connections or lookups there were.
    pub count: i64,
    /// The bytes that the agents sent, on the connections that have ended.
    pub bytes_sent: i64,
    /// The bytes that the agents received, on the connections that have ended.
    pub bytes_received: i64,
    /// When the latest connection or lookup began.
    pub last_seen: Time,
    /// The pod that made the latest connection or lookup.
    pub pod: String,
    /// The Azure DevOps request ID of that pod's job, if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Refused,
    Failed,
    LookedUp,
    Learned,
    Allowed,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::LookedUp => "looked-up",
            Self::Learned => "learned",
            Self::Allowed => "allowed",
        }
    }
}

pub fn crd() -> Value {
    let mut crd = json!(ConnectionReport::crd());
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = json!([
        column("First refused", "string", ".spec.entries[?(@.verdict==\"refused\")].name"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]);
    crd
}
