//! A job's download is refused, its team sees why, and opens it.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::gateway::{CompanyProxy, Replica, Web};
use testbed::kubelet::Kubelet;
use testbed::{Api, condition, eventually, free_port};
use tokio::net::{TcpListener, TcpStream};

use crate::TARGET;
use crate::stage::{POOL, Stage};

const REPORT: &str = "cnad.gofound.nl/v1alpha1/ConnectionReport";
const HOST: &str = "builds.blob.core.windows.net";

pub async fn show(stage: &Stage) {
    stage.say("The admin turns the gateway on, and lets teams use two presets.");
    let _kubelet = Kubelet::in_namespace(stage.plane.kube_client().await, "paddock-system");
    let patch = json!({"data": {"hostPolicy": "gateway", "allowedPresets": "azure-artifacts, github"}});
    stage.run(&format!("kubectl patch configmap cdtarget-ports -n paddock-system -p '{patch}'"), 0);
    stage
        .api
        .wait("apps/v1/Deployment", "paddock-system", "paddock-gateway", |it| it["status"]["readyReplicas"] == 2)
        .await;
    stage.run("kubectl get deployment,service paddock-gateway -n paddock-system", 0);
    // Wait until the agents from before the gateway are replaced, so that none of them gets the job.
    agent(stage, |_| true).await;
    stage
        .api
        .wait(TARGET, "default", "shop", |it| condition(it, "DnsOpen").is_null() && it["status"]["agents"]["idle"] == 1)
        .await;

    stage.say("A job starts. Here its pod, the real gateway and a stand-in for the internet all run on loopback, so");
    println!("# curl is told what the gateway's name server would tell it.");
    stage.azure.state().queue(POOL, &[], Duration::from_secs(600));
    let pod = agent(stage, |pod| pod["metadata"]["annotations"]["paddock/job"].is_string()).await;
    let (path, status) = (Api::path("v1/Pod", "default", &pod) + "/status", json!({"status": {"podIP": "127.0.0.1"}}));
    stage.api.call(reqwest::Method::PATCH, &path, Some(("application/merge-patch+json", &status))).await.unwrap();

    // The gateway never dials a loopback address for an agent, so the stand-in is reached through a company proxy.
    let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (mut web, site, proxy, dns) =
        (Web::new(&[HOST]), bind().await, bind().await, testbed::dns::DnsServer::start().await);
    let (site_address, proxy_address, door) =
        (site.local_addr().unwrap(), proxy.local_addr().unwrap().to_string(), free_port());
    web.serve_tls(site);
    let _proxy = CompanyProxy::start(proxy, move |_| async move { TcpStream::connect(site_address).await.ok() });
    let flags = format!(
        "--namespace=paddock-system --advertise-address=127.0.0.1 --dns-server={} --tls-bind-address=127.0.0.1:{door} \
         --dns-bind-address=0 --http-bind-address=0 --connect-bind-address=0",
        dns.address
    );
    let (flags, variables) =
        (&flags.split(' ').map(String::from).collect::<Vec<_>>(), &[("PROXY_URL", proxy_address.as_str())]);
    let kubeconfig = &stage.plane.account_kubeconfig("paddock-system", "paddock-gateway").await;
    let gateway = Replica { network: None, kubeconfig, flags, variables }.start().await;
    let download = format!(
        "curl -sS --noproxy '*' --connect-to ::127.0.0.1:{door} --cacert {} https://{HOST}/hello",
        web.ca_file.display()
    );
    stage.run(&download, 35);

    stage.say("The team sees what was refused, and what would open it.");
    stage.api.wait(REPORT, "default", "shop", |_| true).await;
    stage.run("paddock connections shop", 0);
    stage.run("paddock suggest shop", 0);
    stage.run("paddock suggest shop | kubectl patch cdtarget shop --type merge --patch-file /dev/stdin", 0);
    stage
        .api
        .wait(TARGET, "default", "shop", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
        .await;

    stage.say("The same job tries again. The gateway's log has both connections.");
    stage.run(&format!("{download} --retry 5 --retry-all-errors"), 0);
    gateway.logged(json!({"verdict": "allowed", "pod": pod})).await;
    gateway.connections().iter().for_each(|line| println!("{line}"));
}

/// The name of a pod that has the gateway as its name server, and passes `holds`.
async fn agent(stage: &Stage, holds: impl Fn(&Value) -> bool) -> String {
    eventually("an agent", async || {
        let pods = stage.api.list("v1/Pod", "default", "paddock/cdtarget=shop").await;
        let found = pods.iter().find(|pod| pod["spec"]["dnsPolicy"] == "None" && holds(pod));
        found.and_then(|pod| pod["metadata"]["name"].as_str()).map(String::from).ok_or_else(String::new)
    })
    .await
}
