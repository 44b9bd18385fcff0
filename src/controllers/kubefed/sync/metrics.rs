//! The metric series of each federated object. They are removed when the object is deleted, or when its type is no
//! longer propagated.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::rollout::Phase;
use super::state::Hold;
use super::status::Findings;
use crate::runtime::{Key, Metrics};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Series {
    Health,
    Problem,
    Halted,
}

/// A static, because a sync controller is recreated whenever its type config changes.
static FAMILIES: LazyLock<Mutex<[Family<Labels, Gauge>; 3]>> = LazyLock::new(Mutex::default);

pub fn register_metrics(metrics: &Metrics) {
    let [health, problem, halted] = FAMILIES.lock().clone();
    metrics.register("paddock_kubefed_copy_health", "1 for the current health of each copy that reports one", health);
    metrics.register(
        "paddock_kubefed_copy_problem",
        "1 for the problem that keeps a copy from being up to date",
        problem,
    );
    metrics.register("paddock_kubefed_rollout_halted", "1 while a rollout is halted or blocked", halted);
}

/// The series that are set for one object.
#[derive(Default)]
pub struct Gauges(BTreeSet<(Series, Labels)>);

impl Gauges {
    pub fn show(&mut self, kind: &str, key: &Key, found: &Result<Findings, Hold>) {
        let labels = |own: &[(&'static str, &str)]| -> Labels {
            let object = [("kind", kind), ("namespace", key.namespace.as_str()), ("name", key.name.as_str())];
            object.iter().chain(own).map(|(label, value)| (*label, (*value).to_owned())).collect()
        };
        let mut series = BTreeSet::new();
        for (cluster, result) in found.iter().flat_map(|found| &found.clusters) {
            if let Some(verdict) = &result.verdict {
                series
                    .insert((Series::Health, labels(&[("cluster", cluster), ("health", &verdict.health.to_string())])));
            }
            if let Some(failure) = &result.failure {
                series.insert((
                    Series::Problem,
                    labels(&[("cluster", cluster), ("problem", &format!("{:?}", failure.problem))]),
                ));
            }
        }
        match found {
            Ok(Findings { rollout: Some(Phase::Halted(_) | Phase::Blocked(_)), .. }) => {
                series.insert((Series::Halted, labels(&[])))
            }
            Ok(_) => false,
            Err(hold) => series.insert((Series::Problem, labels(&[("cluster", ""), ("problem", hold.reason())]))),
        };
        self.replace(series);
    }

    /// A controller that is stopping can overlap with its successor, so each series is reference-counted.
    fn replace(&mut self, series: BTreeSet<(Series, Labels)>) {
        let families = FAMILIES.lock();
        for (added, labels) in series.difference(&self.0) {
            families[*added as usize].get_or_create(labels).inc();
        }
        for (gone, labels) in self.0.difference(&series) {
            let before = families[*gone as usize].get_or_create(labels).dec();
            if before <= 1 {
                families[*gone as usize].remove(labels);
            }
        }
        self.0 = series;
    }
}

impl Drop for Gauges {
    fn drop(&mut self) {
        self.replace(BTreeSet::new());
    }
}
