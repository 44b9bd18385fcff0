//! Serves the HTTP and CONNECT listeners. One connection can carry requests for several hosts, so each request is
//! checked.

use std::pin::pin;
use std::sync::Arc;

use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::upgrade::{self, OnUpgrade};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;

use super::dial::{Route, check_name, dial_through};
use super::forward::{BUFFER, Failure, Upstream};
use super::refusal::Refusal;
use super::relay::relay;
use super::request::{HTTP_PORT, destination};
use super::tunnel;
use super::visit::Visit;
use super::wire::Wire;
use crate::fence::Host;

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// The state of one client's series of requests.
struct Exchange<'a> {
    visit: &'a Visit,
    upstream: Mutex<Option<Upstream>>,
    sequel: Mutex<Option<(OnUpgrade, Sequel)>>,
}

/// What the connection becomes after its last request.
enum Sequel {
    Tunnel(Wire, Route),
    /// A tunnel to port 80 carries HTTP, whose requests are checked like any others.
    MoreRequests,
    WebSocket(OnUpgrade, Upstream),
}

pub async fn serve(visit: &Visit, mut client: Wire) {
    loop {
        let Some((upgraded, sequel)) = Box::pin(serve_requests(visit, client)).await else { return };
        match sequel {
            Sequel::MoreRequests => client = upgraded,
            Sequel::Tunnel(server, route) => return Box::pin(tunnel::serve(visit, upgraded, server, route)).await,
            Sequel::WebSocket(server, upstream) => {
                let Some(server) = Wire::after_upgrade(server).await else { return };
                return Box::pin(relay(&Arc::clone(&upstream.passage), upgraded, server)).await;
            }
        }
    }
}

async fn serve_requests(visit: &Visit, client: Wire) -> Option<(Wire, Sequel)> {
    let exchange = Exchange { visit, upstream: Mutex::default(), sequel: Mutex::default() };
    let mut builder = Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(visit.shared.settings.limits.hello_timeout)
        .max_buf_size(BUFFER);
    builder.half_close(true).preserve_header_case(true).title_case_headers(true).auto_date_header(false);
    let service = service_fn(|request| exchange.answer(request));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(client), service).with_upgrades());
    let mut is_draining = visit.shared.is_draining.subscribe();
    let drain = async {
        drop(is_draining.wait_for(|is_draining| *is_draining).await);
        // On shutdown, hyper at once closes a connection on which it has read no request, and clients do not retry
        // their first request.
        tokio::time::sleep(visit.shared.settings.limits.hello_timeout).await;
    };
    let serve = async {
        tokio::select! {
            outcome = &mut connection => return outcome,
            () = drain => connection.as_mut().graceful_shutdown(),
        }
        connection.await
    };
    let outcome = tokio::select! {
        outcome = serve => outcome,
        () = visit.until_over() => return None,
    };
    if let Some(error) = outcome.err().filter(hyper::Error::is_parse) {
        let cause =
            if error.is_parse_too_large() { "its headers are past the limit of 64 KiB" } else { "it is not HTTP/1" };
        visit.refuse(None, visit.door.service_port(), &Refusal::Malformed(cause));
    }
    let (upgrade, sequel) = exchange.sequel.lock().take()?;
    Some((Wire::after_upgrade(upgrade).await?, sequel))
}

impl Exchange<'_> {
    /// An error closes the connection without an answer.
    async fn answer(&self, request: Request<Incoming>) -> Result<Reply, &'static str> {
        let (host, port) = match destination(&request) {
            Ok(destination) => destination,
            Err(refusal) => {
                self.visit.refuse(None, request.uri().port_u16().unwrap_or(HTTP_PORT), &refusal);
                return Ok(explain("this request", &refusal));
            }
        };
        let outcome = match request.method() == Method::CONNECT {
            true => self.connect(request, &host, port).await.map_err(Failure::Refused),
            false => self.forward(request, &host, port).await,
        };
        match outcome {
            Ok(reply) => Ok(reply),
            Err(Failure::HungUp) => Err("the server hung up"),
            Err(Failure::Refused(refusal)) => {
                self.visit.refuse(Some(&host), port, &refusal);
                Ok(explain(&format!("{host}:{port}"), &refusal))
            }
        }
    }

    async fn connect(&self, request: Request<Incoming>, host: &Host, port: u16) -> Result<Reply, Refusal> {
        let sequel = match port {
            HTTP_PORT => check_name(self.visit, host, port).map(|()| Sequel::MoreRequests)?,
            _ => dial_through(self.visit, host, port).await.map(|(server, route)| Sequel::Tunnel(server, route))?,
        };
        *self.sequel.lock() = Some((upgrade::on(request), sequel));
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn forward(&self, mut request: Request<Incoming>, host: &Host, port: u16) -> Result<Reply, Failure> {
        let mut kept = self.upstream.lock().take();
        if let Some(upstream) = &mut kept
            && !upstream.can_serve(host, port).await
        {
            kept = None;
        }
        let mut upstream = match kept {
            Some(upstream) => upstream,
            None => Upstream::open(self.visit, host, port).await.map_err(Failure::Refused)?,
        };
        let upgrade = upgrade::on(&mut request);
        let mut response = upstream.send(request).await?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => {
                *self.sequel.lock() = Some((upgrade, Sequel::WebSocket(upgrade::on(&mut response), upstream)));
            }
            _ => *self.upstream.lock() = Some(upstream),
        }
        Ok(response.map(Either::Left))
    }
}

/// When a CONNECT is refused, clients show at most the reason phrase. So the explanation goes there as well as in the
/// body.
fn explain(what: &str, refusal: &Refusal) -> Reply {
    let verb = if matches!(refusal, Refusal::Unreachable(_)) { "cannot reach" } else { "refuses" };
    let text = format!("paddock {verb} {what}: {refusal}");
    let mut reply = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *reply.status_mut() = refusal.status();
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    if let Ok(phrase) = ReasonPhrase::try_from(text) {
        reply.extensions_mut().insert(phrase);
    }
    reply
}
