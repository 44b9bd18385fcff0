//! Who owns a field of a copy: the host, unless Kubernetes itself or a rule says that the member does.

use serde_json::{Value, json};
use testbed::federation::{Federation, MEMBERS, Scope, TYPE_CONFIG, federated, on};
use testbed::webhook::{Verdict, Webhook};
use testbed::{Api, eventually};

use super::{CONFIG_MAP, DEPLOYMENT, config_map, copy, deployment, event, patch_as, round_trip, status_row};

const SERVICE: &str = "v1/Service";
const ACCOUNT: &str = "v1/ServiceAccount";

fn placed(template: Value) -> Value {
    json!({"template": template, "placement": on(&MEMBERS)})
}

fn in_cluster1(operation: Value) -> Value {
    json!([{"clusterName": "cluster1", "clusterOverrides": [operation]}])
}

async fn propagate(federation: &Federation<'_>, kind: &str, spec: &Value) {
    federation.federate(kind, "web", spec.clone()).await;
    federation.propagated(kind, "web").await;
}

#[tokio::test]
async fn what_a_script_adds_is_reverted_whatever_its_name() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    propagate(&federation, "Deployment", &deployment(0)).await;
    for (edit, path) in [
        (json!({"spec": {"paused": true}}), "/spec/paused"),
        (json!({"spec": {"template": {"spec": {"hostNetwork": true}}}}), "/spec/template/spec/hostNetwork"),
    ] {
        patch_as(member, "OpenAPI-Generator", DEPLOYMENT, namespace, "web", edit).await;
        member.wait(DEPLOYMENT, namespace, "web", |it| it.pointer(path).is_none()).await;
    }
}

#[tokio::test]
async fn a_field_that_leaves_the_template_goes_though_another_applier_shares_it() {
    let federation = Federation::start(Scope::Namespaced).await;
    let mut pinned = deployment(0);
    pinned["template"]["spec"]["template"]["spec"]["nodeSelector"] = json!({"disk": "ssd"});
    propagate(&federation, "Deployment", &pinned).await;
    let shared = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": federation.namespace, "name": "web"},
        "spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}},
    });
    federation.members[0].apply(&shared).await;
    propagate(&federation, "Deployment", &deployment(0)).await;
    assert_eq!(copy(&federation, 0, DEPLOYMENT, "web").await.pointer("/spec/template/spec/nodeSelector"), None);
}

#[tokio::test]
async fn an_override_removes_the_members_annotation_and_edits_go_on() {
    let federation = Federation::start(Scope::Namespaced).await;
    propagate(&federation, "ConfigMap", &config_map("1", &MEMBERS)).await;
    let theirs = json!({"metadata": {"annotations": {"foo": "bar"}}});
    federation.members[0].patch(CONFIG_MAP, &federation.namespace, "web", theirs).await;
    // The second time, there is nothing left to remove.
    for value in ["2", "3"] {
        let mut spec = config_map(value, &MEMBERS);
        spec["overrides"] = in_cluster1(json!({"op": "remove", "path": "/metadata/annotations/foo"}));
        propagate(&federation, "ConfigMap", &spec).await;
        let copy = copy(&federation, 0, CONFIG_MAP, "web").await;
        assert_eq!((copy.pointer("/metadata/annotations/foo"), &copy["data"]["v"]), (None, &json!(value)));
    }
}

#[tokio::test]
async fn what_a_members_webhook_set_at_creation_blocks_no_edit() {
    let federation = Federation::start(Scope::Namespaced).await;
    federation.kubefedctl(&["enable", "persistentvolumeclaims"]).await;
    let size = |size| json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    let balancer = |app| json!({"type": "LoadBalancer", "selector": {"app": app}, "ports": [{"port": 80}]});
    // The first field is a built-in rule. The second is found out, because the member refuses to lose it.
    let cases = [
        ("Service", "loadBalancerClass", json!("example.com/lb"), [balancer("old"), balancer("new")]),
        ("PersistentVolumeClaim", "selector", json!({"matchLabels": {"a": "b"}}), [size("1Gi"), size("1Gi")]),
    ];
    for (kind, field, value, [before, after]) in cases {
        let patch = vec![json!({"op": "add", "path": format!("/spec/{field}"), "value": value})];
        let judge = move |request: &Value| {
            Verdict::Allow(if request["operation"] == "CREATE" { patch.clone() } else { Vec::new() })
        };
        let resource = format!("{}s", kind.to_lowercase());
        let _webhook = Webhook::start(&federation.clusters.members[0], &federation.namespace, &resource, judge).await;
        propagate(&federation, kind, &placed(json!({"spec": before}))).await;
        propagate(&federation, kind, &placed(json!({"metadata": {"labels": {"edited": "yes"}}, "spec": after}))).await;
        let copy = copy(&federation, 0, &format!("v1/{kind}"), "web").await;
        assert_eq!((&copy["spec"][field], &copy["metadata"]["labels"]["edited"]), (&value, &json!("yes")));
    }
    assert_eq!(copy(&federation, 0, SERVICE, "web").await["spec"]["selector"]["app"], "new");
}

#[tokio::test]
async fn a_service_account_keeps_the_secrets_of_both_sides() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    let named = |names: &[&str]| json!(names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>());
    propagate(&federation, "ServiceAccount", &placed(json!({"imagePullSecrets": named(&["ours"])}))).await;
    let appended = json!({"imagePullSecrets": named(&["ours", "theirs"]), "secrets": named(&["theirs"])});
    patch_as(member, "registry-controller", ACCOUNT, namespace, "web", appended).await;
    round_trip(&federation).await;
    assert_eq!(copy(&federation, 0, ACCOUNT, "web").await["imagePullSecrets"], named(&["ours", "theirs"]));

    propagate(&federation, "ServiceAccount", &placed(json!({"imagePullSecrets": named(&["new"])}))).await;
    let account = copy(&federation, 0, ACCOUNT, "web").await;
    assert_eq!((&account["imagePullSecrets"], &account["secrets"]), (&named(&["new", "theirs"]), &named(&["theirs"])));
    assert_eq!(federation.member_writes(0).await.iter().filter(|write| write.name == "web").count(), 2);
}

#[tokio::test]
async fn a_node_port_in_the_template_is_reported_and_one_in_an_override_arrives() {
    let federation = Federation::start(Scope::Namespaced).await;
    let service = |port: Value| placed(json!({"spec": {"type": "NodePort", "ports": [port]}}));
    propagate(&federation, "Service", &service(json!({"port": 80}))).await;
    // The members assign ports from above 30085.
    let mut edited = service(json!({"port": 80, "nodePort": 30017}));
    propagate(&federation, "Service", &edited).await;
    let warning = federation.has_condition("Service", "web", "Warning", "MemberWarned").await;
    assert!(warning["message"].as_str().unwrap().contains("not the template's 30017"), "{warning}");

    edited["overrides"] = in_cluster1(json!({"path": "/spec/ports/0/nodePort", "value": 30017}));
    propagate(&federation, "Service", &edited).await;
    assert_eq!(copy(&federation, 0, SERVICE, "web").await["spec"]["ports"][0]["nodePort"], 30017);
}

#[tokio::test]
async fn rules_of_a_type_and_of_an_object_give_fields_to_the_member() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    let data = |value: &str| placed(json!({"data": {"v": value, "by-type": value, "by-object": value}}));
    let for_type = json!({"metadata": {"annotations": {"kubefed.io/member-owned": "/data/by-type"}}});
    federation.host.patch(TYPE_CONFIG, &federation.system, "configmaps", for_type).await;
    propagate(&federation, "ConfigMap", &data("1")).await;
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/member-owned": "/data/by-object"})).await;
    round_trip(&federation).await;

    member.patch(CONFIG_MAP, namespace, "web", json!({"data": {"v": "x", "by-type": "x", "by-object": "x"}})).await;
    member.wait(CONFIG_MAP, namespace, "web", |it| it["data"]["v"] == "1").await;
    propagate(&federation, "ConfigMap", &data("2")).await;
    assert_eq!(
        copy(&federation, 0, CONFIG_MAP, "web").await["data"],
        json!({"v": "2", "by-type": "x", "by-object": "x"})
    );

    federation.annotate("ConfigMap", "web", json!({"kubefed.io/member-owned": "data.v"})).await;
    let fault = federation.has_condition("ConfigMap", "web", "Propagation", "InvalidRule").await;
    assert!(fault["message"].as_str().unwrap().contains("\"data.v\" is not a path"), "{fault}");
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/member-owned": null})).await;
    member.wait(CONFIG_MAP, namespace, "web", |it| it["data"]["by-object"] == "2").await;
}

#[tokio::test]
async fn a_create_only_copy_is_made_and_deleted_but_never_updated() {
    let federation = Federation::start(Scope::Namespaced).await;
    let (member, namespace) = (&federation.members[0], federation.namespace.as_str());
    propagate(&federation, "ConfigMap", &config_map("1", &MEMBERS)).await;
    federation.annotate("ConfigMap", "web", json!({"kubefed.io/create-only": "true"})).await;
    propagate(&federation, "ConfigMap", &config_map("2", &MEMBERS)).await;
    assert_eq!(copy(&federation, 0, CONFIG_MAP, "web").await["data"]["v"], "1");
    member.patch(CONFIG_MAP, namespace, "web", json!({"data": {"v": "theirs"}})).await;
    round_trip(&federation).await;
    assert_eq!(copy(&federation, 0, CONFIG_MAP, "web").await["data"]["v"], "theirs");

    member.delete(CONFIG_MAP, namespace, "web").await;
    member.wait(CONFIG_MAP, namespace, "web", |it| it["data"]["v"] == "2").await;
    federation.host.delete(&federated("ConfigMap"), namespace, "web").await;
    member.wait_gone(CONFIG_MAP, namespace, "web").await;
}

/// A member's controller that sets its own value whenever it finds ours.
async fn insist(member: &Api, namespace: &str) {
    eventually("the test to end", async || {
        if member.get(CONFIG_MAP, namespace, "web").await.is_some_and(|it| it["data"]["v"] != "tuned") {
            patch_as(member, "tuner", CONFIG_MAP, namespace, "web", json!({"data": {"v": "tuned"}})).await;
        }
        Err(String::new())
    })
    .await
}

#[tokio::test]
async fn a_fight_with_a_members_controller_is_reported_and_not_looped() {
    let federation = Federation::start(Scope::Namespaced).await;
    propagate(&federation, "ConfigMap", &config_map("1", &MEMBERS)).await;
    let observe = async {
        federation.reports("ConfigMap", "web", "CheckClusters cluster1=Conflict cluster2").await;
        let row = status_row(&federation, "cm web", "cluster1 Conflict").await;
        assert!(row.contains("tuner keeps changing /data/v") && row.contains("kubefed.io/member-owned"), "{row}");
        assert!(event(&federation, "web", "Conflict").await.contains("cluster1"));
        assert_eq!(federation.control_plane.metric("paddock_kubefed_copy_problem{").await, 1.0);
        // One create and five repairs, and at most one more for each pause that a slow machine has sat out.
        let writes = federation.member_writes(0).await;
        assert!(writes.iter().filter(|write| write.name == "web" && write.code < 300).count() <= 8, "{writes:?}");

        federation.annotate("ConfigMap", "web", json!({"kubefed.io/member-owned": "/data/v"})).await;
        federation.propagated("ConfigMap", "web").await;
    };
    tokio::select! {
        () = observe => {}
        () = insist(&federation.members[0], &federation.namespace) => {}
    }
}
