//! The manual's steps for moving from upstream's Helm chart.

use serde_json::{Value, json};
use testbed::{Scratch, program, shared_plane};

/// The roles, bindings and registrations that the chart of KubeFed v0.10.0 makes, with either scope.
const LEFT_BY_THE_CHART: &str = "
ClusterRole kubefed-role
ClusterRole kubefed-admin
ClusterRole kubefed-edit
ClusterRole kubefed-view
ClusterRole system:kubefed:admission-requester
ClusterRole system:kubefed:NS:admission-requester
ClusterRoleBinding kubefed-rolebinding
ClusterRoleBinding kubefed-admission-webhook:auth-delegator
ClusterRoleBinding kubefed-admission-webhook:NS:auth-delegator
ClusterRoleBinding kubefed-admission-webhook:anonymous-auth
ClusterRoleBinding kubefed-admission-webhook:NS:anonymous-auth
Role kubefed-role NS
Role kubefed-config-role NS
Role kubefed-config-hook NS
Role kubefed-admission-webhook-role NS
RoleBinding kubefed-rolebinding NS
RoleBinding kubefed-config-rolebinding NS
RoleBinding kubefed-config-hook NS
RoleBinding kubefed-admission-webhook-rolebinding NS
RoleBinding kubefed-admission-webhook:apiextension-viewer kube-system
RoleBinding kubefed-admission-webhook:NS:apiextension-viewer kube-system
ValidatingWebhookConfiguration validations.core.kubefed.io
ValidatingWebhookConfiguration validations.core.kubefed.io-NS
MutatingWebhookConfiguration mutation.core.kubefed.io
MutatingWebhookConfiguration mutation.core.kubefed.io-NS
";

/// An object without any content that has effect.
fn empty_object(line: &str) -> Value {
    let words = super::words(line);
    let group = if words[0].contains("Role") { "rbac.authorization" } else { "admissionregistration" };
    let metadata = json!({"name": words[1], "namespace": words.get(2)});
    let mut object = json!({"apiVersion": format!("{group}.k8s.io/v1"), "kind": words[0], "metadata": metadata});
    if words[0].ends_with("Binding") {
        object["roleRef"] = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "none"});
    }
    object
}

#[tokio::test]
async fn the_steps_remove_all_that_the_chart_granted() {
    let (plane, scratch) = (shared_plane(), Scratch::default());
    let api = plane.admin();
    let namespace = api.namespace("upstream").await;
    let objects: Vec<_> = LEFT_BY_THE_CHART.trim().replace("NS", &namespace).lines().map(empty_object).collect();
    for object in &objects {
        api.create(object).await;
    }

    let manual = include_str!("../../docs/federation/migration.md");
    let step = &manual[manual.find("# 2.").unwrap()..manual.find("# 3.").unwrap()];
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-ec", &format!("kubectl() {{ \"$KUBECTL\" \"$@\"; }}\n{step}")]).env("KUBECTL", program("kubectl"));
    shell.env("NS", &namespace).env("KUBECONFIG", plane.admin_kubeconfig()).env("KUBECACHEDIR", scratch.path("cache"));
    let output = shell.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for object in &objects {
        let text = |path| object.pointer(path).and_then(Value::as_str).unwrap_or_default();
        let kind = format!("{}/{}", text("/apiVersion"), text("/kind"));
        assert_eq!(api.get(&kind, text("/metadata/namespace"), text("/metadata/name")).await, None);
    }
}
