//! The objects that make up an installed webhook in its namespace. Pure.

use k8s_openapi::ByteString;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{
    PodSpec, Secret, SecretVolumeSource, Service, ServiceAccount, ServicePort, ServiceSpec, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::certificate::Serving;
use crate::api::secret::SecretData;
use crate::controllers::kubefed::deployment;
use crate::controllers::operator_pod::{self, Port};
use crate::runtime::Key;

/// The name of the Deployment, its Service and its ServiceAccount.
pub const NAME: &str = "kubefed-admission-webhook";
pub const SECRET: &str = "kubefed-admission-webhook-serving-cert";
pub const SERVICE_PORT: i32 = 443;
const PORT: Port = Port { name: "webhook", number: 8443 };
const CERTIFICATE_VOLUME: &str = "serving-cert";
const CERTIFICATE_FOLDER: &str = "/var/serving-cert";

/// The name by which the API server knows the Service.
pub fn host(namespace: &str) -> String {
    format!("{NAME}.{namespace}.svc")
}

pub fn secret(namespace: &str, serving: &Serving) -> Secret {
    let data = [("tls.crt", &serving.certificate), ("tls.key", &serving.key), ("ca.crt", &serving.authorities)];
    Secret {
        metadata: Key::new(namespace, SECRET).metadata(),
        type_: Some("kubernetes.io/tls".into()),
        data: Some(data.map(|(name, pem)| (name.into(), ByteString(pem.clone().into()))).into()),
        ..Default::default()
    }
}

/// A value that is not UTF-8 is read as empty, and is then replaced like any other invalid certificate.
pub fn serving(secret: &SecretData) -> Serving {
    let pem = |name| String::from_utf8(secret.bytes(name).unwrap_or_default().into()).unwrap_or_default();
    Serving { certificate: pem("tls.crt"), key: pem("tls.key"), authorities: pem("ca.crt") }
}

/// It is bound to no role.
pub fn service_account(namespace: &str) -> ServiceAccount {
    ServiceAccount { metadata: Key::new(namespace, NAME).metadata(), ..Default::default() }
}

pub fn deployment(namespace: &str, image: &str) -> Deployment {
    let flags = ["--controllers=kubefed-webhook".to_owned(), format!("--webhook-cert-dir={CERTIFICATE_FOLDER}")];
    let mut container = deployment::container(namespace, image, &flags);
    container.ports.get_or_insert_default().push(PORT.into());
    container.volume_mounts = Some(vec![VolumeMount {
        name: CERTIFICATE_VOLUME.into(),
        mount_path: CERTIFICATE_FOLDER.into(),
        read_only: Some(true),
        ..Default::default()
    }]);
    let secret = Some(SecretVolumeSource { secret_name: Some(SECRET.into()), ..Default::default() });
    let volumes = Some(vec![Volume { name: CERTIFICATE_VOLUME.into(), secret, ..Default::default() }]);
    deployment::replicated(&Key::new(namespace, NAME), PodSpec { volumes, ..operator_pod::pod(NAME.into(), container) })
}

pub fn service(namespace: &str) -> Service {
    let port = ServicePort {
        name: Some(PORT.name.into()),
        port: SERVICE_PORT,
        target_port: Some(IntOrString::Int(PORT.number)),
        ..Default::default()
    };
    let spec = ServiceSpec { selector: Some(deployment::labels(NAME)), ports: Some(vec![port]), ..Default::default() };
    Service { metadata: deployment::metadata(&Key::new(namespace, NAME)), spec: Some(spec), status: None }
}
