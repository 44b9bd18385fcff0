//! An agent's pod as the scaler caches it.

use serde_json::Value;

use super::PoolKey;
use super::identity::POOL_ANNOTATION;
use crate::api::items;
use crate::api::names::AGENT_CONTAINER;
use crate::azure::Organization;
use crate::runtime::podset::{PodSummary, from_literal};

pub struct CachedPod {
    pub summary: PodSummary,
    /// The pool that it registers in.
    pub pool: Option<PoolKey>,
}

impl AsRef<PodSummary> for CachedPod {
    fn as_ref(&self) -> &PodSummary {
        &self.summary
    }
}

impl CachedPod {
    pub fn read(pod: &Value) -> Self {
        let annotated = || PoolKey::parse(pod["metadata"]["annotations"][POOL_ANNOTATION].as_str()?);
        Self { summary: PodSummary::read(pod, AGENT_CONTAINER), pool: pool_in_spec(pod).or_else(annotated) }
    }
}

/// The agent's variables name its pool. Unlike an annotation, they cannot change once the pod exists.
fn pool_in_spec(pod: &Value) -> Option<PoolKey> {
    let agent = items(&pod["spec"]["containers"]).find(|container| container["name"] == AGENT_CONTAINER)?;
    let variable =
        |name: &str| items(&agent["env"]).rfind(|it| it["name"] == name)?["value"].as_str().map(from_literal);
    Some(PoolKey::new(&Organization::parse(&variable("AZP_URL")?).ok()?, &variable("AZP_POOL")?))
}
