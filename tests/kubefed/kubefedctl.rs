//! `kubefedctl`, run as its users run it.

use std::process::Command;

use serde_json::{Value, json};
use testbed::federation::{CLUSTER, Federation, Line, MEMBERS, Scope, TYPE_CONFIG, federated, on};
use testbed::{Scratch, built, eventually, fixture, open_crd, parse_yaml};

use super::{CONFIG_MAP, DEPLOYMENT, complaint, config_map, copy, deployment, refused, words};

const ACCOUNT: &str = "v1/ServiceAccount";
const SECRET: &str = "v1/Secret";
const CRD: &str = "apiextensions.k8s.io/v1/CustomResourceDefinition";
const CLUSTER_BINDING: &str = "rbac.authorization.k8s.io/v1/ClusterRoleBinding";

in_both_scopes!(join_grants_what_the_scope_needs_and_unjoin_takes_only_that);

fn object(kind: &str, namespace: &str, name: &str, mut content: Value) -> Value {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    json_patch::merge(
        &mut content,
        &json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}}),
    );
    content
}

async fn join_grants_what_the_scope_needs_and_unjoin_takes_only_that(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (host, member, system) = (&federation.host, &federation.members[0], federation.system.as_str());
    refused(&federation, "join cluster1", "--error-on-existing=false").await;
    let again = federation.kubefedctl(&words("join cluster1 --error-on-existing=false --v=2")).await;
    assert!(again.lines().all(|line| line.ends_with(" unchanged")), "{again}");

    let account = federation.clusters.members[0].api_with(&member.token(system, "cluster1-host").await);
    let may_read = async |path: &str| account.call(reqwest::Method::GET, path, None).await.is_ok();
    assert!(may_read("/api/v1/nodes").await && may_read(&format!("/api/v1/namespaces/{system}/secrets")).await);
    assert_eq!(may_read("/api/v1/namespaces/kube-system/secrets").await, scope == Scope::Cluster);

    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    let secret = host.get(CLUSTER, system, "cluster1").await.unwrap()["spec"]["secretRef"]["name"].take();
    assert!(
        federation
            .kubefedctl(&words("unjoin cluster1 --dry-run"))
            .await
            .lines()
            .all(|line| line.ends_with("deleted (dry run)"))
    );
    assert!(member.get(ACCOUNT, system, "cluster1-host").await.is_some());
    federation.kubefedctl(&words("unjoin cluster1")).await;
    assert_eq!(host.get(CLUSTER, system, "cluster1").await, None);
    assert_eq!(host.get(SECRET, system, secret.as_str().unwrap()).await, None);
    assert_eq!(member.get(ACCOUNT, system, "cluster1-host").await, None);
    let subject = json!({"kind": "ServiceAccount", "namespace": system, "name": "cluster1-host"});
    assert!(member.list(CLUSTER_BINDING, "", "").await.iter().all(|binding| binding["subjects"][0] != subject));
    assert_eq!(member.get("v1/Namespace", "", system).await.unwrap()["status"]["phase"], "Active");
    assert_eq!(copy(&federation, 0, CONFIG_MAP, "web").await["data"]["v"], "1");
    refused(&federation, "unjoin cluster1", "has no KubeFedCluster").await;

    federation.set_line(1, Line::Down);
    refused(&federation, "unjoin cluster2", "--force").await;
    federation.kubefedctl(&words("unjoin cluster2 --force=true")).await;
    assert_eq!(host.get(CLUSTER, system, "cluster2").await, None);
}

#[tokio::test]
async fn a_failed_join_can_be_repeated_and_others_objects_are_left_alone() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, member, system) = (&federation.host, &federation.members[0], federation.system.as_str());
    let join = "join east --cluster-context cluster1 --host-cluster-context host --host-cluster-name hq";
    federation.kubefedctl(&words(&format!("{join} --dry-run=true"))).await;
    assert_eq!(member.get(ACCOUNT, system, "east-hq").await, None);
    refused(&federation, "join east", "it has: host, cluster1, cluster2").await;
    refused(
        &federation,
        "join east --cluster-context cluster1 --host-cluster-name arn:aws:eks/hq",
        "--host-cluster-name",
    )
    .await;

    // The host refuses the very last step.
    let none = json!({"count/kubefedclusters.core.kubefed.io": "0"});
    host.create(&object("v1/ResourceQuota", system, "none", json!({"spec": {"hard": none}}))).await;
    host.patch("v1/ResourceQuota", system, "none/status", json!({"status": {"hard": none, "used": none}})).await;
    let trial =
        object(CLUSTER, system, "trial", json!({"spec": {"apiEndpoint": "localhost", "secretRef": {"name": "none"}}}));
    let path = format!("{}?dryRun=All", testbed::Api::path(CLUSTER, system, ""));
    let attempt = async || host.call(reqwest::Method::POST, &path, Some(("application/json", &trial))).await;
    eventually("the quota to hold", async || attempt().await.err().ok_or("accepted".into())).await;
    refused(&federation, join, "quota").await;
    host.delete("v1/ResourceQuota", system, "none").await;
    eventually("the quota to go", async || attempt().await.map_err(|refusal| refusal.message)).await;
    assert_eq!(federation.kubefedctl(&words(join)).await.matches(" created").count(), 1);
    federation.wait_ready("east", true).await;
    federation.kubefedctl(&words("unjoin east --cluster-context cluster1")).await;
    assert_eq!(member.get(ACCOUNT, system, "east-hq").await, None);

    let theirs = member.create(&object(ACCOUNT, system, "east-hq", json!({}))).await;
    refused(&federation, join, "ServiceAccount").await;
    federation.kubefedctl(&words(&format!("{join} --error-on-existing=false --secret-name east-token"))).await;
    assert_eq!(federation.wait_ready("east", true).await["spec"]["secretRef"]["name"], "east-token");
    federation.kubefedctl(&words("unjoin east --cluster-context cluster1")).await;
    assert_eq!(member.get(ACCOUNT, system, "east-hq").await.unwrap()["metadata"]["uid"], theirs["metadata"]["uid"]);
}

#[tokio::test]
async fn enable_and_disable_guard_the_federated_type() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    host.apply_all(&["a.example.com", "b.example.com"].map(|group| open_crd(group, "v1", "Sprocket", "sprockets")))
        .await;
    let lists_both = async || {
        let message = complaint(federation.try_kubefedctl(&words("enable sprocket --version v9")).await, 1);
        let output = federation.try_kubefedctl(&words("enable sprocket -o yaml")).await;
        let both = String::from_utf8_lossy(&output.stderr).contains("sprockets.a.example.com, sprockets.b.example.com");
        if both { Ok(message) } else { Err(format!("{output:?}")) }
    };
    assert!(eventually("discovery to show both groups", lists_both).await.contains("in version v9"));

    let printed = parse_yaml(&federation.kubefedctl(&words("enable sts -o yaml")).await);
    assert_eq!(printed[1]["spec"]["names"]["shortNames"], json!(["fsts"]));
    assert!(printed[1].to_string().contains("retainReplicas"));
    federation.kubefedctl(&words("enable sts --dry-run")).await;
    assert_eq!(host.get(TYPE_CONFIG, system, "statefulsets.apps").await, None);

    for line in ["enable hpa --version v1", "enable hpa"] {
        federation.kubefedctl(&words(line)).await;
        let config = host.get(TYPE_CONFIG, system, "horizontalpodautoscalers.autoscaling").await.unwrap();
        assert_eq!(config["spec"]["targetType"]["version"], "v1");
    }

    federation.kubefedctl(&words("enable sprockets.a.example.com")).await;
    refused(&federation, "enable sprockets.a.example.com --federated-version v2", "already federated").await;
    refused(&federation, "enable sprockets.b.example.com", "--federated-group").await;
    refused(&federation, "enable tokenreviews", "cannot be federated").await;
    let scratch = Scratch::default();
    let directive = "\u{feff}kind: EnableTypeDirective\r\nmetadata: {name: sprockets.b.example.com}\r\nspec:\r\n  targetVersion:\r\n  federatedGroup: b.kubefed.io\r\n";
    federation.kubefedctl(&["enable", "-f", scratch.write("directive.yaml", directive).to_str().unwrap()]).await;
    assert_eq!(
        host.get(TYPE_CONFIG, system, "sprockets.b.example.com").await.unwrap()["spec"]["federatedType"]["group"],
        "b.kubefed.io"
    );
    federation.kubefedctl(&words("disable sprockets.b.example.com")).await;
    host.wait_gone(TYPE_CONFIG, system, "sprockets.b.example.com").await;
    federation.kubefedctl(&words("disable sprockets.b.example.com --delete-crd --federated-group b.kubefed.io")).await;
    host.wait_gone(CRD, "", "federatedsprockets.b.kubefed.io").await;

    federation.federate("Sprocket", "one", json!({"template": {}, "placement": on(&[])})).await;
    refused(&federation, "disable sprockets.a.example.com --delete-crd", "1 object(s)").await;
    assert_eq!(
        host.get(TYPE_CONFIG, system, "sprockets.a.example.com").await.unwrap()["spec"]["propagation"],
        "Enabled"
    );
    host.delete(&federated("Sprocket"), system, "one").await;
    host.wait_gone(&federated("Sprocket"), system, "one").await;
    federation.kubefedctl(&words("disable sprockets.a.example.com --delete-crd")).await;
    host.wait_gone(CRD, "", "federatedsprockets.types.kubefed.io").await;

    let Some(upstream) = fixture("kubefed/config/enabletypedirective.yaml") else { return };
    assert!(
        federation
            .kubefedctl(&["enable", "-f", upstream.to_str().unwrap()])
            .await
            .lines()
            .all(|line| line.ends_with(" unchanged"))
    );
}

#[tokio::test]
async fn a_namespaces_workloads_appear_once_in_each_member() {
    let federation = Federation::start(Scope::Cluster).await;
    let (host, shop) = (&federation.host, &federation.host.namespace("shop").await);
    let token = json!({"type": "kubernetes.io/service-account-token", "metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}}});
    let mut job = super::pod_template();
    json_patch::merge(&mut job, &json!({"metadata": null, "spec": {"restartPolicy": "Never"}}));
    for (kind, name, content) in [
        (DEPLOYMENT, "web", deployment(2)["template"].take()),
        ("v1/Service", "web", json!({"metadata": {"annotations": {"team": "shop"}}, "spec": {"clusterIP": "None"}})),
        ("batch/v1/Job", "once", json!({"spec": {"template": job}})),
        ("v1/LimitRange", "limits", json!({"spec": {"limits": []}})),
        (CONFIG_MAP, "kube-root-ca.crt", json!({"data": {"ca.crt": "the host's"}})),
        (SECRET, "token", token),
        ("v1/PodTemplate", "skipped", json!({"template": job})),
    ] {
        host.apply(&object(kind, shop, name, content)).await;
    }
    host.wait(DEPLOYMENT, shop, "web", |it| it["status"]["replicas"] == 2).await;

    let federate = format!("federate ns {shop} --contents -s podtemplates,policy");
    refused(&federation, &federate, "limitranges; pass --enable-type").await;
    let printed = parse_yaml(&federation.kubefedctl(&words(&format!("{federate} -o yaml"))).await);
    let mut kinds: Vec<_> = printed.iter().map(|it| it["kind"].as_str().unwrap().replace("Federated", "")).collect();
    kinds.sort();
    assert_eq!(kinds, ["Deployment", "Job", "LimitRange", "Namespace", "Service", "ServiceAccount"]);
    assert_eq!(host.get(&federated("Namespace"), shop, shop).await, None);

    federation.kubefedctl(&words(&format!("{federate} --enable-type"))).await;
    for member in &federation.members {
        member.wait(DEPLOYMENT, shop, "web", |it| it["status"]["replicas"] == 2).await;
        member.wait("batch/v1/Job", shop, "once", |_| true).await;
        member.wait("v1/LimitRange", shop, "limits", |_| true).await;
        let service = member.wait("v1/Service", shop, "web", |_| true).await;
        assert_eq!(
            (&service["spec"]["clusterIP"], &service["metadata"]["annotations"]["team"]),
            (&json!("None"), &json!("shop"))
        );
        assert_eq!(member.list("apps/v1/ReplicaSet", shop, "").await.len(), 1);
        assert_eq!(member.list("v1/Pod", shop, "app=web").await.len(), 2);
    }
    assert!(federation.kubefedctl(&words(&federate)).await.lines().all(|line| line.ends_with("exists already")));
    refused(&federation, &format!("federate deploy web -n {shop}"), "already exists").await;
}

#[tokio::test]
async fn members_tokens_are_not_among_a_namespaces_contents() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, system) = (&federation.host, federation.system.as_str());
    for name in ["by-hand", "ordinary"] {
        host.create(&object(SECRET, system, name, json!({}))).await;
    }
    host.patch(CLUSTER, system, "cluster2", json!({"spec": {"secretRef": {"name": "by-hand"}}})).await;
    let printed = parse_yaml(&federation.kubefedctl(&words(&format!("federate ns {system} -c -o yaml"))).await);
    let secrets = printed.iter().filter(|it| it["kind"] == "FederatedSecret");
    assert_eq!(secrets.map(|it| &it["metadata"]["name"]).collect::<Vec<_>>(), ["ordinary"]);
}

#[tokio::test]
async fn a_secret_that_is_not_this_joins_is_neither_overwritten_nor_removed() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (host, system) = (&federation.host, &federation.system);
    let mut spec = host.get(CLUSTER, system, MEMBERS[0]).await.unwrap()["spec"].take();
    let taken = spec["secretRef"]["name"].take();
    let join = format!("join south --cluster-context cluster2 --secret-name {}", taken.as_str().unwrap());
    refused(&federation, &join, "holds the token of the member cluster1").await;

    spec["secretRef"]["name"] = json!("by-hand");
    host.create(&object(SECRET, system, "by-hand", json!({}))).await;
    host.create(&object(CLUSTER, system, "north", json!({"spec": spec}))).await;
    let output = federation.try_kubefedctl(&words("unjoin north --cluster-context cluster1")).await;
    assert!(complaint(output, 0).contains("--host-cluster-name"));
    assert!(host.get(SECRET, system, "by-hand").await.is_some());
}

#[tokio::test]
async fn a_template_may_name_another_version_of_its_kind() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.kubefedctl(&words("enable hpa --version v2")).await;
    let scaled = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let spec = json!({"scaleTargetRef": scaled, "maxReplicas": 3, "targetCPUUtilizationPercentage": 42});
    let template = json!({"apiVersion": "autoscaling/v1", "spec": spec});
    federation
        .federate("HorizontalPodAutoscaler", "web", json!({"template": template, "placement": on(&MEMBERS[..1])}))
        .await;
    let has_target = |copy: &Value| copy["spec"]["targetCPUUtilizationPercentage"] == 42;
    federation.members[0]
        .wait("autoscaling/v1/HorizontalPodAutoscaler", &federation.namespace, "web", has_target)
        .await;
}

#[tokio::test]
async fn unjoin_leaves_the_account_that_another_host_made() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, system) = (&federation.members[0], &federation.system);
    let mark = json!({"metadata": {"annotations": {"kubefed.io/joined-to": "another-host"}}});
    member.create(&object(ACCOUNT, system, "south-host", mark)).await;
    federation.kubefedctl(&words("unjoin south --cluster-context cluster1 --force")).await;
    assert!(member.get(ACCOUNT, system, "south-host").await.is_some());
}

#[tokio::test]
async fn cluster_wide_rights_go_with_the_scope_unless_they_are_another_control_planes() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, name) = (&federation.members[0], "kubefed-controller-manager:north-hq");
    let join = words("join north --cluster-context cluster1 --host-cluster-name hq --error-on-existing=false");
    federation.kubefedctl(&join).await;
    for (namespace, survives) in [("elsewhere", true), (&federation.system, false)] {
        let binding = json!({
            "metadata": {"annotations": {"kubefed.io/joined-to": "earlier"}},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": "north-hq"}],
        });
        member.apply(&object(CLUSTER_BINDING, "", name, binding)).await;
        federation.kubefedctl(&join).await;
        assert_eq!(member.get(CLUSTER_BINDING, "", name).await.is_some(), survives);
    }
}

#[tokio::test]
async fn status_says_what_is_where_and_orphaning_is_switched() {
    let federation = Federation::start(Scope::Namespaced).await;
    let namespace = federation.namespace.as_str();
    let mut web = config_map("1", &["cluster1", "cluster2", "typo"]);
    web["overrides"] =
        json!([{"clusterName": "cluster2", "clusterOverrides": [{"op": "remove", "path": "/data/absent"}]}]);
    federation.federate("ConfigMap", "web", web).await;
    federation.federate("ConfigMap", "nowhere", config_map("1", &[])).await;
    federation.reports("ConfigMap", "web", "CheckClusters cluster1 cluster2=ApplyOverridesFailed").await;
    federation.reports("ConfigMap", "nowhere", "True").await;
    federation
        .host
        .wait(TYPE_CONFIG, namespace, "configmaps", |it| it["status"]["propagationController"] == "Running")
        .await;

    let table = federation.kubefedctl(&["status"]).await;
    let rows: Vec<_> = table.lines().map(|line| words(line).join(" ").replace(namespace, "NS")).collect();
    let expected = [
        "NAME READY VERSION REGION DETAIL",
        "cluster1 true v1.",
        "cluster2 true v1.",
        "",
        "NAMESPACE KIND NAME CLUSTER STATE HEALTH DETAIL",
        "NS ConfigMap nowhere - NotPlaced",
        "NS ConfigMap web cluster1 Propagated",
        "NS ConfigMap web cluster2 ApplyOverridesFailed",
        "NS ConfigMap web typo NotJoined",
    ];
    assert!(
        rows.len() == expected.len() && rows.iter().zip(expected).all(|(row, start)| row.starts_with(start)),
        "{table}"
    );
    let report: Value = serde_json::from_str(&federation.kubefedctl(&words("status cm web -o json")).await).unwrap();
    assert!(report["objects"][1]["detail"].as_str().unwrap().contains("/data/absent"), "{report}");
    refused(&federation, "status cm absent", "absent").await;

    let orphaning = async |verb: &str| {
        federation.kubefedctl(&words(&format!("orphaning-deletion {verb} web -n {namespace}"))).await
    };
    orphaning("enable fcm --dry-run").await;
    assert_eq!(orphaning("status federatedconfigmap").await, "Disabled\n");
    orphaning("enable configmap").await;
    assert_eq!(orphaning("status fcm").await, "Enabled\n");
    let live = federation.host.get(&federated("ConfigMap"), namespace, "web").await.unwrap();
    assert_eq!(live["metadata"]["annotations"]["kubefed.io/orphan"], "true");
    orphaning("disable fcm").await;
    assert_eq!(orphaning("status fcm").await, "Disabled\n");
}

#[test]
fn files_are_converted_without_a_cluster() {
    let scratch = Scratch::default();
    let run = |line: &str, content: &str| {
        let line = line.replace("FILE", scratch.write("in.yaml", content).to_str().unwrap());
        Command::new(built("kubefedctl")).env_clear().args(words(&line)).output().unwrap()
    };
    let two = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {answer: 'no'}\n";
    let printed = parse_yaml(&String::from_utf8(run("federate -f FILE -n shop", two).stdout).unwrap());
    assert_eq!(printed[0]["kind"], "FederatedNamespace");
    assert_eq!(printed[1]["metadata"], json!({"namespace": "shop", "name": "a"}));
    assert_eq!(printed[1]["spec"]["template"], json!({"data": {"answer": "no"}}));

    assert!(
        complaint(run("federate -f FILE", "apiVersion: v1\nkind: Secret\nmetadata: {}\n"), 1)
            .contains("in.yaml:3: metadata.name")
    );
    let broken = complaint(run("status --kubeconfig FILE", "users:\n- user: {token: hunter2\n  name: ]"), 1);
    assert!(!broken.contains("hunter2"), "{broken}");
    complaint(run("federate cm a -t -o yaml", ""), 2);
    complaint(run("disable cm --version v1", ""), 2);
    assert_eq!(run("version", "").stdout, format!("kubefedctl version: v{}\n", env!("CARGO_PKG_VERSION")).into_bytes());
}
