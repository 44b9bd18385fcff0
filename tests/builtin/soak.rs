//! A long, seeded run in which everything goes wrong.

use std::time::Duration;

use serde_json::json;
use testbed::azure::{Fault, Scope};

use super::{POOL, Team};

const JOBS: usize = 1000;
const STEPS: usize = 20;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_thousand_jobs_are_each_done_once_through_rotations_outages_and_kills() {
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut team = Team::new().await;
    team.azure.state().assignment_gap = Duration::from_millis(300);
    for (name, capabilities) in [("a", json!({"docker": ""})), ("b", json!({}))] {
        team.add_target(name, json!({"capabilities": capabilities, "maxReplicaCount": 60, "builtin": {"burst": 60}}))
            .await;
    }
    team.wait_for_placeholders(2).await;

    let mut mishaps: Vec<_> = (0..STEPS).map(|step| step % 7).collect();
    random.shuffle(&mut mishaps);
    for (step, mishap) in mishaps.into_iter().enumerate() {
        for _ in 0..JOBS / STEPS {
            let demands: &[&str] = if random.u8(..4) == 0 { &["docker"] } else { &[] };
            team.azure.state().queue(POOL, demands, Duration::from_millis(random.u64(..1500)));
        }
        team.until("most jobs to have an agent", |state| {
            state.jobs.iter().filter(|job| job.agent.is_none()).count() < 100
        })
        .await;
        let target = ["a", "b"][random.usize(..2)];
        match mishap {
            0 => {
                let token = format!("s3cret-step-{step}");
                team.azure.state().tokens = [(token.clone(), Scope::Manage)].into();
                team.set_secret("token", json!({"AZP_TOKEN": token})).await;
            }
            1 => team.edit(target, json!({"env": [{"name": "STEP", "value": step.to_string()}]})).await,
            2 => {
                team.edit(
                    target,
                    json!({"minReplicaCount": random.u8(..8), "agentImage": random.bool().then_some("theirs")}),
                )
                .await
            }
            3 => team.azure.state().faults.push_back(("", Fault::Throttle(1))),
            4 => team.azure.state().faults.extend([Fault::Status(503), Fault::CutReply].map(|fault| ("GET", fault))),
            5 => {
                let slow = Fault::Delay(Duration::from_millis(800));
                team.azure.state().faults.extend([
                    ("DELETE", Fault::CutReply),
                    ("PATCH", Fault::CutReply),
                    ("agents", slow),
                ]);
            }
            _ => team.operator.restart().await,
        }
    }
    for target in ["a", "b"] {
        team.edit(target, json!({"minReplicaCount": 0})).await;
    }
    // Each wait has its own time limit, which a slow machine needs.
    for done in (0..JOBS).step_by(50) {
        team.until("progress", |state| state.jobs.iter().filter(|job| job.outcome.is_some()).count() > done).await;
    }
    team.assert_all_done(JOBS).await;
    assert_eq!(team.kubelet.history().deleted_while_busy, [""; 0]);
    assert!(team.kubelet.history().peaks.values().all(|peak| *peak <= 60));
    println!("{JOBS} jobs, {} pods, {} requests", team.pods_created(), team.requests(""));
}
