//! Sets of ports.

use std::fmt;

use serde::{Deserialize, Serialize};

const NO_PORT: &str = "no port";
const ANY_PORT: &str = "any port";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    Tcp,
    Udp,
    /// Normally occurs only in policies that paddock did not write.
    Sctp,
}

impl Protocol {
    pub(super) const ALL: [Self; 3] = [Self::Tcp, Self::Udp, Self::Sctp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tcp => "TCP",
            Self::Udp => "UDP",
            Self::Sctp => "SCTP",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name().eq_ignore_ascii_case(text))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Range {
    pub first: u16,
    pub last: u16,
    pub protocol: Protocol,
}

impl Range {
    pub(super) fn all(protocol: Protocol) -> Self {
        Self { first: 1, last: u16::MAX, protocol }
    }
}

/// Sorted and merged, so equal sets compare equal. Unlike a NetworkPolicy's list, an empty one holds no port.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Ports(Vec<Range>);

impl FromIterator<Range> for Ports {
    fn from_iter<I: IntoIterator<Item = Range>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| range.first <= range.last).collect();
        ranges.sort_by_key(|range| (range.protocol, range.first));
        // Only overlapping ranges are merged. Adjacent ones stay separate, since not every network plugin supports
        // `endPort`.
        ranges.dedup_by(|next, kept| {
            let overlaps = next.protocol == kept.protocol && next.first <= kept.last;
            if overlaps {
                kept.last = kept.last.max(next.last);
            }
            overlaps
        });
        ranges.sort();
        Self(ranges)
    }
}

impl Ports {
    pub fn all() -> Self {
        Protocol::ALL.into_iter().map(Range::all).collect()
    }

    pub fn one(port: u16, protocols: &[Protocol]) -> Self {
        protocols.iter().map(|&protocol| Range { first: port, last: port, protocol }).collect()
    }

    pub fn tcp_and_udp(port: u16) -> Self {
        Self::one(port, &[Protocol::Tcp, Protocol::Udp])
    }

    /// `443` is TCP and UDP; `443/tcp` and `8000-8100` work too.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (numbers, protocols) = match text.split_once('/') {
            None => (text, vec![Protocol::Tcp, Protocol::Udp]),
            Some((numbers, name)) => (numbers, vec![Protocol::parse(name).ok_or("write PORT, PORT/tcp or PORT/udp")?]),
        };
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        let port = |text: &str| text.parse().ok().filter(|port| *port > 0).ok_or("it is not a port from 1 to 65535");
        let (first, last) = (port(first)?, port(last)?);
        if first > last {
            return Err("write the lower port first".into());
        }
        Ok(protocols.into_iter().map(|protocol| Range { first, last, protocol }).collect())
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range> {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, port: u16, protocol: Protocol) -> bool {
        self.ranges().any(|range| range.protocol == protocol && (range.first..=range.last).contains(&port))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.ranges().chain(other.ranges()).collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let pairs = self.ranges().flat_map(|one| other.ranges().map(move |other| (one, other)));
        pairs
            .filter(|(one, other)| one.protocol == other.protocol)
            .map(|(one, other)| Range { first: one.first.max(other.first), last: one.last.min(other.last), ..one })
            .collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        let cut = |kept: Vec<Range>, hole: Range| {
            let pieces = |range: Range| match range.protocol == hole.protocol {
                false => [Some(range), None],
                true => [
                    hole.first.checked_sub(1).map(|last| Range { last: last.min(range.last), ..range }),
                    hole.last.checked_add(1).map(|first| Range { first: first.max(range.first), ..range }),
                ],
            };
            kept.into_iter().flat_map(pieces).flatten().filter(|range| range.first <= range.last).collect()
        };
        other.ranges().fold(self.0.clone(), cut).into_iter().collect()
    }
}

impl From<Ports> for String {
    fn from(ports: Ports) -> Self {
        ports.to_string()
    }
}

/// Reads what `Display` writes.
impl TryFrom<String> for Ports {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_str() {
            NO_PORT => Ok(Self::default()),
            ANY_PORT => Ok(Self::all()),
            list => list.split(',').try_fold(Self::default(), |all, entry| Ok(all.union(&Self::parse(entry)?))),
        }
    }
}

/// In the form that `parse` reads.
impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() || *self == Self::all() {
            return f.write_str(if self.is_empty() { NO_PORT } else { ANY_PORT });
        }
        let has = |range: Range, protocol| self.0.binary_search(&Range { protocol, ..range }).is_ok();
        let entries = self.ranges().filter_map(|range| {
            let Range { first, last, protocol } = range;
            let numbers = if first == last { first.to_string() } else { format!("{first}-{last}") };
            match (protocol, has(range, Protocol::Tcp) && has(range, Protocol::Udp)) {
                (Protocol::Tcp, true) => Some(numbers),
                (Protocol::Udp, true) => None,
                _ => Some(format!("{numbers}/{}", protocol.name().to_lowercase())),
            }
        });
        f.write_str(&entries.collect::<Vec<_>>().join(","))
    }
}
