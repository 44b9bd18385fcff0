//! Taking agents out of service without ever ending a job.
//!
//! Seeing an agent idle proves nothing, because the service may assign it a job an instant later. So the agent is
//! disabled, read again, and then removed, which the service refuses while it is busy. Only then is its pod deleted. A
//! crash at any step leaves a disabled or unregistered agent, which the next round finds.

use super::agents::Retirement;
use super::identity::Identity;
use super::io::{IoError, Pods, Pool};
use crate::azure::{Agent, Error, Removal};
use crate::runtime::podset::{Deletion, PodSummary};

const AT_ONCE: usize = 8;

pub async fn retire(retirements: &[Retirement<'_>], pool: &impl Pool, pods: &mut impl Pods) -> Result<(), IoError> {
    for batch in retirements.chunks(AT_ONCE) {
        let steps: Vec<_> = batch.iter().map(|retirement| unregister(retirement, pool)).collect();
        let mut failure = None;
        for result in futures::future::join_all(steps).await {
            match result {
                Ok(Some((pod, deletion))) => pods.delete(&[pod], deletion).await?,
                Ok(None) => {}
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// For agents whose pods can only be deleted together. Returns true once none has a job or a registration.
pub async fn retire_together(agents: &[Agent], pool: &impl Pool) -> Result<bool, Error> {
    let mut all_idle = true;
    for agent in agents {
        all_idle &= stop_new_jobs(agent, pool).await?;
    }
    for agent in agents {
        all_idle = all_idle && pool.remove(agent).await? != Removal::Busy;
    }
    Ok(all_idle)
}

/// Removes those of `dependants` whose pod is gone. An offline agent may have registered and not yet started, so the
/// pods are listed after the registrations.
pub async fn remove_departed(
    dependants: &[Agent],
    group: &Identity,
    pool: &impl Pool,
    pods: &impl Pods,
) -> Result<(), IoError> {
    let offline: Vec<_> = dependants.iter().filter(|agent| !agent.is_online() && !agent.is_busy()).collect();
    if offline.is_empty() {
        return Ok(());
    }
    let living = pods.all_uids().await?;
    for agent in offline {
        if group.pod_of_dependant(&agent.name).is_some_and(|uid| living.iter().all(|it| it != uid)) {
            pool.remove(agent).await?;
        }
    }
    Ok(())
}

/// The pod that may now be deleted, if any, and how.
async fn unregister<'a>(
    retirement: &Retirement<'a>,
    pool: &impl Pool,
) -> Result<Option<(&'a PodSummary, Deletion)>, Error> {
    Ok(match *retirement {
        Retirement::Listening(agent, _) if !stop_new_jobs(agent, pool).await? => None,
        Retirement::Listening(agent, pod) => match pool.remove(agent).await? {
            Removal::Removed => Some((pod, Deletion::Immediate)),
            Removal::Absent => Some((pod, Deletion::Graceful)),
            Removal::Busy => None,
        },
        Retirement::Dead(agent) => pool.remove(agent).await.map(|_| None)?,
        // A pod's status lags, so it may have started and taken a job all the same.
        Retirement::Unstarted(pod) => Some((pod, Deletion::GracefulIfUnchanged)),
        Retirement::Unregistered(pod) => Some((pod, Deletion::Graceful)),
    })
}

/// Returns whether the agent is idle, now that it can get no other job.
async fn stop_new_jobs(agent: &Agent, pool: &impl Pool) -> Result<bool, Error> {
    if !agent.is_enabled() {
        return Ok(!agent.is_busy());
    }
    Ok(pool.disable(agent).await?.is_none_or(|agent| !agent.is_busy()))
}
