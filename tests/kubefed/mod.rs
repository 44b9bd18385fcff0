//! KubeFed's operator and control plane, with a host and two members.

/// Makes a test in each scope of every named `async fn(Scope)`.
macro_rules! in_both_scopes {
    ($($scenario:ident),+ $(,)?) => {
        mod cluster_scope {
            $(#[tokio::test]
            async fn $scenario() {
                super::$scenario(super::Scope::Cluster).await;
            })+
        }
        mod namespaced_scope {
            $(#[tokio::test]
            async fn $scenario() {
                super::$scenario(super::Scope::Namespaced).await;
            })+
        }
    };
}

mod agents;
mod dns;
mod kubefedctl;
mod members;
mod operator;
mod propagation;
mod removal;
mod scheduling;
mod types;
mod webhook;

use serde_json::{Value, json};
use testbed::Api;
use testbed::federation::{Federation, MEMBERS, on};

const CONFIG_MAP: &str = "v1/ConfigMap";
const DEPLOYMENT: &str = "apps/v1/Deployment";
const MANAGED: &str = "kubefed.io/managed";

/// The spec of a FederatedConfigMap whose key `v` is `value`.
fn config_map(value: &str, clusters: &[&str]) -> Value {
    json!({"template": {"data": {"v": value}}, "placement": on(clusters)})
}

fn pod_template() -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}})
}

/// The spec of a FederatedDeployment in both members.
fn deployment(replicas: u32) -> Value {
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": pod_template()});
    json!({"template": {"metadata": {"labels": {"app": "web"}}, "spec": spec}, "placement": on(&MEMBERS)})
}

fn is_managed(object: &Value) -> bool {
    object["metadata"]["labels"][MANAGED] == "true"
}

/// A member's object in the federation's namespace, which must exist.
async fn copy(federation: &Federation<'_>, member: usize, kind: &str, name: &str) -> Value {
    let copy = federation.members[member].get(kind, &federation.namespace, name).await;
    copy.unwrap_or_else(|| panic!("{} has no {kind} {name}", MEMBERS[member]))
}

/// A merge patch by the field manager `manager`.
async fn patch_as(api: &Api, manager: &str, kind: &str, namespace: &str, name: &str, patch: Value) {
    let path = format!("{}?fieldManager={manager}", Api::path(kind, namespace, name));
    api.call(reqwest::Method::PATCH, &path, Some(("application/merge-patch+json", &patch))).await.unwrap();
}

async fn event(federation: &Federation<'_>, name: &str, reason: &str) -> String {
    testbed::eventually(reason, async || {
        let events = federation.host.events(&federation.namespace, name).await;
        let found = events.iter().find(|event| event["reason"] == reason);
        found.map(|event| event["message"].as_str().unwrap().to_owned()).ok_or_else(|| format!("{events:?}"))
    })
    .await
}
