//! Determines a copy's health from its status.
//!
//! Messages contain no replica counts, so that scaling a workload does not cause a write in the host for each pod.

use serde_json::Value;

use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::CopyHealth;
use crate::api::{self, items};

const LONGEST_MESSAGE: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub health: CopyHealth,
    /// Empty for a healthy copy.
    pub message: String,
}

impl Verdict {
    const HEALTHY: Self = Self { health: CopyHealth::Healthy, message: String::new() };

    fn progressing(message: &str) -> Self {
        Self { health: CopyHealth::Progressing, message: message.chars().take(LONGEST_MESSAGE).collect() }
    }

    pub fn failed(message: &str) -> Self {
        Self { health: CopyHealth::Failed, ..Self::progressing(message) }
    }

    /// Returns Progressing with the message of the first true entry in `lacks`, or Healthy if there is none.
    fn unless<const N: usize>(lacks: [(bool, &str); N]) -> Self {
        lacks.into_iter().find(|(holds, _)| *holds).map_or(Self::HEALTHY, |(_, message)| Self::progressing(message))
    }
}

const NOT_UPDATED: &str = "not all pods have been updated";
const NOT_READY: &str = "not all pods are ready";
const SURPLUS: &str = "old pods have yet to stop";

/// Returns `None` for a copy that does not report its health, such as a ConfigMap.
pub fn judge(target: &ApiType, copy: &Value) -> Option<Verdict> {
    let Some(judge) = built_in(target) else { return by_convention(copy) };
    let is_seen = number(copy, "observedGeneration") >= generation(copy);
    let keeps_pods = target.group == "apps" || target.kind == "ReplicationController";
    Some(if keeps_pods && !is_seen { unseen() } else { judge(copy) })
}

pub fn is_built_in(target: &ApiType) -> bool {
    built_in(target).is_some()
}

fn built_in(target: &ApiType) -> Option<fn(&Value) -> Verdict> {
    Some(match (target.group.as_str(), target.kind.as_str()) {
        ("apps", "Deployment") => deployment,
        ("apps", "StatefulSet") => stateful_set,
        ("apps", "DaemonSet") => daemon_set,
        ("apps", "ReplicaSet") | ("", "ReplicationController") => replica_set,
        ("batch", "Job") => job,
        ("", "Pod") => pod,
        ("", "PersistentVolumeClaim") => claim,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition,
        _ => return None,
    })
}

fn unseen() -> Verdict {
    Verdict::progressing("its controller has not seen the last change")
}

/// The convention of kstatus: the conditions Stalled, Reconciling and Ready, and `observedGeneration`.
fn by_convention(copy: &Value) -> Option<Verdict> {
    let known = Vec::from_iter(["Stalled", "Reconciling", "Ready"].into_iter().filter_map(|it| condition(copy, it)));
    let observed = copy["status"]["observedGeneration"].as_i64();
    if known.is_empty() && observed.is_none() {
        return None;
    }
    let observed = observed.or_else(|| known.iter().filter_map(|it| it["observedGeneration"].as_i64()).max());
    let unready = condition(copy, "Ready").filter(|ready| ready["status"] != "True");
    Some(if observed.is_some_and(|observed| observed < generation(copy)) {
        unseen()
    } else if let Some(stalled) = if_true(copy, "Stalled") {
        Verdict::failed(&explain(stalled))
    } else {
        if_true(copy, "Reconciling").or(unready).map_or(Verdict::HEALTHY, |it| Verdict::progressing(reason(it)))
    })
}

fn deployment(copy: &Value) -> Verdict {
    if let Some(stuck) = condition(copy, "Progressing").filter(|it| it["reason"] == "ProgressDeadlineExceeded") {
        return Verdict::failed(&explain(stuck));
    }
    let desired = desired(copy);
    cannot_create_pods(copy).unwrap_or(Verdict::unless([
        (number(copy, "updatedReplicas") < desired, NOT_UPDATED),
        (number(copy, "availableReplicas") < desired, NOT_READY),
        (number(copy, "replicas") > desired, SURPLUS),
    ]))
}

fn stateful_set(copy: &Value) -> Verdict {
    let (desired, strategy) = (desired(copy), &copy["spec"]["updateStrategy"]);
    let held_back = strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
    Verdict::unless([
        (
            strategy["type"] != "OnDelete" && number(copy, "updatedReplicas") < desired.saturating_sub(held_back),
            NOT_UPDATED,
        ),
        (number(copy, "readyReplicas") < desired, NOT_READY),
        (number(copy, "replicas") > desired, SURPLUS),
    ])
}

fn daemon_set(copy: &Value) -> Verdict {
    let (desired, rolls) =
        (number(copy, "desiredNumberScheduled"), copy["spec"]["updateStrategy"]["type"] != "OnDelete");
    Verdict::unless([
        (rolls && number(copy, "updatedNumberScheduled") < desired, NOT_UPDATED),
        (number(copy, "numberAvailable") < desired, NOT_READY),
    ])
}

fn replica_set(copy: &Value) -> Verdict {
    cannot_create_pods(copy).unwrap_or(Verdict::unless([
        (number(copy, "availableReplicas") < desired(copy), NOT_READY),
        (number(copy, "replicas") > desired(copy), SURPLUS),
    ]))
}

fn cannot_create_pods(copy: &Value) -> Option<Verdict> {
    if_true(copy, "ReplicaFailure").map(|failure| Verdict::progressing(&explain(failure)))
}

/// A Job is Healthy or Failed only once it has finished.
fn job(copy: &Value) -> Verdict {
    match if_true(copy, "Failed") {
        Some(failed) => Verdict::failed(&explain(failed)),
        None => Verdict::unless([(if_true(copy, "Complete").is_none(), "it has not finished")]),
    }
}

fn pod(copy: &Value) -> Verdict {
    let status = &copy["status"];
    let crashes = items(&status["containerStatuses"]).any(|it| it["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    match status["phase"].as_str() {
        Some("Succeeded") => Verdict::HEALTHY,
        Some("Failed") => Verdict::failed("it has failed"),
        _ if crashes => Verdict::failed("CrashLoopBackOff"),
        _ => Verdict::unless([(if_true(copy, "Ready").is_none(), "it is not ready")]),
    }
}

fn claim(copy: &Value) -> Verdict {
    match copy["status"]["phase"].as_str() {
        Some("Lost") => Verdict::failed("it has lost its volume"),
        phase => Verdict::unless([(phase != Some("Bound"), "it is not bound")]),
    }
}

fn definition(copy: &Value) -> Verdict {
    match condition(copy, "NamesAccepted").filter(|names| names["status"] == "False") {
        Some(refused) => Verdict::failed(&explain(refused)),
        None => Verdict::unless([(if_true(copy, "Established").is_none(), "it is not established")]),
    }
}

fn generation(copy: &Value) -> i64 {
    copy["metadata"]["generation"].as_i64().unwrap_or(0)
}

fn desired(copy: &Value) -> i64 {
    copy["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn number(copy: &Value, field: &str) -> i64 {
    copy["status"][field].as_i64().unwrap_or(0)
}

fn condition<'a>(copy: &'a Value, name: &str) -> Option<&'a Value> {
    api::condition(&copy["status"], name)
}

fn if_true<'a>(copy: &'a Value, name: &str) -> Option<&'a Value> {
    condition(copy, name).filter(|condition| condition["status"] == "True")
}

fn reason(condition: &Value) -> &str {
    condition["reason"].as_str().filter(|reason| !reason.is_empty()).unwrap_or("it is not ready")
}

fn explain(condition: &Value) -> String {
    match condition["message"].as_str().filter(|message| !message.is_empty()) {
        Some(message) => format!("{}: {}", reason(condition), message.trim_end_matches('.')),
        None => reason(condition).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use CopyHealth::{Failed, Healthy, Progressing};
    use serde_json::json;

    use super::*;
    use crate::api::kubefed::core::Scope;

    fn health(kind: &str, spec: Value, status: Value) -> Option<CopyHealth> {
        let (group, kind) = kind.split_once('/').unwrap();
        let copy = json!({"metadata": {"generation": 2}, "spec": spec, "status": status});
        judge(&ApiType::new(group, "v1", kind, "things", Scope::Namespaced), &copy).map(|verdict| verdict.health)
    }

    fn only(name: &str, status: &str, reason: &str) -> Value {
        json!({"conditions": [{"type": name, "status": status, "reason": reason}]})
    }

    #[test]
    fn a_workload_is_healthy_only_when_all_its_pods_are_new_and_ready() {
        let pods = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
        let nodes = ["desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"];
        let all: Value = pods.iter().chain(&nodes).chain(&["observedGeneration"]).map(|field| (*field, 2)).collect();
        let lacks = [
            ("apps/Deployment", &[("updatedReplicas", 1), ("availableReplicas", 1), ("replicas", 3)][..]),
            ("apps/StatefulSet", &[("updatedReplicas", 1), ("readyReplicas", 1), ("replicas", 3)]),
            ("apps/DaemonSet", &[("updatedNumberScheduled", 1), ("numberAvailable", 1)]),
            ("apps/ReplicaSet", &[("availableReplicas", 1), ("replicas", 3)]),
        ];
        for (kind, lacks) in lacks {
            assert_eq!(health(kind, json!({"replicas": 2}), all.clone()), Some(Healthy), "{kind}");
            for (field, count) in lacks.iter().chain(&[("observedGeneration", 1)]) {
                let mut status = all.clone();
                status[field] = json!(count);
                assert_eq!(health(kind, json!({"replicas": 2}), status), Some(Progressing), "{kind} {field}");
            }
        }
    }

    #[test]
    fn a_failure_counts_only_for_the_generation_that_it_is_about() {
        let stuck = [
            ("apps/Deployment", only("Progressing", "False", "ProgressDeadlineExceeded")),
            ("example.com/Thing", only("Stalled", "True", "BadSpec")),
        ];
        for (kind, mut status) in stuck {
            for (observed, expected) in [(2, Failed), (1, Progressing)] {
                status["observedGeneration"] = json!(observed);
                assert_eq!(health(kind, json!({}), status.clone()), Some(expected), "{kind}");
            }
        }
    }

    #[test]
    fn other_kinds_are_judged_by_their_conditions_or_phase() {
        let cases = [
            ("batch/Job", json!({"active": 1}), Some(Progressing)),
            ("batch/Job", only("Complete", "True", ""), Some(Healthy)),
            ("batch/Job", only("Failed", "True", "BackoffLimitExceeded"), Some(Failed)),
            ("/PersistentVolumeClaim", json!({"phase": "Pending"}), Some(Progressing)),
            ("/Pod", only("Ready", "True", ""), Some(Healthy)),
            ("example.com/Thing", only("Ready", "False", "Waiting"), Some(Progressing)),
            ("example.com/Thing", only("Reconciling", "True", "Working"), Some(Progressing)),
            ("example.com/Thing", only("Ready", "True", "Done"), Some(Healthy)),
            ("example.com/Thing", only("Other", "False", ""), None),
            ("/ConfigMap", Value::Null, None),
        ];
        for (kind, status, expected) in cases {
            assert_eq!(health(kind, json!({}), status.clone()), expected, "{kind} {status}");
        }
    }
}
