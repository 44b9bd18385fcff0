//! One job cannot starve the rest.

use serde_json::json;
use testbed::gateway::client_hello;

use super::{ACCESS_DENIED, AGENT, Lab, address, assert_is_reset, read, still_echoes};

const NAME: &str = "echo.cdn.example.com";

#[tokio::test]
async fn a_pod_and_a_target_have_only_so_many_connections() {
    let spec = json!({"hosts": ["*.cdn.example.com"]});
    let Some(lab) = Lab::new(json!({}), spec.clone()).await else { return };
    let (sibling, neighbour) = (address(10, 244, 0, 3), address(10, 244, 0, 4));
    lab.add_agent(&lab.team.name, "shop", "shop-2", sibling).await;
    lab.add_target(&lab.team.name, "web", spec).await;
    lab.add_agent(&lab.team.name, "web", "web-1", neighbour).await;
    let gateway = lab.gateway(&["--max-connections-per-pod=2", "--max-connections-per-target=3"]).await;

    let mut open = vec![lab.tls(AGENT, NAME).await.unwrap(), lab.tls(AGENT, NAME).await.unwrap()];
    lab.assert_denied(AGENT, NAME).await;
    let reply = lab.http(80, &format!("GET / HTTP/1.1\r\nHost: {NAME}\r\n\r\n")).await;
    assert!(reply.starts_with("HTTP/1.1 429 ") && reply.contains("the pod has 2 connections open"), "{reply}");
    let mut hoard = Vec::new();
    for _ in 0..100 {
        hoard.push(lab.send(AGENT, 443, "").await);
    }
    open.push(lab.tls(sibling, NAME).await.unwrap());
    lab.assert_denied(sibling, NAME).await;
    gateway
        .logged(
            json!({"pod": "shop-2", "name": NAME, "cause": "the target has 3 connections open, which is its limit"}),
        )
        .await;
    assert!(still_echoes(&mut lab.tls(neighbour, NAME).await.unwrap()).await);

    drop((open, hoard));
    lab.until_open(AGENT, NAME).await;
    let is_empty = async || gateway.metrics().await.contains("paddock_gateway_open_connections 0\n");
    testbed::eventually("no connection", async || is_empty().await.then_some(()).ok_or_else(String::new)).await;
}

#[tokio::test]
async fn a_client_that_is_slow_silent_or_too_long_is_closed() {
    let Some(lab) = Lab::new(json!({}), json!({"hosts": ["*.cdn.example.com"]})).await else { return };
    let gateway = lab.gateway(&["--hello-timeout=2s", "--idle-timeout=2s"]).await;
    let mut idle = lab.until_open(AGENT, NAME).await;
    let mut half_a_hello = lab.send(AGENT, 443, &client_hello(NAME, 0)[..100]).await;
    let mut silent = [lab.send(AGENT, 80, "GET / HT").await, lab.send(AGENT, 53, "").await];

    assert_eq!(read(&mut lab.send(AGENT, 443, client_hello(NAME, 20_000)).await, 99).await, ACCESS_DENIED);
    gateway.logged(json!({"cause": "its TLS ClientHello is past the limit of 16 KiB"})).await;
    let _long = lab.send(AGENT, 80, format!("GET / HTTP/1.1\r\nHost: {NAME}\r\nX: {}", "x".repeat(70_000))).await;
    gateway.logged(json!({"cause": "its headers are past the limit of 64 KiB"})).await;
    assert_eq!(read(&mut half_a_hello, 99).await, ACCESS_DENIED);
    gateway.logged(json!({"cause": "it named no host in time"})).await;
    for stream in &mut silent {
        assert_eq!(read(stream, 99).await, b"");
    }
    assert_is_reset(&mut idle).await;
    gateway.logged(json!({"name": NAME, "ended": "idle"})).await;
}
