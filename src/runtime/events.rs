//! Events. Each call writes one, so controllers call only on a transition.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{Client, Kind, Meta, shorten};

const EVENT: Kind = Kind::new("v1", "Event", "events");
const MESSAGE_LIMIT: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Normal,
    Warning,
}

#[derive(Clone)]
pub struct Events(pub(super) Client);

impl Events {
    /// Needs `create` on core `events`. A failure is only logged: an Event is never worth a retry.
    pub async fn publish(&self, kind: &Kind, about: &Meta, severity: Severity, reason: &str, message: &str) {
        tracing::info!(kind = %kind, object = %about.key, reason, "{message}");
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        let namespace = if about.key.namespace.is_empty() { "default" } else { &about.key.namespace };
        let name = shorten(&about.key.name, &format!(".{:016x}", fastrand::u64(..)), 253);
        let event = json!({
            "apiVersion": "v1", "kind": "Event",
            "metadata": {"namespace": namespace, "name": name},
            "involvedObject": {
                "apiVersion": kind.api_version, "kind": kind.name,
                "namespace": about.key.namespace, "name": about.key.name, "uid": about.uid,
            },
            "type": if severity == Severity::Warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message[..message.floor_char_boundary(MESSAGE_LIMIT)],
            "source": {"component": "paddock"}, "reportingComponent": "paddock",
            "firstTimestamp": now, "lastTimestamp": now, "count": 1,
        });
        if let Err(error) = self.0.create(&EVENT, &event).await {
            tracing::warn!("{error}");
        }
    }
}
