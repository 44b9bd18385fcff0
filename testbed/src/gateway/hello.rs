//! Real TLS ClientHellos, as bytes.

use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, RootCertStore};

const HEADER: usize = 5;

/// It is longer than usual by about `padding` bytes. For an address, a client sends no name.
pub fn client_hello(name: &str, padding: usize) -> Vec<u8> {
    let builder = ClientConfig::builder_with_provider(crate::tls_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap();
    let mut config = builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    config.alpn_protocols = vec![vec![b'x'; 99]; padding.div_ceil(100)];
    let mut client = ClientConnection::new(Arc::new(config), ServerName::try_from(name.to_owned()).unwrap()).unwrap();
    let mut bytes = Vec::new();
    while client.wants_write() {
        client.write_tls(&mut bytes).unwrap();
    }
    bytes
}

/// Splits a single-record `hello` into records of this size.
pub fn in_records(hello: &[u8], size: usize) -> Vec<u8> {
    let record = |part: &[u8]| [&hello[..3], &u16::try_from(part.len()).unwrap().to_be_bytes(), part].concat();
    hello[HEADER..].chunks(size).flat_map(record).collect()
}
