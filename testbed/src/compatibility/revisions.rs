//! The revisions of the Builtin scaler's pods. They decide when an agent is replaced, and `render` does not print them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::render::{Variant, cases};
use super::{AGENT_IMAGE, TOKEN, azure_at, create_secrets, data, text, write};
use crate::{Operator, Tenant, eventually, parse_yaml, shared_plane};

/// Where the inputs' `config.url` points.
const AZURE: &str = "127.77.0.1:8471";
/// The inputs whose names start with this give pods that an API server accepts.
const POD_INPUTS: &str = "pod-";

pub fn snapshot() -> PathBuf {
    data("render/builtin-revisions.txt")
}

/// Has the operator start one pod for each target, and gives a line for each: the revision and the target's name.
pub async fn observe() -> String {
    let tenant = Tenant::new(shared_plane()).await;
    let (api, azure) = (tenant.plane.admin(), azure_at(AZURE).await);
    create_secrets(&api, &tenant.team).await;
    let metadata = json!({"namespace": tenant.system, "name": "cdtarget-ports"});
    let policy = json!({"serverURLs": azure.url()});
    api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": policy})).await;
    let mut targets = targets();
    let pools: BTreeSet<_> = targets.iter().map(|it| text(&it["spec"]["config"]["poolName"]).trim()).collect();
    pools.into_iter().for_each(|pool| azure.state().add_pool(pool, TOKEN));
    for target in &mut targets {
        target["metadata"]["namespace"] = json!(tenant.team);
        target["spec"]["minReplicaCount"] = json!(1);
        api.create(target).await;
    }
    let variables = [("WATCH_NAMESPACE", tenant.team.as_str()), ("RELATED_IMAGE_AGENT", AGENT_IMAGE)];
    let _operator = Operator::start(&tenant.kubeconfig, &["--namespace", &tenant.system], &variables).await;

    eventually("a pod for each target", async || {
        let pods = api.list("v1/Pod", &tenant.team, "").await;
        let line = |target: &Value| {
            let name = text(&target["metadata"]["name"]);
            let pod = pods.iter().find(|pod| pod["metadata"]["ownerReferences"][0]["name"] == name);
            let pod = pod.ok_or_else(|| format!("none for {name}"))?;
            Ok(format!("{} {name}\n", text(&pod["metadata"]["annotations"]["paddock/revision"])))
        };
        targets.iter().map(line).collect()
    })
    .await
}

fn targets() -> Vec<Value> {
    let cases = cases().into_iter().filter(|it| it.variant == Variant::Builtin && it.input.starts_with(POD_INPUTS));
    cases.flat_map(|case| parse_yaml(&case.manifests())).filter(|object| object["kind"] == "CDTarget").collect()
}

pub async fn record() {
    write(&snapshot(), &observe().await);
}
