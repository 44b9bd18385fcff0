//! Roles for the operator, and for the people who use its kinds.

use k8s_openapi::Resource;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use serde::Serialize;

use super::declared::{controllers_of, permissions};
use super::settings::Install;
use crate::controllers::declaration::{Holder, Permission, Reach};

#[derive(Serialize)]
#[serde(untagged)]
pub enum RbacObject {
    ServiceAccount(ServiceAccount),
    Role(Role),
    RoleBinding(RoleBinding),
    ClusterRole(ClusterRole),
    ClusterRoleBinding(ClusterRoleBinding),
}

/// Where the rules of a role apply.
enum Extent<'a> {
    /// A ClusterRole with a ClusterRoleBinding.
    Cluster,
    /// A ClusterRole with a RoleBinding in each namespace.
    Namespaces(Vec<&'a str>),
    /// A Role with a RoleBinding.
    Namespace(&'a str),
}

/// The service accounts, with their roles.
pub fn for_accounts(install: &Install) -> Vec<RbacObject> {
    let has_gateway = permissions(install.package).iter().any(|it| it.holder == Holder::Gateway);
    let holders = [Holder::Operator].into_iter().chain(has_gateway.then_some(Holder::Gateway));
    holders.flat_map(|holder| for_account(install, holder)).collect()
}

/// What follows the package's name in the names of an account and its roles.
fn account_suffix(holder: Holder) -> &'static str {
    if holder == Holder::Gateway { "-gateway" } else { "" }
}

fn for_account(install: &Install, holder: Holder) -> Vec<RbacObject> {
    let own = install.namespace.as_str();
    let watched = match install.watched.is_empty() {
        true => Extent::Cluster,
        false => Extent::Namespaces(install.watched.iter().map(String::as_str).collect()),
    };
    let account = ServiceAccount { metadata: install.metadata(account_suffix(holder)), ..Default::default() };
    let mut objects = vec![RbacObject::ServiceAccount(account)];
    objects.extend(grant(install, holder, "", &[Reach::Watched], watched));
    objects.extend(grant(install, holder, "-cluster", &[Reach::Cluster], Extent::Cluster));
    if install.policy_namespace == own {
        objects.extend(grant(install, holder, "-local", &[Reach::Own, Reach::Policy], Extent::Namespace(own)));
    } else {
        objects.extend(grant(install, holder, "-local", &[Reach::Own], Extent::Namespace(own)));
        objects.extend(grant(
            install,
            holder,
            "-policy",
            &[Reach::Policy],
            Extent::Namespace(&install.policy_namespace),
        ));
    }
    objects
}

/// A role with the permissions of these reaches, and its bindings to the holder's account.
fn grant(install: &Install, holder: Holder, suffix: &str, reaches: &[Reach], extent: Extent) -> Vec<RbacObject> {
    let suffix = &format!("{}{suffix}", account_suffix(holder));
    let mut rules = Vec::new();
    let is_needed = |it: &&Permission| it.holder == holder && reaches.contains(&it.reach) && install.serves(it.purpose);
    for rule in permissions(install.package).iter().filter(is_needed).map(Permission::rule) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    if rules.is_empty() {
        return Vec::new();
    }
    let name = match extent {
        Extent::Namespace(namespace) if namespace == install.namespace => install.name(suffix),
        _ => install.unique_name(suffix),
    };
    let metadata = |namespace| install.metadata_in(namespace, &name);
    let role_ref = |kind: &str| RoleRef { api_group: Role::GROUP.into(), kind: kind.into(), name: name.clone() };
    let subjects = Some(vec![Subject {
        kind: ServiceAccount::KIND.into(),
        name: install.name(account_suffix(holder)),
        namespace: Some(install.namespace.clone()),
        api_group: None,
    }]);
    let cluster_role = |rules| {
        RbacObject::ClusterRole(ClusterRole { metadata: metadata(None), rules: Some(rules), aggregation_rule: None })
    };
    let role_binding = |namespace, role_kind| {
        let (metadata, role_ref) = (metadata(Some(namespace)), role_ref(role_kind));
        RbacObject::RoleBinding(RoleBinding { metadata, role_ref, subjects: subjects.clone() })
    };
    match extent {
        Extent::Cluster => {
            let binding =
                ClusterRoleBinding { metadata: metadata(None), role_ref: role_ref(ClusterRole::KIND), subjects };
            vec![cluster_role(rules), RbacObject::ClusterRoleBinding(binding)]
        }
        Extent::Namespaces(namespaces) => {
            let bindings = namespaces.into_iter().map(|namespace| role_binding(namespace, ClusterRole::KIND));
            std::iter::once(cluster_role(rules)).chain(bindings).collect()
        }
        Extent::Namespace(namespace) => {
            let role = Role { metadata: metadata(Some(namespace)), rules: Some(rules) };
            vec![RbacObject::Role(role), role_binding(namespace, Role::KIND)]
        }
    }
}

/// Aggregated into Kubernetes' own `admin`, `edit` and `view`. Nobody but the operator writes a status.
pub fn for_users(install: &Install) -> Vec<ClusterRole> {
    let role = |suffix: &str, into: &[&str], verbs: &[&str]| {
        let kinds = controllers_of(install.package).flat_map(|controller| controller.user_kinds);
        let rules = kinds.map(|&(group, plural)| PolicyRule {
            api_groups: Some(vec![group.into()]),
            resources: Some(vec![plural.into()]),
            verbs: verbs.iter().map(ToString::to_string).collect(),
            ..Default::default()
        });
        let read_only = permissions(install.package).into_iter().filter(|it| it.holder == Holder::Viewers);
        let rules = rules.chain(read_only.map(|permission| permission.rule()));
        let mut metadata = install.metadata_in(None, &install.unique_name(suffix));
        let labels = into.iter().map(|built_in| (format!("{}/aggregate-to-{built_in}", Role::GROUP), "true".into()));
        metadata.labels.get_or_insert_default().extend(labels);
        ClusterRole { metadata, rules: Some(rules.collect()), aggregation_rule: None }
    };
    let manage = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
    vec![role("-edit", &["admin", "edit"], &manage), role("-view", &["view"], &manage[..3])]
}
