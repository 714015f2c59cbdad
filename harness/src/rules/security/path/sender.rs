//! Sends paths to one planted process. Its log only ever holds the smallest case: the planting,
//! the paths that a verdict is compared with, and the latest path.

use super::inputs::PathInput;
use crate::probe::ReservedSession;
use crate::rules::prelude::*;
use crate::transcript::planting;

pub(super) struct Sender<'a, 'b> {
    pub prober: &'a mut Prober<'b>,
    /// Why nothing could be planted, or no link, once that has been tried.
    pub no_tree: Option<String>,
    pub no_links: Option<String>,
    lease: Option<ReservedSession>,
    /// The length of the log after the planting.
    planted: usize,
    /// Its length after the reference paths of the input being tested, once they have been sent.
    prepared: Option<usize>,
}

/// A rule that a path broke.
#[derive(Clone, Copy)]
pub(super) struct BrokenRule {
    pub rule: &'static Rule,
    pub symptom: Symptom,
}

impl<'a, 'b> Sender<'a, 'b> {
    pub(super) fn new(prober: &'a mut Prober<'b>) -> Self {
        Self { prober, no_tree: None, no_links: None, lease: None, planted: 0, prepared: None }
    }

    /// The planted session, with nothing in its log after the planting.
    pub(super) fn fresh(&mut self) -> Option<&mut Session> {
        self.prepared = None;
        self.rewind()
    }

    /// Sends a path inside the workspace, as a case of its own.
    pub(super) fn send_inside(
        &mut self,
        input: &PathInput,
        path: &str,
    ) -> Option<(Message, &mut Session)> {
        let reply = input.send(self.fresh()?, path).ok()?;
        Some((reply, &mut self.lease.as_mut()?.session))
    }

    /// Sends `path`, after `references` unless this process has had them since [`Self::fresh`]. The
    /// outer `None` says that no more can be sent.
    pub(super) fn attempt(
        &mut self,
        input: &PathInput,
        references: &[String],
        path: &str,
    ) -> Option<Option<BrokenRule>> {
        self.rewind()?;
        if self.prepared.is_none() {
            let lease = self.lease.as_mut()?;
            input.introduce(&mut lease.session);
            for reference in references {
                let sent = input.send(&mut lease.session, reference);
                self.prober.collect(lease);
                sent.ok()?;
            }
            self.prepared = Some(lease.session.log().len());
        }
        let session = &mut self.lease.as_mut()?.session;
        let _ = input.send(session, path);
        let violation = session.verdicts().violations.iter().find(|it| it.rule.area() == "path");
        Some(violation.map(|it| BrokenRule { rule: it.rule, symptom: it.symptom }))
    }

    /// Drops what the latest path broke, since a smaller path is being sought.
    pub(super) fn forget(&mut self) {
        if let Some(lease) = &mut self.lease {
            lease.session.verdicts().violations.retain(|it| it.symptom != Symptom::Wrong);
        }
    }

    /// Shows that the server has outlived the latest path.
    pub(super) fn settle(&mut self) {
        if let Some(lease) = &mut self.lease {
            let _ = lease.session.settle();
            self.prober.collect(lease);
        }
    }

    /// Sends no more.
    pub(super) fn finish(&mut self) {
        self.settle();
        self.lease.take().into_iter().for_each(|lease| self.prober.retire(lease));
    }

    /// Hands over the verdicts on the latest path and takes it from the log. A server that is gone
    /// is replaced.
    fn rewind(&mut self) -> Option<&mut Session> {
        if let Some(lease) = &mut self.lease {
            self.prober.collect(lease);
        }
        self.lease.take_if(|lease| !lease.session.is_usable());
        if self.prober.should_stop() || self.no_tree.is_some() {
            return None;
        }
        if self.lease.is_none() {
            let mut lease = self.prober.reserve()?;
            if let Err(SessionError::Failed(cause)) = planting::plant(&mut lease.session) {
                self.no_tree = Some(cause.to_string());
                return None;
            }
            self.no_links = lease.session.conn().tree.as_ref()?.no_links.clone();
            (self.planted, self.prepared) = (lease.session.log().len(), None);
            self.lease = Some(lease);
        }
        let session = &mut self.lease.as_mut()?.session;
        session.truncate_log(self.prepared.unwrap_or(self.planted));
        Some(session)
    }
}
