//! Installs, mends and removes the webhook of a KubeFedWebHook, and keeps its certificate valid.
//!
//! A cluster has room for one: whichever KubeFedWebHook owns the two registrations has it.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Secret, Service, ServiceAccount};
use rustls::pki_types::UnixTime;
use serde::de::IgnoredAny;

use super::certificate::Serving;
use super::objects::{self, NAME, SECRET};
use super::registrations::{self, MUTATING, VALIDATING};
use crate::api::kubefed::operator::InstallStatus;
use crate::api::secret::SecretData;
use crate::api::stored_form::StoredForm;
use crate::controllers::declaration::{Permission, Reach};
use crate::controllers::kubefed::deployment::Rollout;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::ready::{self, Ready, Resource};
use crate::controllers::settings::Settings;
use crate::runtime::{
    Children, Concurrency, Context, Found, Halt, Health, Key, Kind, Lookup, Meta, Problem, Resources, Scope, Watch,
};

const CONTROLLER: &str = "kubefed-webhook-installer";
const KIND: Kind = Kind::new("operator.kubefed.io/v1alpha1", "KubeFedWebHook", "kubefedwebhooks");
const FINALIZER: &str = "operator.kubefed.io/webhook";
const CERTIFICATE_CHECK: Duration = Duration::from_secs(6 * 60 * 60);

const OPERATOR: &str = "operator.kubefed.io";
const ADMISSION: &str = "admissionregistration.k8s.io";
const CONFIGURATIONS: &str = "validatingwebhookconfigurations mutatingwebhookconfigurations";

/// Beside the rights on Deployments, ServiceAccounts and Events that the operator has for control planes.
pub const PERMISSIONS: &[Permission] = &[
    Permission::new(
        Reach::Watched,
        OPERATOR,
        "kubefedwebhooks",
        "list watch patch",
        "Install the webhook, holding a finalizer.",
    ),
    Permission::new(Reach::Watched, OPERATOR, "kubefedwebhooks/status", "patch", "Report on the webhook."),
    Permission::new(Reach::Watched, OPERATOR, "kubefedwebhooks/finalizers", "update", "Own the webhook's objects."),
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
        "create",
        "Register the webhook. RBAC cannot limit a create by name.",
    ),
    Permission::new(
        Reach::Cluster,
        ADMISSION,
        CONFIGURATIONS,
        "get list watch patch delete",
        "Mend and remove the registration.",
    )
    .only("validations.core.kubefed.io mutation.core.kubefed.io"),
];

/// The authorities that a registration trusts, as PEM.
type Authorities = String;

struct Installer {
    context: Context,
    settings: Arc<Settings>,
    webhooks: Resources<Resource<IgnoredAny>>,
    secrets: Children<Secret>,
    accounts: Children<ServiceAccount>,
    services: Children<Service>,
    deployments: Children<Deployment, Rollout>,
    validating: Children<ValidatingWebhookConfiguration, Authorities>,
    mutating: Children<MutatingWebhookConfiguration, Authorities>,
}

pub async fn run(context: Context, settings: Arc<Settings>) {
    let webhooks = ready::start(&context, CONTROLLER, context.watch(KIND));
    let everywhere = |kind| Watch::new(&context.client, kind, Scope::All);
    let this = Installer {
        secrets: Children::start_with(&webhooks, |kind| context.watch(kind).named(SECRET), |_| ()),
        accounts: Children::start_with(&webhooks, |kind| context.watch(kind).named(NAME), |_| ()),
        services: Children::start_with(&webhooks, |kind| context.watch(kind).named(NAME), |_| ()),
        deployments: Children::start(&webhooks, Rollout::of),
        validating: Children::start_with(
            &webhooks,
            |kind| everywhere(kind).named(VALIDATING),
            registrations::trusted_by,
        ),
        mutating: Children::start_with(&webhooks, |kind| everywhere(kind).named(MUTATING), registrations::trusted_by),
        webhooks,
        context: context.clone(),
        settings,
    };
    // One KubeFedWebHook's going makes room for another.
    this.webhooks.depend_on(&this.validating.cache);
    this.webhooks.depend_on(&this.mutating.cache);
    this.webhooks.cache.synced().await;
    // One at a time, so that two never get a registration each.
    this.webhooks.run(Concurrency::at_most(1), |key| this.reconcile(key)).await;
}

impl Installer {
    async fn reconcile(&self, key: Key) -> Result<(), Halt> {
        self.remove_abandoned_registrations().await?;
        let Some(webhook) = self.webhooks.cache.get(&key) else { return Ok(()) };
        if webhook.is_deleting() {
            return self.uninstall(&webhook.meta).await;
        }
        let mut status = InstallStatus::default();
        let outcome = if self.settings.trusted_namespaces.contains(&key.namespace) {
            status.version = webhook.view.recorded("version");
            self.install(&webhook.meta, &mut status).await
        } else {
            self.uninstall(&webhook.meta).await?;
            let message = format!(
                "a KubeFedWebHook acts on the whole cluster, so it is honoured only in the operator's own namespace and \
                 in those of its TRUSTED_NAMESPACES; move it, or ask the cluster's admin to add {}",
                key.namespace
            );
            Err(Problem::stalled("NamespaceNotTrusted", message).into())
        };
        ready::report(&self.webhooks, &webhook, status, outcome).await
    }

    async fn install(&self, owner: &Meta, status: &mut InstallStatus) -> Result<Ready, Halt> {
        let namespace = &owner.key.namespace;
        let validating = free_or_ours(&self.validating, owner, VALIDATING).await?;
        let mutating = free_or_ours(&self.mutating, owner, MUTATING).await?;
        self.webhooks.add_finalizer(owner, FINALIZER).await?;

        let trusted = validating.summary().or(mutating.summary()).cloned().unwrap_or_default();
        let Serving { authorities, .. } = self.certificate(owner, trusted).await?;
        self.accounts.keep(owner, objects::service_account(namespace)).await?;
        self.services.keep(owner, objects::service(namespace)).await?;
        self.deployments.keep(owner, objects::deployment(namespace, &self.settings.kubefed_image)).await?;
        // Last, because from here on KubeFed's settings cannot be written without the webhook.
        self.validating
            .sync(owner, &validating, Some(registrations::validating(namespace, &authorities).into()))
            .await?;
        self.mutating.sync(owner, &mutating, Some(registrations::mutating(namespace, &authorities).into())).await?;
        status.version = Some(env!("CARGO_PKG_VERSION").into());

        let key = owner.key.sibling(NAME);
        self.deployments.summary(&key).unwrap_or(Rollout::Unavailable).check(&key)?;
        Ok(Ready { reason: "Installed", message: "the webhook is serving".into() })
    }

    /// Makes the Secret hold a good certificate. `trusted` stands in for the authorities of a Secret that was deleted.
    async fn certificate(&self, owner: &Meta, trusted: Authorities) -> Result<Serving, Halt> {
        let key = owner.key.sibling(SECRET);
        self.webhooks.queue.add_after(owner.key.clone(), CERTIFICATE_CHECK);
        // Read afresh each time, since no cache holds a Secret's values.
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

    /// Removes what `owner` installed, if it did. The registrations go first, so that nothing is blocked meanwhile.
    async fn uninstall(&self, owner: &Meta) -> Result<(), Halt> {
        if !owner.has_finalizer(FINALIZER) {
            return Ok(());
        }
        self.validating.remove(owner, &registrations::key(VALIDATING)).await?;
        self.mutating.remove(owner, &registrations::key(MUTATING)).await?;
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
                // A namespace that is not watched is another operator's to judge.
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
    name: &str,
) -> Result<Found<Authorities>, Halt> {
    let found = children.find(owner, &registrations::key(name), Lookup::Fresh).await?;
    if matches!(found, Found::Foreign) {
        let message = format!(
            "{} {name} belongs to another webhook, and a cluster has room for one; remove that, or this KubeFedWebHook",
            children.cache.kind()
        );
        return Err(Problem::transient("Conflict", message).into());
    }
    Ok(found)
}
