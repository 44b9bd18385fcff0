//! Two replicas of the operator, each started again when it ends, as a kubelet would.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Mutex};

use super::line::{CDTARGET_LEASE, Line, Network};
use super::{Journal, lock};
use crate::{Operator, Scratch};

const ELECTION: [&str; 4] = [
    "--leader-elect",
    "--leader-elect-lease-duration=2s",
    "--leader-elect-renew-deadline=1600ms",
    "--leader-elect-retry-period=200ms",
];

pub struct Replicas {
    network: Arc<Network>,
    system: String,
    team: String,
    /// By replica number. Each new process gets a new number.
    running: Mutex<BTreeMap<usize, (Operator, Line)>>,
    ended_logs: Mutex<Vec<String>>,
    scratch: Scratch,
}

impl Replicas {
    pub fn new(network: Arc<Network>, system: &str, team: &str) -> Self {
        let (running, ended_logs, scratch) = Default::default();
        Self { network, system: system.into(), team: team.into(), running, ended_logs, scratch }
    }

    /// Replaces those that have ended.
    pub async fn keep_running(&self) {
        let journal = &self.network.journal;
        lock(&self.running).retain(|number, (operator, _)| {
            let Some(log) = log_if_ended(*number, operator, journal) else { return true };
            lock(&self.ended_logs).push(log);
            false
        });
        while lock(&self.running).len() < 2 {
            let number = lock(&self.running).len() + lock(&self.ended_logs).len();
            let line = Line::faulty(self.network.clone(), number).await;
            let kubeconfig = self.scratch.write(&format!("{number}.kubeconfig"), line.kubeconfig());
            let flags = [&["--namespace", &self.system], &ELECTION[..]].concat();
            let operator = Operator::spawn(&kubeconfig, &flags, &[("WATCH_NAMESPACE", &self.team)]);
            lock(&self.running).insert(number, (operator, line));
        }
    }

    /// The replica that holds the Lease of the CDTarget controller, if it is still there.
    pub fn leader(&self) -> Option<usize> {
        let holder = lock(&self.network.leaders).get(CDTARGET_LEASE)?.holder();
        holder.filter(|number| lock(&self.running).contains_key(number))
    }

    pub fn signal(&self, number: usize, signal: &str) {
        if let Some((operator, _)) = lock(&self.running).get(&number) {
            self.network.journal.note(format!("replica {number} gets SIG{signal}"));
            operator.process.signal(signal);
        }
    }

    pub fn kill_all(&self) {
        let numbers: Vec<_> = lock(&self.running).keys().copied().collect();
        numbers.into_iter().for_each(|number| self.signal(number, "KILL"));
    }

    pub fn other_than(&self, number: usize) -> Option<usize> {
        lock(&self.running).keys().copied().find(|other| *other != number)
    }

    pub fn logs(&self) -> String {
        let mut logs = lock(&self.ended_logs).concat();
        for (number, (operator, _)) in lock(&self.running).iter() {
            logs += &format!("--- replica {number} ---\n{}", operator.process.log());
        }
        logs
    }
}

/// The log of a replica that has ended. Only a kill or a lost Lease may end one.
pub fn log_if_ended(number: usize, operator: &mut Operator, journal: &Journal) -> Option<String> {
    let (status, log) = (operator.process.exit_status()?, operator.process.log());
    if log.contains("panicked") || (status.signal() != Some(9) && !log.contains("lost the Lease")) {
        journal.fail(format!("replica {number} crashed with {status}:\n{}", operator.process.log_tail()));
    }
    journal.note(format!("replica {number} ended with {status}"));
    Some(format!("--- replica {number} ---\n{log}"))
}
