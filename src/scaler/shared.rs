//! What all workers have in common.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::PoolKey;
use super::claims::ClaimStore;
use super::metrics::Series;
use super::pod::CachedPod;
use super::poller::Pollers;
use super::shares::Shares;
use crate::runtime::podset::ControlledPods;
use crate::runtime::{Children, Client, InUse, Key, Queue};

pub struct Shared {
    pub client: Client,
    /// An owner is queued here when its status changes.
    pub owners: Queue,
    /// Indexed by their owner's UID.
    pub pods: Arc<ControlledPods<CachedPod>>,
    pub claims: ClaimStore,
    /// The owners' Secrets, including those with access tokens.
    pub secrets: Arc<Children<Secret>>,
    /// The labels that all of an owner's pods have, whatever runs them.
    pub pod_selector: fn(&Key) -> String,
    /// The UIDs of owners that have a running pod which is being evicted. Its agent is disabled at once, however long
    /// the poll interval is.
    pub evictions: broadcast::Sender<String>,
    pub pollers: Pollers,
    pub shares: InUse<PoolKey, Mutex<Shares>>,
    /// By namespace. Where one has a limit, its groups take turns to count the pods and create more.
    pub turns: InUse<String, tokio::sync::Mutex<()>>,
    pub series: Series,
    pub first_round: OnceLock<Instant>,
    pub started: Instant,
}
