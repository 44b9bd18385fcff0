//! Opens a connection to a name and a port. The name is checked before it is looked up, and then each of its addresses
//! is checked. The gateway dials exactly the address that it checked, so a second DNS answer changes nothing.

use std::net::IpAddr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::company_proxy::CompanyProxy;
use super::directory::Access;
use super::refusal::Refusal;
use super::sockets;
use super::visit::Visit;
use super::wire::Wire;
use crate::api::connection_report::Verdict;
use crate::fence::{Answer, Basis, Denial, GatewayRules, Host, Resolved};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PROXY_TIMEOUT: Duration = Duration::from_secs(30);
const TRIES_PER_FAMILY: usize = 3;
/// How soon a failed lookup is retried. Behind a proxy, failed lookups are normal and may take seconds.
const RETRY_LOOKUP: Duration = Duration::from_secs(2);
const RETRY_LOOKUP_BEHIND_PROXY: Duration = Duration::from_secs(60);

/// Where a connection goes, and why it is allowed.
pub struct Route {
    pub host: Host,
    pub port: u16,
    /// The address that was dialled or, behind the company's proxy, all that the proxy may have chosen from.
    judged: Vec<Resolved>,
    pub verdict: Verdict,
    pub cause: String,
    pub proxy: Option<CompanyProxy>,
}

fn rules(access: &Access) -> Result<&GatewayRules, Refusal> {
    access.allowed.gateway().ok_or(Refusal::Stranger)
}

impl Route {
    fn new(
        rules: &GatewayRules,
        host: &Host,
        port: u16,
        judged: Vec<Resolved>,
        proxy: Option<CompanyProxy>,
    ) -> Result<Self, Denial> {
        let bases = judged.iter().map(|resolved| rules.judge(host, port, *resolved)).collect::<Result<Vec<_>, _>>()?;
        let learning = bases.iter().find(|basis| matches!(basis, Basis::Learning(_)));
        let verdict = if learning.is_some() { Verdict::Learned } else { Verdict::Allowed };
        let cause = learning.or(bases.first()).ok_or(Denial::NotListed)?.to_string();
        Ok(Self { host: host.clone(), port, judged, verdict, cause, proxy })
    }

    pub fn is_allowed(&self, access: &Access) -> bool {
        rules(access).is_ok_and(|rules| self.judged.iter().all(|it| rules.judge(&self.host, self.port, *it).is_ok()))
    }

    pub fn address(&self) -> Option<IpAddr> {
        match (&self.proxy, &self.judged[..]) {
            (None, [Resolved::To(address)]) => Some(*address),
            _ => None,
        }
    }
}

/// Whether the name may be looked up at all.
pub fn check_name(visit: &Visit, host: &Host, port: u16) -> Result<(), Refusal> {
    let (_, access) = visit.admission()?;
    Ok(rules(&access)?.judge(host, port, Resolved::NotYet).map(drop)?)
}

/// A connection to the server or, if the route has one, to the company's proxy.
pub async fn dial(visit: &Visit, host: &Host, port: u16) -> Result<(Wire, Route), Refusal> {
    let ((caller, access), shared) = (visit.admission()?, &visit.shared);
    let (rules, lookups) = (rules(&access)?, &caller.target.lookups);
    rules.judge(host, port, Resolved::NotYet)?;
    if let Some(proxy) = (shared.settings.company_proxy)(host, port) {
        // The proxy looks the name up by itself, so every address that is known here must pass.
        let judged = match shared.resolver.resolve(host, lookups, RETRY_LOOKUP_BEHIND_PROXY).await {
            Ok(addresses) => addresses.into_iter().map(Resolved::To).collect(),
            Err(_) => vec![Resolved::ByProxy],
        };
        let route = Route::new(rules, host, port, judged, Some(proxy.clone()))?;
        return Ok((Box::pin(dial_proxy(visit, &proxy, lookups)).await?.into(), route));
    }
    let addresses = shared.resolver.resolve(host, lookups, RETRY_LOOKUP).await.map_err(Refusal::Unreachable)?;
    let (mut allowed, mut denial) = (Vec::new(), Denial::NotListed);
    for address in addresses {
        match rules.judge(host, port, Resolved::To(address)) {
            Ok(_) => allowed.push(address.to_canonical()),
            Err(cause) => denial = cause,
        }
    }
    if allowed.is_empty() {
        return Err(denial.into());
    }
    let (stream, address) = connect(allowed, port).await.map_err(Refusal::Unreachable)?;
    Ok((stream.into(), Route::new(rules, host, port, vec![Resolved::To(address)], None)?))
}

/// Like `dial`, but the connection always reaches the server: through a CONNECT tunnel if the route has a proxy.
pub async fn dial_through(visit: &Visit, host: &Host, port: u16) -> Result<(Wire, Route), Refusal> {
    let (wire, route) = dial(visit, host, port).await?;
    let Some(proxy) = &route.proxy else { return Ok((wire, route)) };
    let tunnel = Box::pin(timeout(PROXY_TIMEOUT, proxy.tunnel(wire, host, port))).await;
    Ok((tunnel.map_err(|_| Refusal::Unreachable("the company's proxy did not answer".into()))??, route))
}

/// The admin configured the proxy, so its address is not checked against the rules.
async fn dial_proxy(visit: &Visit, proxy: &CompanyProxy, lookups: &Semaphore) -> Result<TcpStream, Refusal> {
    let addresses: Answer = match &proxy.host {
        url::Host::Ipv4(address) => Ok([(*address).into()].into()),
        url::Host::Ipv6(address) => Ok([(*address).into()].into()),
        url::Host::Domain(name) => match Host::parse(name) {
            Ok(name) => visit.shared.resolver.resolve(&name, lookups, RETRY_LOOKUP).await,
            Err(cause) => Err(cause),
        },
    };
    let unreachable = |cause| Refusal::Unreachable(format!("the company's proxy cannot be reached: {cause}"));
    let addresses = addresses.map_err(unreachable)?.into_iter().collect();
    Ok(connect(addresses, proxy.port).await.map_err(unreachable)?.0)
}

/// Tries a few addresses of each family, in a random order.
async fn connect(mut addresses: Vec<IpAddr>, port: u16) -> Result<(TcpStream, IpAddr), String> {
    fastrand::shuffle(&mut addresses);
    let family = |is_v4| addresses.iter().copied().filter(move |it| it.is_ipv4() == is_v4).take(TRIES_PER_FAMILY);
    let (chosen, mut first_failure): (Vec<_>, _) = (family(true).chain(family(false)).collect(), None);
    for address in chosen {
        let failure = match timeout(CONNECT_TIMEOUT, sockets::connect((address, port).into())).await {
            Ok(Ok(stream)) => return Ok((stream, address)),
            Ok(Err(error)) => error.kind(),
            Err(_) => std::io::ErrorKind::TimedOut,
        };
        first_failure.get_or_insert_with(|| format!("connecting to {address} failed: {failure}"));
    }
    Err(first_failure.unwrap_or_else(|| "it has no address".into()))
}
