//! What a member holds so that the control plane can work in it: an account, its token and its rights. Pure.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::api::kubefed::core::Scope;
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind};

/// On each object that `join` made: the UID of the KubeFedConfig that it was made for.
pub const JOINED_ANNOTATION: &str = "kubefed.io/joined-to";
/// On a KubeFedCluster: the host's name in the member's account, so that `unjoin` need not be told again.
pub const HOST_NAME_ANNOTATION: &str = "kubefed.io/host-cluster-name";
/// On a Secret: the account whose token the member is to put in it.
pub const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";

const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Access {
    /// The ServiceAccount, and the Secret of its token.
    pub account: Key,
}

impl Access {
    pub fn new(namespace: &str, member: &str, host: &str) -> Result<Self> {
        ensure!(
            names::is_subdomain(member),
            "{member:?} cannot name a cluster: use lower-case letters, digits, '-' and '.'"
        );
        let account = format!("{member}-{host}");
        ensure!(
            names::is_subdomain(&account),
            "the host's name {host:?} cannot be part of a ServiceAccount's; pass --host-cluster-name with one of \
             lower-case letters, digits, '-' and '.'"
        );
        Ok(Self { account: Key::new(namespace, account) })
    }

    /// The account and its token. Since Kubernetes 1.24 an account gets a lasting token only through such a Secret.
    pub fn identity(&self) -> Vec<(Kind, Value)> {
        let Key { namespace, name } = &self.account;
        let account =
            json!({"metadata": {"namespace": namespace, "name": name}, "automountServiceAccountToken": false});
        let token = json!({
            "metadata": {"namespace": namespace, "name": name, "annotations": {ACCOUNT_ANNOTATION: name}},
            "type": "kubernetes.io/service-account-token",
        });
        vec![typed(kinds::SERVICE_ACCOUNT, account), typed(Kind::SECRET, token)]
    }

    /// The roles that a control plane of `scope` needs, each followed by its binding.
    pub fn rights(&self, scope: Scope) -> Vec<(Kind, Value)> {
        let Key { namespace, name } = &self.account;
        let main = format!("kubefed-controller-manager:{name}");
        let everything = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
        let health = json!({"nonResourceURLs": ["/healthz", "/version"], "verbs": ["get"]});
        let nodes = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]});
        match scope {
            Scope::Cluster => self.grant(None, &main, json!([everything, health])).into(),
            Scope::Namespaced => {
                let probe = format!("kubefed-controller-manager:{namespace}:healthcheck-{name}");
                [
                    self.grant(Some(namespace), &main, json!([everything])),
                    self.grant(None, &probe, json!([health, nodes])),
                ]
                .concat()
            }
        }
    }

    fn grant(&self, namespace: Option<&str>, name: &str, rules: Value) -> [(Kind, Value); 2] {
        let (metadata, role, binding) = match namespace {
            Some(namespace) => (json!({"namespace": namespace, "name": name}), kinds::ROLE, kinds::ROLE_BINDING),
            None => (json!({"name": name}), kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING),
        };
        let bound = json!({
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": role.name, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.account.namespace, "name": self.account.name}],
        });
        [typed(role, json!({"metadata": metadata, "rules": rules})), typed(binding, bound)]
    }
}

pub fn typed(kind: Kind, mut object: Value) -> (Kind, Value) {
    object["apiVersion"] = json!(kind.api_version);
    object["kind"] = json!(kind.name);
    (kind, object)
}

/// The control plane for which `join` made `object`, if it did.
pub fn joined_to(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][JOINED_ANNOTATION].as_str()
}

/// The name of a member's Secret in the host. It is the same on each attempt, so a failed join leaves no litter.
pub fn default_secret_name(member: &str, control_plane_uid: &str) -> String {
    let suffix = format!("-{:.5}", crate::runtime::digest(format!("{control_plane_uid}/{member}")));
    crate::runtime::shorten(member, &suffix, 253)
}
