//! The faults. Each stays active until it has provably had an effect, and is then removed.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use tokio::time::sleep;

use super::line::{DELAYED, EXPIRED, FAILED, FORBIDDEN, SILENCED, Silence, THROTTLED, Weather};
use super::stage::Stage;
use super::{items, lock, mishaps};
use crate::eventually;

const ROLE: &str = "rbac.authorization.k8s.io/v1/ClusterRole";
const LENGTH: Duration = Duration::from_millis(1200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    Freeze,
    KillWithStandbyBehind,
    Throttle,
    Fail,
    Delay,
    Silence(Silence),
    Compact,
    Forbid,
    RestartApiServer,
    /// `mishaps::restore` injects this one before the round's edits.
    RestoreEtcd,
    DeletePolicy,
    Orphan,
    Relabel,
}

/// Rounds take these in turn. Those from `RestartApiServer` on are never a round's second fault.
const DECK: [Fault; 14] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::Throttle,
    Fault::Fail,
    Fault::Delay,
    Fault::Silence(Silence::ThenReset),
    Fault::Compact,
    Fault::Forbid,
    Fault::KillWithStandbyBehind,
    Fault::RestartApiServer,
    Fault::RestoreEtcd,
    Fault::DeletePolicy,
    Fault::Orphan,
    Fault::Relabel,
];
const SECOND_FAULTS: usize = 9;
pub const KINDS: u64 = DECK.len() as u64;

impl Fault {
    pub fn of_round(round: u64, random: &mut Rng) -> Vec<Self> {
        // This fault is rare, since the operator takes over a minute to give up on a watch. It runs alone, since a
        // restart would hide it.
        if round % 100 == 50 {
            return vec![Self::Silence(Silence::ForGood)];
        }
        let (first, second) = (DECK[(round % KINDS) as usize], DECK[random.usize(..SECOND_FAULTS)]);
        // Most second faults would make the operator relist, and so hide a watch that a restore has left stale.
        if first == second || first == Self::RestoreEtcd || random.usize(..3) == 0 {
            vec![first]
        } else {
            vec![first, second]
        }
    }

    pub async fn strike(self, stage: &Stage, mut random: Rng) {
        if self != Self::KillWithStandbyBehind {
            sleep(Duration::from_millis(random.u64(..700))).await;
        }
        *lock(&stage.network.random) = random.fork();
        let (journal, weather) = (&stage.journal, &stage.network.weather);
        let leader = || eventually("a leader", async || stage.replicas.leader().ok_or_else(String::new));
        match self {
            Self::Kill => {
                stage.replicas.signal(leader().await, "KILL");
                journal.count("leaders killed");
            }
            Self::Freeze => {
                let frozen = leader().await;
                stage.replicas.signal(frozen, "STOP");
                successor(stage, frozen).await;
                sleep(Duration::from_millis(random.u64(..400))).await;
                stage.replicas.signal(frozen, "CONT");
                journal.count("leaders frozen past their lease");
            }
            Self::KillWithStandbyBehind => {
                let killed = leader().await;
                weather.send_modify(|now| now.blinded = stage.replicas.other_than(killed));
                sleep(LENGTH * 3 / 2).await;
                stage.replicas.signal(killed, "KILL");
                successor(stage, killed).await;
                sleep(LENGTH / 2).await;
                weather.send_modify(|now| now.blinded = None);
                journal.count("leaders killed while the standby lagged");
            }
            Self::Throttle => spell(stage, THROTTLED, |weather, on| weather.throttles = on).await,
            Self::Fail => spell(stage, FAILED, |weather, on| weather.fails = on).await,
            Self::Delay => spell(stage, DELAYED, |weather, on| weather.delays = on).await,
            Self::Silence(kind) => spell(stage, SILENCED, |weather, on| weather.silence = on.then_some(kind)).await,
            Self::Compact => {
                let before = journal.counted(EXPIRED);
                // Retried if no watch was open to be affected, as when both replicas have just been replaced.
                // Each try holds the watches longer, because a replica that is backing off reopens its watches late.
                let mut hold = Duration::ZERO;
                let attempt = async || {
                    hold += LENGTH;
                    weather.send_modify(|now| (now.holds_watches, now.cuts) = (true, now.cuts + 1));
                    sleep(hold).await;
                    stage.history.compact(&stage.plane.etcd).await.expect("etcd compacts");
                    weather.send_modify(|now| now.holds_watches = false);
                    tokio::time::timeout(5 * LENGTH, struck(stage, EXPIRED, before)).await.map_err(|it| it.to_string())
                };
                eventually("a watch to expire", attempt).await;
            }
            Self::Forbid => forbid(stage, &mut random).await,
            Self::RestartApiServer => {
                stage.plane.start_api_server().await;
                journal.count("API server restarts");
            }
            Self::RestoreEtcd => {}
            Self::DeletePolicy => mishaps::delete_policy(stage, &mut random).await,
            Self::Orphan => mishaps::orphan(stage, &mut random).await,
            Self::Relabel => mishaps::relabel(stage, &mut random).await,
        }
    }
}

async fn successor(stage: &Stage, of: usize) {
    let leader = async || stage.replicas.leader().filter(|leader| *leader != of).ok_or_else(String::new);
    eventually("another replica to take over", leader).await;
}

async fn struck(stage: &Stage, sign: &str, before: usize) {
    eventually(sign, async || if stage.journal.counted(sign) > before { Ok(()) } else { Err("none".into()) }).await;
}

async fn spell(stage: &Stage, sign: &str, set: impl Fn(&mut Weather, bool)) {
    let before = stage.journal.counted(sign);
    stage.network.weather.send_modify(|weather| set(weather, true));
    tokio::join!(sleep(LENGTH), struck(stage, sign, before));
    stage.network.weather.send_modify(|weather| set(weather, false));
}

/// Takes away all rights to one resource, or only those to write it, and gives them back.
async fn forbid(stage: &Stage, random: &mut Rng) {
    let resources = ["networkpolicies", "pods", "cdtargets", "myapps", "configmaps", "deployments", "secrets"];
    let (resource, keeps_reading) = (json!(resources[random.usize(..resources.len())]), random.bool());
    let before = stage.journal.counted(FORBIDDEN);
    // No fault but this one changes the role, and a restart may cut off the reply.
    let path = crate::Api::path(ROLE, "", &stage.role);
    let read = async || stage.api.call(reqwest::Method::GET, &path, None).await.map_err(|it| it.message);
    let shipped = eventually("the role", read).await["rules"].take();
    let grant = async |rules| {
        let patch = json!({"rules": rules});
        let write = async || stage.api.try_patch(ROLE, "", &stage.role, &patch).await.map_err(|it| it.message);
        eventually("the role to change", write).await;
    };
    let without = |kept: &[&str]| {
        let mut rules = items(&shipped).to_vec();
        for rule in rules.iter_mut().filter(|rule| items(&rule["resources"]).contains(&resource)) {
            rule["verbs"] =
                items(&rule["verbs"]).iter().filter(|verb| kept.iter().any(|it| *verb == it)).cloned().collect();
        }
        rules.retain(|rule| !items(&rule["verbs"]).is_empty());
        json!(rules)
    };
    if keeps_reading {
        grant(without(&["get", "list", "watch"])).await;
        sleep(LENGTH).await;
    }
    if stage.journal.counted(FORBIDDEN) == before {
        grant(without(&[])).await;
        // Permissions are not checked again for an open watch, and the API server sees a role's change with a short
        // delay.
        let refused = async || {
            stage.network.weather.send_modify(|now| now.cuts += 1);
            tokio::time::timeout(2 * LENGTH, struck(stage, FORBIDDEN, before)).await.map_err(|it| it.to_string())
        };
        tokio::join!(sleep(LENGTH), eventually("a refusal", refused));
    }
    grant(shipped.clone()).await;
}
