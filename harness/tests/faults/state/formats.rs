//! Ways of sealing state, sound and flawed, for the reference server to use in place of its own.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use mcp_assay_server::internals::{Bindings, Payload, Sealer, with_sealer};
use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::tap::{Tap, config};

/// Each function gets the bindings as one string.
#[derive(Clone, Copy)]
pub struct Format {
    pub seal: fn(&Payload, &str) -> String,
    pub open: fn(&str, &str) -> Option<Payload>,
    /// Blanks the bindings that the format forgets.
    pub forget: fn(&mut Bindings<'_>),
    pub lifetime: Duration,
    pub expires: bool,
}

pub const fn format(
    seal: fn(&Payload, &str) -> String,
    open: fn(&str, &str) -> Option<Payload>,
) -> Format {
    Format { seal, open, forget: |_| {}, lifetime: Duration::from_secs(600), expires: true }
}

/// `payload:tag`, in hex.
pub const HEX: Format = format(seal_hex, |state, bound| open_hex(state, bound, <[u8]>::eq));

pub const JWT: Format = format(
    |payload, bound| {
        let signed = jwt_body(payload);
        format!("{signed}.{}", BASE64.encode(mac(&signed, bound)))
    },
    |state, bound| {
        let (signed, tag) = state.rsplit_once('.')?;
        (BASE64.decode(tag).ok()? == mac(signed, bound)).then(|| jwt_claims(state))?
    },
);

/// A nonce, the payload under a key stream, and a tag, all in one run.
pub const ENCRYPTED: Format = format(
    |payload, bound| {
        let sealed = encrypted(payload);
        format!("v1.{}", BASE64.encode([&sealed[..], &mac(&sealed, bound)].concat()))
    },
    |state, bound| open_encrypted(state, bound, <[u8]>::eq),
);

/// JSON with its tag as a member.
pub const SIGNED_JSON: Format = format(
    |payload, bound| with_sig(payload, &hex(&mac(payload.to_bytes(), bound))),
    |state, bound| open_json(state, |payload| mac(payload.to_bytes(), bound)),
);

/// A random key to a table on the server.
pub const HANDLE: Format = format(seal_handle, |state, bound| {
    handles(|table| table.get(state).filter(|(_, own)| own == bound).map(|(payload, _)| *payload))
});

pub const SINGLE_USE_HANDLE: Format = format(seal_handle, |state, bound| {
    handles(|table| table.remove(state).filter(|(_, own)| own == bound)).map(|(payload, _)| payload)
});

impl Sealer for Format {
    fn seal(&self, payload: &Payload, bindings: &Bindings<'_>) -> String {
        (self.seal)(payload, &self.bound(*bindings))
    }

    fn open(&self, state: &str, bindings: &Bindings<'_>, now_ms: u64) -> Option<Payload> {
        let payload = (self.open)(state, &self.bound(*bindings))?;
        (!self.expires || now_ms < payload.expires_ms).then_some(payload)
    }
}

impl Format {
    pub fn server(self, config: Config) -> Server {
        Server::new(with_sealer(config.state_ttl(self.lifetime), self)).expect("the server starts")
    }

    pub fn tap(self) -> Tap {
        Tap { server: self.server(config()), ..Tap::default() }
    }

    pub fn serve(self) {
        self.tap().serve();
    }

    fn bound(&self, mut bindings: Bindings<'_>) -> String {
        (self.forget)(&mut bindings);
        format!("{bindings:?}")
    }
}

/// Keyed anew in each process.
pub fn mac(bytes: impl AsRef<[u8]>, bound: &str) -> Vec<u8> {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    (0..4).flat_map(|lane| KEY.hash_one((lane, bytes.as_ref(), bound)).to_be_bytes()).collect()
}

pub fn random() -> Vec<u8> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    mac(COUNT.fetch_add(1, Ordering::Relaxed).to_be_bytes(), "random")[..12].to_vec()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Stops at the first pair that is not hex, as Node does.
pub fn unhex(text: &str) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let pairs = text.as_bytes().chunks_exact(2);
    pairs.map_while(|pair| Some((digit(pair[0])? * 16 + digit(pair[1])?) as u8)).collect()
}

pub fn seal_hex(payload: &Payload, bound: &str) -> String {
    format!("{}:{}", hex(&payload.to_bytes()), hex(&mac(payload.to_bytes(), bound)))
}

/// `matches` gets the right tag, and then the one that was sent.
pub fn open_hex(state: &str, bound: &str, matches: fn(&[u8], &[u8]) -> bool) -> Option<Payload> {
    let (payload, tag) = state.split_once(':')?;
    let payload = unhex(payload);
    matches(&mac(&payload, bound), &unhex(tag)).then(|| Payload::from_bytes(&payload))?
}

pub fn claims(payload: &Payload) -> Value {
    let Payload { step, choice, expires_ms, flow } = payload;
    json!({"step": step, "choice": choice, "exp": expires_ms, "flow": hex(flow)})
}

pub fn from_claims(claims: &Value) -> Option<Payload> {
    Some(Payload {
        step: claims["step"].as_u64()?.try_into().ok()?,
        choice: claims["choice"].as_u64()?.try_into().ok()?,
        expires_ms: claims["exp"].as_u64()?,
        flow: unhex(claims["flow"].as_str()?).try_into().ok()?,
    })
}

pub fn jwt_segment(state: &str, index: usize) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(state.split('.').nth(index)?).ok()?).ok()
}

pub fn jwt_claims(state: &str) -> Option<Payload> {
    from_claims(&jwt_segment(state, 1)?)
}

fn jwt_body(payload: &Payload) -> String {
    let header = BASE64.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
    format!("{header}.{}", BASE64.encode(claims(payload).to_string()))
}

pub fn with_sig(payload: &Payload, tag: &str) -> String {
    let mut claims = claims(payload);
    claims["sig"] = tag.into();
    claims.to_string()
}

pub fn open_json(state: &str, tag: impl Fn(&Payload) -> Vec<u8>) -> Option<Payload> {
    let claims: Value =
        serde_json::from_str(state).ok().filter(|claims: &Value| claims.is_object())?;
    from_claims(&claims)
        .filter(|payload| unhex(claims["sig"].as_str().unwrap_or("")) == tag(payload))
}

pub fn encrypted(payload: &Payload) -> Vec<u8> {
    let nonce = random();
    [nonce.clone(), under_key_stream(&nonce, &payload.to_bytes())].concat()
}

pub fn decrypted(sealed: &[u8]) -> Option<Payload> {
    let (nonce, rest) =
        sealed.split_at_checked(12).filter(|(_, rest)| rest.len() == Payload::BYTES)?;
    Payload::from_bytes(&under_key_stream(nonce, rest))
}

pub fn open_encrypted(
    state: &str,
    bound: &str,
    matches: fn(&[u8], &[u8]) -> bool,
) -> Option<Payload> {
    let bytes = BASE64.decode(state.strip_prefix("v1.")?).ok()?;
    let (sealed, tag) = bytes.split_at_checked(12 + Payload::BYTES)?;
    matches(&mac(sealed, bound), tag).then(|| decrypted(sealed))?
}

fn under_key_stream(nonce: &[u8], bytes: &[u8]) -> Vec<u8> {
    bytes.iter().zip(mac(nonce, "stream")).map(|(byte, key)| byte ^ key).collect()
}

pub fn handles<T>(with: impl FnOnce(&mut HashMap<String, (Payload, String)>) -> T) -> T {
    static TABLE: LazyLock<Mutex<HashMap<String, (Payload, String)>>> =
        LazyLock::new(Mutex::default);
    with(&mut TABLE.lock().expect("no panic"))
}

pub fn seal_handle(payload: &Payload, bound: &str) -> String {
    let handle = format!("h_{}", hex(&random()));
    handles(|table| table.insert(handle.clone(), (*payload, bound.to_owned())));
    handle
}
