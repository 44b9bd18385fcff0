//! The pods of a target's Deployment. Healthy pods are not cached, so they are listed from the API server, and only
//! while they are being removed.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

use super::deployment::SETTINGS;
use super::failure::{Failure, Operand};
use super::target::GRACE_SECONDS;
use crate::runtime::{Client, Halt, Key, Kind, Meta};

/// A pod that exceeds its grace period by this much is on a lost node, and is not waited for.
const OVERDUE: SignedDuration = SignedDuration::from_secs(60);

/// The pods that match `selector` and may be running. The `deployment` itself may be gone.
pub async fn list(client: &Client, deployment: &Key, selector: &str, now: Timestamp) -> Result<Vec<Meta>, Failure> {
    let view = |pod: Value| {
        let meta = Meta::of(&pod);
        let is_its = is_from(&deployment.name, &meta) || made_for(&pod) == Some(&deployment.name);
        (is_its && may_be_running(&pod, now)).then_some(meta)
    };
    let pods = client.list_as(&Kind::of::<Pod>(), &deployment.namespace, selector, view).await;
    pods.map_err(|error| Operand::Deployment.read_failed(error))
}

pub fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

pub fn may_be_running(pod: &Value, now: Timestamp) -> bool {
    !has_ended(pod) && Meta::of(pod).deleted.is_none_or(|deadline| now.duration_since(deadline) <= OVERDUE)
}

/// The name of the Deployment of ours that a pod was created from. This also works for a pod that its ReplicaSet has
/// released, as happens when a label changes.
pub fn made_for(pod: &Value) -> Option<&str> {
    let metadata = &pod["metadata"];
    let replica_set = metadata["generateName"].as_str()?.strip_suffix('-')?;
    let is_anothers = Meta::of(pod).controller().is_some_and(|owner| owner.name != replica_set);
    let is_ours = metadata["annotations"][SETTINGS].is_string() && !is_anothers;
    Some(replica_set.rsplit_once('-').filter(|_| is_ours)?.0)
}

/// Deletes pods with a grace period as long as a job. On SIGTERM their start script waits for the job.
pub async fn let_finish(client: &Client, pods: &[Meta]) -> Result<(), Halt<Failure>> {
    for pod in pods.iter().filter(|pod| pod.deleted.is_none()) {
        let preconditions = Preconditions { uid: Some(pod.uid.clone()), resource_version: None };
        let options = json!(DeleteParams::default().grace_period(GRACE_SECONDS).preconditions(preconditions));
        let deleted = client.delete_with(&Kind::of::<Pod>(), &pod.key, &options).await;
        deleted.map_err(|error| Operand::Deployment.write_failed(error))?;
    }
    Ok(())
}

/// A ReplicaSet's name is its Deployment's and a hash.
fn is_from(deployment: &str, pod: &Meta) -> bool {
    /// A long name is cut to fit the hash.
    const STEM_LIMIT: usize = 240;
    let replica_set = pod.controller().filter(|owner| owner.kind == "ReplicaSet");
    let stem = replica_set.and_then(|owner| Some(owner.name.rsplit_once('-')?.0));
    stem.is_some_and(|stem| stem == deployment || (stem.len() >= STEM_LIMIT && deployment.starts_with(stem)))
}
