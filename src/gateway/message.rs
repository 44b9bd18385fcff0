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
    /// A reset comes after the bytes that arrived before it, which may say why.
    pub source: io::Result<Source>,
}

/// `is_closing` says that the end of `from` has arrived, behind whatever is still unread.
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
            // A reset must not pass for the end, and only a further read tells them apart.
            let (left, _) = rustix::net::recv(from, &mut [0; 1], RecvFlags::PEEK)?;
            Ok(if left == 0 { Source::Ended } else { Source::HasMore })
        } else {
            // A short read has emptied the socket. Saying so saves the read that would find that out.
            Err(io::ErrorKind::WouldBlock.into())
        }
    });
    (message, unless_blocked(outcome).map(|source| source.unwrap_or(Source::Drained)))
}

fn unless_blocked<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == io::ErrorKind::WouldBlock { Ok(None) } else { Err(error) })
}
