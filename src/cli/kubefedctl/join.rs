//! `join`. The KubeFedCluster is written last, so a join that fails can simply be run again.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use serde_json::{Value, json};

use super::account::{
    ACCOUNT_ANNOTATION, HOST_NAME_ANNOTATION, JOINED_ANNOTATION, MemberAccount, default_secret_name, joined_to,
};
use super::cleanup::Cleanup;
use super::cluster_client::ClusterClient;
use super::host::{Options, given};
use super::manifest::{Manifest, metadata};
use super::member_args::MemberArgs;
use super::token;
use crate::api::kubefed::TOKEN_SOURCE_ANNOTATION;
use crate::api::kubefed::core::{Scope, TOKEN_KEY, TlsValidation};
use crate::api::names;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

#[derive(clap::Args)]
pub struct Join {
    #[command(flatten)]
    member: MemberArgs,
    /// The Secret in the host that will hold the member's token [default: NAME and a suffix]
    #[arg(long, value_name = "SECRET")]
    secret_name: Option<String>,
    /// Fail if the cluster has already joined, or if an object that join creates already exists and was not created for
    /// this control plane
    #[arg(long, default_value = "true")]
    error_on_existing: bool,
}

/// An object that a join needs, and the existing object of that name, if any.
struct PlannedWrite<'a> {
    cluster: &'a ClusterClient,
    wanted: Manifest,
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
        let account = MemberAccount::new(&host.namespace, name, host_name)?;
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

        // Check everything before writing anything, so that a refused join leaves nothing behind.
        let grants = account.grants(control_plane.scope).into_iter().flat_map(|grant| [grant.role, grant.binding]);
        let mut writes = Vec::new();
        let token_key = token::key_for_join(&member, &account, &control_plane.uid).await?;
        for manifest in [account.service_account(), account.token_secret(&token_key)].into_iter().chain(grants) {
            writes.push(self.plan(&member, manifest, &control_plane.uid).await?);
        }
        let secret_key = host.key(&secret_name);
        let mut secret = self.plan(&host.cluster, token_secret(&secret_key, None), &control_plane.uid).await?;

        let namespace = Key::new("", &host.namespace);
        if member.get(&kinds::NAMESPACE, &namespace).await?.is_none() {
            let namespace = Namespace { metadata: metadata(&namespace), ..Default::default() };
            member.create(&kinds::NAMESPACE, &json!(namespace)).await?;
        }
        for write in writes {
            write.apply().await?;
        }
        if joined.is_some() && control_plane.scope == Scope::Namespaced {
            // The control plane may have had scope Cluster when this member first joined.
            Cleanup::new(joined.as_ref()).revoke(&member, &account, Scope::Cluster).await?;
        }
        if !member.dry_run {
            let token = token::issued(&member, &token_key).await?;
            secret.wanted =
                token_secret(&secret_key, Some(token)).with_annotation(JOINED_ANNOTATION, &control_plane.uid);
            // The token source that an earlier rotation recorded may not apply to this token.
            secret.wanted.object["metadata"]["annotations"][TOKEN_SOURCE_ANNOTATION] =
                json!((token_key != account.key).then_some(&token_key.name));
        }
        secret.apply().await?;
        let wanted = kubefed_cluster(&host.key(name), spec)
            .with_annotation(HOST_NAME_ANNOTATION, host_name)
            .with_annotation(JOINED_ANNOTATION, &control_plane.uid);
        PlannedWrite { cluster: &host.cluster, wanted, live: joined }.apply().await
    }

    /// Reads the existing object with the name of `wanted`, and fails if the join for control plane `uid` may not reuse
    /// it.
    async fn plan<'a>(&self, cluster: &'a ClusterClient, wanted: Manifest, uid: &str) -> Result<PlannedWrite<'a>> {
        let (kind, key, secret_type) = (&wanted.kind, wanted.key(), &wanted.object["type"]);
        let account = |secret: &Value| secret["metadata"]["annotations"][ACCOUNT_ANNOTATION].clone();
        let live = cluster.get(kind, &key).await?;
        if let Some(live) = live.as_ref().filter(|_| secret_type.is_string())
            && (live["type"] != *secret_type || account(live) != account(&wanted.object))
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
        Ok(PlannedWrite { cluster, wanted: wanted.with_annotation(JOINED_ANNOTATION, uid), live })
    }
}

impl PlannedWrite<'_> {
    async fn apply(self) -> Result<()> {
        let Manifest { kind, mut object } = self.wanted;
        let Some(live) = &self.live else {
            // Merging drops the nulls, which would otherwise be stored.
            let mut fresh = Value::Null;
            json_patch::merge(&mut fresh, &object);
            return self.cluster.create(&kind, &fresh).await;
        };
        // An account or Secret that already existed is not marked as ours, so `unjoin` keeps it. Roles and bindings are
        // always marked, so `unjoin` removes them.
        let grants = kind.api_version.starts_with("rbac.");
        if joined_to(live).is_none() && !grants {
            object["metadata"] = json!({});
        }
        self.cluster.update(&kind, live, object).await
    }
}

/// The Secret in the host that holds a member's token.
fn token_secret(key: &Key, token: Option<ByteString>) -> Manifest {
    let data = token.map(|token| [(TOKEN_KEY.into(), token)].into());
    Manifest::new(kinds::SECRET, &Secret { metadata: metadata(key), data, ..Default::default() })
}

/// It is JSON because it also serves as a merge patch, whose nulls the typed spec cannot hold.
fn kubefed_cluster(key: &Key, spec: Value) -> Manifest {
    let kind = kinds::CLUSTER;
    let object = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata(key), "spec": spec});
    Manifest { kind, object }
}

/// The fields of a KubeFedCluster that say how to reach `server`. Nulls clear what an earlier join set.
fn connection(server: kube::config::Cluster) -> Result<Value> {
    let insecure = server.insecure_skip_tls_verify == Some(true);
    let authority = match (server.certificate_authority_data, server.certificate_authority) {
        (Some(data), _) => Some(data),
        (None, Some(file)) => Some(BASE64_STANDARD.encode(crate::yaml::read_bytes(file.as_ref())?)),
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
