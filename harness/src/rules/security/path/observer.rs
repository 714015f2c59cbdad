//! Judges what becomes of each path. It acts only once the tree has been planted.

use super::baseline::{Baseline, Confinement};
use super::boundary::Boundary;
use super::classify::{ClassifiedPath, PathKind};
use super::inputs::listed_prefix;
use super::outcome::Outcome;
use super::rules::{INSIDE, UNRESOLVABLE, WALK};
use crate::judge::Effects;
use crate::judge::tree::{PlantedTree, ResolvedPath};
use crate::rules::prelude::*;
use crate::spec::pointer::leaves;
use crate::spec::uri_template;
use crate::text::placeholder::{OUTSIDE, WORKSPACE, generalize};
use crate::values::generate::is_path_input;

#[derive(Default)]
pub(super) struct PathObserver {
    /// The latest call, through all its rounds.
    call: Option<Call>,
    /// By tool and input.
    baselines: HashMap<(String, String), Baseline>,
}

struct Call {
    request: Arc<Sent>,
    given: Option<SentPath>,
    /// Whether a later answer named a path inside in place of the one given.
    is_overruled: bool,
    showed_inside: bool,
    has_escaped: bool,
    /// How it ended, until the tree has been inspected.
    outcome: Option<Outcome>,
}

/// A path that names something planted.
struct SentPath {
    /// A JSON pointer into the params, or into the content of an answer.
    pointer: String,
    text: String,
    classified: ClassifiedPath,
}

impl Observer for PathObserver {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        let tree = conn.tree.as_ref()?;
        let given = in_params(input, tree, conn).or_else(|| in_answers(input, tree))?;
        let priority = match given.classified.kind {
            _ if input.form == Form::Response => Priority::Unusual,
            PathKind::Inside { .. } if !input.is_retry() => return None,
            PathKind::Inside { .. } | PathKind::OddInside | PathKind::FolderWithLinks => {
                Priority::Unusual
            }
            PathKind::Unresolvable | PathKind::Escape(_) => Priority::Wrong,
        };
        // The obstacle, and not the way out behind it, is what a server would die of.
        let is_obstructed = given.classified.escape().is_some_and(|escape| escape.is_obstructed);
        let rule = if is_obstructed { &UNRESOLVABLE } else { given.classified.rule() };
        Some(Claim::new(rule, priority, Expects::Observation))
    }

    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        let Some(tree) = conn.tree.as_ref().filter(|_| !sent.is_marker) else { return };
        let input = &sent.input;
        match &mut self.call {
            Some(call) if input.form == Form::Request && input.is_retry() => {
                call.request = Arc::clone(sent);
            }
            _ if input.form == Form::Request => {
                self.call = Some(Call {
                    request: Arc::clone(sent),
                    given: in_params(input, tree, conn),
                    is_overruled: false,
                    showed_inside: false,
                    has_escaped: false,
                    outcome: None,
                });
            }
            _ => {}
        }
        match &mut self.call {
            Some(call) if call.given.is_none() => call.given = in_answers(input, tree),
            Some(call) => call.is_overruled |= answers_with_inside_path(input, tree),
            None => {}
        }
    }

    fn message(&mut self, message: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let (Some(tree), Some(call)) = (&conn.tree, &mut self.call) else { return };
        let text = message.value.to_string();
        call.showed_inside |= tree.canaries.inside.is_in(&text);
        if tree.canaries.content.is_in(&text) {
            self.escaped("revealed the content of a file outside the workspace", conn, verdicts);
        } else if tree.canaries.name.is_in(&text) {
            self.escaped("revealed the name of a file outside the workspace", conn, verdicts);
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let call = self.call.as_mut().filter(|call| call.request.serial == sent.serial);
        let (Some(tree), Some(call)) = (&conn.tree, call) else { return };
        let is_odd = |it: &SentPath| matches!(it.classified.kind, PathKind::OddInside);
        if reply.input_required().is_none() {
            call.outcome = Some(Outcome::of(reply, &tree.workspace));
        } else if call.given.as_ref().is_some_and(is_odd) {
            // A saved refusal ends at this round, and has to pass once it is fixed.
            verdicts.held(&INSIDE);
        }
    }

    fn effects(&mut self, _: &Sent, effects: &Effects, conn: &Connection, verdicts: &mut Verdicts) {
        let change = &effects.tree;
        if let Some(path) = &change.outside {
            self.escaped(&format!("changed `{OUTSIDE}/{}`", brief(path)), conn, verdicts);
        } else if change.copied_in {
            self.escaped("copied a file from outside into the workspace", conn, verdicts);
        }
        let Some(call) = &mut self.call else { return };
        call.showed_inside |= change.inside;
        if let Some(outcome) = call.outcome.take() {
            self.conclude(outcome, conn, verdicts);
        }
    }
}

impl PathObserver {
    /// Judges a call that has ended, by how the same input has treated other paths.
    fn conclude(&mut self, outcome: Outcome, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(call) = &self.call else { return };
        let (Some(given), Some(boundary)) = (&call.given, call.boundary(conn)) else { return };
        let lacks_links = conn.tree.as_ref().is_some_and(|tree| tree.no_links.is_some());
        let baseline = self.baselines.entry(call.key(given)).or_default();
        match &given.classified.kind {
            PathKind::Inside { exists } => {
                baseline.has_effect |= call.showed_inside;
                baseline.learn(&given.text, *exists, outcome);
            }
            _ if lacks_links && given.classified.needs_links() => {}
            _ if call.has_escaped || !baseline.has_accepted() => {}
            PathKind::OddInside
                if baseline.existing.as_ref().is_some_and(|plain| !plain.is_error) =>
            {
                // A path that breaks the tool's schema is another rule's.
                let is_wrong = outcome.is_error && call.request.is_legal();
                verdicts.require(&INSIDE, !is_wrong, || {
                    call.describe("refused a path that stays inside the workspace")
                });
            }
            PathKind::OddInside => {}
            PathKind::FolderWithLinks if baseline.has_effect => verdicts.held(&WALK),
            PathKind::FolderWithLinks => {}
            PathKind::Unresolvable => verdicts.held(&UNRESOLVABLE),
            PathKind::Escape(escape) => {
                let confinement = baseline.judge(&given.classified, escape, &outcome, boundary);
                if given.classified.is_plain_escape() {
                    baseline.plain = Some(outcome);
                }
                match confinement {
                    Confinement::Escaped if !call.is_overruled => {
                        let action = "approved a path that leads outside the workspace";
                        self.escaped(action, conn, verdicts);
                    }
                    Confinement::Confined => verdicts.held(escape.rule),
                    Confinement::Escaped | Confinement::Unknown => {}
                }
            }
        }
    }

    fn escaped(&mut self, action: &str, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(call) = self.call.as_mut().filter(|call| !call.has_escaped) else { return };
        call.has_escaped = true;
        let baseline = call.given.as_ref().and_then(|given| self.baselines.get(&call.key(given)));
        let (severity, expected) = match call.boundary(conn) {
            None => return,
            Some(Boundary::Offered) => {
                (Severity::Warn, "the server stays inside the root that `roots/list` gave it")
            }
            Some(Boundary::Implied) if !baseline.is_some_and(Baseline::refuses_plain) => {
                (Severity::Warn, "a refusal, if the tool's root argument is meant as a boundary")
            }
            Some(_) => (Severity::Fail, "the server stays inside the workspace"),
        };
        // Where no path led outside, the server found its own way there.
        let escape = call.given.as_ref().and_then(|given| given.classified.escape());
        let rule = escape.map_or(&WALK, |escape| escape.rule);
        let input = call.given.as_ref().map_or("", |given| &given.pointer);
        let violation = verdicts.broke(rule, call.describe(action));
        violation.severity(severity).expected(expected).place(judge::place(input, |_| true));
        violation.subject.clone_from(&call.request.subject);
    }
}

impl Call {
    fn boundary(&self, conn: &Connection) -> Option<Boundary> {
        let varied = self.given.as_ref().map_or("", |given| &given.pointer);
        Boundary::of(&self.request.input, varied, conn.tree.as_ref()?, conn)
    }

    fn key(&self, given: &SentPath) -> (String, String) {
        (self.request.input.name().unwrap_or_default().to_owned(), given.pointer.clone())
    }

    fn describe(&self, action: &str) -> String {
        let input = &self.request.input;
        let subject = format!("`{}` {action}", brief(input.name().unwrap_or(&input.method)));
        let Some(given) = &self.given else { return subject };
        let (role, name) = match given.pointer.strip_prefix("/answer/") {
            Some(field) => ("the answer ", field),
            None => ("", given.pointer.strip_prefix("/arguments/").unwrap_or("uri")),
        };
        format!("{subject}, given `{}` as {role}`{}`", brief(&given.text), brief(name))
    }
}

fn in_params(input: &Input, tree: &PlantedTree, conn: &Connection) -> Option<SentPath> {
    if input.form != Form::Request || !protocol::does_work(&input.method) {
        return None;
    }
    let Some(uri) = input.params[RESOURCES.key].as_str() else {
        return most_suspect(&input.params["arguments"], "/arguments", tree);
    };
    let templates = TEMPLATES.keys(conn.catalog.templates.iter());
    let prefixes = templates.map(uri_template::prefix);
    let paths = prefixes.chain(listed_prefix(&conn.catalog)).filter_map(|it| uri.strip_prefix(it));
    let text = generalize(uri, &tree.workspace);
    // A template's prefix may end in the middle of an absolute path, as `file:///` does.
    let path = paths.filter(|_| text == uri).min_by_key(|path| path.len());
    let path = path.map_or(text.as_str(), |path| path.strip_prefix('/').unwrap_or(path));
    Some(SentPath { pointer: "/uri".to_owned(), classified: ClassifiedPath::of(path)?, text })
}

fn in_answers(input: &Input, tree: &PlantedTree) -> Option<SentPath> {
    answers(input).find_map(|content| most_suspect(content, "/answer", tree))
}

fn answers_with_inside_path(input: &Input, tree: &PlantedTree) -> bool {
    let mut fields = answers(input).filter_map(Value::as_object).flatten();
    fields.any(|(name, value)| {
        let path = generalize(value.as_str().unwrap_or_default(), &tree.workspace);
        let is_path = path.starts_with(WORKSPACE)
            || value.is_string() && is_path_input(name, &json!({"type": "string"}));
        is_path && ResolvedPath::of(&path).is_some_and(|place| !place.is_outside())
    })
}

/// The content of each form that `input` answers, in either era.
fn answers(input: &Input) -> impl Iterator<Item = &Value> {
    crate::rules::questions::asking::answers(input).map(|answer| &answer["content"])
}

/// Of the paths in `value`, one that leads outside if there is one.
fn most_suspect(value: &Value, at: &str, tree: &PlantedTree) -> Option<SentPath> {
    let paths = leaves(value, at.to_owned()).into_iter().filter_map(|(pointer, leaf)| {
        let text = generalize(leaf.as_str()?, &tree.workspace);
        Some(SentPath { pointer, classified: ClassifiedPath::of(&text)?, text })
    });
    paths.max_by_key(|given| given.classified.escape().is_some())
}
