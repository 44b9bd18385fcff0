//! The actions in progress for one object, and the outcomes of earlier ones.
//!
//! A reconcile never waits for a member. It starts each action as a task, which requeues the object when it ends. Each
//! member has at most one action per object at a time, so a create and a delete cannot overtake each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use super::act::{Holds, Outcome};
use super::conflict::Repairs;
use super::plan::Action;
use super::state::Failure;
use super::versions::{Holders, Written};
use crate::controllers::kubefed::members::{Link, Member, Roster};
use crate::runtime::{Backoff, Task};

const RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(60));
/// How long to delay recording a new copy while other members have yet to answer, so that one write records them all.
const RECORD_PATIENCE: Duration = Duration::from_secs(1);

/// Where a task leaves its outcome.
pub type Slot = Arc<OnceLock<Outcome>>;

#[derive(Default)]
pub struct Progress {
    /// The federated object's UID. It is empty for copies that have no federated object.
    pub uid: String,
    pub holders: Holders,
    attempts: BTreeMap<String, Attempt>,
    repairs: BTreeMap<String, Repairs>,
    /// The deadline for writing unrecorded outcomes to the PropagatedVersion.
    record_by: Option<Instant>,
}

/// An action, with every input that could change its outcome. An identical request is repeated only with backoff.
#[derive(PartialEq)]
pub struct Request {
    pub action: Action,
    pub link: Link,
    pub copy_version: Option<String>,
    /// The resource version of the FederatedNamespace.
    pub namespace_version: Option<String>,
    pub delete_options: Option<String>,
}

struct Attempt {
    request: Request,
    slot: Slot,
    /// When the outcome was collected.
    ended: Option<Instant>,
    /// The action's last failure, which is still reported while a retry is in progress.
    failure: Option<Failure>,
    repeats: u32,
    _task: Task,
}

pub enum CopyState {
    Pending,
    Done,
    Failed(Failure),
}

impl Progress {
    pub fn new(uid: &str, holders: Holders) -> Self {
        Self { uid: uid.to_owned(), holders, ..Self::default() }
    }

    /// Collects the actions that have ended. Returns those worth reporting: writes, and failures not seen before.
    pub fn collect(&mut self) -> Vec<(String, Outcome)> {
        let mut news = Vec::new();
        for (cluster, attempt) in self.attempts.iter_mut().filter(|(_, attempt)| attempt.ended.is_none()) {
            let Some(outcome) = attempt.slot.get() else { continue };
            attempt.ended = Some(Instant::now());
            match &outcome.holds {
                Holds::Current(written) => {
                    self.holders.entry(cluster.clone()).or_default().written = Some(written.clone())
                }
                Holds::Unknown => self.holders.entry(cluster.clone()).or_default().written = None,
                Holds::Nothing => drop(self.holders.remove(cluster)),
            }
            if let (Holds::Current(written), Some(what)) = (&outcome.holds, &outcome.repaired) {
                let repairs = Repairs::after(self.repairs.remove(cluster), &written.digest, what, Instant::now());
                self.repairs.insert(cluster.clone(), repairs);
            }
            let before = std::mem::replace(&mut attempt.failure, outcome.failure.clone());
            if outcome.failure.is_none() || outcome.failure != before {
                news.push((cluster.clone(), outcome.clone()));
                self.record_by.get_or_insert(Instant::now() + RECORD_PATIENCE);
            }
        }
        news
    }

    pub fn written(&self, cluster: &str) -> Option<&Written> {
        self.holders.get(cluster)?.written.as_ref()
    }

    /// Returns the conflict, if one has paused repairs of the copy in `cluster` to the state with this `digest`.
    pub fn pausing_conflict(&self, cluster: &str, digest: &str) -> Option<Failure> {
        self.repairs.get(cluster).filter(|repairs| repairs.paused_until(Instant::now()).is_some())?.conflict(digest)
    }

    /// Calls `start` to carry out `request` in `cluster`, unless the request is in progress or has just finished.
    pub fn pursue(&mut self, cluster: &str, request: Request, start: impl FnOnce(Slot) -> Task) -> CopyState {
        let earlier = self.attempts.get(cluster).filter(|earlier| earlier.request.link == request.link);
        let same_action = earlier.filter(|earlier| earlier.request.action == request.action);
        let failure = same_action.and_then(|earlier| earlier.failure.clone());
        let unfinished = failure.clone().map_or(CopyState::Pending, CopyState::Failed);
        let repeats = match earlier {
            Some(earlier) if earlier.ended.is_none() && (same_action.is_some() || earlier.must_finish()) => {
                return unfinished;
            }
            Some(earlier) if earlier.request != request => 0,
            Some(earlier) if earlier.retry_at().is_some_and(|time| time <= Instant::now()) => earlier.repeats + 1,
            Some(_) => return failure.map_or(CopyState::Done, CopyState::Failed),
            None => 0,
        };
        if let Action::Ensure(wanted) = &request.action {
            // Whatever the outcome, the member may have a copy from now on, and it may differ from the recorded one.
            self.holders
                .entry(cluster.to_owned())
                .or_default()
                .written
                .take_if(|written| written.digest != wanted.digest);
        }
        let slot = Slot::default();
        let attempt = Attempt { request, slot: slot.clone(), ended: None, failure, repeats, _task: start(slot) };
        self.attempts.insert(cluster.to_owned(), attempt);
        unfinished
    }

    /// Drops the state of clusters that have left, and cancels actions that are no longer needed or whose member is
    /// unready.
    pub fn tidy(&mut self, pursued: &BTreeSet<String>, roster: &Roster) {
        self.holders.retain(|cluster, _| roster.contains_key(cluster));
        self.repairs.retain(|cluster, _| self.holders.contains_key(cluster));
        self.attempts.retain(|cluster, attempt| {
            roster.get(cluster).is_some_and(Member::is_ready) && (attempt.must_finish() || pursued.contains(cluster))
        });
    }

    pub fn is_acting(&self) -> bool {
        self.attempts.values().any(|attempt| attempt.ended.is_none())
    }

    /// Whether `holders` is to be stored in this pass.
    pub fn take_record_turn(&mut self) -> bool {
        let is_due = !self.is_acting() || self.record_by.is_some_and(|time| time <= Instant::now());
        self.record_by.take_if(|_| is_due);
        is_due
    }

    pub fn next_look(&self) -> Option<Duration> {
        let record_by = self.record_by.filter(|_| self.is_acting());
        let (now, retries) = (Instant::now(), self.attempts.values().filter_map(Attempt::retry_at));
        let pauses = self.repairs.values().filter_map(|repairs| repairs.paused_until(now));
        retries.chain(pauses).chain(record_by).min().map(|time| time - now)
    }
}

impl Attempt {
    /// A create must finish, because a cancelled one could still arrive after the delete that follows it. A delete that
    /// is waiting for a slow member can be cancelled, so that correcting a placement in time saves the copy.
    fn must_finish(&self) -> bool {
        self.ended.is_none() && matches!(self.request.action, Action::Ensure(_))
    }

    /// Failures are retried, and so is a successful write if the copy still looks wrong. A successful removal is not.
    fn retry_at(&self) -> Option<Instant> {
        let unsettled = self.failure.is_some() || matches!(self.request.action, Action::Ensure(_));
        self.ended.filter(|_| unsettled).map(|ended| ended + RETRY.delay(self.repeats))
    }
}
