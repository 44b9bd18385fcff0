//! A real etcd and kube-apiserver on loopback, with RBAC, and kube-controller-manager on request.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Mutex;

use base64::Engine;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::etcd::{Durability, Etcd};
use crate::{Api, Process, Scratch, eventually, free_port, program};

/// Those of kube-controller-manager's controllers that work without nodes.
pub const USUAL_CONTROLLERS: &str = "clusterrole-aggregation,deployment,disruption,garbagecollector,namespace,\
                                     pvc-protection,replicaset,resourcequota,serviceaccount,serviceaccount-token";

pub struct ControlPlane {
    /// `https://127.0.0.1:PORT`.
    pub server: String,
    pub ca_pem: String,
    pub admin_token: String,
    extra_flags: Vec<String>,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    pub etcd: Etcd,
    // Declared last, so that it is dropped after the processes.
    pub scratch: Scratch,
}

impl ControlPlane {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// `extra_flags` go to kube-apiserver.
    pub async fn start_with(extra_flags: &[&str]) -> Self {
        Self::launch(extra_flags, Durability::Fast).await
    }

    /// Like `start_with`, with an etcd that can be backed up.
    pub async fn start_restorable(extra_flags: &[&str]) -> Self {
        Self::launch(extra_flags, Durability::Synced).await
    }

    async fn launch(extra_flags: &[&str], durability: Durability) -> Self {
        let scratch = Scratch::default();
        let ca_pem = write_keys(&scratch).expect("keys can be made");
        let admin_token: String = std::iter::repeat_with(fastrand::alphanumeric).take(32).collect();
        scratch.write("tokens.csv", format!("{admin_token},admin,admin,system:masters\n"));
        crate::audit::write_policies(&scratch);
        let etcd = Etcd::start(&scratch, durability);
        let plane = Self {
            server: format!("https://127.0.0.1:{}", free_port()),
            ca_pem,
            admin_token,
            etcd,
            extra_flags: extra_flags.iter().map(|flag| flag.to_string()).collect(),
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            scratch,
        };
        plane.scratch.write("admin.kubeconfig", plane.kubeconfig_for(&plane.admin_token).to_string());
        plane.start_api_server().await;
        plane
    }

    /// Starts the API server, or starts it again on the same port and data.
    pub async fn start_api_server(&self) {
        let mut command = Command::new(program("kube-apiserver"));
        command.current_dir(self.scratch.path("")).args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            &format!("--secure-port={}", self.server.rsplit(':').next().unwrap()),
            &format!("--etcd-servers={}", self.etcd.url),
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--audit-policy-file=audit.yaml",
            "--audit-log-path=audit.log",
            "--audit-log-maxsize=10000",
        ]);
        if has_size_based_cost_gate() {
            // With etcd 3.4 it makes the server slow to start.
            command.arg("--feature-gates=SizeBasedListCostEstimate=false");
        }
        self.stop_api_server();
        let process = Process::spawn(command.args(&self.extra_flags), &self.scratch.path("apiserver.log"));
        *self.api_server.lock().unwrap() = Some(process);
        let api = self.admin();
        eventually("kube-apiserver", async || {
            if let Some(process) = self.api_server.lock().unwrap().as_mut() {
                assert!(process.exit_status().is_none(), "kube-apiserver ended:\n{}", process.log_tail());
            }
            api.call(reqwest::Method::GET, "/readyz", None).await.map_err(|refusal| refusal.message)
        })
        .await;
    }

    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    /// `STOP` makes it accept connections and never answer, until `CONT`.
    pub fn signal_api_server(&self, signal: &str) {
        self.api_server.lock().unwrap().as_ref().expect("it is running").signal(signal);
    }

    /// Install CRDs first: the garbage collector learns of later ones only every 30 s.
    pub fn start_controller_manager(&self, controllers: &str) {
        let mut command = Command::new(program("kube-controller-manager"));
        command.current_dir(self.scratch.path("")).arg(format!("--controllers={controllers}")).args([
            "--kubeconfig=admin.kubeconfig",
            "--service-account-private-key-file=accounts.key",
            "--root-ca-file=ca.crt",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
        ]);
        *self.controller_manager.lock().unwrap() =
            Some(Process::spawn(&mut command, &self.scratch.path("controllers.log")));
    }

    /// An admin client, for setup and assertions. Each call returns a new client, since connections belong to one Tokio
    /// runtime.
    pub fn admin(&self) -> Api {
        self.api_with(&self.admin_token)
    }

    pub fn api_with(&self, token: &str) -> Api {
        Api::new(&self.server, &self.ca_pem, token)
    }

    /// Like `admin`, as a kube client.
    pub async fn kube_client(&self) -> kube::Client {
        let file = kube::config::Kubeconfig::read_from(self.admin_kubeconfig()).unwrap();
        kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap().try_into().unwrap()
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.scratch.path("admin.kubeconfig")
    }

    pub fn kubeconfig_for(&self, token: &str) -> Value {
        let ca = base64::engine::general_purpose::STANDARD.encode(&self.ca_pem);
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "testbed",
            "clusters": [{"name": "testbed", "cluster": {"server": self.server, "certificate-authority-data": ca}}],
            "users": [{"name": "testbed", "user": {"token": token}}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
        })
    }

    /// A kubeconfig file that acts as this service account.
    pub async fn account_kubeconfig(&self, namespace: &str, account: &str) -> PathBuf {
        let config = self.kubeconfig_for(&self.admin().token(namespace, account).await);
        self.scratch.write(&format!("{namespace}-{account}-{:x}.kubeconfig", fastrand::u32(..)), config.to_string())
    }

    /// Runs kubectl as the admin.
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(program("kubectl"));
        command.env("KUBECONFIG", self.admin_kubeconfig()).env("KUBECACHEDIR", self.scratch.path("kubectl"));
        command.args(arguments).output().expect("kubectl runs")
    }
}

fn has_size_based_cost_gate() -> bool {
    static KNOWN: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    *KNOWN.get_or_init(|| {
        let help = Command::new(program("kube-apiserver")).arg("--help").output().expect("kube-apiserver runs");
        String::from_utf8_lossy(&help.stdout).contains("SizeBasedListCostEstimate")
    })
}

/// Returns the CA's certificate.
fn write_keys(scratch: &Scratch) -> Result<String, rcgen::Error> {
    // Go has fast code for this curve, and the API server signs or verifies with it at each connection.
    let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "testbed");
    let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;
    let (server, accounts) = (new_key()?, new_key()?);
    let names = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    scratch.write("server.crt", names.signed_by(&server, &authority)?.pem());
    scratch.write("server.key", server.serialize_pem());
    scratch.write("accounts.key", accounts.serialize_pem());
    scratch.write("accounts.pub", accounts.public_key_pem());
    scratch.write("ca.crt", authority.pem());
    Ok(authority.pem())
}
