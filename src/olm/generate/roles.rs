//! Works out a role's effective rules where the manifests do not list them: for built-in and aggregated roles.

use std::sync::LazyLock;

use crate::yaml::{self, Document, Node};

use super::input::Input;

/// Built-in Kubernetes roles that operators bind, and whose rules have never changed.
static BUILT_IN: LazyLock<Vec<Document>> = LazyLock::new(|| {
    let text = "
kind: ClusterRole
metadata: {name: 'system:auth-delegator'}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
kind: ClusterRole
metadata: {name: cluster-admin}
rules:
  - {apiGroups: ['*'], resources: ['*'], verbs: ['*']}
  - {nonResourceURLs: ['*'], verbs: ['*']}
";
    yaml::parse("<built-in>", text).expect("valid YAML")
});

/// The built-in role whose rules a ClusterRoleBinding grants, if they are known.
pub fn built_in(binding: &Document) -> Option<&'static Document> {
    let name = binding.at("roleRef.name").str();
    BUILT_IN.iter().find(|role| role.name() == name && binding.kind() == "ClusterRoleBinding")
}

/// Whether a cluster has a role of this name, so that no manifest may define it.
pub fn is_built_in(name: &str) -> bool {
    name.starts_with("system:") || ["admin", "cluster-admin", "edit", "view"].contains(&name)
}

/// A role's own rules, and those that it aggregates from other ClusterRoles in the manifests.
pub fn rules<'a>(role: &'a Document, input: &'a Input) -> Vec<Node<'a>> {
    let (mut roles, mut next) = (vec![role], 0);
    while let Some(gatherer) = roles.get(next).copied() {
        let selectors = gatherer.at("aggregationRule.clusterRoleSelectors");
        for other in input.of_kind("ClusterRole") {
            let is_selected = selectors.items().any(|selector| selects(&selector, &other.at("metadata.labels")));
            if is_selected && roles.iter().all(|known| known.name() != other.name()) {
                roles.push(other);
            }
        }
        next += 1;
    }
    roles.iter().flat_map(|role| role.at("rules").items()).collect()
}

fn selects(selector: &Node, labels: &Node) -> bool {
    let holds = |term: Node| {
        let label = labels.get(term.get("key").str());
        let is_listed = term.get("values").items().any(|value| value.value() == label.value());
        match term.get("operator").str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => !label.is_absent(),
            "DoesNotExist" => label.is_absent(),
            _ => false,
        }
    };
    selector.get("matchLabels").fields().all(|(key, wanted)| labels.get(key).value() == wanted.value())
        && selector.get("matchExpressions").items().all(holds)
}
