//! Derives a cluster's status from its probe results.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::api::kubefed::{
    config::ClusterHealthCheck,
    core::{ClusterCondition, KubeFedClusterStatus},
};

/// What one probe found.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Ok,
    NotOk,
    Unreachable(String),
    Malformed(String),
}

impl Probe {
    fn reason(&self) -> &'static str {
        match self {
            Self::Ok => "ClusterReady",
            Self::NotOk => "ClusterNotReady",
            Self::Unreachable(_) => "ClusterNotReachable",
            Self::Malformed(_) => "ClusterConfigMalformed",
        }
    }
}

/// The verdict on a cluster, which flips only after enough probes in a row disagree with it.
#[derive(Debug, Default)]
pub struct Health {
    verdict: Option<Probe>,
    contrary: u32,
    /// The reason from the stored status, which is reported until the first probe.
    stored_reason: Option<String>,
}

impl Health {
    /// Starts from the stored status, so that a new leader does not mark a cluster unready after a single failed probe.
    pub fn resume(status: &KubeFedClusterStatus) -> Self {
        let stored_reason = status.ready_condition().and_then(|ready| ready.reason.clone());
        Self { verdict: status.is_ready().then_some(Probe::Ok), contrary: 0, stored_reason }
    }

    /// Why the cluster is not ready, if it is not. It goes into every federated object's status, so it leaves out
    /// the details, which change from probe to probe.
    pub fn readiness(&self) -> Result<(), String> {
        let reason = match &self.verdict {
            Some(Probe::Ok) => return Ok(()),
            Some(verdict) => verdict.reason(),
            None => self.stored_reason.as_deref().ok_or("it has not been probed yet")?,
        };
        Err(format!("its KubeFedCluster reports {reason}"))
    }

    /// Records `probe`, and returns the resulting verdict.
    pub fn observe(&mut self, probe: Probe, check: &ClusterHealthCheck) -> Probe {
        let passed = probe == Probe::Ok;
        let threshold = if passed { check.success_threshold } else { check.failure_threshold };
        if let Some(verdict) = self.verdict.as_ref().filter(|verdict| (**verdict == Probe::Ok) != passed) {
            self.contrary += 1;
            if self.contrary < threshold.get() {
                return verdict.clone();
            }
        }
        self.contrary = 0;
        self.verdict.insert(probe).clone()
    }
}

/// Returns the conditions for `verdict`. A condition in `previous` is reused if its status and message are unchanged.
pub fn conditions(verdict: &Probe, previous: &[ClusterCondition], now: &Time) -> Vec<ClusterCondition> {
    let reason = verdict.reason();
    let facts = match verdict {
        Probe::Ok => vec![("Ready", "True", reason, "/healthz responded with ok")],
        Probe::NotOk => vec![
            ("Ready", "False", reason, "/healthz responded without ok"),
            ("Offline", "False", "ClusterReachable", "cluster is reachable"),
        ],
        Probe::Unreachable(why) => vec![("Ready", "False", reason, why.as_str()), ("Offline", "True", reason, why)],
        Probe::Malformed(why) => {
            vec![("Ready", "False", reason, why.as_str()), ("ConfigMalformed", "True", reason, why)]
        }
    };
    (facts.into_iter())
        .map(|(type_, status, reason, message)| {
            match previous.iter().find(|before| before.type_ == type_ && before.status == status) {
                Some(before) if before.message.as_deref() == Some(message) => before.clone(),
                before => ClusterCondition {
                    type_: type_.into(),
                    status: status.into(),
                    reason: Some(reason.into()),
                    message: Some(message.into()),
                    last_probe_time: now.clone(),
                    last_transition_time: before
                        .and_then(|before| before.last_transition_time.clone())
                        .or(Some(now.clone())),
                },
            }
        })
        .collect()
}

/// Returns when the cluster became unready, or `Timestamp::MIN` if no probe of it has ever succeeded.
pub fn away_since(status: &KubeFedClusterStatus) -> Option<Timestamp> {
    match status.ready_condition() {
        None => Some(Timestamp::MIN),
        Some(_) if status.is_ready() => None,
        Some(_) if status.kubernetes_version.is_none() => Some(Timestamp::MIN),
        Some(ready) => ready.last_transition_time.as_ref().map(|time| time.0),
    }
}

/// Sets the zones and region from the labels of `nodes`. If the nodes have no such labels, values set by hand are kept.
pub fn locate(status: &mut KubeFedClusterStatus, nodes: &[Value]) {
    let named = |topic: &str| -> BTreeSet<String> {
        let keys = [format!("topology.kubernetes.io/{topic}"), format!("failure-domain.beta.kubernetes.io/{topic}")];
        let label =
            |node: &Value| keys.iter().find_map(|key| node["metadata"]["labels"][key].as_str()).map(String::from);
        nodes.iter().filter_map(label).filter(|name| !name.is_empty()).collect()
    };
    let zones = named("zone");
    if !zones.is_empty() {
        status.zones = zones.into_iter().collect();
    }
    status.region = named("region").pop_first().or(status.region.take());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `+` is a passed probe, or a ready verdict.
    fn verdicts(probes: &str, successes: u32) -> String {
        let check = ClusterHealthCheck { success_threshold: successes.try_into().unwrap(), ..Default::default() };
        let mut health = Health::default();
        (probes.chars())
            .map(|probe| health.observe(if probe == '+' { Probe::Ok } else { Probe::NotOk }, &check))
            .map(|verdict| if verdict == Probe::Ok { '+' } else { '-' })
            .collect()
    }

    #[test]
    fn readiness_flips_only_after_consecutive_contrary_probes() {
        assert_eq!(verdicts("++++++-+--+---+", 1), "+++++++++++++-+");
        assert_eq!(verdicts("-+-++", 2), "----+");
    }

    #[test]
    fn unchanged_verdict_changes_no_condition() {
        let at = |second| Time(Timestamp::from_second(second).unwrap());
        let offline = conditions(&Probe::Unreachable("refused".into()), &[], &at(1));
        let summary: Vec<_> = offline.iter().map(|c| format!("{}={}", c.type_, c.status)).collect();
        assert_eq!(summary, ["Ready=False", "Offline=True"]);
        assert_eq!(conditions(&Probe::Unreachable("refused".into()), &offline, &at(2)), offline);
        assert_eq!(conditions(&Probe::NotOk, &offline, &at(3))[0].last_transition_time, Some(at(1)));
    }

    #[test]
    fn topology_prefers_todays_labels_and_keeps_what_was_set_by_hand() {
        let mut status = KubeFedClusterStatus { region: Some("by-hand".into()), ..Default::default() };
        let node = |labels| json!({"metadata": {"labels": labels}});
        let old = "failure-domain.beta.kubernetes.io/zone";
        locate(&mut status, &[node(json!({"topology.kubernetes.io/zone": "b", old: "x"})), node(json!({old: "a"}))]);
        assert_eq!((status.zones, status.region), (vec!["a".into(), "b".into()], Some("by-hand".into())));
    }
}
