//! Jobs are queued, and agents come, work and go.

use std::time::{Duration, Instant};

use testbed::azure::Outcome;
use testbed::eventually;

use crate::TARGET;
use crate::stage::{POOL, Stage};

const JOBS: usize = 3;

pub async fn show(stage: &Stage) {
    stage.say("Three jobs are queued. Each gets a fresh agent, and one agent is kept warm.");
    for _ in 0..JOBS {
        stage.azure.state().queue(POOL, &["ssh"], Duration::from_secs(5));
    }
    let (started, mut shown) = (Instant::now(), String::new());
    println!("{:>7}  QUEUED  RUNNING  DONE  IDLE AGENTS  PODS", "SECONDS");
    eventually("the jobs to be done", async || {
        let pods = stage.api.list("v1/Pod", "default", "app=shop-agent").await.len();
        let state = stage.azure.state();
        let (running, done, idle) = (state.running(), state.count(Outcome::Succeeded), state.idle());
        let row = format!("{:>6}  {running:>7}  {done:>4}  {idle:>11}  {pods:>4}", JOBS - running - done);
        if row != shown {
            println!("{:>7.1}  {row}", started.elapsed().as_secs_f64());
            shown.clone_from(&row);
        }
        if (done, idle, pods) == (JOBS, 1, 1) { Ok(()) } else { Err(row) }
    })
    .await;
    stage.api.wait(TARGET, "default", "shop", |target| target["status"]["agents"]["total"] == 1).await;
    stage.run("paddock status", 0);
}
