//! The processes and stand-ins that run throughout a chaos run.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::history::{API_SERVER_FLAGS, History};
use super::line::{Line, Network, Upstream};
use super::replicas::Replicas;
use super::{Journal, TICK, invariants, lock, workload};
use crate::azure::Azure;
use crate::kubelet::Kubelet;
use crate::{Api, ControlPlane, Tenant, manifests};

pub const CONTROLLERS: &str = "deployment,garbagecollector,replicaset";

pub struct Stage {
    pub replicas: Replicas,
    pub network: Arc<Network>,
    pub history: History,
    pub journal: Journal,
    pub azure: Azure,
    /// The admin's client, which goes through the retrying proxy.
    pub api: Api,
    pub system: String,
    pub team: String,
    /// The ClusterRole with the operator's rights in `team`.
    pub role: String,
    pub kubelet: Kubelet,
    _patient_line: Line,
    pub plane: ControlPlane,
}

impl Stage {
    pub async fn set() -> Result<Self> {
        let plane = ControlPlane::start_restorable(&API_SERVER_FLAGS).await;
        plane.admin().apply_all(&manifests(&["--only=crds"])).await;
        let tenant = Tenant::new(&plane).await;
        let (role, Tenant { system, team, .. }) = (tenant.role(), tenant);

        let patient_line = Line::patient(Upstream::new(&plane, &plane.admin_token)?).await;
        std::fs::write(plane.admin_kubeconfig(), patient_line.kubeconfig())?;
        plane.start_controller_manager(CONTROLLERS);
        let (azure, journal) = (Azure::start().await?, Journal::default());
        let network = Arc::new(Network {
            upstream: Upstream::new(&plane, &plane.admin().token(&system, "paddock").await)?,
            weather: Default::default(),
            leaders: Default::default(),
            leases: Default::default(),
            random: Default::default(),
            journal: journal.clone(),
        });
        let stage = Self {
            replicas: Replicas::new(network.clone(), &system, &team),
            history: History::start(&plane.etcd, &team, &journal),
            api: Api::new(&patient_line.url, &plane.ca_pem, ""),
            kubelet: Kubelet::with_agents(plane.kube_client().await, Some(&team), &azure),
            _patient_line: patient_line,
            network,
            journal,
            azure,
            system,
            team,
            role,
            plane,
        };
        workload::furnish(&stage).await;
        Ok(stage)
    }

    /// Keeps the replicas running, and returns as soon as an invariant is broken.
    pub async fn supervise(&self) -> anyhow::Error {
        loop {
            self.replicas.keep_running().await;
            if let Err(broken) = self.verdict() {
                return broken;
            }
            tokio::time::sleep(TICK).await;
        }
    }

    pub fn verdict(&self) -> Result<()> {
        let mut deleted_while_busy = self.kubelet.history().deleted_while_busy;
        // The kubelet may see a deletion before the history does, so a pod is checked only once it is gone from the
        // history too.
        let world = lock(&self.history.world);
        deleted_while_busy
            .retain(|pod| !world.may_finish_while_deleted.contains(pod) && world.get("pods", pod).is_none());
        drop(world);
        let mut azure = self.azure.state();
        // Nothing reads them, and a long run would pile them up.
        azure.requests.clear();
        invariants::judge_agents(&azure, &deleted_while_busy)?;
        let mut entries = self.journal.entries();
        entries.tally.insert("jobs completed", azure.count(crate::azure::Outcome::Succeeded));
        entries.failure.clone().map_or(Ok(()), |failure| Err(anyhow!(failure)))
    }

    /// Writes a folder that outlasts the run, and gives its path.
    pub fn keep_evidence(&self) -> Result<String> {
        let folder = self.journal.keep_with(&self.replicas.logs())?;
        for log in ["apiserver.log", "controllers.log"] {
            std::fs::copy(self.plane.scratch.path(log), folder.join(log))?;
        }
        Ok(folder.display().to_string())
    }
}
