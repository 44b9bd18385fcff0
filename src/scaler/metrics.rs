//! The scaler's Prometheus series.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::ScalerStatus;
use super::state::Samples;
use crate::azure::Observer;
use crate::runtime::{Key, Metrics};

type Labels = Vec<(&'static str, String)>;

const STATES: [&str; 3] = ["busy", "idle", "starting"];

pub struct Series {
    queued: Family<Labels, Gauge>,
    agents: Family<Labels, Gauge>,
    reachable: Family<Labels, Gauge>,
    waits: Family<Labels, Histogram>,
    failures: Family<Labels, Counter>,
    requests: Family<Labels, Counter>,
}

impl Series {
    pub fn register(metrics: &Metrics) -> Self {
        let series = Self {
            queued: Family::default(),
            agents: Family::default(),
            reachable: Family::default(),
            waits: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1.0, 2.0, 12))),
            failures: Family::default(),
            requests: Family::default(),
        };
        metrics.register("paddock_queued_jobs", "Waiting jobs that a target could run", series.queued.clone());
        metrics.register("paddock_agents", "A target's agents, by state", series.agents.clone());
        metrics.register("paddock_pool_reachable", "1 while a target's pool can be read", series.reachable.clone());
        metrics.register("paddock_job_wait_seconds", "Time from the queue to an agent", series.waits.clone());
        metrics.register("paddock_agent_failures", "Pods whose agent never came online", series.failures.clone());
        metrics.register("paddock_azure_requests", "Requests to Azure DevOps", series.requests.clone());
        series
    }

    pub fn observer(&self) -> Observer {
        let requests = self.requests.clone();
        Arc::new(move |call, outcome| {
            requests.get_or_create(&vec![("call", call.into()), ("outcome", outcome.into())]).inc();
        })
    }

    pub fn publish(&self, owner: &Key, status: &ScalerStatus) {
        let set = |family: &Family<Labels, Gauge>, labels, value: usize| {
            family.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
        };
        set(&self.reachable, labels(owner), status.pool_error.is_none().into());
        if let Some(counts) = status.counts {
            set(&self.queued, labels(owner), counts.queued);
            for (state, count) in STATES.into_iter().zip([counts.busy, counts.idle, counts.starting]) {
                set(&self.agents, in_state(owner, state), count);
            }
        }
    }

    pub fn record(&self, owner: &Key, samples: Samples) {
        samples.waits.into_iter().for_each(|seconds| self.waits.get_or_create(&labels(owner)).observe(seconds));
        if samples.false_starts > 0 {
            self.failures.get_or_create(&labels(owner)).inc_by(samples.false_starts);
        }
    }

    pub fn forget(&self, owner: &Key) {
        self.queued.remove(&labels(owner));
        self.reachable.remove(&labels(owner));
        self.waits.remove(&labels(owner));
        self.failures.remove(&labels(owner));
        for state in STATES {
            self.agents.remove(&in_state(owner, state));
        }
    }
}

fn labels(owner: &Key) -> Labels {
    vec![("namespace", owner.namespace.clone()), ("name", owner.name.clone())]
}

fn in_state(owner: &Key, state: &str) -> Labels {
    [labels(owner), vec![("state", state.to_owned())]].concat()
}
