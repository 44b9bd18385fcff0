//! A control plane with paddock on it, and a shell whose commands are shown.

use std::process::Command;

use serde_json::json;
use testbed::azure::Azure;
use testbed::kubelet::Kubelet;
use testbed::{Api, ControlPlane, Operator, USUAL_CONTROLLERS, built, manifests, program, repository};

/// As in the sample.
pub const POOL: &str = "shop-deployments";
pub const TOKEN: &str = "demo-token";

pub struct Stage {
    pub azure: Azure,
    pub api: Api,
    pub operator: Operator,
    _kubelet: Kubelet,
    pub plane: ControlPlane,
}

impl Stage {
    pub async fn set() -> Self {
        println!("# Starting etcd and kube-apiserver on loopback, and paddock as its own service account.");
        println!("# Stand-ins play the kubelet and Azure DevOps, and nothing enforces the policies.");
        let plane = ControlPlane::start().await;
        let api = plane.admin();
        api.apply_all(&manifests(&[])).await;
        plane.start_controller_manager(USUAL_CONTROLLERS);
        let azure = Azure::start().await.expect("a free port");
        azure.state().add_pool(POOL, TOKEN);
        let metadata = json!({"namespace": "paddock-system", "name": "cdtarget-ports"});
        let data = json!({"ports": "443, 22, 5986", "serverURLs": azure.url()});
        api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await;
        let kubeconfig = plane.account_kubeconfig("paddock-system", "paddock").await;
        let operator = Operator::start(&kubeconfig, &["--namespace=paddock-system"], &[]).await;
        let _kubelet = Kubelet::with_agents(plane.kube_client().await, Some("default"), &azure);
        Self { azure, api, operator, _kubelet, plane }
    }

    pub fn say(&self, text: &str) {
        println!("\n# {text}");
    }

    /// Shows a command and runs it. Any other exit code ends the demo.
    pub fn run(&self, line: &str, expected: i32) {
        println!("$ {line}");
        let folders = [built("paddock"), program("kubectl")].map(|file| file.parent().unwrap().to_owned());
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(repository()).env("PATH", path);
        shell.env("KUBECONFIG", self.plane.admin_kubeconfig()).env("KUBECACHEDIR", self.plane.scratch.path("kubectl"));
        assert_eq!(shell.status().unwrap().code(), Some(expected), "{line}");
    }

    pub fn paddock_version(&self) -> String {
        let output = Command::new(built("paddock")).arg("--version").output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().trim_start_matches("paddock ").to_owned()
    }
}
