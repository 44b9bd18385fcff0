//! How many spare agents a target should have.

use std::time::{Duration, Instant};

use super::demand::{Offer, window};
use super::orders::{Service, Tuning};

/// A job that waits this long beside an idle agent is held back, not merely on its way.
const PASSED_OVER: Duration = Duration::from_secs(5);
/// How long a parallel-job limit is believed after it last held a job back.
const LIMIT_MEMORY: Duration = Duration::from_secs(600);

/// One look at a target and its pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    /// The oldest waiting job that this target could run.
    pub oldest_job: Option<i64>,
    pub longest_idle: Option<Duration>,
    pub running_in_pool: usize,
    pub busy: usize,
    pub spare: usize,
    /// Pods that count towards the maximum.
    pub total: usize,
    pub is_stuck: bool,
    /// While pods fail, they are tried one at a time, and not at all during a backoff.
    pub most_to_start: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Sizing {
    oldest_job: Option<(i64, Instant)>,
    limit: Option<(usize, Instant)>,
    surplus_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub start: usize,
    pub retire: usize,
}

impl Sizing {
    /// Learns from `look`, and returns whether jobs are being held back.
    pub fn observe(&mut self, look: &Look, now: Instant) -> bool {
        self.oldest_job = look.oldest_job.map(|id| self.oldest_job.filter(|seen| seen.0 == id).unwrap_or((id, now)));
        let waited = self.oldest_job.map(|(_, since)| now - since);
        self.limit.take_if(|(_, seen)| now - *seen > LIMIT_MEMORY);
        if waited.min(look.longest_idle).is_some_and(|both| both >= PASSED_OVER) {
            self.limit = Some((look.running_in_pool, now));
        }
        look.oldest_job.is_some() && self.limit.is_some_and(|(limit, _)| look.running_in_pool <= limit)
    }

    pub fn offer(&self, look: &Look, service: &Service, tuning: &Tuning) -> Offer {
        let room = service.most.saturating_sub(look.total);
        let room = room.min((service.warm + self.window(look, tuning)).saturating_sub(look.spare));
        let room = room.min(look.most_to_start.unwrap_or(usize::MAX));
        Offer {
            capabilities: service.capabilities.clone(),
            spare: look.spare,
            warm: service.warm,
            room,
            is_stuck: look.is_stuck,
        }
    }

    /// `share` is the number of waiting jobs that fell to this target.
    pub fn change(&mut self, look: &Look, share: usize, service: &Service, tuning: &Tuning, now: Instant) -> Change {
        let wanted = service.warm + share.min(self.window(look, tuning));
        let surplus = look.spare.saturating_sub(wanted);
        self.surplus_since = (surplus > 0).then(|| self.surplus_since.unwrap_or(now));
        let has_lasted = self.surplus_since.is_some_and(|since| now - since >= tuning.idle_timeout);
        let over_maximum = (look.busy + look.spare).saturating_sub(service.most);
        Change {
            start: wanted.saturating_sub(look.spare).min(self.offer(look, service, tuning).room),
            retire: over_maximum.max(if has_lasted { surplus } else { 0 }),
        }
    }

    fn window(&self, look: &Look, tuning: &Tuning) -> usize {
        let limit = self.limit.map(|(limit, _)| limit);
        window(tuning.burst, if limit.is_some() { look.running_in_pool } else { look.busy }, limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);
    const TUNING: Tuning = Tuning { poll_interval: MINUTE, idle_timeout: MINUTE, start_timeout: MINUTE, burst: 10 };

    fn service(warm: usize, most: usize) -> Service {
        let (prefix, revision, capabilities, pod) = Default::default();
        Service { pod, prefix, revision, capabilities, warm, most, predecessors: None }
    }

    fn look(busy: usize, spare: usize) -> Look {
        Look { busy, spare, total: busy + spare, running_in_pool: busy, ..Look::default() }
    }

    #[test]
    fn warm_agents_come_on_top_of_those_for_jobs_up_to_the_maximum() {
        let start =
            |look, jobs, most| Sizing::default().change(&look, jobs, &service(2, most), &TUNING, Instant::now()).start;
        assert_eq!(start(look(1, 0), 3, 50), 5);
        assert_eq!(start(look(1, 5), 3, 50), 0);
        assert_eq!(start(look(1, 0), 3, 4), 3);
        assert_eq!(start(look(0, 0), 500, 50), 12);
        assert_eq!(start(Look { most_to_start: Some(1), ..look(0, 0) }, 3, 50), 1);
    }

    #[test]
    fn a_surplus_must_last_unless_it_breaks_the_maximum() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        let mut retire = |most, now| sizing.change(&look(1, 4), 0, &service(1, most), &TUNING, now).retire;
        assert_eq!([retire(9, now), retire(4, now), retire(9, now + MINUTE)], [0, 1, 3]);
    }

    #[test]
    fn a_passed_over_agent_shrinks_the_supply_to_one() {
        let (mut sizing, now) = (Sizing::default(), Instant::now());
        let held = Look { oldest_job: Some(7), longest_idle: Some(MINUTE), ..look(2, 8) };
        assert!(!sizing.observe(&held, now));
        assert!(sizing.observe(&held, now + PASSED_OVER));
        assert_eq!(sizing.change(&held, 40, &service(0, 50), &TUNING, now), Change { start: 0, retire: 0 });
        assert_eq!(sizing.change(&held, 40, &service(0, 50), &TUNING, now + MINUTE), Change { start: 0, retire: 7 });
    }
}
