//! Installing paddock, and checking an install.

mod doctor;
mod helm;
mod manifests;

use serde_json::Value;
use testbed::{ControlPlane, Operator};

const PACKAGES: [&str; 2] = ["paddock", "paddock-kubefed"];
const DEPLOYMENT: &str = "apps/v1/Deployment";
const POLICY: &str = "networking.k8s.io/v1/NetworkPolicy";
const TARGET: &str = "cnad.gofound.nl/v1alpha1/CDTarget";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

/// Runs the operator as its Deployment would: with those arguments and variables, as that service account.
async fn run_as_deployed(plane: &ControlPlane, deployment: &Value) -> Operator {
    let (namespace, container) = (text(&deployment["metadata"]["namespace"]), container(deployment));
    let flags: Vec<_> = container["args"].as_array().unwrap().iter().skip(1).map(text).collect();
    let variables = container["env"].as_array().unwrap().iter();
    let variables: Vec<_> = variables
        .map(|it| (text(&it["name"]), if it["valueFrom"].is_null() { text(&it["value"]) } else { namespace }))
        .collect();
    let account = text(&deployment["spec"]["template"]["spec"]["serviceAccountName"]);
    Operator::start(&plane.account_kubeconfig(namespace, account).await, &flags, &variables).await
}

/// The sample CDTarget, in `namespace`.
fn sample_target(namespace: &str) -> Value {
    let mut target = testbed::parse_yaml(include_str!("../../manifests/paddock/samples/cdtarget.yaml")).remove(0);
    target["metadata"]["namespace"] = namespace.into();
    target
}
