//! `unjoin`. It removes what `join` made and nothing else: the namespace and all propagated objects stay.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::access::{Access, default_secret_name, joined_to};
use super::cluster::Cluster;
use super::host::{Host, Options};
use super::join::Member;
use crate::api::kubefed::core::Scope;
use crate::controllers::kubefed::kinds;
use crate::runtime::{Key, Kind};

#[derive(clap::Args)]
pub struct Unjoin {
    #[command(flatten)]
    member: Member,
    /// Take the cluster out even if its account there cannot be removed
    #[arg(long)]
    force: bool,
}

impl Unjoin {
    pub async fn run(self, options: &Options) -> Result<()> {
        let host = options.host().await?;
        let key = host.key(&self.member.name);
        let joined = host.cluster.get(&kinds::CLUSTER, &key).await?;
        let current = host.control_plane().await.ok().map(|plane| plane.uid);
        let marks = joined.as_ref().and_then(joined_to).map(String::from).into_iter().chain(current).collect();
        let mut removal = Removal { marks: Some(marks), ..Removal::new(joined.as_ref()) };

        match self.clear_member(options, &host, joined.as_ref(), &mut removal).await {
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
            removal.remove(&host.cluster, &Kind::SECRET, &host.key(&secret)).await?;
        }
        match &joined {
            Some(cluster) => host.cluster.delete(&kinds::CLUSTER, cluster).await,
            None if removal.count > 0 || self.force => Ok(()),
            None => {
                bail!("{} has no KubeFedCluster {key}; `kubefedctl status` lists the members", host.cluster.context)
            }
        }
    }

    async fn clear_member(
        &self,
        options: &Options,
        host: &Host,
        joined: Option<&Value>,
        removal: &mut Removal,
    ) -> Result<()> {
        let access = Access::new(&host.namespace, &self.member.name, self.member.host_name(host, joined))?;
        let member = options.cluster(self.member.context()).await?;
        for scope in [Scope::Cluster, Scope::Namespaced] {
            removal.revoke(&member, &access, scope).await?;
        }
        for (kind, object) in access.identity().iter().rev() {
            removal.remove(&member, kind, &Key::of(object)).await?;
        }
        if removal.trust_names && removal.count == 0 {
            eprintln!(
                "warning: {} has no account {}; if it joined with another --host-cluster-name, that account remains",
                member.context, access.account
            );
            // Nothing shows that a join made this member's Secret.
            removal.trust_names = false;
        }
        Ok(())
    }
}

/// Deletes objects, provided that a join made them.
pub struct Removal {
    trust_names: bool,
    /// The marks of this control plane's joins. Another host's may have made objects with the same names.
    /// A join that has just taken the account over needs none.
    marks: Option<Vec<String>>,
    count: usize,
}

impl Removal {
    /// For the member with this KubeFedCluster. Upstream's join marks nothing, so what it made is known by name alone.
    pub fn new(joined: Option<&Value>) -> Self {
        Self { trust_names: joined.is_some_and(|cluster| joined_to(cluster).is_none()), marks: None, count: 0 }
    }

    fn is_ours(&self, object: &Value) -> bool {
        let is_our_mark = |mark| self.marks.as_ref().is_none_or(|marks| marks.iter().any(|ours| ours == mark));
        joined_to(object).map_or(self.trust_names, is_our_mark)
    }

    /// Takes away the rights of `scope`.
    pub async fn revoke(&mut self, member: &Cluster, access: &Access, scope: Scope) -> Result<()> {
        for pair in access.rights(scope).chunks_exact(2) {
            let (kind, binding) = &pair[1];
            // A ClusterRole's name does not say which namespace's control plane it serves; its binding does.
            let live = member.get(kind, &Key::of(binding)).await?;
            if live.is_none_or(|live| live["subjects"][0]["namespace"] == access.account.namespace) {
                for (kind, object) in pair.iter().rev() {
                    self.remove(member, kind, &Key::of(object)).await?;
                }
            }
        }
        Ok(())
    }

    async fn remove(&mut self, cluster: &Cluster, kind: &Kind, key: &Key) -> Result<()> {
        match cluster.get(kind, key).await? {
            None => Ok(()),
            Some(live) if self.is_ours(&live) => {
                self.count += 1;
                cluster.delete(kind, &live).await
            }
            Some(_) => cluster.announce(kind, key, "kept: join did not create it"),
        }
    }
}
