//! Every decision about one group in one pool, from a snapshot and the time. Nothing here reads a clock or the network.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::agents::{AgentState, Agents, PodAgent, Retirement, Sighting};
use super::io::PodList;
use super::registrations::Registrations;
use super::shares::{Bid, Offer, Shares};
use super::sizing::{Load, Sizing};
use super::state::{PATIENCE, State};
use super::waits::{self, Wait};
use super::{Counts, Departure, GroupSpec, WorkerConfig};
use crate::azure::{Agent, Capabilities, Job};
use crate::runtime::podset::{Phase, PodSummary};

/// After this long, other groups may take over the jobs that a pod which cannot start was meant for.
const STUCK: Duration = Duration::from_secs(60);
/// A bid stays valid for two poll intervals plus this time, so that it still counts during a slow poll.
const BID_SLACK: Duration = Duration::from_secs(120);

pub struct Snapshot<'a> {
    /// The owner's UID, under which the group bids for the pool's jobs.
    pub group: &'a str,
    pub pods: &'a PodList,
    pub jobs: &'a [Job],
    pub registrations: &'a Registrations,
    /// The process has just started, and other groups may not have reported their agents yet.
    pub is_warming_up: bool,
}

/// What to do, in this order.
#[derive(Debug, Default)]
pub struct Actions<'a> {
    /// Pods whose agent has ended.
    pub delete: Vec<&'a PodSummary>,
    /// How many pods to create. It is `None` during a backoff, so that creating zero pods is not recorded as a success.
    pub start: Option<usize>,
    pub retire: Vec<Retirement<'a>>,
    /// Pods that have just got a job, which is to be noted on them.
    pub note: Vec<(&'a PodSummary, &'a Job)>,
    /// The capabilities that the placeholder must be given.
    pub placeholder: Option<&'a Capabilities>,
}

/// The pool's jobs, by whether they still need an agent.
struct Backlog<'a> {
    waiting: Vec<&'a Job>,
    taken: HashSet<i64>,
}

/// Also brings `state.status` up to date.
pub fn round<'a>(
    state: &mut State,
    shares: &mut Shares,
    config: &'a WorkerConfig,
    snapshot: &Snapshot<'a>,
    now: Instant,
) -> Actions<'a> {
    let (spec, registered) = (config.goal.spec(), &*snapshot.registrations.ours);
    let sighting = Sighting { pods: &snapshot.pods.in_pool, registered, jobs: snapshot.jobs };
    let agents = state.history.observe(sighting, config, now);
    let backlog = Backlog::of(snapshot.jobs, registered);
    let capabilities = config.goal.capabilities();
    let runnable: Vec<_> =
        backlog.waiting.iter().copied().filter(|job| capabilities.is_some_and(|it| it.meet(&job.demands))).collect();
    let [busy, idle, starting] = [AgentState::Busy, AgentState::Idle, AgentState::Starting].map(|it| agents.count(it));
    let counts = Counts { queued: runnable.len(), busy, idle, starting };
    state.version = snapshot.registrations.version.or(state.version);

    spec.inspect(|spec| state.backoff.set_revision(&spec.revision.to_string()));
    learn(state, &agents, spec.map_or(0, |spec| spec.warm + counts.queued), now);
    let mut actions = Actions { delete: ended_pods(state, &agents, spec), ..Actions::default() };
    actions.placeholder = capabilities.filter(|wanted| state.placeholder.as_ref() != Some(wanted));
    if spec.is_some_and(|spec| spec.notes_jobs) {
        actions.note = agents.all.iter().filter_map(|agent| Some((agent.pod, agent.new_job?))).collect();
    }
    let load = Load {
        oldest_job: runnable.iter().find(|job| is_sure_to_fit(state, job)).map(|job| job.id),
        longest_idle: agents.spare().filter(|it| it.state == AgentState::Idle).map(|it| it.time_in_state).max(),
        running_in_pool: snapshot.jobs.len() - backlog.waiting.len(),
        busy,
        spare: agents.spare().count(),
        total: snapshot.pods.total,
        is_stuck: agents
            .spare()
            .any(|it| it.pod.trouble.is_some() && it.time_in_state >= STUCK.min(config.tuning.start_timeout)),
        most_to_start: most_to_start(state, snapshot, &counts, now)
            .into_iter()
            .chain(snapshot.pods.room_in_namespace)
            .min(),
    };
    let bid = |offer| Bid { offer, taken: backlog.taken, expires: now + 2 * config.tuning.poll_interval + BID_SLACK };
    let mut surplus = 0;
    if let Some(spec) = spec {
        state.status.is_held_back = state.sizing.observe(&load, now);
        let share = shares.claim(snapshot.group, bid(Sizing::offer(&load, spec)), &backlog.waiting, now);
        let resize = state.sizing.resize(&load, share, spec, &config.tuning, now);
        surplus = resize.retire;
        actions.start = state.backoff.remaining(now).is_none().then_some(resize.start);
    } else if let Some(capabilities) = capabilities {
        // It takes no share, and only lets the others know which demands it meets.
        shares.claim(snapshot.group, bid(Offer { capabilities: capabilities.clone(), ..Offer::default() }), &[], now);
    } else {
        shares.withdraw(snapshot.group);
    }
    actions.retire = agents.retirements(surplus);

    let waits = [
        spec.filter(|spec| load.total >= spec.max && counts.queued > load.spare).map(|_| Wait::AtMaximum),
        (snapshot.pods.room_in_namespace == Some(0) && counts.queued > load.spare).then_some(Wait::NamespaceFull),
        state.version.and_then(|version| version.wait(&runnable)),
        waits::tool_overwritten(&runnable).filter(|_| load.is_passing_over_an_agent()),
        capabilities
            .filter(|_| !snapshot.is_warming_up)
            .and_then(|it| waits::unmet_demands(&backlog.waiting, it, shares)),
    ];
    state.status.waits = waits.into_iter().flatten().collect();
    note_trouble(state, &agents, config.tuning.start_timeout);
    state.status.counts = Some(counts);
    let is_empty = snapshot.pods.in_pool.is_empty() && snapshot.registrations.dependants.is_empty();
    let is_over = config.goal.is_leaving() && is_empty && actions.retire.is_empty();
    state.status.departure = is_over.then(|| departure(snapshot.registrations, now)).flatten();
    actions
}

impl<'a> Backlog<'a> {
    /// The registrations are newer than the jobs, and may show that one no longer waits.
    fn of(jobs: &'a [Job], registered: &[Agent]) -> Self {
        let taken = jobs.iter().filter(|job| !job.is_waiting()).chain(registered.iter().filter_map(Agent::job));
        let taken: HashSet<_> = taken.map(|job| job.id).collect();
        Self { waiting: jobs.iter().filter(|job| !taken.contains(&job.id)).collect(), taken }
    }
}

/// A job that an agent may be unfit for says nothing about the organization's limit of parallel jobs.
fn is_sure_to_fit(state: &State, job: &Job) -> bool {
    job.demands.on_a_tools_value().is_none() && !state.version.is_some_and(|version| version.is_too_old_for(job))
}

fn note_trouble(state: &mut State, agents: &Agents, start_timeout: Duration) {
    let may_get_a_node = |it: &PodAgent| it.pod.phase == Phase::Unscheduled && it.time_in_state < start_timeout;
    let worst = agents.spare().filter(|it| it.pod.trouble.is_some()).min_by_key(|it| may_get_a_node(it));
    state.troubled_pod = worst.map(|it| it.pod.clone());
    state.status.is_waiting_for_node = worst.is_some_and(may_get_a_node) && state.backoff.problem([]).is_none();
}

/// Feeds the backoff and the metrics. One agent that comes online outweighs any that failed beside it.
fn learn(state: &mut State, agents: &Agents, wanted: usize, now: Instant) {
    for agent in &agents.all {
        let overdue = || format!("pod {} had no agent online within spec.builtin.startTimeoutSeconds", agent.pod.name);
        let cause = agent.false_start(wanted).or_else(|| agents.is_overdue(agent).then(overdue));
        if cause.is_some_and(|cause| state.backoff.note_false_start(agent.pod, cause, now)) {
            state.samples.false_starts += 1;
        }
        state.samples.waits.extend(agent.new_job.and_then(Job::seconds_waited));
    }
    // A clean exit of an agent that we never saw online may have been a job shorter than a poll. If no job is left
    // waiting, it most likely was, and no later agent would start and reset the backoff.
    let was_misjudged = wanted == 0
        && agents.all.iter().any(|agent| agent.has_ended_cleanly() && state.backoff.is_last_false_start(agent.pod));
    if was_misjudged || agents.all.iter().any(|agent| agent.has_just_connected()) {
        state.backoff.note_success();
    }
}

/// While pods fail, the last one stays for its logs.
fn ended_pods<'a>(state: &State, agents: &Agents<'a>, spec: Option<&GroupSpec>) -> Vec<&'a PodSummary> {
    let is_failing = spec.is_some() && state.backoff.are_pods_failing();
    let ended = agents.all.iter().map(|agent| agent.pod).filter(|pod| pod.has_ended() && !pod.is_terminating());
    ended.filter(|pod| !(is_failing && state.backoff.is_last_false_start(pod))).collect()
}

/// While pods fail, they are tried one at a time, and not at all during a backoff.
fn most_to_start(state: &State, snapshot: &Snapshot, counts: &Counts, now: Instant) -> Option<usize> {
    if state.backoff.remaining(now).is_some() || snapshot.is_warming_up {
        return Some(0);
    }
    state.backoff.are_pods_failing().then_some(usize::from(counts.starting == 0))
}

/// A registration that is busy without a pod can't be removed until the service gives up on its job.
fn departure(registrations: &Registrations, now: Instant) -> Option<Departure> {
    match registrations.ours.is_empty() {
        true => Some(Departure::Clean),
        false => (now - registrations.read > PATIENCE).then_some(Departure::RegistrationsLeft),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;
    use crate::azure::Version;
    use crate::runtime::Meta;
    use crate::runtime::podset::Creation;
    use crate::scaler::identity::Identity;
    use crate::scaler::registrations::Activity;
    use crate::scaler::{Goal, PoolKey, Revision, Tuning};

    const SECOND: Duration = Duration::from_secs(1);
    const CRASHED: Phase = Phase::Ended { at: Timestamp::UNIX_EPOCH, ran_for: Duration::ZERO, failed: true };

    /// One group that may run five agents, and all that its next round will see.
    struct Fixture {
        state: State,
        goal: Goal,
        pods: Vec<PodSummary>,
        registered: Vec<Agent>,
        jobs: Vec<Job>,
        now: Instant,
    }

    #[derive(Debug, PartialEq)]
    struct Summary {
        delete: usize,
        start: Option<usize>,
        retire: usize,
    }

    fn identity() -> Identity {
        Identity::new(&Meta::default(), PoolKey::parse("https://example.com pool").unwrap())
    }

    fn starts(count: usize) -> Summary {
        Summary { delete: 0, start: Some(count), retire: 0 }
    }

    impl Fixture {
        fn with_jobs(count: i64) -> Self {
            let goal = Goal::Serve(GroupSpec { max: 5, ..GroupSpec::default() }.into());
            let jobs = (0..count).map(|id| Job::simulated(id, Default::default(), None)).collect();
            Self { state: State::default(), goal, pods: Vec::new(), registered: Vec::new(), jobs, now: Instant::now() }
        }

        fn add_pod(&mut self, phase: Phase) -> String {
            let name = format!("{}{:06}", identity().prefix("web"), self.pods.len());
            let revision = Some(Revision::default().to_string());
            self.pods.push(PodSummary {
                name: name.clone(),
                uid: name.clone(),
                revision,
                phase,
                ..PodSummary::default()
            });
            name
        }

        fn add_idle_agent(&mut self) -> &mut Agent {
            let name = self.add_pod(Phase::Running);
            self.registered.push(Agent::simulated(&name));
            self.registered.last_mut().unwrap()
        }

        fn round_after(&mut self, pause: Duration) -> Summary {
            self.now += pause;
            let tuning = Tuning { poll_interval: SECOND, ..Tuning::default() };
            let config = WorkerConfig::simulated(self.goal.clone(), tuning);
            let pods = PodList {
                in_pool: self.pods.clone(),
                total: self.pods.iter().filter(|pod| !pod.has_ended()).count(),
                room_in_namespace: None,
            };
            let activity = Activity::of(&identity(), &pods.in_pool, &self.jobs);
            let registrations = &Registrations::select(&self.registered, &identity(), &self.goal, activity, self.now);
            let snapshot = Snapshot { group: "", pods: &pods, jobs: &self.jobs, registrations, is_warming_up: false };
            let actions = round(&mut self.state, &mut Shares::default(), &config, &snapshot, self.now);
            Summary { delete: actions.delete.len(), start: actions.start, retire: actions.retire.len() }
        }
    }

    #[test]
    fn each_job_that_the_group_can_run_gets_one_agent_up_to_the_maximum() {
        assert_eq!(Fixture::with_jobs(9).round_after(SECOND), starts(5));
        let mut fixture = Fixture::with_jobs(3);
        fixture.jobs.push(Job::simulated(9, ["mainframe"].into_iter().collect(), None));
        fixture.add_pod(Phase::Pending);
        assert_eq!(fixture.round_after(SECOND), starts(2));
        assert_eq!(fixture.state.status.counts, Some(Counts { queued: 3, busy: 0, idle: 0, starting: 1 }));
    }

    #[test]
    fn a_job_that_was_taken_after_the_queue_was_read_starts_nothing() {
        let mut fixture = Fixture::with_jobs(1);
        fixture.add_idle_agent().assign(Job::simulated(0, Default::default(), None));
        assert_eq!(fixture.round_after(SECOND), starts(0));
    }

    #[test]
    fn an_idle_agent_is_retired_after_its_timeout_but_not_while_the_group_is_held() {
        for (goal, retired) in [(Fixture::with_jobs(0).goal, 1), (Goal::Hold, 0)] {
            let mut fixture = Fixture { goal, ..Fixture::with_jobs(0) };
            fixture.add_idle_agent();
            assert_eq!([0, 29, 1].map(|pause| fixture.round_after(pause * SECOND).retire), [0, 0, retired]);
        }
    }

    #[test]
    fn after_a_false_start_pods_are_tried_one_at_a_time_until_an_agent_comes_online() {
        let mut fixture = Fixture::with_jobs(4);
        fixture.add_pod(CRASHED);
        assert_eq!(fixture.round_after(SECOND), Summary { delete: 0, start: None, retire: 0 }, "it stays for its logs");
        assert_eq!(fixture.round_after(SECOND), starts(1));
        fixture.add_idle_agent();
        assert_eq!(fixture.round_after(SECOND), Summary { delete: 1, start: Some(3), retire: 0 });
        assert_eq!(fixture.state.samples.false_starts, 1);
    }

    #[test]
    fn a_refusal_holds_back_the_next_start() {
        let mut fixture = Fixture::with_jobs(2);
        fixture.round_after(SECOND);
        fixture.state.backoff.note_creation(Creation::Refused("quota".into()), fixture.now);
        assert_eq!([SECOND / 2, SECOND].map(|pause| fixture.round_after(pause).start), [None, Some(2)]);
    }

    #[test]
    fn a_group_has_left_only_when_its_pods_and_its_placeholder_are_gone() {
        let mut fixture = Fixture { goal: Goal::Leave { is_owner_deleted: false }, ..Fixture::with_jobs(3) };
        fixture.add_idle_agent();
        fixture.registered.push(Agent::simulated(&identity().placeholder()));
        assert_eq!(fixture.round_after(SECOND), Summary { delete: 0, start: None, retire: 2 });
        fixture.pods.clear();
        fixture.registered.remove(0);
        assert_eq!((fixture.round_after(SECOND).retire, fixture.state.status.departure), (1, None));
        fixture.registered.clear();
        assert_eq!((fixture.round_after(SECOND).retire, fixture.state.status.departure), (0, Some(Departure::Clean)));
    }

    #[test]
    fn each_reason_for_a_wait_is_named_and_none_passes_for_the_parallel_job_limit() {
        let waits = |demand: &str, max| {
            let capabilities = [("java".to_owned(), "17".to_owned())].into_iter().collect();
            let goal = Goal::Serve(GroupSpec { max, capabilities, ..GroupSpec::default() }.into());
            let mut fixture = Fixture { goal, ..Fixture::with_jobs(0) };
            fixture.add_idle_agent().version = Some(Version::parse("5.279.0"));
            fixture.jobs = [1, 2].map(|id| Job::simulated(id, [demand].into_iter().collect(), None)).into();
            fixture.round_after(SECOND);
            fixture.round_after(10 * SECOND);
            (fixture.state.status.waits, fixture.state.status.is_held_back)
        };
        let too_old = Wait::AgentTooOld { has: Version::parse("5.279.0"), needs: Version::parse("6.1") };
        assert_eq!(waits("Agent.Version -gtVersion 5.279.0", 5), (vec![], true));
        assert_eq!(waits("Agent.Version -gtVersion 6.1", 5), (vec![too_old], false));
        assert_eq!(waits("java -equals 17", 5), (vec![Wait::ToolOverwritten("java -equals 17".into())], false));
        assert_eq!(waits("terraform", 1), (vec![Wait::UnmetDemands(vec!["terraform".into()])], false));
        assert_eq!(waits("java", 1).0, [Wait::AtMaximum]);
    }

    #[test]
    fn a_pod_without_a_node_is_given_the_start_timeout_to_get_one() {
        let mut fixture = Fixture::with_jobs(1);
        fixture.add_pod(Phase::Unscheduled);
        fixture.pods[0].trouble = Some("Unschedulable".into());
        let is_waiting = [1, 599, 1].map(|pause| {
            fixture.round_after(pause * SECOND);
            fixture.state.status.is_waiting_for_node
        });
        assert_eq!(is_waiting, [true, true, false]);
    }

    #[test]
    fn a_reservation_retires_our_own_agents_and_starts_none() {
        let mut fixture = Fixture { goal: Goal::Reserve(Box::default()), ..Fixture::with_jobs(3) };
        fixture.add_idle_agent();
        fixture.registered.push(Agent::simulated(&identity().placeholder()));
        assert_eq!(fixture.round_after(SECOND), Summary { delete: 0, start: None, retire: 1 });
        assert_eq!(fixture.state.status.counts.unwrap().queued, 3);
    }
}
