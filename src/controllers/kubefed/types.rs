//! FederatedTypeConfigs: starts and stops each kind's controllers at run time.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::federation::Federation;
use super::sync::{self, Assignment, NamespacePlacements, NamespaceType, Records};
use super::{kinds, service_status};
use crate::api::kubefed::TYPE_CONFIG_FINALIZER;
use crate::api::kubefed::config::{Feature, KubeFedConfigSpec};
use crate::api::kubefed::core::{
    ApiType, ControllerState, FederatedTypeConfigSpec, FederatedTypeConfigStatus, Scope, Switch,
};
use crate::api::kubefed::rules::Rules;
use crate::api::{InvalidField, parse_field};
use crate::controllers::declaration::{Permission, Reach};
use crate::runtime::{Cache, Cached, Concurrency, Halt, Health, Key, Resources, Task};

pub const PERMISSIONS: &[Permission] = &[Permission::new(
    Reach::Own,
    "core.kubefed.io",
    "federatedtypeconfigs federatedtypeconfigs/status",
    "get list watch patch",
    "Start and stop the propagation of each kind.",
)];

/// The type config that says which kind is FederatedNamespace.
const NAMESPACES: &str = "namespaces";

struct TypeConfig {
    spec: Result<FederatedTypeConfigSpec, InvalidField>,
    status: Option<FederatedTypeConfigStatus>,
}

/// What should run for one type config.
#[derive(Clone, Debug, Default, PartialEq)]
struct Controllers {
    sync: Option<Assignment>,
    service_status: Option<service_status::Assignment>,
}

struct Running {
    controllers: Controllers,
    /// Why the federated kind cannot be read, if it cannot.
    trouble: Arc<Mutex<Option<String>>>,
    _tasks: Vec<Task>,
}

struct Types {
    federation: Federation,
    configs: Resources<TypeConfig>,
    records: Records,
    namespaces: Mutex<Option<(ApiType, NamespacePlacements)>>,
    running: Mutex<BTreeMap<Key, Running>>,
}

pub async fn run(federation: Federation) {
    let configs = Cache::start(federation.watch_home(kinds::TYPE_CONFIG), |object| TypeConfig {
        spec: parse_field(object, "spec"),
        status: parse_field(object, "status").ok(),
    });
    let records = Records::start(&federation).await;
    configs.synced().await;
    let configs = Resources::new(&federation.context, "kubefed-types", configs);
    // One type config can decide whether another may run. There are few, so requeue all of them.
    configs.depend_on(&configs.cache);
    // Only we write the status, so an edit to it is reverted.
    let queue = configs.queue.clone();
    configs.cache.on_change(move |change| change.states().for_each(|config| queue.add(config.meta.key.clone())));
    let types = Types { federation, configs, records, namespaces: Mutex::default(), running: Mutex::default() };
    types.configs.run(Concurrency::at_most(4), |key| types.reconcile(key)).await;
}

impl Types {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        let config = match self.configs.cache.get(&key) {
            Some(config) if !config.is_deleting() => config,
            gone => {
                self.running.lock().remove(&key);
                let Some(config) = gone else { return Ok(()) };
                return self.configs.remove_finalizer(&config.meta, TYPE_CONFIG_FINALIZER).await;
            }
        };
        // Start the controllers before any write, because writes can fail while the webhook is down.
        let decided = self.decide(&config);
        let controllers = decided.clone().unwrap_or_default();
        let trouble = self.ensure_running(key, &controllers);

        let config = self.configs.add_finalizer(&config.meta, TYPE_CONFIG_FINALIZER).await?.unwrap_or(config);
        let state = |running| if running { ControllerState::Running } else { ControllerState::NotRunning };
        let collects =
            controllers.service_status.is_some() || controllers.sync.as_ref().is_some_and(|sync| sync.collects_status);
        let status = FederatedTypeConfigStatus {
            observed_generation: config.meta.generation,
            propagation_controller: state(controllers.sync.is_some()),
            status_controller: Some(state(collects)),
            message: decided.err().or(trouble),
        };
        self.configs.report(&config.meta, &config.view.status, Some(status).into()).await
    }

    fn decide(&self, config: &Cached<TypeConfig>) -> Result<Controllers, String> {
        let spec = config.view.spec.as_ref().map_err(ToString::to_string)?;
        let all = self.configs.cache.all();
        let others = || all.iter().filter(|other| !other.is_deleting() && other.meta.key != config.meta.key);
        let federated_type = |other: &Cached<TypeConfig>| Some(other.view.spec.as_ref().ok()?.federated_type.clone());
        let age = |config: &Cached<TypeConfig>| (config.meta.created, config.meta.key.clone());
        let rival = others().filter(|other| age(other) < age(config)).find(|other| {
            federated_type(other).is_some_and(|theirs| theirs.qualified_name() == spec.federated_type.qualified_name())
        });
        if let Some(rival) = rival {
            return Err(format!("spec.federatedType is already used by the type config {}", rival.meta.key.name));
        }
        let namespaces = others().find(|other| other.meta.key.name == NAMESPACES).and_then(|other| {
            Some(NamespaceType { federated: federated_type(other)?, is_guarded: sync::is_guarded(&other.meta, false) })
        });
        let rules = Rules::default().with(config.meta.annotations.iter()).map_err(|fault| fault.to_string())?;
        controllers_for(&config.meta.key.name, spec, rules, namespaces, &self.federation.config)
    }

    /// Starts `controllers` unless they are running, and returns any problem that keeps them from working.
    fn ensure_running(&self, key: Key, controllers: &Controllers) -> Option<String> {
        let mut running = self.running.lock();
        if let Some(current) = running.get(&key).filter(|current| current.controllers == *controllers) {
            return current.trouble.lock().clone();
        }
        running.remove(&key);
        let (mut tasks, trouble) = (Vec::new(), Arc::<Mutex<Option<String>>>::default());
        if let Some(assignment) = controllers.sync.clone() {
            let namespaces = assignment.namespaces.as_ref().map(|kind| self.namespace_placements(&kind.federated));
            let (queue, key, trouble, crd) =
                (self.configs.queue.clone(), key.clone(), trouble.clone(), assignment.federated.qualified_name());
            let on_health = move |health: &Health| {
                *trouble.lock() = match health {
                    Health::Loading | Health::Live => None,
                    Health::NotInstalled => {
                        Some(format!("the CRD {crd} is missing; run `kubefedctl enable {}`", key.name))
                    }
                    Health::Failing(why) => Some(why.clone()),
                };
                queue.add(key.clone());
            };
            tasks.push(Task::spawn(sync::run(
                self.federation.clone(),
                assignment,
                self.records.clone(),
                namespaces,
                on_health,
            )));
        }
        if let Some(assignment) = controllers.service_status.clone() {
            tasks.push(Task::spawn(service_status::run(self.federation.clone(), assignment)));
        }
        running.insert(key, Running { controllers: controllers.clone(), trouble, _tasks: tasks });
        None
    }

    /// One watch serves every namespaced kind.
    fn namespace_placements(&self, kind: &ApiType) -> NamespacePlacements {
        let mut shared = self.namespaces.lock();
        shared.take_if(|(watched, _)| watched != kind);
        shared.get_or_insert_with(|| (kind.clone(), sync::watch_namespaces(&self.federation, kind))).1.clone()
    }
}

/// What to run for the type config `name`, or why nothing may.
fn controllers_for(
    name: &str,
    spec: &FederatedTypeConfigSpec,
    rules: Rules,
    namespaces: Option<NamespaceType>,
    config: &KubeFedConfigSpec,
) -> Result<Controllers, String> {
    let (target, federated) = (spec.target_type.clone(), spec.federated_type.clone());
    if name != target.qualified_name() {
        return Err(format!("metadata.name must be {}, to match spec.targetType", target.qualified_name()));
    }
    if federated.is_namespaced() != (target.is_namespaced() || target.is_namespace()) {
        return Err("spec.federatedType.scope must be that of spec.targetType, or Namespaced for namespaces".into());
    }
    if config.scope == Scope::Namespaced && !target.is_namespaced() {
        return Err("a Namespaced control plane propagates no cluster-scoped kind".into());
    }
    if target.is_namespaced() && namespaces.is_none() {
        return Err("namespaced kinds need the type config namespaces; run `kubefedctl enable namespaces`".into());
    }
    let collects = spec.status_collection.is_some_and(Switch::is_enabled);
    let raw = config.enabled(Feature::RawResourceStatusCollection);
    let status_type = spec.status_type.clone().filter(|_| collects && !raw && name == "services");
    Ok(Controllers {
        service_status: status_type.map(|status| service_status::Assignment {
            target: kinds::of(&target),
            federated: kinds::of(&federated),
            status: kinds::of(&status),
        }),
        sync: spec.propagation.is_enabled().then(|| Assignment {
            namespaces: namespaces.filter(|_| target.is_namespaced()),
            target,
            federated,
            collects_status: collects && raw,
            rules: Arc::new(rules),
        }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::kubefed::types::FederatedType;

    fn running(scope: Scope, with_namespaces: bool) -> Vec<String> {
        let defaults = FederatedType::defaults();
        let namespaces = defaults
            .iter()
            .find(|it| with_namespaces && it.target.is_namespace())
            .map(|it| NamespaceType { federated: it.federated.clone(), is_guarded: false });
        let runs = |kind: &&FederatedType| {
            let spec = kind.type_config("home").spec;
            controllers_for(
                &kind.target.qualified_name(),
                &spec,
                Rules::default(),
                namespaces.clone(),
                &KubeFedConfigSpec::new(scope),
            )
            .is_ok()
        };
        defaults.iter().filter(runs).map(|kind| kind.target.kind.clone()).collect()
    }

    #[test]
    fn scope_and_the_namespaces_type_decide_what_runs() {
        assert_eq!(running(Scope::Cluster, true).len(), 10);
        assert_eq!(running(Scope::Cluster, false), ["ClusterRole", "Namespace"]);
        let namespaced = running(Scope::Namespaced, true);
        assert!(namespaced.len() == 8 && !namespaced.contains(&"Namespace".into()), "{namespaced:?}");
    }
}
