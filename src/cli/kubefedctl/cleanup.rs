//! Deletes objects, provided that a join made them.

use anyhow::Result;
use serde_json::Value;

use super::account::{Grant, MemberAccount, joined_to};
use super::cluster_client::ClusterClient;
use crate::api::kubefed::core::Scope;
use crate::runtime::{Key, Kind};

pub struct Cleanup {
    /// Whether an object without the `joined-to` annotation counts as ours because it has the name that a join would
    /// use.
    pub trust_names: bool,
    /// The UIDs under which this control plane has joined members, because another host's joins may have created
    /// objects with the same names. `None` accepts any UID, for a join that has just adopted the account.
    pub control_plane_uids: Option<Vec<String>>,
    pub deleted: usize,
}

impl Cleanup {
    /// `joined` is the member's KubeFedCluster. Upstream's join annotates nothing, so its objects can be recognised
    /// only by name.
    pub fn new(joined: Option<&Value>) -> Self {
        let trust_names = joined.is_some_and(|cluster| joined_to(cluster).is_none());
        Self { trust_names, control_plane_uids: None, deleted: 0 }
    }

    fn is_ours(&self, object: &Value) -> bool {
        let is_our_uid = |uid| self.control_plane_uids.as_ref().is_none_or(|uids| uids.iter().any(|ours| ours == uid));
        joined_to(object).map_or(self.trust_names, is_our_uid)
    }

    /// Removes the roles and bindings of `scope`.
    pub async fn revoke(&mut self, member: &ClusterClient, account: &MemberAccount, scope: Scope) -> Result<()> {
        for Grant { role, binding } in account.grants(scope) {
            // A ClusterRole's name does not say which namespace's control plane it serves; its binding does.
            let live = member.get(&binding.kind, &binding.key()).await?;
            if live.is_none_or(|live| live["subjects"][0]["namespace"] == account.key.namespace) {
                for manifest in [binding, role] {
                    self.remove(member, &manifest.kind, &manifest.key()).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn remove(&mut self, cluster: &ClusterClient, kind: &Kind, key: &Key) -> Result<()> {
        match cluster.get(kind, key).await? {
            None => Ok(()),
            Some(live) if self.is_ours(&live) => {
                self.deleted += 1;
                cluster.delete(kind, &live).await
            }
            Some(_) => cluster.announce(kind, key, "kept: join did not create it"),
        }
    }
}
