//! Writes a plan: the fence, and only then the agents.

use std::time::Duration;

use futures::future::OptionFuture;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::alteration;
use super::audit;
use super::builtin::BuiltinStatus;
use super::defaults;
use super::deployment::{self, RETIRING, Replicas};
use super::deployment_pods::{self, let_finish};
use super::failure::{Failure, Operand};
use super::fence_basis::Cause;
use super::keda::KedaObjects;
use super::limits::Source;
use super::observe::{Observed, Read, live, summary};
use super::placeholder::Placeholder;
use super::plan::{AgentsPlan, Leftovers, Plan, Runner, TrueCondition};
use super::pod::AgentPod;
use super::policies::{FencePlan, Live, LiveFence, Policies};
use super::probes::{try_pod, try_proxy};
use super::services::Services;
use super::target::{POLL, ValidTarget, access_token_key, selector_text};
use super::warnings::{NODE_DNS_CLOSED, Warning};
use crate::api::cdtarget::Scaler;
use crate::api::stored_form::StoredForm;
use crate::fence::{Findings, Names, Rule};
use crate::runtime::{Children, Event, Found, Halt, Key, Kind, Manifest, Problem};
use crate::scaler::Goal;

/// Without this finalizer, the policies would be garbage-collected while agents are still finishing their jobs.
pub const FINALIZER: &str = "cnad.gofound.nl/fence";

/// A policy that admission has changed is written again this often, in case admission has stopped changing it.
const RETRY_ALTERED: Duration = Duration::from_secs(60);
/// How soon a claim that could not be deleted is tried again.
pub const RETRY_CLAIMS: Duration = Duration::from_secs(30);
/// A token Secret that vanishes may be in the middle of `kubectl replace --force`, which needs its name to stay free.
const TIME_TO_REPLACE: Duration = Duration::from_secs(10);

/// The results of a pass that the status reports.
#[derive(Default)]
pub struct Applied {
    pub findings: Findings,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
    /// Admission has changed a policy, but the policy still restricts the agents.
    pub alteration: Option<Problem>,
    /// The spec is invalid, so no scaler was planned.
    pub is_spec_invalid: bool,
    /// As in `AgentsPlan`.
    pub awaits_sign_in: bool,
    /// Who scales the Deployment, if one was planned.
    pub replicas: Option<Replicas>,
    /// The Deployment, if it was written or found to be right.
    pub deployment: Option<deployment::Live>,
    pub builtin: BuiltinStatus,
    pub condition: Option<TrueCondition>,
    pub placeholder: Placeholder,
    /// `None` if the agents were not planned, in which case the earlier warnings are kept.
    pub warnings: Option<Vec<Warning>>,
    /// No pod is wanted now, and the API server would refuse one.
    pub refused_trial: Option<Problem>,
    pub closed_proxy: Option<Problem>,
    /// The agents connect through the gateway, and none of its replicas is ready.
    pub gateway_outage: Option<Problem>,
}

/// The result of writing a target's policies.
pub struct FenceOutcome {
    pub result: Result<(), Halt<Failure>>,
    /// Neither NetworkPolicy is in place, so nothing restricts the agents.
    pub is_missing: bool,
    pub alteration: Option<Problem>,
    pub warning: Option<Warning>,
}

/// Writes one target's objects.
pub struct Writer<'a> {
    pub services: &'a Services,
    pub target: &'a ValidTarget,
    pub observed: &'a Observed,
    pub now: Timestamp,
}

pub async fn apply(
    services: &Services,
    target: &ValidTarget,
    observed: &Observed,
    plan: Plan,
    now: Timestamp,
) -> Result<Applied, Halt> {
    let is_spec_invalid = plan.invalid_field().is_some();
    let Plan { fence, findings, names_to_resolve, agents, leftovers } = plan;
    let writer = Writer { services, target, observed, now };
    services.sources.resolver.follow(target.key(), names_to_resolve, &observed.policy, &observed.answers);
    writer.wake_when_an_address_retires(&findings);
    if observed.has_agents_on_former_dns {
        writer.poll_again();
    }

    let mut applied = Applied { findings, is_spec_invalid, condition: leftovers.condition, ..Applied::default() };
    applied.warnings = agents.as_ref().ok().map(|agents| agents.warnings.clone());
    applied.gateway_outage = fence.allowed.gateway().and(observed.gateway.outage.clone());
    applied.awaits_sign_in = agents.as_ref().is_ok_and(|agents| agents.awaits_sign_in);
    let runner = agents.as_ref().ok().map(|agents| &agents.runner);
    if let Some(Runner::Deployment { deployment, placeholder, .. }) = runner {
        (applied.replicas, applied.placeholder) = (Some(deployment.replicas), placeholder.clone());
    }
    let trial_pod = agents
        .as_ref()
        .ok()
        .filter(|it| !it.is_held && !target.has_proved_its_pod())
        .map(|it| it.runner.template().clone());
    // The Builtin scaler's agents are retired once the target runs a Deployment.
    let leave = Goal::Leave { is_owner_deleted: false };
    let mut goal = match &applied.placeholder {
        Placeholder::Wanted(reservation) => Goal::Reserve(reservation.clone()),
        _ if applied.replicas.is_some() => leave.clone(),
        _ => Goal::Hold,
    };

    let planned_fence = fence;
    let fence = writer.sync_fence(&planned_fence, &applied.findings).await;
    applied.alteration = fence.alteration;
    applied.warnings.iter_mut().for_each(|warnings| warnings.extend(fence.warning.clone()));
    let outcome = match (fence.result, agents) {
        (Err(halt @ Halt::Problem(_)), _) if fence.is_missing => {
            goal = leave;
            writer.remove_deployment().await.and(Err(halt))
        }
        (Err(halt), _) => Err(halt),
        (Ok(()), Err(cause)) => {
            let share = observed.share.filter(|_| leftovers.condition.is_none() && target.scaler == Scaler::Keda);
            let kept = OptionFuture::from(share.map(|share| writer.keep_within(share.most))).await;
            kept.unwrap_or(Ok(())).and(Err(Halt::Problem(cause.into())))
        }
        (Ok(()), Ok(agents)) => writer.sync_agents(agents, &leftovers, &mut applied).await,
    };
    let scaled = match outcome {
        Ok(Some(pod)) => writer.serve(pod, &leftovers).await,
        Ok(None) => writer.steer(goal).await,
        Err(halt) => {
            applied.failure = Some(halt.into_problem()?);
            writer.steer(goal).await
        }
    };
    match scaled {
        Ok(builtin) => applied.builtin = builtin,
        Err(halt) => {
            applied.failure.get_or_insert(halt.into_problem()?);
            applied.builtin = BuiltinStatus::unknown();
        }
    }
    if applied.failure.is_none() {
        applied.closed_proxy = try_proxy(services, target, observed, &planned_fence.allowed, &applied.findings).await;
        if let Some(pod) = trial_pod.filter(|_| applied.wants_no_pod()) {
            applied.refused_trial = try_pod(services, target, pod.into_json()).await;
        }
    }
    if let Some(delay) = observed.troubles.changes_in {
        services.targets.queue.add_after(target.key().clone(), delay);
    }
    Ok(applied)
}

impl Applied {
    /// If a pod is wanted, creating it shows whether the API server accepts it, and no dry run is needed.
    fn wants_no_pod(&self) -> bool {
        match &self.deployment {
            Some(deployment) => deployment.replicas == 0,
            None => self.builtin.is_serving && self.builtin.is_idle(),
        }
    }
}

impl Writer<'_> {
    /// Each policy is written even if another fails, so that trouble with one leaves no stale rule in the rest.
    pub async fn sync_fence(&self, fence: &FencePlan, findings: &Findings) -> FenceOutcome {
        let (children, observed) = (&self.services.children, self.observed);
        let Policies { team, pool, extra, cilium } = fence.policies_to_write(self.target);
        let keys = self.target.network_policy_keys();
        keys.iter().for_each(|key| children.network_policies.retry_if_altered(key, RETRY_ALTERED));
        children.cilium_policies.retry_if_altered(self.target.key(), RETRY_ALTERED);
        let cilium = async {
            // Under a broken policy, Cilium's deny rule exempts what the pool's policy opens now, and the denial is
            // never reduced again. So it must not be written if the pool's policy could not be read.
            if let (None, Err(failure)) = (observed.policy.valid(), &observed.pool_policy) {
                return Err(failure.clone().into());
            }
            self.sync_policy(&children.cilium_policies, &observed.cilium_policy, cilium).await
        };
        let (team, pool, extra, cilium) = tokio::join!(
            self.sync_policy(&children.network_policies, &observed.team_policy, Some(team)),
            self.sync_policy(&children.network_policies, &observed.pool_policy, Some(pool)),
            self.sync_policy(&children.network_policies, &observed.extra_policy, extra),
            cilium,
        );
        let after = LiveFence {
            team: stored(&team, &observed.team_policy),
            pool: stored(&pool, &observed.pool_policy),
            extra: stored(&extra, &observed.extra_policy),
            cilium: stored(&cilium, &observed.cilium_policy),
        };
        let [team, pool, extra] = [team, pool, extra].map(|result| result.map(drop));
        let is_complete = team.is_ok() && pool.is_ok() && extra.is_ok() && cilium.is_ok();
        let pass = audit::Pass { target: self.target, observed, findings, now: self.now };
        if let Some(event) = audit::record(&self.services.fence_bases, &pass, &after, is_complete) {
            self.services.targets.publish(&self.target.meta, event).await;
        }
        let was_open = summary(&observed.pool_policy).is_some_and(|live| live.rules.contains(&Rule::allow_all()));
        if pool.is_ok() && was_open && !fence.allowed.shared.contains(&Rule::allow_all()) {
            self.services.targets.publish(&self.target.meta, egress_closed(observed)).await;
        }
        let was_missing = |read: &Read<_>| read.as_ref().is_ok_and(|found| found.ours().is_none());
        let is_missing =
            team.is_err() && pool.is_err() && was_missing(&observed.team_policy) && was_missing(&observed.pool_policy);
        // Most clusters do not need DNS on the node, so failing to write a policy that only adds it is just a warning.
        let only_adds_dns = fence.allowed.names == Names::AsAddresses
            && summary(&observed.cilium_policy).is_none_or(|live| *live == Names::AsAddresses);
        let (cilium, warning) = match cilium {
            Err(Halt::Problem(failure)) if only_adds_dns && !observed.policy.may_use_cilium() => {
                self.services.targets.queue.add_after(self.target.key().clone(), RETRY_ALTERED);
                let message =
                    format!("under Cilium, agents cannot reach a DNS server on their node: {}", failure.problem);
                (Ok(()), Some(Warning::new(NODE_DNS_CLOSED, message)))
            }
            other => (other.map(drop), None),
        };
        let result = team.and(pool).and(extra).and(cilium);
        let alteration = alteration::find(children, self.target, fence);
        match alteration.clone().filter(|_| !alteration::still_fences(children, self.target, fence)) {
            Some(problem) => {
                FenceOutcome { result: Err(Failure::from(problem).into()), is_missing: true, alteration, warning }
            }
            None => FenceOutcome { result, is_missing, alteration, warning },
        }
    }

    pub async fn remove_fence(&self) -> Result<(), Halt<Failure>> {
        let (children, observed) = (&self.services.children, self.observed);
        self.sync_policy(&children.cilium_policies, &observed.cilium_policy, None).await?;
        for policy in [&observed.extra_policy, &observed.team_policy, &observed.pool_policy] {
            self.sync_policy(&children.network_policies, policy, None).await?;
        }
        audit::record_all(self.target.key(), &observed.live_fence(), &LiveFence::default(), |_| Cause::Deleted);
        Ok(())
    }

    pub async fn remove_deployment(&self) -> Result<(), Halt<Failure>> {
        let found = self.observed.deployment.as_ref().map_err(Failure::clone)?;
        let removed = self.services.children.deployments.sync(&self.target.meta, found, None).await;
        removed.map(drop).map_err(|error| Operand::Deployment.write_failed(error))
    }

    /// Tells the Builtin scaler what to do.
    pub async fn steer(&self, goal: Goal) -> Result<BuiltinStatus, Halt<Failure>> {
        let Self { services, target, observed, now } = *self;
        Ok(services.builtin.steer(target, &observed.policy, observed.secrets.as_ref().ok(), goal, now).await?)
    }

    /// A claim that cannot be deleted blocks nothing, and is garbage-collected with the target.
    pub async fn drop_claims(&self) {
        if let Err(error) = self.services.builtin.scaler.drop_claims(&self.target.meta).await {
            tracing::warn!("{error}");
            self.services.targets.queue.add_after(self.target.key().clone(), RETRY_CLAIMS);
        }
    }

    pub fn poll_again(&self) {
        self.services.targets.queue.add_after(self.target.key().clone(), POLL);
    }

    fn wake_when_an_address_retires(&self, findings: &Findings) {
        let retiring = findings.hosts.values().flat_map(|host| &host.retiring);
        if let Some(delay) =
            retiring.filter_map(|old| Duration::try_from(self.now.duration_until(old.until)).ok()).min()
        {
            self.services.targets.queue.add_after(self.target.key().clone(), delay);
        }
    }

    async fn sync_policy<K: StoredForm, T: Send + Sync + 'static>(
        &self,
        policies: &Children<K, T>,
        read: &Read<T>,
        wanted: Option<Manifest<K>>,
    ) -> Result<Live<T>, Halt<Failure>> {
        let synced = policies.sync(&self.target.meta, read.as_ref().map_err(Failure::clone)?, wanted).await;
        synced.map_err(|error| Operand::NetworkPolicy.write_failed(error))
    }

    /// For children that the planner does not look at.
    async fn find_and_sync<K: StoredForm, T: Send + Sync + 'static>(
        &self,
        operand: Operand,
        children: &Children<K, T>,
        key: &Key,
        wanted: Option<Manifest<K>>,
    ) -> Result<(), Halt<Failure>> {
        let owner = &self.target.meta;
        let found =
            children.find(owner, key, self.observed.lookup).await.map_err(|error| operand.read_failed(error))?;
        children.sync(owner, &found, wanted).await.map(drop).map_err(|error| operand.write_failed(error))
    }

    /// Returns the pod for the Builtin scaler, if that may now start agents.
    async fn sync_agents(
        &self,
        agents: AgentsPlan,
        leftovers: &Leftovers,
        applied: &mut Applied,
    ) -> Result<Option<AgentPod>, Halt<Failure>> {
        let (Self { services, target, .. }, AgentsPlan { token_secret, copies, config_map, is_held, runner, .. }) =
            (self, agents);
        if !is_held {
            services.targets.add_finalizer(&target.meta, FINALIZER).await?;
        }
        self.offer_token_secret(token_secret).await?;
        if applied.awaits_sign_in {
            let kept = OptionFuture::from(self.observed.share.map(|share| self.keep_within(share.most))).await;
            return kept.unwrap_or(Ok(())).map(|()| None);
        }
        if target.builtin.identity.is_none() {
            self.sync_copy(&access_token_key(target.key()), None).await?;
        }
        for (key, wanted) in copies {
            self.sync_copy(&key, wanted).await?;
        }
        self.find_and_sync(Operand::ConfigMap, &services.children.config_maps, &target.config_key(), Some(config_map))
            .await?;
        if target.agents.as_ref().is_ok_and(|spec| spec.cache.is_none()) {
            self.drop_claims().await;
        }
        if leftovers.condition.is_some() {
            self.poll_again();
        }
        match runner {
            Runner::Deployment { deployment, keda, .. } => {
                if leftovers.end_pods_now {
                    let_finish(&services.client, leftovers.pods()?).await?;
                }
                applied.deployment = self.sync_deployment(*deployment).await?;
                self.sync_keda(keda, leftovers).await.map(|()| None)
            }
            Runner::Builtin(pod) => self.sync_keda(None, leftovers).await.map(|()| Some(*pod).filter(|_| !is_held)),
        }
    }

    /// Caps agents that cannot be planned at `most`, because the other targets' shares of `maxAgents` assume that.
    async fn keep_within(&self, most: i32) -> Result<(), Halt<Failure>> {
        let (children, owner) = (&self.services.children, &self.target.meta);
        let scaled = children.scaled_objects.cache.get(&self.target.scaled_object_key());
        if let Some(scaled) = scaled.filter(|it| it.meta.is_owned_by(owner) && it.view.summary.1 > most) {
            let spec = json!({"minReplicaCount": scaled.view.summary.0.min(most), "maxReplicaCount": most});
            let patch = json!({"metadata": {"uid": scaled.meta.uid}, "spec": spec});
            let written = match most {
                0 => children.scaled_objects.cache.delete(&scaled.meta).await,
                _ => children.scaled_objects.cache.merge_patch(&scaled.meta.key, &patch).await.map(drop),
            };
            written.map_err(|error| Operand::ScaledObject.write_failed(error))?;
        }
        if let Some(deployment) = live(&self.observed.deployment).filter(|it| it.view.summary.replicas > most) {
            let patch = json!({"metadata": {"uid": deployment.meta.uid}, "spec": {"replicas": most}});
            let written = children.deployments.cache.merge_patch(&deployment.meta.key, &patch).await;
            written.map_err(|error| Operand::Deployment.write_failed(error))?;
        }
        Ok(())
    }

    async fn sync_copy(&self, key: &Key, wanted: Option<Manifest<Secret>>) -> Result<(), Halt<Failure>> {
        let secrets = &self.services.children.secrets;
        // Most targets have no copy, and need not ask the API server for one.
        if wanted.is_none() && secrets.cache.get(key).is_none() {
            return Ok(());
        }
        self.find_and_sync(Operand::Secret, secrets, key, wanted).await
    }

    /// The Secret belongs to the team from the start, so it gets no owner reference.
    async fn offer_token_secret(&self, missing: Option<Manifest<Secret>>) -> Result<(), Halt<Failure>> {
        let Self { services, target, .. } = self;
        let missing = missing.filter(|_| services.sources.may_create_secrets);
        let missing_for = services.missing_secrets.observe_one(target.key(), missing.as_ref().map(Manifest::key));
        let Some((secret, missing_for)) = missing.zip(missing_for) else { return Ok(()) };
        let has_vanished = target.status.observed_generation == Some(target.meta.generation);
        if has_vanished && missing_for < TIME_TO_REPLACE {
            services.targets.queue.add_after(target.key().clone(), TIME_TO_REPLACE - missing_for);
            return Ok(());
        }
        let key = secret.key();
        let created = defaults::create(&services.client, &Kind::of::<Secret>(), secret.into_json()).await;
        services.sources.secrets.invalidate(&key);
        created.map(drop).map_err(|error| Operand::Secret.write_failed(error))
    }

    async fn sync_deployment(&self, wanted: deployment::Wanted) -> Result<Option<deployment::Live>, Halt<Failure>> {
        let deployments = &self.services.children.deployments;
        let mut found = self.observed.deployment.as_ref().map_err(Failure::clone)?;
        let (replaces_live, manifest) = (wanted.replaces_live, wanted.into_manifest());
        if replaces_live {
            deployments.check(&manifest).await.map_err(|error| Operand::Deployment.write_failed(error))?;
            self.remove_deployment().await?;
            found = &Found::Absent;
        }
        let synced = deployments.sync(&self.target.meta, found, Some(manifest)).await;
        Ok(synced.map_err(|error| Operand::Deployment.write_failed(error))?.map(|live| live.view.summary.clone()))
    }

    async fn sync_keda(&self, wanted: Option<KedaObjects>, leftovers: &Leftovers) -> Result<(), Halt<Failure>> {
        let (children, target) = (&self.services.children, self.target);
        let (authentication, scaled_object) = wanted.map(|it| (it.authentication, it.scaled_object)).unzip();
        self.find_and_sync(
            Operand::TriggerAuthentication,
            &children.authentications,
            &target.trigger_auth_key(),
            authentication,
        )
        .await?;
        if let Some(key) = &leftovers.scaled_object {
            self.find_and_sync(Operand::ScaledObject, &children.scaled_objects, key, None).await?;
        }
        self.find_and_sync(Operand::ScaledObject, &children.scaled_objects, &target.scaled_object_key(), scaled_object)
            .await
    }

    /// Has the Builtin scaler run agents, and replace the Deployment that the Keda scaler ran if there still is one.
    async fn serve(&self, pod: AgentPod, leftovers: &Leftovers) -> Result<BuiltinStatus, Halt<Failure>> {
        let Self { services, target, observed, now } = *self;
        let mut group = pod.into_group(target);
        let Some(deployment) = observed.deployment.as_ref().ok().and_then(Found::ours) else {
            return self.steer(Goal::Serve(group.into())).await;
        };

        // A Deployment can't choose which pod to stop, so it is deleted whole, once none of its agents can have a job.
        self.poll_again();
        let live = &deployment.view.summary;
        if !live.is_retiring {
            let marked = services.children.deployments.cache.annotate(&deployment.meta, RETIRING, Some("true")).await;
            marked.map_err(|error| Operand::Deployment.write_failed(error))?;
        }
        let pods =
            deployment_pods::list(&services.client, target.key(), &selector_text(&live.selector.to_map()), now).await?;
        // The name of such an agent ends in its pod's name or, where that would be too long, its pod's UID.
        group.predecessors = Some(pods.into_iter().flat_map(|pod| [pod.key.name, pod.uid]).collect());
        let builtin = self.steer(Goal::Serve(group.into())).await?;
        if builtin.are_predecessors_retired {
            let_finish(&services.client, leftovers.pods()?).await?;
            self.remove_deployment().await?;
        }
        Ok(builtin)
    }
}

/// A policy as it is after a write, which may have failed.
fn stored<T>(written: &Result<Live<T>, Halt<Failure>>, before: &Read<T>) -> Live<T> {
    written.as_ref().map_or_else(|_| live(before), Clone::clone)
}

fn egress_closed(observed: &Observed) -> Event {
    let policy = match &observed.source {
        Source::TeamPolicy(name) => format!("CDTargetPolicy {name}"),
        _ => format!("ConfigMap {}", observed.policy_key),
    };
    let message = format!(
        "Removed the rule that let these agents reach everything. They now reach DNS, Azure DevOps, the admin's \
         platformEgress, and spec.ip and spec.hosts on the admin's ports. Agent downloads, artifacts and package \
         feeds are closed unless the admin opens them: set unlistedEgress to public-https, or to allow, in \
         {policy}."
    );
    Event::warning("EgressClosed", message)
}
