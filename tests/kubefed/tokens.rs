//! Members' tokens: `rotate`, and tokens that were revoked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use testbed::federation::{CLUSTER, Federation, MEMBERS, Scope};
use testbed::{condition, eventually};

use super::{config_map, refused, words};

const SECRET: &str = "v1/Secret";

/// The token that the host holds for the first member.
async fn token(federation: &Federation<'_>) -> String {
    let cluster = federation.host.get(CLUSTER, &federation.system, MEMBERS[0]).await.unwrap();
    let name = cluster["spec"]["secretRef"]["name"].as_str().unwrap();
    let secret = federation.host.get(SECRET, &federation.system, name).await.unwrap();
    String::from_utf8(BASE64_STANDARD.decode(secret["data"]["token"].as_str().unwrap()).unwrap()).unwrap()
}

async fn is_valid(federation: &Federation<'_>, token: &str) -> bool {
    federation.clusters.members[0].api_with(token).call(reqwest::Method::GET, "/api", None).await.is_ok()
}

/// The API server remembers a good token for ten seconds.
async fn wait_until_revoked(federation: &Federation<'_>, token: &str) {
    eventually("the token to be refused", async || {
        (!is_valid(federation, token).await).then_some(()).ok_or_else(String::new)
    })
    .await;
}

async fn token_secrets(federation: &Federation<'_>) -> Vec<Value> {
    federation.members[0].list(SECRET, &federation.system, "").await
}

#[tokio::test]
async fn joining_again_does_not_bring_a_revoked_token_back() {
    let federation = Federation::start(Scope::Namespaced).await;
    let revoked = token(&federation).await;
    federation.members[0].delete(SECRET, &federation.system, "cluster1-host").await;
    federation.join("cluster1").await;
    let new = token(&federation).await;
    assert!(is_valid(&federation, &new).await);
    // These clusters sign with ECDSA, which never repeats itself. With the usual RSA, equal claims are the same token.
    assert_ne!(new.split('.').nth(1), revoked.split('.').nth(1));
    wait_until_revoked(&federation, &revoked).await;

    federation.kubefedctl(&words("unjoin cluster1")).await;
    assert_eq!(token_secrets(&federation).await.len(), 0);
}

#[tokio::test]
async fn rotate_replaces_a_token_without_a_gap_and_revokes_the_old_one() {
    // With these settings a single refused probe would show.
    let strict = serde_json::json!({"clusterHealthCheck": {"period": "300ms", "timeout": "1m", "failureThreshold": 1}});
    let federation = Federation::start_with(Scope::Namespaced, strict).await;
    let (old, before) = (token(&federation).await, federation.wait_ready("cluster1", true).await);
    federation.kubefedctl(&words("rotate cluster1 --dry-run")).await;
    assert_eq!(token(&federation).await, old);

    let printed = federation.kubefedctl(&words("rotate cluster1 --timeout 2m")).await;
    let new = token(&federation).await;
    assert!(new != old && !printed.contains(&new) && token_secrets(&federation).await.len() == 1, "{printed}");
    wait_until_revoked(&federation, &old).await;
    federation.federate("ConfigMap", "web", config_map("1", &MEMBERS)).await;
    federation.propagated("ConfigMap", "web").await;
    let after = federation.wait_ready("cluster1", true).await;
    assert_eq!(condition(&after, "Ready")["lastTransitionTime"], condition(&before, "Ready")["lastTransitionTime"]);

    federation.join("cluster1").await;
    assert_eq!(token(&federation).await, new);
    assert!(!is_valid(&federation, &old).await && !federation.control_plane.process.log().contains(&new));
}

#[tokio::test]
async fn rotate_keeps_the_old_token_if_the_control_plane_does_not_take_the_new_one() {
    let mut federation = Federation::start(Scope::Namespaced).await;
    let (old, secrets) = (token(&federation).await, token_secrets(&federation).await);
    federation.control_plane.kill().await;
    refused(&federation, "rotate cluster1 --timeout 1s", "the old one stays").await;
    assert_eq!((token(&federation).await, token_secrets(&federation).await), (old.clone(), secrets.clone()));

    federation.kubefedctl(&words("rotate cluster1 --timeout 1s --force")).await;
    assert!(token(&federation).await != old && !token_secrets(&federation).await.contains(&secrets[0]));
}
