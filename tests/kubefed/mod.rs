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
mod fields;
mod guard;
mod health;
mod kubefedctl;
mod members;
mod migration;
mod operator;
mod propagation;
mod removal;
mod rollout;
mod scheduling;
mod tokens;
mod types;
mod webhook;
mod workloads;

use std::process::Output;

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

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn complaint(output: Output, code: i32) -> String {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{message}");
    message
}

/// Runs a command line that must fail with a message that holds `expected`.
async fn refused(federation: &Federation<'_>, line: &str, expected: &str) {
    let message = complaint(federation.try_kubefedctl(&words(line)).await, 1);
    assert!(message.contains(expected), "{line}: {message}");
}

/// The rows that `kubefedctl status` prints for these arguments, each from its cluster on, with single spaces.
async fn status_rows(federation: &Federation<'_>, arguments: &str) -> Vec<String> {
    let table = federation.kubefedctl(&words(&format!("status {arguments}"))).await;
    let rows = table.lines().skip_while(|line| !line.starts_with("NAMESPACE")).skip(1);
    rows.map(|row| words(row)[3..].join(" ")).collect()
}

/// Waits until `kubefedctl status` has a row that starts with `start`, and returns it.
async fn status_row(federation: &Federation<'_>, arguments: &str, start: &str) -> String {
    testbed::eventually(start, async || {
        let rows = status_rows(federation, arguments).await;
        rows.iter().find(|row| row.starts_with(start)).cloned().ok_or_else(|| rows.join("\n"))
    })
    .await
}

/// Sends a ConfigMap through the control plane, which by then has seen what happened before.
async fn round_trip(federation: &Federation<'_>) {
    federation.federate("ConfigMap", "round-trip", config_map(&fastrand::u64(..).to_string(), &MEMBERS)).await;
    federation.propagated("ConfigMap", "round-trip").await;
    federation.control_plane.settled().await;
}

/// Enables `NAMEs.example.com`, a custom kind that takes any content, and returns the path by which `Api` knows it.
async fn enable_custom_kind(federation: &Federation<'_>, kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let crd = [testbed::open_crd("example.com", "v1", kind, &plural)];
    for cluster in federation.members.iter().chain([&federation.host]) {
        cluster.apply_all(&crd).await;
    }
    federation.kubefedctl(&["enable", &format!("{plural}.example.com")]).await;
    format!("example.com/v1/{kind}")
}
