//! What the scheduler reads of one kind of workload: the federated objects in the host, and their copies in members.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::jiff::Timestamp;
use kube::core::Selector;
use serde_json::{Value, json};

use super::usage::Usage;
use crate::api::kubefed::MANAGED_SELECTOR;
use crate::api::kubefed::core::ApiType;
use crate::api::kubefed::federated::Placement;
use crate::api::kubefed::scheduling::ReplicaSchedulingPreferenceSpec as Spec;
use crate::api::parse_field;
use crate::controllers::kubefed::federation::Federation;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::members::{Member, MemberCaches, Seen};
use crate::controllers::kubefed::ready::Resource;
use crate::controllers::kubefed::sync::{NamespacePlacements, watch_namespaces};
use crate::runtime::{Cache, Halt, Health, Key, Kind, Problem, Resources};

/// The longest that one member can delay a schedule. A slower member keeps its current replicas.
const MEMBER_PATIENCE: Duration = Duration::from_secs(3);

#[derive(PartialEq)]
pub struct Types {
    pub target: ApiType,
    pub federated: ApiType,
    pub namespaces: Option<ApiType>,
}

pub struct Workloads {
    pub types: Types,
    /// The federated objects, without their templates.
    pub targets: Cache<Value>,
    namespaces: Option<NamespacePlacements>,
    copies: MemberCaches<Value>,
}

impl Workloads {
    pub fn start(federation: &Federation, types: Types, preferences: &Resources<Resource<Spec>>) -> Self {
        let targets = Cache::start(federation.watch(kinds::of(&types.federated)), |object| {
            json!({
                "metadata": {"resourceVersion": object["metadata"]["resourceVersion"]},
                "spec": {"placement": object["spec"]["placement"], "overrides": object["spec"]["overrides"]},
            })
        });
        let (on_target, on_copy) = (preferences.clone(), preferences.clone());
        let (on_health, on_members) = (preferences.wake_all(), preferences.wake_all());
        targets.on_change(move |change| {
            change.states().filter(|_| change.is_edit()).for_each(|it| on_target.wake(&it.meta.key))
        });
        targets.on_health(move |_| on_health());
        let namespaces = types.namespaces.as_ref().map(|kind| watch_namespaces(federation, kind));
        namespaces.iter().for_each(|namespaces| preferences.depend_on(namespaces));
        let copies = MemberCaches::start(
            &federation.members,
            kinds::of(&types.target),
            MANAGED_SELECTOR,
            counts,
            move |change| match change {
                Some(change) => change.states().for_each(|copy| on_copy.wake(&copy.meta.key)),
                None => on_members(),
            },
        );
        Self { types, targets, namespaces, copies }
    }

    /// Fails unless a miss in the host's caches can be trusted.
    pub fn loaded(&self, namespace: &str) -> Result<(), Halt> {
        let mut healths = self.namespaces.iter().map(|it| it.health(namespace)).chain([self.targets.health(namespace)]);
        healths.try_for_each(|health| match health {
            Health::Failing(why) => Err(Problem::transient("ApiRequestFailed", why).into()),
            Health::Loading => Err(Halt::Loading),
            Health::Live | Health::NotInstalled => Ok(()),
        })
    }

    pub fn namespace_placement(&self, namespace: &str) -> Option<Placement> {
        self.namespaces.as_ref()?.get(&Key::new(namespace, namespace))?.view.clone()
    }

    pub fn may_have_copy(&self, member: &Member, key: &Key) -> bool {
        !matches!(self.copies.get(member, key), Seen::Missing)
    }

    /// Returns the usage of the copy at `key` in `member`, or `None` if it cannot be read now.
    pub async fn usage(&self, member: &Member, key: &Key) -> Option<Usage> {
        tokio::time::timeout(MEMBER_PATIENCE, self.read_usage(member, key)).await.ok().flatten()
    }

    async fn read_usage(&self, member: &Member, key: &Key) -> Option<Usage> {
        let client = &member.link.as_ref().ok()?.client;
        let copy = match self.copies.get(member, key) {
            Seen::Present(copy) => Some(copy.view.clone()),
            Seen::Missing => None,
            Seen::Loading => client.get(&kinds::of(&self.types.target), key).await.ok()?,
            Seen::Unready(_) | Seen::Unreadable(_) => return None,
        };
        let Some(copy) = copy else { return Some(Usage::default()) };
        if let Some(usage) = Usage::of_ready_workload(&copy) {
            return Some(usage);
        }
        let selector = Selector::try_from(parse_field::<LabelSelector>(&copy["spec"], "selector").ok()?).ok()?;
        let pods = client.list(&Kind::of::<Pod>(), &key.namespace, &selector.to_string()).await;
        let pods = pods.inspect_err(|error| tracing::warn!(cluster = member.name, "{error}")).ok()?;
        Some(Usage::of_pods(&copy, &pods, Timestamp::now()))
    }
}

fn counts(copy: &Value) -> Value {
    json!({
        "spec": {"replicas": copy["spec"]["replicas"], "selector": copy["spec"]["selector"]},
        "status": {"readyReplicas": copy["status"]["readyReplicas"]},
    })
}
