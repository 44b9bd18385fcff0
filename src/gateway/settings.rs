//! The settings from the flags of `paddock gateway`.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::company_proxy::CompanyProxy;
use crate::fence::Host;

/// The proxy for a port of a host, if any.
pub type ProxyChoice = Box<dyn Fn(&Host, u16) -> Option<CompanyProxy> + Send + Sync>;

pub struct Settings {
    /// The addresses that the name server returns for external names.
    pub advertised: Vec<IpAddr>,
    /// If empty, the system's name servers are used.
    pub dns_servers: Vec<SocketAddr>,
    pub company_proxy: ProxyChoice,
    pub limits: Limits,
}

/// Each limit applies per replica.
#[derive(Clone, Copy)]
pub struct Limits {
    pub connections_per_pod: usize,
    pub connections_per_target: usize,
    /// How long a client may take to say which host it wants.
    pub hello_timeout: Duration,
    pub idle_timeout: Duration,
    /// How long new connections are still accepted after SIGTERM, since nodes learn of the shutdown a moment later.
    pub shutdown_delay: Duration,
    /// How long open connections may then go on.
    pub drain_timeout: Duration,
}
