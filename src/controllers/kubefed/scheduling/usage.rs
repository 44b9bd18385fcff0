//! A workload's replica counts in one member, read from the workload and its pods.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::api;

/// How long a pod may be unschedulable before its cluster counts as full: time for an autoscaler to add a node.
const GRACE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The copy's `spec.replicas`.
    pub desired: u32,
    pub ready: u32,
    /// Pods that have a node.
    pub scheduled: u32,
    /// Pods for which the member's scheduler has found no node.
    pub unschedulable: u32,
    /// The unschedulable pods that have waited longer than `GRACE`.
    pub stuck: u32,
}

impl Usage {
    /// Returns the usage if the workload's status shows every replica as ready, in which case its pods need not be
    /// listed.
    pub fn of_ready_workload(workload: &Value) -> Option<Self> {
        let desired = count(&workload["spec"]["replicas"]);
        let all_ready = count(&workload["status"]["readyReplicas"]) == desired;
        all_ready.then_some(Self { desired, ready: desired, scheduled: desired, ..Self::default() })
    }

    pub fn of_pods(workload: &Value, pods: &[Value], now: Timestamp) -> Self {
        let mut usage = Self { desired: count(&workload["spec"]["replicas"]), ..Self::default() };
        for pod in pods.iter().filter(|pod| is_live(pod)) {
            usage.ready += u32::from(condition(pod, "Ready")["status"] == "True");
            usage.scheduled += u32::from(pod["spec"]["nodeName"].is_string());
            let scheduling = condition(pod, "PodScheduled");
            if scheduling["status"] == "False" && scheduling["reason"] == "Unschedulable" {
                let since = scheduling["lastTransitionTime"].as_str().and_then(|time| time.parse().ok());
                usage.unschedulable += 1;
                usage.stuck += u32::from(since.is_some_and(|since| now.duration_since(since) > GRACE));
            }
        }
        usage
    }

    /// How many replicas the member has room for. Surplus pods of a rollout or a scale-down don't lower it.
    pub fn fitting(&self) -> u32 {
        self.desired.saturating_sub(self.unschedulable).max(self.scheduled)
    }
}

fn count(value: &Value) -> u32 {
    value.as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0)
}

fn is_live(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_null()
        && !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

fn condition<'a>(pod: &'a Value, kind: &str) -> &'a Value {
    api::condition(&pod["status"], kind).unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_live_pods_whose_ready_condition_is_true_are_ready() {
        let running =
            |ready| json!({"spec": {"nodeName": "n"}, "status": {"conditions": [{"type": "Ready", "status": ready}]}});
        let pending = |since| {
            json!({"status": {"conditions": [
                {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": since},
            ]}})
        };
        let mut leaving = running("True");
        leaving["metadata"] = json!({"deletionTimestamp": "2030-01-01T00:00:00Z"});
        let pods = [
            running("True"),
            running("False"),
            leaving,
            pending("2030-01-01T00:00:00Z"),
            pending("2030-01-01T00:01:00Z"),
        ];
        let usage = Usage::of_pods(&json!({"spec": {"replicas": 4}}), &pods, "2030-01-01T00:01:30Z".parse().unwrap());
        assert_eq!(usage, Usage { desired: 4, ready: 1, scheduled: 2, unschedulable: 2, stuck: 1 });
        assert_eq!(usage.fitting(), 2);
    }
}
