//! Follows host names through DNS.
//!
//! A name has one lookup loop for each namespace that lists it, and each namespace has few lookups under way. So a
//! team whose names get no answer delays only its own. The admin's names have one loop for all.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::RecordType;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::fence::{Answer, Host, PolicyState};
use crate::runtime::{Backoff, InUse, Key, Queue, Task};

const SHORTEST_TTL: Duration = Duration::from_secs(1);
const LONGEST_TTL: Duration = Duration::from_secs(300);
const RETRY: Backoff = Backoff::new(SHORTEST_TTL, Duration::from_secs(30));

/// How many lookups are under way for one namespace, and for all teams together. Each holds two sockets.
const LOOKUPS_PER_NAMESPACE: usize = 8;
const LOOKUPS_OF_ALL_TEAMS: usize = 128;

/// A DNS client. A machine without a usable configuration fails each lookup, not the program.
#[derive(Clone)]
pub struct Dns(Result<TokioResolver, String>);

impl Dns {
    /// No `servers` means the system's.
    pub fn new(servers: &[SocketAddr]) -> Self {
        let server = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server.connections.iter_mut().for_each(|connection| connection.port = address.port());
            server
        };
        let builder = match servers {
            [] => TokioResolver::builder_tokio(),
            _ => {
                let config = ResolverConfig::from_name_servers(servers.iter().map(server).collect());
                Ok(TokioResolver::builder_with_config(config, TokioRuntimeProvider::default()))
            }
        };
        let resolver = builder.and_then(|mut builder| {
            let options = builder.options_mut();
            // The lookup loop is the cache, and agents do not see this machine's hosts file.
            (options.cache_size, options.use_hosts_file) = (0, ResolveHosts::Never);
            (options.timeout, options.attempts) = (Duration::from_secs(2), 1);
            builder.build()
        });
        Self(resolver.map_err(|error| format!("DNS is not set up: {error}")))
    }

    /// A and AAAA, through any CNAMEs, and how long the answer holds. If either fails, the whole does, so
    /// that half an answer never closes the other half.
    pub async fn lookup(&self, host: &Host) -> (Answer, Duration) {
        let resolver = match &self.0 {
            Ok(resolver) => resolver,
            Err(reason) => return (Err(reason.clone()), LONGEST_TTL),
        };
        // The final dot keeps the operator's own search domains out of it.
        let name = format!("{host}.");
        let (v4, v6) = tokio::join!(resolver.lookup(&name, RecordType::A), resolver.lookup(&name, RecordType::AAAA));
        let (mut addresses, mut ttl, mut is_unknown) = (BTreeSet::new(), LONGEST_TTL, false);
        for reply in [v4, v6] {
            match reply {
                Ok(answer) => {
                    addresses.extend(answer.answers().iter().filter_map(|record| record.data.ip_addr()));
                    ttl = ttl.min(answer.valid_until().saturating_duration_since(Instant::now()));
                }
                Err(error) if error.is_no_records_found() => is_unknown |= error.is_nx_domain(),
                Err(NetError::Timeout) => return (Err("the DNS server did not answer".into()), ttl),
                Err(NetError::Dns(error)) => return (Err(format!("the DNS server gave an {error}")), ttl),
                // Other messages hold ports and ids, which would rewrite the status on each try.
                Err(_) => return (Err("the DNS server cannot be reached".into()), ttl),
            }
        }
        let lack = if is_unknown { "there is no such name (NXDOMAIN)" } else { "the name has no A or AAAA record" };
        (if addresses.is_empty() { Err(lack.into()) } else { Ok(addresses) }, ttl.max(SHORTEST_TTL))
    }
}

pub struct Resolver {
    shared: Arc<Shared>,
    slots: InUse<Asker, Semaphore>,
}

struct Shared {
    dns: Dns,
    queue: Queue,
    all_teams_slots: Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    names: BTreeMap<Name, Followed>,
    by_target: BTreeMap<Key, BTreeSet<Name>>,
}

/// On whose account a name is looked up.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Asker {
    Admin,
    Namespace(String),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    host: Host,
    asker: Asker,
}

struct Followed {
    targets: BTreeSet<Key>,
    latest: Option<Answer>,
    _lookups: Task,
}

impl Name {
    fn new(target: &Key, host: &Host, policy: &PolicyState) -> Self {
        let is_admins = policy.valid().is_some_and(|policy| policy.platform_hosts().any(|(it, _)| it == host));
        Self {
            host: host.clone(),
            asker: if is_admins { Asker::Admin } else { Asker::Namespace(target.namespace.clone()) },
        }
    }
}

impl Resolver {
    pub fn new(servers: &[SocketAddr], queue: &Queue) -> Self {
        let (dns, all_teams_slots) = (Dns::new(servers), Semaphore::new(LOOKUPS_OF_ALL_TEAMS));
        let shared = Shared { dns, queue: queue.clone(), all_teams_slots, state: Mutex::default() };
        Self { shared: Arc::new(shared), slots: InUse::default() }
    }

    /// The latest answer for each of a target's `hosts` that has one.
    pub fn answers(&self, target: &Key, hosts: &BTreeSet<Host>, policy: &PolicyState) -> BTreeMap<Host, Answer> {
        let state = self.shared.state.lock();
        let answer = |host| state.names.get(&Name::new(target, host, policy))?.latest.clone();
        hosts.iter().filter_map(|host| Some((host.clone(), answer(host)?))).collect()
    }

    pub fn forget(&self, target: &Key) {
        self.set_names(target, BTreeSet::new(), &BTreeMap::new());
    }

    /// Sets the names that `target` uses. It is queued whenever an answer differs from those that it has `seen`.
    pub fn follow(&self, target: &Key, hosts: BTreeSet<Host>, policy: &PolicyState, seen: &BTreeMap<Host, Answer>) {
        self.set_names(target, hosts.iter().map(|host| Name::new(target, host, policy)).collect(), seen);
    }

    fn set_names(&self, target: &Key, names: BTreeSet<Name>, seen: &BTreeMap<Host, Answer>) {
        let mut state = self.shared.state.lock();
        for dropped in state.by_target.remove(target).unwrap_or_default().difference(&names) {
            if state.names.get_mut(dropped).is_some_and(|it| it.targets.remove(target) && it.targets.is_empty()) {
                state.names.remove(dropped);
            }
        }
        for name in &names {
            let followed = state.names.entry(name.clone()).or_insert_with(|| {
                let slots = self.slots.get_or(name.asker.clone(), || Semaphore::new(LOOKUPS_PER_NAMESPACE));
                let lookups = keep_looking(Arc::downgrade(&self.shared), name.clone(), slots);
                Followed { targets: BTreeSet::new(), latest: None, _lookups: Task::spawn(lookups) }
            });
            followed.targets.insert(target.clone());
            if followed.latest.as_ref() != seen.get(&name.host) {
                self.shared.queue.add_bulk(target.clone());
            }
        }
        if !names.is_empty() {
            state.by_target.insert(target.clone(), names);
        }
    }
}

/// `slots` are the asker's.
async fn keep_looking(shared: Weak<Shared>, name: Name, slots: Arc<Semaphore>) {
    let mut retries = 0;
    loop {
        let slot = slots.acquire().await;
        let Some(shared) = shared.upgrade() else { return };
        // Boxed, so that a name that waits for its turn takes little memory.
        let ttl = Box::pin(shared.look_up(&name)).await;
        drop((slot, shared));
        let pause = ttl.unwrap_or(RETRY.delay(retries));
        retries = if ttl.is_some() { 0 } else { retries.saturating_add(1) };
        tokio::time::sleep(pause).await;
    }
}

impl Shared {
    /// Stores the answer, and returns how long it holds unless the lookup failed.
    async fn look_up(&self, name: &Name) -> Option<Duration> {
        let _slot = if name.asker == Asker::Admin { None } else { self.all_teams_slots.acquire().await.ok() };
        let (answer, ttl) = self.dns.lookup(&name.host).await;
        let ttl = answer.is_ok().then_some(ttl);
        if let Some(followed) = self.state.lock().names.get_mut(name)
            && followed.latest.as_ref() != Some(&answer)
        {
            followed.latest = Some(answer);
            followed.targets.iter().for_each(|target| self.queue.add_bulk(target.clone()));
        }
        ttl
    }
}
