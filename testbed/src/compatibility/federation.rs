//! The stored state of the package `paddock-kubefed`: a control plane, two members and what is federated to them.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::join_all;
use serde_json::{Value, json};

use super::stored::{self, Contents, Objects};
use super::{data, read, text};
use crate::federation::{Clusters, Federation, KUBEFED, MEMBERS, SYSTEM, Scope, install_operator};
use crate::kubelet::Kubelet;
use crate::{ControlPlane, USUAL_CONTROLLERS, condition, eventually, parse_yaml};

const HOST: &str = "host";

/// Three clusters that hold a data set, and run none of paddock's programs yet.
pub struct Restored<'a> {
    pub host: RestoredCluster<'a>,
    pub members: Vec<RestoredCluster<'a>>,
}

pub struct RestoredCluster<'a> {
    pub contents: Contents<'a>,
    pub objects: Objects,
}

pub async fn record(folder: &Path) {
    let clusters = Clusters::start().await;
    let planes = [&clusters.host, &clusters.members[0], &clusters.members[1]];
    let contents = join_all(planes.map(Contents::from_now_on)).await;
    let _kubelets = join_all(planes.map(async |plane| Kubelet::start(plane.kube_client().await))).await;
    let federation = Federation::on(&clusters, Scope::Cluster, json!({})).await;
    for object in parse_yaml(&read(&data("stored/inputs/federation.yaml"))) {
        let (kind, name) = (text(&object["kind"]).trim_start_matches("Federated"), text(&object["metadata"]["name"]));
        federation.federate(kind, name, object["spec"].clone()).await;
        federation.propagated(kind, name).await;
    }
    federation.host.wait(KUBEFED, SYSTEM, "kubefed", |it| condition(it, "Ready")["status"] == "True").await;
    for (name, contents) in [HOST].into_iter().chain(MEMBERS).zip(contents) {
        let at_rest = async || {
            let objects = contents.objects().await;
            let mut deployments = objects.values().filter(|object| object["kind"] == "Deployment");
            match deployments.find(|it| it["status"]["availableReplicas"] != it["spec"]["replicas"]) {
                Some(deployment) => Err(deployment.to_string()),
                None => Ok(objects),
            }
        };
        let mut objects = eventually("the pods to start", at_rest).await;
        objects.values_mut().for_each(remove_credentials);
        stored::save(&objects, &folder.join(file_name(name)));
    }
}

/// Installs the operator's manifests on `host`, and puts the data set in `folder` into the three clusters.
pub async fn restore<'a>(folder: &Path, host: &'a ControlPlane, members: &'a [ControlPlane; 2]) -> Restored<'a> {
    install_operator(host).await;
    let mut objects = stored::load(&folder.join(file_name(HOST)));
    let mut restored_members = Vec::new();
    for (name, plane) in MEMBERS.into_iter().zip(members) {
        let recorded = stored::load(&folder.join(file_name(name)));
        let member = restore_cluster(plane, &recorded).await;
        connect(&mut objects, name, plane).await;
        renumber_versions(&mut objects, name, &recorded, &member.objects);
        restored_members.push(member);
    }
    Restored { host: restore_cluster(host, &objects).await, members: restored_members }
}

async fn restore_cluster<'a>(plane: &'a ControlPlane, recorded: &Objects) -> RestoredCluster<'a> {
    let contents = Contents::from_now_on(plane).await;
    let objects = contents.restore(recorded).await;
    plane.start_controller_manager(USUAL_CONTROLLERS);
    RestoredCluster { contents, objects }
}

fn file_name(cluster: &str) -> String {
    format!("federation-{cluster}.yaml")
}

/// Tokens, certificates and ports are good only for the clusters of one run. No Secret is federated, so each one
/// holds a member's token.
fn remove_credentials(object: &mut Value) {
    match text(&object["kind"]) {
        "Secret" => object["data"] = json!({}),
        "KubeFedCluster" => (object["spec"]["apiEndpoint"], object["spec"]["caBundle"]) = (json!(""), json!("")),
        _ => {}
    }
}

/// Restores in the host's objects what `remove_credentials` removed, for the account that `kubefedctl join` created.
async fn connect(host: &mut Objects, member: &str, plane: &ControlPlane) {
    let spec = &mut host.get_mut(&format!("KubeFedCluster {SYSTEM}/{member}")).expect("the member has joined")["spec"];
    spec["apiEndpoint"] = json!(plane.server);
    spec["caBundle"] = json!(BASE64_STANDARD.encode(&plane.ca_pem));
    let secret = format!("Secret {SYSTEM}/{}", text(&spec["secretRef"]["name"]));
    let token = plane.admin().token(SYSTEM, &format!("{member}-{HOST}")).await;
    host.get_mut(&secret).expect("the member has a Secret")["data"]["token"] = json!(BASE64_STANDARD.encode(token));
}

/// For a copy that has no generation, a PropagatedVersion stores its resource version, which the restore has changed.
fn renumber_versions(host: &mut Objects, member: &str, recorded: &Objects, restored: &Objects) {
    let version = |copy: &Value| json!(format!("rv:{}", text(&copy["metadata"]["resourceVersion"])));
    let lists = host.values_mut().filter_map(|object| object.pointer_mut("/status/clusterVersions")?.as_array_mut());
    for entry in lists.flatten().filter(|entry| entry["clusterName"] == member) {
        if let Some((name, _)) = recorded.iter().find(|(_, copy)| version(copy) == entry["version"]) {
            entry["version"] = version(&restored[name]);
        }
    }
}
