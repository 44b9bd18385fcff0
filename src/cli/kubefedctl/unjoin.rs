//! `unjoin`. It removes what `join` made and nothing else: the namespace and all propagated objects stay.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::account::{MemberAccount, default_secret_name, joined_to};
use super::cleanup::Cleanup;
use super::host::{HostCluster, Options};
use super::member_args::MemberArgs;
use super::token;
use crate::api::kubefed::core::Scope;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

#[derive(clap::Args)]
pub struct Unjoin {
    #[command(flatten)]
    member: MemberArgs,
    /// Remove the cluster even if its ServiceAccount cannot be deleted
    #[arg(long)]
    force: bool,
}

impl Unjoin {
    pub async fn run(self, options: &Options) -> Result<()> {
        let host = options.host().await?;
        let key = host.key(&self.member.name);
        let joined = host.cluster.get(&kinds::CLUSTER, &key).await?;
        let current = host.control_plane().await.ok().map(|plane| plane.uid);
        let uids = joined.as_ref().and_then(joined_to).map(String::from).into_iter().chain(current).collect();
        let mut cleanup = Cleanup { control_plane_uids: Some(uids), ..Cleanup::new(joined.as_ref()) };

        match self.clear_member(options, &host, joined.as_ref(), &mut cleanup).await {
            Err(error) if self.force => eprintln!("warning: the member keeps the control plane's account: {error:#}"),
            result => result.map_err(|error| anyhow::anyhow!("{error:#}; pass --force to unjoin it anyway"))?,
        }

        let secret = match &joined {
            Some(cluster) => {
                cluster["spec"]["secretRef"]["name"].as_str().context("spec.secretRef has no name")?.to_owned()
            }
            None => default_secret_name(&key.name, &host.control_plane().await?.uid),
        };
        if host.other_user_of(&secret, &key.name).await?.is_none() {
            cleanup.remove(&host.cluster, &kinds::SECRET, &host.key(&secret)).await?;
        }
        match &joined {
            Some(cluster) => host.cluster.delete(&kinds::CLUSTER, cluster).await,
            None if cleanup.deleted > 0 || self.force => Ok(()),
            None => {
                bail!("{} has no KubeFedCluster {key}; `kubefedctl status` lists the members", host.cluster.context)
            }
        }
    }

    async fn clear_member(
        &self,
        options: &Options,
        host: &HostCluster,
        joined: Option<&Value>,
        cleanup: &mut Cleanup,
    ) -> Result<()> {
        let account = MemberAccount::new(&host.namespace, &self.member.name, self.member.host_name(host, joined))?;
        let member = options.cluster(self.member.context()).await?;
        for scope in [Scope::Cluster, Scope::Namespaced] {
            cleanup.revoke(&member, &account, scope).await?;
        }
        for secret in token::secrets_of(&member, &account).await? {
            // Of the Secrets without our annotation, only the one named after the account can be from upstream's join.
            if joined_to(&secret).is_some() || Key::of(&secret) == account.key {
                cleanup.remove(&member, &kinds::SECRET, &Key::of(&secret)).await?;
            }
        }
        cleanup.remove(&member, &kinds::SERVICE_ACCOUNT, &account.key).await?;
        if cleanup.trust_names && cleanup.deleted == 0 {
            eprintln!(
                "warning: {} has no account {}; if it joined with another --host-cluster-name, that account remains",
                member.context, account.key
            );
            // Nothing shows that a join made this member's Secret.
            cleanup.trust_names = false;
        }
        Ok(())
    }
}
