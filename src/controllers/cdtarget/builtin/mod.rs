//! The built-in scaler: a single-use agent for each job, and no job ever ended.
//!
//! ```text
//! reconcile ──Orders──▶ Worker, one for each target and pool ──▶ pods, registrations
//!     ▲                    │   ▲
//!     └──────Report────────┘   └── Pools: one poll for each pool and token, and the division of its jobs
//! ```
//!
//! A reconcile never waits for Azure DevOps, so a slow organization holds up no policy.

mod access;
mod command;
mod demand;
mod handover;
mod identity;
mod metrics;
mod orders;
pub mod pod;
mod pool;
mod registrations;
mod retire;
mod roster;
mod sizing;
mod status;
mod worker;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use self::command::Crew;
pub use self::command::{Duty, Standing};
use self::metrics::Series;
use self::pool::Pools;
use super::NAME;
use super::resource::Stored;
use crate::runtime::podset::Pod;
use crate::runtime::{Cache, Cached, Change, Context, Key, Kind, MANAGED_LABEL, Queue};

/// After a start, targets get this long to say what they have before any of them adds to it.
const SETTLING: Duration = Duration::from_millis(900);

pub struct Scaler {
    shared: Arc<Shared>,
    /// A reconcile takes its target's out while it runs.
    crews: Mutex<HashMap<Key, Crew>>,
}

struct Shared {
    context: Context,
    targets: Cache<Stored>,
    queue: Queue,
    /// Indexed by their target's UID.
    pods: Cache<Pod>,
    /// The UIDs of targets that have a running pod on its way out. Its agent is disabled at once, however long the
    /// poll interval is.
    evictions: broadcast::Sender<String>,
    pools: Pools,
    series: Series,
    first_round: OnceLock<Instant>,
}

impl Scaler {
    pub fn start(context: &Context, targets: &Cache<Stored>, queue: &Queue) -> Self {
        let watch = context.watch(Kind::POD).labels(format!("{MANAGED_LABEL}={NAME}"));
        let by_owner = |pod: &Cached<Pod>| pod.meta.controller.iter().map(|owner| owner.uid.clone()).collect();
        let pods = Cache::start_indexed(watch, |pod| Pod::read(pod, "agent"), by_owner);
        let evictions = broadcast::Sender::new(64);
        let announce = evictions.clone();
        pods.on_change(move |change| {
            if let Some(target) = evicted(change) {
                // Nobody may be listening.
                let _ = announce.send(target);
            }
        });
        let series = Series::register(&context.metrics);
        let (context, queue, pools) = (context.clone(), queue.clone(), Pools::new(series.observer()));
        let shared = Arc::new(Shared {
            context,
            targets: targets.clone(),
            queue,
            pods,
            evictions,
            pools,
            series,
            first_round: OnceLock::new(),
        });
        Self { shared, crews: Mutex::default() }
    }

    pub async fn filled(&self) {
        self.shared.pods.filled().await;
    }

    /// The target is gone.
    pub fn forget(&self, target: &Key) {
        self.crews.lock().remove(target);
        self.shared.series.forget(target);
    }
}

/// The target of a running pod that was just deleted with a real grace period, unlike those that we retire.
fn evicted(change: &Change<Pod>) -> Option<String> {
    let (old, new) = (change.old.as_ref()?, change.new.as_ref()?);
    let has_time = new.view.gone_by?.duration_since(Timestamp::now()).as_secs() > 2;
    (has_time && new.view.has_started() && !old.view.is_terminating())
        .then(|| new.meta.controller.clone())?
        .map(|owner| owner.uid.clone())
}

impl Shared {
    fn is_settling(&self) -> bool {
        self.first_round.get_or_init(Instant::now).elapsed() < SETTLING
    }
}
