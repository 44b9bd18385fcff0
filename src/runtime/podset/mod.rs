//! A set of bare pods that belong to one resource.
//!
//! The caller decides how many it wants and which go, and `StartBackoff` tells it when to hold off. A `PodSet` sees to
//! it that no pod is created or deleted twice, and that creation starts slowly. What it remembers only saves work:
//! the cache is filled before anything is decided, so a restart repeats nothing.

mod backoff;
mod literal;
mod pod;

use std::collections::HashSet;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

pub use self::backoff::{Creation, StartBackoff};
pub use self::literal::literal;
pub use self::pod::{Phase, PodSummary, REVISION, least_useful};
use super::{ApiError, Cache, Cached, Client, Key};

/// How many random characters end a pod's name.
pub const SUFFIX_LENGTH: usize = 6;
const MOST_IN_FLIGHT: usize = 32;
/// A large change is made in several passes, so that a new spec or a waiting neighbour gets a turn.
const MOST_PER_PASS: usize = 250;

pub struct PodSet {
    client: Client,
    cache: Cache<PodSummary>,
    namespace: String,
    /// UIDs that we deleted and that the cache still holds.
    deleted: HashSet<String>,
    /// Names whose create got no clear answer. They are used again, so that a late success makes no twin.
    unanswered: Vec<String>,
    /// Above 1 when the last pass went well and left more to create.
    first_batch: usize,
    /// The revision that `first_batch` was earned with.
    revision: String,
}

/// Copies of one pod to create.
pub struct NewPods<'a> {
    /// It needs no name or namespace.
    pub template: &'a Value,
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
    /// The same, but only if it is still as we saw it: one that we took for unready may be serving by now.
    GracefulIfUnchanged,
    /// At once, because it is known to have nothing to finish.
    Immediate,
}

impl PodSet {
    pub fn new(client: &Client, cache: &Cache<PodSummary>, namespace: &str) -> Self {
        Self {
            client: client.clone(),
            cache: cache.clone(),
            namespace: namespace.to_owned(),
            deleted: HashSet::new(),
            unanswered: Vec::new(),
            first_batch: 1,
            revision: String::new(),
        }
    }

    /// The set's `members`, as they are after our own writes.
    pub fn observe<'a>(&mut self, members: impl IntoIterator<Item = &'a Cached<PodSummary>>) -> Vec<PodSummary> {
        let mut pods: Vec<_> = members.into_iter().map(|member| member.view.clone()).collect();
        let deleted = std::mem::take(&mut self.deleted);
        for pod in pods.iter_mut().filter(|pod| deleted.contains(&pod.uid)) {
            pod.gone_by.get_or_insert(Timestamp::MAX);
            self.deleted.insert(pod.uid.clone());
        }
        self.unanswered.retain(|name| pods.iter().all(|pod| pod.name != *name));
        pods
    }

    /// Creates pods in batches of 1, 2, 4 and so on. A refusal is not an error: it ends the pass.
    pub async fn create(&mut self, pods: NewPods<'_>) -> Result<Creation, ApiError> {
        let NewPods { template: pod, revision, name_prefix: prefix, count } = pods;
        if self.revision != revision {
            (self.revision, self.first_batch) = (revision.to_owned(), 1);
        }
        let (mut left, mut batch) = (count.min(MOST_PER_PASS), std::mem::replace(&mut self.first_batch, 1));
        while left > 0 {
            let names: Vec<_> = (0..batch.min(left)).map(|_| self.next_name(prefix)).collect();
            let errors = self.create_batch(pod, &names).await;
            (left, batch) = (left - names.len(), MOST_PER_PASS.min(batch * 2));
            let (mut refusal, mut failure) = (None, None);
            for (name, error) in errors {
                if matches!(error.code, Some(400 | 403 | 404 | 413 | 422)) {
                    // Without the random name the cause stays the same from one try to the next.
                    refusal = Some(error.message.replace(name, &format!("{prefix}*")));
                } else {
                    self.unanswered.push(name.clone());
                    failure = Some(error);
                }
            }
            if let Some(cause) = refusal {
                return Ok(Creation::Refused(cause));
            }
            failure.map_or(Ok(()), Err)?;
        }
        if count > MOST_PER_PASS {
            self.first_batch = batch;
        }
        Ok(Creation::Accepted)
    }

    /// Returns whether all of `pods` are on their way out.
    pub async fn delete(&mut self, pods: &[&PodSummary], deletion: Deletion) -> Result<bool, ApiError> {
        let deletions: Vec<_> = pods.iter().take(MOST_PER_PASS).map(|pod| self.delete_one(pod, deletion)).collect();
        let results: Vec<_> = futures::stream::iter(deletions).buffered(MOST_IN_FLIGHT).collect().await;
        let mut all = Ok(pods.len() <= MOST_PER_PASS);
        for (pod, result) in pods.iter().zip(results) {
            match result {
                Ok(()) => drop(self.deleted.insert(pod.uid.clone())),
                Err(error) if error.is_conflict() => all = all.map(|_| false),
                Err(error) => all = Err(error),
            }
        }
        all
    }

    fn next_name(&mut self, prefix: &str) -> String {
        // No vowels, so no words.
        const CHARACTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let random = || char::from(CHARACTERS[fastrand::usize(..CHARACTERS.len())]);
        self.unanswered
            .pop()
            .unwrap_or_else(|| prefix.chars().chain(std::iter::repeat_with(random).take(SUFFIX_LENGTH)).collect())
    }

    /// Starts no further create after one has failed. Returns those that did.
    async fn create_batch<'a>(&self, pod: &Value, names: &'a [String]) -> Vec<(&'a String, ApiError)> {
        let (mut waiting, mut running, mut errors) = (names.iter(), FuturesUnordered::new(), Vec::new());
        loop {
            let room = if errors.is_empty() { MOST_IN_FLIGHT - running.len() } else { 0 };
            for name in waiting.by_ref().take(room) {
                running.push(async move { self.create_one(pod, name).await.map_err(|error| (name, error)) });
            }
            let Some(result) = running.next().await else { return errors };
            errors.extend(result.err());
        }
    }

    async fn create_one(&self, template: &Value, name: &str) -> Result<(), ApiError> {
        let mut pod = template.clone();
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
        (pod["metadata"]["namespace"], pod["metadata"]["name"]) = (self.namespace.as_str().into(), name.into());
        pod["metadata"]["annotations"][REVISION] = self.revision.as_str().into();
        let created = match self.client.create_strictly(self.cache.kind(), &pod).await {
            // An earlier try got through after all, or the name is taken and the next pass picks another.
            Err(error) if error.is_conflict() => match self.client.get(self.cache.kind(), &Key::of(&pod)).await? {
                Some(found) if found["metadata"]["ownerReferences"] == pod["metadata"]["ownerReferences"] => found,
                Some(_) => return Ok(()),
                None => return Err(error),
            },
            other => other?,
        };
        tracing::debug!("created Pod {}/{name}", self.namespace);
        self.cache.record(&created);
        Ok(())
    }

    async fn delete_one(&self, pod: &PodSummary, deletion: Deletion) -> Result<(), ApiError> {
        let resource_version = (deletion == Deletion::GracefulIfUnchanged).then(|| pod.resource_version.clone());
        let options = DeleteParams {
            preconditions: Some(Preconditions { uid: Some(pod.uid.clone()), resource_version }),
            // Zero would drop the object while its containers still run.
            grace_period_seconds: (deletion == Deletion::Immediate).then_some(1),
            ..DeleteParams::default()
        };
        self.client.delete_with(self.cache.kind(), &Key::new(&self.namespace, &pod.name), &json!(options)).await?;
        tracing::debug!("deleted Pod {}/{}", self.namespace, pod.name);
        Ok(())
    }
}
