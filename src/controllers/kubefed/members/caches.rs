//! One kind, watched in every ready member.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::{Link, Member, Members};
use crate::runtime::{Cache, Cached, Change, Health, Key, Kind, Task, Watch};

/// Takes the member's name and the change.
type Wake<T> = Arc<dyn Fn(Option<(&str, &Change<T>)>) + Send + Sync>;
type ByMember<T> = BTreeMap<String, (Link, Cache<T>)>;

pub struct MemberCaches<T> {
    caches: Arc<Mutex<ByMember<T>>>,
    _follower: Task,
}

/// What is known of one object in one member. Only `Missing` means that it is not there.
#[derive(Debug)]
pub enum Seen<T> {
    Unready(String),
    Loading,
    Unreadable(String),
    Missing,
    Present(Arc<Cached<T>>),
}

impl<T> Seen<T> {
    pub fn present(&self) -> Option<&Cached<T>> {
        match self {
            Self::Present(object) => Some(object),
            _ => None,
        }
    }
}

impl<T: Send + Sync + 'static> MemberCaches<T> {
    /// Watches the objects of `kind` that match `selector` in every ready member, until the result is dropped.
    ///
    /// `wake` gets each change, and `None` when anything may have changed: the roster, or the health of a cache.
    pub fn start(
        members: &Members,
        kind: Kind,
        selector: &'static str,
        view: fn(&Value) -> T,
        wake: impl Fn(Option<&Change<T>>) + Send + Sync + 'static,
    ) -> Self {
        Self::start_naming(members, kind, selector, view, move |change| wake(change.map(|(_, change)| change)))
    }

    /// Like `start`, but `wake` also gets the name of the member that changed.
    pub fn start_naming(
        members: &Members,
        kind: Kind,
        selector: &'static str,
        view: impl Fn(&Value) -> T + Clone + Send + Sync + 'static,
        wake: impl Fn(Option<(&str, &Change<T>)>) + Send + Sync + 'static,
    ) -> Self {
        let mut members = members.clone();
        let wake: Wake<T> = Arc::new(wake);
        let caches = Arc::<Mutex<ByMember<T>>>::default();
        let shared = caches.clone();
        let follower = Task::spawn(async move {
            loop {
                let roster = members.roster.borrow_and_update().clone();
                let mut old = shared.lock().clone();
                let mut new = ByMember::new();
                for member in roster.values() {
                    let Ok(link) = &member.link else { continue };
                    let kept = old.remove(&member.name).filter(|(before, _)| before == link);
                    let entry = kept.unwrap_or_else(|| {
                        let client = link.client.with_timeout(members.list_timeout);
                        let watch = Watch::new(&client, kind.clone(), members.scope.clone()).labels(selector);
                        (link.clone(), waking(Cache::start(watch, view.clone()), member.name.clone(), &wake))
                    });
                    new.insert(member.name.clone(), entry);
                }
                drop(old);
                *shared.lock() = new;
                wake(None);
                if members.roster.changed().await.is_err() {
                    return;
                }
            }
        });
        Self { caches, _follower: follower }
    }

    /// The member's cache, if it is ready. Check its `health` before trusting a miss.
    pub fn of(&self, member: &Member) -> Option<Cache<T>> {
        let caches = self.caches.lock();
        caches.get(&member.name).filter(|(link, _)| member.link.as_ref() == Ok(link)).map(|(_, cache)| cache.clone())
    }

    pub fn get(&self, member: &Member, key: &Key) -> Seen<T> {
        if let Err(why) = &member.link {
            return Seen::Unready(why.clone());
        }
        let Some(cache) = self.of(member) else { return Seen::Loading };
        match (cache.health(&key.namespace), cache.get(key)) {
            (_, Some(object)) => Seen::Present(object),
            (Health::Live, None) => Seen::Missing,
            (Health::Loading, None) => Seen::Loading,
            (Health::Failing(why), None) => Seen::Unreadable(why),
            (Health::NotInstalled, None) => {
                let kind = cache.kind();
                Seen::Unreadable(format!("the cluster does not serve {kind} in {}; install it there", kind.api_version))
            }
        }
    }

    /// The key of each object in any member.
    pub fn keys(&self) -> Vec<Key> {
        let caches = self.caches.lock();
        caches.values().flat_map(|(_, cache)| cache.all()).map(|object| object.meta.key.clone()).collect()
    }
}

fn waking<T: Send + Sync + 'static>(cache: Cache<T>, member: String, wake: &Wake<T>) -> Cache<T> {
    let (on_change, on_health) = (wake.clone(), wake.clone());
    cache.on_change(move |change| on_change(Some((&member, change))));
    cache.on_health(move |_| on_health(None));
    cache
}
