//! How paddock itself runs in a cluster: as an operator, as the gateway, and as KubeFed's control plane and webhook.
//! The pod meets the `restricted` Pod Security level.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, ContainerPort, HTTPGetAction, PodSecurityContext, PodSpec, PodTemplateSpec, Probe,
    ResourceRequirements, SeccompProfile, SecurityContext,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

pub struct Port {
    pub name: &'static str,
    pub number: i32,
}

pub const METRICS: Port = Port { name: "metrics", number: 8080 };
pub const HEALTH: Port = Port { name: "health", number: 8081 };

impl From<Port> for ContainerPort {
    fn from(port: Port) -> Self {
        Self { name: Some(port.name.into()), container_port: port.number, ..Default::default() }
    }
}

/// The caller adds the name, the arguments and the environment.
pub fn container(image: &str, memory_limit: &str) -> Container {
    Container {
        image: Some(image.into()),
        ports: Some(vec![METRICS.into(), HEALTH.into()]),
        liveness_probe: Some(probe("/healthz")),
        readiness_probe: Some(probe("/readyz")),
        resources: Some(ResourceRequirements {
            requests: Some([("cpu".into(), Quantity("10m".into())), ("memory".into(), Quantity("32Mi".into()))].into()),
            limits: Some([("memory".into(), Quantity(memory_limit.into()))].into()),
            claims: None,
        }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn probe(path: &str) -> Probe {
    let port = IntOrString::String(HEALTH.name.into());
    Probe {
        http_get: Some(HTTPGetAction { path: Some(path.into()), port, ..Default::default() }),
        period_seconds: Some(5),
        timeout_seconds: Some(3),
        ..Default::default()
    }
}

pub fn pod(service_account: String, container: Container) -> PodSpec {
    PodSpec {
        service_account_name: Some(service_account),
        // No runAsUser: the image names one, and OpenShift assigns its own.
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..Default::default()
        }),
        containers: vec![container],
        ..Default::default()
    }
}

pub fn deployment(
    metadata: ObjectMeta,
    pod_labels: BTreeMap<String, String>,
    replicas: i32,
    pod: PodSpec,
) -> Deployment {
    let spec = DeploymentSpec {
        replicas: Some(replicas),
        selector: LabelSelector { match_labels: Some(pod_labels.clone()), match_expressions: None },
        template: PodTemplateSpec {
            metadata: Some(ObjectMeta { labels: Some(pod_labels), ..Default::default() }),
            spec: Some(pod),
        },
        ..Default::default()
    };
    Deployment { metadata, spec: Some(spec), status: None }
}
