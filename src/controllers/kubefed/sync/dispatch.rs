//! Starts the actions that a plan asks for, each as a task of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::act::Job;
use super::copies::Seen;
use super::plan::{Action, Step};
use super::progress::{CopyState, Progress, Request};
use super::propagator::Propagator;
use super::sources::Sources;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::members::Roster;
use crate::runtime::{Key, Task};

/// A snapshot of one federated object and its copies.
pub struct Situation<'a> {
    pub key: &'a Key,
    pub sources: &'a Sources,
    pub roster: Arc<Roster>,
    pub seen: BTreeMap<String, Seen>,
    pub namespace_version: Option<String>,
    pub delete_options: Option<String>,
    /// Whether the object's status has never been written.
    pub is_new: bool,
}

impl Propagator {
    pub(super) fn observe<'a>(&self, key: &'a Key, sources: &'a Sources) -> Situation<'a> {
        let (roster, copy) = (self.federation.members.roster(), sources.current.copy_key());
        let seen = roster.values().map(|member| (member.name.clone(), self.copies.get(member, &copy))).collect();
        Situation { key, sources, roster, seen, namespace_version: None, delete_options: None, is_new: false }
    }

    /// Starts or continues each step, and returns the state of each copy.
    pub(super) fn carry_out(
        &self,
        situation: &Situation,
        progress: &mut Progress,
        steps: BTreeMap<String, Step>,
    ) -> BTreeMap<String, CopyState> {
        let (mut states, mut pursued) = (BTreeMap::new(), BTreeSet::new());
        for (cluster, step) in steps {
            let conflict = match &step {
                Step::UpToDate => {
                    progress.written(&cluster).and_then(|it| progress.pausing_conflict(&cluster, &it.digest))
                }
                Step::Act(Action::Ensure(wanted)) => progress.pausing_conflict(&cluster, &wanted.digest),
                _ => None,
            };
            let state = match conflict.map_or(step, Step::Report) {
                Step::UpToDate => CopyState::Done,
                Step::Wait => CopyState::Pending,
                Step::Report(failure) => CopyState::Failed(failure),
                Step::Act(action) => {
                    pursued.insert(cluster.clone());
                    self.pursue(situation, progress, &cluster, action).unwrap_or(CopyState::Pending)
                }
            };
            states.insert(cluster, state);
        }
        progress.tidy(&pursued, &situation.roster);
        if let Some(delay) = progress.next_look() {
            self.objects.queue.add_after(situation.key.clone(), delay);
        }
        states
    }

    fn pursue(
        &self,
        situation: &Situation,
        progress: &mut Progress,
        cluster: &str,
        action: Action,
    ) -> Option<CopyState> {
        let (member, copy) = (situation.roster.get(cluster)?, situation.seen.get(cluster)?.present());
        let link = member.link.clone().ok()?;
        let (mut kind, mut is_spent) = (kinds::of(&self.assignment.target), false);
        if let Action::Ensure(wanted) = &action {
            is_spent = progress.holders.get(cluster).is_some_and(|holder| holder.has_spent(wanted));
            // A template may be written in another version of its kind.
            if let Some(templated) = wanted.object["apiVersion"].as_str()
                && templated.rsplit_once('/').map_or("", |(group, _)| group) == self.assignment.target.group
            {
                kind.api_version = templated.to_owned().into();
            }
        }
        let job = Job {
            action: action.clone(),
            source: situation.sources.of(cluster).unwrap_or(&situation.sources.current).clone(),
            cluster: cluster.to_owned(),
            kind,
            key: situation.sources.current.copy_key(),
            member: link.client.clone(),
            host: self.federation.context.client.clone(),
            cache: self.copies.of(member),
            is_likely_absent: situation.is_new && copy.is_none(),
            written: progress.written(cluster).cloned(),
            is_spent,
            adopt: self.federation.config.sync_controller.adopt_resources.is_enabled(),
            delete_options: situation.delete_options.clone(),
        };
        let (turns, queue, key) = (link.turns.clone(), self.objects.queue.clone(), situation.key.clone());
        let request = Request {
            action,
            link,
            copy_version: copy.map(|copy| copy.meta.resource_version.clone()),
            namespace_version: situation.namespace_version.clone(),
            delete_options: situation.delete_options.clone(),
        };
        Some(progress.pursue(cluster, request, |slot| {
            Task::spawn(async move {
                let _turn = turns.acquire().await;
                let outcome = job.run().await;
                slot.get_or_init(|| outcome);
                queue.add(key);
            })
        }))
    }
}
