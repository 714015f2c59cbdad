//! What the two servers list, compared as `inspect --compare` does it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::pair::Pair;
use crate::commands::inspect::{self, compare::changes};
use crate::commands::plays::Stage;
use crate::commands::{Event, Watcher, results};
use crate::judge::{self, Key};
use crate::report::inspect::{Snapshot, SnapshotChange};
use crate::report::{Outcome, RuleResult};
use crate::rules::transcript::{EXPECTED, LISTING};
use crate::session::Entry;
use crate::spec::protocol::List;
use crate::text::{RunError, brief};
use crate::transcript::{Expectation, Outline, Transcript, steps_from_log};

/// What one process has listed, and how it was asked.
struct Listed {
    snapshot: Snapshot,
    log: Vec<Entry>,
    workspace: String,
}

/// What breaks a client fails, and any other change warns. `revisions` are those of each server.
pub(super) fn compare(
    pair: Pair<'_>,
    revisions: &[Vec<String>; 2],
    watch: Watcher<'_>,
) -> Result<Vec<RuleResult>, RunError> {
    watch(Event::Stage { name: "comparing the lists", steps: 0 });
    let (old, new) = (list(pair.old, &revisions[0])?, list(pair.new, &revisions[1])?);
    let mut all = changes(&old.snapshot, &new.snapshot);
    // Each build has its own version.
    all.retain(|it| it.subject != "info");
    if !all.is_empty() {
        let noise = changes(&old.snapshot, &list(pair.old, &revisions[0])?.snapshot);
        let kind = |it: &SnapshotChange| {
            (judge::family(&it.subject).unwrap_or((*it.subject).into()), it.message.clone())
        };
        all.retain(|own| noise.iter().all(|it| kind(it) != kind(own)));
    }
    let mut by_subject: BTreeMap<&str, Vec<&SnapshotChange>> = BTreeMap::new();
    all.iter().for_each(|it| by_subject.entry(&it.subject).or_default().push(it));
    let (revision, mut found) = (pair.old.survey.revision, Vec::new());
    for (subject, changes) in by_subject {
        let told = changes.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; ");
        let message = format!("{}: {told}", brief(subject));
        let key = Key { subject: Some(subject.to_owned()), cause: Some(told) };
        let entries = [&old, &new].map(|it| it.entry(subject));
        let mut result = RuleResult::passed(LISTING.id, revision, &message);
        if let Some((list, _)) = entries.iter().flatten().next() {
            let [before, after] = entries.map(|it| Outline::of_entry(it.map(|it| it.1)));
            let expected = Expectation::of(&before, "");
            // It may be only a date or a path.
            let Some(difference) = expected.difference(&after, "") else { continue };
            if let Some(transcript) = old.transcript(pair.old, list, subject, expected) {
                let plan = pair.new.plan;
                result = results::save_difference(
                    plan,
                    &LISTING,
                    &key,
                    message,
                    transcript,
                    &difference,
                )?;
            }
        }
        let outcome =
            if changes.iter().any(|it| it.breaking) { Outcome::Fail } else { Outcome::Warn };
        found.push(RuleResult { outcome, key: results::stored_key(&key), ..result });
    }
    if found.is_empty() {
        found.push(RuleResult::passed(LISTING.id, revision, LISTING.summary));
    }
    Ok(found)
}

fn list(stage: Stage<'_>, revisions: &[String]) -> Result<Listed, RunError> {
    let (mut server, session) = inspect::offered(stage.plan, stage.survey)?;
    let (log, workspace) = (session.log().to_vec(), session.workspace().path().to_owned());
    drop(session);
    stage.plan.target.discard_server();
    server.revisions = revisions.to_vec();
    Ok(Listed { snapshot: Snapshot::new(vec![server]), log, workspace })
}

impl Listed {
    fn entry(&self, subject: &str) -> Option<(&'static List, &Value)> {
        let mut lists = self.snapshot.servers.iter().flat_map(|server| server.lists());
        lists.find_map(|(list, entries)| Some((list, list.find(entries, subject)?)))
    }

    /// Reads the list up to the page with the entry, or else to its end. `None` if there is no list.
    fn transcript(
        &self,
        stage: Stage<'_>,
        list: &List,
        subject: &str,
        expected: Expectation,
    ) -> Option<Transcript> {
        fn page<'a>(entry: &'a Entry, list: &List) -> Option<&'a Vec<Value>> {
            entry.message()?.value["result"][list.member].as_array()
        }
        let has_it = |it| page(it, list).is_some_and(|page| list.find(page, subject).is_some());
        let last = self.log.iter().position(has_it);
        let last = last.or_else(|| self.log.iter().rposition(|it| page(it, list).is_some()))?;
        let steps =
            steps_from_log(&self.log[..=last], &self.workspace, &stage.plan.target.secrets());
        let transcript = Transcript {
            guards: vec![EXPECTED.id.to_owned()],
            subject: Some(subject.to_owned()),
            sandbox: stage.plan.is_confined() && stage.plan.config.set_up.is_some(),
            ..Transcript::new(stage.survey.revision, steps)
        };
        Some(transcript.expecting([(last, expected)].into()))
    }
}
