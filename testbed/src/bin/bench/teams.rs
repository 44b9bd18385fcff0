//! Many teams, each with a policy of its own.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::built;

use crate::measure::{Audit, flood, percentile, post};
use crate::report::Report;
use crate::rig::{Rig, object};
use crate::targets::target;

const TEAM_POLICY: &str = "cnad.gofound.nl/v1alpha1/CDTargetPolicy";
const PER_TEAM: usize = 5;
const CHANGES: usize = 5;
/// Long enough for late work to show.
const QUIET: Duration = Duration::from_secs(1);

fn team(number: usize) -> String {
    format!("team-{number:04}")
}

pub async fn run(count: usize, report: &mut Report) {
    let (rig, teams) = (Rig::new().await, count.div_ceil(PER_TEAM));
    flood((0..teams).map(team), async |team| {
        rig.add_team(&team).await;
        let spec = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team}}, "ports": [443]});
        post(&rig.admin, &object(TEAM_POLICY, "", &team, json!({"spec": spec}))).await;
        for number in 0..PER_TEAM {
            post(&rig.admin, &target(&team, &format!("app-{number}"))).await;
        }
    })
    .await;
    let mut audit = Audit::follow(&rig.plane);
    let operator = rig.operator().await;
    audit.wait(&["/cdtargets/app-", "/status"], teams * PER_TEAM, true).await;
    operator.settled().await;

    let (mut times, mut elsewhere) = (Vec::new(), 0.0);
    for team in (0..teams).take(CHANGES).map(team) {
        tokio::time::sleep(QUIET).await;
        let (mut audit, mut counter, started) = (Audit::follow(&rig.plane), Audit::follow(&rig.plane), Instant::now());
        rig.admin.patch(TEAM_POLICY, "", &team, json!({"spec": {"ports": [443, 22]}})).await;
        audit.wait(&[&format!("/{team}/networkpolicies/")], PER_TEAM, true).await;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
        tokio::time::sleep(QUIET).await;
        counter.read(|path| elsewhere += f64::from(!path.contains(&team)));
    }

    let mut who_can = Command::new(built("paddock"));
    who_can.args(["who-can", "10.0.0.1:443", "-o", "json"]).env("KUBECONFIG", rig.plane.admin_kubeconfig());
    let started = Instant::now();
    let answer = who_can.output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(serde_json::from_slice::<Vec<Value>>(&answer.stdout).unwrap().len(), teams * PER_TEAM);

    let work = format!("A change to one of {teams} teams' policies, with {} targets", teams * PER_TEAM);
    report.add(&work, "ms", percentile(times, 100), ("the limit", 1000.0), Some(1.0));
    report.add("Writes for that to other teams' objects", "", elsewhere, ("wanted", 0.0), Some(1.0));
    report.add("`who-can`, where all of them can", "s", seconds, ("the limit", 2.0), Some(1.0));
}
