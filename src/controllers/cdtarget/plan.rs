//! Everything that should exist for a target. It needs no client and no clock, and `paddock render` prints it.

use std::collections::BTreeSet;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::agent_limit::Share;
use super::deployment::{self, Replicas};
use super::egress;
use super::failure::Failure;
use super::keda::{self, KedaObjects};
use super::observe::Observed;
use super::placeholder::Placeholder;
use super::pod::{self, AgentPod, Format, Gateway, PodTemplate};
use super::policies::{FencePlan, Policies};
use super::proxy::is_proxy_key;
use super::secrets::{Secrets, TOKEN_KEY};
use super::target::{AgentSpec, RunnerSpec, ValidTarget, certificates_copy_key, proxy_copy_key};
use super::warnings::{self, DNS_OPEN, Warning};
use crate::api::InvalidField;
use crate::azure::Capabilities;
use crate::fence::{self, AllowList, Decision, Findings, GatewayRules, Host, Limit, Policy, PolicyState};
use crate::runtime::{Key, Manifest, Meta, digest};

pub struct Plan {
    /// Planned whatever else is wrong, so that a withdrawal always takes effect.
    pub fence: FencePlan,
    pub findings: Findings,
    pub names_to_resolve: BTreeSet<Host>,
    pub agents: Result<AgentsPlan, NoAgents>,
    pub leftovers: Leftovers,
}

/// Why the agents are left as they are.
#[derive(Debug)]
pub enum NoAgents {
    Invalid(InvalidField),
    /// Something that they are planned from could not be read.
    Unread(Failure),
}

pub struct AgentsPlan {
    /// An empty token Secret, if the team has not created one.
    pub token_secret: Option<Manifest<Secret>>,
    /// Where the copies of the admin's Secrets belong, and those that are wanted.
    pub copies: [(Key, Option<Manifest<Secret>>); 2],
    pub config_map: Manifest<ConfigMap>,
    /// No agent may start.
    pub is_held: bool,
    /// Under KEDA, the agents' objects stay as they are until the spec's way of signing in is known to work.
    pub awaits_sign_in: bool,
    pub runner: Runner,
    pub warnings: Vec<Warning>,
}

/// What runs the agents.
pub enum Runner {
    Deployment { deployment: Box<deployment::Wanted>, keda: Option<KedaObjects>, placeholder: Placeholder },
    Builtin(Box<AgentPod>),
}

/// What remains to be done about objects that paddock took over and did not make.
#[derive(Default)]
pub struct Leftovers {
    /// Agents of the Deployment whose own grace period is too short for a job. Before the Deployment goes, they are
    /// deleted with a longer one.
    pub pods: Vec<Meta>,
    /// Why those pods could not be listed.
    pub unlisted: Option<Failure>,
    /// They must be deleted in this pass, because the Deployment is about to roll them.
    pub end_pods_now: bool,
    /// A ScaledObject to remove, beside the one under the usual name.
    pub scaled_object: Option<Key>,
    /// While this is set, the target is reconciled every few seconds.
    pub condition: Option<TrueCondition>,
}

#[derive(Clone, Copy)]
pub struct TrueCondition {
    pub name: &'static str,
    pub reason: &'static str,
    pub message: &'static str,
}

impl Leftovers {
    pub fn pods(&self) -> Result<&[Meta], Failure> {
        self.unlisted.clone().map_or(Ok(&self.pods), Err)
    }
}

impl Runner {
    pub fn template(&self) -> &PodTemplate {
        match self {
            Self::Deployment { deployment, .. } => &deployment.template,
            Self::Builtin(pod) => &pod.template,
        }
    }
}

impl From<NoAgents> for Failure {
    fn from(cause: NoAgents) -> Self {
        match cause {
            NoAgents::Invalid(invalid) => invalid.into(),
            NoAgents::Unread(failure) => failure,
        }
    }
}

impl Plan {
    pub fn invalid_field(&self) -> Option<&InvalidField> {
        match &self.agents {
            Err(NoAgents::Invalid(invalid)) => Some(invalid),
            Err(NoAgents::Unread(_)) | Ok(_) => None,
        }
    }

    /// The objects, in the order in which they are written.
    pub fn objects(self, target: &ValidTarget) -> Vec<Value> {
        let Policies { team, pool, extra, cilium } = self.fence.policies(target);
        let mut objects = vec![team.into_json(), pool.into_json()];
        objects.extend(extra.map(Manifest::into_json));
        objects.extend(cilium.map(Manifest::into_json));
        let Ok(AgentsPlan { token_secret, config_map, runner, .. }) = self.agents else { return objects };
        objects.extend(token_secret.map(Manifest::into_json).into_iter().chain([config_map.into_json()]));
        match runner {
            Runner::Deployment { deployment, keda, .. } => {
                objects.push(deployment.into_manifest().into_json());
                objects.extend(
                    keda.into_iter().flat_map(|it| [it.authentication.into_json(), it.scaled_object.into_json()]),
                );
            }
            Runner::Builtin(pod) => objects.push(pod.into_object(target)),
        }
        objects
    }
}

pub fn plan(target: &ValidTarget, observed: &Observed, now: Timestamp) -> Plan {
    let (fence, findings) = plan_fence(target, observed, now);
    let mut agents = agents(target, observed, fence.allowed.gateway(), now);
    let open_dns = findings.open_dns.map(|cause| Warning::new(DNS_OPEN, cause));
    agents.iter_mut().for_each(|agents| agents.warnings.extend(open_dns.clone()));
    let names_to_resolve = fence::names_to_resolve(&target.destinations, &observed.policy);
    Plan { fence, findings, names_to_resolve, agents, leftovers: Leftovers::default() }
}

pub(super) fn plan_fence(target: &ValidTarget, observed: &Observed, now: Timestamp) -> (FencePlan, Findings) {
    let live = observed.live_fence();
    let Decision { allowed, findings } = fence::decide(&fence::Inputs {
        destinations: &target.destinations,
        policy: &observed.policy,
        has_cilium: observed.has_cilium,
        gateway_namespace: &observed.gateway.namespace,
        has_agents_on_former_dns: observed.has_agents_on_former_dns,
        answers: &observed.answers,
        earlier_hosts: &egress::earlier_hosts(&target.status),
        services: &observed.services.answers,
        live: &match observed.policy.valid() {
            Some(_) if !observed.has_agents_on_former_dns => {
                AllowList { extra: live.extras(), names: live.names(), ..AllowList::default() }
            }
            _ => live.allow_list(),
        },
        now,
    });
    // Until an install that has yielded says what it allows, nothing new opens.
    let read =
        |text: Option<&str>| text.and_then(Limit::from_text).unwrap_or_else(|| Limit::frozen_at(live.allow_list()));
    let allowed = observed.installs.limits().map(read).fold(allowed, |allowed, limit| limit.narrow(&allowed));
    let fence = FencePlan {
        allowed,
        selector: target.own_label(),
        resolved_team_hosts: findings.resolved_team_hosts.clone(),
        opens_node_dns: observed.can_write_cilium,
    };
    (fence, findings)
}

/// `rules` is set if the agents connect through the gateway.
fn agents(
    target: &ValidTarget,
    observed: &Observed,
    rules: Option<&GatewayRules>,
    now: Timestamp,
) -> Result<AgentsPlan, NoAgents> {
    let spec = target.agents.as_ref().map_err(|invalid| NoAgents::Invalid(invalid.clone()))?;
    let limited = (observed.share.is_some() || !spec.schedule.is_empty()).then(|| in_force(spec, observed.share, now));
    let spec = limited.as_ref().unwrap_or(spec);
    let unread = |failure: &Failure| NoAgents::Unread(failure.clone());
    let (live, secrets) =
        (observed.deployment.as_ref().map_err(unread)?.summary(), observed.secrets.as_ref().map_err(unread)?);

    let config_map = pod::config_map(target, spec);
    let settings = digest(json!([config_map.data, secrets.digest]).to_string());
    let (default_image, proxy) = (&observed.default_image, secrets.proxy());
    let gateway =
        rules.map(|rules| observed.gateway.addresses.as_deref().map(|addresses| Gateway { addresses, rules }));
    let gateway = gateway.transpose().map_err(|problem| NoAgents::Unread(problem.clone().into()))?;
    let inputs =
        pod::Inputs { target, spec, default_image, settings: &settings, proxy, gateway, format: Format::Current };
    let (runner, is_held) = match &spec.runner {
        RunnerSpec::Builtin { pool } => {
            let mut pod = pod::single_use(inputs, pool).map_err(NoAgents::Invalid)?;
            pod.limit_namespace(observed.share.map(|share| share.most));
            (Runner::Builtin(Box::new(pod)), !secrets.can_sign_in(spec))
        }
        RunnerSpec::Keda { trigger_meta } => {
            // Agents that have started are neither stopped nor rolled because their token has gone.
            let is_held = !secrets.can_sign_in(spec) && live.is_none_or(deployment::Live::is_held);
            let is_held = is_held || observed.share.is_some_and(|share| share.most == 0);
            let trigger = observed.keda.as_ref().and_then(|_| keda::trigger_metadata(spec, trigger_meta));
            let replicas = match trigger {
                _ if is_held => Replicas::Held,
                Some(_) => Replicas::ByKeda,
                None => Replicas::Fixed(spec.min_replicas.unwrap_or(0).max(1)),
            };
            let as_running = as_running(spec, secrets, live);
            let spec = as_running.as_ref().unwrap_or(spec);
            let settings = live
                .and_then(|live| live.settings.as_ref())
                .filter(|_| !secrets.can_sign_in(spec))
                .unwrap_or(&settings);
            let mut deployment = Box::new(deployment::plan(pod::Inputs { spec, settings, ..inputs }, replicas, live));
            observed.share.inspect(|share| deployment.keep_within(share.most, live));
            if spec.has_workload_identity {
                let inputs = pod::Inputs { default_image: &deployment.default_image, ..inputs };
                pod::isolate_token(&mut deployment.template, inputs).map_err(NoAgents::Invalid)?;
            }
            let placeholder = match replicas {
                // The worker that maintains the placeholder also renews the pods' token and removes their registrations.
                _ if spec.has_workload_identity => Placeholder::wanted(inputs, &deployment.template),
                Replicas::ByKeda => Placeholder::plan(inputs, &deployment.template, &observed.policy),
                Replicas::Held | Replicas::Fixed(_) => Placeholder::NotNeeded,
            };
            let least = placeholder.min_replicas(target, spec);
            let identity = observed.signed_in_at.as_ref().and_then(|authority| target.federation(authority));
            let login = keda::login(spec, identity.map(|federation| federation.identity));
            let keda = trigger.map(|trigger| keda::plan(target, spec, login, trigger, replicas, least));
            (Runner::Deployment { deployment, keda, placeholder }, is_held)
        }
    };
    let builtin_pod = if let Runner::Builtin(pod) = &runner { Some(pod.as_ref()) } else { None };
    let warnings = warnings::about_agents(target, spec, secrets, builtin_pod);
    let awaits_sign_in = builtin_pod.is_none() && awaits_sign_in(spec, secrets, observed, live);
    let token_secret =
        (!secrets.token_secret_exists && !spec.has_workload_identity).then(|| empty_token_secret(target, spec).into());
    let copies = copies(target, observed);
    Ok(AgentsPlan { token_secret, copies, config_map: config_map.into(), is_held, awaits_sign_in, runner, warnings })
}

/// The spec with the replica bounds that apply `now`. The Builtin scaler keeps its own maximum, and is given the
/// namespace's limit separately.
fn in_force(spec: &AgentSpec, share: Option<Share>, now: Timestamp) -> AgentSpec {
    let min_replicas = spec.schedule.minimum_at(now).map(|least| share.map_or(least, |share| share.least.min(least)));
    let max_replicas = match (&spec.runner, share) {
        (RunnerSpec::Keda { .. }, Some(share)) => Some(share.most.max(1)),
        _ => spec.max_replicas,
    };
    AgentSpec { min_replicas, max_replicas, ..spec.clone() }
}

/// KEDA signs in with its own service account, as any identity that trusts that. So a team must first show that the
/// identity is its own, or it could name another team's and have KEDA send that one's token to a server of its choice.
fn awaits_sign_in(spec: &AgentSpec, secrets: &Secrets, observed: &Observed, live: Option<&deployment::Live>) -> bool {
    match spec.has_workload_identity {
        true => observed.signed_in_at.is_none(),
        false => !secrets.can_sign_in(spec) && live.is_some_and(|live| live.registers_apart),
    }
}

fn copies(target: &ValidTarget, observed: &Observed) -> [(Key, Option<Manifest<Secret>>); 2] {
    let (admins, proxy, certificates) =
        (&observed.admins_secrets, proxy_copy_key(target.key()), certificates_copy_key(target.key()));
    [
        (proxy.clone(), admins.proxy.as_ref().map(|secret| secret.copy(target, &proxy, is_proxy_key))),
        (
            certificates.clone(),
            admins.certificates.as_ref().map(|secret| secret.copy(target, &certificates, |key| !is_proxy_key(key))),
        ),
    ]
}

/// What the target's agents publish, as far as its spec shows it.
pub fn capabilities(target: &ValidTarget) -> Capabilities {
    let observed = Observed::assumed(PolicyState::Valid(Policy::default()));
    match (&target.agents, agents(target, &observed, None, Timestamp::UNIX_EPOCH)) {
        (Ok(spec), Ok(plan)) => pod::capabilities(spec, plan.runner.template(), &observed.default_image),
        _ => Capabilities::default(),
    }
}

/// Agents that have started are not moved to a Secret that has no token yet.
fn as_running(spec: &AgentSpec, secrets: &Secrets, live: Option<&deployment::Live>) -> Option<AgentSpec> {
    let running = live.filter(|live| !secrets.can_sign_in(spec) && !live.is_held())?;
    Some(AgentSpec { token_secret: running.token_secret.clone()?, ..spec.clone() })
}

fn empty_token_secret(target: &ValidTarget, spec: &AgentSpec) -> Secret {
    Secret {
        metadata: target.metadata(&target.key().sibling(&spec.token_secret)),
        data: Some([(TOKEN_KEY.to_owned(), ByteString::default())].into()),
        ..Secret::default()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::apps::v1::Deployment;

    use super::*;
    use crate::controllers::cdtarget::testing::{
        CLIENT, NOW, federated, observed, observed_after, ours, target, unread,
    };
    use crate::fence::PolicyState;

    fn objects(target: &ValidTarget, observed: &Observed) -> Vec<Value> {
        plan(target, observed, NOW).objects(target)
    }

    fn kinds(target: &ValidTarget, observed: &Observed) -> String {
        objects(target, observed).iter().map(|object| object["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    fn deployment(target: &ValidTarget, observed: &Observed) -> Value {
        objects(target, observed).into_iter().find(|object| object["kind"] == "Deployment").unwrap()
    }

    fn without_token(observed: Observed) -> Observed {
        Observed { secrets: Ok(Secrets::new(None, None, None)), ..observed }
    }

    #[test]
    fn each_scaler_gets_its_objects_and_the_fence_comes_first() {
        let (keda, fenced) = (target(json!({})), "NetworkPolicy NetworkPolicy ConfigMap");
        assert_eq!(kinds(&keda, &observed()), format!("{fenced} Deployment TriggerAuthentication ScaledObject"));
        assert_eq!(kinds(&keda, &Observed { keda: None, ..observed() }), format!("{fenced} Deployment"));
        assert_eq!(kinds(&target(json!({"scaler": "Builtin"})), &observed()), format!("{fenced} Pod"));
    }

    #[test]
    fn the_fence_is_planned_whatever_is_wrong_with_the_agents() {
        let listed = || target(json!({"ip": ["10.0.0.1"]}));
        for (target, observed) in [
            (target(json!({"ip": ["10.0.0.1"], "maxReplicaCount": 0})), observed()),
            (listed(), Observed { deployment: Err(unread()), ..observed() }),
            (listed(), Observed { secrets: Err(unread()), ..observed() }),
        ] {
            assert_eq!(kinds(&target, &observed), "NetworkPolicy NetworkPolicy");
            assert_eq!(objects(&target, &observed)[0]["spec"]["egress"][0]["to"][0]["ipBlock"]["cidr"], "10.0.0.1/32");
        }
    }

    #[test]
    fn a_broken_policy_is_planned_from_what_is_open_now() {
        let before = target(json!({"ip": ["10.0.0.1", "10.0.0.2"]}));
        let broken =
            Observed { policy: PolicyState::unreadable("gone").into(), ..observed_after(&before, &observed()) };
        let policies = objects(&target(json!({"ip": ["10.0.0.2", "10.0.0.3"]})), &broken);
        assert_eq!(policies[0]["spec"]["egress"][0]["to"], json!([{"ipBlock": {"cidr": "10.0.0.2/32"}}]));
    }

    #[test]
    fn without_a_token_new_agents_are_held_and_running_ones_are_left_alone() {
        let web = target(json!({}));
        let held = without_token(observed());
        assert_eq!(
            (deployment(&web, &held)["spec"]["replicas"].as_i64(), kinds(&web, &held).contains("Secret")),
            (Some(0), true)
        );
        let released = Observed { secrets: observed().secrets, ..observed_after(&web, &held) };
        assert_eq!(deployment(&web, &released)["spec"]["replicas"], 1);

        let running = without_token(observed_after(&web, &observed()));
        let mistyped = deployment(&target(json!({"tokenRef": "mistyped"})), &running);
        assert_eq!(mistyped["spec"], deployment(&web, &observed())["spec"]);
    }

    #[test]
    fn a_new_default_image_waits_until_the_agents_roll_for_another_reason() {
        let web = target(json!({}));
        let upgraded = Observed { default_image: "agent:2".into(), ..observed_after(&web, &observed()) };
        let image = |target: &ValidTarget| {
            deployment(target, &upgraded)["spec"]["template"]["spec"]["containers"][0]["image"].take()
        };
        assert_eq!([image(&web), image(&target(json!({"dnsPolicy": "Default"})))], ["agent:1", "agent:2"]);
    }

    #[test]
    fn a_fixed_count_is_set_only_when_it_changes() {
        let count = |least: i32| target(json!({"minReplicaCount": least}));
        let running = observed_after(&count(2), &Observed { keda: None, ..observed() });
        let replicas = |least| deployment(&count(least), &running)["spec"]["replicas"].as_i64();
        assert_eq!([2, 3].map(replicas), [None, Some(3)]);
    }

    #[test]
    fn only_a_new_selector_replaces_the_deployment() {
        let running = observed_after(&target(json!({})), &observed());
        let replaces = |fields| match plan(&target(fields), &running, NOW).agents.unwrap().runner {
            Runner::Deployment { deployment, .. } => deployment.replaces_live,
            Runner::Builtin(_) => unreachable!(),
        };
        assert_eq!(
            [json!({"agentImage": "other"}), json!({"additionalSelector": {"app": "other"}})].map(replaces),
            [false, true]
        );
    }

    #[test]
    fn a_deployment_of_the_first_release_keeps_its_pods_until_they_roll_anyway_or_are_all_refused() {
        let web = target(json!({}));
        let is_restricted = |deployment: &Value| deployment["spec"]["template"].to_string().contains("runAsNonRoot");
        let after = |live: &Value, target: &ValidTarget| {
            deployment(
                target,
                &Observed { deployment: Ok(ours::<Deployment, _>(live, deployment::Live::of)), ..observed() },
            )
        };
        let mut released = deployment(&web, &observed());
        assert!(is_restricted(&released));
        released["metadata"]["annotations"].as_object_mut().unwrap().remove("paddock/pod-format");

        let upgraded = after(&released, &web);
        assert!(!is_restricted(&upgraded) && after(&upgraded, &web) == upgraded);
        assert!(is_restricted(&after(&upgraded, &target(json!({"dnsPolicy": "Default"})))));
        let mut refused = upgraded.clone();
        refused["status"]["conditions"] = json!([{"type": "ReplicaFailure", "message": "violates PodSecurity"}]);
        assert!(is_restricted(&after(&after(&refused, &web), &web)));
    }

    #[test]
    fn keda_keeps_one_agent_only_where_the_minimum_is_unset_and_there_can_be_no_placeholder() {
        let least = |fields| objects(&target(fields), &observed()).pop().unwrap()["spec"]["minReplicaCount"].as_i64();
        let own_server = json!({"url": "https://tfs.example.com/Main"});
        assert_eq!(least(json!({})), None);
        assert_eq!(least(json!({"config": own_server})), Some(1));
        assert_eq!(least(json!({"env": [{"name": "AZP_CLIENTID", "value": "x"}]})), Some(1));
        assert_eq!(least(json!({"config": own_server, "minReplicaCount": 0})), Some(0));
    }

    #[test]
    fn office_hours_move_the_minimum_within_the_share_and_change_no_pod() {
        let window = json!({"from": "08:00", "to": "18:00", "minReplicaCount": 6});
        let (night, noon) = (Timestamp::UNIX_EPOCH, Timestamp::constant(12 * 3600, 0));
        let (keda, builtin) =
            (target(json!({"schedule": [window]})), target(json!({"schedule": [window], "scaler": "Builtin"})));
        let share = Some(Share { limit: 4, least: 4, most: 4 });
        let [closed, open, limited] = [(None, night), (None, noon), (share, noon)].map(|(share, now)| {
            let observed = Observed { share, ..observed() };
            let Runner::Builtin(pod) = plan(&builtin, &observed, now).agents.unwrap().runner else { unreachable!() };
            (pod.into_group(&builtin), plan(&keda, &observed, now).objects(&keda))
        });
        let least = [&closed, &open, &limited]
            .map(|(group, objects)| (group.warm, objects.last().unwrap()["spec"]["minReplicaCount"].as_i64()));
        assert_eq!(least, [(0, None), (6, Some(6)), (4, Some(4))]);
        assert_eq!((closed.0.revision, &closed.1[..4]), (open.0.revision, &open.1[..4]));
    }

    #[test]
    fn under_a_workload_identity_only_the_container_that_registers_has_the_token_under_either_scaler() {
        let labels = json!({"metadata": {"labels": {"azure.workload.identity/use": "true"}}});
        for scaler in ["Builtin", "Keda"] {
            let web = federated(json!({"scaler": scaler, "podTemplate": labels}));
            let agents = plan(&web, &without_token(observed()), NOW).agents.unwrap();
            let pod = agents.runner.template().spec();
            assert!(agents.token_secret.is_none() && !agents.is_held);
            assert_eq!(pod.to_string().matches("web-entra-token").count(), 1);
            assert!(pod["initContainers"][0].to_string().contains("web-entra-token"));
            assert_eq!((pod.get("serviceAccountName"), &pod["containers"][0]["args"][0]), (None, &json!("run")));

            let foreign = federated(json!({"scaler": scaler, "agentImage": "other"}));
            assert_eq!(plan(&foreign, &observed(), NOW).invalid_field().unwrap().field, "spec.workloadIdentity");
            let built_on =
                federated(json!({"scaler": scaler, "agentImage": "other", "builtin": {"isolateToken": true}}));
            assert_eq!(plan(&built_on, &observed(), NOW).invalid_field(), None);
        }
    }

    #[test]
    fn keda_is_given_an_identity_only_once_the_team_has_signed_in_as_it() {
        let web = federated(json!({}));
        let login = objects(&web, &observed()).into_iter().find(|it| it["kind"] == "TriggerAuthentication").unwrap();
        let identity = json!({"provider": "azure-workload", "identityId": CLIENT, "identityTenantId": "example.com"});
        assert_eq!(login["spec"], json!({"podIdentity": identity}));
        let awaits = |target, observed| plan(target, &observed, NOW).agents.unwrap().awaits_sign_in;
        assert!(!awaits(&web, observed()) && awaits(&web, Observed { signed_in_at: None, ..observed() }));
        let back_to_a_token = target(json!({}));
        assert!(awaits(&back_to_a_token, without_token(observed_after(&web, &observed()))));
    }

    #[test]
    fn a_new_default_image_from_a_mirror_leaves_the_agents_of_a_workload_identity_as_they_are() {
        let (web, before) = (federated(json!({})), Observed { default_image: "corp/ado:1".into(), ..observed() });
        let after = Observed { default_image: "corp/ado:2".into(), ..observed_after(&web, &before) };
        assert_eq!(deployment(&web, &after)["spec"]["template"], deployment(&web, &before)["spec"]["template"]);
    }
}
