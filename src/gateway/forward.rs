//! Forwards plain HTTP requests. Each client connection has at most one server connection, which is reused for as long
//! as the client asks for the same host.

use std::sync::Arc;

use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Request, Response, StatusCode, Uri, Version};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;

use super::dial::dial;
use super::passage::{Ending, Passage};
use super::refusal::Refusal;
use super::request::{HTTP_PORT, ask_for_websocket, drop_hop_by_hop, is_websocket};
use super::visit::Visit;
use super::wire::Wire;
use crate::fence::Host;
use crate::runtime::Task;

/// The limit on a message's headers, and on how much of a body is read at once.
pub const BUFFER: usize = 64 << 10;

pub struct Upstream {
    pub passage: Arc<Passage>,
    sender: SendRequest<Incoming>,
    has_answered: bool,
    _connection: Task,
}

pub enum Failure {
    Refused(Refusal),
    /// The server closed a kept-alive connection. The client's connection is closed too, since only the client knows
    /// whether a retry is safe.
    HungUp,
}

impl Upstream {
    pub async fn open(visit: &Visit, host: &Host, port: u16) -> Result<Self, Refusal> {
        let (wire, route) = dial(visit, host, port).await?;
        let passage = Arc::new(Passage::begin(visit, route));
        let wire = TokioIo::new(Wire { traffic: Some(passage.traffic.clone()), ..wire });
        let handshake = Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .max_buf_size(BUFFER)
            .handshake(wire)
            .await;
        let (sender, connection) = handshake.map_err(|_| broke_off())?;
        let supervised = passage.clone();
        let _connection = Task::spawn(async move {
            // After an upgrade the relay takes over, and records how the connection ends.
            match supervised.supervise(connection.with_upgrades()).await {
                Ending::Closed => {}
                ending => supervised.note(ending),
            }
        });
        Ok(Self { passage, sender, has_answered: false, _connection })
    }

    pub async fn can_serve(&mut self, host: &Host, port: u16) -> bool {
        let route = &self.passage.route;
        (&route.host, route.port) == (host, port) && self.passage.is_allowed() && self.sender.ready().await.is_ok()
    }

    pub async fn send(&mut self, mut request: Request<Incoming>) -> Result<Response<Incoming>, Failure> {
        let wants_websocket = is_websocket(request.headers());
        drop_hop_by_hop(request.headers_mut());
        self.address(&mut request).ok_or(Failure::Refused(Refusal::Malformed("its URL cannot be passed on")))?;
        if wants_websocket {
            ask_for_websocket(request.headers_mut());
        }
        let was_kept = std::mem::replace(&mut self.has_answered, true);
        let failure = |_| if was_kept { Failure::HungUp } else { Failure::Refused(broke_off()) };
        let mut response = self.sender.send_request(request).await.map_err(failure)?;
        let (status, has_proxy) = (response.status(), self.passage.route.proxy.is_some());
        if has_proxy && status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(Failure::Refused(Refusal::Unreachable(format!("the company's proxy answered {status}"))));
        }
        let has_switched = status == StatusCode::SWITCHING_PROTOCOLS;
        if has_switched && !(wants_websocket && is_websocket(response.headers())) {
            return Err(Failure::Refused(broke_off()));
        }
        drop_hop_by_hop(response.headers_mut());
        if has_switched {
            ask_for_websocket(response.headers_mut());
        }
        *response.version_mut() = Version::HTTP_11;
        Ok(response)
    }

    /// Addresses the request: the server gets exactly the name that was checked, and a proxy gets the whole URL.
    fn address(&self, request: &mut Request<Incoming>) -> Option<()> {
        let route = &self.passage.route;
        let authority =
            if route.port == HTTP_PORT { route.host.to_string() } else { format!("{}:{}", route.host, route.port) };
        let uri = Uri::builder().path_and_query(request.uri().path_and_query().map_or("/", |path| path.as_str()));
        let uri = if route.proxy.is_some() { uri.scheme("http").authority(authority.as_str()) } else { uri };
        (*request.uri_mut(), *request.version_mut()) = (uri.build().ok()?, Version::HTTP_11);
        let login = route.proxy.as_ref().and_then(|proxy| proxy.authorization.clone());
        request.headers_mut().extend(login.map(|login| (PROXY_AUTHORIZATION, login)));
        request.headers_mut().insert(HOST, HeaderValue::try_from(authority).ok()?);
        Some(())
    }
}

fn broke_off() -> Refusal {
    Refusal::Unreachable("the server gave no HTTP answer".into())
}
