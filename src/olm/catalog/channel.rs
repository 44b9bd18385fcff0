//! A channel's upgrade graph. The edits keep it valid: it has one head, which every entry can upgrade to.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::blob::name_of;
use crate::olm::{range::Range, version::BundleVersion};

/// The version of each bundle of a package, by name.
pub type Versions = BTreeMap<String, BundleVersion>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Channel {
    pub name: String,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// Fields that are written back unchanged. They come first, so that the fields below override them.
    #[serde(flatten)]
    other_fields: Map<String, Value>,
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub replaces: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skips: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub skip_range: String,
}

impl Entry {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Reads an entry whose fields have the right types.
    pub fn of(written: &Value) -> Self {
        let mut fields = written.as_object().cloned().unwrap_or_default();
        fields.retain(|_, field| !field.is_null());
        if let Some(Value::Array(skips)) = fields.get_mut("skips") {
            skips.retain(|name| name.as_str().is_some_and(|name| !name.is_empty()));
        }
        let empty_skips = fields.get("skips").filter(|skips| skips[0].is_null()).cloned();
        let mut entry = Self::deserialize(fields).unwrap_or_default();
        entry.other_fields.extend(empty_skips.map(|skips| ("skips".to_owned(), skips)));
        entry
    }

    pub fn range_covers(&self, version: &Version) -> bool {
        self.skip_range.parse::<Range>().is_ok_and(|range| range.contains(version))
    }

    fn names(&self, earlier: &str) -> bool {
        self.replaces == earlier || self.skips.iter().any(|skipped| skipped == earlier)
    }

    pub fn skip(&mut self, name: &str) {
        if !name.is_empty() && name != self.name && !self.names(name) {
            self.skips.push(name.to_owned());
        }
    }
}

impl Channel {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), entries: Vec::new() }
    }

    /// Reads a blob whose fields have the right types.
    pub(super) fn of(blob: &Value) -> Self {
        let entries = blob["entries"].as_array().into_iter().flatten().map(Entry::of).collect();
        Self { name: name_of(blob).to_owned(), entries }
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    /// The entries that no other entry replaces or skips.
    pub fn heads(&self) -> Vec<&str> {
        let names = self.entries.iter().map(|entry| entry.name.as_str());
        names.filter(|name| !self.entries.iter().any(|entry| entry.names(name))).collect()
    }

    pub fn is_skipped(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.skips.iter().any(|skipped| skipped == name))
    }

    /// Follows `replaces` from `head`. OLM never installs a skipped bundle, so the chain ends before one. If there is a
    /// cycle, the error is the entry that repeats.
    pub fn chain<'a>(&'a self, head: &'a str) -> Result<Vec<&'a str>, &'a str> {
        let (mut chain, mut current) = (Vec::new(), head);
        while let Some(entry) = self.entry(current).filter(|_| !self.is_skipped(current)) {
            if chain.contains(&current) {
                return Err(current);
            }
            chain.push(current);
            current = &entry.replaces;
        }
        Ok(chain)
    }

    /// Whether OLM can upgrade from the bundle `from` to `to` in any number of steps. `from` need not be in the
    /// channel.
    pub fn leads(&self, from: &str, version: &Version, to: &str, versions: &Versions) -> bool {
        let (mut pending, mut seen) = (vec![(from, Some(version))], BTreeSet::new());
        while let Some((name, version)) = pending.pop() {
            for entry in &self.entries {
                if (entry.names(name) || version.is_some_and(|version| entry.range_covers(version)))
                    && seen.insert(entry.name.as_str())
                {
                    let version = versions.get(&entry.name).map(|known| &known.version);
                    pending.extend((!self.is_skipped(&entry.name)).then_some((entry.name.as_str(), version)));
                }
            }
        }
        seen.contains(to)
    }

    /// Adds an entry, or replaces the one of its name.
    pub fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|known| known.name == entry.name) {
            Some(known) => *known = entry,
            None => self.entries.push(entry),
        }
    }

    pub fn sort(&mut self, versions: &Versions) {
        self.entries.sort_by_key(|entry| versions.get(&entry.name));
    }

    /// Makes each entry replace the next lower one that is not skipped. The lowest entry keeps its `replaces` if that
    /// names a bundle outside the channel.
    pub fn link_by_version(&mut self, versions: &Versions) {
        self.sort(versions);
        let names: Vec<String> = self.entries.iter().map(|entry| entry.name.clone()).collect();
        for (index, entry) in self.entries.iter_mut().enumerate() {
            entry.skips.retain(|skipped| !names[index..].contains(skipped));
        }
        for index in 0..names.len() {
            match names[..index].iter().rfind(|earlier| !self.is_skipped(earlier)) {
                Some(previous) => self.entries[index].replaces = previous.clone(),
                None if names[index..].contains(&self.entries[index].replaces) => self.entries[index].replaces.clear(),
                None => {}
            }
        }
    }

    /// Makes each entry skip the lower patches of its minor version.
    pub fn skip_patches(&mut self, versions: &Versions) {
        self.sort(versions);
        let minor = |name: &str| versions.get(name).map(|known| (known.version.major, known.version.minor));
        let names: Vec<String> = self.entries.iter().map(|entry| entry.name.clone()).collect();
        for (index, entry) in self.entries.iter_mut().enumerate() {
            entry.replaces.clear();
            names[..index].iter().filter(|it| minor(it) == minor(&names[index])).for_each(|patch| entry.skip(patch));
        }
    }

    /// A skip range allows an upgrade, but is ignored when finding the head, so the channel would have several heads.
    /// An entry that replaces nothing is therefore made to replace the previous release, if its skip range already
    /// covers it.
    pub fn link_skip_ranges(&mut self, versions: &Versions) {
        self.sort(versions);
        for index in 1..self.entries.len() {
            let (previous, entry) = (&self.entries[index - 1], &self.entries[index]);
            let is_covered = versions.get(&previous.name).is_some_and(|known| entry.range_covers(&known.version));
            // If an entry replaces the same bundle as its predecessor, the predecessor was inserted later.
            let is_loose = entry.replaces.is_empty() || entry.replaces == previous.replaces;
            if is_covered && is_loose && !self.is_skipped(&previous.name) {
                self.entries[index].replaces = previous.name.clone();
            }
        }
    }

    /// Inserts an entry in version order. Upgrades that other entries allow remain possible.
    pub fn insert(&mut self, mut entry: Entry, versions: &Versions) {
        let own = versions.get(&entry.name);
        let head = self.heads().first().copied().unwrap_or_default();
        let chain: Vec<String> = self.chain(head).unwrap_or_default().into_iter().map(String::from).collect();
        let place = chain.iter().position(|name| versions.get(name) < own).unwrap_or(chain.len());
        // Skipping a link of the chain would end the chain there.
        entry.skips.retain(|skipped| !chain.contains(skipped));
        let named = std::mem::replace(&mut entry.replaces, chain.get(place).cloned().unwrap_or_default());
        if !self.has(&named) {
            if entry.replaces.is_empty() { entry.replaces = named } else { entry.skip(&named) }
        }
        let later = place.checked_sub(1).filter(|_| !self.is_skipped(&entry.name)).map(|index| &chain[index]);
        if let Some(later) = self.entries.iter_mut().find(|known| Some(&known.name) == later) {
            let displaced = std::mem::replace(&mut later.replaces, entry.name.clone());
            if !chain.contains(&displaced) {
                later.skip(&displaced);
            }
        }
        self.entries.push(entry);
        self.sort(versions);
    }

    /// Removes an entry. Its successors inherit its edges and skip it, so that its users can still upgrade.
    pub fn remove(&mut self, name: &str, versions: &Versions) {
        let was_skipped = self.is_skipped(name);
        let Some(index) = self.entries.iter().position(|entry| entry.name == name) else { return };
        let removed = self.entries.remove(index);
        let mut is_head = true;
        for entry in self.entries.iter_mut().filter(|entry| entry.names(name)) {
            is_head = false;
            if entry.replaces == name {
                entry.replaces = if was_skipped { String::new() } else { removed.replaces.clone() };
            }
            [name].into_iter().chain(removed.skips.iter().map(String::as_str)).for_each(|skipped| entry.skip(skipped));
        }
        // Entries that only the removed head skipped must be linked into the chain again.
        if is_head && !self.is_sound() {
            self.link_by_version(versions);
        }
    }

    fn is_sound(&self) -> bool {
        let [head] = self.heads()[..] else { return false };
        let is_reached = |chain: &[&str], name: &str| chain.contains(&name) || self.is_skipped(name);
        self.chain(head).is_ok_and(|chain| self.entries.iter().all(|entry| is_reached(&chain, &entry.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions() -> Versions {
        let version = |number: u64| BundleVersion { version: Version::new(1, number / 3, number % 3), release: None };
        (0..9).map(|number| (format!("p{number}"), version(number))).collect()
    }

    fn any_entry(name: &str, random: &mut fastrand::Rng) -> Entry {
        let mut any_name = || if random.bool() { String::new() } else { format!("p{}", random.u8(..9)) };
        let earlier = |other: String| if other.as_str() < name { other } else { String::new() };
        let mut entry = Entry { replaces: earlier(any_name()), ..Entry::named(name) };
        entry.skip(&earlier(any_name()));
        entry
    }

    #[test]
    fn every_edit_leaves_one_head_that_all_entries_reach() {
        let (versions, mut random) = (versions(), fastrand::Rng::with_seed(1));
        for _ in 0..300 {
            let listed: Vec<&String> = versions.keys().filter(|name| *name == "p4" || random.bool()).collect();
            let mut channel = Channel::named("stable");
            channel.entries = listed.iter().map(|name| any_entry(name, &mut random)).collect();
            random.shuffle(&mut channel.entries);
            if random.bool() {
                channel.skip_patches(&versions);
            }
            channel.link_by_version(&versions);
            assert_eq!(channel.heads(), [*listed.last().unwrap()], "{channel:?}");
            for _ in 0..12 {
                let (name, before) = (format!("p{}", random.u8(..9)), channel.clone());
                match channel.has(&name) {
                    true => channel.remove(&name, &versions),
                    false => channel.insert(any_entry(&name, &mut random), &versions),
                }
                assert!(channel.entries.is_empty() || channel.is_sound(), "{name}: {before:?} became {channel:?}");
            }
        }
    }

    #[test]
    fn those_who_run_a_removed_bundle_still_upgrade() {
        let versions = versions();
        let mut channel = Channel { name: "stable".into(), entries: ["p0", "p1", "p2"].map(Entry::named).into() };
        channel.link_by_version(&versions);
        channel.remove("p1", &versions);
        assert!(["p0", "p1"].iter().all(|name| channel.leads(name, &versions[*name].version, "p2", &versions)));
        assert!(!channel.leads("p2", &versions["p2"].version, "p0", &versions));
    }
}
