//! nextest starts a process for each test, and takes any that exits with 0 for a pass. It skips only
//! what was listed as ignored. So the run is made while it lists, and each test reads its verdict.

use std::env;
use std::path::PathBuf;

use libtest_mimic::{Arguments, Completion, Trial};

use super::store::Store;
use super::verdicts::{Tests, Verdict};
use crate::text::RunError;

/// The one test that stands for all, where the run cannot be made while they are listed.
pub(super) const WHOLE: &str = "suite";

/// What nextest wants of this process.
pub(super) enum Call {
    /// The list or one test, from a run that its other processes share.
    Shared(Store),
    ListWhole,
    RunWhole,
}

/// `None` if nextest did not start this process. The child of a test inherits its variables.
pub(super) fn call(arguments: &Arguments) -> Option<Call> {
    env::var_os("NEXTEST")?;
    // Before 0.9.138, a listing is not told the id of its run.
    let store = || Store::open(&env::var("NEXTEST_RUN_ID").ok()?, &round()).ok();
    if arguments.list {
        let store = if has_scripts() { None } else { store() };
        return Some(store.map_or(Call::ListWhole, Call::Shared));
    }
    match arguments.filter.as_ref().filter(|_| arguments.exact)? {
        name if env::var("NEXTEST_TEST_NAME").is_ok_and(|own| own != *name) => None,
        name if name == WHOLE => Some(Call::RunWhole),
        _ => store().map(Call::Shared),
    }
}

pub(super) fn trials(
    tests: &Tests,
    store: &Store,
    arguments: &Arguments,
) -> Result<Vec<Trial>, RunError> {
    let run = || tests.run(&|_| true);
    if arguments.list {
        // nextest asks for all the tests and for the ignored ones at once. One of the two runs.
        let verdicts = arguments.ignored.then(|| store.renew(run)).transpose()?.unwrap_or_default();
        let listed = tests.names().into_iter().map(|name| {
            let is_ignored = matches!(verdicts.get(&name), Some(Verdict::Ignored(_)));
            Trial::test(name, || Ok(())).with_ignored_flag(is_ignored)
        });
        return Ok(listed.collect());
    }
    let name = arguments.filter.clone().unwrap_or_default();
    let verdicts = store.read_or_make(run)?;
    let trial = Trial::test(name.clone(), move || match Verdict::conclude(&verdicts, &name)? {
        Completion::Completed => Ok(()),
        Completion::Ignored { reason } => Err(format!(
            "skipped: {}\nnextest cannot skip a test that it has started, and this is no pass",
            reason.unwrap_or_default()
        )
        .into()),
    });
    Ok(vec![trial.with_ignored_flag(arguments.ignored)])
}

/// A retry and a round of a stress test ask for a new run. The first of each takes the listing's.
fn round() -> String {
    let number = |name, first| env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(first);
    let numbers: [u64; 2] = [number("NEXTEST_STRESS_CURRENT", 0), number("NEXTEST_ATTEMPT", 1)];
    format!("{numbers:?}")
}

/// Scripts run after the listing, and may be what builds or starts the server.
fn has_scripts() -> bool {
    let root = PathBuf::from(env::var_os("NEXTEST_WORKSPACE_ROOT").unwrap_or_default());
    let config = std::fs::read_to_string(root.join(".config/nextest.toml")).unwrap_or_default();
    let config = config.parse::<toml::Table>().unwrap_or_default();
    config.contains_key("scripts") || config.contains_key("script")
}
