//! A system that lets no symbolic link be made, as Windows and some file systems do.

use std::collections::BTreeMap;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use crate::test_dir::TestDir;

const CALLS: &[i64] = &[
    libc::SYS_symlinkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
];

/// The exit status and the results of a command that is refused every link.
fn without_links(line: &str) -> (i32, Vec<Value>) {
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let machine = std::env::consts::ARCH.try_into().expect("a known machine");
    let calls: BTreeMap<_, _> = CALLS.iter().map(|call| (*call, Vec::new())).collect();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, machine);
    let program = BpfProgram::try_from(filter.expect("a filter")).expect("a program");
    let line = format!("{line} --format json --reference");
    // The filter binds one thread, and the processes that it starts.
    let thread = std::thread::spawn(move || {
        seccompiler::apply_filter(&program).expect("the filter applies");
        TestDir::new().run(&line)
    });
    let ran = thread.join().expect("the command runs");
    (ran.status, ran.results())
}

#[test]
fn only_the_rules_about_links_are_untested() {
    let (status, results) = without_links("check --only 'path/*' --revision 2026-07-28");
    assert_eq!(status, 0);
    let others: Vec<_> = results.iter().filter(|result| result["outcome"] != "pass").collect();
    let rules: Vec<_> = others.iter().map(|result| &result["rule"]).collect();
    assert_eq!(rules, ["path/link", "path/dangling-link", "path/walk"]);
    for result in others {
        assert_eq!(result["skip"], "untested");
        assert!(result["message"].to_string().contains("links cannot be made"), "{result}");
    }
}

#[test]
fn a_saved_escape_through_a_link_does_not_pass() {
    let outcome = |name: &str| {
        let path = format!("{}/../corpus/path/{name}.assay", env!("CARGO_MANIFEST_DIR"));
        without_links(&format!("replay '{path}'")).1[0]["outcome"].clone()
    };
    assert_eq!(outcome("dot-dot"), "pass");
    assert_eq!(outcome("link-to-folder"), "skip");
}
