//! One pod's life, and the statuses that a kubelet writes along the way.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{History, NODE, agent, api};
use crate::azure::Azure;

pub(super) struct Pod {
    pub client: Client,
    pub object: DynamicObject,
    /// The grace period, once the pod is deleted. It closes when the pod is gone.
    pub deletion: watch::Receiver<Option<Duration>>,
    pub start_time: Duration,
    pub history: Arc<Mutex<History>>,
}

impl Pod {
    pub async fn live(mut self, azure: Option<Azure>) {
        // A write fails when the pod has gone, which the wait below also notices.
        let _ = self.run(azure).await;
        if self.deleted().await.is_some() {
            let preconditions = Some(Preconditions { uid: self.object.uid(), resource_version: None });
            let now = DeleteParams { preconditions, ..DeleteParams::default().grace_period(0) };
            let _ = self.api("Pod").delete(&self.object.name_any(), &now).await;
        }
    }

    async fn run(&mut self, azure: Option<Azure>) -> Result<()> {
        if self.has_unbound_claim().await? {
            let message = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims";
            let condition =
                json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
            let patch = Patch::Merge(json!({"status": {"conditions": [condition]}}));
            self.api("Pod").patch_status(&self.object.name_any(), &PatchParams::default(), &patch).await?;
            return Ok(());
        }
        self.bind().await?;
        tokio::time::sleep(self.start_time).await;
        let container = self.spec()["containers"][0].clone();
        let image = container["image"].as_str().unwrap_or_default();
        if image.contains("missing") {
            let waiting = json!({"reason": "ImagePullBackOff", "message": format!("Back-off pulling image {image:?}")});
            return self.report("Pending", "containerStatuses", &container, json!({"waiting": waiting})).await;
        }
        if let Some(azure) = azure.filter(|_| container["name"] == "agent") {
            return agent::run(self, &azure, &container).await;
        }
        self.started(&container).await?;
        match container["args"][0].as_str() {
            Some("true") => self.exited("containerStatuses", &container, 0, "").await,
            Some("false") => self.exited("containerStatuses", &container, 1, "").await,
            _ => Ok(()),
        }
    }

    pub fn spec(&self) -> &Value {
        &self.object.data["spec"]
    }

    pub fn api(&self, kind: &str) -> Api<DynamicObject> {
        api(&self.client, kind, self.object.metadata.namespace.as_deref())
    }

    /// The grace period, or nothing if the pod is gone already.
    pub async fn deleted(&mut self) -> Option<Duration> {
        self.deletion.wait_for(Option::is_some).await.ok().and_then(|grace| *grace)
    }

    async fn has_unbound_claim(&self) -> Result<bool> {
        let volumes = self.spec()["volumes"].as_array().into_iter().flatten();
        for name in volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()) {
            let claim = self.api("PersistentVolumeClaim").get_opt(name).await?;
            if claim.is_some_and(|claim| claim.data["spec"]["storageClassName"] == "missing") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn bind(&self) -> Result<()> {
        if self.spec()["nodeName"].is_null() {
            let name = self.object.name_any();
            let binding =
                json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": NODE}});
            self.api("Pod").create_subresource::<_, Value>("binding", &name, &PostParams::default(), &binding).await?;
        }
        Ok(())
    }

    pub async fn started(&self, container: &Value) -> Result<()> {
        self.report("Running", "containerStatuses", container, json!({"running": {"startedAt": now()}})).await
    }

    pub async fn exited(&self, list: &str, container: &Value, code: i32, message: &str) -> Result<()> {
        let (phase, reason) = if code == 0 { ("Succeeded", "Completed") } else { ("Failed", "Error") };
        let end =
            json!({"exitCode": code, "reason": reason, "message": message, "startedAt": now(), "finishedAt": now()});
        self.report(phase, list, container, json!({"terminated": end})).await
    }

    async fn report(&self, phase: &str, list: &str, container: &Value, state: Value) -> Result<()> {
        let ready = phase == "Running";
        let patch = json!({"status": {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": now()}],
            list: [{
                "name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0,
                "ready": ready, "state": state,
            }],
        }});
        self.api("Pod").patch_status(&self.object.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }
}

fn now() -> String {
    let since = SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970");
    format!("{:.0}", Timestamp::UNIX_EPOCH + since)
}
