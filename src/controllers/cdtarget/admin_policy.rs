//! Follows the admin's ConfigMap, and creates it when it is missing.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::json;

use super::target::CONTROLLER_NAME;
use crate::fence::{POLICY_NAME, PolicyState, default_policy_data};
use crate::runtime::{Cache, Context, Halt, Health, Key, Kind, Problem, Resources, Scope, Watch};

pub const INVALID_POLICY: &str = "InvalidPolicy";

pub struct AdminPolicy {
    pub key: Key,
    config_maps: Resources<Arc<PolicyState>>,
    /// Why the missing ConfigMap could not be created.
    creation_error: Mutex<Option<String>>,
    faults: Gauge,
}

impl AdminPolicy {
    pub fn start(context: &Context, namespace: &str) -> Self {
        let watch = Watch::new(&context.client, Kind::of::<ConfigMap>(), Scope::namespace(namespace));
        let cache = Cache::start(watch.named(POLICY_NAME), |object| Arc::new(PolicyState::of(object)));
        let (config_maps, key) = (Resources::new(context, CONTROLLER_NAME, cache), Key::new(namespace, POLICY_NAME));
        let (queue, own) = (config_maps.queue.clone(), key.clone());
        let check = move || queue.add(own.clone());
        // It runs even with no targets, so that the ConfigMap is there for the admin to edit.
        check();
        config_maps.cache.on_any_change(check.clone());
        config_maps.cache.on_health(move |_| check());
        let faults = Gauge::default();
        context.metrics.register("paddock_policy_faults", "Faults in the admin's policy", faults.clone());
        Self { key, config_maps, creation_error: Mutex::default(), faults }
    }

    pub fn cache(&self) -> &Cache<Arc<PolicyState>> {
        &self.config_maps.cache
    }

    /// The policy in force, or `None` while it is being created. One that cannot be read is broken, never the default.
    pub fn current(&self) -> Option<Arc<PolicyState>> {
        // A watch that is failing may have missed a change, but the last policy that was read is still the best known.
        if let Some(policy) = self.cache().get(&self.key) {
            return Some(policy.view.clone());
        }
        let cause = match self.cache().health(&self.key.namespace) {
            Health::Live => self.creation_error.lock().clone()?,
            Health::Failing(cause) => cause,
            Health::Loading | Health::NotInstalled => "it has not been read yet".into(),
        };
        Some(Arc::new(PolicyState::unreadable(&cause)))
    }

    /// Runs until cancelled. `wake_targets` is called when `current` changes with no change in the cache.
    pub async fn run(&self, wake_targets: impl Fn() + Sync) {
        self.config_maps.run(1, |_| self.reconcile(&wake_targets)).await;
    }

    async fn reconcile(&self, wake_targets: impl Fn()) -> Result<(), Halt> {
        let is_missing =
            self.cache().get(&self.key).is_none() && self.cache().health(&self.key.namespace) == Health::Live;
        let mut error = None;
        if is_missing {
            let default =
                ConfigMap { metadata: self.key.metadata(), data: Some(default_policy_data()), ..Default::default() };
            error = self.cache().create(&json!(default)).await.err().map(|error| error.to_string());
        }
        if std::mem::replace(&mut *self.creation_error.lock(), error.clone()) != error {
            wake_targets();
        }
        let policy = self.current().ok_or(Halt::Loading)?;
        self.faults.set(policy.faults().len().try_into().unwrap_or(i64::MAX));
        policy.faults().iter().for_each(|fault| tracing::warn!("ConfigMap {}: {fault}", self.key));
        error.map_or(Ok(()), |_| Err(Problem::transient(INVALID_POLICY, "the admin's policy cannot be read").into()))
    }
}
