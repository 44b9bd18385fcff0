//! Whether, and with what, the operator may call Azure DevOps for a target.

use std::net::SocketAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use url::Url;

use crate::api::cdtarget::Scaler;
use crate::api::secret::{NotUtf8, SecretData};
use crate::azure::{Authorities, Organization, Proxy, Route, Token, Via};
use crate::controllers::cdtarget::proxy::{Endpoint, PROXY_KEYS, ProxySettings, look_up};
use crate::controllers::cdtarget::secrets::{INVALID_CONNECTION, TOKEN_KEY, TOKEN_MISSING, missing_token_message};
use crate::controllers::cdtarget::target::{NamedPool, ValidTarget};
use crate::fence::{PolicyState, ServerVerdict};
use crate::runtime::{ApiError, Client, InUse, Key, Kind, Problem};
use crate::scaler::{Access, Connection, Credential, Goal, WorkloadIdentity};

/// The reason of `Ready` while the admin's `serverURLs` lack the target's server.
pub const SERVER_NOT_ALLOWED: &str = "ServerNotAllowed";

/// Those values of a target's Secrets that a call needs.
#[derive(Default)]
pub struct Credentials {
    token: SecretData,
    proxy: SecretData,
    authorities: Arc<Authorities>,
}

/// What was allowed before. It stays allowed while the admin's policy is broken or DNS fails.
#[derive(Clone, Copy, Default)]
pub struct Precedent<'a> {
    /// The last connection that was allowed. `None` after a restart.
    pub last: Option<&'a Connection>,
    /// The target has had agents in this pool.
    pub was_used: bool,
}

impl Credentials {
    pub async fn read(
        client: &Client,
        target: &ValidTarget,
        shared: &InUse<[u8; 32], Authorities>,
    ) -> Result<Self, ApiError> {
        // Read the admin's original Secret: the team could edit its copy, and the copy may not exist yet.
        let read = async |name: &Option<String>, original: &Option<Key>| {
            let Some(name) = name else { return Ok::<_, ApiError>(SecretData::default()) };
            let key = original.clone().unwrap_or_else(|| target.key().sibling(name));
            Ok(SecretData::of(&client.get(&Kind::of::<Secret>(), &key).await?.unwrap_or_default()))
        };
        let (names, inherited) = (&target.secrets, &target.inherited);
        let only = |secret: SecretData, keys: &[&str]| {
            secret.iter().filter(|(key, _)| keys.iter().any(|it| it == key || it.to_lowercase() == *key)).collect()
        };
        let (token, proxy) = (
            only(read(&names.token, &None).await?, &[TOKEN_KEY]),
            only(read(&names.proxy, &inherited.proxy).await?, &PROXY_KEYS),
        );
        let certificates = read(&names.certificates, &inherited.certificates).await?;
        let files = Authorities::new(certificates.iter().map(|(_, file)| file.to_vec()).collect());
        Ok(Self { token, proxy, authorities: shared.get_or(files.digest(), || files) })
    }

    pub async fn access(
        &self,
        target: &ValidTarget,
        pool: &NamedPool,
        policy: &PolicyState,
        precedent: Precedent<'_>,
    ) -> Access {
        let connection = async {
            check_server(&pool.organization, policy, precedent)?;
            let Some(credential) = self.credential(target, policy, precedent).await? else {
                return Ok(Access::NoToken);
            };
            let route = self.route(pool.organization.url(), policy, precedent.last.map(|last| &last.route)).await?;
            Ok(Access::Granted(Box::new(Connection {
                organization: pool.organization.clone(),
                pool: pool.name.clone(),
                credential,
                api_version: target.builtin.api_version.clone(),
                route,
            })))
        };
        connection.await.unwrap_or_else(Access::Denied)
    }

    async fn credential(
        &self,
        target: &ValidTarget,
        policy: &PolicyState,
        precedent: Precedent<'_>,
    ) -> Result<Option<Credential>, Problem> {
        let last = precedent.last.and_then(Connection::workload_identity);
        let last_authority = last.map(|last| &last.federation.identity.authority);
        let authority = last_authority.filter(|_| policy.doubts_entra_authority()).unwrap_or(policy.entra_authority());
        let Some(federation) = target.federation(authority) else {
            let not_text = |NotUtf8| invalid(format!("{TOKEN_KEY} is not UTF-8 text; save it as UTF-8"));
            let token = self.token.text(TOKEN_KEY).map_err(not_text)?;
            return Ok(token.map(|token| Credential::PersonalAccessToken(Token::new(token))));
        };
        if policy.doubts_entra_authority() && last.is_none() && !precedent.was_used {
            let message = "the admin's entraAuthority cannot be read, so the workload identity is not signed in yet";
            return Err(Problem::stalled(SERVER_NOT_ALLOWED, message));
        }
        let mut route = self.route(authority, policy, last.map(|last| &last.route)).await?;
        // KEDA is given the identity only after Entra has accepted the sign-in. With its own CA, a team could forge
        // Entra's answer.
        if target.scaler == Scaler::Keda && target.inherited.certificates.is_none() {
            route.authorities = Arc::default();
        }
        Ok(Some(Credential::WorkloadIdentity(Box::new(WorkloadIdentity { federation, route }))))
    }

    async fn route(&self, server: &Url, policy: &PolicyState, last: Option<&Route>) -> Result<Route, Problem> {
        let via = self.via(server, policy, last.and_then(Route::proxy)).await?;
        Ok(Route { via, authorities: self.authorities.clone() })
    }

    async fn via(&self, server: &Url, policy: &PolicyState, last: Option<&Proxy>) -> Result<Via, Problem> {
        let settings = ProxySettings::read(&self.proxy).map_err(invalid)?;
        let Some(endpoint) = settings.for_url(server) else {
            let is_bypassed = settings.bypass.is_everything() || settings.for_scheme(server.scheme()).is_some();
            return Ok(if is_bypassed { Via::Direct } else { Via::OwnSettings });
        };
        let addresses = admit(endpoint, policy, last.filter(|last| last.url == endpoint.url)).await?;
        Ok(Via::Proxy(Proxy { url: endpoint.url.clone(), addresses, login: endpoint.credentials(&self.proxy) }))
    }
}

/// Why `access` is not enough for `goal`, if it isn't.
pub fn refusal(access: &Access, goal: &Goal, target: &ValidTarget) -> Option<Problem> {
    match access {
        Access::Granted(_) => None,
        Access::Denied(problem) => Some(problem.clone()),
        // The token was there when the target was planned, and has been emptied since.
        Access::NoToken => {
            let secret = target.secrets.token.as_deref().unwrap_or_default();
            goal.spec().map(|_| Problem::stalled(TOKEN_MISSING, missing_token_message(secret)))
        }
    }
}

/// Whether the connection holds addresses of a proxy, which may change.
pub fn uses_proxy_by_address(access: &Access) -> bool {
    let Access::Granted(connection) = access else { return false };
    let routes = connection.workload_identity().map(|it| &it.route).into_iter().chain([&connection.route]);
    routes.filter_map(Route::proxy).any(|proxy| !proxy.addresses.is_empty())
}

pub fn server_not_allowed(organization: &Organization) -> Problem {
    let message = format!("{organization} is not within the admin's serverURLs, so the token is not sent there");
    Problem::stalled(SERVER_NOT_ALLOWED, message)
}

fn check_server(organization: &Organization, policy: &PolicyState, precedent: Precedent) -> Result<(), Problem> {
    match policy.check_server(organization.url()) {
        ServerVerdict::Allowed => Ok(()),
        ServerVerdict::Uncertain { .. } if precedent.last.is_some_and(|last| last.organization == *organization) => {
            Ok(())
        }
        ServerVerdict::Uncertain { .. } if !precedent.was_used => {
            let message = format!("the admin's serverURLs cannot be read, so no token is sent to {organization} yet");
            Err(Problem::stalled(SERVER_NOT_ALLOWED, message))
        }
        ServerVerdict::Uncertain { is_allowed_by_default: true } => Ok(()),
        ServerVerdict::Uncertain { .. } | ServerVerdict::Refused => Err(server_not_allowed(organization)),
    }
}

/// A team must not steer the operator to an address of its choice. Returns the addresses to use; none means that the
/// admin trusts the name itself.
async fn admit(proxy: &Endpoint, policy: &PolicyState, last: Option<&Proxy>) -> Result<Vec<SocketAddr>, Problem> {
    let (host, port, refusal) = (proxy.host(), proxy.port(), || proxy.not_allowed());
    let Some(policy) = policy.valid() else { return last.map(|last| last.addresses.clone()).ok_or_else(refusal) };
    if policy.has_platform_host(host, port) {
        return Ok(Vec::new());
    }
    let mut addresses = match (look_up(proxy).await, last) {
        (Some(found), _) => found,
        (_, Some(last)) => last.addresses.clone(),
        (_, None) => return Err(Problem::transient("ProxyNotResolved", format!("the proxy {host} has no address"))),
    };
    addresses.retain(|address| policy.has_platform_address(*address));
    addresses.sort();
    if addresses.is_empty() { Err(refusal()) } else { Ok(addresses) }
}

fn invalid(message: impl ToString) -> Problem {
    Problem::stalled(INVALID_CONNECTION, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::controllers::cdtarget::testing::federated;

    fn policy(platform: &str) -> PolicyState {
        PolicyState::parse(&[("platformEgress".to_owned(), platform.to_owned())].into())
    }

    async fn via(values: &[(&str, &str)], platform: &str) -> Result<Via, Problem> {
        let credentials = Credentials { proxy: values.iter().copied().collect(), ..Credentials::default() };
        credentials.via(&Url::parse("https://dev.azure.com/example").unwrap(), &policy(platform), None).await
    }

    #[tokio::test]
    async fn a_server_in_no_proxy_is_called_directly_and_its_proxy_needs_no_leave() {
        for list in ["*", "example.test;dev.azure.com", r"dev\.azure\.com", "*.azure.com"] {
            assert!(
                via(&[("https_proxy", "192.0.2.1:3128"), ("NO_PROXY", list)], "").await == Ok(Via::Direct),
                "{list}"
            );
        }
        assert!(via(&[("HTTP_PROXY", " ")], "").await == Ok(Via::OwnSettings));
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
            assert_eq!(via(&[("HTTPS_PROXY", url)], platform).await.is_ok(), allowed, "{url} {platform}");
        }
    }

    #[test]
    fn a_broken_list_of_servers_does_not_fall_back_on_the_default_for_a_new_pool() {
        let policy = PolicyState::parse(&[("serverURLs".into(), "https://dev.azure.com/ours tfs".into())].into());
        let organization = Organization::parse("https://dev.azure.com/theirs").unwrap();
        for was_used in [false, true] {
            assert_eq!(check_server(&organization, &policy, Precedent { last: None, was_used }).is_ok(), was_used);
        }
    }

    #[tokio::test]
    async fn under_keda_only_the_admins_authorities_vouch_for_entra() {
        let credentials = Credentials { authorities: Authorities::new(vec![vec![1]]).into(), ..Credentials::default() };
        for (scaler, is_the_admins, is_trusted) in
            [("Builtin", false, true), ("Keda", false, false), ("Keda", true, true)]
        {
            let mut web = federated(json!({"scaler": scaler}));
            web.inherited.certificates = is_the_admins.then(|| Key::new("paddock", "ca"));
            let credential = credentials.credential(&web, &policy(""), Precedent::default()).await;
            let Ok(Some(Credential::WorkloadIdentity(identity))) = credential else { panic!("no identity") };
            assert_eq!(Arc::ptr_eq(&identity.route.authorities, &credentials.authorities), is_trusted, "{scaler}");
        }
    }
}
