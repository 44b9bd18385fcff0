//! A simulated team and admin who keep making edits, next to objects that belong to somebody else.

use std::time::Duration;

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

use super::lock;
use super::stage::Stage;
use crate::Api;

/// Each target has a pool of the same name. Only the built-in scaler's targets get jobs, since only that scaler knows
/// which agents are busy.
pub const TARGETS: [&str; 3] = ["builtin-a", "builtin-b", "deployed"];
/// A target whose children's names are all taken by other objects.
pub const SQUATTED: &str = "squatted";
pub const APP: &str = "app";
pub const POLICY_NAME: &str = "cdtarget-ports";
pub const AZURE_RANGE: &str = "198.51.100.0/24";
/// The prefix of the addresses that the admin denies.
pub const DENIED_PREFIX: &str = "10.255.";
/// What somebody adds to a policy by hand.
pub const TAMPERED: &str = "192.0.2.1/32";
/// The annotation on what the operator must not touch.
pub const FOREIGN: &str = "example.com/foreign";
pub const FOREIGN_AGENT: &str = "builtin-a-of-another-team";
/// The annotation on an agent whose label somebody has removed.
pub const RELABELLED: &str = "example.com/relabelled";

pub const TARGET: &str = "cnad.gofound.nl/v1alpha1/CDTarget";
const MYAPP: &str = "stable.example.com/v1/MyApp";
const POLICY: &str = "networking.k8s.io/v1/NetworkPolicy";
const TOKEN: &str = "chaos";
const EDITS_PER_ROUND: usize = 14;
const BETWEEN_EDITS: Duration = Duration::from_millis(120);

pub struct Workload<'a> {
    stage: &'a Stage,
    /// Goes up in twos, so that no address or port is used twice, and none merges with its neighbour.
    serial: u16,
}

/// Makes what is there before the operator starts.
pub async fn furnish(stage: &Stage) {
    for pool in TARGETS.into_iter().chain([SQUATTED]) {
        stage.azure.state().add_pool(pool, TOKEN);
    }
    stage.azure.state().add_agent(1, FOREIGN_AGENT);
    let data = json!({
        "ports": "443/TCP", "deniedCIDRs": format!("{DENIED_PREFIX}0.0/16"), "azureDevOpsCIDRs": AZURE_RANGE,
        "serverURLs": stage.azure.url(),
    });
    stage.api.create(&object("v1/ConfigMap", &stage.system, POLICY_NAME, json!({"data": data}))).await;

    let foreign = async |kind, name: &str, mut content: Value| {
        content["metadata"]["annotations"][FOREIGN] = json!("true");
        stage.api.create(&object(kind, &stage.team, name, content)).await
    };
    foreign("v1/Secret", "token", json!({"stringData": {"AZP_TOKEN": TOKEN}})).await;
    let owner = foreign("v1/ConfigMap", &format!("{SQUATTED}-config"), json!({"data": {"theirs": "yes"}})).await;
    for name in [SQUATTED.to_owned(), format!("{SQUATTED}-pool")] {
        foreign(POLICY, &name, json!({"spec": {"podSelector": {"matchLabels": {"app": "theirs"}}}})).await;
    }
    let owner = &owner["metadata"];
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner["name"], "uid": owner["uid"], "controller": true});
    let spec = json!({"nodeName": crate::kubelet::NODE, "containers": [{"name": "theirs", "image": "theirs"}]});
    let metadata = json!({"labels": {"myapp": APP}, "ownerReferences": [owner]});
    foreign("v1/Pod", "lookalike", json!({"metadata": metadata, "spec": spec})).await;
}

impl<'a> Workload<'a> {
    pub fn new(stage: &'a Stage) -> Self {
        Self { stage, serial: 0 }
    }

    /// Makes the resources, and makes again those whose deletion is complete.
    pub async fn create_missing(&self) {
        let target = |name: &'static str| {
            let mut spec = json!({
                "additionalSelector": {"app": name}, "tokenRef": "token", "agentImage": "agent:0", "minReplicaCount": 1,
                "maxReplicaCount": 4, "config": {"url": self.stage.azure.url(), "poolName": name},
            });
            if name != "deployed" {
                spec["scaler"] = json!("Builtin");
                spec["builtin"] = json!({"pollIntervalSeconds": 1, "idleTimeoutSeconds": 0});
            }
            (TARGET, "cdtargets", name, spec)
        };
        let app = (MYAPP, "myapps", APP, json!({"image": "app:0", "replica": 2}));
        for (kind, resource, name, spec) in TARGETS.into_iter().chain([SQUATTED]).map(target).chain([app]) {
            if lock(&self.stage.history.world).get(resource, name).is_none() {
                let wanted = object(kind, &self.stage.team, name, json!({"spec": spec}));
                expect_race(self.stage.api.try_create(&wanted, "workload").await);
            }
        }
    }

    pub async fn churn(&mut self, mut random: Rng) {
        for _ in 0..EDITS_PER_ROUND {
            self.serial = (self.serial + 2) % 60_000;
            self.edit(&mut random).await;
            self.stage.journal.count("edits");
            self.create_missing().await;
            tokio::time::sleep(BETWEEN_EDITS).await;
        }
    }

    /// Makes edits that neither start nor end a pod, so that a restore does not remove a running agent's pod.
    pub async fn change_fences(&mut self) {
        self.serial = (self.serial + 2) % 60_000;
        let [high, low] = self.serial.to_be_bytes();
        for target in TARGETS {
            self.set(TARGET, target, json!({"ip": [format!("10.1.{high}.{low}")]})).await;
        }
        self.set_ports().await;
    }

    async fn set_ports(&self) {
        let ports = json!({"data": {"ports": format!("443/TCP {}/TCP", 2000 + self.serial)}});
        expect_race(self.stage.api.try_patch("v1/ConfigMap", &self.stage.system, POLICY_NAME, &ports).await);
    }

    async fn edit(&self, random: &mut Rng) {
        let (serial, [high, low]) = (self.serial, self.serial.to_be_bytes());
        let (target, builtin) = (TARGETS[random.usize(..3)], TARGETS[random.usize(..2)]);
        match random.usize(..60) {
            0..16 => {
                let prefixes = ["10.1.", "10.2.", "10.3.", DENIED_PREFIX].into_iter().filter(|_| random.bool());
                let addresses: Vec<_> = prefixes.map(|prefix| format!("{prefix}{high}.{low}")).collect();
                self.set(TARGET, target, json!({"ip": addresses})).await;
            }
            16..21 => self.set_ports().await,
            21..33 => {
                self.stage.azure.state().queue(builtin, &[], Duration::from_millis(random.u64(100..1500)));
            }
            33..37 => self.set(TARGET, builtin, json!({"minReplicaCount": random.usize(..3)})).await,
            37..41 => {
                self.occupy(target);
                self.set(TARGET, target, json!({"agentImage": format!("agent:{serial}")})).await;
            }
            41..46 => self.set(MYAPP, APP, json!({"replica": random.usize(1..4)})).await,
            46..48 => self.set(MYAPP, APP, json!({"image": format!("app:{serial}")})).await,
            // Never delete the -pool policy too: then the workload itself would have left the agents without an egress
            // policy.
            48..52 => self.delete(POLICY, target).await,
            52..55 => self.set(POLICY, target, json!({"egress": [{"to": [{"ipBlock": {"cidr": TAMPERED}}]}]})).await,
            55..57 => self.set(TARGET, SQUATTED, json!({"ip": [format!("10.1.{high}.{low}")]})).await,
            57..59 => {
                self.occupy(target);
                self.delete(TARGET, [target, target, SQUATTED][random.usize(..3)]).await;
            }
            _ => self.delete(MYAPP, APP).await,
        }
    }

    /// Queues a job, so that a warm agent is busy just when it is due for removal, and still busy at the next poll.
    fn occupy(&self, target: &str) {
        if target.starts_with("builtin") {
            self.stage.azure.state().queue(target, &[], Duration::from_millis(2500));
        }
    }

    async fn set(&self, kind: &str, name: &str, spec: Value) {
        expect_race(self.stage.api.try_patch(kind, &self.stage.team, name, &json!({"spec": spec})).await);
    }

    async fn delete(&self, kind: &str, name: &str) {
        expect_race(self.stage.api.call(Method::DELETE, &Api::path(kind, &self.stage.team, name), None).await);
    }
}

/// An edit may find its object gone or made already, or lose its reply when the API server is killed.
fn expect_race(outcome: Result<Value, crate::Refusal>) {
    if let Err(refusal) = outcome {
        assert!(matches!(refusal.code, 0 | 404 | 409 | 500), "the workload was refused: {refusal:?}");
    }
}

pub fn object(kind: &str, namespace: &str, name: &str, mut content: Value) -> Value {
    let (version, kind) = kind.rsplit_once('/').expect("a kind such as v1/Pod");
    (content["apiVersion"], content["kind"]) = (json!(version), json!(kind));
    (content["metadata"]["namespace"], content["metadata"]["name"]) = (json!(namespace), json!(name));
    content
}
