//! From a federated object to the object that one member should hold.

use serde_json::{Map, Value, json};

use super::{
    overrides,
    retain::{self, ManagedKeys},
    state::{ClusterProblem, Failure},
};
use crate::api::kubefed::{
    MANAGED_KEYS_ANNOTATION, MANAGED_LABEL,
    core::ApiType,
    federated::{FederatedSpec, annotation_propagates},
};

/// All that a copy is made from.
#[derive(Debug)]
pub struct Source {
    pub target: ApiType,
    /// The copy's namespace: none for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
    pub spec: FederatedSpec,
}

impl Source {
    /// The copy for `cluster`; given the `live` one, with what that member has set kept.
    pub fn render(&self, cluster: &str, live: Option<&Value>) -> Result<Value, Failure> {
        let bad_override = |error| Failure::new(ClusterProblem::ApplyOverridesFailed, error);
        let overrides = overrides::for_cluster(&self.spec.overrides, cluster).map_err(bad_override)?;
        let mut object = self.template()?;
        if let Some(live) = live {
            retain::assigned_fields(&self.target, &self.spec, &mut object, live);
        }
        overrides::apply(&mut object, overrides).map_err(bad_override)?;
        mark_as_managed(&mut object).map_err(|error| Failure::new(ClusterProblem::ApplyOverridesFailed, error))?;
        if let Some(live) = live {
            retain::member_additions(&mut object, live);
        }
        Ok(object)
    }

    pub fn has_template_finalizers(&self) -> bool {
        self.template_metadata("finalizers").and_then(Value::as_array).is_some_and(|list| !list.is_empty())
    }

    fn template_metadata(&self, field: &str) -> Option<&Value> {
        self.spec.template.as_ref()?.get("metadata")?.get(field)
    }

    /// The rest of a template's metadata (finalizers, owners, versions) belongs to the cluster it was copied from.
    fn template(&self) -> Result<Value, Failure> {
        let strings = |field| {
            string_map(self.template_metadata(field)).map_err(|problem| {
                Failure::new(ClusterProblem::ComputeResourceFailed, format!("spec.template.metadata.{field}{problem}"))
            })
        };
        let mut annotations = strings("annotations")?;
        annotations.retain(|key, _| annotation_propagates(key));
        let mut metadata = json!({"name": self.name, "labels": strings("labels")?, "annotations": annotations});
        if let Some(namespace) = &self.namespace {
            metadata["namespace"] = json!(namespace);
        }
        let mut object = self.spec.template.clone().unwrap_or_default();
        object.insert("metadata".into(), metadata);
        object.insert("kind".into(), json!(self.target.kind));
        if object.get("apiVersion").and_then(Value::as_str).is_none_or(str::is_empty) {
            object.insert("apiVersion".into(), json!(self.target.api_version()));
        }
        Ok(object.into())
    }
}

/// Adds the managed label, and the record of which labels and annotations are ours.
fn mark_as_managed(object: &mut Value) -> Result<(), String> {
    let metadata = &mut object["metadata"];
    let strings = |field| string_map(metadata.get(field)).map_err(|problem| format!("/metadata/{field}{problem}"));
    let (mut labels, mut annotations) = (strings("labels")?, strings("annotations")?);
    labels.remove(MANAGED_LABEL);
    annotations.remove(MANAGED_KEYS_ANNOTATION);
    if !labels.is_empty() || !annotations.is_empty() {
        let keys = ManagedKeys {
            labels: labels.keys().cloned().collect(),
            annotations: annotations.keys().cloned().collect(),
        };
        annotations.insert(MANAGED_KEYS_ANNOTATION.into(), json!(keys).to_string().into());
    }
    labels.insert(MANAGED_LABEL.into(), "true".into());
    metadata["labels"] = labels.into();
    metadata["annotations"] = annotations.into();
    Ok(())
}

fn string_map(value: Option<&Value>) -> Result<Map<String, Value>, String> {
    let mut map = match value {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(map)) => map.clone(),
        Some(_) => return Err(" must be a map of strings".into()),
    };
    map.retain(|_, value| !value.is_null());
    match map.iter().find(|(_, value)| !value.is_string()) {
        Some((key, _)) => Err(format!(": the value of {key} must be a string; put it in quotes")),
        None => Ok(map),
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::api::kubefed::core::Scope;

    pub fn source(group: &str, kind: &str, spec: Value) -> Source {
        Source {
            target: ApiType::new(group, "v1", kind, "things", Scope::Namespaced),
            namespace: Some("ns".into()),
            name: "web".into(),
            spec: serde_json::from_value(spec).unwrap(),
        }
    }

    #[test]
    fn identity_comes_from_the_federated_object_and_foreign_metadata_is_dropped() {
        let metadata = json!({
            "name": "other", "uid": "1", "finalizers": ["x"], "ownerReferences": [{"uid": "2"}],
            "annotations": {"deployment.kubernetes.io/revision": "4"},
        });
        let source = source("apps", "Deployment", json!({"template": {"kind": "Pod", "metadata": metadata}}));
        assert!(source.has_template_finalizers());
        assert_eq!(
            source.render("a", None).unwrap(),
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {
                "name": "web", "namespace": "ns", "labels": {MANAGED_LABEL: "true"}, "annotations": {},
            }})
        );
    }

    #[test]
    fn keys_dropped_from_the_template_go_and_the_members_own_stay() {
        let before = json!({"template": {"metadata": {"labels": {"old": "1"}, "annotations": {"note": "1"}}}});
        let mut live = source("", "ConfigMap", before).render("a", None).unwrap();
        assert_eq!(live["metadata"]["annotations"]["note"], "1");
        live["metadata"]["labels"]["theirs"] = json!("1");
        live["metadata"]["annotations"]["revision"] = json!("3");
        let after = json!({"overrides": [{"clusterName": "a", "clusterOverrides": [
            {"path": "/metadata/annotations", "value": {"new": "2"}},
        ]}]});
        let metadata = &source("", "ConfigMap", after).render("a", Some(&live)).unwrap()["metadata"];
        assert_eq!(metadata["labels"], json!({"theirs": "1", MANAGED_LABEL: "true"}));
        assert_eq!(
            metadata["annotations"],
            json!({"new": "2", "revision": "3", MANAGED_KEYS_ANNOTATION: r#"{"annotations":["new"]}"#})
        );
    }

    #[test]
    fn unquoted_label_is_named() {
        let source = source("", "ConfigMap", json!({"template": {"metadata": {"labels": {"version": 2}}}}));
        let failure = source.render("a", None).unwrap_err();
        assert_eq!(failure.problem, ClusterProblem::ComputeResourceFailed);
        assert!(failure.message.contains("spec.template.metadata.labels: the value of version"), "{failure:?}");
    }
}
