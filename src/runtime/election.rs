//! Leader election, on one Lease for each controller.
//!
//! Every write of a Lease is a compare-and-swap, and all times are read from this process's monotonic
//! clock. A leader stops writing at its renew deadline, before anyone else may take over.
//!
//! Processes that run different controllers all work, because their Leases differ. Replicas that run the same
//! controllers have one leader for all of them: whoever holds the first controller's Lease notes on it which
//! controllers it runs, and the other replicas leave those to it.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;

use super::leadership::Leadership;
use super::{ApiError, Client, Key, Kind};

/// On a Lease: the controllers that its holder runs, separated by commas. A holder that does not say is taken to run
/// them all, as a release that has one Lease for the whole package does.
const CONTROLLERS: &str = "paddock/controllers";

#[derive(Clone, Copy, Debug)]
pub struct Election {
    /// How long others wait after the last renewal that they saw.
    pub lease_duration: Duration,
    /// How long a leader goes on without a renewal.
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

/// One controller's place in the election.
pub(super) struct Seat {
    pub controller: &'static str,
    pub lease: Key,
    pub leadership: Leadership,
}

/// This process, as it campaigns for each of its controllers.
pub(super) struct Candidate {
    client: Client,
    identity: String,
    election: Election,
    seats: Vec<Seat>,
    /// Who held the first seat's Lease at the last look.
    first_holder: watch::Sender<Holder>,
}

#[derive(Clone, Debug, PartialEq)]
enum Holder {
    Us,
    /// Another process, with the controllers that it runs.
    Other(Vec<String>),
    /// Nobody yet, or a process that does not say what it runs.
    Unknown,
}

/// A Lease's spec, and since when we have seen it unchanged.
struct Sighting {
    spec: LeaseSpec,
    since: Instant,
}

impl Candidate {
    pub fn new(client: &Client, election: Election, seats: Vec<Seat>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "paddock".into());
        Self {
            // A Lease is written before there is a leader.
            client: client.led_by(Leadership::uncontested()).with_timeout(election.renew_deadline / 2),
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            election,
            seats,
            first_holder: watch::Sender::new(Holder::Unknown),
        }
    }

    /// Campaigns, then renews. Returns the first Lease that was won and has been lost.
    pub async fn serve(&self) -> &Key {
        let terms = self.seats.iter().map(|seat| Box::pin(self.serve_seat(seat)));
        let ((), lost, _) = futures::future::select_all(terms).await;
        &self.seats[lost].lease
    }

    async fn serve_seat(&self, seat: &Seat) {
        let (mut last_seen, mut deadline) = (None, None);
        let mut first_holder = self.first_holder.subscribe();
        loop {
            let started = Instant::now();
            if deadline.is_some_and(|deadline| started >= deadline) {
                return;
            }
            match self.claim(seat, &mut last_seen).await {
                Ok(Holder::Us) => {
                    let until = started + self.election.renew_deadline;
                    if deadline.replace(until).is_none() {
                        tracing::info!(lease = %seat.lease, identity = self.identity, "became the leader");
                    }
                    seat.leadership.extend(until);
                    self.note_holder(seat, Holder::Us);
                }
                Ok(_) if deadline.is_some() => return,
                Ok(other) => self.note_holder(seat, other),
                Err(error) if error.is_conflict() => {}
                Err(error) => tracing::warn!("{error}"),
            }
            tokio::select! {
                () = tokio::time::sleep(self.election.retry_period) => {}
                Ok(()) = first_holder.changed(), if !self.is_first(seat) => {}
            }
        }
    }

    fn is_first(&self, seat: &Seat) -> bool {
        self.seats.first().is_some_and(|first| first.lease == seat.lease)
    }

    fn note_holder(&self, seat: &Seat, holder: Holder) {
        if self.is_first(seat) {
            self.first_holder.send_if_modified(|known| std::mem::replace(known, holder.clone()) != holder);
        }
    }

    /// Whether this process should lead `seat`'s controller if its Lease is free.
    fn wants(&self, seat: &Seat) -> bool {
        self.is_first(seat)
            || match &*self.first_holder.borrow() {
                Holder::Us => true,
                Holder::Other(controllers) => controllers.iter().all(|name| name != seat.controller),
                Holder::Unknown => false,
            }
    }

    /// Renews the Lease if it is ours, and takes it if it is free or expired. Returns who holds it afterwards.
    async fn claim(&self, seat: &Seat, last_seen: &mut Option<Sighting>) -> Result<Holder, ApiError> {
        let live = self.read(&seat.lease).await?;
        let held = live.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        // A deleted Lease may still have a leader at work, so it counts as the last one seen.
        let seen = last_seen.take().filter(|seen| live.is_none() || seen.spec == held);
        let seen = last_seen.insert(seen.unwrap_or_else(|| Sighting { spec: held.clone(), since: Instant::now() }));
        let holder = seen.spec.holder_identity.as_deref().unwrap_or_default();
        let term = seen.spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let term = term.map_or(self.election.lease_duration, Duration::from_secs);
        let is_free = holder.is_empty() || seen.since.elapsed() >= term;
        if holder != self.identity && !(is_free && self.wants(seat)) {
            let controllers = live.as_ref().and_then(|lease| lease.annotations().get(CONTROLLERS));
            return Ok(controllers
                .map_or(Holder::Unknown, |names| Holder::Other(names.split(',').map(String::from).collect())));
        }

        let (now, is_renewal) = (MicroTime(Timestamp::now()), self.is_holder(&held));
        let transitions = held.lease_transitions.unwrap_or(0).saturating_add((live.is_some() && !is_renewal).into());
        let mut lease = live.clone().unwrap_or_else(|| Lease { metadata: seat.lease.metadata(), spec: None });
        let controllers: Vec<_> = self.seats.iter().map(|seat| seat.controller).collect();
        lease.annotations_mut().insert(CONTROLLERS.into(), controllers.join(","));
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            acquire_time: if is_renewal { held.acquire_time } else { Some(now.clone()) },
            renew_time: Some(now),
            lease_transitions: Some(transitions),
            lease_duration_seconds: self.election.lease_duration.as_millis().div_ceil(1000).try_into().ok(),
            ..LeaseSpec::default()
        });
        match live {
            Some(_) => self.client.replace(&Kind::of::<Lease>(), &json!(lease)).await?,
            None => self.client.create(&Kind::of::<Lease>(), &json!(lease)).await?,
        };
        Ok(Holder::Us)
    }

    /// Stops all writes and frees the Leases, so that the next leader need not wait for them to expire.
    pub async fn resign(&self) {
        self.seats.iter().for_each(|seat| seat.leadership.give_up());
        // The first goes last, so that whoever takes it finds the others free.
        for seat in self.seats.iter().rev() {
            if let Err(error) = self.release(&seat.lease).await {
                tracing::warn!("{error}");
            }
        }
    }

    async fn release(&self, key: &Key) -> Result<(), ApiError> {
        let Some(mut lease) = self.read(key).await? else { return Ok(()) };
        let Some(spec) = lease.spec.as_mut().filter(|spec| self.is_holder(spec)) else { return Ok(()) };
        spec.holder_identity = Some(String::new());
        self.client.replace(&Kind::of::<Lease>(), &json!(lease)).await.map(drop)
    }

    fn is_holder(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    async fn read(&self, key: &Key) -> Result<Option<Lease>, ApiError> {
        let lease = self.client.get(&Kind::of::<Lease>(), key).await?;
        lease.map(Lease::deserialize).transpose().map_err(|_| ApiError::unreadable(&format!("get Lease {key}")))
    }
}
