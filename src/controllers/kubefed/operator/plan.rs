//! Whether a KubeFed is honoured, and the objects that make up its control plane.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::kubefed::config::LeaderElect;
use crate::api::kubefed::core::Scope;
use crate::runtime::{Key, Permission, Problem, Reach};

pub const DEPLOYMENT: &str = "kubefed-controller-manager";
/// Also the name of its Role and RoleBinding.
pub const ACCOUNT: &str = "kubefed-controller";
const RBAC: &str = "rbac.authorization.k8s.io";

/// The scope that a KubeFed asks for, or holds.
#[derive(Clone, Debug)]
pub struct Claim {
    pub key: Key,
    pub scope: Scope,
}

/// Refuses what would give a namespace's editors the cluster, or two control planes the same objects.
pub fn admit(claim: &Claim, trusted: bool, established: &[Claim]) -> Result<(), Problem> {
    if claim.scope == Scope::Cluster && !trusted {
        let message = format!(
            "spec.scope: Cluster is honoured only in the operator's own namespace and in those of its \
             TRUSTED_NAMESPACES; use Namespaced, or ask the cluster's admin to add {}",
            claim.key.namespace
        );
        return Err(Problem::stalled("NamespaceNotTrusted", message));
    }
    let overlaps = |other: &&Claim| {
        other.key.namespace == claim.key.namespace || other.scope == Scope::Cluster || claim.scope == Scope::Cluster
    };
    match established.iter().find(overlaps) {
        Some(Claim { key, scope }) => Err(Problem::stalled(
            "ScopeOverlaps",
            format!(
                "the KubeFed {key}, with scope {scope}, already serves objects that this one would; delete one of them"
            ),
        )),
        None => Ok(()),
    }
}

/// The name of the ClusterRole and ClusterRoleBinding of the control plane in `namespace`.
pub fn cluster_role_name(namespace: &str) -> String {
    format!("{ACCOUNT}:{namespace}")
}

pub fn service_account(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": ACCOUNT}})
}

/// The Role and its binding.
pub fn local_rights(namespace: &str, scope: Scope, needed: &[Permission]) -> [Value; 2] {
    let reaches: &[_] = if scope == Scope::Cluster { &[Reach::Own] } else { &[Reach::Own, Reach::Watched] };
    grant("Role", json!({"namespace": namespace, "name": ACCOUNT}), namespace, needed, reaches)
}

/// The ClusterRole and its binding, for scope Cluster.
pub fn cluster_rights(namespace: &str, needed: &[Permission]) -> [Value; 2] {
    let metadata = json!({"name": cluster_role_name(namespace)});
    grant("ClusterRole", metadata, namespace, needed, &[Reach::Watched, Reach::Cluster])
}

fn grant(kind: &str, metadata: Value, namespace: &str, needed: &[Permission], reaches: &[Reach]) -> [Value; 2] {
    let rules: Vec<_> = needed.iter().filter(|it| reaches.contains(&it.reach)).map(Permission::rule).collect();
    let api_version = format!("{RBAC}/v1");
    [
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": metadata["name"]},
            "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": namespace}],
        }),
    ]
}

pub fn control_plane(namespace: &str, image: &str, election: &LeaderElect) -> Value {
    let times = |it: &LeaderElect| [it.lease_duration.0, it.renew_deadline.0, it.retry_period.0];
    // Without the webhook nothing else stops timings that the pods would refuse to start with.
    let usable = |[lease, renew, retry]: &[Duration; 3]| {
        lease.as_secs() < 86_400 && lease > renew && renew > retry && retry.as_millis() > 0
    };
    let [lease, renew, retry] = Some(times(election)).filter(usable).unwrap_or(times(&LeaderElect::default()));
    let flags = [
        "--controllers=kubefed".to_owned(),
        "--leader-elect".to_owned(),
        format!("--leader-elect-lease-duration={}ms", lease.as_millis()),
        format!("--leader-elect-renew-deadline={}ms", renew.as_millis()),
        format!("--leader-elect-retry-period={}ms", retry.as_millis()),
    ];
    deployment(&Key::new(namespace, DEPLOYMENT), ACCOUNT, image, &flags)
}

/// Two replicas of `paddock run` with `flags`, on different nodes if possible, at the `restricted` Pod Security level.
pub fn deployment(key: &Key, account: &str, image: &str, flags: &[String]) -> Value {
    let labels = json!({"app.kubernetes.io/name": key.name});
    let probe = |path| json!({"httpGet": {"path": path, "port": "health"}, "periodSeconds": 5, "timeoutSeconds": 3});
    let args: Vec<_> = ["run", "--log-format=json"].into_iter().chain(flags.iter().map(String::as_str)).collect();
    let container = json!({
        "name": "paddock",
        "image": image,
        "args": args,
        "env": [{"name": "POD_NAMESPACE", "value": key.namespace}],
        "ports": [{"name": "metrics", "containerPort": 8080}, {"name": "health", "containerPort": 8081}],
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
    });
    let apart = json!({"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"namespace": key.namespace, "name": key.name, "labels": labels},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "serviceAccountName": account,
                    "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
                    "affinity": {"podAntiAffinity": {
                        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}],
                    }},
                    "containers": [container],
                },
            },
        },
    })
}

/// Whether a Deployment runs only its present template, and a pod of it is available.
pub fn is_available(deployment: &Value) -> bool {
    let status = &deployment["status"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && status["updatedReplicas"] == status["replicas"]
        && status["availableReplicas"].as_u64().is_some_and(|count| count > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(namespace: &str, scope: Scope) -> Claim {
        Claim { key: Key::new(namespace, "kubefed"), scope }
    }

    #[test]
    fn only_namespaced_control_planes_in_different_namespaces_coexist() {
        use Scope::{Cluster, Namespaced};
        let admitted = |ours, namespace, theirs| admit(&claim("a", ours), true, &[claim(namespace, theirs)]).is_ok();
        assert!(admitted(Namespaced, "b", Namespaced));
        assert!(!admitted(Namespaced, "a", Namespaced));
        assert!(!admitted(Namespaced, "b", Cluster));
        assert!(!admitted(Cluster, "b", Namespaced));
        assert!(!admitted(Cluster, "b", Cluster));
    }
}
