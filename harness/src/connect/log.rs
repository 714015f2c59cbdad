//! What a server has logged: its end, or all of it passed on.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use crate::text::harmless_log;

const BYTES_KEPT: usize = 16 << 10;
/// So many reads of that size empty a full pipe.
const READS_PER_PIPE: usize = 4;
/// A longer line is passed on as several.
const LONGEST_LINE: usize = 1 << 20;
const LINES_SHOWN: usize = 14;
const TRACE_LINES_AT_EACH_END: usize = 4;

/// A thread reads it, so that the server never waits for a session that is idle.
#[derive(Debug)]
pub(super) struct Log {
    pub tail: Arc<Mutex<Tail>>,
    /// `None` if the log is passed on.
    pipe: Option<Arc<PipeReader>>,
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
        let (pipe, writer) = io::pipe()?;
        let pipe = Arc::new(pipe);
        let kept = (!is_shared).then(|| Arc::clone(&pipe));
        let tail = Arc::<Mutex<Tail>>::default();
        let filled = Arc::clone(&tail);
        let reader = thread::Builder::new().spawn(move || {
            if is_shared {
                return copy_to_stderr(&pipe);
            }
            keep(&pipe, &filled);
        })?;
        Ok((Self { tail, pipe: kept, reader }, writer))
    }

    /// Of all that the server has written by now, however far behind the thread is.
    pub(super) fn length(&self) -> usize {
        let mut tail = self.tail.lock();
        for _ in 0..READS_PER_PIPE {
            if self.pipe.as_ref().and_then(|pipe| tail.take_ready(pipe)).unwrap_or(0) == 0 {
                break;
            }
        }
        tail.length
    }

    pub(super) fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }
}

impl Tail {
    /// Reads once, unless that would wait. It gives 0 at the end of the log.
    fn take_ready(&mut self, mut pipe: &PipeReader) -> Option<usize> {
        is_ready(pipe, false)?.then(|| {
            let mut chunk = vec![0; BYTES_KEPT];
            let count = pipe.read(&mut chunk).unwrap_or(0);
            self.push(&chunk[..count]);
            count
        })
    }

    fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        self.kept.extend_from_slice(bytes);
        self.kept.drain(..self.kept.len().saturating_sub(BYTES_KEPT));
    }

    /// What is still kept of the text that came after the log had this `length`, without colours.
    pub(super) fn since(&self, length: usize) -> String {
        let start = self.kept.len().saturating_sub(self.length.saturating_sub(length));
        let text = String::from_utf8_lossy(&self.kept[start..]);
        // By lines, since a sequence that is never ended would swallow all the rest.
        text.split_inclusive('\n').flat_map(anstream::adapter::strip_str).collect()
    }
}

/// Whether a read would return at once. `None` where the system cannot tell.
#[cfg(unix)]
fn is_ready(pipe: &PipeReader, waits: bool) -> Option<bool> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let timeout = (!waits).then_some(Timespec { tv_sec: 0, tv_nsec: 0 });
    Some(poll(&mut [PollFd::new(pipe, PollFlags::IN)], timeout.as_ref()).is_ok_and(|it| it > 0))
}

#[cfg(not(unix))]
fn is_ready(_: &PipeReader, _: bool) -> Option<bool> {
    None
}

/// Reads only under the lock, so that no text is ever between the pipe and the tail.
fn keep(mut pipe: &PipeReader, tail: &Mutex<Tail>) {
    while is_ready(pipe, true).is_some() {
        if tail.lock().take_ready(pipe) == Some(0) {
            return;
        }
    }
    let mut chunk = vec![0; BYTES_KEPT];
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        tail.lock().push(&chunk[..count]);
    }
}

fn copy_to_stderr(pipe: &PipeReader) {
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
    #[cfg(unix)]
    fn what_was_written_is_counted_at_once() {
        let (log, mut writer) = Log::start(false).unwrap();
        for length in 1..=500 {
            writer.write_all(b"x").unwrap();
            assert_eq!(log.length(), length);
        }
        drop(writer);
        log.reader.join().unwrap();
    }

    #[test]
    fn a_position_holds_after_the_start_is_dropped() {
        let mut log = Tail::default();
        log.push(&[b'x'; BYTES_KEPT * 2]);
        let position = log.length;
        log.push(b"new");
        assert_eq!((log.since(position).as_str(), log.since(0).len()), ("new", BYTES_KEPT));
    }

    #[test]
    fn colours_are_left_out() {
        let mut log = Tail::default();
        log.push(b"\x1b]0;title\n\x1b[2m12:00\x1b[0m\tpanicked\n");
        assert_eq!(log.since(0), "12:00\tpanicked\n");
    }
}
