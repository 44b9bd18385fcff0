//! The one choice of TLS provider.

/// Call before building any TLS client or server; calling again is harmless.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds without cmake on every target")]
pub fn install_provider() {
    // Fails only when a provider is already in place.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
