//! Reads the server name from a TLS ClientHello. A hello may span many segments and records, so it is reassembled
//! first.

use std::time::Duration;

use rustls::server::Acceptor;
use tokio::io::AsyncReadExt;

use super::refusal::Refusal;
use super::wire::Wire;
use crate::fence::Host;

/// Hellos with post-quantum keys have about 2 KiB.
pub const LARGEST_HELLO: usize = 16 << 10;
/// The first byte of a TLS handshake.
pub(super) const HANDSHAKE_RECORD: u8 = 0x16;
const USUAL_HELLO: usize = 2048;

#[derive(Default)]
pub struct HelloReader {
    acceptor: Acceptor,
    length: usize,
}

impl HelloReader {
    /// Takes the next bytes, and returns the name once the hello is complete. Bytes after the hello are ignored.
    pub fn read(&mut self, bytes: &[u8]) -> Result<Option<Host>, Refusal> {
        const MALFORMED: Refusal = Refusal::Malformed("it does not begin with a TLS ClientHello");
        let mut rest = &bytes[..bytes.len().min(LARGEST_HELLO - self.length)];
        self.length += rest.len();
        while !rest.is_empty() {
            self.acceptor.read_tls(&mut rest).ok().filter(|taken| *taken > 0).ok_or(MALFORMED)?;
            if let Some(accepted) = self.acceptor.accept().map_err(|_| MALFORMED)? {
                return accepted
                    .client_hello()
                    .server_name()
                    .and_then(Host::from_wire)
                    .map(Some)
                    .ok_or(Refusal::NoName);
            }
        }
        if self.length < LARGEST_HELLO {
            Ok(None)
        } else {
            Err(Refusal::Malformed("its TLS ClientHello is past the limit of 16 KiB"))
        }
    }
}

/// Reads the server name, and leaves exactly the bytes that were read in `client.early`. Returns `None` if the client
/// closes without sending anything, as a probe does.
pub(super) async fn server_name(client: &mut Wire, patience: Duration) -> Result<Option<Host>, Refusal> {
    let gather = async {
        let (mut reader, mut seen) = (HelloReader::default(), 0);
        loop {
            if let Some(host) = reader.read(&client.early[seen..])? {
                return Ok(Some(host));
            }
            seen = client.early.len();
            client.early.reserve(USUAL_HELLO);
            match client.stream.read_buf(&mut client.early).await {
                Ok(1..) => {}
                _ if seen == 0 => return Ok(None),
                _ => return Err(Refusal::Malformed("it closed in the middle of its TLS ClientHello")),
            }
        }
    };
    Box::pin(tokio::time::timeout(patience, gather)).await.unwrap_or(Err(Refusal::TooSlow))
}

#[cfg(test)]
mod tests {
    use testbed::gateway::{client_hello, in_records};

    use super::*;

    fn read_in_pieces(bytes: &[u8], mut size: impl FnMut() -> usize) -> Result<Option<Host>, Refusal> {
        let (mut reader, mut rest) = (HelloReader::default(), bytes);
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(size().min(rest.len()));
            match reader.read(piece) {
                Ok(None) => rest = later,
                outcome => return outcome,
            }
        }
        Ok(None)
    }

    #[test]
    fn a_hello_gives_its_name_however_it_is_cut_into_records_and_segments() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let hello = in_records(&client_hello("A.Example.com", random.usize(..6000)), random.usize(8..4000));
            let most = random.usize(1..3000);
            let name = read_in_pieces(&hello, || random.usize(1..=most));
            assert_eq!(name, Ok(Host::from_wire("a.example.com")), "seed {seed}");
            assert_eq!(read_in_pieces(&hello[..hello.len() - 1], || most), Ok(None), "seed {seed}");
        }
    }

    #[test]
    fn a_hello_without_a_name_or_past_the_limit_and_other_protocols_are_refused() {
        let read = |bytes: &[u8]| read_in_pieces(bytes, || 1460).unwrap_err().to_string();
        assert!(read(&client_hello("192.0.2.1", 0)).contains("names no host"));
        assert!(read(&client_hello("a.example.com", LARGEST_HELLO)).contains("past the limit"));
        assert!(read(b"GET / HTTP/1.1\r\nHost: a.example.com\r\n\r\n").contains("does not begin"));
    }
}
