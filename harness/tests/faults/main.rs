//! Every rule, seen to fail. Each seeded fault is a server that this program becomes when it is run
//! with `--serve NAME`. Its test checks that server, and replays the finding there and on a healthy one.

mod fault;
mod jsonrpc;
mod tap;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::fault::Fault;

#[rustfmt::skip]
fn faults() -> Vec<Fault> {
    [
        jsonrpc::faults(),
    ]
    .concat()
}

fn main() -> ExitCode {
    if let [_, flag, name, ..] = std::env::args().collect::<Vec<_>>().as_slice()
        && flag == "--serve"
    {
        match faults().into_iter().find(|fault| fault.name() == *name) {
            Some(fault) => (fault.serve)(),
            None if name == fault::HEALTHY => tap::Tap::default().serve(),
            None => panic!("no fault is called {name}"),
        }
        return ExitCode::SUCCESS;
    }
    let trials = faults().into_iter().map(|fault| {
        Trial::test(fault.name(), move || {
            fault.prove();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
