//! A network namespace with no route out, in which a test can use any address and port. It needs no root.
//!
//! A helper runs inside and hands sockets over. A socket stays in the namespace that it was made in, so the test itself
//! plays every client and server there, and still reaches its control plane on the real loopback.

use std::ffi::OsStr;
use std::io::{IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::Mutex;

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socket_with,
};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};

use crate::{built, find_program, program};

pub struct Network {
    /// It ends when `channel` closes.
    helper: Child,
    channel: Mutex<UnixStream>,
}

/// The helper's side: one socket for each request on standard input.
pub fn lend_sockets() {
    let mut channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().expect("it has a standard input"));
    let mut request = [0; 2];
    while channel.read_exact(&mut request).is_ok() {
        let family = if request[0] == 4 { AddressFamily::INET } else { AddressFamily::INET6 };
        let kind = if request[1] == b't' { SocketType::STREAM } else { SocketType::DGRAM };
        let socket = socket_with(family, kind, SocketFlags::NONBLOCK, None).expect("a socket can be made");
        let (mut space, sockets) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [socket.as_fd()]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&sockets));
        sendmsg(&channel, &[IoSlice::new(&[0])], &mut control, SendFlags::empty()).expect("the test listens");
    }
}

impl Network {
    /// `None` where a user may not make namespaces, or `unshare`, `nsenter` or `ip` is missing.
    pub fn new() -> Option<Self> {
        find_program("nsenter").and(find_program("ip"))?;
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut unshare = Command::new(find_program("unshare")?);
        unshare
            .args(["--user", "--map-root-user", "--net", "--mount"])
            .arg(built("lend-sockets"))
            .stdin(OwnedFd::from(theirs));
        let network = Self { helper: unshare.spawn().ok()?, channel: Mutex::new(ours) };
        drop(unshare);
        // Only once the helper answers is it inside, and may be joined.
        network.try_socket(true, b't')?;
        network.ip("link set lo up");
        Some(network)
    }

    /// A program to run inside. It has its own mounts there, too.
    pub fn command(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program("nsenter"));
        command.args([
            "--user",
            "--net",
            "--mount",
            "--preserve-credentials",
            "--target",
            &self.helper.id().to_string(),
        ]);
        command.arg(name);
        command
    }

    pub fn ip(&self, arguments: &str) {
        let output = self.command(program("ip")).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "ip {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn add_address(&self, address: IpAddr) {
        self.ip(&format!("address replace {address} dev lo"));
    }

    /// Makes a program that picks no source address connect from `source`, as if it ran in a pod with that address.
    pub fn route_from(&self, source: IpAddr, destination: IpAddr) {
        self.ip(&format!("route replace local {destination} dev lo table local src {source}"));
    }

    fn try_socket(&self, is_v4: bool, kind: u8) -> Option<OwnedFd> {
        let mut channel = self.channel.lock().unwrap();
        channel.write_all(&[if is_v4 { 4 } else { 6 }, kind]).ok()?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&*channel, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC).ok()?;
        control
            .drain()
            .find_map(|message| if let RecvAncillaryMessage::ScmRights(mut all) = message { all.next() } else { None })
    }

    fn tcp_socket(&self, address: SocketAddr) -> TcpSocket {
        let socket =
            TcpSocket::from_std_stream(self.try_socket(address.is_ipv4(), b't').expect("the helper runs").into());
        socket.set_reuseaddr(true).and_then(|()| socket.set_nodelay(true)).unwrap();
        socket.bind(address).unwrap_or_else(|error| panic!("cannot bind {address}: {error}"));
        socket
    }

    pub fn listen(&self, address: impl Into<SocketAddr>) -> TcpListener {
        self.tcp_socket(address.into()).listen(1024).unwrap()
    }

    pub async fn connect(&self, source: IpAddr, destination: impl Into<SocketAddr>) -> std::io::Result<TcpStream> {
        self.tcp_socket((source, 0).into()).connect(destination.into()).await
    }

    pub fn udp(&self, address: impl Into<SocketAddr>) -> UdpSocket {
        let address = address.into();
        let socket = self.try_socket(address.is_ipv4(), b'u').expect("the helper runs");
        rustix::net::bind(&socket, &address).unwrap();
        UdpSocket::from_std(socket.into()).unwrap()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let _ = self.helper.kill();
        let _ = self.helper.wait();
    }
}
