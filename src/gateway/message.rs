//! Copies a short message from one socket to another. For a handshake or a request, that takes fewer and cheaper
//! system calls than a pipe does.

use std::io;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;

use rustix::net::{RecvFlags, SendFlags};
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::wire::count;

const LONGEST: usize = 8 << 10;

/// Holds the last bytes back, so that they and the close travel in one packet.
#[cfg(target_os = "linux")]
const BEFORE_CLOSE: SendFlags = SendFlags::MORE;
#[cfg(not(target_os = "linux"))]
const BEFORE_CLOSE: SendFlags = SendFlags::empty();

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Drained,
    HasMore,
    Ended,
}

pub struct Copied {
    /// What the receiver had no room for.
    pub unsent: Vec<u8>,
    /// The state of the source. A reset is reported only after the bytes that preceded it, which may explain it.
    pub source: io::Result<Source>,
}

/// `is_closing` means that `from` has received its end of stream, though bytes before it may still be unread.
pub fn copy(from: &TcpStream, is_closing: bool, to: &TcpStream, total: &AtomicU64) -> io::Result<Copied> {
    let mut buffer = [MaybeUninit::uninit(); LONGEST];
    let (message, source) = read(from, is_closing, &mut buffer);
    let flags = if matches!(source, Ok(Source::Ended)) { BEFORE_CLOSE } else { SendFlags::empty() };
    let send = || Ok(rustix::net::send(to, message, flags)?);
    let sent = if message.is_empty() { 0 } else { unless_blocked(to.try_io(Interest::WRITABLE, send))?.unwrap_or(0) };
    count(total, sent);
    Ok(Copied { unsent: message[sent..].to_vec(), source })
}

fn read<'a>(from: &TcpStream, is_closing: bool, buffer: &'a mut [MaybeUninit<u8>]) -> (&'a [u8], io::Result<Source>) {
    let mut message: &[u8] = &[];
    let outcome = from.try_io(Interest::READABLE, || {
        let (filled, spare) = rustix::io::read(from, buffer)?;
        message = filled;
        if message.is_empty() {
            Ok(Source::Ended)
        } else if spare.is_empty() {
            Ok(Source::HasMore)
        } else if is_closing {
            // A reset must not be mistaken for a clean close, and only another read tells them apart.
            let (left, _) = rustix::net::recv(from, &mut [0; 1], RecvFlags::PEEK)?;
            Ok(if left == 0 { Source::Ended } else { Source::HasMore })
        } else {
            // A short read means that the socket is empty. Returning WouldBlock saves the read that would discover
            // that.
            Err(io::ErrorKind::WouldBlock.into())
        }
    });
    (message, unless_blocked(outcome).map(|source| source.unwrap_or(Source::Drained)))
}

fn unless_blocked<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(None) } else { Err(error) })
}
