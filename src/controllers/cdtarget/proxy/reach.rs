//! Whether a target's fence lets its agents reach their proxy.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use super::Endpoint;
use crate::fence::{AllowList, Host, HostRecord, Protocol};
use crate::runtime::Problem;

const PROXY_NOT_ALLOWED: &str = "ProxyNotAllowed";
/// A proxy's name is looked up again this often.
pub const RECHECK: Duration = Duration::from_secs(60);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn look_up(proxy: &Endpoint) -> Option<Vec<SocketAddr>> {
    let found = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host(proxy.server())).await;
    Some(found.ok()?.ok()?.collect())
}

/// Returns a problem if `fence` does not open `proxy`. `followed` are the names whose addresses are in the fence.
pub async fn closed_proxy(
    proxy: &Endpoint,
    fence: &AllowList,
    followed: &BTreeMap<Host, HostRecord>,
) -> Option<Problem> {
    let (name, port) = (Host::parse(proxy.host()).ok(), proxy.port());
    if name.as_ref().is_some_and(|name| !fence.resolves(name) && !fence.opens_name(name, port)) {
        let cure = "the admin lists it in platformEgress by that name, or its zone in internalZones";
        return Some(Problem::stalled(
            PROXY_NOT_ALLOWED,
            format!("agents cannot look up the proxy {}; {cure}", proxy.server()),
        ));
    }
    let opens = |address| fence.opens_address(address, port);
    let is_port_open = fence.all_rules().iter().any(|rule| rule.ports.contains(port, Protocol::Tcp));
    let is_open = match name.as_ref().and_then(|name| followed.get(name)) {
        _ if name.as_ref().is_some_and(|name| fence.opens_name(name, port)) => true,
        // A name that has no address yet is reported separately.
        Some(record) => record.addresses.is_empty() || record.addresses.iter().copied().any(opens),
        // A name that we cannot look up may still be one that the agents can.
        None => is_port_open && look_up(proxy).await.is_none_or(|all| all.iter().any(|address| opens(address.ip()))),
    };
    (!is_open).then(|| proxy.not_allowed())
}

impl Endpoint {
    pub fn not_allowed(&self) -> Problem {
        Problem::stalled(PROXY_NOT_ALLOWED, format!("the proxy {} is not in the admin's platformEgress", self.server()))
    }
}
