//! The built-in scaler's step in a reconcile, and the change from one scaler to the other.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::super::apply::{Failure, failed};
use super::super::deployment::RETIRING;
use super::super::observe::Cluster;
use super::super::plan::{Plan, Runner};
use super::super::reconciler::{POLL, Reconciler};
use super::super::target::{Target, selector_text};
use super::{Duty, Standing};
use crate::runtime::{Kind, Meta};

impl Reconciler {
    /// `is_applied` says that the fence, and all else that a pod relies on, is in place.
    pub async fn direct_agents(
        &self,
        meta: &Meta,
        target: Target<'_>,
        (cluster, plan): (&Cluster, &Plan),
        is_applied: bool,
    ) -> Result<Standing, Failure> {
        let agents = plan.agents.as_ref().ok();
        let pod = match agents.map(|agents| &agents.runner) {
            _ if self.is_unfenced(meta, cluster) => return self.command(meta, target, cluster, Duty::Leave).await,
            Some(Runner::Deployment { .. }) => return self.command(meta, target, cluster, Duty::Leave).await,
            Some(Runner::Builtin(pod)) if is_applied && agents.is_some_and(|agents| !agents.is_held) => pod,
            _ => return self.command(meta, target, cluster, Duty::Hold).await,
        };
        let Some(live) = cluster.deployment.ours() else {
            return self.command(meta, target, cluster, Duty::Serve { pod, predecessors: None }).await;
        };

        // A Deployment can't choose which pod to stop, so it goes whole, once none of its agents can have a job.
        self.queue.add_after(meta.key.clone(), POLL);
        let deployment = &live.view.facts;
        if !deployment.is_retiring {
            let mark = json!({"metadata": {"uid": live.meta.uid, "annotations": {RETIRING: "true"}}});
            let marked = self.context.client.merge_patch(&Kind::DEPLOYMENT, &live.meta.key, &mark).await;
            marked.map_err(|error| failed(&Kind::DEPLOYMENT, error))?;
        }
        let pods =
            self.deployment_pods(target, &selector_text(&deployment.selector.to_map()), Timestamp::now()).await?;
        let standing = self.command(meta, target, cluster, Duty::Serve { pod, predecessors: Some(&pods) }).await?;
        if standing.predecessors_retired {
            self.let_finish(&cluster.old_pods).await?;
            self.deployments.remove(&cluster.deployment).await.map_err(|error| failed(&Kind::DEPLOYMENT, error))?;
        }
        Ok(standing)
    }

    pub async fn command(
        &self,
        meta: &Meta,
        target: Target<'_>,
        cluster: &Cluster,
        duty: Duty<'_>,
    ) -> Result<Standing, Failure> {
        let secrets = cluster.secrets.as_ref().ok().map(|secrets| secrets.digest.as_str());
        Ok(self.builtin.command(meta, target, (&cluster.policy, secrets), duty).await?)
    }
}
