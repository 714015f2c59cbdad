//! What a server has logged: its end, or all of it passed on.

use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};
use std::sync::mpsc::{self, Receiver};

use super::process::ENDING_TIME;
use crate::text::harmless_log;

pub(super) const BYTES_KEPT: usize = 16 << 10;
/// A longer line is passed on as several.
const LONGEST_LINE: usize = 1 << 20;
const LINES_SHOWN: usize = 14;
const TRACE_LINES_AT_EACH_END: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Log {
    tail: Vec<u8>,
    /// Of all that was logged, kept or not.
    length: usize,
}

impl Log {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        self.tail.extend_from_slice(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(BYTES_KEPT));
    }

    pub(super) fn length(&self) -> usize {
        self.length
    }

    /// What is still kept of the text that came after the log had this `length`.
    pub(super) fn since(&self, length: usize) -> String {
        let start = self.tail.len().saturating_sub(self.length.saturating_sub(length));
        String::from_utf8_lossy(&self.tail[start..]).into_owned()
    }
}

/// Copies a server's log to the harness's stderr, line by line.
pub(super) struct Copier {
    ended: Receiver<()>,
}

impl Copier {
    /// Also returns the pipe for the server to write to.
    pub(super) fn start() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let (running, ended) = mpsc::channel();
        std::thread::spawn(move || {
            let (_running, mut reader, mut line) = (running, BufReader::new(reader), Vec::new());
            while let Ok(1..) = (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)
            {
                if line.len() == LONGEST_LINE {
                    line.push(b'\n');
                }
                let text = String::from_utf8_lossy(&line);
                let shown = harmless_log(&text);
                let _ =
                    io::stderr().write_all(if shown == text { &line } else { shown.as_bytes() });
                line.clear();
            }
        });
        Ok((Self { ended }, writer))
    }
}

/// The last lines say why the server ended.
impl Drop for Copier {
    fn drop(&mut self) {
        let _ = self.ended.recv_timeout(ENDING_TIME);
    }
}

/// A long stack trace loses its middle, since most runtimes name the cause before it.
pub(crate) fn last_lines(log: &str) -> Vec<String> {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut kept = Vec::new();
    for run in lines.chunk_by(|one, next| is_indented(one) && is_indented(next)) {
        let end = TRACE_LINES_AT_EACH_END;
        if run.len() > 2 * end + 1 {
            kept.extend([&run[..end], &["    …"], &run[run.len() - end..]].concat());
        } else {
            kept.extend(run);
        }
    }
    let shown = kept.iter().skip(kept.len().saturating_sub(LINES_SHOWN));
    shown.map(|line| (*line).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trace_does_not_push_out_its_cause() {
        let frames: String = (0..60).map(|frame| format!("  {frame}: call\n")).collect();
        let log = format!("{}out of memory\nbacktrace:\n{frames}", "chatter\n".repeat(50));
        let shown = last_lines(&log);
        assert_eq!(shown[3..6], ["out of memory", "backtrace:", "  0: call"]);
        assert_eq!((shown.len(), shown[13].as_str()), (LINES_SHOWN, "  59: call"));
    }

    #[test]
    fn a_position_holds_after_the_start_is_dropped() {
        let mut log = Log::default();
        log.push(&[b'x'; BYTES_KEPT * 2]);
        let position = log.length();
        log.push(b"new");
        assert_eq!((log.since(position).as_str(), log.since(0).len()), ("new", BYTES_KEPT));
    }
}
