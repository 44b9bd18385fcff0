//! The stored state of the package `paddock`: two teams with their targets, their agents and a MyApp.

use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::stored::{self, Contents, Objects};
use super::{AGENT_IMAGE, TOKEN, azure_at, create_secrets, data, read, text, write};
use crate::azure::{Azure, Registration};
use crate::dns::{Answer, DnsServer};
use crate::kubelet::Kubelet;
use crate::{ControlPlane, Operator, Tenant, USUAL_CONTROLLERS};
use crate::{condition, eventually, keda_crds, manifests, open_crd, parse_yaml};

/// Where the inputs' `config.url` points.
const AZURE: &str = "127.77.0.2:8471";
/// Each has a file in `tests/data/stored/inputs`, and an install of its own, since their admins' policies differ.
const TEAMS: [&str; 2] = ["shop", "lab"];
/// The Keda scaler's agents share the first pool. Each of the others has one Builtin target.
pub const POOLS: [&str; 3] = ["keda", "builtin", "builtin-full"];
const OBJECTS: &str = "agents.yaml";
const REGISTRATIONS: &str = "registrations.yaml";

/// A cluster on which paddock is installed but does not run yet, and the services that it calls.
pub struct Installation<'a> {
    pub contents: Contents<'a>,
    pub azure: Azure,
    pub tenants: Vec<Tenant<'a>>,
    plane: &'a ControlPlane,
    dns: DnsServer,
}

impl<'a> Installation<'a> {
    pub async fn on(plane: &'a ControlPlane) -> Self {
        let cilium = open_crd("cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies");
        plane.admin().apply_all(&[manifests(&["--only=crds"]), keda_crds("latest"), vec![cilium]].concat()).await;
        let tenants = join_all(TEAMS.map(|team| Tenant::named(plane, team))).await;
        let (azure, dns) = (azure_at(AZURE).await, DnsServer::start().await);
        POOLS.iter().for_each(|pool| azure.state().add_pool(pool, TOKEN));
        dns.set("db.example.com", Answer::Lasting("10.20.0.40 2001:db8::40"));
        dns.set("mirror.example.com", Answer::Lasting("10.1.0.20"));
        Self { contents: Contents::from_now_on(plane).await, azure, tenants, plane, dns }
    }

    /// One for each of `tenants`.
    pub async fn start_operators(&self, default_image: &str) -> Vec<Operator> {
        let dns = self.dns.address.to_string();
        let start = async |tenant: &Tenant| {
            let variables = [("WATCH_NAMESPACE", tenant.team.as_str()), ("RELATED_IMAGE_AGENT", default_image)];
            let flags = ["--namespace", &tenant.system, "--dns-server", &dns];
            Operator::start(&tenant.kubeconfig, &flags, &variables).await
        };
        join_all(self.tenants.iter().map(start)).await
    }

    /// Puts the data set in `folder` into the cluster and Azure DevOps, and returns its objects.
    pub async fn restore(&self, folder: &Path) -> Objects {
        let objects = self.contents.restore(&stored::load(&folder.join(OBJECTS))).await;
        let registrations: Vec<Registration> = serde_yaml::from_str(&read(&folder.join(REGISTRATIONS))).unwrap();
        self.azure.state().restore(&registrations);
        self.plane.start_controller_manager(USUAL_CONTROLLERS);
        objects
    }
}

pub async fn record(folder: &Path) {
    let plane = ControlPlane::start().await;
    let (installation, api) = (Installation::on(&plane).await, plane.admin());
    let azure = &installation.azure;
    plane.start_controller_manager(USUAL_CONTROLLERS);
    let _kubelet = Kubelet::with_agents(plane.kube_client().await, None, azure);
    for team in TEAMS {
        create_secrets(&api, team).await;
        for mut object in parse_yaml(&read(&data(&format!("stored/inputs/{team}.yaml")))) {
            if object["metadata"]["namespace"].is_null() {
                object["metadata"]["namespace"] = json!(team);
            }
            api.create(&object).await;
        }
    }
    let _operators = installation.start_operators(AGENT_IMAGE).await;
    let at_rest = async || {
        let objects = installation.contents.objects().await;
        let unfinished = objects.iter().find(|(_, object)| !is_at_rest(object, azure));
        match unfinished {
            Some((name, object)) => Err(format!("{name}: {}", object["status"])),
            None => Ok(objects),
        }
    };
    eventually("the agents to start", at_rest).await;
    azure.state().queue("builtin", &[], Duration::from_secs(3600));
    let objects = eventually("an idle agent beside the busy one", at_rest).await;
    stored::save(&objects, &folder.join(OBJECTS));
    write(&folder.join(REGISTRATIONS), &serde_yaml::to_string(&azure.state().registrations()).unwrap());
}

/// Whether an object's status shows all that the inputs ask for.
fn is_at_rest(object: &Value, azure: &Azure) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let is_ready = condition(object, "Ready")["status"] == "True";
    match text(&object["kind"]) {
        "CDTarget" if spec["scaler"] == "Builtin" => {
            let jobs = if spec["config"]["poolName"] == "builtin" { azure.state().jobs.len() } else { 0 };
            is_ready && status["agents"] == json!({"total": jobs + 1, "ready": jobs + 1, "busy": jobs, "idle": 1})
        }
        "CDTarget" => {
            let is_held = condition(object, "Ready")["reason"] == "TokenMissing";
            let is_resolved = spec["hosts"].is_null() || is_ready;
            is_resolved && (is_held || status["agents"]["ready"] == spec["minReplicaCount"].as_u64().unwrap_or(1))
        }
        "Deployment" => status["observedGeneration"] == object["metadata"]["generation"],
        "MyApp" | "Pod" => is_ready,
        _ => true,
    }
}
