//! Which certificates are trusted.

use std::path::Path;
use std::sync::Arc;

use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::pinned::Verifier;
use crate::text::{self, RunError};

/// Trusts the certificates in `ca`, or else the system's.
pub(super) fn config(ca: Option<&Path>) -> Result<Arc<ClientConfig>, RunError> {
    let (mut roots, mut named) = (RootCertStore::empty(), Vec::new());
    match ca {
        Some(path) => {
            let pem = text::read_typed(path)?;
            named.extend(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
            roots.add_parsable_certificates(named.iter().cloned());
            if roots.is_empty() {
                return Err(RunError::at(path, "no certificate in PEM form"));
            }
        }
        None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    // Deprecated for having no post-quantum key exchange, but far lighter to build than aws-lc.
    #[allow(deprecated)]
    let provider = Arc::new(ring::default_provider());

    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(|cause| RunError::cannot("set TLS up", cause))?;
    let builder = if named.is_empty() {
        builder.with_root_certificates(roots)
    } else {
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let usual = usual.map_err(|cause| RunError::cannot("set TLS up", cause))?;
        builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { usual, named }))
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}
