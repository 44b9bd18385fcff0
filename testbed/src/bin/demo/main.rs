//! `make demo`: demonstrates paddock on a local control plane.

mod gateway;
mod jobs;
mod stage;
mod teams;

use serde_json::json;
use stage::{Stage, TOKEN};
use testbed::condition;

const TARGET: &str = "cnad.gofound.nl/v1alpha1/CDTarget";
const POLICY: &str = "networking.k8s.io/v1/NetworkPolicy";

#[tokio::main]
async fn main() {
    let stage = Stage::set().await;
    egress(&stage).await;
    jobs::show(&stage).await;
    teams::show(&stage).await;
    gateway::show(&stage).await;
    bundle(&stage);
}

async fn egress(stage: &Stage) {
    stage.say("A team applies a CDTarget.");
    stage.run(&format!("kubectl create secret generic shop-token --from-literal AZP_TOKEN={TOKEN}"), 0);
    let to_stand_in = format!("sed 's,https://dev.azure.com/example,{},'", stage.azure.url());
    stage.run(&format!("{to_stand_in} manifests/paddock/samples/cdtarget.yaml | kubectl apply -f -"), 0);
    stage.api.wait(TARGET, "default", "shop", |target| condition(target, "AgentsAvailable")["status"] == "True").await;
    stage.run("kubectl get cdtargets", 0);

    stage.say("What its agents may reach, and what they may not.");
    stage.run("paddock status --egress", 0);
    stage.run("paddock explain shop 10.20.0.11:22", 0);
    stage.run("paddock explain shop 10.20.0.11:5432", 1);
    stage.run("paddock explain shop 10.99.0.1:22", 1);

    stage.say("The admin changes the ports, and the policy follows.");
    let patch = json!({"data": {"ports": "443/tcp,5432/tcp"}});
    stage.run(&format!("kubectl patch configmap cdtarget-ports -n paddock-system -p '{patch}'"), 0);
    stage.api.wait(POLICY, "default", "shop", |policy| policy["spec"].to_string().contains("5432")).await;
    stage.run("paddock explain shop 10.20.0.11:5432", 0);
    stage.run("paddock explain shop 10.20.0.11:22", 1);
}

fn bundle(stage: &Stage) {
    stage.say("The same manifests become an OLM bundle.");
    let version = stage.paddock_version();
    let inputs = "--package manifests/paddock/package.yaml --manifests manifests/paddock";
    stage.run(&format!("paddock-bundle generate {inputs} --version {version} --out target/demo-bundle"), 0);
    stage.run("paddock-bundle validate target/demo-bundle", 0);
}
