//! What the server does at the end of its input.

use crate::judge::Due;
use crate::rules::features::tools;
use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group::probed::<Shutdown>(&[
    Probe::new("end of input", &[&EXIT_AT_END], |prober| prober.last_case(Session::close))
        .doing(Work::Ending),
    Probe::new("end of input during a call", &[&REPLY_BEFORE_EXIT], close_busy).doing(Work::Ending),
]);

const SHUTDOWN: Section =
    &[(V2024_11_05, "basic/lifecycle#shutdown"), (V2026_07_28, "basic/transports/stdio#shutdown")];

static EXIT_AT_END: Rule = Rule {
    id: "stdio/exit-at-end",
    level: Level::Should,
    section: SHUTDOWN,
    summary: "The server exits soon after its input is closed.",
    fix: "Stop timers, listeners and children at the end of stdin, or hosts have to kill the server.",
    ..Rule::STDIO
};

static REPLY_BEFORE_EXIT: Rule = Rule {
    id: "stdio/reply-before-exit",
    level: Level::Advice,
    section: SHUTDOWN,
    summary: "A call that is still running when stdin closes gets its reply. Otherwise a client that pipes requests in loses the last ones.",
    fix: "At the end of stdin, wait for running handlers and flush stdout before exiting.",
    // From then on, the specification asks for a prompt exit.
    until: Rule::LEGACY.until,
    needs: Needs::SlowCall,
    ..Rule::STDIO
};

#[derive(Default)]
struct Shutdown;

impl Observer for Shutdown {
    fn exited(&mut self, conn: &Connection, verdicts: &mut Verdicts) {
        verdicts.held(&EXIT_AT_END);
        let is_call = |due: Due| due == Due::Work;
        // A call that waits for the client's answer can never be finished.
        let dropped =
            conn.ledger.in_flight().find(|sent| is_call(sent.due) && conn.questions.is_empty());
        match dropped {
            Some(sent) => {
                let message =
                    format!("the server exited without answering {}", sent.input.outline());
                verdicts.broke(&REPLY_BEFORE_EXIT, message).symptom(Symptom::Silence);
            }
            None if conn.ledger.finished().next().is_some_and(|last| is_call(last.due)) => {
                verdicts.held(&REPLY_BEFORE_EXIT);
            }
            None => {}
        }
    }

    fn still_running(&mut self, conn: &Connection, verdicts: &mut Verdicts) {
        // With a call unfinished, it may only be finishing its work.
        if conn.ledger.in_flight().next().is_none() && !conn.has_left_work {
            let message = "the server was still running well after its input was closed".to_owned();
            verdicts.broke(&EXIT_AT_END, message).symptom(Symptom::Silence);
        }
    }
}

fn close_busy(prober: &mut Prober<'_>) {
    if let Some((call, _)) = tools::slow_call(prober) {
        prober.case(|session| {
            session.begin("tools/call", call);
            session.close()
        });
    }
}
