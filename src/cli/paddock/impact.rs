//! `paddock render --live`: who would lose or gain what, if some files were applied.

use anyhow::{Context, Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::{ClusterView, LiveTarget};
use super::format::Format;
use super::policy_files::PolicyFiles;
use super::rules::AdminRules;
use crate::api::cdtarget::{CDTargetSpec, Scaler};
use crate::controllers::cdtarget::inheritance::validate_under;
use crate::controllers::cdtarget::limits::{Limits, Source};
use crate::controllers::cdtarget::plan::{Plan, plan};
use crate::controllers::cdtarget::target::ValidTarget;
use crate::controllers::cdtarget::{Observed, SERVER_NOT_ALLOWED, egress, proxy};
use crate::fence::{self, Access, Origin, Part, PolicyState};
use crate::install::DEFAULT_NAMESPACE;
use crate::runtime::{Key, Meta};

const COLUMNS: [&str; 6] = ["namespace", "target", "change", "destination", "ports", "why"];

pub struct Proposal<'a> {
    pub policies: PolicyFiles<'a>,
    pub targets: Vec<(Key, CDTargetSpec)>,
    /// What is deleted, as `KIND/NAME`.
    pub without: &'a [String],
}

/// One line of the preview.
struct Change {
    verb: &'static str,
    what: String,
    ports: Option<String>,
    why: Option<String>,
}

pub async fn print(
    cluster: &ClusterView,
    proposal: Proposal<'_>,
    policy_namespace: Option<&str>,
    format: Format,
) -> Result<()> {
    let (mut targets, policies) = tokio::try_join!(cluster.targets(), cluster.policies())?;
    if let Some(error) = policies.cilium_error() {
        eprintln!("warning: names that Cilium opens now are not counted: {error}");
    }
    let mut present =
        match (cluster.default_rules(targets.first(), policy_namespace).await, &proposal.policies.config_map) {
            (Some(rules), _) => rules,
            (None, Some(policy)) => AdminRules::new(PolicyState::Valid(policy.clone()), DEFAULT_NAMESPACE),
            (None, None) => bail!("cannot read the admin's ConfigMap; give --policy-namespace, or put it in the files"),
        };
    if let Err(error) = present.read_from(&cluster.client).await {
        eprintln!("warning: the cluster's CDTargetPolicies and EgressGrants are assumed to be absent: {error}");
    }
    let proposed = proposal.rules(&present)?;
    for (key, spec) in proposal.targets {
        match targets.iter_mut().find(|target| target.meta.key == key) {
            Some(target) => target.spec = spec,
            None => {
                targets.push(LiveTarget { meta: Meta { key, ..Meta::default() }, spec, status: Default::default() })
            }
        }
    }
    let (mut records, mut affected, now) = (Vec::new(), 0, cluster.client.now());
    for LiveTarget { meta, spec, status } in &targets {
        let (key, limits) = (&meta.key, proposed.limits(&meta.key, now));
        let target = validate_under(&limits, meta.clone(), Ok(spec.clone()), status.clone());
        let (network, cilium) = policies.in_namespace(&key.namespace);
        let observed = Observed { has_cilium: policies.has_cilium(), ..Observed::assumed_under(&limits) };
        let observed = observed.with_policies(&target, network, cilium);
        let fault = limits.policy.faults().first().map(|fault| format!("nothing new would be opened: {fault}"));
        if let Some(trouble) = fault.or(proxy_trouble(cluster, &target, &observed).await) {
            eprintln!("warning: {key}: {trouble}");
        }
        let mut changes = egress_changes(&target, &observed, now);
        changes.extend(agent_changes(&target, &present.limits(key, now), &limits));
        affected += usize::from(!changes.is_empty());
        records.extend(changes.into_iter().map(|change| change.into_record(key)));
    }
    if affected > 0 || format != Format::Table {
        format.print_records(records, &COLUMNS)?;
    }
    eprintln!("{affected} of {} targets would change.", targets.len());
    Ok(())
}

impl Proposal<'_> {
    fn rules(&self, present: &AdminRules) -> Result<AdminRules> {
        let mut rules = present.clone();
        for object in self.without {
            let (kind, name) = object.split_once('/').unwrap_or_default();
            let removed = match kind.split('.').next().unwrap_or_default().to_lowercase().as_str() {
                "cdtargetpolicy" | "cdtargetpolicies" => rules.policies.remove(name).map(drop),
                "egressgrant" | "egressgrants" => rules.grants.remove(name).map(drop),
                _ => bail!("--without {object}: write cdtargetpolicy/NAME or egressgrant/NAME"),
            };
            removed.with_context(|| format!("--without {object}: the cluster has none of that name"))?;
        }
        self.policies.apply_to(&mut rules);
        Ok(rules)
    }
}

impl Change {
    fn into_record(self, target: &Key) -> Value {
        json!({
            "namespace": target.namespace, "target": target.name, "change": self.verb, "destination": self.what,
            "ports": self.ports, "why": self.why,
        })
    }
}

/// Why the target's agents might not reach their pool under the new policy, which `observed` holds.
async fn proxy_trouble(cluster: &ClusterView, target: &ValidTarget, observed: &Observed) -> Option<String> {
    let policy = observed.policy.valid()?;
    let pool = target.builtin.pool.as_ref()?;
    let settings = match cluster.proxy(target).await {
        Ok(settings) => settings,
        Err(error) => return Some(format!("its proxy is not checked: {error}")),
    };
    let endpoint = settings.for_url(pool.organization.url())?;
    let is_open = match target.scaler {
        _ if policy.has_platform_host(endpoint.host(), endpoint.port()) => true,
        // The operator uses the proxy too, and may do so only if the admin's platformEgress allows it.
        Scaler::Builtin => {
            proxy::look_up(endpoint).await.into_iter().flatten().any(|it| policy.has_platform_address(it))
        }
        Scaler::Keda => {
            let Plan { fence, findings, .. } = plan(target, observed, Timestamp::now());
            proxy::closed_proxy(endpoint, &fence.allowed, &findings.hosts).await.is_none()
        }
    };
    (!is_open).then(|| format!("no agent would start, since {}", endpoint.not_allowed().message))
}

/// `observed` holds the new limits, and the policies as they are now.
fn egress_changes(target: &ValidTarget, observed: &Observed, now: Timestamp) -> Vec<Change> {
    let Plan { fence, findings, names_to_resolve, .. } = plan(target, observed, now);
    let (before, mut after) = (observed.live_fence().allow_list(), fence.allowed);
    // A name that the operator has not resolved yet has no addresses to show.
    let followed = egress::earlier_hosts(&target.status);
    let is_shown = |name: &_| followed.contains_key(name) || after.names.rules().is_some_and(|names| names.holds(name));
    for name in names_to_resolve.into_iter().filter(|name| !is_shown(name)).collect::<Vec<_>>() {
        let ports =
            observed.policy.valid().map(|policy| policy.ports_of_admins_host(&name).unwrap_or(policy.ports.clone()));
        after.add_name(name, ports.unwrap_or_default());
    }
    let change = |verb, access: Access| {
        let refusal = access.refusal_among(&findings.refused);
        let Access { destination, ports, part } = access;
        let why = match part {
            _ if observed.source == Source::Nothing => Some("no CDTargetPolicy selects the namespace".into()),
            Part::Extra(origin @ (Origin::Grant(_) | Origin::Service(_))) => Some(origin.to_string()),
            _ => refusal.map(|refusal| refusal.reason.clone()),
        };
        Change { verb, what: destination, ports: Some(ports.to_string()), why }
    };
    let lost = before.beyond(&after).into_iter().map(|access| change("loses", access));
    let gained = after.beyond(&before).into_iter().map(|access| change("gains", access));
    let unread = fence::services_to_read(&target.destinations, &observed.policy).into_iter();
    let services = unread.filter(|service| !findings.open_services.contains(service));
    let services = services.map(|it| Change { verb: "gains", what: format!("Service {it}"), ports: None, why: None });
    lost.chain(gained).chain(services).collect()
}

fn agent_changes(target: &ValidTarget, present: &Limits, proposed: &Limits) -> Vec<Change> {
    let change = |is_loss, what: String, why| Change {
        verb: if is_loss { "loses" } else { "gains" },
        what,
        ports: None,
        why: Some(why),
    };
    let mut changes = Vec::new();
    let is_refused_now = target.status.conditions.iter().any(|condition| condition.reason == SERVER_NOT_ALLOWED);
    let is_refused = target.refused_server(&proposed.policy).is_some();
    if let Some(pool) = target.builtin.pool.as_ref().filter(|_| is_refused != is_refused_now) {
        let is = if is_refused { "is not" } else { "is" };
        changes.push(change(
            is_refused,
            format!("pool {}", pool.name),
            format!("its server {is} within the serverURLs"),
        ));
    }
    let before = present.policy.max_agents(None);
    let after = proposed.policy.max_agents(before);
    if before != after {
        let [from, to] = [before, after].map(|limit| limit.map_or("no limit".into(), |limit| limit.to_string()));
        let is_loss = after.unwrap_or(i32::MAX) < before.unwrap_or(i32::MAX);
        changes.push(change(is_loss, "agents".into(), format!("the namespace's maxAgents goes from {from} to {to}")));
    }
    let had_defaults = !target.status.defaults().is_empty();
    let uses_defaults = had_defaults || !target.inherited.fields.is_empty();
    if uses_defaults && present.defaults != proposed.defaults && proposed.source != Source::Undecided {
        let why = Some("the policy's defaults change, so its agents may be replaced".into());
        changes.push(Change { verb: "rolls", what: "agents".into(), ports: None, why });
    }
    changes
}
