//! Kubernetes Events. Each one costs a write, so they are published only for changes.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use super::{Client, Key, Kind, Meta, shorten};

const MESSAGE_LIMIT: usize = 1024;
const COMPONENT: &str = "paddock";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub severity: Severity,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Normal,
    Warning,
}

impl Event {
    pub fn normal(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Normal, reason: reason.into(), message: message.into() }
    }

    pub fn warning(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, reason: reason.into(), message: message.into() }
    }

    /// Needs `create` on core `events`. A failure is only logged: an Event is never worth a retry.
    pub(super) async fn publish(self, client: &Client, kind: &Kind, about: &Meta) {
        let Self { severity, reason, mut message } = self;
        tracing::info!(kind = %kind, object = %about.key, reason, "{message}");
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        let namespace = if about.key.namespace.is_empty() { "default" } else { &about.key.namespace };
        let name = shorten(&about.key.name, &format!(".{:016x}", fastrand::u64(..)), 253);
        let now = Time(client.now());
        let event = core::Event {
            metadata: Key::new(namespace, name).metadata(),
            involved_object: core::ObjectReference {
                api_version: Some(kind.api_version.to_string()),
                kind: Some(kind.name.to_string()),
                namespace: Some(about.key.namespace.clone()),
                name: Some(about.key.name.clone()),
                uid: Some(about.uid.clone()),
                ..Default::default()
            },
            type_: Some(if severity == Severity::Warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason),
            message: Some(message),
            source: Some(core::EventSource { component: Some(COMPONENT.into()), host: None }),
            reporting_component: Some(COMPONENT.into()),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            count: Some(1),
            ..Default::default()
        };
        if let Err(error) = client.create(&Kind::of::<core::Event>(), &json!(event)).await {
            tracing::warn!("{error}");
        }
    }
}
