//! The one choice of TLS provider.

use rustls::crypto::CryptoProvider;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds without cmake on every target")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Call before building any TLS client or server; calling again is harmless.
pub fn install_provider() {
    // Fails only when a provider is already in place.
    let _ = provider().install_default();
}
