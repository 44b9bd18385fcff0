//! What is kept of a team's Secrets: digests that show when agents must roll, and no credentials.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::proxy::{PROXY_KEYS, ProxySettings, spelling};
use super::target::AgentSpec;
use crate::api::names::near_miss;
use crate::api::secret::SecretData;
use crate::api::size::LEFT_OUT;
use crate::runtime::{Problem, digest};

pub const TOKEN_KEY: &str = "AZP_TOKEN";
/// The variables with which a team signs its agents in by itself.
pub const OWN_CREDENTIALS: [&str; 3] = [TOKEN_KEY, "AZP_TOKEN_FILE", "AZP_CLIENTID"];
/// The reason of `Ready` while there is no token.
pub const TOKEN_MISSING: &str = "TokenMissing";
/// The reason of `Ready` while the token or the proxy's settings cannot be used.
pub const INVALID_CONNECTION: &str = "InvalidConnection";

const MOST_KEYS: usize = 1000;
/// The size limit of the token and of each proxy setting, which the Builtin scaler keeps in memory.
const LONGEST_VALUE: usize = 64 << 10;

/// Which limit a Secret exceeds.
#[derive(Debug, thiserror::Error)]
pub enum TooLarge {
    #[error("has more than {MOST_KEYS} keys; give the agents a Secret of their own")]
    Keys,
    #[error("has over {} KiB in {}; check what was put there", LONGEST_VALUE >> 10, .0)]
    Value(String),
}

#[derive(Debug)]
pub struct Digests {
    /// A digest of each value that is not blank. Pods carry a digest of these, so the way they are computed must never
    /// change.
    by_key: BTreeMap<String, String>,
    uid: String,
    token: TokenState,
    proxy: Result<Arc<ProxySettings>, Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TokenState {
    Plain,
    /// It has a byte order mark or white space around it, beyond one line feed. paddock and its image drop those.
    Padded,
    Missing {
        similar_key: Option<String>,
    },
}

impl Digests {
    pub fn of(secret: &Value) -> Result<Self, TooLarge> {
        if secret["data"] == LEFT_OUT || secret["data"].as_object().is_some_and(|data| data.len() > MOST_KEYS) {
            return Err(TooLarge::Keys);
        }
        let data = SecretData::of(secret);
        let is_too_long = |key: &String| data.bytes(key).is_some_and(|value| value.len() > LONGEST_VALUE);
        let used = PROXY_KEYS.into_iter().filter_map(|key| spelling(&data, key)).chain([TOKEN_KEY.to_owned()]);
        if let Some(key) = used.into_iter().find(is_too_long) {
            return Err(TooLarge::Value(key));
        }
        let values = data.iter().filter(|(_, value)| !value.trim_ascii().is_empty());
        let by_key: BTreeMap<_, _> = values.map(|(key, value)| (key.to_owned(), digest(value))).collect();
        let stored = data.bytes(TOKEN_KEY).unwrap_or_default();
        let token = match data.text(TOKEN_KEY) {
            Ok(None) => {
                let others = by_key.keys().map(String::as_str).filter(|key| *key != TOKEN_KEY);
                let similar = near_miss(TOKEN_KEY, others.clone());
                let usual = || others.into_iter().find(|key| ["token", "pat"].contains(&key.to_lowercase().as_str()));
                TokenState::Missing { similar_key: similar.or_else(usual).map(String::from) }
            }
            Ok(Some(text)) if text.as_bytes() != stored.strip_suffix(b"\n").unwrap_or(stored) => TokenState::Padded,
            // A token that is not UTF-8 still counts as present. The code that uses it reports the problem.
            Ok(Some(_)) | Err(_) => TokenState::Plain,
        };
        let proxy = ProxySettings::read(&data).map(Arc::new).map_err(|it| Problem::stalled(INVALID_CONNECTION, it));
        Ok(Self { by_key, uid: secret["metadata"]["uid"].as_str().unwrap_or_default().to_owned(), token, proxy })
    }

    pub fn has_token(&self) -> bool {
        !matches!(self.token, TokenState::Missing { .. })
    }
}

/// The state of the Secrets that one target names.
#[derive(Clone, Debug, PartialEq)]
pub struct Secrets {
    pub token_secret_exists: bool,
    pub token: TokenState,
    /// `None` if there is no such Secret, or it was not read.
    pub proxy: Option<Result<Arc<ProxySettings>, Problem>>,
    /// These two are also true if the spec names no such Secret.
    pub is_proxy_missing: bool,
    pub are_certificates_missing: bool,
    /// Changes when a value that agents read does. The token goes into it, so that nobody who sees it can
    /// try guesses at a short proxy password.
    pub digest: String,
}

impl Secrets {
    pub fn new(token: Option<&Digests>, proxy: Option<&Digests>, certificates: Option<&Digests>) -> Self {
        let token_digest = token.and_then(|secret| secret.by_key.get(TOKEN_KEY));
        let proxy_digests = PROXY_KEYS.map(|key| {
            let by_key = &proxy?.by_key;
            by_key.get(key).or_else(|| by_key.get(&key.to_lowercase()))
        });
        let files = certificates.map(|secret| &secret.by_key).filter(|files| !files.is_empty());
        Self {
            token_secret_exists: token.is_some(),
            token: token.map_or(TokenState::Missing { similar_key: None }, |secret| secret.token.clone()),
            proxy: proxy.map(|secret| secret.proxy.clone()),
            is_proxy_missing: proxy.is_none(),
            are_certificates_missing: certificates.is_none(),
            digest: digest(serde_json::json!([token_digest, proxy_digests, files]).to_string()),
        }
    }

    /// For a target that has no token to put into the digest. The UID of the `proxy` Secret serves the same purpose,
    /// since only those who may read the Secret know it.
    pub fn without_token(proxy: Option<&Digests>, certificates: Option<&Digests>) -> Self {
        let plain = Self::new(None, proxy, certificates);
        Self { digest: digest(format!("{} {}", plain.digest, proxy.map_or("", |secret| &secret.uid))), ..plain }
    }

    /// For use where no Secret can be read. Assumes that each exists and is valid.
    pub fn assumed() -> Self {
        Self {
            token_secret_exists: true,
            token: TokenState::Plain,
            proxy: None,
            is_proxy_missing: false,
            are_certificates_missing: false,
            digest: String::new(),
        }
    }

    pub fn can_sign_in(&self, agents: &AgentSpec) -> bool {
        !matches!(self.token, TokenState::Missing { .. }) || agents.has_own_credentials || agents.has_workload_identity
    }

    pub fn proxy(&self) -> Option<&ProxySettings> {
        self.proxy.as_ref()?.as_deref().ok()
    }
}

pub fn missing_token_message(secret: &str) -> String {
    format!("Secret {secret} has no {TOKEN_KEY}; put a personal access token there")
}
