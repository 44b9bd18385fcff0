//! Follows the Services that targets list. A namespace is watched only while a target uses a Service in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use parking_lot::Mutex;

use super::backends::{SERVICE_LABEL, ServiceView, SliceView};
use crate::fence::{ServiceAnswer, ServiceName};
use crate::runtime::{Cache, Cached, Change, Client, Health, InUse, Key, Kind, Queue, Scope, Watch};

/// How long a pass waits for a namespace's first list. It is short so that it does not delay the removal of access.
const FIRST_LIST: Duration = Duration::from_secs(2);

pub struct ClusterServices {
    client: Client,
    namespaces: InUse<String, Watched>,
    /// For each target, the handles that keep its namespaces' watches running.
    in_use: Mutex<BTreeMap<Key, Vec<Arc<Watched>>>>,
    readers: Readers,
}

/// The Services that each target reads.
#[derive(Clone)]
struct Readers {
    by_target: Arc<Mutex<BTreeMap<Key, Vec<ServiceName>>>>,
    queue: Queue,
}

struct Watched {
    services: Cache<ServiceView>,
    /// Indexed by their Service's name.
    slices: Cache<SliceView>,
}

#[derive(Default)]
pub struct Readings {
    pub answers: BTreeMap<ServiceName, ServiceAnswer>,
    /// Why each remaining Service has no answer.
    pub unread: BTreeMap<ServiceName, String>,
}

impl ClusterServices {
    pub fn new(client: &Client, queue: &Queue) -> Self {
        let readers = Readers { by_target: Arc::default(), queue: queue.clone() };
        Self { client: client.clone(), namespaces: InUse::default(), in_use: Mutex::default(), readers }
    }

    /// From now on `target` is queued when one of these Services changes, and for no other.
    pub async fn read(&self, target: &Key, wanted: Vec<ServiceName>) -> Readings {
        let mut readings = Readings::default();
        if wanted.is_empty() {
            self.forget(target);
            return readings;
        }
        self.readers.by_target.lock().insert(target.clone(), wanted.clone());
        let namespaces: BTreeSet<_> = wanted.iter().map(|service| service.namespace.clone()).collect();
        let watch = |name: String| (name.clone(), self.namespaces.get_or(name.clone(), || self.watch(&name)));
        let watched: BTreeMap<_, _> = namespaces.into_iter().map(watch).collect();
        self.in_use.lock().insert(target.clone(), watched.values().cloned().collect());
        let listed = watched.values().map(|it| async { tokio::join!(it.services.attempted(), it.slices.attempted()) });
        // A list that arrives after the timeout queues its readers then.
        let _ = tokio::time::timeout(FIRST_LIST, futures::future::join_all(listed)).await;
        for service in wanted {
            match watched[&service.namespace].answer(&service) {
                Ok(answer) => drop(readings.answers.insert(service, answer)),
                Err(cause) => drop(readings.unread.insert(service, cause)),
            }
        }
        readings
    }

    pub fn forget(&self, target: &Key) {
        self.readers.by_target.lock().remove(target);
        self.in_use.lock().remove(target);
    }

    fn watch(&self, namespace: &str) -> Watched {
        let watch = |kind| Watch::new(&self.client, kind, Scope::namespace(namespace));
        let services = Cache::start(watch(Kind::of::<Service>()), ServiceView::of);
        let slices = Cache::start_indexed(watch(Kind::of::<EndpointSlice>()), SliceView::of, service_of);
        self.readers.follow(&services, namespace, |service| vec![service.meta.key.name.clone()]);
        self.readers.follow(&slices, namespace, service_of);
        Watched { services, slices }
    }
}

fn service_of(slice: &Cached<SliceView>) -> Vec<String> {
    slice.meta.labels.get(SERVICE_LABEL).map(String::from).into_iter().collect()
}

impl Readers {
    /// `names` gives the Services that an object of `cache` concerns.
    fn follow<T>(&self, cache: &Cache<T>, namespace: &str, names: fn(&Cached<T>) -> Vec<String>)
    where
        T: PartialEq + Send + Sync + 'static,
    {
        let (readers, own) = (self.clone(), namespace.to_owned());
        cache.on_change(move |change: &Change<T>| {
            let same = change.old.as_ref().zip(change.new.as_ref());
            if same.is_none_or(|(old, new)| old.view != new.view || names(old) != names(new)) {
                let changed: Vec<_> = change.states().flat_map(names).collect();
                readers.wake(|service| service.namespace == own && changed.contains(&service.name));
            }
        });
        let (readers, own) = (self.clone(), namespace.to_owned());
        cache.on_health(move |_| readers.wake(|service| service.namespace == own));
    }

    fn wake(&self, is_changed: impl Fn(&ServiceName) -> bool) {
        let by_target = self.by_target.lock();
        let concerned = by_target.iter().filter(|(_, services)| services.iter().any(&is_changed));
        concerned.for_each(|(target, _)| self.queue.add_bulk(target.clone()));
    }
}

impl Watched {
    fn answer(&self, name: &ServiceName) -> Result<ServiceAnswer, String> {
        for health in [self.services.health(&name.namespace), self.slices.health(&name.namespace)] {
            match health {
                Health::Live => {}
                Health::Failing(cause) => return Err(cause),
                Health::Loading | Health::NotInstalled => return Err("it is being read".into()),
            }
        }
        let (service, slices) =
            (self.services.get(&Key::new(&name.namespace, &name.name)), self.slices.indexed(&name.name));
        let slices: Vec<_> = slices.iter().map(|slice| &slice.view).collect();
        Ok(service.map_or(Err("there is no such Service".into()), |it| it.view.backend(name.port, &slices)))
    }
}
