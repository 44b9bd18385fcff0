//! What to do about each of Entra's `AADSTS` codes.
//!
//! Entra's own descriptions end in a trace ID and a time. A condition that repeated them would change at every try.

use std::fmt::Display;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::StatusCode;
use serde::Deserialize;

use super::identity::{AUDIENCE, Identity};
use crate::azure::{Error, SignInFailure, Token};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    error_codes: Vec<u64>,
    error_description: String,
}

/// What a federated credential must match.
#[derive(Default, Deserialize)]
struct Claims {
    #[serde(rename = "iss")]
    issuer: String,
    #[serde(rename = "sub")]
    subject: String,
}

pub(super) fn unreachable(cause: impl Display) -> Error {
    let message = format!("Microsoft Entra did not answer: {cause}");
    SignInFailure { reason: "EntraUnreachable", message, passes_by_itself: true }.into()
}

pub(super) fn explain(status: StatusCode, body: &[u8], identity: &Identity, assertion: &Token) -> Error {
    let Refusal { error_codes, error_description } = serde_json::from_slice(body).unwrap_or_default();
    let is_outage = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    let code = match error_codes.first() {
        _ if is_outage => return unreachable(format!("status {status}")),
        None if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED => return Error::ProxyLogin,
        None => return unreachable(format!("status {status}; check the admin's entraAuthority")),
        Some(code) => code,
    };
    let (Identity { tenant, client, .. }, Claims { issuer, subject }) =
        (identity, claims(assertion).unwrap_or_default());
    let (reason, cure) = match code {
        90033 | 90055 => return unreachable(format!("AADSTS{code}, which says to try again")),
        70021 | 70025 | 700211..=700213 => (
            "FederatedCredentialMissing",
            format!(
                "give the identity {client} a federated credential with the issuer {issuer}, the subject {subject} and \
                 the audience {AUDIENCE}; a new one can take some minutes to work"
            ),
        ),
        700016 => (
            "ClientNotFound",
            format!(
                "the tenant has no identity {client}; set workloadIdentity.clientID to its client ID, not its object ID"
            ),
        ),
        90002 | 900023 => ("TenantNotFound", format!("there is no tenant {tenant}; correct workloadIdentity.tenantID")),
        50166 | 90061 | 501661 => (
            "IssuerUnreachable",
            format!(
                "it cannot read {}/.well-known/openid-configuration; the cluster's admin must publish that, and the keys \
                 that it names, on the internet",
                issuer.trim_end_matches('/')
            ),
        ),
        700027 | 7000272 => (
            "AssertionRejected",
            format!(
                "the keys that {issuer} publishes do not verify the cluster's tokens; its admin must publish the current RS256 key"
            ),
        ),
        700024 => (
            "AssertionRejected",
            "the cluster's tokens are not valid now; its admin must correct the API server's clock".into(),
        ),
        7000112 => (
            "IdentityDisabled",
            format!("the identity {client} is disabled; enable its sign-in under Enterprise applications"),
        ),
        7000229 => (
            "IdentityDisabled",
            format!("the app has no service principal in this tenant; run az ad sp create --id {client}"),
        ),
        53003 => (
            "SignInBlocked",
            format!("a Conditional Access policy blocks {client}; change the policy to allow the operator's address"),
        ),
        500011 => (
            "SignInBlocked",
            format!("the tenant {tenant} does not know Azure DevOps; name the tenant of the organization"),
        ),
        _ => {
            let words = error_description.split("Trace ID").next().unwrap_or_default();
            let words = assertion.safe_excerpt(words.trim().trim_start_matches(&format!("AADSTS{code}: ")));
            ("SignInRejected", format!("{words}; see https://login.microsoftonline.com/error?code={code}"))
        }
    };
    let message = format!("Microsoft Entra refused the sign-in (AADSTS{code}): {cure}");
    SignInFailure { reason, message, passes_by_itself: false }.into()
}

fn claims(assertion: &Token) -> Option<Claims> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(assertion.reveal().split('.').nth(1)?).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn explained(status: u16, code: Option<u64>) -> Error {
        let claims = json!({"iss": "https://issuer.example.com/", "sub": "system:serviceaccount:team:pool"});
        let assertion = format!("s3cret.{}.s3cret", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        let description = format!("AADSTS{}: No to {assertion}\r\nTrace ID: {}", code.unwrap_or(0), fastrand::u64(..));
        let body = json!({"error_codes": Vec::from_iter(code), "error_description": description}).to_string();
        let authority = "https://entra.example.com".parse().unwrap();
        let identity = Identity { authority, tenant: "our-tenant".into(), client: "our-client".into() };
        explain(StatusCode::from_u16(status).unwrap(), body.as_bytes(), &identity, &Token::new(&assertion))
    }

    #[test]
    fn each_code_says_what_to_fix_in_the_same_words_each_time_and_without_the_assertion() {
        let credential = "issuer https://issuer.example.com/, the subject system:serviceaccount:team:pool and";
        for (codes, reason, cure) in [
            (&[70021, 70025, 700211, 700212, 700213][..], "FederatedCredentialMissing", credential),
            (&[700016], "ClientNotFound", "no identity our-client; set workloadIdentity.clientID"),
            (&[90002, 900023], "TenantNotFound", "no tenant our-tenant; correct workloadIdentity.tenantID"),
            (&[50166, 90061, 501661], "IssuerUnreachable", "https://issuer.example.com/.well-known/openid-conf"),
            (&[700027, 7000272], "AssertionRejected", "RS256"),
            (&[700024], "AssertionRejected", "clock"),
            (&[7000112], "IdentityDisabled", "enable its sign-in"),
            (&[7000229], "IdentityDisabled", "az ad sp create --id our-client"),
            (&[53003], "SignInBlocked", "Conditional Access"),
            (&[500011], "SignInBlocked", "tenant of the organization"),
            (
                &[1234],
                "SignInRejected",
                "(AADSTS1234): No to ***; see https://login.microsoftonline.com/error?code=1234",
            ),
        ] {
            for code in codes {
                let error = explained(400, Some(*code));
                assert_eq!((error.reason(), error.passes_by_itself()), (reason, false));
                assert!(error.to_string().contains(cure) && !error.to_string().contains("s3cret"), "{error}");
                assert_eq!(error, explained(401, Some(*code)));
            }
        }
    }

    #[test]
    fn an_outage_or_a_server_that_is_not_entra_passes_by_itself() {
        for (status, code) in [(503, None), (500, Some(50000)), (429, Some(90055)), (400, Some(90033)), (302, None)] {
            let error = explained(status, code);
            assert_eq!((error.reason(), error.passes_by_itself()), ("EntraUnreachable", true));
        }
    }
}
