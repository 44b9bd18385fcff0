//! The sample FederatedCDTarget: one pool's agents in two clusters, each under its own admin's policy.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::azure::{Azure, Outcome};
use testbed::federation::{Federation, MEMBERS, Scope, on};
use testbed::kubelet::Kubelet;
use testbed::{Operator, eventually, manifests, parse_yaml};

use crate::cdtarget::{POLICY, TARGET, openings};

const SAMPLE: &str = include_str!("../../manifests/paddock-kubefed/samples/federatedcdtarget.yaml");
const POOL: &str = "shop-deployments";

/// Installs paddock in a member as its admin would, with that admin's `policy`.
async fn install(federation: &Federation<'_>, member: usize, policy: Value) -> Operator {
    let (plane, team) = (&federation.clusters.members[member], federation.namespace.as_str());
    let system = format!("{team}-system");
    let mut objects = manifests(&["--namespace", &system, "--watch-namespace", team]);
    objects.retain(|object| object["kind"] != "Deployment");
    let metadata = json!({"namespace": system, "name": "cdtarget-ports"});
    objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": policy}));
    plane.admin().apply_all(&objects).await;
    let flags = ["--controllers=cdtarget", "--namespace", &system, "--watch-namespace", team];
    Operator::start(&plane.account_kubeconfig(&system, "paddock").await, &flags, &[]).await
}

#[tokio::test]
async fn each_site_runs_its_own_jobs_behind_its_own_admins_fence() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (namespace, azure) = (federation.namespace.as_str(), Azure::start().await.unwrap());
    azure.state().add_pool(POOL, "token");
    let _operators = tokio::join!(
        install(&federation, 0, json!({"ports": "443/tcp", "serverURLs": azure.url(), "deniedCIDRs": "10.20.8.0/24"})),
        install(&federation, 1, json!({"ports": "22/tcp", "serverURLs": azure.url()})),
    );
    let mut kubelets = Vec::new();
    for plane in &federation.clusters.members {
        kubelets.push(Kubelet::with_agents(plane.kube_client().await, Some(namespace), &azure));
    }

    federation.host.apply_all(&manifests(&["--only", "crds"])).await;
    let enable =
        async || Some(federation.try_kubefedctl(&["enable", "cdtargets"]).await).filter(|it| it.status.success());
    eventually("the host's discovery to list the kind", async || enable().await.ok_or_else(String::new)).await;
    let token = json!({"template": {"data": {"AZP_TOKEN": "dG9rZW4="}}, "placement": on(&MEMBERS)});
    federation.federate("Secret", "shop-token", token).await;
    federation.propagated("Secret", "shop-token").await;
    let sample = SAMPLE.replace(": east\n", ": cluster1\n").replace(": west\n", ": cluster2\n");
    let sample = sample.replace("https://dev.azure.com/example", &azure.url());
    federation.federate("CDTarget", "shop", parse_yaml(&sample)[0]["spec"].take()).await;
    federation.propagated("CDTarget", "shop").await;

    for (member, expected) in federation.members.iter().zip(["10.20.0.11/32 on 443/TCP", "10.30.0.11/32 on 22/TCP"]) {
        member.wait(POLICY, namespace, "shop", |policy| openings(policy) == [expected]).await;
    }
    let until = async |what, holds: fn(&testbed::azure::State) -> bool| {
        eventually(what, async || holds(&azure.state()).then_some(()).ok_or_else(String::new)).await;
    };
    until("a placeholder of each site", |state| state.agents.len() == 2).await;
    azure.state().queue(POOL, &["SITE -equals west"], Duration::ZERO);
    until("the job to be done", |state| state.count(Outcome::Succeeded) == 1).await;
    assert_eq!(kubelets.iter().map(|kubelet| kubelet.history().created.len()).collect::<Vec<_>>(), [0, 1]);

    // Leaving one site takes only that site's registrations along.
    let in_west = federation.members[1].get(TARGET, namespace, "shop").await.unwrap();
    let placement = json!({"spec": {"placement": on(&["cluster2"])}});
    federation.host.patch(&testbed::federation::federated("CDTarget"), namespace, "shop", placement).await;
    federation.members[0].wait_gone(TARGET, namespace, "shop").await;
    until("only the west's placeholder", |state| {
        state.agents.values().map(|agent| agent.capabilities.get("SITE").map(String::as_str)).eq([Some("west")])
    })
    .await;
    let still = federation.members[1].get(TARGET, namespace, "shop").await.unwrap();
    assert_eq!(still["metadata"]["generation"], in_west["metadata"]["generation"]);
}
