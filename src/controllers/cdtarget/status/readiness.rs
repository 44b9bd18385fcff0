//! Why a target whose objects are all in place is not ready: the cause that must be fixed first.

use super::agents::Agents;
use crate::api::cdtarget::Scaler;
use crate::azure;
use crate::controllers::cdtarget::admin_policy::INVALID_POLICY;
use crate::controllers::cdtarget::apply::Applied;
use crate::controllers::cdtarget::deployment::Replicas;
use crate::controllers::cdtarget::limits::{NO_POLICY, Source};
use crate::controllers::cdtarget::observe::Observed;
use crate::controllers::cdtarget::placeholder::Placeholder;
use crate::controllers::cdtarget::secrets::{TOKEN_KEY, TOKEN_MISSING, TokenState, missing_token_message};
use crate::controllers::cdtarget::target::ValidTarget;
use crate::fence::{Fault, Findings};
use crate::runtime::{Class, Problem};
use crate::scaler::ScalerStatus;

pub const ENTRIES_REFUSED: &str = "EntriesRefused";
pub const AGENT_LIMIT: &str = "AgentLimit";

fn more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}

/// Why the fence is not the one that this install's policy and the spec call for.
pub fn fence_problem(observed: &Observed, applied: &Applied) -> Option<Problem> {
    let faults = observed.policy.faults();
    let broken = faults.first().map(|fault| {
        let what = match fault {
            Fault::InTeamPolicy(_) => "policy".to_owned(),
            Fault::Line { .. } | Fault::Unreadable(_) => format!("ConfigMap {}", observed.policy_key),
        };
        let message = format!("the admin's {what} is broken, so nothing new is opened: {fault}{}", more(faults.len()));
        Problem::stalled(INVALID_POLICY, message)
    });
    let unselected = (observed.source == Source::Nothing).then(|| {
        let message = "no CDTargetPolicy selects this namespace and the admin requires one, so only DNS is open and no agent runs";
        Problem::stalled(NO_POLICY, message)
    });
    applied.alteration.clone().or_else(|| observed.installs.problem()).or(unselected).or(broken)
}

pub fn why_not_ready(
    target: &ValidTarget,
    observed: &Observed,
    applied: &Applied,
    agents: Option<&Agents>,
) -> Option<Problem> {
    fence_problem(observed, applied)
        .or_else(|| refused_entry(&applied.findings))
        .or_else(|| no_share(observed))
        .or_else(|| missing_token(target, observed))
        .or_else(|| applied.gateway_outage.clone())
        .or_else(|| unread_service(observed, &applied.findings))
        .or_else(|| unresolved_host(&applied.findings))
        .or_else(|| observed.secrets.as_ref().ok()?.proxy.clone()?.err())
        .or_else(|| applied.closed_proxy.clone())
        .or_else(|| pool_problem(target, applied))
        .or_else(|| agents?.lasting_trouble())
        .or_else(|| {
            padded_token(target, observed, applied).filter(|_| !matches!(applied.placeholder, Placeholder::NotNeeded))
        })
}

fn refused_entry(findings: &Findings) -> Option<Problem> {
    let first = findings.refused.first()?;
    let message = format!("{}: {:?}: {}{}", first.field, first.entry, first.reason, more(findings.refused.len()));
    Some(Problem::stalled(ENTRIES_REFUSED, message))
}

fn no_share(observed: &Observed) -> Option<Problem> {
    let limit = observed.share.filter(|share| share.most == 0)?.limit;
    let cure = if limit == 0 {
        "ask the admin to raise it"
    } else {
        "delete a target, move some to scaler: Builtin, or ask the admin"
    };
    Some(Problem::stalled(AGENT_LIMIT, format!("the admin's maxAgents, {limit}, leaves this target no agent; {cure}")))
}

/// A Service that is already open stays open while it cannot be read.
fn unread_service(observed: &Observed, findings: &Findings) -> Option<Problem> {
    let (service, cause) = observed.services.unread.iter().find(|(it, _)| !findings.open_services.contains(it))?;
    Some(Problem::waiting("ServiceNotRead", format!("Service {service} is not open yet: {cause}")))
}

fn missing_token(target: &ValidTarget, observed: &Observed) -> Option<Problem> {
    let spec = target.agents.as_ref().ok().filter(|spec| !spec.has_own_credentials && !spec.has_workload_identity)?;
    let TokenState::Missing { similar_key } = &observed.secrets.as_ref().ok()?.token else { return None };
    let message = match (similar_key, &observed.similar_token_secret) {
        (Some(key), _) => format!("Secret {} has no {TOKEN_KEY}, but has {key}; rename that key", spec.token_secret),
        (None, Some(other)) => format!(
            "Secret {} has no {TOKEN_KEY}, but Secret {other} has one; did you mean tokenRef: {other}?",
            spec.token_secret
        ),
        (None, None) => missing_token_message(&spec.token_secret),
    };
    Some(Problem::waiting(TOKEN_MISSING, message))
}

fn unresolved_host(findings: &Findings) -> Option<Problem> {
    let (name, record) = findings.hosts.iter().find(|(_, record)| record.addresses.is_empty())?;
    let cause = record.error.as_deref().unwrap_or("it is being looked up");
    Some(Problem::waiting("HostNotResolved", format!("{name} has no address yet: {cause}")))
}

fn pool_problem(target: &ValidTarget, applied: &Applied) -> Option<Problem> {
    if applied.awaits_sign_in {
        let connecting = || Problem::waiting("Connecting", "the workload identity is being signed in");
        return Some(applied.builtin.problem().unwrap_or_else(connecting));
    }
    let problem = applied.builtin.problem()?;
    let stops_agents = match target.scaler {
        Scaler::Builtin => !is_an_outage(target, applied, &problem),
        Scaler::Keda if target.builtin.identity.is_some() => !is_an_outage(target, applied, &problem),
        // Whether the operator can reach the pool says nothing about the agents or KEDA. Only an answer from the pool
        // does.
        Scaler::Keda => {
            let error = applied.builtin.worker.as_ref().and_then(|worker| worker.pool_error.as_ref());
            matches!(applied.placeholder, Placeholder::Wanted(_))
                && matches!(error, Some(azure::Error::Unauthorized(_) | azure::Error::PoolNotFound(_)))
        }
    };
    stops_agents.then_some(problem)
}

/// An outage or throttling is not the target's fault, so the target stays ready. A server that has never answered more
/// likely has a wrong address.
pub fn is_an_outage(target: &ValidTarget, applied: &Applied, problem: &Problem) -> bool {
    let has_answered = |worker: &ScalerStatus| worker.was_reached || worker.pool_error == Some(azure::Error::Throttled);
    problem.class == Class::Waiting
        && applied.builtin.worker.as_ref().is_some_and(|it| has_answered(it) || target.was_ready())
}

/// KEDA reads the Secret itself, and drops only one line feed.
pub fn padded_token(target: &ValidTarget, observed: &Observed, applied: &Applied) -> Option<Problem> {
    let is_padded = observed.secrets.as_ref().is_ok_and(|secrets| secrets.token == TokenState::Padded);
    let secret = target.secrets.token.as_ref().filter(|_| is_padded && applied.replicas == Some(Replicas::ByKeda))?;
    let message = format!(
        "{TOKEN_KEY} in Secret {secret} has a byte order mark, a carriage return or spaces around it, so Azure DevOps rejects KEDA's requests; save it without them"
    );
    Some(Problem::stalled("TokenNotPlain", message))
}
