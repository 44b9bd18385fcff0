//! The HTTP transport to a server: its proxy, trusted certificates and connections. It contains no token, so teams can
//! share one.

use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Response, redirect};
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use super::Error;
use super::error::root_cause;

/// A throttled request is held for up to 30 s before it is answered.
pub(super) const TIMEOUT: Duration = Duration::from_secs(45);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// About 10,000 queued jobs.
const LARGEST_REPLY: usize = 32 << 20;
/// The bytes of a reply beyond this size come out of a process-wide budget, which bounds the memory of concurrent large
/// replies.
const SMALL_REPLY: usize = 512 << 10;
static LARGE_REPLIES: Semaphore = Semaphore::const_new(48 << 20);

/// Called with the name and the outcome of each call.
pub type Observer = Arc<dyn Fn(&'static str, &'static str) + Send + Sync>;

/// The proxy and the certificate authorities with which to reach a server.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Route {
    pub via: Via,
    pub authorities: Arc<Authorities>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Via {
    /// Whatever the proxy variables of this process say.
    #[default]
    OwnSettings,
    Direct,
    Proxy(Proxy),
}

/// Certificate files, PEM or DER, trusted beside the system's. They can be large, so they are compared by a digest.
#[derive(Default)]
pub struct Authorities {
    files: Vec<Vec<u8>>,
    digest: [u8; 32],
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Proxy {
    pub url: Url,
    /// The addresses that the proxy's name resolved to. It is not looked up again, so a check of these addresses stays
    /// valid.
    pub addresses: Vec<SocketAddr>,
    pub login: Option<(String, String)>,
}

pub struct Transport {
    pub(super) http: reqwest::Client,
}

/// The bytes of a reply, with their part of the budget.
pub(super) struct Body {
    bytes: Vec<u8>,
    _budget: Vec<SemaphorePermit<'static>>,
}

impl Route {
    pub fn proxy(&self) -> Option<&Proxy> {
        if let Via::Proxy(proxy) = &self.via { Some(proxy) } else { None }
    }
}

impl Authorities {
    pub fn new(files: Vec<Vec<u8>>) -> Self {
        let digest = files.iter().fold(Sha256::new(), |all, file| all.chain_update(Sha256::digest(file)));
        Self { files, digest: digest.finalize().into() }
    }

    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }
}

impl PartialEq for Authorities {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Authorities {}

impl Hash for Authorities {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Transport {
    /// It serves any server whose URL has the same scheme.
    pub fn new(route: &Route, server: &Url) -> Result<Self, Error> {
        let unusable = |error| Error::InvalidRoute(format!("the proxy or CA can't be used: {}", root_cause(&error)));
        Ok(Self { http: http_client(route, server).map_err(unusable)? })
    }
}

impl Body {
    pub async fn read(mut response: Response) -> Result<Self, Error> {
        let (mut bytes, mut budget) = (Vec::new(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(Error::transport)? {
            if bytes.len() + chunk.len() > LARGEST_REPLY {
                return Err(Error::ReplyTooLarge(format!("{} MiB", LARGEST_REPLY >> 20)));
            }
            if bytes.len() + chunk.len() > SMALL_REPLY {
                // Waiting for budget could mean waiting for a stalled server, so fail instead. The next poll tries
                // again.
                let room = LARGE_REPLIES.try_acquire_many(chunk.len() as u32);
                budget.push(room.map_err(|_| Error::Unreachable("too many large replies are under way".into()))?);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Self { bytes, _budget: budget })
    }

    pub fn text(&self) -> &[u8] {
        without_bom(&self.bytes)
    }
}

fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body)
}

fn http_client(route: &Route, server: &Url) -> Result<reqwest::Client, reqwest::Error> {
    crate::tls::install_provider();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("paddock/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(TIMEOUT);
    if server.scheme() != "https" && route.proxy().is_none() {
        // Loading the system's certificates fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    for file in &route.authorities.files {
        // DER opens with a SEQUENCE of two length bytes; text without a PEM block adds nothing.
        builder = builder.tls_certs_merge(match file.as_slice() {
            [0x30, 0x82, ..] => vec![reqwest::Certificate::from_der(file)?],
            text => reqwest::Certificate::from_pem_bundle(without_bom(text))?,
        });
    }
    if route.via == Via::Direct {
        builder = builder.no_proxy();
    }
    if let Some(Proxy { url, addresses, login }) = route.proxy() {
        let mut proxy = reqwest::Proxy::all(url.clone())?;
        if let Some((user, password)) = login {
            proxy = proxy.basic_auth(user, password);
        }
        builder = builder.proxy(proxy);
        // An empty list would also override DNS.
        if let Some(domain) = url.domain().filter(|_| !addresses.is_empty()) {
            builder = builder.resolve_to_addrs(domain, addresses);
        }
    }
    builder.build()
}
