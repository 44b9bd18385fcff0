//! Reconciles one federated object: runs a pass, and writes the results to the host.

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::act::{Outcome, Verb};
use super::federated::Federated;
use super::pass::HostUpdates;
use super::propagator::Propagator;
use super::state::{ClusterProblem, Hold};
use super::status::{self, Findings};
use crate::api::kubefed::SYNC_FINALIZER;
use crate::runtime::{Cached, Event, Halt, Key, Meta, Report};

impl Propagator {
    pub(super) async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let Some(object) = self.objects.cache.get(&key) else { return self.release_strays(&key).await };
        if self.assignment.target.is_namespace() && key.name != key.namespace {
            return self.report(&object, Err(Hold::InvalidName(key.namespace))).await;
        }
        if object.is_deleting() && !object.meta.has_finalizer(SYNC_FINALIZER) {
            self.memory.lock().remove(&key);
            return Ok(());
        }
        let object = self.objects.add_finalizer(&object.meta, SYNC_FINALIZER).await?.unwrap_or(object);
        let Some(HostUpdates { news, found, record, annotations, is_acting }) = self.pass(&object) else {
            return Ok(());
        };
        join_all(news.into_iter().map(|(cluster, outcome)| self.announce(&object.meta, cluster, outcome))).await;
        if object.is_deleting() && !is_acting && matches!(&found, Some(Ok(left)) if left.clusters.is_empty()) {
            return self.objects.remove_finalizer(&object.meta, SYNC_FINALIZER).await;
        }
        // Write the PropagatedVersion first, so that once the status reports success, a restart writes nothing.
        let mut stored = Ok(());
        if let Some((sources, holders)) = record.filter(|_| !object.is_deleting()) {
            stored = self.records.store(self.objects.cache.kind(), &object.meta, &sources, &holders).await;
        }
        if !annotations.is_empty() {
            let patch = annotating(&object.meta, annotations);
            match self.objects.cache.merge_patch(&key, &patch).await {
                // The edit requeues the object, and the next pass reports on the new state.
                Ok(_) => return Ok(stored?),
                Err(error) if error.is_conflict() || error.is_not_found() => return Err(Halt::Conflict),
                Err(error) => stored = Err(error),
            }
        }
        if let Some(found) = found {
            self.report(&object, found).await?;
        }
        Ok(stored?)
    }

    async fn report(&self, object: &Cached<Federated>, found: Result<Findings, Hold>) -> Result<(), Halt> {
        let (meta, previous) = (&object.meta, &object.view.status);
        let status = status::status(previous, meta.generation, &found, Time(Timestamp::now()));
        let mut events = status::events(previous, &status);
        events.extend(found.err().map(|hold| Event::warning(hold.reason(), hold.to_string())));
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

/// A patch that applies only to the version that the annotations were decided from.
fn annotating(object: &Meta, annotations: Map<String, Value>) -> Value {
    json!({"metadata": {"resourceVersion": object.resource_version, "annotations": annotations}})
}
