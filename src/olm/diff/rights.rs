//! The permissions that a bundle grants, and which of them another bundle does not grant.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use crate::{
    olm::{
        bundle::{Bundle, strings},
        names,
    },
    yaml::Node,
};

/// Each scope includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
enum Scope {
    OwnNamespace,
    WatchedNamespaces,
    Cluster,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleTarget {
    subject: String,
    scope: Scope,
    api_group: String,
    /// This can also be a non-resource URL, or a role whose rules are not in the bundle.
    resource: String,
    resource_name: Option<String>,
}

#[derive(Serialize)]
pub struct Right {
    #[serde(flatten)]
    target: RuleTarget,
    verbs: Vec<String>,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RuleTarget { subject, scope, api_group, resource, resource_name } = &self.target;
        let scope = match scope {
            Scope::OwnNamespace => "in its own namespace",
            Scope::WatchedNamespaces => "in watched namespaces",
            Scope::Cluster => "cluster-wide",
        };
        let group = if api_group.is_empty() { String::new() } else { format!(" ({api_group})") };
        let name = resource_name.as_ref().map(|name| format!(" named {name}")).unwrap_or_default();
        write!(f, "{subject}, {scope}: {} {resource}{group}{name}", self.verbs.join(", "))
    }
}

type VerbsByTarget = BTreeMap<RuleTarget, BTreeSet<String>>;

/// What `bundle` grants and `other` does not, not even through a wildcard or a wider scope.
pub fn beyond(bundle: &Bundle, other: &Bundle) -> Vec<Right> {
    let held = grants(other);
    let beyond = |(target, verbs): (RuleTarget, BTreeSet<String>)| {
        let covering = held.iter().filter(|(wider, _)| covers(wider, &target));
        let allowed: Vec<&String> = covering.flat_map(|(_, verbs)| verbs).collect();
        let verbs: Vec<String> =
            verbs.into_iter().filter(|verb| !allowed.iter().any(|held| *held == verb || *held == "*")).collect();
        (!verbs.is_empty()).then_some(Right { target, verbs })
    };
    grants(bundle).into_iter().filter_map(beyond).collect()
}

fn covers(wider: &RuleTarget, target: &RuleTarget) -> bool {
    let is_url = |target: &RuleTarget| target.resource.starts_with("URL ");
    let is_role = target.resource.contains("Role ");
    // RBAC knows `*`, `*/SUBRESOURCE` and a URL's prefix. `pods/*` grants nothing.
    let has_wildcard = wider.resource == "*" || wider.resource.starts_with("*/") || is_url(wider);
    wider.subject == target.subject
        && wider.scope >= target.scope
        && is_url(wider) == is_url(target)
        && (wider.api_group == "*" || wider.api_group == target.api_group)
        && (wider.resource == target.resource
            || !is_role && has_wildcard && names::matches(&wider.resource, &target.resource))
        && (wider.resource_name.is_none() || wider.resource_name == target.resource_name)
}

fn grants(bundle: &Bundle) -> VerbsByTarget {
    let mut grants = VerbsByTarget::new();
    for (list, scope) in [("permissions", Scope::WatchedNamespaces), ("clusterPermissions", Scope::Cluster)] {
        for entry in bundle.csv.at("spec.install.spec").get(list).items() {
            add_rules(&mut grants, entry.get("serviceAccountName").str(), scope, &entry.get("rules"));
        }
    }
    for object in &bundle.objects {
        for (label, _) in object.at("metadata.labels").fields().filter(|_| object.kind() == "ClusterRole") {
            if let Some(role) = label.strip_prefix("rbac.authorization.k8s.io/aggregate-to-") {
                add_rules(&mut grants, &format!("ClusterRole {role}"), Scope::Cluster, &object.at("rules"));
            }
        }
        let scope = match object.kind() {
            "RoleBinding" => Scope::OwnNamespace,
            "ClusterRoleBinding" => Scope::Cluster,
            _ => continue,
        };
        let (kind, name) = (object.at("roleRef.kind").str(), object.at("roleRef.name").str());
        for subject in object.at("subjects").items() {
            let subject = match (subject.get("kind").str(), subject.get("name").str()) {
                ("ServiceAccount", name) => name.to_owned(),
                (kind, name) => format!("{kind} {name}"),
            };
            match bundle.objects.iter().find(|role| role.kind() == kind && role.name() == name) {
                Some(role) => add_rules(&mut grants, &subject, scope, &role.at("rules")),
                None => {
                    let resource = format!("{kind} {name}");
                    let target = RuleTarget { subject, scope, api_group: String::new(), resource, resource_name: None };
                    grants.entry(target).or_default().insert("hold".to_owned());
                }
            }
        }
    }
    grants
}

fn add_rules(grants: &mut VerbsByTarget, subject: &str, scope: Scope, rules: &Node) {
    for rule in rules.items() {
        let list = |name: &str| strings(&rule.get(name));
        let mut add = |group: &str, resource: String, name: Option<&str>| {
            let (subject, api_group) = (subject.to_owned(), group.to_owned());
            let target = RuleTarget { subject, scope, api_group, resource, resource_name: name.map(str::to_owned) };
            grants.entry(target).or_default().extend(list("verbs").into_iter().map(str::to_owned));
        };
        list("nonResourceURLs").into_iter().for_each(|url| add("", format!("URL {url}"), None));
        let named: Vec<Option<&str>> = list("resourceNames").into_iter().map(Some).collect();
        for group in list("apiGroups") {
            for resource in list("resources") {
                let names = if named.is_empty() { &[None][..] } else { &named };
                names.iter().for_each(|name| add(group, resource.to_owned(), *name));
            }
        }
    }
}
