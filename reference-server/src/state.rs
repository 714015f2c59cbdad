//! `requestState`: the place in a flow that the client carries between rounds.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// Turns a payload into state, and state into the payload it was issued for.
pub trait Sealer: Send + Sync {
    fn seal(&self, payload: &Payload, bindings: &Bindings) -> String;

    /// `None` unless `state` was issued under the same bindings and is still alive at `now_ms`.
    fn open(&self, state: &str, bindings: &Bindings, now_ms: u64) -> Option<Payload>;
}

/// What the state carries. None of it is secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Payload {
    /// Which of the flow's questions is open, from 0.
    pub step: u8,
    /// What the user picked at an earlier step.
    pub choice: u32,
    /// Milliseconds since the Unix epoch.
    pub expires_ms: u64,
    /// The same through every round of one flow.
    pub flow: [u8; 16],
}

impl Payload {
    const FORMAT: u8 = 1;
    pub const BYTES: usize = 30;

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [Self::FORMAT; Self::BYTES];
        bytes[1] = self.step;
        bytes[2..6].copy_from_slice(&self.choice.to_be_bytes());
        bytes[6..14].copy_from_slice(&self.expires_ms.to_be_bytes());
        bytes[14..].copy_from_slice(&self.flow);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[Self::FORMAT, step], rest) = bytes.split_first_chunk()? else { return None };
        let (choice, rest) = rest.split_first_chunk()?;
        let (expires_ms, flow) = rest.split_first_chunk()?;
        Some(Self {
            step,
            choice: u32::from_be_bytes(*choice),
            expires_ms: u64::from_be_bytes(*expires_ms),
            flow: flow.try_into().ok()?,
        })
    }
}

/// What the state is good for. The retry has to repeat all of it, so it is signed but not carried.
/// JSON values are in a canonical form, and whatever is absent is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bindings<'a> {
    pub method: &'a str,
    /// Of the tool or the prompt.
    pub name: &'a str,
    pub arguments: &'a [u8],
    pub thread_id: &'a [u8],
    pub session_id: &'a [u8],
    pub item_id: &'a [u8],
    pub call_id: &'a [u8],
    pub principal: &'a str,
}

/// State as `payload.tag`, both in base64url, where the tag is HMAC-SHA256.
#[derive(Clone)]
pub struct HmacSealer {
    keyed: Hmac<Sha256>,
}

impl HmacSealer {
    pub fn new(key: &[u8]) -> Self {
        Self { keyed: Hmac::new_from_slice(key).expect("HMAC takes a key of any length") }
    }

    fn mac(&self, payload: &[u8], bindings: &Bindings) -> Hmac<Sha256> {
        let Bindings { method, name, principal, .. } = bindings;
        let Bindings { arguments, thread_id, session_id, item_id, call_id, .. } = *bindings;
        let [method, name, principal] = [method, name, principal].map(|text| text.as_bytes());
        let fields = [method, name, principal, arguments, thread_id, session_id, item_id, call_id];
        // The lengths keep bytes from moving between neighbouring fields.
        let lengths = fields.map(|field| (field.len() as u32).to_be_bytes());
        let mut mac = self.keyed.clone();
        mac.update(payload);
        mac.update(lengths.as_flattened());
        fields.iter().for_each(|field| mac.update(field));
        mac
    }
}

impl Sealer for HmacSealer {
    fn seal(&self, payload: &Payload, bindings: &Bindings) -> String {
        let payload = payload.to_bytes();
        let mut state = String::with_capacity(96);
        BASE64.encode_string(payload, &mut state);
        state.push('.');
        BASE64.encode_string(self.mac(&payload, bindings).finalize().into_bytes(), &mut state);
        state
    }

    fn open(&self, state: &str, bindings: &Bindings, now_ms: u64) -> Option<Payload> {
        let (payload, tag) = state.split_once('.')?;
        let payload = decode::<{ Payload::BYTES }>(payload)?;
        self.mac(&payload, bindings).verify_slice(&decode::<32>(tag)?).ok()?;
        Payload::from_bytes(&payload).filter(|payload| now_ms < payload.expires_ms)
    }
}

/// The engine refuses padding and stray trailing bits, so `N` bytes have one spelling.
fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (BASE64.decode_slice(text, &mut bytes).ok()? == N).then_some(bytes)
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// Unguessable ids at the price of one hash, where the system's generator costs a system call.
pub struct UniqueIds {
    seed: [u8; 32],
    issued: AtomicU64,
}

impl UniqueIds {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { seed, issued: AtomicU64::new(0) }
    }

    pub fn next(&self) -> [u8; 16] {
        derive_id(&self.seed, self.issued.fetch_add(1, Ordering::Relaxed))
    }
}

pub fn derive_id(seed: &[u8], index: u64) -> [u8; 16] {
    let digest = Sha256::new().chain_update(seed).chain_update(index.to_be_bytes()).finalize();
    std::array::from_fn(|at| digest[at])
}

/// Random bytes as a version 4 UUID.
pub fn uuid(mut bytes: [u8; 16]) -> String {
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
