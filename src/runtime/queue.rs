//! The work queue: one reconcile at a time for each key, backoff after failures, and two lanes.
//!
//! Bulk work, such as a start or a change of policy, goes in the slow lane. So one team's edit never
//! waits behind a thousand others, which kube's `Controller` cannot offer. Within a lane, namespaces take turns.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tracing::Instrument;

use super::metrics::QueueGauges;
use super::{Backoff, Cache, Class, Context, Halt, Key, Origin};

const RETRY: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));
/// How often a blocked resource is reconciled again.
const RECHECK: Duration = Duration::from_secs(9);
/// One in this many turns goes to the slow lane, however busy the fast lane is.
const FAIR_SHARE: u32 = 8;

/// How many reconciles may run at once.
#[derive(Clone, Copy)]
pub struct Concurrency {
    total: usize,
    /// How many of them may be from the slow lane.
    bulk: usize,
    per_namespace: usize,
}

impl Concurrency {
    /// The limit per namespace leaves workers for the others when one namespace's requests are slow, for example
    /// because of its own webhook.
    pub const AMONG_TENANTS: Self = Self { total: 32, bulk: 16, per_namespace: 6 };

    pub const fn at_most(total: usize) -> Self {
        Self { total, bulk: total, per_namespace: total }
    }
}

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

/// The keys that wait in one lane.
#[derive(Default)]
struct Waiting {
    /// The namespaces that have any, in the order of their turns.
    turns: VecDeque<String>,
    by_namespace: HashMap<String, VecDeque<Key>>,
}

#[derive(Default)]
struct State {
    /// May contain stale entries for keys that changed lanes. `due` is authoritative.
    lanes: [Waiting; 2],
    due: HashMap<Key, Lane>,
    /// Keys that only `add_partial` has queued.
    partial: HashSet<Key>,
    running: HashMap<Key, Lane>,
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
        // A key that only moved to the fast lane may now get a worker that bulk work cannot use.
        self.0.changed.notify_one();
    }

    /// For work that comes in bulk.
    pub fn add_bulk(&self, key: Key) {
        self.update(|state| state.add(key, Lane::Slow));
    }

    /// Like `add_bulk`, for a change that affects only one part of the resource's objects.
    pub fn add_partial(&self, key: Key) {
        self.update(|state| state.add_partial(key));
    }

    /// Whether nothing but `add_partial` has queued `key` since its last reconcile began. A reconcile asks once, first.
    pub fn take_partial(&self, key: &Key) -> bool {
        self.0.state.lock().partial.remove(key)
    }

    /// If a key is given several delays, the shortest applies.
    pub fn add_after(&self, key: Key, delay: Duration) {
        self.update(|state| state.set_alarm(key, delay));
    }

    /// Queues `key` at a wall-clock time, or after an hour if that is sooner, since the clock may be adjusted
    /// meanwhile.
    pub fn add_at(&self, key: Key, time: Timestamp, now: Timestamp) {
        let delay = Duration::try_from(now.duration_until(time)).unwrap_or_default();
        self.add_after(key, delay.min(Duration::from_secs(3600)));
    }

    /// Queues each object of `cache` when it is created, edited or deleted, but not when only its status changes.
    pub fn follow<T: Send + Sync + 'static>(&self, cache: &Cache<T>) {
        let queue = self.clone();
        cache.on_change(move |change| match (&change.old, &change.new) {
            (None, Some(new)) => queue.add_bulk(new.meta.key.clone()),
            (Some(old), _) if change.origin == Origin::List => queue.add_bulk(old.meta.key.clone()),
            (Some(old), _) if change.is_edit() && change.origin != Origin::Echo => queue.add(old.meta.key.clone()),
            _ => {}
        });
    }

    /// Waits for leadership, then reconciles keys until cancelled.
    pub(super) async fn run<F>(
        &self,
        context: &Context,
        controller: &'static str,
        concurrency: Concurrency,
        reconcile: impl Fn(Key) -> F,
    ) where
        F: Future<Output = Result<(), Halt>> + Send,
    {
        context.leading().await;
        self.update(|state| state.gauges = Some(context.metrics.queue_gauges(controller)));
        let mut running: FuturesUnordered<BoxFuture<'_, ()>> = FuturesUnordered::new();
        loop {
            while let Some(key) = self.update(|state| state.take(concurrency)) {
                let work = reconcile(key.clone()).boxed();
                running.push(self.attempt(context, controller, key, work).boxed());
            }
            let alarm = self.0.state.lock().timers.first().map(|(time, _)| *time);
            tokio::select! {
                Some(()) = running.next() => {}
                () = self.0.changed.notified(), if running.len() < concurrency.total => {}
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

impl Waiting {
    fn push(&mut self, key: Key) {
        let keys = self.by_namespace.entry(key.namespace.clone()).or_default();
        if keys.is_empty() {
            self.turns.push_back(key.namespace.clone());
        }
        keys.push_back(key);
    }

    /// Pops the oldest key of the first namespace that `has_room`, and moves that namespace to the back.
    fn pop(&mut self, has_room: impl Fn(&str) -> bool) -> Option<Key> {
        let namespace = self.turns.remove(self.turns.iter().position(|namespace| has_room(namespace))?)?;
        let keys = self.by_namespace.get_mut(&namespace)?;
        let key = keys.pop_front();
        match keys.is_empty() {
            true => drop(self.by_namespace.remove(&namespace)),
            false => self.turns.push_back(namespace),
        }
        key
    }
}

impl State {
    fn add_partial(&mut self, key: Key) {
        if !self.due.contains_key(&key) {
            self.add(key.clone(), Lane::Slow);
            self.partial.insert(key);
        }
    }

    fn add(&mut self, key: Key, lane: Lane) {
        self.partial.remove(&key);
        if self.due.get(&key).is_none_or(|queued| lane < *queued) {
            self.due.insert(key.clone(), lane);
            if !self.running.contains_key(&key) {
                self.lanes[lane as usize].push(key);
            }
        }
    }

    fn take(&mut self, concurrency: Concurrency) -> Option<Key> {
        let Self { lanes, due, running, turns, .. } = self;
        let order = if (*turns + 1) % FAIR_SHARE == 0 { [Lane::Slow, Lane::Fast] } else { [Lane::Fast, Lane::Slow] };
        let has_room = |namespace: &str| {
            running.keys().filter(|key| key.namespace == namespace).count() < concurrency.per_namespace
        };
        let in_bulk = running.values().filter(|lane| **lane == Lane::Slow).count();
        let has_worker =
            |lane: &Lane| running.len() < concurrency.total && (*lane == Lane::Fast || in_bulk < concurrency.bulk);
        let (key, lane) = order.into_iter().filter(has_worker).find_map(|lane| {
            let mut waiting = std::iter::from_fn(|| lanes[lane as usize].pop(has_room));
            Some((waiting.find(|key| due.get(key) == Some(&lane) && !running.contains_key(key))?, lane))
        })?;
        *turns = (*turns + 1) % FAIR_SHARE;
        due.remove(&key);
        running.insert(key.clone(), lane);
        Some(key)
    }

    fn finish(&mut self, key: Key, result: &Result<(), Halt>) {
        self.running.remove(&key);
        if let Some(lane) = self.due.get(&key) {
            self.lanes[*lane as usize].push(key.clone());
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

    const MANY: Concurrency = Concurrency::at_most(1000);

    fn key(name: impl ToString) -> Key {
        Key::new("team", name.to_string())
    }

    #[test]
    fn an_edit_overtakes_bulk_work_and_runs_once() {
        let mut state = State::default();
        (0..100).for_each(|number| state.add(key(number), Lane::Slow));
        state.add(key(99), Lane::Fast);
        let order: Vec<_> = std::iter::from_fn(|| state.take(MANY)).collect();
        assert_eq!((&order[0], order.len()), (&key(99), 100));
    }

    #[test]
    fn a_key_that_changes_while_it_runs_waits_and_then_runs_again() {
        let mut state = State::default();
        state.add(key("a"), Lane::Fast);
        assert_eq!(state.take(MANY), Some(key("a")));
        state.add(key("a"), Lane::Fast);
        assert_eq!(state.take(MANY), None);
        state.finish(key("a"), &Ok(()));
        assert_eq!((state.take(MANY), state.take(MANY)), (Some(key("a")), None));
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
        assert!((0..FAIR_SHARE).any(|_| state.take(MANY) == Some(key("bulk"))));
    }

    #[test]
    fn namespaces_take_turns_and_one_that_is_stuck_leaves_workers_for_the_others() {
        let mut state = State::default();
        let start_all = |state: &mut State| {
            std::iter::from_fn(|| state.take(Concurrency::AMONG_TENANTS)).map(|key| key.namespace).collect::<String>()
        };
        (0..100).for_each(|number| state.add(Key::new("a", number.to_string()), Lane::Fast));
        assert_eq!(start_all(&mut state), "aaaaaa");
        for namespace in ["b", "c"] {
            (0..100).for_each(|number| state.add(Key::new(namespace, number.to_string()), Lane::Slow));
        }
        assert_eq!(start_all(&mut state), "bcbcbcbcbcbc");
        state.add(Key::new("d", "edited"), Lane::Fast);
        assert_eq!(start_all(&mut state), "d");
    }

    #[test]
    fn edits_that_keep_most_workers_busy_do_not_hold_up_bulk_work() {
        let mut state = State::default();
        (0..24).for_each(|number| state.add(Key::new((number % 4).to_string(), number.to_string()), Lane::Fast));
        assert_eq!(std::iter::from_fn(|| state.take(Concurrency::AMONG_TENANTS)).count(), 24);
        state.add(key("bulk"), Lane::Slow);
        assert_eq!(state.take(Concurrency::AMONG_TENANTS), Some(key("bulk")));
    }

    #[test]
    fn a_reconcile_is_partial_only_if_nothing_else_asked_for_it() {
        let is_partial_after = |steps: &[fn(&Queue, Key)]| {
            let queue = Queue::default();
            steps.iter().for_each(|step| step(&queue, key("a")));
            assert_eq!(queue.update(|state| state.take(MANY)), Some(key("a")));
            let answer = queue.take_partial(&key("a"));
            assert!(!queue.take_partial(&key("a")));
            answer
        };
        assert!(is_partial_after(&[Queue::add_partial, Queue::add_partial]));
        assert!(!is_partial_after(&[Queue::add_bulk, Queue::add_partial]));
        assert!(!is_partial_after(&[Queue::add_partial, Queue::add]));
    }
}
