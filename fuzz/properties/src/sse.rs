//! An event stream gives the same events however its bytes are split and its lines are ended.

use mcp_assay_wire::{Event, EventSplitter};

use crate::chunks::Stream;

pub fn check(input: &[u8]) {
    let Some(stream) = Stream::read(input) else { return };
    let whole = events([stream.bytes], stream.limit);
    assert_eq!(events(stream.chunks(), stream.limit), whole);
    if !stream.bytes.contains(&b'\r') {
        let lines: Vec<_> = stream.bytes.split(|byte| *byte == b'\n').collect();
        for ending in [&b"\r"[..], b"\r\n"] {
            let bytes = lines.join(ending);
            assert_eq!(events(bytes.chunks(1), stream.limit), whole);
        }
    }
    for event in whole.iter().flat_map(|(events, _)| events) {
        let data = event.data.as_deref().unwrap_or_default();
        assert!(data.len() <= stream.limit && !data.contains(&b'\r'));
        assert!(event.message().is_none_or(|message| message == data));
    }
}

/// The events and the unfinished one, or `None` if any was past the limit.
fn events<'a>(
    chunks: impl IntoIterator<Item = &'a [u8]>,
    limit: usize,
) -> Option<(Vec<Event>, Option<Event>)> {
    let (mut splitter, mut events) = (EventSplitter::new(limit), Vec::new());
    for chunk in chunks {
        events.extend(splitter.push(chunk).ok()?);
    }
    Some((events, splitter.finish()))
}
