//! A stand-in for Microsoft Entra's token endpoint, with one tenant and one identity.
//!
//! It verifies assertions with the keys that an API server publishes. Those of the testbed are ES256; the real service
//! promises to take only RS256.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use k8s_openapi::jiff::Timestamp;
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};

pub const TENANT_ID: &str = "0a0a0a0a-1111-2222-3333-444444444444";
pub const CLIENT_ID: &str = "0c0c0c0c-5555-6666-7777-888888888888";

pub struct Entra {
    pub credentials: Vec<FederatedCredential>,
    /// The issuers' keys, as JSON Web Keys.
    pub keys: Vec<Value>,
    /// The lifetime of the tokens that it grants from now on.
    pub lifetime: Duration,
    /// It answers every request with 503.
    pub is_down: bool,
    /// Whether Azure DevOps has the identity as a user.
    pub is_member: bool,
    /// Each token that it has granted, and when that expires.
    pub granted: BTreeMap<String, Instant>,
    pub requests: usize,
}

pub struct FederatedCredential {
    pub issuer: String,
    pub subject: String,
}

/// An `AADSTS` code and its description.
struct Refusal(u32, &'static str);

impl Default for Entra {
    fn default() -> Self {
        let (credentials, keys, granted) = Default::default();
        let lifetime = Duration::from_secs(3599);
        Self { credentials, keys, lifetime, is_down: false, is_member: true, granted, requests: 0 }
    }
}

impl Entra {
    /// Whether Azure DevOps takes this token now.
    pub(super) fn admits(&self, token: &str) -> bool {
        self.is_member && self.granted.get(token).is_some_and(|expiry| Instant::now() < *expiry)
    }

    pub(super) fn answer(&mut self, tenant: &str, form: &[u8]) -> Response {
        self.requests += 1;
        if self.is_down {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if let Err(Refusal(code, description)) = self.judge(tenant, form) {
            let description = format!("AADSTS{code}: {description}\r\nTrace ID: {}", self.requests);
            let body = json!({"error": "invalid_client", "error_codes": [code], "error_description": description});
            return (StatusCode::BAD_REQUEST, Json(body)).into_response();
        }
        let token = format!("s3cret-entra-{}", self.requests);
        self.granted.insert(token.clone(), Instant::now() + self.lifetime);
        Json(json!({"token_type": "Bearer", "access_token": token, "expires_in": self.lifetime.as_secs()}))
            .into_response()
    }

    fn judge(&self, tenant: &str, form: &[u8]) -> Result<(), Refusal> {
        let form: BTreeMap<_, _> = url::form_urlencoded::parse(form).collect();
        let field = |name: &str| form.get(name).map_or("", |value| value);
        let require = |holds: bool, code, description| if holds { Ok(()) } else { Err(Refusal(code, description)) };
        require(tenant == TENANT_ID, 90002, "Unknown tenant.")?;
        require(field("grant_type") == "client_credentials", 70003, "Unknown grant.")?;
        require(field("client_id") == CLIENT_ID, 700016, "Unknown application.")?;
        require(field("scope") == "499b84ac-1321-427f-aa17-267ca6975798/.default", 70011, "Unknown scope.")?;
        let is_jwt = field("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        require(is_jwt, 7000216, "No assertion.")?;
        require(!self.credentials.is_empty(), 70025, "No federated credentials.")?;
        let claims = self.verify(field("client_assertion")).ok_or(Refusal(700027, "Wrong signature."))?;
        require(claims["exp"].as_i64() > Some(Timestamp::now().as_second()), 700024, "Expired.")?;
        let of_issuer: Vec<_> = self.credentials.iter().filter(|it| claims["iss"] == it.issuer).collect();
        require(!of_issuer.is_empty(), 700211, "Unknown issuer.")?;
        require(of_issuer.iter().any(|it| claims["sub"] == it.subject), 700213, "Unknown subject.")?;
        require(claims["aud"] == json!(["api://AzureADTokenExchange"]), 700212, "Wrong audience.")
    }

    /// The claims of an assertion that one of the keys has signed.
    fn verify(&self, assertion: &str) -> Option<Value> {
        let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).ok();
        let (signed, signature) = assertion.rsplit_once('.')?;
        self.keys.iter().find_map(|key| {
            let point = [vec![4], decode(key["x"].as_str()?)?, decode(key["y"].as_str()?)?].concat();
            UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point).verify(signed.as_bytes(), &decode(signature)?).ok()
        })?;
        serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()
    }
}
