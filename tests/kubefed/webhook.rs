//! The admission webhook, as the operator installs it and the API server calls it.
//!
//! There is no pod network here. The API server's traffic to Services goes to a proxy of the test's, which takes it to
//! a process started from the operator's Deployment and Secret. Nothing that the operator wrote is changed for that.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testbed::federation::{CLUSTER, CONFIG, KUBEFED, SYSTEM, Scope, TRUSTED, TYPE_CONFIG, kubefed};
use testbed::{Api, ControlPlane, Operator, Scratch, condition, eventually, fixture, free_port, manifests, parse_yaml};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};

use super::DEPLOYMENT;

const WEBHOOK: &str = "operator.kubefed.io/v1alpha1/KubeFedWebHook";
const NAME: &str = "kubefed-admission-webhook";
const SECRET: &str = "kubefed-admission-webhook-serving-cert";
const VALIDATING: (&str, &str) =
    ("admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", "validations.core.kubefed.io");
const MUTATING: (&str, &str) =
    ("admissionregistration.k8s.io/v1/MutatingWebhookConfiguration", "mutation.core.kubefed.io");

struct Host {
    operator: Operator,
    plane: ControlPlane,
    api: Api,
    /// That of the webhook which is served.
    home: &'static str,
    /// Where the proxy expects the webhook.
    port: u16,
    /// Also the webhook's volume.
    scratch: Scratch,
}

impl Host {
    async fn start() -> Self {
        let (scratch, port) = (Scratch::default(), free_port());
        let socket = scratch.path("pod-network");
        let listener = UnixListener::bind(&socket).unwrap();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(tunnel(stream, port));
            }
        });
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}}}],
        });
        let flag =
            format!("--egress-selector-config-file={}", scratch.write("egress.json", egress.to_string()).display());
        let plane = ControlPlane::start_with(&[&flag]).await;
        let mut objects = manifests(&["--package", "paddock-kubefed", "--namespace", SYSTEM]);
        objects.retain(|object| object["kind"] != "Deployment");
        let api = plane.admin();
        api.apply_all(&objects).await;
        let flags = ["--controllers=kubefed-operator", "--namespace", SYSTEM, "--trusted-namespace", TRUSTED];
        let operator = Operator::start(&plane.account_kubeconfig(SYSTEM, "paddock-kubefed").await, &flags, &[]).await;
        Self { operator, plane, api, home: SYSTEM, port, scratch }
    }

    async fn install(&self, namespace: &str, reason: &str) -> Value {
        self.api.ensure_namespace(namespace).await;
        let metadata = json!({"namespace": namespace, "name": "kubefed"});
        self.api.apply(&json!({"apiVersion": "operator.kubefed.io/v1alpha1", "kind": "KubeFedWebHook", "metadata": metadata, "spec": null})).await;
        self.api.wait(WEBHOOK, namespace, "kubefed", |it| condition(it, "Ready")["reason"] == reason).await
    }

    /// Does what a kubelet does with the Secret, and returns it.
    async fn mount(&self) -> Value {
        let secret = self.api.wait("v1/Secret", self.home, SECRET, |_| true).await;
        for file in ["tls.crt", "tls.key"] {
            self.scratch.write(file, BASE64_STANDARD.decode(secret["data"][file].as_str().unwrap()).unwrap());
        }
        secret
    }

    /// Runs the Deployment's container, and waits until the API server gets both hooks' answers from it.
    async fn serve(&self) -> Operator {
        let pod = &self.api.get(DEPLOYMENT, self.home, NAME).await.unwrap()["spec"]["template"]["spec"];
        let (container, folder) = (&pod["containers"][0], self.scratch.path(""));
        let volume = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
        let arguments = container["args"].as_array().unwrap().iter().skip(1);
        let mut flags: Vec<_> =
            arguments.map(|flag| flag.as_str().unwrap().replace(volume, folder.to_str().unwrap())).collect();
        flags.push(format!("--webhook-bind-address=127.0.0.1:{}", self.port));
        let kubeconfig = self.plane.account_kubeconfig(self.home, pod["serviceAccountName"].as_str().unwrap()).await;
        let server = Operator::start(&kubeconfig, &flags.iter().map(String::as_str).collect::<Vec<_>>(), &[]).await;
        let available = json!({"status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2}});
        self.api.patch(DEPLOYMENT, self.home, &format!("{NAME}/status"), available).await;
        self.answers().await;
        server
    }

    async fn answers(&self) {
        eventually("the webhook to answer", async || {
            let defaulted = self.dry_run(CONFIG, json!({"scope": "Cluster"})).await?;
            match self.dry_run(CONFIG, json!({"scope": "Galaxy"})).await {
                Err(message)
                    if message.contains("denied the request") && defaulted["spec"]["leaderElect"].is_object() =>
                {
                    Ok(())
                }
                other => Err(format!("{other:?}")),
            }
        })
        .await;
    }

    /// Posts what is no AdmissionReview, trusting only the newest authority in `secret`.
    async fn knock(&self, secret: &Value) -> reqwest::Result<u16> {
        let authorities = BASE64_STANDARD.decode(secret["data"]["ca.crt"].as_str().unwrap()).unwrap();
        let newest = reqwest::Certificate::from_pem_bundle(&authorities)?.into_iter().take(1);
        let name = format!("{NAME}.{SYSTEM}.svc");
        let client = reqwest::Client::builder().tls_certs_only(newest).no_proxy();
        let client = client.resolve(&name, ([127, 0, 0, 1], self.port).into()).build()?;
        let url = format!("https://{name}:{}/validate-kubefedconfig", self.port);
        Ok(client.post(url).json(&json!({})).send().await?.status().as_u16())
    }

    async fn dry_run(&self, kind: &str, spec: Value) -> Result<Value, String> {
        self.dry_run_in(self.home, kind, "trial", spec).await
    }

    async fn dry_run_in(&self, namespace: &str, kind: &str, name: &str, spec: Value) -> Result<Value, String> {
        let (path, mut object) = (format!("{}?dryRun=All", Api::path(kind, namespace, "")), object(kind, name, spec));
        object["metadata"]["namespace"] = json!(namespace);
        self.api
            .call(reqwest::Method::POST, &path, Some(("application/json", &object)))
            .await
            .map_err(|refusal| refusal.message)
    }
}

/// Answers one HTTP CONNECT with a connection to the webhook.
async fn tunnel(stream: UnixStream, port: u16) -> std::io::Result<()> {
    let (mut client, mut line) = (BufReader::new(stream), String::new());
    while client.read_line(&mut line).await? > "\r\n".len() {}
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": SYSTEM, "name": name}, "spec": spec})
}

fn valid_specs() -> [(&'static str, &'static str, Value); 3] {
    let kind = |group, kind: &str| json!({"group": group, "version": "v1", "kind": kind, "pluralName": format!("{}s", kind.to_lowercase()), "scope": "Namespaced"});
    let types = json!({"propagation": "Enabled", "targetType": kind("apps", "Deployment"), "federatedType": kind("types.kubefed.io", "FederatedDeployment")});
    [
        (TYPE_CONFIG, "deployments.apps", types),
        (CLUSTER, "east", json!({"apiEndpoint": "east.example.com:6443", "secretRef": {"name": "east"}})),
        (CONFIG, "kubefed", json!({"scope": "Cluster"})),
    ]
}

/// A merge patch of one of `valid_specs`, by its index, and every field that the refusal must name.
const VIOLATIONS: &str = r#"
- [0, {spec: {targetType: {pluralName: others}}}, [metadata.name]]
- [0, {spec: {propagation: enabled, statusCollection: Maybe}}, [spec.propagation, spec.statusCollection]]
- [0, {spec: {targetType: {version: "1", kind: A_b, scope: Global}}}, [spec.targetType.version, spec.targetType.kind, spec.targetType.scope]]
- [0, {spec: {federatedType: {group: types, pluralName: Many}}}, [spec.federatedType.pluralName, spec.federatedType.group]]
- [0, {spec: {federatedType: {group: Bad_.io}}}, [spec.federatedType.group]]
- [0, {spec: {statusType: {version: v1, kind: S, pluralName: s, scope: Cluster}}}, [spec.statusType.group]]
- [0, {status: {observedGeneration: -1, propagationController: Idle, statusController: Idle}},
   [status.observedGeneration, status.propagationController, status.statusController]]
- [1, {spec: {apiEndpoint: "ftp://example.com", secretRef: {name: No_Name}}}, [spec.apiEndpoint, spec.secretRef.name]]
- [1, {spec: {apiEndpoint: "example.com:65536", proxyURL: "ftp://example.com"}}, [spec.apiEndpoint, spec.proxyURL]]
- [1, {spec: {disabledTLSValidations: ["*", Signature]}}, ["spec.disabledTLSValidations[0]", "spec.disabledTLSValidations[1]"]]
- [1, {status: {conditions: [{type: Tired, status: Perhaps, lastProbeTime: "2030-01-01T00:00:00Z"}]}},
   ["status.conditions[0].type", "status.conditions[0].status"]]
- [2, {spec: {scope: Namespaced}}, [spec.scope]]
- [2, {spec: {controllerDuration: {availableDelay: 0s, unavailableDelay: -1s, cacheSyncTimeout: soon}}},
   [spec.controllerDuration.availableDelay, spec.controllerDuration.unavailableDelay, spec.controllerDuration.cacheSyncTimeout]]
- [2, {spec: {leaderElect: {leaseDuration: 10s, resourceLock: leases}}}, [spec.leaderElect.leaseDuration, spec.leaderElect.resourceLock]]
- [2, {spec: {leaderElect: {renewDeadline: 6s}}}, [spec.leaderElect.renewDeadline]]
- [2, {spec: {clusterHealthCheck: {period: "0", failureThreshold: 0, successThreshold: -1}}},
   [spec.clusterHealthCheck.period, spec.clusterHealthCheck.failureThreshold, spec.clusterHealthCheck.successThreshold]]
- [2, {spec: {syncController: {adoptResources: Sometimes}, statusController: {maxConcurrentReconciles: 0}}},
   [spec.syncController.adoptResources, spec.statusController.maxConcurrentReconciles]]
- [2, {spec: {featureGates: [{name: A, configuration: Enabled}, {name: FederatedIngress, configuration: Enabled}, {name: FederatedIngress, configuration: Half}]}},
   ["spec.featureGates[0].name", "spec.featureGates[3].name", "spec.featureGates[3].configuration"]]
"#;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_api_server_refuses_each_violation_and_stores_defaults() {
    let host = Host::start().await;
    host.install(SYSTEM, "PodsUnavailable").await;
    host.mount().await;
    let (server, api, valid) = (host.serve().await, &host.api, valid_specs());
    for (kind, name, spec) in &valid {
        api.create(&object(kind, name, spec.clone())).await;
    }
    for (index, patch, fields) in serde_yaml::from_str::<Vec<(usize, Value, Vec<String>)>>(VIOLATIONS).unwrap() {
        let (kind, name, _) = valid[index];
        let name = if patch["status"].is_object() { format!("{name}/status") } else { name.to_owned() };
        let refusal = api.try_patch(kind, SYSTEM, &name, &patch).await.unwrap_err();
        let faults = refusal.message.split_once("denied the request: ").unwrap_or_else(|| panic!("{refusal:?}")).1;
        let named: Vec<_> = faults.split("; ").map(|fault| fault.split(':').next().unwrap()).collect();
        assert_eq!((refusal.code, named), (403, fields.iter().map(String::as_str).collect()), "{faults}");
    }

    let too_short = r#"{"spec":{"leaderElect":{"leaseDuration":"1s"}}}"#;
    let patch = ["-n", SYSTEM, "patch", "kubefedconfig", "kubefed", "--type", "merge", "-p", too_short];
    // kubectl blocks, and the proxy runs on this test's runtime.
    let printed = tokio::task::block_in_place(|| String::from_utf8(host.plane.kubectl(&patch).stderr).unwrap());
    assert!(!printed.is_empty() && include_str!("../../docs/federation/webhook.md").contains(&printed), "{printed}");

    let cleared = json!({"spec": {"leaderElect": null, "featureGates": [{"name": "PushReconciler", "configuration": "Disabled"}]}});
    let spec = &api.patch(CONFIG, SYSTEM, "kubefed", cleared).await["spec"];
    assert_eq!(spec["leaderElect"]["leaseDuration"], "15s");
    assert_eq!(spec["featureGates"][2], json!({"name": "PushReconciler", "configuration": "Disabled"}));
    for file in
        ["kubefedconfig", "kubefedconfig-rc6"].iter().filter_map(|name| fixture(&format!("kubefed/config/{name}.yaml")))
    {
        let spec = parse_yaml(&std::fs::read_to_string(file).unwrap())[0]["spec"].take();
        assert_eq!(host.dry_run(CONFIG, spec).await.unwrap()["spec"]["leaderElect"]["leaseDuration"], "1500ms");
    }

    drop(server);
    assert!(host.dry_run(CONFIG, json!({"scope": "Cluster"})).await.unwrap_err().contains("failed calling webhook"));
    api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": SYSTEM, "name": "other"}}))
        .await;
    api.create(&object("multiclusterdns.kubefed.io/v1alpha1/IngressDNSRecord", "other", json!({}))).await;
    api.delete(CLUSTER, SYSTEM, "east").await;
}

#[tokio::test]
async fn one_trusted_webhook_is_installed_mended_and_removed() {
    let mut host = Host::start().await;
    let api = &host.api.clone();
    host.install("team", "NamespaceNotTrusted").await;
    api.patch(WEBHOOK, "team", "kubefed", json!({"spec": {"scope": "Namespaced"}})).await;
    api.wait(WEBHOOK, "team", "kubefed", |it| it["status"]["observedGeneration"] == 2).await;
    assert_eq!(api.list(VALIDATING.0, "", "").await, Vec::<Value>::new());
    assert_eq!(host.install(SYSTEM, "PodsUnavailable").await["status"]["version"], env!("CARGO_PKG_VERSION"));
    host.install(TRUSTED, "Conflict").await;
    assert_eq!(api.list(DEPLOYMENT, "", "").await.len(), 1);
    let (first, _server) = (host.mount().await, host.serve().await);
    host.install(SYSTEM, "Installed").await;

    // Deleting those that were refused takes nothing from the one that runs, and a restart rewrites nothing.
    for namespace in ["team", TRUSTED] {
        api.delete(WEBHOOK, namespace, "kubefed").await;
    }
    let installed = async |host: &Host| {
        host.operator.settled().await;
        let writes = host.plane.writes_by(SYSTEM, "paddock-kubefed").await;
        writes
            .into_iter()
            .filter(|write| write.name.contains("admission") || write.resource.contains("webhookconf"))
            .count()
    };
    let before = installed(&host).await;
    host.operator.restart().await;
    assert_eq!(installed(&host).await, before);

    // The running server still has the old certificate, and later gets the new one with no restart.
    api.delete("v1/Secret", SYSTEM, SECRET).await;
    let second = api.wait("v1/Secret", SYSTEM, SECRET, |it| it["data"]["tls.crt"] != first["data"]["tls.crt"]).await;
    for (kind, name) in [VALIDATING, MUTATING] {
        api.wait(kind, "", name, |it| it["webhooks"][0]["clientConfig"]["caBundle"] == second["data"]["ca.crt"]).await;
    }
    host.answers().await;
    assert!(host.knock(&second).await.is_err());
    host.mount().await;
    assert_eq!(host.knock(&second).await.unwrap(), 400);
    api.patch("v1/Secret", SYSTEM, SECRET, json!({"data": {"tls.key": ""}})).await;
    let third = api.wait("v1/Secret", SYSTEM, SECRET, |it| it["data"]["tls.key"] != "").await;
    api.wait(MUTATING.0, "", MUTATING.1, |it| it["webhooks"][0]["clientConfig"]["caBundle"] == third["data"]["ca.crt"])
        .await;
    host.answers().await;

    api.patch(VALIDATING.0, "", VALIDATING.1, json!({"webhooks": []})).await;
    api.delete(DEPLOYMENT, SYSTEM, NAME).await;
    api.wait(VALIDATING.0, "", VALIDATING.1, |it| it["webhooks"][2]["failurePolicy"] == "Fail").await;
    api.wait(DEPLOYMENT, SYSTEM, NAME, |_| true).await;

    host.install(TRUSTED, "Conflict").await;
    api.delete(WEBHOOK, SYSTEM, "kubefed").await;
    api.wait_gone(WEBHOOK, SYSTEM, "kubefed").await;
    for (kind, name) in [(DEPLOYMENT, NAME), ("v1/Service", NAME), ("v1/ServiceAccount", NAME), ("v1/Secret", SECRET)] {
        assert_eq!(api.get(kind, SYSTEM, name).await, None);
    }
    host.install(TRUSTED, "PodsUnavailable").await;

    // With its finalizer torn off while the operator is away, it must still leave nothing that blocks writes.
    host.operator.process.signal("STOP");
    api.patch(WEBHOOK, TRUSTED, "kubefed", json!({"metadata": {"finalizers": null}})).await;
    api.delete(WEBHOOK, TRUSTED, "kubefed").await;
    host.operator.restart().await;
    for (kind, name) in [VALIDATING, MUTATING] {
        api.wait_gone(kind, "", name).await;
    }
}

#[tokio::test]
async fn a_kubefed_comes_up_beside_a_webhook_that_has_no_pod_yet() {
    let host = Host::start().await;
    host.install(SYSTEM, "PodsUnavailable").await;
    host.api.apply(&kubefed(SYSTEM, "kubefed", Scope::Cluster)).await;
    host.api.wait(KUBEFED, SYSTEM, "kubefed", |it| condition(it, "Ready")["reason"] == "PodsUnavailable").await;
    host.mount().await;
    let _server = host.serve().await;
    assert_eq!(host.install(SYSTEM, "Installed").await["status"]["scope"], "Cluster");
}

/// What upstream's end-to-end suite asks of the webhook of a Namespaced control plane.
#[tokio::test]
async fn the_webhook_of_a_namespaced_control_plane_judges_its_namespace_alone() {
    let host = Host { home: TRUSTED, ..Host::start().await };
    let (api, team) = (&host.api, host.home);
    api.ensure_namespace(team).await;
    api.apply(&kubefed(team, "kubefed", Scope::Namespaced)).await;
    api.wait(KUBEFED, team, "kubefed", |it| it["status"]["version"].is_string()).await;
    assert_eq!(host.install(team, "PodsUnavailable").await["status"]["scope"], "Namespaced");
    host.mount().await;
    let _server = host.serve().await;

    let violations = [
        ("daemonsets.apps", json!({"federatedType": {"group": ""}})),
        ("east", json!({"apiEndpoint": ""})),
        ("settings", json!({"syncController": {"adoptResources": "Unknown"}})),
    ];
    for ((kind, _, mut valid), (name, violation)) in valid_specs().into_iter().zip(violations) {
        if kind == TYPE_CONFIG {
            json_patch::merge(&mut valid, &json!({"targetType": {"kind": "DaemonSet", "pluralName": "daemonsets"}}));
        }
        let mut invalid = valid.clone();
        json_patch::merge(&mut invalid, &violation);
        let created = host.dry_run_in(team, kind, name, invalid.clone()).await.unwrap_err();
        host.dry_run_in("default", kind, name, invalid).await.unwrap();

        let mut stored = object(kind, name, valid);
        stored["metadata"]["namespace"] = json!(team);
        let mut stored = api.create(&stored).await;
        let patched = api.try_patch(kind, team, name, &json!({"spec": violation})).await.unwrap_err().message;
        json_patch::merge(&mut stored["spec"], &violation);
        let path = Api::path(kind, team, name);
        let updated = api.call(reqwest::Method::PUT, &path, Some(("application/json", &stored))).await.unwrap_err();
        for refusal in [created, patched, updated.message] {
            assert!(refusal.contains("denied the request"), "{kind}: {refusal}");
        }
    }
    let gates = json!([{"name": "PushReconciler", "configuration": "Disabled"}]);
    let chosen = json!({"scope": "Namespaced", "featureGates": gates});
    let defaulted = &host.dry_run(CONFIG, chosen.clone()).await.unwrap()["spec"]["featureGates"];
    assert_eq!((defaulted.as_array().unwrap().len(), &defaulted[2]), (5, &gates[0]));
    assert_eq!(host.dry_run_in("default", CONFIG, "trial", chosen).await.unwrap()["spec"]["featureGates"], gates);
}

#[tokio::test]
async fn a_webhook_takes_the_scope_of_its_kubefed_unless_it_has_its_own() {
    let host = Host::start().await;
    let registered = async |expected: &[&str]| {
        eventually("the registrations", async || {
            let (validating, mutating) =
                (host.api.list(VALIDATING.0, "", "").await, host.api.list(MUTATING.0, "", "").await);
            let names = validating.iter().chain(&mutating).map(|it| it["metadata"]["name"].as_str().unwrap());
            let names: Vec<_> = names.collect();
            let wanted = [VALIDATING.1, MUTATING.1]
                .map(|name| Vec::from_iter(expected.iter().map(|end| format!("{name}{end}"))));
            if names == wanted.concat() { Ok(()) } else { Err(names.join(" ")) }
        })
        .await;
    };
    host.install(TRUSTED, "PodsUnavailable").await;
    registered(&[""]).await;
    host.api.apply(&kubefed(TRUSTED, "kubefed", Scope::Namespaced)).await;
    registered(&["-trusted"]).await;
    host.api.wait(WEBHOOK, TRUSTED, "kubefed", |it| it["status"]["scope"] == "Namespaced").await;

    // It stays in its namespace when the KubeFed goes, and so leaves room for another.
    host.api.delete(KUBEFED, TRUSTED, "kubefed").await;
    host.api.wait_gone(KUBEFED, TRUSTED, "kubefed").await;
    host.install(SYSTEM, "PodsUnavailable").await;
    registered(&["", "-trusted"]).await;
    host.api.patch(WEBHOOK, SYSTEM, "kubefed", json!({"spec": {"scope": "Namespaced"}})).await;
    registered(&["-kube-federation-system", "-trusted"]).await;
    host.api.delete(WEBHOOK, TRUSTED, "kubefed").await;
    registered(&["-kube-federation-system"]).await;
}
