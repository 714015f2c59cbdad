//! What the two servers list, compared as `inspect --compare` does it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::pair::Pair;
use crate::commands::inspect::{self, compare::changes};
use crate::commands::plays::Stage;
use crate::commands::{Event, Watcher, results};
use crate::judge::{self, Catalog, Key};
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
    let same = || RuleResult::passed(LISTING.id, pair.old.survey.revision, LISTING.summary);
    if revisions[0] == revisions[1] && have_listed_alike(pair) {
        return Ok(vec![same()]);
    }
    let list_both = || pair.each(|side, stage| list(stage, &revisions[side]));
    let (old, new) = list_both()?;
    let mut all = changes(&old.snapshot, &new.snapshot);
    // Each build has its own version.
    all.retain(|it| it.subject != "info");
    if !all.is_empty() {
        let again = list_both()?;
        let noise = changes(&old.snapshot, &again.0.snapshot);
        let repeated = changes(&old.snapshot, &again.1.snapshot);
        let kind = |it: &SnapshotChange| {
            (judge::family(&it.subject).unwrap_or((*it.subject).into()), it.message.clone())
        };
        all.retain(|own| {
            noise.iter().all(|it| kind(it) != kind(own))
                && repeated.iter().any(|it| kind(it).0 == kind(own).0)
        });
    }
    let mut by_subject: BTreeMap<&str, Vec<&SnapshotChange>> = BTreeMap::new();
    all.iter().for_each(|it| by_subject.entry(&it.subject).or_default().push(it));
    let (revision, mut found) = (pair.old.survey.revision, Vec::new());
    for (subject, changes) in by_subject {
        let told = changes.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; ");
        let message = format!("{}: {told}", brief(subject));
        let key = Key { subject: Some(subject.to_owned()), cause: Some(told) };
        let is_breaking = changes.iter().any(|it| it.breaking);
        let entries = [&old, &new].map(|it| it.entry(subject));
        let mut result = RuleResult::passed(LISTING.id, revision, &message);
        if let Some((list, _)) = entries.iter().flatten().next() {
            let [before, after] = entries.map(|it| Outline::of_entry(it.map(|it| it.1)));
            // What the old entry says counts as data in a change that breaks clients.
            let own = entries[0].filter(|_| is_breaking).map(|it| it.1.to_string());
            let shown = ["", own.as_deref().unwrap_or_default()].into_iter().find_map(|sent| {
                let expected = Expectation::of(&before, sent);
                Some((expected.difference(&after, sent)?, expected))
            });
            // It may be only a date or a path.
            if shown.is_none() && !is_breaking {
                continue;
            }
            if let Some((difference, expected)) = shown
                && let Some(transcript) = old.transcript(pair.old, list, subject, expected)
            {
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
        let outcome = if is_breaking { Outcome::Fail } else { Outcome::Warn };
        found.push(RuleResult { outcome, key: results::stored_key(&key), ..result });
    }
    if found.is_empty() {
        found.push(same());
    }
    Ok(found)
}

/// Whether the surveys leave nothing to look for, which saves a start of each server. What a URL
/// asks of a client is not in them.
fn have_listed_alike(Pair { old, new }: Pair<'_>) -> bool {
    fn entries(catalog: &Catalog) -> [Vec<&Value>; 4] {
        let tools = catalog.tools.iter().map(|tool| &tool.definition).collect();
        let [resources, templates, prompts] =
            [&catalog.resources, &catalog.templates, &catalog.prompts]
                .map(|it| it.iter().collect());
        [tools, resources, templates, prompts]
    }
    let (before, now) = (&old.survey.catalog, &new.survey.catalog);
    [old, new].iter().all(|it| it.plan.target.endpoint.is_none() && !it.survey.catalog.is_cut)
        && (&before.capabilities, &before.instructions) == (&now.capabilities, &now.instructions)
        && entries(before) == entries(now)
}

fn list(stage: Stage<'_>, revisions: &[String]) -> Result<Listed, RunError> {
    let offered = || inspect::offered(stage.plan, stage.survey);
    // It has listed all this once, so a failure is likely that of a busy machine.
    let (mut server, session) = offered().or_else(|error| match error {
        RunError::Interrupted => Err(error),
        _ => offered(),
    })?;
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
