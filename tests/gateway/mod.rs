//! The gateway, with real packets. Each test has a network namespace of its own with no route out, in which addresses
//! play the pods. Nothing enforces the NetworkPolicies there.

mod clients;
mod dns;
mod doors;
mod faults_of_others;
mod fence;
mod keeper;
mod learning;
mod limits;
mod staying_up;

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use serde_json::{Value, json};
use testbed::dns::{Answer, DnsServer};
use testbed::gateway::{Gateway, Replica, Web, bridge, client_hello};
use testbed::{Api, Network, Operator, PATIENCE, Tenant, eventually, shared_plane};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::cdtarget::{POLICY, TARGET, TOKEN, Team};

const fn address(a: u8, b: u8, c: u8, d: u8) -> IpAddr {
    IpAddr::V4(Ipv4Addr::new(a, b, c, d))
}

const GATEWAY: IpAddr = address(10, 96, 0, 53);
const UPSTREAM_DNS: IpAddr = address(10, 96, 0, 10);
/// The agent of the target `shop`.
const AGENT: IpAddr = address(10, 244, 0, 2);
const WEB: IpAddr = address(203, 0, 113, 10);
/// It sends back what it gets. On port 22 it speaks first.
const ECHO: IpAddr = address(203, 0, 113, 20);
const BANNER: &[u8] = b"SSH-2.0-echo\r\n";
const ACCESS_DENIED: [u8; 7] = [0x15, 3, 3, 0, 2, 2, 49];

/// A team with the target `shop` and one agent of it, under a policy that asks for the gateway.
struct Lab {
    team: Team<'static>,
    /// A second namespace that the install serves.
    other: String,
    operator: Operator,
    network: Arc<Network>,
    dns: DnsServer,
    web: Web,
    bridge: JoinSet<()>,
    _echo: JoinSet<()>,
}

/// The admin's policy, with these keys over the usual ones.
fn policy(keys: Value) -> Value {
    let mut data = json!({"hostPolicy": "gateway", "ports": "443, 80", "allowedHosts": "*.example.com"});
    keys.as_object().unwrap().iter().for_each(|(key, value)| data[key] = value.clone());
    data
}

impl Lab {
    async fn new(keys: Value, spec: Value) -> Option<Self> {
        let Some(network) = Network::new().map(Arc::new) else {
            testbed::skip("unshare, nsenter, ip and the right to make a user namespace");
            return None;
        };
        let (plane, api) = (shared_plane(), shared_plane().admin());
        let (name, other) = (api.namespace("team").await, api.namespace("other").await);
        let tenant = Tenant::install(plane, &name, &format!("{name}-system"), &["--watch-namespace", &other]).await;
        let team = Team { tenant, api, name };
        team.set_secret("token", json!({"AZP_TOKEN": TOKEN})).await;
        team.set_policy(policy(keys)).await;

        [GATEWAY, UPSTREAM_DNS, WEB, ECHO].into_iter().for_each(|address| network.add_address(address));
        let mut dns = DnsServer::start().await;
        dns.serve_on(network.udp((UPSTREAM_DNS, 53)));
        let names = ["files.cdn.example.com", "other.cdn.example.com", "closed.example.org"];
        names.into_iter().for_each(|name| dns.set(name, Answer::Addresses("203.0.113.10")));
        dns.set("echo.cdn.example.com", Answer::Addresses("203.0.113.20"));
        let mut web = Web::new(&names);
        web.serve_tls(network.listen((WEB, 443)));
        web.serve(network.listen((WEB, 80)));

        let (flags, watched) = (format!("--dns-server={}", dns.address), format!("{},{other}", team.name));
        let flags = ["--controllers=cdtarget", "--namespace", &team.tenant.system, &flags];
        let operator = Operator::start(&team.tenant.kubeconfig, &flags, &[("WATCH_NAMESPACE", &watched)]).await;
        let lab =
            Self { bridge: bridge(&network, plane), _echo: echo(&network), team, other, operator, network, dns, web };
        lab.add_target(&lab.team.name, "shop", spec).await;
        lab.add_agent(&lab.team.name, "shop", "shop-1", AGENT).await;
        Some(lab)
    }

    async fn add_target(&self, namespace: &str, name: &str, spec: Value) {
        let mut target = self.team.target(name, spec);
        target["metadata"]["namespace"] = namespace.into();
        self.team.api.apply(&target).await;
        let has_rules = |policy: &Value| policy["metadata"]["annotations"]["paddock/gateway-rules"].is_string();
        self.team.api.wait(POLICY, namespace, &format!("{name}-pool"), has_rules).await;
    }

    /// A pod as the operator would have it, at `address`.
    async fn add_agent(&self, namespace: &str, target: &str, name: &str, address: IpAddr) {
        let searches = [&format!("{namespace}.svc.cluster.local"), "svc.cluster.local", "cluster.local"];
        let spec = json!({"containers": [{"name": "agent", "image": "agent"}], "dnsConfig": {"searches": searches}});
        let metadata = json!({"namespace": namespace, "name": name, "labels": {"paddock/cdtarget": target}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        eventually("the namespace's account", async || {
            self.team.api.try_create(&pod, "test").await.map_err(|it| it.message)
        })
        .await;
        self.network.add_address(address);
        self.set_status(namespace, name, json!({"phase": "Running", "podIP": address, "podIPs": [{"ip": address}]}))
            .await;
    }

    async fn set_status(&self, namespace: &str, pod: &str, status: Value) {
        let (path, patch) = (Api::path("v1/Pod", namespace, pod) + "/status", json!({"status": status}));
        self.team.api.call(http::Method::PATCH, &path, Some(("application/merge-patch+json", &patch))).await.unwrap();
    }

    async fn gateway(&self, flags: &[&str]) -> Gateway {
        self.replica(GATEWAY, flags, &[]).await
    }

    /// It listens at `address` on the ports of the Service.
    async fn replica(&self, address: IpAddr, flags: &[&str], variables: &[(&str, &str)]) -> Gateway {
        self.network.add_address(address);
        let system = &self.team.tenant.system;
        let doors = [("dns", 53), ("tls", 443), ("http", 80), ("connect", 3128)];
        let doors = doors.map(|(door, port)| format!("--{door}-bind-address={address}:{port}"));
        let usual = [
            format!("--namespace={system}"),
            format!("--watch-namespace={},{}", self.team.name, self.other),
            format!("--advertise-address={GATEWAY}"),
            format!("--dns-server={UPSTREAM_DNS}"),
        ];
        let flags: Vec<_> = doors.into_iter().chain(usual).chain(flags.iter().map(ToString::to_string)).collect();
        let kubeconfig = &shared_plane().account_kubeconfig(system, "paddock-gateway").await;
        Replica { network: Some(&self.network), kubeconfig, flags: &flags, variables }.start().await
    }

    async fn set_spec(&self, spec: Value) {
        self.team.patch(TARGET, "shop", json!({"spec": spec})).await;
    }

    /// Connects to a port of the gateway, and sends `bytes`.
    async fn send(&self, source: IpAddr, port: u16, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = self.network.connect(source, (GATEWAY, port)).await.unwrap();
        stream.write_all(bytes.as_ref()).await.unwrap();
        stream
    }

    /// A connection that has passed the TLS door to the echo server, or the gateway's alert.
    async fn tls_at(&self, gateway: IpAddr, source: IpAddr, name: &str) -> Result<TcpStream, Vec<u8>> {
        let (mut stream, hello) = (self.network.connect(source, (gateway, 443)).await.unwrap(), client_hello(name, 0));
        stream.write_all(&hello).await.unwrap();
        let reply = read(&mut stream, hello.len()).await;
        if reply == hello { Ok(stream) } else { Err(reply) }
    }

    async fn tls(&self, source: IpAddr, name: &str) -> Result<TcpStream, Vec<u8>> {
        self.tls_at(GATEWAY, source, name).await
    }

    async fn until_open(&self, source: IpAddr, name: &str) -> TcpStream {
        eventually(&format!("{name} to open"), async || self.tls(source, name).await.map_err(|it| format!("{it:?}")))
            .await
    }

    async fn assert_denied(&self, source: IpAddr, name: &str) {
        assert_eq!(self.tls(source, name).await.err(), Some(ACCESS_DENIED.into()), "{name} from {source}");
    }

    /// All that the gateway answers to a client that sends `request` and closes its side.
    async fn http(&self, port: u16, request: &str) -> String {
        let mut stream = self.send(AGENT, port, request).await;
        stream.shutdown().await.unwrap();
        String::from_utf8_lossy(&read(&mut stream, usize::MAX).await).into_owned()
    }
}

fn echo(network: &Network) -> JoinSet<()> {
    let serve = |port| {
        let listener = network.listen((ECHO, port));
        async move {
            let mut connections = JoinSet::new();
            while let Ok((mut stream, _)) = listener.accept().await {
                connections.spawn(async move {
                    stream.write_all(if port == 22 { BANNER } else { b"" }).await?;
                    let (mut from, mut to) = stream.split();
                    tokio::io::copy(&mut from, &mut to).await
                });
            }
        }
    };
    [22, 443, 8443].into_iter().map(serve).collect()
}

/// Up to `length` bytes; fewer if the connection ends first, in whatever way.
async fn read(stream: &mut TcpStream, length: usize) -> Vec<u8> {
    let (mut bytes, mut limited) = (Vec::new(), stream.take(length as u64));
    let _ =
        tokio::time::timeout(PATIENCE, limited.read_to_end(&mut bytes)).await.expect("the gateway answers or closes");
    bytes
}

/// The head of an HTTP message, and not a byte more.
async fn read_head(stream: &mut TcpStream) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(read(stream, 1).await.first().copied().unwrap_or_else(|| panic!("it closed after {head:?}")).into());
    }
    head
}

async fn still_echoes(stream: &mut TcpStream) -> bool {
    stream.write_all(b"ping").await.is_ok() && read(stream, 4).await == b"ping"
}

/// Waits for the connection to end, which must not look like the end of a whole download.
async fn assert_is_reset(stream: &mut TcpStream) {
    let ending = tokio::time::timeout(PATIENCE, stream.read_u8()).await.expect("the connection ends");
    assert_eq!(ending.unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
}
