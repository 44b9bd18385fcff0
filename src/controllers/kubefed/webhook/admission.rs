//! The webhook's four hooks: their paths, their resources, and their responses to an AdmissionReview.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{defaults, validate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    ValidateTypeConfig,
    ValidateCluster,
    ValidateConfig,
    DefaultConfig,
}

impl Hook {
    pub const VALIDATING: [Self; 3] = [Self::ValidateTypeConfig, Self::ValidateCluster, Self::ValidateConfig];
    pub const MUTATING: [Self; 1] = [Self::DefaultConfig];

    pub fn path(self) -> &'static str {
        match self {
            Self::ValidateTypeConfig => "/validate-federatedtypeconfigs",
            Self::ValidateCluster => "/validate-kubefedcluster",
            Self::ValidateConfig => "/validate-kubefedconfig",
            Self::DefaultConfig => "/default-kubefedconfig",
        }
    }

    /// The resource in `core.kubefed.io` that the hook applies to, followed by any subresource.
    pub fn resources(self) -> &'static [&'static str] {
        match self {
            Self::ValidateTypeConfig => &["federatedtypeconfigs", "federatedtypeconfigs/status"],
            Self::ValidateCluster => &["kubefedclusters", "kubefedclusters/status"],
            Self::ValidateConfig | Self::DefaultConfig => &["kubefedconfigs"],
        }
    }

    /// The AdmissionReview that answers `request`.
    pub fn review(self, request: &Value) -> Value {
        let (object, old) = (&request["object"], &request["oldObject"]);
        let mut response = json!({"uid": request["uid"], "allowed": true});
        let faults = match (self, request["subResource"] == "status") {
            (Self::DefaultConfig, _) => {
                let patch = json_patch::diff(object, &defaults::defaulted(object));
                if !patch.is_empty() {
                    response["patchType"] = "JSONPatch".into();
                    response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
                }
                Vec::new()
            }
            // It must be possible to remove the finalizers of an invalid object that predates the webhook.
            _ if !old["metadata"]["deletionTimestamp"].is_null() => Vec::new(),
            (Self::ValidateTypeConfig, false) => validate::type_config(object),
            (Self::ValidateTypeConfig, true) => validate::type_config_status(object),
            (Self::ValidateCluster, false) => validate::cluster(object),
            (Self::ValidateCluster, true) => validate::cluster_status(object),
            (Self::ValidateConfig, _) => validate::config(object, old),
        };
        if !faults.is_empty() {
            response["allowed"] = false.into();
            response["status"] =
                json!({"status": "Failure", "code": 403, "reason": "Forbidden", "message": faults.join("; ")});
        }
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
    }
}
