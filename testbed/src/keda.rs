//! KEDA's own operator, for one namespace.
//!
//! It scales between no agent and one. Going further takes an autoscaler and KEDA's metrics server, which do not run.

use std::process::Command;

use crate::{ControlPlane, Process, Scratch, free_port, open_crd, program};

/// The kinds that KEDA watches and paddock does not write, each with its group and scope.
const OTHER_KINDS: [(&str, &str, &str); 4] = [
    ("ScaledJob", "keda.sh", "Namespaced"),
    ("ClusterTriggerAuthentication", "keda.sh", "Cluster"),
    ("CloudEventSource", "eventing.keda.sh", "Namespaced"),
    ("ClusterCloudEventSource", "eventing.keda.sh", "Cluster"),
];

pub struct Keda {
    process: Process,
    _scratch: Scratch,
}

impl Keda {
    /// Needs `keda-operator` on PATH.
    pub async fn start(plane: &ControlPlane, namespace: &str) -> Self {
        let definitions = OTHER_KINDS.map(|(kind, group, scope)| {
            let mut definition = open_crd(group, "v1alpha1", kind, &format!("{}s", kind.to_lowercase()));
            definition["spec"]["scope"] = scope.into();
            definition
        });
        plane.admin().apply_all(&definitions).await;

        let scratch = Scratch::default();
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).expect("a certificate");
        scratch.write("ca.crt", identity.cert.pem());
        scratch.write("tls.crt", identity.cert.pem());
        scratch.write("tls.key", identity.signing_key.serialize_pem());
        let mut command = Command::new(program("keda-operator"));
        command.env_clear().env("KUBECONFIG", plane.admin_kubeconfig());
        command
            .envs(["WATCH_NAMESPACE", "POD_NAMESPACE", "KEDA_CLUSTER_OBJECT_NAMESPACE"].map(|name| (name, namespace)));
        command.arg("--cert-dir").arg(scratch.path(""));
        for server in ["metrics", "health-probe", "metrics-service"] {
            command.arg(format!("--{server}-bind-address=127.0.0.1:{}", free_port()));
        }
        Self { process: Process::spawn(&mut command, &scratch.path("log")), _scratch: scratch }
    }

    pub fn log(&self) -> String {
        self.process.log()
    }
}

impl Drop for Keda {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- KEDA's log ---\n{}", self.process.log_tail());
        }
    }
}
