//! Renders a federated object into the object that one member should have.

use serde_json::{Map, Value, json};

use super::overrides;
use super::ownership::{self, ManagedKeys};
use super::source::Source;
use super::state::{ClusterProblem, Failure};
use crate::api::kubefed::federated::{Override, annotation_propagates};
use crate::api::kubefed::field_path::FieldPath;
use crate::api::kubefed::{GUARDED_LABEL, MANAGED_KEYS_ANNOTATION, MANAGED_LABEL};

impl Source {
    /// Renders the copy for `cluster`. If `live` is given, the fields that the member owns are taken from it.
    pub fn render(&self, cluster: &str, live: Option<&Value>) -> Result<Value, Failure> {
        let overrides = self.overrides_for(cluster)?;
        let mut object = self.template()?;
        if let Some(live) = live {
            ownership::keep_members_fields(self, &mut object, live);
        }
        let may_be_absent = |object: &Value, path: &str| ownership::may_supply(self, object, &FieldPath::of(path));
        overrides::apply(&mut object, overrides, may_be_absent).map_err(bad_override)?;
        self.mark_as_managed(&mut object, overrides).map_err(bad_override)?;
        if let Some(live) = live {
            let removed: Vec<_> = removed(&object, overrides).collect();
            ownership::keep_members_additions(self, &mut object, live);
            for (parent, key) in removed.iter().filter_map(|path| path.split_last()) {
                object.pointer_mut(&parent.to_string()).and_then(Value::as_object_mut).map(|map| map.remove(key));
            }
        }
        Ok(object)
    }

    pub fn overrides_for(&self, cluster: &str) -> Result<&[Override], Failure> {
        overrides::for_cluster(&self.spec.overrides, cluster).map_err(bad_override)
    }

    pub fn has_template_finalizers(&self) -> bool {
        self.template_metadata("finalizers").and_then(Value::as_array).is_some_and(|list| !list.is_empty())
    }

    fn template_metadata(&self, field: &str) -> Option<&Value> {
        self.spec.template.as_ref()?.get("metadata")?.get(field)
    }

    /// Returns the template with only the labels and annotations of its metadata. The rest (finalizers, owners,
    /// versions) belongs to the cluster that it was copied from.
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

    /// Adds the managed label, and the record of which labels, annotations and items of shared lists are ours.
    fn mark_as_managed(&self, object: &mut Value, overrides: &[Override]) -> Result<(), String> {
        let items = ownership::our_items(self, object);
        let metadata = &mut object["metadata"];
        let strings = |field| string_map(metadata.get(field)).map_err(|problem| format!("/metadata/{field}{problem}"));
        let (mut labels, mut annotations) = (strings("labels")?, strings("annotations")?);
        labels.remove(MANAGED_LABEL);
        annotations.remove(MANAGED_KEYS_ANNOTATION);
        if self.target.is_claim() && self.rules.guard_deletion {
            labels.insert(GUARDED_LABEL.into(), "true".into());
        }
        let is_ours = |steps: [&str; 3]| {
            !self.rules.member_owned.iter().any(|path| path.covers(&steps))
                || overrides.iter().any(|entry| FieldPath::of(&entry.path).covers(&steps))
        };
        let ours = |field, map: &Map<String, Value>| {
            map.keys().filter(|key| is_ours(["metadata", field, key])).cloned().collect()
        };
        let keys =
            ManagedKeys { labels: ours("labels", &labels), annotations: ours("annotations", &annotations), items };
        if keys != ManagedKeys::default() {
            annotations.insert(MANAGED_KEYS_ANNOTATION.into(), json!(keys).to_string().into());
        }
        labels.insert(MANAGED_LABEL.into(), "true".into());
        metadata["labels"] = labels.into();
        metadata["annotations"] = annotations.into();
        Ok(())
    }
}

/// The paths that `overrides` have removed from `object`. Anything that the member adds at those paths is removed too.
pub fn removed(object: &Value, overrides: &[Override]) -> impl Iterator<Item = FieldPath> {
    let removals = overrides.iter().filter(|entry| entry.removes() && object.pointer(&entry.path).is_none());
    removals.map(|entry| FieldPath::of(&entry.path))
}

fn bad_override(error: impl std::fmt::Display) -> Failure {
    Failure::new(ClusterProblem::ApplyOverridesFailed, error)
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
    use std::sync::Arc;

    use super::*;
    use crate::api::kubefed::core::{ApiType, Scope};
    use crate::api::kubefed::rules::Rules;

    pub fn source(group: &str, kind: &str, spec: Value) -> Source {
        Source {
            target: ApiType::new(group, "v1", kind, "things", Scope::Namespaced),
            namespace: Some("ns".into()),
            name: "web".into(),
            spec: serde_json::from_value(spec).unwrap(),
            rules: Arc::default(),
        }
    }

    pub fn ruled(source: Source, annotations: &[(&str, &str)]) -> Source {
        Source { rules: Arc::new(Rules::default().with(annotations.iter().copied()).unwrap()), ..source }
    }

    #[test]
    fn an_override_removes_what_the_member_supplies_but_a_mistyped_path_still_fails() {
        let removing = |path| {
            let overrides = json!([{"clusterName": "a", "clusterOverrides": [{"op": "remove", "path": path}]}]);
            source("", "ConfigMap", json!({"template": {"data": {}}, "overrides": overrides}))
        };
        let live = json!({"metadata": {"annotations": {"foo": "1", "bar": "2"}}});
        let update = removing("/metadata/annotations/foo").render("a", Some(&live)).unwrap();
        assert_eq!(update["metadata"]["annotations"], json!({"bar": "2"}));
        assert!(removing("/metadata/annotations/foo").render("a", None).is_ok());
        assert!(removing("/data/absent").render("a", Some(&live)).is_err());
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
