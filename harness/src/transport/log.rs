//! The end of what a server has logged.

pub(super) const BYTES_KEPT: usize = 16 << 10;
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
