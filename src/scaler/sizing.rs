//! How many spare agents a group should have.

use std::time::{Duration, Instant};

use super::shares::Offer;
use super::{GroupSpec, Tuning};

/// A job that waits this long while an agent is idle is being held back, and is not just about to be assigned.
const PASSED_OVER: Duration = Duration::from_secs(5);
/// How long a parallel-job limit is believed after it last held a job back.
const LIMIT_MEMORY: Duration = Duration::from_secs(600);

/// How often Azure DevOps is asked for its parallel-job limit while the queue is long.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// How often a server that gave no answer is asked again.
const UNANSWERED_INTERVAL: Duration = Duration::from_secs(300);
/// How long an answer is used if no newer one comes.
const REPORT_MEMORY: Duration = Duration::from_secs(60);

/// What one round saw of a group and its pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// The oldest waiting job that this group's agents are sure to be fit for.
    pub oldest_job: Option<i64>,
    pub longest_idle: Option<Duration>,
    pub running_in_pool: usize,
    pub busy: usize,
    /// Agents that are idle or starting.
    pub spare: usize,
    /// Pods that count towards the maximum.
    pub total: usize,
    pub is_stuck: bool,
    /// A limit on starts, while pods fail or are refused, or from the namespace.
    pub most_to_start: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Sizing {
    /// Its id, and since when it has been the oldest.
    oldest_job: Option<(i64, Instant)>,
    /// How many jobs ran when an idle agent was last passed over, and when that was.
    limit: Option<(usize, Instant)>,
    report: Option<Report>,
    surplus_since: Option<Instant>,
}

/// What Azure DevOps last said about its parallel-job limit.
#[derive(Clone, Copy, Debug)]
struct Report {
    /// How many jobs this pool could run, beside those that other pools ran. `None` if there was no answer.
    limit: Option<usize>,
    asked: Instant,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Resize {
    pub start: usize,
    pub retire: usize,
}

impl Load {
    pub fn is_passing_over_an_agent(&self) -> bool {
        self.longest_idle >= Some(PASSED_OVER)
    }

    fn room(&self, spec: &GroupSpec) -> usize {
        spec.max.saturating_sub(self.total).min(self.most_to_start.unwrap_or(usize::MAX))
    }
}

impl Sizing {
    /// Whether to ask Azure DevOps for its parallel-job limit. A queue that fits into one burst needs no answer.
    pub fn wants_report(&self, waiting: usize, tuning: &Tuning, now: Instant) -> bool {
        let is_due = |report: Report| {
            now - report.asked >= if report.limit.is_some() { REPORT_INTERVAL } else { UNANSWERED_INTERVAL }
        };
        tuning.asks_for_limit && waiting > tuning.burst && self.report.is_none_or(is_due)
    }

    /// `free` is how many more jobs the organization may run, while this pool runs `running`.
    pub fn note_report(&mut self, free: Option<usize>, running: usize, now: Instant) {
        self.report = Some(Report { limit: free.map(|free| running.saturating_add(free)), asked: now });
    }

    /// For a queue with jobs that the reported limit does not apply to.
    pub fn forget_report(&mut self) {
        self.report = None;
    }

    fn reported_limit(&self, now: Instant) -> Option<usize> {
        self.report.filter(|report| now - report.asked < REPORT_MEMORY)?.limit
    }

    /// Learns from `load`, and returns whether jobs are being held back.
    pub fn observe(&mut self, load: &Load, now: Instant) -> bool {
        self.oldest_job = load.oldest_job.map(|id| self.oldest_job.filter(|seen| seen.0 == id).unwrap_or((id, now)));
        let waited = self.oldest_job.map(|(_, since)| now - since);
        self.limit.take_if(|(_, seen)| now - *seen > LIMIT_MEMORY);
        if waited.min(load.longest_idle).is_some_and(|both| both >= PASSED_OVER) {
            self.limit = Some((load.running_in_pool, now));
        }
        load.oldest_job.is_some() && self.limit.is_some_and(|(limit, _)| load.running_in_pool <= limit)
    }

    /// The offer ignores the `window` limit, so that jobs which this group will serve in its next rounds do not go to a
    /// lower-ranked group.
    pub fn offer(load: &Load, spec: &GroupSpec) -> Offer {
        Offer {
            capabilities: spec.capabilities.clone(),
            rank: spec.rank.clone(),
            spare: load.spare,
            warm: spec.warm,
            room: load.room(spec),
            is_stuck: load.is_stuck,
        }
    }

    /// `share` is the number of waiting jobs that were allotted to this group.
    pub fn resize(&mut self, load: &Load, share: usize, spec: &GroupSpec, tuning: &Tuning, now: Instant) -> Resize {
        let wanted = spec.warm + share.min(self.window(load, tuning, now));
        let surplus = load.spare.saturating_sub(wanted);
        self.surplus_since = (surplus > 0).then(|| self.surplus_since.unwrap_or(now));
        let has_lasted = self.surplus_since.is_some_and(|since| now - since >= tuning.idle_timeout);
        let over_maximum = (load.busy + load.spare).saturating_sub(spec.max);
        Resize {
            start: wanted.saturating_sub(load.spare).min(load.room(spec)),
            retire: over_maximum.max(if has_lasted { surplus } else { 0 }),
        }
    }

    fn window(&self, load: &Load, tuning: &Tuning, now: Instant) -> usize {
        // A limit that was seen to hold a job back counts for more than a reported one.
        let reported = self.reported_limit(now).filter(|_| tuning.asks_for_limit);
        let limit = self.limit.map(|(limit, _)| limit).or(reported);
        window(tuning.burst, if limit.is_some() { load.running_in_pool } else { load.busy }, limit)
    }
}

/// The most agents that may stand by for waiting jobs.
///
/// Jobs that the organization's parallel-job limit holds back look like any others, so while `limit` is unknown, the
/// supply grows only as fast as agents are seen to get work. At a known limit, one agent stands by.
fn window(burst: usize, running: usize, limit: Option<usize>) -> usize {
    match limit {
        None => burst.max(2 * running),
        Some(limit) if running <= limit => (limit - running).saturating_add(1),
        Some(limit) => 2 * (running - limit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn tuning() -> Tuning {
        Tuning { idle_timeout: MINUTE, ..Tuning::default() }
    }

    fn spec(warm: usize, max: usize) -> GroupSpec {
        GroupSpec { warm, max, ..GroupSpec::default() }
    }

    fn load(busy: usize, spare: usize) -> Load {
        Load { busy, spare, total: busy + spare, running_in_pool: busy, ..Load::default() }
    }

    #[test]
    fn warm_agents_come_on_top_of_those_for_jobs_up_to_the_maximum() {
        let start =
            |load, jobs, most| Sizing::default().resize(&load, jobs, &spec(2, most), &tuning(), Instant::now()).start;
        assert_eq!(start(load(1, 0), 3, 50), 5);
        assert_eq!(start(load(1, 5), 3, 50), 0);
        assert_eq!(start(load(1, 0), 3, 4), 3);
        assert_eq!(start(load(0, 0), 500, 50), 12);
        assert_eq!(start(Load { most_to_start: Some(1), ..load(0, 0) }, 3, 50), 1);
    }

    #[test]
    fn a_surplus_must_last_unless_it_breaks_the_maximum() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        let mut retire = |most, now| sizing.resize(&load(1, 4), 0, &spec(1, most), &tuning(), now).retire;
        assert_eq!([retire(9, now), retire(4, now), retire(9, now + MINUTE)], [0, 1, 3]);
    }

    #[test]
    fn a_passed_over_agent_shrinks_the_supply_to_one() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        let held = Load { oldest_job: Some(7), longest_idle: Some(MINUTE), ..load(2, 8) };
        assert!(!sizing.observe(&held, now));
        assert!(sizing.observe(&held, now + PASSED_OVER));
        assert_eq!(sizing.resize(&held, 40, &spec(0, 50), &tuning(), now), Resize { start: 0, retire: 0 });
        assert_eq!(sizing.resize(&held, 40, &spec(0, 50), &tuning(), now + MINUTE), Resize { start: 0, retire: 7 });
    }

    #[test]
    fn at_the_parallel_job_limit_one_agent_stands_by() {
        assert_eq!([0, 20].map(|running| window(10, running, None)), [10, 40]);
        assert_eq!([0, 3, 4, 7].map(|running| window(10, running, Some(3))), [4, 1, 2, 8]);
    }

    #[test]
    fn a_reported_limit_is_filled_in_one_step_and_a_seen_one_overrules_it() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        let start = |sizing: &mut Sizing, load, now| sizing.resize(&load, 500, &spec(0, 500), &tuning(), now).start;
        sizing.note_report(Some(80), 20, now);
        assert_eq!([load(20, 0), load(100, 1)].map(|load| start(&mut sizing, load, now)), [81, 0]);
        assert_eq!(start(&mut sizing, load(20, 0), now + REPORT_MEMORY), 40);

        let held = Load { oldest_job: Some(7), longest_idle: Some(MINUTE), ..load(20, 0) };
        assert!(!sizing.observe(&held, now) && sizing.observe(&held, now + PASSED_OVER));
        assert_eq!(start(&mut sizing, held, now + PASSED_OVER), 1);
    }

    #[test]
    fn only_a_long_queue_asks_for_the_limit_and_a_server_without_one_is_seldom_asked() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        assert_eq!([10, 11].map(|waiting| sizing.wants_report(waiting, &tuning(), now)), [false, true]);
        assert!(!sizing.wants_report(11, &Tuning { asks_for_limit: false, ..tuning() }, now));
        for (free, interval) in [(Some(5), REPORT_INTERVAL), (None, UNANSWERED_INTERVAL)] {
            sizing.note_report(free, 0, now);
            let asks = [interval / 2, interval].map(|later| sizing.wants_report(11, &tuning(), now + later));
            assert_eq!(asks, [false, true]);
        }
    }
}
