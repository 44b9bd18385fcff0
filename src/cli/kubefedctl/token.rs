//! The tokens of a member's account.
//!
//! Such a token is a signature over the account's UID and the name of its Secret, and is valid while that Secret
//! exists. Recreating a Secret under an old name would make a revoked token valid again, so no name is used twice.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::ByteString;
use serde_json::Value;

use super::account::{ACCOUNT_ANNOTATION, MemberAccount, TOKEN_TYPE, joined_to};
use super::cluster_client::ClusterClient;
use crate::api::kubefed::core::TOKEN_KEY;
use crate::controllers::kubefed::kinds;
use crate::runtime::podset::random_name;
use crate::runtime::{Key, shorten};

const PATIENCE: Duration = Duration::from_secs(30);

/// The Secrets in `member` that hold a token of `account`.
pub async fn secrets_of(member: &ClusterClient, account: &MemberAccount) -> Result<Vec<Value>> {
    let mut secrets = member.list(&kinds::SECRET, &account.key.namespace).await?;
    secrets
        .retain(|it| it["type"] == TOKEN_TYPE && it["metadata"]["annotations"][ACCOUNT_ANNOTATION] == account.key.name);
    Ok(secrets)
}

pub fn unused_key(account: &MemberAccount) -> Key {
    account.key.sibling(random_name(&random_name(&shorten(&account.key.name, "-", 240))))
}

/// Returns the Secret from which a join for control plane `uid` gets its token: an existing one, or a name that has
/// never held a token.
pub async fn key_for_join(member: &ClusterClient, account: &MemberAccount, uid: &str) -> Result<Key> {
    let is_new_account = member.get(&kinds::SERVICE_ACCOUNT, &account.key).await?.is_none();
    if is_new_account || member.get(&kinds::SECRET, &account.key).await?.is_some() {
        return Ok(account.key.clone());
    }
    let ours = secrets_of(member, account).await?.into_iter().find(|secret| joined_to(secret) == Some(uid));
    Ok(ours.map_or_else(|| unused_key(account), |secret| Key::of(&secret)))
}

/// The token in the Secret at `key`, once the member has issued it.
pub async fn issued(member: &ClusterClient, key: &Key) -> Result<ByteString> {
    let is_filled = |secret: &Value| secret["data"][TOKEN_KEY].is_string();
    let Some(secret) = member.wait_for(&kinds::SECRET, key, PATIENCE, is_filled).await? else {
        bail!(
            "{}: Secret {key} got no token within {PATIENCE:?}; check that kube-controller-manager runs \
             there, then try again",
            member.context
        );
    };
    // The decoder's error is left out, as it may quote the token.
    let token = serde_json::from_value(secret["data"][TOKEN_KEY].clone()).ok();
    token.with_context(|| format!("{}: the token in Secret {key} is not base64", member.context))
}
