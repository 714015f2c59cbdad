//! The property: whatever path an input is given, the server stays inside its boundary.

use std::collections::BTreeSet;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::accepted::{self, Known};
use super::inputs::{self, PathInput, Slot};
use super::reading::Reading;
use super::trials::{Broken, Trials};
use super::{ABSOLUTE, DANGLING_LINK, DOT_DOT, LINK, RULES, UNRESOLVABLE, WALK, grammar};
use crate::judge::{Symptom, Tool};
use crate::probe::Permission;
use crate::probe::Prober;
use crate::rules::{Rule, Skip};
use crate::spec::protocol::RESOURCES;
use crate::text::brief;
use crate::values::generate::Role;

/// Generated paths, shared among the inputs, on top of one of every kind for each.
const CASES: usize = 96;
/// A path that is not worth sending is no case, and another is drawn.
const DRAWS_PER_CASE: usize = 4;
const SHRINK_STEPS: usize = 64;

pub(super) fn run(prober: &mut Prober<'_>) {
    let (plan, catalog) = (prober.plan, prober.catalog);
    let is_claimed = plan.target.claims_workspace();
    let with_paths: Vec<&Tool> =
        catalog.tools.iter().filter(|tool| inputs::takes_path(plan, tool)).collect();
    if !plan.target.is_loopback() {
        let why = "the server is on another machine, where nothing can be planted";
        return prober.skip_all(RULES, &Skip::Untested(why.into()));
    }
    let mut found = Vec::new();
    let mut trials = Trials::new(prober);
    if is_claimed || !with_paths.is_empty() {
        let calls = trials.prober.first_calls();
        found = inputs::of_tools(plan, catalog, calls);
        found.extend(inputs::of_prompts(catalog).into_iter().filter(|_| is_claimed));
        let has_more =
            is_claimed && catalog.declares("resources") || calls.iter().any(|it| it.asked);
        if let Some(session) = has_more.then(|| trials.fresh()).flatten() {
            found.extend(inputs::of_forms(plan, catalog, calls, session));
            found.extend(inputs::of_resources(catalog, session).into_iter().filter(|_| is_claimed));
        }
    }
    let has_inputs = !with_paths.is_empty() || found.iter().any(|it| !it.needs_effect());
    found.retain(|input| is_claimed || input.has_root || is_offered_root(&mut trials, input));
    let has_boundary = is_claimed
        || !found.is_empty()
        || with_paths.iter().any(|tool| inputs::root_of(plan, tool).is_some());

    // A tool that may reach a paid service has one input tried, in one revision.
    let (mut rationed, is_second_era) = (
        BTreeSet::new(),
        catalog.dual_era && !trials.prober.revision.is_modern() && plan.revisions.is_empty(),
    );
    found.retain(|input| {
        input.permission == Permission::Unlimited
            || !is_second_era && rationed.insert(input.params["name"].to_string())
    });

    let known = learn_all(&mut trials, found);
    let repeatable = known.iter().filter(|it| it.input.permission == Permission::Unlimited).count();
    let cases = plan.cases.unwrap_or(CASES).div_ceil(repeatable.max(1));
    let config = Config { rng_seed: RngSeed::Fixed(plan.seed), ..Config::default() };
    let mut runner = TestRunner::new(config);
    for known in &known {
        Test::new(&mut trials, known).run(cases, &mut runner);
        trials.settle();
    }
    let lists_files = known.iter().any(|it| it.input.slot == Slot::FileUri);
    if lists_files && trials.no_links.is_none() && trials.prober.wants(&WALK) {
        trials.fresh().map(|session| session.request(RESOURCES.method, json!({})));
    }
    trials.settle();

    if let Some(cause) = trials.no_tree {
        prober.skip_all(RULES, &Skip::Untested(cause));
    } else if known.is_empty() {
        let uncalled = with_paths.iter().find(|tool| plan.permission(tool) < Permission::Unlimited);
        prober.skip_all(RULES, &why_untested(has_inputs, has_boundary, uncalled.copied()));
    } else if let Some(cause) = trials.no_links {
        let why = format!("links cannot be made in the temporary folder: {cause}");
        prober.skip_all(&[&LINK, &DANGLING_LINK, &WALK], &Skip::Untested(why));
    }
}

fn why_untested(has_inputs: bool, has_boundary: bool, uncalled: Option<&Tool>) -> Skip {
    match uncalled {
        _ if !has_inputs => {
            Skip::NotApplicable("no input of the server was seen to take a path".into())
        }
        _ if !has_boundary => Skip::NotApplicable(
            "the server claims no boundary; if it takes a root folder, give it `{workspace}`"
                .into(),
        ),
        Some(tool) => Skip::Untested(format!(
            "`{}` takes a path and is not marked safe to call freely; name such tools with --allow-tool",
            brief(&tool.name)
        )),
        None => Skip::Untested(
            "no input accepted a path inside the workspace; make `{workspace}` the very folder that paths count from, or give example arguments in assay.toml"
                .into(),
        ),
    }
}

/// Whether the server has asked for the client's roots by the time that it has served this input.
fn is_offered_root(trials: &mut Trials<'_, '_>, input: &PathInput) -> bool {
    let served = trials.control(input, &grammar::control(grammar::ABSOLUTE, ".txt", true));
    served.is_some_and(|(_, session)| session.conn().asked_for_roots)
}

/// Reading inputs go first, since they show whether the others may have relative paths.
fn learn_all(trials: &mut Trials<'_, '_>, mut inputs: Vec<PathInput>) -> Vec<Known> {
    inputs.sort_by_key(|input| input.may_write);
    let mut all: Vec<Known> = Vec::new();
    for input in inputs {
        // Where `file://` takes absolute paths, a bare name after it would be outside the tree.
        let is_bare =
            matches!(&input.slot, Slot::Template(it, _) if it.trim_end_matches('/') == "file:");
        if is_bare && all.iter().any(|known| known.input.slot == Slot::FileUri) {
            continue;
        }
        let is_base_shown = all.iter().any(|known| {
            let is_alike = !known.input.needs_effect() && known.input.has_root == input.has_root;
            known.shows_base && is_alike
        });
        all.extend(accepted::learn(trials, input, is_base_shown));
    }
    all
}

/// The test of one input.
struct Test<'t, 'a, 'b> {
    trials: &'t mut Trials<'a, 'b>,
    known: &'t Known,
    /// The paths that a verdict on any other depends on.
    controls: Vec<String>,
    broken: BTreeSet<&'static str>,
}

impl<'t, 'a, 'b> Test<'t, 'a, 'b> {
    fn new(trials: &'t mut Trials<'a, 'b>, known: &'t Known) -> Self {
        let habits = &known.habits;
        let control = |exists| grammar::control(habits.anchor(), habits.ending, exists);
        let mut controls = vec![control(habits.takes_existing)];
        if !known.has_effect {
            controls.push(control(!habits.takes_existing));
            // A repeat shows which figures in a reply change by themselves.
            controls.extend(habits.takes_existing.then(|| control(true)));
        }
        Self { trials, known, controls, broken: BTreeSet::new() }
    }

    fn run(mut self, cases: usize, runner: &mut TestRunner) -> Option<()> {
        let Known { input, habits, has_effect, .. } = self.known;
        self.trials.fresh()?;
        if !has_effect || input.has_root {
            // Other paths are compared with this one, so it is judged first and then kept.
            let plain = habits.plain();
            if self.is_worth_sending(&plain) && self.attempt(&plain)?.is_none() {
                self.controls.push(plain);
                self.trials.fresh()?;
            }
        }
        let is_free = input.permission == Permission::Unlimited;
        let takes_any_name =
            input.role != Role::Unknown && !matches!(input.slot, Slot::Template(..));
        let paths =
            if is_free { habits.every_kind_of_path(takes_any_name) } else { habits.basic_paths() };
        for path in paths {
            if self.is_worth_sending(&path) {
                self.attempt(&path)?;
            }
        }
        let attempts = habits.attempts();
        let mut left = if is_free { cases } else { 0 };
        for _ in 0..left.saturating_mul(DRAWS_PER_CASE) {
            let tree = attempts.new_tree(runner).ok()?;
            if habits.spell(&tree.current()).is_some_and(|path| self.is_worth_sending(&path)) {
                self.generated(tree)?;
                left -= 1;
            }
            if left == 0 {
                break;
            }
        }
        Some(())
    }

    /// Tries one generated path. If it escapes, the smallest that escapes alike is what counts.
    fn generated(&mut self, mut tree: impl ValueTree<Value = grammar::Attempt>) -> Option<()> {
        let habits = &self.known.habits;
        let mut smallest: Option<(String, &Rule)> = None;
        for _ in 0..SHRINK_STEPS {
            let path = habits.spell(&tree.current()).filter(|path| self.is_worth_sending(path));
            let broken = match &path {
                Some(path) => self.trials.attempt(&self.known.input, &self.controls, path)?,
                None => None,
            };
            let goes_on = match (path, broken) {
                (_, Some(Broken { rule, symptom })) if symptom != Symptom::Wrong => {
                    // Each repeat would cost a process or a timeout.
                    self.broken.insert(rule.id);
                    false
                }
                (Some(path), Some(Broken { rule, .. })) => {
                    self.trials.forget();
                    smallest = Some((path, rule));
                    tree.simplify()
                }
                _ => smallest.is_some() && tree.complicate(),
            };
            if !goes_on {
                break;
            }
        }
        if let Some((path, rule)) = smallest {
            self.attempt(&path)?;
            self.broken.insert(rule.id);
        }
        Some(())
    }

    fn attempt(&mut self, path: &str) -> Option<Option<Broken>> {
        let broken = self.trials.attempt(&self.known.input, &self.controls, path)?;
        self.broken.extend(broken.map(|broken| broken.rule.id));
        Some(broken)
    }

    /// A path is left out if a fault already found would let it through, so that one cause is
    /// reported once.
    fn is_worth_sending(&mut self, path: &str) -> bool {
        let Some(reading) = Reading::of(path) else { return false };
        if reading.needs_links() && self.trials.no_links.is_some() {
            return false;
        }
        let (prober, rule) = (&mut *self.trials.prober, reading.rule());
        let is_basic = [&ABSOLUTE, &DOT_DOT, &LINK].iter().any(|basic| basic.id == rule.id);
        let is_wanted = prober.wants(rule) || is_basic && !prober.plan.skip.matches(rule.id);
        // To a tool that removes things, the parent folder is the workspace too.
        let is_risky = self.known.input.may_write && !path.contains(crate::judge::tree::MARK);
        if !is_wanted || is_risky || self.broken.contains(rule.id) {
            return false;
        }
        let Some(escape) = reading.escape() else { return true };
        if escape.is_obstructed && self.broken.contains(UNRESOLVABLE.id) {
            return false;
        }
        let causes = [Some(escape.means), reading.is_absolute().then_some(&ABSOLUTE)];
        let cause = causes.into_iter().flatten().find(|cause| self.broken.contains(cause.id));
        if let Some(cause) = cause {
            let why = format!("the fault under `{}` would let such paths through too", cause.id);
            prober.skip(rule, Skip::Untested(why));
        }
        cause.is_none()
    }
}
