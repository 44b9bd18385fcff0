//! Watches the admin's ConfigMap. A first install creates the default one. At any later time, a missing ConfigMap
//! counts as a broken policy.
//!
//! The default is not recreated, because it may allow more than the admin's policy did, and would take the name while
//! the admin replaces the ConfigMap.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use k8s_openapi::api::core::v1::ConfigMap;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::json;

use super::defaults;
use super::target::CONTROLLER_NAME;
use crate::controllers::settings::Settings;
use crate::fence::{POLICY_NAME, PolicyState, default_policy_data};
use crate::runtime::{
    ApiError, Cache, Client, Concurrency, Context, Event, Halt, Health, Key, Kind, Meta, Resources, Scope, Watch,
};

pub const INVALID_POLICY: &str = "InvalidPolicy";
/// A marker ConfigMap in the policy's namespace. It tells a newly started process that a policy has existed before.
pub const MARKER_NAME: &str = "paddock-installed";
const MISSING: &str = "it does not exist; apply it, with no data for the defaults";

pub struct AdminPolicy {
    pub key: Key,
    client: Client,
    config_maps: Resources<Arc<PolicyState>>,
    may_create: bool,
    /// This process has seen a policy.
    has_existed: Arc<AtomicBool>,
    /// Why there is no ConfigMap, once the admin has been told.
    absence: Mutex<Option<String>>,
    is_marked: AtomicBool,
    faults: Gauge,
}

/// Callbacks into the rest of the controller.
pub struct Hooks<HasFences, Wake> {
    /// Whether this install has created any NetworkPolicies. They show that it is not new, even if the marker was
    /// deleted or not restored.
    pub has_fences: HasFences,
    /// Called when `current` changes with no change in the cache.
    pub wake_targets: Wake,
}

impl AdminPolicy {
    pub fn start(context: &Context, settings: &Settings) -> Self {
        let key = Key::new(&settings.policy_namespace, POLICY_NAME);
        let watch = Watch::new(&context.client, Kind::of::<ConfigMap>(), Scope::namespace(&key.namespace));
        let cache = Cache::start(watch.named(POLICY_NAME), |object| Arc::new(PolicyState::of(object)));
        let has_existed = Arc::<AtomicBool>::default();
        let seen = has_existed.clone();
        cache.on_change(move |_| seen.store(true, Ordering::Relaxed));
        let config_maps = Resources::new(context, CONTROLLER_NAME, cache);
        let (queue, own) = (config_maps.queue.clone(), key.clone());
        let check = move || queue.add(own.clone());
        // It runs even with no targets, so that the ConfigMap is there for the admin to edit.
        check();
        config_maps.cache.on_any_change(check.clone());
        config_maps.cache.on_health(move |_| check());
        let faults = Gauge::default();
        context.metrics.register("paddock_policy_faults", "Faults in the admin's policy", faults.clone());
        let (client, may_create) = (context.client.clone(), settings.create_defaults);
        let (absence, is_marked) = Default::default();
        Self { key, client, config_maps, may_create, has_existed, absence, is_marked, faults }
    }

    pub fn cache(&self) -> &Cache<Arc<PolicyState>> {
        &self.config_maps.cache
    }

    /// The policy in force, or `None` while the first one may be about to be created.
    pub fn current(&self) -> Option<Arc<PolicyState>> {
        // A watch that is failing may have missed a change, but the last policy that was read is still the best known.
        if let Some(policy) = self.cache().get(&self.key) {
            return Some(policy.view.clone());
        }
        let cause = match self.cache().health(&self.key.namespace) {
            Health::Live if self.has_existed.load(Ordering::Relaxed) => MISSING.into(),
            Health::Live => self.absence.lock().clone()?,
            Health::Failing(cause) => cause,
            Health::Loading | Health::NotInstalled => "it has not been read yet".into(),
        };
        Some(Arc::new(PolicyState::unreadable(&cause)))
    }

    /// Runs until cancelled.
    pub async fn run(&self, hooks: Hooks<impl Fn() -> bool + Sync, impl Fn() + Sync>) {
        self.config_maps.run(Concurrency::at_most(1), |_| self.reconcile(&hooks)).await;
    }

    async fn reconcile(&self, hooks: &Hooks<impl Fn() -> bool + Sync, impl Fn() + Sync>) -> Result<(), Halt> {
        let is_missing =
            || self.cache().get(&self.key).is_none() && self.cache().health(&self.key.namespace) == Health::Live;
        let outcome = if is_missing() { self.create_if_first(&hooks.has_fences).await } else { Ok(()) };
        let absence = match &outcome {
            // The admin created a ConfigMap first, and the watch will deliver it.
            Err(error) if error.is_conflict() => return Err(Halt::Conflict),
            Err(error) => Some(error.to_string()),
            Ok(()) => is_missing().then(|| MISSING.to_owned()),
        };
        let is_news = std::mem::replace(&mut *self.absence.lock(), absence.clone()) != absence;
        let policy = self.current().ok_or(Halt::Loading)?;
        self.faults.set(policy.faults().len().try_into().unwrap_or(i64::MAX));
        policy.faults().iter().for_each(|fault| tracing::warn!("ConfigMap {}: {fault}", self.key));
        if let Some(cause) = absence.filter(|_| is_news) {
            (hooks.wake_targets)();
            let event = Event::warning("PolicyMissing", format!("nothing new is opened for any target: {cause}"));
            self.config_maps.publish(&Meta { key: self.key.clone(), ..Meta::default() }, event).await;
        }
        outcome?;
        Ok(self.leave_marker().await?)
    }

    async fn create_if_first(&self, has_fences: impl Fn() -> bool) -> Result<(), ApiError> {
        if !self.may_create || self.has_existed.load(Ordering::Relaxed) || has_fences() || self.has_marker().await? {
            return Ok(());
        }
        let default =
            ConfigMap { metadata: self.key.metadata(), data: Some(default_policy_data()), ..Default::default() };
        self.cache().record(&defaults::create(&self.client, self.cache().kind(), json!(default)).await?);
        Ok(())
    }

    async fn has_marker(&self) -> Result<bool, ApiError> {
        Ok(self.client.get(self.cache().kind(), &self.key.sibling(MARKER_NAME)).await?.is_some())
    }

    async fn leave_marker(&self) -> Result<(), ApiError> {
        if !self.may_create || !self.has_existed.load(Ordering::Relaxed) || self.is_marked.load(Ordering::Relaxed) {
            return Ok(());
        }
        if !self.has_marker().await? {
            let note =
                format!("While this exists, paddock does not replace a missing {POLICY_NAME} with its defaults.");
            let (metadata, data) = (self.key.sibling(MARKER_NAME).metadata(), Some([("note".into(), note)].into()));
            self.client.create(self.cache().kind(), &json!(ConfigMap { metadata, data, ..Default::default() })).await?;
        }
        self.is_marked.store(true, Ordering::Relaxed);
        Ok(())
    }
}
