//! What each agent is doing, from its pod, its registration and the queue, and which agents must go.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use super::pod::outdates;
use crate::{
    azure::{Agent, Job},
    runtime::podset::{Pod, Stage, least_useful},
};

/// An agent that has done its job exits by itself, and is given this long to.
const TIME_TO_EXIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Starting,
    Idle,
    Busy,
    /// Has had its one job, or has lost its registration.
    Spent,
    Ended,
}

/// What no single look shows. Losing it only restarts the clocks.
#[derive(Debug, Default)]
pub struct Memory {
    pasts: HashMap<String, Past>,
    /// False before the first look, and after a gap.
    is_watching: bool,
}

#[derive(Clone, Copy, Debug)]
struct Past {
    role: Role,
    since: Instant,
    connected: bool,
    worked: bool,
    watched: bool,
}

/// Which pods may stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep<'a> {
    Revision(&'a str),
    Any,
    Nothing,
}

#[derive(Debug)]
pub struct Member<'a> {
    pub pod: &'a Pod,
    pub agent: Option<&'a Agent>,
    pub role: Role,
    /// How long it has had this role.
    pub tenure: Duration,
    /// Its role at the last look.
    was: Option<Role>,
    /// Its job, the first time that it is seen to have one.
    pub new_job: Option<&'a Job>,
    connected: bool,
    /// It did not start before we looked. One that did may have done its job and unregistered already.
    watched: bool,
}

#[derive(Debug)]
pub struct Roster<'a> {
    pub members: Vec<Member<'a>>,
    /// Registrations of ours that have no pod.
    orphans: Vec<&'a Agent>,
    keep: Keep<'a>,
    start_timeout: Duration,
}

#[derive(Debug)]
pub enum Retirement<'a> {
    /// It may be listening: disable it, see that it is idle, remove the registration, and only then the pod.
    Listening(&'a Agent, &'a Pod),
    /// Nothing listens under this registration.
    Dead(&'a Agent),
    /// The agent has not started, which the deletion must find still true.
    Unstarted(&'a Pod),
    /// It has no registration, but might get one as it goes, so its pod has the full grace period.
    Unregistered(&'a Pod),
}

impl Member<'_> {
    pub fn has_just_connected(&self) -> bool {
        self.connected && matches!(self.was, None | Some(Role::Starting)) && self.role != Role::Starting
    }

    pub fn has_ended_cleanly(&self) -> bool {
        matches!(self.pod.stage, Stage::Ended { failed: false, .. })
    }

    /// Why it ended without ever serving. Some start scripts exit with 0 whatever went wrong, but a clean exit
    /// that nobody watched may as well have been a short job.
    pub fn false_start(&self, agents_are_wanted: bool) -> Option<String> {
        let Stage::Ended { failed, .. } = self.pod.stage else { return None };
        let silent = self.watched && self.was == Some(Role::Starting) && agents_are_wanted;
        (!self.connected && !self.pod.is_terminating() && self.was != Some(Role::Ended) && (failed || silent)).then(
            || {
                let how = self.pod.trouble.as_deref().unwrap_or("exit code 0");
                format!("pod {} ended before its agent came online: {how}; see its logs", self.pod.name)
            },
        )
    }
}

impl Memory {
    pub fn roster<'a>(
        &mut self,
        pods: &'a [Pod],
        agents: &'a [Agent],
        jobs: &'a [Job],
        (keep, start_timeout): (Keep<'a>, Duration),
        now: Instant,
    ) -> Roster<'a> {
        let assigned: HashMap<_, _> = jobs.iter().filter_map(|job| Some((job.agent_name()?, job))).collect();
        let mut by_name: HashMap<_, _> = agents.iter().map(|agent| (agent.name.as_str(), agent)).collect();
        let before = std::mem::take(&mut self.pasts);
        let was_watching = std::mem::replace(&mut self.is_watching, true);
        let member = |pod: &'a Pod| {
            let (agent, past) = (by_name.remove(pod.name.as_str()), before.get(&pod.name));
            let worked = past.is_some_and(|past| past.worked) || agent.is_some_and(Agent::has_worked);
            let connected = worked || past.is_some_and(|past| past.connected);
            let role = match agent {
                _ if pod.has_ended() => Role::Ended,
                _ if assigned.contains_key(pod.name.as_str()) || agent.is_some_and(Agent::is_busy) => Role::Busy,
                Some(agent) if agent.is_online() && !agent.has_worked() => Role::Idle,
                None if connected => Role::Spent,
                _ if worked => Role::Spent,
                _ => Role::Starting,
            };
            let since = past.filter(|past| past.role == role).map_or(now, |past| past.since);
            let connected = connected || matches!(role, Role::Idle | Role::Busy);
            let watched = past.map_or(was_watching || !pod.has_started(), |past| past.watched);
            self.pasts.insert(
                pod.name.clone(),
                Past { role, since, connected, worked: worked || role == Role::Busy, watched },
            );
            let job = assigned.get(pod.name.as_str()).copied().or_else(|| agent?.job());
            let new_job = job.filter(|_| past.is_none_or(|past| !past.worked));
            Member {
                pod,
                agent,
                role,
                tenure: now - since,
                was: past.map(|past| past.role),
                new_job,
                connected,
                watched,
            }
        };
        let members = pods.iter().map(member).collect();
        Roster { members, orphans: by_name.into_values().collect(), keep, start_timeout }
    }

    /// After a gap in our view, a pod that was starting may have come, worked and gone.
    pub fn forget_starts(&mut self) {
        self.pasts.retain(|_, past| past.role != Role::Starting);
        self.is_watching = false;
    }
}

impl<'a> Roster<'a> {
    pub fn count(&self, role: Role) -> usize {
        self.members.iter().filter(|member| member.role == role).count()
    }

    /// Agents that can take a waiting job, now or soon.
    pub fn spare(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| matches!(member.role, Role::Starting | Role::Idle) && !self.must_go(member))
    }

    /// A pod that waits for a node or an image says so itself, and a new one would wait too.
    pub fn is_overdue(&self, member: &Member) -> bool {
        let explained = member.pod.stage == Stage::Unscheduled || member.pod.trouble.is_some();
        member.role == Role::Starting && member.tenure >= self.start_timeout && !explained && member.pod.is_active()
    }

    fn must_go(&self, member: &Member) -> bool {
        member.pod.is_terminating()
            || self.keep == Keep::Nothing
            || matches!(self.keep, Keep::Revision(wanted) if outdates(wanted, member.pod))
            || member.agent.is_some_and(|agent| !agent.is_enabled())
            || (member.role == Role::Spent && member.tenure >= TIME_TO_EXIT)
            || self.is_overdue(member)
    }

    /// The agents that must go, and `surplus` of the spare ones.
    pub fn retirements(&self, surplus: usize) -> Vec<Retirement<'a>> {
        // One that has started and not registered may do so at any instant, and get a job.
        let unknown: HashSet<_> =
            self.members.iter().filter(|m| m.agent.is_none() && m.pod.has_started()).map(|m| &m.pod.name).collect();
        let surplus = least_useful(self.spare().map(|member| member.pod), surplus, |pod| unknown.contains(&pod.name));
        let surplus: HashSet<_> = surplus.iter().map(|pod| &pod.name).collect();

        let dead = |agent: &'a Agent| (!agent.is_busy()).then_some(Retirement::Dead(agent));
        let of_members = self.members.iter().filter_map(|member| match (member.role, member.agent) {
            (Role::Ended, agent) => agent.and_then(dead),
            _ if !self.must_go(member) && !surplus.contains(&member.pod.name) => None,
            (Role::Busy, Some(agent)) if !agent.is_enabled() => None,
            (_, Some(agent)) => Some(Retirement::Listening(agent, member.pod)),
            (Role::Busy, None) => None,
            _ if member.pod.is_terminating() => None,
            _ if !member.pod.has_started() => Some(Retirement::Unstarted(member.pod)),
            _ => {
                (member.role == Role::Spent || self.is_overdue(member)).then_some(Retirement::Unregistered(member.pod))
            }
        });
        of_members.chain(self.orphans.iter().copied().filter_map(dead)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(600);

    fn pod(revision: &str, stage: Stage) -> Pod {
        Pod { name: "p".into(), revision: Some(revision.into()), stage, ..Pod::default() }
    }

    fn agent(mut fields: Value) -> Vec<Agent> {
        (fields["id"], fields["name"]) = (1.into(), "p".into());
        vec![serde_json::from_value(fields).unwrap()]
    }

    /// What becomes of the pod, looked at twice, `later` apart.
    fn fate(pods: &[Pod], agents: &[Agent], surplus: usize, later: Duration) -> Vec<&'static str> {
        let (mut memory, now) = (Memory::default(), Instant::now());
        memory.roster(pods, agents, &[], (Keep::Revision("new"), TIMEOUT), now);
        let roster = memory.roster(pods, agents, &[], (Keep::Revision("new"), TIMEOUT), now + later);
        let name = |retirement| match retirement {
            Retirement::Listening(..) => "listening",
            Retirement::Dead(_) => "dead",
            Retirement::Unstarted(_) => "unstarted",
            Retirement::Unregistered(_) => "unregistered",
        };
        roster.retirements(surplus).into_iter().map(name).collect()
    }

    #[test]
    fn a_started_pod_that_has_not_registered_is_left_until_its_time_is_up() {
        assert_eq!(fate(&[pod("new", Stage::Pending)], &[], 1, Duration::ZERO), ["unstarted"]);
        assert!(fate(&[pod("new", Stage::Running)], &[], 1, Duration::ZERO).is_empty());
        assert!(fate(&[pod("old", Stage::Running)], &[], 0, Duration::ZERO).is_empty());
        assert_eq!(fate(&[pod("new", Stage::Running)], &[], 0, TIMEOUT), ["unregistered"]);
        assert!(fate(&[pod("new", Stage::Unscheduled)], &[], 0, TIMEOUT).is_empty());
    }

    #[test]
    fn a_busy_agent_is_never_surplus_and_is_disabled_only_once() {
        let busy = |enabled| agent(json!({"status": "online", "enabled": enabled, "assignedRequest": {}}));
        assert!(fate(&[pod("new", Stage::Running)], &busy(true), 1, TIMEOUT).is_empty());
        assert_eq!(fate(&[pod("old", Stage::Running)], &busy(true), 0, TIMEOUT), ["listening"]);
        assert!(fate(&[pod("old", Stage::Running)], &busy(false), 0, TIMEOUT).is_empty());
    }

    #[test]
    fn an_agent_that_stays_after_its_job_is_retired() {
        let stayed = agent(json!({"status": "online", "lastCompletedRequest": {}}));
        assert!(fate(&[pod("new", Stage::Running)], &stayed, 0, Duration::ZERO).is_empty());
        assert_eq!(fate(&[pod("new", Stage::Running)], &stayed, 0, TIME_TO_EXIT), ["listening"]);
    }

    #[test]
    fn a_registration_without_a_pod_is_removed() {
        assert_eq!(fate(&[], &agent(json!({"status": "online"})), 0, Duration::ZERO), ["dead"]);
    }

    #[test]
    fn a_clean_exit_is_a_false_start_only_if_it_was_watched() {
        let ended = [pod("new", Stage::Ended { at: Default::default(), ran_for: Duration::ZERO, failed: false })];
        for (saw_it_come, has_gap) in [(true, false), (true, true), (false, false)] {
            let (mut memory, rules) = (Memory::default(), (Keep::Revision("new"), TIMEOUT));
            if saw_it_come {
                memory.roster(&[], &[], &[], rules, Instant::now());
            }
            memory.roster(&[pod("new", Stage::Running)], &[], &[], rules, Instant::now());
            if has_gap {
                memory.forget_starts();
                memory.roster(&[pod("new", Stage::Running)], &[], &[], rules, Instant::now());
            }
            let roster = memory.roster(&ended, &[], &[], rules, Instant::now());
            assert_eq!(roster.members[0].false_start(true).is_some(), saw_it_come && !has_gap);
        }
    }
}
