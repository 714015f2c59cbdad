//! Every rule, seen to fail. Each seeded fault is a server that this program becomes when it is run
//! with `--serve NAME`. Its test checks that server, and replays the finding there and on a healthy one.

mod cancel;
mod chains;
mod completion;
mod content;
mod corpus;
mod coverage;
mod data;
mod elicitation;
mod errors;
mod fault;
mod host;
mod http;
mod input;
mod jsonrpc;
mod lifecycle;
mod lists;
mod logging;
mod lookalikes;
mod meta;
mod nextest;
mod notifications;
mod odd;
mod pagination;
mod path;
mod planted;
mod progress;
mod prompts;
mod questions;
mod resources;
mod shelf;
mod slips;
mod state;
mod stdio;
mod subscriptions;
mod suite;
mod tap;
mod task_server;
mod tasks;
mod templates;
mod tool_errors;
mod tools;
mod tunnel;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::fault::Fault;

#[rustfmt::skip]
fn faults() -> Vec<Fault> {
    [
        jsonrpc::faults(),
        stdio::faults(),
        http::faults(),
        lifecycle::faults(),
        tools::faults(),
        tool_errors::faults(),
        chains::faults(),
        data::faults(),
        path::faults(),
        shelf::faults(),
        resources::faults(),
        prompts::faults(),
        pagination::faults(),
        completion::faults(),
        content::faults(),
        errors::faults(),
        lists::faults(),
        meta::faults(),
        notifications::faults(),
        questions::faults(),
        subscriptions::faults(),
        tasks::faults(),
        templates::faults(),
        elicitation::faults(),
        input::faults(),
        state::faults(),
        progress::faults(),
        cancel::faults(),
        logging::faults(),
        host::faults(),
        tunnel::faults(),
    ]
    .concat()
}

fn main() -> ExitCode {
    if let [_, flag, name, ..] = std::env::args().collect::<Vec<_>>().as_slice()
        && flag == "--serve"
    {
        nextest::count_start();
        let mut mended = faults().into_iter().filter(|it| it.mended_name().as_ref() == Some(name));
        if let Some(serve) = mended.find_map(|fault| fault.mended) {
            serve();
            return ExitCode::SUCCESS;
        }
        if let Some(toy) = path::legal::find(name) {
            toy().serve();
            return ExitCode::SUCCESS;
        }
        match faults().into_iter().find(|fault| fault.name() == *name) {
            Some(fault) => (fault.serve)(),
            None if name == fault::HEALTHY && http::is_wanted() => http::Proxy::HEALTHY.serve(),
            None if name == fault::HEALTHY => tap::Tap::default().serve(),
            None if name == planted::BUGGY => planted::serve(true),
            None if name == planted::FIXED => planted::serve(false),
            None if state::serve(name) || chains::serve(name) || tool_errors::serve(name) => {}
            None if shelf::serve(name) || data::serve(name) || lookalikes::serve(name) => {}
            None => odd::serve(name),
        }
        return ExitCode::SUCCESS;
    }
    if let Some(status) = suite::run_if_wanted().or_else(nextest::run_if_wanted) {
        return status;
    }
    let trials = faults().into_iter().map(|fault| {
        let is_ignored =
            !cfg!(unix) && fault.needs_links() || !cfg!(target_os = "linux") && fault.needs_sandbox;
        let trial = Trial::test(fault.name(), move || {
            fault.prove();
            Ok(())
        });
        trial.with_ignored_flag(is_ignored)
    });
    // A whole check for each fault takes minutes, so these run only with `--ignored`.
    let isolations = faults().into_iter().map(|fault| {
        let trial = Trial::test(format!("alone::{}", fault.name()), move || {
            fault.isolate();
            Ok(())
        });
        trial.with_ignored_flag(true)
    });
    let trials = trials.chain(odd::trials()).chain(isolations).chain(corpus::trials(faults));
    let trials = trials
        .chain(path::legal::trials())
        .chain([path::clauses::trial().with_ignored_flag(!cfg!(unix))]);
    let trials = trials.chain([coverage::trial(faults())]);
    let trials =
        trials.chain(planted::trials()).chain(suite::trials()).chain([tool_errors::trial()]);
    let trials = trials.chain(state::trials()).chain(chains::trials()).chain(shelf::trials());
    let trials = trials.chain(data::trials()).chain(lookalikes::trials()).chain(nextest::trials());
    let mut arguments = Arguments::from_args();
    // The built-in test harness reads this variable, and `libtest_mimic` does not.
    let threads = std::env::var("RUST_TEST_THREADS").ok().and_then(|count| count.parse().ok());
    arguments.test_threads = arguments.test_threads.or(threads);
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
