//! The team's certificate authorities, joined with the image's in one file before the agent starts.

use k8s_openapi::api::core::v1::{Container, PodSpec, SecretVolumeSource, Volume, VolumeMount};
use serde_json::Value;

use super::template::PodTemplate;
use crate::scaler::AGENT_CONTAINER;

pub const CA_FOLDER: &str = "/usr/local/share/ca-certificates";
pub const TRUST_FOLDER: &str = "/var/run/paddock-trust";
/// The variables through which programs find the file.
pub const BUNDLE_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
const CA_VOLUME: &str = "ca-certificates";
const TRUST_VOLUME: &str = "paddock-trust";

pub fn bundle_path() -> String {
    format!("{TRUST_FOLDER}/bundle.crt")
}

/// `agent` is the agent's container as it will be in the end.
pub fn add(template: &mut PodTemplate, secret: &str, agent: &Value) {
    // It works as any user. OpenSSL skips a certificate that follows a byte order mark in mid-file, so those go.
    let script = format!(
        "for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt {CA_FOLDER}/*; do \
         if [ -f \"$file\" ]; then LC_ALL=C tr -d '\\357\\273\\277' <\"$file\"; echo; fi; done >{}",
        bundle_path()
    );
    let mount =
        |name: &str, path: &str| VolumeMount { name: name.into(), mount_path: path.into(), ..Default::default() };
    let mounts =
        vec![VolumeMount { read_only: Some(true), ..mount(CA_VOLUME, CA_FOLDER) }, mount(TRUST_VOLUME, TRUST_FOLDER)];
    let container =
        |name: &str| Container { name: name.into(), volume_mounts: Some(mounts.clone()), ..Default::default() };
    let source = SecretVolumeSource { secret_name: Some(secret.into()), optional: Some(true), ..Default::default() };
    let volumes = vec![
        Volume { name: CA_VOLUME.into(), secret: Some(source), ..Default::default() },
        Volume { name: TRUST_VOLUME.into(), empty_dir: Some(Default::default()), ..Default::default() },
    ];
    template.merge_spec(PodSpec {
        volumes: Some(volumes),
        containers: vec![container(AGENT_CONTAINER)],
        ..Default::default()
    });
    let join = Container { command: Some(vec!["/bin/sh".into(), "-c".into(), script]), ..container("trust") };
    // It passes the same quota and Pod Security level as the agent.
    template.add_init_container(join, agent, &["image", "imagePullPolicy", "resources", "securityContext"]);
}
