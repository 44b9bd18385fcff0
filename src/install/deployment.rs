//! The operator's Deployment, and the Service for its metrics.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{
    Container, EnvVar, EnvVarSource, ObjectFieldSelector, Service, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::declared::controllers_of;
use super::settings::Install;
use crate::controllers::declaration::Package;
use crate::controllers::operator_pod::{self, METRICS};

/// Above the peak with 1,000 targets: see docs/admins/performance.md.
const MEMORY_REQUEST: &str = "64Mi";
/// About twice the peak with 10,000 targets.
const MEMORY_LIMIT: &str = "256Mi";

pub fn deployment(install: &Install) -> Deployment {
    let controllers: Vec<_> = controllers_of(install.package).map(|controller| controller.name).collect();
    let controllers = format!("--controllers={}", controllers.join(","));
    let mut container = Container {
        name: "operator".into(),
        args: Some(["run", &controllers, "--leader-elect", "--log-format=json"].map(String::from).into()),
        env: Some(environment(install)),
        ..operator_pod::container(&install.image, MEMORY_LIMIT)
    };
    let requests = container.resources.get_or_insert_default().requests.get_or_insert_default();
    requests.insert("memory".into(), Quantity(MEMORY_REQUEST.into()));
    let pod = operator_pod::pod(install.name(""), container);
    operator_pod::deployment(install.metadata(""), install.labels(), 1, pod)
}

fn environment(install: &Install) -> Vec<EnvVar> {
    let variable = |name: &str, value: &str| EnvVar { name: name.into(), value: Some(value.into()), value_from: None };
    let own_namespace = EnvVarSource {
        // Server-side apply compares this reference as a whole, so it spells out the version that the server would add.
        field_ref: Some(ObjectFieldSelector {
            field_path: "metadata.namespace".into(),
            api_version: Some("v1".into()),
        }),
        ..Default::default()
    };
    let mut variables = vec![
        EnvVar { name: "POD_NAMESPACE".into(), value: None, value_from: Some(own_namespace) },
        variable("WATCH_NAMESPACE", &Vec::from_iter(install.watched.clone()).join(",")),
    ];
    if install.policy_namespace != install.namespace {
        variables.push(variable("POLICY_NAMESPACE", &install.policy_namespace));
    }
    if !install.create_defaults {
        variables.push(variable("CREATE_DEFAULTS", "false"));
    }
    if !install.trusted.is_empty() {
        variables.push(variable("TRUSTED_NAMESPACES", &Vec::from_iter(install.trusted.clone()).join(",")));
    }
    // OLM's tools mirror and pin the images in variables with this prefix.
    variables.push(match install.package {
        Package::Paddock => variable("RELATED_IMAGE_AGENT", &install.agent_image),
        Package::PaddockKubefed => variable("RELATED_IMAGE_KUBEFED", &install.image),
    });
    if install.package == Package::Paddock {
        variables.push(variable("RELATED_IMAGE_GATEWAY", &install.image));
    }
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
    Service { metadata: install.metadata("-metrics"), spec: Some(spec), status: None }
}
