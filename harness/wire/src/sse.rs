//! Server-sent events, read as the HTML standard says, with a bound on memory.

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Cuts a byte stream into events, wherever its chunks happen to end.
#[derive(Debug)]
pub struct EventSplitter {
    line: Vec<u8>,
    event: Event,
    limit: usize,
    at_start: bool,
    /// The last chunk ended in a carriage return, so a line feed that follows ends no line.
    after_return: bool,
}

/// The fields between two blank lines. Each is `None` where the block does not have it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub name: Option<String>,
    pub data: Option<Vec<u8>>,
    pub id: Option<String>,
    /// In milliseconds.
    pub retry: Option<u64>,
    /// The first line that is neither a comment nor a known field. Clients ignore it.
    pub stray: Option<Vec<u8>>,
}

/// An event has passed the limit.
#[derive(Debug, PartialEq, Eq)]
pub struct EventTooLong;

impl EventSplitter {
    pub fn new(limit: usize) -> Self {
        Self {
            line: Vec::new(),
            event: Event::default(),
            limit,
            at_start: true,
            after_return: false,
        }
    }

    /// The events that `chunk` completes. Blocks of nothing but comments are left out.
    pub fn push(&mut self, mut chunk: &[u8]) -> Result<Vec<Event>, EventTooLong> {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_return) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            self.line.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if self.line.len() + self.event.data.as_ref().map_or(0, Vec::len) > self.limit {
                return Err(EventTooLong);
            }
            let Some(end) = end else { break };
            self.after_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            events.extend(self.end_line());
        }
        Ok(events)
    }

    /// What the stream left after its last blank line. Clients drop it.
    pub fn finish(mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<Event> {
        let mut line = self.line.as_slice();
        if std::mem::take(&mut self.at_start) {
            line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        }
        let ended = line.is_empty().then(|| std::mem::take(&mut self.event));
        self.event.take_field(line);
        self.line.clear();
        ended.filter(|event| *event != Event::default())
    }
}

impl Event {
    /// The data, if a client would hand it on as a message.
    pub fn message(&self) -> Option<&[u8]> {
        let is_message = matches!(self.name.as_deref(), None | Some("" | "message"));
        self.data.as_deref().filter(|data| is_message && !data.trim_ascii().is_empty())
    }

    fn take_field(&mut self, line: &[u8]) {
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
        let text = || String::from_utf8_lossy(value).into_owned();
        match (name, &mut self.data) {
            (b"", _) => {}
            (b"data", Some(data)) => {
                data.push(b'\n');
                data.extend_from_slice(value);
            }
            (b"data", None) => self.data = Some(value.to_vec()),
            (b"event", _) => self.name = Some(text()),
            (b"id", _) if !value.contains(&0) => self.id = Some(text()),
            (b"retry", _) if value.iter().all(u8::is_ascii_digit) => {
                self.retry = text().parse().ok();
            }
            _ => _ = self.stray.get_or_insert_with(|| line.to_vec()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(text: &str) -> Event {
        Event { data: Some(text.into()), ..Event::default() }
    }

    #[test]
    fn every_chunk_size_and_line_end_gives_the_same_events() {
        let stream = "\u{feff}id: 1\nretry: 5\ndata\n\n: note\n\nevent:x\ndata: a\ndata:  b\n\n{}\n\ndata: c";
        let expected = [
            Event { id: Some("1".into()), retry: Some(5), ..data("") },
            Event { name: Some("x".into()), ..data("a\n b") },
            Event { stray: Some("{}".into()), ..Event::default() },
        ];
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', line_end);
            for size in 1..=stream.len() {
                let mut splitter = EventSplitter::new(64);
                let chunks = stream.as_bytes().chunks(size);
                let events: Vec<_> = chunks.flat_map(|c| splitter.push(c).unwrap()).collect();
                assert_eq!(events, expected, "{line_end:?} in chunks of {size}");
                assert_eq!(splitter.finish(), Some(data("c")));
            }
        }
    }

    #[test]
    fn an_event_cannot_grow_for_ever() {
        assert_eq!(EventSplitter::new(16).push(&[b'x'; 17]), Err(EventTooLong));
        assert_eq!(EventSplitter::new(16).push(&b"data\n".repeat(20)), Err(EventTooLong));
    }
}
