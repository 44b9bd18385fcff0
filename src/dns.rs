//! The DNS client of the operator, the gateway and the commands.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, Record, RecordType};

use crate::fence::{Answer, Host};

pub const SHORTEST_TTL: Duration = Duration::from_secs(1);
const LONGEST_TTL: Duration = Duration::from_secs(300);

/// A DNS client. On a machine without a usable DNS configuration, each lookup fails but the program keeps running.
#[derive(Clone)]
pub struct Dns(Result<TokioResolver, String>);

impl Dns {
    /// If `servers` is empty, the system's name servers are used.
    pub fn new(servers: &[SocketAddr]) -> Self {
        let server = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server.connections.iter_mut().for_each(|connection| connection.port = address.port());
            server
        };
        let builder = match servers {
            [] => TokioResolver::builder_tokio(),
            _ => {
                let config = ResolverConfig::from_name_servers(servers.iter().map(server).collect());
                Ok(TokioResolver::builder_with_config(config, TokioRuntimeProvider::default()))
            }
        };
        let resolver = builder.and_then(|mut builder| {
            let options = builder.options_mut();
            // Each caller caches its own answers, and agents do not see this machine's hosts file.
            (options.cache_size, options.use_hosts_file) = (0, ResolveHosts::Never);
            (options.timeout, options.attempts) = (Duration::from_secs(2), 1);
            builder.build()
        });
        Self(resolver.map_err(|error| format!("DNS is not set up: {error}")))
    }

    /// Looks up the A and AAAA records, following CNAMEs, and returns them with their TTL. If either query fails, the
    /// whole lookup fails, so that a partial answer never closes the other family's addresses.
    pub async fn lookup(&self, host: &Host) -> (Answer, Duration) {
        let resolver = match &self.0 {
            Ok(resolver) => resolver,
            Err(reason) => return (Err(reason.clone()), LONGEST_TTL),
        };
        // The final dot keeps the operator's own search domains from being appended.
        let name = format!("{host}.");
        let (v4, v6) = tokio::join!(resolver.lookup(&name, RecordType::A), resolver.lookup(&name, RecordType::AAAA));
        let (mut addresses, mut ttl, mut is_unknown) = (BTreeSet::new(), LONGEST_TTL, false);
        for reply in [v4, v6] {
            match reply {
                Ok(answer) => {
                    addresses.extend(answer.answers().iter().filter_map(|record| record.data.ip_addr()));
                    ttl = ttl.min(answer.valid_until().saturating_duration_since(Instant::now()));
                }
                Err(error) if error.is_no_records_found() => is_unknown |= error.is_nx_domain(),
                Err(NetError::Timeout) => return (Err("the DNS server did not answer".into()), ttl),
                Err(NetError::Dns(error)) => return (Err(format!("the DNS server gave an {error}")), ttl),
                // Other errors' messages contain ports and ids, so the status would be rewritten on each attempt.
                Err(_) => return (Err("the DNS server cannot be reached".into()), ttl),
            }
        }
        let lack = if is_unknown { "there is no such name (NXDOMAIN)" } else { "the name has no A or AAAA record" };
        (if addresses.is_empty() { Err(lack.into()) } else { Ok(addresses) }, ttl.max(SHORTEST_TTL))
    }

    /// The records of one type, or the code with which to tell a client that there are none.
    pub async fn records(&self, name: &Name, kind: RecordType) -> Result<Vec<Record>, ResponseCode> {
        match self.0.as_ref().map_err(|_| ResponseCode::ServFail)?.lookup(name.clone(), kind).await {
            Ok(answer) => Ok(answer.answers().to_vec()),
            Err(error) if error.is_nx_domain() => Err(ResponseCode::NXDomain),
            Err(error) if error.is_no_records_found() => Ok(Vec::new()),
            Err(_) => Err(ResponseCode::ServFail),
        }
    }
}
