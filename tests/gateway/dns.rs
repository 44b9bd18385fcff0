//! The gateway as the agents' name server.

use std::net::IpAddr;

use hickory_resolver::proto::op::{Message, Query};
use hickory_resolver::proto::rr::{Name, RecordType};
use serde_json::json;
use testbed::dns::Answer;
use tokio::net::TcpStream;

use super::{AGENT, GATEWAY, Lab, UPSTREAM_DNS, address, read};
use crate::cdtarget::POLICY;

pub fn query(name: &str, kind: RecordType) -> Vec<u8> {
    let mut message = Message::query();
    message.add_query(Query::query(Name::from_ascii(format!("{name}.")).unwrap(), kind));
    message.to_vec().unwrap()
}

pub fn framed(message: &[u8]) -> Vec<u8> {
    [&u16::try_from(message.len()).unwrap().to_be_bytes(), message].concat()
}

/// The records of an answer, or else its code.
fn summary(bytes: &[u8]) -> String {
    let response = Message::from_vec(bytes).unwrap();
    let records: Vec<_> = response.answers.iter().map(|record| record.data.to_string()).collect();
    match response.metadata.truncation {
        true => "truncated".into(),
        false if records.is_empty() => format!("{:?}", response.metadata.response_code),
        false => records.join(" "),
    }
}

pub async fn read_answer(stream: &mut TcpStream) -> String {
    let length = u16::from_be_bytes(read(stream, 2).await.try_into().unwrap());
    summary(&read(stream, length.into()).await)
}

impl Lab {
    pub async fn ask_over_udp(&self, source: IpAddr, query: &[u8]) -> String {
        let (socket, mut reply) = (self.network.udp((source, 0)), [0; 4096]);
        socket.send_to(query, (GATEWAY, 53)).await.unwrap();
        let length = tokio::time::timeout(testbed::PATIENCE, socket.recv(&mut reply)).await.unwrap().unwrap();
        summary(&reply[..length])
    }

    /// The answer, which must be the same over UDP and TCP.
    pub async fn ask(&self, source: IpAddr, name: &str, kind: RecordType) -> String {
        let query = query(name, kind);
        let over_tcp = async { read_answer(&mut self.send(source, 53, framed(&query)).await).await };
        let (over_udp, over_tcp) = tokio::join!(self.ask_over_udp(source, &query), over_tcp);
        assert_eq!(over_udp, over_tcp, "{name} {kind}");
        over_udp
    }
}

#[tokio::test]
async fn no_query_for_an_unlisted_name_reaches_the_upstream_server_over_udp_or_tcp() {
    let keys = json!({"internalZones": "corp.example.net", "allowedHosts": "*.example.com *.corp.example.net", "platformEgress": "db.example.org:5432"});
    let spec = json!({"hosts": ["*.cdn.example.com", "*.apps.corp.example.net"], "ip": ["10.20.0.7"]});
    let Some(lab) = Lab::new(keys, spec).await else { return };
    let upstream_over_tcp = lab.network.listen((UPSTREAM_DNS, 53));
    let many: Vec<_> = (1..=31).map(|last| format!("10.30.0.{last}")).collect();
    for (name, addresses) in [
        ("db.example.org", "10.20.0.5"),
        ("api.team.svc.cluster.local", "10.96.7.7"),
        ("wiki.corp.example.net", "10.20.0.6"),
        ("listed.apps.corp.example.net", "10.20.0.7"),
        ("shop.apps.corp.example.net", "10.20.0.8"),
        ("many.corp.example.net", many.join(" ").leak()),
        ("dev.azure.com", "150.171.73.16"),
        ("download.agent.dev.azure.com", "203.0.113.99"),
    ] {
        lab.dns.set(name, Answer::Lasting(addresses));
    }
    lab.team.wait(POLICY, "shop-pool", |policy| policy["spec"].to_string().contains("10.20.0.5")).await;
    let _gateway = lab.gateway(&[]).await;
    let (ours, before) = (GATEWAY.to_string(), lab.dns.asked());

    for (name, kind, expected) in [
        ("secret.example.org", RecordType::A, ours.as_str()),
        ("secret.example.org", RecordType::AAAA, "NoError"),
        ("secret.example.org", RecordType::TXT, "NoError"),
        ("secret.example.org", RecordType::HTTPS, "NoError"),
        ("_secret._tcp.example.org", RecordType::SRV, "NXDomain"),
        ("secret.notcorp.example.net", RecordType::A, &ours),
        ("secret\\.corp.example.net", RecordType::A, "NXDomain"),
        ("7.7.7.7.in-addr.arpa", RecordType::PTR, "NoError"),
        ("secret", RecordType::A, "NXDomain"),
        ("Files.CDN.example.com", RecordType::A, &ours),
        ("files.cdn.example.com", RecordType::TXT, "NoError"),
        ("db.example.org", RecordType::A, "10.20.0.5"),
    ] {
        assert_eq!(lab.ask(AGENT, name, kind).await, expected, "{name} {kind}");
    }
    let stranger = address(10, 244, 0, 99);
    lab.network.add_address(stranger);
    assert_eq!(lab.ask(stranger, "wiki.corp.example.net", RecordType::A).await, "Refused");
    assert_eq!(lab.dns.asked(), before);
    assert!(futures::FutureExt::now_or_never(upstream_over_tcp.accept()).is_none());

    for (name, expected) in [
        ("api.team.svc.cluster.local", "10.96.7.7"),
        ("absent.svc.cluster.local", "NXDomain"),
        ("wiki.corp.example.net", "10.20.0.6"),
        // A name in a zone gets its own address if that is open, and otherwise goes through the gateway if it is listed.
        ("listed.apps.corp.example.net", "10.20.0.7"),
        ("shop.apps.corp.example.net", &ours),
        ("dev.azure.com", "150.171.73.16"),
        ("download.agent.dev.azure.com", &ours),
    ] {
        assert_eq!(lab.ask(AGENT, name, RecordType::A).await, expected, "{name}");
        assert!(lab.dns.asked().contains(name), "{name}");
    }
    let large = query("many.corp.example.net", RecordType::A);
    assert_eq!(lab.ask_over_udp(AGENT, &large).await, "truncated");
    assert_eq!(read_answer(&mut lab.send(AGENT, 53, framed(&large)).await).await, many.join(" "));
}
