//! A pod template into which the team's own JSON has been merged.
//!
//! It stays JSON, because a typed pod would silently drop misspelt and newer fields, and reformat `cpu: 1`.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec, PodTemplateSpec};
use serde_json::{Value, json};

use crate::api::items;
use crate::api::pod_template::merge;
use crate::controllers::cdtarget::target::Labels;

/// Its first container is the agent's, which is where KEDA looks. Merging never moves or removes a container.
#[derive(Clone, Debug)]
pub struct PodTemplate(Value);

impl PodTemplate {
    pub fn new(template: PodTemplateSpec) -> Self {
        Self(json!(template))
    }

    pub fn agent(&self) -> &Value {
        &self.0["spec"]["containers"][0]
    }

    pub fn spec(&self) -> &Value {
        &self.0["spec"]
    }

    pub fn agent_image(&self) -> &str {
        self.agent()["image"].as_str().unwrap_or_default()
    }

    /// True for paddock's image, even if it is pinned or comes from a mirror.
    pub fn has_shipped_image(&self, default_image: &str) -> bool {
        let name = self.agent_image().rsplit('/').next().and_then(|name| name.split([':', '@']).next());
        self.agent_image() == default_image || name == Some("paddock-agent")
    }

    pub fn agent_variables(&self) -> std::slice::Iter<'_, Value> {
        items(&self.agent()["env"])
    }

    /// Merges a template that a team wrote.
    pub fn merge(&mut self, addition: &Value) {
        merge(&mut self.0, addition, "");
    }

    /// Merges fields of our own. A container is merged into the one with its name.
    pub fn merge_spec(&mut self, addition: PodSpec) {
        self.merge(&json!({"spec": addition}));
    }

    /// Adds an init container that copies the `inherited` fields from `agent`.
    pub fn add_init_container(&mut self, container: Container, agent: &Value, inherited: &[&str]) {
        let mut container = json!(container);
        inherited.iter().for_each(|field| container[field] = agent[field].clone());
        self.merge(&json!({"spec": {"initContainers": [container]}}));
    }

    pub fn unmount_from_init_container(&mut self, name: &str, volume: &str) {
        let containers = self.0["spec"]["initContainers"].as_array_mut().into_iter().flatten();
        for mounts in containers.filter(|it| it["name"] == name).filter_map(|it| it["volumeMounts"].as_array_mut()) {
            mounts.retain(|mount| mount["name"] != volume);
        }
    }

    pub fn set_agent_variable(&mut self, variable: EnvVar) {
        merge(self.agent_mut(), &json!({"env": [variable]}), "");
    }

    /// Prepends variables to each container, other than the agent's, that the `team`'s template names. `variables`
    /// receives the container's own variables.
    pub fn prepend_to_sidecars(&mut self, team: &Value, variables: impl Fn(&[Value]) -> Vec<EnvVar>) {
        for (list, first) in [("containers", 1), ("initContainers", 0)] {
            let named: HashSet<_> = items(&team["spec"][list]).map(|container| &container["name"]).collect();
            let containers = self.0["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for container in containers.skip(first).filter(|container| named.contains(&container["name"])) {
                let own = items(&container["env"]).as_slice();
                container["env"] = variables(own).iter().map(|it| json!(it)).chain(own.iter().cloned()).collect();
            }
        }
    }

    pub fn remove_agent_variable(&mut self, name: &str) {
        self.agent_mut()["env"] = self.agent_variables().filter(|variable| variable["name"] != name).cloned().collect();
    }

    pub fn edit_agent_arguments(&mut self, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut arguments = items(&self.agent()["args"]).cloned().collect();
        edit(&mut arguments);
        self.agent_mut()["args"] = arguments.into();
    }

    /// Replaces a field of the pod's spec, whatever the team has put there.
    pub fn set_spec_field(&mut self, field: &str, value: Value) {
        self.0["spec"][field] = value;
    }

    pub fn add_labels(&mut self, labels: &Labels) {
        labels.iter().for_each(|(key, value)| self.0["metadata"]["labels"][key] = value.as_str().into());
    }

    pub fn annotate(&mut self, key: &str, value: &str) {
        self.0["metadata"]["annotations"][key] = value.into();
    }

    pub fn into_json(self) -> Value {
        self.0
    }

    fn agent_mut(&mut self) -> &mut Value {
        &mut self.0["spec"]["containers"][0]
    }
}

/// A script as it goes into a pod, so that editing a comment changes no pod.
pub fn without_comments(script: &str) -> String {
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}
