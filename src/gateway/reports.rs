//! Each target's ConnectionReport. A replica adds up what it has seen, and then adds that to the stored report.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::directory::Access;
use crate::api::connection_report::{ConnectionReport, ConnectionReportSpec, MAX_ENTRIES, ReportEntry, Verdict};
use crate::runtime::{ApiError, Client, Key, Kind};

/// A name that is new to the report is written within this time. Changes to counts alone wait for `SLOW`.
pub const FAST: Duration = Duration::from_secs(1);
const SLOW: Duration = Duration::from_secs(10);
const WRITES_AT_ONCE: usize = 4;

type EntryKey = (Verdict, String, i32);

#[derive(Default)]
pub struct Reports {
    by_target: Mutex<HashMap<Key, Unwritten>>,
}

struct Unwritten {
    access: Arc<Access>,
    tally: Tally,
    /// What the report had when this replica last wrote it, and when that was.
    stored: Option<(HashSet<EntryKey>, Instant)>,
}

#[derive(Clone, Default)]
struct Tally {
    entries: BTreeMap<EntryKey, ReportEntry>,
    dropped: i64,
}

impl Tally {
    fn add(&mut self, entry: ReportEntry) {
        let key = (entry.verdict, entry.name.clone(), entry.port);
        let Some(known) = self.entries.get_mut(&key) else {
            self.entries.insert(key, entry);
            return;
        };
        let count = known.count.saturating_add(entry.count);
        let bytes_sent = known.bytes_sent.saturating_add(entry.bytes_sent);
        let bytes_received = known.bytes_received.saturating_add(entry.bytes_received);
        if entry.last_seen >= known.last_seen {
            *known = entry;
        }
        (known.count, known.bytes_sent, known.bytes_received) = (count, bytes_sent, bytes_received);
    }

    fn add_all(&mut self, other: Self) {
        other.entries.into_values().for_each(|entry| self.add(entry));
        self.dropped = self.dropped.saturating_add(other.dropped);
        self.trim();
    }

    /// Drops the entries over the limit: lookups first, since a job can make any number of them, and then the oldest.
    fn trim(&mut self) {
        let excess = self.entries.len().saturating_sub(MAX_ENTRIES);
        if excess == 0 {
            return;
        }
        let mut keys: Vec<_> = self
            .entries
            .iter()
            .map(|(key, it)| (it.verdict != Verdict::LookedUp, it.last_seen.0, key.clone()))
            .collect();
        keys.sort();
        keys.into_iter().take(excess).for_each(|(.., key)| drop(self.entries.remove(&key)));
        self.dropped = self.dropped.saturating_add(excess.try_into().unwrap_or(i64::MAX));
    }
}

impl Unwritten {
    fn is_due(&self) -> bool {
        let is_news = |stored: &HashSet<_>| self.tally.entries.keys().any(|key| !stored.contains(key));
        !self.tally.entries.is_empty()
            && self.stored.as_ref().is_none_or(|(stored, at)| is_news(stored) || at.elapsed() >= SLOW)
    }
}

impl Reports {
    pub fn add(&self, access: &Arc<Access>, entry: ReportEntry) {
        let mut all = self.by_target.lock();
        let fresh = || Unwritten { access: access.clone(), tally: Tally::default(), stored: None };
        let unwritten = all.entry(access.target.clone()).or_insert_with(fresh);
        unwritten.access = access.clone();
        unwritten.tally.add(entry);
        // Trimming sorts, so it is not done for each new name.
        if unwritten.tally.entries.len() >= 2 * MAX_ENTRIES {
            unwritten.tally.trim();
        }
    }

    /// To be called every `FAST`.
    pub async fn write_due(&self, client: &Client) {
        self.write(client, Unwritten::is_due).await;
    }

    pub async fn write_all(&self, client: &Client) {
        self.write(client, |unwritten| !unwritten.tally.entries.is_empty()).await;
    }

    /// What cannot be written now is kept for the next time.
    async fn write(&self, client: &Client, is_due: fn(&Unwritten) -> bool) {
        let due: Vec<_> = {
            let mut all = self.by_target.lock();
            all.retain(|_, it| {
                !it.tally.entries.is_empty() || it.stored.as_ref().is_some_and(|(_, at)| at.elapsed() < SLOW)
            });
            all.values_mut()
                .filter(|it| is_due(it))
                .map(|it| (it.access.clone(), std::mem::take(&mut it.tally)))
                .collect()
        };
        let write = |(access, tally): (Arc<Access>, Tally)| async move {
            let outcome = add_to_stored(client, &access, &tally).await;
            let mut all = self.by_target.lock();
            let Some(unwritten) = all.get_mut(&access.target) else { return };
            let stored = outcome.unwrap_or_else(|error| {
                tracing::warn!("cannot write the report of {}, will retry: {error}", access.target);
                unwritten.tally.add_all(tally);
                unwritten.tally.entries.keys().cloned().collect()
            });
            unwritten.stored = Some((stored, Instant::now()));
        };
        futures::stream::iter(due).for_each_concurrent(WRITES_AT_ONCE, write).await;
    }
}

/// Replicas write the same object, so each write is conditional on the version that was read. Returns the entries that
/// the report has afterwards.
async fn add_to_stored(client: &Client, access: &Access, news: &Tally) -> Result<HashSet<EntryKey>, ApiError> {
    const TRIES: usize = 5;
    let Some(owner) = &access.owner else { return Ok(HashSet::new()) };
    let (kind, mut tries) = (Kind::of::<ConnectionReport>(), 1);
    loop {
        let stored = client.get(&kind, &access.target).await?;
        // Ignore a report that was left by an earlier target of the same name.
        let own = stored.as_ref().filter(|it| it["metadata"]["ownerReferences"][0]["uid"] == owner.uid);
        let earlier = own.and_then(|it| ConnectionReportSpec::deserialize(&it["spec"]).ok()).unwrap_or_default();
        let mut all = Tally { entries: BTreeMap::new(), dropped: earlier.dropped };
        earlier.entries.into_iter().for_each(|entry| all.add(entry));
        all.add_all(news.clone());

        let spec = ConnectionReportSpec { entries: all.entries.values().cloned().collect(), dropped: all.dropped };
        let mut report = ConnectionReport { metadata: access.target.metadata(), spec };
        report.metadata.owner_references = Some(vec![owner.clone()]);
        report.metadata.resource_version =
            stored.as_ref().and_then(|it| it["metadata"]["resourceVersion"].as_str()).map(String::from);
        let written = match stored {
            Some(_) => client.replace(&kind, &json!(report)).await,
            None => client.create(&kind, &json!(report)).await,
        };
        match written {
            Err(error) if error.is_conflict() && tries < TRIES => tries += 1,
            outcome => return outcome.map(|_| all.entries.into_keys().collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use k8s_openapi::jiff::Timestamp;

    use super::*;

    fn entry(name: &str, verdict: Verdict, second: i64) -> ReportEntry {
        ReportEntry {
            name: name.into(),
            port: 443,
            verdict,
            cause: format!("at {second}"),
            count: 1,
            bytes_sent: 10,
            bytes_received: 100,
            last_seen: Time(Timestamp::from_second(second).unwrap()),
            pod: "pod".into(),
            job: None,
        }
    }

    #[test]
    fn counts_add_up_in_any_order_and_the_latest_cause_stays() {
        for seconds in [[1, 2, 3], [3, 1, 2]] {
            let mut tally = Tally::default();
            seconds.into_iter().for_each(|second| tally.add(entry("a.test", Verdict::Allowed, second)));
            let expected =
                ReportEntry { count: 3, bytes_sent: 30, bytes_received: 300, ..entry("a.test", Verdict::Allowed, 3) };
            assert_eq!(tally.entries.into_values().collect::<Vec<_>>(), [expected]);
        }
    }

    #[test]
    fn a_flood_of_lookups_pushes_no_connection_out() {
        let (mut stored, mut flood) = (Tally::default(), Tally::default());
        stored.add(entry("old.test", Verdict::Refused, 0));
        (1..=900).for_each(|second| flood.add(entry(&format!("{second}.test"), Verdict::LookedUp, second)));
        stored.add_all(flood);
        let has = |name: &str| stored.entries.values().any(|entry| entry.name == name);
        assert_eq!((stored.entries.len(), stored.dropped), (MAX_ENTRIES, 401));
        assert!(has("old.test") && has("900.test") && !has("1.test"));
    }
}
