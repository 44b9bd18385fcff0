//! Why the pods of a target's Deployment do not run. The Deployment's own status only counts them.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::deployment_pods::made_for;
use super::target::TARGET_LABEL;
use crate::api::items;
use crate::api::names::AGENT_CONTAINER;
use crate::runtime::podset::{Phase, PodSummary};
use crate::runtime::{Cache, Cached, Context, Key, Kind, MANAGED_LABEL, Problem, Queue};

/// A container that has crashed counts as healthy again once it has run this long.
const TIME_TO_RECOVER: SignedDuration = SignedDuration::from_secs(60);
/// A pod without a node may get one from an autoscaler within this time.
const TIME_TO_ADD_A_NODE: SignedDuration = SignedDuration::from_secs(600);

/// Caches only the pods that have a problem.
pub struct TroubledPods {
    pub cache: Cache<Option<Trouble>>,
}

pub struct Trouble {
    deployment: String,
    problem: Problem,
    /// Until this time, the problem may still resolve itself.
    lasting_from: Option<Timestamp>,
    /// At this time the problem counts as resolved, unless the pod changes again.
    over_at: Option<Timestamp>,
}

/// The problems of one Deployment's pods.
#[derive(Clone, Debug, Default)]
pub struct Troubles {
    pub first: Option<Problem>,
    /// How many pods have a problem that will not resolve itself.
    pub lasting: usize,
    /// How long until the passing of time alone changes the other fields.
    pub changes_in: Option<Duration>,
}

impl Trouble {
    fn of(pod: &Value) -> Option<Self> {
        let (summary, status) = (PodSummary::read(pod, AGENT_CONTAINER), &pod["status"]);
        let deployment = made_for(pod).filter(|_| summary.is_active())?.to_owned();
        let containers = || items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
        if let Some((container, code)) = containers().find_map(|it| Some((it, crash(it)?))) {
            let (pod, name) = (&summary.name, container["name"].as_str().unwrap_or_default());
            let message = format!("pod {pod}: its container {name} keeps ending with exit code {code}; see its logs");
            let started =
                container["state"]["running"]["startedAt"].as_str().and_then(|it| it.parse::<Timestamp>().ok());
            let over_at = started.and_then(|started| started.checked_add(TIME_TO_RECOVER).ok());
            return Some(Self {
                deployment,
                problem: Problem::waiting("PodsFailing", message),
                lasting_from: None,
                over_at,
            });
        }
        // An agent that exits after each job is also restarted with a backoff, and that is not a problem.
        let has_run = containers().any(|it| it["name"] == AGENT_CONTAINER && it["lastState"]["terminated"].is_object());
        let trouble = summary.trouble.as_ref().filter(|_| !has_run && !matches!(summary.phase, Phase::Ready { .. }))?;
        let lasting_from =
            summary.created.checked_add(TIME_TO_ADD_A_NODE).ok().filter(|_| summary.phase == Phase::Unscheduled);
        let problem = Problem::waiting("PodsCannotStart", format!("pod {}: {trouble}", summary.name));
        Some(Self { deployment, problem, lasting_from, over_at: None })
    }
}

/// The exit code of a container that fails repeatedly. It is also returned between two failures, so that the status
/// does not flap.
fn crash(container: &Value) -> Option<i64> {
    let state = &container["state"];
    let exit = state.get("terminated").unwrap_or(&container["lastState"]["terminated"]);
    let is_repeated = state["waiting"]["reason"] == "CrashLoopBackOff" || container["restartCount"].as_i64() >= Some(2);
    exit["exitCode"].as_i64().filter(|code| *code != 0 && is_repeated)
}

impl TroubledPods {
    /// A target is added to `targets` when the trouble of its pods changes.
    pub fn start(context: &Context, targets: &Queue) -> Self {
        let watch = context.watch(Kind::of::<Pod>()).labels(format!("{TARGET_LABEL},!{MANAGED_LABEL}"));
        let cache =
            Cache::start_filtered(watch, Trouble::of, |pod| target_of(pod).iter().map(Key::to_string).collect());
        let targets = targets.clone();
        cache
            .on_change(move |change| change.states().filter_map(target_of).for_each(|target| targets.add_bulk(target)));
        Self { cache }
    }

    pub fn of(&self, target: &Key, now: Timestamp) -> Troubles {
        let pods = self.cache.indexed(&target.to_string());
        summarize(pods.iter().filter_map(|pod| pod.view.as_ref()), now)
    }
}

/// The target of a pod that is in trouble. A target's Deployment has the target's name.
fn target_of(pod: &Cached<Option<Trouble>>) -> Option<Key> {
    Some(pod.meta.key.sibling(&pod.view.as_ref()?.deployment))
}

fn summarize<'a>(troubles: impl Iterator<Item = &'a Trouble>, now: Timestamp) -> Troubles {
    let current: Vec<_> = troubles.filter(|it| it.over_at.is_none_or(|over| now < over)).collect();
    let is_lasting = |trouble: &&&Trouble| trouble.lasting_from.is_none_or(|from| from <= now);
    let times = current.iter().flat_map(|it| it.lasting_from.into_iter().chain(it.over_at)).filter(|time| *time > now);
    Troubles {
        first: current.iter().find(is_lasting).or(current.first()).map(|it| it.problem.clone()),
        lasting: current.iter().filter(is_lasting).count(),
        changes_in: times.min().and_then(|time| now.duration_until(time).try_into().ok()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const START: &str = "2026-01-01T00:00:00Z";

    /// The reason, and whether it lasts, this many seconds after the pod was made.
    fn judged(node: Option<&str>, status: Value, seconds: i64) -> Option<(&'static str, bool)> {
        let metadata = json!({
            "name": "web-1-a", "generateName": "web-1-", "annotations": {"paddock/settings": ""}, "creationTimestamp": START,
        });
        let trouble = Trouble::of(&json!({"metadata": metadata, "spec": {"nodeName": node}, "status": status}));
        let troubles =
            summarize(trouble.iter(), START.parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds));
        Some((troubles.first?.reason, troubles.lasting == 1))
    }

    fn restarted(code: i32, state: Value) -> Value {
        let agent = json!({"name": "agent", "restartCount": 3, "state": state, "lastState": {"terminated": {"exitCode": code}}});
        json!({"phase": "Running", "containerStatuses": [agent]})
    }

    #[test]
    fn a_crash_loop_lasts_through_its_short_runs_and_a_clean_exit_is_none() {
        let (pausing, running) =
            (json!({"waiting": {"reason": "CrashLoopBackOff"}}), json!({"running": {"startedAt": START}}));
        assert_eq!(judged(Some("n"), restarted(1, pausing.clone()), 0), Some(("PodsFailing", true)));
        assert_eq!(judged(Some("n"), restarted(1, running.clone()), 59), Some(("PodsFailing", true)));
        assert_eq!(judged(Some("n"), restarted(1, running), 60), None);
        assert_eq!(judged(Some("n"), restarted(0, pausing), 0), None);
    }

    #[test]
    fn a_missing_image_lasts_at_once_and_a_missing_node_after_ten_minutes() {
        let no_image =
            json!({"containerStatuses": [{"name": "agent", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
        assert_eq!(judged(Some("n"), no_image, 0), Some(("PodsCannotStart", true)));
        let no_node = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]});
        assert_eq!([599, 600].map(|seconds| judged(None, no_node.clone(), seconds).unwrap().1), [false, true]);
    }
}
