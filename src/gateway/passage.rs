//! A connection that has been let through. It is logged when it is dropped, however it ends.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::dial::Route;
use super::recorder::{Attempt, Outcome};
use super::shared::Shared;
use super::visit::Visit;
use super::wire::Traffic;

/// While draining, the gateway does not wait for idle connections that clients only keep for reuse. An agent that is
/// waiting for a job is silent for about 50 s, so this is longer.
const IDLE_WHILE_DRAINING: Duration = Duration::from_secs(120);
const CHECK_IDLE: Duration = Duration::from_secs(15);

/// A connection to a server that the egress rules have allowed.
pub struct Passage {
    shared: Arc<Shared>,
    attempt: Attempt,
    pub route: Route,
    pub traffic: Arc<Traffic>,
    ending: OnceLock<Ending>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Closed,
    Reset,
    Idle,
    /// Its name, its address or its pod is no longer allowed.
    Withdrawn,
}

impl Passage {
    pub fn begin(visit: &Visit, route: Route) -> Self {
        let (shared, attempt) = (visit.shared.clone(), visit.attempt(Some(&route.host), route.port));
        shared.recorder.began(&attempt, Outcome::new(route.verdict, &route.cause));
        Self { shared, attempt, route, traffic: Arc::default(), ending: OnceLock::new() }
    }

    pub fn is_allowed(&self) -> bool {
        let access = self.attempt.caller.as_ref().and_then(|(caller, _)| caller.access());
        access.is_some_and(|access| self.route.is_allowed(&access))
    }

    /// Runs `transfer` for as long as the passage is allowed and in use.
    pub async fn supervise<E>(&self, transfer: impl Future<Output = Result<(), E>>) -> Ending {
        let withdrawn = async {
            if let Some((caller, _)) = &self.attempt.caller {
                caller.until_not(|access| self.route.is_allowed(access)).await;
            }
        };
        tokio::select! {
            biased;
            () = withdrawn => Ending::Withdrawn,
            outcome = transfer => if outcome.is_ok() { Ending::Closed } else { Ending::Reset },
            () = self.until_idle() => Ending::Idle,
        }
    }

    /// The first ending that is noted is the one that is logged.
    pub fn note(&self, ending: Ending) {
        let _ = self.ending.set(ending);
    }

    async fn until_idle(&self) {
        let usual = self.shared.settings.limits.idle_timeout;
        let (step, mut seen, mut silence) = (CHECK_IDLE.min(usual / 4), self.traffic.totals(), Duration::ZERO);
        while silence < if *self.shared.is_draining.borrow() { usual.min(IDLE_WHILE_DRAINING) } else { usual } {
            tokio::time::sleep(step).await;
            let earlier = std::mem::replace(&mut seen, self.traffic.totals());
            silence = if seen == earlier { silence + step } else { Duration::ZERO };
        }
    }
}

impl Drop for Passage {
    fn drop(&mut self) {
        let ended = match self.ending.get() {
            Some(Ending::Closed) => "closed",
            Some(Ending::Reset) => "reset",
            Some(Ending::Idle) => "idle",
            Some(Ending::Withdrawn) => "withdrawn",
            None if !self.is_allowed() => "withdrawn",
            None if *self.shared.is_draining.borrow() => "shutdown",
            None => "closed",
        };
        let ((bytes_sent, bytes_received), route) = (self.traffic.totals(), &self.route);
        let outcome = Outcome {
            address: route.address(),
            bytes_sent,
            bytes_received,
            ended: Some(ended),
            ..Outcome::new(route.verdict, &route.cause)
        };
        self.shared.recorder.ended(&self.attempt, outcome);
    }
}
