//! Egress rules by address. A rule with no peers or no ports allows nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::Ports;
use super::address::overlap;

pub(super) const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug, PartialEq)]
pub enum Peer {
    Anywhere,
    Block {
        net: IpNet,
        except: Vec<IpNet>,
    },
    /// Every pod of a namespace.
    Namespace(String),
    /// Pods by selectors.
    Pods(Box<NetworkPolicyPeer>),
}

impl From<IpNet> for Peer {
    fn from(net: IpNet) -> Self {
        Self::Block { net, except: Vec::new() }
    }
}

pub(super) fn in_namespace(name: &str) -> NetworkPolicyPeer {
    let labels = [(NAMESPACE_NAME.into(), name.into())].into();
    let selector = LabelSelector { match_labels: Some(labels), match_expressions: None };
    NetworkPolicyPeer { namespace_selector: Some(selector), ..Default::default() }
}

impl Peer {
    /// The pods of one namespace that have all of `labels`.
    pub(super) fn pods(namespace: &str, labels: &BTreeMap<String, String>) -> Self {
        let pod_selector = Some(LabelSelector { match_labels: Some(labels.clone()), match_expressions: None });
        Self::Pods(NetworkPolicyPeer { pod_selector, ..in_namespace(namespace) }.into())
    }

    /// The namespace and the labels, if `pods` made this.
    pub(super) fn as_pods(&self) -> Option<(&String, &BTreeMap<String, String>)> {
        let Self::Pods(peer) = self else { return None };
        let namespace = peer.namespace_selector.as_ref()?.match_labels.as_ref()?.get(NAMESPACE_NAME)?;
        let labels = peer.pod_selector.as_ref()?.match_labels.as_ref()?;
        (Self::pods(namespace, labels) == *self).then_some((namespace, labels))
    }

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

    /// Whether any address of `range` lies within this.
    pub(super) fn touches(&self, range: &IpNet) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Block { net, except } => overlap(net, range) && !except.iter().any(|hole| hole.contains(range)),
            Self::Namespace(_) | Self::Pods(_) => false,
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
            Self::Pods(selectors) => match self.as_pods() {
                Some((namespace, labels)) => {
                    let labels: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
                    write!(f, "pods in {namespace} with {}", labels.join(","))
                }
                None => write!(f, "pods of {}", serde_json::json!(selectors)),
            },
        }
    }
}

/// Allows each of the peers on each of the ports.
#[derive(Clone, Debug, Default, PartialEq)]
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

    /// The ports on which `rules` allow all of `peer`.
    pub fn ports_to(rules: &[Self], peer: &Peer) -> Ports {
        let covering = rules.iter().filter(|rule| rule.peers.iter().any(|allowed| allowed.covers(peer)));
        covering.flat_map(|rule| rule.ports.ranges()).collect()
    }

    /// The part of this rule that `bound` also allows. The result never allows more than the rule did.
    pub(super) fn within(&self, bound: &Coverage) -> Vec<Self> {
        let mut kept: Vec<Self> = Vec::new();
        for peer in &self.peers {
            let ports = self.ports.intersection(&bound.ports_to(peer));
            match kept.iter_mut().find(|rule| rule.ports == ports) {
                Some(rule) => rule.peers.push(peer.clone()),
                None if ports.is_empty() => {}
                None => kept.push(Self::new([peer.clone()], ports)),
            }
        }
        kept
    }
}

/// Answers `Rule::ports_to` for many peers, without reading every rule for each.
pub struct Coverage<'a> {
    /// The ranges without exceptions, which nearly all are.
    ranges: HashMap<IpNet, Ports>,
    prefix_lengths: BTreeSet<u8>,
    others: Vec<(&'a Peer, &'a Ports)>,
}

impl<'a> Coverage<'a> {
    pub fn of(rules: &'a [Rule]) -> Self {
        let mut this = Self { ranges: HashMap::new(), prefix_lengths: BTreeSet::new(), others: Vec::new() };
        for (peer, ports) in rules.iter().flat_map(|rule| rule.peers.iter().map(|peer| (peer, &rule.ports))) {
            match peer {
                Peer::Block { net, except } if except.is_empty() => {
                    this.prefix_lengths.insert(net.prefix_len());
                    let all = this.ranges.entry(net.trunc()).or_default();
                    *all = all.union(ports);
                }
                _ => this.others.push((peer, ports)),
            }
        }
        this
    }

    pub fn ports_to(&self, peer: &Peer) -> Ports {
        let mut covering: Vec<_> = self.others.iter().filter(|(it, _)| it.covers(peer)).map(|(_, it)| *it).collect();
        if let Peer::Block { net, .. } = peer {
            let wider =
                self.prefix_lengths.range(..=net.prefix_len()).flat_map(|length| IpNet::new(net.addr(), *length));
            covering.extend(wider.filter_map(|wider| self.ranges.get(&wider.trunc())));
        }
        covering.into_iter().flat_map(Ports::ranges).collect()
    }
}
