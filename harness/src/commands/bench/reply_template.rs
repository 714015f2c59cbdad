//! Recognises a reply that repeats an earlier one, which is far quicker than parsing it.

use std::ops::Range;

use mcp_assay_wire::Frame;

/// A reply with gaps for its id and its `requestState`. Whatever fits it parses as that reply did.
pub(super) struct ReplyTemplate {
    bytes: Vec<u8>,
    id: Range<usize>,
    /// Between the quotes; empty if there is no state.
    state: Range<usize>,
}

impl ReplyTemplate {
    pub(super) fn of(reply: &[u8]) -> Option<Self> {
        let range = |part: &str| {
            let start = part.as_ptr().addr() - reply.as_ptr().addr();
            start..start + part.len()
        };
        let Frame::Object(envelope) = Frame::parse(reply) else { return None };
        let Frame::Object(result) = Frame::parse(envelope.get("result")?.as_bytes()) else {
            return None;
        };
        let state = result.get("requestState");
        let state = state.and_then(|state| state.strip_prefix('"')?.strip_suffix('"'));
        let (id, state) = (range(envelope.get("id")?), state.map_or(0..0, range));
        Some(Self { bytes: reply.to_vec(), id, state })
    }

    /// The id of `line`, if it fits.
    pub(super) fn id_of(&self, line: &[u8]) -> Option<u64> {
        let Self { bytes, id, state } = self;
        let (first, second) = if id.start < state.start { (id, state) } else { (state, id) };
        let fixed = [0..first.start, first.end..second.start, second.end..bytes.len()];
        let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
        let fits = line.len() == bytes.len()
            && fixed.into_iter().all(|part| line[part.clone()] == bytes[part])
            && line[state.clone()].iter().all(is_plain)
            && matches!(line[id.start], b'1'..=b'9');
        str::from_utf8(&line[fits.then(|| id.clone())?]).ok()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::bench::reply::Incoming;

    #[test]
    fn whatever_fits_parses_as_a_success_with_that_id() {
        for (reply, gaps) in [
            (r#"{"jsonrpc":"2.0","id":12,"result":{"isError":false}}"#, 2),
            (r#"{"result":{"requestState":"abc"},"jsonrpc":"2.0","id":12}"#, 5),
        ] {
            let template = ReplyTemplate::of(reply.as_bytes()).unwrap();
            let mut free = std::collections::BTreeSet::new();
            for (at, byte) in (0..reply.len()).flat_map(|at| (0..=255).map(move |it| (at, it))) {
                let mut line = reply.as_bytes().to_vec();
                line[at] = byte;
                let Some(id) = template.id_of(&line).filter(|_| line != reply.as_bytes()) else {
                    continue;
                };
                free.insert(at);
                let Incoming::Reply { id: parsed, outcome } = Incoming::read(&line) else {
                    panic!()
                };
                assert!(parsed == Some(id) && outcome.is_ok());
            }
            assert_eq!(free.len(), gaps);
        }
    }
}
