//! Everything that should exist for a target. All decisions are made here, with no client and no clock.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::builtin::pod::{self as builtin, AgentPod};
use super::deployment::{self, Sizing};
use super::egress::{self, Egress, Host, LiveRules, Lookup, Policy, Rule};
use super::secrets::{Secrets, TOKEN_KEY};
use super::target::{Invalid, Labels, Target, pool_policy_key};
use super::{CILIUM_POLICY, keda, pod};
use crate::api::cdtarget::{CDTargetSpec, HostStatus};
use crate::runtime::{Key, Kind, digest};

/// The image of agents whose target names none. The install sets it.
pub fn default_agent_image() -> String {
    std::env::var("RELATED_IMAGE_AGENT").unwrap_or_else(|_| concat!("paddock-agent:", env!("CARGO_PKG_VERSION")).into())
}

pub struct Observed<'a> {
    pub target: Target<'a>,
    pub policy: &'a Policy,
    pub has_keda: bool,
    pub has_cilium: bool,
    pub secrets: Secrets,
    pub lookups: &'a BTreeMap<Host, Lookup>,
    pub earlier_hosts: &'a [HostStatus],
    pub rules: LiveRules<'a>,
    pub deployment: Option<&'a deployment::Live>,
    /// What selects the agents while some may lack our label.
    pub old_selector: Option<&'a Labels>,
    pub default_image: &'a str,
    pub now: Timestamp,
}

impl<'a> Observed<'a> {
    /// A new target with its token filled in, on a cluster that has KEDA and Cilium.
    pub fn assumed(target: Target<'a>, policy: &'a Policy, default_image: &'a str) -> Self {
        static NO_LOOKUPS: BTreeMap<Host, Lookup> = BTreeMap::new();
        Self {
            target,
            policy,
            has_keda: true,
            has_cilium: true,
            secrets: Secrets { has_token: true, token_secret_exists: true, digest: String::new() },
            lookups: &NO_LOOKUPS,
            earlier_hosts: &[],
            rules: LiveRules::default(),
            deployment: None,
            old_selector: None,
            default_image,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    /// A team may give its agents credentials through `env` instead, unless the operator needs them too.
    pub fn has_token(&self) -> bool {
        let is_credential =
            |variable: &Value| [TOKEN_KEY, "AZP_TOKEN_FILE", "AZP_CLIENTID"].iter().any(|it| variable["name"] == *it);
        self.secrets.has_token || (!self.target.spec.is_builtin() && self.target.spec.env.iter().any(is_credential))
    }
}

#[derive(Debug)]
pub struct Plan {
    pub egress: Egress,
    /// Planned whatever else is wrong with the spec, so that a removal always takes effect.
    pub fence: Fence,
    pub agents: Result<Agents, Invalid>,
}

#[derive(Debug)]
pub struct Fence {
    pub team: Value,
    pub pool: Value,
    pub cilium: Option<Value>,
}

#[derive(Debug)]
pub struct Agents {
    /// An empty one, if the team has made none.
    pub token_secret: Option<Value>,
    pub config_map: Value,
    /// No agent may start.
    pub is_held: bool,
    pub runner: Runner,
}

/// What runs the agents.
#[derive(Debug)]
pub enum Runner {
    Deployment { deployment: deployment::Wanted, scaler: Option<keda::Scaler>, sizing: Sizing },
    Builtin(AgentPod),
}

impl Plan {
    pub fn objects(&self) -> Vec<&Value> {
        let mut objects = vec![&self.fence.team, &self.fence.pool];
        objects.extend(&self.fence.cilium);
        if let Ok(agents) = &self.agents {
            objects.extend(agents.token_secret.iter().chain([&agents.config_map]));
            match &agents.runner {
                Runner::Deployment { deployment, scaler, .. } => {
                    objects.push(&deployment.object);
                    objects.extend(scaler.iter().flat_map(|scaler| [&scaler.authentication, &scaler.scaled_object]));
                }
                Runner::Builtin(pod) => objects.push(&pod.object),
            }
        }
        objects
    }
}

pub fn plan(observed: &Observed) -> Plan {
    let Observed { target, policy, has_cilium, lookups, earlier_hosts, rules, now, .. } = *observed;
    let egress = egress::decide(&egress::Inputs {
        spec: target.spec,
        policy,
        has_cilium,
        lookups,
        earlier_hosts,
        live: rules,
        now,
    });
    let selector = json!({"matchLabels": observed.old_selector.cloned().unwrap_or_else(|| target.own_label())});
    let fence = Fence {
        team: network_policy(target, target.key, &selector, &egress.team),
        pool: network_policy(target, &pool_policy_key(target.key), &selector, &egress.pool),
        cilium: egress.cilium.clone().map(|spec| {
            let mut object = target.object(&CILIUM_POLICY, target.key);
            object["spec"] = spec;
            object["spec"]["endpointSelector"] = selector.clone();
            object
        }),
    };
    Plan { egress, fence, agents: agents(observed) }
}

fn network_policy(target: Target, key: &Key, selector: &Value, rules: &[Rule]) -> Value {
    let mut object = target.object(&Kind::NETWORK_POLICY, key);
    // Without policyTypes, a policy denies all ingress too.
    object["spec"] = json!({"podSelector": selector, "policyTypes": ["Egress"]});
    let rules: Vec<_> = rules.iter().filter_map(Rule::to_json).collect();
    if !rules.is_empty() {
        object["spec"]["egress"] = rules.into();
    }
    object
}

fn agents(observed: &Observed) -> Result<Agents, Invalid> {
    let target = observed.target;
    target.validate()?;
    let config_map = pod::config_map(target);
    let settings = digest(json!([config_map["data"], observed.secrets.digest]).to_string());
    let runner = match target.spec.is_builtin() {
        true => Runner::Builtin(builtin::plan(observed, &settings)?),
        false => deployed(observed, settings)?,
    };
    let is_held = match &runner {
        Runner::Deployment { sizing, .. } => *sizing == Sizing::Held,
        Runner::Builtin(_) => !observed.has_token(),
    };
    let token_secret = (!observed.secrets.token_secret_exists).then(|| {
        let mut secret = target.object(&Kind::SECRET, &target.key.sibling(target.spec.token_ref.trim()));
        secret["data"] = json!({TOKEN_KEY: ""});
        secret
    });
    Ok(Agents { token_secret, config_map, is_held, runner })
}

fn deployed(observed: &Observed, settings: String) -> Result<Runner, Invalid> {
    let Observed { target, deployment: live, .. } = *observed;
    // Agents that have started are neither stopped nor rolled because their token has gone.
    let awaits_token = !observed.has_token() && live.is_none_or(deployment::Live::is_held);
    let settings = live.and_then(|live| live.settings.clone()).filter(|_| !observed.has_token()).unwrap_or(settings);
    // Nor are they moved to a Secret that has none yet.
    let running = live.and_then(|live| live.token_secret.clone()).filter(|_| !observed.has_token() && !awaits_token);
    let as_running = running.map(|token_ref| CDTargetSpec { token_ref, ..target.spec.clone() });
    let target = Target { spec: as_running.as_ref().unwrap_or(target.spec), ..target };

    let has_scaler = observed.has_keda && keda::names_a_pool(target);
    let sizing = match has_scaler {
        _ if awaits_token => Sizing::Held,
        true => Sizing::Keda,
        false => Sizing::Fixed(target.spec.min_replica_count.unwrap_or(0).max(1)),
    };
    Ok(Runner::Deployment {
        deployment: deployment::plan(target, observed.default_image, &settings, sizing, live, observed.old_selector)?,
        scaler: has_scaler.then(|| keda::plan(target, sizing == Sizing::Held)),
        sizing,
    })
}
