//! The objects that give the control plane access to a member: a ServiceAccount, its token and its roles. Pure.

use anyhow::{Result, ensure};
use k8s_openapi::Resource;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use serde_json::Value;

use super::manifest::{Manifest, metadata};
use crate::api::kubefed::core::Scope;
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

/// On each object that `join` made: the UID of the KubeFedConfig that it was made for.
pub const JOINED_ANNOTATION: &str = "kubefed.io/joined-to";
/// On a KubeFedCluster: the host name used in the member's ServiceAccount name, so that `unjoin` does not need it
/// again.
pub const HOST_NAME_ANNOTATION: &str = "kubefed.io/host-cluster-name";
/// On a Secret: the account whose token the member is to put in it.
pub const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";
pub const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

/// A role, and the binding that gives it to the account.
pub struct Grant {
    pub role: Manifest,
    pub binding: Manifest,
}

pub struct MemberAccount {
    /// The key of both the ServiceAccount and the Secret of its first token.
    pub key: Key,
}

impl MemberAccount {
    pub fn new(namespace: &str, member: &str, host: &str) -> Result<Self> {
        ensure!(
            names::is_subdomain(member),
            "{member:?} cannot name a cluster: use lower-case letters, digits, '-' and '.'"
        );
        let account = format!("{member}-{host}");
        ensure!(
            names::is_subdomain(&account),
            "the host's name {host:?} cannot be part of a ServiceAccount name; pass a --host-cluster-name made of \
             lower-case letters, digits, '-' and '.'"
        );
        Ok(Self { key: Key::new(namespace, account) })
    }

    pub fn service_account(&self) -> Manifest {
        let account = ServiceAccount {
            metadata: metadata(&self.key),
            automount_service_account_token: Some(false),
            ..Default::default()
        };
        Manifest::new(kinds::SERVICE_ACCOUNT, &account)
    }

    /// Since Kubernetes 1.24, an account gets a long-lived token only through such a Secret.
    pub fn token_secret(&self, key: &Key) -> Manifest {
        let secret = Secret { metadata: metadata(key), type_: Some(TOKEN_TYPE.into()), ..Default::default() };
        Manifest::new(kinds::SECRET, &secret).with_annotation(ACCOUNT_ANNOTATION, &self.key.name)
    }

    /// The roles and bindings that a control plane of `scope` needs.
    pub fn grants(&self, scope: Scope) -> Vec<Grant> {
        let Key { namespace, name } = &self.key;
        let main = format!("kubefed-controller-manager:{name}");
        let everything = resource_rule("*", "*", "*");
        let health = PolicyRule {
            non_resource_urls: Some(vec!["/healthz".into(), "/version".into()]),
            verbs: vec!["get".into()],
            ..Default::default()
        };
        match scope {
            Scope::Cluster => vec![self.cluster_grant(&main, vec![everything, health])],
            Scope::Namespaced => {
                let probe = format!("kubefed-controller-manager:{namespace}:healthcheck-{name}");
                vec![
                    self.namespace_grant(&main, vec![everything]),
                    self.cluster_grant(&probe, vec![health, resource_rule("", "nodes", "list")]),
                ]
            }
        }
    }

    fn namespace_grant(&self, name: &str, rules: Vec<PolicyRule>) -> Grant {
        let metadata = metadata(&Key::new(&self.key.namespace, name));
        let role = Role { metadata: metadata.clone(), rules: Some(rules) };
        let binding = RoleBinding { metadata, role_ref: role_ref::<Role>(name), subjects: Some(vec![self.subject()]) };
        Grant { role: Manifest::new(kinds::ROLE, &role), binding: Manifest::new(kinds::ROLE_BINDING, &binding) }
    }

    fn cluster_grant(&self, name: &str, rules: Vec<PolicyRule>) -> Grant {
        let metadata = metadata(&Key::new("", name));
        let role = ClusterRole { metadata: metadata.clone(), rules: Some(rules), aggregation_rule: None };
        let binding = ClusterRoleBinding {
            metadata,
            role_ref: role_ref::<ClusterRole>(name),
            subjects: Some(vec![self.subject()]),
        };
        Grant {
            role: Manifest::new(kinds::CLUSTER_ROLE, &role),
            binding: Manifest::new(kinds::CLUSTER_ROLE_BINDING, &binding),
        }
    }

    fn subject(&self) -> Subject {
        let Key { namespace, name } = self.key.clone();
        Subject { kind: ServiceAccount::KIND.into(), namespace: Some(namespace), name, api_group: None }
    }
}

fn role_ref<R: Resource>(name: &str) -> RoleRef {
    RoleRef { api_group: R::GROUP.into(), kind: R::KIND.into(), name: name.into() }
}

fn resource_rule(group: &str, resource: &str, verb: &str) -> PolicyRule {
    PolicyRule {
        api_groups: Some(vec![group.into()]),
        resources: Some(vec![resource.into()]),
        verbs: vec![verb.into()],
        ..Default::default()
    }
}

/// The control plane for which `join` made `object`, if it did.
pub fn joined_to(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][JOINED_ANNOTATION].as_str()
}

/// The name of a member's Secret in the host. It is the same on each attempt, so failed joins leave no stray Secrets.
pub fn default_secret_name(member: &str, control_plane_uid: &str) -> String {
    let suffix = format!("-{:.5}", crate::runtime::digest(format!("{control_plane_uid}/{member}")));
    crate::runtime::shorten(member, &suffix, 253)
}
