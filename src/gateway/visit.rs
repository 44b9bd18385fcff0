//! One connection to the gateway: which pod it comes from, and whether the connection limits admit it.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::OwnedSemaphorePermit;

use super::directory::{Access, Caller};
use super::recorder::Attempt;
use super::refusal::Refusal;
use super::shared::Shared;
use crate::fence::{Door, Host};

/// How many connections past its limit a pod may have waiting for their refusal. Any more are closed unread.
const MOST_PAST_LIMIT: usize = 64;

/// An accepted connection, whether or not it will be allowed through.
pub struct Visit {
    pub shared: Arc<Shared>,
    pub door: Door,
    source: IpAddr,
    place: Place,
}

enum Place {
    Agent {
        caller: Arc<Caller>,
        past_limit: Option<Refusal>,
    },
    /// The source address is not that of an agent whose target uses the gateway.
    Stranger {
        _waiting: Option<OwnedSemaphorePermit>,
    },
}

impl Visit {
    /// Returns `None` if the connection should be closed unread. Other connections that will be refused are still read,
    /// so that the client can be told why.
    pub async fn begin(shared: Arc<Shared>, door: Door, source: IpAddr) -> Option<Self> {
        let (mut caller, mut waiting) = (shared.directory.find(source), None);
        if caller.is_none() {
            waiting = shared.strangers.clone().try_acquire_owned().ok();
        }
        if waiting.is_some() {
            caller = Box::pin(shared.directory.wait_for(source)).await;
        }
        let (place, is_read) = match caller {
            Some(caller) => Self::count_in(&shared, caller),
            None => {
                let is_read = waiting.is_some();
                (Place::Stranger { _waiting: waiting }, is_read)
            }
        };
        shared.recorder.open_connections.inc();
        let visit = Self { shared, door, source: source.to_canonical(), place };
        match visit.admission() {
            Err(refusal) if !is_read => {
                visit.refuse(None, door.service_port(), &refusal);
                None
            }
            _ => Some(visit),
        }
    }

    /// A refused connection counts only against its pod's limit, so that it takes no capacity from the target's other
    /// pods.
    fn count_in(shared: &Shared, caller: Arc<Caller>) -> (Place, bool) {
        let limits = &shared.settings.limits;
        let of_pod = caller.connections.fetch_add(1, Relaxed);
        let one_more = |count| (count < limits.connections_per_target).then_some(count + 1);
        let past_limit = if of_pod >= limits.connections_per_pod {
            Some(Refusal::TooMany("pod", limits.connections_per_pod))
        } else {
            let counted = caller.target.connections.fetch_update(Relaxed, Relaxed, one_more);
            counted.err().map(|count| Refusal::TooMany("target", count))
        };
        (Place::Agent { caller, past_limit }, of_pod < limits.connections_per_pod.saturating_add(MOST_PAST_LIMIT))
    }

    /// The caller with its access as it is now, or why it has none.
    pub fn admission(&self) -> Result<(&Arc<Caller>, Arc<Access>), Refusal> {
        match &self.place {
            Place::Agent { past_limit: Some(refusal), .. } => Err(refusal.clone()),
            Place::Agent { caller, .. } => Ok((caller, caller.access().ok_or(Refusal::Stranger)?)),
            Place::Stranger { .. } => Err(Refusal::Stranger),
        }
    }

    pub fn attempt(&self, name: Option<&Host>, port: u16) -> Attempt {
        let caller = match &self.place {
            Place::Agent { caller, .. } => caller.access().map(|access| (caller.clone(), access)),
            Place::Stranger { .. } => None,
        };
        Attempt { began: Timestamp::now(), door: self.door, source: self.source, caller, name: name.cloned(), port }
    }

    pub fn refuse(&self, name: Option<&Host>, port: u16, refusal: &Refusal) {
        self.shared.recorder.refused(&self.attempt(name, port), refusal);
    }

    /// Resolves when this connection should be closed: its pod is gone, or it was not admitted and the client has had
    /// time to read the refusal.
    pub async fn until_over(&self) {
        match self.admission() {
            Ok((caller, _)) => caller.until_not(|_| true).await,
            Err(_) => tokio::time::sleep(self.shared.settings.limits.hello_timeout).await,
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if let Place::Agent { caller, past_limit } = &self.place {
            caller.connections.fetch_sub(1, Relaxed);
            caller.target.connections.fetch_sub(past_limit.is_none().into(), Relaxed);
        }
        self.shared.recorder.open_connections.dec();
    }
}
