//! The gateway's sockets.

use std::io;
use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpSocket, UdpSocket};

use crate::fence::Door;

/// A build that restores its packages opens many connections at once.
const BACKLOG: u32 = 4096;

pub struct Listeners {
    pub(super) tcp: Vec<(Door, TcpListener)>,
    pub(super) udp: Option<UdpSocket>,
}

impl Listeners {
    /// Each door gets the first of its addresses that can be bound. One with none stays shut.
    pub async fn bind(addresses: impl Fn(Door) -> Vec<SocketAddr>) -> Result<Self> {
        let mut listeners = Self { tcp: Vec::new(), udp: None };
        for door in Door::ALL {
            let addresses = addresses(door);
            let Some(shown) = addresses.last() else { continue };
            let cure = || {
                format!(
                    "cannot listen on {shown}; give --{}-bind-address another address, or 0 to turn it off",
                    door.name()
                )
            };
            let listener =
                addresses.iter().find_map(|address| listen(*address).ok()).map_or_else(|| listen(*shown), Ok);
            let listener = listener.with_context(cure)?;
            if door == Door::Dns {
                listeners.udp = Some(UdpSocket::bind(listener.local_addr()?).await.with_context(cure)?);
            }
            listeners.tcp.push((door, listener));
        }
        Ok(listeners)
    }
}

/// Accepted connections inherit its options.
fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
