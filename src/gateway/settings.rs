//! What the flags of `paddock gateway` say.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::company_proxy::CompanyProxy;
use crate::fence::Host;

/// The proxy for a port of a host, if any.
pub type ProxyChoice = Box<dyn Fn(&Host, u16) -> Option<CompanyProxy> + Send + Sync>;

pub struct Settings {
    /// What the name server answers with for outside names.
    pub advertised: Vec<IpAddr>,
    /// Empty for the system's own.
    pub dns_servers: Vec<SocketAddr>,
    pub company_proxy: ProxyChoice,
    pub limits: Limits,
}

/// Each holds for one replica.
#[derive(Clone, Copy)]
pub struct Limits {
    pub connections_per_pod: usize,
    pub connections_per_target: usize,
    /// For a client to say which host it wants.
    pub hello_timeout: Duration,
    pub idle_timeout: Duration,
    /// How long new connections are still taken after SIGTERM, since nodes learn of it a moment later.
    pub shutdown_delay: Duration,
    /// How long open connections may then go on.
    pub drain_timeout: Duration,
}
