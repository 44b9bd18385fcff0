//! Writes a plan, the fence before the agents, and takes a deleted target down in the opposite order.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::builtin::Duty;
use super::deployment::Stage;
use super::egress::Rule;
use super::observe::{Cluster, not_available};
use super::plan::{Agents, Plan, Runner};
use super::pod::GRACE_SECONDS;
use super::reconciler::{POLL, Reconciler};
use super::report::Findings;
use super::resource::Resource;
use super::target::{Target, pool_policy_key, selector_text};
use super::{CDTARGET, keda};
use crate::runtime::{ApiError, Cached, ChildError, Children, Found, Key, Kind, Meta, Problem, Severity};

/// Without it the policies would be collected while agents are still finishing their jobs.
const FINALIZER: &str = "cnad.gofound.nl/fence";
pub const NAME_CONFLICT: &str = "NameConflict";

pub enum Failure {
    /// Something changed under us. There is nothing to report, only to look again.
    Stale,
    Problem(Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// For writes of the target itself, which may be edited or deleted at any time.
impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() || error.is_not_found() { Self::Stale } else { Self::Problem(error.into()) }
    }
}

/// cdtarget-operator's reasons for a write that failed.
pub fn failed_reason(kind: &str) -> &'static str {
    match kind {
        "ConfigMap" => "OperandConfigMapFailed",
        "Deployment" | "Pod" => "OperandDeploymentFailed",
        "Secret" => "OperandSecretFailed",
        "ScaledObject" => "OperandScaledObjectFailed",
        "TriggerAuthentication" => "OperandTriggerAuthenticationFailed",
        _ => "OperandNetworkPolicyFailed",
    }
}

pub fn failed(kind: &Kind, error: impl Into<ChildError>) -> Failure {
    match error.into() {
        ChildError::Stale { .. } => Failure::Stale,
        ChildError::Api(error) if error.is_conflict() => Failure::Stale,
        ChildError::Api(error) => Problem::transient(failed_reason(&kind.name), error).into(),
        foreign @ ChildError::Foreign { .. } => Problem::stalled(NAME_CONFLICT, foreign).into(),
    }
}

/// Keeps one child as `wanted`, or removes it. A `detached` one is out of the garbage collector's reach.
async fn keep<T: Send + Sync + 'static>(
    children: &Children<T>,
    owner: &Meta,
    found: &Found<T>,
    wanted: Option<&Value>,
    detached: bool,
) -> Result<(), Failure> {
    let result = match wanted.cloned() {
        Some(wanted) if detached => children.ensure_detached(owner, found, wanted).await.map(drop),
        Some(wanted) => children.ensure(&CDTARGET, owner, found, wanted).await.map(drop),
        None => children.remove(found).await.map_err(Into::into),
    };
    result.map_err(|error| failed(children.cache.kind(), error))
}

/// For children that the planner does not look at.
async fn find_and_keep(
    children: &Children,
    owner: &Meta,
    key: &Key,
    wanted: Option<&Value>,
    is_new: bool,
) -> Result<(), Failure> {
    let found = children.find(owner, key, is_new).await.map_err(not_available(children.cache.kind()))?;
    keep(children, owner, &found, wanted, false).await
}

impl Reconciler {
    pub async fn apply(
        &self,
        meta: &Meta,
        target: Target<'_>,
        cluster: &Cluster,
        plan: &Plan,
        is_new: bool,
    ) -> Result<(), Failure> {
        if let Err(failure) = self.apply_fence(meta, cluster, plan, false).await {
            if matches!(failure, Failure::Problem(_)) && self.is_unfenced(meta, cluster) {
                keep(&self.deployments, meta, &cluster.deployment, None, false).await?;
            }
            return Err(failure);
        }
        let Ok(agents) = &plan.agents else { return Ok(()) };
        cluster.secrets.as_ref().map_err(Problem::clone)?;
        self.apply_agents(meta, target, cluster, agents, is_new).await
    }

    /// True when neither policy existed or could be written. Then the agents are stopped.
    pub fn is_unfenced(&self, meta: &Meta, cluster: &Cluster) -> bool {
        let was_written =
            |key: &Key| self.network_policies.cache.get(key).is_some_and(|it| it.meta.is_controlled_by(meta));
        let policies = [(&cluster.team_policy, meta.key.clone()), (&cluster.pool_policy, pool_policy_key(&meta.key))];
        !policies.iter().any(|(found, key)| found.ours().is_some() || was_written(key))
    }

    /// Each policy is written even if another fails, so that a conflict on one name leaves no stale rule in the rest.
    async fn apply_fence(&self, meta: &Meta, cluster: &Cluster, plan: &Plan, detached: bool) -> Result<(), Failure> {
        let (team, pool, cilium) = tokio::join!(
            keep(&self.network_policies, meta, &cluster.team_policy, Some(&plan.fence.team), detached),
            keep(&self.network_policies, meta, &cluster.pool_policy, Some(&plan.fence.pool), detached),
            keep(&self.cilium_policies, meta, &cluster.cilium_policy, plan.fence.cilium.as_ref(), detached),
        );
        let was_open = cluster.pool_policy.facts().is_some_and(|live| live.rules.contains(&Rule::allow_all()));
        if pool.is_ok() && was_open && !plan.egress.pool.contains(&Rule::allow_all()) {
            let message = format!(
                "Removed the rule that let these agents reach everything. They now reach DNS, Azure DevOps, the admin's \
                 platformEgress, and spec.ip and spec.hosts on the admin's ports. Agent downloads, artifacts and package \
                 feeds are closed unless the admin opens them: set unlistedEgress to public-https, or to allow, in \
                 ConfigMap {}.",
                self.policy.key
            );
            self.context.events.publish(&CDTARGET, meta, Severity::Warning, "EgressClosed", &message).await;
        }
        team.and(pool).and(cilium)
    }

    async fn apply_agents(
        &self,
        meta: &Meta,
        target: Target<'_>,
        cluster: &Cluster,
        agents: &Agents,
        is_new: bool,
    ) -> Result<(), Failure> {
        let Agents { token_secret, config_map, is_held, runner } = agents;
        if !is_held && !meta.has_finalizer(FINALIZER) {
            self.targets.add_finalizer(meta, FINALIZER).await?;
        }
        if let Some(secret) = token_secret {
            let created = self.context.client.create(&Kind::SECRET, secret).await;
            self.secrets.invalidate(&Key::of(secret));
            created.map_err(|error| failed(&Kind::SECRET, error))?;
        }
        find_and_keep(&self.config_maps, meta, &target.config_key(), Some(config_map), is_new).await?;

        if cluster.old_selector.is_some() {
            self.queue.add_after(meta.key.clone(), POLL);
        }
        let Runner::Deployment { deployment, scaler, .. } = runner else {
            // Objects without our label can only be cdtarget-operator's, and go before its Deployment does.
            return self.apply_keda(meta, target, None, cluster.deployment.facts().is_none()).await;
        };
        if cluster.deployment.facts().is_some_and(|live| live.stage == Stage::Paused) {
            self.let_finish(&cluster.old_pods).await?;
        }
        let mut found = &cluster.deployment;
        if deployment.replaces_live {
            self.deployments.check(&deployment.object).await.map_err(|error| failed(&Kind::DEPLOYMENT, error))?;
            keep(&self.deployments, meta, found, None, false).await?;
            found = &Found::Absent;
        }
        keep(&self.deployments, meta, found, Some(&deployment.object), false).await?;
        self.apply_keda(meta, target, scaler.as_ref(), is_new).await
    }

    async fn apply_keda(
        &self,
        meta: &Meta,
        target: Target<'_>,
        scaler: Option<&keda::Scaler>,
        is_new: bool,
    ) -> Result<(), Failure> {
        let (authentication, scaled_object) = scaler.map(|it| (&it.authentication, &it.scaled_object)).unzip();
        find_and_keep(&self.authentications, meta, &target.trigger_auth_key(), authentication, is_new).await?;
        if target.scaled_object_key() != meta.key {
            // cdtarget-operator made one with a name that KEDA cannot use.
            find_and_keep(&self.scaled_objects, meta, &meta.key, None, is_new).await?;
        }
        find_and_keep(&self.scaled_objects, meta, &target.scaled_object_key(), scaled_object, is_new).await
    }

    /// Ends pods with a job's length of grace. On SIGTERM their start script waits for the job.
    pub async fn let_finish(&self, pods: &[Meta]) -> Result<(), Failure> {
        for pod in pods.iter().filter(|pod| pod.deleted.is_none()) {
            let options = json!({"gracePeriodSeconds": GRACE_SECONDS, "preconditions": {"uid": pod.uid}});
            self.context
                .client
                .delete_with(&Kind::POD, &pod.key, &options)
                .await
                .map_err(|error| failed(&Kind::POD, error))?;
        }
        Ok(())
    }

    /// Stops the agents, keeps their fence until the last has ended, and then lets the target go.
    pub async fn wind_down(
        &self,
        resource: &Cached<Resource>,
        target: Target<'_>,
        cluster: &Cluster,
        plan: &Plan,
        now: Timestamp,
    ) -> Result<(), Failure> {
        let meta = &resource.meta;
        // With --cascade=orphan everything is to stay.
        if meta.has_finalizer("orphan") || !meta.has_finalizer(FINALIZER) {
            return self.release(meta).await;
        }
        let has_own_pods = self.command(meta, target, cluster, Duty::Leave).await?.is_active;
        if matches!(cluster.deployment, Found::Foreign) && !has_own_pods {
            return self.release(meta).await;
        }
        self.let_finish(&cluster.old_pods).await?;
        keep(&self.deployments, meta, &cluster.deployment, None, false).await?;
        let labelled = self.deployment_pods(target, &selector_text(&target.own_label()), now).await?;
        let remaining = labelled.len() + cluster.old_pods.len();
        if remaining == 0 && !has_own_pods && cluster.deployment.facts().is_none() {
            keep(&self.cilium_policies, meta, &cluster.cilium_policy, None, false).await?;
            keep(&self.network_policies, meta, &cluster.team_policy, None, false).await?;
            keep(&self.network_policies, meta, &cluster.pool_policy, None, false).await?;
            return self.release(meta).await;
        }
        self.queue.add_after(meta.key.clone(), POLL);
        // A foreground deletion collects the policies at once, so they come back without an owner reference.
        // In a namespace that is being deleted they cannot, and the pods are still waited for.
        if let Err(Failure::Problem(problem)) = self.apply_fence(meta, cluster, plan, true).await {
            tracing::debug!("{problem}");
        }
        let waiting =
            Problem::waiting("Deleting", "the policies stay until the agents have finished their jobs and ended");
        self.report(resource, Findings::only(waiting, now)).await
    }

    pub async fn release(&self, meta: &Meta) -> Result<(), Failure> {
        if meta.has_finalizer(FINALIZER) {
            self.context.client.set_finalizer(&CDTARGET, meta, FINALIZER, false).await?;
        }
        Ok(())
    }
}
