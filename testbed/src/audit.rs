//! Service accounts' writes and a few of their reads, from the API server's audit log.
//!
//! The API server logs a request before it handles it, and again when it has answered. So every write whose effect
//! or answer anyone has seen is in the log, and the log is complete once each of those has its second entry.

use std::collections::HashSet;

use serde_json::Value;

use crate::{ControlPlane, Scratch, eventually};

const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, verbs: [create, update, patch, delete, deletecollection], userGroups: ['system:serviceaccounts']}
- {level: Metadata, verbs: [create], resources: [{resources: [pods]}]}
";

/// Reads that an operator is tempted to repeat, because what they look for is often absent.
const READS: &str = "
- level: Metadata
  verbs: [list]
  resources: [{group: cilium.io}]
  userGroups: ['system:serviceaccounts']
- level: Metadata
  verbs: [get]
  resources: [{group: apps, resources: [deployments]}]
  userGroups: ['system:serviceaccounts']
";

/// An API server flag that logs only the answers, which costs a benchmark less. `writes_by` cannot wait with it.
pub const AUDIT_ANSWERS_ONLY: &str = "--audit-policy-file=audit-answers.yaml";

pub(crate) fn write_policies(scratch: &Scratch) {
    scratch.write("audit.yaml", format!("{POLICY}{READS}"));
    scratch.write("audit-answers.yaml", format!("{POLICY}omitStages: [RequestReceived]\n"));
}

/// A service account's request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub user: String,
    pub verb: String,
    /// Such as `pods` or `cdtargets/status`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub code: u64,
}

impl Request {
    fn is_read(&self) -> bool {
        ["get", "list"].contains(&self.verb.as_str())
    }

    fn of(entry: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let object = &entry["objectRef"];
        let resource = format!("{}/{}", text(&object["resource"]), text(&object["subresource"]));
        Self {
            user: text(&entry["user"]["username"]),
            verb: text(&entry["verb"]),
            resource: resource.trim_end_matches('/').into(),
            namespace: text(&object["namespace"]),
            name: text(&object["name"]),
            code: entry["responseStatus"]["code"].as_u64().unwrap_or_default(),
        }
    }
}

impl ControlPlane {
    /// All that a service account has written or tried to, in order, dry runs aside. Waits for the writes that are under way.
    pub async fn writes_by(&self, namespace: &str, account: &str) -> Vec<Request> {
        self.requests_by(namespace, account).await.into_iter().filter(|request| !request.is_read()).collect()
    }

    /// Like `writes_by`, for its lists of Cilium's kinds and its reads of single Deployments.
    pub async fn reads_by(&self, namespace: &str, account: &str) -> Vec<Request> {
        self.requests_by(namespace, account).await.into_iter().filter(Request::is_read).collect()
    }

    async fn requests_by(&self, namespace: &str, account: &str) -> Vec<Request> {
        let user = format!("system:serviceaccount:{namespace}:{account}");
        let received: HashSet<_> = self.audit_entries(&user).iter().map(|entry| entry["auditID"].clone()).collect();
        eventually("the audit log to catch up", async || {
            let mut answered = self.audit_entries(&user);
            answered.retain(|entry| entry["stage"] != "RequestReceived");
            match received.len() - answered.iter().filter(|entry| received.contains(&entry["auditID"])).count() {
                0 => Ok(answered.iter().map(Request::of).collect()),
                open => Err(format!("{open} requests of {user} without an answer")),
            }
        })
        .await
    }

    fn audit_entries(&self, user: &str) -> Vec<Value> {
        // The file is made with its first entry, and its last line may be half written.
        let log = std::fs::read_to_string(self.scratch.path("audit.log")).unwrap_or_default();
        let quoted = format!("\"{user}\"");
        let entries = log.lines().filter(|line| line.contains(&quoted)).flat_map(serde_json::from_str::<Value>);
        let is_dry_run = |entry: &Value| entry["requestURI"].as_str().is_some_and(|uri| uri.contains("dryRun=All"));
        entries.filter(|entry| entry["user"]["username"] == user && !is_dry_run(entry)).collect()
    }
}
