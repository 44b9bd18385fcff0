//! Checks each change to a copy, as a watch on its member reports it.
//!
//! The workload records that a deletion or a wave is allowed before it makes the edit that allows it. A watch can
//! report a change late but never early, so a slow machine never causes a false failure.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::chaos::{Journal, lock, name, text};
use crate::federation::{Federation, MEMBERS};

pub const IMAGE: &str = "/spec/template/spec/containers/0/image";

/// A member's number, and the name of a copy or of an image.
type InMember = (usize, String);

#[derive(Default)]
struct Ledger {
    /// The earliest time at which each image may appear in each member.
    images: BTreeMap<InMember, Instant>,
    /// How many more times each copy may be deleted.
    withdrawals: BTreeMap<InMember, usize>,
    uids: BTreeMap<InMember, String>,
}

impl Ledger {
    fn judge(&mut self, member: usize, copy: &Value, exists: bool, now: Instant) -> Result<()> {
        let (key, cluster, uid) = ((member, name(copy).to_owned()), MEMBERS[member], text(&copy["metadata"]["uid"]));
        let before = if exists { self.uids.insert(key.clone(), uid.to_owned()) } else { self.uids.remove(&key) };
        // Another UID shows a deletion that the watch has missed.
        if !exists || before.is_some_and(|before| before != uid) {
            let withdrawals = self.withdrawals.entry(key).or_default();
            ensure!(*withdrawals > 0, "a copy that should stay was deleted: {} in {cluster}", name(copy));
            *withdrawals -= 1;
        }
        if let Some(image) = copy.pointer(IMAGE).map(text) {
            let is_due = self.images.get(&(member, image.to_owned())).is_some_and(|due| *due <= now);
            ensure!(is_due, "a wave started early: {image} reached {cluster}");
        }
        Ok(())
    }
}

pub struct Judge {
    pub journal: Journal,
    ledger: Arc<Mutex<Ledger>>,
    _watches: JoinSet<()>,
}

impl Judge {
    pub async fn watch(federation: &Federation<'_>, journal: &Journal) -> Self {
        let (ledger, mut watches) = (Arc::<Mutex<Ledger>>::default(), JoinSet::new());
        for (member, plane) in federation.clusters.members.iter().enumerate() {
            for (group, kind) in [("apps", "Deployment"), ("", "ConfigMap")] {
                let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
                let copies = kube::Api::namespaced_with(plane.kube_client().await, &federation.namespace, &resource);
                watches.spawn(follow(member, copies, ledger.clone(), journal.clone()));
            }
        }
        Self { journal: journal.clone(), ledger, _watches: watches }
    }

    pub fn allow_image(&self, member: usize, image: &str, from: Instant) {
        self.journal.note(format!("{image} may reach {} in {:?}", MEMBERS[member], from - Instant::now()));
        lock(&self.ledger).images.insert((member, image.to_owned()), from);
    }

    pub fn allow_deletion(&self, member: usize, name: &str) {
        self.journal.note(format!("{name} may be deleted in {}", MEMBERS[member]));
        *lock(&self.ledger).withdrawals.entry((member, name.to_owned())).or_default() += 1;
    }
}

async fn follow(member: usize, copies: kube::Api<DynamicObject>, ledger: Arc<Mutex<Ledger>>, journal: Journal) {
    let mut events = watcher(copies, watcher::Config::default()).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let (copy, exists) = match event {
            Ok(watcher::Event::Apply(copy) | watcher::Event::InitApply(copy)) => (json!(copy), true),
            Ok(watcher::Event::Delete(copy)) => (json!(copy), false),
            _ => continue,
        };
        let seen = json!([exists, copy.pointer(IMAGE), copy["spec"]["replicas"], copy["status"]["availableReplicas"]]);
        journal.note(format!("{} in {}: exists, image, replicas, available: {seen}", name(&copy), MEMBERS[member]));
        journal.count(if exists { "changes to copies checked" } else { "deletions of copies checked" });
        let judged = lock(&ledger).judge(member, &copy, exists, Instant::now());
        if let Err(broken) = judged {
            journal.fail(broken.to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_withdrawal_allows_one_deletion_in_one_member() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let copy = |uid| json!({"metadata": {"name": "a", "uid": uid}});
        ledger.withdrawals.insert((1, "a".into()), 1);
        assert!(ledger.judge(0, &copy("1"), false, now).is_err());
        assert!(ledger.judge(1, &copy("1"), false, now).is_ok());
        assert!(ledger.judge(1, &copy("2"), true, now).is_ok());
        assert!(ledger.judge(1, &copy("3"), true, now).is_err());
    }

    #[test]
    fn an_image_is_early_until_its_time_in_that_member() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let copy = json!({"spec": {"template": {"spec": {"containers": [{"image": "new"}]}}}});
        let due = now + Duration::from_secs(1);
        ledger.images.insert((1, "new".into()), due);
        assert!(ledger.judge(0, &copy, true, due).is_err());
        assert!(ledger.judge(1, &copy, true, now).is_err());
        assert!(ledger.judge(1, &copy, true, due).is_ok());
    }
}
