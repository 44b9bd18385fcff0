//! Converts rules to and from a NetworkPolicy's spec.
//!
//! In a NetworkPolicy an empty list means everything. In a `Rule` it means nothing, and only this file knows the
//! difference.

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::{
    IPBlock, NetworkPolicyEgressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::ports::Range;
use super::rule::{NAMESPACE_NAME, in_namespace};
use super::{Peer, Ports, Protocol, Rule};

pub fn render<'a>(rules: impl IntoIterator<Item = &'a Rule>, selector: &LabelSelector) -> NetworkPolicySpec {
    NetworkPolicySpec {
        pod_selector: selector.clone().into(),
        // Without policyTypes, a policy denies all ingress too.
        policy_types: Some(vec!["Egress".into()]),
        egress: non_empty(rules.into_iter().filter_map(render_rule).collect()),
        ingress: None,
    }
}

/// The egress rules of any NetworkPolicy, in their order.
pub fn read(spec: &NetworkPolicySpec) -> Vec<Rule> {
    spec.egress.iter().flatten().map(read_rule).collect()
}

fn non_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    Some(list).filter(|list| !list.is_empty())
}

/// `None` for a rule that allows nothing, which must not be written.
fn render_rule(rule: &Rule) -> Option<NetworkPolicyEgressRule> {
    let to = match rule.peers.contains(&Peer::Anywhere) {
        true => None,
        false => Some(non_empty(rule.peers.iter().filter_map(render_peer).collect())?),
    };
    let ports = match rule.ports == Ports::all() {
        true => None,
        false => Some(non_empty(rule.ports.ranges().map(render_port).collect())?),
    };
    Some(NetworkPolicyEgressRule { to, ports })
}

fn read_rule(rule: &NetworkPolicyEgressRule) -> Rule {
    let mut peers = match rule.to.as_deref() {
        None | Some([]) => vec![Peer::Anywhere],
        Some(peers) => peers.iter().filter_map(read_peer).collect(),
    };
    let ports = match rule.ports.as_deref() {
        None | Some([]) => Ports::all(),
        Some(ports) => ports.iter().filter_map(read_port).collect(),
    };
    // These are cached for every target, so spare capacity would add up.
    peers.shrink_to_fit();
    Rule { peers, ports }
}

fn render_peer(peer: &Peer) -> Option<NetworkPolicyPeer> {
    match peer {
        Peer::Anywhere => None,
        Peer::Block { net, except } => {
            let block =
                IPBlock { cidr: net.to_string(), except: non_empty(except.iter().map(IpNet::to_string).collect()) };
            Some(NetworkPolicyPeer { ip_block: Some(block), ..Default::default() })
        }
        Peer::Namespace(name) => Some(in_namespace(name)),
        Peer::Pods(selectors) => Some(NetworkPolicyPeer::clone(selectors)),
    }
}

fn read_peer(peer: &NetworkPolicyPeer) -> Option<Peer> {
    if let Some(block) = &peer.ip_block {
        let net = |text: &String| Some(text.parse::<IpNet>().ok()?.trunc());
        let except = block.except.iter().flatten().map(net).collect::<Option<_>>()?;
        return Some(Peer::Block { net: net(&block.cidr)?, except });
    }
    let name = peer.namespace_selector.as_ref().and_then(|it| it.match_labels.as_ref()?.get(NAMESPACE_NAME));
    let whole =
        name.map(|name| Peer::Namespace(name.clone())).filter(|whole| render_peer(whole).as_ref() == Some(peer));
    whole.or_else(|| Some(Peer::Pods(peer.clone().into())))
}

fn render_port(range: Range) -> NetworkPolicyPort {
    NetworkPolicyPort {
        port: Some(IntOrString::Int(range.first.into())),
        end_port: (range.last > range.first).then_some(range.last.into()),
        protocol: Some(range.protocol.name().into()),
    }
}

fn read_port(port: &NetworkPolicyPort) -> Option<Range> {
    let protocol = Protocol::parse(port.protocol.as_deref().unwrap_or("TCP"))?;
    match port.port {
        None => Some(Range::all(protocol)),
        Some(IntOrString::Int(first)) => Some(Range {
            first: first.try_into().ok()?,
            last: port.end_port.unwrap_or(first).try_into().ok()?,
            protocol,
        }),
        // A named port belongs to a pod, and matches no address.
        Some(IntOrString::String(_)) => None,
    }
}
