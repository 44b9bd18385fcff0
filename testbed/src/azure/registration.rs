//! The pools' agents in a form that can be saved, compared and restored.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::State;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub pool: String,
    pub name: String,
    pub enabled: bool,
    pub online: bool,
    pub busy: bool,
    pub capabilities: BTreeMap<String, String>,
}

impl State {
    pub fn registrations(&self) -> Vec<Registration> {
        let registrations = self.agents.values().map(|agent| Registration {
            pool: self.pools[agent.pool as usize - 1].clone(),
            name: agent.name.clone(),
            enabled: agent.enabled,
            online: agent.listening,
            busy: agent.job.is_some(),
            capabilities: agent.capabilities.clone(),
        });
        registrations.collect()
    }

    /// These agents have no pods, so a busy agent's job never ends.
    pub fn restore(&mut self, registrations: &[Registration]) {
        for Registration { pool, name, enabled, online, busy, capabilities } in registrations {
            let agent = self.add_agent(self.pool_id(pool).expect("the pool was added"), name);
            (agent.enabled, agent.listening, agent.capabilities) = (*enabled, *online, capabilities.clone());
            let agent = agent.id;
            if *busy {
                let job = self.queue(pool, &[], Duration::MAX);
                self.assign(job, agent);
            }
        }
    }
}
