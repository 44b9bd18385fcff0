//! The Prometheus registry, and the series that every controller has.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone)]
pub struct Metrics(Arc<Series>);

struct Series {
    registry: Mutex<Registry>,
    reconciles: Counter,
    errors: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    api_calls: Family<Labels<2>, Counter>,
    queue_depth: Family<Labels<1>, Gauge>,
    queue_unfinished: Family<Labels<1>, Gauge>,
    leader: Gauge,
}

/// The gauges of one work queue.
pub(super) struct QueueGauges {
    pub depth: Share,
    pub unfinished: Share,
}

/// One queue's part of a gauge. A control plane runs a queue for each federated kind, all under one controller name.
pub(super) struct Share {
    gauge: Gauge,
    value: i64,
}

impl Share {
    pub fn set(&mut self, value: usize) {
        let value = value.try_into().unwrap_or(i64::MAX);
        self.gauge.inc_by(value - std::mem::replace(&mut self.value, value));
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let metrics = Self(Arc::new(Series {
            registry: Mutex::default(),
            reconciles: Counter::default(),
            errors: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9))),
            api_calls: Family::default(),
            queue_depth: Family::default(),
            queue_unfinished: Family::default(),
            leader: Gauge::default(),
        }));
        let series = &metrics.0;
        // cdtarget-operator's name, kept bare and without labels for the dashboards that read it.
        metrics.register("reconciles", "Reconciles of any resource", series.reconciles.clone());
        metrics.register("paddock_reconcile_errors", "Reconciles that failed and are retried", series.errors.clone());
        metrics.register("paddock_reconcile_duration_seconds", "Time that a reconcile took", series.durations.clone());
        metrics.register("paddock_api_requests", "Requests to Kubernetes API servers", series.api_calls.clone());
        metrics.register("paddock_queue_depth", "Resources that wait for a reconcile", series.queue_depth.clone());
        metrics.register(
            "paddock_queue_unfinished",
            "Reconciles that are queued, running or waiting for a retry",
            series.queue_unfinished.clone(),
        );
        metrics.register("paddock_leader", "1 on the replica that does the work", series.leader.clone());
        metrics
    }
}

impl Metrics {
    /// Adds a controller's own series. A counter gets `_total` appended.
    pub fn register(&self, name: &str, help: &str, metric: impl Metric) {
        self.0.registry.lock().register(name, help, metric);
    }

    pub(super) fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.0.registry.lock());
        text
    }

    pub(super) fn count_reconcile(&self, controller: &str, took: Duration, failure: Option<&str>) {
        self.0.reconciles.inc();
        self.0.durations.get_or_create(&[("controller", controller.into())]).observe(took.as_secs_f64());
        if let Some(reason) = failure {
            self.0.errors.get_or_create(&[("controller", controller.into()), ("reason", reason.into())]).inc();
        }
    }

    pub(super) fn count_api_call(&self, verb: &str, code: Option<u16>) {
        let code = match code {
            Some(200..300) => "2xx".into(),
            Some(code) => code.to_string(),
            None => "none".into(),
        };
        self.0.api_calls.get_or_create(&[("verb", verb.into()), ("code", code)]).inc();
    }

    pub(super) fn queue_gauges(&self, controller: &str) -> QueueGauges {
        let share = |family: &Family<Labels<1>, Gauge>| Share {
            gauge: family.get_or_create(&[("controller", controller.into())]).clone(),
            value: 0,
        };
        QueueGauges { depth: share(&self.0.queue_depth), unfinished: share(&self.0.queue_unfinished) }
    }

    pub(super) fn set_leader(&self) {
        self.0.leader.set(1);
    }
}
