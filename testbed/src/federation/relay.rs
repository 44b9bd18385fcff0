//! A TCP relay in front of an API server, so that one test can lose a member that others go on using.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    Open,
    /// Connections are closed at once.
    Down,
    /// Connections are accepted and never answered.
    Silent,
}

pub struct Relay {
    /// `https://127.0.0.1:PORT`.
    pub server: String,
    line: watch::Sender<Line>,
    task: JoinHandle<()>,
}

impl Relay {
    pub async fn to(server: &str) -> Self {
        let target = server.trim_start_matches("https://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let server = format!("https://{}", listener.local_addr().unwrap());
        let (line, state) = watch::channel(Line::Open);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, target.clone(), state.clone()));
            }
        });
        Self { server, line, task }
    }

    /// Takes effect on open connections too.
    pub fn set(&self, line: Line) {
        self.line.send_replace(line);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn carry(mut client: TcpStream, target: String, mut line: watch::Receiver<Line>) {
    let Ok(mut server) = TcpStream::connect(target).await else { return };
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    tokio::select! {
        biased;
        _ = line.wait_for(|line| *line != Line::Open) => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    let _ = line.wait_for(|line| *line != Line::Silent).await;
}
