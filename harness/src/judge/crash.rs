//! Recognises what language runtimes print for an exception or a panic.

use std::sync::LazyLock;

use regex::RegexSet;

static TRACES: LazyLock<Result<RegexSet, regex::Error>> = LazyLock::new(|| {
    RegexSet::new([
        // Rust
        r"thread .* panicked at ",
        // Python, also as `rich` and exception groups frame it
        r"Traceback \(most recent call last\)",
        // JavaScript
        r"(?m)^\s+at .*:\d+:\d+\)?( \{)?\r?$",
        // Go
        r"(?m)^goroutine \d+ .*\[running\]:",
        // The JVM
        r"(?m)^\s+at [\w.$/<>]+\(\w+\.\w+:\d+\)",
        // .NET
        r"(?m)^\s+at [\w.<>`]+\(.*\)( in .*:line \d+)?\r?$",
        // Ruby
        r"\.rb:\d+:in [`']",
        // PHP
        r"Fatal error: +Uncaught ",
    ])
});

pub(super) fn has_trace(log: &str) -> bool {
    TRACES.as_ref().is_ok_and(|traces| traces.is_match(log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_are_told_from_chatter() {
        let traces = [
            "thread 'tokio-runtime-worker' (4711) panicked at src/main.rs:10:5:\nboom",
            "Traceback (most recent call last):\n  File \"m.py\", line 3, in f\nKeyError: 1",
            "TypeError: x is not a function\n    at run (file:///srv/a.mjs:7:18)\n",
            "panic: boom\n\ngoroutine 7 [running]:\nmain.f()",
            "java.lang.IllegalStateException\n\tat org.example.Tools.run(Tools.java:31)",
            "System.Exception: boom\r\n   at Tools.Run(String q) in C:\\Tools.cs:line 9\r\n",
            "tools.rb:4:in 'Integer#/': divided by 0 (ZeroDivisionError)",
            "PHP Fatal error:  Uncaught TypeError: boom in /srv/a.php:3",
        ];
        for trace in traces {
            assert!(has_trace(trace), "{trace}");
        }
        for chatter in ["started at 12:30:05", "ERROR retrying in 5 s", "no panic: all is well"] {
            assert!(!has_trace(chatter), "{chatter}");
        }
    }
}
