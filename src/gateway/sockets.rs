//! The options of the gateway's TCP sockets. Small messages are sent without delay, and ACKs are sent along with data.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;

use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::fence::Door;

/// A build that restores its packages opens many connections at once.
const BACKLOG: u32 = 4096;

/// Accepted connections inherit its options.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = new_socket(address)?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(BACKLOG)?;
    acknowledge_with_next_message(&listener);
    Ok(listener)
}

pub async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = new_socket(address)?;
    // On other ports the server may speak first, and delaying the handshake's last ACK would keep it waiting.
    if Door::passes_unaided(address.port()) {
        acknowledge_with_next_message(&socket);
    }
    socket.connect(address).await
}

fn new_socket(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// Linux otherwise acknowledges each of a connection's first packets with a packet of its own.
#[cfg(target_os = "linux")]
fn acknowledge_with_next_message(socket: impl AsFd) {
    // If the kernel refuses the option, connections are only slower.
    let _ = rustix::net::sockopt::set_tcp_quickack(socket, false);
}

#[cfg(not(target_os = "linux"))]
fn acknowledge_with_next_message(_: impl AsFd) {}
