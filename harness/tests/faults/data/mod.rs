//! Faults in stored data, and stores that are odd but legal.

mod notes;

use libtest_mimic::Trial;

use self::notes::{Quirk, serve as notes};
use crate::fault::{Fault, MODERN, fails, findings, report};

/// The probes' time follows from the timeout, and must not run out on a busy machine.
const PATIENT: &[&str] = &["--timeout", "30s"];
const LEGAL: [Quirk; 10] = [
    Quirk::None,
    Quirk::ReusesIds,
    Quirk::Upserts,
    Quirk::FlagsDeleted,
    Quirk::HidesDeleted,
    Quirk::Normalises,
    Quirk::Renders,
    Quirk::PagesAndAbridges,
    Quirk::DropsTheOldest,
    Quirk::StampsReplies,
];

pub fn faults() -> Vec<Fault> {
    let faults = [
        fails("data/text-changed", "expands dollars", || notes(Quirk::ExpandsDollars)),
        fails("data/text-changed", "reads as Latin-1", || notes(Quirk::ReadsAsLatin1)),
        fails("data/text-changed", "cuts at a quote", || notes(Quirk::CutsAtAQuote)),
        fails("data/edit-misses", "searches for a pattern", || notes(Quirk::SearchesForAPattern)),
        fails("data/created-missing", "loses some notes", || notes(Quirk::LosesNotesWithQuotes)),
        fails("data/deleted-remains", "stale list", || notes(Quirk::KeepsDeletedInTheList)),
        fails("data/refused-changes", "checks too late", || notes(Quirk::ChecksTooLate)),
        fails("data/dry-run-changes", "ignores the flag", || notes(Quirk::IgnoresDryRun)),
        fails("data/collateral", "clears other fields", || notes(Quirk::ClearsOtherFields)),
        fails("data/collateral", "deletes the next too", || notes(Quirk::DeletesTheNext)),
        fails("data/collateral", "counts ids from its size", || notes(Quirk::CountsIdsFromItsSize)),
        fails("data/file-mode", "replaces the file", || notes(Quirk::ReplacesTheFile)),
        fails("data/filter-disagrees", "shifts fields", || notes(Quirk::ShiftsFilteredFields)),
        Fault {
            check: &["fuzz", "--cases", "1000"],
            ..fails("data/dry-run-changes", "fuzzed", || notes(Quirk::IgnoresDryRun))
        },
    ];
    faults.map(|it| Fault { flags: PATIENT, ..it }.mended(|| notes(Quirk::None))).into()
}

pub fn trials() -> impl Iterator<Item = Trial> {
    LEGAL.into_iter().map(|quirk| {
        Trial::test(name(quirk), move || {
            let folder = tempfile::tempdir()?;
            let check = [&["check", "--only", "data/*", "--revision", MODERN], PATIENT].concat();
            let report = report(folder.path(), &check, &name(quirk));
            assert_eq!(findings(&report), []);
            let results = report["results"].as_array().into_iter().flatten();
            let mut untried = results.filter(|it| it["outcome"] != "pass");
            let is_excused = |it: &serde_json::Value| match quirk {
                Quirk::None => false,
                _ => it["rule"] != "data/text-changed",
            };
            assert!(untried.all(is_excused), "{report:#}");
            Ok(())
        })
    })
}

/// Says whether there is a legal store of this name, once it has served.
pub fn serve(wanted: &str) -> bool {
    LEGAL.into_iter().find(|quirk| name(*quirk) == wanted).map(notes).is_some()
}

fn name(quirk: Quirk) -> String {
    format!("data::legal::{quirk:?}")
}
