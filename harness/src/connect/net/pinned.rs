//! A server that presents the very certificate that `--ca` names.
//!
//! `openssl req -x509` marks its certificate as an authority, and by default puts the host in the
//! common name alone. The rules for public sites refuse both. They are waived for that certificate
//! only: its dates, purpose and name are still checked, and the server must still hold its key.

use std::sync::Arc;

use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use yasna::{ASN1Result, Tag, parse_der};

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];
const PURPOSES: &[u64] = &[2, 5, 29, 37];
const SERVING: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];

#[derive(Debug)]
pub(super) struct Verifier {
    pub usual: Arc<WebPkiServerVerifier>,
    pub named: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(own, chain, name, ocsp, now) {
            Err(Error::InvalidCertificate(fault))
                if is_waived(&fault) && self.named.iter().any(|named| named == own) =>
            {
                verify_rest(own, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// Neither is reported for a certificate that is out of date, since the dates are checked first.
fn is_waived(fault: &CertificateError) -> bool {
    match fault {
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => true,
        CertificateError::Other(other) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

fn verify_rest(own: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    let stated = Stated::read(own).map_err(|_| CertificateError::BadEncoding)?;
    if !stated.may_serve {
        return Err(CertificateError::InvalidPurpose.into());
    }
    if stated.has_alternative_names {
        return verify_server_name(&ParsedCertificate::try_from(own)?, name);
    }
    let is_it = |common: &Vec<u8>| common.eq_ignore_ascii_case(name.to_str().as_bytes());
    let is_named = stated.common_names.iter().any(is_it);
    if is_named { Ok(()) } else { Err(CertificateError::NotValidForName.into()) }
}

struct Stated {
    common_names: Vec<Vec<u8>>,
    has_alternative_names: bool,
    may_serve: bool,
}

impl Stated {
    fn read(certificate: &[u8]) -> ASN1Result<Self> {
        let members = |der: &[u8]| parse_der(der, |it| it.collect_sequence_of(|it| it.read_der()));
        let oid = |der: &[u8]| parse_der(der, |it| it.read_oid());
        let fields = members(members(certificate)?.first().map_or(&[], Vec::as_slice))?;
        // The subject is the sixth field of version 3, and the extensions follow its key.
        let field = |position: usize| fields.get(position).map_or(&[][..], Vec::as_slice);
        let mut stated =
            Self { common_names: Vec::new(), has_alternative_names: false, may_serve: true };
        for set in members(field(5))? {
            for attribute in parse_der(&set, |it| it.collect_set_of(|it| it.read_der()))? {
                if let [id, value] = members(&attribute)?.as_slice()
                    && oid(id)?.components() == COMMON_NAME
                {
                    let text = parse_der(value, |it| it.read_tagged_der())?;
                    stated.common_names.push(text.value().to_vec());
                }
            }
        }
        let extensions = match field(7) {
            [] => Vec::new(),
            der => {
                members(&parse_der(der, |it| it.read_tagged(Tag::context(3), |it| it.read_der()))?)?
            }
        };
        for extension in extensions {
            let extension = members(&extension)?;
            let [id, .., value] = extension.as_slice() else { continue };
            let id = oid(id)?;
            stated.has_alternative_names |= id.components() == ALTERNATIVE_NAMES;
            if id.components() == PURPOSES {
                let purposes = members(&parse_der(value, |it| it.read_bytes())?)?;
                let serves = |der: &Vec<u8>| oid(der).is_ok_and(|id| id.components() == SERVING);
                stated.may_serve = purposes.iter().any(serves);
            }
        }
        Ok(stated)
    }
}
