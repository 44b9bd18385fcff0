//! `paddock probe`, which runs in the pod that `paddock doctor --probe` starts.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hickory_resolver::proto::op::ResponseCode;
use hickory_resolver::proto::rr::{Name, RecordType};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use super::daemon::{dns_server, duration};
use crate::dns::Dns;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(250);
/// One lost packet must not be mistaken for a NetworkPolicy.
const FAILURES_NEEDED: usize = 3;

/// Check whether this pod is blocked from the API server, which any pod without a NetworkPolicy can reach
#[derive(clap::Args)]
pub struct Probe {
    /// The API server's address
    #[arg(long, env = "KUBERNETES_SERVICE_HOST")]
    address: IpAddr,
    /// Its port
    #[arg(long, env = "KUBERNETES_SERVICE_PORT")]
    port: u16,
    /// The name servers to try [default: those of /etc/resolv.conf]
    #[arg(long = "dns-server", value_name = "ADDRESS", value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// How long the network plugin gets to apply the pod's policies
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = duration)]
    wait: Duration,
    /// Where the result is written, as JSON
    #[arg(long, value_name = "FILE", default_value = "/dev/termination-log")]
    report: PathBuf,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub is_blocked: bool,
    /// A connection succeeded before the policies took effect.
    pub was_open_at_first: bool,
    pub name_servers: Vec<NameServer>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct NameServer {
    pub address: SocketAddr,
    pub answers: bool,
}

impl Probe {
    pub async fn execute(self) -> Result<ExitCode> {
        let (started, mut failures, mut was_open_at_first) = (Instant::now(), 0, false);
        while failures < FAILURES_NEEDED && (failures > 0 || started.elapsed() < self.wait) {
            let connection = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((self.address, self.port))).await;
            match connection {
                Ok(Ok(_)) => (failures, was_open_at_first) = (0, true),
                _ => failures += 1,
            }
            tokio::time::sleep(PAUSE).await;
        }
        let servers = if self.dns_servers.is_empty() { system_name_servers()? } else { self.dns_servers };
        let name_servers = futures::future::join_all(servers.into_iter().map(ask)).await;
        let report = serde_json::to_string(&Report { is_blocked: failures > 0, was_open_at_first, name_servers })?;
        std::fs::write(&self.report, report).with_context(|| format!("cannot write {}", self.report.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn system_name_servers() -> Result<Vec<SocketAddr>> {
    let (config, _) = hickory_resolver::system_conf::read_system_conf().context("cannot read /etc/resolv.conf")?;
    Ok(config.name_servers().iter().map(|server| SocketAddr::new(server.ip, 53)).collect())
}

/// In a cluster with another domain the name does not exist, but NXDOMAIN also counts as an answer.
async fn ask(address: SocketAddr) -> NameServer {
    let name = Name::from_ascii("kubernetes.default.svc.cluster.local.").unwrap_or_default();
    let answers = Dns::new(&[address]).records(&name, RecordType::A).await != Err(ResponseCode::ServFail);
    NameServer { address, answers }
}
