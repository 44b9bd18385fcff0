//! Installs, repairs and removes the control plane of each KubeFed. It never connects to a member.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use serde::Deserialize;
use serde_json::json;

use super::defaults;
use super::plan::{self, Claim};
use crate::api::kubefed::TYPE_CONFIG_FINALIZER;
use crate::api::kubefed::config::{CONFIG_NAME, KubeFedConfigSpec};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::operator::{KubeFedSpec, KubeFedStatus};
use crate::api::{InvalidField, parse_field};
use crate::controllers::kubefed::deployment::Rollout;
use crate::controllers::kubefed::ready::{self, Ready, Resource};
use crate::controllers::kubefed::{control_plane, kinds};
use crate::controllers::settings::Settings;
use crate::runtime::{
    self, Cache, Cached, Children, Concurrency, Context, Halt, Health, Key, Meta, Problem, Resources, Watch,
};

pub const CONTROLLER: &str = "kubefed-operator";
const FINALIZER: &str = "operator.kubefed.io/control-plane";
const VERSION: &str = env!("CARGO_PKG_VERSION");

type KubeFed = Cached<Resource<KubeFedSpec>>;

/// The scope that the KubeFed has been granted, if any.
fn held_scope(kubefed: &KubeFed) -> Option<Scope> {
    kubefed.view.recorded("scope")
}

type Config = Result<KubeFedConfigSpec, InvalidField>;

struct Installer {
    context: Context,
    settings: Arc<Settings>,
    /// The KubeFeds of the whole cluster, because one that another operator manages may overlap with ours.
    kubefeds: Resources<Resource<KubeFedSpec>>,
    configs: Cache<Config>,
    deployments: Children<Deployment, Rollout>,
    accounts: Children<ServiceAccount>,
    roles: Children<Role>,
    role_bindings: Children<RoleBinding>,
    cluster_roles: Children<ClusterRole>,
    cluster_role_bindings: Children<ClusterRoleBinding>,
}

pub async fn run(context: Context, settings: Arc<Settings>) {
    let everywhere = |kind| Watch::new(&context.client, kind, runtime::Scope::All);
    let kubefeds = ready::start(&context, CONTROLLER, everywhere(kinds::KUBEFED));
    let this = Installer {
        configs: Cache::start(context.watch(kinds::CONFIG), |object| parse_field(object, "spec")),
        deployments: Children::start(&kubefeds, Rollout::of),
        accounts: Children::start(&kubefeds, |_| ()),
        roles: Children::start(&kubefeds, |_| ()),
        role_bindings: Children::start(&kubefeds, |_| ()),
        cluster_roles: Children::start_with(&kubefeds, everywhere, |_| ()),
        cluster_role_bindings: Children::start_with(&kubefeds, everywhere, |_| ()),
        kubefeds,
        context: context.clone(),
        settings,
    };
    // Changing or deleting one KubeFed can decide whether another is admitted. There are few, so requeue all of them.
    this.configs.on_any_change(this.kubefeds.wake_all());
    this.kubefeds.cache.on_any_change(this.kubefeds.wake_all());
    tokio::join!(this.kubefeds.cache.synced(), this.configs.synced(), this.deployments.cache.synced());
    context.mark_ready();
    // One at a time, so that two overlapping KubeFeds are never both admitted.
    this.kubefeds.run(Concurrency::at_most(1), |key| this.reconcile(key)).await;
}

impl Installer {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        if !self.context.scope.contains(&key.namespace) {
            return Ok(());
        }
        self.revoke_unclaimed(&key.namespace).await?;
        let Some(kubefed) = self.kubefeds.cache.get(&key) else { return Ok(()) };
        if kubefed.is_deleting() {
            if kubefed.meta.has_finalizer(FINALIZER) {
                self.uninstall(&kubefed).await?;
            }
            return self.kubefeds.remove_finalizer(&kubefed.meta, FINALIZER).await;
        }
        let mut status = KubeFedStatus::deserialize(&kubefed.view.status).unwrap_or_default();
        let outcome = match self.admit(&kubefed) {
            Ok(scope) => self.install(&kubefed, scope, &mut status).await,
            Err(refusal) => {
                self.uninstall(&kubefed).await?;
                status.scope = None;
                Err(refusal.into())
            }
        };
        ready::report(&self.kubefeds, &kubefed, status, outcome).await
    }

    fn admit(&self, kubefed: &KubeFed) -> Result<Scope, Problem> {
        let meta = &kubefed.meta;
        let scope = kubefed.view.spec()?.scope;
        // If two operators admit overlapping KubeFeds at the same instant, the older KubeFed wins.
        let is_established = held_scope(kubefed) == Some(scope);
        let counts = |other: &Meta| {
            other.uid != meta.uid && (!is_established || (other.created, &other.key) < (meta.created, &meta.key))
        };
        let established: Vec<_> = (self.kubefeds.cache.all().iter().filter(|other| counts(&other.meta)))
            // A KubeFed that we have uninstalled no longer claims its scope, even if other finalizers remain on it.
            .filter(|other| !other.is_deleting() || other.meta.has_finalizer(FINALIZER))
            .filter_map(|other| Some(Claim { key: other.meta.key.clone(), scope: held_scope(other)? }))
            .collect();
        plan::admit(&Claim { key: meta.key.clone(), scope }, &self.settings.trusted_namespaces, &established)
            .map(|()| scope)
    }

    async fn install(&self, kubefed: &KubeFed, scope: Scope, status: &mut KubeFedStatus) -> Result<Ready, Halt> {
        let (client, owner) = (&self.context.client, &kubefed.meta);
        let namespace = &owner.key.namespace;
        self.kubefeds.add_finalizer(owner, FINALIZER).await?;
        // Store the scope before granting anything, so that a crash cannot leave permissions that are not recorded.
        if status.scope.replace(scope) != Some(scope) {
            self.kubefeds.cache.write_status(owner, &json!(status)).await?;
            self.revoke_unclaimed(namespace).await?;
        }
        let config = self.config(owner, scope).await?;
        match status.install.version.as_deref() {
            None => defaults::create_types(client, owner).await?,
            Some(VERSION) => {}
            Some(_) => defaults::upgrade_types(client).await?,
        }

        let needed = control_plane::permissions();
        self.accounts.keep(owner, plan::service_account(namespace)).await?;
        self.roles.keep(owner, plan::role(namespace, scope, &needed)).await?;
        self.role_bindings.keep(owner, plan::role_binding(namespace)).await?;
        if scope == Scope::Cluster {
            self.cluster_roles.keep(owner, plan::cluster_role(namespace, &needed)).await?;
            self.cluster_role_bindings.keep(owner, plan::cluster_role_binding(namespace)).await?;
        }
        let election = config.as_ref().map(|config| config.leader_elect.clone()).unwrap_or_default();
        self.deployments.keep(owner, plan::control_plane(namespace, &self.settings.kubefed_image, &election)).await?;
        status.install.version = Some(VERSION.into());

        config.map_err(|fault| Problem::stalled("InvalidConfig", format!("KubeFedConfig {CONFIG_NAME}: {fault}")))?;
        let key = owner.key.sibling(plan::DEPLOYMENT);
        self.deployments.summary(&key).unwrap_or(Rollout::Unavailable).check(&key)?;
        Ok(Ready { reason: "Installed", message: "the control plane is running".into() })
    }

    /// Returns the KubeFedConfig, creating it if it is missing. An invalid one does not stop the other objects from
    /// being repaired.
    async fn config(&self, owner: &Meta, scope: Scope) -> Result<Config, Halt> {
        let key = owner.key.sibling(CONFIG_NAME);
        let config = match self.configs.get(&key) {
            Some(config) => config,
            None => self.configs.create(&defaults::config(owner, scope)).await?,
        };
        match &config.view {
            Ok(config) if config.scope != scope => Err(Problem::stalled(
                "ScopeMismatch",
                format!(
                    "spec.scope is {scope}, but KubeFedConfig {key} has scope {}, which cannot change; \
                     set the same scope, or delete the KubeFedConfig so that the operator recreates it",
                    config.scope
                ),
            )
            .into()),
            view => Ok(view.clone()),
        }
    }

    /// Removes whatever this KubeFed installed. Its settings are left for the garbage collector, which removes them
    /// when the KubeFed is deleted.
    async fn uninstall(&self, kubefed: &KubeFed) -> Result<(), Halt> {
        let (client, owner) = (&self.context.client, &kubefed.meta);
        if held_scope(kubefed).is_none() {
            return Ok(());
        }
        let (local, cluster_wide) = (owner.key.sibling(plan::ACCOUNT), plan::cluster_role_key(&owner.key.namespace));
        self.role_bindings.remove(owner, &local).await?;
        self.roles.remove(owner, &local).await?;
        self.cluster_role_bindings.remove(owner, &cluster_wide).await?;
        self.cluster_roles.remove(owner, &cluster_wide).await?;
        self.accounts.remove(owner, &local).await?;
        self.deployments.remove(owner, &owner.key.sibling(plan::DEPLOYMENT)).await?;
        // No controller is left to remove these finalizers, and they would block the namespace's deletion forever.
        for config in client.list(&kinds::TYPE_CONFIG, &owner.key.namespace, "").await?.iter().map(Meta::of) {
            if config.has_finalizer(TYPE_CONFIG_FINALIZER) {
                client
                    .set_finalizers(&kinds::TYPE_CONFIG, &config, config.finalizers_without(TYPE_CONFIG_FINALIZER))
                    .await?;
            }
        }
        Ok(())
    }

    /// Revokes cluster-wide permissions that no KubeFed in `namespace` claims. They are left behind when a KubeFed's
    /// scope is narrowed, or when its finalizer is removed by hand.
    async fn revoke_unclaimed(&self, namespace: &str) -> Result<(), Halt> {
        let holds = |it: &Arc<KubeFed>| it.meta.key.namespace == namespace && held_scope(it) == Some(Scope::Cluster);
        if self.kubefeds.cache.health("") != Health::Live || self.kubefeds.cache.all().iter().any(holds) {
            return Ok(());
        }
        let key = plan::cluster_role_key(namespace);
        for cache in [&self.cluster_roles.cache, &self.cluster_role_bindings.cache] {
            if let Some(left) = cache.get(&key).filter(|left| !left.is_deleting()) {
                cache.delete(&left.meta).await?;
            }
        }
        Ok(())
    }
}
