//! What makes a kind federated: its `Federated<Kind>` CRD and its FederatedTypeConfig.

use serde_json::{Value, json};

use super::core::{ApiType, FederatedTypeConfig, FederatedTypeConfigSpec, Scope, Switch};
use super::federated::{HEALTHY, PROPAGATION, ROLLED_OUT};

pub const FEDERATED_GROUP: &str = "types.kubefed.io";
pub const FEDERATED_VERSION: &str = "v1beta1";

/// A kind and its federated counterpart.
#[derive(Clone, Debug, PartialEq)]
pub struct FederatedType {
    pub target: ApiType,
    pub federated: ApiType,
    /// The target's own short names.
    pub short_names: Vec<String>,
    /// Whether the target has an integer `spec.replicas`, which `retainReplicas` can keep.
    pub has_replicas: bool,
}

impl FederatedType {
    /// Federates `target` in the default group and version, with no short names and no replicas.
    pub fn new(target: ApiType) -> Self {
        let federated = ApiType {
            group: FEDERATED_GROUP.into(),
            version: FEDERATED_VERSION.into(),
            kind: format!("Federated{}", target.kind),
            plural_name: format!("federated{}", target.plural_name),
            // A FederatedNamespace lives inside the namespace that it federates, so that namespace's RBAC applies to
            // it.
            scope: if target.is_namespace() { Scope::Namespaced } else { target.scope },
        };
        Self { target, federated, short_names: Vec::new(), has_replicas: false }
    }

    /// The types that a new control plane starts with.
    pub fn defaults() -> Vec<Self> {
        [
            ("rbac.authorization.k8s.io", "ClusterRole", "clusterroles", Scope::Cluster, None),
            ("", "ConfigMap", "configmaps", Scope::Namespaced, Some("cm")),
            ("apps", "Deployment", "deployments", Scope::Namespaced, Some("deploy")),
            ("networking.k8s.io", "Ingress", "ingresses", Scope::Namespaced, Some("ing")),
            ("batch", "Job", "jobs", Scope::Namespaced, None),
            ("", "Namespace", "namespaces", Scope::Cluster, Some("ns")),
            ("apps", "ReplicaSet", "replicasets", Scope::Namespaced, Some("rs")),
            ("", "Secret", "secrets", Scope::Namespaced, None),
            ("", "ServiceAccount", "serviceaccounts", Scope::Namespaced, Some("sa")),
            ("", "Service", "services", Scope::Namespaced, Some("svc")),
        ]
        .map(|(group, kind, plural, scope, short_name)| {
            let short_names = short_name.into_iter().map(String::from).collect();
            Self {
                short_names,
                has_replicas: group == "apps",
                ..Self::new(ApiType::new(group, "v1", kind, plural, scope))
            }
        })
        .into()
    }

    /// The FederatedTypeConfig that turns propagation on, for the control plane in `namespace`.
    pub fn type_config(&self, namespace: &str) -> FederatedTypeConfig {
        let spec = FederatedTypeConfigSpec {
            target_type: self.target.clone(),
            federated_type: self.federated.clone(),
            status_type: None,
            propagation: Switch::Enabled,
            status_collection: None,
        };
        let mut config = FederatedTypeConfig::new(&self.target.qualified_name(), spec);
        config.metadata.namespace = Some(namespace.into());
        config
    }

    /// The CustomResourceDefinition of the federated kind.
    pub fn crd(&self) -> Value {
        let mut names = json!({"kind": self.federated.kind, "plural": self.federated.plural_name});
        if !self.short_names.is_empty() {
            names["shortNames"] = self.short_names.iter().map(|name| format!("f{name}")).collect();
        }
        let condition = |name, field| format!(".status.conditions[?(@.type=='{name}')].{field}");
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.federated.qualified_name()},
            "spec": {
                "group": self.federated.group,
                "names": names,
                "scope": self.federated.scope,
                "versions": [{
                    "name": self.federated.version,
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": [
                        {"name": "Propagated", "type": "string", "jsonPath": condition(PROPAGATION, "status")},
                        {"name": "Reason", "type": "string", "jsonPath": condition(PROPAGATION, "reason")},
                        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                        {"name": "Health", "type": "string", "jsonPath": condition(HEALTHY, "reason")},
                        {"name": "Rollout", "type": "string", "priority": 1, "jsonPath": condition(ROLLED_OUT, "reason")},
                    ],
                    "schema": {"openAPIV3Schema": {
                        "type": "object",
                        "description": format!("A {} to be kept in member clusters.", self.target.kind),
                        "required": ["spec"],
                        "properties": {"spec": self.spec_schema(), "status": status_schema()},
                    }},
                }],
            },
        })
    }

    fn spec_schema(&self) -> Value {
        let mut spec = json!({"type": "object", "properties": {
            "template": any_object("The object to write. Its name and namespace are this object's."),
            "placement": placement_schema(),
            "overrides": list("Changes to the template for single clusters.", &[], json!({
                "clusterName": text("The KubeFedCluster's name."),
                "clusterOverrides": list("JSON Patch operations, applied in order.", &["path"], json!({
                    "op": {
                        "type": "string",
                        "pattern": "^(add|remove|replace)?$",
                        "description": "add, remove or replace (the default, which also creates a missing key).",
                    },
                    "path": text("A JSON pointer into the object, such as /spec/replicas."),
                    "value": {"x-kubernetes-preserve-unknown-fields": true, "description": "The value to set."},
                })),
            })),
        }});
        if self.has_replicas {
            spec["properties"]["retainReplicas"] =
                json!({"type": "boolean", "description": "Leave spec.replicas to each member, for an autoscaler."});
        }
        spec
    }
}

fn placement_schema() -> Value {
    json!({"type": "object", "description": "The clusters that get a copy.", "properties": {
        "clusters": list(
            "Clusters by name. When present the selector is ignored; an empty list selects none.",
            &["name"],
            json!({"name": text("The KubeFedCluster's name.")}),
        ),
        "clusterSelector": {
            "type": "object",
            "description": "Clusters by the labels of their KubeFedCluster. An empty selector selects all.",
            "properties": {
                "matchLabels": {"type": "object", "additionalProperties": {"type": "string"}},
                "matchExpressions": list("Requirements that must all hold.", &["key", "operator"], json!({
                    "key": text("The label."),
                    "operator": text("In, NotIn, Exists or DoesNotExist."),
                    "values": {"type": "array", "items": {"type": "string"}},
                })),
            },
        },
    }})
}

fn status_schema() -> Value {
    json!({"type": "object", "properties": {
        "observedGeneration": {"type": "integer", "format": "int64"},
        "conditions": list("Propagation is true when every placed cluster is up to date.", &["type", "status"], json!({
            "type": text("Propagation, Healthy, RolledOut or Warning."),
            "status": text("True or False."),
            "reason": text("The cause, in one word."),
            "message": text("The cause, for a person."),
            "lastUpdateTime": {"type": "string", "format": "date-time"},
            "lastTransitionTime": {"type": "string", "format": "date-time"},
        })),
        "clusters": list("The clusters that are placed or still hold a copy.", &["name"], json!({
            "name": text("The KubeFedCluster's name."),
            "status": text("What is wrong there; absent when the copy is up to date."),
            "message": text("The cause, for a person."),
            "health": text("Healthy, Progressing or Failed, for a kind that has health."),
            "remoteStatus": any_object("The copy's own status, when the type collects it."),
        })),
    }})
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn any_object(description: &str) -> Value {
    json!({"type": "object", "description": description, "x-kubernetes-preserve-unknown-fields": true})
}

fn list(description: &str, required: &[&str], properties: Value) -> Value {
    let mut items = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        items["required"] = json!(required);
    }
    json!({"type": "array", "description": description, "items": items})
}
