//! The operator's Deployment, which meets the `restricted` Pod Security level.

use serde_json::{Value, json};

use super::{Install, controllers_of};
use crate::runtime::Package;

pub fn deployment(install: &Install) -> Value {
    let controllers: Vec<_> = controllers_of(install.package).map(|controller| controller.name).collect();
    let probe = |path| json!({"httpGet": {"path": path, "port": "health"}, "periodSeconds": 5, "timeoutSeconds": 3});
    let container = json!({
        "name": "operator",
        "image": install.image,
        "args": ["run", format!("--controllers={}", controllers.join(",")), "--leader-elect", "--log-format=json"],
        "env": environment(install),
        "ports": [{"name": "metrics", "containerPort": 8080}, {"name": "health", "containerPort": 8081}],
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        // The request holds 1,000 targets, and the limit nearly three times the peak of 10,000: see docs/performance.md.
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": install.metadata(Some(&install.namespace), ""),
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": install.labels()},
            "template": {
                "metadata": {"labels": install.labels()},
                "spec": {
                    "serviceAccountName": install.package.name(),
                    // No runAsUser: the image names one, and OpenShift assigns its own.
                    "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
                    "containers": [container],
                },
            },
        },
    })
}

fn environment(install: &Install) -> Vec<Value> {
    let watched: Vec<_> = install.watched.iter().map(String::as_str).collect();
    let mut variables = vec![
        json!({"name": "POD_NAMESPACE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}),
        json!({"name": "WATCH_NAMESPACE", "value": watched.join(",")}),
    ];
    if install.policy_namespace != install.namespace {
        variables.push(json!({"name": "POLICY_NAMESPACE", "value": install.policy_namespace}));
    }
    if !install.trusted.is_empty() {
        variables
            .push(json!({"name": "TRUSTED_NAMESPACES", "value": Vec::from_iter(install.trusted.clone()).join(",")}));
    }
    // OLM's tools mirror and pin the images in variables with this prefix.
    variables.push(match install.package {
        Package::Paddock => json!({"name": "RELATED_IMAGE_AGENT", "value": install.agent_image}),
        Package::PaddockKubefed => json!({"name": "RELATED_IMAGE_KUBEFED", "value": install.image}),
    });
    variables
}

pub fn metrics_service(install: &Install) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": install.metadata(Some(&install.namespace), "-metrics"),
        "spec": {"selector": install.labels(), "ports": [{"name": "metrics", "port": 8080, "targetPort": "metrics"}]},
    })
}
