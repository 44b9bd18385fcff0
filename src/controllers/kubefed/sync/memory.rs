//! What is remembered of one federated object between passes.

use std::sync::Arc;

use super::federated::Federated;
use super::metrics::Gauges;
use super::progress::Progress;
use super::rollout::Staging;
use super::source::Source;
use super::sources::Sources;
use crate::api::kubefed::rollout::RolloutState;
use crate::runtime::Cached;

#[derive(Default)]
pub struct Memory {
    pub progress: Progress,
    /// Set only for an object with a staged rollout.
    pub staging: Option<Box<Staging>>,
    /// The source of the last pass. It supplies the old revision when one edit both adds waves and changes the
    /// template.
    last_source: Option<Arc<Source>>,
    pub gauges: Gauges,
}

impl Memory {
    pub fn new(progress: Progress) -> Self {
        Self { progress, ..Self::default() }
    }

    /// Starts, continues or ends the staging of `object`, and returns the source of each cluster's copy.
    pub fn sources(&mut self, object: &Cached<Federated>, stored: Option<&RolloutState>) -> Sources {
        let source = &object.view.source;
        if object.view.fault.is_some() {
            return Sources::new(source, stored);
        }
        let last = self.last_source.replace(source.clone());
        if !source.rules.rollout.is_staged() {
            self.staging = None;
            return Sources::new(source, None);
        }
        let known = Vec::from_iter([&**source].into_iter().chain(last.as_deref()));
        let staging =
            self.staging.get_or_insert_with(|| Staging::begin(&object.meta.uid, &known, &self.progress.holders).into());
        staging.follow(stored);
        Sources::new(source, Some(&staging.state))
    }
}
