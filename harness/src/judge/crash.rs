//! Recognises what language runtimes print for an exception or a panic.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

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

pub(crate) fn has_trace(log: &str) -> bool {
    TRACES.as_ref().is_ok_and(|traces| traces.is_match(log))
}

/// The first group of each is a type, or else the runtime's own words. None takes the author's
/// message, which may quote the input.
static EXCEPTIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        // Python
        r#"(?m)^ +File ".*", line \d+.*\n(?:[ \t].*\n)*([A-Za-z_][\w.]*)"#,
        // JavaScript, the JVM and .NET
        r#"(?m)^(?:Exception in thread ".*" |Unhandled exception\. |(?:error: )?Uncaught (?:\(in promise\) )?)?((?:[\w.$]*)(?:Error|Exception))\b.*\n(?:.*\n){0,8}?\s+at "#,
        // Rust
        r"panicked at .*\s+(index out of bounds|attempt to [a-z ]+[a-z]|called `\w+::\w+\(\)`|(?:start |end )?byte index)",
        // Go
        r"(?m)^panic: runtime error: ([a-z ]+[a-z])",
        // Ruby
        r"(?m)\.rb:\d+:in [`'].*\(([A-Z][\w:]*)\)\r?$",
        // PHP
        r"Fatal error: +Uncaught ([\w\\]+)",
    ];
    patterns.into_iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

/// The type of the last exception in these lines, which no input and no edit elsewhere changes.
pub(super) fn exception(logged: &[String]) -> Option<String> {
    let log = logged.join("\n");
    let all = EXCEPTIONS.iter().flat_map(|pattern| pattern.captures_iter(&log));
    let last = all.filter_map(|groups| groups.get(1)).max_by_key(regex::Match::start)?;
    Some(last.as_str().replace(['`', '(', ')'], ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_is_named_without_its_message_or_place() {
        let named = |log: &str| exception(&Vec::from_iter(log.lines().map(str::to_owned)));
        for (log, name) in [
            ("  File \"m.py\", line 3, in f\n    d[q]\nKeyError: 'x'\nbye", "KeyError"),
            ("RangeError [E]: 7\n    at run (a.mjs:7:18)\n\nNode.js v22", "RangeError"),
            (
                "Exception in thread \"main\" a.BadException: x\n\tat a.T.f(T.java:3)",
                "a.BadException",
            ),
            ("panicked at a.rs:1:5:\nattempt to divide by zero", "attempt to divide by zero"),
            ("panic: runtime error: index out of range [5]", "index out of range"),
            ("t.rb:4:in 'f': divided by 0 (ZeroDivisionError)", "ZeroDivisionError"),
            ("PHP Fatal error:  Uncaught TypeError: boom", "TypeError"),
        ] {
            assert_eq!(named(log).as_deref(), Some(name));
        }
        assert_eq!(named("Error: retrying\npanicked at a.rs:1:5:\nno such note"), None);
    }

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
