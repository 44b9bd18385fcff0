//! What a grant or a Service opens. These rules keep a record of their origin, so that each can be withdrawn alone,
//! even while nothing else about the admin's policy is known.

use std::fmt;

use super::{Rule, ServiceName};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The grant's name.
    Grant(String),
    Service(ServiceName),
    /// The record of the origin is lost. No limit allows such a rule.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Extra {
    pub origin: Origin,
    /// None of these is empty, so each becomes exactly one rule of the NetworkPolicy.
    pub rules: Vec<Rule>,
}

impl Extra {
    /// `None` if `rules` allow nothing.
    pub(super) fn new(origin: Origin, rules: impl IntoIterator<Item = Rule>) -> Option<Self> {
        let rules: Vec<_> = rules.into_iter().filter(|rule| !rule.peers.is_empty() && !rule.ports.is_empty()).collect();
        (!rules.is_empty()).then_some(Self { origin, rules })
    }

    /// Each origin with its number of rules, such as `grant/restore=1,service/default/kubernetes:443=2`.
    pub fn record(all: &[Self]) -> String {
        let entry = |extra: &Self| match &extra.origin {
            Origin::Grant(name) => format!("grant/{name}={}", extra.rules.len()),
            Origin::Service(name) => format!("service/{name}={}", extra.rules.len()),
            Origin::Unknown => format!("unknown={}", extra.rules.len()),
        };
        all.iter().map(entry).collect::<Vec<_>>().join(",")
    }

    /// Divides a policy's `rules` as their `record` says.
    pub fn read(rules: &[Rule], record: &str) -> Vec<Self> {
        let (mut rules, mut all) = (rules.iter().cloned(), Vec::new());
        for (origin, count) in record.split(',').filter_map(|entry| entry.rsplit_once('=')) {
            let origin = match origin.split_once('/') {
                Some(("grant", name)) => Origin::Grant(name.to_owned()),
                Some(("service", name)) => ServiceName::parse(name).map_or(Origin::Unknown, Origin::Service),
                _ => Origin::Unknown,
            };
            all.extend(Self::new(origin, rules.by_ref().take(count.parse().unwrap_or(0))));
        }
        all.extend(Self::new(Origin::Unknown, rules));
        all
    }

    pub fn all_rules(all: &[Self]) -> Vec<Rule> {
        all.iter().flat_map(|extra| extra.rules.clone()).collect()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(name) => write!(f, "EgressGrant {name}"),
            Self::Service(name) => write!(f, "Service {name}"),
            Self::Unknown => f.write_str("a rule that paddock has no record of"),
        }
    }
}
