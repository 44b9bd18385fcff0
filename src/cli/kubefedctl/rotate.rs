//! `rotate`. The old token is revoked only after the control plane has signed in with the new one.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::account::{JOINED_ANNOTATION, MemberAccount, joined_to};
use super::host::Options;
use super::member_args::MemberArgs;
use super::token;
use crate::api::kubefed::TOKEN_SOURCE_ANNOTATION;
use crate::api::kubefed::core::TOKEN_KEY;
use crate::api::kubefed::duration::GoDuration;
use crate::controllers::kubefed::kinds;
use crate::runtime::Key;

#[derive(clap::Args)]
pub struct Rotate {
    #[command(flatten)]
    member: MemberArgs,
    /// How long the control plane may take to sign in with the new token
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    timeout: GoDuration,
    /// Revoke the old token even if the control plane does not sign in with the new one, for example after a leak
    #[arg(long)]
    force: bool,
}

impl Rotate {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (host, name) = (options.host().await?, &self.member.name);
        let (uid, joined) = (host.control_plane().await?.uid, host.member(name).await?);
        let account = MemberAccount::new(&host.namespace, name, self.member.host_name(&host, Some(&joined)))?;
        let member = options.cluster(self.member.context()).await?;
        let rejoin = format!("run `kubefedctl join {name} --error-on-existing=false`");
        ensure!(
            member.get(&kinds::SERVICE_ACCOUNT, &account.key).await?.is_some(),
            "{} has no account {}; pass the --host-cluster-name that it joined with, or {rejoin}",
            member.context,
            account.key
        );
        let stored_key = host.key(joined["spec"]["secretRef"]["name"].as_str().context("spec.secretRef has no name")?);
        let stored = host.cluster.get(&kinds::SECRET, &stored_key).await?;
        let stored = stored.with_context(|| format!("Secret {stored_key} does not exist; {rejoin}"))?;
        if let Some(other) = host.other_user_of(&stored_key.name, name).await? {
            bail!("Secret {stored_key} also holds the token of the member {other}; {rejoin} with a new --secret-name");
        }
        let old_token = &stored["data"][TOKEN_KEY];
        let mut old = token::secrets_of(&member, &account).await?;
        old.retain(|secret| joined_to(secret) == Some(&uid) || secret["data"][TOKEN_KEY] == *old_token);
        if !old.iter().any(|secret| secret["data"][TOKEN_KEY] == *old_token) {
            eprintln!(
                "warning: no Secret of {} holds the current token; revoke it yourself if you have not already",
                account.key
            );
        }

        let new = token::unused_key(&account);
        member
            .create(&kinds::SECRET, &account.token_secret(&new).with_annotation(JOINED_ANNOTATION, &uid).object)
            .await?;
        if member.dry_run {
            host.cluster.announce(&kinds::SECRET, &stored_key, "updated")?;
        } else {
            let holding = |token: &Value, source: &Value| json!({"metadata": {"annotations": {TOKEN_SOURCE_ANNOTATION: source}}, "data": {TOKEN_KEY: token}});
            let patch = holding(&json!(token::issued(&member, &new).await?), &json!(new.name));
            host.cluster.update(&kinds::SECRET, &stored, patch).await?;
            let has_signed_in = |cluster: &Value| cluster["status"]["tokenSource"] == new.name;
            let seen = host.cluster.wait_for(&kinds::CLUSTER, &Key::of(&joined), self.timeout.0, has_signed_in).await?;
            if seen.is_none() && !self.force {
                let patch = holding(old_token, &stored["metadata"]["annotations"][TOKEN_SOURCE_ANNOTATION]);
                if let Some(live) = host.cluster.get(&kinds::SECRET, &stored_key).await? {
                    host.cluster.update(&kinds::SECRET, &live, patch).await?;
                }
                if let Some(unused) = member.get(&kinds::SECRET, &new).await? {
                    member.delete(&kinds::SECRET, &unused).await?;
                }
                bail!(
                    "the control plane did not sign in to {name} with the new token within {}, so the old one stays; \
                     see `kubefedctl status` and check --cluster-context, or pass --force",
                    self.timeout
                );
            }
        }
        for secret in old {
            member.delete(&kinds::SECRET, &secret).await?;
        }
        Ok(())
    }
}
