//! The rules that let agents reach their name server: the cluster's DNS, or the gateway.

use std::collections::BTreeMap;

use super::address::known;
use super::policy::{Destination, Unlisted};
use super::{Peer, Policy, Ports, Protocol, Rule};

/// NodeLocal DNSCache, and the two addresses of AKS' LocalDNS. They are on the host network, so no pod selector matches
/// them.
const NODE_LOCAL_DNS: &str = "169.254.20.10 169.254.10.10 169.254.10.11";
pub(super) const DNS_PORT: u16 = 53;
/// Policies see the port after a Service has translated it, and OpenShift's DNS pods listen on 5353.
pub(super) const CLUSTER_DNS: [DnsPods; 2] =
    [DnsPods { namespace: "kube-system", port: 53 }, DnsPods { namespace: "openshift-dns", port: 5353 }];

/// The name of the gateway's Deployment, Service and service account.
pub const GATEWAY_NAME: &str = "paddock-gateway";

pub(super) struct DnsPods {
    pub namespace: &'static str,
    pub port: u16,
}

/// A door is one of the gateway's listeners: a port, and the protocol that it serves there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    Dns,
    Tls,
    Http,
    Connect,
}

impl Door {
    pub const ALL: [Self; 4] = [Self::Dns, Self::Tls, Self::Http, Self::Connect];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dns => "dns",
            Self::Tls => "tls",
            Self::Http => "http",
            Self::Connect => "connect",
        }
    }

    /// The port that agents dial.
    pub const fn service_port(self) -> u16 {
        match self {
            Self::Dns => DNS_PORT,
            Self::Tls => 443,
            Self::Http => 80,
            Self::Connect => 3128,
        }
    }

    /// The port that the gateway listens on, which needs no privilege.
    pub fn pod_port(self) -> u16 {
        match self {
            Self::Dns => 5353,
            Self::Tls => 8443,
            Self::Http => 8000,
            Self::Connect => 3128,
        }
    }

    pub fn protocols(self) -> &'static [Protocol] {
        if self == Self::Dns { &[Protocol::Tcp, Protocol::Udp] } else { &[Protocol::Tcp] }
    }

    /// Whether a client without proxy settings can reach this TCP port of a host through the gateway.
    pub fn passes_unaided(port: u16) -> bool {
        [Self::Tls, Self::Http].map(Self::service_port).contains(&port)
    }
}

pub fn gateway_labels() -> BTreeMap<String, String> {
    [("app.kubernetes.io/name".to_owned(), GATEWAY_NAME.to_owned())].into()
}

pub(super) fn cluster_dns_rules() -> Vec<Rule> {
    let pods = CLUSTER_DNS.map(|dns| Rule::new([Peer::Namespace(dns.namespace.into())], Ports::tcp_and_udp(dns.port)));
    pods.into_iter().chain([Rule::new(known(NODE_LOCAL_DNS), Ports::tcp_and_udp(DNS_PORT))]).collect()
}

/// The rules with which an agent that does not use the gateway reaches a name server.
pub fn name_server_rules(policy: &Policy) -> Vec<Rule> {
    let dns_ports: Ports =
        CLUSTER_DNS.iter().fold(Ports::default(), |all, dns| all.union(&Ports::tcp_and_udp(dns.port)));
    let platform = policy.platform.iter().filter_map(|(destination, ports)| match destination {
        Destination::Net(net) => Some(Rule::new([*net], ports.intersection(&dns_ports))),
        Destination::Host(_) => None,
    });
    let anywhere = (policy.unlisted == Unlisted::Allow).then(|| Rule::new([Peer::Anywhere], dns_ports.clone()));
    cluster_dns_rules().into_iter().chain(platform).chain(anywhere).collect()
}

/// Returns a predicate that tests whether a rule is one of the `cluster_dns_rules`, or a part of one.
pub(super) fn is_cluster_dns_rule() -> impl Fn(&Rule) -> bool {
    let all = cluster_dns_rules();
    move |rule| all.iter().any(|ours| ours.ports == rule.ports && rule.peers.iter().all(|it| ours.peers.contains(it)))
}

pub(super) fn gateway_rule(namespace: &str) -> Rule {
    let ports = Door::ALL.map(|door| Ports::one(door.pod_port(), door.protocols()));
    Rule::new([Peer::pods(namespace, &gateway_labels())], ports.iter().flat_map(Ports::ranges).collect())
}

/// The namespace of the gateway that `rule` opens, if it is a `gateway_rule`.
pub fn gateway_namespace(rule: &Rule) -> Option<&str> {
    let (namespace, _) = rule.peers.first()?.as_pods()?;
    (*rule == gateway_rule(namespace)).then_some(namespace)
}
