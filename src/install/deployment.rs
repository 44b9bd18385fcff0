//! The operator's Deployment, which meets the `restricted` Pod Security level, and the Service for its metrics.

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Capabilities, Container, ContainerPort, EnvVar, EnvVarSource, HTTPGetAction, ObjectFieldSelector,
    PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile, SecurityContext,
    Service, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::declared::controllers_of;
use super::settings::Install;
use crate::runtime::Package;

struct Port {
    name: &'static str,
    number: i32,
}

const METRICS: Port = Port { name: "metrics", number: 8080 };
const HEALTH: Port = Port { name: "health", number: 8081 };

pub fn deployment(install: &Install) -> Deployment {
    let pod = PodSpec {
        service_account_name: Some(install.name("")),
        // No runAsUser: the image names one, and OpenShift assigns its own.
        security_context: Some(PodSecurityContext {
            run_as_non_root: Some(true),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..Default::default()
        }),
        containers: vec![container(install)],
        ..Default::default()
    };
    let spec = DeploymentSpec {
        replicas: Some(1),
        selector: LabelSelector { match_labels: Some(install.labels()), match_expressions: None },
        template: PodTemplateSpec {
            metadata: Some(ObjectMeta { labels: Some(install.labels()), ..Default::default() }),
            spec: Some(pod),
        },
        ..Default::default()
    };
    Deployment { metadata: install.metadata(Some(&install.namespace), ""), spec: Some(spec), status: None }
}

fn container(install: &Install) -> Container {
    let controllers: Vec<_> = controllers_of(install.package).map(|controller| controller.name).collect();
    let controllers = format!("--controllers={}", controllers.join(","));
    let port =
        |port: Port| ContainerPort { name: Some(port.name.into()), container_port: port.number, ..Default::default() };
    Container {
        name: "operator".into(),
        image: Some(install.image.clone()),
        args: Some(["run", &controllers, "--leader-elect", "--log-format=json"].map(String::from).into()),
        env: Some(environment(install)),
        ports: Some(vec![port(METRICS), port(HEALTH)]),
        liveness_probe: Some(probe("/healthz")),
        readiness_probe: Some(probe("/readyz")),
        // The request holds 1,000 targets, and the limit nearly three times the peak of 10,000: see docs/performance.md.
        resources: Some(ResourceRequirements {
            requests: Some([("cpu".into(), Quantity("10m".into())), ("memory".into(), Quantity("32Mi".into()))].into()),
            limits: Some([("memory".into(), Quantity("256Mi".into()))].into()),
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

fn environment(install: &Install) -> Vec<EnvVar> {
    let variable = |name: &str, value: &str| EnvVar { name: name.into(), value: Some(value.into()), value_from: None };
    let own_namespace = EnvVarSource {
        field_ref: Some(ObjectFieldSelector { field_path: "metadata.namespace".into(), api_version: None }),
        ..Default::default()
    };
    let mut variables = vec![
        EnvVar { name: "POD_NAMESPACE".into(), value: None, value_from: Some(own_namespace) },
        variable("WATCH_NAMESPACE", &Vec::from_iter(install.watched.clone()).join(",")),
    ];
    if install.policy_namespace != install.namespace {
        variables.push(variable("POLICY_NAMESPACE", &install.policy_namespace));
    }
    if !install.trusted.is_empty() {
        variables.push(variable("TRUSTED_NAMESPACES", &Vec::from_iter(install.trusted.clone()).join(",")));
    }
    // OLM's tools mirror and pin the images in variables with this prefix.
    variables.push(match install.package {
        Package::Paddock => variable("RELATED_IMAGE_AGENT", &install.agent_image),
        Package::PaddockKubefed => variable("RELATED_IMAGE_KUBEFED", &install.image),
    });
    variables
}

pub fn metrics_service(install: &Install) -> Service {
    let port = ServicePort {
        name: Some(METRICS.name.into()),
        port: METRICS.number,
        target_port: Some(IntOrString::String(METRICS.name.into())),
        ..Default::default()
    };
    let spec = ServiceSpec { selector: Some(install.labels()), ports: Some(vec![port]), ..Default::default() };
    Service { metadata: install.metadata(Some(&install.namespace), "-metrics"), spec: Some(spec), status: None }
}
