//! Installs, mends and removes the control plane of each KubeFed. It has no client for any member.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::{self, Claim};
use super::{NAME, defaults, is_trusted};
use crate::api::kubefed::TYPE_CONFIG_FINALIZER;
use crate::api::kubefed::config::{CONFIG_NAME, KubeFedConfigSpec};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::operator::{KubeFedSpec, KubeFedStatus};
use crate::controllers::kubefed::resources::{Halt, Outcome, Resource, Resources};
use crate::controllers::kubefed::{kinds, parse_field, permissions};
use crate::runtime::{self, Cache, Cached, Children, Context, Health, Key, Kind, Meta, Problem, Watch};

const FINALIZER: &str = "operator.kubefed.io/control-plane";
const VERSION: &str = env!("CARGO_PKG_VERSION");

type KubeFed = Cached<Resource<KubeFedSpec>>;

/// The scope that it has been granted, if any.
fn held_scope(kubefed: &KubeFed) -> Option<Scope> {
    kubefed.view.recorded("scope")
}

struct Installer {
    context: Context,
    /// Those of the whole cluster, since another operator's may overlap.
    kubefeds: Arc<Resources<KubeFedSpec>>,
    configs: Cache<Result<KubeFedConfigSpec, String>>,
    deployments: Children<bool>,
    accounts: Children,
    /// Roles, then their bindings.
    local_rights: [Children; 2],
    cluster_rights: [Children; 2],
}

pub async fn run(context: Context) {
    let everywhere = |kind| Watch::new(&context.client, kind, runtime::Scope::All);
    let kubefeds = Resources::start(&context, everywhere(kinds::KUBEFED));
    let queue = &kubefeds.queue;
    let children = |watch| Children::start(watch, NAME, queue, |_| ());
    let this = Installer {
        kubefeds: kubefeds.clone(),
        configs: Cache::start(context.watch(kinds::CONFIG), |object| parse_field(object, "spec")),
        deployments: Children::start(context.watch(Kind::DEPLOYMENT), NAME, queue, plan::is_available),
        accounts: children(context.watch(kinds::SERVICE_ACCOUNT)),
        local_rights: [kinds::ROLE, kinds::ROLE_BINDING].map(|kind| children(context.watch(kind))),
        cluster_rights: [kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING].map(|kind| children(everywhere(kind))),
        context: context.clone(),
    };
    // One KubeFed's claim or going decides about another, and there are few of them.
    let weak = Arc::downgrade(&kubefeds);
    let wake_all = move || weak.upgrade().iter().for_each(|kubefeds| kubefeds.wake_all());
    this.configs.on_any_change(wake_all.clone());
    kubefeds.cache.on_any_change(wake_all);
    tokio::join!(kubefeds.cache.filled(), this.configs.filled(), this.deployments.cache.filled());
    context.mark_ready();
    // One at a time, so that two overlapping KubeFeds are never both admitted.
    queue.run(&context, NAME, 1, |key| this.reconcile(key)).await;
}

impl Installer {
    async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        if matches!(&self.context.settings.scope, runtime::Scope::Namespaces(served) if !served.contains(&key.namespace))
        {
            return Ok(());
        }
        self.revoke_unclaimed(&key.namespace).await?;
        let Some(kubefed) = self.kubefeds.cache.get(&key) else { return Ok(()) };
        let (meta, mut status) = (&kubefed.meta, KubeFedStatus::deserialize(&kubefed.view.status).unwrap_or_default());
        if kubefed.is_deleting() {
            if meta.has_finalizer(FINALIZER) {
                self.uninstall(&kubefed).await?;
                self.context.client.set_finalizer(&kinds::KUBEFED, meta, FINALIZER, false).await?;
            }
            return Ok(());
        }
        let outcome = match self.admit(&kubefed) {
            Ok(scope) => self.install(&kubefed, scope, &mut status).await,
            Err(refusal) => {
                self.uninstall(&kubefed).await?;
                status.scope = None;
                Err(refusal.into())
            }
        };
        self.kubefeds.report(&kubefed, json!(status), outcome).await
    }

    fn admit(&self, kubefed: &KubeFed) -> Result<Scope, Problem> {
        let meta = &kubefed.meta;
        let scope = kubefed.view.spec()?.scope;
        // Two operators may each admit one at the same instant; then the older stays.
        let is_established = held_scope(kubefed) == Some(scope);
        let counts = |other: &Meta| {
            other.uid != meta.uid && (!is_established || (other.created, &other.key) < (meta.created, &meta.key))
        };
        let established: Vec<_> = (self.kubefeds.cache.all().iter().filter(|other| counts(&other.meta)))
            // One that we have finished removing holds no place, whatever else keeps it from going.
            .filter(|other| !other.is_deleting() || other.meta.has_finalizer(FINALIZER))
            .filter_map(|other| Some(Claim { key: other.meta.key.clone(), scope: held_scope(other)? }))
            .collect();
        let trusted = is_trusted(&self.context.settings, &meta.key.namespace);
        plan::admit(&Claim { key: meta.key.clone(), scope }, trusted, &established).map(|()| scope)
    }

    async fn install(&self, kubefed: &KubeFed, scope: Scope, status: &mut KubeFedStatus) -> Outcome {
        let (client, owner) = (&self.context.client, &kubefed.meta);
        let namespace = &owner.key.namespace;
        if !owner.has_finalizer(FINALIZER) {
            self.kubefeds.cache.add_finalizer(owner, FINALIZER).await?;
        }
        // The claim is stored before anything is granted, so that a crash cannot leave rights that nothing records.
        if status.scope.replace(scope) != Some(scope) {
            self.kubefeds.cache.record(&client.write_status(&kinds::KUBEFED, owner, &json!(status)).await?);
            self.revoke_unclaimed(namespace).await?;
        }
        let config = self.config(owner, scope).await?;
        match status.install.version.as_deref() {
            None => defaults::create_types(client, owner).await?,
            Some(VERSION) => {}
            Some(_) => defaults::upgrade_types(client).await?,
        }

        let needed = permissions();
        self.ensure(&self.accounts, owner, plan::service_account(namespace)).await?;
        for (children, wanted) in self.local_rights.iter().zip(plan::local_rights(namespace, scope, &needed)) {
            self.ensure(children, owner, wanted).await?;
        }
        if scope == Scope::Cluster {
            for (children, wanted) in self.cluster_rights.iter().zip(plan::cluster_rights(namespace, &needed)) {
                self.ensure(children, owner, wanted).await?;
            }
        }
        let election = config.as_ref().map(|config| config.leader_elect.clone()).unwrap_or_default();
        let wanted = plan::control_plane(namespace, &self.context.settings.kubefed_image, &election);
        let key = Key::of(&wanted);
        self.ensure(&self.deployments, owner, wanted).await?;
        status.install.version = Some(VERSION.into());

        config.map_err(|fault| Problem::stalled("InvalidConfig", format!("KubeFedConfig {CONFIG_NAME}: {fault}")))?;
        match self.deployments.cache.get(&key).is_some_and(|deployment| deployment.view.facts) {
            true => Ok(("Installed", "the control plane is running".into())),
            false => {
                Err(Problem::waiting("PodsUnavailable", format!("waiting for the pods of Deployment {key}")).into())
            }
        }
    }

    /// The KubeFedConfig, created if it is missing. One that cannot be read does not stop the rest from being mended.
    async fn config(&self, owner: &Meta, scope: Scope) -> Result<Result<KubeFedConfigSpec, String>, Problem> {
        let key = owner.key.sibling(CONFIG_NAME);
        let config = match self.configs.get(&key) {
            Some(config) => config,
            None => {
                self.configs.record(&self.context.client.create(&kinds::CONFIG, &defaults::config(owner, scope)).await?)
            }
        };
        match &config.view {
            Ok(config) if config.scope != scope => Err(Problem::stalled(
                "ScopeMismatch",
                format!(
                    "spec.scope is {scope}, but KubeFedConfig {key} has scope {}, which cannot change; \
                     set the same scope, or delete the KubeFedConfig to have it made anew",
                    config.scope
                ),
            )),
            view => Ok(view.clone()),
        }
    }

    async fn ensure<T: Send + Sync + 'static>(
        &self,
        children: &Children<T>,
        owner: &Meta,
        wanted: Value,
    ) -> Result<(), Halt> {
        let key = Key::of(&wanted);
        let found = children.find(owner, &key, false).await?;
        let written = match key.namespace.is_empty() {
            true => children.ensure_detached(owner, &found, wanted).await,
            false => children.ensure(&kinds::KUBEFED, owner, &found, wanted).await,
        };
        Ok(written.map(drop)?)
    }

    /// Removes what this KubeFed installed, if it did. The garbage collector takes its settings when it is deleted.
    async fn uninstall(&self, kubefed: &KubeFed) -> Result<(), Problem> {
        let (client, owner) = (&self.context.client, &kubefed.meta);
        if held_scope(kubefed).is_none() {
            return Ok(());
        }
        let (local, cluster) =
            (owner.key.sibling(plan::ACCOUNT), Key::new("", plan::cluster_role_name(&owner.key.namespace)));
        let rights = self.local_rights.iter().rev().map(|children| (children, &local));
        let rights = rights.chain(self.cluster_rights.iter().rev().map(|children| (children, &cluster)));
        for (children, key) in rights.chain([(&self.accounts, &local)]).collect::<Vec<_>>() {
            children.remove(&children.find(owner, key, false).await?).await?;
        }
        self.deployments
            .remove(&self.deployments.find(owner, &owner.key.sibling(plan::DEPLOYMENT), false).await?)
            .await?;
        // No controller is left to let these go, and they would keep the namespace from ever being deleted.
        for config in client.list(&kinds::TYPE_CONFIG, &owner.key.namespace, "").await?.iter().map(Meta::of) {
            if config.has_finalizer(TYPE_CONFIG_FINALIZER) {
                client.set_finalizer(&kinds::TYPE_CONFIG, &config, TYPE_CONFIG_FINALIZER, false).await?;
            }
        }
        Ok(())
    }

    /// Takes back cluster-wide rights that no KubeFed in `namespace` holds: its scope was narrowed, or its finalizer
    /// was removed by hand.
    async fn revoke_unclaimed(&self, namespace: &str) -> Result<(), Problem> {
        let holds = |it: &Arc<KubeFed>| it.meta.key.namespace == namespace && held_scope(it) == Some(Scope::Cluster);
        if self.kubefeds.cache.health("") != Health::Live || self.kubefeds.cache.all().iter().any(holds) {
            return Ok(());
        }
        for children in &self.cluster_rights {
            let left = children.cache.get(&Key::new("", plan::cluster_role_name(namespace)));
            if let Some(left) = left.filter(|left| !left.is_deleting()) {
                children.cache.delete(&left.meta).await?;
            }
        }
        Ok(())
    }
}
