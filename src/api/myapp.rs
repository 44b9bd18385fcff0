//! `stable.example.com`: MyApp, a number of pods that run one image and command.

#![allow(clippy::duplicated_attributes, reason = "columns of one type look like duplicates")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MOST_REPLICAS: i64 = 10_000;
/// The name becomes a label's value.
pub const LONGEST_NAME: usize = 63;

/// The pods to run.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "stable.example.com", version = "v1", kind = "MyApp", namespaced, shortname = "ma")]
#[kube(status = "MyAppStatus", doc = "Keeps a number of pods running one image and command.")]
#[kube(scale(
    spec_replicas_path = ".spec.replica",
    status_replicas_path = ".status.replica",
    label_selector_path = ".status.selector"
))]
#[kube(printcolumn(name = "Desired", type_ = "integer", json_path = ".spec.replica"))]
#[kube(printcolumn(name = "Current", type_ = "integer", json_path = ".status.replica"))]
#[kube(printcolumn(name = "Ready", type_ = "integer", json_path = ".status.readyReplicas"))]
#[kube(printcolumn(name = "Image", type_ = "string", json_path = ".spec.image"))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[serde(rename_all = "camelCase")]
pub struct MyAppSpec {
    /// How many pods to run, from 0 to 10000. The default is 1.
    #[serde(default = "one")]
    #[schemars(range(min = 0, max = MOST_REPLICAS))]
    pub replica: i64,
    /// The container image. Without one, no pod starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Arguments for the image's entry point. They are split as a shell would split them, quotes included, and
    /// nothing in them is expanded. Without any, the image runs as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Merged into the pod, for example to set a security context, resources or probes. Containers, volumes and
    /// variables merge by name; the app's container is named app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pod_template")]
    pub pod_template: Option<Value>,
}

fn pod_template(_: &mut SchemaGenerator) -> Schema {
    super::pod_template::schema("the pods").try_into().expect("it is an object")
}

fn one() -> i64 {
    1
}

/// The state of the pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct MyAppStatus {
    /// How many pods are running or starting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<i64>,
    /// How many of them are ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_replicas: Option<i64>,
    /// How many of them are made from the present spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_replicas: Option<i64>,
    /// The image that new pods get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The command that new pods get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The label selector of the pods, for autoscalers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready is true once exactly the wanted pods exist and are ready; otherwise it says why not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

pub fn crd() -> Value {
    let mut crd = json!(MyApp::crd());
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    // Nothing is required, and the scale subresource needs a number to read.
    schema.as_object_mut().and_then(|schema| schema.remove("required"));
    schema["properties"]["spec"]["default"] = json!({"replica": 1});
    schema["properties"]["metadata"] =
        json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": LONGEST_NAME}}});
    crd
}
