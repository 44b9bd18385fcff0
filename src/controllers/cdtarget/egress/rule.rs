//! Egress rules, and their form in a NetworkPolicy.
//!
//! In a NetworkPolicy an empty list means everything. Here it means nothing, and only `to_json` and
//! `from_json` know the difference.

use std::fmt;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::Ports;
use super::address::overlap;
use crate::api::items;

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Peer {
    Anywhere,
    Block {
        net: IpNet,
        except: Vec<IpNet>,
    },
    /// Every pod of a namespace.
    Namespace(String),
    /// Pods by selectors that we never write, as JSON.
    Pods(String),
}

impl From<IpNet> for Peer {
    fn from(net: IpNet) -> Self {
        Self::Block { net, except: Vec::new() }
    }
}

impl Peer {
    /// What is left of `net` without `holes`, if anything.
    pub fn block_without(net: IpNet, holes: &[IpNet]) -> Option<Self> {
        let except = IpNet::aggregate(&holes.iter().copied().filter(|hole| overlap(hole, &net)).collect());
        (!except.iter().any(|hole| hole.contains(&net))).then_some(Self::Block { net, except })
    }

    /// Whether all of `other` lies within this.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Anywhere, _) => true,
            (Self::Block { net, except }, Self::Block { net: inner, except: inner_except }) => {
                let is_harmless = |hole| !overlap(hole, inner) || inner_except.iter().any(|it| it.contains(hole));
                net.contains(inner) && except.iter().all(is_harmless)
            }
            _ => self == other,
        }
    }

    fn from_json(peer: &Value) -> Option<Self> {
        let net = |text: &Value| Some(text.as_str()?.parse::<IpNet>().ok()?.trunc());
        if let Some(block) = peer.get("ipBlock") {
            let except = items(&block["except"]).map(net).collect::<Option<_>>()?;
            return Some(Self::Block { net: net(&block["cidr"])?, except });
        }
        let name = peer["namespaceSelector"]["matchLabels"][NAMESPACE_NAME].as_str();
        let whole =
            name.map(|name| Self::Namespace(name.to_owned())).filter(|whole| whole.to_json().as_ref() == Some(peer));
        whole.or_else(|| Some(Self::Pods(peer.to_string())))
    }

    fn to_json(&self) -> Option<Value> {
        let texts = |nets: &[IpNet]| nets.iter().map(IpNet::to_string).collect::<Vec<_>>();
        match self {
            Self::Anywhere => None,
            Self::Block { net, except } if except.is_empty() => Some(json!({"ipBlock": {"cidr": net.to_string()}})),
            Self::Block { net, except } => Some(json!({"ipBlock": {"cidr": net.to_string(), "except": texts(except)}})),
            Self::Namespace(name) => Some(json!({"namespaceSelector": {"matchLabels": {NAMESPACE_NAME: name}}})),
            Self::Pods(selectors) => serde_json::from_str(selectors).ok(),
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anywhere => f.write_str("anywhere"),
            Self::Block { net, except } if except.is_empty() => write!(f, "{net}"),
            Self::Block { net, except } => {
                write!(f, "{net} except {}", except.iter().map(IpNet::to_string).collect::<Vec<_>>().join(","))
            }
            Self::Namespace(name) => write!(f, "pods in {name}"),
            Self::Pods(selectors) => write!(f, "pods of {selectors}"),
        }
    }
}

/// Each peer, on each port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub peers: Vec<Peer>,
    pub ports: Ports,
}

impl Rule {
    pub fn new(peers: impl IntoIterator<Item = impl Into<Peer>>, ports: Ports) -> Self {
        Self { peers: peers.into_iter().map(Into::into).collect(), ports }
    }

    pub fn allow_all() -> Self {
        Self::new([Peer::Anywhere], Ports::all())
    }

    /// The egress rules of a NetworkPolicy.
    pub fn all_of(policy: &Value) -> Vec<Self> {
        items(&policy["spec"]["egress"]).map(Self::from_json).collect()
    }

    fn from_json(rule: &Value) -> Self {
        let peers = match rule["to"].as_array().filter(|peers| !peers.is_empty()) {
            Some(peers) => peers.iter().filter_map(Peer::from_json).collect(),
            None => vec![Peer::Anywhere],
        };
        Self { peers, ports: Ports::from_json(&rule["ports"]) }
    }

    /// `None` for a rule that allows nothing, which must not be written.
    pub fn to_json(&self) -> Option<Value> {
        let mut rule = json!({});
        if !self.peers.contains(&Peer::Anywhere) {
            let peers: Vec<_> = self.peers.iter().filter_map(Peer::to_json).collect();
            rule["to"] = (!peers.is_empty()).then_some(peers)?.into();
        }
        if self.ports != Ports::all() {
            rule["ports"] = (!self.ports.is_empty()).then(|| self.ports.to_json())?.into();
        }
        Some(rule)
    }

    /// The ports on which `rules` allow all of `peer`.
    pub fn ports_to(rules: &[Self], peer: &Peer) -> Ports {
        let covering = rules.iter().filter(|rule| rule.peers.iter().any(|allowed| allowed.covers(peer)));
        covering.flat_map(|rule| rule.ports.ranges()).collect()
    }

    /// The part of this rule that `bound` allows too. It never holds more than the rule did.
    pub fn within(&self, bound: &[Self]) -> Vec<Self> {
        let mut kept: Vec<Self> = Vec::new();
        for peer in &self.peers {
            let ports = self.ports.intersection(&Self::ports_to(bound, peer));
            match kept.iter_mut().find(|rule| rule.ports == ports) {
                Some(rule) => rule.peers.push(peer.clone()),
                None if ports.is_empty() => {}
                None => kept.push(Self::new([peer.clone()], ports)),
            }
        }
        kept
    }
}
