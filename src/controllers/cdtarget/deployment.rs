//! The agents' Deployment under the Keda scaler: who sets its replicas, and when its pods roll.
//!
//! A few annotations on it say what we did last. `Live::of` reads them, and `plan` writes them.

use std::fmt;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::pod::{self, Format, Lifetime, PodTemplate};
use super::secrets::TOKEN_KEY;
use super::target::{Labels, REGISTER_CONTAINER, TARGET_LABEL};
use crate::api::stored_form::RESTARTED_AT;
use crate::api::{condition, items};
use crate::runtime::{Manifest, StringMap, digest};

/// On the pod template: a digest of the agents' ConfigMap and Secrets, so that agents roll when those change.
pub const SETTINGS: &str = "paddock/settings";
/// A `Replicas` other than `ByKeda`.
const REPLICAS: &str = "paddock/replicas";
/// A `PinnedImage`.
const DEFAULT_IMAGE: &str = "paddock/default-image";
/// A `PodFormat`.
const POD_FORMAT: &str = "paddock/pod-format";
/// Present once the Builtin scaler has begun to disable the Deployment's agents. Only new pods can undo that.
pub const RETIRING: &str = "paddock/retiring";

/// Who decides how many agents run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replicas {
    /// No agent may start.
    Held,
    ByKeda,
    /// Nothing scales the Deployment. The count is written only when it changes, so `kubectl scale` works in between.
    Fixed(i32),
}

/// An upgrade of paddock brings a new default image, but must not restart any agent. So the old image is kept until
/// something else in the pod changes.
#[derive(Clone, Debug, PartialEq)]
struct PinnedImage {
    /// A digest of the pod apart from its image.
    rest_of_pod: String,
    image: String,
}

/// The `Format` of the Deployment's pods. It stays `Original` until they roll for another reason.
#[derive(Clone, Debug, PartialEq)]
enum PodFormat {
    /// With a digest of the pod, unless release 0.1.0 wrote it.
    Original(Option<String>),
    Current,
}

/// What the planner reads of a live Deployment.
#[derive(Clone, Debug)]
pub struct Live {
    pub selector: StringMap,
    /// The value of `TARGET_LABEL` in its pod template.
    pub target_label: Option<String>,
    pub replicas: i32,
    pub ready: i32,
    /// How many pods have its present template, and how many ready ones do not count as available yet.
    pub updated: i32,
    pub not_yet_available: i32,
    pub has_min_ready_seconds: bool,
    /// Why pods cannot be created, if they can't.
    pub failure: Option<String>,
    pub is_paused: bool,
    /// The Deployment starts no more pods from an earlier template.
    pub is_rolled_out: bool,
    pub is_retiring: bool,
    pub settings: Option<String>,
    pub token_secret: Option<String>,
    /// An init container registers its agents, as under a workload identity.
    pub registers_apart: bool,
    last_planned: Replicas,
    pinned_image: Option<PinnedImage>,
    pod_format: PodFormat,
    restarted_at: Option<String>,
}

pub struct Wanted {
    /// Without its pod template.
    pub deployment: Deployment,
    pub template: PodTemplate,
    /// The pods' image if the spec names none. It may be the default of an earlier release.
    pub default_image: String,
    pub replicas: Replicas,
    /// The live Deployment must be deleted first, for example to change its selector. The policies cover both sets of
    /// pods.
    pub replaces_live: bool,
}

impl Replicas {
    fn from_annotation(text: Option<&str>) -> Self {
        match text {
            Some("held") => Self::Held,
            _ => text.and_then(|count| count.parse().ok()).map_or(Self::ByKeda, Self::Fixed),
        }
    }

    fn annotation(self) -> Option<String> {
        match self {
            Self::Held => Some("held".into()),
            Self::ByKeda => None,
            Self::Fixed(count) => Some(count.to_string()),
        }
    }

    /// The count to set, if it is ours to set now.
    fn count(self, live: Option<&Live>) -> Option<i32> {
        match (self, live.map(|live| live.last_planned)) {
            (Self::Held, _) => Some(0),
            // One agent must register before Azure DevOps queues jobs for KEDA to count.
            (Self::ByKeda, Some(Self::Held)) => Some(1),
            (Self::ByKeda, _) => None,
            (Self::Fixed(count), Some(Self::ByKeda)) => live.map(|live| count.max(live.replicas)),
            (Self::Fixed(count), last) => (last != Some(self)).then_some(count),
        }
    }
}

impl PinnedImage {
    fn parse(text: &str) -> Option<Self> {
        let (rest_of_pod, image) = text.split_once(' ')?;
        Some(Self { rest_of_pod: rest_of_pod.to_owned(), image: image.to_owned() })
    }
}

impl fmt::Display for PinnedImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.rest_of_pod, self.image)
    }
}

impl PodFormat {
    fn from_annotation(text: Option<&str>) -> Self {
        match text {
            Some("2") => Self::Current,
            _ => Self::Original(text.and_then(|text| text.strip_prefix("1 ")).map(String::from)),
        }
    }

    fn annotation(&self) -> String {
        match self {
            Self::Original(digest) => format!("1 {}", digest.as_deref().unwrap_or_default()),
            Self::Current => "2".into(),
        }
    }

    /// `rest_of_pod` is a digest of the pod that is wanted now.
    fn next(live: Option<&Live>, rest_of_pod: &str, settings: &str) -> Self {
        // If the settings have changed, the pods roll anyway. If all pods are refused, there are none to keep running.
        let running = live
            .filter(|live| live.settings.as_deref() == Some(settings) && (live.failure.is_none() || live.ready > 0));
        match running.map(|live| &live.pod_format) {
            Some(Self::Original(digest)) if digest.as_ref().is_none_or(|it| it == rest_of_pod) => {
                Self::Original(Some(rest_of_pod.to_owned()))
            }
            _ => Self::Current,
        }
    }
}

impl Live {
    pub fn of(deployment: &Value) -> Self {
        let (metadata, spec, status) = (&deployment["metadata"], &deployment["spec"], &deployment["status"]);
        let (annotation, template) = (|key: &str| metadata["annotations"][key].as_str(), &spec["template"]);
        let text = |value: &Value| value.as_str().map(String::from);
        let count = |value: &Value| value.as_i64().and_then(|count| count.try_into().ok()).unwrap_or(0);
        let is_all = |field: &str| count(&status[field]) == count(&spec["replicas"]);
        let is_seen = |seen: i64| Some(seen) >= metadata["generation"].as_i64();
        let failure = condition(status, "ReplicaFailure");
        let token =
            items(&template["spec"]["containers"][0]["env"]).rev().find(|variable| variable["name"] == TOKEN_KEY);
        Self {
            selector: StringMap::of(&spec["selector"]["matchLabels"]),
            target_label: text(&template["metadata"]["labels"][TARGET_LABEL]),
            replicas: count(&spec["replicas"]),
            ready: count(&status["readyReplicas"]),
            updated: count(&status["updatedReplicas"]),
            not_yet_available: count(&status["readyReplicas"]) - count(&status["availableReplicas"]),
            has_min_ready_seconds: count(&spec["minReadySeconds"]) > 0,
            failure: failure.and_then(|condition| text(&condition["message"])),
            is_paused: spec["paused"] == true,
            // No controller has seen it if it has no status, so it has no old pods to replace.
            is_rolled_out: status["observedGeneration"]
                .as_i64()
                .is_none_or(|seen| is_seen(seen) && is_all("replicas") && is_all("updatedReplicas")),
            is_retiring: annotation(RETIRING).is_some(),
            settings: text(&template["metadata"]["annotations"][SETTINGS]),
            token_secret: token.and_then(|variable| text(&variable["valueFrom"]["secretKeyRef"]["name"])),
            registers_apart: items(&template["spec"]["initContainers"]).any(|it| it["name"] == REGISTER_CONTAINER),
            last_planned: Replicas::from_annotation(annotation(REPLICAS)),
            pinned_image: annotation(DEFAULT_IMAGE).and_then(PinnedImage::parse),
            pod_format: PodFormat::from_annotation(annotation(POD_FORMAT)),
            restarted_at: text(&template["metadata"]["annotations"][RESTARTED_AT]),
        }
    }

    pub fn is_held(&self) -> bool {
        self.last_planned == Replicas::Held
    }
}

impl Wanted {
    pub fn spec_mut(&mut self) -> &mut DeploymentSpec {
        self.deployment.spec.get_or_insert_default()
    }

    /// Sets `labels` as the selector, and adds them to the pods.
    pub fn select(&mut self, labels: Labels) {
        self.template.add_labels(&labels);
        self.spec_mut().selector = LabelSelector { match_labels: Some(labels), match_expressions: None };
    }

    /// Keeps the Deployment to at most `most` pods, even during a rollout or after someone has scaled it.
    pub fn keep_within(&mut self, most: i32, live: Option<&Live>) {
        let spec = self.spec_mut();
        if spec.replicas.or(live.map(|live| live.replicas)).is_some_and(|count| count > most) {
            spec.replicas = Some(most);
        }
        let no_surge = RollingUpdateDeployment { max_surge: Some(IntOrString::Int(0)), max_unavailable: None };
        spec.strategy = Some(DeploymentStrategy { rolling_update: Some(no_surge), type_: None });
    }

    pub fn into_manifest(self) -> Manifest<Deployment> {
        Manifest::from(self.deployment).with_spec_field("template", self.template.into_json())
    }
}

pub fn plan(inputs: pod::Inputs, replicas: Replicas, live: Option<&Live>) -> Wanted {
    let target = inputs.target;
    let rest_of_pod = rest_of_pod(inputs, live);
    let pod_format = PodFormat::next(live, &rest_of_pod, inputs.settings);
    let format = if pod_format == PodFormat::Current { Format::Current } else { Format::Original };
    let pinned = inputs.spec.image.is_none().then(|| {
        let kept = live.and_then(|live| live.pinned_image.clone()).filter(|pinned| pinned.rest_of_pod == rest_of_pod);
        kept.unwrap_or_else(|| PinnedImage { rest_of_pod, image: inputs.default_image.to_owned() })
    });
    let default_image = pinned.as_ref().map_or(inputs.default_image, |pinned| &pinned.image);
    let mut template = pod::template(pod::Inputs { default_image, format, ..inputs }, Lifetime::Reused);
    template.annotate(SETTINGS, inputs.settings);

    // A selector cannot be changed, so one that lacks only our own label is kept.
    let is_current = |selector: &Labels| selector.iter().filter(|(key, _)| *key != TARGET_LABEL).eq(&target.labels);
    let kept_selector = live.map(|live| live.selector.to_map()).filter(is_current);
    let replaced = live.filter(|live| kept_selector.is_none() || live.is_retiring);

    let mut deployment = Deployment { metadata: target.metadata(target.key()), ..Deployment::default() };
    let notes = [
        (DEFAULT_IMAGE, pinned.as_ref().map(PinnedImage::to_string)),
        (REPLICAS, replicas.annotation()),
        (POD_FORMAT, Some(pod_format.annotation())),
    ];
    for (key, value) in notes.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        deployment.annotations_mut().insert(key.to_owned(), value);
    }
    let default_image = default_image.to_owned();
    let mut wanted = Wanted { deployment, template, default_image, replicas, replaces_live: replaced.is_some() };
    wanted.spec_mut().replicas = replicas.count(live).or(replaced.map(|live| live.replicas));
    wanted.select(kept_selector.unwrap_or_else(|| target.pod_labels()));
    wanted
}

/// A digest that changes only when the team rolls its pods.
fn rest_of_pod(inputs: pod::Inputs, live: Option<&Live>) -> String {
    let without_image = pod::template(inputs.for_digest(), Lifetime::Reused).into_json();
    let restarted_at = live.and_then(|live| live.restarted_at.as_deref());
    digest(Value::Array(vec![without_image, json!(inputs.settings), json!(restarted_at)]).to_string())
}
