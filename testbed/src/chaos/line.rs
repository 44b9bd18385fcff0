//! HTTP proxies in front of the API server, called lines. Each replica has a faulty line, which injects faults. All
//! other clients share a patient line, which retries until the API server answers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use fastrand::Rng;
use futures::stream;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::invariants::Leaders;
use super::workload::APP;
use super::workload::POLICY_NAME;
use super::{Journal, TICK, lock, text};
use crate::ControlPlane;

pub const EXPIRED: &str = "watches answered with 410";
pub const FORBIDDEN: &str = "requests answered with 403";
pub const THROTTLED: &str = "requests answered with 429";
pub const FAILED: &str = "requests answered with 500";
pub const DELAYED: &str = "requests and events delayed";
pub const SILENCED: &str = "connections hung";

/// The faults that are currently active on the replicas' proxies.
#[derive(Clone, Copy, Default)]
pub struct Weather {
    pub throttles: bool,
    pub fails: bool,
    pub delays: bool,
    pub silence: Option<Silence>,
    /// This replica receives no more watch events for targets or for the admin's policy.
    pub blinded: Option<usize>,
    /// New watches wait before they reach the API server.
    pub holds_watches: bool,
    /// The API server cannot be reached, and the proxy answers Lease requests itself. So the leader survives the
    /// restore, as it would with Leases that are too long for a test.
    pub is_restoring: bool,
    /// Each increment breaks the watches that are open.
    pub cuts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Silence {
    /// Dead connections are reset when the fault ends.
    ThenReset,
    /// Every watch dies, and all stay open and dead, so the operator has to find out by itself.
    ForGood,
}

/// A proxy on loopback, until it is dropped.
pub struct Line {
    pub url: String,
    _server: JoinSet<()>,
}

struct Call {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
}

impl Line {
    async fn serve<F>(answer: impl Fn(Call) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            answer(Call { method, uri, headers, body })
        };
        let listener = axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
        let routes = Router::new().fallback(handler);
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, routes).await.expect("it runs until it is dropped") });
        Self { url, _server: server }
    }

    /// Holds each request until the API server is back, so that only the operator has to cope with faults.
    pub async fn patient(upstream: Upstream) -> Self {
        Self::serve(move |call| upstream.clone().insist(call)).await
    }

    pub async fn faulty(network: Arc<Network>, replica: usize) -> Self {
        Self::serve(move |call| network.clone().carry(replica, call)).await
    }

    pub fn kubeconfig(&self) -> String {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "line",
            "clusters": [{"name": "line", "cluster": {"server": self.url}}],
            "users": [{"name": "line", "user": {}}],
            "contexts": [{"name": "line", "context": {"cluster": "line", "user": "line"}}],
        });
        config.to_string()
    }
}

/// The API server, as one user.
#[derive(Clone)]
pub struct Upstream {
    http: reqwest::Client,
    server: String,
    token: String,
}

impl Upstream {
    pub fn new(plane: &ControlPlane, token: &str) -> reqwest::Result<Self> {
        let ca = reqwest::Certificate::from_pem(plane.ca_pem.as_bytes())?;
        let http = reqwest::Client::builder().tls_certs_only([ca]).no_proxy().build()?;
        Ok(Self { http, server: plane.server.clone(), token: token.to_owned() })
    }

    async fn send(&self, call: &Call) -> reqwest::Result<reqwest::Response> {
        let mut request = self.http.request(call.method.clone(), format!("{}{}", self.server, call.uri));
        for name in [header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT] {
            if let Some(value) = call.headers.get(&name) {
                request = request.header(name, value);
            }
        }
        request.bearer_auth(&self.token).body(call.body.clone()).send().await
    }

    async fn insist(self, call: Call) -> Response {
        let mut is_repeat = false;
        loop {
            match self.send(&call).await {
                // The first try bound the pod, and its reply was lost.
                Ok(reply) if is_repeat && reply.status() == 409 && call.uri.path().ends_with("/binding") => {
                    return Json(json!({})).into_response();
                }
                Ok(reply) if !matches!(reply.status().as_u16(), 429 | 503 | 504) => {
                    let head = head_of(&reply);
                    let chunks = stream::unfold(reply, |mut reply| async {
                        Some((anyhow::Ok(reply.chunk().await.ok()??), reply))
                    });
                    return (head, Body::from_stream(chunks)).into_response();
                }
                _ => is_repeat = true,
            }
            tokio::time::sleep(10 * TICK).await;
        }
    }
}

pub const CDTARGET_LEASE: &str = "paddock";
const MYAPP_LEASE: &str = "paddock-myapp";

/// The state that the replicas' proxies share.
pub struct Network {
    pub upstream: Upstream,
    pub weather: watch::Sender<Weather>,
    /// By the name of each Lease.
    pub leaders: Mutex<BTreeMap<String, Leaders>>,
    /// The last version of each Lease that passed through a proxy, by name.
    pub leases: Mutex<BTreeMap<String, Bytes>>,
    pub random: Mutex<Rng>,
    pub journal: Journal,
}

impl Network {
    fn one_in(&self, count: u32) -> bool {
        lock(&self.random).u32(..count) == 0
    }

    async fn carry(self: Arc<Self>, replica: usize, call: Call) -> Response {
        self.admit_write(replica, &call);
        let weather = *self.weather.borrow();
        let is_watch = call.uri.query().is_some_and(|query| query.contains("watch=true"));
        if weather.is_restoring {
            return if is_lease(&call) { self.keep_lease(call) } else { broken() };
        }
        let _ = self.weather.subscribe().wait_for(|now| !is_watch || !now.holds_watches).await;
        if weather.throttles && self.one_in(3) {
            self.journal.count(THROTTLED);
            return refusal(StatusCode::TOO_MANY_REQUESTS);
        }
        self.delay().await;
        let fails = weather.fails && self.one_in(3);
        // A leader that lost its Lease would restart, and never have to notice its dead watches.
        let spares = |silence: &Silence| *silence == Silence::ForGood && is_lease(&call);
        let silence = weather.silence.filter(|silence| !spares(silence) && self.one_in(8));
        if !fails && silence.is_none() {
            return self.clone().forward(replica, &call, is_watch).await.unwrap_or_else(|_| broken());
        }
        // Half of them take effect all the same.
        if self.one_in(2) {
            let _ = self.clone().forward(replica, &call, is_watch).await;
        }
        if let Some(silence) = silence {
            self.stay_silent(silence).await;
            return broken();
        }
        self.journal.count(FAILED);
        refusal(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn keep_lease(&self, call: Call) -> Response {
        let (name, mut leases) = (call.uri.path().rsplit('/').next().unwrap_or_default(), lock(&self.leases));
        let Some(lease) = leases.get_mut(name) else { return broken() };
        if call.method == Method::PUT {
            let holder = |lease: &Bytes| {
                serde_json::from_slice::<Value>(lease).ok().map(|it| it["spec"]["holderIdentity"].clone())
            };
            if holder(&call.body) != holder(lease) {
                return broken();
            }
            lease.clone_from(&call.body);
        }
        ([(header::CONTENT_TYPE, "application/json")], lease.clone()).into_response()
    }

    /// Checks a write when the replica sends it, whether or not it succeeds.
    fn admit_write(&self, replica: usize, call: &Call) {
        if call.method == Method::GET || is_lease(call) {
            return;
        }
        let body: Value = serde_json::from_slice(&call.body).unwrap_or_default();
        let write = format!("{} {} {}", call.method, call.uri.path(), super::name(&body));
        self.journal.note(format!("replica {replica}: {write}"));
        let judged = lock(&self.leaders).entry(lease_for(call, &body).into()).or_default().judge(replica, write);
        match judged {
            Ok(kind) => self.journal.count(kind),
            Err(broken) => self.journal.fail(broken.to_string()),
        }
    }

    async fn forward(self: Arc<Self>, replica: usize, call: &Call, is_watch: bool) -> reqwest::Result<Response> {
        let cuts = self.weather.borrow().cuts;
        let reply = self.upstream.send(call).await?;
        let (head, status) = (head_of(&reply), reply.status());
        if status == StatusCode::FORBIDDEN {
            self.journal.count(FORBIDDEN);
        }
        if is_watch && status.is_success() {
            return Ok((head, self.events(reply, cuts, is_of_wishes(call).then_some(replica))).into_response());
        }
        let body = reply.bytes().await?;
        if is_lease(call) && call.method != Method::GET && status.is_success() {
            let lease: Value = serde_json::from_slice(&body).unwrap_or_default();
            let version = text(&lease["metadata"]["resourceVersion"]).parse().expect("a version is a number");
            let name = super::name(&lease);
            lock(&self.leases).insert(name.into(), body.clone());
            if lock(&self.leaders).entry(name.into()).or_default().claim(replica, version) {
                self.journal.note(format!("replica {replica} holds the Lease {name}"));
                self.journal.count("terms of leadership");
            }
        }
        Ok((head, body).into_response())
    }

    fn events(self: Arc<Self>, reply: reqwest::Response, cuts: u64, can_blind: Option<usize>) -> Body {
        let is_frail = self.one_in(2);
        Body::from_stream(stream::try_unfold((self, reply), move |(network, mut reply)| async move {
            let mut weather = network.weather.subscribe();
            let strikes =
                |now: &Weather| now.cuts != cuts || now.silence.is_some_and(|it| is_frail || it == Silence::ForGood);
            let struck = async { weather.wait_for(strikes).await.ok().and_then(|now| now.silence) };
            let chunk = tokio::select! {
                biased;
                silence = struck => {
                    if let Some(silence) = silence {
                        network.stay_silent(silence).await;
                    }
                    anyhow::bail!("the connection is reset");
                }
                chunk = reply.chunk() => chunk?,
            };
            if chunk.as_ref().is_some_and(|chunk| String::from_utf8_lossy(chunk).contains(r#""code":410"#)) {
                network.journal.count(EXPIRED);
            }
            network.delay().await;
            weather.wait_for(|now| now.blinded.is_none() || now.blinded != can_blind).await?;
            Ok(chunk.map(|chunk| (chunk, (network, reply))))
        }))
    }

    async fn delay(&self) {
        if self.weather.borrow().delays && self.one_in(2) {
            self.journal.count(DELAYED);
            let pause = Duration::from_millis(lock(&self.random).u64(20..600));
            tokio::time::sleep(pause).await;
        }
    }

    async fn stay_silent(&self, silence: Silence) {
        self.journal.count(SILENCED);
        let _ = self.weather.subscribe().wait_for(|now| now.silence.is_none() && silence == Silence::ThenReset).await;
    }
}

/// The Lease that the sender of a write must hold. The names of the MyApp's pods and Events start with its own.
fn lease_for(call: &Call, body: &Value) -> &'static str {
    let in_path = call.uri.path().split('/');
    let mut names = in_path.chain([super::name(body), text(&body["metadata"]["generateName"])]);
    if names.any(|name| name.split(['-', '.']).next() == Some(APP)) { MYAPP_LEASE } else { CDTARGET_LEASE }
}

fn is_lease(call: &Call) -> bool {
    call.uri.path().starts_with("/apis/coordination.k8s.io/")
}

fn is_of_wishes(call: &Call) -> bool {
    call.uri.path().ends_with("/cdtargets") || call.uri.query().is_some_and(|query| query.contains(POLICY_NAME))
}

fn head_of(reply: &reqwest::Response) -> Response<()> {
    let mut head = Response::new(());
    *head.status_mut() = reply.status();
    head.headers_mut().extend(reply.headers().get(header::CONTENT_TYPE).map(|it| (header::CONTENT_TYPE, it.clone())));
    head
}

fn refusal(code: StatusCode) -> Response {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "message": "injected fault",
    });
    (code, [(header::RETRY_AFTER, "1")], Json(status)).into_response()
}

/// A body that fails at once makes the server drop the connection.
fn broken() -> Response {
    Body::from_stream(stream::iter([Err::<Bytes, _>("the connection is reset")])).into_response()
}
