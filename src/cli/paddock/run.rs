//! `paddock run`.

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use k8s_openapi::jiff::SignedDuration;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::controllers;
use crate::controllers::declaration::Package;
use crate::controllers::settings::Settings;
use crate::runtime::{Election, Process, Scope};

/// Run controllers against the cluster that KUBECONFIG names, or the one that this pod is in
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock run --namespace paddock-system\n  WATCH_NAMESPACE=team-a,team-b paddock run --controllers cdtarget"
)]
pub struct Run {
    /// The controllers to run [default: cdtarget,myapp]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = controller_names())]
    controllers: Vec<String>,
    /// The operator's own namespace [default: the pod's, or the kubeconfig's]
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: Option<String>,
    /// The namespaces to serve, separated by commas; empty for all
    #[arg(long, value_name = "LIST", env = "WATCH_NAMESPACE", default_value = "")]
    watch_namespace: String,
    /// Where the admin's ConfigMap cdtarget-ports is [default: --namespace]
    #[arg(long, value_name = "NAMESPACE", env = "POLICY_NAMESPACE")]
    policy_namespace: Option<String>,
    /// Create the default policy on a first install, and a missing token Secret; false leaves both to you
    #[arg(long, value_name = "BOOL", env = "CREATE_DEFAULTS", num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true", action = clap::ArgAction::Set)]
    create_defaults: bool,
    /// A DNS server for teams' host names, as ADDRESS or ADDRESS:PORT [default: those of /etc/resolv.conf]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// Where /metrics is served; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = ":8080", value_parser = bind_address)]
    metrics_bind_address: BindAddress,
    /// Where /healthz and /readyz are served; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081", value_parser = bind_address)]
    health_probe_bind_address: BindAddress,
    /// Where kubefed-webhook listens
    #[arg(long, value_name = "ADDRESS", default_value = ":8443", value_parser = bind_address)]
    webhook_bind_address: BindAddress,
    /// The folder with kubefed-webhook's tls.crt and tls.key
    #[arg(long, value_name = "DIR", default_value = "/var/serving-cert")]
    webhook_cert_dir: PathBuf,
    /// The image that kubefed-operator runs control planes and the webhook from
    #[arg(long, value_name = "IMAGE", env = "RELATED_IMAGE_KUBEFED", default_value = concat!("paddock:", env!("CARGO_PKG_VERSION")))]
    kubefed_image: String,
    /// Namespaces, besides the operator's own, that may hold a KubeFed of scope Cluster or a KubeFedWebHook
    #[arg(long, value_name = "LIST", env = "TRUSTED_NAMESPACES", default_value = "")]
    trusted_namespace: String,
    /// Run each controller only while holding its Lease, so that several replicas can run
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    leader_elect: bool,
    /// How long other replicas wait for a silent leader
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader works on without renewing its Lease
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// How often the Lease is renewed or tried
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,
    /// The form of log lines; RUST_LOG sets the level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone)]
struct BindAddress(Vec<SocketAddr>);

impl Run {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        let election = self.leader_elect.then(|| self.election());
        start_logging(self.log_format);
        let config = kube::Config::infer().await.context("cannot find a cluster; set KUBECONFIG")?;
        let given = |namespace: Option<String>| namespace.filter(|name| !name.is_empty());
        let namespace = given(self.namespace).unwrap_or_else(|| config.default_namespace.clone());
        let trusted = self.trusted_namespace.split([',', ' ', '\n']).filter(|name| !name.is_empty());
        let settings = Arc::new(Settings {
            policy_namespace: given(self.policy_namespace).unwrap_or_else(|| namespace.clone()),
            create_defaults: self.create_defaults,
            dns_servers: self.dns_servers,
            webhook_address: self.webhook_bind_address.0,
            webhook_cert_dir: self.webhook_cert_dir,
            kubefed_image: self.kubefed_image,
            trusted_namespaces: trusted.chain([namespace.as_str()]).map(String::from).collect(),
        });
        let chosen = controllers::ALL.iter().filter(|controller| match self.controllers.as_slice() {
            [] => controller.package == Some(Package::Paddock),
            names => names.iter().any(|name| name == controller.name),
        });
        let process = Process {
            config,
            namespace,
            scope: Scope::parse(&self.watch_namespace),
            metrics_addresses: self.metrics_bind_address.0,
            health_addresses: self.health_probe_bind_address.0,
            election,
        };
        process.run(chosen.map(|controller| controller.with(settings.clone())).collect(), stop_signal()?).await?;
        Ok(ExitCode::SUCCESS)
    }

    fn election(&self) -> Election {
        let election = Election {
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        if election.lease_duration <= election.renew_deadline || election.renew_deadline <= election.retry_period {
            let rule = "the lease duration must exceed the renew deadline, and that the retry period\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, rule).exit();
        }
        election
    }
}

/// Resolves on SIGTERM or SIGINT.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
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

fn controller_names() -> PossibleValuesParser {
    controllers::ALL.iter().map(|controller| controller.name).collect::<Vec<_>>().into()
}

/// As Go programs write it: `:8080` is every address, of either family.
fn bind_address(text: &str) -> Result<BindAddress, String> {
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

fn duration(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    time.filter(|time| !time.is_zero() && time.as_secs() <= 86_400).ok_or("write a time of up to a day, such as 15s")
}
