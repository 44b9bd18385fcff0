//! Whether the policies that select a target's agents let them reach a destination. `explain` asks it of one target,
//! and `who-can` of all.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use super::by_gateway::{Asked, Passing};
use super::cluster::LiveTarget;
use super::destination::{Destination, Place};
use super::reach::{Fence, Opening};
use super::service_facts::ServiceFacts;
use crate::api::cdtarget::HostStatus;
use crate::dns::Dns;
use crate::fence::{Host, Lookup, Ports, QueryName};

#[derive(Default)]
pub struct Judge {
    dns_servers: Vec<SocketAddr>,
    service: Option<ServiceFacts>,
    /// The addresses of each name that a target's status lacks, and a note on where they came from.
    lookups: BTreeMap<Host, (Vec<IpAddr>, String)>,
}

#[derive(Default)]
pub struct Verdict<'a> {
    /// No policy selects the agents, so they reach everything.
    pub is_unfenced: bool,
    pub addresses: Vec<IpAddr>,
    /// The rules that allow the destination. Each comes with the address that it opens, unless it opens the name.
    pub ways: Vec<(Option<IpAddr>, Opening<'a>)>,
    /// A sentence for each address that is not open.
    pub shut: Vec<String>,
    pub notes: Vec<String>,
}

impl Verdict<'_> {
    /// A client tries a name's addresses in turn. A blocked address only slows it down, and it fails only if all are
    /// blocked.
    pub fn is_allowed(&self) -> bool {
        self.is_unfenced || !self.ways.is_empty()
    }
}

impl Judge {
    pub fn new(dns_servers: &[SocketAddr], service: Option<ServiceFacts>) -> Self {
        Self { dns_servers: dns_servers.to_vec(), service, lookups: BTreeMap::new() }
    }

    /// Takes the operator's answer for `host` from any of `targets`, since this machine's DNS may not know the name.
    pub fn learn(&mut self, host: &Host, targets: &[LiveTarget]) {
        if let Some(known) = targets.iter().filter_map(|it| followed(host, it)).find(|it| !it.addresses.is_empty()) {
            let note = format!("the addresses of {host} are those that the operator found");
            self.lookups.insert(host.clone(), (known.addresses.clone(), note));
        }
    }

    pub async fn judge<'a>(&mut self, destination: &Destination, target: &LiveTarget, fence: &'a Fence) -> Verdict<'a> {
        let mut verdict = Verdict { is_unfenced: fence.is_absent(), ..Verdict::default() };
        let fits = |opening: &Opening| destination.is_among(&opening.ports);
        match &destination.place {
            _ if verdict.is_unfenced => return verdict,
            Place::Address(address) => {
                verdict.addresses.push(*address);
                if fence.0.iter().flat_map(|source| source.names()).any(|(_, _, ports)| destination.is_among(ports)) {
                    let enforcer = if fence.gateway().is_some() { "the gateway" } else { "Cilium" };
                    verdict
                        .notes
                        .push(format!("{enforcer} opens names that may lead to {address}; ask by its name too"));
                }
            }
            Place::Name(host) => {
                let service =
                    self.service.as_ref().filter(|facts| destination.place.service().as_ref() == Some(&facts.key));
                let mut open =
                    service.map(|it| it.openings(fence, &target.meta.key.namespace, destination)).unwrap_or_default();
                open.extend(fence.openings_by_name(host).into_iter().filter(fits));
                verdict.ways.extend(open.into_iter().map(|opening| (None, opening)));
                if verdict.is_allowed() {
                    return verdict;
                }
                if let Some(service) = service.filter(|_| followed(host, target).is_none()) {
                    verdict.shut.push(format!("no rule opens the backends of Service {}", service.key));
                    verdict.notes.extend(
                        service.unknown.iter().map(|cause| {
                            format!("other policies' rules for the Service's pods are not checked: {cause}")
                        }),
                    );
                    return verdict;
                }
                if let Some((source, allowed)) = fence.gateway() {
                    if self
                        .ask_gateway(Asked { host, destination, source, allowed: &allowed }, target, &mut verdict)
                        .await
                    {
                        return verdict;
                    }
                } else {
                    verdict.addresses = self.addresses_of(host, target, &mut verdict.notes).await;
                }
            }
        }
        let unknown = verdict.addresses.is_empty().then_some(None);
        for address in verdict.addresses.iter().copied().map(Some).chain(unknown) {
            let (open, elsewhere): (Vec<_>, Vec<_>) = fence.openings(address).into_iter().partition(fits);
            let ports: Ports = elsewhere.iter().flat_map(|opening| opening.ports.ranges()).collect();
            let place = address.map_or_else(|| destination.place.to_string(), |address| address.to_string());
            match (open.is_empty(), ports.is_empty()) {
                (false, _) => verdict.ways.extend(open.into_iter().map(|opening| (address, opening))),
                (true, true) => verdict.shut.push(format!("no rule opens {place}")),
                (true, false) => verdict.shut.push(format!("{place} is open only on {ports}")),
            }
        }
        verdict
    }

    /// Returns whether the connection would go to the gateway. If not, the `verdict` has the addresses that the agents
    /// are given, and the NetworkPolicies decide.
    async fn ask_gateway<'a>(&mut self, asked: Asked<'a, '_>, target: &LiveTarget, verdict: &mut Verdict<'a>) -> bool {
        let lookup = asked.allowed.look_up(QueryName::Host(asked.host), &[]);
        verdict.addresses = match lookup {
            Lookup::Direct(addresses) => addresses.to_vec(),
            Lookup::Gateway | Lookup::NoSuchName if !asked.may_be_dialled() => Vec::new(),
            _ => self.addresses_of(asked.host, target, &mut verdict.notes).await,
        };
        let is_direct = match lookup {
            Lookup::Direct(_) | Lookup::Forward => true,
            Lookup::ForwardIfOpen => verdict.addresses.iter().any(|address| asked.allowed.opens_directly(*address)),
            Lookup::Gateway | Lookup::NoSuchName => false,
        };
        if !is_direct {
            let Passing { openings, shut, note } = asked.judge(&verdict.addresses);
            verdict.ways.extend(openings.into_iter().map(|opening| (None, opening)));
            verdict.shut.extend(shut);
            verdict.notes.extend(note);
        }
        !is_direct
    }

    /// The operator's own answer where it has one, since this machine's DNS may differ from the cluster's.
    async fn addresses_of(&mut self, host: &Host, target: &LiveTarget, notes: &mut Vec<String>) -> Vec<IpAddr> {
        if let Some(status) = followed(host, target) {
            notes.extend(
                status.error.iter().map(|error| format!("the operator's last lookup of {host} failed: {error}")),
            );
            return status.addresses.clone();
        }
        if !self.lookups.contains_key(host) {
            let lookup = match Dns::new(&self.dns_servers).lookup(host).await.0 {
                Ok(all) => (
                    all.into_iter().collect(),
                    format!("{host} was looked up from this machine; agents may get other addresses"),
                ),
                Err(error) => (Vec::new(), format!("{host} cannot be looked up from this machine: {error}")),
            };
            self.lookups.insert(host.clone(), lookup);
        }
        let (addresses, note) = self.lookups[host].clone();
        notes.push(note);
        addresses
    }
}

fn followed<'a>(host: &Host, target: &'a LiveTarget) -> Option<&'a HostStatus> {
    target.status.egress.iter().flat_map(|egress| &egress.hosts).find(|it| it.name == host.as_str())
}
