//! The agents' Deployment: who sets its replicas, and how one that cdtarget-operator made is taken over.

use serde_json::{Value, json};

use super::pod;
use super::secrets::TOKEN_KEY;
use super::target::{Invalid, Labels, TARGET_LABEL, Target, given, label_value};
use crate::api::items;
use crate::runtime::{Kind, Marks, Meta, RESTARTED_AT, digest};

/// On the pod template; agents roll when it changes.
const SETTINGS: &str = "paddock/settings";
/// The count that we last set where KEDA sets none, or `HELD`.
const REPLICAS: &str = "paddock/replicas";
const HELD: &str = "held";
/// A digest of the pod apart from the default image, then the default image that went with it.
const DEFAULT_IMAGE: &str = "paddock/default-image";
/// Present while pods without our label may exist.
const TAKEOVER: &str = "paddock/takeover";
/// Present once the Builtin scaler has begun to disable its agents, which only new pods undo.
pub const RETIRING: &str = "paddock/retiring";

/// What the planner reads of a live Deployment.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub selector: Marks,
    pub replicas: i32,
    pub ready: i32,
    /// Why pods cannot be created, if they can't.
    pub failure: Option<String>,
    pub stage: Stage,
    pub is_retiring: bool,
    pub settings: Option<String>,
    pub token_secret: Option<String>,
    replicas_note: Option<String>,
    image_note: Option<String>,
    restarted_at: Option<String>,
}

/// A takeover must not cut jobs short, but the old pods have 30 s to stop and that cannot be changed. So
/// the rollout starts paused, we delete those pods ourselves with a long grace period, and then it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// Its pods do not get our label.
    Unlabelled,
    Paused,
    Rolling,
    /// It starts no more old pods, but some may still be finishing.
    Rolled,
    #[default]
    Ours,
}

impl Live {
    pub fn of(deployment: &Value) -> Self {
        let (meta, spec, status) = (Meta::of(deployment), &deployment["spec"], &deployment["status"]);
        let count = |value: &Value| value.as_i64().and_then(|count| count.try_into().ok()).unwrap_or(0);
        let is_all = |field: &str| count(&status[field]) == count(&spec["replicas"]);
        // No controller has seen it if it has no status, so it has no old pods to replace.
        let is_rolled = status["observedGeneration"]
            .as_i64()
            .is_none_or(|seen| seen >= meta.generation && is_all("replicas") && is_all("updatedReplicas"));
        let stage = match meta.annotation(TAKEOVER) {
            _ if spec["template"]["metadata"]["labels"][TARGET_LABEL] != label_value(&meta.key.name) => {
                Stage::Unlabelled
            }
            None => Stage::Ours,
            Some(_) if spec["paused"] == true => Stage::Paused,
            Some(_) if is_rolled => Stage::Rolled,
            Some(_) => Stage::Rolling,
        };
        let failure = items(&status["conditions"]).find(|it| it["type"] == "ReplicaFailure");
        let variables = items(&spec["template"]["spec"]["containers"][0]["env"]);
        let token = variables.rev().find(|variable| variable["name"] == TOKEN_KEY);
        Self {
            token_secret: token.and_then(|it| it["valueFrom"]["secretKeyRef"]["name"].as_str()).map(String::from),
            selector: Marks::of(&spec["selector"]["matchLabels"]),
            replicas: count(&spec["replicas"]),
            ready: count(&status["readyReplicas"]),
            failure: failure.and_then(|condition| condition["message"].as_str()).map(String::from),
            stage,
            is_retiring: meta.annotation(RETIRING).is_some(),
            settings: spec["template"]["metadata"]["annotations"][SETTINGS].as_str().map(String::from),
            replicas_note: meta.annotation(REPLICAS).map(String::from),
            image_note: meta.annotation(DEFAULT_IMAGE).map(String::from),
            restarted_at: spec["template"]["metadata"]["annotations"][RESTARTED_AT].as_str().map(String::from),
        }
    }

    pub fn is_held(&self) -> bool {
        self.replicas_note.as_deref() == Some(HELD)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    /// No agent may start.
    Held,
    Keda,
    /// Nothing scales it. The count is set when it changes, so `kubectl scale` works in between.
    Fixed(i32),
}

#[derive(Debug)]
pub struct Wanted {
    pub object: Value,
    /// The live Deployment must go first, as when its selector is to change. The policies hold both sets of pods.
    pub replaces_live: bool,
}

/// `old_selector` is given while pods without our label may exist.
pub fn plan(
    target: Target,
    default_image: &str,
    settings: &str,
    sizing: Sizing,
    live: Option<&Live>,
    old_selector: Option<&Labels>,
) -> Result<Wanted, Invalid> {
    // An upgrade of paddock brings a new default image, and must restart no agent. So the new one waits
    // until the agents roll for some other reason.
    let restarted_at = live.and_then(|it| it.restarted_at.as_ref());
    let rest = match given(&target.spec.agent_image) {
        Some(_) => None,
        None => Some(digest(json!([pod::template(target, "")?, settings, restarted_at]).to_string())),
    };
    let noted = live.and_then(|live| live.image_note.as_deref()?.strip_prefix(rest.as_ref()?)?.strip_prefix(' '));
    let image = noted.unwrap_or(default_image);
    let mut template = pod::template(target, image)?;
    let is_current = |selector: &&Labels| {
        selector.iter().filter(|(key, _)| *key != TARGET_LABEL).eq(&target.spec.additional_selector)
    };
    let live_selector = live.map(|live| live.selector.to_map());
    let kept = old_selector.or(live_selector.as_ref().filter(is_current));
    let selector =
        kept.cloned().unwrap_or_else(|| target.team_labels().into_iter().chain(target.own_label()).collect());
    for (key, value) in &selector {
        template["metadata"]["labels"][key] = json!(value);
    }
    template["metadata"]["annotations"][SETTINGS] = json!(settings);

    let mut object = target.object(&Kind::DEPLOYMENT, target.key);
    object["spec"] = json!({"selector": {"matchLabels": selector}});
    object["spec"]["template"] = template;
    if let Some(rest) = rest {
        object["metadata"]["annotations"][DEFAULT_IMAGE] = json!(format!("{rest} {image}"));
    }
    if old_selector.is_some() {
        object["metadata"]["annotations"][TAKEOVER] = json!("pods without paddock's label may exist");
        // The old ReplicaSet replaces the pods that we end. Those must go before they can take a job.
        object["spec"]["strategy"] = json!({"rollingUpdate": {"maxUnavailable": "100%"}});
    }
    if live.is_some_and(|live| live.stage == Stage::Unlabelled) {
        object["spec"]["paused"] = json!(true);
    }
    // Deleting the Deployment would give cdtarget-operator's pods only 30 s, so that waits until they are gone.
    let is_retiring = live.is_some_and(|live| live.is_retiring);
    if is_retiring && old_selector.is_some() {
        object["metadata"]["annotations"][RETIRING] = json!("true");
    }
    let replaces_live = live.is_some() && (kept.is_none() || (is_retiring && old_selector.is_none()));
    let (replicas, note) = replicas(sizing, live);
    if let Some(replicas) = replicas.or(live.filter(|_| replaces_live).map(|live| live.replicas)) {
        object["spec"]["replicas"] = json!(replicas);
    }
    if let Some(note) = note {
        object["metadata"]["annotations"][REPLICAS] = json!(note);
    }
    Ok(Wanted { object, replaces_live })
}

/// The count to set, if it is ours to set now, and the note to leave.
fn replicas(sizing: Sizing, live: Option<&Live>) -> (Option<i32>, Option<String>) {
    match sizing {
        Sizing::Held => (Some(0), Some(HELD.into())),
        // One agent must register before Azure DevOps queues jobs for KEDA to count.
        Sizing::Keda => (live.is_some_and(Live::is_held).then_some(1), None),
        Sizing::Fixed(count) => {
            let set = match live.map(|live| (live, live.replicas_note.as_deref())) {
                Some((live, None)) => Some(count.max(live.replicas)),
                Some((_, Some(note))) if note == count.to_string() => None,
                _ => Some(count),
            };
            (set, Some(count.to_string()))
        }
    }
}

/// Whether `pod` came from the Deployment with this name, which may itself be gone.
pub fn made(deployment: &str, pod: &Meta) -> bool {
    /// A ReplicaSet's name is cut to fit its hash.
    const STEM_LIMIT: usize = 240;
    let replica_set = pod.controller.as_ref().filter(|owner| owner.kind == "ReplicaSet");
    let stem = replica_set.and_then(|owner| Some(owner.name.rsplit_once('-')?.0));
    stem.is_some_and(|stem| stem == deployment || (stem.len() >= STEM_LIMIT && deployment.starts_with(stem)))
}
