//! Two replicas of the control plane, each started again when it ends.

use std::sync::Mutex;

use crate::chaos::replicas::log_if_ended;
use crate::chaos::{Journal, lock};
use crate::federation::{SYSTEM, run_replica};
use crate::{ControlPlane, Operator, eventually};

pub struct Replicas<'a> {
    host: &'a ControlPlane,
    journal: Journal,
    running: [tokio::sync::Mutex<Option<Operator>>; 2],
    ended_logs: Mutex<String>,
}

impl<'a> Replicas<'a> {
    pub fn new(host: &'a ControlPlane, journal: &Journal) -> Self {
        Self { host, journal: journal.clone(), running: Default::default(), ended_logs: Mutex::default() }
    }

    pub async fn keep_running(&self) {
        for (number, place) in self.running.iter().enumerate() {
            let mut place = place.lock().await;
            if let Some(operator) = place.as_mut() {
                let Some(log) = log_if_ended(number, operator, &self.journal) else { continue };
                lock(&self.ended_logs).push_str(&log);
            }
            *place = Some(run_replica(self.host, SYSTEM).await);
        }
    }

    pub async fn kill_leader(&self) {
        eventually("a leader", async || {
            for place in &self.running {
                if let Some(operator) = place.lock().await.as_mut()
                    && operator.leads().await
                {
                    operator.kill().await;
                    self.journal.count("federation leaders killed");
                    return Ok(());
                }
            }
            Err("none".into())
        })
        .await;
    }

    pub fn logs(&self) -> String {
        let running = self.running.iter().filter_map(|place| Some(place.try_lock().ok()?.as_ref()?.process.log()));
        running.fold(lock(&self.ended_logs).clone(), |logs, log| format!("{logs}--- a running replica ---\n{log}"))
    }
}
