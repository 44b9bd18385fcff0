//! Relays bytes in both directions between two connections, without inspecting them.

use std::io;
use std::sync::atomic::AtomicU64;

use tokio::io::Interest;
use tokio::net::TcpStream;

use super::message::{self, Copied, Source};
use super::passage::{Ending, Passage};
use super::pipe::Pipe;
use super::wire::{Wire, count};

/// Returns once both sides have closed, or the passage has ended.
pub async fn relay(passage: &Passage, client: Wire, server: Wire) {
    let (Wire { stream: client, early: from_client, .. }, Wire { stream: server, early: from_server, .. }) =
        (client, server);
    let mut cut_short = ResetOnDrop(Some([&client, &server]));
    let both_ways = async {
        let up = pump(&client, from_client, &server, &passage.traffic.sent);
        tokio::try_join!(up, pump(&server, from_server, &client, &passage.traffic.received)).map(drop)
    };
    let ending = passage.supervise(both_ways).await;
    passage.note(ending);
    if ending == Ending::Closed {
        cut_short.0 = None;
    }
}

/// Resets both connections, so that neither side mistakes a truncated stream for a complete one.
struct ResetOnDrop<'a>(Option<[&'a TcpStream; 2]>);

impl Drop for ResetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.iter().flatten().for_each(|stream| drop(stream.set_zero_linger()));
    }
}

/// A side that has sent all it had may close while its last bytes are still on their way through the gateway. What the
/// other side sends meanwhile, such as HTTP/2's acknowledgements, is dropped, and must not cut those bytes off.
async fn pump(from: &TcpStream, early: Vec<u8>, to: &TcpStream, total: &AtomicU64) -> io::Result<()> {
    match pass_on(from, early, to, total).await {
        Err(error) if [io::ErrorKind::BrokenPipe, io::ErrorKind::NotConnected].contains(&error.kind()) => {
            discard(from).await
        }
        outcome => outcome,
    }
}

async fn discard(from: &TcpStream) -> io::Result<()> {
    const MOST: usize = 1 << 20;
    let mut left = MOST;
    while let length @ 1.. = from.async_io(Interest::READABLE, || Ok(rustix::io::read(from, &mut [0; 4096])?)).await? {
        left = left.checked_sub(length).ok_or(io::ErrorKind::BrokenPipe)?;
    }
    Ok(())
}

/// When `from` ends, `to` is half-closed, and the other direction continues.
async fn pass_on(from: &TcpStream, early: Vec<u8>, to: &TcpStream, total: &AtomicU64) -> io::Result<()> {
    write_all(to, early, total).await?;
    loop {
        let is_closing = from.ready(Interest::READABLE).await?.is_read_closed();
        let Copied { unsent, source } = message::copy(from, is_closing, to, total)?;
        write_all(to, unsent, total).await?;
        let source = match source? {
            Source::HasMore => splice_all(from, to, total).await?,
            other => other,
        };
        if source == Source::Ended {
            return Ok(rustix::net::shutdown(to, rustix::net::Shutdown::Write)?);
        }
    }
}

async fn write_all(to: &TcpStream, bytes: Vec<u8>, total: &AtomicU64) -> io::Result<()> {
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let written = to.async_io(Interest::WRITABLE, || Ok(rustix::io::write(to, rest)?)).await?;
        count(total, written);
        rest = &rest[written..];
    }
    Ok(())
}

/// Passes on all that has arrived, without copying it.
async fn splice_all(from: &TcpStream, to: &TcpStream, total: &AtomicU64) -> io::Result<Source> {
    let mut pipe = Pipe::take()?;
    let source = loop {
        match from.try_io(Interest::READABLE, || pipe.fill(from)) {
            Ok(()) if pipe.is_empty() => break Source::Ended,
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break Source::Drained,
            Err(error) => return Err(error),
        }
        while !pipe.is_empty() {
            count(total, to.async_io(Interest::WRITABLE, || pipe.drain(to)).await?);
        }
    };
    pipe.give_back();
    Ok(source)
}
