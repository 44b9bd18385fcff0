//! Status conditions as kstatus reads them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use super::{Class, Problem};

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

    pub fn set(&mut self, name: &str, holds: bool, reason: &str, message: &str) {
        let status = if holds { "True" } else { "False" };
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

    /// Sets `Ready`: true with `reason` and `message`, or false beside `Stalled` or `Reconciling`.
    pub fn set_ready(&mut self, problem: Option<&Problem>, reason: &str, message: &str) {
        let Some(problem) = problem else { return self.set("Ready", true, reason, message) };
        self.set("Ready", false, problem.reason, &problem.message);
        let state = if problem.class == Class::Stalled { "Stalled" } else { "Reconciling" };
        self.set(state, true, problem.reason, &problem.message);
    }

    /// Keeps the earlier conditions that this pass could not judge, with the generation that they judged.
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

    pub fn finish(self) -> Vec<Condition> {
        self.next
    }
}
