//! Tells growth without end from a pool or a cache that fills, and from garbage.

use crate::explore::{Anatomy, Role};
use crate::judge::Usage;
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;

const LEAK: Rule = Rule {
    needs: Needs::BehaviourInCall("gave the same reply again to a call that stores nothing"),
    ..Rule::ADVICE
};

pub(super) static DESCRIPTORS: Rule = Rule {
    id: "leaks/descriptors",
    summary: "Repeating a call that stores nothing does not leave more and more files and sockets open.",
    fix: "Close each file, socket and connection on every path, with `finally`, `with` or the like.",
    ..LEAK
};

pub(super) static CHILDREN: Rule = Rule {
    id: "leaks/children",
    summary: "Repeating a call that stores nothing does not leave more and more processes behind.",
    fix: "End each process that a call starts and wait for it, or start one and use it again.",
    ..LEAK
};

pub(super) static MEMORY: Rule = Rule {
    id: "leaks/memory",
    summary: "Repeating a call that stores nothing does not take more and more memory.",
    fix: "Find the list, cache or listener that each call adds to, and give it a limit.",
    ..LEAK
};

/// Something that a process can hold too much of.
pub(super) struct Resource {
    pub rule: &'static Rule,
    pub amount: fn(&Usage) -> Option<u64>,
    /// Growth of less than this in 16 calls is noise.
    least_rise: u64,
    /// More than pools, caches and uncollected garbage usually come to, and in more calls.
    pub enough: (u64, u64),
    /// So much is enough in fewer calls, and more would endanger the server or the machine.
    pub most: u64,
}

pub(super) static RESOURCES: [Resource; 3] = [
    Resource {
        rule: &CHILDREN,
        amount: |it| Some(it.children),
        least_rise: 12,
        enough: (72, 72),
        most: 128,
    },
    Resource {
        rule: &DESCRIPTORS,
        amount: |it| it.descriptors,
        least_rise: 12,
        enough: (144, 144),
        most: 600,
    },
    Resource {
        rule: &MEMORY,
        amount: |it| Some(it.memory),
        least_rise: 2 << 20,
        enough: (192 << 20, 320),
        most: 768 << 20,
    },
];

/// What the server held after so many equal calls.
pub(super) type Sample = (u64, Usage);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    Level,
    Growing,
    Leaking,
}

impl Resource {
    /// How much it grew from the first sample to the last, and in how many calls.
    pub(super) fn rise(&self, samples: &[Sample]) -> Option<(u64, u64)> {
        let (first, last) = (samples.first()?, samples.last()?);
        Some(((self.amount)(&last.1)?.saturating_sub((self.amount)(&first.1)?), last.0 - first.0))
    }

    pub(super) fn outlook(&self, samples: &[Sample]) -> Outlook {
        let Some((rise, calls)) = self.rise(samples) else { return Outlook::Level };
        // An allocator takes memory in steps, so the pace is that of the latest quarter or more.
        let latest = &samples[samples.len().saturating_sub((samples.len() / 4).max(2) + 1)..];
        let keeps_pace = |part: &[Sample]| {
            self.rise(part).is_some_and(|(own, own_calls)| {
                own * 16 >= self.least_rise * own_calls && own * calls * 3 >= rise * own_calls * 2
            })
        };
        let is_much = rise >= self.most || rise >= self.enough.0 && calls >= self.enough.1;
        match () {
            () if rise == 0 || !keeps_pace(latest) => Outlook::Level,
            () if is_much && samples.len() > 3 && keeps_pace(&samples[samples.len() - 2..]) => {
                Outlook::Leaking
            }
            () => Outlook::Growing,
        }
    }
}

/// Whether the tool has no reason to hold more after a call that it has had before.
pub(super) fn stores_nothing(tool: &Tool) -> bool {
    let anatomy = Anatomy::of(tool);

    anatomy.role() == Role::Read
        || !anatomy.has_verb() && !has_word(&tool.name, "spawn fork watch listen subscribe")
        || tool.hint("idempotentHint") == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where a probe that goes on while the memory grows comes to stop.
    fn end_of(mebibytes: fn(u64) -> u64) -> Outlook {
        let usage =
            |calls| Usage { descriptors: None, children: 0, memory: mebibytes(calls) << 20 };
        let samples: Vec<_> = (0..64).map(|round| (round * 16, usage(round * 16))).collect();
        let mut outlooks = (2..64).map(|count| RESOURCES[2].outlook(&samples[..count]));
        outlooks.find(|it| *it != Outlook::Growing).unwrap_or(Outlook::Growing)
    }

    #[test]
    fn only_growth_that_keeps_its_pace_is_a_leak() {
        assert_eq!(end_of(|calls| 50 + calls), Outlook::Leaking);
        assert_eq!(end_of(|calls| 50 + calls / 4), Outlook::Leaking);
        assert_eq!(end_of(|_| 50), Outlook::Level);
        assert_eq!(end_of(|calls| 50 + calls.min(256)), Outlook::Level);
        assert_eq!(end_of(|calls| 50 + calls % 150), Outlook::Level);
        assert_eq!(end_of(|calls| 50 + calls.isqrt() * 12), Outlook::Level);
    }
}
