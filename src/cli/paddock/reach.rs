//! What a pod may reach, read from every policy that selects it.

use std::net::IpAddr;

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::NetworkPolicySpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use crate::api::items;
use crate::controllers::cdtarget::policies::{ORIGINS, gateway_rules};
use crate::controllers::cdtarget::target::Labels;
use crate::fence::{
    AllowList, Extra, GatewayRules, Host, Listing, NameRules, Names, Origin, Peer, Ports, Rule, cilium, network_policy,
};
use crate::runtime::Meta;

/// A policy that restricts the agents' egress.
pub struct Source {
    /// Such as `NetworkPolicy web-pool`.
    pub title: String,
    pub name: String,
    pub is_ours: bool,
    /// It is ours, and an admission webhook changes our policies for this target.
    pub is_altered: bool,
    pub rules: Vec<Rule>,
    /// The grant or Service of each of the `rules`, in the one policy of ours that records them.
    origins: Vec<Origin>,
    /// Present for a CiliumNetworkPolicy.
    name_rules: Option<NameRules>,
    /// Present for the one policy of ours that contains the gateway's rules.
    pub gateway: Option<GatewayRules>,
}

impl Source {
    pub fn names(&self) -> impl Iterator<Item = (Listing<'_>, &Host, &Ports)> {
        let rules = self.name_rules.iter().chain(self.gateway.iter().map(|rules| &rules.names));
        rules
            .flat_map(NameRules::listed)
            .flat_map(|(listing, rule)| rule.each_host().map(move |(host, ports)| (listing, host, ports)))
    }

    pub fn origin(&self, rule: usize) -> Option<&Origin> {
        self.origins.get(rule)
    }
}

/// One rule's part in an answer.
pub struct Opening<'a> {
    pub source: &'a Source,
    /// Such as `spec.egress[0] (10.0.0.0/24 on 22)`.
    pub rule: String,
    pub ports: Ports,
    pub origin: Option<Origin>,
}

pub struct Fence(pub Vec<Source>);

impl Fence {
    pub fn new(is_ours: impl Fn(&Meta) -> bool, labels: &Labels, network: &[Value], cilium: &[Value]) -> Self {
        let source = |policy: &Value, rules: Vec<Rule>, name_rules: Option<NameRules>| {
            let meta = Meta::of(policy);
            let (is_ours, title) =
                (is_ours(&meta), format!("{} {}", policy["kind"].as_str().unwrap_or_default(), meta.key.name));
            let extras = meta.annotation(ORIGINS).filter(|_| is_ours).map(|record| Extra::read(&rules, record));
            let origins =
                extras.into_iter().flatten().flat_map(|it| std::iter::repeat_n(it.origin, it.rules.len())).collect();
            let gateway = gateway_rules(policy).filter(|_| is_ours);
            Source { title, is_ours, is_altered: false, name: meta.key.name, rules, origins, name_rules, gateway }
        };
        let restricts = |policy: &&Value| {
            let types = policy["spec"]["policyTypes"].as_array();
            types.is_some_and(|types| types.contains(&"Egress".into()))
                && selects(&policy["spec"]["podSelector"], labels)
        };
        let network = network.iter().filter(restricts).map(|policy| {
            let spec = NetworkPolicySpec::deserialize(&policy["spec"]).unwrap_or_default();
            source(policy, network_policy::read(&spec), None)
        });
        // Cilium's selectors may name a label's source.
        let sourced = labels
            .iter()
            .flat_map(|(key, value)| ["", "k8s:", "any:"].map(|from| (format!("{from}{key}"), value.clone())));
        let sourced = sourced.collect();
        let mut sources: Vec<_> = network.collect();
        for policy in cilium {
            let specs = items(&policy["specs"]).chain([&policy["spec"]]);
            let selecting =
                specs.filter(|spec| spec["egress"].is_array() && selects(&spec["endpointSelector"], &sourced));
            let specs = selecting.map(|spec| cilium::Spec::deserialize(spec).unwrap_or_default());
            // The other addresses in our own Cilium policy only repeat the NetworkPolicies'.
            let rules =
                if is_ours(&Meta::of(policy)) { cilium::Spec::limited_dns_rules } else { cilium::Spec::address_rules };
            sources.extend(specs.map(|spec| source(policy, rules(&spec), Some(spec.rules_by_origin()))));
        }
        Self(sources)
    }

    /// A pod that no policy selects may reach everything.
    pub fn is_absent(&self) -> bool {
        self.0.is_empty()
    }

    pub fn our_rules(&self) -> Vec<Rule> {
        self.0.iter().filter(|source| source.is_ours).flat_map(|source| source.rules.clone()).collect()
    }

    /// If the agents use the gateway: the policy that holds its rules, and all that the gateway knows of them.
    pub fn gateway(&self) -> Option<(&Source, AllowList)> {
        let (source, rules) = self.0.iter().find_map(|source| Some((source, source.gateway.clone()?)))?;
        Some((
            source,
            AllowList { shared: self.our_rules(), names: Names::ByGateway(rules.into()), ..AllowList::default() },
        ))
    }

    /// The rules that open `address`; without one, those that open every address.
    pub fn openings(&self, address: Option<IpAddr>) -> Vec<Opening<'_>> {
        let wanted = address.map_or(Peer::Anywhere, |address| IpNet::from(address).into());
        self.openings_where(|peer, _, _| peer.covers(&wanted))
    }

    /// The rules with a peer that passes `opens`, which is also given the rule's ports and origin.
    pub fn openings_where(&self, opens: impl Fn(&Peer, &Ports, Option<&Origin>) -> bool) -> Vec<Opening<'_>> {
        let mut openings = Vec::new();
        for source in &self.0 {
            for (index, rule) in source.rules.iter().enumerate() {
                let origin = source.origin(index);
                if let Some(peer) = rule.peers.iter().find(|peer| opens(peer, &rule.ports, origin)) {
                    let peer = if let Peer::Block { net, .. } = peer { net.to_string() } else { peer.to_string() };
                    openings.push(Opening {
                        source,
                        rule: format!("spec.egress[{index}] ({peer} on {})", rule.ports),
                        ports: rule.ports.clone(),
                        origin: origin.cloned(),
                    });
                }
            }
        }
        openings
    }

    /// The Cilium rules that open `host`. Cilium's `*` stands for one label.
    pub fn openings_by_name(&self, host: &Host) -> Vec<Opening<'_>> {
        let depth = |host: &Host| host.as_str().split('.').count();
        let mut openings = Vec::new();
        for source in self.0.iter().filter(|source| source.name_rules.is_some()) {
            let matching = source.names().filter(|(_, name, _)| name.covers(host) && depth(name) == depth(host));
            for (listing, name, ports) in matching {
                let (preset, origin) = match listing {
                    Listing::Preset(preset) if source.is_ours => (format!(", for preset {preset}"), None),
                    Listing::Grant(grant) if source.is_ours => (String::new(), Some(Origin::Grant(grant.to_owned()))),
                    _ => (String::new(), None),
                };
                openings.push(Opening {
                    source,
                    rule: format!("toFQDNs ({name} on {ports}){preset}"),
                    ports: ports.clone(),
                    origin,
                });
            }
        }
        openings
    }

    /// For each policy that is not ours and opens more than ours do, a sentence that says what it adds.
    pub fn widenings(&self) -> Vec<String> {
        let ours = self.our_rules();
        let describe = |source: &Source| {
            if source.name_rules.is_some() {
                return Some(format!(
                    "{} is not paddock's and also selects these agents; only its names and addresses are read here",
                    source.title
                ));
            }
            let peers = source.rules.iter().flat_map(|rule| rule.peers.iter().map(move |peer| (peer, &rule.ports)));
            let more = peers.map(|(peer, ports)| (peer, ports.without(&Rule::ports_to(&ours, peer))));
            let more: Vec<_> =
                more.filter(|(_, ports)| !ports.is_empty()).map(|(peer, ports)| format!("{peer} on {ports}")).collect();
            let rest = if more.len() > 3 { format!("; and {} more", more.len() - 3) } else { String::new() };
            (!more.is_empty()).then(|| {
                format!(
                    "{} is not paddock's and opens more: {}{rest}",
                    source.title,
                    more[..more.len().min(3)].join("; ")
                )
            })
        };
        self.0.iter().filter(|source| !source.is_ours).filter_map(describe).collect()
    }
}

pub fn selects(selector: &Value, labels: &Labels) -> bool {
    let selector =
        if selector.is_null() { Ok(LabelSelector::default()) } else { serde_json::from_value(selector.clone()) };
    selector.ok().and_then(|it| Selector::try_from(it).ok()).is_some_and(|selector| selector.matches(labels))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fence::Protocol;

    fn pick(random: &mut fastrand::Rng, from: &Value) -> Value {
        random.choice(from.as_array().unwrap()).unwrap().clone()
    }

    /// Absent, empty, or a few.
    fn some(random: &mut fastrand::Rng, from: &Value) -> Value {
        let count = random.usize(..5);
        if count == 4 { Value::Null } else { (0..count).map(|_| pick(random, from)).collect() }
    }

    fn random_policy(random: &mut fastrand::Rng) -> Value {
        let peers = json!([
            {"ipBlock": {"cidr": "0.0.0.0/0", "except": ["10.0.0.0/8"]}}, {"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16", "10.2.0.1/32"]}},
            {"ipBlock": {"cidr": "10.1.0.0/24"}}, {"ipBlock": {"cidr": "::/0"}}, {"ipBlock": {"cidr": "10.2.0.9/24"}},
            {"podSelector": {}}, {"namespaceSelector": {}},
        ]);
        let ports = json!([{"port": 22}, {"port": 53, "protocol": "UDP"}, {"protocol": "UDP"}, {"port": 80, "endPort": 443, "protocol": "TCP"}, {"port": "https"}]);
        let expression = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        let selectors = json!([
            {}, {"matchLabels": {"app": "web"}}, {"matchLabels": {"app": "web", "tier": "db"}}, expression("app", "In", &["web", "db"]),
            expression("app", "NotIn", &["web"]), expression("tier", "NotIn", &["db"]), expression("tier", "Exists", &[]), expression("tier", "DoesNotExist", &[]),
        ]);
        let rules: Vec<_> = (0..random.usize(..3))
            .map(|_| json!({"to": some(random, &peers), "ports": some(random, &ports)}))
            .collect();
        let types = pick(random, &json!([["Egress"], ["Ingress"], ["Ingress", "Egress"]]));
        json!({"spec": {"podSelector": pick(random, &selectors), "policyTypes": types, "egress": rules}})
    }

    /// The NetworkPolicy reference, read word for word, for a pod whose only label is `app: web`.
    fn oracle(policies: &[Value], address: IpAddr, port: u64, protocol: &str) -> bool {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let holds = |term: &Value| {
            let (has_key, is_in) =
                (term["key"] == "app", term["key"] == "app" && list(&term["values"]).contains(&json!("web")));
            match term["operator"].as_str().unwrap() {
                "In" => is_in,
                "NotIn" => !is_in,
                "Exists" => has_key,
                _ => !has_key,
            }
        };
        let isolates = |spec: &&Value| {
            let labels = &spec["podSelector"]["matchLabels"];
            list(&spec["policyTypes"]).contains(&json!("Egress"))
                && (labels.is_null() || *labels == json!({"app": "web"}))
                && list(&spec["podSelector"]["matchExpressions"]).iter().all(holds)
        };
        let inside = |cidr: &Value| cidr.as_str().is_some_and(|cidr| cidr.parse::<IpNet>().unwrap().contains(&address));
        let is_peer =
            |peer: &Value| inside(&peer["ipBlock"]["cidr"]) && !list(&peer["ipBlock"]["except"]).iter().any(inside);
        let is_port = |entry: &Value| {
            let is_in_range = entry["port"]
                .as_u64()
                .is_some_and(|first| first <= port && port <= entry["endPort"].as_u64().unwrap_or(first));
            entry["protocol"].as_str().unwrap_or("TCP") == protocol && (entry["port"].is_null() || is_in_range)
        };
        let allows = |rule: &Value| {
            let (peers, ports) = (list(&rule["to"]), list(&rule["ports"]));
            (peers.is_empty() || peers.iter().any(is_peer)) && (ports.is_empty() || ports.iter().any(is_port))
        };
        let isolating: Vec<_> = policies.iter().map(|policy| &policy["spec"]).filter(isolates).collect();
        isolating.is_empty() || isolating.iter().any(|spec| list(&spec["egress"]).iter().any(allows))
    }

    #[test]
    fn explain_agrees_with_an_independent_reading_of_network_policies() {
        let mut answers = [0, 0];
        for seed in 0..600 {
            let mut random = fastrand::Rng::with_seed(seed);
            let policies: Vec<_> = (0..random.usize(..4)).map(|_| random_policy(&mut random)).collect();
            let fence = Fence::new(|_| false, &[("app".into(), "web".into())].into(), &policies, &[]);
            for address in ["10.1.0.5", "10.1.9.5", "10.2.0.1", "10.3.0.1", "192.0.2.1", "2001:db8::1"]
                .map(|text| text.parse().unwrap())
            {
                for (port, protocol) in [22, 53, 79, 80, 443, 444]
                    .into_iter()
                    .flat_map(|port| [(port, Protocol::Tcp), (port, Protocol::Udp)])
                {
                    let answer = fence.is_absent()
                        || fence.openings(Some(address)).iter().any(|it| it.ports.contains(port, protocol));
                    assert_eq!(
                        answer,
                        oracle(&policies, address, port.into(), protocol.name()),
                        "seed {seed}: {address}:{port} {protocol:?}"
                    );
                    answers[usize::from(answer)] += 1;
                }
            }
        }
        assert!(answers.iter().all(|count| *count > 5000), "both answers must be common: {answers:?}");
    }
}
