//! Maintains the roster of members, with a link and a prober for each KubeFedCluster.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, MissedTickBehavior};

use super::health::{self, Health, Probe};
use super::{Link, Member, Roster, connection};
use crate::api::kubefed::TOKEN_SOURCE_ANNOTATION;
use crate::api::kubefed::config::ClusterHealthCheck;
use crate::api::kubefed::core::{CORDON_ANNOTATION, Cordon, KubeFedClusterSpec, KubeFedClusterStatus, TOKEN_KEY};
use crate::api::secret::SecretData;
use crate::api::{InvalidField, parse_field};
use crate::controllers::kubefed::kinds;
use crate::runtime::{
    ApiError, Cache, Cached, Client, Concurrency, Context, Halt, Key, Kind, OnDemand, Resources, Scope, Task, Watch,
    digest,
};

const NODE: Kind = Kind::new("v1", "Node", "nodes");
const CONCURRENT_WRITES: usize = 8;
/// Listing nodes is expensive in a large cluster, so it is done only once in this many successful probes.
const PROBES_PER_SURVEY: u32 = 6;

/// A static, because the registry is recreated whenever the KubeFedConfig changes.
pub static READY: LazyLock<Family<[(&str, String); 1], Gauge>> = LazyLock::new(Family::default);

/// A KubeFedCluster as it is cached.
struct JoinedCluster {
    spec: Result<KubeFedClusterSpec, InvalidField>,
    status: KubeFedClusterStatus,
}

pub struct Registry {
    context: Context,
    check: ClusterHealthCheck,
    clusters: Resources<JoinedCluster>,
    tokens: OnDemand<Option<Token>>,
    entries: Mutex<BTreeMap<Key, Entry>>,
    roster: watch::Sender<Arc<Roster>>,
}

struct Entry {
    uid: String,
    /// A digest of the link's spec and token, or the reason that they cannot be read.
    credentials: Option<Result<String, String>>,
    /// The last link that could be created. It is kept if the Secret is briefly missing.
    link: Option<Link>,
    health: Health,
    prober: Option<Task>,
}

impl Registry {
    pub async fn start(context: &Context, check: ClusterHealthCheck) -> (watch::Receiver<Arc<Roster>>, Task) {
        let watch = |kind| Watch::new(&context.client, kind, Scope::namespace(&context.namespace));
        let clusters = Cache::start(watch(kinds::CLUSTER), |object| JoinedCluster {
            spec: parse_field(object, "spec"),
            status: parse_field(object, "status").unwrap_or_default(),
        });
        let clusters = Resources::new(context, "kubefed-clusters", clusters);
        let (on_token, on_cluster) = (clusters.queue.clone(), clusters.queue.clone());
        // The roster holds a member's zones and region, so an edit of the status counts too.
        clusters.cache.on_change(move |change| change.states().for_each(|it| on_cluster.add(it.meta.key.clone())));
        let registry = Arc::new(Self {
            context: context.clone(),
            check,
            clusters,
            tokens: OnDemand::start(watch(kinds::SECRET), token_of, move |key| on_token.add(key)),
            entries: Mutex::default(),
            roster: watch::Sender::default(),
        });
        let probers = StopProbers(registry.clone());
        registry.clusters.cache.synced().await;
        for cluster in registry.clusters.cache.all() {
            // Every cluster is also in the queue, which retries any failure.
            let _ = registry.reconcile(cluster.meta.key.clone()).await;
        }
        let roster = registry.roster.subscribe();
        let run = async move {
            let _probers = probers;
            registry.clusters.run(Concurrency::at_most(4), |key| registry.reconcile(key)).await;
        };
        (roster, Task::spawn(run))
    }

    async fn reconcile(self: &Arc<Self>, key: Key) -> Result<(), Halt> {
        let Some(cluster) = self.clusters.cache.get(&key) else {
            self.entries.lock().remove(&key);
            self.tokens.retain(&key, |_| false);
            self.publish();
            return Ok(());
        };
        let credentials = self.credentials(&cluster).await;
        {
            let mut entries = self.entries.lock();
            if entries.get(&key).is_some_and(|entry| entry.uid != cluster.meta.uid) {
                entries.remove(&key);
            }
            let entry = entries.entry(key).or_insert_with(|| Entry {
                uid: cluster.meta.uid.clone(),
                credentials: None,
                link: None,
                health: if matches!(credentials, Ok(Err(_))) {
                    Health::default()
                } else {
                    Health::resume(&cluster.view.status)
                },
                prober: None,
            });
            if let Ok(credentials) = &credentials {
                self.connect(&cluster.meta.key, entry, credentials);
            }
        }
        self.publish();
        Ok(credentials.map(drop)?)
    }

    /// The outer error is a failed request to the host. The inner error is a mistake in the user's configuration.
    async fn credentials(&self, cluster: &Cached<JoinedCluster>) -> Result<Result<Credentials, String>, ApiError> {
        let spec = match &cluster.view.spec {
            Ok(spec) if spec.secret_ref.name.is_empty() => return Ok(Err("spec.secretRef.name is empty".into())),
            Ok(spec) => spec.clone(),
            Err(fault) => return Ok(Err(fault.to_string())),
        };
        let secret = cluster.meta.key.sibling(&spec.secret_ref.name);
        Ok(match self.tokens.read(&secret, &cluster.meta.key).await?.as_deref() {
            Some(Some(token)) => Ok(Credentials { spec, token: token.clone() }),
            Some(None) => Err(format!("Secret {secret} has no key {TOKEN_KEY}")),
            None => Err(format!("Secret {secret} does not exist; create it or join the cluster again")),
        })
    }

    /// Makes a new link if the credentials have changed, and probes with it at once.
    fn connect(self: &Arc<Self>, key: &Key, entry: &mut Entry, credentials: &Result<Credentials, String>) {
        let identity = credentials.as_ref().map(Credentials::digest).map_err(String::clone);
        if entry.credentials.replace(identity.clone()) == Some(identity) {
            return;
        }
        let link = credentials.as_ref().map_err(String::clone).and_then(|credentials| {
            let client =
                connection::connect(&credentials.spec, &credentials.token.bytes).map_err(|error| error.to_string())?;
            Ok(Link {
                client: self.context.client.for_cluster(client),
                turns: Arc::new(Semaphore::new(CONCURRENT_WRITES)),
            })
        });
        entry.link = link.clone().ok().or(entry.link.take());
        let token_source = credentials.as_ref().ok().and_then(|credentials| credentials.token.source.clone());
        let probing = self.clone().keep_probing(key.clone(), link.map(|link| link.client), token_source);
        entry.prober = Some(Task::spawn(probing));
    }

    async fn keep_probing(self: Arc<Self>, key: Key, client: Result<Client, String>, token_source: Option<String>) {
        const SHORTEST: Duration = Duration::from_millis(100);
        let mut ticks = tokio::time::interval(self.check.period.0.max(SHORTEST));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let client = client.map(|client| client.with_timeout(self.check.timeout.0.max(SHORTEST)));
        let mut passed: u32 = 0;
        loop {
            ticks.tick().await;
            let probe = probe(&client).await;
            passed = if probe == Probe::Ok { passed.wrapping_add(1) } else { 0 };
            let survey = match &client {
                Ok(client) if passed % PROBES_PER_SURVEY == 1 => Survey::of(client).await,
                _ => Survey::default(),
            };
            let signed_in_with = (passed > 0).then_some(&token_source);
            let verdict = self.entries.lock().get_mut(&key).map(|entry| entry.health.observe(probe, &self.check));
            if let Some(verdict) = verdict
                && let Err(error) = self.report(&key, &verdict, survey, signed_in_with).await
            {
                tracing::warn!("{error}");
            }
            self.publish();
        }
    }

    /// `signed_in_with` holds the token's source if the probe succeeded, and is `None` otherwise.
    async fn report(
        &self,
        key: &Key,
        verdict: &Probe,
        survey: Survey,
        signed_in_with: Option<&Option<String>>,
    ) -> Result<(), ApiError> {
        let Some(cluster) = self.clusters.cache.get(key) else { return Ok(()) };
        let mut status = cluster.view.status.clone();
        status.conditions = health::conditions(verdict, &status.conditions, &Time(Timestamp::now()));
        status.kubernetes_version = survey.version.or(status.kubernetes_version);
        if let Some(source) = signed_in_with {
            status.token_source = source.clone();
        }
        health::locate(&mut status, &survey.nodes);
        if status != cluster.view.status {
            tracing::info!(cluster = key.name, ready = status.is_ready(), probe = ?verdict, "health changed");
            self.clusters.cache.write_status(&cluster.meta, &json!(status)).await?;
        }
        Ok(())
    }

    fn publish(&self) {
        let entries = self.entries.lock();
        let before = self.roster.borrow().clone();
        let member = |(key, entry): (&Key, &Entry)| {
            let cluster = self.clusters.cache.get(key)?;
            let link =
                entry.health.readiness().and_then(|()| entry.link.clone().ok_or("it has no usable credentials".into()));
            let flipped = before.get(&key.name).and_then(|before| match before.is_ready() == link.is_ok() {
                true => before.flipped,
                false => Some(Instant::now()),
            });
            let KubeFedClusterStatus { zones, region, .. } = cluster.view.status.clone();
            let labels = cluster.meta.labels.to_map();
            let away_since = health::away_since(&cluster.view.status).filter(|_| link.is_err());
            let (name, cordon) = (key.name.clone(), Cordon::of(cluster.meta.annotation(CORDON_ANNOTATION)));
            Some((name.clone(), Member { name, labels, zones, region, link, flipped, away_since, cordon }))
        };
        let roster: Roster = entries.iter().filter_map(member).collect();
        if roster != *before {
            READY.clear();
            for member in roster.values() {
                READY.get_or_create(&[("cluster", member.name.clone())]).set(member.is_ready().into());
            }
            self.roster.send_replace(Arc::new(roster));
        }
    }
}

/// Probers and the registry hold references to each other, so this guard breaks the cycle when it is dropped.
struct StopProbers(Arc<Registry>);

impl Drop for StopProbers {
    fn drop(&mut self) {
        self.0.entries.lock().clear();
    }
}

struct Credentials {
    spec: KubeFedClusterSpec,
    token: Token,
}

#[derive(Clone, PartialEq)]
struct Token {
    bytes: Vec<u8>,
    /// The Secret in the member that the token came from, if `kubefedctl rotate` recorded it.
    source: Option<String>,
}

impl Credentials {
    fn digest(&self) -> String {
        digest([json!([self.spec, self.token.source]).to_string().as_bytes(), &self.token.bytes].concat())
    }
}

fn token_of(secret: &Value) -> Option<Token> {
    let source = secret["metadata"]["annotations"][TOKEN_SOURCE_ANNOTATION].as_str().map(String::from);
    Some(Token { bytes: SecretData::of(secret).bytes(TOKEN_KEY)?.into(), source })
}

async fn probe(client: &Result<Client, String>) -> Probe {
    match client {
        Err(problem) => Probe::Malformed(problem.clone()),
        Ok(client) => match client.get_text("/healthz").await {
            Ok(body) if body.trim().eq_ignore_ascii_case("ok") => Probe::Ok,
            Ok(_) => Probe::NotOk,
            Err(error) => Probe::Unreachable(error.to_string().chars().take(500).collect()),
        },
    }
}

/// A member's version and nodes. If either request fails, the status keeps the previous value.
#[derive(Default)]
struct Survey {
    version: Option<String>,
    nodes: Vec<Value>,
}

impl Survey {
    async fn of(client: &Client) -> Self {
        let kind = NODE;
        let (version, nodes) = tokio::join!(client.get_text("/version"), client.list(&kind, "", ""));
        let version = version.ok().and_then(|text| serde_json::from_str::<Value>(&text).ok()).unwrap_or_default();
        Self { version: version["gitVersion"].as_str().map(String::from), nodes: nodes.unwrap_or_default() }
    }
}
