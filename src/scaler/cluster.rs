//! One group's pods and claims in the real cluster.

use std::sync::Arc;

use futures::future::OptionFuture;
use serde_json::Value;
use tokio::sync::{OwnedMutexGuard, watch};

use super::identity::Identity;
use super::io::{Borrower, Claim, Claims, Loan, PodList, Pods};
use super::pod::{CachedPod, with_claim};
use super::shared::Shared;
use super::token_secret::TokenDelivery;
use super::{CacheSpec, GroupSpec, WorkerConfig};
use crate::api::names::JOB_ANNOTATION;
use crate::azure::Job;
use crate::azure::entra::Session;
use crate::runtime::podset::{Creation, Deletion, NewPods, PodSet, PodSummary, random_name};
use crate::runtime::{ApiError, Cached, SyncError};

pub struct GroupInCluster<'a> {
    pub shared: &'a Shared,
    pub set: &'a mut PodSet<CachedPod>,
    pub identity: &'a Identity,
    pub configs: &'a watch::Receiver<WorkerConfig>,
    /// The config that this cycle began with.
    pub config: &'a WorkerConfig,
    pub session: Option<&'a Session>,
}

/// Permission to create `count` pods, valid until this value is dropped.
struct Turn {
    count: usize,
    _namespace: Option<OwnedMutexGuard<()>>,
}

impl GroupInCluster<'_> {
    /// How many of `pods` count towards a maximum.
    fn count(&self, pods: &[Arc<Cached<CachedPod>>]) -> usize {
        let now = self.shared.client.now();
        pods.iter().map(|pod| &pod.view.summary).filter(|pod| !pod.has_ended() && !pod.is_past_its_grace(now)).count()
    }

    fn room_in_namespace(&self, spec: &GroupSpec) -> Option<usize> {
        let most = spec.namespace_max?;
        Some(most.saturating_sub(self.count(&self.shared.pods.cache.all_in(&self.identity.owner.namespace))))
    }

    /// Gives the pods that are about to be created a token to register with. Returns the refusal if that fails.
    async fn deliver_token(&self) -> Result<Option<Creation>, ApiError> {
        let token = self.session.and_then(Session::usable_token);
        let Some((token, secret)) = token.zip(self.config.token_secret.as_ref()) else { return Ok(None) };
        let delivery = TokenDelivery { secrets: &self.shared.secrets, secret, group: self.identity };
        match delivery.deliver(&token).await {
            Ok(()) => Ok(None),
            Err(SyncError::Api(error)) if !error.is_refusal() => Err(error),
            Err(refusal) => Ok(Some(Creation::Refused(refusal.to_string()))),
        }
    }

    /// `None` if `spec` is out of date. During a slow poll, both the spec and the fence that it relied on may have
    /// changed.
    async fn take_turn(&self, spec: &GroupSpec, count: usize) -> Option<Turn> {
        let namespace = spec
            .namespace_max
            .filter(|_| count > 0)
            .map(|_| self.shared.turns.get_or(self.identity.owner.namespace.clone(), Default::default).lock_owned());
        let _namespace = OptionFuture::from(namespace).await;
        let count = self.room_in_namespace(spec).map_or(count, |room| count.min(room));
        (!self.configs.has_changed().unwrap_or(true)).then_some(Turn { count, _namespace })
    }
}

impl Pods for GroupInCluster<'_> {
    fn list(&mut self) -> PodList {
        let mut pods = self.shared.pods.cache.indexed(&self.identity.uid);
        let total = self.count(&pods);
        let room_in_namespace = self.configs.borrow().goal.spec().and_then(|spec| self.room_in_namespace(spec));
        // A pod whose pool is unknown is still ours, and every worker would otherwise start a replacement for it.
        pods.retain(|pod| pod.view.pool.as_ref().is_none_or(|pool| *pool == self.identity.pool));
        PodList { in_pool: self.set.observe(&pods), total, room_in_namespace }
    }

    async fn create(&mut self, spec: &GroupSpec, count: usize) -> Result<Option<Creation>, ApiError> {
        if count > 0
            && let Some(refusal) = self.deliver_token().await?
        {
            return Ok(Some(refusal));
        }
        let Some(turn) = self.take_turn(spec, count).await else { return Ok(None) };
        let GroupSpec { pod: template, required_labels, .. } = spec;
        let (revision, name_prefix) = (&spec.revision.to_string(), &self.identity.prefix(&spec.name_stem));
        self.set.create(NewPods { template, required_labels, revision, name_prefix, count: turn.count }).await.map(Some)
    }

    async fn delete(&mut self, pods: &[&PodSummary], deletion: Deletion) -> Result<(), ApiError> {
        self.set.delete(pods, deletion).await.map(drop)
    }

    async fn note_job(&self, pod: &PodSummary, job: &Job) {
        let cache = &self.shared.pods.cache;
        let Some(pod) = cache.get(&self.identity.owner.sibling(&pod.name)) else { return };
        if let Err(error) = cache.annotate(&pod.meta, JOB_ANNOTATION, Some(&job.id.to_string())).await {
            tracing::debug!("{error}");
        }
    }

    async fn all_uids(&self) -> Result<Vec<String>, ApiError> {
        let (owner, kind) = (&self.identity.owner, self.shared.pods.cache.kind());
        let uid = |pod: Value| pod["metadata"]["uid"].as_str().map(String::from);
        self.shared.client.list_as(kind, &owner.namespace, &(self.shared.pod_selector)(owner), uid).await
    }
}

impl Claims for GroupInCluster<'_> {
    fn claims(&self) -> Result<Vec<Claim>, String> {
        self.shared.claims.of_owner(&self.identity.owner, &self.identity.uid)
    }

    fn borrowers(&self) -> Vec<Borrower> {
        let borrower = |pod: &Arc<Cached<CachedPod>>| {
            let CachedPod { summary, claim, awaits_volumes, .. } = &pod.view;
            let awaits_volumes = *awaits_volumes && !pod.is_deleting();
            Some(Borrower { claim: claim.clone()?, pod: summary.clone(), awaits_volumes })
        };
        self.shared.pods.cache.indexed(&self.identity.uid).iter().filter_map(borrower).collect()
    }

    fn new_pod_name(&self, spec: &GroupSpec) -> String {
        random_name(&self.identity.prefix(&spec.name_stem))
    }

    async fn create_claim(&self, cache: &CacheSpec, pod: &str) -> Result<String, ApiError> {
        self.shared.claims.create(&self.identity.owner, cache, &self.identity.claim_prefix(), pod).await
    }

    async fn set_borrower(&self, claim: &Claim, pod: Option<&str>) -> Result<(), ApiError> {
        self.shared.claims.set_borrower(&self.identity.owner, claim, pod).await
    }

    async fn delete_claim(&self, claim: &Claim) -> Result<(), ApiError> {
        self.shared.claims.delete(&self.identity.owner, claim).await
    }

    async fn create_borrower(&mut self, spec: &GroupSpec, loan: &Loan) -> Result<Option<Creation>, ApiError> {
        if let Some(refusal) = self.deliver_token().await? {
            return Ok(Some(refusal));
        }
        let Some(turn) = self.take_turn(spec, 1).await.filter(|turn| turn.count > 0) else { return Ok(None) };
        let (template, required_labels) = (&with_claim(&spec.pod, &loan.claim), &spec.required_labels);
        let (revision, name_prefix) = (&spec.revision.to_string(), &self.identity.prefix(&spec.name_stem));
        let pod = NewPods { template, required_labels, revision, name_prefix, count: turn.count };
        self.set.create_named(pod, &loan.pod).await.map(Some)
    }

    async fn has_pod(&self, name: &str) -> Result<bool, ApiError> {
        Ok(self.shared.client.get(self.shared.pods.cache.kind(), &self.identity.owner.sibling(name)).await?.is_some())
    }
}
