//! What a worker carries from one round to the next. Losing it, as in a restart, only restarts the clocks.

use std::time::{Duration, Instant};

use super::agents::History;
use super::io::IoError;
use super::lender::Lender;
use super::registrations::Registrations;
use super::sizing::Sizing;
use super::waits::AgentVersion;
use super::{Access, Goal, ScalerStatus, WorkerConfig};
use crate::azure::{self, Capabilities};
use crate::runtime::Problem;
use crate::runtime::podset::{PodSummary, StartBackoff};

/// How long a group that leaves a pool tries to reach it, before it lets its pods stop by themselves.
pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct State {
    pub history: History,
    pub sizing: Sizing,
    pub backoff: StartBackoff,
    pub lender: Lender,
    /// The last reading of the pool's agents, while nothing suggests that they have changed.
    pub registrations: Option<Registrations>,
    /// What the placeholder is known to carry.
    pub placeholder: Option<Capabilities>,
    /// A spare agent's pod that says why it does not start.
    pub troubled_pod: Option<PodSummary>,
    /// The agents' version. It is kept after the registration that showed it is gone, until the config changes.
    pub version: Option<AgentVersion>,
    pub status: ScalerStatus,
    /// For the metrics; the worker empties it.
    pub samples: Samples,
    failing_since: Option<Instant>,
    has_concluded: bool,
}

#[derive(Debug, Default)]
pub struct Samples {
    /// For each job that has just got an agent, the seconds that it waited.
    pub waits: Vec<f64>,
    pub false_starts: u64,
}

/// How a cycle ended.
#[derive(Debug)]
pub enum Outcome {
    Done,
    /// There is no token, or it may not be used.
    NoAccess,
    Failed(IoError),
}

impl State {
    /// The owner has changed the config, so what was concluded under the old one no longer holds.
    pub fn reconfigure(&mut self) {
        (self.registrations, self.version, self.status.departure) = (None, None, None);
    }

    /// Another token or route may see another pool.
    pub fn reconnect(&mut self) {
        (self.registrations, self.placeholder, self.status.was_reached) = (None, None, false);
        self.status.sign_in = Default::default();
    }

    pub fn conclude(&mut self, outcome: &Outcome, goal: &Goal, now: Instant) {
        // Nothing waits for a probe, so even its first failed request is tolerated like any other lost request.
        let has_history = std::mem::replace(&mut self.has_concluded, true) || *goal == Goal::Probe;
        let was_working = has_history && self.failing_since.is_none();
        let is_failing = matches!(outcome, Outcome::NoAccess | Outcome::Failed(IoError::Azure(_)));
        self.failing_since = is_failing.then(|| self.failing_since.unwrap_or(now));
        if !matches!(outcome, Outcome::Done) {
            self.history.note_gap();
        }
        self.status.has_placeholder = self.placeholder.is_some();
        self.status.pod_problem = self.backoff.problem(&self.troubled_pod);
        match outcome {
            Outcome::Done | Outcome::NoAccess => self.status.pool_error = None,
            // A single lost request is not reported.
            Outcome::Failed(IoError::Azure(azure::Error::Unreachable(_))) if was_working => {}
            Outcome::Failed(IoError::Azure(error)) => self.status.pool_error = Some(error.clone()),
            Outcome::Failed(IoError::Kubernetes(error)) => {
                self.status.pod_problem = Some(Problem::waiting("ApiRequestFailed", error));
            }
        }
    }

    /// Whether a group whose agents must all go should stop waiting for a pool that it cannot reach.
    pub fn gives_up_on_pool(&self, config: &WorkerConfig, outcome: &Outcome, now: Instant) -> bool {
        let is_owner_deleted = match config.goal {
            Goal::Leave { is_owner_deleted } => is_owner_deleted,
            Goal::Reserve(_) => false,
            Goal::Serve(_) | Goal::Probe | Goal::Hold => return false,
        };
        let is_hopeless = is_owner_deleted
            || config.access == Access::NoToken
            || self.status.pool_error.as_ref().is_some_and(|error| !error.passes_by_itself());
        matches!(outcome, Outcome::NoAccess)
            || (is_hopeless && self.failing_since.is_some_and(|since| now - since >= PATIENCE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scaler::Tuning;

    fn outage() -> Outcome {
        Outcome::Failed(azure::Error::Unreachable(String::new()).into())
    }

    #[test]
    fn an_outage_is_reported_from_its_second_failure_or_if_nothing_ever_worked() {
        let reported = |outcomes: &[Outcome]| {
            let mut state = State::default();
            outcomes.iter().for_each(|outcome| state.conclude(outcome, &Goal::Hold, Instant::now()));
            state.status.pool_error.is_some()
        };
        assert!(reported(&[outage()]) && reported(&[Outcome::Done, outage(), outage()]));
        assert!(!reported(&[Outcome::Done, outage()]) && !reported(&[outage(), Outcome::Done]));
    }

    #[test]
    fn a_group_waits_out_an_outage_to_leave_unless_its_owner_is_deleted() {
        let (mut state, now) = (State::default(), Instant::now());
        state.conclude(&outage(), &Goal::Hold, now);
        let gives_up = |goal, later| {
            let tuning = Tuning::default();
            let config =
                WorkerConfig { access: Access::Denied(Problem::stalled("", "")), goal, tuning, token_secret: None };
            state.gives_up_on_pool(&config, &outage(), now + later)
        };
        assert!(gives_up(Goal::Leave { is_owner_deleted: true }, PATIENCE));
        assert!(!gives_up(Goal::Leave { is_owner_deleted: true }, PATIENCE / 2));
        assert!(!gives_up(Goal::Leave { is_owner_deleted: false }, PATIENCE * 100));
        assert!(!gives_up(Goal::Hold, PATIENCE * 100));
    }
}
