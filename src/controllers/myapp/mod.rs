//! MyApp: keeps `replica` pods of one image and command, and rolls them when either changes.

mod ownership;
mod plan;
mod spec;
mod status;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use self::plan::{PROBATION, plan};
use self::spec::Spec;
use crate::api::myapp::{self, MyAppStatus};
use crate::runtime::podset::{Exit, Pod, PodSet};
use crate::runtime::{
    Cache, Cached, Context, Controller, Health, Key, Kind, Package, Permission, Problem, Queue, Reach, Severity,
};

const GROUP: &str = "stable.example.com";
const KIND: Kind = Kind::new("stable.example.com/v1", "MyApp", "myapps");
const LABEL: &str = "myapp";
/// example-bash-operator's. Owner references do its job.
const OLD_FINALIZER: &str = "finalizer.stable.example.com";
const WORKERS: usize = 16;

pub const CONTROLLER: Controller = Controller {
    name: "myapp",
    package: Some(Package::Paddock),
    crds: || vec![myapp::crd()],
    user_kinds: &[(GROUP, "myapps"), (GROUP, "myapps/scale")],
    permissions,
    run: |context| run(context).boxed(),
};

fn permissions() -> Vec<Permission> {
    let watched = |group, resources, verbs, reason| Permission::new(Reach::Watched, group, resources, verbs, reason);
    vec![
        watched(GROUP, "myapps", "get list watch patch", "Read MyApps, and remove the bash operator's finalizer."),
        watched(GROUP, "myapps/status", "patch", "Report on a MyApp's pods."),
        watched(GROUP, "myapps/finalizers", "update", "Make a MyApp the owner of its pods."),
        watched(
            "",
            "pods",
            "get list watch create patch delete",
            "Run a MyApp's pods, and adopt those with its label.",
        ),
        watched("", "events", "create", "Say why a MyApp's pods do not start."),
    ]
}

struct App {
    spec: Result<Spec, Problem>,
    status: MyAppStatus,
}

impl App {
    fn read(object: &Value) -> Self {
        Self { spec: Spec::parse(object), status: MyAppStatus::deserialize(&object["status"]).unwrap_or_default() }
    }
}

struct MyApps {
    context: Context,
    queue: Queue,
    apps: Cache<App>,
    /// Indexed by the MyApp that their label names.
    pods: Cache<Pod>,
    /// Each with its MyApp's UID. A reconcile takes its own out while it runs.
    sets: Mutex<HashMap<Key, (String, PodSet)>>,
    /// By MyApp, pods that may have lost its label.
    departed: Arc<Mutex<HashMap<Key, BTreeSet<Key>>>>,
}

async fn run(context: Context) -> anyhow::Result<()> {
    let queue = Queue::default();
    let apps = Cache::start(context.watch(KIND), App::read);
    let pods = Cache::start_indexed(context.watch(Kind::POD).labels(LABEL), spec::read_pod, |pod| {
        ownership::labelled_for(&pod.meta).iter().map(Key::to_string).collect()
    });
    let departed = Arc::<Mutex<HashMap<Key, BTreeSet<Key>>>>::default();
    queue.follow(&apps);
    let (waker, departures) = (queue.clone(), departed.clone());
    pods.on_change(move |change| {
        if let Some((app, pod)) = ownership::departed(change) {
            departures.lock().entry(app.clone()).or_default().insert(pod);
            waker.add(app);
        }
        change.states().filter_map(|pod| ownership::labelled_for(&pod.meta)).for_each(|app| waker.add(app));
    });
    tokio::join!(apps.filled(), pods.filled());
    context.mark_ready();

    let controller = MyApps { context, queue, apps, pods, sets: Mutex::default(), departed };
    controller.queue.run(&controller.context, CONTROLLER.name, WORKERS, |key| controller.reconcile(key)).await;
    Ok(())
}

impl MyApps {
    async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        let (remembered, departed) = (self.sets.lock().remove(&key), self.departed.lock().remove(&key));
        let Some(app) = self.apps.get(&key) else { return Ok(()) };
        let mut set = match remembered {
            Some((uid, set)) if uid == app.meta.uid => set,
            _ => PodSet::new(&self.context.client, &self.pods, &key.namespace),
        };
        let mut departed = departed.unwrap_or_default();
        let result = self.serve(&app, &mut set, &mut departed).await;
        if !departed.is_empty() {
            self.departed.lock().entry(key.clone()).or_default().append(&mut departed);
        }
        self.sets.lock().insert(key, (app.meta.uid.clone(), set));
        result
    }

    async fn serve(&self, app: &Cached<App>, set: &mut PodSet, departed: &mut BTreeSet<Key>) -> Result<(), Problem> {
        if self.pods.health(&app.meta.key.namespace) != Health::Live {
            return Err(Problem::transient("ApiRequestFailed", "the watch on pods is down, so they can't be counted"));
        }
        while let Some(pod) = departed.first() {
            self.release(&app.meta, pod).await?;
            departed.pop_first();
        }
        if app.is_deleting() {
            return self.finalize(app, set).await;
        }
        if !self.adopt_strays(&app.meta).await? {
            return Ok(());
        }
        if app.meta.has_finalizer(OLD_FINALIZER) {
            self.drop_old_finalizer(app).await?;
        }
        let outcome = match &app.view.spec {
            Ok(spec) => self.converge(app, spec, set).await,
            Err(problem) => Err(problem.clone()),
        };
        self.report(app, &self.observe(app, set), outcome.as_ref().err()).await?;
        outcome
    }

    fn observe(&self, app: &Cached<App>, set: &mut PodSet) -> Vec<Pod> {
        set.observe(self.members(&app.meta).iter().map(AsRef::as_ref))
    }

    async fn converge(&self, app: &Cached<App>, spec: &Spec, set: &mut PodSet) -> Result<(), Problem> {
        let (key, revision) = (&app.meta.key, spec.revision());
        let pods = self.observe(app, set);
        let next = plan(spec.replicas, &revision, &pods, Timestamp::now());
        set.aim_at(&revision);
        if let Some(pod) = next.false_start {
            let how = pod.trouble.as_deref().unwrap_or("exit code 0");
            let cause = format!("pod {} ended within {} s: {how}; see its logs", pod.name, PROBATION.as_secs());
            set.note_false_start(pod, cause);
        }
        if next.ready == spec.replicas {
            set.note_success();
        }
        // Removals come first, so that the surge holds at every instant.
        if set.delete(&next.remove, Exit::GracefulIfUnchanged).await? {
            set.create(&spec.pod(&app.meta), &format!("{}-", key.name), next.create).await?;
        }

        let pods = self.observe(app, set);
        let rest = plan(spec.replicas, &revision, &pods, Timestamp::now());
        let unfinished = rest.create > 0 || !rest.remove.is_empty();
        for delay in rest.look_again.into_iter().chain(unfinished.then(|| set.wait().unwrap_or(PROBATION / 10))) {
            self.queue.add_after(key.clone(), delay);
        }
        status::shortfall(spec, &pods, &rest, set.setback()).map_or(Ok(()), Err)
    }

    /// Only a MyApp that was deleted before we could adopt its pods needs more than the garbage collector.
    async fn finalize(&self, app: &Cached<App>, set: &mut PodSet) -> Result<(), Problem> {
        if !app.meta.has_finalizer(OLD_FINALIZER) {
            return Ok(());
        }
        let pods = if app.meta.has_finalizer("orphan") { Vec::new() } else { self.observe(app, set) };
        let staying: Vec<_> = pods.iter().filter(|pod| !pod.is_terminating()).collect();
        if set.delete(&staying, Exit::Graceful).await? {
            self.drop_old_finalizer(app).await?;
        }
        Ok(())
    }

    async fn drop_old_finalizer(&self, app: &Cached<App>) -> Result<(), Problem> {
        self.apps.record(&self.context.client.set_finalizer(&KIND, &app.meta, OLD_FINALIZER, false).await?);
        Ok(())
    }

    async fn report(&self, app: &Cached<App>, pods: &[Pod], problem: Option<&Problem>) -> Result<(), Problem> {
        let status = status::status(app, pods, problem, Timestamp::now());
        if status == app.view.status {
            return Ok(());
        }
        match self.context.client.write_status(&KIND, &app.meta, &json!(status)).await {
            Err(error) if error.is_not_found() => return Ok(()),
            written => self.apps.record(&written?),
        };
        let is_news = |problem: &&Problem| app.view.status.conditions.iter().all(|old| old.reason != problem.reason);
        if let Some(problem) = problem.filter(is_news).filter(|problem| !status::ROUTINE.contains(&problem.reason)) {
            self.context.events.publish(&KIND, &app.meta, Severity::Warning, problem.reason, &problem.message).await;
        }
        Ok(())
    }
}

/// One of the pods that a MyApp would get.
pub fn render(key: &Key, object: &Value) -> Result<Value, Problem> {
    let mut pod = Spec::parse(object)?.pod(&crate::runtime::Meta { key: key.clone(), ..Default::default() });
    let labels = pod["metadata"]["labels"].take();
    pod["metadata"] = json!({"namespace": key.namespace, "generateName": format!("{}-", key.name), "labels": labels});
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    Ok(pod)
}
