//! Every transcript of the corpus, seen to fail on some seeded fault of a rule that it guards.

use std::path::Path;

use libtest_mimic::Trial;

use crate::fault::{Fault, findings, report};

pub fn trials(faults: fn() -> Vec<Fault>) -> impl Iterator<Item = Trial> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus");
    let entries = walkdir::WalkDir::new(&corpus).sort_by_file_name().into_iter().flatten();
    let paths = entries.map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.extension().is_some_and(|it| it == "assay")).map(move |path| {
        let name = path.strip_prefix(&corpus).unwrap_or(&path).with_extension("");
        let trial = Trial::test(format!("corpus::{}", name.display()), move || {
            let text = std::fs::read_to_string(&path)?;
            let guards = |rule: &str| text.lines().any(|line| line == format!("guards {rule}"));
            let folder = tempfile::tempdir()?;
            let replay = ["replay", path.to_str().ok_or("a path that is not UTF-8")?];
            let is_caught = |fault: &Fault| {
                let transport = if text.contains("\ntransport http") { fault.flags } else { &[] };
                let found =
                    findings(&report(folder.path(), &[&replay, transport].concat(), &fault.name()));
                found.iter().any(|(rule, line)| guards(rule) && line.starts_with("fail"))
            };
            let mut own = faults().into_iter().filter(|fault| guards(fault.rule));
            own.any(|fault| is_caught(&fault))
                .then_some(())
                .ok_or("no seeded fault fails it".into())
        });
        // Trying each fault of a rule in turn takes a while, so these run only with `--ignored`.
        trial.with_ignored_flag(true)
    })
}
