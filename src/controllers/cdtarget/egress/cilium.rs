//! Names as Cilium's `toFQDNs` rules, which follow the agents' own lookups and so fit wildcards and CDNs.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::address::known;
use super::decide::{CLUSTER_DNS, NODE_LOCAL_DNS};
use super::policy::Destination;
use super::{Host, Peer, Policy, Ports};
use crate::api::items;

/// The most that Cilium takes in one list.
const PORTS_PER_LIST: usize = 40;
/// The team's rule always comes right after those for DNS.
const TEAM_RULE: usize = CLUSTER_DNS.len();

/// `None` if no name is to be opened.
pub fn spec<'a>(team: impl Iterator<Item = &'a Host>, policy: &Policy) -> Option<Value> {
    let team = names_rule(&team.collect::<Vec<_>>(), &policy.ports);
    let platform: Vec<_> = policy.platform_hosts().filter_map(|(host, ports)| names_rule(&[host], ports)).collect();
    if team.is_none() && platform.is_empty() {
        return None;
    }
    let description = if team.is_some() { WITH_TEAM } else { WITHOUT_TEAM };
    // Cilium learns addresses only from lookups that pass its DNS proxy.
    let dns = CLUSTER_DNS.map(|(namespace, port)| {
        json!({
            "toEndpoints": [{"matchLabels": {"k8s:io.kubernetes.pod.namespace": namespace}}],
            "toPorts": [{"ports": [{"port": port.to_string(), "protocol": "ANY"}], "rules": {"dns": [{"matchPattern": "*"}]}}],
        })
    });
    let egress: Vec<_> = dns.into_iter().chain(team).chain(platform).collect();
    let mut spec = json!({"description": description, "egress": egress});
    let denied = denied_ranges(policy);
    if !denied.is_empty() {
        let ports = policy.platform_hosts().fold(policy.ports.clone(), |all, (_, ports)| all.union(ports));
        spec["egressDeny"] = json!([{"toCIDRSet": denied, "toPorts": port_lists(&ports)}]);
    }
    Some(spec)
}

const WITH_TEAM: &str = "DNS, the team's hosts, then the admin's";
const WITHOUT_TEAM: &str = "DNS, then the admin's hosts";

/// A live spec less the team's names and ports that are no longer wanted.
pub fn narrow<'a>(live: &Value, team: impl Iterator<Item = &'a Host>, ports: &Ports) -> Option<Value> {
    let mut spec = live.clone();
    if live["description"] == WITH_TEAM {
        let rules = spec.get_mut("egress")?.as_array_mut()?;
        let rule = rules.get(TEAM_RULE)?;
        let is_open = |host: &&Host| rule["toFQDNs"].as_array().is_some_and(|names| names.contains(&selector(host)));
        let names: Vec<_> = team.filter(is_open).collect();
        match names_rule(&names, &ports_of(rule).intersection(ports)) {
            Some(narrowed) => rules[TEAM_RULE] = narrowed,
            None => {
                rules.remove(TEAM_RULE);
                spec["description"] = json!(WITHOUT_TEAM);
            }
        }
    }
    Some(spec)
}

/// The names that a CiliumNetworkPolicy's spec opens, with their ports.
pub fn open_names(spec: &Value) -> Vec<(Host, Ports)> {
    let mut open = Vec::new();
    for rule in items(&spec["egress"]) {
        let names = items(&rule["toFQDNs"]);
        let names = names.filter_map(|name| name["matchName"].as_str().or(name["matchPattern"].as_str()));
        open.extend(names.flat_map(Host::parse).map(|host| (host, ports_of(rule))));
    }
    open
}

fn ports_of(rule: &Value) -> Ports {
    let lists = items(&rule["toPorts"]);
    let entries = lists.filter_map(|list| list["ports"].as_array()).flatten().map(|entry| {
        let port = entry["port"].as_str().and_then(|port| port.parse::<u16>().ok()).unwrap_or_default();
        json!({"port": port, "endPort": entry["endPort"], "protocol": entry["protocol"]})
    });
    Ports::from_json(&entries.collect())
}

fn selector(host: &Host) -> Value {
    json!({if host.is_wildcard() { "matchPattern" } else { "matchName" }: host.as_str()})
}

/// Here too an empty list would mean everything.
fn names_rule(hosts: &[&Host], ports: &Ports) -> Option<Value> {
    let names: Vec<_> = hosts.iter().map(|host| selector(host)).collect();
    (!names.is_empty() && !ports.is_empty()).then(|| json!({"toFQDNs": names, "toPorts": port_lists(ports)}))
}

fn port_lists(ports: &Ports) -> Vec<Value> {
    let mut entries = ports.to_json();
    entries.iter_mut().for_each(|entry| entry["port"] = json!(entry["port"].to_string()));
    entries.chunks(PORTS_PER_LIST).map(|chunk| json!({"ports": chunk})).collect()
}

/// paddock never sees these names' addresses, so Cilium must keep the denied ranges shut. Its denials beat
/// every other rule, so what the admin opens inside them is left out.
fn denied_ranges(policy: &Policy) -> Vec<Value> {
    let mut opened = [known(NODE_LOCAL_DNS), policy.azure_devops.clone()].concat();
    for (destination, _) in &policy.platform {
        if let Destination::Net(net) = destination {
            opened.push(*net);
        }
    }
    let range = |net| match Peer::block_without(net, &opened)? {
        Peer::Block { net, except } if !except.is_empty() => {
            Some(json!({"cidr": net.to_string(), "except": except.iter().map(IpNet::to_string).collect::<Vec<_>>()}))
        }
        _ => Some(json!({"cidr": net.to_string()})),
    };
    IpNet::aggregate(&policy.denied).into_iter().filter_map(range).collect()
}
