//! An admission webhook on loopback, as a company's policy engine would run one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::{Json, Router};
use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::{ControlPlane, eventually};

/// The name of a PodTemplate that is created only as a dry run, to check that the API server calls the webhook.
const PROBE: &str = "webhook-probe";

/// What the webhook says to a request.
pub enum Verdict {
    /// With the operations of a JSON patch.
    Allow(Vec<Value>),
    Deny(&'static str),
}

/// Once this is dropped, the API server ignores the webhook.
pub struct Webhook {
    _server: JoinSet<()>,
}

impl Webhook {
    /// Passes to `judge` the `AdmissionRequest` of each create and update of `resource` in `namespace`.
    pub async fn start(
        plane: &ControlPlane,
        namespace: &str,
        resource: &str,
        judge: impl Fn(&Value) -> Verdict + Clone + Send + Sync + 'static,
    ) -> Self {
        let (listener, is_called) = (Tls::bind(plane).await, Arc::new(AtomicBool::new(false)));
        let (url, note_call) = (format!("https://{}/", listener.tcp.local_addr().unwrap()), is_called.clone());
        let is_alive = Arc::new(());
        let alive = Arc::downgrade(&is_alive);
        let answer = move |Json(review): Json<Value>| async move {
            note_call.store(true, Ordering::Relaxed);
            let request = &review["request"];
            // An open connection outlasts the server's task.
            let is_judged = request["name"] != PROBE && alive.strong_count() > 0;
            let mut response = match if is_judged { judge(request) } else { Verdict::Allow(Vec::new()) } {
                Verdict::Allow(patch) if patch.is_empty() => json!({"allowed": true}),
                Verdict::Allow(patch) => {
                    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string())})
                }
                Verdict::Deny(message) => json!({"allowed": false, "status": {"code": 403, "message": message}}),
            };
            response["uid"] = request["uid"].clone();
            Json(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
        };
        let mut server = JoinSet::new();
        server.spawn(async move {
            let _is_alive = is_alive;
            axum::serve(listener, Router::new().fallback(answer)).await.expect("it runs until it is dropped");
        });

        let rule = json!({
            "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource, "podtemplates"],
        });
        let webhook = json!({
            "name": "test.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&plane.ca_pem)}, "rules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}, "timeoutSeconds": 30,
        });
        let (api, name) = (plane.admin(), format!("{namespace}-{:x}", fastrand::u32(..)));
        let (version, kind) = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");
        api.create(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "webhooks": [webhook]}))
            .await;
        let path = crate::Api::path("v1/PodTemplate", namespace, "") + "?dryRun=All";
        let probe = json!({"metadata": {"name": PROBE}});
        eventually("the webhook to be called", async || {
            let outcome = api.call(reqwest::Method::POST, &path, Some(("application/json", &probe))).await;
            is_called.load(Ordering::Relaxed).then_some(()).ok_or_else(|| format!("{outcome:?}"))
        })
        .await;
        Self { _server: server }
    }
}

/// A TLS listener that presents the API server's own certificate, which is valid for loopback.
struct Tls {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
}

impl Tls {
    async fn bind(plane: &ControlPlane) -> Self {
        crate::install_tls_provider();
        let certificate = CertificateDer::from_pem_file(plane.scratch.path("server.crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(plane.scratch.path("server.key")).unwrap();
        let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
        let config =
            rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![certificate], key);
        Self { tcp: TcpListener::bind("127.0.0.1:0").await.unwrap(), acceptor: Arc::new(config.unwrap()).into() }
    }
}

impl axum::serve::Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            if let Ok((socket, peer)) = self.tcp.accept().await
                && let Ok(stream) = self.acceptor.accept(socket).await
            {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
