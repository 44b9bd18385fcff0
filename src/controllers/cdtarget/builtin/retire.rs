//! Taking agents out of service without ever ending a job.
//!
//! A look at an agent proves nothing, because the service may hand it a job an instant later. So it is disabled, then
//! read again, then removed, and the service refuses that while it is busy. Only then does its pod go. A crash at any
//! step leaves a disabled or unregistered agent, which the next round finds.

use super::roster::Retirement;
use super::worker::Failure;
use crate::azure::{Agent, Client, Error, PoolId, Removal};
use crate::runtime::podset::{Exit, Pod, PodSet};

const AT_ONCE: usize = 8;

pub struct Retirer<'a> {
    pub client: &'a Client,
    pub pool: PoolId,
}

impl Retirer<'_> {
    pub async fn retire(&self, set: &mut PodSet, retirements: &[Retirement<'_>]) -> Result<(), Failure> {
        for batch in retirements.chunks(AT_ONCE) {
            let steps: Vec<_> = batch.iter().map(|retirement| self.unregister(retirement)).collect();
            let mut failure = None;
            for result in futures::future::join_all(steps).await {
                match result {
                    Ok(Some((pod, exit))) => drop(set.delete(&[pod], exit).await?),
                    Ok(None) => {}
                    Err(error) => failure = Some(error),
                }
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// For agents whose pods can only be deleted together. Returns true once none has a job or a registration.
    pub async fn retire_together(&self, agents: &[Agent]) -> Result<bool, Error> {
        let mut all_idle = true;
        for agent in agents {
            all_idle &= self.stop_jobs(agent).await?;
        }
        for agent in agents {
            all_idle = all_idle && self.client.remove(self.pool, agent).await? != Removal::Busy;
        }
        Ok(all_idle)
    }

    /// The pod that may now be deleted, if any.
    async fn unregister<'a>(&self, retirement: &Retirement<'a>) -> Result<Option<(&'a Pod, Exit)>, Error> {
        Ok(match *retirement {
            Retirement::Listening(agent, _) if !self.stop_jobs(agent).await? => None,
            Retirement::Listening(agent, pod) => match self.client.remove(self.pool, agent).await? {
                Removal::Removed => Some((pod, Exit::Prompt)),
                Removal::Absent => Some((pod, Exit::Graceful)),
                Removal::Busy => None,
            },
            Retirement::Dead(agent) => self.client.remove(self.pool, agent).await.map(|_| None)?,
            // A pod's status lags, so it may have started and taken a job all the same.
            Retirement::Unstarted(pod) => Some((pod, Exit::GracefulIfUnchanged)),
            Retirement::Unregistered(pod) => Some((pod, Exit::Graceful)),
        })
    }

    /// Returns whether the agent is idle, now that it can get no other job.
    async fn stop_jobs(&self, agent: &Agent) -> Result<bool, Error> {
        if !agent.is_enabled() {
            return Ok(!agent.is_busy());
        }
        Ok(self.client.disable(self.pool, agent).await?.is_none_or(|agent| !agent.is_busy()))
    }
}
