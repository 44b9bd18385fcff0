//! A federation of real API servers, installed as its users would: the operator from the shipped manifests, the
//! control plane from a KubeFed, and the members with `kubefedctl join`. Each program runs as its shipped account.

mod relay;

use std::path::PathBuf;
use std::process::Output;
use std::sync::OnceLock;

pub use relay::{Line, Relay};
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

use crate::kubelet::Kubelet;
use crate::{Api, ControlPlane, Operator, Request, Scratch, USUAL_CONTROLLERS, block_on, built, condition, manifests};

pub const KUBEFED: &str = "operator.kubefed.io/v1alpha1/KubeFed";
pub const CONFIG: &str = "core.kubefed.io/v1beta1/KubeFedConfig";
pub const CLUSTER: &str = "core.kubefed.io/v1beta1/KubeFedCluster";
pub const TYPE_CONFIG: &str = "core.kubefed.io/v1beta1/FederatedTypeConfig";
/// The operator's namespace, and that of a control plane with scope Cluster.
pub const SYSTEM: &str = "kube-federation-system";
/// The operator trusts this namespace too. It does not exist until a test makes it.
pub const TRUSTED: &str = "trusted";
/// The members' names and kubeconfig contexts. The host's is `host`.
pub const MEMBERS: [&str; 2] = ["cluster1", "cluster2"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

/// A host that runs the operator, and two other clusters.
pub struct Clusters {
    pub operator: Operator,
    pub host: ControlPlane,
    pub members: [ControlPlane; 2],
}

impl Clusters {
    pub async fn start() -> Self {
        let ((host, operator), one, two) = tokio::join!(start_host(), ControlPlane::start(), ControlPlane::start());
        for member in [&one, &two] {
            member.start_controller_manager(&format!("{USUAL_CONTROLLERS},job,ttl-after-finished"));
        }
        Self { operator, host, members: [one, two] }
    }

    /// The clusters on which Namespaced control planes run side by side.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Clusters> = OnceLock::new();
        SHARED.get_or_init(|| block_on(Self::start))
    }
}

/// One test's control plane, with both members joined.
pub struct Federation<'a> {
    pub control_plane: Operator,
    pub clusters: &'a Clusters,
    pub scope: Scope,
    /// The control plane's namespace.
    pub system: String,
    /// A new namespace that is placed in every cluster. With scope Namespaced it is `system`.
    pub namespace: String,
    /// The admins of the host and the members.
    pub host: Api,
    pub members: [Api; 2],
    /// Has the contexts `host`, `cluster1` and `cluster2`.
    pub kubeconfig: PathBuf,
    relays: [Relay; 2],
    _scratch: Scratch,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl<'a> Federation<'a> {
    /// Starts on shared clusters. Tests with scope Cluster take turns, and see each other's namespaces and types there.
    pub async fn start(scope: Scope) -> Self {
        Self::start_with(scope, json!({})).await
    }

    /// `settings` replace fields of the KubeFedConfig's spec, which otherwise has short timings.
    pub async fn start_with(scope: Scope, settings: Value) -> Self {
        static WHOLE: OnceLock<Clusters> = OnceLock::new();
        static TURN: Mutex<()> = Mutex::const_new(());
        let (turn, clusters) = match scope {
            Scope::Namespaced => (None, Clusters::shared()),
            Scope::Cluster => (Some(TURN.lock().await), WHOLE.get_or_init(|| block_on(Clusters::start))),
        };
        Self { _turn: turn, ..Self::on(clusters, scope, settings).await }
    }

    pub async fn on(clusters: &'a Clusters, scope: Scope, settings: Value) -> Self {
        let host = clusters.host.admin();
        let namespace = host.namespace("app").await;
        let system = if scope == Scope::Cluster { SYSTEM.to_owned() } else { namespace.clone() };
        for joined in host.list(CLUSTER, &system, "").await {
            host.delete(CLUSTER, &system, joined["metadata"]["name"].as_str().unwrap()).await;
        }
        configure(&host, &system, scope, settings).await;
        host.apply(&kubefed(&system, "kubefed", scope)).await;
        host.wait(KUBEFED, &system, "kubefed", |it| it["status"]["version"].is_string()).await;

        let relays = [Relay::to(&clusters.members[0].server).await, Relay::to(&clusters.members[1].server).await];
        let scratch = Scratch::default();
        let this = Self {
            control_plane: run_control_plane(&clusters.host, &system).await,
            kubeconfig: scratch.write("kubeconfig", kubeconfig(clusters, &relays).to_string()),
            members: clusters.members.each_ref().map(ControlPlane::admin),
            clusters,
            scope,
            system,
            namespace,
            host,
            relays,
            _scratch: scratch,
            _turn: None,
        };
        tokio::join!(this.join(MEMBERS[0]), this.join(MEMBERS[1]));
        if scope == Scope::Cluster {
            this.federate("Namespace", &this.namespace, json!({"placement": {"clusterSelector": {}}})).await;
            this.propagated("Namespace", &this.namespace).await;
        }
        this
    }

    /// Joins the context `name`, and waits until it is ready.
    pub async fn join(&self, name: &str) {
        self.kubefedctl(&["join", name, "--error-on-existing=false"]).await;
        self.wait_ready(name, true).await;
    }

    pub async fn wait_ready(&self, cluster: &str, ready: bool) -> Value {
        let status = if ready { "True" } else { "False" };
        self.host.wait(CLUSTER, &self.system, cluster, |it| condition(it, "Ready")["status"] == status).await
    }

    /// Runs `kubefedctl` as the admin, against this control plane.
    pub async fn try_kubefedctl(&self, arguments: &[&str]) -> Output {
        let mut command = tokio::process::Command::new(built("kubefedctl"));
        command.env_clear().env("KUBECONFIG", &self.kubeconfig).args(arguments);
        command.args(["--kubefed-namespace", &self.system]).output().await.expect("kubefedctl runs")
    }

    /// Its standard output; it must succeed.
    pub async fn kubefedctl(&self, arguments: &[&str]) -> String {
        let output = self.try_kubefedctl(arguments).await;
        assert!(output.status.success(), "kubefedctl {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Changes what the control plane finds when it calls a member. The admins' own clients are unaffected.
    pub fn set_line(&self, member: usize, line: Line) {
        self.relays[member].set(line);
    }

    /// Applies a `Federated<kind>` in `namespace`.
    pub async fn federate(&self, kind: &str, name: &str, spec: Value) -> Value {
        let object = json!({
            "apiVersion": "types.kubefed.io/v1beta1", "kind": format!("Federated{kind}"),
            "metadata": {"namespace": self.namespace, "name": name}, "spec": spec,
        });
        // A CRD that was just created is not served at once.
        let apply = async || self.host.try_apply(&object).await.map_err(|refusal| refusal.message);
        crate::eventually("the federated object to be accepted", apply).await
    }

    /// Merges `annotations` into those of a `Federated<kind>`.
    pub async fn annotate(&self, kind: &str, name: &str, annotations: Value) {
        let patch = json!({"metadata": {"annotations": annotations}});
        self.host.patch(&federated(kind), &self.namespace, name, patch).await;
    }

    /// Merges `labels` into those of a member.
    pub async fn label(&self, cluster: &str, labels: Value) {
        self.host.patch(CLUSTER, &self.system, cluster, json!({"metadata": {"labels": labels}})).await;
    }

    /// Stands in for a member's kubelet in `namespace`, until it is dropped.
    pub async fn kubelet(&self, member: usize) -> Kubelet {
        Kubelet::in_namespace(self.clusters.members[member].kube_client().await, &self.namespace)
    }

    /// Waits until the condition `type_` of a `Federated<kind>` reflects its current spec and has `reason`.
    #[track_caller]
    pub fn has_condition(&self, kind: &str, name: &str, type_: &str, reason: &str) -> impl Future<Output = Value> {
        let (kind, caller) = (federated(kind), std::panic::Location::caller());
        async move {
            crate::eventually(&format!("{kind} {name} to have {type_}: {reason} at {caller}"), async || {
                let object = self.host.get(&kind, &self.namespace, name).await.unwrap_or_default();
                let found = Some(condition(&object, type_)).filter(|it| is_current(&object) && it["reason"] == reason);
                found.cloned().ok_or_else(|| object["status"].to_string())
            })
            .await
        }
    }

    /// Waits until the status of a `Federated<kind>` reflects its current spec and reads as `expected`; see `summary`.
    #[track_caller]
    pub fn reports(&self, kind: &str, name: &str, expected: &str) -> impl Future<Output = Value> {
        let (kind, what) =
            (federated(kind), format!("{kind} {name} to report {expected:?} at {}", std::panic::Location::caller()));
        async move {
            crate::eventually(&what, async || {
                let object = self.host.get(&kind, &self.namespace, name).await.unwrap_or_default();
                if is_current(&object) && summary(&object) == expected {
                    Ok(object)
                } else {
                    Err(object["status"].to_string())
                }
            })
            .await
        }
    }

    /// Waits until the present spec of a `Federated<kind>` is in both members, and nowhere else.
    #[track_caller]
    pub fn propagated(&self, kind: &str, name: &str) -> impl Future<Output = Value> {
        self.reports(kind, name, "True cluster1 cluster2")
    }

    /// What the control plane has written, or tried to, to a member's `namespace` and its contents, once its queues
    /// are empty. Copies are written outside the queues, so first wait for the federated object's status.
    pub async fn member_writes(&self, member: usize) -> Vec<Request> {
        self.control_plane.settled().await;
        self.member_writes_so_far(member).await
    }

    /// Like `member_writes`, for a control plane that has ended.
    pub async fn member_writes_so_far(&self, member: usize) -> Vec<Request> {
        let account = format!("{}-host", MEMBERS[member]);
        let mut writes = self.clusters.members[member].writes_by(&self.system, &account).await;
        writes.retain(|write| write.namespace == self.namespace);
        writes
    }
}

/// The path by which `Api` knows `Federated<kind>`.
pub fn federated(kind: &str) -> String {
    format!("types.kubefed.io/v1beta1/Federated{kind}")
}

/// A placement by name.
pub fn on(clusters: &[&str]) -> Value {
    json!({"clusters": clusters.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()})
}

fn is_current(object: &Value) -> bool {
    object["status"].is_object() && object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

/// A federated object's status in short: `True cluster1`, or `CheckClusters cluster1 cluster2=UpdateFailed`.
pub fn summary(object: &Value) -> String {
    let propagation = condition(object, "Propagation");
    let mut text = propagation["reason"].as_str().or(propagation["status"].as_str()).unwrap_or_default().to_owned();
    for cluster in object["status"]["clusters"].as_array().into_iter().flatten() {
        text += &format!(" {}", cluster["name"].as_str().unwrap_or_default());
        text += &cluster["status"].as_str().map(|status| format!("={status}")).unwrap_or_default();
    }
    text
}

pub fn kubefed(namespace: &str, name: &str, scope: Scope) -> Value {
    json!({
        "apiVersion": "operator.kubefed.io/v1alpha1", "kind": "KubeFed",
        "metadata": {"namespace": namespace, "name": name}, "spec": {"scope": format!("{scope:?}")},
    })
}

/// Settings under which a dead leader's Lease runs out within a few seconds.
pub fn short_lease() -> Value {
    json!({"leaderElect": {"leaseDuration": "3s", "renewDeadline": "2500ms", "retryPeriod": "300ms"}})
}

async fn configure(host: &Api, system: &str, scope: Scope, settings: Value) {
    let mut spec = json!({
        "scope": format!("{scope:?}"),
        "controllerDuration": {"availableDelay": "200ms", "unavailableDelay": "200ms"},
        // The long timeout keeps a busy machine from looking like a lost member.
        "clusterHealthCheck": {"period": "300ms", "timeout": "10s"},
    });
    spec.as_object_mut().unwrap().extend(settings.as_object().cloned().unwrap_or_default());
    let metadata = json!({"namespace": system, "name": "kubefed"});
    host.apply(
        &json!({"apiVersion": "core.kubefed.io/v1beta1", "kind": "KubeFedConfig", "metadata": metadata, "spec": spec}),
    )
    .await;
}

/// A cluster that runs the operator.
pub async fn start_host() -> (ControlPlane, Operator) {
    let host = ControlPlane::start().await;
    install_operator(&host).await;
    host.start_controller_manager(USUAL_CONTROLLERS);
    let operator = run_operator(&host).await;
    (host, operator)
}

/// Applies the package's manifests, except for the Deployment.
pub async fn install_operator(host: &ControlPlane) {
    let mut objects = manifests(&["--package", "paddock-kubefed", "--namespace", SYSTEM]);
    objects.retain(|object| object["kind"] != "Deployment");
    host.admin().apply_all(&objects).await;
}

/// Runs the operator that installs control planes. Their image is named, since the default changes with each version.
pub async fn run_operator(host: &ControlPlane) -> Operator {
    let kubeconfig = host.account_kubeconfig(SYSTEM, "paddock-kubefed").await;
    let flags = ["--controllers=kubefed-operator", "--namespace", SYSTEM, "--trusted-namespace", TRUSTED];
    Operator::start(&kubeconfig, &flags, &[("RELATED_IMAGE_KUBEFED", "registry.example.com/paddock:tested")]).await
}

/// Runs what the operator's Deployment in `system` would, as one replica without a Lease.
pub async fn run_control_plane(host: &ControlPlane, system: &str) -> Operator {
    run_pod(host, system, |flag| flag != "--leader-elect").await
}

/// Like `run_control_plane`, for one of the replicas that elect a leader.
pub async fn run_replica(host: &ControlPlane, system: &str) -> Operator {
    run_pod(host, system, |_| true).await
}

async fn run_pod(host: &ControlPlane, system: &str, keeps_flag: fn(&str) -> bool) -> Operator {
    let deployment = host.admin().wait("apps/v1/Deployment", system, "kubefed-controller-manager", |_| true).await;
    let pod = &deployment["spec"]["template"]["spec"];
    let arguments = pod["containers"][0]["args"].as_array().unwrap().iter().skip(1).filter_map(Value::as_str);
    let flags: Vec<_> = arguments.filter(|flag| keeps_flag(flag)).collect();
    let variables = pod["containers"][0]["env"].as_array().unwrap().iter();
    let variables: Vec<_> = variables.map(|it| (it["name"].as_str().unwrap(), it["value"].as_str().unwrap())).collect();
    let kubeconfig = host.account_kubeconfig(system, pod["serviceAccountName"].as_str().unwrap()).await;
    Operator::start(&kubeconfig, &flags, &variables).await
}

fn kubeconfig(clusters: &Clusters, relays: &[Relay; 2]) -> Value {
    let contexts = [
        ("host", &clusters.host, &clusters.host.server),
        (MEMBERS[0], &clusters.members[0], &relays[0].server),
        (MEMBERS[1], &clusters.members[1], &relays[1].server),
    ];
    let entries = contexts.map(|(name, plane, server)| {
        let mut cluster = plane.kubeconfig_for("")["clusters"][0]["cluster"].take();
        cluster["server"] = json!(server);
        json!({
            "clusters": {"name": name, "cluster": cluster},
            "users": {"name": name, "user": {"token": plane.admin_token}},
            "contexts": {"name": name, "context": {"cluster": name, "user": name}},
        })
    });
    let all = |field: &str| entries.each_ref().map(|entry| entry[field].clone());
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "host",
        "clusters": all("clusters"), "users": all("users"), "contexts": all("contexts"),
    })
}
