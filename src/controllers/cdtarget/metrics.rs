//! The series that alerts on targets use.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::api::cdtarget::CDTargetStatus;
use crate::runtime::{Key, Metrics};

type PerTarget = Family<[(&'static str, String); 2], Gauge>;

#[derive(Default)]
pub struct TargetMetrics {
    ready: PerTarget,
    refused: PerTarget,
    failing_hosts: PerTarget,
}

impl TargetMetrics {
    pub fn register(registry: &Metrics) -> Self {
        let metrics = Self::default();
        registry.register("paddock_target_ready", "1 if the CDTarget is Ready", metrics.ready.clone());
        registry.register(
            "paddock_target_refused_entries",
            "Addresses and hosts that were left out",
            metrics.refused.clone(),
        );
        registry.register(
            "paddock_target_failing_hosts",
            "Host names whose last lookup failed",
            metrics.failing_hosts.clone(),
        );
        metrics
    }

    pub fn set(&self, target: &Key, status: &CDTargetStatus) {
        let is_ready = status.conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True");
        let refused = status.egress.iter().flat_map(|egress| &egress.refused).count();
        let failing = status.egress.iter().flat_map(|egress| &egress.hosts).filter(|host| host.error.is_some()).count();
        for (family, value) in
            [(&self.ready, is_ready.into()), (&self.refused, refused), (&self.failing_hosts, failing)]
        {
            family.get_or_create(&labels(target)).set(value as i64);
        }
    }

    pub fn forget(&self, target: &Key) {
        for family in [&self.ready, &self.refused, &self.failing_hosts] {
            family.remove(&labels(target));
        }
    }
}

fn labels(target: &Key) -> [(&'static str, String); 2] {
    [("namespace", target.namespace.clone()), ("name", target.name.clone())]
}
