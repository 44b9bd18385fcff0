//! What each agent is doing, from its pod, its registration and the queue, and which agents must go.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::{Goal, WorkerConfig};
use crate::azure::{Agent, Job};
use crate::runtime::podset::{Phase, PodSummary, least_useful};

/// An agent that has done its job exits by itself. This is how long it gets to do so.
const TIME_TO_EXIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentState {
    Starting,
    Idle,
    Busy,
    /// It has had its one job or has lost its registration, and its pod still runs.
    Finished,
    Ended,
}

/// What one round read of a group.
pub struct Sighting<'a> {
    pub pods: &'a [PodSummary],
    pub registered: &'a [Agent],
    pub jobs: &'a [Job],
}

/// What earlier rounds saw of each agent, such as when it became idle.
#[derive(Debug, Default)]
pub struct History {
    by_pod: HashMap<String, Record>,
    /// False before the first round, and after one that failed.
    is_unbroken: bool,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    state: AgentState,
    since: Instant,
    has_connected: bool,
    has_worked: bool,
    /// We have observed the pod since before it started. Any other pod may have done its job and unregistered unseen.
    was_followed: bool,
}

/// One pod, with its registration if it has one.
#[derive(Debug)]
pub struct PodAgent<'a> {
    pub pod: &'a PodSummary,
    pub state: AgentState,
    pub time_in_state: Duration,
    /// Its job, the first time that it is seen to have one.
    pub new_job: Option<&'a Job>,
    registration: Option<&'a Agent>,
    /// Its state in the last round.
    earlier: Option<AgentState>,
    record: Record,
}

/// A group's agents in one round.
pub struct Agents<'a> {
    pub all: Vec<PodAgent<'a>>,
    /// Registrations of ours that have no pod.
    orphans: Vec<&'a Agent>,
    config: &'a WorkerConfig,
}

#[derive(Debug)]
pub enum Retirement<'a> {
    /// The agent may be listening for jobs: disable it, check that it is idle, remove the registration, and only then
    /// delete the pod.
    Listening(&'a Agent, &'a PodSummary),
    /// Nothing listens under this registration.
    Dead(&'a Agent),
    /// The agent has not started. The pod is deleted only if that is still true.
    Unstarted(&'a PodSummary),
    /// The agent has no registration, but might register while it terminates, so its pod gets the full grace period.
    Unregistered(&'a PodSummary),
}

impl PodAgent<'_> {
    pub fn has_just_connected(&self) -> bool {
        let was_starting = matches!(self.earlier, None | Some(AgentState::Starting));
        self.record.has_connected && was_starting && self.state != AgentState::Starting
    }

    pub fn has_ended_cleanly(&self) -> bool {
        matches!(self.pod.phase, Phase::Ended { failed: false, .. })
    }

    /// Why the pod ended without its agent ever coming online. Some start scripts exit with 0 whatever went wrong. But
    /// a clean exit may also have been a short job, if we were not watching the pod or no agent is `wanted` afterwards.
    pub fn false_start(&self, wanted: usize) -> Option<String> {
        let Phase::Ended { failed, .. } = self.pod.phase else { return None };
        let is_silent_failure = self.record.was_followed && self.earlier == Some(AgentState::Starting) && wanted > 0;
        let is_news = !self.pod.is_terminating() && self.earlier != Some(AgentState::Ended);
        (!self.record.has_connected && is_news && (failed || is_silent_failure)).then(|| {
            let how = self.pod.trouble.as_deref().unwrap_or("exit code 0");
            format!("pod {} ended before its agent came online: {how}; see its logs", self.pod.name)
        })
    }
}

impl History {
    pub fn observe<'a>(&mut self, sighting: Sighting<'a>, config: &'a WorkerConfig, now: Instant) -> Agents<'a> {
        let Sighting { pods, registered, jobs } = sighting;
        let assigned: HashMap<_, _> = jobs.iter().filter_map(|job| Some((job.agent_name()?, job))).collect();
        let mut by_name: HashMap<_, _> = registered.iter().map(|agent| (agent.name.as_str(), agent)).collect();
        let before = std::mem::take(&mut self.by_pod);
        let was_unbroken = std::mem::replace(&mut self.is_unbroken, true);
        let pod_agent = |pod: &'a PodSummary| {
            let (registration, earlier) = (by_name.remove(pod.name.as_str()), before.get(&pod.name));
            let job = assigned.get(pod.name.as_str()).copied();
            let has_worked = earlier.is_some_and(|it| it.has_worked) || registration.is_some_and(Agent::has_worked);
            let has_connected = has_worked || earlier.is_some_and(|it| it.has_connected);
            let state = match registration {
                _ if pod.has_ended() => AgentState::Ended,
                _ if job.is_some() || registration.is_some_and(Agent::is_busy) => AgentState::Busy,
                Some(agent) if agent.is_online() && !agent.has_worked() => AgentState::Idle,
                None if has_connected => AgentState::Finished,
                _ if has_worked => AgentState::Finished,
                _ => AgentState::Starting,
            };
            let record = Record {
                state,
                since: earlier.filter(|it| it.state == state).map_or(now, |it| it.since),
                has_connected: has_connected || matches!(state, AgentState::Idle | AgentState::Busy),
                has_worked: has_worked || state == AgentState::Busy,
                was_followed: earlier.map_or(was_unbroken || !pod.has_started(), |it| it.was_followed),
            };
            self.by_pod.insert(pod.name.clone(), record);
            PodAgent {
                pod,
                state,
                time_in_state: now - record.since,
                new_job: job.or_else(|| registration?.job()).filter(|_| earlier.is_none_or(|it| !it.has_worked)),
                registration,
                earlier: earlier.map(|it| it.state),
                record,
            }
        };
        let all = pods.iter().map(pod_agent).collect();
        let orphans = registered.iter().filter(|agent| by_name.contains_key(agent.name.as_str())).collect();
        Agents { all, orphans, config }
    }

    /// After a gap in our observations, an agent that was starting may have registered, run a job and unregistered.
    pub fn note_gap(&mut self) {
        self.by_pod.retain(|_, record| record.state != AgentState::Starting);
        self.is_unbroken = false;
    }
}

impl<'a> Agents<'a> {
    pub fn count(&self, state: AgentState) -> usize {
        self.all.iter().filter(|agent| agent.state == state).count()
    }

    /// Agents that can take a waiting job, now or soon.
    pub fn spare(&self) -> impl Iterator<Item = &PodAgent<'a>> {
        self.all.iter().filter(|it| matches!(it.state, AgentState::Starting | AgentState::Idle) && !self.must_go(it))
    }

    /// A pod that waits for a node or an image is not overdue: its status explains the delay, and a new pod would wait
    /// too.
    pub fn is_overdue(&self, agent: &PodAgent) -> bool {
        let is_explained = agent.pod.phase == Phase::Unscheduled || agent.pod.trouble.is_some();
        let is_late = agent.state == AgentState::Starting && agent.time_in_state >= self.config.tuning.start_timeout;
        is_late && !is_explained && agent.pod.is_active()
    }

    fn must_go(&self, agent: &PodAgent) -> bool {
        let is_unwanted = match &self.config.goal {
            Goal::Serve(spec) => spec.revision.outdates(agent.pod),
            Goal::Probe | Goal::Hold => false,
            Goal::Reserve(_) | Goal::Leave { .. } => true,
        };
        is_unwanted
            || agent.pod.is_terminating()
            || agent.registration.is_some_and(|registration| !registration.is_enabled())
            || (agent.state == AgentState::Finished && agent.time_in_state >= TIME_TO_EXIT)
            || self.is_overdue(agent)
    }

    /// The agents that must go, and `surplus` of the spare ones.
    pub fn retirements(&self, surplus: usize) -> Vec<Retirement<'a>> {
        // An agent that has started but not registered may register at any instant, and get a job.
        let removable = self.spare().filter(|agent| agent.registration.is_some() || !agent.pod.has_started());
        let surplus: HashSet<_> =
            least_useful(removable.map(|agent| agent.pod), surplus).iter().map(|pod| &pod.name).collect();

        let dead = |registration: &'a Agent| (!registration.is_busy()).then_some(Retirement::Dead(registration));
        let with_pods = self.all.iter().filter_map(|agent| match (agent.state, agent.registration) {
            (AgentState::Ended, registration) => registration.and_then(dead),
            _ if !self.must_go(agent) && !surplus.contains(&agent.pod.name) => None,
            (AgentState::Busy, Some(registration)) if !registration.is_enabled() => None,
            (_, Some(registration)) => Some(Retirement::Listening(registration, agent.pod)),
            (AgentState::Busy, None) => None,
            _ if agent.pod.is_terminating() => None,
            _ if !agent.pod.has_started() => Some(Retirement::Unstarted(agent.pod)),
            (state, None) => {
                (state == AgentState::Finished || self.is_overdue(agent)).then_some(Retirement::Unregistered(agent.pod))
            }
        });
        with_pods.chain(self.orphans.iter().copied().filter_map(dead)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::scaler::{GroupSpec, Revision, Tuning};

    const TIMEOUT: Duration = Duration::from_secs(600);

    fn config() -> WorkerConfig {
        let spec =
            GroupSpec { revision: Revision { spec: "new".into(), image: String::new() }, ..GroupSpec::default() };
        let tuning = Tuning { start_timeout: TIMEOUT, ..Tuning::default() };
        WorkerConfig::simulated(Goal::Serve(spec.into()), tuning)
    }

    fn pod(revision: &str, phase: Phase) -> PodSummary {
        PodSummary { name: "p".into(), revision: Some(revision.into()), phase, ..PodSummary::default() }
    }

    fn agent(mut fields: Value) -> Vec<Agent> {
        (fields["id"], fields["name"]) = (1.into(), "p".into());
        vec![serde_json::from_value(fields).unwrap()]
    }

    /// What becomes of the pod, looked at twice, `later` apart.
    fn fate(pods: &[PodSummary], registered: &[Agent], surplus: usize, later: Duration) -> Vec<&'static str> {
        let (mut history, config, now) = (History::default(), config(), Instant::now());
        history.observe(Sighting { pods, registered, jobs: &[] }, &config, now);
        let agents = history.observe(Sighting { pods, registered, jobs: &[] }, &config, now + later);
        let name = |retirement| match retirement {
            Retirement::Listening(..) => "listening",
            Retirement::Dead(_) => "dead",
            Retirement::Unstarted(_) => "unstarted",
            Retirement::Unregistered(_) => "unregistered",
        };
        agents.retirements(surplus).into_iter().map(name).collect()
    }

    #[test]
    fn a_started_pod_that_has_not_registered_is_left_until_its_time_is_up() {
        assert_eq!(fate(&[pod("new", Phase::Pending)], &[], 1, Duration::ZERO), ["unstarted"]);
        assert!(fate(&[pod("new", Phase::Running)], &[], 1, Duration::ZERO).is_empty());
        assert!(fate(&[pod("old", Phase::Running)], &[], 0, Duration::ZERO).is_empty());
        assert_eq!(fate(&[pod("new", Phase::Running)], &[], 0, TIMEOUT), ["unregistered"]);
        assert!(fate(&[pod("new", Phase::Unscheduled)], &[], 0, TIMEOUT).is_empty());
    }

    #[test]
    fn a_busy_agent_is_never_surplus_and_is_disabled_only_once() {
        let busy = |enabled| agent(json!({"status": "online", "enabled": enabled, "assignedRequest": {}}));
        assert!(fate(&[pod("new", Phase::Running)], &busy(true), 1, TIMEOUT).is_empty());
        assert_eq!(fate(&[pod("old", Phase::Running)], &busy(true), 0, TIMEOUT), ["listening"]);
        assert!(fate(&[pod("old", Phase::Running)], &busy(false), 0, TIMEOUT).is_empty());
    }

    #[test]
    fn an_agent_that_stays_after_its_job_is_retired() {
        let stayed = agent(json!({"status": "online", "lastCompletedRequest": {}}));
        assert!(fate(&[pod("new", Phase::Running)], &stayed, 0, Duration::ZERO).is_empty());
        assert_eq!(fate(&[pod("new", Phase::Running)], &stayed, 0, TIME_TO_EXIT), ["listening"]);
    }

    #[test]
    fn a_registration_without_a_pod_is_removed() {
        assert_eq!(fate(&[], &agent(json!({"status": "online"})), 0, Duration::ZERO), ["dead"]);
    }

    #[test]
    fn a_clean_exit_is_a_false_start_only_if_it_was_watched() {
        let ended = [pod("new", Phase::Ended { at: Default::default(), ran_for: Duration::ZERO, failed: false })];
        for (saw_it_come, has_gap) in [(true, false), (true, true), (false, false)] {
            let (mut history, config, running) = (History::default(), config(), [pod("new", Phase::Running)]);
            let see = |history: &mut History, pods| {
                history.observe(Sighting { pods, registered: &[], jobs: &[] }, &config, Instant::now())
            };
            if saw_it_come {
                see(&mut history, &[]);
            }
            see(&mut history, &running);
            if has_gap {
                history.note_gap();
                see(&mut history, &running);
            }
            assert_eq!(see(&mut history, &ended).all[0].false_start(1).is_some(), saw_it_come && !has_gap);
        }
    }
}
