//! Hands a suite's tests to `libtest_mimic`.

use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Trial};

use super::nextest::{self, Call};
use super::settings::Suite;
use super::verdicts::{Tests, Verdict};
use crate::connect::reaper;
use crate::text::{RunError, printable_lines};

impl Suite {
    /// Runs the tests that the command line selects, as the standard test harness would.
    pub fn run(self) -> ExitCode {
        let arguments = Arguments::from_args();
        reaper::watch_for_interrupt();
        let status = match nextest::call(&arguments) {
            None => self.run_in_this_process(&arguments),
            Some(Call::Shared(store)) => Tests::of(&self)
                .and_then(|tests| nextest::trials(&tests, &store, &arguments))
                .map(|trials| libtest_mimic::run(&arguments, trials).exit_code()),
            Some(Call::ListWhole) => {
                let whole = Trial::test(nextest::WHOLE, || Ok(()));
                Ok(libtest_mimic::run(&arguments, vec![whole]).exit_code())
            }
            Some(Call::RunWhole) => {
                self.run_in_this_process(&Arguments { filter: None, exact: false, ..arguments })
            }
        };
        status.unwrap_or_else(|error| {
            eprintln!("error: {}", printable_lines(&error.to_string()));
            ExitCode::from(2)
        })
    }

    /// The first test to run makes the run for all.
    fn run_in_this_process(&self, arguments: &Arguments) -> Result<ExitCode, RunError> {
        let (tests, selection) = (Tests::of(self)?, arguments.clone());
        let names = tests.names();
        let verdicts = Arc::new(LazyLock::new(move || {
            tests.run(&|name| !selection.is_filtered_out(&Trial::test(name, || Ok(()))))
        }));
        let trials = names.into_iter().map(|name| {
            let verdicts = Arc::clone(&verdicts);
            Trial::ignorable_test(name.clone(), move || Verdict::conclude(&verdicts, &name))
        });
        Ok(libtest_mimic::run(arguments, trials.collect()).exit_code())
    }
}
