//! Placement, and all that does and does not delete a copy.

use serde_json::json;
use testbed::federation::{CLUSTER, Federation, MEMBERS, Scope, federated, on};

use super::{CONFIG_MAP, MANAGED, config_map, copy, event, is_managed};

const NAMESPACE: &str = "v1/Namespace";
const ORPHAN: &str = "kubefed.io/orphan";

in_both_scopes!(copies_follow_placement_but_never_doubt, deletion_removes_or_orphans_copies);

async fn copies_follow_placement_but_never_doubt(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    let label = async |cluster, tier| {
        host.patch(CLUSTER, &federation.system, cluster, json!({"metadata": {"labels": {"tier": tier}}})).await;
    };
    let place = async |placement| {
        let patch = json!([{"op": "add", "path": "/spec", "value": {"template": {}, "placement": placement}}]);
        let path = testbed::Api::path(&federated("ConfigMap"), namespace, "web");
        host.call(reqwest::Method::PATCH, &path, Some(("application/json-patch+json", &patch))).await.unwrap();
    };
    label("cluster1", "edge").await;
    federation
        .federate("ConfigMap", "web", json!({"placement": {"clusterSelector": {"matchLabels": {"tier": "edge"}}}}))
        .await;
    federation.reports("ConfigMap", "web", "True cluster1").await;
    label("cluster2", "edge").await;
    label("cluster1", "core").await;
    federation.reports("ConfigMap", "web", "True cluster2").await;
    assert_eq!(federation.members[0].get(CONFIG_MAP, namespace, "web").await, None);

    let unreadable = json!({"clusterSelector": {"matchExpressions": [{"key": "tier", "operator": "Like"}]}});
    for doubtful in [json!(null), json!({}), unreadable] {
        place(doubtful).await;
        federation.reports("ConfigMap", "web", "ComputePlacementFailed").await;
        assert!(is_managed(&copy(&federation, 1, CONFIG_MAP, "web").await));
    }
    place(on(&[])).await;
    federation.reports("ConfigMap", "web", "True").await;
    assert_eq!(federation.members[1].get(CONFIG_MAP, namespace, "web").await, None);
}

async fn deletion_removes_or_orphans_copies(scope: Scope) {
    let federation = Federation::start(scope).await;
    let (host, member, namespace) = (&federation.host, &federation.members[0], federation.namespace.as_str());
    let kind = federated("ConfigMap");
    for name in ["deleted", "orphaned", "options"] {
        federation.federate("ConfigMap", name, config_map("1", &MEMBERS)).await;
        federation.propagated("ConfigMap", name).await;
    }
    let annotate = async |name, key: &str, value: &str| {
        host.patch(&kind, namespace, name, json!({"metadata": {"annotations": {key: value}}})).await;
    };

    member.patch(CONFIG_MAP, namespace, "deleted", json!({"metadata": {"finalizers": ["example.com/slow"]}})).await;
    host.delete(&kind, namespace, "deleted").await;
    federation.reports("ConfigMap", "deleted", "CheckClusters cluster1=WaitingForRemoval").await;
    member.patch(CONFIG_MAP, namespace, "deleted", json!({"metadata": {"finalizers": null}})).await;
    host.wait_gone(&kind, namespace, "deleted").await;
    assert_eq!(federation.members[1].get(CONFIG_MAP, namespace, "deleted").await, None);

    annotate("orphaned", ORPHAN, "true").await;
    host.delete(&kind, namespace, "orphaned").await;
    host.wait_gone(&kind, namespace, "orphaned").await;
    // No waiting: the labels must be off before the finalizer is.
    assert!(!is_managed(&copy(&federation, 0, CONFIG_MAP, "orphaned").await));
    assert!(!is_managed(&copy(&federation, 1, CONFIG_MAP, "orphaned").await));

    annotate("options", "kubefed.io/deleteoption", "Orphan").await;
    host.delete(&kind, namespace, "options").await;
    federation.reports("ConfigMap", "options", "CheckClusters cluster1=DeletionFailed cluster2=DeletionFailed").await;
    annotate("options", "kubefed.io/deleteoption", r#"{"propagationPolicy":"Background"}"#).await;
    host.wait_gone(&kind, namespace, "options").await;

    let metadata = json!({"namespace": namespace, "name": "stray", "labels": {MANAGED: "true"}});
    member.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;
    member.wait(CONFIG_MAP, namespace, "stray", |it| !is_managed(it)).await;
}

#[tokio::test]
async fn narrowing_a_namespace_deletes_it_in_members_but_never_in_the_host() {
    let federation =
        Federation::start_with(Scope::Cluster, json!({"syncController": {"adoptResources": "Disabled"}})).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    federation.join("host").await;
    federation.federate("ConfigMap", "web", config_map("1", &["cluster1", "cluster2", "host"])).await;
    federation.reports("ConfigMap", "web", "True cluster1 cluster2 host").await;
    host.wait(NAMESPACE, "", namespace, is_managed).await;

    federation.federate("Namespace", namespace, json!({"placement": on(&["cluster1"])})).await;
    federation.reports("ConfigMap", "web", "True cluster1").await;
    testbed::eventually("the member's namespace to be deleted", async || {
        let left = federation.members[1].get(NAMESPACE, "", namespace).await;
        left.filter(|it| it["status"]["phase"] == "Active").map_or(Ok(()), |it| Err(it.to_string()))
    })
    .await;
    let own = host.wait(NAMESPACE, "", namespace, |it| !is_managed(it)).await;
    assert_eq!(own["status"]["phase"], "Active");

    federation.federate("Namespace", "misnamed", json!({"placement": on(&MEMBERS)})).await;
    event(&federation, "misnamed", "InvalidName").await;
    assert_eq!(federation.members[0].get(NAMESPACE, "", "misnamed").await, None);
}

#[tokio::test]
async fn contents_survive_the_loss_of_their_federated_namespace() {
    let federation = Federation::start(Scope::Cluster).await;
    let (host, namespace) = (&federation.host, federation.namespace.as_str());
    for name in ["kept", "deleted"] {
        federation.federate("ConfigMap", name, config_map("1", &MEMBERS)).await;
        federation.propagated("ConfigMap", name).await;
    }
    host.patch(&federated("Namespace"), namespace, namespace, json!({"metadata": {"annotations": {ORPHAN: "true"}}}))
        .await;
    host.delete(&federated("Namespace"), namespace, namespace).await;
    host.wait_gone(&federated("Namespace"), namespace, namespace).await;
    federation.reports("ConfigMap", "kept", "NamespaceNotFederated").await;
    host.delete(&federated("ConfigMap"), namespace, "deleted").await;
    host.wait_gone(&federated("ConfigMap"), namespace, "deleted").await;
    for member in &federation.members {
        assert_eq!(member.get(NAMESPACE, "", namespace).await.unwrap()["status"]["phase"], "Active");
        assert!(is_managed(&member.get(CONFIG_MAP, namespace, "kept").await.unwrap()));
        assert_eq!(member.get(CONFIG_MAP, namespace, "deleted").await, None);
    }
}

#[tokio::test]
async fn namespaced_control_plane_obeys_a_federated_namespace_but_never_touches_the_namespace() {
    let federation = Federation::start(Scope::Namespaced).await;
    let namespace = federation.namespace.as_str();
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    federation.federate("Namespace", namespace, json!({"placement": on(&["cluster1"])})).await;
    federation.reports("ConfigMap", "web", "True cluster1").await;
    assert_eq!(federation.members[1].get(NAMESPACE, "", namespace).await.unwrap()["status"]["phase"], "Active");
    federation.host.delete(&federated("Namespace"), namespace, namespace).await;
    federation.propagated("ConfigMap", "web").await;
}

#[tokio::test]
async fn members_end_up_exactly_as_placed_whenever_the_control_plane_is_killed() {
    let mut federation = Federation::start(Scope::Namespaced).await;
    let (host, namespace, kind) = (federation.host.clone(), federation.namespace.clone(), federated("ConfigMap"));
    let mut random = fastrand::Rng::with_seed(11);
    let mut wanted = std::collections::BTreeMap::new();
    for step in 0..80 {
        let name = format!("object-{}", random.u8(..6));
        match random.u8(..10) {
            0 => federation.control_plane.restart().await,
            1 | 2 => {
                host.delete(&kind, &namespace, &name).await;
                host.wait_gone(&kind, &namespace, &name).await;
                wanted.remove(&name);
            }
            3 => federation.members[random.usize(..2)].delete(CONFIG_MAP, &namespace, &name).await,
            _ => {
                let placed: Vec<_> = MEMBERS.into_iter().filter(|_| random.bool()).collect();
                federation.federate("ConfigMap", &name, config_map(&step.to_string(), &placed)).await;
                wanted.insert(name, (step.to_string(), placed));
            }
        }
    }
    for (member, cluster) in federation.members.iter().zip(MEMBERS) {
        let placed = wanted.iter().filter(|(_, (_, placed))| placed.contains(&cluster));
        let expected: Vec<_> = placed.map(|(name, (value, _))| json!([name, value])).collect();
        testbed::eventually("the member to hold what is placed there, and no more", async || {
            let copies = member.list(CONFIG_MAP, &namespace, "").await;
            let found: Vec<_> = copies.iter().map(|it| json!([it["metadata"]["name"], it["data"]["v"]])).collect();
            if found == expected { Ok(()) } else { Err(format!("{found:?}, not {expected:?}")) }
        })
        .await;
    }
}
