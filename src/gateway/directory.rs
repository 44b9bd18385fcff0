//! Which agent has which address, and what its target may reach.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, Semaphore, watch};

use crate::fence::{AllowList, Host};
use crate::runtime::{InUse, Key};

/// A pod may send its first packet before its address has reached the watch.
const WAIT_FOR_WATCH: Duration = Duration::from_secs(2);
/// How many queries to the cluster's DNS may be under way for one target.
const LOOKUPS_PER_TARGET: usize = 64;

pub struct AgentPod {
    /// Its namespace, and the value of the label that names its target.
    pub label: Key,
    pub name: String,
    pub uid: String,
    pub job: Option<String>,
    pub search_domains: Vec<Host>,
}

#[derive(PartialEq)]
pub struct Access {
    pub target: Key,
    /// The owner reference of the target's report. A deleted target has none, and gets no report.
    pub owner: Option<OwnerReference>,
    pub allowed: AllowList,
}

#[derive(Default)]
pub struct Directory {
    callers: RwLock<HashMap<IpAddr, Arc<Caller>>>,
    /// By `AgentPod::label`. A target is kept while it has a pod, a connection or an entry in `served`.
    targets: InUse<Key, Target>,
    served: Mutex<HashMap<Key, Arc<Target>>>,
    changed: Notify,
}

pub(super) struct Target {
    /// Receivers are also notified when one of the target's pods is removed.
    access: watch::Sender<Option<Arc<Access>>>,
    pub connections: AtomicUsize,
    pub lookups: Semaphore,
}

/// An agent pod that may connect to the gateway.
pub(super) struct Caller {
    pub label: Key,
    pub pod: String,
    uid: String,
    pub job: Mutex<Option<String>>,
    pub search_domains: Vec<Host>,
    pub target: Arc<Target>,
    pub connections: AtomicUsize,
    is_gone: AtomicBool,
}

impl Caller {
    /// `None` once the pod has gone, or while the gateway does not serve its target.
    pub fn access(&self) -> Option<Arc<Access>> {
        self.target.access.borrow().clone().filter(|_| !self.is_gone.load(Ordering::Acquire))
    }

    /// Resolves once the caller's access no longer satisfies `holds`, or the caller has no access.
    pub async fn until_not(&self, holds: impl Fn(&Access) -> bool) {
        let mut changes = self.target.access.subscribe();
        while self.access().is_some_and(|access| holds(&access)) && changes.changed().await.is_ok() {}
    }
}

impl Directory {
    /// `holder` is called under the lock, so that when two calls race for one address, the later answer wins.
    pub fn set_pod(&self, address: IpAddr, holder: impl FnOnce() -> Option<AgentPod>) {
        let mut callers = self.callers.write();
        let pod = holder();
        if let Some((pod, known)) = pod.as_ref().zip(callers.get(&address))
            && (&pod.uid, &pod.label) == (&known.uid, &known.label)
        {
            known.job.lock().clone_from(&pod.job);
            return;
        }
        let earlier = match pod {
            Some(pod) => callers.insert(address, self.caller(pod)),
            None => callers.remove(&address),
        };
        drop(callers);
        if let Some(earlier) = earlier {
            earlier.is_gone.store(true, Ordering::Release);
            earlier.target.access.send_modify(|_| {});
        }
        self.changed.notify_waiters();
    }

    pub fn set_access(&self, label: Key, access: Option<Access>) {
        let mut served = self.served.lock();
        let target = match access {
            Some(_) => Some(served.entry(label.clone()).or_insert_with(|| self.target(label)).clone()),
            None => served.remove(&label),
        };
        if let Some(target) = target.filter(|target| target.access.borrow().as_deref() != access.as_ref()) {
            target.access.send_replace(access.map(Arc::new));
            self.changed.notify_waiters();
        }
    }

    fn target(&self, label: Key) -> Arc<Target> {
        self.targets.get_or(label, || Target {
            access: watch::Sender::new(None),
            connections: AtomicUsize::new(0),
            lookups: Semaphore::new(LOOKUPS_PER_TARGET),
        })
    }

    fn caller(&self, AgentPod { label, name, uid, job, search_domains }: AgentPod) -> Arc<Caller> {
        let (target, (connections, is_gone)) = (self.target(label.clone()), Default::default());
        Arc::new(Caller { label, pod: name, uid, job: Mutex::new(job), search_domains, target, connections, is_gone })
    }

    /// The agent at `address`, if the gateway serves its target. A dual-stack listener reports IPv4-mapped addresses.
    pub(super) fn find(&self, address: IpAddr) -> Option<Arc<Caller>> {
        self.callers.read().get(&address.to_canonical()).filter(|caller| caller.access().is_some()).cloned()
    }

    /// Like `find`, for an address that was not known at first.
    pub(super) async fn wait_for(&self, address: IpAddr) -> Option<Arc<Caller>> {
        let found = async {
            loop {
                let changed = self.changed.notified();
                match self.find(address) {
                    Some(caller) => return caller,
                    None => changed.await,
                }
            }
        };
        tokio::time::timeout(WAIT_FOR_WATCH, found).await.ok()
    }
}
