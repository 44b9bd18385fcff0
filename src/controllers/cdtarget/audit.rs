//! One log line for each destination that a target gains or loses, with its cause.
//!
//! The lines describe what the API server stored, not what was planned, so a failed write logs nothing.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;

use super::egress::earlier_hosts;
use super::fence_basis::{Bases, Basis, Cause};
use super::observe::Observed;
use super::policies::LiveFence;
use super::target::ValidTarget;
use crate::fence::{Access, Findings, Host, HostRecord, Origin, Part};
use crate::runtime::{Event, Key};

/// An Event names at most this many gains, and as many losses.
const MOST_IN_EVENT: usize = 10;

/// The parts of a reconcile pass that can explain a change.
pub struct Pass<'a> {
    pub target: &'a ValidTarget,
    pub observed: &'a Observed,
    pub findings: &'a Findings,
    pub now: Timestamp,
}

/// What differs from the last time that the fence was written.
struct News {
    is_edited: bool,
    is_policy_changed: bool,
    earlier_hosts: BTreeMap<Host, HostRecord>,
    awaited: BTreeMap<Host, Cause>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Gained,
    Lost,
}

/// Logs what a pass changed, and returns the Event for the team's own edits. The basis is updated only once the fence
/// `is_complete`, so that changes which are not yet written keep their cause.
pub fn record(bases: &Bases, pass: &Pass, after: &LiveFence, is_complete: bool) -> Option<Event> {
    let Pass { target, observed, .. } = *pass;
    let (key, generation) = (target.key(), target.meta.generation);
    let (basis, changes) = (bases.get(key), changes(&observed.live_fence(), after));
    let news = News {
        is_edited: basis.as_ref().map(|it| it.generation).or(target.status.observed_generation) != Some(generation),
        is_policy_changed: basis.as_ref().is_none_or(|basis| basis.policy != observed.policy),
        earlier_hosts: earlier_hosts(&target.status),
        awaited: basis.map(|basis| basis.awaited).unwrap_or_default(),
    };
    if is_complete {
        bases.set(key, Basis { generation, policy: observed.policy.clone(), awaited: pass.awaited(&news) });
    }
    let mut edits = Vec::new();
    for (direction, access) in changes {
        let cause = pass.cause(&news, direction, &access);
        log(key, direction, &access, &cause);
        edits.extend(matches!(cause, Cause::Edited(_)).then_some((direction, access)));
    }
    event(&edits)
}

/// For changes that all have one `cause`.
pub fn record_all(target: &Key, before: &LiveFence, after: &LiveFence, cause: impl Fn(&Access) -> Cause) {
    changes(before, after).iter().for_each(|(direction, access)| log(target, *direction, access, &cause(access)));
}

fn changes(before: &LiveFence, after: &LiveFence) -> Vec<(Direction, Access)> {
    if before.versions() == after.versions() {
        return Vec::new();
    }
    let (before, after) = (before.allow_list(), after.allow_list());
    let gained = after.beyond(&before).into_iter().map(|access| (Direction::Gained, access));
    gained.chain(before.beyond(&after).into_iter().map(|access| (Direction::Lost, access))).collect()
}

impl Pass<'_> {
    fn cause(&self, news: &News, direction: Direction, access: &Access) -> Cause {
        let Self { target, observed, findings, now } = *self;
        let is_refused = access.refusal_among(&findings.refused).is_some();
        let edited = Cause::Edited(target.meta.generation);
        let policy = || Cause::Policy(observed.source.title());
        match (&access.part, access.bare_destination().parse().ok().and_then(|address| self.moved_host(news, address)))
        {
            (Part::Extra(Origin::Grant(name)), _) => {
                let has_expired = target.status.grant(name).is_some_and(|grant| grant.expires.0 <= now);
                if has_expired && direction == Direction::Lost {
                    Cause::GrantExpired(name.clone())
                } else {
                    Cause::Grant(name.clone())
                }
            }
            _ if target.is_new() => Cause::Created,
            (_, Some(host)) => news.awaited.get(host).cloned().unwrap_or_else(|| Cause::Dns(host.clone())),
            (Part::Team | Part::Extra(Origin::Service(_)), _) if news.is_edited && !is_refused => edited,
            (Part::Extra(origin @ Origin::Service(_)), _) if !news.is_policy_changed => Cause::Service(origin.clone()),
            _ if news.is_policy_changed => policy(),
            _ if observed.installs.entries.len() > 1 => Cause::OtherInstall,
            _ => Cause::Repaired,
        }
    }

    /// The first answer for a name comes a moment after the change that added the name, and has the same cause.
    fn awaited(&self, news: &News) -> BTreeMap<Host, Cause> {
        let is_admins = |host| self.observed.policy.valid().is_some_and(|it| it.ports_of_admins_host(host).is_some());
        let cause = |host| match news.awaited.get(host) {
            Some(cause) => cause.clone(),
            None if self.target.is_new() => Cause::Created,
            None if news.is_edited && !is_admins(host) => Cause::Edited(self.target.meta.generation),
            None => Cause::Policy(self.observed.source.title()),
        };
        let unanswered =
            self.findings.hosts.iter().filter(|(_, record)| record.addresses.is_empty() && record.error.is_none());
        unanswered.map(|(host, _)| (host.clone(), cause(host))).collect()
    }

    /// A host name, tracked both before and after this pass, that has gained or lost `address`.
    fn moved_host<'n>(&self, news: &'n News, address: IpAddr) -> Option<&'n Host> {
        let has =
            |it: &HostRecord| it.addresses.contains(&address) || it.retiring.iter().any(|old| old.address == address);
        news.earlier_hosts
            .iter()
            .find(|(host, old)| self.findings.hosts.get(host).is_some_and(|new| has(new) != has(old)))
            .map(|(host, _)| host)
    }
}

fn log(target: &Key, direction: Direction, access: &Access, cause: &Cause) {
    let (cause, by) = match cause {
        Cause::Created => ("created", None),
        Cause::Edited(generation) => ("edited", Some(format!("generation {generation}"))),
        Cause::Policy(object) => ("policy", object.clone()),
        Cause::Grant(name) => ("grant", Some(format!("EgressGrant {name}"))),
        Cause::GrantExpired(name) => ("grant-expired", Some(format!("EgressGrant {name}"))),
        Cause::Dns(host) => ("dns", Some(host.to_string())),
        Cause::Service(origin) => ("service", Some(origin.to_string())),
        Cause::OtherInstall => ("other-install", None),
        Cause::Repaired => ("repaired", None),
        Cause::Deleted => ("deleted", None),
    };
    let change = if direction == Direction::Gained { "gained" } else { "lost" };
    let (namespace, cdtarget, destination) = (&target.namespace, &target.name, &access.destination);
    tracing::info!(target: "paddock::audit", parent: None, namespace, cdtarget, change, destination, ports = %access.ports, cause, by, "egress changed");
}

fn event(edits: &[(Direction, Access)]) -> Option<Event> {
    let sentence = |(wanted, verb): (Direction, &str)| {
        let all: Vec<_> =
            edits.iter().filter(|(direction, _)| *direction == wanted).map(|(_, access)| access).collect();
        let shown: Vec<_> =
            all.iter().take(MOST_IN_EVENT).map(|it| format!("{} on {}", it.destination, it.ports)).collect();
        let more =
            if all.len() > shown.len() { format!("; and {} more", all.len() - shown.len()) } else { String::new() };
        (!all.is_empty()).then(|| format!("{verb} {}{more}.", shown.join("; ")))
    };
    let sentences: Vec<_> =
        [(Direction::Gained, "Opened"), (Direction::Lost, "Closed")].into_iter().filter_map(sentence).collect();
    (!sentences.is_empty()).then(|| Event::normal("EgressChanged", sentences.join(" ")))
}
