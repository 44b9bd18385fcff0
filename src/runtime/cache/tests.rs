//! The cache is fed watch events and replies by hand, in the orders that a network can produce.

use serde_json::value::to_raw_value;

use super::*;
use crate::runtime::Scope;
use crate::runtime::wire::RawObject;

const KIND: Kind = Kind::new("v1", "ConfigMap", "configmaps");

/// A cache with no watch, and what its listener has heard.
struct Fixture {
    cache: Cache<()>,
    shard: &'static str,
    heard: Arc<Mutex<Vec<String>>>,
}

fn object(name: &str, version: u64) -> Value {
    json!({"metadata": {"namespace": "team", "name": name, "uid": name, "resourceVersion": version.to_string()}})
}

fn key(name: &str) -> Key {
    Key::new("team", name)
}

impl Fixture {
    /// It has listed `a` at version 5, in a list of version 10.
    fn new(scope: Scope) -> Self {
        // Nothing is ever sent with this client.
        let client = Client::new(kube::Config::new("http://127.0.0.1:0".parse().unwrap())).unwrap();
        let by_version = |object: &Cached<()>| vec![object.meta.resource_version.clone()];
        let shard = if scope == Scope::All { "" } else { "team" };
        let this = Self {
            cache: Cache::new(&Watch::new(&client, KIND, scope), |_| (), by_version, Keep::All),
            shard,
            heard: Arc::default(),
        };
        this.send(WatchEvent::ListStarted);
        this.see("a", 5);
        this.send(WatchEvent::ListEnded { version: 10 });
        let heard = this.heard.clone();
        this.cache.on_change(move |change| {
            let version =
                |state: &Option<Arc<Cached<()>>>| state.as_ref().map_or("-".into(), |it| it.version().to_string());
            let echo = if change.origin == Origin::Echo { " echo" } else { "" };
            heard.lock().push(format!("{}>{}{echo}", version(&change.old), version(&change.new)));
        });
        assert_eq!(this.heard(), ["->5"]);
        this
    }

    fn send(&self, event: WatchEvent) {
        self.cache.handle(self.shard, event);
    }

    fn see(&self, name: &str, version: u64) {
        self.send(WatchEvent::Seen(RawObject::new(&KIND, &to_raw_value(&object(name, version)).unwrap()).unwrap()));
    }

    fn see_deleted(&self, name: &str, version: u64) {
        self.send(WatchEvent::Deleted(RawObject::new(&KIND, &to_raw_value(&object(name, version)).unwrap()).unwrap()));
    }

    fn version(&self, name: &str) -> Option<u64> {
        self.cache.get(&key(name)).map(|object| object.version())
    }

    fn heard(&self) -> Vec<String> {
        std::mem::take(&mut self.heard.lock())
    }
}

#[tokio::test]
async fn a_watch_that_is_behind_does_not_undo_our_write() {
    let fixture = Fixture::new(Scope::All);
    fixture.cache.record(&object("a", 20));
    fixture.see("a", 15);
    fixture.see_deleted("a", 16);
    fixture.see("a", 20);
    assert_eq!((fixture.version("a"), fixture.heard()), (Some(20), vec!["5>20".into()]));
    assert_eq!(["5", "20"].map(|term| fixture.cache.indexed(term).len()), [0, 1]);
}

#[tokio::test]
async fn a_late_reply_does_not_bring_back_what_was_deleted() {
    let fixture = Fixture::new(Scope::All);
    fixture.see("b", 11);
    fixture.see_deleted("b", 12);
    fixture.cache.record(&object("b", 11));
    assert_eq!(fixture.version("b"), None);
}

#[tokio::test]
async fn a_new_list_overrules_higher_versions_and_drops_what_vanished() {
    let fixture = Fixture::new(Scope::All);
    fixture.see("b", 50);
    fixture.send(WatchEvent::ListStarted);
    fixture.see("a", 2);
    fixture.send(WatchEvent::ListEnded { version: 3 });
    assert_eq!(fixture.heard(), ["->50", "5>2", "50>-"]);
}

#[tokio::test]
async fn what_we_write_during_a_list_outlives_it_unless_the_list_is_newer() {
    let fixture = Fixture::new(Scope::All);
    fixture.send(WatchEvent::ListStarted);
    for (name, version) in [("a", 30), ("created-later", 31), ("deleted-again", 15)] {
        fixture.cache.record(&object(name, version));
    }
    fixture.see("a", 5);
    fixture.send(WatchEvent::ListEnded { version: 20 });
    assert_eq!(["a", "created-later", "deleted-again"].map(|name| fixture.version(name)), [Some(30), Some(31), None]);
}

#[tokio::test]
async fn a_guarded_write_is_an_echo_whether_its_event_or_its_reply_comes_first() {
    let fixture = Fixture::new(Scope::All);
    fixture.cache.write_guarded(&key("a"), Some("5"), async { Ok(object("a", 11)) }).await.unwrap();
    fixture.see("a", 11);
    let event_first = async {
        fixture.see("b", 12);
        Ok(object("b", 12))
    };
    fixture.cache.write_guarded(&key("b"), None, event_first).await.unwrap();
    assert_eq!(fixture.heard(), ["5>11 echo", "->12 echo"]);
}

#[tokio::test]
async fn someone_elses_change_during_a_write_is_never_taken_for_an_echo() {
    let fixture = Fixture::new(Scope::All);
    let overtaken = async {
        fixture.see("a", 11);
        fixture.see("a", 12);
        Ok(object("a", 11))
    };
    fixture.cache.write_guarded(&key("a"), Some("5"), overtaken).await.unwrap();
    let refused = async {
        fixture.see_deleted("a", 13);
        Err(ApiError::new("update", Some(404), "gone"))
    };
    fixture.cache.write_guarded(&key("a"), Some("12"), refused).await.unwrap_err();
    assert_eq!(fixture.heard(), ["5>11 echo", "11>12", "12>-"]);
}

#[tokio::test]
async fn namespaces_fail_and_are_cleared_one_by_one() {
    let fixture = Fixture::new(Scope::parse("team,other"));
    let is_synced = || futures::FutureExt::now_or_never(fixture.cache.synced()).is_some();
    fixture.send(WatchEvent::Health(Health::Live));
    assert!(!is_synced());
    fixture.cache.handle("other", WatchEvent::Cleared);
    fixture.cache.handle("other", WatchEvent::Health(Health::Failing("forbidden".into())));
    assert!(is_synced());
    assert_eq!((fixture.cache.health("team"), fixture.version("a")), (Health::Live, Some(5)));
    fixture.send(WatchEvent::Cleared);
    assert_eq!(fixture.heard(), ["5>-"]);
}

#[tokio::test]
async fn after_a_restore_the_same_version_is_an_edit_and_what_we_deleted_is_back() {
    let fixture = Fixture::new(Scope::All);
    let edits = Arc::new(Mutex::new(Vec::new()));
    let heard = edits.clone();
    fixture.cache.on_change(move |change| heard.lock().push(change.is_edit()));
    fixture.cache.note_deletion(&key("a"), "a");
    fixture.send(WatchEvent::ListStarted);
    fixture.see("a", 5);
    assert_eq!((fixture.heard(), edits.lock().clone()), (vec!["5>5".into()], vec![true, true]));
    assert!(!fixture.cache.get(&key("a")).unwrap().is_deleting());
}

#[tokio::test]
async fn what_we_write_or_delete_during_the_list_after_a_restore_holds() {
    let fixture = Fixture::new(Scope::All);
    fixture.see("b", 50);
    fixture.send(WatchEvent::ListStarted);
    fixture.cache.record(&object("b", 4));
    fixture.cache.note_deletion(&key("a"), "a");
    fixture.see("a", 1);
    fixture.see("b", 2);
    fixture.send(WatchEvent::ListEnded { version: 3 });
    assert_eq!(fixture.version("b"), Some(4));
    assert!(fixture.cache.get(&key("a")).unwrap().is_deleting());
}
