//! A new control plane with paddock's manifests on it.

use std::path::PathBuf;

use serde_json::{Value, json};
use testbed::{Api, ControlPlane, Operator, keda_crds, manifests};

pub const SYSTEM: &str = "paddock-system";
pub const TARGET: &str = "cnad.gofound.nl/v1alpha1/CDTarget";

pub struct Rig {
    pub admin: Api,
    /// For the bare client: paddock's own account, so that RBAC, admission and the audit log cost the same.
    pub bare: Api,
    pub kubeconfig: PathBuf,
    pub plane: ControlPlane,
}

impl Rig {
    pub async fn new() -> Self {
        let plane = ControlPlane::start_with(&[testbed::AUDIT_ANSWERS_ONLY]).await;
        let admin = plane.admin();
        let mut objects = [manifests(&[]), keda_crds("2.12")].concat();
        objects.retain(|object| object["kind"] != "Deployment");
        admin.apply_all(&objects).await;
        let bare = plane.api_with(&admin.token(SYSTEM, "paddock").await);
        let event = json!({"involvedObject": {"namespace": SYSTEM}});
        // The audit log exists from an account's first write.
        testbed::eventually("the account's rights", async || {
            bare.try_create(&object("v1/Event", SYSTEM, "first", event.clone()), "bare").await.map_err(|it| it.message)
        })
        .await;
        Self { kubeconfig: plane.account_kubeconfig(SYSTEM, "paddock").await, admin, bare, plane }
    }

    pub async fn operator(&self) -> Operator {
        Operator::start(&self.kubeconfig, &["--namespace", SYSTEM], &[]).await
    }

    pub async fn add_team(&self, namespace: &str) {
        self.admin.ensure_namespace(namespace).await;
        self.admin
            .create(&object("v1/Secret", namespace, "token", json!({"stringData": {"AZP_TOKEN": "token"}})))
            .await;
    }
}

pub fn object(kind: &str, namespace: &str, name: &str, mut content: Value) -> Value {
    let (version, kind) = kind.rsplit_once('/').unwrap();
    (content["apiVersion"], content["kind"]) = (json!(version), json!(kind));
    (content["metadata"]["namespace"], content["metadata"]["name"]) = (json!(namespace), json!(name));
    content
}

/// What a client would send to make an object like `stored`.
pub fn as_sent(mut stored: Value) -> Value {
    let kept = ["namespace", "name", "labels", "annotations", "ownerReferences"];
    stored["metadata"].as_object_mut().unwrap().retain(|field, _| kept.contains(&field.as_str()));
    stored.as_object_mut().unwrap().remove("status");
    stored
}
