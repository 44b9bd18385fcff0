//! `cordon`, `drain` and `uncordon`: take a member out of service without taking down what it runs.

use anyhow::Result;
use serde_json::{Value, json};

use super::host::{HostCluster, Options};
use super::object::{Selected, Selection};
use super::wait::{self, Standing};
use crate::api::items;
use crate::api::kubefed::core::{CORDON_ANNOTATION, Cordon};
use crate::api::kubefed::duration::GoDuration;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

#[derive(clap::Args)]
pub struct MemberName {
    /// The member's name
    #[arg(value_name = "CLUSTER")]
    name: String,
}

#[derive(clap::Args)]
pub struct Drain {
    #[command(flatten)]
    member: MemberName,
    /// Wait for the drain to finish; with --wait=false, start it and exit
    #[arg(long, default_value = "true")]
    wait: bool,
    /// Stop waiting after this long, without stopping the drain; 0 means no timeout
    #[arg(long, value_name = "DURATION", default_value = "0")]
    timeout: GoDuration,
}

impl MemberName {
    pub async fn set(&self, options: &Options, cordon: Cordon) -> Result<HostCluster> {
        let host = options.host().await?;
        let live = host.member(&self.name).await?;
        if Cordon::of(live["metadata"]["annotations"][CORDON_ANNOTATION].as_str()) == cordon {
            host.cluster.announce(&kinds::CLUSTER, &Key::of(&live), "unchanged")?;
        } else {
            let patch = json!({"metadata": {"annotations": {CORDON_ANNOTATION: cordon.annotation()}}});
            host.cluster.update(&kinds::CLUSTER, &live, patch).await?;
        }
        Ok(host)
    }
}

impl Drain {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (host, name) = (self.member.set(options, Cordon::Draining).await?, self.member.name.as_str());
        let mut workloads = Selection::default().resolve(&host).await?;
        workloads.configs.retain(|config| config.spec.target_type.is_workload());
        for (object, preference) in placed_in(&host, &workloads, name).await? {
            if preference.is_none() {
                eprintln!("warning: {} stays in {name}, since no ReplicaSchedulingPreference moves it", title(&object));
            }
        }
        if !self.wait || host.cluster.dry_run {
            return Ok(());
        }
        wait::until(&host, self.timeout, async || {
            let placed = placed_in(&host, &workloads, name).await?;
            let left =
                placed.iter().filter_map(|(object, preference)| what_is_left(object, preference.as_ref()?, name));
            Ok(left.min().map_or_else(|| Standing::Done(format!("{name} is drained")), Standing::Waiting))
        })
        .await
    }
}

/// The workloads that are placed in `cluster`, each with its preference.
async fn placed_in(host: &HostCluster, workloads: &Selected, cluster: &str) -> Result<Vec<(Value, Option<Value>)>> {
    let preferences = host.cluster.list(&kinds::PREFERENCE, &workloads.namespace).await?;
    let objects = workloads.list(host).await?.into_iter().map(|(_, object)| object);
    let placed = objects.filter(|object| entry(object, cluster).is_some()).map(|object| {
        let governs = |it: &&Value| Key::of(it) == Key::of(&object) && it["spec"]["targetKind"] == object["kind"];
        let preference = preferences.iter().find(governs).cloned();
        (object, preference)
    });
    Ok(placed.collect())
}

/// Why `cluster` may still run replicas of a scheduled workload.
fn what_is_left(workload: &Value, preference: &Value, cluster: &str) -> Option<String> {
    let replicas = entry(preference, cluster).map(|scheduled| &scheduled["replicas"]);
    if let Some(replicas) = replicas.filter(|replicas| **replicas != 0) {
        let why = preference["status"]["conditions"][0]["message"].as_str().unwrap_or_default();
        return Some(format!("{} has {replicas} replica(s) in {cluster}: {why}", title(workload)));
    }
    let is_seen = workload["status"]["observedGeneration"] == workload["metadata"]["generation"];
    let problem = entry(workload, cluster)?["status"].as_str().filter(|problem| *problem != "WaitingForWave");
    let why = problem.or((!is_seen).then_some("the control plane has not seen the last edit yet"))?;
    Some(format!("{} is not scaled down in {cluster}: {why}", title(workload)))
}

fn entry<'a>(object: &'a Value, cluster: &str) -> Option<&'a Value> {
    items(&object["status"]["clusters"]).find(|entry| entry["name"] == cluster)
}

fn title(object: &Value) -> String {
    format!("{} {}", object["kind"].as_str().unwrap_or_default(), Key::of(object))
}
