//! `paddock render --live`: who would lose or gain what under a new policy.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::{ClusterView, LiveTarget, Policies};
use super::format::Format;
use crate::api::cdtarget::Scaler;
use crate::controllers::cdtarget::plan::{Plan, plan};
use crate::controllers::cdtarget::{Observed, SERVER_NOT_ALLOWED, egress, proxy};
use crate::fence::{Host, NameRule, Policy, PolicyState, Ports, Rule};

pub async fn print(cluster: &ClusterView, policy: &Policy, format: Format) -> Result<()> {
    let (targets, policies) = (cluster.targets().await?, cluster.policies().await?);
    if let Some(error) = policies.cilium_error() {
        eprintln!("warning: names that Cilium opens now are not counted: {error}");
    }
    let observed =
        Observed { has_cilium: policies.has_cilium(), ..Observed::assumed(PolicyState::Valid(policy.clone())) };
    let changes: Vec<_> = targets.iter().map(|target| changes(target, &policies, policy, &observed)).collect();
    for target in &targets {
        if let Some(trouble) = proxy_trouble(cluster, target, policy, &observed).await {
            eprintln!("warning: {}: {trouble}", target.meta.key);
        }
    }
    let affected = changes.iter().filter(|changes| !changes.is_empty()).count();
    if affected > 0 || format != Format::Table {
        format.print_records(changes.concat(), &["namespace", "target", "change", "destination", "ports", "why"])?;
    }
    eprintln!("{affected} of {} targets would change.", targets.len());
    Ok(())
}

/// Why the target's agents might not reach their pool under the new `policy`, which `observed` holds.
async fn proxy_trouble(
    cluster: &ClusterView,
    target: &LiveTarget,
    policy: &Policy,
    observed: &Observed,
) -> Option<String> {
    let target = target.validated();
    let pool = target.builtin.pool.as_ref()?;
    let settings = match cluster.proxy(&target).await {
        Ok(settings) => settings,
        Err(error) => return Some(format!("its proxy is not checked: {error}")),
    };
    let endpoint = settings.for_url(pool.organization.url())?;
    let is_open = match target.scaler {
        _ if policy.has_platform_host(endpoint.host(), endpoint.port()) => true,
        // The operator calls it too, and only where the admin has opened it to all.
        Scaler::Builtin => {
            proxy::look_up(endpoint).await.into_iter().flatten().any(|it| policy.has_platform_address(it))
        }
        Scaler::Keda => {
            let Plan { fence, findings, .. } = plan(&target, observed, Timestamp::now());
            proxy::closed_proxy(endpoint, &fence.allowed, &findings.hosts).await.is_none()
        }
    };
    (!is_open).then(|| format!("no agent would start, since {}", endpoint.not_allowed().message))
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

/// `observed` holds the new `policy`.
fn changes(target: &LiveTarget, policies: &Policies, policy: &Policy, observed: &Observed) -> Vec<Value> {
    let owned = |(host, ports): (&Host, &Ports)| (host.clone(), ports.clone());
    let live = policies.fence(target);
    let ours = live.0.iter().filter(|source| source.is_ours);
    let before = Access { rules: live.our_rules(), names: ours.flat_map(|source| source.names()).map(owned).collect() };

    let validated = target.validated();
    let Plan { fence, findings, names_to_resolve, .. } = plan(&validated, observed, Timestamp::now());
    let mut names: Vec<_> = fence.allowed.name_rules().into_iter().flat_map(NameRule::each_host).map(owned).collect();
    // A name that the operator does not follow yet has no addresses to show.
    let followed = egress::earlier_hosts(&target.status);
    for name in names_to_resolve.into_iter().filter(|name| !followed.contains_key(name)) {
        let admins = policy.platform_hosts().find(|(host, _)| **host == name).map(|(_, ports)| ports);
        names.push((name, admins.unwrap_or(&policy.ports).clone()));
    }
    let after = Access { rules: [fence.allowed.team, fence.allowed.shared].concat(), names };

    let why = |destination: &str| {
        let bare = destination.trim_end_matches("/32").trim_end_matches("/128");
        let refusal = findings.refused.iter().find(|it| [destination, bare].contains(&it.entry.as_str()));
        refusal.map(|refusal| refusal.reason.clone())
    };
    let record = |change: &str, destination: String, ports: Ports| {
        json!({
            "namespace": target.meta.key.namespace, "target": target.meta.key.name, "change": change,
            "why": why(&destination), "destination": destination, "ports": ports.to_string(),
        })
    };
    let lost = before.beyond(&after).into_iter().map(|(destination, ports)| record("loses", destination, ports));
    let gained = after.beyond(&before).into_iter().map(|(destination, ports)| record("gains", destination, ports));
    let is_refused_now = target.status.conditions.iter().any(|condition| condition.reason == SERVER_NOT_ALLOWED);
    let is_refused = validated.refused_server(&observed.policy).is_some();
    let scaling = target.spec.config.as_ref().filter(|_| is_refused != is_refused_now).map(|config| {
        let (change, is) = if is_refused { ("loses", "is not") } else { ("gains", "is") };
        json!({
            "namespace": target.meta.key.namespace, "target": target.meta.key.name, "change": change,
            "why": format!("its server {is} within the serverURLs"), "destination": format!("pool {}", config.pool_name),
            "ports": null,
        })
    });
    lost.chain(gained).chain(scaling).collect()
}
