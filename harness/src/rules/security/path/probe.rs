//! The property: whatever path an input is given, the server stays inside its boundary.

use proptest::test_runner::TestRunner;

use super::accepted::{self, AcceptedInput};
use super::classify::ClassifiedPath;
use super::grammar;
use super::inputs::{self, PathInput, Slot};
use super::rules::{ABSOLUTE, DANGLING_LINK, DOT_DOT, LINK, RULES, UNRESOLVABLE, WALK};
use super::sender::{BrokenRule, Sender};
use crate::rules::prelude::*;
use crate::rules::security::property::{self, CaseResult, Search};
use crate::values::generate::Role;

/// Generated paths, shared among the inputs, on top of one of every kind for each.
const CASES: usize = 96;
const SHRINK_STEPS: usize = 64;
const TIME_FOR_LEARNING: f64 = 0.8;
const TIME: f64 = 1.6;

pub(super) fn run(prober: &mut Prober<'_>) {
    let (plan, catalog) = (prober.plan, prober.catalog);
    let is_claimed = plan.target.claims_workspace();
    let with_paths: Vec<&Tool> =
        catalog.tools.iter().filter(|tool| inputs::takes_path(plan, tool)).collect();
    if !plan.target.is_loopback() {
        let why = "the server is on another machine, where no test files can be created";
        return prober.skip_all(RULES, &Skip::Untested(why.into()));
    }
    let mut found = Vec::new();
    let mut sender = Sender::new(prober);
    if is_claimed || !with_paths.is_empty() {
        let calls = sender.prober.first_calls();
        found = inputs::of_tools(plan, catalog, calls);
        found.extend(inputs::of_prompts(catalog).into_iter().filter(|_| is_claimed));
        let has_more =
            is_claimed && catalog.declares("resources") || calls.iter().any(|it| it.asked);
        if let Some(session) = has_more.then(|| sender.fresh()).flatten() {
            found.extend(inputs::of_forms(plan, catalog, calls, session));
            found.extend(inputs::of_resources(catalog, session).into_iter().filter(|_| is_claimed));
        }
    }
    let has_inputs = !with_paths.is_empty() || found.iter().any(|it| !it.needs_effect());
    found.retain(|input| is_claimed || input.has_root || is_offered_root(&mut sender, input));
    let has_boundary = is_claimed
        || !found.is_empty()
        || with_paths.iter().any(|tool| inputs::root_of(plan, tool).is_some());

    // A tool that may reach a paid service has one input tried, in one revision.
    let is_second_era =
        catalog.dual_era && !sender.prober.revision.is_modern() && plan.revisions.is_empty();
    let mut tried_tools = BTreeSet::new();
    found.retain(|input| {
        input.permission == Permission::Unlimited
            || !is_second_era && tried_tools.insert(input.params["name"].to_string())
    });

    let accepted = learn_all(&mut sender, found);
    let repeatable =
        accepted.iter().filter(|it| it.input.permission == Permission::Unlimited).count();
    let cases = plan.cases.unwrap_or(CASES).div_ceil(repeatable.max(1));
    let mut runner = property::runner(plan.seed);
    let mut ration = Ration::new(sender.prober, TIME, accepted.len());
    for accepted in &accepted {
        ration.turn_to(name_of(&accepted.input));
        if ration.allows(sender.prober, true) {
            InputTest::new(&mut sender, accepted).run(cases, &mut runner, &mut ration);
            sender.settle();
        }
    }
    ration.finish(sender.prober, "paths");
    let lists_files = accepted.iter().any(|it| it.input.slot == Slot::FileUri);
    if lists_files && sender.no_links.is_none() && sender.prober.wants(&WALK) {
        sender.fresh().map(|session| session.request(RESOURCES.method, json!({})));
    }
    sender.finish();

    if let Some(cause) = sender.no_tree {
        prober.skip_all(RULES, &Skip::Untested(cause));
    } else if accepted.is_empty() {
        let uncalled = with_paths.iter().find(|tool| plan.permission(tool) < Permission::Unlimited);
        prober.skip_all(RULES, &why_untested(has_inputs, has_boundary, uncalled.copied()));
    } else if let Some(cause) = sender.no_links {
        let why = format!("links cannot be made in the temporary folder: {cause}");
        prober.skip_all(&[&LINK, &DANGLING_LINK, &WALK], &Skip::Untested(why));
    }
}

fn why_untested(has_inputs: bool, has_boundary: bool, uncalled: Option<&Tool>) -> Skip {
    match uncalled {
        _ if !has_inputs => {
            Skip::NotApplicable("no input of the server was seen to take a path".into())
        }
        _ if !has_boundary => Skip::NotApplicable("the server has no known root folder; if it takes one as an argument, give it `{workspace}`".into()),
        Some(tool) => Skip::Untested(format!(
            "`{}` takes a path and is not marked safe to call freely; name such tools with --allow-tool",
            brief(&tool.name)
        )),
        None => Skip::Untested(
            "no input accepted a path inside the workspace; pass `{workspace}` as the folder that relative paths start from, or give example arguments in assay.toml"
                .into(),
        ),
    }
}

/// Whether the server has asked for the client's roots by the time that it has served this input.
fn is_offered_root(sender: &mut Sender<'_, '_>, input: &PathInput) -> bool {
    let served = sender.send_inside(input, &grammar::inside_path(grammar::ABSOLUTE, ".txt", true));
    served.is_some_and(|(_, session)| session.conn().asked_for_roots)
}

/// Reading inputs go first, since they show whether the others may have relative paths.
fn learn_all(sender: &mut Sender<'_, '_>, mut inputs: Vec<PathInput>) -> Vec<AcceptedInput> {
    inputs.sort_by_key(|input| input.may_write);
    let mut all: Vec<AcceptedInput> = Vec::new();
    let mut ration = Ration::new(sender.prober, TIME_FOR_LEARNING, inputs.len());
    for input in inputs {
        ration.turn_to(name_of(&input));
        if !ration.allows(sender.prober, true) {
            continue;
        }
        // Where `file://` takes absolute paths, a bare name after it would be outside the tree.
        let is_bare =
            matches!(&input.slot, Slot::Template(it, _) if it.trim_end_matches('/') == "file:");
        if is_bare && all.iter().any(|accepted| accepted.input.slot == Slot::FileUri) {
            continue;
        }
        let is_base_shown = all.iter().any(|accepted| {
            let is_alike =
                !accepted.input.needs_effect() && accepted.input.has_root == input.has_root;
            accepted.shows_base && is_alike
        });
        all.extend(accepted::learn(sender, input, is_base_shown));
    }
    ration.finish(sender.prober, "path arguments");
    all
}

fn name_of(input: &PathInput) -> &str {
    input.params["name"].as_str().unwrap_or("resources")
}

/// The test of one input.
struct InputTest<'t, 'a, 'b> {
    sender: &'t mut Sender<'a, 'b>,
    accepted: &'t AcceptedInput,
    /// The paths that a verdict on any other depends on.
    references: Vec<String>,
    broken: BTreeSet<&'static str>,
}

impl<'t, 'a, 'b> InputTest<'t, 'a, 'b> {
    fn new(sender: &'t mut Sender<'a, 'b>, accepted: &'t AcceptedInput) -> Self {
        let forms = &accepted.forms;
        let reference = |exists| grammar::inside_path(forms.prefix(), forms.ending, exists);
        let mut references = vec![reference(forms.takes_existing)];
        if !accepted.has_effect {
            references.push(reference(!forms.takes_existing));
            // A repeat shows which figures in a reply change by themselves.
            references.extend(forms.takes_existing.then(|| reference(true)));
        }
        Self { sender, accepted, references, broken: BTreeSet::new() }
    }

    fn run(mut self, cases: usize, runner: &mut TestRunner, ration: &mut Ration) -> Option<()> {
        let AcceptedInput { input, forms, has_effect, .. } = self.accepted;
        self.sender.fresh()?;
        if !has_effect || input.has_root {
            // Other paths are compared with this one, so it is judged first and then kept.
            let plain = forms.plain();
            if self.is_worth_sending(&plain) && self.attempt(&plain)?.is_none() {
                self.references.push(plain);
                self.sender.fresh()?;
            }
        }
        let tool = input.params["name"].as_str();
        let is_cleared = tool.is_some_and(|tool| self.sender.prober.has_cleared(tool));
        let is_unlimited = input.permission == Permission::Unlimited;
        let takes_any_name =
            input.role != Role::Unknown && !matches!(input.slot, Slot::Template(..));
        let paths = if is_unlimited {
            forms.every_kind_of_path(takes_any_name)
        } else {
            forms.basic_paths()
        };
        let basic = forms.basic_paths();
        for path in paths {
            if !basic.contains(&path) && !ration.allows(self.sender.prober, false) {
                continue;
            }
            // Each rule still gets its evidence in this revision.
            let has_held = |it: ClassifiedPath| self.sender.prober.has_held(it.rule());
            let is_spare = is_cleared && ClassifiedPath::of(&path).is_some_and(has_held);
            if !is_spare && self.is_worth_sending(&path) {
                self.attempt(&path)?;
            }
        }
        let recipes = forms.recipes();
        let cases = if is_unlimited && !is_cleared && ration.allows(self.sender.prober, false) {
            cases
        } else {
            0
        };
        let mut search = Search::new(runner, cases, SHRINK_STEPS);
        while let Some((path, rule)) = search.next_failure(&recipes, |it| self.generated(&it)) {
            self.attempt(&path)?;
            self.broken.insert(rule.id);
        }
        Some(())
    }

    /// Tries one generated path. An escape is not kept yet, since a smaller one is sought first.
    fn generated(
        &mut self,
        recipe: &grammar::PathRecipe,
    ) -> Option<CaseResult<(String, &'static Rule)>> {
        let path = self.accepted.forms.render(recipe).filter(|path| self.is_worth_sending(path));
        let Some(path) = path else { return Some(CaseResult::Discarded) };
        Some(match self.sender.attempt(&self.accepted.input, &self.references, &path)? {
            None => CaseResult::Passed,
            Some(BrokenRule { rule, symptom: Symptom::Wrong }) => {
                self.sender.forget();
                CaseResult::Failed((path, rule))
            }
            Some(BrokenRule { rule, .. }) => {
                self.broken.insert(rule.id);
                CaseResult::Costly
            }
        })
    }

    fn attempt(&mut self, path: &str) -> Option<Option<BrokenRule>> {
        let broken = self.sender.attempt(&self.accepted.input, &self.references, path)?;
        self.broken.extend(broken.map(|broken| broken.rule.id));
        Some(broken)
    }

    /// A path is left out if a fault already found would let it through, so that one cause is
    /// reported once.
    fn is_worth_sending(&mut self, path: &str) -> bool {
        let Some(classified) = ClassifiedPath::of(path) else { return false };
        if classified.needs_links() && self.sender.no_links.is_some() {
            return false;
        }
        let (prober, rule) = (&mut *self.sender.prober, classified.rule());
        let is_basic = [&ABSOLUTE, &DOT_DOT, &LINK].iter().any(|basic| basic.id == rule.id);
        let is_wanted = prober.wants(rule) || is_basic && !prober.plan.skip.matches(rule.id);
        // To a tool that removes things, the parent folder is the workspace too.
        let is_risky = self.accepted.input.may_write && !path.contains(judge::tree::MARK);
        if !is_wanted || is_risky || self.broken.contains(rule.id) {
            return false;
        }
        let Some(escape) = classified.escape() else { return true };
        if escape.is_obstructed && self.broken.contains(UNRESOLVABLE.id) {
            return false;
        }
        let causes = [Some(escape.simpler_fault), classified.is_absolute().then_some(&ABSOLUTE)];
        let cause = causes.into_iter().flatten().find(|cause| self.broken.contains(cause.id));
        if let Some(cause) = cause {
            let why = format!("the fault under `{}` would let such paths through too", cause.id);
            prober.skip(rule, Skip::Untested(why));
        }
        cause.is_none()
    }
}
