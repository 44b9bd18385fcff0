//! The limits of one team: the admin's default policy, overridden by the team policy that selects its namespace, plus
//! its grants.

use std::collections::BTreeMap;

use kube::core::{Selector, SelectorExt};

use super::policy_state::{Bound, Keys};
use super::{Fault, Grant, PolicyState};

/// A policy for the namespaces that it selects.
#[derive(Clone, Debug)]
pub struct TeamPolicy {
    pub name: String,
    pub priority: i32,
    selector: Selector,
    /// `Err` if the policy could not be read at all.
    keys: Result<Keys, String>,
}

/// Which policy a namespace has.
#[derive(Clone, Debug)]
pub enum Selection<'a> {
    None,
    One(&'a TeamPolicy),
    /// Several share the highest priority.
    Tie(Vec<&'a TeamPolicy>),
    /// The policy cannot be determined, for this reason.
    Unknown(String),
}

impl TeamPolicy {
    /// `data` is in the form of the ConfigMap's, with one item of a list on each line.
    pub fn parse(name: &str, priority: i32, selector: Selector, data: &BTreeMap<String, String>) -> Self {
        Self { name: name.to_owned(), priority, selector, keys: Ok(Keys::parse(data)) }
    }

    /// An unreadable policy may have been meant for any namespace, so it selects all of them and lets nothing new open.
    pub fn unreadable(name: &str, cause: String) -> Self {
        Self { name: name.to_owned(), priority: i32::MAX, selector: Selector::default(), keys: Err(cause) }
    }

    pub fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.selector.matches(labels)
    }

    pub fn asks_for_gateway(&self) -> bool {
        self.keys.as_ref().is_ok_and(Keys::asks_for_gateway)
    }

    /// What is wrong with it. A `Fault::Line` counts a list's items from 1.
    pub fn faults(&self) -> Vec<Fault> {
        self.keys.as_ref().map_or_else(|cause| vec![Fault::Unreadable(cause.clone())], |keys| keys.faults.clone())
    }
}

/// Of the policies that select a namespace with these `labels`, those with the highest priority.
pub fn select<'a>(all: impl IntoIterator<Item = &'a TeamPolicy>, labels: &BTreeMap<String, String>) -> Selection<'a> {
    let mut selecting: Vec<_> = all.into_iter().filter(|policy| policy.selects(labels)).collect();
    let highest = selecting.iter().map(|policy| policy.priority).max();
    selecting.retain(|policy| Some(policy.priority) == highest);
    match selecting[..] {
        [] => Selection::None,
        [only] => Selection::One(only),
        _ => Selection::Tie(selecting),
    }
}

impl<'a> Selection<'a> {
    pub fn policies(&self) -> &[&'a TeamPolicy] {
        match self {
            Self::None | Self::Unknown(_) => &[],
            Self::One(only) => std::slice::from_ref(only),
            Self::Tie(tied) => tied,
        }
    }
}

/// The limits of a target whose namespace has `selection`. `grants` are those that are in force for it.
pub fn effective(default: &PolicyState, selection: &Selection, grants: Vec<Grant>) -> PolicyState {
    let (mut bound, mut faults) = (default.bound(), default.faults().to_vec());
    bound.policy.grants = grants;
    match selection {
        Selection::None if default.requires_policy() => bound = Bound::dns_only(bound),
        Selection::None => {}
        Selection::One(team) => {
            match &team.keys {
                Ok(keys) => bound.replace(keys),
                Err(_) => bound.doubt_all(),
            }
            let own = |fault: Fault| Fault::InTeamPolicy(format!("CDTargetPolicy {}: {}", team.name, fault.in_spec()));
            faults.extend(team.faults().into_iter().map(own));
        }
        Selection::Tie(tied) => {
            for team in tied {
                match &team.keys {
                    Ok(keys) => bound.doubt(keys),
                    Err(_) => bound.doubt_all(),
                }
            }
            faults.push(Fault::InTeamPolicy(describe_tie(tied)));
        }
        Selection::Unknown(cause) => {
            bound.doubt_all();
            faults.push(Fault::InTeamPolicy(cause.clone()));
        }
    }
    if faults.is_empty() { PolicyState::Valid(bound.policy) } else { PolicyState::Broken { bound, faults } }
}

fn describe_tie(tied: &[&TeamPolicy]) -> String {
    let names: Vec<_> = tied.iter().take(5).map(|policy| policy.name.as_str()).collect();
    let priority = tied.first().map_or(0, |policy| policy.priority);
    format!(
        "the CDTargetPolicies {} select this namespace with the same priority, {priority}; raise one policy's priority",
        names.join(" and ")
    )
}
