//! Tracks how long each copy has been healthy or unhealthy. The clocks are in memory, so a restart resets them. That
//! can delay a wave, but never starts one early.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::super::state::ClusterResult;
use crate::api::kubefed::federated::CopyHealth;
use crate::api::kubefed::rollout::{RevisionId, RolloutState};

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// Up to date and healthy for this long.
    Healthy(Duration),
    Unwell {
        time: Duration,
        failed_time: Option<Duration>,
        why: String,
    },
}

#[derive(Default)]
pub struct Clocks(BTreeMap<String, Clock>);

struct Clock {
    /// The clock is reset when any of these changes.
    measures: Measured,
    since: Instant,
    failed_since: Option<Instant>,
}

#[derive(PartialEq)]
struct Measured {
    revision: Option<RevisionId>,
    is_halted: bool,
    is_healthy: bool,
}

/// The state of one selected cluster in one pass.
pub struct Reading<'a> {
    /// `None` while the member has yet to answer.
    pub result: Option<&'a ClusterResult>,
    /// Whether the copy was seen in any other state than healthy since the last pass.
    pub was_unwell: bool,
}

impl Clocks {
    pub fn read(
        &mut self,
        state: &RolloutState,
        readings: BTreeMap<&String, Reading>,
        now: Instant,
    ) -> BTreeMap<String, Standing> {
        self.0.retain(|cluster, _| readings.contains_key(cluster));
        let standings = readings.into_iter().map(|(cluster, reading)| {
            let (health, why) = health_of(reading.result);
            let is_healthy = health == CopyHealth::Healthy;
            let measures = Measured {
                revision: state.clusters.get(cluster).cloned(),
                is_halted: state.halted.is_some(),
                is_healthy,
            };
            let running = self
                .0
                .remove(cluster)
                .filter(|clock| clock.measures == measures && !(is_healthy && reading.was_unwell));
            let mut clock = running.unwrap_or(Clock { measures, since: now, failed_since: None });
            clock.failed_since = (health == CopyHealth::Failed).then(|| clock.failed_since.unwrap_or(now));
            let (time, failed_time) = (now - clock.since, clock.failed_since.map(|since| now - since));
            self.0.insert(cluster.clone(), clock);
            (
                cluster.clone(),
                if is_healthy { Standing::Healthy(time) } else { Standing::Unwell { time, failed_time, why } },
            )
        });
        standings.collect()
    }
}

/// A copy whose kind reports no health counts as healthy once it has been written.
fn health_of(result: Option<&ClusterResult>) -> (CopyHealth, String) {
    match result {
        None => (CopyHealth::Progressing, "its member has not answered".into()),
        Some(ClusterResult { failure: Some(failure), .. }) => (CopyHealth::Progressing, failure.message.clone()),
        Some(ClusterResult { verdict: Some(verdict), .. }) => (verdict.health, verdict.message.clone()),
        Some(_) => (CopyHealth::Healthy, String::new()),
    }
}
