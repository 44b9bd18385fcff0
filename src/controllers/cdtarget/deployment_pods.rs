//! The pods of a target's Deployment. No watch follows them, so they are listed, and only while they are going away.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, Preconditions};
use serde_json::json;

use super::failure::{Failure, Operand};
use super::target::GRACE_SECONDS;
use crate::runtime::{Client, Halt, Key, Kind, Meta};

/// A pod that outstays its grace period by this much is on a lost node, and is not waited for.
const OVERDUE: SignedDuration = SignedDuration::from_secs(60);

/// The pods that match `selector` and may be running. The `deployment` itself may be gone.
pub async fn list(client: &Client, deployment: &Key, selector: &str, now: Timestamp) -> Result<Vec<Meta>, Failure> {
    let pods = client.list(&Kind::of::<Pod>(), &deployment.namespace, selector).await;
    let pods = pods.map_err(|error| Operand::Deployment.read_failed(error))?;
    let unfinished = pods.iter().filter(|pod| !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")));
    let is_overdue = |pod: &Meta| pod.deleted.is_some_and(|deadline| now.duration_since(deadline) > OVERDUE);
    Ok(unfinished.map(Meta::of).filter(|pod| is_from(&deployment.name, pod) && !is_overdue(pod)).collect())
}

/// Deletes pods with a job's length of grace. On SIGTERM their start script waits for the job.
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
