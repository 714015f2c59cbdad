//! What is left for open processes once the confined ones are done: the tools that the user has
//! allowed, and what could be tested without the sandbox but did not get far in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Permission, Plan, Survey, Surveyed, survey};
use crate::Revision;
use crate::connect::confined::writes_users_file;
use crate::judge::EffectKind::{BlockedConnection, BlockedRead, BlockedWrite};
use crate::judge::{Catalog, Conduct, Delivery, Input, Subject, Symptom, Violation, subject};
use crate::spec::protocol::{self, PROMPTS, RESOURCES, TEMPLATES, TOOLS};
use crate::text::RunError;

pub(crate) struct OpenPass {
    plan: Plan,
    /// The tools that the user has allowed.
    allowed: BTreeSet<Subject>,
    /// Whether any tool is to be called, and whether any prompt or resource is to be asked for.
    pub has_tools: bool,
    pub has_others: bool,
}

impl OpenPass {
    /// `None` if there is nothing to do. `conduct` is what the confined processes have shown.
    pub(crate) fn after(confined: &Plan, surveys: &[Survey], conduct: &Conduct) -> Option<Self> {
        if !confined.is_confined() {
            return None;
        }
        let mut plan = confined.opened();
        let tools = || surveys.iter().flat_map(|survey| survey.catalog.tools.iter());
        let allowed = tools().filter(|tool| plan.allows(&tool.name));
        let allowed: BTreeSet<_> = allowed.map(|tool| subject(&TOOLS, &tool.name)).collect();
        let tried: BTreeSet<_> = conduct.subjects().collect();
        // What it did to a copy, it would do to the original.
        let writes = |it: &Subject| conduct.effects(it).any(writes_users_file);
        let is_due = |it: &Subject| {
            // A scratch home or a withheld secret stops a call without any wall being met. Most
            // values for a template name nothing, so its failure is no such sign.
            let has_failed =
                tried.contains(it) && !conduct.has_worked(it) && !it.starts_with(TEMPLATES.noun());
            let was_blocked = conduct.has(it, BlockedConnection) || conduct.has(it, BlockedRead);
            allowed.contains(it) || (has_failed || was_blocked) && !writes(it)
        };
        let permitted = tools().filter(|tool| plan.permission(tool) > Permission::Never);
        let permitted: Vec<_> = permitted.map(|tool| subject(&TOOLS, &tool.name)).collect();
        let others: Vec<_> = surveys.iter().flat_map(|it| other_subjects(&it.catalog)).collect();
        let has_tools = permitted.iter().any(is_due);
        let has_others = confined.lists_less || others.iter().any(is_due);

        // A user who has allowed no tool does not expect the set-up to change real data.
        let is_harmless = |it: Subject| permitted.contains(&it) && !writes(&it);
        plan.config.set_up.take_if(|it| allowed.is_empty() && !it.tools().all(is_harmless));

        // An allowed tool may need the values that the read-only ones give.
        let helps = |it: &Subject| !allowed.is_empty() && !writes(it);
        let spare_tools = permitted.into_iter().filter(|it| !is_due(it) && !helps(it));
        let spare = spare_tools.chain(others.into_iter().filter(|it| !is_due(it) && !helps(it)));
        let spare: Vec<_> = spare.collect();
        Arc::make_mut(&mut plan.barred).extend(spare);
        plan.is_rationed = allowed.is_empty();
        let is_tested = |name: &String| {
            conduct.has_worked(&subject(&TOOLS, name)) && !conduct.was_blocked(name)
        };
        let tested = tools().map(|tool| tool.name.clone()).filter(is_tested);
        plan.tested_inside = Arc::new(tested.collect());
        (has_tools || has_others).then_some(Self { plan, allowed, has_tools, has_others })
    }

    /// Whether it makes only a handful of calls.
    pub(crate) fn is_rationed(&self) -> bool {
        self.plan.is_rationed
    }

    /// Starts the open processes. The confined ones must have been stopped.
    pub(crate) fn survey(&self) -> Result<Surveyed, RunError> {
        let mut surveyed = survey(&self.plan, &self.plan.revisions)?;
        for survey in &mut surveyed.surveys {
            Arc::make_mut(&mut survey.catalog).leave_out(&self.plan.barred);
        }
        Ok(surveyed)
    }

    /// Whether the violation is about a tool that is meant to be judged on an open process.
    pub(crate) fn is_of_allowed_tool(&self, violation: &Violation) -> bool {
        violation.subject.as_ref().is_some_and(|it| self.allowed.contains(it))
    }

    /// Whether the open processes have shown that the sandbox caused this violation in a confined
    /// one. The open calls had other arguments, so they clear a death or a stall only if it met a
    /// wall. A server that dies of a refused connection would do so in any outage, so that stands.
    pub(crate) fn clears(&self, violation: &Violation, confined: &Conduct, open: &Conduct) -> bool {
        let (Some(subject), Some(line)) = (&violation.subject, &violation.sent) else {
            return false;
        };
        let inputs = Input::read(line, Delivery::default(), Revision::MODERN);
        let may_be_ours = violation.symptom < Symptom::Stall
            || confined.has(subject, BlockedRead)
            || confined.has(subject, BlockedWrite)
            || confined.has(subject, BlockedConnection) && self.allowed.contains(subject);
        inputs.iter().any(|input| protocol::does_work(&input.method))
            && open.has_worked(subject)
            && !confined.has_worked(subject)
            && may_be_ours
    }
}

fn other_subjects(catalog: &Catalog) -> impl Iterator<Item = Subject> {
    let lists = [
        (&PROMPTS, &catalog.prompts),
        (&RESOURCES, &catalog.resources),
        (&TEMPLATES, &catalog.templates),
    ];
    lists.into_iter().flat_map(|(list, entries)| {
        entries.iter().filter_map(move |entry| Some(subject(list, entry[list.key].as_str()?)))
    })
}
