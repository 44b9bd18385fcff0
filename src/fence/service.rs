//! Destinations inside the cluster.
//!
//! Most network plugins check a connection after the Service's address has been translated. So the rules open the pods
//! or addresses behind a Service, on their own ports. The Service's address is opened only in addition to those.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::allow_list::listed_ranges;
use super::{Peer, Policy, Ports, Rule, ServiceName};

/// What lies behind one port of a Service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backend {
    pub cluster_ips: Vec<IpAddr>,
    /// The Service's own port, with its protocols.
    pub ports: Ports,
    /// The labels of its pods. If there are none, the Service leads to `endpoints`.
    pub selector: BTreeMap<String, String>,
    pub endpoints: Vec<IpAddr>,
    pub target_ports: Ports,
}

/// The Service's backend as it was last read, or why it has none.
pub type ServiceAnswer = Result<Backend, String>;

impl ServiceName {
    /// The rule for what lies behind the Service, and then the one for its own addresses.
    pub(super) fn rules(&self, backend: &Backend, policy: &Policy) -> Result<[Rule; 2], String> {
        let net = |address: &IpAddr| IpNet::from(address.to_canonical());
        let behind = if backend.selector.is_empty() {
            backend.endpoints.iter().try_for_each(|address| {
                let verdict = self.admit_endpoint(&net(address), &backend.target_ports, policy);
                verdict.map_err(|reason| format!("it has no selector and leads to {address}, and {reason}"))
            })?;
            backend.endpoints.iter().map(net).map(Peer::from).collect()
        } else {
            vec![Peer::pods(&self.namespace, &backend.selector)]
        };
        let own = backend.cluster_ips.iter().map(net).filter(|net| policy.check_not_denied(net).is_ok());
        Ok([Rule::new(behind, backend.target_ports.clone()), Rule::new(own, backend.ports.clone())])
    }

    /// Whether the Service's existing `rules` still pass `policy`. Used when the Service itself cannot be read.
    pub(super) fn may_keep(&self, rules: &[Rule], policy: &Policy) -> bool {
        let (behind, own) = rules.split_at(rules.len().min(1));
        let is_admitted = |rule: &Rule| {
            listed_ranges(std::slice::from_ref(rule))
                .iter()
                .all(|net| self.admit_endpoint(net, &rule.ports, policy).is_ok())
        };
        behind.iter().all(is_admitted) && listed_ranges(own).iter().all(|net| policy.check_not_denied(net).is_ok())
    }

    /// Whoever writes a Service's endpoints can point them anywhere, so they are checked like a team's addresses. The
    /// API server's endpoints are an exception, since only the API server writes them.
    fn admit_endpoint(&self, net: &IpNet, ports: &Ports, policy: &Policy) -> Result<(), String> {
        if self.is_api_server() {
            return policy.check_not_denied(net);
        }
        policy.admit(net)?;
        let others = ports.without(&policy.ports);
        if others.is_empty() { Ok(()) } else { Err(format!("{others} is not among the admin's ports")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fence::{PolicyState, Protocol};

    #[test]
    fn endpoints_that_someone_wrote_are_no_way_round_the_admins_limits() {
        let data = [("allowedCIDRs", "10.1.0.0/16"), ("deniedCIDRs", "10.9.0.0/16"), ("ports", "443")];
        let policy = PolicyState::parse(&data.map(|(key, text)| (key.into(), text.into())).into());
        let is_open = |service, address: &str, port| {
            let (endpoints, target_ports) = (vec![address.parse().unwrap()], Ports::one(port, &[Protocol::Tcp]));
            let backend = Backend { endpoints, target_ports, ..Backend::default() };
            ServiceName::parse(service).unwrap().rules(&backend, policy.valid().unwrap()).is_ok()
        };
        assert!(is_open("a/b:1", "10.1.0.1", 443) && is_open("default/kubernetes:443", "10.2.0.1", 6443));
        assert!(!is_open("a/b:1", "10.2.0.1", 443) && !is_open("a/b:1", "10.1.0.1", 22));
        assert!(!is_open("default/kubernetes:443", "10.9.0.1", 443));
        let kept = [Rule::new(["10.2.0.1/32".parse::<IpNet>().unwrap()], Ports::one(443, &[Protocol::Tcp]))];
        assert!(!ServiceName::parse("a/b:1").unwrap().may_keep(&kept, policy.valid().unwrap()));
    }
}
