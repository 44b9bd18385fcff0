//! What is kept of a team's Secrets: digests, to know when agents must roll.

use std::collections::BTreeMap;

use serde_json::Value;

use super::target::AgentSpec;
use crate::api::secret::SecretData;
use crate::api::size::LEFT_OUT;
use crate::runtime::digest;

pub const TOKEN_KEY: &str = "AZP_TOKEN";
pub const PROXY_KEYS: [&str; 7] =
    ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "PROXY_URL", "PROXY_USER", "PROXY_PW"];
/// The reason of `Ready` while there is no token.
pub const TOKEN_MISSING: &str = "TokenMissing";

const MOST_KEYS: usize = 1000;
/// For the token and each proxy setting, which the Builtin scaler keeps.
const LONGEST_VALUE: usize = 64 << 10;

/// Which limit a Secret is past.
#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error("has more than {MOST_KEYS} keys; give the agents a Secret of their own")]
    Keys,
    #[error("has over {} KiB in {}; check what was put there", LONGEST_VALUE >> 10, .0)]
    Value(&'static str),
}

#[derive(Debug, Default)]
pub struct Digests {
    /// Of each value that is more than white space. Pods carry a digest of these, so the rule never changes.
    by_key: BTreeMap<String, String>,
    has_token: bool,
}

impl Digests {
    pub fn of(secret: &Value) -> Result<Self, TooLarge> {
        if secret["data"] == LEFT_OUT || secret["data"].as_object().is_some_and(|data| data.len() > MOST_KEYS) {
            return Err(TooLarge::Keys);
        }
        let data = SecretData::of(secret);
        let is_too_long = |key: &&str| data.bytes(key).is_some_and(|value| value.len() > LONGEST_VALUE);
        if let Some(key) = PROXY_KEYS.into_iter().chain([TOKEN_KEY]).find(is_too_long) {
            return Err(TooLarge::Value(key));
        }
        let values = data.iter().filter(|(_, value)| !value.trim_ascii().is_empty());
        Ok(Self {
            by_key: values.map(|(key, value)| (key.to_owned(), digest(value))).collect(),
            // One that is not text is there all the same, and whoever uses it says what is wrong with it.
            has_token: data.text(TOKEN_KEY) != Ok(None),
        })
    }
}

/// The state of the Secrets that one target names.
#[derive(Clone, Debug, PartialEq)]
pub struct Secrets {
    pub token_secret_exists: bool,
    pub has_token: bool,
    /// Changes when a value that agents read does. The token goes into it, so that nobody who sees it can
    /// try guesses at a short proxy password.
    pub digest: String,
}

impl Secrets {
    pub fn new(token: Option<&Digests>, proxy: Option<&Digests>, certificates: Option<&Digests>) -> Self {
        let token_digest = token.and_then(|secret| secret.by_key.get(TOKEN_KEY));
        let proxy = PROXY_KEYS.map(|key| proxy.and_then(|secret| secret.by_key.get(key)));
        let certificates = certificates.map(|secret| &secret.by_key).filter(|files| !files.is_empty());
        Self {
            token_secret_exists: token.is_some(),
            has_token: token.is_some_and(|secret| secret.has_token),
            digest: digest(serde_json::json!([token_digest, proxy, certificates]).to_string()),
        }
    }

    pub fn can_sign_in(&self, agents: &AgentSpec) -> bool {
        self.has_token || agents.has_own_credentials
    }
}

pub fn missing_token_message(secret: &str) -> String {
    format!("Secret {secret} has no {TOKEN_KEY}; put a personal access token there")
}
