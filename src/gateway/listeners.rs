//! The sockets that the gateway listens on.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, UdpSocket};

use super::sockets::listen;
use crate::fence::Door;

pub struct Listeners {
    pub(super) tcp: Vec<(Door, TcpListener)>,
    pub(super) udp: Option<UdpSocket>,
}

impl Listeners {
    /// Each listener binds the first of its addresses that works. A listener without addresses is turned off.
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
