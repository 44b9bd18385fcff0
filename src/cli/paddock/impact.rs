//! `paddock render --live`: who would lose or gain what under a new policy.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::{Cluster, LiveTarget};
use super::format::Format;
use super::reach::Fence;
use crate::controllers::cdtarget::egress::{self, Host, Inputs, LiveRules, Policy, Ports, Rule, open_names};

pub async fn print(cluster: &Cluster, policy: &Policy, format: Format) -> Result<()> {
    let (targets, policies) = (cluster.targets().await?, cluster.policies().await?);
    if let Some(error) = policies.cilium_error() {
        eprintln!("warning: names that Cilium opens now are not counted: {error}");
    }
    let changes: Vec<_> =
        targets.iter().map(|it| changes(it, &policies.fence(it), policy, policies.has_cilium())).collect();
    let affected = changes.iter().filter(|changes| !changes.is_empty()).count();
    if affected > 0 || format != Format::Table {
        format.print_records(changes.concat(), &["namespace", "target", "change", "destination", "ports", "why"])?;
    }
    eprintln!("{affected} of {} targets would change.", targets.len());
    Ok(())
}

struct Access {
    rules: Vec<Rule>,
    names: Vec<(Host, Ports)>,
}

impl Access {
    /// What this has and `other` lacks.
    fn beyond(&self, other: &Self) -> BTreeMap<String, Ports> {
        let peers = self.rules.iter().flat_map(|rule| rule.peers.iter().map(move |peer| (peer, &rule.ports)));
        let peers = peers.map(|(peer, ports)| (peer.to_string(), ports.without(&Rule::ports_to(&other.rules, peer))));
        let names = self.names.iter().map(|(name, ports)| {
            let covering = other.names.iter().filter(|(theirs, _)| theirs.covers(name));
            (name.to_string(), ports.without(&covering.flat_map(|(_, ports)| ports.ranges()).collect()))
        });
        let mut beyond = BTreeMap::<_, Ports>::new();
        for (destination, ports) in peers.chain(names).filter(|(_, ports)| !ports.is_empty()) {
            let all = beyond.entry(destination).or_default();
            *all = all.union(&ports);
        }
        beyond
    }
}

fn changes(target: &LiveTarget, fence: &Fence, policy: &Policy, has_cilium: bool) -> Vec<Value> {
    let ours = fence.0.iter().filter(|source| source.is_ours);
    let before = Access { rules: fence.our_rules(), names: ours.flat_map(|source| source.names()).collect() };
    let earlier_hosts = target.status.egress.as_ref().map_or(&[][..], |egress| &egress.hosts);
    let (spec, lookups, now) = (&target.spec, &BTreeMap::new(), Timestamp::now());
    let planned =
        egress::decide(&Inputs { spec, policy, has_cilium, lookups, earlier_hosts, live: LiveRules::default(), now });

    let mut names = planned.cilium.as_ref().map(open_names).unwrap_or_default();
    // A name that the operator does not follow yet has no addresses to show.
    let is_new = |name: &Host| earlier_hosts.iter().all(|earlier| earlier.name != name.as_str());
    for name in egress::names_to_resolve(spec, policy).into_iter().filter(is_new) {
        let admins = policy.platform_hosts().find(|(host, _)| **host == name).map(|(_, ports)| ports);
        names.push((name.clone(), admins.unwrap_or(&policy.ports).clone()));
    }
    let after = Access { rules: [planned.team, planned.pool].concat(), names };

    let why = |destination: &str| {
        let bare = destination.trim_end_matches("/32").trim_end_matches("/128");
        let refusal = planned.status.refused.iter().find(|it| [destination, bare].contains(&it.entry.as_str()));
        refusal.map(|refusal| refusal.reason.clone())
    };
    let record = |change: &str, (destination, ports): (String, Ports)| {
        json!({
            "namespace": target.meta.key.namespace, "target": target.meta.key.name, "change": change,
            "why": why(&destination), "destination": destination, "ports": ports.to_string(),
        })
    };
    let lost = before.beyond(&after).into_iter().map(|it| record("loses", it));
    let gained = after.beyond(&before).into_iter().map(|it| record("gains", it));
    let is_refused_now = target.status.conditions.iter().any(|condition| condition.reason == "ServerNotAllowed");
    let is_refused = policy.refused_server(spec).is_some();
    let scaling = spec.config.as_ref().filter(|_| is_refused != is_refused_now).map(|config| {
        let (change, is) = if is_refused { ("loses", "is not") } else { ("gains", "is") };
        json!({
            "namespace": target.meta.key.namespace, "target": target.meta.key.name, "change": change,
            "why": format!("its server {is} within the serverURLs"), "destination": format!("pool {}", config.pool_name),
            "ports": null,
        })
    });
    lost.chain(gained).chain(scaling).collect()
}
