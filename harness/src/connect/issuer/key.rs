//! A key for RS256, the one algorithm that every checker of access tokens has to know.

use std::io;

use data_encoding::BASE64URL_NOPAD;
use num_bigint::BigUint;
use ring::rand::{SecureRandom, SystemRandom};
use ring::rsa::{KeyPair, KeyPairComponents, PublicKeyComponents};
use ring::signature::RSA_PKCS1_SHA256;
use serde_json::{Value, json};

const PRIME_BYTES: usize = 128;
const EXPONENT: u32 = 65_537;

pub(super) struct Key(KeyPair);

impl Key {
    /// `ring` makes no RSA keys, and one that came with the program would be known to everyone.
    pub(super) fn generate() -> io::Result<Self> {
        let (p, q, e) = (prime()?, prime()?, BigUint::from(EXPONENT));
        let (below_p, below_q) = (&p - 1u32, &q - 1u32);
        let (Some(d), Some(inverse)) = (e.modinv(&(&below_p * &below_q)), q.modinv(&p)) else {
            return Self::generate();
        };
        let pair = KeyPair::from_components(&KeyPairComponents {
            public_key: PublicKeyComponents { n: (&p * &q).to_bytes_be(), e: e.to_bytes_be() },
            d: d.to_bytes_be(),
            p: p.to_bytes_be(),
            q: q.to_bytes_be(),
            dP: (&d % below_p).to_bytes_be(),
            dQ: (&d % below_q).to_bytes_be(),
            qInv: inverse.to_bytes_be(),
        });
        pair.map(Self).map_err(failure)
    }

    /// The same text always gets the same signature.
    pub(super) fn sign(&self, text: &str) -> io::Result<String> {
        let mut signature = vec![0; self.0.public().modulus_len()];
        (self.0.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), text.as_bytes(), &mut signature))
            .map_err(failure)?;
        Ok(BASE64URL_NOPAD.encode(&signature))
    }

    /// The public half, as a JSON Web Key.
    pub(super) fn jwk(&self, id: &str) -> Value {
        let PublicKeyComponents::<Vec<u8>> { n, e } = self.0.public().into();
        let [n, e] = [n, e].map(|number| BASE64URL_NOPAD.encode(&number));
        json!({"kty": "RSA", "use": "sig", "alg": "RS256", "kid": id, "n": n, "e": e})
    }
}

/// A name that nobody can guess.
pub(super) fn random_id() -> io::Result<String> {
    Ok(data_encoding::HEXLOWER.encode(&random::<16>()?))
}

/// Fermat's test is enough for numbers this large that nobody has chosen.
fn prime() -> io::Result<BigUint> {
    loop {
        let mut bytes = random::<PRIME_BYTES>()?;
        // With two high bits each, the product of two has its full length.
        bytes[0] |= 0xc0;
        bytes[PRIME_BYTES - 1] |= 1;
        let number = BigUint::from_bytes_be(&bytes);
        let has_factor = |factor: u32| &number % factor == BigUint::ZERO;
        let passes = |base: u32| BigUint::from(base).modpow(&number, &number) == base.into();
        if !(3..1_000).step_by(2).any(has_factor) && [2, 3].into_iter().all(passes) {
            return Ok(number);
        }
    }
}

fn random<const LENGTH: usize>() -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    SystemRandom::new().fill(&mut bytes).map_err(failure)?;
    Ok(bytes)
}

fn failure(cause: impl ToString) -> io::Error {
    io::Error::other(cause.to_string())
}
