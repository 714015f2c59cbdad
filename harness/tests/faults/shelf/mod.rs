//! False annotations, races and leaks, and the legal servers that resemble them.

mod server;

use libtest_mimic::Trial;

pub use self::server::{Quirk, answer};
use crate::fault::{Fault, MODERN, fails, findings, report, warns};

const LEGAL: [(&str, Quirk); 4] = [
    ("shelf::soft_deletes", Quirk::None),
    ("shelf::logs_access_times_and_one_page", Quirk::Bookkeeping),
    ("shelf::a_pool_and_a_cache_that_fill", Quirk::Fills),
    ("shelf::garbage_that_is_collected", Quirk::Collects),
];
/// Without a sandbox, the tools that write are called only if they are allowed.
const ALLOWED: &[&str] = &["--allow-tool", "*"];
/// A leak takes hundreds of calls, and the probe has a share of the timeout for them.
const PATIENT: &[&str] = &["check", "--timeout", "30s"];

pub fn faults() -> Vec<Fault> {
    use server::serve;
    let allowed = [
        fails("annotations/read-only", "marks as read", || serve(Quirk::ReadingMarks)),
        warns("annotations/read-only", "counts reads", || serve(Quirk::ReadingCounts)),
        fails("annotations/idempotent", "tags twice", || serve(Quirk::TagsTwice)),
        fails("annotations/destructive", "discards for good", || serve(Quirk::DiscardsForGood)),
        fails("annotations/no-overwrite", "replaces a page", || serve(Quirk::ReplacesPage)),
        fails("concurrency/lost-write", "writes back a copy", || serve(Quirk::WritesBackCopy)),
        fails("concurrency/crossed-reply", "one variable", || serve(Quirk::SharesReply)),
        warns("leaks/memory", "keeps a buffer", || serve(Quirk::KeepsMemory)),
    ];
    let allowed = allowed.map(|fault| Fault { flags: ALLOWED, ..fault });
    let seen_on_linux = [
        fails("annotations/read-only", "writes a file", || serve(Quirk::ExportsFile)),
        fails("annotations/closed-world", "follows links", || serve(Quirk::FollowsLinks)),
        warns("leaks/descriptors", "never closes", || serve(Quirk::KeepsFiles)),
        warns("leaks/children", "never waits", || serve(Quirk::KeepsChildren)),
    ];
    let seen_on_linux = seen_on_linux.map(|fault| Fault { needs_sandbox: true, ..fault });
    let all = allowed.into_iter().chain(seen_on_linux);
    all.map(|fault| Fault { check: PATIENT, ..fault }.mended(|| serve(Quirk::None))).collect()
}

/// Says whether one of these servers has that name.
pub fn serve(name: &str) -> bool {
    LEGAL.iter().find(|it| it.0 == name).map(|it| server::serve(it.1)).is_some()
}

pub fn trials() -> [Trial; 4] {
    LEGAL.map(|(name, _)| {
        Trial::test(name, move || {
            let folder = tempfile::tempdir()?;
            let only = ["annotations/*", "concurrency/*", "leaks/*"].map(|it| ["--only", it]);
            let command = [PATIENT, &["--revision", MODERN], ALLOWED, &only.concat()].concat();
            let report = report(folder.path(), &command, name);
            assert_eq!(findings(&report), []);
            let results = report["results"].as_array().ok_or("no results")?;
            for rule in ["annotations/read-only", "annotations/idempotent", "leaks/memory"] {
                let has_passed =
                    results.iter().any(|it| it["rule"] == rule && it["outcome"] == "pass");
                assert!(has_passed, "{rule}: {report:#}");
            }
            Ok(())
        })
    })
}
