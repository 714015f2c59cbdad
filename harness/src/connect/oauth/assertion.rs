//! The signed JWT with which a client proves that it holds its private key, by RFC 7523.

use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use serde_json::json;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

pub(super) const TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LIFETIME_SECONDS: u64 = 120;

pub(crate) enum Key {
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl Key {
    pub(crate) fn from_pem(pem: &str) -> Option<Self> {
        // A variable of a CI service often has its line ends spelt out.
        match PrivateKeyDer::from_pem_slice(pem.replace("\\n", "\n").as_bytes()).ok()? {
            PrivateKeyDer::Pkcs1(der) => {
                RsaKeyPair::from_der(der.secret_pkcs1_der()).map(Self::Rsa)
            }
            key => {
                let (der, random) = (key.secret_der(), SystemRandom::new());
                let p256 = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der, &random);
                p256.map(Self::P256).or_else(|_| RsaKeyPair::from_pkcs8(der).map(Self::Rsa))
            }
        }
        .ok()
    }

    pub(super) fn assertion(&self, client: &str, issuer: &str) -> Option<String> {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let algorithm = if matches!(self, Self::P256(_)) { "ES256" } else { "RS256" };
        let claims = json!({
            "iss": client, "sub": client, "aud": issuer, "iat": now, "exp": now + LIFETIME_SECONDS,
            "jti": oauth2::CsrfToken::new_random().secret(),
        });
        let parts = [json!({"alg": algorithm, "typ": "JWT"}), claims];
        let signed = parts.map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        let random = SystemRandom::new();
        let signature = match self {
            Self::P256(key) => key.sign(&random, signed.as_bytes()).ok()?.as_ref().to_vec(),
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public().modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature).ok()?;
                signature
            }
        };
        Some(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}
