//! A company's proxy, behind which every name leads to one server.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub struct CompanyProxy {
    heads: Arc<Mutex<Vec<String>>>,
    _task: JoinSet<()>,
}

impl CompanyProxy {
    /// `dial` gives a connection to the server's port, or `None` for the proxy to refuse.
    pub fn start<F>(listener: TcpListener, dial: impl Fn(u16) -> F + Clone + Send + 'static) -> Self
    where
        F: Future<Output = Option<TcpStream>> + Send,
    {
        let (heads, mut task) = (Arc::<Mutex<Vec<String>>>::default(), JoinSet::new());
        let seen = heads.clone();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                let (seen, dial) = (seen.clone(), dial.clone());
                connections.spawn(async move {
                    let mut head = String::new();
                    while !head.ends_with("\r\n\r\n") {
                        head.push(client.read_u8().await?.into());
                    }
                    seen.lock().unwrap().push(head.clone());
                    let tunnel =
                        head.strip_prefix("CONNECT ").and_then(|rest| rest.split([':', ' ']).nth(1)?.parse().ok());
                    let Some(mut server) = dial(tunnel.unwrap_or(80)).await else {
                        return client.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n").await;
                    };
                    match tunnel {
                        Some(_) => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
                        None => server.write_all(head.as_bytes()).await?,
                    }
                    copy_bidirectional(&mut client, &mut server).await.map(drop)
                });
            }
        });
        Self { heads, _task: task }
    }

    /// The head of the first request on each connection.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}
