//! One pass over one federated object: observe, plan, start the actions, report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::act::{Job, Outcome, Verb};
use super::plan::{self, Action, Life, NamespaceRule, Observed, Seen, Step};
use super::progress::{Progress, Request, Standing};
use super::render::Source;
use super::state::{self, Hold, Problem as ClusterProblem, Standings};
use super::versions::Holders;
use super::{Federated, Propagator};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::federated::FederatedSpec;
use crate::api::kubefed::{DELETE_OPTION_ANNOTATION, ORPHAN_ANNOTATION, SYNC_FINALIZER, orphans};
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::members::{self, Roster};
use crate::runtime::{Cached, Health, Key, Meta, Problem, Severity, Task};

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
struct Findings {
    news: Vec<(String, Outcome)>,
    /// `None` while a member has yet to answer.
    standings: Option<Result<Standings, Hold>>,
    /// `None` while the record can wait.
    holders: Option<Holders>,
    is_acting: bool,
}

impl Propagator {
    pub(super) async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        let Some(mut object) = self.objects.get(&key) else { return self.release_strays(&key).await };
        if self.assignment.target.is_namespace() && key.name != key.namespace {
            return self.report(&object, Err(Hold::InvalidName(key.namespace))).await;
        }
        let (client, kind) = (&self.federation.context.client, self.objects.kind());
        if !object.meta.has_finalizer(SYNC_FINALIZER) {
            if object.is_deleting() {
                self.progress.lock().remove(&key);
                return Ok(());
            }
            object = self.objects.add_finalizer(&object.meta, SYNC_FINALIZER).await?;
        }
        let Some(Findings { news, standings, holders, is_acting }) = self.advance(&object) else { return Ok(()) };
        join_all(news.into_iter().map(|(cluster, outcome)| self.announce(&object.meta, cluster, outcome))).await;
        if object.is_deleting() && !is_acting && matches!(&standings, Some(Ok(left)) if left.is_empty()) {
            return match client.set_finalizer(kind, &object.meta, SYNC_FINALIZER, false).await {
                Err(error) if !error.is_not_found() => Err(error.into()),
                _ => Ok(()),
            };
        }
        // The record goes first: once the status says that all is well, a restart must write nothing.
        let stored = match holders.filter(|_| !object.is_deleting()) {
            Some(holders) => self.records.store(kind, &object.meta, &object.view.source, &holders).await,
            None => Ok(()),
        };
        if let Some(standings) = standings {
            self.report(&object, standings).await?;
        }
        Ok(stored?)
    }

    /// Plans, and starts what the plan asks for. `None` until the FederatedNamespaces are known.
    fn advance(&self, object: &Cached<Federated>) -> Option<Findings> {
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
            Some(fault) if life == Life::Live => Err(Hold::ComputePlacementFailed(fault.clone())),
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
        let standings = self.carry_out(&situation, progress, steps.clone().unwrap_or_default());
        Some(Findings {
            news,
            standings: steps.map(|_| standings).transpose(),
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
    ) -> Option<Standings> {
        let (mut standings, mut pursued, mut pending) = (Standings::new(), BTreeSet::new(), false);
        for (cluster, step) in steps {
            let stays = matches!(step, Step::UpToDate | Step::Act(Action::Ensure(_)));
            let standing = match step {
                Step::UpToDate => Standing::Done,
                Step::Wait => Standing::Pending,
                Step::Report(failure) => Standing::Failed(failure),
                Step::Act(action) => {
                    pursued.insert(cluster.clone());
                    self.pursue(situation, progress, &cluster, action).unwrap_or(Standing::Pending)
                }
            };
            let remote_status = situation.seen.get(&cluster).and_then(Seen::present).and_then(|copy| copy.view.clone());
            match standing {
                Standing::Pending => pending = true,
                Standing::Done => standings.extend(stays.then_some((cluster, Ok(remote_status)))),
                Standing::Failed(failure) => standings.extend([(cluster, Err(failure))]),
            }
        }
        progress.tidy(&pursued, &situation.roster);
        if let Some(delay) = progress.next_look() {
            self.queue.add_after(situation.key.clone(), delay);
        }
        (!pending).then_some(standings)
    }

    fn pursue(
        &self,
        situation: &Situation,
        progress: &mut Progress,
        cluster: &str,
        action: Action,
    ) -> Option<Standing> {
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
        let circumstances = [copy_version, situation.namespace_version.clone(), situation.delete_options.clone()];
        let (turns, queue, key) = (link.turns.clone(), self.queue.clone(), situation.key.clone());
        Some(progress.pursue(cluster, Request { action, link, circumstances }, |slot| {
            Task::spawn(async move {
                let _turn = turns.acquire().await;
                let outcome = job.run().await;
                slot.get_or_init(|| outcome);
                queue.add(key);
            })
        }))
    }

    /// A labelled copy without a federated object is let go, never deleted.
    async fn release_strays(&self, key: &Key) -> Result<(), Problem> {
        let source = super::source(&self.assignment.target, key, FederatedSpec::default());
        let situation = self.observe(key, &source);
        // A member's controller may pass our label on to what it makes, as from a Service to its Endpoints.
        let is_stray = |seen: &Seen| seen.present().is_some_and(|copy| copy.meta.controller.is_none());
        let strays = situation.seen.iter().filter(|(_, seen)| is_stray(seen));
        let steps: BTreeMap<_, _> = strays.map(|(cluster, _)| (cluster.clone(), Step::Act(Action::Unlabel))).collect();
        if steps.is_empty()
            || self.objects.health(&key.namespace) != Health::Live
            || self.federation.context.client.get(self.objects.kind(), key).await?.is_some()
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

    async fn report(&self, object: &Cached<Federated>, standings: Result<Standings, Hold>) -> Result<(), Problem> {
        let (context, kind, meta) = (&self.federation.context, self.objects.kind(), &object.meta);
        let (previous, hold) = (&object.view.status, standings.as_ref().err().cloned());
        let status = state::status(previous, Some(meta.generation), standings, Time(Timestamp::now()));
        if status == *previous {
            return Ok(());
        }
        match context.client.write_status(kind, meta, &json!(status)).await {
            Err(error) if error.is_not_found() => return Ok(()),
            written => self.objects.record(&written?),
        };
        if let Some(hold) = hold {
            context.events.publish(kind, meta, Severity::Warning, hold.reason(), &hold.to_string()).await;
        }
        if object.view.source.has_template_finalizers() && previous.observed_generation != status.observed_generation {
            let message = "spec.template.metadata.finalizers is not propagated; remove it";
            context.events.publish(kind, meta, Severity::Warning, "FinalizersNotSupported", message).await;
        }
        Ok(())
    }

    async fn announce(&self, about: &Meta, cluster: String, outcome: Outcome) {
        let (reason, done) = match outcome.verb {
            Some(Verb::Create) => ("CreateInCluster", "Created"),
            Some(Verb::Update) => ("UpdateInCluster", "Updated"),
            Some(Verb::Unlabel) => ("UpdateInCluster", "Stopped managing"),
            Some(Verb::Delete) => ("DeleteInCluster", "Deleted"),
            None => return,
        };
        let (severity, reason, message) = match outcome.failure {
            Some(failure) if failure.problem != ClusterProblem::WaitingForRemoval => {
                (Severity::Warning, format!("{reason}Failed"), format!("In cluster {cluster}: {}", failure.message))
            }
            _ => (
                Severity::Normal,
                reason.into(),
                format!("{done} the {} in cluster {cluster}", self.assignment.target.kind),
            ),
        };
        self.federation.context.events.publish(self.objects.kind(), about, severity, &reason, &message).await;
    }
}

fn copy_key(source: &Source) -> Key {
    Key::new(source.namespace.clone().unwrap_or_default(), &source.name)
}
