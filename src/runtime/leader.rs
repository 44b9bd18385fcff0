//! Leader election on a Lease.
//!
//! Every write of the Lease is a compare-and-swap, and all times are read from this process's monotonic
//! clock. A leader stops writing at its renew deadline, before anyone else may take over.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use super::{ApiError, Client, Key, Kind};

const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");

#[derive(Clone, Copy, Debug)]
pub struct Election {
    /// How long others wait after the last renewal that they saw.
    pub lease_duration: Duration,
    /// How long a leader goes on without a renewal.
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Term {
    Waiting,
    Until(Instant),
    Uncontested,
}

/// Whether this process may write.
#[derive(Clone)]
pub(super) struct Leadership {
    term: watch::Sender<Term>,
    /// Each receiver is a `Doubt`.
    doubts: watch::Sender<()>,
}

/// Held for what was read as a standby, which may be older than what the last leader acted on.
pub(super) struct Doubt {
    _held: watch::Receiver<()>,
}

impl Leadership {
    pub fn uncontested() -> Self {
        Self { term: watch::Sender::new(Term::Uncontested), doubts: watch::Sender::default() }
    }

    pub fn contested() -> Self {
        Self { term: watch::Sender::new(Term::Waiting), doubts: watch::Sender::default() }
    }

    pub fn is_held(&self) -> bool {
        match *self.term.borrow() {
            Term::Waiting => false,
            Term::Until(deadline) => Instant::now() < deadline,
            Term::Uncontested => true,
        }
    }

    pub async fn won(&self) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.term.subscribe().wait_for(|term| *term != Term::Waiting).await;
    }

    /// On a standby, keeps `may_act` from resolving until it is dropped.
    pub fn doubt(&self) -> Option<Doubt> {
        let doubt = Doubt { _held: self.doubts.subscribe() };
        (*self.term.borrow() == Term::Waiting).then_some(doubt)
    }

    pub async fn may_act(&self) {
        self.won().await;
        self.doubts.closed().await;
    }
}

pub(super) struct Candidate {
    client: Client,
    lease: Key,
    identity: String,
    election: Election,
    leadership: Leadership,
}

impl Candidate {
    pub fn new(client: &Client, lease: Key, election: Election, leadership: Leadership) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "paddock".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Self {
            client: client.ungated().with_timeout(election.renew_deadline / 2),
            lease,
            identity,
            election,
            leadership,
        }
    }

    /// Campaigns, then renews. Returns when a term that was won has run out.
    pub async fn serve(&self) {
        let mut last_change = None;
        let mut deadline = None;
        loop {
            let started = Instant::now();
            if deadline.is_some_and(|deadline| started >= deadline) {
                return;
            }
            match self.claim(&mut last_change).await {
                Ok(true) => {
                    let until = started + self.election.renew_deadline;
                    if deadline.replace(until).is_none() {
                        tracing::info!(lease = %self.lease, identity = self.identity, "became the leader");
                    }
                    self.leadership.term.send_replace(Term::Until(until));
                }
                Ok(false) if deadline.is_some() => return,
                Ok(false) => {}
                Err(error) if error.is_conflict() => {}
                Err(error) => tracing::warn!("{error}"),
            }
            tokio::time::sleep(self.election.retry_period).await;
        }
    }

    /// Takes or renews the Lease if it is ours, free or expired.
    async fn claim(&self, last_change: &mut Option<(Value, Instant)>) -> Result<bool, ApiError> {
        let now = Timestamp::now().strftime("%FT%T%.6fZ").to_string();
        let mut spec = json!({
            "holderIdentity": self.identity, "acquireTime": now, "renewTime": now, "leaseTransitions": 0,
            "leaseDurationSeconds": self.election.lease_duration.as_millis().div_ceil(1000) as u64,
        });
        let live = self.client.get(&LEASE, &self.lease).await?;
        let held = live.as_ref().map_or(Value::Null, |lease| lease["spec"].clone());
        let is_ours = held["holderIdentity"] == *self.identity;
        // A deleted Lease may still have a leader at work, so it counts as the last one seen.
        let seen = match last_change.take() {
            Some(seen) if live.is_none() || seen.0 == held => seen,
            _ => (held.clone(), Instant::now()),
        };
        let (record, since) = last_change.insert(seen);
        let holder = record["holderIdentity"].as_str().unwrap_or_default();
        let term = record["leaseDurationSeconds"].as_u64().map_or(self.election.lease_duration, Duration::from_secs);
        if !holder.is_empty() && holder != self.identity && since.elapsed() < term {
            return Ok(false);
        }
        let Some(mut lease) = live else {
            let metadata = json!({"namespace": self.lease.namespace, "name": self.lease.name});
            let lease =
                json!({"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata, "spec": spec});
            return self.client.create(&LEASE, &lease).await.map(|_| true);
        };
        spec["leaseTransitions"] = json!(held["leaseTransitions"].as_i64().unwrap_or(0) + i64::from(!is_ours));
        if is_ours {
            spec["acquireTime"] = held["acquireTime"].clone();
        }
        lease["spec"] = spec;
        self.client.replace(&LEASE, &lease).await.map(|_| true)
    }

    /// Frees the Lease, so that the next leader need not wait for it to expire.
    pub async fn resign(&self) -> Result<(), ApiError> {
        self.leadership.term.send_replace(Term::Waiting);
        match self.client.get(&LEASE, &self.lease).await? {
            Some(mut lease) if lease["spec"]["holderIdentity"] == *self.identity => {
                lease["spec"]["holderIdentity"] = json!("");
                self.client.replace(&LEASE, &lease).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}
