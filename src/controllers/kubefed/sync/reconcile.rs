//! One pass over one federated object: observe, plan, start the actions, report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::act::{Job, Outcome, Verb};
use super::federated::{self, Federated, NamespacePlacements};
use super::plan::{self, Action, Life, NamespaceRule, Observed, Seen, Step};
use super::progress::{CopyState, Progress, Request};
use super::records::Records;
use super::render::Source;
use super::state::{self, ClusterProblem, ClusterResults, Hold};
use super::versions::Holders;
use crate::api::kubefed::core::{ApiType, Scope};
use crate::api::kubefed::federated::FederatedSpec;
use crate::api::kubefed::{DELETE_OPTION_ANNOTATION, ORPHAN_ANNOTATION, SYNC_FINALIZER, orphans};
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::members::{self, MemberCaches, Roster};
use crate::runtime::{Cached, Event, Halt, Health, Key, Meta, Report, Resources, Task};

/// What one sync controller does. It is started anew when this changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub target: ApiType,
    pub federated: ApiType,
    /// The kind FederatedNamespace, for a namespaced target.
    pub namespaces: Option<ApiType>,
    pub collects_status: bool,
}

pub struct Propagator {
    pub federation: Federation,
    pub assignment: Assignment,
    pub objects: Resources<Federated>,
    pub namespaces: Option<NamespacePlacements>,
    pub copies: MemberCaches<Option<Value>>,
    pub records: Records,
    pub progress: Mutex<HashMap<Key, Progress>>,
}

/// One object and its copies at one moment.
struct Situation<'a> {
    key: &'a Key,
    source: &'a Arc<Source>,
    roster: Arc<Roster>,
    seen: BTreeMap<String, Seen>,
    namespace_version: Option<String>,
    delete_options: Option<String>,
    /// It has never been reported on.
    is_new: bool,
}

/// What a pass leaves to be written in the host.
struct HostUpdates {
    news: Vec<(String, Outcome)>,
    /// `None` while a member has yet to answer.
    results: Option<Result<ClusterResults, Hold>>,
    /// `None` while the record can wait.
    holders: Option<Holders>,
    is_acting: bool,
}

impl Propagator {
    pub(super) async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let Some(object) = self.objects.cache.get(&key) else { return self.release_strays(&key).await };
        if self.assignment.target.is_namespace() && key.name != key.namespace {
            return self.report(&object, Err(Hold::InvalidName(key.namespace))).await;
        }
        if object.is_deleting() && !object.meta.has_finalizer(SYNC_FINALIZER) {
            self.progress.lock().remove(&key);
            return Ok(());
        }
        let object = self.objects.add_finalizer(&object.meta, SYNC_FINALIZER).await?.unwrap_or(object);
        let Some(HostUpdates { news, results, holders, is_acting }) = self.advance(&object) else { return Ok(()) };
        join_all(news.into_iter().map(|(cluster, outcome)| self.announce(&object.meta, cluster, outcome))).await;
        if object.is_deleting() && !is_acting && matches!(&results, Some(Ok(left)) if left.is_empty()) {
            return self.objects.remove_finalizer(&object.meta, SYNC_FINALIZER).await;
        }
        // The record goes first: once the status says that all is well, a restart must write nothing.
        let stored = match holders.filter(|_| !object.is_deleting()) {
            Some(holders) => {
                self.records.store(self.objects.cache.kind(), &object.meta, &object.view.source, &holders).await
            }
            None => Ok(()),
        };
        if let Some(results) = results {
            self.report(&object, results).await?;
        }
        Ok(stored?)
    }

    /// Plans, and starts what the plan asks for. `None` until the FederatedNamespaces are known.
    fn advance(&self, object: &Cached<Federated>) -> Option<HostUpdates> {
        let (meta, source) = (&object.meta, &object.view.source);
        let (namespace, namespace_version) = self.namespace_rule(&meta.key.namespace)?;
        let mut all = self.progress.lock();
        let progress = all.entry(meta.key.clone()).or_default();
        if progress.uid != meta.uid {
            *progress = Progress::new(&meta.uid, self.recorded_holders(object));
        }
        // Before the caches are read, since an action has put its write there by the time it ends.
        let news = progress.collect();
        let delete_options = meta.annotation(DELETE_OPTION_ANNOTATION).map(String::from);
        let is_new = object.view.status.conditions.is_empty();
        let situation = Situation { namespace_version, delete_options, is_new, ..self.observe(&meta.key, source) };
        let orphan = orphans(meta.annotation(ORPHAN_ANNOTATION));
        let life = match (object.is_deleting(), orphan) {
            (false, _) => Life::Live,
            (true, false) => Life::Deleted,
            (true, true) => Life::Orphaned,
        };
        let steps = match &object.view.fault {
            Some(fault) if life == Life::Live => Err(Hold::ComputePlacementFailed(fault.to_string())),
            _ => plan::plan(&Observed {
                source,
                life,
                namespace,
                home: self.federation.home(),
                labels: &members::labels(&situation.roster),
                seen: &situation.seen,
                holders: &progress.holders,
            }),
        };
        let results = self.carry_out(&situation, progress, steps.clone().unwrap_or_default());
        Some(HostUpdates {
            news,
            results: steps.map(|_| results).transpose(),
            holders: progress.take_record_turn().then(|| progress.holders.clone()),
            is_acting: progress.is_acting(),
        })
    }

    fn observe<'a>(&self, key: &'a Key, source: &'a Arc<Source>) -> Situation<'a> {
        let roster = self.federation.members.roster();
        let seen =
            roster.values().map(|member| (member.name.clone(), self.copies.get(member, &copy_key(source)))).collect();
        Situation { key, source, roster, seen, namespace_version: None, delete_options: None, is_new: false }
    }

    /// The rule, and the version of the FederatedNamespace that it comes from.
    fn namespace_rule(&self, namespace: &str) -> Option<(NamespaceRule, Option<String>)> {
        let Some(namespaces) = &self.namespaces else { return Some((NamespaceRule::Unlimited, None)) };
        let health = namespaces.health(namespace);
        match namespaces.get(&Key::new(namespace, namespace)) {
            Some(found) if !found.is_deleting() => {
                Some((NamespaceRule::Placed(found.view.clone()), Some(found.meta.resource_version.clone())))
            }
            None if !matches!(health, Health::Live | Health::NotInstalled) => None,
            _ if self.federation.config.scope == Scope::Namespaced => Some((NamespaceRule::Unlimited, None)),
            _ => Some((NamespaceRule::NotFederated, None)),
        }
    }

    /// Where the PropagatedVersion is lost, any cluster that the status names may hold a copy.
    fn recorded_holders(&self, object: &Cached<Federated>) -> Holders {
        (self.records.load(&object.meta, &object.view.source))
            .unwrap_or_else(|| object.view.status.clusters.iter().map(|cluster| (cluster.name.clone(), None)).collect())
    }

    fn carry_out(
        &self,
        situation: &Situation,
        progress: &mut Progress,
        steps: BTreeMap<String, Step>,
    ) -> Option<ClusterResults> {
        let (mut results, mut pursued, mut pending) = (ClusterResults::new(), BTreeSet::new(), false);
        for (cluster, step) in steps {
            let stays = matches!(step, Step::UpToDate | Step::Act(Action::Ensure(_)));
            let state = match step {
                Step::UpToDate => CopyState::Done,
                Step::Wait => CopyState::Pending,
                Step::Report(failure) => CopyState::Failed(failure),
                Step::Act(action) => {
                    pursued.insert(cluster.clone());
                    self.pursue(situation, progress, &cluster, action).unwrap_or(CopyState::Pending)
                }
            };
            let remote_status = situation.seen.get(&cluster).and_then(Seen::present).and_then(|copy| copy.view.clone());
            match state {
                CopyState::Pending => pending = true,
                CopyState::Done => results.extend(stays.then_some((cluster, Ok(remote_status)))),
                CopyState::Failed(failure) => results.extend([(cluster, Err(failure))]),
            }
        }
        progress.tidy(&pursued, &situation.roster);
        if let Some(delay) = progress.next_look() {
            self.objects.queue.add_after(situation.key.clone(), delay);
        }
        (!pending).then_some(results)
    }

    fn pursue(
        &self,
        situation: &Situation,
        progress: &mut Progress,
        cluster: &str,
        action: Action,
    ) -> Option<CopyState> {
        let member = situation.roster.get(cluster)?;
        let link = member.link.clone().ok()?;
        let mut kind = kinds::of(&self.assignment.target);
        // A template may be written in another version of its kind.
        if let Action::Ensure(wanted) = &action
            && let Some(templated) = wanted.object["apiVersion"].as_str()
            && templated.rsplit_once('/').map_or("", |(group, _)| group) == self.assignment.target.group
        {
            kind.api_version = templated.to_owned().into();
        }
        let job = Job {
            action: action.clone(),
            source: situation.source.clone(),
            cluster: cluster.to_owned(),
            kind,
            key: copy_key(situation.source),
            member: link.client.clone(),
            host: self.federation.context.client.clone(),
            cache: self.copies.of(member),
            is_likely_absent: situation.is_new && situation.seen.get(cluster)?.present().is_none(),
            written: progress.holders.get(cluster).cloned().flatten(),
            adopt: self.federation.config.sync_controller.adopt_resources.is_enabled(),
            delete_options: situation.delete_options.clone(),
        };
        let copy_version = situation.seen.get(cluster)?.present().map(|copy| copy.meta.resource_version.clone());
        let (namespace_version, delete_options) =
            (situation.namespace_version.clone(), situation.delete_options.clone());
        let (turns, queue, key) = (link.turns.clone(), self.objects.queue.clone(), situation.key.clone());
        Some(progress.pursue(
            cluster,
            Request { action, link, copy_version, namespace_version, delete_options },
            |slot| {
                Task::spawn(async move {
                    let _turn = turns.acquire().await;
                    let outcome = job.run().await;
                    slot.get_or_init(|| outcome);
                    queue.add(key);
                })
            },
        ))
    }

    /// A labelled copy without a federated object is let go, never deleted.
    async fn release_strays(&self, key: &Key) -> Result<(), Halt> {
        let source = federated::source(&self.assignment.target, key, FederatedSpec::default());
        let situation = self.observe(key, &source);
        // A member's controller may pass our label on to what it makes, as from a Service to its Endpoints.
        let is_stray = |seen: &Seen| seen.present().is_some_and(|copy| copy.meta.controller().is_none());
        let strays = situation.seen.iter().filter(|(_, seen)| is_stray(seen));
        let steps: BTreeMap<_, _> = strays.map(|(cluster, _)| (cluster.clone(), Step::Act(Action::Unlabel))).collect();
        if steps.is_empty()
            || self.objects.cache.health(&key.namespace) != Health::Live
            || self.federation.context.client.get(self.objects.cache.kind(), key).await?.is_some()
        {
            self.progress.lock().remove(key);
            return Ok(());
        }
        let mut all = self.progress.lock();
        let progress = all.entry(key.clone()).or_default();
        if !progress.uid.is_empty() {
            *progress = Progress::default();
        }
        for (cluster, outcome) in progress.collect() {
            match outcome.failure {
                Some(failure) => tracing::warn!(cluster, "{}", failure.message),
                None if outcome.verb.is_some() => {
                    tracing::info!(cluster, "unlabelled a copy that has no federated object")
                }
                None => {}
            }
        }
        self.carry_out(&situation, progress, steps);
        Ok(())
    }

    async fn report(&self, object: &Cached<Federated>, results: Result<ClusterResults, Hold>) -> Result<(), Halt> {
        let (meta, previous) = (&object.meta, &object.view.status);
        let held = results.as_ref().err().map(|hold| Event::warning(hold.reason(), hold.to_string()));
        let mut events = Vec::from_iter(held);
        let status = state::status(previous, Some(meta.generation), results, Time(Timestamp::now()));
        if object.view.source.has_template_finalizers() && previous.observed_generation != status.observed_generation {
            let message = "spec.template.metadata.finalizers is not propagated; remove it";
            events.push(Event::warning("FinalizersNotSupported", message));
        }
        self.objects.report(meta, previous, Report { status, events }).await
    }

    async fn announce(&self, about: &Meta, cluster: String, outcome: Outcome) {
        let (reason, done) = match outcome.verb {
            Some(Verb::Create) => ("CreateInCluster", "Created"),
            Some(Verb::Update) => ("UpdateInCluster", "Updated"),
            Some(Verb::Unlabel) => ("UpdateInCluster", "Stopped managing"),
            Some(Verb::Delete) => ("DeleteInCluster", "Deleted"),
            None => return,
        };
        let event = match outcome.failure {
            Some(failure) if failure.problem != ClusterProblem::WaitingForRemoval => {
                Event::warning(format!("{reason}Failed"), format!("In cluster {cluster}: {}", failure.message))
            }
            _ => Event::normal(reason, format!("{done} the {} in cluster {cluster}", self.assignment.target.kind)),
        };
        self.objects.publish(about, event).await;
    }
}

fn copy_key(source: &Source) -> Key {
    Key::new(source.namespace.clone().unwrap_or_default(), &source.name)
}
