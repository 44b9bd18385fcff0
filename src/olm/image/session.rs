//! Sends requests to one repository, and logs in whenever the registry asks for it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use oci_spec::distribution::Reference;
use parking_lot::Mutex;
use reqwest::{Certificate, Client, Method, RequestBuilder, Response, StatusCode, header::WWW_AUTHENTICATE};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{
    credentials::{Login, Secret},
    reply::{self, Failure, MAX_DOCUMENT},
};

const THIS_MACHINE: [&str; 2] = ["localhost", "127.0.0.1"];
/// Azure Container Registry also takes an identity token as the password of this user.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Clone, Debug, Default)]
pub struct Transport {
    pub plain_http: bool,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub struct Session {
    client: Client,
    /// The URL below which the repository's blobs and manifests are.
    base: Url,
    scope: String,
    pub login: Option<Login>,
    authorization: Mutex<Option<Authorization>>,
}

#[derive(Clone)]
enum Authorization {
    Basic { user: String, password: String },
    Bearer(String),
}

impl Authorization {
    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::Basic { user, password } => request.basic_auth(user, Some(password)),
            Self::Bearer(token) => request.bearer_auth(token),
        }
    }
}

/// Where a registry sends its clients for a token.
struct TokenServer {
    realm: Url,
    /// The `service` and each `scope`.
    parameters: Vec<(&'static str, String)>,
}

impl Session {
    pub fn new(image: &Reference, access: Access, login: Option<Login>, transport: &Transport) -> Result<Self> {
        let scheme = if transport.plain_http { "http" } else { "https" };
        let base = Url::parse(&format!("{scheme}://{}/v2/{}/", image.resolve_registry(), image.repository()))?;
        crate::tls::install_provider();
        let mut builder = Client::builder()
            .user_agent(concat!("paddock-bundle/", env!("CARGO_PKG_VERSION")))
            .https_only(!transport.plain_http)
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(300));
        if THIS_MACHINE.contains(&base.host_str().unwrap_or_default()) {
            builder = builder.no_proxy();
        }
        if let Some(path) = &transport.ca_file {
            let certificates = Certificate::from_pem_bundle(crate::yaml::read_text(path)?.as_bytes()).ok();
            let certificates = certificates.filter(|certificates| !certificates.is_empty());
            builder = builder
                .tls_certs_merge(certificates.with_context(|| format!("{} holds no PEM certificate", path.display()))?);
        }
        let actions = match access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        Ok(Self {
            client: builder.build().context("cannot set up TLS; are CA certificates installed?")?,
            base,
            scope: format!("repository:{}:{actions}", image.repository()),
            login,
            authorization: Mutex::new(None),
        })
    }

    /// The URL of a path in the repository, such as `manifests/v1`.
    pub fn url(&self, path: &str) -> Result<Url> {
        Ok(self.base.join(path)?)
    }

    /// Sends the request that `complete` fills in. After a 401, it logs in again and retries once.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        // An upload may be sent on to a storage service, which must not see the login.
        let is_registry = |url: &Url| url.origin() == self.base.origin();
        let request = || {
            let request = complete(self.client.request(method.clone(), url.clone()));
            match self.authorization.lock().as_ref().filter(|_| is_registry(url)) {
                Some(authorization) => authorization.sign(request),
                None => request,
            }
        };
        let reply = request().send().await?;
        if reply.status() != StatusCode::UNAUTHORIZED || !is_registry(reply.url()) {
            return Ok(reply);
        }
        let Some(authorization) = self.answer_challenge(&reply).await? else { return Ok(reply) };
        *self.authorization.lock() = Some(authorization);
        Ok(request().send().await?)
    }

    async fn answer_challenge(&self, reply: &Response) -> Result<Option<Authorization>, Failure> {
        let secret = self.login.as_ref().map(|login| &login.secret);
        if let Some(Secret::RegistryToken(token)) = secret {
            return Ok(Some(Authorization::Bearer(token.clone())));
        }
        let Some(server) = self.token_server(reply)? else { return Ok(self.basic()) };
        let mut reply = None;
        if let Some(Secret::IdentityToken(token)) = secret {
            reply = Some(self.refresh(&server, token).send().await?);
        }
        // A token server without OAuth 2 support answers 404 or 405.
        let reply = match reply.filter(|reply| ![404, 405].contains(&reply.status().as_u16())) {
            Some(reply) => reply,
            None => {
                let request = self.client.get(server.realm).query(&server.parameters);
                self.basic().iter().fold(request, |request, basic| basic.sign(request)).send().await?
            }
        };
        let body = reply::body(reply::successful(reply).await?, MAX_DOCUMENT, &ProgressBar::hidden()).await?;
        let grant: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token =
            ["access_token", "token"].into_iter().filter_map(|key| grant[key].as_str()).find(|it| !it.is_empty());
        Ok(Some(Authorization::Bearer(token.context("the registry's token server gives no token")?.to_owned())))
    }

    fn basic(&self) -> Option<Authorization> {
        let (user, password) = match &self.login.as_ref()?.secret {
            Secret::Password { user, password } => (user.as_str(), password),
            Secret::IdentityToken(token) => (TOKEN_USER, token),
            Secret::RegistryToken(_) => return None,
        };
        Some(Authorization::Basic { user: user.to_owned(), password: password.clone() })
    }

    fn refresh(&self, server: &TokenServer, token: &str) -> RequestBuilder {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "paddock-bundle")]);
        form.extend_pairs(&server.parameters);
        let request = self.client.post(server.realm.clone());
        request.header("content-type", "application/x-www-form-urlencoded").body(form.finish())
    }

    /// The token server of a reply's `Bearer` challenge, if it has one.
    fn token_server(&self, reply: &Response) -> Result<Option<TokenServer>> {
        let headers = reply.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges = headers.flat_map(|header| http_auth::ChallengeParser::new(header).map_while(Result::ok));
        let Some(bearer) = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(None);
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let realm = realm.context("the registry asks for a token, and names no token server")?;
        if realm.scheme() != "https" && self.base.scheme() == "https" {
            return Err(anyhow!("the registry's token server has no TLS, so no login is sent to it"));
        }
        let mut parameters = vec![("scope", self.scope.clone())];
        parameters.extend(parameter("scope").filter(|scope| *scope != self.scope).map(|scope| ("scope", scope)));
        parameters.extend(parameter("service").map(|service| ("service", service)));
        Ok(Some(TokenServer { realm, parameters }))
    }
}
