//! An upgrade: today's operator takes up what a release left in a cluster, disturbs none of it, and goes on serving it.

use std::path::Path;

use serde_json::{Value, json};
use testbed::azure::Registration;
use testbed::compatibility::agents::{Installation, POOLS};
use testbed::compatibility::stored::{self, Objects};
use testbed::compatibility::{data, federation};
use testbed::federation::{MEMBERS, SYSTEM, TYPE_CONFIG, federated, run_control_plane, run_operator};
use testbed::{Api, ControlPlane, eventually};

use crate::cdtarget::{DEPLOYMENT, POLICY, TARGET};

const POD: &str = "v1/Pod";
const MARKER: &str = "paddock-installed";
/// An upgrade brings another default image than the recorded one.
const NEW_AGENT_IMAGE: &str = "registry.example.com/paddock-agent:upgraded";

#[tokio::test]
async fn agents_of_v1_are_taken_up() {
    agents_are_taken_up(&data("stored/v1")).await;
}

#[tokio::test]
async fn a_federation_of_v1_is_taken_up() {
    a_federation_is_taken_up(&data("stored/v1")).await;
}

async fn agents_are_taken_up(folder: &Path) {
    let plane = ControlPlane::start().await;
    let (installation, api) = (Installation::on(&plane).await, plane.admin());
    let before = installation.restore(folder).await;
    let registrations = installation.azure.state().registrations();

    let operators = installation.start_operators(NEW_AGENT_IMAGE).await;
    // The scaler starts no agent in its first second. These rounds are a second apart, and the last shows that the
    // one before it is over.
    for pool in &POOLS[1..] {
        installation.azure.wait_for_polls(pool, 4).await;
    }
    for (tenant, operator) in installation.tenants.iter().zip(&operators) {
        operator.settled().await;
        let mut writes = tenant.writes().await;
        writes.retain(|write| write.verb != "patch" && write.verb != "update" && write.resource != "events");
        writes.retain(|write| {
            write.name != MARKER && (write.verb != "create" || write.resource != "ciliumnetworkpolicies")
        });
        assert_eq!(writes, [], "the operator created or deleted something");
    }
    let intended = std::fs::read_to_string(folder.with_extension("changes.txt")).unwrap();
    let intended: Vec<_> = intended.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    eventually("the upgrade to make the intended changes, and no other", async || {
        let changes = changes(&before, &installation.contents.objects().await);
        if changes == intended { Ok(()) } else { Err(format!("\n{}", changes.join("\n"))) }
    })
    .await;
    // Placeholders gain the tools of the shipped image, and a target under KEDA gets one.
    let now = installation.azure.state().registrations();
    let is_agent = |it: &&Registration| !it.name.ends_with("-placeholder");
    assert_eq!(Vec::from_iter(now.iter().filter(is_agent)), Vec::from_iter(registrations.iter().filter(is_agent)));
    assert!(registrations.iter().all(|old| now.iter().any(|new| new.name == old.name)), "{now:?}");

    edits_reach_every_policy(&api, &before).await;
    edits_replace_pods(&api, &before).await;
    let is_kept = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_null();
    let (busy, idle): (Vec<_>, Vec<_>) =
        registrations.iter().filter(|it| it.pool == "builtin" && it.online).partition(|it| it.busy);
    api.wait(POD, "shop", &idle[0].name, |pod| !is_kept(pod)).await;
    installation.azure.wait_for_polls("builtin", 2).await;
    assert!(is_kept(&api.get(POD, "shop", &busy[0].name).await.unwrap()), "the edit stopped a busy agent");
}

async fn edits_reach_every_policy(api: &Api, objects: &Objects) {
    for target in objects.values().filter(|object| object["kind"] == "CDTarget") {
        let (namespace, name) = (text(&target["metadata"]["namespace"]), text(&target["metadata"]["name"]));
        api.patch(TARGET, namespace, name, json!({"spec": {"ip": ["172.16.9.9"]}})).await;
        api.wait(POLICY, namespace, name, |it| it["spec"].to_string().contains("172.16.9.9/32")).await;
    }
}

async fn edits_replace_pods(api: &Api, before: &Objects) {
    let variable = json!({"spec": {"env": [{"name": "NEW", "value": "edited"}]}});
    api.patch(TARGET, "shop", "keda", variable.clone()).await;
    api.patch(TARGET, "shop", "builtin", variable).await;
    api.patch("stable.example.com/v1/MyApp", "shop", "web", json!({"spec": {"image": "edited"}})).await;
    for labels in ["app=keda", "app=builtin", "myapp=web"] {
        eventually(&format!("a new pod with {labels}"), async || {
            let pods = api.list(POD, "shop", labels).await;
            pods.into_iter().find(|pod| pod["spec"].to_string().contains("edited")).ok_or_else(String::new)
        })
        .await;
    }
    let held = api.get(DEPLOYMENT, "shop", "held").await.unwrap();
    assert_eq!(held["spec"], before["Deployment shop/held"]["spec"]);
    api.patch("v1/Secret", "shop", "not-filled-in", json!({"stringData": {"AZP_TOKEN": "filled-in"}})).await;
    api.wait(DEPLOYMENT, "shop", "held", |it| it["spec"]["replicas"] == 1).await;
}

async fn a_federation_is_taken_up(folder: &Path) {
    let (plane, one, two) = tokio::join!(ControlPlane::start(), ControlPlane::start(), ControlPlane::start());
    let (host, members) = (plane.admin(), [one, two]);
    let restored = federation::restore(folder, &plane, &members).await;
    let before = &restored.host.objects;

    // Copies are written outside the work queues. Only a finished pass over an object brings this field back.
    let is_synced = |it: &&Value| stored::kind(it) == TYPE_CONFIG || it["apiVersion"] == "types.kubefed.io/v1beta1";
    let synced: Vec<_> = before.values().filter(is_synced).collect();
    for object in &synced {
        let (namespace, name) = (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
        let forget = json!({"status": {"observedGeneration": 0}});
        host.patch(&stored::kind(object), namespace, &format!("{name}/status"), forget).await;
    }
    let (operator, control_plane) = tokio::join!(run_operator(&plane), run_control_plane(&plane, SYSTEM));
    for object in &synced {
        let (namespace, name) = (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
        let is_as_before = |now: &Value| {
            now["status"]["observedGeneration"] == now["metadata"]["generation"] && verdict(now) == verdict(object)
        };
        host.wait(&stored::kind(object), namespace, name, is_as_before).await;
    }
    tokio::join!(operator.settled(), control_plane.settled());

    assert_undisturbed(before, &restored.host.contents.objects().await);
    for (index, member) in restored.members.iter().enumerate() {
        assert_eq!(members[index].writes_by(SYSTEM, &format!("{}-host", MEMBERS[index])).await, []);
        let [mut before, mut after] = [member.objects.clone(), member.contents.objects().await];
        // kube-controller-manager fills in the token that the recording left out.
        [&mut before, &mut after].into_iter().for_each(|all| all.retain(|_, object| object["kind"] != "Secret"));
        assert_undisturbed(&before, &after);
    }

    let web = synced.iter().find(|object| object["kind"] == "FederatedDeployment").unwrap();
    let namespace = text(&web["metadata"]["namespace"]);
    host.patch(&federated("Deployment"), namespace, "web", json!({"spec": {"template": {"spec": {"paused": true}}}}))
        .await;
    for member in &members {
        member.admin().wait(DEPLOYMENT, namespace, "web", |copy| copy["spec"]["paused"] == true).await;
    }
    host.delete("rbac.authorization.k8s.io/v1/RoleBinding", SYSTEM, "kubefed-controller").await;
    host.wait("rbac.authorization.k8s.io/v1/RoleBinding", SYSTEM, "kubefed-controller", |_| true).await;
}

#[track_caller]
fn assert_undisturbed(before: &Objects, after: &Objects) {
    let changes = changes(before, after);
    assert!(changes.is_empty(), "the upgrade changed these:\n{}", changes.join("\n"));
}

/// Each object that came or went but the one that marks the install, and each change of a UID, generation, content or verdict.
fn changes(before: &Objects, after: &Objects) -> Vec<String> {
    let created = after.keys().filter(|name| !before.contains_key(*name) && !name.ends_with(&format!("/{MARKER}")));
    let mut changes: Vec<_> = created.map(|name| format!("{name} was created")).collect();
    for (name, old) in before {
        let Some(new) = after.get(name) else {
            changes.push(format!("{name} was deleted"));
            continue;
        };
        let difference = json_patch::diff(&comparable(old), &comparable(&without_new_annotations(new, old)));
        changes.extend(difference.iter().map(|operation| format!("{name}: {operation}")));
    }
    changes
}

/// An upgrade may add annotations of paddock's to an object. Kubernetes counts that as a new generation of a
/// Deployment, though it rolls no pod.
fn without_new_annotations(new: &Value, old: &Value) -> Value {
    let mut new = new.clone();
    let is_new = |key: &str| key.starts_with("paddock/") && old["metadata"]["annotations"][key].is_null();
    let Some(annotations) = new.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) else { return new };
    if !annotations.keys().any(|key| is_new(key)) {
        return new;
    }
    annotations.retain(|key, _| !is_new(key));
    if annotations.is_empty() {
        new["metadata"].as_object_mut().unwrap().remove("annotations");
    }
    if new["kind"] == "Deployment" {
        new["metadata"]["generation"] = json!(new["metadata"]["generation"].as_i64().unwrap() - 1);
    }
    new
}

fn comparable(object: &Value) -> Value {
    let mut comparable = object.clone();
    comparable["metadata"]["resourceVersion"] = Value::Null;
    comparable["status"] = verdict(object);
    comparable
}

/// The status, without times, wording, the generation, releases and install that it was written for, and what the
/// recorded release did not report: the health of copies, and a webhook's scope.
fn verdict(object: &Value) -> Value {
    let mut status = object["status"].as_object().cloned().unwrap_or_default();
    status.retain(|field, _| {
        !["observedGeneration", "version", "kubernetesVersion", "installs"].contains(&field.as_str())
    });
    status.retain(|field, _| field != "scope" || object["kind"] != "KubeFedWebHook");
    for copy in status.values_mut().filter_map(Value::as_array_mut).flatten().filter_map(Value::as_object_mut) {
        copy.retain(|field, _| !field.starts_with("health"));
    }
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let conditions = conditions.filter(|it| it["type"] != "Healthy");
    let conditions = conditions.map(|it| (text(&it["type"]), json!([it["status"], it["reason"]])));
    status.insert("conditions".into(), conditions.collect());
    status.into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
