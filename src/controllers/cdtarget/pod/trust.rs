//! The team's certificate authorities, joined with the image's before the agent starts.

use k8s_openapi::api::core::v1::{Container, PodSpec, SecretVolumeSource, Volume, VolumeMount};
use serde_json::Value;

use super::template::{PodTemplate, without_comments};
use super::variable::plain;
use crate::api::names::AGENT_CONTAINER;
use crate::controllers::cdtarget::target::TRUST_CONTAINER;

const CA_FOLDER: &str = "/usr/local/share/ca-certificates";
const TRUST_FOLDER: &str = "/var/run/paddock-trust";
/// The variables through which programs find the file.
pub const BUNDLE_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
const CA_VOLUME: &str = "ca-certificates";
const TRUST_VOLUME: &str = "paddock-trust";

pub fn bundle_path() -> String {
    format!("{TRUST_FOLDER}/bundle.crt")
}

pub fn script() -> String {
    without_comments(include_str!("trust.sh"))
}

/// As release 0.1.0 had it, for PEM and OpenSSL alone.
pub fn original_script() -> String {
    format!(
        "for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt {CA_FOLDER}/*; do \
         if [ -f \"$file\" ]; then LC_ALL=C tr -d '\\357\\273\\277' <\"$file\"; echo; fi; done >{}",
        bundle_path()
    )
}

/// The team's own options come last, so they override ours. Options that come from `valueFrom` cannot be extended, and
/// are left alone.
pub fn tell_java(template: &mut PodTemplate) {
    let ours = format!("-Djavax.net.ssl.trustStore={TRUST_FOLDER}/cacerts");
    let options = match template.agent_variables().find(|variable| variable["name"] == JAVA_OPTIONS) {
        Some(teams) => teams["value"].as_str().map(|teams| format!("{ours} {teams}")),
        None => Some(ours),
    };
    if let Some(options) = options {
        template.set_agent_variable(plain(JAVA_OPTIONS, options));
    }
}

/// `agent` is the agent's container in its final form.
pub fn add(template: &mut PodTemplate, secret: &str, script: String, agent: &Value) {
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
    let join = Container { command: Some(vec!["/bin/sh".into(), "-c".into(), script]), ..container(TRUST_CONTAINER) };
    // It passes the same quota and Pod Security level as the agent.
    template.add_init_container(join, agent, &["image", "imagePullPolicy", "resources", "securityContext"]);
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;

    use super::*;

    /// Runs the script on a PEM file as Windows saves it, a DER file and a stray text. Returns the two certificates.
    fn join(folder: &tempfile::TempDir) -> [CertificateDer<'static>; 2] {
        let place = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        let [pem, der] = ["pem", "der"].map(|name| {
            let mut authority = rcgen::CertificateParams::default();
            authority.distinguished_name.push(rcgen::DnType::CommonName, format!("from-{name}"));
            authority.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap()
        });
        std::fs::create_dir(place("ca")).unwrap();
        std::fs::write(place("ca/a b.pem"), format!("\u{feff}{}", pem.pem().trim().replace('\n', "\r\n"))).unwrap();
        std::fs::write(place("ca/c.cer"), der.der()).unwrap();
        std::fs::write(place("ca/README"), "Ask the security team.").unwrap();
        let script = script().replace(CA_FOLDER, &place("ca")).replace(TRUST_FOLDER, &place(""));
        assert!(!script.contains("$$") && Command::new("sh").args(["-c", &script]).status().unwrap().success());
        [pem, der].map(|certificate| certificate.der().clone())
    }

    #[test]
    fn pem_and_der_files_reach_the_bundle() {
        let folder = tempfile::tempdir().unwrap();
        let expected = join(&folder);
        let bundle = CertificateDer::pem_file_iter(folder.path().join("bundle.crt")).unwrap();
        assert!(bundle.map(Result::unwrap).collect::<Vec<_>>().ends_with(&expected));
    }

    #[test]
    fn pem_and_der_files_reach_java() {
        let Some(java) = testbed::peer("java") else { return };
        let folder = tempfile::tempdir().unwrap();
        join(&folder);
        let program = r#"import javax.net.ssl.*;
            class Trusted { public static void main(String[] arguments) throws Exception {
                var factory = TrustManagerFactory.getInstance("PKIX");
                factory.init((java.security.KeyStore) null);
                for (var it : ((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers())
                    System.out.println(it.getSubjectX500Principal());
            } }"#;
        std::fs::write(folder.path().join("Trusted.java"), program).unwrap();
        let mut java = Command::new(java);
        java.arg("Trusted.java").current_dir(&folder).env(JAVA_OPTIONS, "-Djavax.net.ssl.trustStore=cacerts");
        let output = java.output().unwrap();
        let trusted = String::from_utf8_lossy(&output.stdout);
        assert!(trusted.contains("CN=from-pem") && trusted.contains("CN=from-der"), "{output:?}");
    }
}
