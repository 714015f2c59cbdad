//! Which certificates are trusted.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::pinned::Verifier;
use crate::text::{self, RunError};

static SYSTEM: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

#[derive(Clone, Debug)]
pub(crate) struct Trust {
    named: Vec<CertificateDer<'static>>,
    has_system: bool,
}

impl Trust {
    /// The certificates in `ca`, or else the system's.
    pub(crate) fn of(ca: Option<&Path>) -> Result<Self, RunError> {
        let Some(path) = ca else { return Ok(Self { named: Vec::new(), has_system: true }) };
        let pem = text::read_typed(path)?;
        let named = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
        let trust = Self { named, has_system: false };
        if trust.roots().is_empty() {
            return Err(RunError::at(path, "no certificate in PEM form"));
        }
        Ok(trust)
    }

    /// For a host beside the server, which need not share its private authority.
    pub(crate) fn and_system(&self) -> Self {
        Self { has_system: true, ..self.clone() }
    }

    pub(super) fn config(&self) -> Result<ClientConfig, RunError> {
        // Deprecated for having no post-quantum key exchange, but far lighter to build than aws-lc.
        #[allow(deprecated)]
        let provider = Arc::new(ring::default_provider());

        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_safe_default_protocol_versions()
            .map_err(|cause| RunError::cannot("set TLS up", cause))?;
        let builder = if self.named.is_empty() {
            builder.with_root_certificates(self.roots())
        } else {
            let usual = WebPkiServerVerifier::builder_with_provider(self.roots().into(), provider);
            let usual = usual.build().map_err(|cause| RunError::cannot("set TLS up", cause))?;
            let verifier = Verifier { usual, named: self.named.clone() };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        };
        Ok(builder.with_no_client_auth())
    }

    fn roots(&self) -> RootCertStore {
        let system = self.has_system.then(|| SYSTEM.iter()).into_iter().flatten();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.named.iter().chain(system).cloned());
        roots
    }
}
