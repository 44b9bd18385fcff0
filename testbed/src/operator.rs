//! The built `paddock` program, installed and run as its users would.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Once, OnceLock};

use serde_json::{Value, json};

use crate::fixtures::{fixture_if_present, note};
use crate::{ControlPlane, Process, Scratch, eventually, free_port, parse_yaml};

static OTHER_PROGRAMS: OnceLock<PathBuf> = OnceLock::new();

/// From now on `built` gives the programs in `folder`, such as those of an earlier release.
pub fn use_programs_in(folder: &Path) {
    OTHER_PROGRAMS.set(folder.to_owned()).expect("the programs are chosen once");
}

/// One of the workspace's programs, from the folder that this test or tool was built into.
pub fn built(name: &str) -> PathBuf {
    if let Some(folder) = OTHER_PROGRAMS.get() {
        return folder.join(name);
    }
    let own = std::env::current_exe().expect("this program has a path");
    let found = own.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built; run `make build`"))
}

/// What `paddock manifests` prints.
pub fn manifests(arguments: &[&str]) -> Vec<Value> {
    let output = Command::new(built("paddock")).arg("manifests").args(arguments).output().expect("paddock runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    parse_yaml(&String::from_utf8_lossy(&output.stdout))
}

/// KEDA's CRDs: the real ones of `release` where the fixtures are, else ones that take any content, with a note.
pub fn keda_crds(release: &str) -> Vec<Value> {
    static NOTED: Once = Once::new();
    let crd = |kind: &str| {
        let plural = format!("{}s", kind.to_lowercase());
        match fixture_if_present(&format!("keda/{release}/keda.sh_{plural}.yaml")) {
            Some(file) => parse_yaml(&std::fs::read_to_string(file).unwrap()).remove(0),
            None => {
                NOTED.call_once(|| note("there are no fixtures, so CRDs that take any content stand in for KEDA's"));
                open_crd("keda.sh", "v1alpha1", kind, &plural)
            }
        }
    };
    vec![crd("ScaledObject"), crd("TriggerAuthentication")]
}

/// A namespaced CRD that takes any content.
pub fn open_crd(group: &str, version: &str, kind: &str, plural: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
        },
    })
}

/// The control plane that most tests share, each in namespaces of its own. It has paddock's and KEDA's
/// CRDs and kube-controller-manager, and no operator: see `Tenant`.
pub fn shared_plane() -> &'static ControlPlane {
    static PLANE: OnceLock<ControlPlane> = OnceLock::new();
    PLANE.get_or_init(|| {
        block_on(async || {
            let plane = ControlPlane::start().await;
            let mut objects = manifests(&[]);
            objects.retain(|object| object["kind"] != "Deployment");
            plane.admin().apply_all(&[objects, keda_crds("latest")].concat()).await;
            plane.start_controller_manager(crate::USUAL_CONTROLLERS);
            plane
        })
    })
}

/// Runs `work` on a thread and runtime of its own, so that a static can be filled from inside an async test.
pub fn block_on<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work());
    std::thread::spawn(run).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// One test's own install: the shipped service account and roles, serving only `team`.
pub struct Tenant<'a> {
    pub plane: &'a ControlPlane,
    /// The operator's namespace, which holds the admin's policy.
    pub system: String,
    /// The namespace that it serves.
    pub team: String,
    pub kubeconfig: PathBuf,
}

impl<'a> Tenant<'a> {
    pub async fn new(plane: &'a ControlPlane) -> Self {
        Self::named(plane, &plane.admin().namespace("team").await).await
    }

    pub async fn named(plane: &'a ControlPlane, team: &str) -> Self {
        Self::install(plane, team, &format!("{team}-system"), &[]).await
    }

    /// `flags` are further ones for `paddock manifests`.
    pub async fn install(plane: &'a ControlPlane, team: &str, system: &str, flags: &[&str]) -> Self {
        let (api, team, system) = (plane.admin(), team.to_owned(), system.to_owned());
        api.ensure_namespace(&team).await;
        api.ensure_namespace(&system).await;
        let mut objects =
            manifests(&[&["--namespace", &system, "--watch-namespace", &team, "--only=operator"], flags].concat());
        objects.retain(|object| object["kind"] != "Deployment" && object["kind"] != "Service");
        api.apply_all(&objects).await;
        Self { plane, kubeconfig: plane.account_kubeconfig(&system, "paddock").await, system, team }
    }

    /// The name of the ClusterRole with its rights in `team`, and of the RoleBinding there.
    pub fn role(&self) -> String {
        format!("paddock:{}", self.system)
    }

    /// Starts `paddock run` with these further flags, and waits until it is ready.
    pub async fn run(&self, flags: &[&str]) -> Operator {
        let flags = [&["--namespace", &self.system], flags].concat();
        Operator::start(&self.kubeconfig, &flags, &[("WATCH_NAMESPACE", &self.team)]).await
    }

    /// The operator's writes so far, from the audit log.
    pub async fn writes(&self) -> Vec<crate::Request> {
        self.plane.writes_by(&self.system, "paddock").await
    }
}

/// A proxy that hangs up, so that a target which names a real organization never makes a test call it.
fn dead_end() -> &'static str {
    static URL: OnceLock<String> = OnceLock::new();
    URL.get_or_init(|| {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        std::thread::spawn(move || listener.incoming().for_each(drop));
        url
    })
}

/// A running `paddock run`. Dropping it is `kill -9`, and prints its log if the test is failing.
pub struct Operator {
    pub process: Process,
    command: Command,
    health: u16,
    metrics: u16,
    http: reqwest::Client,
    scratch: Scratch,
}

impl Operator {
    /// Waits until it is ready.
    pub async fn start(kubeconfig: &Path, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut operator = Self::spawn(kubeconfig, flags, variables);
        operator.ready().await;
        operator
    }

    pub fn spawn(kubeconfig: &Path, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        let (health, metrics, scratch) = (free_port(), free_port(), Scratch::default());
        // PADDOCK_OPERATOR selects another build, for example to show that a test fails without its fix.
        let mut command =
            Command::new(std::env::var_os("PADDOCK_OPERATOR").map_or_else(|| built("paddock"), PathBuf::from));
        let inherited = std::env::vars_os().filter(|(name, _): &(OsString, _)| name == "RUST_LOG" || name == "PATH");
        command.env_clear().envs(inherited).env("KUBECONFIG", kubeconfig);
        command
            .env("ALL_PROXY", dead_end())
            .env("NO_PROXY", "localhost,127.0.0.0/8,::1")
            .envs(variables.iter().copied());
        command.arg("run").args(flags).arg(format!("--health-probe-bind-address=127.0.0.1:{health}"));
        command.arg(format!("--metrics-bind-address=127.0.0.1:{metrics}"));
        crate::install_tls_provider();
        let http = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().expect("a client");
        Self { process: Process::spawn(&mut command, &scratch.path("log")), command, health, metrics, http, scratch }
    }

    pub async fn ready(&mut self) {
        eventually("the operator to be ready", async || {
            assert!(self.process.exit_status().is_none(), "the operator ended");
            self.probe("/readyz").await
        })
        .await;
    }

    /// Sends `kill -9`, and waits until the process has ended.
    pub async fn kill(&mut self) {
        if self.process.exit_status().is_none() {
            self.process.signal("KILL");
            eventually("the operator to end", async || self.process.exit_status().ok_or_else(String::new)).await;
        }
    }

    /// Sends `kill -9`, runs the same command again, and waits until it is ready.
    pub async fn restart(&mut self) {
        self.kill().await;
        self.process = Process::spawn(&mut self.command, &self.scratch.path("log"));
        self.ready().await;
    }

    /// The body of `/healthz` or `/readyz`, as an error unless the status is 200.
    pub async fn probe(&self, path: &str) -> Result<String, String> {
        self.fetch(self.health, path).await
    }

    pub async fn metrics(&self) -> String {
        self.fetch(self.metrics, "/metrics").await.unwrap()
    }

    /// Whether it is running and leads a controller.
    pub async fn leads(&self) -> bool {
        self.fetch(self.metrics, "/metrics").await.is_ok_and(|text| text.lines().any(|line| line == "paddock_leader 1"))
    }

    /// The sum of the series whose line starts with `prefix`.
    pub async fn metric(&self, prefix: &str) -> f64 {
        let text = self.metrics().await;
        text.lines()
            .filter(|line| line.starts_with(prefix))
            .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .sum()
    }

    /// Waits until each of its controllers has started, and has no reconcile queued, running or waiting for a retry.
    ///
    /// That covers all that was in the cluster when the process started. A later change may still be on its way
    /// through a watch, so first wait for a sign that the operator has seen it.
    pub async fn settled(&self) {
        eventually("the operator to settle", async || {
            let text = self.metrics().await;
            let gauges: Vec<_> = text.lines().filter(|line| line.starts_with("paddock_queue_unfinished{")).collect();
            let has_started = |queue| gauges.iter().any(|line| line.contains(&format!("controller=\"{queue}\"")));
            let is_settled = self.queues().all(has_started) && gauges.iter().all(|line| line.ends_with(" 0"));
            if is_settled { Ok(()) } else { Err(gauges.join(", ")) }
        })
        .await;
    }

    /// The work queues that its controllers always have.
    fn queues(&self) -> impl Iterator<Item = &str> {
        let mut flags = self.command.get_args().filter_map(|flag| flag.to_str());
        let controllers = flags.find_map(|flag| flag.strip_prefix("--controllers=")).unwrap_or("cdtarget,myapp");
        controllers.split(',').flat_map(|controller| match controller {
            "kubefed" => vec!["kubefed-clusters", "kubefed-types", "kubefed-sync"],
            "kubefed-operator" => vec![controller, "kubefed-webhook-installer"],
            _ => vec![controller],
        })
    }

    async fn fetch(&self, port: u16, path: &str) -> Result<String, String> {
        let reply =
            self.http.get(format!("http://127.0.0.1:{port}{path}")).send().await.map_err(|error| error.to_string())?;
        let (status, text) = (reply.status(), reply.text().await.map_err(|error| error.to_string())?);
        if status.is_success() { Ok(text) } else { Err(text) }
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the operator's log ---\n{}", self.process.log_tail());
        }
    }
}
