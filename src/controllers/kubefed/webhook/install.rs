//! Installs, repairs and removes the webhook of a KubeFedWebHook, and keeps its certificate valid.
//!
//! There can be only one webhook of scope Cluster per cluster, and one of scope Namespaced per namespace. The
//! KubeFedWebHook that owns the two registrations (webhook configurations) wins.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Secret, Service, ServiceAccount};
use rustls::pki_types::UnixTime;

use super::certificate::Serving;
use super::objects::{self, NAME, SECRET};
use super::registrations::{self, Registration};
use crate::api::kubefed::core::Scope;
use crate::api::kubefed::operator::{InstallStatus, KubeFedSpec, KubeFedStatus, KubeFedWebHookSpec};
use crate::api::parse_field;
use crate::api::secret::SecretData;
use crate::api::stored_form::StoredForm;
use crate::controllers::declaration::{Permission, Reach};
use crate::controllers::kubefed::deployment::Rollout;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::ready::{self, Ready, Resource};
use crate::controllers::settings::Settings;
use crate::runtime::{
    self, Cache, Cached, Children, Concurrency, Context, Found, Halt, Health, Key, Kind, Lookup, Meta, Problem,
    Resources, Watch,
};

const CONTROLLER: &str = "kubefed-webhook-installer";
const KIND: Kind = Kind::new("operator.kubefed.io/v1alpha1", "KubeFedWebHook", "kubefedwebhooks");
const FINALIZER: &str = "operator.kubefed.io/webhook";
const CERTIFICATE_CHECK: Duration = Duration::from_secs(6 * 60 * 60);

const OPERATOR: &str = "operator.kubefed.io";
const ADMISSION: &str = "admissionregistration.k8s.io";
const CONFIGURATIONS: &str = "validatingwebhookconfigurations mutatingwebhookconfigurations";

/// These are in addition to the operator's permissions on Deployments, ServiceAccounts and Events for control planes.
pub const PERMISSIONS: &[Permission] = &[
    Permission::new(
        Reach::Watched,
        OPERATOR,
        "kubefedwebhooks",
        "list watch patch",
        "Find the webhooks to install, and add and remove a finalizer.",
    ),
    Permission::new(Reach::Watched, OPERATOR, "kubefedwebhooks/status", "patch", "Report on the webhook."),
    Permission::new(
        Reach::Watched,
        OPERATOR,
        "kubefedwebhooks/finalizers",
        "update",
        "Set owner references on the webhook's objects.",
    ),
    Permission::new(
        Reach::Watched,
        "",
        "services",
        "get list watch create patch delete",
        "Let the API server reach the webhook.",
    ),
    Permission::new(Reach::Watched, "", "secrets", "create", "Issue the webhook's certificate."),
    Permission::new(Reach::Watched, "", "secrets", "get list watch patch delete", "Renew the webhook's certificate.")
        .only(SECRET),
    Permission::new(
        Reach::Cluster,
        ADMISSION,
        CONFIGURATIONS,
        "get list watch create patch delete",
        "Register each webhook. RBAC cannot limit a create by name, or match the names of Namespaced webhooks.",
    ),
];

/// The CAs that a registration trusts, as PEM. It is empty while the registration lists no webhooks.
type Authorities = String;

type Webhook = Resource<Option<KubeFedWebHookSpec>>;

struct Installer {
    context: Context,
    settings: Arc<Settings>,
    webhooks: Resources<Webhook>,
    /// The scope that each KubeFed asks for, if that can be read.
    kubefeds: Cache<Option<Scope>>,
    secrets: Children<Secret>,
    accounts: Children<ServiceAccount>,
    services: Children<Service>,
    deployments: Children<Deployment, Rollout>,
    validating: Children<ValidatingWebhookConfiguration, Authorities>,
    mutating: Children<MutatingWebhookConfiguration, Authorities>,
}

pub async fn run(context: Context, settings: Arc<Settings>) {
    let webhooks = ready::start(&context, CONTROLLER, context.watch(KIND));
    let everywhere = |kind| Watch::new(&context.client, kind, runtime::Scope::All);
    let this = Installer {
        secrets: Children::start_with(&webhooks, |kind| context.watch(kind).named(SECRET), |_| ()),
        accounts: Children::start_with(&webhooks, |kind| context.watch(kind).named(NAME), |_| ()),
        services: Children::start_with(&webhooks, |kind| context.watch(kind).named(NAME), |_| ()),
        deployments: Children::start(&webhooks, Rollout::of),
        validating: Children::start_with(&webhooks, everywhere, registrations::trusted_by),
        mutating: Children::start_with(&webhooks, everywhere, registrations::trusted_by),
        kubefeds: Cache::start(context.watch(kinds::KUBEFED), |kubefed| {
            parse_field(kubefed, "spec").ok().map(|spec: KubeFedSpec| spec.scope)
        }),
        webhooks,
        context: context.clone(),
        settings,
    };
    // Deleting one KubeFedWebHook frees its registrations for another.
    this.webhooks.depend_on(&this.validating.cache);
    this.webhooks.depend_on(&this.mutating.cache);
    this.webhooks.depend_on(&this.kubefeds);
    tokio::join!(this.webhooks.cache.synced(), this.kubefeds.synced());
    // One at a time, so that two KubeFedWebHooks never end up with one registration each.
    this.webhooks.run(Concurrency::at_most(1), |key| this.reconcile(key)).await;
}

impl Installer {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        self.remove_abandoned_registrations().await?;
        let Some(webhook) = self.webhooks.cache.get(&key) else { return Ok(()) };
        if webhook.is_deleting() {
            return self.uninstall(&webhook.meta).await;
        }
        let mut status = KubeFedStatus::default();
        let outcome = if self.settings.trusted_namespaces.contains(&key.namespace) {
            let scope = self.scope(&webhook);
            (status.scope, status.install.version) = (Some(scope), webhook.view.recorded("version"));
            self.install(&webhook.meta, scope, &mut status.install).await
        } else {
            self.uninstall(&webhook.meta).await?;
            let message = format!(
                "a KubeFedWebHook makes the API server call its pods, so it is honoured only in the operator's own \
                 namespace and in those that TRUSTED_NAMESPACES lists; move it, or ask the cluster's admin to add {}",
                key.namespace
            );
            Err(Problem::stalled("NamespaceNotTrusted", message).into())
        };
        ready::report(&self.webhooks, &webhook, status, outcome).await
    }

    /// The recorded scope is the last fallback before the default, so that a Namespaced webhook does not become
    /// cluster-wide when its KubeFed is deleted.
    fn scope(&self, webhook: &Cached<Webhook>) -> Scope {
        let chosen = webhook.view.spec().ok().and_then(|spec| spec.as_ref()?.scope);
        let beside = self.kubefeds.all_in(&webhook.meta.key.namespace);
        let oldest = beside.iter().min_by_key(|kubefed| (kubefed.meta.created, &kubefed.meta.key));
        let followed = oldest.and_then(|kubefed| kubefed.view);
        chosen.or(followed).or(webhook.view.recorded("scope")).unwrap_or(Scope::Cluster)
    }

    async fn install(&self, owner: &Meta, scope: Scope, status: &mut InstallStatus) -> Result<Ready, Halt> {
        let namespace = &owner.key.namespace;
        let registration = Registration { namespace, scope };
        let validating = free_or_ours(&self.validating, owner, &registration.validating_key()).await?;
        let mutating = free_or_ours(&self.mutating, owner, &registration.mutating_key()).await?;
        self.webhooks.add_finalizer(owner, FINALIZER).await?;

        let mut summaries = validating.summary().into_iter().chain(mutating.summary());
        let trusted = summaries.find(|authorities| !authorities.is_empty());
        let Serving { authorities, .. } = self.certificate(owner, trusted.cloned().unwrap_or_default()).await?;
        self.accounts.keep(owner, objects::service_account(namespace)).await?;
        self.services.keep(owner, objects::service(namespace)).await?;
        self.deployments.keep(owner, objects::deployment(namespace, &self.settings.kubefed_image)).await?;
        let key = owner.key.sibling(NAME);
        let rollout = self.deployments.summary(&key).unwrap_or(Rollout::Unavailable);

        // Once the hooks are registered, KubeFed's settings cannot be written unless the webhook is up. So register
        // them only after its first pod is available.
        let authorities = (trusted.is_some() || rollout == Rollout::Available).then_some(authorities.as_str());
        self.validating.sync(owner, &validating, Some(registration.validating(authorities).into())).await?;
        self.mutating.sync(owner, &mutating, Some(registration.mutating(authorities).into())).await?;
        let other = if scope == Scope::Cluster { Scope::Namespaced } else { Scope::Cluster };
        self.unregister(owner, other).await?;
        status.version = Some(env!("CARGO_PKG_VERSION").into());

        rollout.check(&key)?;
        Ok(Ready { reason: "Installed", message: "the webhook is serving".into() })
    }

    async fn unregister(&self, owner: &Meta, scope: Scope) -> Result<(), Halt> {
        let registration = Registration { namespace: &owner.key.namespace, scope };
        self.validating.remove(owner, &registration.validating_key()).await?;
        Ok(self.mutating.remove(owner, &registration.mutating_key()).await?)
    }

    /// Ensures that the Secret holds a valid certificate. If the Secret was deleted, `trusted` supplies its previous
    /// CAs.
    async fn certificate(&self, owner: &Meta, trusted: Authorities) -> Result<Serving, Halt> {
        let key = owner.key.sibling(SECRET);
        self.webhooks.queue.add_after(owner.key.clone(), CERTIFICATE_CHECK);
        // Read from the API server each time, because Secret values are never cached.
        let stored = self.context.client.get(&kinds::SECRET, &key).await?;
        let found = self.secrets.identify(owner, stored.as_ref());
        let serving = match &stored {
            Some(secret) => objects::serving(&SecretData::of(secret)),
            None => Serving { authorities: trusted, ..Serving::default() },
        };
        let serving = serving.renewed(&objects::host(&key.namespace), UnixTime::now());
        let serving = serving
            .map_err(|error| Problem::transient("CertificateFailed", format!("cannot issue a certificate: {error}")))?;
        self.secrets.sync(owner, &found, Some(objects::secret(&key.namespace, &serving).into())).await?;
        Ok(serving)
    }

    /// Removes whatever `owner` installed. The registrations are removed first, so that no writes are blocked
    /// meanwhile.
    async fn uninstall(&self, owner: &Meta) -> Result<(), Halt> {
        if !owner.has_finalizer(FINALIZER) {
            return Ok(());
        }
        self.unregister(owner, Scope::Cluster).await?;
        self.unregister(owner, Scope::Namespaced).await?;
        self.deployments.remove(owner, &owner.key.sibling(NAME)).await?;
        self.services.remove(owner, &owner.key.sibling(NAME)).await?;
        self.accounts.remove(owner, &owner.key.sibling(NAME)).await?;
        self.secrets.remove(owner, &owner.key.sibling(SECRET)).await?;
        self.webhooks.remove_finalizer(owner, FINALIZER).await
    }

    /// A KubeFedWebHook whose finalizer was removed by hand leaves registrations that refuse every write.
    async fn remove_abandoned_registrations(&self) -> Result<(), Halt> {
        for cache in [&self.validating.cache, &self.mutating.cache] {
            for registration in cache.all().iter().filter(|registration| !registration.is_deleting()) {
                let Some(owner) = registration.meta.owner() else { continue };
                let is_gone = self.webhooks.cache.get(&owner.key).is_none_or(|webhook| webhook.meta.uid != owner.uid);
                // If we do not watch the owner's namespace, the registration is another operator's responsibility.
                if is_gone && self.webhooks.cache.health(&owner.key.namespace) == Health::Live {
                    cache.delete(&registration.meta).await?;
                }
            }
        }
        Ok(())
    }
}

async fn free_or_ours<K: StoredForm>(
    children: &Children<K, Authorities>,
    owner: &Meta,
    key: &Key,
) -> Result<Found<Authorities>, Halt> {
    let found = children.find(owner, key, Lookup::Fresh).await?;
    if matches!(found, Found::Foreign) {
        let message = format!(
            "{} {} belongs to another webhook, and cannot be shared; remove the other webhook or this KubeFedWebHook",
            children.cache.kind(),
            key.name
        );
        return Err(Problem::transient("Conflict", message).into());
    }
    Ok(found)
}
