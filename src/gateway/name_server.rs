//! The agents' name server. UDP and TCP share one function, and each message is checked separately.
//!
//! A query is never forwarded as it arrived. If the rules allow a lookup, a new query is built from its name and type,
//! so no other part of it can leak data.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hickory_resolver::proto::op::{Edns, Message, MessageType, Metadata, OpCode, Query, ResponseCode};
use hickory_resolver::proto::rr::{DNSClass, Name, RData, Record, RecordType};
use k8s_openapi::jiff::Timestamp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

use super::directory::{Access, Caller};
use super::recorder::Attempt;
use super::shared::Shared;
use super::visit::Visit;
use crate::fence::{Door, Host, Lookup, QueryName};

/// Short, since the answer for a name changes with the target's rules.
const TTL_SECONDS: u32 = 5;
/// The largest size that crosses any network without fragmentation. No legitimate query is longer.
const LARGEST_DATAGRAM: u16 = 1232;

type Records = Result<Vec<Record>, ResponseCode>;

/// Runs until cancelled.
pub(super) async fn serve_udp(shared: Arc<Shared>, socket: UdpSocket) {
    let (socket, mut buffer) = (Arc::new(socket), [0; LARGEST_DATAGRAM as usize]);
    loop {
        let Ok((length, peer)) = socket.recv_from(&mut buffer).await else { continue };
        let Some(request) = read_query(&buffer[..length]) else { continue };
        tokio::spawn(answer_datagram(shared.clone(), socket.clone(), request, peer));
    }
}

async fn answer_datagram(shared: Arc<Shared>, socket: Arc<UdpSocket>, request: Message, peer: SocketAddr) {
    let mut caller = shared.directory.find(peer.ip());
    if caller.is_none()
        && let Ok(_waiting) = shared.strangers.try_acquire()
    {
        caller = shared.directory.wait_for(peer.ip()).await;
    }
    let response = respond(&shared, caller.as_ref(), peer.ip(), &request).await;
    let room = usize::from(request.max_payload().min(LARGEST_DATAGRAM));
    let bytes =
        response.to_vec().ok().filter(|bytes| bytes.len() <= room).or_else(|| response.truncate().to_vec().ok());
    // A client that gets no reply asks again.
    let _ = socket.send_to(&bytes.unwrap_or_default(), peer).await;
}

pub(super) async fn serve_tcp(visit: &Visit, mut stream: TcpStream, source: IpAddr) {
    let mut answer_next = async || {
        let length = stream.read_u16().await.ok().filter(|length| *length <= LARGEST_DATAGRAM)?;
        let mut bytes = vec![0; length.into()];
        stream.read_exact(&mut bytes).await.ok()?;
        let caller = visit.admission().ok().map(|(caller, _)| caller);
        let response = respond(&visit.shared, caller, source, &read_query(&bytes)?).await.to_vec().ok()?;
        let length = u16::try_from(response.len()).ok()?.to_be_bytes();
        stream.write_all(&[&length[..], &response].concat()).await.ok()?;
        caller.filter(|_| !*visit.shared.is_draining.borrow()).map(drop)
    };
    while let Ok(Some(())) = tokio::time::timeout(visit.shared.settings.limits.hello_timeout, answer_next()).await {}
}

pub fn read_query(bytes: &[u8]) -> Option<Message> {
    Message::from_vec(bytes).ok().filter(|message| message.metadata.message_type == MessageType::Query)
}

async fn respond(shared: &Shared, caller: Option<&Arc<Caller>>, source: IpAddr, request: &Message) -> Message {
    let (how, records) = match (caller.and_then(|caller| Some((caller, caller.access()?))), &request.queries[..]) {
        (None, _) => ("refused", Err(ResponseCode::Refused)),
        (Some((caller, access)), [query])
            if request.metadata.op_code == OpCode::Query && query.query_class == DNSClass::IN =>
        {
            Question { shared, caller, access, source, query }.answer().await
        }
        (Some(_), [_]) => ("refused", Err(ResponseCode::NotImp)),
        (Some(_), _) => ("refused", Err(ResponseCode::FormErr)),
    };
    shared.recorder.answered(how);
    let mut response = Message::response(request.metadata.id, request.metadata.op_code);
    response.metadata = Metadata::response_from_request(&request.metadata);
    // Some resolvers take an empty answer without this flag for a referral.
    response.metadata.recursion_available = true;
    response.add_queries(request.queries.first().cloned());
    response.edns = request.edns.as_ref().map(|_| Edns::new().set_max_payload(LARGEST_DATAGRAM).clone());
    match records {
        Ok(records) => response.answers = records,
        Err(code) => response.metadata.response_code = code,
    }
    response
}

/// The longest suffix of `name` that is a valid host name, and whether that is the whole name. A label may contain any
/// byte, even a dot, so the name is never parsed as text.
pub fn host_at_end(name: &Name) -> (Option<Host>, bool) {
    let is_plain = |label: &&[u8]| label.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
    let mut labels: Vec<_> = name.iter().rev().take_while(is_plain).collect();
    labels.reverse();
    let host = std::str::from_utf8(&labels.join(&b'.')).ok().and_then(Host::from_wire);
    let is_whole = host.is_some() && labels.len() == name.iter().len();
    (host, is_whole)
}

struct Question<'a> {
    shared: &'a Shared,
    caller: &'a Arc<Caller>,
    access: Arc<Access>,
    source: IpAddr,
    query: &'a Query,
}

impl Question<'_> {
    /// Returns the answer, and the label value under which the metrics count it.
    async fn answer(&self) -> (&'static str, Records) {
        let (host, is_whole) = host_at_end(&self.query.name);
        let name = host.as_ref().filter(|_| is_whole).map_or(QueryName::Below(host.as_ref()), QueryName::Host);
        match (self.access.allowed.look_up(name, &self.caller.search_domains), &host) {
            (Lookup::Direct(addresses), _) => ("direct", Ok(self.address_records(addresses.iter().copied()))),
            (Lookup::Forward, _) => ("forwarded", Box::pin(self.forward(self.query.query_type)).await),
            (Lookup::ForwardIfOpen, Some(host)) => Box::pin(self.forward_if_open(host)).await,
            (Lookup::Gateway, Some(host)) => self.gateway(host),
            _ => ("no-such-name", Err(ResponseCode::NXDomain)),
        }
    }

    async fn forward(&self, kind: RecordType) -> Records {
        let _slot = self.caller.target.lookups.try_acquire().map_err(|_| ResponseCode::ServFail)?;
        self.shared.resolver.dns.records(&self.query.name, kind).await
    }

    /// Both families are looked up, so that the agent gets either real addresses or the gateway's, and never a mix.
    async fn forward_if_open(&self, host: &Host) -> (&'static str, Records) {
        let (v4, v6) = tokio::join!(self.forward(RecordType::A), self.forward(RecordType::AAAA));
        let found = [&v4, &v6].into_iter().flatten().flatten().filter_map(|record| record.data.ip_addr());
        let open: Vec<_> = found.filter(|address| self.access.allowed.opens_directly(*address)).collect();
        let is_internal = self.access.allowed.names.rules().is_some_and(|names| names.lookups.hold(host));
        match v4 {
            _ if !open.is_empty() => ("forwarded", Ok(self.address_records(open))),
            // Behind the company's proxy, an external name may not resolve here and still be reachable.
            Err(code) if is_internal => ("forwarded", Err(code)),
            _ => self.gateway(host),
        }
    }

    fn gateway(&self, host: &Host) -> (&'static str, Records) {
        let records = self.address_records(self.shared.settings.advertised.iter().copied());
        if !records.is_empty() && self.access.allowed.names.rules().is_some_and(|names| !names.holds(host)) {
            self.shared.recorder.looked_up_unlisted(&Attempt {
                began: Timestamp::now(),
                door: Door::Dns,
                source: self.source,
                caller: Some((self.caller.clone(), self.access.clone())),
                name: Some(host.clone()),
                port: 0,
            });
        }
        ("gateway", Ok(records))
    }

    /// A query for any other record type gets an empty answer. That prevents tunnelling through TXT records, and
    /// withholds the keys for Encrypted Client Hello.
    fn address_records(&self, addresses: impl IntoIterator<Item = IpAddr>) -> Vec<Record> {
        let asked = addresses.into_iter().map(RData::from).filter(|data| data.record_type() == self.query.query_type);
        asked.map(|data| Record::from_rdata(self.query.name.clone(), TTL_SECONDS, data)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_with_a_dot_in_it_does_not_put_a_name_into_a_zone() {
        let read = |labels: &[&str]| {
            let (host, is_whole) = host_at_end(&Name::from_labels(labels.iter().map(|it| it.as_bytes())).unwrap());
            (host.map(|host| host.to_string()).unwrap_or_default(), is_whole)
        };
        assert_eq!(read(&["Db", "Corp", "test"]), ("db.corp.test".into(), true));
        assert_eq!(read(&["_ldap", "_tcp", "corp", "test"]), ("corp.test".into(), false));
        assert_eq!(read(&["secret.corp", "test"]), ("test".into(), false));
        assert_eq!(read(&[]), (String::new(), false));
    }
}
