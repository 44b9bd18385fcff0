//! The findings that an author has looked at and accepted, each with a reason, in a file beside the code.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};

use super::{
    diff,
    finding::{Finding, Findings, Rule},
    names, validate,
};
use crate::{
    api::names::near_miss,
    yaml::{self, Document, Node},
};

pub mod rules {
    crate::olm::finding::rules! {
        Warning UNUSED "accept-unused" "Remove the entry, or copy its path from the finding.";
    }
}

/// The file that is read from the current folder if no other is named.
pub const DEFAULT_FILE: &str = "accepted-findings.yaml";

#[derive(Default)]
pub struct Acceptances(Vec<Entry>);

struct Entry {
    rule: &'static Rule,
    path: String,
    reason: String,
    source: Document,
    is_used: AtomicBool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with rule, path and reason")]
struct WrittenEntry {
    rule: String,
    path: String,
    reason: String,
}

#[derive(Serialize)]
pub struct Accepted {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

impl Acceptances {
    pub fn read(path: &Path) -> Result<Self, yaml::Error> {
        let mut entries = Vec::new();
        for document in yaml::read(path)? {
            let list = document.at("accept");
            let stray = document.root().fields().find(|(key, _)| *key != "accept").map(|(_, field)| field);
            if stray.is_some() || !document.value.is_object() || !list.is_absent() && !list.value().is_array() {
                let message = "write `accept:`, and below it a list of entries with rule, path and reason";
                return Err(stray.unwrap_or(document.root()).error(message));
            }
            for entry in list.items().filter(|entry| !entry.is_absent()) {
                entries.push(Entry::parse(&entry)?);
            }
        }
        Ok(Self(entries))
    }

    /// Removes the accepted findings from `findings`, and returns them.
    pub fn take(&self, findings: &mut Findings) -> Vec<Accepted> {
        let mut accepted = Vec::new();
        for finding in std::mem::take(&mut findings.0) {
            let matching: Vec<&Entry> = self.0.iter().filter(|entry| entry.covers(&finding)).collect();
            matching.iter().for_each(|entry| entry.is_used.store(true, Ordering::Relaxed));
            match matching.first() {
                Some(entry) => accepted.push(Accepted { finding, reason: entry.reason.clone() }),
                None => findings.0.push(finding),
            }
        }
        accepted
    }

    /// Reports the entries that matched nothing. All commands share one file, so each checks only the entries for its
    /// own `rules`.
    pub fn unused(&self, rules: &[&Rule]) -> Findings {
        let mut findings = Findings::default();
        for entry in &self.0 {
            if rules.contains(&entry.rule) && !entry.is_used.load(Ordering::Relaxed) {
                let message = format!("no finding of {} is at {}", entry.rule.id, entry.path);
                findings.add(rules::UNUSED, &entry.source.root(), message);
            }
        }
        findings
    }
}

impl Entry {
    fn parse(node: &Node) -> Result<Self, yaml::Error> {
        let WrittenEntry { rule, path, reason } = node.parse_as_text()?;
        let known = || validate::rules::ALL.iter().chain(diff::rules::ALL);
        let Some(found) = known().find(|known| known.id == rule.trim()) else {
            let hint = near_miss(&rule, known().map(|rule| rule.id))
                .map_or("see `paddock-bundle rules`".to_owned(), |near| format!("did you mean {near}?"));
            return Err(node.get("rule").error(format!("{rule:?} is not a rule of validate or diff; {hint}")));
        };
        if path.trim().is_empty() {
            return Err(node.get("path").error("copy the path from the finding, or write \"*\" for all"));
        }
        if reason.trim().is_empty() {
            return Err(node.get("reason").error("say why the finding is acceptable"));
        }
        let (path, reason) = (path.trim().to_owned(), reason.trim().to_owned());
        Ok(Self { rule: found, path, reason, source: node.to_document(), is_used: AtomicBool::new(false) })
    }

    /// An entry's path also covers every field below it. It may omit the file, or include the file's folders.
    fn covers(&self, finding: &Finding) -> bool {
        if self.rule != finding.rule {
            return false;
        }
        let field = finding.path.split_once(':').map_or("", |(_, field)| field);
        let with_folders = format!("{}:{field}", finding.location.file);
        let from_any_folder = format!("*/{}", self.path);
        let covers = |pattern: &str, path: &str| {
            ["", ".*", "[*", ":*"].iter().any(|below| names::matches(&format!("{pattern}{below}"), path))
        };
        [&finding.path, field, &with_folders].iter().any(|path| covers(&self.path, path))
            || self.path.contains('/') && covers(&from_any_folder, &with_folders)
    }
}
