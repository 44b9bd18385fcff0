//! What an owner tells a worker.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::azure::{Capabilities, Organization, Route, Token, entra};
use crate::runtime::podset::PodSummary;
use crate::runtime::{Key, Problem};

#[derive(Clone, PartialEq)]
pub struct WorkerConfig {
    pub access: Access,
    pub goal: Goal,
    pub tuning: Tuning,
    pub token_secret: Option<TokenSecret>,
}

/// The Secret from which pods take an access token to register with.
#[derive(Clone, PartialEq)]
pub struct TokenSecret {
    pub metadata: ObjectMeta,
    pub key: &'static str,
    /// Something else may start pods at any time. If false, the Secret is written only while our own pods start.
    pub is_always_needed: bool,
}

#[derive(Clone, PartialEq)]
pub enum Access {
    Granted(Box<Connection>),
    /// A token that worked before may still be used to clean up.
    NoToken,
    /// No call may be made, for this reason.
    Denied(Problem),
}

/// Everything that a call depends on. Two groups share calls only if all of it is equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Connection {
    pub organization: Organization,
    pub pool: String,
    pub credential: Credential,
    pub api_version: String,
    pub route: Route,
}

/// Who makes the calls. It stays the same when an access token is renewed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Credential {
    PersonalAccessToken(Token),
    WorkloadIdentity(Box<WorkloadIdentity>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct WorkloadIdentity {
    pub federation: Federation,
    /// The route to the Entra authority.
    pub route: Route,
}

/// An identity in Entra, and the service account that it trusts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Federation {
    pub identity: entra::Identity,
    pub account: Key,
}

#[derive(Clone, PartialEq)]
pub enum Goal {
    Serve(Box<GroupSpec>),
    /// Something else runs the agents. Keep a placeholder for them, and retire any agent of our own.
    Reserve(Box<Reservation>),
    /// Only find out whether the pool can be read. It leaves nothing behind.
    Probe,
    /// Start no agents, and leave the running ones alone.
    Hold,
    /// Retire every agent. When the owner is being deleted, this goes ahead even during an outage.
    Leave {
        is_owner_deleted: bool,
    },
}

/// The agents to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupSpec {
    /// As JSON text, with its owner reference. Each copy gets a name of its own.
    pub pod: Arc<str>,
    /// The labels that a pod must not run without.
    pub required_labels: Vec<String>,
    /// What the names of pods and agents start with.
    pub name_stem: String,
    pub revision: Revision,
    pub capabilities: Capabilities,
    pub rank: Rank,
    /// How many idle agents are kept while no job is queued.
    pub warm: usize,
    pub max: usize,
    /// The most agents that all groups in its namespace may have together.
    pub namespace_max: Option<usize>,
    /// The name suffixes of agents that something else runs and that this group replaces. Those agents are retired
    /// together.
    pub predecessors: Option<Vec<String>>,
    pub cache: Option<CacheSpec>,
    /// Each pod gets the ID of its job as an annotation, which costs a write.
    pub notes_jobs: bool,
}

/// The claims to lend to a group's pods. Each takes the place of the pod's volume named `CACHE_VOLUME`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CacheSpec {
    /// As JSON text, with its owner reference. Each copy gets a name of its own.
    pub claim: Arc<str>,
    /// A digest of its size and class. A claim of another revision is not lent again.
    pub revision: String,
}

/// The agents that a placeholder represents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reservation {
    pub capabilities: Capabilities,
    /// What their names start with.
    pub name_prefix: String,
}

/// Of the groups that could start an agent for a job, the one whose rank sorts first does so.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub priority: Reverse<i32>,
    /// How many capabilities the owner has declared. A plain job should not use up a special agent.
    pub capabilities: usize,
    pub name: String,
    pub namespace: String,
}

/// The version of the spec that a pod is made from, as two digests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// Everything but an image that the owner's spec leaves to paddock.
    pub spec: String,
    pub image: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub poll_interval: Duration,
    pub idle_timeout: Duration,
    pub start_timeout: Duration,
    /// How many agents start at once before any is seen to get a job.
    pub burst: usize,
    /// For a longer queue than `burst`, Azure DevOps is asked how many more jobs it would run.
    pub asks_for_limit: bool,
    /// How long a claim that no pod has is kept.
    pub claim_idle_timeout: Duration,
    /// How long a pod may wait for its claim.
    pub attach_timeout: Duration,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            poll_interval: Duration::from_secs(2),
            idle_timeout: Duration::from_secs(30),
            start_timeout: Duration::from_secs(600),
            burst: 10,
            asks_for_limit: true,
            // A cache outlasts a weekend.
            claim_idle_timeout: Duration::from_secs(3 * 86_400),
            attach_timeout: Duration::from_secs(120),
        }
    }
}

impl WorkerConfig {
    #[cfg(test)]
    pub fn simulated(goal: Goal, tuning: Tuning) -> Self {
        Self { access: Access::NoToken, goal, tuning, token_secret: None }
    }
}

impl Connection {
    pub fn workload_identity(&self) -> Option<&WorkloadIdentity> {
        match &self.credential {
            Credential::WorkloadIdentity(identity) => Some(identity),
            Credential::PersonalAccessToken(_) => None,
        }
    }
}

impl Goal {
    pub fn spec(&self) -> Option<&GroupSpec> {
        match self {
            Self::Serve(spec) => Some(spec),
            Self::Reserve(_) | Self::Probe | Self::Hold | Self::Leave { .. } => None,
        }
    }

    /// What the placeholder must have, if one is wanted.
    pub fn capabilities(&self) -> Option<&Capabilities> {
        match self {
            Self::Serve(spec) => Some(&spec.capabilities),
            Self::Reserve(reservation) => Some(&reservation.capabilities),
            Self::Probe | Self::Hold | Self::Leave { .. } => None,
        }
    }

    /// Whether it needs a worker even in a pool that the group has not been in.
    pub fn joins_pool(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Reserve(_) | Self::Probe)
    }

    pub fn predecessors(&self) -> Option<&Vec<String>> {
        self.spec()?.predecessors.as_ref()
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self, Self::Leave { .. })
    }
}

impl Revision {
    /// Reads what `Display` writes.
    fn parse(text: &str) -> Self {
        let (spec, image) = text.split_once('-').unwrap_or((text, ""));
        Self { spec: spec.to_owned(), image: image.to_owned() }
    }

    /// Whether `pod` must be replaced. A new default image from an upgrade of paddock replaces no running agent. It
    /// does replace a pod that has not started, which may be waiting for an image that does not exist.
    pub fn outdates(&self, pod: &PodSummary) -> bool {
        let made_from = Self::parse(pod.revision.as_deref().unwrap_or_default());
        made_from.spec != self.spec || (made_from.image != self.image && !pod.has_started())
    }
}

/// The form in which pods carry it, which never changes between releases.
impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.spec, self.image)
    }
}
