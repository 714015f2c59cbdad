//! Reads the author's frame from the trace that Rust, Go, Python or Node prints on stderr.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::exception::{Exception, Raiser, StackFrame};

/// Each matches a whole trace, and each of its frames. Python's has the innermost last.
static TRACES: LazyLock<Vec<(Regex, Regex, bool)>> = LazyLock::new(|| {
    let patterns = [
        (
            r"panicked at .*\n(?<message>.*)(?:\nstack backtrace:(?:\n .*)*)?",
            r"(?m)(?:panicked|^ +) at (?<path>.+\.rs):(?<line>\d+):(?<column>\d+)",
            false,
        ),
        (
            r"(?m)^(?:panic|fatal error): (?<message>.*)\n(?:.*\n){0,8}?goroutine \d+ .*(?:\n.+)*",
            r"(?m)^(?<function>\S+)\(.*\)\n\t(?<path>.+\.go):(?<line>\d+)",
            false,
        ),
        (
            r#"(?m)(?:^[ |]+File ".*\n(?:[ |]*  [^|\n].*\n)*?)+(?: +\| )?(?<type>[A-Za-z_][\w.]*)(?:: (?<message>.*))?$"#,
            r#"File "(?<path>[^<].*)", line (?<line>\d+), in (?<function>.*)"#,
            true,
        ),
        (
            r"(?m)^(?<type>[\w$]*(?:Error|Exception))(?: \[\w+\])?(?:: (?<message>.*))?\n(?:.*\n){0,8}?(?: +at .*\n?)+",
            r"(?m)^ +at (?:async )?(?:(?<function>.*?) \()?(?:file://)?(?<path>(?:/|\w:\\).*?):(?<line>\d+):(?<column>\d+)",
            false,
        ),
    ];
    let compile = |(trace, frame, is_reversed)| {
        Some((Regex::new(trace).ok()?, Regex::new(frame).ok()?, is_reversed))
    };
    patterns.into_iter().filter_map(compile).collect()
});

/// The folders in which each of those keeps its own library and other people's.
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "/rustc/", "/.cargo/", "/cargo/registry/", "/rustlib/", "library/core/", "library/std/", "library/alloc/",
    "/pkg/mod/", "@v", "/vendor/", "/go/src/runtime/", "/src/runtime/panic.go", "/usr/local/go/", "/usr/lib/go",
    "/libexec/src/", "/hostedtoolcache/", "/site-packages/", "/dist-packages/", "/lib/python", "/Lib/",
    "/node_modules/",
];

/// The last exception in `log` that passed through the author's code.
pub(super) fn last_in(log: &str) -> Option<Exception> {
    let log = log.replace("\r\n", "\n");
    let found = TRACES.iter().flat_map(|(trace, frame, is_reversed)| {
        trace.captures_iter(&log).filter_map(move |whole| {
            let mut frames: Vec<_> = frame.captures_iter(&whole[0]).filter_map(own_frame).collect();
            if *is_reversed {
                frames.reverse();
            }
            frames.dedup();
            let part = |name| whole.name(name).map(|it| it.as_str().to_owned());
            let exception = Exception {
                kind: part("type").unwrap_or("panic".to_owned()),
                message: part("message").unwrap_or_default(),
                raiser: Raiser::Unknown,
                escaped: true,
                frames,
                cause: None,
                is_logged: true,
            };
            (!exception.frames.is_empty()).then_some((whole.get(0)?.start(), exception))
        })
    });
    found.max_by_key(|(start, _)| *start).map(|(_, exception)| exception)
}

fn own_frame(found: Captures<'_>) -> Option<StackFrame> {
    let function = found.name("function").map_or("", |it| it.as_str());
    let path = found["path"].replace('\\', "/");
    let is_foreign = FOREIGN.iter().any(|folder| path.contains(folder))
        || function == "panic"
        || function.starts_with("runtime.");
    let frame = StackFrame {
        path: found["path"].to_owned(),
        line: found["line"].parse().ok()?,
        column: found.name("column").and_then(|it| it.as_str().parse().ok()),
        function: function.to_owned(),
    };
    (!is_foreign).then_some(frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_frame_of_the_authors_is_found() {
        let python = "Traceback (most recent call last):\n  File \"/a/s.py\", line 9, in <module>\n    \
                      main()\n  File \"/a/s.py\", line 4, in f\n    loads(q)\n    ^^^^^\n  \
                      File \"/usr/lib/python3.12/json/a.py\", line 3, in g\n    raise E\nValueError: no\n";
        let group =
            format!("  + Exception Group Traceback:\n    | {}", python.replace('\n', "\n    | "));
        for (log, expected) in [
            (
                "thread 'w' (7) panicked at src/main.rs:10:5:\nboom\nnote: run",
                "panic boom src/main.rs:10",
            ),
            (
                "panicked at /rustc/1/library/core/src/a.rs:1:5:\nboom\nstack backtrace:\n   0: a::f\n      \
                 at ./src/a.rs:7:9\n",
                "panic boom ./src/a.rs:7",
            ),
            (
                "panic: nil map\n\ngoroutine 7 [running]:\npanic({0x1, 0x2})\n\t/opt/g/src/runtime/p.go:7 +0x1\n\
                 main.(*T).add(0x0)\n\t/a/main.go:21 +0x1d\nmain.main()\n\t/a/main.go:40 +0x2\n",
                "panic nil map /a/main.go:21",
            ),
            (python, "ValueError no /a/s.py:4"),
            (&group, "ValueError no /a/s.py:4"),
            (
                "TypeError: x\r\n    at p (/a/node_modules/z/i.js:1:2)\r\n    at async run (file:///a/s.mjs:7:18)\r\n",
                "TypeError x /a/s.mjs:7",
            ),
        ] {
            let found = last_in(log).unwrap_or_else(|| panic!("{log}"));
            let StackFrame { path, line, .. } = &found.frames[0];
            assert_eq!(format!("{} {} {path}:{line}", found.kind, found.message), expected);
        }
        assert!(last_in("panicked at /h/.cargo/registry/src/x/a.rs:1:5:\nboom").is_none());
    }
}
