//! Installs, mends and removes the webhook of a KubeFedWebHook, and keeps its certificate valid.
//!
//! A cluster has room for one: whichever KubeFedWebHook owns the two registrations has it.

use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::UnixTime;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::certificate::Serving;
use super::objects::{self, NAME, REGISTRATIONS, SECRET};
use crate::api::kubefed::operator::InstallStatus;
use crate::controllers::kubefed::kinds;
use crate::controllers::kubefed::operator::{is_trusted, plan};
use crate::controllers::kubefed::resources::{Halt, Outcome, Resources};
use crate::runtime::{
    ApiError, Children, Context, Found, Health, Key, Kind, Meta, Permission, Problem, Reach, Scope, Watch,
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

struct Installer {
    context: Context,
    webhooks: Arc<Resources<IgnoredAny>>,
    secrets: Children,
    accounts: Children,
    services: Children,
    /// With whether each is available.
    deployments: Children<bool>,
    /// In the order of `REGISTRATIONS`, with the authorities that each trusts.
    registrations: [Children<String>; 2],
}

pub async fn run(context: Context) {
    let webhooks = Resources::start(&context, context.watch(KIND));
    let (queue, named) = (&webhooks.queue, |watch: Watch, name: &str| watch.fields(format!("metadata.name={name}")));
    let children = |kind, name| Children::start(named(context.watch(kind), name), CONTROLLER, queue, |_| ());
    let this = Installer {
        secrets: children(Kind::SECRET, SECRET),
        accounts: children(kinds::SERVICE_ACCOUNT, NAME),
        services: children(kinds::SERVICE, NAME),
        deployments: Children::start(context.watch(Kind::DEPLOYMENT), CONTROLLER, queue, plan::is_available),
        registrations: REGISTRATIONS.each_ref().map(|registration| {
            let watch = Watch::new(&context.client, registration.kind.clone(), Scope::All);
            Children::start(named(watch, registration.name), CONTROLLER, queue, objects::trusted_by)
        }),
        webhooks: webhooks.clone(),
        context,
    };
    // One KubeFedWebHook's going makes room for another.
    this.registrations.iter().for_each(|registrations| webhooks.depend_on(&registrations.cache));
    webhooks.cache.filled().await;
    // One at a time, so that two never get a registration each.
    queue.run(&this.context, CONTROLLER, 1, |key| this.reconcile(key)).await;
}

impl Installer {
    async fn reconcile(&self, key: Key) -> Result<(), Problem> {
        self.remove_abandoned_registrations().await?;
        let Some(webhook) = self.webhooks.cache.get(&key) else { return Ok(()) };
        if webhook.is_deleting() {
            return self.uninstall(&webhook.meta).await;
        }
        let mut status = InstallStatus::default();
        let outcome = if is_trusted(&self.context.settings, &key.namespace) {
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
        self.webhooks.report(&webhook, json!(status), outcome).await
    }

    async fn install(&self, owner: &Meta, status: &mut InstallStatus) -> Outcome {
        let namespace = &owner.key.namespace;
        let mut registered = Vec::new();
        for (registration, children) in REGISTRATIONS.iter().zip(&self.registrations) {
            match children.find(owner, &registration.key(), false).await? {
                Found::Foreign => return Err(taken(&registration.kind, registration.name).into()),
                found => registered.push(found),
            }
        }
        self.hold(owner, true).await?;

        let trusted = registered.iter().find_map(Found::ours).map(|registration| registration.view.facts.clone());
        let serving = self.certificate(owner, trusted.unwrap_or_default()).await?;
        let deployment = objects::deployment(namespace, &self.context.settings.kubefed_image);
        self.ensure(&self.accounts, owner, objects::service_account(namespace)).await?;
        self.ensure(&self.services, owner, objects::service(&deployment)).await?;
        self.ensure(&self.deployments, owner, deployment).await?;
        // Last, because from here on KubeFed's settings cannot be written without the webhook.
        for ((registration, children), found) in REGISTRATIONS.iter().zip(&self.registrations).zip(&registered) {
            children.ensure_detached(owner, found, registration.object(namespace, &serving.authorities)).await?;
        }
        status.version = Some(env!("CARGO_PKG_VERSION").into());

        let key = owner.key.sibling(NAME);
        match self.deployments.cache.get(&key).is_some_and(|deployment| deployment.view.facts) {
            true => Ok(("Installed", "the webhook is serving".to_owned())),
            false => {
                Err(Problem::waiting("PodsUnavailable", format!("waiting for the pods of Deployment {key}")).into())
            }
        }
    }

    /// Makes the Secret hold a good certificate. `trusted` stands in for the authorities of a Secret that was deleted.
    async fn certificate(&self, owner: &Meta, trusted: String) -> Result<Serving, Halt> {
        let key = owner.key.sibling(SECRET);
        self.webhooks.queue.add_after(owner.key.clone(), CERTIFICATE_CHECK);
        // Read afresh each time, since no cache holds a Secret's values.
        let stored = self.context.client.get(&Kind::SECRET, &key).await?;
        let found = match stored.as_ref().map(|secret| self.secrets.cache.view_of(secret)) {
            None => Found::Absent,
            Some(secret) if secret.meta.is_controlled_by(owner) => Found::Ours(secret),
            Some(_) => Found::Foreign,
        };
        let serving = stored.as_ref().map_or(Serving { authorities: trusted, ..Serving::default() }, objects::serving);
        let serving = serving.renewed(&objects::host(&key.namespace), UnixTime::now());
        let serving = serving
            .map_err(|error| Problem::transient("CertificateFailed", format!("cannot issue a certificate: {error}")))?;
        self.secrets.ensure(&KIND, owner, &found, objects::secret(&key.namespace, &serving)).await?;
        Ok(serving)
    }

    async fn ensure<T: Send + Sync + 'static>(
        &self,
        children: &Children<T>,
        owner: &Meta,
        wanted: Value,
    ) -> Result<(), Halt> {
        let found = children.find(owner, &Key::of(&wanted), false).await?;
        Ok(children.ensure(&KIND, owner, &found, wanted).await.map(drop)?)
    }

    /// Removes what `owner` installed, if it did. The registrations go first, so that nothing is blocked meanwhile.
    async fn uninstall(&self, owner: &Meta) -> Result<(), Problem> {
        if !owner.has_finalizer(FINALIZER) {
            return Ok(());
        }
        for (registration, children) in REGISTRATIONS.iter().zip(&self.registrations) {
            children.remove(&children.find(owner, &registration.key(), false).await?).await?;
        }
        self.deployments.remove(&self.deployments.find(owner, &owner.key.sibling(NAME), false).await?).await?;
        for (children, name) in [(&self.services, NAME), (&self.accounts, NAME), (&self.secrets, SECRET)] {
            children.remove(&children.find(owner, &owner.key.sibling(name), false).await?).await?;
        }
        Ok(self.hold(owner, false).await?)
    }

    async fn hold(&self, owner: &Meta, held: bool) -> Result<(), ApiError> {
        if owner.has_finalizer(FINALIZER) != held {
            self.webhooks.cache.record(&self.context.client.set_finalizer(&KIND, owner, FINALIZER, held).await?);
        }
        Ok(())
    }

    /// A KubeFedWebHook whose finalizer was removed by hand leaves registrations that refuse every write.
    async fn remove_abandoned_registrations(&self) -> Result<(), Problem> {
        for children in &self.registrations {
            for registration in children.cache.all().iter().filter(|registration| !registration.is_deleting()) {
                let Some((key, uid)) = registration.owner() else { continue };
                let is_gone = self.webhooks.cache.get(&key).is_none_or(|webhook| webhook.meta.uid != uid);
                // A namespace that is not watched is another operator's to judge.
                if is_gone && self.webhooks.cache.health(&key.namespace) == Health::Live {
                    children.cache.delete(&registration.meta).await?;
                }
            }
        }
        Ok(())
    }
}

fn taken(kind: &Kind, name: &str) -> Problem {
    let message = format!(
        "{kind} {name} belongs to another webhook, and a cluster has room for one; remove that, or this KubeFedWebHook"
    );
    Problem::transient("Conflict", message)
}
