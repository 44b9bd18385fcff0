//! What the gateway would do with a connection, for `explain` and `who-can`. It asks the gateway's own function.

use std::net::IpAddr;

use super::destination::Destination;
use super::reach::{Opening, Source};
use crate::fence::{AllowList, Basis, Door, Host, Listing, Origin, Protocol, Resolved};

pub struct Asked<'a, 'b> {
    pub host: &'b Host,
    pub destination: &'b Destination,
    /// The policy that contains the gateway's rules.
    pub source: &'a Source,
    pub allowed: &'b AllowList,
}

#[derive(Default)]
pub struct Passing<'a> {
    pub openings: Vec<Opening<'a>>,
    pub shut: Vec<String>,
    pub note: Option<String>,
}

impl<'a> Asked<'a, '_> {
    /// The TCP ports to ask about. With none named, they are HTTPS, HTTP and one of each range that the name is listed on.
    fn ports(&self) -> Vec<u16> {
        let listed = self.allowed.gateway().map(|rules| rules.listed_ports(self.host)).unwrap_or_default();
        match self.destination.port {
            Some((port, protocol)) => (protocol == Protocol::Tcp).then_some(port).into_iter().collect(),
            None => [Door::Tls, Door::Http]
                .map(Door::service_port)
                .into_iter()
                .chain(listed.ranges().map(|it| it.first))
                .collect(),
        }
    }

    /// Whether the gateway would look the name up.
    pub fn may_be_dialled(&self) -> bool {
        let rules = self.allowed.gateway();
        rules.is_some_and(|rules| {
            self.ports().into_iter().any(|port| rules.judge(self.host, port, Resolved::NotYet).is_ok())
        })
    }

    /// With no `addresses`, only the name is judged.
    pub fn judge(&self, addresses: &[IpAddr]) -> Passing<'a> {
        let (mut passing, host) = (Passing::default(), self.host);
        let Some(rules) = self.allowed.gateway() else { return passing };
        let resolved: Vec<_> = addresses
            .iter()
            .copied()
            .map(Resolved::To)
            .chain(addresses.is_empty().then_some(Resolved::NotYet))
            .collect();
        let mut denials = Vec::new();
        for (port, resolved) in self.ports().into_iter().flat_map(|port| resolved.iter().map(move |it| (port, *it))) {
            match rules.judge(host, port, resolved) {
                Ok(basis) => {
                    let ports = rules.ports(&basis);
                    let (rule, origin) = describe(&basis, &ports.to_string());
                    if passing.openings.iter().all(|known| known.rule != rule) {
                        passing.openings.push(Opening { source: self.source, rule, ports, origin });
                    }
                }
                Err(denial) => denials.push(format!("the gateway refuses {host}: {denial}")),
            }
        }
        denials.dedup();
        passing.shut = match self.destination.port {
            Some((_, Protocol::Udp | Protocol::Sctp)) => vec!["the gateway passes only TCP".into()],
            None if !passing.openings.is_empty() => Vec::new(),
            _ => denials,
        };
        let needs_connect = self.destination.port.is_some_and(|(port, _)| !Door::passes_unaided(port));
        passing.note = (needs_connect && !passing.openings.is_empty()).then(|| {
            format!(
                "on this port the client must use CONNECT, with port {} of the gateway as its proxy",
                Door::Connect.service_port()
            )
        });
        passing
    }
}

/// The rule in words, and its grant.
fn describe(basis: &Basis, ports: &str) -> (String, Option<Origin>) {
    let grant = |name: &str| Some(Origin::Grant(name.to_owned()));
    match basis {
        Basis::Listed(Listing::Grant(name), pattern, _) => (format!("the gateway ({pattern} on {ports})"), grant(name)),
        Basis::Listed(_, pattern, _) => (format!("the gateway ({pattern} on {ports}), for {basis}"), None),
        Basis::Learning(name) => (format!("the gateway (learning, on {ports})"), grant(name)),
        Basis::AzureDevOps | Basis::Unlisted => (format!("the gateway (on {ports}), for {basis}"), None),
    }
}
