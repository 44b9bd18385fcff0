//! Lends a group's cache claims to its pods, so that two pods never have the same claim.
//!
//! A loan is recorded on the claim before its pod is created, and ends only once the API server says that no such pod
//! exists. So if the operator is killed at any instant, the worst result is a claim reserved for a pod that is never
//! created.
//!
//! A job should never wait for a cache. Whatever goes wrong here, the pod starts with an empty folder instead.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::io::{Borrower, Claim, Claims, Loan, Pods};
use super::status::CacheReport;
use super::{CacheSpec, GroupSpec, Tuning};
use crate::runtime::podset::{Creation, Deletion, Phase};
use crate::runtime::{ApiError, Backoff};

/// A create that got no answer may still take effect, until the API server's own limit of a minute has passed.
const TIME_TO_SETTLE: Duration = Duration::from_secs(120);
const AFTER_SETBACK: Backoff = Backoff::new(Duration::from_secs(60), Duration::from_secs(1800));
/// Pods with claims are created, and claims given back, one at a time. The rest wait for the next round.
const MOST_PER_ROUND: usize = 50;
/// A pod holds its claim until it is gone, and by then the next pod has started.
const CLAIMS_PER_AGENT: usize = 2;

#[derive(Default)]
pub struct Lender {
    /// Pods that can no longer appear unexpectedly, because they have been seen or their create request was answered.
    settled: HashSet<String>,
    /// Any other pod that a claim is lent to, and since when we have known of that.
    in_doubt: HashMap<String, Instant>,
    /// Since when each pod has waited for its volumes.
    waiting: HashMap<String, Instant>,
    /// Claims with which a scheduled pod failed to start, each with that pod's name. An entry is removed when a pod
    /// starts with the claim.
    suspects: HashMap<String, String>,
    setback: Option<Setback>,
}

struct Setback {
    cause: String,
    stops: Stop,
    until: Instant,
    retries: u32,
    /// The pods that got a claim after the setback began. The setback ends when one of them starts.
    trials: HashSet<String>,
    /// The revision of the `CacheSpec`. A new revision may fix the problem.
    revision: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    NewClaims,
    AllLoans,
}

/// What can be lent in this round.
#[derive(Default)]
struct Stock {
    /// The most recently used is last.
    free: Vec<Claim>,
    room_for_new: usize,
}

impl Lender {
    /// Takes claims back, deletes those that are idle, outdated or stuck, and reports on the rest. `cache` is `None`
    /// under `Goal::Hold`.
    pub async fn tend(
        &mut self,
        cluster: &mut (impl Pods + Claims),
        cache: Option<&CacheSpec>,
        tuning: &Tuning,
        now: Instant,
    ) -> CacheReport {
        let (claims, borrowers) = match cluster.claims() {
            Ok(claims) => (claims, cluster.borrowers()),
            Err(cause) => return CacheReport { trouble: Some(cause), ..CacheReport::default() },
        };
        self.observe(&claims, &borrowers, cache, now);
        let mut failure = self.give_up_on_stuck(cluster, &claims, &borrowers, tuning, now).await.err();
        let mounted: HashSet<_> = borrowers.iter().map(|borrower| &borrower.claim).collect();
        let unmounted = claims.iter().filter(|claim| !mounted.contains(&claim.name));
        let is_due = |claim: &&Claim| match &claim.borrower {
            Some(pod) => self.in_doubt.get(pod).is_none_or(|since| now - *since >= TIME_TO_SETTLE),
            None => {
                claim.idle_for >= tuning.claim_idle_timeout || cache.is_some_and(|it| it.revision != claim.revision)
            }
        };
        for claim in unmounted.filter(is_due).take(MOST_PER_ROUND) {
            let result = match &claim.borrower {
                Some(pod) => take_back(cluster, claim, pod).await,
                None => cluster.delete_claim(claim).await,
            };
            failure = failure.or(result.err().filter(|error| !error.is_conflict() && !error.is_not_found()));
        }
        let claims = cluster.claims().unwrap_or(claims);
        CacheReport {
            claims: claims.len(),
            lent: claims.iter().filter(|claim| claim.borrower.is_some()).count(),
            trouble: self.setback.as_ref().map(|it| it.cause.clone()).or(failure.map(|error| error.to_string())),
        }
    }

    /// Like `Pods::create`, with a claim for each pod that can have one.
    pub async fn start_pods(
        &mut self,
        cluster: &mut (impl Pods + Claims),
        spec: &GroupSpec,
        count: usize,
        now: Instant,
    ) -> Result<Option<Creation>, ApiError> {
        let Some(cache) = spec.cache.as_ref().filter(|_| count > 0) else { return cluster.create(spec, count).await };
        let mut stock = self.stock(cluster, spec, cache, now);
        for started in 0..count.min(MOST_PER_ROUND) {
            let pod = cluster.new_pod_name(spec);
            self.settled.insert(pod.clone());
            let Some(claim) = self.lend(cluster, &mut stock, cache, &pod, now).await else {
                return cluster.create(spec, count - started).await;
            };
            self.settled.remove(&pod);
            let creation = cluster.create_borrower(spec, &Loan { claim, pod: pod.clone() }).await?;
            if let Some(setback) = &mut self.setback {
                setback.trials.insert(pod.clone());
            }
            self.settled.insert(pod);
            if creation != Some(Creation::Accepted) {
                return Ok(creation);
            }
        }
        Ok(Some(Creation::Accepted))
    }

    fn observe(&mut self, claims: &[Claim], borrowers: &[Borrower], cache: Option<&CacheSpec>, now: Instant) {
        let lent_to: HashSet<_> = claims.iter().filter_map(|claim| claim.borrower.as_ref()).collect();
        self.settled.extend(borrowers.iter().map(|it| it.pod.name.clone()));
        self.settled.retain(|pod| lent_to.contains(pod));
        self.in_doubt = timed(&self.in_doubt, lent_to.iter().copied().filter(|it| !self.settled.contains(*it)), now);
        let waiting = borrowers.iter().filter(|it| it.awaits_volumes && it.pod.is_active());
        self.waiting = timed(&self.waiting, waiting.map(|it| &it.pod.name), now);
        let has_worked = |claim: &String| borrowers.iter().any(|it| it.claim == *claim && it.pod.has_started());
        self.suspects.retain(|name, _| claims.iter().any(|claim| claim.name == *name) && !has_worked(name));

        self.setback.iter_mut().for_each(|setback| setback.trials.retain(|pod| lent_to.contains(pod)));
        self.setback.take_if(|setback| {
            let has_passed =
                |it: &Borrower| !it.awaits_volumes && it.pod.has_started() && setback.trials.contains(&it.pod.name);
            cache.is_some_and(|cache| cache.revision != setback.revision)
                || (now >= setback.until && borrowers.iter().any(has_passed))
        });
    }

    /// Deletes pods that have waited too long for their claim. The claim is deleted too, since the next pod would also
    /// wait for it. If the pod attached it at the last moment, Kubernetes keeps it until the pod is gone. Once a pod is
    /// on a node, a slow image pull can look just like a volume that does not attach, so its claim gets a second
    /// chance.
    async fn give_up_on_stuck(
        &mut self,
        cluster: &mut (impl Pods + Claims),
        claims: &[Claim],
        borrowers: &[Borrower],
        tuning: &Tuning,
        now: Instant,
    ) -> Result<(), ApiError> {
        for Borrower { pod, claim: name, .. } in borrowers {
            if self.waiting.get(&pod.name).is_none_or(|since| now - *since < tuning.attach_timeout) {
                continue;
            }
            let claim = claims.iter().find(|claim| claim.name == *name);
            if let Some(claim) = claim {
                let (waited, why) = (tuning.attach_timeout.as_secs(), pod.trouble.as_deref());
                let why = why.unwrap_or("its Events say why");
                let cause = format!("pod {} did not get the claim {name} within {waited} s: {why}", pod.name);
                self.note_setback(Stop::AllLoans, cause, &claim.revision, now);
            }
            cluster.delete(&[pod], Deletion::GracefulIfUnchanged).await?;
            let is_first_doubt = pod.phase != Phase::Unscheduled
                && *self.suspects.entry(name.clone()).or_insert_with(|| pod.name.clone()) == pod.name;
            if let Some(claim) = claim.filter(|_| !is_first_doubt) {
                cluster.delete_claim(claim).await?;
            }
        }
        Ok(())
    }

    fn stock(&self, cluster: &impl Claims, spec: &GroupSpec, cache: &CacheSpec, now: Instant) -> Stock {
        let stop = self.setback.as_ref().filter(|setback| now < setback.until).map(|setback| setback.stops);
        let Some(mut claims) = cluster.claims().ok().filter(|_| stop != Some(Stop::AllLoans)) else {
            return Stock::default();
        };
        let room = (CLAIMS_PER_AGENT * spec.max).saturating_sub(claims.len());
        let mounted: HashSet<_> = cluster.borrowers().into_iter().map(|borrower| borrower.claim).collect();
        claims.retain(|it| it.borrower.is_none() && it.revision == cache.revision && !mounted.contains(&it.name));
        claims.sort_by_key(|claim| std::cmp::Reverse(claim.idle_for));
        Stock { free: claims, room_for_new: if stop.is_some() { 0 } else { room } }
    }

    /// Returns the name of the claim that is now lent to `pod`, if there is one to be had.
    async fn lend(
        &mut self,
        cluster: &impl Claims,
        stock: &mut Stock,
        cache: &CacheSpec,
        pod: &str,
        now: Instant,
    ) -> Option<String> {
        while let Some(claim) = stock.free.pop() {
            match cluster.set_borrower(&claim, Some(pod)).await {
                Ok(()) => return Some(claim.name),
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                Err(error) => {
                    self.note_setback(Stop::AllLoans, error.to_string(), &cache.revision, now);
                    return None;
                }
            }
        }
        stock.room_for_new = stock.room_for_new.checked_sub(1)?;
        let created = cluster.create_claim(cache, pod).await;
        let cause = |error: ApiError| format!("no claim could be created: {}", error.message);
        created.map_err(|error| self.note_setback(Stop::NewClaims, cause(error), &cache.revision, now)).ok()
    }

    fn note_setback(&mut self, stops: Stop, cause: String, revision: &str, now: Instant) {
        self.setback = Some(match self.setback.take() {
            // Pods that were started together get stuck together, which counts once.
            Some(earlier) if now < earlier.until && earlier.stops >= stops => earlier,
            earlier => {
                let retries = earlier.map_or(0, |it| it.retries.saturating_add(1));
                let until = now + AFTER_SETBACK.delay(retries);
                Setback { cause, stops, until, retries, trials: HashSet::new(), revision: revision.to_owned() }
            }
        });
    }
}

async fn take_back(cluster: &impl Claims, claim: &Claim, pod: &str) -> Result<(), ApiError> {
    if cluster.has_pod(pod).await? { Ok(()) } else { cluster.set_borrower(claim, None).await }
}

/// Each of `pods` with its time in `earlier`, or else with `now`.
fn timed<'a>(
    earlier: &HashMap<String, Instant>,
    pods: impl Iterator<Item = &'a String>,
    now: Instant,
) -> HashMap<String, Instant> {
    pods.map(|pod| (pod.clone(), earlier.get(pod).copied().unwrap_or(now))).collect()
}
