//! Newline-delimited framing with a bound on memory.

/// Cuts a byte stream into lines, wherever its chunks happen to end.
#[derive(Debug)]
pub struct LineSplitter {
    buffer: Vec<u8>,
    /// Where the unread part of `buffer` starts.
    start: usize,
    /// How far `buffer` is known to hold no newline, so that a long line is scanned once.
    scanned: usize,
    limit: usize,
    discarding: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// A line without its newline.
    Complete(&'a [u8]),
    /// A line past the limit. It is reported once, as soon as it is too long, and dropped.
    TooLong,
}

impl LineSplitter {
    pub fn new(limit: usize) -> Self {
        Self { buffer: Vec::new(), start: 0, scanned: 0, limit, discarding: false }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.drain(..self.start);
        self.scanned -= self.start;
        self.start = 0;
        self.buffer.extend_from_slice(chunk);
    }

    pub fn next_line(&mut self) -> Option<Line<'_>> {
        while let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let line = self.start..self.scanned + offset;
            (self.start, self.scanned) = (line.end + 1, line.end + 1);
            if !std::mem::take(&mut self.discarding) {
                let fits = line.len() <= self.limit;
                return Some(if fits { Line::Complete(&self.buffer[line]) } else { Line::TooLong });
            }
        }
        self.scanned = self.buffer.len();
        if self.discarding || self.unfinished().len() > self.limit {
            self.start = self.scanned;
            return (!std::mem::replace(&mut self.discarding, true)).then_some(Line::TooLong);
        }
        None
    }

    /// The bytes after the last line that was taken.
    pub fn unfinished(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(bytes: &[u8], chunk: usize) -> Vec<Option<Vec<u8>>> {
        let mut splitter = LineSplitter::new(4);
        let mut lines = Vec::new();
        for piece in bytes.chunks(chunk) {
            splitter.push(piece);
            while let Some(line) = splitter.next_line() {
                lines.push(match line {
                    Line::Complete(line) => Some(line.to_vec()),
                    Line::TooLong => None,
                });
            }
        }
        lines
    }

    #[test]
    fn every_chunk_size_gives_the_same_lines() {
        let bytes = b"ab\n\nmuch too long\nabcd\nrest";
        let expected = [Some(b"ab".to_vec()), Some(vec![]), None, Some(b"abcd".to_vec())];
        for chunk in 1..=bytes.len() {
            assert_eq!(split(bytes, chunk), expected, "chunks of {chunk}");
        }
    }
}
