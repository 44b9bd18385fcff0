//! Whether, and with what, the operator may call Azure DevOps for a target.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use url::Url;

use super::super::egress::Policy;
use super::super::secrets::TOKEN_KEY;
use super::super::target::{Target, given};
use super::pool::Connection;
use crate::api::names::is_subdomain;
use crate::azure::{Organization, Proxy, Route, Token};
use crate::runtime::{ApiError, Client, Kind, Problem};

const DEFAULT_API_VERSION: &str = "6.0";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// The values of a target's Secrets. They are held only while the target has agents to poll for.
#[derive(Default)]
pub struct Credentials {
    token: Values,
    proxy: Values,
    authorities: Values,
}

#[derive(Default)]
struct Values(BTreeMap<String, Vec<u8>>);

impl Values {
    fn of(secret: &Value) -> Self {
        let encoded = secret["data"].as_object().into_iter().flatten();
        Self(
            encoded
                .filter_map(|(key, value)| Some((key.clone(), BASE64_STANDARD.decode(value.as_str()?).ok()?)))
                .collect(),
        )
    }

    fn text(&self, key: &str) -> Option<&str> {
        let text = std::str::from_utf8(self.0.get(key)?).ok()?;
        Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty())
    }
}

impl Credentials {
    pub async fn read(client: &Client, target: Target<'_>) -> Result<Self, ApiError> {
        let read = async |name: Option<&str>| match name.filter(|name| is_subdomain(name)) {
            Some(name) => {
                Ok(Values::of(&client.get(&Kind::SECRET, &target.key.sibling(name)).await?.unwrap_or_default()))
            }
            None => Ok::<_, ApiError>(Values::default()),
        };
        let token = read(Some(target.spec.token_ref.trim())).await?;
        let proxy = read(given(&target.spec.proxy_ref)).await?;
        Ok(Self { token, proxy, authorities: read(given(&target.spec.ca_cert_ref)).await? })
    }

    /// `None` without a token. `last` was allowed before, and stands while `serverURLs` is unreadable or DNS fails.
    /// After a restart there is none, and a pool that `was_used` may go on if the default allows it.
    pub async fn connection(
        &self,
        target: Target<'_>,
        (organization, pool): (&Organization, &str),
        policy: &Policy,
        (last, was_used): (Option<&Connection>, bool),
    ) -> Result<Option<Connection>, Problem> {
        let stands = !policy.knows_servers && last.is_some_and(|last| last.organization == *organization);
        if !policy.knows_servers && !stands && !was_used {
            let message = format!("the admin's serverURLs cannot be read, so no token is sent to {organization} yet");
            return Err(Problem::stalled("ServerNotAllowed", message));
        }
        if !stands && !policy.allows_server(organization.url()) {
            let message =
                format!("{organization} is not within the admin's serverURLs, so the token is not sent there");
            return Err(Problem::stalled("ServerNotAllowed", message));
        }
        let Some(token) = self.token.text(TOKEN_KEY) else {
            let is_binary = self.token.0.get(TOKEN_KEY).is_some_and(|value| std::str::from_utf8(value).is_err());
            return if is_binary {
                Err(invalid(format!("{TOKEN_KEY} is not UTF-8 text; save it so")))
            } else {
                Ok(None)
            };
        };
        let mut proxy = self.proxy(organization)?;
        if let Some(proxy) = &mut proxy {
            let last = last.and_then(|last| last.route.proxy.as_ref()).filter(|last| last.url == proxy.url);
            proxy.addresses = admit(&proxy.url, policy, last).await?;
        }
        let api_version = target.spec.builtin.as_ref().and_then(|builtin| given(&builtin.api_version));
        Ok(Some(Connection {
            organization: organization.clone(),
            pool: pool.to_owned(),
            token: Token::new(token),
            api_version: api_version.unwrap_or(DEFAULT_API_VERSION).to_owned(),
            route: Route { proxy, authorities: self.authorities.0.values().cloned().collect() },
        }))
    }

    /// In the agent's own order of preference.
    fn proxy(&self, organization: &Organization) -> Result<Option<Proxy>, Problem> {
        let keys = ["PROXY_URL", if organization.is_https() { "HTTPS_PROXY" } else { "HTTP_PROXY" }, "HTTP_PROXY"];
        let Some((key, text)) = keys.into_iter().find_map(|key| Some((key, self.proxy.text(key)?))) else {
            return Ok(None);
        };
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") }).ok();
        // The value is not repeated, since it may hold a password.
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            invalid(format!("{key} in spec.proxyRef is not a URL such as http://proxy.example.com:3128"))
        })?;
        let text = |key| self.proxy.text(key).unwrap_or_default().to_owned();
        let login = self.proxy.text("PROXY_USER").map(|user| (user.to_owned(), text("PROXY_PW")));
        Ok(Some(Proxy { url, addresses: Vec::new(), login, bypass: text("NO_PROXY") }))
    }
}

/// A team must not steer the operator to an address of its choice. Returns the addresses to use; none means that the
/// admin trusts the name itself.
async fn admit(url: &Url, policy: &Policy, last: Option<&Proxy>) -> Result<Vec<SocketAddr>, Problem> {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let refusal =
        || Problem::stalled("ProxyNotAllowed", format!("the proxy {host}:{port} is not in the admin's platformEgress"));
    if !policy.is_sound() {
        return last.map(|last| last.addresses.clone()).ok_or_else(refusal);
    }
    if policy.has_platform_host(host, port) {
        return Ok(Vec::new());
    }
    let found = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host(format!("{host}:{port}"))).await;
    let mut addresses: Vec<_> = match (found, last) {
        (Ok(Ok(found)), _) => found.collect(),
        (_, Some(last)) => last.addresses.clone(),
        (_, None) => return Err(Problem::transient("ProxyNotResolved", format!("the proxy {host} has no address"))),
    };
    addresses.retain(|address| policy.has_platform_address(*address));
    addresses.sort();
    if addresses.is_empty() { Err(refusal()) } else { Ok(addresses) }
}

fn invalid(message: String) -> Problem {
    Problem::stalled("InvalidConnection", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(platform: &str) -> Policy {
        Policy::parse(&[("platformEgress".to_owned(), platform.to_owned())].into())
    }

    fn proxy(values: &[(&str, &str)]) -> Result<Option<Proxy>, Problem> {
        let proxy = Values(values.iter().map(|(key, value)| (key.to_string(), value.as_bytes().to_vec())).collect());
        Credentials { proxy, ..Credentials::default() }
            .proxy(&Organization::parse("https://dev.azure.com/example").unwrap())
    }

    #[test]
    fn a_proxy_is_read_as_people_write_it_and_never_repeated() {
        let found = proxy(&[("PROXY_URL", ""), ("HTTPS_PROXY", "proxy.example.com:3128\r\n"), ("HTTP_PROXY", "other")]);
        assert_eq!(found.unwrap().unwrap().url.as_str(), "http://proxy.example.com:3128/");
        assert!(proxy(&[("HTTP_PROXY", " ")]).unwrap().is_none());
        assert!(!proxy(&[("PROXY_URL", "gopher://me:s3cret@example.com")]).err().unwrap().message.contains("s3cret"));
    }

    #[tokio::test]
    async fn only_the_admins_proxy_is_used_and_a_broken_policy_admits_no_new_one() {
        for (url, platform, allowed) in [
            ("http://192.0.2.1:3128", "192.0.2.0/24:3128", true),
            ("http://192.0.2.1:8080", "192.0.2.0/24:3128", false),
            ("http://192.0.2.1:3128", "192.0.2.9:3128", false),
            ("http://Proxy.example.com", "proxy.example.com:80", true),
            ("http://192.0.2.1:3128", "192.0.2.1:3128 oops", false),
        ] {
            assert_eq!(
                admit(&Url::parse(url).unwrap(), &policy(platform), None).await.is_ok(),
                allowed,
                "{url} {platform}"
            );
        }
    }

    #[tokio::test]
    async fn a_broken_list_of_servers_does_not_fall_back_on_the_default_for_a_new_pool() {
        let policy = Policy::parse(&[("serverURLs".into(), "https://dev.azure.com/ours tfs".into())].into());
        let (key, spec) = Default::default();
        let organization = Organization::parse("https://dev.azure.com/theirs").unwrap();
        for was_used in [false, true] {
            let (target, credentials) = (Target { key: &key, spec: &spec }, Credentials::default());
            let verdict = credentials.connection(target, (&organization, "pool"), &policy, (None, was_used)).await;
            assert_eq!(verdict.is_ok(), was_used);
        }
    }
}
