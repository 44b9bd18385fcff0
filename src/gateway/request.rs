//! Finds an HTTP request's destination, and decides which of its headers are forwarded.

use http::header::{self, HeaderName};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, Request};

use super::refusal::Refusal;
use crate::fence::{Door, Host};

pub(super) const HTTP_PORT: u16 = Door::Http.service_port();

/// The host and the port that a request is for. For CONNECT or an absolute URL, the request line decides. Any other
/// request is for port 80 of the host in its Host header.
pub fn destination<B>(request: &Request<B>) -> Result<(Host, u16), Refusal> {
    let name = |authority: &Authority| {
        let has_login = authority.as_str().contains('@');
        Host::from_wire(authority.host()).filter(|_| !has_login).ok_or(Refusal::NoName)
    };
    let (uri, mut headers) = (request.uri(), request.headers().get_all(header::HOST).iter());
    let Some(authority) = uri.authority() else {
        let only = headers.next().filter(|_| headers.next().is_none() && request.method() != Method::CONNECT);
        let authority = only.and_then(|value| Authority::try_from(value.as_bytes()).ok());
        return Ok((name(&authority.ok_or(Refusal::Malformed("it needs exactly one Host header"))?)?, HTTP_PORT));
    };
    let port = match (request.method() == Method::CONNECT, uri.scheme_str()) {
        (true, None) => authority.port_u16(),
        (false, Some("http")) if authority.as_str() == authority.host() => Some(HTTP_PORT),
        (false, Some("http")) => authority.port_u16(),
        _ => return Err(Refusal::Malformed("it needs an http URL, or CONNECT HOST:PORT")),
    };
    let host = name(authority)?;
    Ok((host, port.filter(|port| *port > 0).ok_or(Refusal::Malformed("it needs a port from 1 to 65535"))?))
}

/// Only WebSocket upgrades are forwarded. After another upgrade, such as to HTTP/2, the client could ask for other
/// hosts without the gateway seeing it.
pub(super) fn is_websocket(headers: &HeaderMap) -> bool {
    headers.get(header::UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Removes the hop-by-hop headers. hyper frames the body again, using `Transfer-Encoding` if that is present.
pub(super) fn drop_hop_by_hop(headers: &mut HeaderMap) {
    const FIXED: [&str; 7] =
        ["connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "upgrade"];
    let listed =
        headers.get_all(header::CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let listed: Vec<_> = listed.filter_map(|name| HeaderName::try_from(name.trim()).ok()).collect();
    let frames_body = |name: &HeaderName| [header::TRANSFER_ENCODING, header::CONTENT_LENGTH].contains(name);
    for name in listed.iter().filter(|name| !frames_body(name)).map(HeaderName::as_str).chain(FIXED) {
        headers.remove(name);
    }
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
}

pub(super) fn ask_for_websocket(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(method: &str, target: &str, hosts: &[&str]) -> String {
        let request =
            hosts.iter().fold(Request::builder().method(method).uri(target), |it, host| it.header("host", *host));
        let found = destination(&request.body(()).unwrap());
        found.map_or_else(|refusal| refusal.status().as_str().to_owned(), |(host, port)| format!("{host}:{port}"))
    }

    #[test]
    fn the_request_line_decides_and_whatever_could_be_read_in_two_ways_is_refused() {
        for (method, target, hosts, expected) in [
            ("GET", "/", &["A.test.:8080"][..], "a.test:80"),
            ("GET", "http://a.test/x", &["b.test"], "a.test:80"),
            ("GET", "http://a.test:8080/x", &[], "a.test:8080"),
            ("CONNECT", "a.test:22", &[], "a.test:22"),
            ("CONNECT", "a.test:443", &["b.test:443"], "a.test:443"),
            ("GET", "/", &[], "400"),
            ("GET", "/", &["a.test", "b.test"], "400"),
            ("GET", "https://a.test/", &[], "400"),
            ("GET", "http://a.test:99999/", &[], "400"),
            ("CONNECT", "a.test", &[], "400"),
            ("CONNECT", "a.test:0", &[], "400"),
            ("CONNECT", "/", &["a.test:443"], "400"),
            ("GET", "http://a.test@b.test:80/", &[], "403"),
            ("GET", "/", &["[a.test]"], "403"),
            ("CONNECT", "192.0.2.1:443", &[], "403"),
            ("CONNECT", "[2001:db8::1]:443", &[], "403"),
        ] {
            assert_eq!(read(method, target, hosts), expected, "{method} {target} {hosts:?}");
        }
    }

    #[test]
    fn a_body_is_left_with_one_framing_and_a_login_for_the_gateway_goes_no_further() {
        let sent = [
            ("connection", "X-Private, transfer-encoding"),
            ("x-private", "1"),
            ("proxy-authorization", "Basic AAAA"),
            ("content-length", "3"),
            ("transfer-encoding", "chunked"),
            ("authorization", "Bearer a"),
        ];
        let mut headers: HeaderMap =
            sent.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        drop_hop_by_hop(&mut headers);
        let mut left: Vec<_> = headers.keys().map(HeaderName::as_str).collect();
        left.sort();
        assert_eq!(left, ["authorization", "transfer-encoding"]);
    }
}
