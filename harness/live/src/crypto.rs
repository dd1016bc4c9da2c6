//! The cryptography of every TLS connection that skx makes or takes.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The provider, which this also makes rustls's default, for the HTTP clients. Call it before any of them connects.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds several times as fast as aws-lc")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if this was done before.
    _ = provider.clone().install_default();
    Arc::new(provider)
}
