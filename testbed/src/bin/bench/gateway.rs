//! The gateway beside a direct connection, HAProxy and Squid, in a network namespace with no route out.

use std::net::{IpAddr, Ipv4Addr};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use testbed::dns::{Answer, DnsServer};
use testbed::gateway::{Gateway, Replica, bridge};
use testbed::{Api, Network, Process, Scratch, built, eventually, find_program, process_figure};

use crate::measure::cpu_seconds;
use crate::report::Report;
use crate::rig::{Rig, SYSTEM, TARGET, object};

const NAME: &str = "files.example.com";
const AGENT: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 244, 0, 2));
const SERVER: &str = "203.0.113.10";
const DNS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 10);
/// Where each listens. The first two are replicas of the gateway.
const PROXIES: [&str; 4] = ["10.96.0.1", "10.96.0.2", "10.96.0.3", "10.96.0.4"];
/// The machine's speed drifts, so the ways take short turns, and each way's median turn counts.
const TURNS: usize = 5;
const SECONDS: &str = "1";
const DOWNLOAD: u64 = 256 << 20;
const IDLE: u64 = 10_000;
/// What a proxy needs beside two files for each connection.
const SPARE_FILES: u64 = 200;

struct Lab {
    rig: Rig,
    network: Arc<Network>,
    scratch: Scratch,
}

/// One way to the server.
struct Way {
    name: &'static str,
    arguments: Vec<String>,
    pid: Option<u32>,
}

struct Figures {
    gibibytes_a_second: f64,
    connections_a_second: f64,
    /// The proxy's own, for each of those.
    cpu: [f64; 2],
}

pub async fn run(report: &mut Report) {
    let Some(network) = Network::new().map(Arc::new) else {
        return report.skip("the gateway, which needs unshare, nsenter, ip and the right to make a user namespace");
    };
    let lab = Lab::new(network).await;
    let (_bridge, mut dns) = (bridge(&lab.network, &lab.rig.plane), DnsServer::start().await);
    dns.serve_on(lab.network.udp((DNS, 53)));
    dns.set(NAME, Answer::Lasting(SERVER));
    let _server = lab.spawn("server", lab.traffic(&[&format!("{SERVER}:443"), "serve"]));
    let (gateway, haproxy, squid) = (lab.gateway(PROXIES[0]).await, lab.haproxy().await, lab.squid().await);
    let way = |name, address: &str, flags: &[&str], pid| Way {
        name,
        arguments: [address, "--name", NAME].iter().chain(flags).map(ToString::to_string).collect(),
        pid,
    };
    let ours = way("paddock", &format!("{}:443", PROXIES[0]), &[], Some(gateway.process.id()));
    let mut others = vec![way("A direct connection", &format!("{SERVER}:443"), &[], None)];
    others.extend(haproxy.iter().map(|it| way("HAProxy", &format!("{}:443", PROXIES[2]), &[], Some(it.id()))));
    others.extend(squid.iter().map(|it| way("Squid", &format!("{}:3128", PROXIES[3]), &["--connect"], Some(it.id()))));
    if others.len() < 3 {
        report.skip("HAProxy or Squid, which is not on PATH");
    }

    lab.idle(&ours, others.iter().find(|way| way.name == "HAProxy"), report).await;
    let mut figures = lab.measure(&Vec::from_iter([&ours].into_iter().chain(&others))).await;
    let own = figures.remove(0);
    for (other, theirs) in others.iter().zip(figures) {
        let aim = (other.name == "HAProxy").then_some(1.0);
        let time = |figures: &Figures| [1e3 / figures.gibibytes_a_second, 1e6 / figures.connections_a_second];
        let ([download, connect], [their_download, their_connect]) = (time(&own), time(&theirs));
        report.add("Gateway: downloading 1 GiB", "ms", download, (other.name, their_download), aim);
        report.add("Gateway: 1,000 new connections", "ms", connect, (other.name, their_connect), aim);
        if other.pid.is_some() {
            report.add("Gateway: its CPU for 1 GiB", "ms", own.cpu[0] * 1e3, (other.name, theirs.cpu[0] * 1e3), None);
            report.add(
                "Gateway: its CPU for 1,000 connections",
                "ms",
                own.cpu[1] * 1e6,
                (other.name, theirs.cpu[1] * 1e6),
                None,
            );
        }
    }
    drop((haproxy, squid));
    lab.rolling_restart(gateway, report).await;
}

impl Lab {
    /// The operator writes one target's rules, and is then stopped.
    async fn new(network: Arc<Network>) -> Self {
        let (rig, merge) = (Rig::new().await, "application/merge-patch+json");
        let data = json!({"data": {"hostPolicy": "gateway", "allowedHosts": "*.example.com"}});
        rig.admin.create(&object("v1/ConfigMap", SYSTEM, "cdtarget-ports", data)).await;
        rig.add_team("team").await;
        let spec = json!({"tokenRef": "token", "additionalSelector": {"app": "shop"}, "hosts": ["*.example.com"]});
        rig.admin.create(&object(TARGET, "team", "shop", json!({"spec": spec}))).await;
        rig.operator().await.settled().await;
        let pod = json!({"metadata": {"labels": {"paddock/cdtarget": "shop"}}, "spec": {"containers": [{"name": "agent", "image": "agent"}]}});
        rig.admin.create(&object("v1/Pod", "team", "shop-1", pod)).await;
        let (path, status) = (Api::path("v1/Pod", "team", "shop-1") + "/status", json!({"status": {"podIP": AGENT}}));
        rig.admin.call(reqwest::Method::PATCH, &path, Some((merge, &status))).await.unwrap();

        [AGENT, DNS.into(), SERVER.parse().unwrap()].into_iter().for_each(|address| network.add_address(address));
        for proxy in PROXIES.map(|address| address.parse().unwrap()) {
            network.add_address(proxy);
            network.route_from(AGENT, proxy);
        }
        // One client and one server would otherwise run out of ports within seconds.
        let ports = "cd /proc/sys/net/ipv4 && echo 1 >tcp_tw_reuse && echo 32001 65535 >ip_local_port_range";
        assert!(network.command("sh").args(["-c", ports]).status().unwrap().success());
        Self { rig, network, scratch: Scratch::default() }
    }

    async fn gateway(&self, address: &str) -> Gateway {
        let flags = format!(
            "--namespace={SYSTEM} --advertise-address={address} --dns-server={DNS} --tls-bind-address={address}:443 \
             --dns-bind-address=0 --http-bind-address=0 --connect-bind-address=0 --shutdown-delay=2s \
             --max-connections-per-pod={IDLE} --max-connections-per-target={IDLE}"
        );
        let flags = &flags.split(' ').map(String::from).collect::<Vec<_>>();
        let kubeconfig = &self.rig.plane.account_kubeconfig(SYSTEM, "paddock-gateway").await;
        Replica { network: Some(&self.network), kubeconfig, flags, variables: &[] }.start().await
    }

    /// It checks the server name and logs each connection. It is spared the lookup, and splices as the gateway does.
    async fn haproxy(&self) -> Option<Process> {
        let config = format!(
            "global\n maxconn {}\n log stdout format raw local0\n tune.pipesize 262144\n\
             defaults\n mode tcp\n log global\n option tcplog\n option splice-auto\n timeout connect 5s\n timeout client 30m\n timeout server 30m\n\
             listen tls\n bind {}:443\n tcp-request inspect-delay 10s\n tcp-request content accept if {{ req.ssl_sni -m end .example.com }}\n\
             tcp-request content reject\n server web {SERVER}:443\n",
            most_idle().min(most_files() * 2 / 5 - SPARE_FILES) + 20,
            PROXIES[2]
        );
        let mut command = self.network.command(find_program("haproxy")?);
        command.arg("-f").arg(self.scratch.write("haproxy.cfg", config));
        Some(self.listening(self.spawn("haproxy", command), PROXIES[2], 443).await)
    }

    /// It cannot pass connections on by server name without rules for NAT, so its clients use CONNECT.
    async fn squid(&self) -> Option<Process> {
        let (hosts, log) =
            (self.scratch.write("hosts", format!("{SERVER} {NAME}\n")), self.scratch.path("squid-access"));
        let config = format!(
            "http_port {}:3128\nacl open dstdomain .example.com\nhttp_access allow open\nhosts_file {}\ndns_nameservers {DNS}\n\
             access_log stdio:{}\ncache_log /dev/null\npid_filename none\ncache deny all\npinger_enable off\nvisible_hostname squid\n",
            PROXIES[3],
            hosts.display(),
            log.display()
        );
        // Squid refuses to run as root, which is the only user in the namespace.
        let mut command = self.network.command("unshare");
        command.args(["--user", "--map-user=1000", "--map-group=1000"]).arg(find_program("squid")?);
        command.args(["-N", "-f"]).arg(self.scratch.write("squid.conf", config));
        Some(self.listening(self.spawn("squid", command), PROXIES[3], 3128).await)
    }

    async fn listening(&self, mut process: Process, address: &str, port: u16) -> Process {
        eventually("a proxy to listen", async || {
            assert!(process.exit_status().is_none(), "{}", process.log_tail());
            self.network.connect(AGENT, (address.parse::<IpAddr>().unwrap(), port)).await.map_err(|it| it.to_string())
        })
        .await;
        process
    }

    fn traffic(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = self.network.command(built("traffic"));
        command.args(arguments);
        command
    }

    fn spawn(&self, name: &str, mut command: Command) -> Process {
        Process::spawn(&mut command, &self.scratch.path(&format!("{name}-{:x}.log", fastrand::u32(..))))
    }

    /// Fetches a second, and the proxy's CPU seconds for each.
    async fn fetch(&self, way: &Way, clients: usize, bytes: u64) -> (f64, f64) {
        let (cpu, mut command) = (|| way.pid.map_or(0.0, cpu_seconds), self.traffic(&way.arguments));
        command.args(["fetch", &clients.to_string(), &bytes.to_string(), SECONDS]);
        let before = cpu();
        let result: Value =
            serde_json::from_slice(&tokio::process::Command::from(command).output().await.unwrap().stdout).unwrap();
        assert_eq!(result["failed"], 0, "{}: {result}", way.name);
        let whole = result["whole"].as_f64().unwrap();
        (whole / result["seconds"].as_f64().unwrap(), (cpu() - before) / whole)
    }

    async fn fetch_in_turns(&self, ways: &[&Way], clients: usize, bytes: u64) -> Vec<(f64, f64)> {
        let mut turns = vec![Vec::new(); ways.len()];
        for index in (0..ways.len()).cycle().take(TURNS * ways.len()) {
            turns[index].push(self.fetch(ways[index], clients, bytes).await);
        }
        turns.iter_mut().for_each(|turns| turns.sort_by(|one, other| one.0.total_cmp(&other.0)));
        turns.iter().map(|turns| turns[TURNS / 2]).collect()
    }

    async fn measure(&self, ways: &[&Way]) -> Vec<Figures> {
        let (long, short) = (self.fetch_in_turns(ways, 4, DOWNLOAD).await, self.fetch_in_turns(ways, 32, 1000).await);
        let share = DOWNLOAD as f64 / f64::from(1 << 30);
        let figures = |((downloads, for_download), (connections, for_connection)): ((f64, f64), (f64, f64))| Figures {
            gibibytes_a_second: downloads * share,
            connections_a_second: connections,
            cpu: [for_download / share, for_connection],
        };
        long.into_iter().zip(short).map(figures).collect()
    }

    async fn resident_while_holding(&self, way: &Way, count: u64) -> f64 {
        let mut command = self.traffic(&way.arguments);
        command.args(["hold", &count.to_string()]);
        let mut holder = self.spawn("holder", command);
        eventually("the connections to be open", async || {
            assert!(holder.exit_status().is_none(), "{}: {}", way.name, holder.log());
            holder.log().contains("holding").then_some(()).ok_or_else(String::new)
        })
        .await;
        process_figure(way.pid.unwrap(), "VmRSS") / 1024.0
    }

    async fn idle(&self, ours: &Way, haproxy: Option<&Way>, report: &mut Report) {
        // HAProxy sets files aside for its pipes.
        let (count, fewer) = (most_idle(), most_idle().min(most_files() * 2 / 5 - SPARE_FILES));
        if let Some(haproxy) = haproxy {
            let (own, theirs) =
                (self.resident_while_holding(ours, fewer).await, self.resident_while_holding(haproxy, fewer).await);
            report.add(
                &format!("Gateway: memory with {fewer} idle connections"),
                "MiB",
                own,
                (haproxy.name, theirs),
                None,
            );
        }
        let own = self.resident_while_holding(ours, count).await;
        let aim = ("100 MiB for 10,000", 100.0 * count as f64 / IDLE as f64);
        report.add(&format!("Gateway: memory with {count} idle connections"), "MiB", own, aim, Some(1.0));
    }

    /// NAT plays the Service, and follows the replicas as kube-proxy does: only once an old one has been told to stop.
    async fn rolling_restart(&self, first: Gateway, report: &mut Report) {
        const SERVICE: &str = "10.96.0.53";
        let Some(nft) = find_program("nft") else {
            return report.skip("the gateway's rolling restart, which needs nft");
        };
        let lead_to = |replica: &str| {
            let chain = "add chain ip service out { type nat hook output priority -100; }; flush chain ip service out";
            let rules =
                format!("add table ip service; {chain}; add rule ip service out ip daddr {SERVICE} dnat to {replica}");
            assert!(self.network.command(&nft).arg(rules).status().unwrap().success());
        };
        self.network.add_address(SERVICE.parse().unwrap());
        self.network.route_from(AGENT, SERVICE.parse().unwrap());
        lead_to(PROXIES[0]);
        let load = |clients, bytes: u64| {
            self.traffic(&[&format!("{SERVICE}:443"), "--name", NAME, "fetch", clients, &bytes.to_string(), "600"])
        };
        let mut loads = [self.spawn("long", load("4", 4 << 30)), self.spawn("short", load("4", 1 << 20))];
        let mut serving = first;
        for address in [PROXIES[1], PROXIES[0], PROXIES[1]] {
            let mut old = std::mem::replace(&mut serving, self.gateway(address).await);
            old.process.signal("TERM");
            lead_to(address);
            assert!(
                eventually("a replica to drain", async || old.process.exit_status().ok_or_else(String::new))
                    .await
                    .success()
            );
        }
        let (mut whole, mut failed) = (0.0, 0.0);
        for load in &mut loads {
            load.signal("TERM");
            eventually("the load to end", async || load.exit_status().ok_or_else(String::new)).await;
            let result: Value = serde_json::from_str(&load.log()).unwrap();
            assert!(result["whole"].as_u64() > Some(0), "{result}");
            (whole, failed) = (whole + result["whole"].as_f64().unwrap(), failed + result["failed"].as_f64().unwrap());
        }
        eprintln!("{whole} transfers were whole.");
        report.add(
            "Gateway: transfers that fail in three restarts under load",
            "",
            failed,
            ("The aim", 0.0),
            Some(1.0),
        );
    }
}

fn most_files() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum.unwrap_or(u64::MAX / 2)
}

fn most_idle() -> u64 {
    IDLE.min((most_files() - SPARE_FILES) / 2)
}
