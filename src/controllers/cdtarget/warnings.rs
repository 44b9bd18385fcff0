//! Likely mistakes that do not keep agents from starting. Each is a condition that is present only while it is true.

use super::pod::{self, AgentPod};
use super::secrets::Secrets;
use super::target::{AgentSpec, Inherited, ValidTarget};
use crate::api::items;
use crate::azure;
use crate::runtime::Key;

pub const SECRET_MISSING: &str = "SecretMissing";
pub const TOKEN_EXPOSED: &str = "TokenExposed";
pub const CAPABILITY_OVERWRITTEN: &str = "CapabilityOverwritten";
pub const PROXY_LOGIN_NOT_SHARED: &str = "ProxyLoginNotShared";
pub const NODE_DNS_CLOSED: &str = "NodeDnsClosed";
pub const DNS_OPEN: &str = "DnsOpen";
pub const SELECTOR_SHARED: &str = "SelectorShared";
pub const CACHE_UNAVAILABLE: &str = "CacheUnavailable";
pub const RENEWAL_FAILING: &str = "RenewalFailing";
pub const WARNINGS: [&str; 9] = [
    SECRET_MISSING,
    TOKEN_EXPOSED,
    CAPABILITY_OVERWRITTEN,
    PROXY_LOGIN_NOT_SHARED,
    NODE_DNS_CLOSED,
    DNS_OPEN,
    SELECTOR_SHARED,
    CACHE_UNAVAILABLE,
    RENEWAL_FAILING,
];

#[derive(Clone, Debug)]
pub struct Warning {
    pub condition: &'static str,
    pub reason: &'static str,
    pub message: String,
}

impl Warning {
    pub fn new(condition: &'static str, message: impl Into<String>) -> Self {
        Self { condition, reason: condition, message: message.into() }
    }
}

/// `builtin_pod` is `Some` under the Builtin scaler.
pub fn about_agents(
    target: &ValidTarget,
    spec: &AgentSpec,
    secrets: &Secrets,
    builtin_pod: Option<&AgentPod>,
) -> Vec<Warning> {
    let found = [
        missing_secrets(&target.inherited, spec, secrets),
        exposed_token(spec, builtin_pod),
        overwritten(spec),
        login(spec, secrets),
    ];
    found.into_iter().flatten().collect()
}

pub fn shared_selector(other: &str) -> Warning {
    let message = format!(
        "CDTarget {other} has the same additionalSelector, so whatever selects those labels gets the agents of both; give each target its own labels"
    );
    Warning { condition: SELECTOR_SHARED, reason: "SharedSelector", message }
}

pub fn unavailable_cache(cause: &str) -> Warning {
    Warning::new(CACHE_UNAVAILABLE, format!("agents may start with an empty folder in place of a cache: {cause}"))
}

pub fn failing_renewal(failure: &azure::Error) -> Warning {
    let message = format!("no agent will start once the present access token has expired: {failure}");
    Warning { condition: RENEWAL_FAILING, reason: failure.reason(), message }
}

fn missing_secrets(inherited: &Inherited, spec: &AgentSpec, secrets: &Secrets) -> Option<Warning> {
    let describe = |field: &str, name: &String, original: &Option<Key>| match original {
        Some(key) => format!("there is no Secret {key}, which the admin's default for {field} names"),
        None => format!("there is no Secret {name}, which spec.{field} names"),
    };
    let proxy = spec.proxy_secret.as_ref().filter(|_| secrets.is_proxy_missing);
    let certificates = spec.ca_secret.as_ref().filter(|_| secrets.are_certificates_missing);
    let proxy = proxy.map(|name| describe("proxyRef", name, &inherited.proxy));
    let missing: Vec<_> = proxy
        .into_iter()
        .chain(certificates.map(|name| describe("caCertRef", name, &inherited.certificates)))
        .collect();
    let message = format!("{}; agents start without it, so create it or correct the name", missing.join(", and "));
    (!missing.is_empty()).then(|| Warning::new(SECRET_MISSING, message))
}

fn exposed_token(spec: &AgentSpec, builtin_pod: Option<&AgentPod>) -> Option<Warning> {
    let is_undecided = spec.isolate_token.is_none();
    let message = "jobs can read the token, since the image is not known to be paddock's; set spec.builtin.isolateToken \
                   to true if it is built on that, or to false to accept this";
    builtin_pod.filter(|pod| is_undecided && !pod.is_token_isolated).map(|_| Warning::new(TOKEN_EXPOSED, message))
}

fn overwritten(spec: &AgentSpec) -> Option<Warning> {
    let name = pod::overwritten_capability(spec)?;
    let message = format!(
        "where {name} is installed, the agent publishes its path in place of the value that the spec gives it, so no \
         demand for that value is met; use another name, such as {}_VERSION",
        name.to_uppercase().replace('.', "_")
    );
    Some(Warning::new(CAPABILITY_OVERWRITTEN, message))
}

/// Our own image can pass on any credentials. Other containers get only a URL that the kubelet builds from variables,
/// without escaping.
fn login(spec: &AgentSpec, secrets: &Secrets) -> Option<Warning> {
    let mut containers =
        ["containers", "initContainers"].into_iter().flat_map(|list| items(&spec.pod_template["spec"][list]));
    let has_other_images = spec.image.is_some() || containers.any(|container| container["image"].is_string());
    let endpoint = secrets.proxy()?.endpoints().find(|endpoint| has_other_images && !endpoint.is_login_plain)?;
    let message = format!(
        "the proxy's login has characters or a line end that a URL cannot hold, so only paddock's own image can sign in; \
         write it percent-encoded in {}, as http://USER:PASSWORD@{}, and remove any PROXY_USER",
        endpoint.key,
        endpoint.server()
    );
    Some(Warning::new(PROXY_LOGIN_NOT_SHARED, message))
}
