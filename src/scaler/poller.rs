//! The calls to one pool with one credential. Groups that have the same connection share a poller, and so its replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use url::Url;

use super::assertions::Assertions;
use super::io::Pool;
use super::{Connection, Credential, WorkloadIdentity};
use crate::azure::entra::{self, Session};
use crate::azure::{
    Agent, Capabilities, Client, Error, Job, Login, Observer, Pace, PoolId, Removal, Route, Token, Transport,
};
use crate::runtime::{Backoff, InUse, Task};

/// A failing poll is repeated at up to this many times the interval.
const MOST_SLOWDOWN: u32 = 8;
/// Throttling stretches the interval up to this.
const LONGEST_THROTTLED_INTERVAL: Duration = Duration::from_secs(60);

pub struct Pollers {
    observer: Observer,
    pollers: InUse<Connection, Poller>,
    assertions: Arc<Assertions>,
    sign_ins: InUse<WorkloadIdentity, SignIn>,
    paces: InUse<Caller, Pace>,
    /// Each holds its own parsed copy of every certificate that it trusts.
    transports: InUse<Way, Transport>,
}

/// Everything that a `Transport` is built from.
#[derive(PartialEq, Eq, Hash)]
struct Way {
    route: Route,
    is_https: bool,
}

/// Whom Azure DevOps throttles.
#[derive(PartialEq, Eq, Hash)]
struct Caller {
    organization: String,
    user: User,
}

#[derive(PartialEq, Eq, Hash)]
enum User {
    OwnerOf(Token),
    Entra(entra::Identity),
}

/// It stays signed in for as long as a poller uses it.
struct SignIn {
    session: Arc<Session>,
    _renewal: Task,
}

pub struct Poller {
    sign_in: Option<Arc<SignIn>>,
    client: Client,
    pool_name: String,
    pool_id: Mutex<Option<PoolId>>,
    pace: Arc<Pace>,
    epoch: Instant,
    /// Of the latest polls, how many in a row have failed.
    failures: AtomicU32,
    jobs: LatestReply<Arc<[Job]>>,
    agents: LatestReply<Arc<[Agent]>>,
    free_parallel_jobs: LatestReply<Option<usize>>,
}

struct Reply<T> {
    asked: Instant,
    result: Result<T, Error>,
}

struct LatestReply<T>(tokio::sync::Mutex<Option<Reply<T>>>);

/// A view of the pool that uses only replies requested at or after `since`.
pub struct Poll<'a> {
    pub poller: &'a Poller,
    pub since: Instant,
}

impl Pollers {
    pub fn new(observer: Observer, assertions: Assertions) -> Self {
        let (pollers, sign_ins, paces, transports) = Default::default();
        Self { observer, pollers, assertions: Arc::new(assertions), sign_ins, paces, transports }
    }

    pub fn get(&self, connection: &Connection) -> Result<Arc<Poller>, Error> {
        let Connection { organization, pool, credential, api_version, route } = connection.clone();
        self.pollers.get_or_try(Connection { pool: pool.to_lowercase(), ..connection.clone() }, || {
            let (user, login, sign_in) = match credential {
                Credential::PersonalAccessToken(token) => {
                    (User::OwnerOf(token.clone()), Login::PersonalAccessToken(token), None)
                }
                Credential::WorkloadIdentity(workload) => {
                    let sign_in = self.sign_in(&workload)?;
                    (User::Entra(workload.federation.identity), Login::Entra(sign_in.session.clone()), Some(sign_in))
                }
            };
            let pace = self.paces.get_or(Caller { organization: organization.identity(), user }, Pace::default);
            let transport = self.transport(&route, organization.url())?;
            Ok(Poller {
                client: Client::new(organization, login, api_version, transport, pace.clone(), self.observer.clone()),
                sign_in,
                pool_name: pool,
                pool_id: Mutex::default(),
                pace,
                epoch: Instant::now(),
                failures: AtomicU32::new(0),
                jobs: LatestReply(Default::default()),
                agents: LatestReply(Default::default()),
                free_parallel_jobs: LatestReply(Default::default()),
            })
        })
    }

    fn transport(&self, route: &Route, server: &Url) -> Result<Arc<Transport>, Error> {
        let way = Way { route: route.clone(), is_https: server.scheme() == "https" };
        self.transports.get_or_try(way, || Transport::new(route, server))
    }

    fn sign_in(&self, workload: &WorkloadIdentity) -> Result<Arc<SignIn>, Error> {
        self.sign_ins.get_or_try(workload.clone(), || {
            let (identity, account) = (workload.federation.identity.clone(), workload.federation.account.clone());
            let transport = self.transport(&workload.route, &identity.authority)?;
            let session = Arc::new(Session::new(identity, transport, self.observer.clone()));
            let (renewed, assertions) = (session.clone(), self.assertions.clone());
            Ok(SignIn { session, _renewal: Task::spawn(async move { renewed.run(|| assertions.of(&account)).await }) })
        })
    }
}

impl Poller {
    /// `Some` under a workload identity.
    pub fn session(&self) -> Option<&Session> {
        Some(&self.sign_in.as_ref()?.session)
    }

    /// When to poll next. All callers with the same interval get the same instant, so they share the reply. A read-only
    /// token fails only on writes, never on a poll, so the caller passes its own `last_error`.
    pub fn next_round(&self, interval: Duration, last_error: Option<&Error>) -> Instant {
        let retries = match last_error {
            Some(Error::Unauthorized(_) | Error::IdentityRejected(_)) => u32::MAX,
            _ => self.failures.load(Ordering::Relaxed).saturating_sub(1),
        };
        let after_failures = Backoff::new(interval, interval * MOST_SLOWDOWN).delay(retries);
        let throttled = Backoff::new(interval, interval.max(LONGEST_THROTTLED_INTERVAL)).delay(self.pace.doublings());
        let (interval, now) = (after_failures.max(throttled), Instant::now());
        let rounds = (now + self.pace.pause(now) - self.epoch).as_millis() / interval.as_millis().max(1);
        self.epoch + interval * u32::try_from(rounds + 1).unwrap_or(u32::MAX)
    }

    async fn pool_id(&self) -> Result<PoolId, Error> {
        if let Some(known) = *self.pool_id.lock() {
            return Ok(known);
        }
        let found = self.client.find_pool(&self.pool_name).await?;
        Ok(*self.pool_id.lock().insert(found))
    }

    async fn read_jobs(&self) -> Result<Arc<[Job]>, Error> {
        let jobs = async { self.client.jobs(self.pool_id().await?).await }.await;
        if jobs.is_ok() {
            self.failures.store(0, Ordering::Relaxed);
        } else {
            self.failures.fetch_add(1, Ordering::Relaxed);
            // The pool is looked up again, since it may have been recreated.
            *self.pool_id.lock() = None;
        }
        jobs.map(Arc::from)
    }
}

impl<T: Clone> LatestReply<T> {
    async fn since(&self, since: Instant, ask: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut latest = self.0.lock().await;
        match &*latest {
            Some(reply) if reply.asked >= since => reply.result.clone(),
            _ => latest.insert(Reply { asked: Instant::now(), result: ask.await }).result.clone(),
        }
    }
}

impl Pool for Poll<'_> {
    async fn jobs(&self) -> Result<Arc<[Job]>, Error> {
        self.poller.jobs.since(self.since, self.poller.read_jobs()).await
    }

    async fn agents(&self) -> Result<Arc<[Agent]>, Error> {
        let ask = async { self.poller.client.agents(self.poller.pool_id().await?).await.map(Arc::from) };
        self.poller.agents.since(self.since, ask).await
    }

    async fn free_parallel_jobs(&self) -> Option<usize> {
        let reply = self.poller.free_parallel_jobs.since(self.since, self.poller.client.free_parallel_jobs()).await;
        reply.inspect_err(|error| tracing::debug!("the parallel-job limit is unknown: {error}")).ok()?
    }

    async fn disable(&self, agent: &Agent) -> Result<Option<Agent>, Error> {
        self.poller.client.disable(self.poller.pool_id().await?, agent).await
    }

    async fn remove(&self, agent: &Agent) -> Result<Removal, Error> {
        self.poller.client.remove(self.poller.pool_id().await?, agent).await
    }

    async fn ensure_placeholder(&self, name: &str, capabilities: &Capabilities) -> Result<(), Error> {
        self.poller.client.ensure_placeholder(self.poller.pool_id().await?, name, capabilities).await.map(drop)
    }
}
