//! A copy that has our label but no federated object is unlabelled, never deleted.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::copies::Seen;
use super::federated;
use super::memory::Memory;
use super::plan::{Action, Step};
use super::propagator::Propagator;
use super::sources::Sources;
use crate::api::kubefed::federated::FederatedSpec;
use crate::runtime::{Halt, Health, Key};

impl Propagator {
    pub(super) async fn release_strays(&self, key: &Key) -> Result<(), Halt> {
        self.sightings.take(key);
        let sources = Sources::new(&Arc::new(federated::source(&self.assignment, key, FederatedSpec::default())), None);
        let situation = self.observe(key, &sources);
        // A member's controller may copy our label to objects that it creates, such as from a Service to its Endpoints.
        let is_stray = |seen: &Seen| seen.present().is_some_and(|copy| copy.meta.controller().is_none());
        let strays = situation.seen.iter().filter(|(_, seen)| is_stray(seen));
        let steps: BTreeMap<_, _> = strays.map(|(cluster, _)| (cluster.clone(), Step::Act(Action::Unlabel))).collect();
        if steps.is_empty()
            || self.objects.cache.health(&key.namespace) != Health::Live
            || self.federation.context.client.get(self.objects.cache.kind(), key).await?.is_some()
        {
            self.memory.lock().remove(key);
            return Ok(());
        }
        let mut all = self.memory.lock();
        let memory = all.entry(key.clone()).or_default();
        if !memory.progress.uid.is_empty() {
            *memory = Memory::default();
        }
        for (cluster, outcome) in memory.progress.collect() {
            match outcome.failure {
                Some(failure) => tracing::warn!(cluster, "{}", failure.message),
                None if outcome.verb.is_some() => {
                    tracing::info!(cluster, "unlabelled a copy that has no federated object")
                }
                None => {}
            }
        }
        self.carry_out(&situation, &mut memory.progress, steps);
        Ok(())
    }
}
