//! `join`. The KubeFedCluster is written last, so a join that fails can simply be run again.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::access::{
    ACCOUNT_ANNOTATION, Access, HOST_NAME_ANNOTATION, JOINED_ANNOTATION, default_secret_name, joined_to, typed,
};
use super::cluster::Cluster;
use super::host::{Host, Options, given};
use super::unjoin::Removal;
use crate::api::kubefed::core::{Scope, TOKEN_KEY, TlsValidation};
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind};

const TOKEN_PATIENCE: Duration = Duration::from_secs(30);

/// Which cluster, and how its account is named.
#[derive(clap::Args)]
pub struct Member {
    /// The cluster's name in the federation
    pub name: String,
    /// The cluster's context in the kubeconfig [default: NAME]
    #[arg(long, value_name = "CONTEXT")]
    cluster_context: Option<String>,
    /// The host's name in the member's account, NAME-HOST [default: the host's context]
    #[arg(long, value_name = "HOST")]
    host_cluster_name: Option<String>,
}

impl Member {
    pub fn context(&self) -> &str {
        given(&self.cluster_context).unwrap_or(&self.name)
    }

    /// `joined` is the member's KubeFedCluster, if it has one.
    pub fn host_name<'a>(&'a self, host: &'a Host, joined: Option<&'a Value>) -> &'a str {
        let recorded = joined.and_then(|cluster| cluster["metadata"]["annotations"][HOST_NAME_ANNOTATION].as_str());
        given(&self.host_cluster_name).or(recorded).unwrap_or(&host.cluster.context)
    }
}

#[derive(clap::Args)]
pub struct Join {
    #[command(flatten)]
    member: Member,
    /// The Secret in the host that will hold the member's token [default: NAME and a suffix]
    #[arg(long, value_name = "SECRET")]
    secret_name: Option<String>,
    /// Fail if the cluster has joined already, or if an object that join makes exists and is not from this join
    #[arg(long, default_value = "true")]
    error_on_existing: bool,
}

/// An object that a join needs, and what has its name now.
struct Step<'a> {
    cluster: &'a Cluster,
    kind: Kind,
    wanted: Value,
    live: Option<Value>,
}

impl Join {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (host, name) = (options.host().await?, &self.member.name);
        let control_plane = host.control_plane().await?;
        let joined = host.cluster.get(&kinds::CLUSTER, &host.key(name)).await?;
        if joined.is_some() && self.error_on_existing {
            bail!("KubeFedCluster {} already exists; pass --error-on-existing=false to renew it", host.key(name));
        }
        let host_name = self.member.host_name(&host, joined.as_ref());
        let access = Access::new(&host.namespace, name, host_name)?;
        let member = options.cluster(self.member.context()).await?;

        let in_use = joined.as_ref().and_then(|cluster| cluster["spec"]["secretRef"]["name"].as_str());
        let secret_name = given(&self.secret_name).or(in_use).map(String::from);
        let secret_name = secret_name.unwrap_or_else(|| default_secret_name(name, &control_plane.uid));
        if !names::is_subdomain(&secret_name) {
            bail!("--secret-name {secret_name:?} cannot name a Secret: use lower-case letters, digits, '-' and '.'");
        }
        if let Some(other) = host.other_user_of(&secret_name, name).await? {
            bail!(
                "Secret {} holds the token of the member {other}; pass another --secret-name",
                host.key(&secret_name)
            );
        }
        let mut spec = connection(options.server(&member.context)?)?;
        spec["secretRef"] = json!({"name": secret_name});

        // Everything is looked at before anything is written, so that a refusal leaves nothing behind.
        let mut steps = Vec::new();
        for object in [access.identity(), access.rights(control_plane.scope)].concat() {
            steps.push(self.look(&member, object, &control_plane.uid).await?);
        }
        let secret = json!({"metadata": {"namespace": host.namespace, "name": secret_name}});
        let mut secret = self.look(&host.cluster, typed(Kind::SECRET, secret), &control_plane.uid).await?;
        let annotations = json!({HOST_NAME_ANNOTATION: host_name, JOINED_ANNOTATION: control_plane.uid});
        let cluster =
            json!({"metadata": {"namespace": host.namespace, "name": name, "annotations": annotations}, "spec": spec});
        let (kind, wanted) = typed(kinds::CLUSTER, cluster);

        if member.get(&kinds::NAMESPACE, &Key::new("", &host.namespace)).await?.is_none() {
            let (kind, namespace) = typed(kinds::NAMESPACE, json!({"metadata": {"name": host.namespace}}));
            member.create(&kind, &namespace).await?;
        }
        for step in steps {
            step.take().await?;
        }
        if joined.is_some() && control_plane.scope == Scope::Namespaced {
            // The control plane may have had scope Cluster when this member first joined.
            Removal::new(joined.as_ref()).revoke(&member, &access, Scope::Cluster).await?;
        }
        if !member.dry_run {
            secret.wanted["data"] = json!({TOKEN_KEY: token(&member, &access.account).await?});
        }
        secret.take().await?;
        Step { cluster: &host.cluster, kind, wanted, live: joined.clone() }.take().await
    }

    async fn look<'a>(&self, cluster: &'a Cluster, (kind, mut wanted): (Kind, Value), uid: &str) -> Result<Step<'a>> {
        let key = Key::of(&wanted);
        let live = cluster.get(&kind, &key).await?;
        if let Some(live) = live.as_ref().filter(|_| wanted["type"].is_string())
            && (live["type"] != wanted["type"] || live["metadata"]["annotations"][ACCOUNT_ANNOTATION] != key.name)
        {
            bail!(
                "{}: {kind} {key} is not the token of the account of that name; pass another --host-cluster-name",
                cluster.context
            );
        }
        if self.error_on_existing && live.as_ref().is_some_and(|live| joined_to(live) != Some(uid)) {
            bail!(
                "{}: {kind} {key} already exists; remove it, or pass --error-on-existing=false to use it",
                cluster.context
            );
        }
        wanted["metadata"]["annotations"][JOINED_ANNOTATION] = uid.into();
        Ok(Step { cluster, kind, wanted, live })
    }
}

impl Step<'_> {
    async fn take(mut self) -> Result<()> {
        let Some(live) = &self.live else {
            // Merging drops the nulls, which would otherwise be stored.
            let mut fresh = Value::Null;
            json_patch::merge(&mut fresh, &self.wanted);
            return self.cluster.create(&self.kind, &fresh).await;
        };
        // An account or Secret that was there before is only borrowed, and outlives `unjoin`. Rights never do.
        let grants = self.kind.api_version.starts_with("rbac.");
        if joined_to(live).is_none() && !grants {
            self.wanted["metadata"] = json!({});
        }
        self.cluster.update(&self.kind, live, self.wanted).await
    }
}

/// The fields of a KubeFedCluster that say how to reach `server`. Nulls clear what an earlier join set.
fn connection(server: kube::config::Cluster) -> Result<Value> {
    let insecure = server.insecure_skip_tls_verify == Some(true);
    let authority = match (server.certificate_authority_data, server.certificate_authority) {
        (Some(data), _) => Some(data),
        (None, Some(file)) => {
            Some(BASE64_STANDARD.encode(std::fs::read(&file).with_context(|| format!("cannot read {file}"))?))
        }
        (None, None) => None,
    };
    if let Some(name) = server.tls_server_name {
        eprintln!(
            "warning: a KubeFedCluster cannot carry tls-server-name {name:?}; if the member's certificate does not \
             name its address, add SubjectName to spec.disabledTLSValidations"
        );
    }
    let skipped_checks = insecure.then_some([TlsValidation::All]);
    Ok(json!({
        "apiEndpoint": server.server,
        "caBundle": authority.filter(|_| !insecure),
        "disabledTLSValidations": skipped_checks,
        "proxyURL": server.proxy_url.filter(|url| !url.is_empty()),
    }))
}

/// The account's token, in base64, once the member has issued it.
async fn token(member: &Cluster, account: &Key) -> Result<Value> {
    let is_filled = |secret: &Value| secret["data"][TOKEN_KEY].is_string();
    let Some(secret) = member.wait_for(&Kind::SECRET, account, TOKEN_PATIENCE, is_filled).await? else {
        bail!(
            "{}: Secret {account} got no token within {TOKEN_PATIENCE:?}; check that kube-controller-manager runs \
             there, then join again",
            member.context
        );
    };
    Ok(secret["data"][TOKEN_KEY].clone())
}
