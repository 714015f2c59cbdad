//! Lays each effect to the calls that were under way, and excuses what the sandbox has caused.

use std::sync::Arc;

use super::effect::{Effect, EffectKind, Effects, IDLE_SIGHTINGS, MEMORY, Usage, add_within_limit};
use super::tree::TreeChange;
use super::{Judge, Message, Sent};
use crate::spec::protocol;

impl Judge {
    /// The calls that are under way, oldest first.
    pub(crate) fn work(&self) -> impl Iterator<Item = &Arc<Sent>> {
        self.conn.ledger.in_flight().filter(|sent| protocol::does_work(&sent.input.method))
    }

    /// The session has seen the server do this since it last looked.
    pub(crate) fn happened(&mut self, mut effects: Vec<Effect>) {
        if effects.is_empty() {
            return;
        }
        let work: Vec<_> = self.work().cloned().collect();
        let (log, conduct) = (&mut self.effects, &mut self.verdicts.reach.conduct);
        effects.sort();
        effects.dedup();
        effects.retain(|effect| !log.is_idle(effect));
        if work.is_empty() {
            // A call that was left may still be trying, which is no habit of the idle server.
            effects
                .retain(|it| !self.conn.has_left_work || it.kind != EffectKind::BlockedConnection);
            for effect in effects.into_iter().take(MEMORY.saturating_sub(log.idle.len())) {
                let seen = log.idle.entry(effect.clone()).or_default();
                *seen += 1;
                conduct.idle.extend((*seen == IDLE_SIGHTINGS).then_some(effect));
            }
            return;
        }
        for sent in &work {
            let own = log.calls.entry(sent.serial).or_default();
            own.is_shared |= work.len() > 1;
            let connects = |kind| kind == EffectKind::BlockedConnection;
            own.has_retried |= own.has(connects) && effects.iter().any(|it| connects(it.kind));
            add_within_limit(&mut own.all, &effects);
        }
        while log.calls.len() > MEMORY {
            log.calls.pop_first();
        }
        if let Some(subject) = super::attribution::at_work(&self.conn) {
            conduct.add_effects(&subject, &effects);
        }
    }

    /// Shows the rules the effects of the request that was answered last. `files` is what has
    /// changed since it was sent, if that is known.
    pub(crate) fn conclude_effects(&mut self, files: Option<Vec<Effect>>, tree: TreeChange) {
        let Some(sent) = self.conn.ledger.finished().next().cloned() else { return };
        let mut effects = self.effects.calls.remove(&sent.serial).unwrap_or_default();
        if let (Some(mut files), Some(subject)) = (files, &sent.subject) {
            files.retain(|effect| !self.effects.is_idle(effect));
            add_within_limit(&mut effects.all, &files);
            self.verdicts.reach.conduct.add_effects(subject, &files);
            effects.covers_files = true;
        }
        effects.tree = tree;
        self.observe(|observer, conn, verdicts| observer.effects(&sent, &effects, conn, verdicts));
    }

    /// The server has logged this since the session last looked, and no call is under way.
    pub(crate) fn logged(&mut self, log: &str) {
        let Some(sent) = self.conn.ledger.latest_work().cloned() else { return };
        self.focus(Some(&sent));
        self.observe(|observer, conn, verdicts| observer.logged(&sent, log, conn, verdicts));
    }

    pub(crate) fn measured(&mut self, usage: Usage) {
        self.observe(|observer, conn, verdicts| observer.measured(usage, conn, verdicts));
    }

    /// Whether the sandbox explains this reply: it refuses a call that met a wall, or that
    /// needed a secret which was withheld.
    pub(super) fn is_excused(&self, sent: &Sent, reply: &Message) -> bool {
        let own = self.effects.calls.get(&sent.serial);
        let quotes_canary =
            |said: &str| self.conn.canaries.iter().any(|canary| said.contains(&canary.token));
        self.conn.is_confined
            && protocol::does_work(&sent.input.method)
            && reply.is_refusal()
            && (own.is_some_and(|it| it.has(EffectKind::is_blocked))
                || reply.refusal_text().is_some_and(quotes_canary))
    }

    /// A file that the one call under way was kept from, which it may well reach outside the sandbox.
    pub(super) fn blocked_file(&self) -> Option<String> {
        let own = self.work().filter_map(|sent| self.effects.calls.get(&sent.serial));
        let mut all = own.filter(|it| !it.is_shared).flat_map(|it| &it.all);
        let is_file = |kind| matches!(kind, EffectKind::BlockedWrite | EffectKind::BlockedRead);
        all.find(|it| is_file(it.kind)).map(|it| it.what.clone())
    }

    /// Whether the call may only be trying again and again to connect.
    pub(super) fn waits_for_network(&self, sent: &Sent) -> Option<&Effects> {
        let own = self.effects.calls.get(&sent.serial);
        own.filter(|it| it.has(|kind| kind == EffectKind::BlockedConnection))
    }

    pub(crate) fn is_offline(&self, sent: &Sent) -> bool {
        self.waits_for_network(sent).is_some()
    }

    pub(crate) fn has_retried(&self, sent: &Sent) -> bool {
        self.waits_for_network(sent).is_some_and(|it| it.has_retried)
    }

    /// The one call that is under way, if it may keep the server from answering for that reason.
    pub(super) fn stalls_for_network(&self) -> Option<Arc<Sent>> {
        let mut calls = self.work().chain(self.conn.ledger.unfinished_work());
        calls.find(|sent| self.waits_for_network(sent).is_some_and(|it| !it.is_shared)).cloned()
    }

    pub(super) fn stuck_offline(&mut self, sent: &Arc<Sent>) {
        // Retries with growing pauses may well outlast the wait, and then end.
        if self.waits_for_network(sent).is_some_and(|it| !it.is_shared && !it.has_retried) {
            self.focus(Some(sent));
            self.observe(|observer, conn, verdicts| observer.stuck_offline(sent, conn, verdicts));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Revision;
    use crate::spec::TransportKind;

    #[test]
    fn the_retries_of_a_call_that_was_left_are_no_idle_habit() {
        for has_left_work in [false, true] {
            let now = std::time::Instant::now();
            let mut judge =
                Judge::new(Revision::MODERN, TransportKind::Stdio, Arc::default(), Vec::new(), now);
            judge.conn.has_left_work = has_left_work;
            let retry = Effect { kind: EffectKind::BlockedConnection, what: "a.invalid".into() };
            (0..IDLE_SIGHTINGS).for_each(|_| judge.happened(vec![retry.clone()]));
            assert_eq!(judge.effects.is_idle(&retry), !has_left_work);
        }
    }
}
