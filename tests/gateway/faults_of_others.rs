//! Mistakes that other egress filters have made. Three more are in `staying_up.rs` and `fence.rs`, and the spellings of
//! an address are tested on the decision alone, in `src/fence/gateway_tests.rs`.

use hickory_resolver::proto::rr::RecordType;
use serde_json::json;
use testbed::dns::Answer;
use testbed::gateway::{CompanyProxy, client_hello};
use tokio::io::AsyncWriteExt;

use super::dns::{framed, query, read_answer};
use super::{ACCESS_DENIED, AGENT, BANNER, ECHO, GATEWAY, Lab, WEB, address, read, read_head};

const ECHO_NAME: &str = "echo.cdn.example.com";

async fn lab(keys: serde_json::Value) -> Option<Lab> {
    Lab::new(keys, json!({"hosts": ["*.cdn.example.com"]})).await
}

#[tokio::test]
async fn a_name_has_one_spelling_for_the_decision_the_lookup_and_the_log() {
    let Some(lab) = lab(json!({})).await else { return };
    let gateway = lab.gateway(&[]).await;
    let get = async |host: &str| lab.http(80, &format!("GET /hello HTTP/1.1\r\nHost: {host}\r\n\r\n")).await;
    assert!(get("FILES.cdn.Example.com.").await.contains("hello from the web"));
    assert_eq!(lab.web.requests(), ["GET /hello host=files.cdn.example.com"]);
    gateway.logged(json!({"name": "files.cdn.example.com", "verdict": "allowed"})).await;
    for host in [
        "CLOSED.example.org.",
        "[files.cdn.example.com]",
        "files.cdn.example.com..",
        "%66iles.cdn.example.com",
        "x@files.cdn.example.com",
    ] {
        for reply in [get(host).await, lab.http(3128, &format!("CONNECT {host}:443 HTTP/1.1\r\n\r\n")).await] {
            assert!(reply.starts_with("HTTP/1.1 40"), "{host}: {reply}");
        }
    }
    gateway.logged(json!({"name": "closed.example.org", "verdict": "refused"})).await;
    assert_eq!(Vec::from_iter(lab.dns.asked()), ["files.cdn.example.com"]);
}

#[tokio::test]
async fn the_server_name_inside_a_tunnel_is_checked_and_one_that_is_missing_is_refused() {
    let Some(lab) = lab(json!({"ports": "443, 8443"})).await else { return };
    let gateway = lab.gateway(&[]).await;
    let inside = async |port: u16, bytes: Vec<u8>| {
        let mut stream = lab.send(AGENT, 3128, format!("CONNECT {ECHO_NAME}:{port} HTTP/1.1\r\n\r\n")).await;
        assert!(read_head(&mut stream).await.starts_with("HTTP/1.1 200"));
        stream.write_all(&bytes).await.unwrap();
        let reply = read(&mut stream, bytes.len()).await;
        assert!(reply == bytes || reply == ACCESS_DENIED, "{reply:?}");
        reply == bytes
    };
    for port in [443, 8443] {
        assert!(inside(port, client_hello(ECHO_NAME, 0)).await);
        for other in ["closed.example.org", "files.cdn.example.com", "203.0.113.20"] {
            assert!(!inside(port, client_hello(other, 0)).await, "{other} on {port}");
        }
    }
    let plain = || b"GET / HTTP/1.1\r\nHost: closed.example.org\r\n\r\n".to_vec();
    assert!(!inside(443, plain()).await && inside(8443, plain()).await);
    lab.assert_denied(AGENT, "203.0.113.20").await;
    gateway
        .logged(json!({"name": ECHO_NAME, "cause": "its TLS server name is not the host that CONNECT asked for"}))
        .await;
}

#[tokio::test]
async fn each_dns_message_in_a_segment_is_judged_and_no_public_resolver_is_open() {
    let presets = json!(["azure-artifacts", "azure", "github", "docker-hub", "terraform"]);
    let Some(lab) = Lab::new(json!({"allowedPresets": "any"}), json!({"presets": presets})).await else { return };
    let _gateway = lab.gateway(&[]).await;
    lab.dns.set("api.svc.cluster.local", Answer::Addresses("10.96.7.7"));
    let names = ["api.svc.cluster.local", "secret.example.org", "api.svc.cluster.local"];
    let mut stream = lab.send(AGENT, 53, names.map(|name| framed(&query(name, RecordType::A))).concat()).await;
    for expected in ["10.96.7.7", &GATEWAY.to_string(), "10.96.7.7"] {
        assert_eq!(read_answer(&mut stream).await, expected);
    }
    // A second question in one message, behind one that would be forwarded.
    let mut two = [query(names[0], RecordType::A), query(names[1], RecordType::A)[12..].to_vec()].concat();
    two[5] = 2;
    assert_eq!(lab.ask_over_udp(AGENT, &two).await, "FormErr");
    for resolver in ["dns.google", "cloudflare-dns.com", "dns.quad9.net"] {
        lab.assert_denied(AGENT, resolver).await;
    }
    assert_eq!(Vec::from_iter(lab.dns.asked()), [names[0]]);
}

#[tokio::test]
async fn the_gateway_dials_its_own_answer_and_only_an_address_that_it_has_judged() {
    let Some(lab) = lab(json!({"deniedCIDRs": "203.0.113.30"})).await else { return };
    let (gateway, denied) = (lab.gateway(&[]).await, address(203, 0, 113, 30));
    lab.network.add_address(denied);
    let behind_the_fence = lab.network.listen((denied, 443));
    // The client was given the gateway's address, which no lookup of the gateway's agrees with.
    assert_eq!(lab.ask(AGENT, ECHO_NAME, RecordType::A).await, GATEWAY.to_string());
    lab.dns.set("mixed.cdn.example.com", Answer::Lasting("203.0.113.30 203.0.113.20 ::ffff:203.0.113.30"));
    for _ in 0..10 {
        lab.tls(AGENT, "mixed.cdn.example.com").await.unwrap();
    }
    // Another name of the same address stays closed.
    lab.dns.set("tenant.example.org", Answer::Lasting("203.0.113.20"));
    lab.assert_denied(AGENT, "tenant.example.org").await;

    lab.tls(AGENT, ECHO_NAME).await.unwrap();
    lab.dns.set(ECHO_NAME, Answer::Addresses("203.0.113.30"));
    testbed::eventually("the new answer", async || lab.tls(AGENT, ECHO_NAME).await.err().ok_or_else(String::new)).await;
    let cause = "its address 203.0.113.30 is refused: it touches 203.0.113.30/32, which is among the deniedCIDRs";
    gateway.logged(json!({"name": ECHO_NAME, "verdict": "refused", "cause": cause})).await;
    assert!(futures::FutureExt::now_or_never(behind_the_fence.accept()).is_none());
}

#[tokio::test]
async fn every_path_takes_the_companys_proxy() {
    let Some(lab) = lab(json!({"ports": "443, 80, 22, 25", "deniedCIDRs": "203.0.113.30"})).await else { return };
    let (proxy_address, network) = (address(10, 50, 0, 1), lab.network.clone());
    network.add_address(proxy_address);
    lab.dns.set("proxy.example.net", Answer::Lasting("10.50.0.1"));
    let proxy = CompanyProxy::start(lab.network.listen((proxy_address, 3128)), move |port| {
        let network = network.clone();
        async move { network.connect(proxy_address, (if port == 80 { WEB } else { ECHO }, port)).await.ok() }
    });
    let variables =
        [("PROXY_URL", "proxy.example.net:3128"), ("PROXY_USER", "me"), ("PROXY_PW", "p@ss"), ("NO_PROXY", ECHO_NAME)];
    let gateway = lab.replica(GATEWAY, &[], &variables).await;

    // Only the proxy knows this name.
    let name = "far.cdn.example.com";
    lab.tls(AGENT, name).await.unwrap();
    assert!(lab.http(80, &format!("GET /hello HTTP/1.1\r\nHost: {name}\r\n\r\n")).await.contains("hello from the web"));
    let mut ssh = lab.send(AGENT, 3128, format!("CONNECT {name}:22 HTTP/1.1\r\n\r\n")).await;
    read_head(&mut ssh).await;
    assert_eq!(read(&mut ssh, BANNER.len()).await, BANNER);
    assert!(
        lab.http(3128, &format!("CONNECT {name}:25 HTTP/1.1\r\n\r\n"))
            .await
            .contains("the company's proxy answered 403")
    );
    lab.tls(AGENT, ECHO_NAME).await.unwrap();
    lab.dns.set("mixed.cdn.example.com", Answer::Lasting("203.0.113.30 203.0.113.20"));
    lab.assert_denied(AGENT, "mixed.cdn.example.com").await;
    lab.assert_denied(AGENT, "closed.example.org").await;

    let heads = proxy.heads();
    let asked: Vec<_> = heads.iter().map(|head| head.split(" HTTP/").next().unwrap().replace(name, "NAME")).collect();
    assert_eq!(asked, ["CONNECT NAME:443", "GET http://NAME/hello", "CONNECT NAME:22", "CONNECT NAME:25"]);
    assert!(heads.iter().all(|head| head.contains("Basic bWU6cEBzcw==")), "{heads:?}");
    gateway.logged(json!({"name": "closed.example.org"})).await;
    assert!(["p@ss", "bWU6"].iter().all(|secret| !gateway.process.log().contains(secret)));
}
