//! The watches, and one pass over one MyApp.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use k8s_openapi::api::core::v1::Pod;
use parking_lot::Mutex;
use serde_json::json;

use super::ownership::{self, Ownership};
use super::plan::{PROBATION, plan};
use super::spec::{self, App, LABEL, Spec};
use super::status::{self, Shortfall};
use crate::api::myapp::{MOST_REPLICAS, MyApp};
use crate::runtime::podset::{ControlledPods, Deletion, NewPods, PodSet, PodSummary, StartBackoff};
use crate::runtime::{Cache, Cached, Client, Concurrency, Context, Halt, Health, Key, Kind, Problem, Resources};

pub const NAME: &str = "myapp";
/// example-bash-operator's finalizer. Owner references make it unnecessary.
const OLD_FINALIZER: &str = "finalizer.stable.example.com";
/// Room for the largest MyApp while it rolls, and for others beside it.
const MOST_PER_NAMESPACE: usize = 2 * MOST_REPLICAS as usize;

struct MyApps {
    client: Client,
    apps: Resources<App>,
    /// Indexed by the MyApp that their label names.
    pods: Arc<ControlledPods<PodSummary>>,
    /// A reconcile removes its MyApp's entry while it runs.
    memories: Mutex<HashMap<Key, Memory>>,
    /// By MyApp, pods that may have lost its label.
    departed: Arc<Mutex<HashMap<Key, BTreeSet<Key>>>>,
}

/// What one MyApp's earlier passes did.
struct Memory {
    uid: String,
    set: PodSet,
    backoff: StartBackoff,
}

pub async fn run(context: Context) -> anyhow::Result<()> {
    let context = context.reading_frugally();
    let apps = Resources::new(&context, NAME, Cache::start(context.watch(Kind::of::<MyApp>()), App::read));
    let pods = Cache::start_indexed(context.watch(Kind::of::<Pod>()).labels(LABEL), spec::read_pod, |pod| {
        ownership::labelled_for(&pod.meta).iter().map(Key::to_string).collect()
    });
    let departed = Arc::<Mutex<HashMap<Key, BTreeSet<Key>>>>::default();
    let (queue, departures) = (apps.queue.clone(), departed.clone());
    pods.on_change(move |change| {
        if let Some((app, pod)) = ownership::departed(change) {
            departures.lock().entry(app.clone()).or_default().insert(pod);
            queue.add(app);
        }
        change.states().filter_map(|pod| ownership::labelled_for(&pod.meta)).for_each(|app| queue.add(app));
    });
    tokio::join!(apps.cache.synced(), pods.synced());
    context.mark_ready();

    let pods = ControlledPods::new(&context.client, pods, MOST_PER_NAMESPACE);
    let controller = MyApps { client: context.client, apps, pods, memories: Mutex::default(), departed };
    controller.apps.run(Concurrency::AMONG_TENANTS, |key| controller.reconcile(key)).await;
    Ok(())
}

impl MyApps {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let (remembered, departed) = (self.memories.lock().remove(&key), self.departed.lock().remove(&key));
        let Some(app) = self.apps.cache.get(&key) else { return Ok(()) };
        let mut memory = remembered.filter(|memory| memory.uid == app.meta.uid).unwrap_or_else(|| Memory {
            uid: app.meta.uid.clone(),
            set: PodSet::new(&self.pods, &key.namespace),
            backoff: StartBackoff::default(),
        });
        let mut departed = departed.unwrap_or_default();
        let result = self.serve(&app, &mut memory, &mut departed).await;
        if !departed.is_empty() {
            self.departed.lock().entry(key.clone()).or_default().append(&mut departed);
        }
        self.memories.lock().insert(key, memory);
        result
    }

    async fn serve(&self, app: &Cached<App>, memory: &mut Memory, departed: &mut BTreeSet<Key>) -> Result<(), Halt> {
        if self.pods.cache.health(&app.meta.key.namespace) != Health::Live {
            return Err(
                Problem::transient("ApiRequestFailed", "the watch on pods is down, so they can't be counted").into()
            );
        }
        while let Some(pod) = departed.first() {
            self.ownership(app).release(pod).await?;
            departed.pop_first();
        }
        let outcome = match app.is_deleting() {
            true => self.finalize(app, &mut memory.set).await.map(|()| None),
            false => self.keep_running(app, memory).await,
        };
        let shortfall = match outcome {
            Ok(_) if app.is_deleting() => return Ok(()),
            Ok(shortfall) => shortfall,
            Err(halt) => Some(Shortfall::Passing(halt.into_problem()?)),
        };
        let report = status::status(app, &self.observe(app, &mut memory.set), shortfall.as_ref(), self.client.now());
        self.apps.report(&app.meta, &app.view.status, report).await?;
        shortfall.map_or(Ok(()), |shortfall| Err(shortfall.problem().clone().into()))
    }

    async fn keep_running(&self, app: &Cached<App>, memory: &mut Memory) -> Result<Option<Shortfall>, Halt> {
        self.ownership(app).adopt_strays().await?;
        self.apps.remove_finalizer(&app.meta, OLD_FINALIZER).await?;
        match &app.view.spec {
            Ok(spec) => Ok(self.converge(app, spec, memory).await?),
            Err(invalid) => Ok(Some(Shortfall::Trouble(invalid.problem.clone()))),
        }
    }

    fn ownership<'a>(&'a self, app: &'a Cached<App>) -> Ownership<'a> {
        Ownership { client: &self.client, apps: &self.apps, pods: &self.pods.cache, app: &app.meta }
    }

    fn observe(&self, app: &Cached<App>, set: &mut PodSet) -> Vec<PodSummary> {
        set.observe(&self.ownership(app).members())
    }

    async fn converge(
        &self,
        app: &Cached<App>,
        spec: &Spec,
        memory: &mut Memory,
    ) -> Result<Option<Shortfall>, Problem> {
        let (key, revision, Memory { set, backoff, .. }) = (&app.meta.key, &spec.revision(), memory);
        let pods = self.observe(app, set);
        let next = plan(spec.replicas, revision, &pods, self.client.now());
        backoff.set_revision(revision);
        if let Some(pod) = next.false_start {
            let how = pod.trouble.as_deref().unwrap_or("exit code 0");
            let cause = format!("pod {} ended within {} s: {how}; see its logs", pod.name, PROBATION.as_secs());
            backoff.note_false_start(pod, cause, Instant::now());
        }
        if next.ready == spec.replicas {
            backoff.note_success();
        }
        // Removals come first, so that the surge limit is never exceeded.
        let are_removed = set.delete(&next.remove, Deletion::GracefulIfUnchanged).await?;
        if are_removed && (next.create == 0 || backoff.remaining(Instant::now()).is_none()) {
            let mut pod = spec.pod(&key.name);
            pod["metadata"]["ownerReferences"] = json!([app.meta.controller_reference(self.apps.cache.kind())]);
            let (template, name_prefix) = (&pod.to_string(), &format!("{}-", key.name));
            drop(pod);
            let required_labels = &[LABEL.to_owned()];
            let creation =
                set.create(NewPods { template, required_labels, revision, name_prefix, count: next.create }).await?;
            backoff.note_creation(creation, Instant::now());
        }

        let pods = self.observe(app, set);
        let rest = plan(spec.replicas, revision, &pods, self.client.now());
        let is_unfinished = rest.create > 0 || !rest.remove.is_empty();
        let retry = is_unfinished.then(|| backoff.remaining(Instant::now()).unwrap_or(PROBATION / 10));
        for delay in rest.look_again.into_iter().chain(retry) {
            self.apps.queue.add_after(key.clone(), delay);
        }
        Ok(status::shortfall(spec, &pods, &rest, backoff))
    }

    /// Only a MyApp that was deleted before we could adopt its pods needs more than the garbage collector.
    async fn finalize(&self, app: &Cached<App>, set: &mut PodSet) -> Result<(), Halt> {
        if !app.meta.has_finalizer(OLD_FINALIZER) {
            return Ok(());
        }
        let pods = if app.meta.has_finalizer("orphan") { Vec::new() } else { self.observe(app, set) };
        let staying: Vec<_> = pods.iter().filter(|pod| !pod.is_terminating()).collect();
        if set.delete(&staying, Deletion::Graceful).await? {
            self.apps.remove_finalizer(&app.meta, OLD_FINALIZER).await?;
        }
        Ok(())
    }
}
