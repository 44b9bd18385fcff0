//! `make demo-kubefed`: two members, an application with an override, and the status table.

use clap::Parser;
use serde_json::json;
use testbed::federation::{CLUSTER, Clusters, Federation, Scope};
use testbed::repository;

const APPLICATION: &str = "docs/examples/shop.yaml";

/// Show KubeFed at work on three API servers on loopback
#[derive(Parser)]
struct Demo {
    /// Leave the clusters running until Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[tokio::main]
async fn main() {
    let demo = Demo::parse();
    println!("Starting a host and two members, installing KubeFed, and joining the members. No pods will run.");
    let clusters = Clusters::start().await;
    let mut federation = Federation::on(&clusters, Scope::Cluster, json!({})).await;
    federation.namespace = "shop".into();
    for (cluster, region) in [("cluster1", "eu"), ("cluster2", "us")] {
        let status = json!({"status": {"region": region}});
        federation.host.patch(CLUSTER, &federation.system, &format!("{cluster}/status"), status).await;
    }

    kubectl(&federation, &["apply", "-f", APPLICATION]).await;
    for (kind, name) in [("Namespace", "shop"), ("Deployment", "web"), ("Service", "web")] {
        federation.propagated(kind, name).await;
    }
    for member in ["cluster1", "cluster2"] {
        let columns = "custom-columns=NAME:.metadata.name,REPLICAS:.spec.replicas";
        kubectl(&federation, &["--context", member, "-n", "shop", "get", "deployments", "-o", columns]).await;
    }
    print!("\n$ kubefedctl status -n shop\n{}", federation.kubefedctl(&["status", "-n", "shop"]).await);

    if demo.keep {
        println!("\nexport KUBECONFIG={}\nCtrl-C stops the clusters.", federation.kubeconfig.display());
        tokio::signal::ctrl_c().await.expect("Ctrl-C can be awaited");
    }
}

async fn kubectl(federation: &Federation<'_>, arguments: &[&str]) {
    println!("\n$ kubectl {}", arguments.join(" "));
    let mut command = tokio::process::Command::new(testbed::program("kubectl"));
    command.current_dir(repository()).env("KUBECONFIG", &federation.kubeconfig).args(arguments);
    command.env("KUBECACHEDIR", federation.kubeconfig.with_file_name("cache"));
    assert!(command.status().await.expect("kubectl runs").success(), "kubectl failed");
}
