//! A temporary exception to a team's limits.

use std::collections::BTreeMap;

use ipnet::IpNet;
use k8s_openapi::jiff::Timestamp;

use super::address::{behind_nat64, known};
use super::policy::Destination;
use super::policy_text::platform_entries;
use super::{Enforcement, Grant, Host, NameRule, Peer, Policy, Ports, Refusal};

const NAT64: &str = "64:ff9b::/96";

impl Grant {
    /// If any entry is invalid, the whole grant is refused.
    pub fn parse(name: &str, to: &[String], is_learning: bool, expires: Timestamp) -> Result<Self, Refusal> {
        let read = |(index, entry): (usize, &String)| {
            let refusal = |reason| Refusal { field: format!("spec.to[{index}]"), entry: entry.clone(), reason };
            platform_entries(entry.trim()).map_err(refusal)
        };
        let to = to.iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Self { name: name.to_owned(), expires, to, is_learning })
    }

    /// Explains the first entry that `policy` keeps closed, wholly or in part.
    pub fn obstacle(&self, policy: &Policy) -> Option<String> {
        if self.is_learning && policy.enforcement != Enforcement::Gateway {
            return Some("learning has no effect, since it needs hostPolicy: gateway".into());
        }
        self.to.iter().find_map(|(destination, _)| match destination {
            Destination::Net(net) => {
                let is_partly_open = open_part(net, policy).is_some();
                let verdict = if is_partly_open { "is open only in part" } else { "stays closed" };
                policy.check_not_denied(net).err().map(|reason| format!("{net} {verdict}: {reason}"))
            }
            Destination::Host(host) => (host.is_wildcard() && policy.enforcement == Enforcement::Addresses)
                .then(|| format!("{host} stays closed: a wildcard has no addresses to open; list each name")),
        })
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.to.iter().filter_map(|(destination, _)| destination.host())
    }

    /// Its destinations, by their ports.
    pub(super) fn by_ports(&self) -> BTreeMap<&Ports, Vec<&Destination>> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        self.to.iter().for_each(|(destination, ports)| grouped.entry(ports).or_default().push(destination));
        grouped
    }

    pub(super) fn name_rules(&self) -> Vec<NameRule> {
        let rule = |(ports, all): (&Ports, Vec<_>)| NameRule {
            hosts: all.into_iter().filter_map(Destination::host).cloned().collect(),
            ports: ports.clone(),
        };
        self.by_ports().into_iter().map(rule).filter(|rule| !rule.is_empty()).collect()
    }
}

/// What a grant opens of `net`: all that the admin has not denied.
pub(super) fn open_part(net: &IpNet, policy: &Policy) -> Option<Peer> {
    let leads_to_denied = behind_nat64(net).is_some_and(|behind| policy.check_not_denied(&behind).is_err());
    let nat64 = if leads_to_denied { known(NAT64) } else { Vec::new() };
    Peer::block_without(*net, &[&policy.denied[..], &nat64].concat())
}
