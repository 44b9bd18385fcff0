//! The work queue: one reconcile at a time for each key, backoff after failures, and two lanes.
//!
//! Bulk work, such as a start or a change of policy, goes in the slow lane. So one team's edit never
//! waits behind a thousand others, which kube's `Controller` cannot offer.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tracing::Instrument;

use super::metrics::QueueGauges;
use super::{Backoff, Cache, Class, Context, Halt, Key};

const RETRY: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));
/// How often a blocked resource is looked at.
const RECHECK: Duration = Duration::from_secs(9);
/// Of this many turns, one goes to the slow lane however busy the other is.
const FAIR_SHARE: u32 = 8;

#[derive(Clone, Default)]
pub struct Queue(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Fast,
    Slow,
}

#[derive(Default)]
struct State {
    /// May hold leftovers of keys that moved; `due` has the truth.
    lanes: [VecDeque<Key>; 2],
    due: HashMap<Key, Lane>,
    running: HashSet<Key>,
    timers: BTreeSet<(Instant, Key)>,
    alarms: HashMap<Key, Instant>,
    /// For each key that waits for a retry, how many it has had.
    retries: HashMap<Key, u32>,
    turns: u32,
    /// Present once the queue runs.
    gauges: Option<QueueGauges>,
}

impl Queue {
    /// For a change to one object.
    pub fn add(&self, key: Key) {
        self.update(|state| state.add(key, Lane::Fast));
    }

    /// For work that comes in bulk.
    pub fn add_bulk(&self, key: Key) {
        self.update(|state| state.add(key, Lane::Slow));
    }

    /// Of several delays for one key, the shortest holds.
    pub fn add_after(&self, key: Key, delay: Duration) {
        self.update(|state| state.set_alarm(key, delay));
    }

    /// Queues each object of `cache` when it appears, is edited or goes, but not when only its status changes.
    pub fn follow<T: Send + Sync + 'static>(&self, cache: &Cache<T>) {
        let queue = self.clone();
        cache.on_change(move |change| match (&change.old, &change.new) {
            (None, Some(new)) => queue.add_bulk(new.meta.key.clone()),
            (Some(old), _) if change.is_edit() && !change.is_echo => queue.add(old.meta.key.clone()),
            _ => {}
        });
    }

    /// Waits for leadership, then reconciles up to `workers` keys at once until cancelled.
    pub(super) async fn run<F>(
        &self,
        context: &Context,
        controller: &'static str,
        workers: usize,
        reconcile: impl Fn(Key) -> F,
    ) where
        F: Future<Output = Result<(), Halt>> + Send,
    {
        context.leading().await;
        self.update(|state| state.gauges = Some(context.metrics.queue_gauges(controller)));
        let mut running: FuturesUnordered<BoxFuture<'_, ()>> = FuturesUnordered::new();
        loop {
            while running.len() < workers
                && let Some(key) = self.update(State::take)
            {
                let work = reconcile(key.clone()).boxed();
                running.push(self.attempt(context, controller, key, work).boxed());
            }
            let alarm = self.0.state.lock().timers.first().map(|(time, _)| *time);
            tokio::select! {
                Some(()) = running.next() => {}
                () = self.0.changed.notified(), if running.len() < workers => {}
                () = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {
                    self.update(State::ring_alarms);
                }
            }
        }
    }

    async fn attempt(
        &self,
        context: &Context,
        controller: &'static str,
        key: Key,
        work: BoxFuture<'_, Result<(), Halt>>,
    ) {
        let started = Instant::now();
        let span = tracing::info_span!("reconcile", controller, object = %key);
        let result = work.instrument(span.clone()).await;
        let mut failure = None;
        match &result {
            Err(Halt::Problem(problem)) if problem.class == Class::Transient => {
                tracing::warn!(parent: &span, reason = problem.reason, "{problem}");
                failure = Some(problem.reason);
            }
            Err(Halt::Problem(problem)) => tracing::debug!(parent: &span, reason = problem.reason, "{problem}"),
            Err(Halt::Conflict) => tracing::debug!(parent: &span, "an object changed meanwhile"),
            Err(Halt::Loading) => tracing::debug!(parent: &span, "waiting for a cache"),
            Ok(()) => tracing::debug!(parent: &span, "settled"),
        }
        context.metrics.count_reconcile(controller, started.elapsed(), failure);
        self.update(|state| state.finish(key, &result));
    }

    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.0.state.lock();
        let before = (state.due.len(), state.timers.first().map(|(time, _)| *time));
        let result = change(&mut state);
        let (waiting, unfinished) = (state.due.len(), state.due.len() + state.running.len() + state.retries.len());
        if let Some(gauges) = &mut state.gauges {
            gauges.depth.set(waiting);
            gauges.unfinished.set(unfinished);
        }
        if state.due.len() > before.0 || state.timers.first().map(|(time, _)| *time) != before.1 {
            self.0.changed.notify_one();
        }
        result
    }
}

impl State {
    fn add(&mut self, key: Key, lane: Lane) {
        if self.due.get(&key).is_none_or(|queued| lane < *queued) {
            self.due.insert(key.clone(), lane);
            if !self.running.contains(&key) {
                self.lanes[lane as usize].push_back(key);
            }
        }
    }

    fn take(&mut self) -> Option<Key> {
        self.turns = (self.turns + 1) % FAIR_SHARE;
        for lane in if self.turns == 0 { [Lane::Slow, Lane::Fast] } else { [Lane::Fast, Lane::Slow] } {
            while let Some(key) = self.lanes[lane as usize].pop_front() {
                if self.due.get(&key) == Some(&lane) && self.running.insert(key.clone()) {
                    self.due.remove(&key);
                    return Some(key);
                }
            }
        }
        None
    }

    fn finish(&mut self, key: Key, result: &Result<(), Halt>) {
        self.running.remove(&key);
        if let Some(lane) = self.due.get(&key) {
            self.lanes[*lane as usize].push_back(key.clone());
        }
        let retries = self.retries.remove(&key).map_or(0, |retries| retries.saturating_add(1));
        let class = match result {
            Ok(()) | Err(Halt::Loading) => return,
            Err(Halt::Conflict) => Class::Transient,
            Err(Halt::Problem(problem)) => problem.class,
        };
        match class {
            Class::Transient => {
                self.retries.insert(key.clone(), retries);
                self.set_alarm(key, RETRY.jittered(retries));
            }
            Class::Blocked => self.set_alarm(key, RECHECK),
            Class::Waiting | Class::Stalled => {}
        }
    }

    fn set_alarm(&mut self, key: Key, delay: Duration) {
        let Some(time) = Instant::now().checked_add(delay) else { return };
        if self.alarms.get(&key).is_none_or(|set| time < *set) {
            if let Some(later) = self.alarms.insert(key.clone(), time) {
                self.timers.remove(&(later, key.clone()));
            }
            self.timers.insert((time, key));
        }
    }

    fn ring_alarms(&mut self) {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(time, _)| *time <= now)
            && let Some((_, key)) = self.timers.pop_first()
        {
            self.alarms.remove(&key);
            self.add(key, Lane::Slow);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Problem;

    fn key(name: impl ToString) -> Key {
        Key::new("team", name.to_string())
    }

    #[test]
    fn an_edit_overtakes_bulk_work_and_runs_once() {
        let mut state = State::default();
        (0..100).for_each(|number| state.add(key(number), Lane::Slow));
        state.add(key(99), Lane::Fast);
        let order: Vec<_> = std::iter::from_fn(|| state.take()).collect();
        assert_eq!((&order[0], order.len()), (&key(99), 100));
    }

    #[test]
    fn a_key_that_changes_while_it_runs_waits_and_then_runs_again() {
        let mut state = State::default();
        state.add(key("a"), Lane::Fast);
        assert_eq!(state.take(), Some(key("a")));
        state.add(key("a"), Lane::Fast);
        assert_eq!(state.take(), None);
        state.finish(key("a"), &Ok(()));
        assert_eq!((state.take(), state.take()), (Some(key("a")), None));
    }

    #[tokio::test(start_paused = true)]
    async fn only_what_no_watch_will_report_comes_back_by_itself() {
        let comes_back = |halt: Halt| {
            let mut state = State::default();
            state.finish(key("a"), &Err(halt));
            state.alarms.get(&key("a")).map(|time| (*time - Instant::now()).as_secs())
        };
        assert_eq!([Halt::Conflict, Problem::transient("A", "").into()].map(comes_back), [Some(0), Some(0)]);
        assert_eq!(comes_back(Problem::blocked("A", "").into()), Some(9));
        let woken_by_a_watch = [Halt::Loading, Problem::waiting("A", "").into(), Problem::stalled("A", "").into()];
        assert_eq!(woken_by_a_watch.map(comes_back), [None; 3]);
    }

    #[test]
    fn a_busy_fast_lane_does_not_starve_the_slow_one() {
        let mut state = State::default();
        state.add(key("bulk"), Lane::Slow);
        (0..100).for_each(|number| state.add(key(number), Lane::Fast));
        assert!((0..FAIR_SHARE).any(|_| state.take() == Some(key("bulk"))));
    }
}
