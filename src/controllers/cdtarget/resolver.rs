//! Keeps the addresses of host names up to date through DNS.
//!
//! A name has one lookup loop for each namespace that lists it, and each namespace has few lookups under way. So a
//! team whose names get no answer delays only its own. The admin's names have one loop for all.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::dns::{Dns, SHORTEST_TTL};
use crate::fence::{Answer, Host, PolicyState};
use crate::runtime::{Backoff, InUse, Key, Queue, Task};

const RETRY: Backoff = Backoff::new(SHORTEST_TTL, Duration::from_secs(30));

/// How many lookups are under way for one namespace, and for all teams together. Each holds two sockets.
const LOOKUPS_PER_NAMESPACE: usize = 8;
const LOOKUPS_OF_ALL_TEAMS: usize = 128;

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

/// Whose quota of lookups a name uses.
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
    /// Stores the answer, and returns its TTL unless the lookup failed.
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
