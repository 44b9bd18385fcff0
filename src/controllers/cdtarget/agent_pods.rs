//! Ensures that every agent pod keeps its owner reference, and the labels by which NetworkPolicies select it and the
//! scaler counts it.
//!
//! A pod that has lost a label matches no selector, so this watches the metadata of all pods in the served namespaces.
//! It caches only the Builtin scaler's pods, and a Deployment's pods that lack our label.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::deployment_pods;
use super::target::{CONTROLLER_NAME, Labels, TARGET_LABEL, label_value};
use crate::api::cdtarget::CDTarget;
use crate::runtime::{ApiError, Cache, Cached, Client, Context, Key, Kind, MANAGED_LABEL, Meta, adoption_patch};
use crate::scaler::is_agent_name;

pub struct AgentPods {
    client: Client,
    pub cache: Cache<Option<Agent>>,
}

/// The target that a pod belongs to, according to the pod's metadata.
pub struct Agent {
    /// The target's name, or its `label_value`.
    target: String,
    runner: Runner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Builtin,
    Deployment,
}

/// A pod whose labels or owner reference must be restored.
pub struct Stray {
    pub meta: Meta,
    pub runner: Runner,
    pub is_orphan: bool,
    lost_labels: Labels,
}

impl Agent {
    fn of(pod: &Value) -> Option<Self> {
        let meta = Meta::of(pod);
        let builtin = |target: &str| Self { target: target.to_owned(), runner: Runner::Builtin };
        match meta.controller() {
            Some(owner) if owner.kind == Kind::of::<CDTarget>().name => return Some(builtin(&owner.name)),
            None if meta.labels.get(MANAGED_LABEL) == Some(CONTROLLER_NAME) && is_agent_name(&meta.key.name) => {
                return meta.labels.get(TARGET_LABEL).map(builtin);
            }
            _ => {}
        }
        let agent = Self { target: deployment_pods::made_for(pod)?.to_owned(), runner: Runner::Deployment };
        (!agent.lost_labels(&meta).is_empty()).then_some(agent)
    }

    fn lost_labels(&self, pod: &Meta) -> Labels {
        let managed = (self.runner == Runner::Builtin).then(|| (MANAGED_LABEL, CONTROLLER_NAME.to_owned()));
        let wanted = managed.into_iter().chain([(TARGET_LABEL, label_value(&self.target))]);
        wanted.filter(|(key, value)| pod.labels.get(key) != Some(value)).map(|(key, it)| (key.to_owned(), it)).collect()
    }
}

/// The target of a pod that may need repair. `is_current` says whether an owner reference points to the existing
/// target, rather than an earlier one with the same name.
pub fn suspect(pod: &Cached<Option<Agent>>, is_current: impl Fn(&Key, &str) -> bool) -> Option<Key> {
    let agent = pod.view.as_ref()?;
    let is_owned = pod.meta.owner().is_some_and(|owner| is_current(&owner.key, owner.uid));
    (!is_owned || !agent.lost_labels(&pod.meta).is_empty()).then(|| pod.meta.key.sibling(&agent.target))
}

fn target_term(target: &Key) -> String {
    format!("{}/{}", target.namespace, label_value(&target.name))
}

impl AgentPods {
    pub fn start(context: &Context) -> Self {
        let by_target = |pod: &Cached<Option<Agent>>| {
            pod.view.iter().map(|agent| target_term(&pod.meta.key.sibling(&agent.target))).collect()
        };
        let cache = Cache::start_filtered(context.watch(Kind::of::<Pod>()).metadata_only(), Agent::of, by_target);
        Self { client: context.client.clone(), cache }
    }

    /// The pods of `target` that have lost a label or their owner.
    pub fn strays(&self, target: &Meta) -> Vec<Stray> {
        let stray = |pod: &Cached<Option<Agent>>| {
            let agent = pod.view.as_ref()?;
            let is_orphan = agent.runner == Runner::Builtin
                && target.deleted.is_none()
                && pod.meta.is_orphan_of(target, &Kind::of::<CDTarget>());
            let lost_labels = agent.lost_labels(&pod.meta);
            (is_orphan || !lost_labels.is_empty()).then(|| Stray {
                meta: pod.meta.clone(),
                runner: agent.runner,
                is_orphan,
                lost_labels,
            })
        };
        self.cache.indexed(&target_term(&target.key)).iter().filter_map(|pod| stray(pod)).collect()
    }

    /// Restores a pod's labels and owner reference, and returns the pod. If admission refuses the labels, the pod is
    /// deleted with its grace period instead, so that it can finish its job but takes no other.
    pub async fn restore(&self, pod: &Stray, target: &Meta) -> Result<Option<Value>, ApiError> {
        let (kind, Stray { meta, lost_labels, .. }) = (self.cache.kind(), pod);
        let mut restored = None;
        if pod.is_orphan {
            let patch = adoption_patch(meta, target, &Kind::of::<CDTarget>());
            restored = Some(self.client.json_patch(kind, &meta.key, &patch).await?);
            tracing::info!("adopted Pod {}, which had lost its owner", meta.key);
        }
        if lost_labels.is_empty() {
            return Ok(restored);
        }
        if pod.runner == Runner::Deployment && meta.controller().is_none() && meta.deleted.is_none() {
            // Its ReplicaSet has released it and created a replacement. If it adopted this pod again, it would delete
            // the replacement, which may have a job.
            self.client.delete(kind, meta).await?;
        }
        let has_labels = |pod: &Value| lost_labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value);
        let patch = json!({"metadata": {"uid": meta.uid, "labels": lost_labels}});
        match self.client.merge_patch(kind, &meta.key, &patch).await {
            Ok(patched) if has_labels(&patched) => {
                tracing::warn!("restored the labels of Pod {}", meta.key);
                return Ok(Some(patched));
            }
            Err(error) if !matches!(error.code, Some(400 | 403 | 422)) => return Err(error),
            Ok(_) | Err(_) => {}
        }
        if meta.deleted.is_none() {
            self.client.delete(kind, meta).await?;
            tracing::warn!("deleted Pod {}, because its labels could not be restored", meta.key);
        }
        Ok(None)
    }
}
