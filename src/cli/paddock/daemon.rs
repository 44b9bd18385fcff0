//! The flags and the start that `paddock run` and `paddock gateway` share.

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::jiff::SignedDuration;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::runtime::{Process, Scope};

#[derive(clap::Args)]
pub struct DaemonFlags {
    /// The operator's own namespace [default: the pod's, or the kubeconfig's]
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: Option<String>,
    /// The namespaces to serve, separated by commas; empty for all
    #[arg(long, value_name = "LIST", env = "WATCH_NAMESPACE", default_value = "")]
    watch_namespace: String,
    /// Where the admin's ConfigMap cdtarget-ports is [default: --namespace]
    #[arg(long, value_name = "NAMESPACE", env = "POLICY_NAMESPACE")]
    policy_namespace: Option<String>,
    /// Where /metrics is served; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = ":8080", value_parser = bind_address)]
    metrics_bind_address: BindAddress,
    /// Where /healthz and /readyz are served; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081", value_parser = bind_address)]
    health_probe_bind_address: BindAddress,
    /// The log format; RUST_LOG sets the level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone)]
pub struct BindAddress(pub Vec<SocketAddr>);

impl DaemonFlags {
    /// Starts logging. Returns a process without leader election, and the namespace of the admin's policy.
    pub async fn start(self) -> anyhow::Result<(Process, String)> {
        start_logging(self.log_format);
        let config = kube::Config::infer().await.context("cannot find a cluster; set KUBECONFIG")?;
        let given = |namespace: Option<String>| namespace.filter(|name| !name.is_empty());
        let namespace = given(self.namespace).unwrap_or_else(|| config.default_namespace.clone());
        let policy_namespace = given(self.policy_namespace).unwrap_or_else(|| namespace.clone());
        let process = Process {
            config,
            namespace,
            scope: Scope::parse(&self.watch_namespace),
            metrics_addresses: self.metrics_bind_address.0,
            health_addresses: self.health_probe_bind_address.0,
            election: None,
        };
        Ok((process, policy_namespace))
    }
}

/// Resolves on SIGTERM or SIGINT.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn start_logging(format: LogFormat) {
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,paddock=info,kube_client=off"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}

/// Parses an address in Go's style: `:8080` means every IPv4 and IPv6 address.
pub fn bind_address(text: &str) -> Result<BindAddress, String> {
    let addresses = match text.strip_prefix(':').map(str::parse::<u16>) {
        _ if text == "0" => Vec::new(),
        Some(Ok(port)) => vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()],
        _ => text.to_socket_addrs().map_err(|_| "write :PORT, HOST:PORT or 0")?.collect(),
    };
    Ok(BindAddress(addresses))
}

pub fn dns_server(text: &str) -> Result<SocketAddr, &'static str> {
    let bare = text.parse::<IpAddr>().map(|address| SocketAddr::new(address, 53));
    bare.or_else(|_| text.parse()).map_err(|_| "write ADDRESS or ADDRESS:PORT")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    time.filter(|time| !time.is_zero() && time.as_secs() <= 86_400).ok_or("write a time of up to a day, such as 15s")
}
