//! Roles for the operator, and for the people who use its kinds.

use serde_json::{Value, json};

use super::{Install, controllers_of};
use crate::runtime::{Package, Permission, Reach};

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn permissions(package: Package) -> Vec<Permission> {
    let declared = controllers_of(package).flat_map(|controller| (controller.permissions)());
    let mut all = Vec::new();
    for permission in declared.chain([Permission::LEADER_ELECTION]) {
        if !all.contains(&permission) {
            all.push(permission);
        }
    }
    all
}

pub fn for_operator(install: &Install) -> Vec<Value> {
    let own = install.namespace.as_str();
    let watched: Vec<_> = match install.watched.is_empty() {
        true => vec![None],
        false => install.watched.iter().map(|namespace| Some(namespace.as_str())).collect(),
    };
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": install.metadata(Some(own), "")})];
    objects.extend(grant(install, "", &[Reach::Watched], None, &watched));
    objects.extend(grant(install, "-cluster", &[Reach::Cluster], None, &[None]));
    if install.policy_namespace == own {
        objects.extend(grant(install, "-local", &[Reach::Own, Reach::Policy], Some(own), &[Some(own)]));
    } else {
        let policy = Some(install.policy_namespace.as_str());
        objects.extend(grant(install, "-local", &[Reach::Own], Some(own), &[Some(own)]));
        objects.extend(grant(install, "-policy", &[Reach::Policy], policy, &[policy]));
    }
    objects
}

/// A role with the permissions of these reaches, and its bindings. No namespace means cluster-wide.
fn grant(
    install: &Install,
    suffix: &str,
    reaches: &[Reach],
    home: Option<&str>,
    bound_in: &[Option<&str>],
) -> Vec<Value> {
    let mut rules = Vec::new();
    for rule in permissions(install.package).iter().filter(|it| reaches.contains(&it.reach)).map(Permission::rule) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    if rules.is_empty() {
        return Vec::new();
    }
    let api_version = format!("{RBAC}/v1");
    let kind = if home.is_some() { "Role" } else { "ClusterRole" };
    let role =
        json!({"apiVersion": api_version, "kind": kind, "metadata": install.metadata(home, suffix), "rules": rules});
    let bindings = bound_in.iter().map(|namespace| {
        json!({
            "apiVersion": api_version,
            "kind": if namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" },
            "metadata": install.metadata(*namespace, suffix),
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role["metadata"]["name"]},
            "subjects": [{"kind": "ServiceAccount", "name": install.package.name(), "namespace": install.namespace}],
        })
    });
    std::iter::once(role.clone()).chain(bindings).collect()
}

/// Aggregated into Kubernetes' own `admin`, `edit` and `view`. Nobody but the operator writes a status.
pub fn for_users(install: &Install) -> Vec<Value> {
    let role = |suffix: &str, into: &[&str], verbs: &[&str]| {
        let kinds = controllers_of(install.package).flat_map(|controller| controller.user_kinds);
        let rules: Vec<_> =
            kinds.map(|(group, plural)| json!({"apiGroups": [group], "resources": [plural], "verbs": verbs})).collect();
        let mut metadata = install.metadata(None, suffix);
        for built_in in into {
            metadata["labels"][format!("{RBAC}/aggregate-to-{built_in}")] = json!("true");
        }
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": metadata, "rules": rules})
    };
    let manage = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
    vec![role("-edit", &["admin", "edit"], &manage), role("-view", &["view"], &manage[..3])]
}
