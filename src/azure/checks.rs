//! What paddock relies on Azure DevOps to do, checked the same way against the stand-in and a real organization.

use std::sync::Arc;

use super::{Capabilities, Client, Error, Organization, Removal, Route, Token, Transport};

async fn check(url: &str, pool_name: &str, token: &str) {
    let client = |token: &str| {
        let organization = Organization::parse(url).unwrap();
        let transport = Transport::new(&Route::default(), &organization).unwrap().into();
        Client::new(
            organization,
            Token::new(token.trim()),
            "6.0".into(),
            transport,
            Arc::default(),
            Arc::new(|_, _| ()),
        )
    };
    let (stranger, client) = (client("not-a-token"), client(token));
    assert!(matches!(stranger.find_pool(pool_name).await, Err(Error::Unauthorized(_))));
    assert!(matches!(client.find_pool("no such pool & none like it").await, Err(Error::PoolNotFound(_))));
    let pool = client.find_pool(&pool_name.to_uppercase()).await.unwrap();
    client.jobs(pool).await.unwrap();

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
    let azure = testbed::azure::Azure::start().await.unwrap();
    azure.state().add_pool("Bühne 100% + #1 / a&b?", "token");
    for path in ["", "/example-org/", "/tfs/Main Collection"] {
        check(&format!("http://{}{path}", azure.address()), "Bühne 100% + #1 / a&b?", "token\n").await;
    }
}

#[tokio::test]
#[ignore = "needs an organization: make check-azure"]
async fn a_real_organization_does_what_paddock_relies_on() {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
    check(&variable("AZP_URL"), &variable("AZP_POOL"), &variable("AZP_TOKEN")).await;
}
