//! Reads a cluster's objects, keeps them in a file, and puts them into another cluster.
//!
//! An API server gives each object that it creates a new UID and generation, and agents' names and owner references
//! are derived from those. So objects are restored as from a backup, by writing them to the test's own etcd.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use super::{read, text, write};
use crate::{Api, ControlPlane, eventually, parse_yaml};

const CRD: &str = "apiextensions.k8s.io/v1/CustomResourceDefinition";
/// The kinds that paddock's programs write, apart from Events and Leases, and those that Kubernetes creates from them.
const BUILT_IN_KINDS: [&str; 14] = [
    CRD,
    "v1/Namespace",
    "v1/ServiceAccount",
    "rbac.authorization.k8s.io/v1/ClusterRole",
    "rbac.authorization.k8s.io/v1/ClusterRoleBinding",
    "rbac.authorization.k8s.io/v1/Role",
    "rbac.authorization.k8s.io/v1/RoleBinding",
    "v1/Secret",
    "v1/ConfigMap",
    "networking.k8s.io/v1/NetworkPolicy",
    "policy/v1/PodDisruptionBudget",
    "apps/v1/Deployment",
    "apps/v1/ReplicaSet",
    "v1/Pod",
];
const KUBERNETES_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Objects by a name such as `Pod shop/web-abcde`.
pub type Objects = BTreeMap<String, Value>;

/// A cluster, apart from what was in it when the operator had just been installed.
pub struct Contents<'a> {
    plane: &'a ControlPlane,
    installed: Objects,
}

impl<'a> Contents<'a> {
    pub async fn from_now_on(plane: &'a ControlPlane) -> Self {
        Self { installed: list_all(&plane.admin()).await, plane }
    }

    pub async fn objects(&self) -> Objects {
        let mut objects = list_all(&self.plane.admin()).await;
        objects.retain(|name, _| !self.installed.contains_key(name));
        objects
    }

    /// Returns the objects as the API server now serves them.
    pub async fn restore(&self, objects: &Objects) -> Objects {
        for object in objects.values() {
            let mut object = object.clone();
            object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
            let [key, value] = [storage_key(&object), object.to_string()].map(|text| BASE64_STANDARD.encode(text));
            let put = crate::Etcd::call(&self.plane.etcd.url, "kv/put", json!({"key": key, "value": value}));
            put.await.expect("etcd takes the object");
        }
        let api = self.plane.admin();
        for (name, object) in objects {
            // With resourceVersion=0 the API server answers from its watch cache, from which controllers fill their own
            // caches.
            let path = format!("{}?resourceVersion=0", path(object));
            let get = async || api.call(Method::GET, &path, None).await.map_err(|refusal| refusal.message);
            eventually(&format!("{name} to be served"), get).await;
        }
        let restored = self.objects().await;
        assert!(restored.keys().eq(objects.keys()), "{:?} were restored as {:?}", objects.keys(), restored.keys());
        restored
    }
}

pub fn save(objects: &Objects, file: &Path) {
    let documents = objects.values().map(|object| format!("---\n{}", serde_yaml::to_string(object).unwrap()));
    write(file, &documents.collect::<String>());
}

pub fn load(file: &Path) -> Objects {
    parse_yaml(&read(file)).into_iter().map(|object| (name(&object), object)).collect()
}

/// The object's kind, as `Api` writes it.
pub fn kind(object: &Value) -> String {
    format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]))
}

fn name(object: &Value) -> String {
    let metadata = &object["metadata"];
    let namespace = metadata["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{} {namespace}{}", text(&object["kind"]), text(&metadata["name"]))
}

fn path(object: &Value) -> String {
    Api::path(&kind(object), text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

/// `/registry/GROUP/PLURAL/NAMESPACE/NAME`. Of the built-in kinds, only CRDs have their group in the key.
fn storage_key(object: &Value) -> String {
    let kind = kind(object);
    let has_group = kind == CRD || !BUILT_IN_KINDS.contains(&kind.as_str());
    let group = kind.split('/').next().filter(|_| has_group);
    let collection = Api::path(&kind, "", "");
    let metadata = &object["metadata"];
    let parts = [group, collection.rsplit('/').next(), metadata["namespace"].as_str(), metadata["name"].as_str()];
    format!("/registry/{}", parts.into_iter().flatten().collect::<Vec<_>>().join("/"))
}

async fn list_all(api: &Api) -> Objects {
    let crds = api.list(CRD, "", "").await;
    let mut objects = Objects::new();
    for kind in BUILT_IN_KINDS.map(String::from).into_iter().chain(crds.iter().map(stored_kind)) {
        let (api_version, short_kind) = kind.rsplit_once('/').unwrap();
        for mut object in api.list(&kind, "", "").await {
            (object["apiVersion"], object["kind"]) = (json!(api_version), json!(short_kind));
            object["metadata"].as_object_mut().unwrap().remove("managedFields");
            if !is_made_by_kubernetes(&object) {
                objects.insert(name(&object), object);
            }
        }
    }
    objects
}

fn stored_kind(crd: &Value) -> String {
    let spec = &crd["spec"];
    let version = spec["versions"].as_array().unwrap().iter().find(|version| version["storage"] == true).unwrap();
    format!("{}/{}/{}", text(&spec["group"]), text(&version["name"]), text(&spec["names"]["kind"]))
}

fn is_made_by_kubernetes(object: &Value) -> bool {
    let metadata = &object["metadata"];
    let namespace = if object["kind"] == "Namespace" { &metadata["name"] } else { &metadata["namespace"] };
    KUBERNETES_NAMESPACES.contains(&text(namespace))
        || (object["kind"] == "ServiceAccount" && metadata["name"] == "default")
}
