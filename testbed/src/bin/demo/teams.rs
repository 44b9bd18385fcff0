//! Two teams with different limits, and a grant that opens and expires.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::condition;

use crate::stage::{Stage, TOKEN};
use crate::{POLICY, TARGET};

const GRANT: &str = "cnad.gofound.nl/v1alpha1/EgressGrant";
const TEAM_POLICY: &str = "cnad.gofound.nl/v1alpha1/CDTargetPolicy";
const DATABASE: &str = "10.30.0.11";

pub async fn show(stage: &Stage) {
    stage.say("The admin keeps all teams in 10.20.0.0/16, and gives the payments team a network of its own.");
    let patch = json!({"data": {"allowedCIDRs": "10.20.0.0/16 2001:db8:20::/48"}});
    stage.run(&format!("kubectl patch configmap cdtarget-ports -n paddock-system -p '{patch}'"), 0);
    stage.run("kubectl apply -f manifests/paddock/samples/cdtargetpolicy.yaml", 0);
    for team in ["payments", "sandbox"] {
        stage.run(
            &format!("kubectl create namespace {team} && kubectl label namespace {team} example.com/team={team}"),
            0,
        );
    }
    stage.api.wait(TEAM_POLICY, "", "payments", |policy| policy["status"]["namespaces"] == 1).await;

    stage.say(&format!("Both teams list the payments database, {DATABASE}."));
    for (team, reason) in [("payments", "Reconciled"), ("sandbox", "EntriesRefused")] {
        let (secret, target) =
            (json!({"namespace": team, "name": "token"}), json!({"namespace": team, "name": "shop"}));
        let spec = json!({"ip": [DATABASE], "tokenRef": "token", "additionalSelector": {"app": "shop"}});
        stage
            .api
            .apply(
                &json!({"apiVersion": "v1", "kind": "Secret", "metadata": secret, "stringData": {"AZP_TOKEN": TOKEN}}),
            )
            .await;
        stage.api.apply(&json!({"apiVersion": "cnad.gofound.nl/v1alpha1", "kind": "CDTarget", "metadata": target, "spec": spec})).await;
        stage.api.wait(TARGET, team, "shop", |target| condition(target, "Ready")["reason"] == reason).await;
    }
    stage.api.wait(TEAM_POLICY, "", "payments", |policy| policy["status"]["targets"] == 1).await;
    stage.run("kubectl get cdtargetpolicies", 0);
    stage.run(&format!("paddock explain shop {DATABASE}:5432 -n sandbox"), 1);
    let who_can = format!("paddock who-can {DATABASE}:5432");
    stage.run(&who_can, 0);

    stage.say("The admin grants the sandbox team an exception, for a few seconds.");
    let expires = Timestamp::from_second((Timestamp::now() + SignedDuration::from_secs(8)).as_second()).unwrap();
    stage.run(
        &format!(
            "sed 's/2030-01-31T18:00:00Z/{expires}/' manifests/paddock/samples/egressgrant.yaml | kubectl apply -f -"
        ),
        0,
    );
    let has_state = |state: &'static str| move |grant: &Value| condition(grant, "Active")["reason"] == state;
    stage.api.wait(TARGET, "sandbox", "shop", |target| target["status"]["policy"]["grants"].is_array()).await;
    stage.api.wait(GRANT, "", "restore", has_state("Open")).await;
    stage.run("kubectl get egressgrants", 0);
    stage.run(&who_can, 0);

    stage.say("It expires by itself, and the operator's log has both changes.");
    stage.api.wait_gone(POLICY, "sandbox", "shop-extra").await;
    stage.api.wait(GRANT, "", "restore", has_state("Expired")).await;
    stage.run("kubectl get egressgrants", 0);
    stage.run(&who_can, 0);
    stage
        .operator
        .process
        .log()
        .lines()
        .filter(|line| line.contains("by=\"EgressGrant"))
        .for_each(|line| println!("{line}"));
}
