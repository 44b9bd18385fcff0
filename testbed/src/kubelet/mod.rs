//! A stand-in for the scheduler and the kubelet. It binds pods to a node and reports them as a kubelet would.
//!
//! No container runs. What a pod does follows from its spec:
//!
//! | Pod | Behaviour |
//! |---|---|
//! | an image whose name holds `missing` | stays in `ImagePullBackOff` |
//! | a claim of the storage class `missing` | is never scheduled |
//! | the arguments `true` or `false` | runs for an instant, and exits with 0 or 1 |
//! | a container named `agent`, under [`Kubelet::with_agents`] | registers with the Azure DevOps stand-in and works |
//! | any other | is ready until it is deleted |

mod agent;
mod pod;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::{WatchStreamExt, watcher},
};
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
};

use self::pod::Pod;
use crate::azure::Azure;

pub const NODE: &str = "stand-in";

/// Runs until it is dropped.
pub struct Kubelet {
    history: Arc<Mutex<History>>,
    relist: Arc<Notify>,
    _watch: JoinSet<()>,
}

/// What the watch on pods has shown.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Every pod's name, and when it first appeared.
    pub created: Vec<(String, Instant)>,
    /// Pods that were deleted while their agent had a job.
    pub deleted_while_busy: Vec<String>,
    /// Pods that have neither ended nor been deleted.
    pub active: BTreeSet<String>,
    /// The most pods that were ever active at once, by the first word of their names.
    pub peaks: BTreeMap<String, usize>,
}

impl History {
    fn note(&mut self, pod: &DynamicObject, exists: bool) {
        let name = pod.name_any();
        let has_ended = matches!(pod.data["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        if !exists || has_ended || pod.metadata.deletion_timestamp.is_some() {
            self.active.remove(&name);
        } else if self.active.insert(name.clone()) {
            let word = name.split('-').next();
            let count = self.active.iter().filter(|other| other.split('-').next() == word).count();
            let peak = self.peaks.entry(word.unwrap_or_default().to_owned()).or_default();
            *peak = count.max(*peak);
        }
    }
}

impl Kubelet {
    pub fn start(client: Client) -> Self {
        Self::run(client, None, None, Duration::ZERO)
    }

    /// Serves one namespace, so that tests can share a control plane.
    pub fn in_namespace(client: Client, namespace: &str) -> Self {
        Self::run(client, Some(namespace), None, Duration::ZERO)
    }

    pub fn with_agents(client: Client, namespace: Option<&str>, azure: &Azure) -> Self {
        Self::run(client, namespace, Some(azure.clone()), Duration::ZERO)
    }

    /// Each pod takes `start_time` from being bound to its node until its containers run.
    pub fn with_slow_agents(client: Client, azure: &Azure, start_time: Duration) -> Self {
        Self::run(client, None, Some(azure.clone()), start_time)
    }

    pub fn history(&self) -> History {
        self.history.lock().expect("no holder panics").clone()
    }

    /// Relists the pods, as a real kubelet does after a restart, while its containers keep running.
    pub fn list_again(&self) {
        self.relist.notify_one();
    }

    pub fn reset_peaks(&self) {
        self.history.lock().expect("no holder panics").peaks.clear();
    }

    fn run(client: Client, namespace: Option<&str>, azure: Option<Azure>, start_time: Duration) -> Self {
        let history = Arc::<Mutex<History>>::default();
        let pods = api(&client, "Pod", namespace);
        let mut tasks = JoinSet::new();
        let relist = Arc::new(Notify::new());
        tasks.spawn(serve(client, pods, azure, start_time, history.clone(), relist.clone()));
        Self { history, relist, _watch: tasks }
    }
}

fn api(client: &Client, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    }
}

async fn serve(
    client: Client,
    pods: Api<DynamicObject>,
    azure: Option<Azure>,
    start_time: Duration,
    history: Arc<Mutex<History>>,
    relist: Arc<Notify>,
) {
    // Each pod is told its grace period once it is deleted.
    let mut running = HashMap::<String, watch::Sender<Option<Duration>>>::new();
    let mut listed = HashSet::new();
    let mut tasks = JoinSet::new();
    let follow = || watcher(pods.clone(), watcher::Config::default()).default_backoff().boxed();
    let mut events = follow();
    loop {
        let event = tokio::select! {
            Some(event) = events.next() => event,
            () = relist.notified() => {
                events = follow();
                continue;
            }
        };
        while tasks.try_join_next().is_some() {}
        match event {
            Ok(watcher::Event::Init) => listed.clear(),
            Ok(watcher::Event::InitDone) => running.retain(|uid, _| listed.contains(uid)),
            Ok(watcher::Event::Delete(object)) => {
                history.lock().expect("no holder panics").note(&object, false);
                running.remove(&object.uid().unwrap_or_default());
            }
            Ok(watcher::Event::Apply(object) | watcher::Event::InitApply(object)) => {
                let uid = object.uid().unwrap_or_default();
                let grace =
                    object.metadata.deletion_grace_period_seconds.map(|s| Duration::from_secs(s.unsigned_abs()));
                listed.insert(uid.clone());
                history.lock().expect("no holder panics").note(&object, true);
                let deletion = running.entry(uid).or_insert_with(|| {
                    history.lock().expect("no holder panics").created.push((object.name_any(), Instant::now()));
                    let (sender, deletion) = watch::channel(None);
                    let pod = Pod { client: client.clone(), object, deletion, start_time, history: history.clone() };
                    tasks.spawn(pod.live(azure.clone()));
                    sender
                });
                deletion.send_replace(grace);
            }
            Err(_) => {}
        }
    }
}
