//! The clients and the server of the gateway's benchmark. They run inside its network namespace.
//!
//! A client sends a real TLS hello, gets a reply, says how many bytes it wants, and gets those. Nothing is encrypted, so
//! that what is measured is the proxy between them.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::{Parser, Subcommand};
use futures::future::{join_all, try_join_all};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

const CHUNK: usize = 256 << 10;
static ZEROS: [u8; CHUNK] = [0; CHUNK];
/// About the size of a server's half of a handshake.
const GREETING: usize = 3000;

#[derive(Parser)]
struct Arguments {
    /// Where to listen or connect
    address: SocketAddr,
    /// The name in the hello
    #[arg(long, default_value = "localhost")]
    name: String,
    /// Ask a proxy at that address for the name first, with CONNECT
    #[arg(long)]
    connect: bool,
    #[command(subcommand)]
    work: Work,
}

#[derive(Subcommand)]
enum Work {
    Serve,
    /// Each client fetches this many bytes on a new connection, again and again, until SIGTERM or for these seconds
    Fetch {
        clients: usize,
        bytes: u64,
        seconds: u64,
    },
    /// Open connections and leave them idle, until killed
    Hold {
        count: usize,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let arguments = Arguments::parse();
    let client = Client { hello: testbed::gateway::client_hello(&arguments.name, 250), arguments: &arguments };
    match arguments.work {
        Work::Serve => serve(arguments.address).await,
        Work::Fetch { clients, bytes, seconds } => {
            client.keep_fetching(clients, bytes, Duration::from_secs(seconds)).await
        }
        Work::Hold { count } => {
            let mut held = Vec::new();
            while held.len() < count {
                held.extend(try_join_all((0..50.min(count - held.len())).map(|_| client.open())).await?);
            }
            println!("holding");
            std::future::pending().await
        }
    }
}

async fn serve(address: SocketAddr) -> io::Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    let listener: TcpListener = socket.listen(4096)?;
    loop {
        let (mut stream, _) = listener.accept().await?;
        tokio::spawn(async move {
            let (mut hello, mut length) = ([0; 1024], 0);
            while length < 5 || length < 5 + usize::from(u16::from_be_bytes([hello[3], hello[4]])) {
                length += Some(stream.read(&mut hello[length..]).await?)
                    .filter(|read| *read > 0)
                    .ok_or(io::ErrorKind::UnexpectedEof)?;
            }
            stream.write_all(&ZEROS[..GREETING]).await?;
            let mut left = stream.read_u64().await? as usize;
            while left > 0 {
                left -= stream.write(&ZEROS[..left.min(CHUNK)]).await?;
            }
            io::Result::Ok(())
        });
    }
}

struct Client<'a> {
    arguments: &'a Arguments,
    hello: Vec<u8>,
}

impl Client<'_> {
    async fn open(&self) -> io::Result<TcpStream> {
        let (mut stream, mut greeting) = (TcpStream::connect(self.arguments.address).await?, [0; GREETING]);
        stream.set_nodelay(true)?;
        if self.arguments.connect {
            stream
                .write_all(format!("CONNECT {0}:443 HTTP/1.1\r\nHost: {0}:443\r\n\r\n", self.arguments.name).as_bytes())
                .await?;
            let length = stream.read(&mut greeting).await?;
            if !greeting[..length].starts_with(b"HTTP/1.1 200") {
                return Err(io::Error::other(String::from_utf8_lossy(&greeting[..length.min(80)])));
            }
        }
        stream.write_all(&self.hello).await?;
        stream.read_exact(&mut greeting).await?;
        Ok(stream)
    }

    async fn fetch(&self, bytes: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (mut stream, mut received) = (self.open().await?, 0);
        stream.write_u64(bytes).await?;
        while let length @ 1.. = stream.read(buffer).await? {
            received += length as u64;
        }
        if received == bytes { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// Prints how many fetches completed, how many failed, and how long that took.
    async fn keep_fetching(&self, clients: usize, bytes: u64, longest: Duration) -> io::Result<()> {
        let (started, whole, failed) = (Instant::now(), AtomicU64::new(0), AtomicU64::new(0));
        let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        let stopping = tokio::spawn(async move { tokio::time::timeout(longest, terminate.recv()).await });
        let client = async |_| {
            let mut buffer = vec![0; CHUNK];
            while !stopping.is_finished() {
                let outcome = self.fetch(bytes, &mut buffer).await;
                if outcome.is_ok() { &whole } else { &failed }.fetch_add(1, Relaxed);
            }
        };
        join_all((0..clients).map(client)).await;
        println!("{}", json!({"whole": whole, "failed": failed, "seconds": started.elapsed().as_secs_f64()}));
        Ok(())
    }
}
