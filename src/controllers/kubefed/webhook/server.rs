//! `kubefed-webhook`: serves the hooks over TLS. It makes no requests to the API server, so it needs no permissions.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::admission::Hook;
use super::certificate;
use crate::controllers::settings::Settings;
use crate::runtime::Context;

/// An update carries two objects, each as large as the API server accepts.
const LARGEST_REVIEW: usize = 7 << 20;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

pub async fn run(context: Context, settings: Arc<Settings>) -> anyhow::Result<()> {
    let folder = settings.webhook_cert_dir.clone();
    let last_good = Mutex::new(read_certificate(&folder).context("--webhook-cert-dir")?);
    let tls = rustls::ServerConfig::builder_with_provider(crate::tls::provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(Mounted { folder, last_good }));
    let tcp = TcpListener::bind(settings.webhook_address.as_slice()).await;
    let tcp = tcp.context("cannot listen; give --webhook-bind-address another address")?;

    let routes = Hook::VALIDATING.into_iter().chain(Hook::MUTATING).fold(Router::new(), |routes, hook| {
        let answer = move |Json(review): Json<Value>| async move {
            match review["request"]["uid"].is_string() {
                true => Ok(Json(hook.review(&review["request"]))),
                false => Err((StatusCode::BAD_REQUEST, "the body is not an AdmissionReview with a request")),
            }
        };
        routes.route(hook.path(), post(answer))
    });
    context.mark_ready();
    let listener = TlsListener { tcp, acceptor: Arc::new(tls).into(), handshakes: JoinSet::new() };
    Ok(axum::serve(listener, routes.layer(DefaultBodyLimit::max(LARGEST_REVIEW))).await?)
}

fn read_certificate(folder: &Path) -> anyhow::Result<Arc<CertifiedKey>> {
    let read =
        |name| std::fs::read(folder.join(name)).with_context(|| format!("cannot read {}", folder.join(name).display()));
    Ok(Arc::new(certificate::key_pair(&read("tls.crt")?, &read("tls.key")?)?))
}

/// The certificate in the Secret's volume. It is read for each new connection, so a renewal needs no restart.
#[derive(Debug)]
struct Mounted {
    folder: PathBuf,
    last_good: Mutex<Arc<CertifiedKey>>,
}

impl ResolvesServerCert for Mounted {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        match read_certificate(&self.folder) {
            Ok(current) => *self.last_good.lock() = current,
            Err(error) => tracing::warn!("serving the previous certificate: {error:#}"),
        }
        Some(self.last_good.lock().clone())
    }
}

/// Runs TLS handshakes concurrently with accepting connections, so that a stalled client does not block others.
struct TlsListener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            tokio::select! {
                (stream, peer) = axum::serve::Listener::accept(&mut self.tcp) => {
                    let handshake = tokio::time::timeout(HANDSHAKE_PATIENCE, self.acceptor.accept(stream));
                    self.handshakes.spawn(async move { Some((handshake.await.ok()?.ok()?, peer)) });
                }
                Some(finished) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = finished {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.tcp.local_addr()
    }
}
