//! One process without the agent, on which findings are tried one after another.
//!
//! It cannot show that a transcript stands alone. So it serves to show that a reply is not the
//! agent's doing, and for further findings once time is short. What it does not show is tried on a
//! process of its own.

use super::Unconfirmed;
use super::agent::without_agent;
use super::{Plan, Survey};
use crate::judge::Symptom;
use crate::session::{Control, Session};
use crate::transcript::{self, Step};

/// Whether the violation follows the usual opening, and leaves the process at work.
fn fits(plan: &Plan, seen: &Unconfirmed) -> bool {
    plan.jobs > 1
        && plan.config.set_up.is_none()
        && seen.bounds.is_some_and(|bounds| bounds.opening_end > 0)
        && seen.violation.symptom != Symptom::Death
        && !seen.violation.timed_out()
}

impl Survey {
    /// Plays `case` on the joint process, and gives what `look` sees there.
    pub(super) fn try_jointly<T>(
        &self,
        plan: &Plan,
        seen: &Unconfirmed,
        case: &[Step],
        look: impl FnOnce(&mut Session) -> Option<T>,
    ) -> Option<T> {
        let is_plain = |step: &Step| match step {
            Step::Control(control) => matches!(control, Control::Sync | Control::Pause(_)),
            _ => true,
        };
        if !fits(plan, seen) || !case.iter().all(is_plain) {
            return None;
        }
        let mut joint = self.pool.joint.lock();
        let mut session = joint.take().or_else(|| self.start(&without_agent(plan).into()).ok())?;
        if !session.has_spoken() {
            session.open().and_then(|_| session.settle()).ok()?;
        }
        session.take_verdicts();
        session.truncate_log(0);
        session.begin_case(0);
        transcript::play(case, &mut session, &plan.target.secrets(), &|_| None);
        let shown = look(&mut session);
        *joint = Some(session).filter(|it| it.is_usable() && !it.judge.is_survival_only());
        shown
    }
}
