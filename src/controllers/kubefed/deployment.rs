//! The Deployments that the operator installs: one for each control plane, and one for the webhook.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{
    Affinity, Container, EnvVar, PodAffinityTerm, PodAntiAffinity, PodSpec, WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde_json::Value;

use crate::controllers::operator_pod;
use crate::runtime::{Key, Problem};

/// `paddock run` with `flags`, in `namespace`.
pub fn container(namespace: &str, image: &str, flags: &[String]) -> Container {
    let args = ["run", "--log-format=json"].into_iter().map(String::from).chain(flags.iter().cloned());
    Container {
        name: "paddock".into(),
        args: Some(args.collect()),
        env: Some(vec![EnvVar { name: "POD_NAMESPACE".into(), value: Some(namespace.into()), value_from: None }]),
        ..operator_pod::container(image, "1Gi")
    }
}

/// The labels of the Deployment `name` and of its pods.
pub fn labels(name: &str) -> BTreeMap<String, String> {
    [("app.kubernetes.io/name".into(), name.into())].into()
}

pub fn metadata(key: &Key) -> ObjectMeta {
    ObjectMeta { labels: Some(labels(&key.name)), ..key.metadata() }
}

/// Two replicas of `pod`, on different nodes if possible.
pub fn replicated(key: &Key, pod: PodSpec) -> Deployment {
    let pod_affinity_term = PodAffinityTerm {
        label_selector: Some(LabelSelector { match_labels: Some(labels(&key.name)), match_expressions: None }),
        topology_key: "kubernetes.io/hostname".into(),
        ..Default::default()
    };
    let apart = PodAntiAffinity {
        preferred_during_scheduling_ignored_during_execution: Some(vec![WeightedPodAffinityTerm {
            weight: 100,
            pod_affinity_term,
        }]),
        ..Default::default()
    };
    let affinity = Some(Affinity { pod_anti_affinity: Some(apart), ..Default::default() });
    operator_pod::deployment(metadata(key), labels(&key.name), 2, PodSpec { affinity, ..pod })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rollout {
    /// All of the Deployment's pods have the current template, and at least one is available.
    Available,
    Unavailable,
}

impl Rollout {
    pub fn of(deployment: &Value) -> Self {
        let status = &deployment["status"];
        let is_available = status["observedGeneration"] == deployment["metadata"]["generation"]
            && status["updatedReplicas"] == status["replicas"]
            && status["availableReplicas"].as_u64().is_some_and(|count| count > 0);
        if is_available { Self::Available } else { Self::Unavailable }
    }

    pub fn check(self, key: &Key) -> Result<(), Problem> {
        match self {
            Self::Available => Ok(()),
            Self::Unavailable => {
                Err(Problem::waiting("PodsUnavailable", format!("waiting for the pods of Deployment {key}")))
            }
        }
    }
}
