//! Status conditions as kstatus reads them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use super::Problem;

const MESSAGE_LIMIT: usize = 4096;

/// Builds the next list of conditions. What is not set again is dropped, and a condition keeps its
/// time until its status flips, so an unchanged state compares equal.
pub struct Conditions<'a> {
    previous: &'a [Condition],
    generation: i64,
    now: Timestamp,
    next: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    pub fn new(previous: &'a [Condition], generation: i64, now: Timestamp) -> Self {
        // The API server stores whole seconds.
        Self { previous, generation, now: Timestamp::from_second(now.as_second()).unwrap_or(now), next: Vec::new() }
    }

    pub fn set_true(&mut self, name: &str, reason: &str, message: &str) {
        self.set(name, "True", reason, message);
    }

    pub fn set_false(&mut self, name: &str, reason: &str, message: &str) {
        self.set(name, "False", reason, message);
    }

    fn set(&mut self, name: &str, status: &str, reason: &str, message: &str) {
        let unchanged = self.previous.iter().find(|old| old.type_ == name && old.status == status);
        self.next.push(Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message[..message.floor_char_boundary(MESSAGE_LIMIT)].to_owned(),
            observed_generation: Some(self.generation),
            last_transition_time: unchanged.map_or(Time(self.now), |old| old.last_transition_time.clone()),
        });
    }

    /// Sets `Ready` to true with `reason` and `message`. If there is a `problem`, sets it to false and also sets
    /// `Stalled` or `Reconciling`.
    pub fn set_ready(&mut self, problem: Option<&Problem>, reason: &str, message: &str) {
        let Some(problem) = problem else { return self.set_true("Ready", reason, message) };
        self.set_false("Ready", problem.reason, &problem.message);
        let state = if problem.needs_a_person() { "Stalled" } else { "Reconciling" };
        self.set_true(state, problem.reason, &problem.message);
    }

    /// Keeps an earlier condition that this reconcile could not evaluate, with its old `observedGeneration`.
    pub fn keep(&mut self, name: &str) {
        self.next.extend(self.previous.iter().find(|old| old.type_ == name).cloned());
    }

    /// Like `keep`, for all that have not been set.
    pub fn keep_others(&mut self) {
        let is_judged =
            |name: &str| ["Stalled", "Reconciling"].contains(&name) || self.next.iter().any(|new| new.type_ == name);
        let others: Vec<_> = self.previous.iter().filter(|old| !is_judged(&old.type_)).cloned().collect();
        self.next.extend(others);
    }

    /// The new condition `name`, if its status or reason differs from an earlier one: a cause for an Event.
    pub fn transition(&self, name: &str) -> Option<&Condition> {
        let old = self.previous.iter().find(|old| old.type_ == name)?;
        self.next.iter().find(|new| new.type_ == name && (&new.status, &new.reason) != (&old.status, &old.reason))
    }

    /// Whether `problem` is yet to be reported, because no earlier condition had its reason.
    pub fn is_news(&self, problem: &Problem) -> bool {
        self.previous.iter().all(|old| old.reason != problem.reason)
    }

    pub fn finish(self) -> Vec<Condition> {
        self.next
    }
}
