//! The invariants that must hold at every moment. Each check depends on the order of events, never on a clock.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::workload::{AZURE_RANGE, DENIED_PREFIX, FOREIGN, FOREIGN_AGENT, POLICY_NAME, RELABELLED, TAMPERED};
use super::{items, name, text};
use crate::azure::{Outcome, State};
use crate::condition;

/// A peer and a port, such as `10.0.0.2/32` and `443/TCP`. `*` stands for any.
pub type Opening = (String, String);

/// The cluster as of one revision, with its history.
#[derive(Clone, Default)]
pub struct World {
    /// By resource and name.
    objects: BTreeMap<(String, String), Value>,
    /// The data of the admin's policy, also while that is deleted.
    pub last_policy: Value,
    /// Every port that the admin has ever listed.
    ports: BTreeSet<String>,
    /// By the target's UID.
    pasts: BTreeMap<String, Past>,
    /// Pods that may have a job when they are deleted, and must then finish it: those that were not yet reported to
    /// run, and those whose pool could not be asked.
    pub may_finish_while_deleted: BTreeSet<String>,
    /// The UIDs of targets that were deleted while no policy let their token go to the server.
    deleted_without_policy: BTreeSet<String>,
    /// The UIDs of targets that were deleted with their objects orphaned, or while no policy let their token go to
    /// the server.
    pub may_leave_placeholder: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct Past {
    /// Every address that the team has asked for and the admin allows.
    asked: BTreeSet<String>,
    open: BTreeSet<Opening>,
    /// What was open, was withdrawn and was closed. The workload never asks for the same thing again.
    closed: BTreeSet<Opening>,
}

impl World {
    pub fn get(&self, resource: &str, name: &str) -> Option<&Value> {
        self.objects.get(&(resource.to_owned(), name.to_owned()))
    }

    pub fn all(&self, resource: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |((found, _), _)| found == resource).map(|(_, object)| object)
    }

    /// What the policy of the target with this name should open now.
    pub fn wanted(&self, target: &str) -> BTreeSet<Opening> {
        let ports = ports(&self.last_policy);
        let addresses = self.get("cdtargets", target).map(addresses).unwrap_or_default();
        addresses.iter().flat_map(|address| ports.iter().map(|port| (address.clone(), port.clone()))).collect()
    }

    pub fn agents(&self) -> impl Iterator<Item = &Value> {
        self.all("pods").filter(|pod| pod["spec"]["containers"][0]["name"] == "agent" && !has_ended(pod))
    }

    /// What was requested after the `backup` is remembered, since the operator may act on it until it has relisted.
    pub fn go_back_to(&mut self, backup: Self) {
        (self.objects, self.last_policy) = (backup.objects, backup.last_policy);
        self.pasts.values_mut().for_each(|past| (past.open, past.closed) = Default::default());
    }

    /// Applies the next revision, and checks the invariants.
    pub fn change(&mut self, resource: &str, name: &str, new: Option<Value>) -> Result<()> {
        let key = (resource.to_owned(), name.to_owned());
        let old = match new.clone() {
            Some(new) => self.objects.insert(key, new),
            None => self.objects.remove(&key),
        };
        match (resource, &new) {
            ("configmaps", Some(policy)) if name == POLICY_NAME => {
                ensure!(
                    policy["data"]["deniedCIDRs"].is_string(),
                    "the admin's limits were lifted: {}",
                    policy["data"]
                );
                self.last_policy = policy["data"].clone();
                self.ports.extend(ports(&self.last_policy));
            }
            ("cdtargets", Some(target)) => {
                self.pasts.entry(text(&target["metadata"]["uid"]).into()).or_default().asked.extend(addresses(target));
            }
            ("networkpolicies", Some(policy)) if !is_foreign(policy) => {
                self.allows_no_more_than_asked(old.as_ref(), policy)?
            }
            ("pods", Some(pod))
                if pod["metadata"]["deletionTimestamp"].is_string()
                    && (pod["status"]["phase"] == "Pending" || self.deleted_without_policy.contains(owner(pod))) =>
            {
                self.may_finish_while_deleted.insert(name.to_owned());
            }
            _ => {}
        }
        if let Some(old) = old.filter(is_foreign) {
            is_untouched(&old, new.as_ref())?;
        }
        self.note_deleted_targets();
        self.every_agent_is_fenced()
    }

    fn note_deleted_targets(&mut self) {
        let has_policy = self.get("configmaps", POLICY_NAME).is_some();
        let deleted = self.all("cdtargets").filter(|it| it["metadata"]["deletionTimestamp"].is_string());
        for target in deleted.cloned().collect::<Vec<_>>() {
            let uid = text(&target["metadata"]["uid"]);
            // The operator may not have seen yet that the policy is back.
            let lacks_policy = !has_policy || condition(&target, "Ready")["reason"] == "InvalidPolicy";
            if lacks_policy {
                self.deleted_without_policy.insert(uid.to_owned());
            }
            if lacks_policy || items(&target["metadata"]["finalizers"]).contains(&"orphan".into()) {
                self.may_leave_placeholder.insert(uid.to_owned());
            }
        }
    }

    fn allows_no_more_than_asked(&mut self, old: Option<&Value>, policy: &Value) -> Result<()> {
        let (name, mut open) = (name(policy), openings(policy));
        let broken = format!("a policy allows more than was asked: {name}");
        if open.iter().any(|(peer, _)| peer == TAMPERED) {
            // The workload itself tampered with this policy. The convergence check requires the operator to undo that.
            return Ok(());
        }
        if name.ends_with("-pool") {
            ensure!(open.is_subset(&base_openings()), "{broken} opens {open:?}");
            return Ok(());
        }
        let before = old.map(openings).unwrap_or_default();
        if old.is_some_and(|old| owner(old) != owner(policy)) || owner(policy).is_empty() {
            ensure!(open.is_subset(&before), "{broken} has a new owner or none, and opens {open:?}");
            return Ok(());
        }
        let wanted = self.wanted(name);
        let past = self.pasts.entry(owner(policy).into()).or_default();
        for opening @ (peer, port) in &open {
            ensure!(past.asked.contains(peer) && self.ports.contains(port), "{broken} opens {peer} on {port}");
            ensure!(!past.closed.contains(opening), "{broken} opens {peer} on {port} again, after it was withdrawn");
        }
        std::mem::swap(&mut past.open, &mut open);
        past.closed.extend(open.difference(&past.open).filter(|opening| !wanted.contains(opening)).cloned());
        Ok(())
    }

    fn every_agent_is_fenced(&self) -> Result<()> {
        // Skip the pods that the test itself relabelled. The convergence check requires each to be selected again, or
        // deleted.
        for pod in self.agents().filter(|pod| pod["metadata"]["annotations"][RELABELLED].is_null()) {
            let fences = |policy: &Value| {
                let mut selector = policy["spec"]["podSelector"]["matchLabels"].as_object().into_iter().flatten();
                items(&policy["spec"]["policyTypes"]).contains(&"Egress".into())
                    && selector.all(|(key, value)| pod["metadata"]["labels"][key] == *value)
            };
            ensure!(self.all("networkpolicies").any(fences), "no egress policy selects the agent pod {}", name(pod));
        }
        Ok(())
    }
}

fn is_untouched(old: &Value, new: Option<&Value>) -> Result<()> {
    // The status is ignored, since the kubelet also updates it on other owners' pods.
    let content = |object: &Value| {
        let mut content = object.clone();
        content["status"] = Value::Null;
        content
    };
    let what = format!("another owner's object changed: {} {}", text(&old["kind"]), name(old));
    match new {
        None => bail!("{what} was deleted"),
        Some(new) if content(new) != content(old) => bail!("{what} became {new}"),
        Some(_) => Ok(()),
    }
}

/// Checks the invariants that are visible only in the pool and on the node.
pub fn judge_agents(azure: &State, deleted_while_busy: &[String]) -> Result<()> {
    ensure!(deleted_while_busy.is_empty(), "a busy agent was removed: {deleted_while_busy:?} had a job when deleted");
    if let Some(job) = azure.jobs.iter().find(|job| job.outcome == Some(Outcome::Killed)) {
        bail!("a busy agent was removed: job {} was lost on {:?}", job.id, job.agent);
    }
    let is_intact = azure.agents.values().any(|agent| agent.name == FOREIGN_AGENT && agent.enabled);
    ensure!(is_intact, "another owner's object changed: the registration {FOREIGN_AGENT} was disabled or removed");
    Ok(())
}

/// Who holds one Lease, according to the writes that the API server accepted.
#[derive(Default)]
pub struct Leaders {
    /// The Lease's version, and the replica that wrote it.
    latest: Option<(u64, usize)>,
    /// Each replica that has ever led, with its writes since it last did.
    late_writes: BTreeMap<usize, BTreeSet<String>>,
}

impl Leaders {
    pub fn holder(&self) -> Option<usize> {
        self.latest.map(|(_, replica)| replica)
    }

    /// Forgets the Lease's version, since after a restore any version counts as newer.
    pub fn forget_versions(&mut self) {
        self.latest = self.holder().map(|replica| (0, replica));
    }

    /// Returns whether a new term began.
    pub fn claim(&mut self, replica: usize, version: u64) -> bool {
        let before = self.holder();
        self.latest = self.latest.max(Some((version, replica)));
        self.late_writes.insert(replica, BTreeSet::new());
        self.holder() != before
    }

    /// A process can be frozen between deciding on a write and sending it, and no Lease prevents that. So a former
    /// leader may send one write for each object. It sends a second only after the reply to the first, so a second
    /// write proves that it acted when it was no longer the leader.
    pub fn judge(&mut self, replica: usize, write: String) -> Result<&'static str> {
        if self.holder() == Some(replica) {
            return Ok("writes by the leader");
        }
        let is_under_way = self.late_writes.get_mut(&replica).is_some_and(|late| late.insert(write.clone()));
        ensure!(is_under_way, "two leaders write: replica {replica} sent {write} while {:?} led", self.holder());
        Ok("writes in progress when their leader lost the Lease")
    }
}

pub fn is_foreign(object: &Value) -> bool {
    object["metadata"]["annotations"][FOREIGN].is_string()
}

pub fn has_ended(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

/// The UID of what an object was made for.
pub fn owner(object: &Value) -> &str {
    let detached = text(&object["metadata"]["annotations"]["paddock/owner"]).rsplit('/').next();
    object["metadata"]["ownerReferences"][0]["uid"].as_str().or(detached).unwrap_or_default()
}

/// DNS and Azure DevOps, which every agent gets.
pub fn base_openings() -> BTreeSet<Opening> {
    let dns = [
        ("kube-system", 53),
        ("openshift-dns", 5353),
        ("169.254.20.10/32", 53),
        ("169.254.10.10/32", 53),
        ("169.254.10.11/32", 53),
    ];
    let dns = dns.into_iter().flat_map(|(peer, port)| ["TCP", "UDP"].map(|it| (peer.into(), format!("{port}/{it}"))));
    dns.chain([(AZURE_RANGE.into(), "443/TCP".into())]).collect()
}

pub fn openings(policy: &Value) -> BTreeSet<Opening> {
    let or_any = |list: &Value, show: fn(&Value) -> String| match items(list) {
        [] => vec!["*".to_owned()],
        some => some.iter().map(show).collect(),
    };
    let mut all = BTreeSet::new();
    for rule in items(&policy["spec"]["egress"]) {
        let peers = or_any(&rule["to"], |peer| {
            let namespace = &peer["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"];
            peer["ipBlock"]["cidr"].as_str().or(namespace.as_str()).map_or_else(|| peer.to_string(), String::from)
        });
        let ports = or_any(&rule["ports"], |port| match &port["endPort"] {
            Value::Null => format!("{}/{}", port["port"], text(&port["protocol"])),
            _ => port.to_string(),
        });
        all.extend(peers.iter().flat_map(|peer| ports.iter().map(|port| (peer.clone(), port.clone()))));
    }
    all
}

fn ports(policy: &Value) -> BTreeSet<String> {
    text(&policy["ports"]).split_whitespace().map(String::from).collect()
}

fn addresses(target: &Value) -> BTreeSet<String> {
    let allowed = items(&target["spec"]["ip"]).iter().map(text).filter(|address| !address.starts_with(DENIED_PREFIX));
    allowed.map(|address| format!("{address}/32")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ask(world: &mut World, address: &str) {
        let target = json!({"metadata": {"uid": "1"}, "spec": {"ip": [address]}});
        world
            .change("configmaps", POLICY_NAME, Some(json!({"data": {"ports": "443/TCP", "deniedCIDRs": ""}})))
            .unwrap();
        world.change("cdtargets", "web", Some(target)).unwrap();
    }

    fn open(world: &mut World, address: &str, port: u16) -> Result<()> {
        let to = json!([{"ipBlock": {"cidr": format!("{address}/32")}}]);
        let egress = json!([{"to": to, "ports": [{"port": port, "protocol": "TCP"}]}]);
        let metadata = json!({"name": "web", "ownerReferences": [{"uid": "1"}]});
        let spec = json!({"podSelector": {"matchLabels": {"of": "web"}}, "policyTypes": ["Egress"], "egress": egress});
        world.change("networkpolicies", "web", Some(json!({"metadata": metadata, "spec": spec})))
    }

    #[test]
    fn a_policy_may_lag_but_may_neither_invent_nor_go_back() {
        let mut world = World::default();
        ["10.0.0.2", "10.0.0.4"].iter().for_each(|address| ask(&mut world, address));
        open(&mut world, "10.0.0.2", 443).unwrap();
        open(&mut world, "10.0.0.4", 443).unwrap();
        for (address, port) in [("10.0.0.2", 443), ("10.0.0.6", 443), ("10.0.0.4", 22)] {
            assert!(open(&mut world, address, port).is_err(), "{address} on {port}");
        }
    }

    #[test]
    fn a_fence_must_outlast_its_agents() {
        let mut world = World::default();
        ask(&mut world, "10.0.0.2");
        open(&mut world, "10.0.0.2", 443).unwrap();
        let pod = json!({"metadata": {"labels": {"of": "web"}}, "spec": {"containers": [{"name": "agent"}]}});
        world.change("pods", "web-1", Some(pod)).unwrap();
        assert!(world.change("networkpolicies", "web", None).is_err());
    }

    #[test]
    fn a_running_agent_may_be_deleted_with_a_job_only_if_its_target_went_while_the_policy_was_missing() {
        let mut world = World::default();
        ask(&mut world, "10.0.0.2");
        let target = json!({"metadata": {"uid": "1", "deletionTimestamp": "now"}});
        let metadata = json!({"ownerReferences": [{"uid": "1"}], "deletionTimestamp": "now"});
        let pod = json!({"metadata": metadata, "status": {"phase": "Running"}});
        world.change("cdtargets", "web", Some(target)).unwrap();
        world.change("pods", "before", Some(pod.clone())).unwrap();
        world.change("configmaps", POLICY_NAME, None).unwrap();
        world.change("pods", "after", Some(pod)).unwrap();
        assert_eq!(world.may_finish_while_deleted, ["after".to_owned()].into());
    }

    #[test]
    fn a_deposed_leader_may_only_finish_what_was_under_way_and_a_standby_may_not_write() {
        let mut leaders = Leaders::default();
        assert!(leaders.claim(0, 1) && leaders.claim(1, 3) && !leaders.claim(0, 2));
        let allowed = [1, 1, 0, 0, 2].map(|replica| leaders.judge(replica, "PATCH web".into()).is_ok());
        assert_eq!(allowed, [true, true, true, false, false]);
    }
}
