//! A DNS server on loopback whose answers a test sets.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};

use tokio::net::UdpSocket;
use tokio::task::JoinSet;

const A: u16 = 1;
const CNAME: u16 = 5;
const AAAA: u16 = 28;
const TTL_SECONDS: u32 = 1;

#[derive(Clone)]
pub enum Answer {
    /// Separated by spaces.
    Addresses(&'static str),
    /// Like `Addresses`, good for an hour.
    Lasting(&'static str),
    Alias(&'static str),
    NoSuchName,
    Silence,
}

#[derive(Default)]
struct Zone {
    answers: HashMap<String, Answer>,
    lookups: HashMap<String, usize>,
}

pub struct DnsServer {
    pub address: SocketAddr,
    zone: Arc<Mutex<Zone>>,
    tasks: JoinSet<()>,
}

impl DnsServer {
    pub async fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let mut server = Self { address: socket.local_addr().unwrap(), zone: Arc::default(), tasks: JoinSet::new() };
        server.serve_on(socket);
        server
    }

    /// Gives the same answers on one more socket.
    pub fn serve_on(&mut self, socket: UdpSocket) {
        let zone = self.zone.clone();
        self.tasks.spawn(async move {
            let mut query = [0; 1500];
            while let Ok((length, client)) = socket.recv_from(&mut query).await {
                let reply = zone.lock().unwrap().reply(&query[..length]);
                if let Some(reply) = reply {
                    let _ = socket.send_to(&reply, client).await;
                }
            }
        });
    }

    /// Every name that any record was asked for.
    pub fn asked(&self) -> BTreeSet<String> {
        self.zone.lock().unwrap().lookups.keys().cloned().collect()
    }

    pub fn set(&self, name: &str, answer: Answer) {
        self.zone.lock().unwrap().answers.insert(name.to_owned(), answer);
    }

    /// How often the name's A record was asked for.
    pub fn lookups(&self, name: &str) -> usize {
        self.zone.lock().unwrap().lookups.get(name).copied().unwrap_or(0)
    }
}

impl Zone {
    fn reply(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let (mut labels, mut at) = (Vec::new(), 12);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_lowercase());
            at += length + 1;
        }
        let (mut name, kind) = (labels.join("."), u16::from_be_bytes([*query.get(at + 1)?, *query.get(at + 2)?]));
        *self.lookups.entry(name.clone()).or_default() += usize::from(kind == A);

        let mut records = Vec::new();
        let code = loop {
            let (addresses, ttl) = match self.answers.get(&name).unwrap_or(&Answer::NoSuchName) {
                Answer::Silence => return None,
                Answer::NoSuchName => break 3,
                Answer::Alias(other) => {
                    records.push(record(&name, CNAME, TTL_SECONDS, &encode(other)));
                    name = other.to_string();
                    continue;
                }
                Answer::Addresses(addresses) => (addresses, TTL_SECONDS),
                Answer::Lasting(addresses) => (addresses, 3600),
            };
            records.extend(addresses.split(' ').filter_map(|address| match (address.parse().unwrap(), kind) {
                (IpAddr::V4(address), A) => Some(record(&name, A, ttl, &address.octets())),
                (IpAddr::V6(address), AAAA) => Some(record(&name, AAAA, ttl, &address.octets())),
                _ => None,
            }));
            break 0;
        };
        let header = [query[0], query[1], 0x85, 0x80 | code, 0, 1, 0, records.len() as u8, 0, 0, 0, 0];
        Some([&header, query.get(12..at + 5)?, &records.concat()].concat())
    }
}

fn record(name: &str, kind: u16, ttl: u32, data: &[u8]) -> Vec<u8> {
    [&encode(name)[..], &kind.to_be_bytes(), &[0, 1], &ttl.to_be_bytes(), &(data.len() as u16).to_be_bytes(), data]
        .concat()
}

fn encode(name: &str) -> Vec<u8> {
    name.split('.').chain([""]).flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat()).collect()
}
