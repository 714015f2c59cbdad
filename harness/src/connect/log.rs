//! What a server has logged: its end, or all of it passed on.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use crate::text::harmless_log;

const BYTES_KEPT: usize = 16 << 10;
/// A longer line is passed on as several.
const LONGEST_LINE: usize = 1 << 20;
const LINES_SHOWN: usize = 14;
const TRACE_LINES_AT_EACH_END: usize = 4;

/// A thread reads it, so that the server never waits for a session that is idle.
#[derive(Debug)]
pub(super) struct Log {
    pub tail: Arc<Mutex<Tail>>,
    reader: JoinHandle<()>,
}

#[derive(Debug, Default)]
pub(super) struct Tail {
    kept: Vec<u8>,
    /// Of all that was logged, kept or not.
    pub length: usize,
}

impl Log {
    /// Also returns the pipe for the server to write to. A shared log is passed on and not kept.
    pub(super) fn start(is_shared: bool) -> io::Result<(Self, PipeWriter)> {
        let (mut pipe, writer) = io::pipe()?;
        let tail = Arc::<Mutex<Tail>>::default();
        let filled = Arc::clone(&tail);
        let reader = thread::Builder::new().spawn(move || {
            if is_shared {
                return copy_to_stderr(pipe);
            }
            let mut chunk = vec![0; BYTES_KEPT];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                filled.lock().push(&chunk[..count]);
            }
        })?;
        Ok((Self { tail, reader }, writer))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }
}

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        self.kept.extend_from_slice(bytes);
        self.kept.drain(..self.kept.len().saturating_sub(BYTES_KEPT));
    }

    /// What is still kept of the text that came after the log had this `length`.
    pub(super) fn since(&self, length: usize) -> String {
        let start = self.kept.len().saturating_sub(self.length.saturating_sub(length));
        String::from_utf8_lossy(&self.kept[start..]).into_owned()
    }
}

fn copy_to_stderr(pipe: PipeReader) {
    let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
    while let Ok(1..) = (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut line) {
        if line.len() == LONGEST_LINE {
            line.push(b'\n');
        }
        let text = String::from_utf8_lossy(&line);
        let shown = harmless_log(&text);
        let _ = io::stderr().write_all(if shown == text { &line } else { shown.as_bytes() });
        line.clear();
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
        let mut log = Tail::default();
        log.push(&[b'x'; BYTES_KEPT * 2]);
        let position = log.length;
        log.push(b"new");
        assert_eq!((log.since(position).as_str(), log.since(0).len()), ("new", BYTES_KEPT));
    }
}
