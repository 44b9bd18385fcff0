//! Real clients, with no setting but the name server that a pod is given and the test's certificate authority.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use testbed::{Scratch, peer};

use super::{AGENT, GATEWAY, Lab};

const OPEN: &str = "files.cdn.example.com";
const CLOSED: &str = "closed.example.org";
const FETCH_IN_JAVA: &str = r#"
import java.security.*;
import java.security.cert.CertificateFactory;
import javax.net.ssl.*;

class Fetch {
    public static void main(String[] urls) throws Exception {
        var store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        var file = new java.io.FileInputStream(System.getenv("CA"));
        store.setCertificateEntry("test", CertificateFactory.getInstance("X.509").generateCertificate(file));
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        var tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        SSLContext.setDefault(tls);
        for (var url : urls) System.out.write(java.net.URI.create(url).toURL().openStream().readAllBytes());
    }
}"#;
/// A Git repository, a Python package and an npm package, as plain files.
const PUBLISH: &str = r#"set -e
git init -q work && git -C work -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m 'hello from git'
git clone -q --bare work repo.git && git -C repo.git update-server-info
mkdir -p simple/tiny tiny-1.dist-info package
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.dist-info/WHEEL
python3 -m zipfile -c simple/tiny/tiny-1-py3-none-any.whl tiny-1.dist-info
echo '<!DOCTYPE html><a href="tiny-1-py3-none-any.whl">tiny</a>' >simple/tiny/index.html
echo '{"name": "tiny", "version": "1.0.0"}' >package/package.json && tar czf tiny.tgz package"#;

/// Runs a shell line as a job in the agent's pod would, and gives whether it succeeded and what it printed.
async fn job(lab: &Lab, home: &Path, line: &str) -> (bool, String) {
    let mut command = lab.network.command("sh");
    let tools = testbed::repository().join(".tools/bin");
    command
        .env_clear()
        .env("PATH", format!("{}:{}", std::env::var("PATH").unwrap(), tools.display()))
        .env("HOME", home);
    let trust = ["CA", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "npm_config_cafile", "PIP_CERT"];
    command.envs(trust.map(|name| (name, &lab.web.ca_file))).args(["-c", &format!("cd; {line} 2>&1")]);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[tokio::test]
async fn curl_git_pip_npm_and_java_fetch_from_a_wildcard_name_and_are_told_that_another_is_denied() {
    if ["curl", "git", "pip", "python3", "npm", "java"].into_iter().any(|name| peer(name).is_none()) {
        return;
    }
    let Some(lab) = Lab::new(json!({}), json!({"hosts": ["*.cdn.example.com"]})).await else { return };
    let (gateway, home) = (lab.gateway(&[]).await, Scratch::default());
    assert!(Command::new("sh").args(["-c", PUBLISH]).current_dir(&lab.web.root).status().unwrap().success());
    home.write("Fetch.java", FETCH_IN_JAVA);
    let search = format!("search {}.svc.cluster.local svc.cluster.local cluster.local", lab.team.name);
    home.write("resolv.conf", format!("{search}\nnameserver {GATEWAY}\noptions ndots:5\n"));
    lab.network.route_from(AGENT, GATEWAY);
    let home = &home.path("");
    assert_eq!(job(&lab, home, "mount --bind resolv.conf /etc/resolv.conf").await, (true, String::new()));

    // The flags only keep each from trying again, and from asking elsewhere for a newer release of itself.
    for (line, fetched) in [
        ("curl -fsS https://HOST/hello", "hello from the web"),
        ("git clone -q https://HOST/repo.git HOST 2>&1 && git -C HOST log --oneline", "hello from git"),
        ("pip download -v --retries 0 --disable-pip-version-check -i https://HOST/simple tiny", "downloaded tiny"),
        ("npm install --fetch-retries 0 --no-audit --no-update-notifier https://HOST/tiny.tgz", "added 1 package"),
    ] {
        let (passed, shown) = job(&lab, home, &line.replace("HOST", CLOSED)).await;
        assert!(!passed && shown.to_lowercase().contains("denied"), "{line}: {shown}");
        let (passed, shown) = job(&lab, home, &line.replace("HOST", OPEN)).await;
        assert!(passed && shown.contains(fetched), "{line}: {shown}");
    }
    let java = format!("java -XX:TieredStopAtLevel=1 Fetch.java https://{OPEN}/hello https://{CLOSED}/hello");
    let (passed, shown) = job(&lab, home, &java).await;
    assert!(!passed && shown.contains("hello from the web") && shown.contains("access_denied"), "{shown}");

    let (passed, shown) = job(&lab, home, &format!("curl -sS http://{OPEN}/hello http://{CLOSED}/hello")).await;
    let refusal = format!("paddock refuses {CLOSED}:80: it is not among the target's hosts or presets");
    assert_eq!((passed, shown), (true, format!("hello from the web\n{refusal}\n")));
    let through_connect = format!("curl -fsS --proxy http://{GATEWAY}:3128 https://{OPEN}/hello");
    assert_eq!(job(&lab, home, &through_connect).await, (true, "hello from the web\n".into()));

    let who = json!({"namespace": lab.team.name, "target": "shop", "pod": "shop-1", "source": AGENT});
    let allowed = gateway.logged(json!({"door": "tls", "name": OPEN, "port": 443, "verdict": "allowed"})).await;
    assert!(who.as_object().unwrap().iter().all(|(field, value)| allowed[field] == *value), "{allowed}");
    assert!(allowed["bytesSent"].as_u64() > Some(200) && allowed["bytesReceived"].as_u64() > Some(500), "{allowed}");
    gateway.logged(json!({"door": "tls", "name": CLOSED, "verdict": "refused", "pod": "shop-1"})).await;
    let metrics = gateway.metrics().await;
    assert!(
        metrics.contains(r#"paddock_gateway_connections_total{door="tls",verdict="refused"}"#)
            && !metrics.contains("example")
    );
    assert!(!lab.dns.asked().contains(CLOSED));
}
