//! What is kept of a team's Secrets: digests, to know when agents must roll.

use std::collections::BTreeMap;

use base64::Engine;
use serde_json::Value;

use crate::runtime::digest;

pub const TOKEN_KEY: &str = "AZP_TOKEN";
pub const PROXY_KEYS: [&str; 7] =
    ["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "PROXY_URL", "PROXY_USER", "PROXY_PW"];

/// A digest of each value that is not blank.
#[derive(Debug, Default)]
pub struct Digests(BTreeMap<String, String>);

impl Digests {
    pub fn of(secret: &Value) -> Self {
        let values = secret["data"].as_object().into_iter().flatten().filter_map(|(key, encoded)| {
            let value = base64::engine::general_purpose::STANDARD.decode(encoded.as_str()?).ok()?;
            (!value.trim_ascii().is_empty()).then(|| (key.clone(), digest(value)))
        });
        Self(values.collect())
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
        let token_digest = token.and_then(|secret| secret.0.get(TOKEN_KEY));
        let proxy = PROXY_KEYS.map(|key| proxy.and_then(|secret| secret.0.get(key)));
        let certificates = certificates.map(|secret| &secret.0).filter(|files| !files.is_empty());
        let all = serde_json::json!([token_digest, proxy, certificates]);
        Self {
            token_secret_exists: token.is_some(),
            has_token: token_digest.is_some(),
            digest: digest(all.to_string()),
        }
    }
}
