//! The files in `docs/examples`, applied as they are under the Pod Security level that each names.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::azure::{Azure, Outcome};
use testbed::dns::{Answer, DnsServer};
use testbed::kubelet::Kubelet;
use testbed::{Api, ControlPlane, Operator, condition, eventually, manifests, parse_yaml, repository};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const LEVELS: [&str; 3] = ["restricted", "baseline", "privileged"];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(text)
}

/// The objects of each recipe, with its namespace first.
fn recipes(azure: &Azure) -> Vec<Vec<Value>> {
    let folder = repository().join("docs/examples");
    let index = std::fs::read_to_string(folder.join("README.md")).unwrap();
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let read = |name: String| {
        let file = std::fs::read_to_string(folder.join(&name)).unwrap();
        let objects = parse_yaml(&file.replace("https://dev.azure.com/example", &azure.url()));
        let level = text(&objects[0]["metadata"]["labels"][ENFORCE]);
        assert!(index.contains(&format!("({name}) | `{level}`")), "the index does not give {name} the level {level}");
        objects
    };
    names.filter(|name| !["README.md", "shop.yaml", "bad-release.yaml"].contains(&name.as_str())).map(read).collect()
}

/// What a recipe takes for granted: the pool and its token, and whatever the target is to reach.
async fn provide_for(target: &Value, api: &Api, azure: &Azure, dns: &DnsServer) {
    let (spec, pool) = (&target["spec"], text(&target["spec"]["config"]["poolName"]));
    if !azure.state().pools.iter().any(|known| known == pool) {
        azure.state().add_pool(pool, "token");
    }
    let metadata = json!({"name": spec["tokenRef"], "namespace": target["metadata"]["namespace"]});
    api.apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"AZP_TOKEN": "token"}}),
    )
    .await;
    texts(&spec["hosts"]).for_each(|host| dns.set(host, Answer::Addresses("10.20.0.40")));
    for service in texts(&spec["services"]) {
        let [namespace, name, port] = service.split(['/', ':']).collect::<Vec<_>>()[..] else { panic!("{service}") };
        let ports = json!([{"name": "https", "port": port.parse::<u16>().unwrap()}]);
        let metadata = json!({"name": name, "namespace": namespace, "labels": {"kubernetes.io/service-name": name}});
        api.ensure_namespace(namespace).await;
        api.apply(&match name {
            "kubernetes" => json!({
                "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata,
                "addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"]}], "ports": ports,
            }),
            _ => json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": {"app": name}, "ports": ports}}),
        })
        .await;
    }
}

/// Queues a job that demands all of the target's capabilities, and waits until a pod of that target runs it.
async fn run_a_job(target: &Value, azure: &Azure) {
    let (name, spec) = (text(&target["metadata"]["name"]), &target["spec"]);
    let demands: Vec<_> = spec["capabilities"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect();
    // Just after its start, a target does not yet know what the others in its pool can do.
    azure.wait_for_polls(text(&spec["config"]["poolName"]), 2).await;
    let job = eventually("the placeholder", async || {
        let mut state = azure.state();
        let job = state.queue(text(&spec["config"]["poolName"]), &demands, Duration::MAX);
        Some(job).filter(|job| state.job(*job).outcome != Some(Outcome::Unmatched)).ok_or_else(String::new)
    })
    .await;
    let (_, agent) = eventually(name, async || azure.state().job(job).agent.clone().ok_or_else(String::new)).await;
    assert!(agent.starts_with(name), "{agent} took the job of {name}");
}

async fn assert_needs_its_level(namespace: &Value, api: &Api) {
    let (name, level) = (text(&namespace["metadata"]["name"]), text(&namespace["metadata"]["labels"][ENFORCE]));
    let Some([stricter, _]) = LEVELS.array_windows().find(|[_, looser]| *looser == level) else { return };
    api.patch("v1/Namespace", "", name, json!({"metadata": {"labels": {ENFORCE: stricter}}})).await;
    let spec = api.list("v1/Pod", name, "").await.remove(0)["spec"].take();
    let copy = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "copy-", "namespace": name}, "spec": spec});
    let path = format!("{}?dryRun=All", Api::path("v1/Pod", name, ""));
    let refusal = eventually(&format!("{stricter} to refuse the pods in {name}"), async || {
        api.call(http::Method::POST, &path, Some(("application/json", &copy))).await.err().ok_or_else(String::new)
    })
    .await;
    assert!(refusal.message.contains("violates PodSecurity"), "{refusal:?}");
}

#[tokio::test]
async fn each_recipe_runs_under_the_level_that_it_names_and_under_no_stricter_one() {
    let (plane, azure, dns) = (ControlPlane::start().await, Azure::start().await.unwrap(), DnsServer::start().await);
    let (api, recipes, mut install) = (plane.admin(), recipes(&azure), manifests(&[]));
    install.retain(|object| object["kind"] != "Deployment");
    let metadata = json!({"name": "cdtarget-ports", "namespace": "paddock-system"});
    install.push(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"serverURLs": azure.url()}}),
    );
    api.apply_all(&install).await;
    plane.start_controller_manager("serviceaccount");
    for object in recipes.iter().flatten() {
        if object["kind"] == "CDTarget" {
            provide_for(object, &api, &azure, &dns).await;
        }
        api.apply(object).await;
    }
    let _kubelet = Kubelet::with_agents(plane.kube_client().await, None, &azure);
    let kubeconfig = plane.account_kubeconfig("paddock-system", "paddock").await;
    let flags = ["--namespace=paddock-system", "--dns-server", &dns.address.to_string()];
    let _operator = Operator::start(&kubeconfig, &flags, &[]).await;

    let run = async |recipe: &Vec<Value>| {
        let resources: Vec<_> = recipe.iter().filter(|it| ["CDTarget", "MyApp"].contains(&text(&it["kind"]))).collect();
        for resource in &resources {
            let (kind, metadata) =
                (format!("{}/{}", text(&resource["apiVersion"]), text(&resource["kind"])), &resource["metadata"]);
            let is_ready = |live: &Value| condition(live, "Ready")["status"] == "True";
            api.wait(&kind, text(&metadata["namespace"]), text(&metadata["name"]), is_ready).await;
        }
        for target in resources.iter().filter(|resource| resource["kind"] == "CDTarget") {
            run_a_job(target, &azure).await;
        }
        assert_needs_its_level(&recipe[0], &api).await;
        resources.len()
    };
    let counts = futures::future::join_all(recipes.iter().map(run)).await;
    assert!(counts.len() >= 8 && !counts.contains(&0), "{counts:?}");
}
