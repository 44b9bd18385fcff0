//! One joined cluster, as the controllers see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::api::kubefed::core::Cordon;
use crate::api::kubefed::federated::Labels;
use crate::runtime::Client;

/// Every joined cluster by name, ready or not.
pub type Roster = BTreeMap<String, Member>;

#[derive(Clone, PartialEq)]
pub struct Member {
    pub name: String,
    pub labels: Labels,
    pub zones: Vec<String>,
    pub region: Option<String>,
    /// The way in while it is ready; otherwise why it is not.
    pub link: Result<Link, String>,
    /// When this process saw its readiness flip, if it has.
    pub flipped: Option<Instant>,
    /// While it is not ready: a time since which nothing has been written to it, if one is known.
    pub away_since: Option<Timestamp>,
    pub cordon: Cordon,
}

impl Member {
    pub fn is_ready(&self) -> bool {
        self.link.is_ok()
    }
}

/// One set of credentials for one endpoint. A rotation makes a new link, which is unequal to the old.
#[derive(Clone)]
pub struct Link {
    pub client: Client,
    /// Bounds the writes that are under way in this member.
    pub turns: Arc<Semaphore>,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.turns, &other.turns)
    }
}

/// Each cluster's labels, as placement takes them.
pub fn labels(roster: &Roster) -> BTreeMap<String, Labels> {
    roster.values().map(|member| (member.name.clone(), member.labels.clone())).collect()
}

#[cfg(test)]
impl Member {
    /// A member that is not ready, and of which nothing else is known.
    pub fn lost(name: &str) -> Self {
        let (labels, zones, region, flipped, away_since, cordon) = Default::default();
        Self { name: name.into(), link: Err("down".into()), labels, zones, region, flipped, away_since, cordon }
    }
}
