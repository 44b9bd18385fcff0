//! OLM's own `olm` and `catalog` programs install the released bundles and upgrade them to these, with no pod.
//!
//! The catalog holds each bundle's objects, so that nothing has to be unpacked. The new operators run as processes,
//! with their Deployments' arguments and the accounts that OLM made. The released ones are only marked as available.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use testbed::{Api, ControlPlane, Operator, Process, eventually, free_port, open_crd, peer, repository};

use super::*;

const CSV_KIND: &str = "operators.coreos.com/v1alpha1/ClusterServiceVersion";
const DEPLOYMENT: &str = "apps/v1/Deployment";
const RELEASED: &str = "0.1.0";
const NEXT: &str = "99.0.0";
/// Each package, and its released bundle in `tests/data/bundles`. Each is installed in the namespace of its name.
const PACKAGES: [(&str, &str); 2] = [("paddock", "v1"), ("paddock-kubefed", "kubefed-v1")];

/// OLM's own kinds, taking any content. ours.rs holds the CSVs against their real schema.
fn olm_crds() -> Vec<Value> {
    let crd = |(version, kind): (&str, &str)| {
        let mut crd = open_crd("operators.coreos.com", version, kind, &format!("{}s", kind.to_lowercase()));
        if ["OLMConfig", "Operator"].contains(&kind) {
            crd["spec"]["scope"] = json!("Cluster");
        }
        crd
    };
    let alpha =
        ["CatalogSource", "ClusterServiceVersion", "InstallPlan", "Subscription"].map(|kind| ("v1alpha1", kind));
    let stable = [("v1", "OLMConfig"), ("v1", "Operator"), ("v1", "OperatorGroup"), ("v2", "OperatorCondition")];
    alpha.into_iter().chain(stable).map(crd).collect()
}

struct Olm {
    project: Project,
    opm: PathBuf,
    api: Api,
    processes: Vec<Process>,
    plane: ControlPlane,
}

impl Olm {
    async fn start() -> Option<Self> {
        let ([olm, catalog], opm) = ([peer("olm")?, peer("catalog")?], peer("opm")?);
        let (plane, project) = (ControlPlane::start().await, Project::new());
        let api = plane.admin();
        api.apply_all(&olm_crds()).await;
        api.ensure_namespace("olm").await;
        api.apply(
            &json!({"apiVersion": "operators.coreos.com/v1", "kind": "OLMConfig", "metadata": {"name": "cluster"}}),
        )
        .await;
        plane.start_controller_manager("clusterrole-aggregation,garbagecollector,serviceaccount");
        let spawn = |(program, log): (PathBuf, &str)| {
            let mut command = project.command(program, "--namespace olm --writeStatusName=");
            Process::spawn(command.env("KUBECONFIG", plane.admin_kubeconfig()), &project.path(log))
        };
        let processes = [(olm, "olm.log"), (catalog, "catalog.log")].map(spawn).into();
        Some(Self { project, opm, api, processes, plane })
    }

    /// Adds bundles to the catalog with `catalog add`, and points the CatalogSource at an opm that serves the result.
    async fn publish(&mut self, bundles: &[PathBuf]) {
        let (project, port) = (&self.project, free_port());
        let mut add = project.tool("catalog add catalog --image example.com/{package}:v{version}");
        Outcome::of(add.args(bundles)).succeeds();
        let mut blobs: Vec<Value> =
            project.files("catalog").values().flat_map(|text| parse_yaml(str::from_utf8(text).unwrap())).collect();
        for bundle in bundles {
            let files = fs::read_dir(bundle.join("manifests"))
                .unwrap()
                .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
            let objects: Vec<Value> = files.flat_map(|text| parse_yaml(&text)).collect();
            let csv = objects.iter().find(|object| object["kind"] == "ClusterServiceVersion").unwrap();
            let blob = blobs.iter_mut().find(|blob| blob["name"] == csv["metadata"]["name"]).unwrap();
            let inline = |object: &Value| json!({"type": "olm.bundle.object", "value": {"data": BASE64_STANDARD.encode(object.to_string())}});
            blob["properties"].as_array_mut().unwrap().extend(objects.iter().map(inline));
            blob["image"] = json!("");
        }
        project.write(&format!("served-{port}/catalog.json"), blobs.iter().map(Value::to_string).collect::<String>());
        let serve = format!("serve served-{port} --port {port} --termination-log opm.end --pprof-addr=");
        self.processes.push(Process::spawn(&mut project.command(&self.opm, &serve), &project.path("opm.log")));
        eventually("opm", async || {
            std::net::TcpStream::connect(("127.0.0.1", port)).map_err(|_| project.read("opm.log"))
        })
        .await;
        let spec = json!({"sourceType": "grpc", "address": format!("127.0.0.1:{port}")});
        self.apply("v1alpha1", "CatalogSource", "olm", spec).await;
    }

    async fn apply(&self, version: &str, kind: &str, namespace: &str, spec: Value) {
        let (api_version, metadata) =
            (format!("operators.coreos.com/{version}"), json!({"name": "ours", "namespace": namespace}));
        self.api.apply(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})).await;
    }

    /// The Deployment that OLM has made for this version.
    async fn deployment(&self, package: &str, version: &str) -> Value {
        self.api
            .wait(DEPLOYMENT, package, package, |it| {
                it["metadata"]["labels"]["olm.owner"] == format!("{package}.v{version}")
            })
            .await
    }

    /// Reports the Deployment as available, as a kubelet's pods would make it, until the CSV has succeeded.
    async fn succeed(&self, package: &str, version: &str) {
        eventually(&format!("{package} {version} to succeed"), async || {
            let deployment = self.deployment(package, version).await;
            let count = deployment["spec"]["replicas"].clone();
            let status = json!({
                "observedGeneration": deployment["metadata"]["generation"], "conditions": [{"type": "Available", "status": "True"}],
                "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
            });
            self.api.patch(DEPLOYMENT, package, &format!("{package}/status"), json!({"status": status})).await;
            let csv = self.api.get(CSV_KIND, package, &format!("{package}.v{version}")).await.unwrap_or_default();
            if csv["status"]["phase"] == "Succeeded" { Ok(()) } else { Err(csv["status"]["message"].to_string()) }
        })
        .await;
    }

    async fn run_operator(&self, package: &str, targets: &[&str]) -> Operator {
        let template = self.deployment(package, NEXT).await["spec"]["template"].take();
        let (pod, watched) =
            (&template["spec"], template["metadata"]["annotations"]["olm.targetNamespaces"].as_str().unwrap());
        assert_eq!(watched, targets.join(","));
        let container = &pod["containers"][0];
        let mut variables = vec![("POD_NAMESPACE", package), ("WATCH_NAMESPACE", watched)];
        variables.extend(
            container["env"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|it| Some((it["name"].as_str()?, it["value"].as_str()?))),
        );
        let flags: Vec<&str> = container["args"].as_array().unwrap().iter().skip(1).filter_map(Value::as_str).collect();
        let kubeconfig = self.plane.account_kubeconfig(package, pod["serviceAccountName"].as_str().unwrap()).await;
        Operator::start(&kubeconfig, &flags, &variables).await
    }
}

/// `targets` are the namespaces of a package's OperatorGroup. `supported` says how many of the packages have that mode.
async fn install_and_upgrade(targets: fn(&'static str) -> Vec<&'static str>, supported: usize) {
    let Some(mut olm) = Olm::start().await else { return };
    let (api, root) = (olm.api.clone(), repository());
    olm.publish(&PACKAGES.map(|(_, released)| root.join("tests/data/bundles").join(released))).await;
    for (package, _) in PACKAGES {
        for namespace in [package].into_iter().chain(targets(package)) {
            api.ensure_namespace(namespace).await;
        }
        olm.apply("v1", "OperatorGroup", package, json!({"targetNamespaces": targets(package)})).await;
        olm.apply(
            "v1alpha1",
            "Subscription",
            package,
            json!({"name": package, "source": "ours", "sourceNamespace": "olm"}),
        )
        .await;
    }
    let (installed, refused) = PACKAGES.split_at(supported);
    for (package, _) in installed {
        olm.succeed(package, RELEASED).await;
    }
    for (package, _) in refused {
        api.wait(CSV_KIND, package, &format!("{package}.v{RELEASED}"), |csv| {
            csv["status"]["reason"] == "UnsupportedOperatorGroup"
        })
        .await;
    }
    let team = targets("paddock").last().copied().unwrap_or("default");
    let mut app = parse_yaml(include_str!("../../manifests/paddock/samples/myapp.yaml")).remove(0);
    app["metadata"]["namespace"] = team.into();
    api.create(&app).await;

    for (package, _) in installed {
        let mut generate = olm.project.tool(&format!("generate --version {NEXT} --out {package} --package"));
        let manifests = root.join("manifests").join(package);
        Outcome::of(generate.arg(manifests.join("package.yaml")).arg("--manifests").arg(&manifests)).succeeds();
    }
    olm.publish(&installed.iter().map(|(package, _)| olm.project.path(package)).collect::<Vec<_>>()).await;
    let mut operators = Vec::new();
    for (package, _) in installed {
        olm.succeed(package, NEXT).await;
        // What only the released CSV owned is collected by now, so the operator runs on the new rights alone.
        api.wait_gone(CSV_KIND, package, &format!("{package}.v{RELEASED}")).await;
        // OLM extends the roles to the other namespaces only after the CSV has succeeded.
        let account = olm.plane.api_with(&api.token(package, package).await);
        let served = if targets(package).is_empty() { vec![""] } else { targets(package) };
        for namespace in targets(package) {
            let (kind, owner) = ("rbac.authorization.k8s.io/v1/RoleBinding", format!("olm.owner={package}.v{NEXT}"));
            let copied = async || api.list(kind, namespace, &owner).await.pop().ok_or_else(String::new);
            eventually("OLM to copy the new binding", copied).await;
        }
        for path in served.iter().map(|namespace| testbed::Api::path("apps/v1/Deployment", namespace, "")) {
            let list = async || account.call(http::Method::GET, &path, None).await.map_err(|it| it.message);
            eventually("OLM to grant the rights", list).await;
        }
        let operator = olm.run_operator(package, &targets(package)).await;
        eventually("the operator to lead", async || operator.leads().await.then_some(()).ok_or_else(String::new)).await;
        operators.push(operator);
    }
    eventually("the pods of a MyApp from before the upgrade", async || {
        match api.list("v1/Pod", team, "").await.len() {
            2 => Ok(()),
            count => Err(count.to_string()),
        }
    })
    .await;
    for operator in operators {
        operator.settled().await;
        assert!(!operator.process.log().contains("forbidden"), "{}", operator.process.log());
    }
}

#[tokio::test]
async fn olm_installs_and_upgrades_both_packages_in_their_own_namespaces() {
    install_and_upgrade(|package| vec![package], 2).await;
}

#[tokio::test]
async fn olm_installs_and_upgrades_both_packages_for_one_other_namespace() {
    install_and_upgrade(|_| vec!["team-a"], 2).await;
}

#[tokio::test]
async fn olm_installs_and_upgrades_paddock_for_several_namespaces_and_refuses_kubefed() {
    install_and_upgrade(|_| vec!["team-a", "team-b"], 1).await;
}

#[tokio::test]
async fn olm_installs_and_upgrades_both_packages_for_all_namespaces() {
    install_and_upgrade(|_| Vec::new(), 2).await;
}
