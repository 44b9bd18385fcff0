//! Leader election, on one Lease for each controller.
//!
//! Every write of a Lease is a compare-and-swap, and all times are read from this process's monotonic
//! clock. A leader stops writing at its renew deadline, before anyone else may take over.
//!
//! Processes that run different controllers are all active, because their Leases differ. Replicas that run the same
//! controllers share one leader for all of them: the holder of the first controller's Lease annotates it with the
//! controllers that it runs, and the other replicas do not campaign for those.
//!
//! Release 0.1.0 uses one Lease for all of a package's controllers, and does not annotate it. While a process of that
//! release holds the Lease, no other process leads any of those controllers.

use std::convert::Infallible;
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

/// On a Lease: the controllers that its holder runs, separated by commas.
const CONTROLLERS: &str = "paddock/controllers";
/// On a Lease: who wrote `CONTROLLERS`. An older release that takes the Lease leaves both annotations as they are.
const DECLARED_BY: &str = "paddock/declared-by";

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
    /// The package's Lease, if none of our controllers campaigns for it. Its holder then counts as the first holder.
    former_lease: Option<Key>,
    /// Who held the first seat's Lease when it was last read.
    first_holder: watch::Sender<Holder>,
}

#[derive(Clone, Debug, PartialEq)]
enum Holder {
    Us,
    /// Another process, with the controllers that it runs.
    Other(Vec<String>),
    /// A process that does not say what it runs, and so may run everything.
    Undeclared,
    Nobody,
    /// The Lease has not been read yet.
    Unknown,
}

/// A Lease's spec, and since when we have seen it unchanged.
struct Sighting {
    spec: LeaseSpec,
    /// What its holder says that it runs.
    controllers: Option<Vec<String>>,
    since: Instant,
}

impl Sighting {
    fn of(lease: Option<&Lease>) -> Self {
        let spec = lease.and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let annotation = |key| lease?.annotations().get(key);
        let controllers = annotation(CONTROLLERS).filter(|_| annotation(DECLARED_BY) == spec.holder_identity.as_ref());
        let controllers = controllers.map(|names| names.split(',').map(String::from).collect());
        Self { spec, controllers, since: Instant::now() }
    }
}

impl Candidate {
    pub fn new(client: &Client, election: Election, seats: Vec<Seat>, former_lease: Option<Key>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "paddock".into());
        Self {
            // This client must be able to write Leases before this process is the leader.
            client: client.led_by(Leadership::uncontested()).with_timeout(election.renew_deadline / 2),
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            election,
            former_lease: former_lease.filter(|lease| seats.iter().all(|seat| seat.lease != *lease)),
            seats,
            first_holder: watch::Sender::new(Holder::Unknown),
        }
    }

    /// Campaigns, then renews. Returns the first Lease that was won and has been lost.
    pub async fn serve(&self) -> &Key {
        let terms = self.seats.iter().map(|seat| Box::pin(self.serve_seat(seat)));
        tokio::select! {
            ((), lost, _) = futures::future::select_all(terms) => &self.seats[lost].lease,
            never = self.follow_former_lease() => match never {},
        }
    }

    async fn follow_former_lease(&self) -> Infallible {
        let Some(key) = &self.former_lease else { return std::future::pending().await };
        let mut last_seen = None;
        loop {
            match self.read(key).await {
                Ok(live) => self.note_first_holder(self.holder(live.as_ref(), &mut last_seen)),
                Err(error) => tracing::warn!("{error}"),
            }
            tokio::time::sleep(self.election.retry_period).await;
        }
    }

    async fn serve_seat(&self, seat: &Seat) {
        let (mut last_seen, mut deadline) = (None, None);
        let mut first_holder = self.first_holder.subscribe();
        loop {
            let started = Instant::now();
            let is_superseded = *first_holder.borrow() == Holder::Undeclared;
            if deadline.is_some_and(|deadline| started >= deadline || is_superseded) {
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
        self.former_lease.is_none() && self.seats.first().is_some_and(|first| first.lease == seat.lease)
    }

    fn note_holder(&self, seat: &Seat, holder: Holder) {
        if self.is_first(seat) {
            self.note_first_holder(holder);
        }
    }

    fn note_first_holder(&self, holder: Holder) {
        self.first_holder.send_if_modified(|known| std::mem::replace(known, holder.clone()) != holder);
    }

    /// Whether this process should lead `seat`'s controller if its Lease is free.
    fn wants(&self, seat: &Seat) -> bool {
        self.is_first(seat)
            || match &*self.first_holder.borrow() {
                Holder::Us | Holder::Nobody => true,
                Holder::Other(controllers) => controllers.iter().all(|name| name != seat.controller),
                Holder::Undeclared | Holder::Unknown => false,
            }
    }

    /// Who holds a Lease that was just read. A Lease that was not renewed in time has no holder.
    fn holder(&self, live: Option<&Lease>, last_seen: &mut Option<Sighting>) -> Holder {
        let now_seen = Sighting::of(live);
        // The holder of a deleted Lease may still be acting as the leader, so the last version that we saw still
        // counts.
        let earlier = last_seen.take().filter(|earlier| live.is_none() || earlier.spec == now_seen.spec);
        let seen = last_seen.insert(earlier.unwrap_or(now_seen));
        let term = seen.spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let term = term.map_or(self.election.lease_duration, Duration::from_secs);
        match seen.spec.holder_identity.as_deref().unwrap_or_default() {
            holder if holder == self.identity => Holder::Us,
            holder if holder.is_empty() || seen.since.elapsed() >= term => Holder::Nobody,
            _ => seen.controllers.clone().map_or(Holder::Undeclared, Holder::Other),
        }
    }

    /// Renews the Lease if it is ours, and takes it if it is free or expired. Returns who holds it afterwards.
    async fn claim(&self, seat: &Seat, last_seen: &mut Option<Sighting>) -> Result<Holder, ApiError> {
        let live = self.read(&seat.lease).await?;
        match self.holder(live.as_ref(), last_seen) {
            Holder::Us => {}
            Holder::Nobody if self.wants(seat) => {}
            other => return Ok(other),
        }

        let held = live.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let (now, is_renewal) = (MicroTime(Timestamp::now()), self.is_holder(&held));
        let transitions = held.lease_transitions.unwrap_or(0).saturating_add((live.is_some() && !is_renewal).into());
        let mut lease = live.clone().unwrap_or_else(|| Lease { metadata: seat.lease.metadata(), spec: None });
        let controllers: Vec<_> = self.seats.iter().map(|seat| seat.controller).collect();
        lease.annotations_mut().insert(CONTROLLERS.into(), controllers.join(","));
        lease.annotations_mut().insert(DECLARED_BY.into(), self.identity.clone());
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
        // The first Lease is released last, so that whoever acquires it finds the others free.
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
