//! A web server that serves one folder under many names, with a certificate authority of its own.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::serve::Listener;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::Scratch;

pub struct Web {
    /// It starts with the file `hello`.
    pub root: PathBuf,
    pub ca_file: PathBuf,
    requests: Arc<Mutex<Vec<String>>>,
    acceptor: TlsAcceptor,
    tasks: JoinSet<()>,
    _scratch: Scratch,
}

struct TlsListener(TcpListener, TlsAcceptor);

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        loop {
            if let Ok(stream) = self.1.accept(Listener::accept(&mut self.0).await.0).await {
                return (stream, ());
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Web {
    pub fn new(names: &[&str]) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        authority.distinguished_name.push(DnType::CommonName, "testbed web");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (key, mut server) = (
            KeyPair::generate().unwrap(),
            CertificateParams::new(Vec::from_iter(names.iter().map(ToString::to_string))).unwrap(),
        );
        server.use_authority_key_identifier_extension = true;
        let chain = vec![server.signed_by(&key, &authority).unwrap().der().clone()];
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        let builder = ServerConfig::builder_with_provider(crate::tls_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = builder.with_no_client_auth().with_single_cert(chain, key).unwrap();
        let scratch = Scratch::default();
        std::fs::create_dir(scratch.path("root")).unwrap();
        scratch.write("root/hello", "hello from the web\n");
        Self {
            root: scratch.path("root"),
            ca_file: scratch.write("ca.pem", authority.pem()),
            requests: Arc::default(),
            acceptor: Arc::new(config).into(),
            tasks: JoinSet::new(),
            _scratch: scratch,
        }
    }

    pub fn serve_tls(&mut self, listener: TcpListener) {
        self.serve(TlsListener(listener, self.acceptor.clone()));
    }

    pub fn serve(&mut self, listener: impl Listener<Addr: std::fmt::Debug>) {
        let (root, requests) = (self.root.clone(), self.requests.clone());
        let answer = async move |request: Request| {
            let headers: Vec<_> =
                request.headers().iter().map(|(name, value)| format!("{name}={}", value.to_str().unwrap())).collect();
            requests.lock().unwrap().push(format!("{} {} {}", request.method(), request.uri(), headers.join(" ")));
            let path = root.join(request.uri().path().trim_start_matches('/'));
            let (file, kind) =
                if path.is_dir() { (path.join("index.html"), "text/html") } else { (path, "text/plain") };
            let found = std::fs::read(file).map(|content| ([(header::CONTENT_TYPE, kind)], content));
            found.map_err(|_| StatusCode::NOT_FOUND).into_response()
        };
        self.tasks.spawn(async { axum::serve(listener, Router::new().fallback(answer)).await.unwrap() });
    }

    /// Each as `METHOD TARGET NAME=VALUE …`.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
