//! Where someone wants to connect, as they would type it.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use crate::api::names::is_label;
use crate::fence::{self, Host, Ports, Protocol, ServiceName};
use crate::runtime::Key;

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Address(IpAddr),
    Name(Host),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub place: Place,
    pub port: Option<(u16, Protocol)>,
    /// If it was typed as a URL.
    pub scheme: Option<String>,
}

impl Destination {
    /// `HOST`, `HOST:PORT`, `HOST:PORT/udp`, `[IPV6]:PORT`, or a URL. The host may be a Service, written
    /// `NAMESPACE/NAME`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains("://") {
            let url = url::Url::parse(text).map_err(|error| error.to_string())?;
            let port = url.port_or_known_default().or((url.scheme() == "ssh").then_some(22));
            return Ok(Self {
                place: place(url.host_str().unwrap_or_default())?,
                port: port.map(|port| (port, Protocol::Tcp)),
                scheme: Some(url.scheme().to_owned()),
            });
        }
        let Some((host, port)) = text.rsplit_once(':').filter(|_| !matches!(place(text), Ok(Place::Address(_)))) else {
            return Ok(Self { place: place(text)?, port: None, scheme: None });
        };
        let (number, protocol) = port.split_once('/').unwrap_or((port, "tcp"));
        let port = number.parse().ok().filter(|port| *port > 0).zip(Protocol::parse(protocol));
        Ok(Self { place: place(host)?, port: Some(port.ok_or("write the port as 443 or 53/udp")?), scheme: None })
    }

    /// The URL that an HTTP client would be given. It is a guess unless the destination was typed as a URL.
    pub fn as_web_url(&self) -> Option<url::Url> {
        let (port, scheme) = match (self.port.unwrap_or((443, Protocol::Tcp)), self.scheme.as_deref()) {
            ((port, _), Some(scheme @ ("http" | "https"))) => (port, scheme),
            ((443, Protocol::Tcp), None) => (443, "https"),
            ((80, Protocol::Tcp), None) => (80, "http"),
            _ => return None,
        };
        let server = match &self.place {
            Place::Address(address) => SocketAddr::new(*address, port).to_string(),
            Place::Name(host) => format!("{host}:{port}"),
        };
        url::Url::parse(&format!("{scheme}://{server}")).ok()
    }

    /// With no port named, any will do.
    pub fn is_among(&self, ports: &Ports) -> bool {
        self.port.map_or(!ports.is_empty(), |(port, protocol)| ports.contains(port, protocol))
    }

    pub fn port_text(&self) -> Option<String> {
        self.port.map(|(port, protocol)| Ports::one(port, &[protocol]).to_string())
    }
}

fn place(text: &str) -> Result<Place, String> {
    if let Some((namespace, name)) = text.split_once('/').filter(|(first, second)| is_label(first) && is_label(second))
    {
        return Host::parse(&format!("{name}.{namespace}.svc")).map(Place::Name);
    }
    match text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        Ok(address) => Ok(Place::Address(address.to_canonical())),
        Err(_) => Host::parse(text)
            .ok()
            .filter(|host| !host.is_wildcard())
            .map(Place::Name)
            .ok_or_else(|| "write one address or host name".into()),
    }
}

impl Place {
    /// The Service that it names, if it does.
    pub fn service(&self) -> Option<Key> {
        let Self::Name(host) = self else { return None };
        ServiceName::split_dns_name(host.as_str()).map(|(namespace, name)| Key::new(namespace, name))
    }

    /// Whether an `entry` of `spec.ip` or `spec.hosts` covers this place.
    pub fn is_within(&self, entry: &str) -> bool {
        match self {
            Self::Address(address) => fence::parse_address(entry).is_ok_and(|net| net.contains(address)),
            Self::Name(host) => Host::parse(entry).is_ok_and(|entry| entry.covers(host)),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.place, self.port_text()) {
            (Place::Address(IpAddr::V6(address)), Some(port)) => write!(f, "[{address}]:{port}"),
            (place, Some(port)) => write!(f, "{place}:{port}"),
            (place, None) => place.fmt(f),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => address.fmt(f),
            Self::Name(host) => host.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_read_in_each_usual_form() {
        for (typed, read) in [
            ("10.0.0.1:22", "10.0.0.1:22/tcp"),
            ("2001:db8::1:22", "2001:db8::1:22"),
            ("[2001:db8::1]:53/UDP", "[2001:db8::1]:53/udp"),
            ("DB.example.com", "db.example.com"),
            ("https://me:secret@Registry.example.com/v2/", "registry.example.com:443/tcp"),
        ] {
            assert_eq!(Destination::parse(typed).unwrap().to_string(), read);
        }
        assert!(
            ["10.0.0.0/24", "db:0", "db:http", "*.example.com", ""]
                .iter()
                .all(|typed| Destination::parse(typed).is_err())
        );
    }
}
