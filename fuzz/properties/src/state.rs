//! Request state opens only as it was issued: the same text, key and bindings, and in time.

use arbitrary::{Arbitrary, Unstructured};
use mcp_assay_server::internals::{Bindings, HmacSealer, Payload, Sealer};

#[derive(Arbitrary, Debug)]
struct Case {
    step: u8,
    choice: u32,
    expires_ms: u64,
    flow: [u8; 16],
    now_ms: u64,
    fields: [String; 8],
    changes: Vec<Change>,
}

/// What happens between issuing and opening. Positions wrap around.
#[derive(Arbitrary, Debug)]
enum Change {
    Insert(u8, char),
    Remove(u8),
    FlipBits(u8, u8),
    Replace(String),
    /// From here on, the text is that of the flow's next state.
    Splice(u8),
    SetField(u8, String),
    SwapFields(u8, u8),
    /// The last character of one field becomes the first of the next.
    MoveBoundary(u8),
    SwitchKey,
}

pub fn check(input: &[u8]) {
    let Ok(case) = Case::arbitrary_take_rest(Unstructured::new(input)) else { return };
    let Case { step, choice, expires_ms, flow, now_ms, .. } = case;
    let payloads =
        [step, step.wrapping_add(1)].map(|step| Payload { step, choice, expires_ms, flow });
    let issued =
        payloads.map(|payload| HmacSealer::new(&[1; 32]).seal(&payload, &bindings(&case.fields)));

    let mut retry = Retry { state: issued[0].clone().into(), fields: case.fields.clone(), key: 1 };
    case.changes.iter().for_each(|change| retry.apply(change, &issued[1]));
    let state = String::from_utf8_lossy(&retry.state);

    let entitled = retry.key == 1 && retry.fields == case.fields && now_ms < expires_ms;
    let expected = issued.iter().position(|issued| entitled && *issued == state);
    let opened = HmacSealer::new(&[retry.key; 32]).open(&state, &bindings(&retry.fields), now_ms);
    assert_eq!(opened, expected.map(|index| payloads[index]), "{state} in {case:?}");
}

struct Retry {
    state: Vec<u8>,
    fields: [String; 8],
    key: u8,
}

impl Retry {
    fn apply(&mut self, change: &Change, next_state: &str) {
        let Self { state, fields, key } = self;
        let positions = state.len() + 1;
        let (position, field) =
            (|at: &u8| usize::from(*at) % positions, |at: &u8| usize::from(*at) % 8);
        match change {
            Change::Insert(at, new) => {
                state.splice(position(at)..position(at), new.to_string().into_bytes());
            }
            Change::Remove(at) | Change::FlipBits(at, _) if position(at) == state.len() => {}
            Change::Remove(at) => _ = state.remove(position(at)),
            Change::FlipBits(at, bits) => state[position(at)] ^= bits,
            Change::Replace(text) => *state = text.clone().into(),
            Change::Splice(at) => {
                state.splice(position(at).., next_state.bytes().skip(position(at)));
            }
            Change::SetField(at, text) => fields[field(at)].clone_from(text),
            Change::SwapFields(left, right) => fields.swap(field(left), field(right)),
            Change::MoveBoundary(at) => {
                if let Some(last) = fields[field(at)].pop() {
                    fields[field(&at.wrapping_add(1))].insert(0, last);
                }
            }
            Change::SwitchKey => *key = !*key,
        }
    }
}

fn bindings(fields: &[String; 8]) -> Bindings<'_> {
    let [method, name, principal, rest @ ..] = fields;
    let [arguments, thread_id, session_id, item_id, call_id] =
        rest.each_ref().map(String::as_bytes);
    Bindings { method, name, principal, arguments, thread_id, session_id, item_id, call_id }
}
