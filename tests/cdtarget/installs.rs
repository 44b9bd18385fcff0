//! Two installs that serve one namespace.

use std::collections::BTreeSet;

use serde_json::json;
use testbed::manifests;

use super::*;

/// Another install that serves the team's namespace under this policy.
async fn second_install<'a>(first: &Team<'a>, policy: Value) -> (Team<'a>, Operator) {
    let tenant = Tenant::install(first.tenant.plane, &first.name, &format!("{}-second", first.name), &[]).await;
    let second = Team { tenant, api: first.api.clone(), name: first.name.clone() };
    second.set_policy(policy).await;
    let operator = second.tenant.run(&["--controllers=cdtarget"]).await;
    (second, operator)
}

#[tokio::test]
async fn the_second_install_yields_both_say_so_and_what_either_denies_stays_closed() {
    let (team, mut first) = Team::running_under(json!({"ports": "22/tcp,443/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1", "10.9.0.1"]}), "Reconciled").await;
    let (other, second) = second_install(&team, json!({"ports": "80/tcp,443/tcp", "deniedCIDRs": "10.9.0.0/16"})).await;
    let target = team.reason("web", "ServedTwice").await;
    let told =
        format!("in {} manages this target, and the one in {} also serves", team.tenant.system, other.tenant.system);
    assert!(message(&target, "Ready").contains(&told), "{target}");
    team.events(&team.name, "web", "Yielded").await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;

    team.patch(TARGET, "web", json!({"spec": {"ip": ["10.0.0.2", "10.9.0.2"]}})).await;
    team.opens("web", &["10.0.0.2/32 on 443/TCP"]).await;
    team.apply("new", json!({"ip": ["10.0.0.3", "10.9.0.3"]}), "ServedTwice").await;
    let new = team.opens("new", &["10.0.0.3/32 on 443/TCP"]).await;
    assert!(new["metadata"]["generation"].as_u64() <= Some(2), "it opened nothing before that: {new}");
    let writes = [team.settled_writes(&first).await, other.settled_writes(&second).await];
    assert!(writes.concat().len() < 60, "{writes:#?}");
    assert!(
        writes[1]
            .iter()
            .all(|write| ["cdtargets/status", "networkpolicies", "events"].contains(&write.resource.as_str()))
    );

    first.kill().await;
    other.set_policy(json!({"ports": "80/tcp"})).await;
    team.opens("web", &[]).await;
}

#[tokio::test]
async fn an_install_in_another_namespace_takes_over_from_one_that_was_removed() {
    let (team, first) = Team::running_under(json!({"ports": "22/tcp"})).await;
    team.apply("web", json!({"ip": ["10.0.0.1"]}), "Reconciled").await;
    let deployment = team.get(DEPLOYMENT, "web").await;
    drop(first);
    let (other, _second) = second_install(&team, json!({"ports": "443/tcp"})).await;
    team.opens("web", &["10.0.0.1/32 on 443/TCP"]).await;
    let alone = json!([{"namespace": other.tenant.system}]);
    let target = team.wait(TARGET, "web", |target| target["status"]["installs"] == alone).await;
    assert_eq!(condition(&target, "Ready")["status"], "True");
    assert_eq!(team.get(DEPLOYMENT, "web").await["spec"], deployment["spec"]);
}

#[test]
fn two_installs_share_no_object_but_the_crds() {
    for package in ["paddock", "paddock-kubefed"] {
        let objects = |namespace: &str| -> BTreeSet<String> {
            let shared = ["--policy-namespace=policy", "--watch-namespace=team", "--only=operator"];
            let objects = manifests(&[&["--package", package, "--namespace", namespace][..], &shared].concat());
            objects
                .iter()
                .map(|it| format!("{} {} {}", it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]))
                .collect()
        };
        let installs = ["paddock-system", "cluster", "edit"].map(objects);
        let all: BTreeSet<_> = installs.iter().flatten().collect();
        assert_eq!(all.len(), installs.iter().map(BTreeSet::len).sum::<usize>(), "{installs:#?}");
    }
}
