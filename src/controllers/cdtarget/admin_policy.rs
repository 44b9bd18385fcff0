//! Follows the admin's ConfigMap, and creates it when it is missing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::egress::{POLICY_NAME, Policy, default_policy_data};
use crate::runtime::{Cache, Context, Health, Key, Kind, Scope, Watch};

pub struct AdminPolicy {
    pub cache: Cache<Arc<Policy>>,
    pub key: Key,
    /// So that many targets at once send one create.
    creating: tokio::sync::Mutex<()>,
}

impl AdminPolicy {
    pub fn start(context: &Context) -> Self {
        let key = Key::new(&context.settings.policy_namespace, POLICY_NAME);
        let watch = Watch::new(&context.client, Kind::CONFIG_MAP, Scope::namespace(&key.namespace));
        let cache = Cache::start(watch.fields(format!("metadata.name={POLICY_NAME}")), |it| Arc::new(Policy::of(it)));
        Self { cache, key, creating: tokio::sync::Mutex::default() }
    }

    /// The policy in force. One that cannot be read is broken, never the default.
    pub async fn current(&self, context: &Context) -> Arc<Policy> {
        // A watch that is failing may have missed a change, but the last policy that was read is still the best known.
        if let Some(policy) = self.cache.get(&self.key) {
            return policy.view.clone();
        }
        let _alone = self.creating.lock().await;
        let cause = match (self.cache.get(&self.key), self.cache.health(&self.key.namespace)) {
            (Some(policy), _) => return policy.view.clone(),
            (None, Health::Live) => match context.client.create(&Kind::CONFIG_MAP, &self.default_object()).await {
                Ok(created) => return self.cache.record(&created).view.clone(),
                Err(error) => error.to_string(),
            },
            (None, Health::Failing(cause)) => cause,
            (None, _) => "it has not been read yet".into(),
        };
        Arc::new(Policy::unreadable(&cause))
    }

    fn default_object(&self) -> Value {
        let metadata = json!({"namespace": self.key.namespace, "name": self.key.name});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": default_policy_data()})
    }
}
