//! What a team does while the federation lane's faults are active, and what must be true afterwards.
//!
//! | Object | What it is for |
//! |---|---|
//! | Deployment `staged` | Goes out in two waves of one member each |
//! | Deployment `scheduled` | Its replicas leave a lost member, and come back |
//! | ConfigMap `guarded` | Placed by a label that is mistyped now and then |
//! | ConfigMap `moving` | Leaves the second member and comes back, so that there are right deletions too |

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use super::invariants::{IMAGE, Judge};
use super::pause;
use crate::condition;
use crate::federation::{Federation, MEMBERS, federated, on, summary};
use crate::kubelet::Kubelet;

const DEPLOYMENT: &str = "apps/v1/Deployment";
const SOAK: Duration = Duration::from_secs(1);
const FIRST_IMAGE: &str = "web:first";
const REPLICAS_IN_EACH: usize = 1;
const FIRST_WAVE: usize = 0;
const SECOND_WAVE: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Release,
    /// A release that is made while the rollout is paused, and then resumed.
    PausedRelease,
    /// An image that cannot be pulled, which is undone once the rollout has halted.
    BadRelease,
}

impl Edit {
    /// There are three edits and four faults, so twelve rounds cover every pair.
    pub fn of_round(round: u64) -> Self {
        [Self::Release, Self::BadRelease, Self::PausedRelease][(round % 3) as usize]
    }
}

pub struct Workload<'a> {
    federation: &'a Federation<'a>,
    judge: &'a Judge,
    /// The last good image.
    image: String,
    is_moved: bool,
    kubelets: [Option<Kubelet>; 2],
}

impl<'a> Workload<'a> {
    pub async fn furnish(federation: &'a Federation<'a>, judge: &'a Judge) -> Self {
        for (member, cluster) in MEMBERS.into_iter().enumerate() {
            federation.label(cluster, json!({"stage": "prod", "wave": (member + 1).to_string()})).await;
            judge.allow_image(member, FIRST_IMAGE, Instant::now());
        }
        federation.federate("Deployment", "staged", deployment("staged", FIRST_IMAGE)).await;
        let waves =
            json!({"kubefed.io/rollout-waves": "wave=1; wave=2", "kubefed.io/rollout-soak": format!("{SOAK:?}")});
        federation.annotate("Deployment", "staged", waves).await;
        federation.federate("Deployment", "scheduled", deployment("scheduled", FIRST_IMAGE)).await;
        let total = REPLICAS_IN_EACH * MEMBERS.len();
        let preference = json!({
            "apiVersion": "scheduling.kubefed.io/v1alpha1", "kind": "ReplicaSchedulingPreference",
            "metadata": {"namespace": federation.namespace, "name": "scheduled"},
            "spec": {"targetKind": "FederatedDeployment", "totalReplicas": total, "rebalance": true},
        });
        federation.host.apply(&preference).await;
        let in_prod = json!({"clusterSelector": {"matchLabels": {"stage": "prod"}}});
        federation.federate("ConfigMap", "guarded", json!({"template": {}, "placement": in_prod})).await;
        federation.annotate("ConfigMap", "guarded", json!({"kubefed.io/guard-deletion": "true"})).await;
        federation.federate("ConfigMap", "moving", json!({"template": {}, "placement": on(&MEMBERS)})).await;
        let kubelets = [Some(federation.kubelet(0).await), Some(federation.kubelet(1).await)];
        Self { federation, judge, image: FIRST_IMAGE.into(), is_moved: false, kubelets }
    }

    pub async fn churn(&mut self, edit: Edit, round: u64, mut random: Rng) {
        self.is_moved = !self.is_moved;
        let (federation, judge, is_moved) = (self.federation, self.judge, self.is_moved);
        let (mut for_label, mut for_move) = (random.fork(), random.fork());
        let mistype = async {
            let cluster = MEMBERS[for_label.usize(..MEMBERS.len())];
            for stage in ["Prod", "prod"] {
                pause(&mut for_label, 1500).await;
                federation.label(cluster, json!({"stage": stage})).await;
            }
        };
        let replace = async {
            pause(&mut for_move, 2000).await;
            if is_moved {
                judge.allow_deletion(1, "moving");
            }
            let placement = on(if is_moved { &MEMBERS[..1] } else { &MEMBERS });
            federation.federate("ConfigMap", "moving", json!({"template": {}, "placement": placement})).await;
        };
        tokio::join!(mistype, replace, self.release(edit, round, random));
    }

    /// No pod of the first wave becomes ready while its kubelet is stopped. That sets the earliest time at which the
    /// second wave may start.
    async fn release(&mut self, edit: Edit, round: u64, mut random: Rng) {
        let (federation, judge) = (self.federation, self.judge);
        let steer =
            async |verb| federation.kubefedctl(&["rollout", verb, "deploy/staged", "-n", &federation.namespace]).await;
        let image = if edit == Edit::BadRelease { format!("missing:{round}") } else { format!("web:{round}") };
        self.kubelets[FIRST_WAVE] = None;
        if edit == Edit::PausedRelease {
            steer("pause").await;
        } else {
            judge.allow_image(FIRST_WAVE, &image, Instant::now());
        }
        federation.federate("Deployment", "staged", deployment("staged", &image)).await;
        if edit == Edit::PausedRelease {
            pause(&mut random, 1000).await;
            judge.allow_image(FIRST_WAVE, &image, Instant::now());
            steer("resume").await;
        }
        // Correcting this drift must not roll out the new image.
        let drift = json!({"spec": {"revisionHistoryLimit": 9}});
        federation.members[SECOND_WAVE].patch(DEPLOYMENT, &federation.namespace, "staged", drift).await;
        pause(&mut random, 2000).await;
        if edit != Edit::BadRelease {
            judge.allow_image(SECOND_WAVE, &image, Instant::now() + SOAK);
            self.image = image;
        }
        self.kubelets[FIRST_WAVE] = Some(federation.kubelet(FIRST_WAVE).await);
        if edit == Edit::BadRelease {
            federation.has_condition("Deployment", "staged", "RolledOut", "Halted").await;
            steer("undo").await;
        }
        judge.journal.count(if edit == Edit::BadRelease { "bad releases halted and undone" } else { "releases" });
    }

    /// Fails unless the members hold exactly what is asked for, and the host says so.
    pub async fn check(&self) -> Result<()> {
        let (federation, namespace) = (self.federation, self.federation.namespace.as_str());
        for (kind, name) in
            [("Deployment", "staged"), ("Deployment", "scheduled"), ("ConfigMap", "guarded"), ("ConfigMap", "moving")]
        {
            let object = federation.host.get(&federated(kind), namespace, name).await.unwrap_or_default();
            let expected = if name == "moving" && self.is_moved { "True cluster1" } else { "True cluster1 cluster2" };
            let status = &object["status"];
            ensure!(
                status["observedGeneration"] == object["metadata"]["generation"] && summary(&object) == expected,
                "{name}: {status}"
            );
            ensure!(kind != "Deployment" || condition(&object, "Healthy")["status"] == "True", "{name}: {status}");
            ensure!(name != "staged" || condition(&object, "RolledOut")["status"] == "True", "{name}: {status}");
        }
        for (member, api) in federation.members.iter().enumerate() {
            for (name, image) in [("staged", self.image.as_str()), ("scheduled", FIRST_IMAGE)] {
                let copy = api.get(DEPLOYMENT, namespace, name).await.unwrap_or_default();
                let found =
                    json!([copy.pointer(IMAGE), copy["spec"]["replicas"], copy["spec"]["revisionHistoryLimit"]]);
                ensure!(found == json!([image, REPLICAS_IN_EACH, 1]), "{name} in {}: {found}", MEMBERS[member]);
            }
            let has_moving = api.get("v1/ConfigMap", namespace, "moving").await.is_some();
            ensure!(has_moving == (member == 0 || !self.is_moved), "moving in {}: {has_moving}", MEMBERS[member]);
        }
        Ok(())
    }
}

fn deployment(name: &str, image: &str) -> Value {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "web", "image": image}]}});
    let spec = json!({
        "replicas": REPLICAS_IN_EACH, "selector": {"matchLabels": {"app": name}}, "template": pod,
        "revisionHistoryLimit": 1, "progressDeadlineSeconds": if image.contains("missing") { 1 } else { 600 },
    });
    json!({"template": {"spec": spec}, "placement": on(&MEMBERS)})
}
