//! What paddock relies on Azure DevOps to do, checked the same way against the stand-in and a real organization.

use std::sync::Arc;

use serde_json::json;
use testbed::azure::{Azure, CLIENT_ID, TENANT_ID};

use super::entra::{AUDIENCE, Identity, Session};
use super::{Capabilities, Client, Error, Login, Organization, Removal, Route, Token, Transport};

fn personal(token: &str) -> Login {
    Login::PersonalAccessToken(Token::new(token.trim()))
}

/// It stays signed in until the test ends.
fn session(authority: &str, tenant: &str, client: &str, assertion: &str) -> Arc<Session> {
    let identity = Identity { authority: authority.parse().unwrap(), tenant: tenant.into(), client: client.into() };
    let transport = Transport::new(&Route::default(), &identity.authority).unwrap().into();
    let session = Arc::new(Session::new(identity, transport, Arc::new(|_, _| ())));
    let (renewed, assertion) = (session.clone(), Token::new(assertion.trim()));
    tokio::spawn(async move { renewed.run(|| std::future::ready(Ok(assertion.clone()))).await });
    session
}

async fn check(url: &str, pool_name: &str, login: Login) {
    let client = |login| {
        let organization = Organization::parse(url).unwrap();
        let transport = Transport::new(&Route::default(), organization.url()).unwrap().into();
        Client::new(organization, login, "6.0".into(), transport, Arc::default(), Arc::new(|_, _| ()))
    };
    let (stranger, client) = (client(personal("not-a-token")), client(login));
    assert!(matches!(stranger.find_pool(pool_name).await, Err(Error::Unauthorized(_))));
    let pool = client.find_pool(&pool_name.to_uppercase()).await.unwrap_or_else(|error| panic!("{error}"));
    assert!(matches!(client.find_pool("no such pool & none like it").await, Err(Error::PoolNotFound(_))));
    client.jobs(pool).await.unwrap();
    // Scaling works without this answer, only more slowly.
    println!("free parallel jobs: {:?}", client.free_parallel_jobs().await);

    let name = format!("paddock-check-{:08x}", fastrand::u32(..));
    for value in ["first", "second"] {
        let capabilities: Capabilities = [("paddock-check".to_owned(), value.to_owned())].into_iter().collect();
        assert!(client.ensure_placeholder(pool, &name, &capabilities).await.unwrap(), "nothing was written");
        assert!(!client.ensure_placeholder(pool, &name, &capabilities).await.unwrap(), "the write did not hold");
    }
    let agent = client.agents(pool).await.unwrap().into_iter().find(|agent| agent.name == name).unwrap();
    assert!(agent.is_enabled() && !agent.is_online() && !agent.is_busy());
    assert!(!client.disable(pool, &agent).await.unwrap().unwrap().is_enabled());
    for outcome in [Removal::Removed, Removal::Absent] {
        assert_eq!(client.remove(pool, &agent).await, Ok(outcome));
    }
    assert!(client.disable(pool, &agent).await.unwrap().is_none());
}

#[tokio::test]
async fn the_stand_in_does_what_paddock_relies_on() {
    let azure = Azure::start().await.unwrap();
    azure.state().add_pool("Bühne 100% + #1 / a&b?", "token");
    for path in ["", "/example-org/", "/tfs/Main Collection"] {
        check(&format!("http://{}{path}", azure.address()), "Bühne 100% + #1 / a&b?", personal("token\n")).await;
    }
}

#[tokio::test]
async fn the_stand_in_for_entra_takes_only_an_assertion_that_is_right_in_every_part() {
    let (plane, azure) = (testbed::ControlPlane::start().await, Azure::start().await.unwrap());
    let api = plane.admin();
    let assertion = async |account: &str, audience| {
        api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account, "namespace": "default"}})).await;
        let path = format!("/api/v1/namespaces/default/serviceaccounts/{account}/token");
        let request = json!({"spec": {"audiences": [audience]}});
        let reply = api.call(reqwest::Method::POST, &path, Some(("application/json", &request))).await.unwrap();
        reply["status"]["token"].as_str().unwrap().to_owned()
    };
    api.ensure_namespace("default").await;
    azure.state().pools.push("pool".into());
    azure.federate(&plane, "default", "pool");
    let (right, other) = (assertion("pool", AUDIENCE).await, assertion("other", AUDIENCE).await);
    let sign_in = |tenant, client, assertion: &str| session(&azure.authority(), tenant, client, assertion);
    check(&azure.url(), "pool", Login::Entra(sign_in(TENANT_ID, CLIENT_ID, &right))).await;

    let missigned = format!("{}.{}", right.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1);
    for (tenant, client, assertion, code) in [
        ("other", CLIENT_ID, &right, "AADSTS90002"),
        (TENANT_ID, "other", &right, "AADSTS700016"),
        (TENANT_ID, CLIENT_ID, &missigned, "AADSTS700027"),
        (TENANT_ID, CLIENT_ID, &other, "AADSTS700213"),
        (TENANT_ID, CLIENT_ID, &assertion("pool", "other").await, "AADSTS700212"),
    ] {
        let refusal = sign_in(tenant, client, assertion).token().await.unwrap_err().to_string();
        assert!(refusal.contains(code), "{refusal}");
    }
    azure.state().entra.credentials[0].issuer = "https://other.example.com".into();
    assert!(sign_in(TENANT_ID, CLIENT_ID, &right).token().await.unwrap_err().to_string().contains("AADSTS700211"));
}

#[tokio::test]
#[ignore = "needs an organization: make check-azure"]
async fn a_real_organization_does_what_paddock_relies_on() {
    let given = testbed::azure::RealOrganization::from_environment();
    let login = match &given.login {
        testbed::azure::RealLogin::Token(token) => personal(token),
        testbed::azure::RealLogin::Entra { authority, tenant, client, assertion } => {
            Login::Entra(session(authority, tenant, client, assertion))
        }
    };
    check(&given.url, &given.pool, login).await;
}
