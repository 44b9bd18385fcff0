//! The little that a pod set keeps of a pod.

use std::{cmp::Reverse, time::Duration};

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::api::{condition, items};

/// The annotation that says which version of its owner's spec a pod was made from. Admission may rewrite the pod
/// itself, so comparing that would replace pods for ever.
pub const REVISION: &str = "paddock/revision";
/// Reasons for waiting that are part of every healthy start.
const ROUTINE: [&str; 2] = ["ContainerCreating", "PodInitializing"];
const LONGEST_DETAIL: usize = 400;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodSummary {
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub revision: Option<String>,
    pub created: Timestamp,
    /// When its grace period ends, once it is deleted.
    pub gone_by: Option<Timestamp>,
    pub phase: Phase,
    /// Why the pod cannot start, or how it failed.
    pub trouble: Option<String>,
}

/// Finer than `status.phase`, and ordered from the least useful pod to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Ended {
        at: Timestamp,
        ran_for: Duration,
        failed: bool,
    },
    #[default]
    Unscheduled,
    /// On a node, with its main container not yet started.
    Pending,
    Running,
    Ready {
        since: Reverse<Timestamp>,
    },
}

impl AsRef<Self> for PodSummary {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl PodSummary {
    /// The pod has ended once the container `main` has, whatever its sidecars do.
    pub fn read(pod: &Value, main: &str) -> Self {
        let (metadata, status) = (&pod["metadata"], &pod["status"]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let created = time(&metadata["creationTimestamp"]).unwrap_or_default();
        let main = items(&status["containerStatuses"]).find(|container| container["name"] == main);
        let pod_phase = status["phase"].as_str().unwrap_or_default();
        let exit = main.map(|main| &main["state"]["terminated"]).filter(|exit| exit.is_object());
        let ready = condition(status, "Ready").filter(|ready| ready["status"] == "True");

        let phase = if matches!(pod_phase, "Succeeded" | "Failed")
            || (exit.is_some() && pod["spec"]["restartPolicy"] == "Never")
        {
            let exit = exit.or_else(|| states(status, "terminated").last()).unwrap_or(&Value::Null);
            let at = time(&exit["finishedAt"]).unwrap_or(created).max(created);
            // A container that never started reports the year 1970.
            let started = time(&exit["startedAt"]).filter(|started| *started >= created).unwrap_or(at);
            let failed = pod_phase == "Failed" || exit["exitCode"].as_i64().is_some_and(|code| code != 0);
            Phase::Ended { at, ran_for: elapsed(started, at), failed }
        } else if let Some(ready) = ready {
            Phase::Ready { since: Reverse(time(&ready["lastTransitionTime"]).unwrap_or(created)) }
        } else if pod_phase == "Running" || main.is_some_and(|main| main["state"]["running"].is_object()) {
            Phase::Running
        } else if pod["spec"]["nodeName"].is_string() {
            Phase::Pending
        } else {
            Phase::Unscheduled
        };
        Self {
            name: text(&metadata["name"]),
            uid: text(&metadata["uid"]),
            resource_version: text(&metadata["resourceVersion"]),
            revision: metadata["annotations"][REVISION].as_str().map(str::to_owned),
            created,
            gone_by: time(&metadata["deletionTimestamp"]),
            phase,
            trouble: trouble(status),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.gone_by.is_some()
    }

    /// It was deleted and should be gone by now, so it is probably on a lost node.
    pub fn is_past_its_grace(&self, now: Timestamp) -> bool {
        self.gone_by.is_some_and(|time| time <= now)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. })
    }

    /// Running or on its way there.
    pub fn is_active(&self) -> bool {
        !self.is_terminating() && !self.has_ended()
    }

    pub fn has_started(&self) -> bool {
        self.phase >= Phase::Running
    }

    pub fn ready_for(&self, now: Timestamp) -> Option<Duration> {
        match self.phase {
            Phase::Ready { since } => Some(elapsed(since.0, now)),
            _ => None,
        }
    }
}

/// Up to `count` of `pods` to remove, the least useful first: those furthest from ready, and then the youngest.
pub fn least_useful<'a>(pods: impl IntoIterator<Item = &'a PodSummary>, count: usize) -> Vec<&'a PodSummary> {
    let mut pods: Vec<_> = pods.into_iter().collect();
    pods.sort_by_key(|pod| (pod.phase, pod.trouble.is_none(), Reverse(pod.created), &pod.name));
    pods.truncate(count);
    pods
}

/// Zero when clocks disagree about which came first.
fn elapsed(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

fn trouble(status: &Value) -> Option<String> {
    let waiting =
        states(status, "waiting").find(|state| state["reason"].as_str().is_some_and(|r| !ROUTINE.contains(&r)));
    let unschedulable = condition(status, "PodScheduled").filter(|scheduled| scheduled["status"] == "False");
    let evicted = Some(status).filter(|status| status["reason"].is_string());
    let (headline, source) = match states(status, "terminated").find(|exit| exit["exitCode"] != 0) {
        Some(exit) if evicted.is_none() => {
            (format!("exit code {} ({})", exit["exitCode"], exit["reason"].as_str().unwrap_or("Error")), exit)
        }
        _ => {
            evicted.or(waiting).or(unschedulable).map(|s| (s["reason"].as_str().unwrap_or("Unknown").to_owned(), s))?
        }
    };
    // A container's termination message comes from its log, which may contain secrets. The container runtime's own
    // messages are safe to show.
    let detail =
        source["message"].as_str().filter(|_| source["exitCode"].is_null() || source["reason"] == "StartError");
    Some(match detail {
        Some(detail) => format!("{headline}: {}", detail.chars().take(LONGEST_DETAIL).collect::<String>()),
        None => headline,
    })
}

fn states<'a>(status: &'a Value, state: &'a str) -> impl Iterator<Item = &'a Value> {
    let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    containers.filter_map(move |container| container["state"].get(state))
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(status: Value) -> PodSummary {
        let metadata = json!({"creationTimestamp": "2026-01-01T00:00:00Z"});
        PodSummary::read(
            &json!({"metadata": metadata, "spec": {"nodeName": "n", "restartPolicy": "Never"}, "status": status}),
            "main",
        )
    }

    #[test]
    fn a_sidecar_does_not_keep_a_pod_alive_and_logs_stay_out_of_messages() {
        let exit = json!({
            "exitCode": 3, "reason": "Error", "message": "token=s3cret",
            "startedAt": "2026-01-01T00:00:01Z", "finishedAt": "2026-01-01T00:00:05Z",
        });
        let pod =
            read(json!({"phase": "Running", "containerStatuses": [{"name": "main", "state": {"terminated": exit}}]}));
        assert!(matches!(pod.phase, Phase::Ended { failed: true, ran_for, .. } if ran_for.as_secs() == 4));
        assert_eq!(pod.trouble.as_deref(), Some("exit code 3 (Error)"));
    }

    #[test]
    fn a_container_that_never_started_did_not_run_since_1970() {
        let exit = json!({
            "exitCode": 128, "reason": "StartError", "message": "no such file",
            "startedAt": "1970-01-01T00:00:00Z", "finishedAt": "2026-01-01T00:00:05Z",
        });
        let pod =
            read(json!({"phase": "Failed", "containerStatuses": [{"name": "main", "state": {"terminated": exit}}]}));
        assert!(matches!(pod.phase, Phase::Ended { ran_for: Duration::ZERO, .. }));
        assert_eq!(pod.trouble.as_deref(), Some("exit code 128 (StartError): no such file"));
    }

    #[test]
    fn only_unusual_waiting_is_trouble() {
        let waiting = |reason| read(json!({"containerStatuses": [{"state": {"waiting": {"reason": reason}}}]})).trouble;
        assert_eq!(waiting("ContainerCreating"), None);
        assert_eq!(waiting("ErrImagePull").as_deref(), Some("ErrImagePull"));
    }

    #[test]
    fn the_least_useful_pods_go_first() {
        let ready = |second| Phase::Ready { since: Reverse(Timestamp::constant(second, 0)) };
        let pods: Vec<_> = [
            ("veteran", ready(1)),
            ("running", Phase::Running),
            ("newcomer", ready(9)),
            ("pending", Phase::Pending),
            ("unscheduled", Phase::Unscheduled),
        ]
        .map(|(name, phase)| PodSummary { name: name.into(), phase, ..PodSummary::default() })
        .into();
        let order: Vec<_> = least_useful(&pods, 4).iter().map(|pod| &pod.name).collect();
        assert_eq!(order, ["unscheduled", "pending", "running", "newcomer"]);
    }
}
