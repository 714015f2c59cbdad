//! The calls that led up to a read, with what each seems to be for.

use crate::explore::{Anatomy, Part, Role};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::behaviour::trace::{Trace, Traced};
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::text::text_of;
use crate::values::marks::marks_in;

const MOST_PROFILES: usize = 1024;
const MOST_ARGUMENTS: usize = 64;
/// A reader with one of these in its name tells of the past, and so rightly shows what is no more.
const PAST: &str = "history log audit event activity trash recent change version revision stat \
    statistic diff backup archive archived deleted undo journal";

/// The role and the noun of each tool that has been called.
pub(super) type Profiles = HashMap<String, (Role, String)>;

pub(super) struct Calls<'a> {
    pub all: &'a [Traced],
    profiles: &'a Profiles,
    conn: &'a Connection,
}

/// The same read before and after one call that is no read.
pub(super) struct Around<'a> {
    pub before: &'a Traced,
    pub call: &'a Traced,
    pub after: &'a Traced,
}

pub(super) struct Argument<'a> {
    pub pointer: String,
    pub part: Part,
    pub value: &'a Value,
}

impl<'a> Calls<'a> {
    /// `None` unless the latest call is a valid one to a reader.
    pub(super) fn ending_in_a_read(
        trace: &'a Trace,
        profiles: &'a mut Profiles,
        conn: &'a Connection,
    ) -> Option<Self> {
        let last = trace.calls().last()?;
        if !profiles.contains_key(&last.tool) && profiles.len() < MOST_PROFILES {
            let anatomy = Anatomy::of(conn.catalog.tools.get(&last.tool)?);
            profiles.insert(last.tool.clone(), (anatomy.role(), anatomy.noun().to_owned()));
        }
        let calls = Self { all: trace.calls(), profiles, conn };
        (calls.reads(last) && last.is_legal).then_some(calls)
    }

    pub(super) fn last(&self) -> &'a Traced {
        &self.all[self.all.len() - 1]
    }

    /// The calls before this one, the latest first.
    pub(super) fn before(&self, call: &Traced) -> impl Iterator<Item = &'a Traced> + use<'a> {
        self.all[..self.all.partition_point(|it| it.serial < call.serial)].iter().rev()
    }

    pub(super) fn role(&self, call: &Traced) -> Role {
        self.profiles.get(&call.tool).map_or(Role::Change, |it| it.0)
    }

    pub(super) fn noun(&self, call: &Traced) -> &'a str {
        self.profiles.get(&call.tool).map_or("", |it| &it.1)
    }

    pub(super) fn reads(&self, call: &Traced) -> bool {
        self.role(call) == Role::Read
    }

    /// The latest call before `read` that is no read.
    pub(super) fn writer_before(&self, read: &Traced) -> Option<&'a Traced> {
        self.before(read).find(|it| !self.reads(it))
    }

    pub(super) fn around(&self, after: &'a Traced) -> Option<Around<'a>> {
        let call = self.writer_before(after)?;
        let before = self.before(call).take_while(|it| self.reads(it)).find(|it| it.repeats(after));
        let is_clear = |it: &&Traced| it.has_worked && !it.view.is_cut && !after.view.is_cut;
        Some(Around { before: before.filter(is_clear)?, call, after })
    }

    pub(super) fn definition(&self, call: &Traced) -> &'a Value {
        self.conn.catalog.tools.get(&call.tool).map_or(&Value::Null, |tool| &tool.definition)
    }

    /// Whether the tool has an argument of this name.
    pub(super) fn takes(&self, call: &Traced, name: &str) -> bool {
        self.definition(call)["inputSchema"]["properties"].get(name).is_some()
    }

    /// Whether the tool's description, or that of an argument, holds one of these stems.
    pub(super) fn speaks_of(&self, call: &Traced, stems: &[&str]) -> bool {
        let mut texts = pointer::strings(self.definition(call)).map(str::to_lowercase);
        texts.any(|text| stems.iter().any(|stem| text.contains(stem)))
    }

    /// The strings and numbers that it was sent.
    pub(super) fn arguments<'c>(&self, call: &'c Traced) -> Vec<Argument<'c>> {
        let Some(tool) = self.conn.catalog.tools.get(&call.tool) else { return Vec::new() };
        let (anatomy, leaves) =
            (Anatomy::of(tool), pointer::leaves(&call.arguments, String::new()));
        let scalars = leaves.into_iter().filter(|(_, it)| it.is_string() || it.is_number());
        let argument = |(pointer, value): (String, &'c Value)| {
            let text = text_of(value);
            // The judge sees a path as it was sent, without its placeholder.
            let is_path = std::path::Path::new(&text).is_absolute();
            let part = anatomy.part(&pointer, if is_path { "{workspace}" } else { &text });
            Argument { pointer, part, value }
        };
        scalars.take(MOST_ARGUMENTS).map(argument).collect()
    }
}

impl Around<'_> {
    /// The marks that the reader showed and no longer shows.
    pub(super) fn lost(&self) -> impl Iterator<Item = &str> {
        shown(self.before).filter(|mark| !self.after.view.contains(mark))
    }

    /// The marks that came with the call, and that the reader now shows.
    pub(super) fn gained(&self) -> impl Iterator<Item = &str> {
        shown(self.after).filter(|it| self.call.was_sent(it) && !self.before.view.contains(it))
    }
}

impl Argument<'_> {
    /// The kind of thing that it names, if it names one that exists.
    pub(super) fn kind(&self) -> Option<&str> {
        match &self.part {
            Part::Aim(kind) => Some(kind),
            Part::Path { is_output: false } => Some("file path"),
            _ => None,
        }
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &str> {
        marks_in(self.value.as_str().unwrap_or_default())
    }
}

/// The marks in a reply that are no echo of its request.
pub(super) fn shown(read: &Traced) -> impl Iterator<Item = &str> {
    read.view.marks().filter(|mark| !read.was_sent(mark))
}

/// Whether this value stands anywhere in the arguments. `7` and `"7"` are the same id.
pub(super) fn names(call: &Traced, value: &Value) -> bool {
    let mut scalars = pointer::nodes(&call.arguments).filter(|it| it.is_string() || it.is_number());
    let wanted = text_of(value);
    scalars.any(|own| text_of(own) == wanted)
}

pub(super) fn tells_of_the_past(read: &Traced) -> bool {
    has_word(&read.tool, PAST)
}

/// The name of the member that `pointer` ends in, or of its list.
pub(super) fn name_at(pointer: &str) -> &str {
    pointer.rsplit('/').find(|it| it.parse::<usize>().is_err()).unwrap_or_default()
}

pub(super) fn is_dry_run_flag(name: &str) -> bool {
    let flat = name.replace(['_', '-'], "").to_lowercase();
    ["dryrun", "preview", "previewonly", "simulate", "validateonly", "checkonly", "whatif"]
        .contains(&flat.trim_start_matches("is"))
}

pub(super) fn is_dry_run(call: &Traced) -> bool {
    let mut members = call.arguments.as_object().into_iter().flatten();
    members.any(|(name, value)| *value == true && is_dry_run_flag(name))
}

/// Records the verdict under the tool of an earlier call. A `fault` says whether it fails.
pub(super) fn conclude(
    verdicts: &mut Verdicts,
    rule: &'static Rule,
    call: &Traced,
    fault: Option<(Severity, String)>,
) {
    verdicts.about(judge::subject(&TOOLS, &call.tool), |verdicts| match fault {
        Some((severity, message)) => _ = verdicts.broke(rule, message).severity(severity),
        None => verdicts.held(rule),
    });
}

/// The tool's name as a message quotes it.
pub(super) fn quoted(call: &Traced) -> String {
    format!("`{}`", brief(&call.tool))
}
