//! `make demo-kubefed`: two members, an application with an override, and a bad image that stops at the first wave.

use clap::Parser;
use serde_json::json;
use testbed::federation::{CLUSTER, Clusters, Federation, MEMBERS, SYSTEM, Scope};
use testbed::repository;

const APPLICATION: &str = "docs/examples/shop.yaml";
const BAD_RELEASE: &str = "docs/examples/bad-release.yaml";

/// Demonstrate KubeFed on three API servers on loopback
#[derive(Parser)]
struct Demo {
    /// Leave the clusters running until Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[tokio::main]
async fn main() {
    let demo = Demo::parse();
    println!(
        "Starting a host and two members, installing KubeFed, and joining the members. The kubelets are stand-ins."
    );
    let clusters = Clusters::start().await;
    let mut federation = Federation::on(&clusters, Scope::Cluster, json!({})).await;
    federation.namespace = "shop".into();
    let _kubelets = (federation.kubelet(0).await, federation.kubelet(1).await);
    for (cluster, region) in [("cluster1", "eu"), ("cluster2", "us")] {
        let status = json!({"status": {"region": region}});
        federation.host.patch(CLUSTER, &federation.system, &format!("{cluster}/status"), status).await;
    }

    kubectl(&federation, &format!("apply -f {APPLICATION}")).await;
    assert!(kubefedctl(&federation, "wait -n shop").await);
    kubefedctl(&federation, "status -n shop").await;

    println!("\nFrom now on, changes go to cluster1 first.");
    kubectl(&federation, &format!("-n {SYSTEM} label kubefedcluster cluster1 stage=canary")).await;
    kubectl(&federation, "-n shop annotate federateddeployment web kubefed.io/rollout-waves=stage=canary").await;
    assert!(kubefedctl(&federation, "rollout status deployment/web -n shop").await);

    println!("\nA release names an image that does not exist.");
    kubectl(&federation, &format!("-n shop patch federateddeployment web --type json --patch-file {BAD_RELEASE}"))
        .await;
    assert!(!kubefedctl(&federation, "rollout status deployment/web -n shop").await, "the rollout did not halt");
    show_images(&federation).await;

    assert!(kubefedctl(&federation, "rollout undo deployment/web -n shop").await);
    assert!(kubefedctl(&federation, "rollout status deployment/web -n shop").await);
    show_images(&federation).await;

    if demo.keep {
        println!("\nexport KUBECONFIG={}\nCtrl-C stops the clusters.", federation.kubeconfig.display());
        tokio::signal::ctrl_c().await.expect("Ctrl-C can be awaited");
    }
}

async fn show_images(federation: &Federation<'_>) {
    for member in MEMBERS {
        let columns = "custom-columns=IMAGE:..image,READY:.status.readyReplicas";
        kubectl(federation, &format!("--context {member} -n shop get deployment web -o {columns}")).await;
    }
}

/// Whether it succeeded.
async fn kubefedctl(federation: &Federation<'_>, line: &str) -> bool {
    println!("\n$ kubefedctl {line}");
    let output = federation.try_kubefedctl(&Vec::from_iter(line.split(' '))).await;
    print!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    output.status.success()
}

async fn kubectl(federation: &Federation<'_>, line: &str) {
    println!("\n$ kubectl {line}");
    let mut command = tokio::process::Command::new(testbed::program("kubectl"));
    command.current_dir(repository()).env("KUBECONFIG", &federation.kubeconfig).args(line.split(' '));
    command.env("KUBECACHEDIR", federation.kubeconfig.with_file_name("cache"));
    assert!(command.status().await.expect("kubectl runs").success(), "kubectl failed");
}
