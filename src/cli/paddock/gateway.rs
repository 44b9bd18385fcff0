//! `paddock gateway`.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::daemon::{BindAddress, DaemonFlags, bind_address, dns_server, duration, stop_signal};
use crate::api::secret::SecretData;
use crate::controllers::cdtarget::gateway::{PROXY_SECRET, serve};
use crate::controllers::cdtarget::proxy::{Endpoint, ProxySettings};
use crate::fence::{Door, GATEWAY_NAME, Host};
use crate::gateway::{CompanyProxy, Limits, Listeners, Settings};
use crate::runtime::Runnable;

/// Serve DNS to the agents, and forward their connections by host name; the operator runs this under hostPolicy:
/// gateway
#[derive(clap::Args)]
#[command(
    after_help = "The company's proxy is read from PROXY_URL, HTTPS_PROXY, HTTP_PROXY, NO_PROXY, PROXY_USER and PROXY_PW.\nEach connection is one JSON line on standard output.\n\nExample:\n  paddock gateway --namespace paddock-system --advertise-address 10.96.0.53"
)]
pub struct Gateway {
    /// The address to return for external names: that of the gateway's Service, or one for each IP family
    #[arg(long = "advertise-address", value_name = "ADDRESS", required = true, value_delimiter = ',')]
    advertised: Vec<IpAddr>,
    /// The DNS server to ask, as ADDRESS or ADDRESS:PORT [default: those of /etc/resolv.conf]
    #[arg(long = "dns-server", value_name = "ADDRESS", env = "DNS_SERVERS", value_delimiter = ',', value_parser = dns_server)]
    dns_servers: Vec<SocketAddr>,
    /// Where DNS is served, over UDP and TCP; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = every_address(Door::Dns), value_parser = bind_address)]
    dns_bind_address: BindAddress,
    /// Where connections to port 443 arrive; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = every_address(Door::Tls), value_parser = bind_address)]
    tls_bind_address: BindAddress,
    /// Where connections to port 80 arrive; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = every_address(Door::Http), value_parser = bind_address)]
    http_bind_address: BindAddress,
    /// Where it serves as a proxy, with CONNECT; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = every_address(Door::Connect), value_parser = bind_address)]
    connect_bind_address: BindAddress,
    /// The most connections that one pod may have open
    #[arg(long, value_name = "COUNT", env = "MAX_CONNECTIONS_PER_POD", default_value = "1024")]
    max_connections_per_pod: NonZeroUsize,
    /// The most connections that all pods of one target may have open
    #[arg(long, value_name = "COUNT", env = "MAX_CONNECTIONS_PER_TARGET", default_value = "4096")]
    max_connections_per_target: NonZeroUsize,
    /// How long a client may take to say which host it wants
    #[arg(long, value_name = "TIME", env = "HELLO_TIMEOUT", default_value = "10s", value_parser = duration)]
    hello_timeout: Duration,
    /// How long a connection may be idle
    #[arg(long, value_name = "TIME", env = "IDLE_TIMEOUT", default_value = "30m", value_parser = duration)]
    idle_timeout: Duration,
    /// How long new connections are still accepted after SIGTERM
    #[arg(long, value_name = "TIME", env = "SHUTDOWN_DELAY", default_value = "5s", value_parser = duration)]
    shutdown_delay: Duration,
    /// How long open connections may continue after the shutdown delay
    #[arg(long, value_name = "TIME", env = "DRAIN_TIMEOUT", default_value = "1h", value_parser = duration)]
    drain_timeout: Duration,
    #[command(flatten)]
    daemon: DaemonFlags,
}

fn every_address(door: Door) -> String {
    format!(":{}", door.pod_port())
}

impl Gateway {
    pub async fn execute(self) -> Result<ExitCode> {
        let settings = Settings {
            company_proxy: Box::new(company_proxy(&environment())?),
            limits: self.limits(),
            advertised: self.advertised.iter().map(IpAddr::to_canonical).collect(),
            dns_servers: self.dns_servers.clone(),
        };
        // Each connection takes two file descriptors, and a container's soft limit is often 1,024.
        let most_files = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files });
        let listeners = Listeners::bind(|door| self.bind_address(door).0.clone()).await?;
        let (process, policy_namespace) = self.daemon.start().await?;
        let (stop, (drained, is_drained)) = (stop_signal()?, tokio::sync::oneshot::channel());
        let run = async move |context| {
            serve(context, &policy_namespace, listeners, settings, stop).await;
            let _ = drained.send(());
            std::future::pending().await
        };
        let gateway = Runnable {
            name: "gateway",
            lease: GATEWAY_NAME,
            former_lease: None,
            run: Box::new(|context| Box::pin(run(context))),
        };
        let until_drained = async {
            // Without a message the gateway has panicked, which the process reports.
            if is_drained.await.is_err() {
                std::future::pending().await
            }
        };
        process.run(vec![gateway], until_drained).await?;
        Ok(ExitCode::SUCCESS)
    }

    fn bind_address(&self, door: Door) -> &BindAddress {
        match door {
            Door::Dns => &self.dns_bind_address,
            Door::Tls => &self.tls_bind_address,
            Door::Http => &self.http_bind_address,
            Door::Connect => &self.connect_bind_address,
        }
    }

    fn limits(&self) -> Limits {
        Limits {
            connections_per_pod: self.max_connections_per_pod.get(),
            connections_per_target: self.max_connections_per_target.get(),
            hello_timeout: self.hello_timeout,
            idle_timeout: self.idle_timeout,
            shutdown_delay: self.shutdown_delay,
            drain_timeout: self.drain_timeout,
        }
    }
}

fn environment() -> SecretData {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_encoded_bytes())))
        .collect()
}

/// The variables are read as those of a team's `proxyRef` are. Every port but 80 counts as HTTPS.
fn company_proxy(variables: &SecretData) -> Result<impl Fn(&Host, u16) -> Option<CompanyProxy> + use<>> {
    let cure = format!("write a URL such as http://proxy.example.com:3128, in the Secret {PROXY_SECRET}");
    let settings = ProxySettings::read(variables).map_err(|wrong| anyhow!("{} is not a proxy; {cure}", wrong.key()))?;
    let read = |endpoint: &Endpoint| {
        ensure!(
            endpoint.url.scheme() == "http",
            "{}: the gateway does not support TLS to a proxy; {cure}",
            endpoint.key
        );
        let login = endpoint
            .credentials(variables)
            .map(|(user, password)| BASE64_STANDARD.encode(format!("{user}:{password}")));
        let mut authorization = login.map(|login| HeaderValue::try_from(format!("Basic {login}"))).transpose()?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        let host = endpoint.url.host().with_context(|| format!("{} has no host; {cure}", endpoint.key))?.to_owned();
        Ok(CompanyProxy { host, port: endpoint.port(), authorization })
    };
    let (http, https) = (settings.http.as_ref().map(read).transpose()?, settings.https.as_ref().map(read).transpose()?);
    Ok(move |host: &Host, port| {
        let proxy = if port == Door::Http.service_port() { http.as_ref().or(https.as_ref()) } else { https.as_ref() };
        proxy.filter(|_| !settings.bypass.holds(host.as_str(), port)).cloned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_proxy_variable_holds_for_every_port_and_a_wrong_one_is_named_without_its_value() {
        let choose =
            company_proxy(&[("HTTPS_PROXY", "proxy.test:3128"), ("no_proxy", ".corp.test")].into_iter().collect())
                .unwrap();
        let port = |name, port| choose(&Host::parse(name).unwrap(), port).map(|proxy| proxy.port);
        assert_eq!([port("a.test", 443), port("a.test", 80), port("a.test", 22)], [Some(3128); 3]);
        assert_eq!(port("git.corp.test", 443), None);
        for wrong in ["https://me:secret@proxy.test", "ftp://me:secret@proxy.test"] {
            let error = company_proxy(&[("PROXY_URL", wrong)].into_iter().collect()).err().unwrap().to_string();
            assert!(error.starts_with("PROXY_URL") && !error.contains("secret"), "{error}");
        }
    }
}
