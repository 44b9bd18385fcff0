//! One request to Entra's token endpoint.

use std::time::{Duration, Instant};

use reqwest::{StatusCode, header};
use serde::Deserialize;

use super::identity::Identity;
use super::refusal::{explain, unreachable};
use crate::azure::transport::Body;
use crate::azure::{Error, Pace, Token, Transport};

/// Azure DevOps has this ID in every tenant.
const SCOPE: &str = "499b84ac-1321-427f-aa17-267ca6975798/.default";
/// Entra's tokens last from an hour to a day.
const LONGEST_LIFE: u64 = 86_400;
/// A token with less time left is not used, since it must still reach the server or a pod.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub(super) struct AccessToken {
    pub token: Token,
    /// Halfway through the token's life, so that an outage has to last the other half before it matters.
    pub renew_at: Instant,
    pub usable_until: Instant,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    expires_in: u64,
}

pub(super) async fn exchange(
    transport: &Transport,
    pace: &Pace,
    identity: &Identity,
    assertion: &Token,
) -> Result<AccessToken, Error> {
    let mut url = identity.authority.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend([&identity.tenant, "oauth2", "v2.0", "token"]);
    }
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "client_credentials")
        .append_pair("client_id", &identity.client)
        .append_pair("scope", SCOPE)
        .append_pair("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
        .append_pair("client_assertion", assertion.reveal())
        .finish();
    let request = transport.http.post(url).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
    let asked = Instant::now();
    let reply = async {
        let response = request.send().await.map_err(Error::transport)?;
        let status = response.status();
        pace.observe(status, response.headers(), Instant::now());
        Ok((status, Body::read(response).await?))
    };
    let (status, body) = reply.await.map_err(|error| match error {
        Error::Unreachable(cause) => unreachable(cause),
        Error::Untrusted(_) | Error::ProxyLogin => error,
        _ => unreachable("its reply is too large"),
    })?;
    if status != StatusCode::OK {
        return Err(explain(status, body.text(), identity, assertion));
    }
    let granted = serde_json::from_slice::<Granted>(body.text()).ok();
    let Granted { access_token, expires_in } = granted
        .filter(|granted| !granted.access_token.is_empty() && granted.expires_in > 0)
        .ok_or_else(|| unreachable("its reply holds no token; check the admin's entraAuthority"))?;
    let life = Duration::from_secs(expires_in.min(LONGEST_LIFE));
    Ok(AccessToken {
        token: Token::new(&access_token),
        renew_at: asked + life / 2,
        usable_until: asked + life - MARGIN.min(life / 10),
    })
}
