//! A stand-in for Azure DevOps: an HTTP server for one organization, which hands out jobs on its own clock.
//!
//! It serves the agent-pool REST API under any base path, so it can play Services and Server alike. Agents talk to it
//! through [`Session`], or through the small protocol in `control.rs`; the real agent's protocol is not imitated.

mod control;
mod entra;
mod faults;
mod real;
mod registration;
mod rest;
mod state;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::Result;
use axum::{Router, body::Bytes, extract::Path, routing::post};
use tokio::{net::TcpListener, task::JoinSet};

pub use self::{
    entra::{CLIENT_ID, Entra, FederatedCredential, TENANT_ID},
    faults::{Fault, Refusal},
    real::{RealLogin, RealOrganization},
    registration::Registration,
    state::{Agent, Job, Outcome, Request, Scope, State, Work},
};

const TICK: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Azure {
    state: Shared,
    address: SocketAddr,
    _tasks: Arc<JoinSet<()>>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        // A test that fails while it holds the lock has already said why.
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Azure {
    pub async fn start() -> Result<Self> {
        Self::start_on(([127, 0, 0, 1], 0).into()).await
    }

    pub async fn start_on(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        let state = Shared::default();
        let entra = state.clone();
        let sign_in = async move |Path(tenant): Path<String>, form: Bytes| entra.lock().entra.answer(&tenant, &form);
        let routes = Router::new()
            .nest("/_stand-in", control::routes())
            .route("/entra/{tenant}/oauth2/v2.0/token", post(sign_in))
            .fallback(rest::serve)
            .with_state(state.clone());
        let mut tasks = JoinSet::new();
        tasks.spawn(async { axum::serve(listener, routes).await.expect("the server runs until it is dropped") });
        let clock = state.clone();
        tasks.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                clock.lock().dispatch();
            }
        });
        Ok(Self { state, address, _tasks: Arc::new(tasks) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The organization's URL.
    pub fn url(&self) -> String {
        format!("http://{}/example-org", self.address)
    }

    /// The URL of the stand-in for Entra.
    pub fn authority(&self) -> String {
        format!("http://{}/entra/", self.address)
    }

    /// Makes Entra's one identity trust a service account, using the issuer and keys that `plane` publishes.
    pub fn federate(&self, plane: &crate::ControlPlane, namespace: &str, account: &str) {
        let read = |path| {
            let output = plane.kubectl(&["get", "--raw", path]);
            serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
        };
        let issuer = read("/.well-known/openid-configuration")["issuer"].as_str().expect("an issuer").to_owned();
        let keys = read("/openid/v1/jwks")["keys"].as_array().expect("keys").clone();
        let subject = format!("system:serviceaccount:{namespace}:{account}");
        let entra = &mut self.state().entra;
        entra.keys.extend(keys);
        entra.credentials.push(FederatedCredential { issuer, subject });
    }

    /// Everything the service knows, to read or to change. Don't hold it across an `await`.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Waits until the pool's queue has been read this many times more.
    pub async fn wait_for_polls(&self, pool: &str, count: usize) {
        let path = format!("/pools/{}/jobrequests", self.state().pool_id(pool).expect("the pool was added"));
        let polls = || self.state().requests.iter().filter(|request| request.path.contains(&path)).count();
        let enough = polls() + count;
        let check = async || if polls() >= enough { Ok(()) } else { Err(format!("{} of {enough}", polls())) };
        crate::eventually(&format!("polls of the pool {pool}"), check).await;
    }

    /// What `config.sh` does.
    pub fn register(&self, token: &str, pool: &str, name: &str) -> Result<Session> {
        let id = self.state().register(token, pool, name).map_err(anyhow::Error::msg)?;
        Ok(Session { state: self.state.clone(), id })
    }
}

/// A registered agent's side of the service. Dropping it is a kill: its job is lost, and it stays online for a while.
pub struct Session {
    state: Shared,
    id: i64,
}

impl Session {
    pub fn connect(&self, capabilities: BTreeMap<String, String>, once: bool) {
        self.state.lock().connect(self.id, capabilities, once);
    }

    pub fn next(&self) -> Work {
        self.state.lock().next(self.id)
    }

    pub fn is_assigned(&self) -> bool {
        self.state.lock().agents.get(&self.id).is_some_and(|agent| agent.job.is_some())
    }

    /// A test may shorten a job while it runs.
    pub fn has_lasted(&self, job: i64, time: Duration) -> bool {
        time >= self.state.lock().job(job).length
    }

    pub fn finish(&self) {
        self.state.lock().end_job(self.id, Outcome::Succeeded);
    }

    /// What `config.sh remove` does.
    pub fn remove(&self) {
        self.state.lock().agents.remove(&self.id);
    }

    /// What the listener does on SIGTERM, which includes cancelling its job.
    pub fn leave(&self) {
        self.state.lock().leave(self.id, Duration::ZERO);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.state.lock().leave(self.id, Duration::from_secs(30));
    }
}
