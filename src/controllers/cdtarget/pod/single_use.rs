//! The pod of an agent that runs one job, for the Builtin scaler.

use std::cmp::Reverse;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use serde_json::{Value, json};

use super::agent::{Inputs, Lifetime, template};
use super::capabilities::capabilities;
use super::registration::isolate_token;
use super::template::PodTemplate;
use crate::api::InvalidField;
use crate::api::cdtarget::{CDTarget, DEFAULT_MAX_REPLICAS, MAX_AGENTS};
use crate::api::pod_template::merge;
use crate::controllers::cdtarget::cache;
use crate::controllers::cdtarget::target::{CONTROLLER_NAME, NamedPool, TARGET_LABEL, ValidTarget};
use crate::runtime::{Kind, MANAGED_LABEL, digest};
use crate::scaler::{GroupSpec, POOL_ANNOTATION, PoolKey, Rank, Revision};

#[derive(Debug)]
pub struct AgentPod {
    pub template: PodTemplate,
    /// No container that runs a job has the token.
    pub is_token_isolated: bool,
    pool: PoolKey,
    /// Its `pod` is empty until `into_group` fills it in.
    group: GroupSpec,
}

impl AgentPod {
    /// For `paddock render`, under the target's name. Each real pod gets a name of its own.
    pub fn into_object(self, target: &ValidTarget) -> Value {
        let mut object = self.template.into_json();
        merge(&mut object, &json!(Pod { metadata: target.key().metadata(), ..Pod::default() }), "");
        object
    }

    pub fn limit_namespace(&mut self, most: Option<i32>) {
        self.group.namespace_max = most.map(|most| most.try_into().unwrap_or_default());
    }

    pub fn into_group(self, target: &ValidTarget) -> GroupSpec {
        let mut pod = self.template.into_json();
        pod["metadata"]["ownerReferences"] = json!([target.meta.controller_reference(&Kind::of::<CDTarget>())]);
        pod["metadata"]["annotations"][POOL_ANNOTATION] = self.pool.to_string().into();
        GroupSpec { pod: pod.to_string().into(), ..self.group }
    }
}

pub fn single_use(inputs: Inputs, pool: &NamedPool) -> Result<AgentPod, InvalidField> {
    let spec = inputs.spec;
    let without_image = template(inputs.for_digest(), Lifetime::Reused).into_json();
    let mut template = template(inputs, Lifetime::SingleUse(pool));
    let (image, key) = (template.agent_image(), inputs.target.key());
    let count = |count: i32| usize::try_from(count).unwrap_or_default();
    let group = GroupSpec {
        pod: "".into(),
        required_labels: [TARGET_LABEL, MANAGED_LABEL].map(String::from).into(),
        name_stem: spec.name_prefix.as_ref().unwrap_or(&inputs.target.key().name).clone(),
        revision: Revision {
            spec: digest(json!([without_image, inputs.settings, spec.isolate_token]).to_string()),
            image: digest(image),
        },
        capabilities: capabilities(spec, &template, inputs.default_image),
        rank: Rank {
            priority: Reverse(spec.priority),
            capabilities: spec.capabilities.len(),
            name: key.name.clone(),
            namespace: key.namespace.clone(),
        },
        warm: count(spec.min_replicas.unwrap_or(0)),
        max: count(spec.max_replicas.unwrap_or(DEFAULT_MAX_REPLICAS).min(MAX_AGENTS)),
        namespace_max: None,
        predecessors: None,
        notes_jobs: inputs.gateway.is_some(),
        cache: spec.cache.as_ref().map(|volume| cache::claims(inputs.target, volume)),
    };

    template.edit_agent_arguments(|arguments| {
        arguments.retain(|argument| argument != "--once");
        arguments.push("--once".into());
    });
    template.merge_spec(PodSpec { restart_policy: Some("Never".into()), ..Default::default() });
    template.add_labels(&[(MANAGED_LABEL.to_owned(), CONTROLLER_NAME.to_owned())].into());
    let is_token_isolated = isolate_token(&mut template, inputs)?;
    Ok(AgentPod { template, is_token_isolated, pool: pool.key(), group })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::items;
    use crate::azure::Demands;
    use crate::controllers::cdtarget::pod::Format;
    use crate::controllers::cdtarget::target::RunnerSpec;
    use crate::controllers::cdtarget::testing::target;
    use crate::runtime::podset::{PodSummary, REVISION};
    use crate::scaler::CACHE_VOLUME;

    fn pod(mut fields: Value, default_image: &str) -> Result<GroupSpec, InvalidField> {
        (fields["scaler"], fields["config"]["poolName"]) = ("Builtin".into(), "Linux $(AZP_TOKEN)".into());
        let target = &target(fields);
        let spec = target.agents.as_ref().unwrap();
        let RunnerSpec::Builtin { pool } = &spec.runner else { unreachable!() };
        Ok(single_use(
            Inputs { target, spec, default_image, settings: "", proxy: None, gateway: None, format: Format::Current },
            pool,
        )?
        .into_group(target))
    }

    #[test]
    fn our_image_has_its_tools_under_any_registry_tag_or_digest_whatever_the_team_calls_them() {
        let has_tools = |image: &str| {
            let capabilities =
                pod(json!({"agentImage": image, "capabilities": {"git": "2"}}), "a").unwrap().capabilities;
            capabilities.meet(&Demands::from_iter(["sh", "curl", "git -equals /usr/bin/git"]))
        };
        assert!(
            ["a", "paddock-agent", "mirror:5000/a/paddock-agent:0.0.1", "a/paddock-agent@sha256:00"]
                .into_iter()
                .all(has_tools)
        );
        assert!(!["paddock-agent/other:1", "my-paddock-agent:1"].into_iter().any(has_tools));
    }

    #[test]
    fn a_new_default_image_replaces_only_pods_that_have_not_started_and_a_change_of_spec_all() {
        let revision = |fields, image| pod(fields, image).unwrap().revision;
        let metadata = json!({"annotations": {REVISION: revision(json!({}), "agent:1").to_string()}});
        let replaced = |fields, image| {
            let wanted = revision(fields, image);
            [json!({"waiting": {}}), json!({"running": {}})].map(|state| {
                let status = json!({"containerStatuses": [{"name": "agent", "state": state}]});
                let pod = json!({"metadata": metadata, "spec": {"nodeName": "a"}, "status": status});
                wanted.outdates(&PodSummary::read(&pod, "agent"))
            })
        };
        assert_eq!(replaced(json!({"maxReplicaCount": 3, "ip": ["10.0.0.1"]}), "agent:1"), [false, false]);
        assert_eq!(replaced(json!({}), "agent:2"), [true, false]);
        assert_eq!(replaced(json!({"capabilities": {"java": "17"}}), "agent:1"), [true, true]);
    }

    #[test]
    fn an_image_built_on_ours_can_be_kept_from_the_token_and_trust_comes_first() {
        let fields = json!({"agentImage": "ours-plus-tools", "builtin": {"isolateToken": true}, "caCertRef": "ca"});
        let spec = serde_json::from_str::<Value>(&pod(fields, "agent:1").unwrap().pod).unwrap()["spec"].take();
        assert_eq!(items(&spec["initContainers"]).map(|it| &it["name"]).collect::<Vec<_>>(), ["trust", "register"]);
        assert_eq!(spec["initContainers"][1]["volumeMounts"], spec["containers"][0]["volumeMounts"]);
        assert_eq!(spec["containers"][0]["args"], json!(["run", "--once"]));
        assert!(
            !spec["containers"].to_string().contains("secretKeyRef")
                && spec.to_string().contains("Linux $$(AZP_TOKEN)")
        );
    }

    #[test]
    fn a_teams_variables_are_capabilities_unless_they_are_hidden() {
        let env = json!([
            {"name": "MAVEN", "value": "3"}, {"name": "AZP_TOKEN", "value": "s3cret"},
            {"name": "https_proxy", "value": "s3cret"}, {"name": "KEY", "value": "s3cret"}, {"name": "VSO_AGENT_IGNORE", "value": "KEY"},
        ]);
        let capabilities =
            pod(json!({"env": env, "capabilities": {"Agent.OSArchitecture": "ARM64"}}), "a").unwrap().capabilities;
        assert!(capabilities.meet(&Demands::from_iter(["maven -equals 3", "Agent.OSArchitecture -equals ARM64"])));
        assert!(capabilities.iter().all(|(_, value)| value != "s3cret"));
    }

    #[test]
    fn a_token_that_jobs_could_read_among_the_certificates_is_refused() {
        assert_eq!(pod(json!({"caCertRef": "token"}), "a").unwrap_err().field, "spec.caCertRef");
    }

    #[test]
    fn the_container_that_registers_never_has_the_cache_and_the_folders_above_it_stay_writable() {
        let cache = json!({"cache": {"mountPath": "/azp/.m2/repository", "size": "1Gi"}});
        let again = json!([{"name": CACHE_VOLUME, "mountPath": "/again"}]);
        let template = json!({"spec": {
            "containers": [{"name": "agent", "volumeMounts": again}], "securityContext": {"fsGroup": 5},
            "initContainers": [{"name": "register", "volumeMounts": [{"name": CACHE_VOLUME, "mountPath": "/own"}]}],
        }});
        let group = pod(json!({"builtin": cache, "podTemplate": template}), "a").unwrap();
        let spec = serde_json::from_str::<Value>(&group.pod).unwrap()["spec"].take();
        let paths = |list: &str| items(&spec[list][0]["volumeMounts"]).map(|it| &it["mountPath"]).collect::<Vec<_>>();
        assert_eq!(paths("containers"), ["/azp/.m2/repository", "/again", "/azp/.m2", "/azp"]);
        assert_eq!(paths("initContainers"), ["/azp/.m2", "/azp"]);
        assert_eq!(spec["securityContext"], json!({"fsGroup": 5, "fsGroupChangePolicy": "OnRootMismatch"}));
        assert_eq!(pod(json!({"builtin": cache, "agentImage": "other"}), "a").unwrap_err().field, "spec.builtin.cache");
    }
}
