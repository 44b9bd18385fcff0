//! Who must change what, so that a target's agents reach a destination. It is pure.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;

use super::cluster::LiveTarget;
use super::destination::{Destination, Place};
use super::reach::Fence;
use crate::controllers::cdtarget::{ENTRIES_REFUSED, TOKEN_MISSING};
use crate::fence::{
    self, AllowList, Destinations, Door, Enforcement, POLICY_NAME, Policy, PolicyState, Ports, ServiceName,
};
use crate::runtime::Key;

pub struct Question<'a> {
    pub target: &'a LiveTarget,
    pub fence: &'a Fence,
    pub destination: &'a Destination,
    /// Its addresses. A name that cannot be looked up has none.
    pub addresses: &'a [IpAddr],
    /// `None` if the user may not read it.
    pub policy: Option<&'a Policy>,
    pub has_cilium: bool,
}

impl Question<'_> {
    pub fn steps(&self) -> Vec<String> {
        if let Some(service) = self.destination.place.service().filter(|_| self.addresses.is_empty()) {
            return [self.service(service), self.readiness()].into_iter().flatten().collect();
        }
        let is_denied = |address: &IpAddr| Policy::default().check_not_denied(&(*address).into()).err();
        if let Some((address, reason)) = self.addresses.iter().find_map(|it| Some((it, is_denied(it)?))) {
            return vec![format!(
                "the admin adds {address} to platformEgress, for every agent; no team may list it, since {reason}"
            )];
        }
        if let Some(steps) = self.by_gateway() {
            return steps.into_iter().chain(self.readiness()).collect();
        }
        [self.entry(), self.port(), self.readiness()].into_iter().flatten().collect()
    }

    /// The gateway's rules say what the team may list, so this needs no right to the admin's policy.
    fn by_gateway(&self) -> Option<Vec<String>> {
        let (place, rules) = (&self.destination.place, self.fence.0.iter().find_map(|source| source.gateway.as_ref())?);
        let Place::Name(host) = place else { return None };
        let port = self.destination.port.map_or(Door::Tls.service_port(), |(port, _)| port);
        if rules.lists_for_good(host, port) {
            return Some(Vec::new());
        }
        if let Some(preset) = rules.offer.suggest(&[(host.clone(), port)].into()).presets.first() {
            return Some(vec![format!("the team adds {preset} to spec.presets")]);
        }
        let entry = match (is_listed(self.target, place), rules.offer.allows_host(host)) {
            (true, _) => self.entry(),
            (false, true) => Some(format!("the team adds {host} to spec.hosts")),
            (false, false) => {
                Some(format!("the admin adds {host} to allowedHosts, and then the team adds it to spec.hosts"))
            }
        };
        Some(entry.into_iter().chain(self.port()).collect())
    }

    fn service(&self, Key { namespace, name }: Key) -> Option<String> {
        let Some((port, _)) = self.destination.port else {
            return Some(format!(
                "the team adds {namespace}/{name}:PORT to spec.services, if the admin's allowedServices include it"
            ));
        };
        let service = ServiceName { namespace, name, port };
        let is_it = |entry: &str| ServiceName::parse(entry).is_ok_and(|listed| listed == service);
        let mut refused = self.target.status.egress.iter().flat_map(|egress| &egress.refused);
        if let Some(refusal) = refused.find(|refusal| is_it(&refusal.entry)) {
            return Some(format!("{} lists {service}, but {}", refusal.field, refusal.reason));
        }
        if self.target.validated().destinations.services.split().any(|entry| is_it(&entry)) {
            return Some(format!("spec.services lists {service}; check that it has endpoints"));
        }
        Some(match self.policy.map(|policy| policy.admit_service(&service, &self.target.meta.key.namespace)) {
            Some(Ok(())) => format!("the team adds {service} to spec.services"),
            Some(Err(_)) => {
                format!("the admin adds {service} to allowedServices, and then the team adds it to spec.services")
            }
            None => format!(
                "the team adds {service} to spec.services, if the admin's allowedServices include it; otherwise the target stops being ready"
            ),
        })
    }

    fn entry(&self) -> Option<String> {
        let place = &self.destination.place;
        let mut refused = self.target.status.egress.iter().flat_map(|egress| &egress.refused);
        if let Some(refusal) = refused.find(|it| place.is_within(&it.entry)) {
            return Some(format!("{} lists {}, but {}", refusal.field, refusal.entry, refusal.reason));
        }
        if is_listed(self.target, place) {
            return None;
        }
        let field = if matches!(place, Place::Name(_)) { "spec.hosts" } else { "spec.ip" };
        let needs_address = self.policy.is_none_or(|policy| policy.enforcement == Enforcement::Addresses);
        // Without the admin's policy, the default one still shows the limits that no admin can lift.
        let refusal = self.refusal(self.policy.cloned().unwrap_or_default());
        Some(match (refusal, self.policy) {
            (Some(reason), Some(_)) => {
                format!(
                    "{place} would be refused in {field}, since {reason}; once that is changed, the team adds it there"
                )
            }
            (Some(reason), None) => format!("{place} would be refused in {field}, since {reason}"),
            (None, _) if self.addresses.is_empty() && needs_address => format!(
                "check the name first: with {place} in {field}, the target is not ready until the cluster's DNS has an address for it"
            ),
            (None, Some(_)) => format!("the team adds {place} to {field}"),
            (None, None) => {
                let limits = match place {
                    Place::Address(_) => "allowedCIDRs include it".to_owned(),
                    Place::Name(_) => {
                        let addresses: Vec<_> = self.addresses.iter().map(IpAddr::to_string).collect();
                        format!("allowedHosts include it and allowedCIDRs include {}", addresses.join(" and "))
                    }
                };
                format!(
                    "the team adds {place} to {field}, if the admin's {limits}; otherwise the target stops being ready"
                )
            }
        })
    }

    /// Why the operator would refuse the destination, if the team added it.
    fn refusal(&self, policy: Policy) -> Option<String> {
        let (policy, place) = (PolicyState::Valid(policy), &self.destination.place);
        let answers = match place {
            Place::Name(host) if !self.addresses.is_empty() => {
                [(host.clone(), Ok(self.addresses.iter().copied().collect()))].into()
            }
            Place::Name(_) | Place::Address(_) => BTreeMap::new(),
        };
        let refusals = |destinations: &Destinations| {
            let decision = fence::decide(&fence::Inputs {
                destinations,
                policy: &policy,
                has_cilium: self.has_cilium,
                gateway_namespace: "",
                has_agents_on_former_dns: false,
                answers: &answers,
                services: &BTreeMap::new(),
                earlier_hosts: &BTreeMap::new(),
                live: &AllowList::default(),
                now: Timestamp::MIN,
            });
            decision.findings.refused
        };
        let mut destinations = self.target.validated().destinations;
        let before = refusals(&destinations);
        match place {
            Place::Address(_) => destinations.addresses.texts.push(place.to_string()),
            Place::Name(_) => destinations.hosts.texts.push(place.to_string()),
        }
        refusals(&destinations).into_iter().find(|refusal| !before.contains(refusal)).map(|refusal| refusal.reason)
    }

    fn port(&self) -> Option<String> {
        let port = self.destination.port_text().unwrap_or_else(|| "a port".into());
        let policy = self.target.policy_title().unwrap_or_else(|| format!("ConfigMap {POLICY_NAME}"));
        match self.policy.map(|policy| policy.ports.clone()).or_else(|| self.ports_in_own_rule()) {
            Some(ports) if self.destination.is_among(&ports) => None,
            Some(ports) => Some(format!("the admin adds {port} to the key ports of {policy}, which now has {ports}")),
            None => Some(format!("the admin checks that {port} is in the key ports of {policy}")),
        }
    }

    /// The rule in the team's own NetworkPolicy reveals the admin's ports to users who may not read the admin's policy.
    fn ports_in_own_rule(&self) -> Option<Ports> {
        if let Some(rules) = self.fence.0.iter().find_map(|source| source.gateway.as_ref()) {
            return Some(rules.names.team.ports.clone());
        }
        let mut own = self.fence.0.iter().filter(|source| source.is_ours && source.name == self.target.meta.key.name);
        own.find_map(|source| {
            source.rules.iter().map(|rule| &rule.ports).chain(source.names().map(|(_, _, ports)| ports)).next().cloned()
        })
    }

    fn readiness(&self) -> Option<String> {
        let Some(ready) = self.target.condition("Ready").filter(|_| self.target.is_current()) else {
            return Some("the operator has not acted on the target's latest spec; check that it is running".into());
        };
        let is_news = ready.status != "True" && ![ENTRIES_REFUSED, TOKEN_MISSING].contains(&ready.reason.as_str());
        is_news.then(|| format!("the target is not ready: {}", ready.message))
    }
}

pub fn is_listed(target: &LiveTarget, place: &Place) -> bool {
    let Destinations { addresses, hosts, .. } = target.validated().destinations;
    addresses.split().chain(hosts.split()).any(|entry| place.is_within(&entry))
}
