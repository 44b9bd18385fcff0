//! `make bench-scaler`: what an idle pool costs, and how soon a job has its pod, with the default settings.

use std::time::{Duration, Instant};

use serde_json::json;
use testbed::azure::{Azure, Outcome};
use testbed::kubelet::Kubelet;
use testbed::{Tenant, eventually, shared_plane};
use tokio::time::sleep;

const TARGETS: usize = 10;
const JOBS: usize = 20;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (tenant, azure) = (Tenant::new(shared_plane()).await, Azure::start().await?);
    let api = tenant.plane.admin();
    azure.state().add_pool("Default", "token");
    let kubelet = Kubelet::with_agents(tenant.plane.kube_client().await, Some(&tenant.team), &azure);
    let metadata = json!({"namespace": tenant.system, "name": "cdtarget-ports"});
    api.apply(
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"serverURLs": azure.url()}}),
    )
    .await;
    let metadata = json!({"namespace": tenant.team, "name": "token"});
    api.apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"AZP_TOKEN": "token"}}),
    )
    .await;
    let _operator = tenant.run(&[]).await;
    for name in (0..TARGETS).map(|number| format!("target-{number}")) {
        let config = json!({"url": azure.url(), "poolName": "Default"});
        let spec =
            json!({"scaler": "Builtin", "config": config, "tokenRef": "token", "additionalSelector": {"app": name}});
        let metadata = json!({"namespace": tenant.team, "name": name});
        api.apply(
            &json!({"apiVersion": "cnad.gofound.nl/v1alpha1", "kind": "CDTarget", "metadata": metadata, "spec": spec}),
        )
        .await;
    }
    eventually("the placeholders", async || {
        (azure.state().agents.len() == TARGETS).then_some(()).ok_or_else(String::new)
    })
    .await;

    azure.state().requests.clear();
    sleep(Duration::from_secs(60)).await;
    println!("{TARGETS} idle targets on one pool: {} requests a minute", azure.state().requests.len());

    let (mut random, mut delays) = (fastrand::Rng::with_seed(1), Vec::new());
    for job in 0..JOBS {
        sleep(Duration::from_millis(random.u64(2000..4000))).await;
        let queued = Instant::now();
        azure.state().queue("Default", &[], Duration::ZERO);
        eventually("the job", async || {
            (azure.state().count(Outcome::Succeeded) > job).then_some(()).ok_or_else(String::new)
        })
        .await;
        delays.push(kubelet.history().created[job].1 - queued);
    }
    delays.sort();
    let pods = kubelet.history().created.len();
    println!(
        "{JOBS} jobs, {pods} pods; from queue to pod: median {:.1?}, longest {:.1?}",
        delays[JOBS / 2],
        delays[JOBS - 1]
    );
    Ok(())
}
