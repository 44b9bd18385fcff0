//! A TCP connection that can pass from hyper to the relay and back, with the bytes that were read ahead.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Byte counts, from the agent's point of view.
#[derive(Default)]
pub struct Traffic {
    pub sent: AtomicU64,
    pub received: AtomicU64,
}

pub struct Wire {
    pub stream: TcpStream,
    /// Read from `stream`, and not yet passed on.
    pub early: Vec<u8>,
    /// On a connection to a server, where to count what hyper reads and writes.
    pub traffic: Option<Arc<Traffic>>,
}

pub fn count(counter: &AtomicU64, bytes: usize) {
    counter.fetch_add(bytes as u64, Relaxed);
}

impl Traffic {
    pub fn totals(&self) -> (u64, u64) {
        (self.sent.load(Relaxed), self.received.load(Relaxed))
    }
}

impl From<TcpStream> for Wire {
    fn from(stream: TcpStream) -> Self {
        Self { stream, early: Vec::new(), traffic: None }
    }
}

impl Wire {
    /// Takes the connection back from hyper.
    pub async fn after_upgrade(upgrade: OnUpgrade) -> Option<Self> {
        let parts = upgrade.await.ok()?.downcast::<TokioIo<Self>>().ok()?;
        let wire = parts.io.into_inner();
        Some(Self { stream: wire.stream, early: [&parts.read_buf[..], &wire.early].concat(), traffic: None })
    }

    fn count_sent(&self, written: io::Result<usize>) -> Poll<io::Result<usize>> {
        if let (Ok(bytes), Some(traffic)) = (&written, &self.traffic) {
            count(&traffic.sent, *bytes);
        }
        Poll::Ready(written)
    }
}

impl AsyncRead for Wire {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        if self.early.is_empty() {
            ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        } else {
            let fitting = buffer.remaining().min(self.early.len());
            buffer.put_slice(self.early.drain(..fitting).as_slice());
        }
        self.traffic.iter().for_each(|traffic| count(&traffic.received, buffer.filled().len() - before));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write(context, bytes));
        self.count_sent(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, parts));
        self.count_sent(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
