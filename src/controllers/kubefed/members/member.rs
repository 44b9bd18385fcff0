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
    /// The connection to the member while it is ready, or else the reason that it is not ready.
    pub link: Result<Link, String>,
    /// When this process last saw the member's readiness change, if ever.
    pub flipped: Option<Instant>,
    /// While the member is not ready: a time since which nothing has been written to it, if one is known.
    pub away_since: Option<Timestamp>,
    pub cordon: Cordon,
}

impl Member {
    pub fn is_ready(&self) -> bool {
        self.link.is_ok()
    }
}

/// A connection to one endpoint with one set of credentials. A token rotation creates a new link, unequal to the old
/// one.
#[derive(Clone)]
pub struct Link {
    pub client: Client,
    /// Limits the number of concurrent writes to this member.
    pub turns: Arc<Semaphore>,
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.turns, &other.turns)
    }
}

/// Returns each cluster's labels, in the form that `placement` needs.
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
