use serde_json::json;

use super::super::render::tests::{ruled, source};
use super::*;
use crate::api::kubefed::rules::{MEMBER_ADDS, MEMBER_OWNED};

fn updated(group: &str, kind: &str, spec: Value, live: Value) -> Value {
    source(group, kind, spec).render("a", Some(&live)).unwrap()
}

fn owned_by(manager: &str, fields: Value) -> Value {
    json!({"managedFields": [{"manager": "paddock", "fieldsV1": {}}, {"manager": manager, "fieldsV1": fields}]})
}

#[test]
fn service_keeps_its_addresses_and_node_ports_while_its_type_has_them() {
    let live =
        json!({"spec": {"clusterIP": "10.0.0.1", "ports": [{"port": 80, "protocol": "TCP", "nodePort": 30001}]}});
    let spec = |kind| {
        let template = json!({"spec": {"type": kind, "ports": [{"port": 81}, {"port": 80}]}});
        updated("", "Service", json!({"template": template}), live.clone())["spec"].take()
    };
    assert_eq!(spec("NodePort")["ports"], json!([{"port": 81}, {"port": 80, "nodePort": 30001}]));
    assert_eq!(spec("ClusterIP")["ports"], json!([{"port": 81}, {"port": 80}]));
    assert_eq!(spec("ClusterIP")["clusterIP"], "10.0.0.1");
    assert_eq!(spec("ExternalName")["clusterIP"], Value::Null);
}

#[test]
fn default_ingress_class_stays_but_one_that_left_the_template_goes() {
    let class = |ours: Value| {
        let live = json!({"metadata": owned_by("paddock", ours), "spec": {"ingressClassName": "nginx"}});
        updated("networking.k8s.io", "Ingress", json!({}), live)["spec"]["ingressClassName"].clone()
    };
    assert_eq!(class(json!({})), "nginx");
    assert_eq!(class(json!({"f:spec": {"f:ingressClassName": {}}})), Value::Null);
}

#[test]
fn override_beats_retained_replicas() {
    let live = json!({"spec": {"replicas": 7}});
    let mut spec = json!({"retainReplicas": true, "template": {"spec": {"replicas": 1}}});
    assert_eq!(updated("apps", "Deployment", spec.clone(), live.clone())["spec"]["replicas"], 7);
    spec["overrides"] = json!([{"clusterName": "a", "clusterOverrides": [{"path": "/spec/replicas", "value": 2}]}]);
    assert_eq!(updated("apps", "Deployment", spec, live)["spec"]["replicas"], 2);
}

#[test]
fn templates_of_the_wrong_shape_pass_through() {
    let live = json!({"spec": {"replicas": 1, "clusterIP": "x", "selector": {}, "ports": [{"nodePort": 1}]}});
    for spec in [json!("text"), json!([1]), json!({"type": "NodePort", "ports": [7], "template": 1})] {
        for (group, kind) in [("", "Service"), ("batch", "Job"), ("", "PersistentVolumeClaim")] {
            let federated = json!({"retainReplicas": true, "template": {"spec": spec}});
            assert_eq!(updated(group, kind, federated, live.clone())["spec"]["ports"], spec["ports"]);
        }
    }
}

#[test]
fn what_anyone_adds_goes_unless_a_rule_keeps_it() {
    let fields = json!({"f:data": {"f:ca": {}, "f:ours": {}}, "f:hooks": {r#"k:{"name":"h"}"#: {"f:ca": {}}}});
    let spec = json!({"template": {"data": {"ours": "1"}, "hooks": [{"name": "h"}]}});
    for manager in ["ca-injector", "kubectl-edit"] {
        let live = json!({
            "metadata": owned_by(manager, fields.clone()),
            "data": {"ca": "pem", "ours": "changed", "dropped": "1"},
            "hooks": [{"name": "other"}, {"name": "h", "ca": "pem"}],
        });
        let plain = updated("x", "Thing", spec.clone(), live.clone());
        assert_eq!([&plain["data"], &plain["hooks"]], [&spec["template"]["data"], &spec["template"]["hooks"]]);
        let rules = [(MEMBER_ADDS, "/data"), (MEMBER_OWNED, "/hooks/*/ca")];
        let kept = ruled(source("x", "Thing", spec.clone()), &rules).render("a", Some(&live)).unwrap();
        assert_eq!(kept["data"], json!({"ca": "pem", "ours": "1"}));
        assert_eq!(kept["hooks"], json!([{"name": "h", "ca": "pem"}]));
    }
}

#[test]
fn a_member_owned_field_is_set_once_and_then_is_the_members_even_when_absent() {
    let spec = json!({"template": {"spec": {"a": 1, "b": 1, "pods": [{"name": "app"}, {"name": "new", "cpu": 1}]}}});
    let rules = [(MEMBER_OWNED, "/spec/a /spec/b /spec/c/d /spec/pods/*/cpu /spec/pods/sidecar")];
    let source = ruled(source("x", "Thing", spec.clone()), &rules);
    assert_eq!(source.render("a", None).unwrap()["spec"], spec["template"]["spec"]);
    let live =
        json!({"spec": {"a": 2, "c": {"d": 3, "e": 4}, "pods": [{"name": "sidecar"}, {"name": "app", "cpu": 5}]}});
    let pods = json!([{"name": "sidecar"}, {"name": "app", "cpu": 5}, {"name": "new", "cpu": 1}]);
    assert_eq!(source.render("a", Some(&live)).unwrap()["spec"], json!({"a": 2, "c": {"d": 3}, "pods": pods}));
}

#[test]
fn a_shared_list_keeps_the_members_items_and_loses_those_that_left_the_template() {
    let named = |names: &[&str]| Value::from_iter(names.iter().map(|name| json!({"name": name})));
    let account = |names| source("", "ServiceAccount", json!({"template": {"imagePullSecrets": named(names)}}));
    let mut live = account(&["old", "kept"]).render("a", None).unwrap();
    live["imagePullSecrets"] = named(&["theirs", "old", "kept"]);
    let update = account(&["kept", "new", "newer"]).render("a", Some(&live)).unwrap();
    assert_eq!(update["imagePullSecrets"], named(&["theirs", "kept", "new", "newer"]));
    assert_eq!(account(&[]).render("a", Some(&live)).unwrap()["imagePullSecrets"], named(&["theirs"]));
}

#[test]
fn the_later_restart_wins() {
    let restarted = |at: &str| json!({"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": at}}}}});
    let (earlier, later) = (restarted("2026-01-01T12:00:00+02:00"), restarted("2026-01-01T11:00:00Z"));
    for (template, live) in [(&earlier, &later), (&later, &earlier), (&json!({}), &later)] {
        assert_eq!(updated("apps", "Deployment", json!({"template": template}), live.clone())["spec"], later["spec"]);
    }
}

#[test]
fn defaults_are_not_drift_but_anyones_changes_and_additions_are() {
    let update = json!({"spec": {"list": [{"a": 1}]}});
    assert!(already_holds(&json!({"spec": {"list": [{"a": 1, "default": 2}]}}), &update));
    assert!(!already_holds(&json!({"spec": {"list": [{"a": 2}]}}), &update));
    assert!(!already_holds(&json!({"spec": {"list": [{"a": 1}, {}]}}), &update));
    let metadata = owned_by("OpenAPI-Generator", json!({"f:spec": {"f:b": {}}}));
    assert!(!already_holds(&json!({"metadata": metadata, "spec": {"list": [{"a": 1}], "b": 1}}), &update));
    let metadata = owned_by("script", json!({"f:spec": {"f:list": {r#"k:{"a":1,"default":2}"#: {"f:b": {}}}}}));
    assert!(!already_holds(
        &json!({"metadata": metadata, "spec": {"list": [{"a": 1, "default": 2, "b": 1}]}}),
        &update
    ));
}

#[test]
fn only_what_no_client_set_is_filled_in() {
    let ours = json!({"f:spec": {"f:left": {}, "f:selector": {}, "f:list": {r#"k:{"name":"a"}"#: {"f:name": {}}}}});
    let live = json!({
        "metadata": {"managedFields": [{"fieldsV1": ours}, {"fieldsV1": {"f:spec": {"f:drift": {}}}}]},
        "spec": {"left": 1, "drift": 1, "class": 1, "selector": {"x": 1}, "list": [{"name": "a", "x": 1}, {"name": "b"}]},
    });
    let mut update = json!({"metadata": {}, "spec": {"selector": {}, "list": [{"name": "a"}]}});
    fill_unowned(&mut update, &live);
    let spec = json!({"class": 1, "selector": {}, "list": [{"name": "a", "x": 1}, {"name": "b"}]});
    assert_eq!(update, json!({"metadata": {}, "spec": spec}));
}

#[test]
fn a_repair_is_described_by_manager_and_path_and_never_by_value() {
    let drifted = json!({"metadata": owned_by("rotator", json!({"f:data": {}})), "data": {"a/b": "secret", "c": "1"}});
    let repaired = json!({"metadata": {}, "data": {"a/b": "other", "c": "1"}});
    assert_eq!(describe_repair(&drifted, &repaired), "rotator keeps changing /data/a~1b");
}

#[test]
fn an_update_is_settled_whatever_the_rules_and_the_shapes() {
    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 1 } else { 4 }) {
            0 => random.u8(..3).into(),
            1 => {
                let names = &["a", "b", "c"][random.usize(..3)..];
                names.iter().map(|name| json!({"name": name, "b": value(random, depth - 1)})).collect()
            }
            _ => ["a", "b"][random.usize(..2)..].iter().map(|key| (*key, value(random, depth - 1))).collect(),
        }
    }
    let (mut random, mut kept_something) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..3000 {
        let mut path = |steps: &[&str]| {
            (0..random.usize(1..4)).fold("/spec".to_owned(), |path, _| path + "/" + random.choice(steps).unwrap())
        };
        let (owned, adds) = (path(&["a", "b", "*"]), path(&["a", "b"]));
        let rule = if random.bool() { (MEMBER_OWNED, owned.as_str()) } else { (MEMBER_ADDS, adds.as_str()) };
        let template = value(&mut random, 3);
        let source = ruled(source("x", "Thing", json!({"template": {"spec": template}})), &[rule]);
        let mut live = source.render("a", None).unwrap();
        live["spec"] = value(&mut random, 3);
        let update = source.render("a", Some(&live)).unwrap();
        assert_eq!(source.render("a", Some(&update)).unwrap()["spec"], update["spec"], "{rule:?} {template} {live}");
        kept_something += usize::from(update["spec"] != template);
    }
    assert!(kept_something > 300, "{kept_something}");
}
