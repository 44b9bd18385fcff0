//! The operator runs the gateway, and points agents at it.

use http::Method;
use serde_json::{Value, json};
use testbed::kubelet::Kubelet;
use testbed::{Api, Network, shared_plane};

use super::{GATEWAY, policy};
use crate::cdtarget::{DEPLOYMENT, POLICY, TARGET, TEAM_POLICY, Team, message, openings};

const NAME: &str = "paddock-gateway";
const KINDS: [&str; 4] = [DEPLOYMENT, "v1/Service", "policy/v1/PodDisruptionBudget", POLICY];

fn name_server(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["dnsConfig"]["nameservers"][0]
}

fn opens(policy: &Value, port: &str) -> bool {
    openings(policy).iter().any(|rule| rule.contains(port))
}

#[tokio::test]
async fn the_gateway_runs_only_while_it_is_asked_for_and_no_agent_loses_its_name_server() {
    let (team, mut operator) = Team::running_under(json!({})).await;
    let (api, system) = (&team.api, &team.tenant.system);
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    api.patch("v1/Namespace", "", system, restricted).await;
    let searches = json!({"searches": ["corp.example.net"]});
    team.apply("shop", json!({"minReplicaCount": 1, "dnsConfig": searches}), "Reconciled").await;
    let first_agent = async || api.list("v1/Pod", &team.name, "").await.pop().ok_or_else(String::new);
    testbed::eventually("an agent", first_agent).await;
    operator.settled().await;
    assert_eq!(api.get("v1/Service", system, NAME).await, None);

    // One team's policy asks for it. The agent from before keeps the cluster's DNS for as long as it runs.
    api.apply(&team.team_policy("gateway", json!({"hostPolicy": "gateway"}))).await;
    let target = team.wait(TARGET, "shop", |target| message(target, "Ready").contains("has no ready replica")).await;
    assert!(message(&target, "DnsOpen").contains("agents that started before the gateway"));
    let pool = team.get(POLICY, "shop-pool").await;
    assert!(opens(&pool, "kube-system on 53/") && opens(&pool, &format!("{system} on 3128/TCP,5353/TCP")), "{pool}");
    let address = api.wait("v1/Service", system, NAME, |_| true).await["spec"]["clusterIP"].clone();
    let agents = team.wait(DEPLOYMENT, "shop", |deployment| *name_server(deployment) == address).await;
    let pod = &agents["spec"]["template"]["spec"];
    let domains =
        [&format!("{}.svc.cluster.local", team.name), "svc.cluster.local", "cluster.local", "corp.example.net"];
    assert_eq!((&pod["dnsPolicy"], &pod["dnsConfig"]["searches"]), (&json!("None"), &json!(domains)));
    assert_eq!(pod["initContainers"][0]["name"], "wait-for-fence");

    // Its pods pass Pod Security, or none would become ready.
    let client = shared_plane().kube_client().await;
    let _kubelets = [Kubelet::in_namespace(client.clone(), system), Kubelet::in_namespace(client, &team.name)];
    let gateway = api.wait(DEPLOYMENT, system, NAME, |it| it["status"]["readyReplicas"] == 2).await;
    assert!(
        gateway["spec"]["template"]["spec"]["containers"][0]["args"].to_string().contains(address.as_str().unwrap())
    );
    api.wait(KINDS[2], system, NAME, |budget| budget["status"]["disruptionsAllowed"] == 1).await;
    team.wait(POLICY, "shop-pool", |pool| !opens(pool, ",53/") && !opens(pool, " 53/")).await;
    team.wait(TARGET, "shop", |it| {
        message(it, "DnsOpen").is_empty() && testbed::condition(it, "Ready")["status"] == "True"
    })
    .await;
    let account = shared_plane().api_with(&api.token(system, NAME).await);
    for namespace in [system, &team.name] {
        assert_eq!(
            account.call(Method::GET, &Api::path("v1/Secret", namespace, ""), None).await.unwrap_err().code,
            403
        );
    }

    // The admin may add replicas, and a restart of the operator changes nothing.
    api.patch(DEPLOYMENT, system, NAME, json!({"spec": {"replicas": 3}})).await;
    api.wait(DEPLOYMENT, system, NAME, |it| it["status"]["readyReplicas"] == 3).await;
    let to_the_gateway = async || team.tenant.writes().await.iter().filter(|write| write.name == NAME).count();
    operator.settled().await;
    let before = to_the_gateway().await;
    operator.restart().await;
    operator.settled().await;
    assert_eq!(to_the_gateway().await, before);
    api.patch(DEPLOYMENT, system, NAME, json!({"spec": {"replicas": 0}})).await;
    api.wait(DEPLOYMENT, system, NAME, |it| it["spec"]["replicas"] == 2).await;

    api.delete("v1/Service", system, NAME).await;
    let moved = api.wait("v1/Service", system, NAME, |it| it["spec"]["clusterIP"] != address).await;
    team.wait(DEPLOYMENT, "shop", |deployment| *name_server(deployment) == moved["spec"]["clusterIP"]).await;

    // It stays for an agent that still uses it.
    let metadata = json!({"labels": {"paddock/cdtarget": "shop"}, "annotations": {"paddock/gateway": address}});
    let spec = json!({"containers": [{"name": "agent", "image": "agent"}]});
    api.create(&team.object("v1/Pod", "long-job", json!({"metadata": metadata, "spec": spec}))).await;
    api.delete(TEAM_POLICY, "", &team.admins_name("gateway")).await;
    team.wait(DEPLOYMENT, "shop", |deployment| name_server(deployment).is_null()).await;
    let pool = team.wait(POLICY, "shop-pool", |pool| opens(pool, "kube-system on 53/")).await;
    assert!(opens(&pool, "3128/TCP") && pool["metadata"]["annotations"]["paddock/gateway-rules"].is_null());
    assert!(api.get(DEPLOYMENT, system, NAME).await.is_some());
    api.delete("v1/Pod", &team.name, "long-job").await;
    for kind in KINDS {
        api.wait_gone(kind, system, NAME).await;
    }
}

#[tokio::test]
async fn a_new_pod_waits_until_the_port_that_its_policies_close_is_closed() {
    let Some(network) = Network::new() else { return testbed::skip("the right to make a user namespace") };
    let scratch = testbed::Scratch::default();
    let metadata = json!({"name": "cdtarget-ports"});
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": policy(json!({}))});
    let policy = scratch.write("policy.json", config_map.to_string());
    let sample = testbed::repository().join("manifests/paddock/samples/cdtarget.yaml");
    let arguments = ["render", "-f", sample.to_str().unwrap(), "--policy", policy.to_str().unwrap()];
    let objects = testbed::parse_yaml(&crate::cdtarget::commands::paddock(&policy, &arguments).1);
    let command = &objects.last().unwrap()["spec"]["initContainers"][0]["command"];
    let command: Vec<String> = serde_json::from_value(command.clone()).unwrap();
    let [_, _, script, name, _, open, closed, _] = &command[..] else { panic!("{command:?}") };
    let wait = |seconds: &str| {
        let mut command = tokio::process::Command::from(network.command("bash"));
        command.args(["-c", script, name, &GATEWAY.to_string(), open, closed, seconds]).output()
    };
    let gives_up = async |cause: &str| {
        let output = wait("2").await.unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    };
    network.add_address(GATEWAY);
    gives_up("cannot be reached").await;
    let [_door, unfenced] = [open, closed].map(|port| network.listen((GATEWAY, port.parse().unwrap())));
    gives_up("enforces no NetworkPolicy").await;

    while futures::FutureExt::now_or_never(unfenced.accept()).is_some() {}
    let enforce = async move { drop(unfenced.accept().await) };
    assert!(tokio::join!(wait("100"), enforce).0.unwrap().status.success());
}
