//! Detects when a cache of the admin's objects can no longer be trusted.
//!
//! A watch fails whenever the API server restarts, and its cache is then still the best information available. But a
//! watch that keeps failing while others work may be missing a stricter policy.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::runtime::{Cache, Health, Task};

/// Twice the longest pause between two tries of a watch.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Staleness(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    on_change: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    failure: Option<String>,
    is_stale: bool,
    is_server_away: bool,
    countdown: Option<Task>,
}

impl Staleness {
    /// For a `cache` of a cluster-scoped kind that has been attempted. `witness` shows whether the API server answers.
    pub fn follow<T, U>(cache: &Cache<T>, witness: &Cache<U>, on_change: impl Fn() + Send + Sync + 'static) -> Self
    where
        T: Send + Sync + 'static,
        U: Send + Sync + 'static,
    {
        let this = Self(Arc::new(Shared { state: Mutex::default(), on_change: Box::new(on_change) }));
        let failure = |health: &Health| if let Health::Failing(cause) = health { Some(cause.clone()) } else { None };
        let (own, others, emptied) = (this.clone(), this.clone(), this.clone());
        cache.on_health(move |health| own.update(&|state| state.failure = failure(health)));
        let server = witness.clone();
        witness.on_health(move |_| others.update(&|state| state.is_server_away = server.is_failing_everywhere()));
        // A new leader drops the objects that it cannot list again, and that must not be mistaken for a deletion.
        cache.on_change(move |change| {
            if change.new.is_none() {
                emptied.update(&|state| state.is_stale = true);
            }
        });
        this.update(&|state| (state.failure, state.is_stale) = (failure(&cache.health("")), true));
        this
    }

    /// Why the cache cannot be trusted, if so.
    pub fn cause(&self) -> Option<String> {
        self.0.state.lock().cause()
    }

    fn update(&self, change: &dyn Fn(&mut State)) {
        let mut state = self.0.state.lock();
        let before = state.cause();
        change(&mut state);
        state.is_stale &= state.failure.is_some();
        if state.failure.is_none() || state.is_stale || state.is_server_away {
            state.countdown = None;
        } else if state.countdown.is_none() {
            let this = self.clone();
            state.countdown = Some(Task::spawn(async move {
                tokio::time::sleep(PATIENCE).await;
                this.update(&|state| state.is_stale = true);
            }));
        }
        let has_changed = state.cause().is_some() != before.is_some();
        drop(state);
        if has_changed {
            (self.0.on_change)();
        }
    }
}

impl State {
    fn cause(&self) -> Option<String> {
        self.failure.clone().filter(|_| self.is_stale)
    }
}
