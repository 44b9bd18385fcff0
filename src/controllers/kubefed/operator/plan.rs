//! Decides whether a KubeFed is admitted, and builds the objects of its control plane.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};

use crate::api::kubefed::config::LeaderElect;
use crate::api::kubefed::core::Scope;
use crate::controllers::declaration::{Permission, Reach};
use crate::controllers::kubefed::deployment;
use crate::controllers::operator_pod;
use crate::runtime::{Key, Problem};

pub const DEPLOYMENT: &str = "kubefed-controller-manager";
/// Also the name of its Role and RoleBinding.
pub const ACCOUNT: &str = "kubefed-controller";

/// The scope that a KubeFed requests or has been granted.
#[derive(Clone, Debug)]
pub struct Claim {
    pub key: Key,
    pub scope: Scope,
}

/// Refuses a claim that would give a namespace's editors control of the cluster, or would make two control planes
/// manage the same objects.
pub fn admit(claim: &Claim, trusted_namespaces: &BTreeSet<String>, established: &[Claim]) -> Result<(), Problem> {
    if claim.scope == Scope::Cluster && !trusted_namespaces.contains(&claim.key.namespace) {
        let message = format!(
            "spec.scope: Cluster is honoured only in the operator's own namespace and in those that \
             TRUSTED_NAMESPACES lists; use Namespaced, or ask the cluster's admin to add {}",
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
                "the KubeFed {key}, with scope {scope}, already covers objects in this one's scope; delete one of them"
            ),
        )),
        None => Ok(()),
    }
}

/// The ClusterRole and ClusterRoleBinding of the control plane in `namespace`.
pub fn cluster_role_key(namespace: &str) -> Key {
    Key::new("", format!("{ACCOUNT}:{namespace}"))
}

pub fn service_account(namespace: &str) -> ServiceAccount {
    ServiceAccount { metadata: Key::new(namespace, ACCOUNT).metadata(), ..Default::default() }
}

pub fn role(namespace: &str, scope: Scope, needed: &[Permission]) -> Role {
    let reaches: &[_] = if scope == Scope::Cluster { &[Reach::Own] } else { &[Reach::Own, Reach::Watched] };
    Role { metadata: Key::new(namespace, ACCOUNT).metadata(), rules: Some(rules(needed, reaches)) }
}

pub fn role_binding(namespace: &str) -> RoleBinding {
    let key = Key::new(namespace, ACCOUNT);
    RoleBinding { metadata: key.metadata(), role_ref: role_ref::<Role>(key), subjects: Some(vec![subject(namespace)]) }
}

/// Only a control plane with scope Cluster has a ClusterRole.
pub fn cluster_role(namespace: &str, needed: &[Permission]) -> ClusterRole {
    let rules = Some(rules(needed, &[Reach::Watched, Reach::Cluster]));
    ClusterRole { metadata: cluster_role_key(namespace).metadata(), rules, aggregation_rule: None }
}

pub fn cluster_role_binding(namespace: &str) -> ClusterRoleBinding {
    let (key, subjects) = (cluster_role_key(namespace), Some(vec![subject(namespace)]));
    ClusterRoleBinding { metadata: key.metadata(), role_ref: role_ref::<ClusterRole>(key), subjects }
}

fn rules(needed: &[Permission], reaches: &[Reach]) -> Vec<PolicyRule> {
    needed.iter().filter(|permission| reaches.contains(&permission.reach)).map(Permission::rule).collect()
}

fn role_ref<K: k8s_openapi::Resource>(role: Key) -> RoleRef {
    RoleRef { api_group: K::GROUP.into(), kind: K::KIND.into(), name: role.name }
}

fn subject(namespace: &str) -> Subject {
    Subject { kind: "ServiceAccount".into(), name: ACCOUNT.into(), namespace: Some(namespace.into()), api_group: None }
}

pub fn control_plane(namespace: &str, image: &str, election: &LeaderElect) -> Deployment {
    let times = |it: &LeaderElect| [it.lease_duration.0, it.renew_deadline.0, it.retry_period.0];
    // Without the webhook, nothing else rejects timings that would prevent the pods from starting.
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
    let pod = operator_pod::pod(ACCOUNT.into(), deployment::container(namespace, image, &flags));
    deployment::replicated(&Key::new(namespace, DEPLOYMENT), pod)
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
        let admitted = |ours, namespace, theirs| {
            admit(&claim("a", ours), &["a".into()].into(), &[claim(namespace, theirs)]).is_ok()
        };
        assert!(admitted(Namespaced, "b", Namespaced));
        assert!(!admitted(Namespaced, "a", Namespaced));
        assert!(!admitted(Namespaced, "b", Cluster));
        assert!(!admitted(Cluster, "b", Namespaced));
        assert!(!admitted(Cluster, "b", Cluster));
    }
}
