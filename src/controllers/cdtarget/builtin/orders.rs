//! What a reconcile tells a target's worker, and what the worker reports back.

use std::time::Duration;

use serde_json::Value;

use super::pool::Connection;
use crate::azure::Capabilities;
use crate::runtime::Problem;

#[derive(Clone, PartialEq)]
pub struct Orders {
    pub access: Access,
    pub goal: Goal,
    pub tuning: Tuning,
}

#[derive(Clone, PartialEq)]
pub enum Access {
    Granted(Box<Connection>),
    /// A token that worked before may still be used to clean up.
    NoToken,
    /// The admin's policy forbids the call.
    Denied,
}

#[derive(Clone, PartialEq)]
pub enum Goal {
    Serve(Box<Service>),
    /// Start nothing, and let those that run be.
    Hold,
    /// Retire every agent. When the target is being deleted, not even an outage holds that up.
    Leave {
        deleting: bool,
    },
}

#[derive(Clone, PartialEq)]
pub struct Service {
    pub pod: Value,
    /// Of pods' and agents' names.
    pub prefix: String,
    pub revision: String,
    pub capabilities: Capabilities,
    pub warm: usize,
    pub most: usize,
    /// The agents of the Deployment that the Keda scaler ran, while it lasts.
    pub predecessors: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Tuning {
    pub poll_interval: Duration,
    pub idle_timeout: Duration,
    pub start_timeout: Duration,
    pub burst: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// As of the last poll that worked.
    pub counts: Option<Counts>,
    /// Why the pool can't be read or changed.
    pub pool_problem: Option<Problem>,
    /// Why agents don't come online.
    pub pod_problem: Option<Problem>,
    /// Idle agents are passed over while jobs wait.
    pub held_back: bool,
    /// The predecessors that have no job and can't be handed one, once that is all of them.
    pub retired_predecessors: Option<Vec<String>>,
    pub departure: Option<Departure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub queued: usize,
    pub busy: usize,
    pub idle: usize,
    pub starting: usize,
}

/// The last pod is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    Clean,
    /// Registrations may be left in the pool.
    Blind,
}

impl Goal {
    pub fn predecessors(&self) -> Option<&Vec<String>> {
        self.service()?.predecessors.as_ref()
    }

    pub fn service(&self) -> Option<&Service> {
        match self {
            Self::Serve(service) => Some(service),
            Self::Hold | Self::Leave { .. } => None,
        }
    }
}
