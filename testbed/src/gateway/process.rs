//! A running `paddock gateway`, as its shipped service account.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::{ControlPlane, Network, Process, Scratch, built, eventually, free_port};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// How to start one.
pub struct Replica<'a> {
    /// `None` for this machine's loopback.
    pub network: Option<&'a Arc<Network>>,
    pub kubeconfig: &'a Path,
    pub flags: &'a [String],
    pub variables: &'a [(&'a str, &'a str)],
}

/// Dropping it is `kill -9`, and prints its log if the test is failing.
pub struct Gateway {
    pub process: Process,
    network: Option<Arc<Network>>,
    health: u16,
    metrics: u16,
    _scratch: Scratch,
}

/// Lets programs inside `network` reach the API server at its usual address, until the result is dropped.
pub fn bridge(network: &Network, plane: &ControlPlane) -> JoinSet<()> {
    let server: SocketAddr = plane.server.trim_start_matches("https://").parse().unwrap();
    let (listener, mut task) = (network.listen(server), JoinSet::new());
    task.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((mut inside, _)) = listener.accept().await {
            connections.spawn(async move {
                let mut outside = TcpStream::connect(server).await?;
                outside.set_nodelay(true)?;
                copy_bidirectional(&mut inside, &mut outside).await
            });
        }
    });
    task
}

impl Replica<'_> {
    /// Waits until it is ready.
    pub async fn start(self) -> Gateway {
        let (health, metrics, scratch) = (free_port(), free_port(), Scratch::default());
        let mut command =
            self.network.map_or_else(|| Command::new(built("paddock")), |it| it.command(built("paddock")));
        command.env_clear().env("KUBECONFIG", self.kubeconfig).envs(self.variables.iter().copied());
        command.arg("gateway").args(self.flags).arg(format!("--health-probe-bind-address=127.0.0.1:{health}"));
        command.arg(format!("--metrics-bind-address=127.0.0.1:{metrics}"));
        let process = Process::spawn(&mut command, &scratch.path("log"));
        let mut gateway = Gateway { process, network: self.network.cloned(), health, metrics, _scratch: scratch };
        eventually("the gateway to be ready", async || {
            assert!(gateway.process.exit_status().is_none(), "the gateway ended");
            gateway.is_ready().await.then_some(()).ok_or_else(String::new)
        })
        .await;
        gateway
    }
}

impl Gateway {
    pub async fn is_ready(&self) -> bool {
        self.fetch(self.health, "/readyz").await.is_ok_and(|reply| reply.contains(" 200 "))
    }

    pub async fn metrics(&self) -> String {
        self.fetch(self.metrics, "/metrics").await.unwrap()
    }

    /// The lines of its connection log.
    pub fn connections(&self) -> Vec<Value> {
        let log = self.process.log();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["message"] == "connection").collect()
    }

    /// Waits for a line that has all the fields of `expected`.
    pub async fn logged(&self, expected: Value) -> Value {
        let fits = |line: &Value| expected.as_object().unwrap().iter().all(|(field, value)| line[field] == *value);
        eventually(&format!("the log line {expected}"), async || {
            self.connections().into_iter().find(fits).ok_or_else(String::new)
        })
        .await
    }

    async fn fetch(&self, port: u16, path: &str) -> std::io::Result<String> {
        let mut stream = match &self.network {
            Some(network) => network.connect(LOOPBACK, (LOOPBACK, port)).await?,
            None => TcpStream::connect((LOOPBACK, port)).await?,
        };
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.map(|_| reply)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the gateway's log ---\n{}", self.process.log_tail());
        }
    }
}
