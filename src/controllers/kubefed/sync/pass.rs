//! One pass over one federated object: observe, plan, start the actions, and gather what is to be reported.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::act::Outcome;
use super::copies::{Seen, Sighting};
use super::dispatch::Situation;
use super::federated::{self, Federated};
use super::memory::Memory;
use super::plan::{self, Life, NamespaceRule, Observed, Plan};
use super::progress::{CopyState, Progress};
use super::propagator::Propagator;
use super::rollout::{self, Decision, Reading, Recheck, Staging};
use super::sources::Sources;
use super::state::{ClusterResult, ClusterResults, Failure, Hold};
use super::status::Findings;
use super::versions::{Holder, Holders};
use super::{health, jobs};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::rollout::{Revision, RolloutState, STATE_ANNOTATION};
use crate::api::kubefed::{CONFIRM_DELETION_ANNOTATION, DELETE_OPTION_ANNOTATION, ORPHAN_ANNOTATION, listed, orphans};
use crate::controllers::kubefed::members;
use crate::runtime::{Cached, Health, Key, Meta};

/// The writes to the host that a pass results in.
pub struct HostUpdates {
    pub news: Vec<(String, Outcome)>,
    /// `None` while a member has yet to answer.
    pub found: Option<Result<Findings, Hold>>,
    /// `None` if the PropagatedVersion need not be written yet.
    pub record: Option<(Sources, Holders)>,
    /// The changes to the federated object's annotations.
    pub annotations: Map<String, Value>,
    pub is_acting: bool,
}

impl Propagator {
    /// `None` until the FederatedNamespaces are known.
    pub(super) fn pass(&self, object: &Cached<Federated>) -> Option<HostUpdates> {
        let meta = &object.meta;
        let (namespace, namespace_version) = self.namespace_rule(&meta.key.namespace)?;
        let stored = RolloutState::read(meta.annotation(STATE_ANNOTATION), &meta.uid);
        let mut all = self.memory.lock();
        let memory = all.entry(meta.key.clone()).or_default();
        if memory.progress.uid != meta.uid {
            let progress = Progress::new(&meta.uid, self.recorded_holders(object, stored.as_ref()));
            *memory = Memory::new(progress);
        }
        // Collect finished tasks before reading the caches, because a task updates the cache before it ends.
        let news = memory.progress.collect();
        let rechecked = memory.staging.as_ref().map(|staging| staging.rechecked()).unwrap_or_default();
        let sources = memory.sources(object, stored.as_ref());
        let situation = Situation {
            namespace_version,
            delete_options: meta.annotation(DELETE_OPTION_ANNOTATION).map(String::from),
            is_new: object.view.status.conditions.is_empty(),
            ..self.observe(&meta.key, &sources)
        };
        let sightings = self.sightings.take(&meta.key);
        note_copies(&mut memory.progress.holders, &situation, &sightings);

        let confirmed = listed(meta.annotation(CONFIRM_DELETION_ANNOTATION)).map(String::from).collect();
        let (life, labels) = (life_of(object), members::labels(&situation.roster));
        let mut planned = match &object.view.fault {
            Some(fault) if life == Life::Live => Err(fault.clone()),
            _ => plan::plan(&Observed {
                sources: &sources,
                created: meta.created,
                life,
                namespace,
                home: self.federation.home(),
                roster: &situation.roster,
                labels: &labels,
                seen: &situation.seen,
                holders: &memory.progress.holders,
                confirmed: &confirmed,
            }),
        };
        let steps = planned.as_mut().map(|plan| std::mem::take(&mut plan.steps)).unwrap_or_default();
        let states = self.carry_out(&situation, &mut memory.progress, steps);
        let is_answered = !states.values().any(|state| matches!(state, CopyState::Pending));

        let mut annotations = Map::new();
        let found = planned.map(|plan| {
            let mut clusters = results(&plan, states, &situation, &memory.progress.holders);
            let staging = memory.staging.as_deref_mut().filter(|_| life == Life::Live);
            let decision = staging.map(|staging| {
                let was_unwell = |cluster| sightings.get(cluster).is_some_and(|it| it.was_unwell);
                let readings =
                    plan.placed.iter().map(|it| (it, Reading { result: clusters.get(it), was_unwell: was_unwell(it) }));
                let observed = rollout::Observed {
                    rules: &sources.current.rules.rollout,
                    target: &Revision::of(&sources.current.spec),
                    labels: &labels,
                    holding: &plan.holding,
                    standings: &staging.clocks.read(&staging.state, readings.collect(), Instant::now()),
                    rechecked: &rechecked,
                    room: rollout::room(meta, &sources.current),
                };
                let decision = rollout::decide(staging.state.clone(), &observed);
                self.follow_up(&decision, staging, &situation);
                decision
            });
            if life == Life::Live {
                annotations.extend(state_annotation(meta, stored.as_ref(), decision.as_ref()));
                annotations.extend(unspent_confirmations(&confirmed, &clusters).filter(|_| is_answered));
            }
            for (_, result) in clusters.iter_mut().filter(|(name, it)| it.is_placed && !sources.is_current_in(name)) {
                result.failure.get_or_insert_with(Failure::waiting_for_wave);
            }
            Findings {
                clusters,
                has_health: health::is_built_in(&self.assignment.target),
                rollout: decision.map(|decision| decision.phase),
                warnings: unknown_clusters(&situation),
            }
        });
        if is_answered {
            memory.gauges.show(&self.assignment.federated.kind, &meta.key, &found);
        }
        let record = memory.progress.take_record_turn().then(|| (sources, memory.progress.holders.clone()));
        Some(HostUpdates {
            news,
            found: is_answered.then_some(found),
            record,
            annotations,
            is_acting: memory.progress.is_acting(),
        })
    }

    /// The rule, and the version of the FederatedNamespace that it comes from.
    fn namespace_rule(&self, namespace: &str) -> Option<(NamespaceRule, Option<String>)> {
        let Some((namespaces, kind)) = self.namespaces.as_ref().zip(self.assignment.namespaces.as_ref()) else {
            return Some((NamespaceRule::Unlimited, None));
        };
        let health = namespaces.health(namespace);
        match namespaces.get(&Key::new(namespace, namespace)) {
            Some(found) if !found.is_deleting() => {
                let (placement, is_guarded) = (found.view.clone(), federated::is_guarded(&found.meta, kind.is_guarded));
                Some((NamespaceRule::Placed { placement, is_guarded }, Some(found.meta.resource_version.clone())))
            }
            None if !matches!(health, Health::Live | Health::NotInstalled) => None,
            _ if self.federation.config.scope == Scope::Namespaced => Some((NamespaceRule::Unlimited, None)),
            _ => Some((NamespaceRule::NotFederated, None)),
        }
    }

    /// Loads the holders from the PropagatedVersion. If that is lost, any cluster that the status names may hold a
    /// copy.
    fn recorded_holders(&self, object: &Cached<Federated>, rollout: Option<&RolloutState>) -> Holders {
        let named = || object.view.status.clusters.iter().map(|cluster| (cluster.name.clone(), Holder::default()));
        self.records
            .load(&object.meta, &Sources::new(&object.view.source, rollout))
            .unwrap_or_else(|| named().collect())
    }

    /// Requeues the object for when `decision` could change, and starts any recheck that it asks for.
    fn follow_up(&self, decision: &Decision, staging: &mut Staging, situation: &Situation) {
        let (queue, key, clusters) = (self.objects.queue.clone(), situation.key.clone(), &decision.to_recheck);
        let retry = (!clusters.is_empty()).then_some(rollout::FRESH);
        decision.look_again.into_iter().chain(retry).for_each(|delay| queue.add_after(key.clone(), delay));
        staging.recheck.take_if(|recheck| !recheck.stands_for(clusters));
        if !clusters.is_empty() && staging.recheck.is_none() {
            let members = clusters.iter().filter_map(|cluster| {
                let member = situation.roster.get(cluster)?;
                Some((member.link.as_ref().ok()?.client.clone(), self.copies.of(member)?))
            });
            let copy = situation.sources.current.copy_key();
            staging.recheck = Some(Recheck::start(clusters.clone(), members.collect(), copy, move || queue.add(key)));
        }
    }
}

fn life_of(object: &Cached<Federated>) -> Life {
    match (object.is_deleting(), orphans(object.meta.annotation(ORPHAN_ANNOTATION))) {
        (false, _) => Life::Live,
        (true, false) => Life::Deleted,
        (true, true) => Life::Orphaned,
    }
}

/// Updates each holder's health and, for a Job, whether it has run.
fn note_copies(holders: &mut Holders, situation: &Situation, sightings: &BTreeMap<String, Sighting>) {
    for (cluster, holder) in holders {
        match (situation.seen.get(cluster).and_then(Seen::present), sightings.get(cluster)) {
            (Some(copy), _) => holder.verdict = copy.view.verdict.clone(),
            (None, Some(sighting)) => holder.verdict = Some(sighting.last.clone()),
            (None, None) => {}
        }
        if let Some(source) = situation.sources.of(cluster).filter(|source| source.target.is_job()) {
            jobs::note_run(holder, source, cluster);
        }
    }
}

/// Returns the result for each cluster that has answered, and that is selected or still has a copy.
fn results(
    plan: &Plan,
    states: BTreeMap<String, CopyState>,
    situation: &Situation,
    holders: &Holders,
) -> ClusterResults {
    let results = states.into_iter().filter_map(|(cluster, state)| {
        let is_placed = plan.placed.contains(&cluster);
        let (copy, holder) = (situation.seen.get(&cluster)?.present(), holders.get(&cluster));
        let failure = match state {
            CopyState::Failed(failure) => Some(failure),
            CopyState::Done if is_placed => None,
            CopyState::Done | CopyState::Pending => return None,
        };
        let spent = holder.filter(|holder| holder.spent_run.is_some() && failure.is_none());
        let result = ClusterResult {
            is_placed,
            remote_status: copy.and_then(|copy| copy.view.status.clone()),
            verdict: copy.map_or_else(|| spent.map(jobs::outcome), |copy| copy.view.verdict.clone()),
            warning: holder.and_then(|holder| holder.written.as_ref()?.warning.clone()),
            failure,
        };
        Some((cluster, result))
    });
    results.collect()
}

/// The change to the annotation that holds the rollout's state, if there is one.
fn state_annotation(
    object: &Meta,
    stored: Option<&RolloutState>,
    decision: Option<&Decision>,
) -> Option<(String, Value)> {
    let value = match decision {
        Some(decision) => (stored != Some(&decision.state)).then(|| json!(decision.state.next_annotation()))?,
        None => object.annotation(STATE_ANNOTATION).map(|_| Value::Null)?,
    };
    Some((STATE_ANNOTATION.into(), value))
}

/// Each confirmation counts only once, so it is removed as soon as its cluster has no copy left to delete.
fn unspent_confirmations(confirmed: &BTreeSet<String>, results: &ClusterResults) -> Option<(String, Value)> {
    let is_needed = |cluster: &&String| results.get(*cluster).is_some_and(|result| !result.is_placed);
    let needed: Vec<_> = confirmed.iter().filter(is_needed).cloned().collect();
    let value = if needed.is_empty() { Value::Null } else { json!(needed.join(",")) };
    (needed.len() < confirmed.len()).then(|| (CONFIRM_DELETION_ANNOTATION.into(), value))
}

fn unknown_clusters(situation: &Situation) -> Vec<String> {
    let named = situation.sources.current.spec.overrides.iter().map(|entry| &entry.cluster_name);
    let unknown = named.filter(|name| !situation.roster.contains_key(*name));
    unknown.map(|name| format!("spec.overrides names the cluster {name:?}, which is not joined")).collect()
}
