//! Whether the agents' policies let them reach the cluster's name servers.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{Pod, Service};
use serde::Deserialize;
use serde_json::Value;

use super::finding::{Checked, Finding, some_of, unless_empty};
use crate::api::items;
use crate::controllers::cdtarget::target::{Labels, selector_text};
use crate::fence::{Enforcement, Peer, Policy, Protocol, Rule, name_server_rules};
use crate::runtime::{ApiError, Client, Key, Kind};

const USUAL_NAMESPACES: [&str; 2] = ["kube-system", "openshift-dns"];

/// Where a query arrives after any Service has translated its address and port. A policy sees that.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Listener {
    address: SocketAddr,
    /// `None` on a node's own network, where no namespace selector matches.
    namespace: Option<String>,
}

pub async fn check(client: &Client, policy: &Policy) -> Checked {
    if policy.enforcement == Enforcement::Gateway {
        return Ok(vec![Finding::ok("Agents use the gateway as their name server.")]);
    }
    let mut listeners = BTreeSet::new();
    let labelled = client.list(&Kind::of::<Service>(), "", "k8s-app in (kube-dns,coredns)").await?;
    let openshifts = client.get(&Kind::of::<Service>(), &Key::new("openshift-dns", "dns-default")).await?;
    // A team may run a DNS server with the same labels, so other namespaces count only if the usual ones have none.
    let (usual, others): (Vec<_>, Vec<_>) =
        labelled.iter().chain(&openshifts).partition(|it| USUAL_NAMESPACES.contains(&Key::of(it).namespace.as_str()));
    for service in if usual.is_empty() { others } else { usual } {
        listeners.extend(behind_service(client, service).await?);
    }
    for cache in client.list(&Kind::of::<DaemonSet>(), USUAL_NAMESPACES[0], "k8s-app=node-local-dns").await? {
        listeners.extend(node_local(&cache));
    }
    if listeners.is_empty() {
        return Ok(vec![Finding::warning(
            "No running DNS pod was found, so the cluster's name server may be one that agents cannot reach.",
            "`paddock doctor --probe` tries it. If it is closed, add its address with port 53 to platformEgress.",
        )]);
    }
    let rules = name_server_rules(policy);
    let closed: Vec<_> = listeners.iter().filter(|it| !it.is_opened_by(&rules)).map(|it| it.address).collect();
    let problem = (!closed.is_empty()).then(|| {
        Finding::error(
            format!("Agents cannot reach the name servers at {}.", some_of(&closed)),
            "Add them to platformEgress in the policy. For pods, add the range that their addresses come from.",
        )
    });
    let addresses = some_of(listeners.iter().map(|listener| listener.address));
    Ok(unless_empty(Vec::from_iter(problem), format!("The agents' policies open the name servers at {addresses}.")))
}

impl Listener {
    fn is_opened_by(&self, rules: &[Rule]) -> bool {
        let peers =
            self.namespace.clone().map(Peer::Namespace).into_iter().chain([IpNet::from(self.address.ip()).into()]);
        peers.into_iter().any(|peer| Rule::ports_to(rules, &peer).contains(self.address.port(), Protocol::Udp))
    }
}

async fn behind_service(client: &Client, service: &Value) -> Result<Vec<Listener>, ApiError> {
    let selector = Labels::deserialize(&service["spec"]["selector"]).unwrap_or_default();
    let port = items(&service["spec"]["ports"]).find(|port| port["port"] == 53 && port["protocol"] == "UDP");
    let (Some(port), false) = (port, selector.is_empty()) else { return Ok(Vec::new()) };
    let (namespace, target) = (Key::of(service).namespace, &port["targetPort"]);
    let listener = |pod: &Value| {
        let mut ports = items(&pod["spec"]["containers"]).flat_map(|container| items(&container["ports"]));
        let port = target.as_u64().or_else(|| ports.find(|port| port["name"] == *target)?["containerPort"].as_u64())?;
        Some(Listener {
            address: SocketAddr::new(pod["status"]["podIP"].as_str()?.parse().ok()?, port.try_into().ok()?),
            namespace: (pod["spec"]["hostNetwork"] != true).then(|| namespace.clone()),
        })
    };
    let pods = client.list(&Kind::of::<Pod>(), &namespace, &selector_text(&selector)).await?;
    Ok(pods.iter().filter_map(listener).collect())
}

/// NodeLocal DNSCache listens on each address after its flag `-localip`. That may include the DNS Service's own.
fn node_local(daemon_set: &Value) -> Vec<Listener> {
    let pod = &daemon_set["spec"]["template"]["spec"];
    // Under Cilium's local redirect policy, the cache runs as an ordinary pod.
    let namespace = (pod["hostNetwork"] != true).then(|| Key::of(daemon_set).namespace);
    let containers = items(&pod["containers"]);
    let arguments = containers.flat_map(|container| items(&container["args"])).filter_map(Value::as_str);
    let mut words = arguments.flat_map(|argument| argument.split('='));
    let addresses = words.find(|word| word.trim_start_matches('-') == "localip").and_then(|_| words.next());
    let addresses = addresses.unwrap_or_default().split(',').filter_map(|address| address.parse::<IpAddr>().ok());
    addresses.map(|address| Listener { address: SocketAddr::new(address, 53), namespace: namespace.clone() }).collect()
}
