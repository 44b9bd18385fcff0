//! Passes bytes both ways between two connections, unread.

use std::io;
use std::sync::atomic::AtomicU64;

use tokio::io::Interest;
use tokio::net::TcpStream;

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

/// A reset keeps either side from taking what it has got so far for all of it.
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

/// The end of `from` is passed on as a half-close, and the other direction goes on.
async fn pass_on(from: &TcpStream, early: Vec<u8>, to: &TcpStream, total: &AtomicU64) -> io::Result<()> {
    let mut rest = &early[..];
    while !rest.is_empty() {
        let written = to.async_io(Interest::WRITABLE, || Ok(rustix::io::write(to, rest)?)).await?;
        count(total, written);
        rest = &rest[written..];
    }
    drop(early);
    loop {
        from.readable().await?;
        let mut pipe = Pipe::take()?;
        let filled = from.try_io(Interest::READABLE, || pipe.fill(from));
        let has_ended = filled.is_ok() && pipe.is_empty();
        while !pipe.is_empty() {
            count(total, to.async_io(Interest::WRITABLE, || pipe.drain(to)).await?);
        }
        pipe.give_back();
        match filled {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ if has_ended => return Ok(rustix::net::shutdown(to, rustix::net::Shutdown::Write)?),
            _ => {}
        }
    }
}
