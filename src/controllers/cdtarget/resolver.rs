//! Follows host names through DNS. Each name has one lookup loop, however many targets use it.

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

use crate::fence::{Answer, Host};
use crate::runtime::{Backoff, Key, Queue, Task};

const SHORTEST_TTL: Duration = Duration::from_secs(1);
const LONGEST_TTL: Duration = Duration::from_secs(300);
const RETRY: Backoff = Backoff::new(SHORTEST_TTL, Duration::from_secs(30));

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
    dns: Dns,
    queue: Queue,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    names: BTreeMap<Host, Followed>,
    by_target: BTreeMap<Key, BTreeSet<Host>>,
}

struct Followed {
    targets: BTreeSet<Key>,
    latest: Option<Answer>,
    _lookups: Task,
}

impl Resolver {
    pub fn new(servers: &[SocketAddr], queue: &Queue) -> Self {
        Self { dns: Dns::new(servers), queue: queue.clone(), state: Arc::default() }
    }

    /// The latest answer for each of `names` that has one.
    pub fn answers(&self, names: &BTreeSet<Host>) -> BTreeMap<Host, Answer> {
        let state = self.state.lock();
        names.iter().filter_map(|name| Some((name.clone(), state.names.get(name)?.latest.clone()?))).collect()
    }

    pub fn forget(&self, target: &Key) {
        self.follow(target, BTreeSet::new(), &BTreeMap::new());
    }

    /// Sets the names that `target` uses. It is queued whenever an answer differs from those that it has `seen`.
    pub fn follow(&self, target: &Key, names: BTreeSet<Host>, seen: &BTreeMap<Host, Answer>) {
        let mut state = self.state.lock();
        for dropped in state.by_target.remove(target).unwrap_or_default().difference(&names) {
            if state.names.get_mut(dropped).is_some_and(|it| it.targets.remove(target) && it.targets.is_empty()) {
                state.names.remove(dropped);
            }
        }
        for name in &names {
            let followed = state.names.entry(name.clone()).or_insert_with(|| {
                let lookups =
                    keep_looking(self.dns.clone(), name.clone(), Arc::downgrade(&self.state), self.queue.clone());
                Followed { targets: BTreeSet::new(), latest: None, _lookups: Task::spawn(lookups) }
            });
            followed.targets.insert(target.clone());
            if followed.latest.as_ref() != seen.get(name) {
                self.queue.add_bulk(target.clone());
            }
        }
        if !names.is_empty() {
            state.by_target.insert(target.clone(), names);
        }
    }
}

async fn keep_looking(dns: Dns, name: Host, state: Weak<Mutex<State>>, queue: Queue) {
    let mut retries = 0;
    loop {
        let (lookup, ttl) = dns.lookup(&name).await;
        let pause = if lookup.is_ok() { ttl } else { RETRY.delay(retries) };
        retries = if lookup.is_ok() { 0 } else { retries.saturating_add(1) };
        if let Some(state) = state.upgrade()
            && let Some(followed) = state.lock().names.get_mut(&name)
            && followed.latest.as_ref() != Some(&lookup)
        {
            followed.latest = Some(lookup);
            followed.targets.iter().for_each(|target| queue.add_bulk(target.clone()));
        }
        tokio::time::sleep(pause).await;
    }
}
