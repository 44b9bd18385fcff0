//! A set of bare pods that belong to one resource.
//!
//! The caller decides how many it wants and which go. A `PodSet` sees to it that no pod is created or deleted twice,
//! that creation starts slowly, and that it backs off after a refusal or a false start. What it remembers only saves
//! work: the cache is filled before anything is decided, so a restart repeats nothing.

mod backoff;
mod literal;
mod pod;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use self::backoff::Backoff;
pub use self::backoff::Setback;
pub use self::literal::literal;
pub use self::pod::{Pod, Stage, least_useful};
use super::{ApiError, Cache, Cached, Client, Key, Kind};

/// The annotation that says which version of its owner's spec a pod was made from. Admission may rewrite the pod
/// itself, so comparing that would replace pods for ever.
pub const REVISION: &str = "paddock/revision";
/// How many random characters end a pod's name.
pub const SUFFIX_LENGTH: usize = 6;
const MOST_IN_FLIGHT: usize = 32;
/// A large change is made in several passes, so that a new spec or a waiting neighbour gets a turn.
const MOST_PER_PASS: usize = 250;

pub struct PodSet {
    client: Client,
    cache: Cache<Pod>,
    namespace: String,
    /// UIDs that we deleted and that the cache still holds.
    deleted: HashSet<String>,
    /// Names whose create got no clear answer. They are used again, so that a late success makes no twin.
    doubtful: Vec<String>,
    backoff: Option<Backoff>,
    /// Above 1 when the last pass went well and left more to create.
    first_batch: usize,
    revision: String,
    last_false_start: String,
}

/// How a pod is deleted.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// With its own grace period.
    Graceful,
    /// The same, but only if it is still as we saw it: one that we took for unready may be serving by now.
    GracefulIfUnchanged,
    /// At once, because it is known to have nothing to finish.
    Prompt,
}

impl PodSet {
    pub fn new(client: &Client, cache: &Cache<Pod>, namespace: &str) -> Self {
        Self {
            client: client.clone(),
            cache: cache.clone(),
            namespace: namespace.to_owned(),
            deleted: HashSet::new(),
            doubtful: Vec::new(),
            backoff: None,
            first_batch: 1,
            revision: String::new(),
            last_false_start: String::new(),
        }
    }

    /// The set's `members`, as they are after our own writes.
    pub fn observe<'a>(&mut self, members: impl IntoIterator<Item = &'a Cached<Pod>>) -> Vec<Pod> {
        let mut pods: Vec<_> = members.into_iter().map(|member| member.view.clone()).collect();
        let deleted = std::mem::take(&mut self.deleted);
        for pod in pods.iter_mut().filter(|pod| deleted.contains(&pod.uid)) {
            pod.gone_by.get_or_insert(Timestamp::MAX);
            self.deleted.insert(pod.uid.clone());
        }
        self.doubtful.retain(|name| pods.iter().all(|pod| pod.name != *name));
        pods
    }

    /// A new revision gets a fresh start, since it may be the cure.
    pub fn aim_at(&mut self, revision: &str) {
        if self.revision != revision {
            (self.revision, self.backoff, self.first_batch) = (revision.to_owned(), None, 1);
        }
    }

    /// Holds back creation because `pod` failed as it started. Returns whether that is news.
    pub fn note_false_start(&mut self, pod: &Pod, cause: String) -> bool {
        let is_news = self.last_false_start != pod.uid;
        if is_news {
            self.last_false_start.clone_from(&pod.uid);
            self.backoff = Some(Backoff::after(self.backoff.take(), Setback::Failed(cause), Instant::now()));
        }
        is_news
    }

    pub fn is_last_false_start(&self, pod: &Pod) -> bool {
        self.last_false_start == pod.uid
    }

    /// Pods work again, which says nothing about a quota.
    pub fn note_success(&mut self) {
        self.backoff.take_if(|backoff| matches!(backoff.setback, Setback::Failed(_)));
    }

    pub fn setback(&self) -> Option<&Setback> {
        self.backoff.as_ref().map(|backoff| &backoff.setback)
    }

    /// How long creation is still held back.
    pub fn wait(&self) -> Option<Duration> {
        self.backoff.as_ref()?.remaining(Instant::now())
    }

    /// Creates up to `count` copies of `pod`, named `prefix` and random characters, in batches of 1, 2, 4 and so on.
    /// A refusal is not an error: it ends the pass and shows in `setback`.
    pub async fn create(&mut self, pod: &Value, prefix: &str, count: usize) -> Result<(), ApiError> {
        if count > 0 && self.wait().is_some() {
            return Ok(());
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
                    self.doubtful.push(name.clone());
                    failure = Some(error);
                }
            }
            if let Some(cause) = refusal {
                self.backoff = Some(Backoff::after(self.backoff.take(), Setback::Refused(cause), Instant::now()));
                return Ok(());
            }
            failure.map_or(Ok(()), Err)?;
        }
        self.backoff.take_if(|backoff| matches!(backoff.setback, Setback::Refused(_)));
        if count > MOST_PER_PASS {
            self.first_batch = batch;
        }
        Ok(())
    }

    /// Returns whether all of `pods` are on their way out.
    pub async fn delete(&mut self, pods: &[&Pod], exit: Exit) -> Result<bool, ApiError> {
        let deletions: Vec<_> = pods.iter().take(MOST_PER_PASS).map(|pod| self.delete_one(pod, exit)).collect();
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
        self.doubtful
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
        // Strict, so that a misspelt field from a user is reported and not dropped.
        let path =
            format!("{}?fieldManager=paddock&fieldValidation=Strict", Kind::POD.collection_path(&self.namespace));
        let action = format!("create Pod {}/{name}", self.namespace);
        let created = match self.client.call(Method::POST, &action, path, Some(("application/json", &pod))).await {
            // An earlier try got through after all, or the name is taken and the next pass picks another.
            Err(error) if error.is_conflict() => match self.client.get(&Kind::POD, &Key::of(&pod)).await? {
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

    async fn delete_one(&self, pod: &Pod, exit: Exit) -> Result<(), ApiError> {
        let mut options = json!({"preconditions": {"uid": pod.uid}});
        if matches!(exit, Exit::GracefulIfUnchanged) {
            options["preconditions"]["resourceVersion"] = json!(pod.resource_version);
        }
        if matches!(exit, Exit::Prompt) {
            // Zero would drop the object while its containers still run.
            options["gracePeriodSeconds"] = json!(1);
        }
        self.client.delete_with(&Kind::POD, &Key::new(&self.namespace, &pod.name), &options).await?;
        tracing::debug!("deleted Pod {}/{}", self.namespace, pod.name);
        Ok(())
    }
}
