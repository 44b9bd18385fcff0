//! A set of bare pods that belong to one resource.
//!
//! The caller decides how many pods it wants and which to delete, and `StartBackoff` tells it when to wait. A `PodSet`
//! ensures that no pod is created or deleted twice, and that creation starts slowly. Its in-memory state only saves
//! work: the cache is filled before anything is decided, so a restart repeats nothing.

mod backoff;
mod literal;
mod pod;

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

pub use self::backoff::{Creation, StartBackoff};
pub use self::literal::{from_literal, literal};
pub use self::pod::{Phase, PodSummary, REVISION, least_useful};
use super::{ApiError, Cache, Cached, Client, InUse, Key, Meta};
use crate::api::size::Size;

/// How many random characters end a pod's name.
pub const SUFFIX_LENGTH: usize = 6;
const MOST_IN_FLIGHT: usize = 32;
/// The limit on the total weight of the pods that one namespace is creating at once, so that large pods are created a
/// few at a time.
const WEIGHT_IN_FLIGHT: usize = 16_000;
/// A large change is made in several passes, so that a new spec or another waiting resource gets a turn.
const MOST_PER_PASS: usize = 500;

/// All the pods of one controller, each cached as a `T`.
pub struct ControlledPods<T> {
    pub cache: Cache<T>,
    client: Client,
    /// Limits the memory that one tenant's pods use in the cache.
    most_per_namespace: usize,
    /// By namespace, what is left of `WEIGHT_IN_FLIGHT`.
    budgets: InUse<String, Semaphore>,
}

pub struct PodSet<T = PodSummary> {
    pods: Arc<ControlledPods<T>>,
    namespace: String,
    /// Names whose create got no clear answer. They are reused, so that a late success does not cause a duplicate pod.
    unanswered: Vec<String>,
    /// By UID, the revision of each pod whose revision annotation was removed by admission. After a restart, such a pod
    /// counts as outdated and is replaced once.
    unmarked: Mutex<HashMap<String, String>>,
    /// How many creates the next pass starts with. Above 1 when the last pass went well and left more to create.
    first_window: usize,
    /// The revision to which `first_window` applies.
    revision: String,
}

/// Why one pod was not created.
enum CreateError {
    Refused(String),
    /// The request got no clear answer, so the pod may exist after all.
    Unanswered(ApiError),
}

/// Copies of one pod to create.
#[derive(Clone, Copy)]
pub struct NewPods<'a> {
    /// As JSON text. It needs no name or namespace.
    pub template: &'a str,
    /// The template's labels that a pod must not run without, such as those that the watch selects.
    pub required_labels: &'a [String],
    pub revision: &'a str,
    /// Each name is this and random characters.
    pub name_prefix: &'a str,
    pub count: usize,
}

/// How a pod is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// With its own grace period.
    Graceful,
    /// Like `Graceful`, but only if the pod has not changed: a pod that we saw as unready may be serving by now.
    GracefulIfUnchanged,
    /// At once, because it is known to have nothing to finish.
    Immediate,
}

impl<T> ControlledPods<T> {
    pub fn new(client: &Client, cache: Cache<T>, most_per_namespace: usize) -> Arc<Self> {
        Arc::new(Self { cache, client: client.clone(), most_per_namespace, budgets: InUse::default() })
    }
}

impl From<ApiError> for CreateError {
    fn from(error: ApiError) -> Self {
        match error.is_refusal() {
            true => Self::Refused(error.message),
            false => Self::Unanswered(error),
        }
    }
}

impl<T: AsRef<PodSummary> + Send + Sync + 'static> PodSet<T> {
    pub fn new(pods: &Arc<ControlledPods<T>>, namespace: &str) -> Self {
        Self {
            pods: pods.clone(),
            namespace: namespace.to_owned(),
            unanswered: Vec::new(),
            unmarked: Mutex::default(),
            first_window: 1,
            revision: String::new(),
        }
    }

    /// The set's `members`, as they are after our own writes.
    pub fn observe(&mut self, members: &[Arc<Cached<T>>]) -> Vec<PodSummary> {
        let unmarked = self.unmarked.get_mut();
        let mut earlier = std::mem::take(unmarked);
        let summarize = |member: &Arc<Cached<T>>| {
            let mut pod = member.view.as_ref().clone();
            if member.is_deleting() {
                pod.gone_by.get_or_insert(Timestamp::MAX);
            }
            if let Some(revision) = earlier.remove(&pod.uid) {
                pod.revision = Some(revision.clone());
                unmarked.insert(pod.uid.clone(), revision);
            }
            pod
        };
        let pods: Vec<_> = members.iter().map(summarize).collect();
        self.unanswered.retain(|name| pods.iter().all(|pod| pod.name != *name));
        pods
    }

    /// Starts with one create, and raises the concurrency by one after each success. So a pod that the API server
    /// refuses costs one request. A refusal ends the pass, but is not an error.
    pub async fn create(&mut self, pods: NewPods<'_>) -> Result<Creation, ApiError> {
        let NewPods { name_prefix: prefix, count, .. } = pods;
        self.set_revision(pods.revision);
        let window = std::mem::replace(&mut self.first_window, 1);
        if count == 0 {
            return Ok(Creation::Accepted);
        }
        let room = match self.room() {
            Ok(room) => room,
            Err(refusal) => return Ok(refusal),
        };
        let wanted = count.min(MOST_PER_PASS);
        let reused = self.unanswered.split_off(self.unanswered.len().saturating_sub(wanted.min(room)));
        let fresh = std::iter::repeat_with(|| random_name(prefix));
        let names: Vec<_> = reused.iter().cloned().chain(fresh).take(wanted.min(room)).collect();
        let (errors, tried) = self.create_all(pods, &names, window).await;
        self.unanswered.extend(reused.into_iter().skip(tried));

        let (mut refusal, mut failure) = (None, None);
        for (name, error) in errors {
            match error {
                CreateError::Refused(cause) => refusal = Some(without_name(&cause, name, prefix)),
                CreateError::Unanswered(error) => {
                    self.unanswered.push(name.clone());
                    failure = Some(error);
                }
            }
        }
        if let Some(cause) = refusal {
            return Ok(Creation::Refused(cause));
        }
        failure.map_or(Ok(()), Err)?;
        if tried < wanted
            && let Err(refusal) = self.room()
        {
            return Ok(refusal);
        }
        if count > MOST_PER_PASS {
            self.first_window = MOST_IN_FLIGHT;
        }
        Ok(Creation::Accepted)
    }

    /// Creates one of `pods`, under a name from `random_name` that the caller had to know beforehand.
    pub async fn create_named(&mut self, pods: NewPods<'_>, name: &str) -> Result<Creation, ApiError> {
        self.set_revision(pods.revision);
        if let Err(refusal) = self.room() {
            return Ok(refusal);
        }
        match self.create_one(pods, name).await {
            Ok(()) => Ok(Creation::Accepted),
            Err(CreateError::Refused(cause)) => Ok(Creation::Refused(without_name(&cause, name, pods.name_prefix))),
            Err(CreateError::Unanswered(error)) => Err(error),
        }
    }

    /// Returns whether all of `pods` are now being deleted.
    pub async fn delete(&self, pods: &[&PodSummary], deletion: Deletion) -> Result<bool, ApiError> {
        let deletions: Vec<_> = pods.iter().take(MOST_PER_PASS).map(|pod| self.delete_one(pod, deletion)).collect();
        let results: Vec<_> = futures::stream::iter(deletions).buffered(MOST_IN_FLIGHT).collect().await;
        let mut all = Ok(pods.len() <= MOST_PER_PASS);
        for result in results {
            match result {
                Ok(()) => {}
                Err(error) if error.is_conflict() => all = all.map(|_| false),
                Err(error) => all = Err(error),
            }
        }
        all
    }

    fn set_revision(&mut self, revision: &str) {
        if self.revision != revision {
            (self.revision, self.first_window) = (revision.to_owned(), 1);
        }
    }

    /// How many more pods the namespace may have, or the refusal if that is none.
    fn room(&self) -> Result<usize, Creation> {
        let limit = self.pods.most_per_namespace;
        match limit.saturating_sub(self.pods.cache.count_in(&self.namespace)) {
            0 => Err(Creation::Refused(format!("the namespace has {limit} such pods, which is paddock's limit"))),
            room => Ok(room),
        }
    }

    /// Starts with up to `window` concurrent creates, and starts no more after a failure or once the namespace is full.
    /// Returns the failures, and how many of `names` were tried.
    async fn create_all<'a>(
        &self,
        pods: NewPods<'_>,
        names: &'a [String],
        mut window: usize,
    ) -> (Vec<(&'a String, CreateError)>, usize) {
        let budget = &self.pods.budgets.get_or(self.namespace.clone(), || Semaphore::new(WEIGHT_IN_FLIGHT));
        let weight = Size::of(pods.template).weight().clamp(WEIGHT_IN_FLIGHT / MOST_IN_FLIGHT, WEIGHT_IN_FLIGHT);
        let (mut waiting, mut running, mut errors) = (names.iter(), FuturesUnordered::new(), Vec::new());
        loop {
            let tried = names.len() - waiting.len();
            // Other sets fill the same namespace. Counting its pods is too slow to do for each create.
            let is_full = tried.is_multiple_of(MOST_IN_FLIGHT) && self.room().is_err();
            if errors.is_empty()
                && !is_full
                && running.len() < window.min(WEIGHT_IN_FLIGHT / weight)
                && let Some(name) = waiting.next()
            {
                running.push(async move {
                    let _turn = budget.acquire_many(weight as u32).await;
                    self.create_one(pods, name).await.map_err(|error| (name, error))
                });
                continue;
            }
            match running.next().await {
                Some(Ok(())) => window += 1,
                Some(Err(error)) => errors.push(error),
                None => return (errors, tried),
            }
        }
    }

    async fn create_one(&self, pods: NewPods<'_>, name: &str) -> Result<(), CreateError> {
        let (client, kind) = (&self.pods.client, self.pods.cache.kind());
        let mut pod: Value = serde_json::from_str(pods.template).map_err(|it| CreateError::Refused(it.to_string()))?;
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
        (pod["metadata"]["namespace"], pod["metadata"]["name"]) = (self.namespace.as_str().into(), name.into());
        pod["metadata"]["annotations"][REVISION] = self.revision.as_str().into();
        let created = match client.create_strictly(kind, &pod).await {
            // An earlier try got through after all, or the name is taken and the next pass picks another.
            Err(error) if error.is_conflict() => match client.get(kind, &Key::of(&pod)).await? {
                Some(found) if found["metadata"]["ownerReferences"] == pod["metadata"]["ownerReferences"] => found,
                Some(_) => return Ok(()),
                None => return Err(error.into()),
            },
            other => other?,
        };
        tracing::debug!("created Pod {}/{name}", self.namespace);
        let required = pods.required_labels.iter().map(|key| (key.clone(), pod["metadata"]["labels"][key].clone()));
        let created = self.with_labels(created, required.collect()).await?;
        if created["metadata"]["annotations"][REVISION] != self.revision {
            self.unmarked.lock().insert(Meta::of(&created).uid, self.revision.clone());
        }
        self.pods.cache.record(&created);
        Ok(())
    }

    /// Restores the `labels` that admission removed from a `created` pod, or deletes the pod if that fails. Without
    /// them our watches would not see the pod, so each pass would create another.
    async fn with_labels(&self, created: Value, labels: Map<String, Value>) -> Result<Value, CreateError> {
        let (client, kind) = (&self.pods.client, self.pods.cache.kind());
        let lost = |pod: &Value| labels.keys().find(|key| pod["metadata"]["labels"][key] != labels[*key]);
        let Some(key) = lost(&created) else { return Ok(created) };
        let meta = Meta::of(&created);
        match client.merge_patch(kind, &meta.key, &json!({"metadata": {"uid": meta.uid, "labels": labels}})).await {
            Ok(patched) if lost(&patched).is_none() => return Ok(patched),
            Ok(_) => {}
            Err(error) => tracing::warn!("{error}"),
        }
        client.delete(kind, &meta).await?;
        let cause = format!("an admission webhook removes the label {key} from the pods; make it keep that label");
        Err(CreateError::Refused(cause))
    }

    async fn delete_one(&self, pod: &PodSummary, deletion: Deletion) -> Result<(), ApiError> {
        let resource_version = (deletion == Deletion::GracefulIfUnchanged).then(|| pod.resource_version.clone());
        let options = DeleteParams {
            preconditions: Some(Preconditions { uid: Some(pod.uid.clone()), resource_version }),
            // Zero would drop the object while its containers still run.
            grace_period_seconds: (deletion == Deletion::Immediate).then_some(1),
            ..DeleteParams::default()
        };
        let key = Key::new(&self.namespace, &pod.name);
        self.pods.client.delete_with(self.pods.cache.kind(), &key, &json!(options)).await?;
        self.pods.cache.note_deletion(&key, &pod.uid);
        tracing::debug!("deleted Pod {}/{}", self.namespace, pod.name);
        Ok(())
    }
}

pub fn random_name(prefix: &str) -> String {
    // No vowels, so no words.
    const CHARACTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let random = || char::from(CHARACTERS[fastrand::usize(..CHARACTERS.len())]);
    prefix.chars().chain(std::iter::repeat_with(random).take(SUFFIX_LENGTH)).collect()
}

/// Without the random name, the cause of a refusal stays the same from one try to the next.
fn without_name(cause: &str, name: &str, prefix: &str) -> String {
    cause.replace(name, &format!("{prefix}*"))
}
