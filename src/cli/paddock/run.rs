//! `paddock run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;

use super::daemon::{BindAddress, DaemonFlags, bind_address, dns_server, duration, stop_signal};
use crate::controllers;
use crate::controllers::declaration::Package;
use crate::controllers::settings::{GatewayPod, Settings};
use crate::runtime::{Election, Process};

/// Run controllers against the cluster that KUBECONFIG names, or the one that this pod is in
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paddock run --namespace paddock-system\n  WATCH_NAMESPACE=team-a,team-b paddock run --controllers cdtarget"
)]
pub struct Run {
    /// The controllers to run [default: cdtarget,myapp]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = controller_names())]
    controllers: Vec<String>,
    #[command(flatten)]
    daemon: DaemonFlags,
    /// Create the default policy on a first install, and a missing token Secret; false leaves both to you
    #[arg(long, value_name = "BOOL", env = "CREATE_DEFAULTS", num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true", action = clap::ArgAction::Set)]
    create_defaults: bool,
    /// A DNS server for teams' host names, as ADDRESS or ADDRESS:PORT [default: those of /etc/resolv.conf]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// The image that the gateway is run from, under hostPolicy: gateway
    #[arg(long, value_name = "IMAGE", env = "RELATED_IMAGE_GATEWAY", default_value = concat!("paddock:", env!("CARGO_PKG_VERSION")))]
    gateway_image: String,
    /// For the gateway's pods, as JSON: minReplicas, resources, imagePullSecrets,
    /// nodeSelector, tolerations, affinity, priorityClassName and
    /// podAnnotations
    #[arg(long, value_name = "JSON", env = "GATEWAY_POD", default_value = "{}", value_parser = gateway_pod)]
    gateway_pod: Box<GatewayPod>,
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
    /// How long other replicas wait before they take over from a leader that has stopped renewing its Lease
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader keeps working while it cannot renew its Lease
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// How often a replica tries to acquire or renew the Lease
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,
}

impl Run {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        let election = self.leader_elect.then(|| self.election());
        let (process, policy_namespace) = self.daemon.start().await?;
        let trusted = self.trusted_namespace.split([',', ' ', '\n']).filter(|name| !name.is_empty());
        let settings = Arc::new(Settings {
            policy_namespace,
            gateway_image: self.gateway_image,
            gateway_pod: *self.gateway_pod,
            create_defaults: self.create_defaults,
            dns_servers: self.dns_servers,
            webhook_address: self.webhook_bind_address.0,
            webhook_cert_dir: self.webhook_cert_dir,
            kubefed_image: self.kubefed_image,
            trusted_namespaces: trusted.chain([process.namespace.as_str()]).map(String::from).collect(),
        });
        let chosen = controllers::ALL.iter().filter(|controller| match self.controllers.as_slice() {
            [] => controller.package == Some(Package::Paddock),
            names => names.iter().any(|name| name == controller.name),
        });
        let process = Process { election, ..process };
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
            let rule = "the lease duration must exceed the renew deadline, and the renew deadline must exceed the retry period\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, rule).exit();
        }
        election
    }
}

fn controller_names() -> PossibleValuesParser {
    controllers::ALL.iter().map(|controller| controller.name).collect::<Vec<_>>().into()
}

fn gateway_pod(text: &str) -> Result<Box<GatewayPod>, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| error.to_string())
}
