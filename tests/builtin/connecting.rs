//! Where the token goes, and what status says when Azure DevOps won't have it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use testbed::azure::{Fault, Refusal, Scope};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{SHORT, TOKEN, Team};

#[tokio::test]
async fn a_wrong_token_a_missing_pool_and_a_wrong_version_each_have_their_reason() {
    let team = Team::with_target(json!({})).await;
    let mut messages = Vec::new();
    for (number, refusal) in Refusal::ALL.into_iter().enumerate() {
        team.azure.state().refusal = refusal;
        team.set_secret("token", json!({"AZP_TOKEN": format!("s3cret-wrong-{number}")})).await;
        messages.push(team.wait_for_reason("web", "Ready", "TokenRejected").await);
        team.set_secret("token", json!({"AZP_TOKEN": TOKEN})).await;
        team.wait_for_reason("web", "Scaling", "Builtin").await;
    }
    assert!(messages[0].contains("sign-in page") && messages[1].contains("redirect"), "{messages:?}");
    assert_eq!(team.requests("_signin"), 0);

    team.add_target("lost", json!({"config": {"poolName": "Linux"}})).await;
    team.wait_for_reason("lost", "Ready", "PoolNotFound").await;
    team.azure.state().highest_api_version = Some(5.1);
    team.add_target("old", json!({})).await;
    assert!(team.wait_for_reason("old", "Ready", "RequestRejected").await.contains("version"));
    team.edit("old", json!({"builtin": {"apiVersion": "5.1"}})).await;
    team.wait_for_reason("old", "Scaling", "Builtin").await;
}

#[tokio::test]
async fn a_token_that_is_only_a_byte_order_mark_is_missing_and_one_that_follows_a_mark_works() {
    let team = Team::new().await;
    team.set_secret("token", json!({"AZP_TOKEN": "\u{feff}\r\n"})).await;
    team.add_target("web", json!({})).await;
    assert!(team.wait_for_reason("web", "Ready", "TokenMissing").await.contains("Secret token has no AZP_TOKEN"));
    team.set_secret("token", json!({"AZP_TOKEN": format!("\u{feff}{TOKEN}\r\n")})).await;
    team.wait_for_reason("web", "Scaling", "Builtin").await;
}

#[tokio::test]
async fn a_token_that_can_only_read_is_reported() {
    let team = Team::new().await;
    team.azure.state().tokens.insert(TOKEN.into(), Scope::Read);
    team.add_target("web", json!({})).await;
    assert!(team.wait_for_reason("web", "Ready", "TokenRejected").await.contains("read & manage"));
}

#[tokio::test]
async fn a_target_with_a_bad_token_neither_uses_a_neighbours_nor_holds_up_its_jobs() {
    let team = Team::with_target(json!({})).await;
    team.set_secret("bad", json!({"AZP_TOKEN": "s3cret-wrong"})).await;
    team.add_target("aaa", json!({"tokenRef": "bad"})).await;
    team.wait_for_reason("aaa", "Ready", "TokenRejected").await;
    team.queue(2, &[], SHORT);
    team.assert_all_done(2).await;
    assert!(team.kubelet.history().created.iter().all(|(name, _)| name.starts_with("web-")));
    assert!(team.wait_for_status("aaa", |_| true).await["status"]["queuedJobs"].is_null());
}

#[tokio::test]
async fn retry_after_is_obeyed_and_the_interval_grows() {
    let team = Team::with_target(json!({})).await;
    team.polls(2).await;
    team.azure.state().requests.clear();
    team.azure.state().faults.extend([("jobrequests", Fault::Throttle(3)), ("jobrequests", Fault::Warn(0))]);
    team.wait_for_reason("web", "Scaling", "Throttled").await;
    team.wait_for_reason("web", "Scaling", "Builtin").await;
    team.polls(2).await;
    let times: Vec<_> = team.azure.state().requests.iter().map(|request| request.at).collect();
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(gaps.iter().filter(|gap| **gap >= Duration::from_secs(3)).count() >= 2, "{gaps:?}");
}

#[tokio::test]
async fn the_token_goes_only_where_the_admin_allows() {
    let team = Team::new().await;
    team.add_target("web", json!({"config": {"url": format!("{}-evil", team.azure.url())}})).await;
    assert!(team.wait_for_reason("web", "Ready", "ServerNotAllowed").await.contains("serverURLs"));
    assert_eq!(team.requests(""), 0);
    team.set_policy(json!({"serverURLs": format!("http://{}", team.azure.address())})).await;
    team.wait_for_placeholders(1).await;
}

/// A proxy that wants a password and, as a company's would, ends TLS itself. Returns its address and its CA.
async fn inspecting_proxy(server: SocketAddr) -> (SocketAddr, String) {
    testbed::install_tls_provider();
    let identity = rcgen::generate_simple_self_signed(["tfs.example.com".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let config =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::CryptoProvider::get_default().unwrap().clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key);
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let tunnel = async move |mut client: TcpStream| {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(client.read_u8().await?);
        }
        if !String::from_utf8_lossy(&head).contains(&BASE64_STANDARD.encode("team:s3cret p@ss")) {
            return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(&mut tls.accept(client).await?, &mut TcpStream::connect(server).await?)
            .await
            .map(drop)
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let tunnel = tunnel.clone();
            tokio::spawn(async move { tunnel(client).await });
        }
    });
    (address, identity.cert.pem())
}

#[tokio::test]
async fn the_targets_proxy_and_ca_are_used_once_the_admin_allows_the_proxy() {
    let team = Team::new().await;
    let (proxy, authority) = inspecting_proxy(team.azure.address()).await;
    team.set_policy(json!({"serverURLs": "https://tfs.example.com"})).await;
    let values = json!({"PROXY_URL": format!("http://{proxy}\n"), "PROXY_USER": "team", "PROXY_PW": "s3cret p@ss", "HTTP_PROXY": ""});
    team.set_secret("proxy", values).await;
    team.add_target("web", json!({"proxyRef": "proxy", "config": {"url": "https://tfs.example.com/tfs/Main"}})).await;
    assert!(team.wait_for_reason("web", "Ready", "ProxyNotAllowed").await.contains("platformEgress"));

    team.set_policy(json!({"platformEgress": proxy.to_string()})).await;
    assert!(team.wait_for_reason("web", "Scaling", "ServerUnreachable").await.contains("certificate"));
    assert_eq!(team.requests(""), 0);
    team.set_secret("ca", json!({"company.crt": authority.replace('\n', "\r\n")})).await;
    team.edit("web", json!({"caCertRef": "ca"})).await;
    team.wait_for_placeholders(1).await;
}

#[tokio::test]
async fn a_proxy_that_the_admin_lists_by_name_is_used() {
    let team = Team::new().await;
    let (proxy, authority) = inspecting_proxy(team.azure.address()).await;
    let name = format!("localhost:{}", proxy.port());
    team.set_policy(json!({"serverURLs": "https://tfs.example.com", "platformEgress": name})).await;
    team.set_secret("proxy", json!({"PROXY_URL": name, "PROXY_USER": "team", "PROXY_PW": "s3cret p@ss"})).await;
    team.set_secret("ca", json!({"company.crt": authority})).await;
    let config = json!({"url": "https://tfs.example.com/tfs/Main"});
    team.add_target("web", json!({"proxyRef": "proxy", "caCertRef": "ca", "config": config})).await;
    team.wait_for_placeholders(1).await;
}

#[tokio::test]
async fn a_server_that_the_admin_removes_is_left_even_while_another_key_is_broken() {
    let team = Team::with_target(json!({})).await;
    team.set_policy(json!({"serverURLs": "https://tfs.example.com", "ports": "ssh"})).await;
    team.wait_for_reason("web", "Scaling", "ServerNotAllowed").await;
}

#[tokio::test]
async fn an_admin_sees_which_pools_a_new_list_of_servers_would_cut_off() {
    let team = Team::with_target(json!({})).await;
    let data = json!({"ports": "443", "serverURLs": "https://tfs.example.com"});
    let policy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cdtarget-ports"}, "data": data});
    let folder = testbed::Scratch::default();
    let file = folder.write("new.json", policy.to_string());
    let arguments = ["render", "--policy", file.to_str().unwrap(), "--live", "-n", &team.namespace];
    let (_, table, _) = crate::cdtarget::commands::paddock(&team.tenant.plane.admin_kubeconfig(), &arguments);
    assert!(table.contains(&format!("web loses pool {} - its server is not within", super::POOL)), "{table}");
}
