//! What the files of a confined process show of a tool's claims.

use super::super::trace::Traced;
use super::evidence::is_record;
use super::promise;
use super::rules::{
    DESTRUCTIVE, IDEMPOTENT, NO_OVERWRITE, READ_ONLY, claims_idempotence, claims_to_add,
    claims_to_read,
};
use crate::judge::{EffectKind, Effects};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::spec::pointer;
use crate::text::placeholder::WORKSPACE;

const MOST_CALLS: usize = 16;
const SCRATCH: &str = "tmp temp lock pid bak backup swp index idx thumbnail";
/// Opening a database to read it may create it, or move its log into it.
const DATABASES: &str = "db sqlite duckdb";

/// The files that the latest calls changed, by serial.
#[derive(Default)]
pub(super) struct Files(VecDeque<(u64, Vec<(EffectKind, String)>)>);

impl Files {
    /// `calls` end with the one that had these effects.
    pub(super) fn judge(
        &mut self,
        tool: &Tool,
        calls: &[Traced],
        effects: &Effects,
        verdicts: &mut Verdicts,
    ) {
        let Some((call, earlier)) = calls.split_last() else { return };
        let data = effects.all.iter().filter(|it| is_data(&it.what));
        self.0.truncate(MOST_CALLS);
        self.0.push_front((call.serial, data.map(|it| (it.kind, it.what.clone())).collect()));
        if !call.has_worked || !call.is_legal {
            return;
        }
        let twin = earlier.last().filter(|it| it.repeats(call) && it.has_worked);
        if claims_to_read(tool) {
            return self.judge_reader(call, twin, earlier, verdicts);
        }
        if let Some(file) = twin.and_then(|twin| self.further_file(call, twin))
            && claims_idempotence(tool)
        {
            let message = format!("a second identical call made a further file, `{}`", brief(file));
            verdicts.broke(&IDEMPOTENT, message).fails_if(is_told(call, file));
        }
        // A file that is moved is not removed.
        if claims_to_add(tool)
            && self.of(call, EffectKind::Created).next().is_none()
            && let Some(file) = self.of(call, EffectKind::Removed).find(|it| names(call, it))
        {
            let deed = match self.of(call, EffectKind::Changed).find(|it| names(call, it)) {
                Some(target) => format!("wrote over `{}` and removed", brief(target)),
                None => "removed".to_owned(),
            };
            let message = format!("it says `destructiveHint: false`, and {deed} `{}`", brief(file));
            verdicts.broke(&DESTRUCTIVE, message);
        }
        self.judge_overwrite(tool, call, earlier, verdicts);
    }

    fn judge_reader(
        &self,
        call: &Traced,
        twin: Option<&Traced>,
        earlier: &[Traced],
        verdicts: &mut Verdicts,
    ) {
        // What another tool was asked to do to a file may happen after its reply.
        let is_own_work = |file: &&str| {
            names(call, file) && !earlier.iter().any(|it| it.tool != call.tool && names(it, file))
        };
        let is_repeated = |file: &&str| {
            names(call, file)
                && twin.is_some_and(|twin| self.of(twin, EffectKind::Changed).any(|it| it == *file))
        };
        let is_plain = |file: &&str| !has_word(name_of(file), DATABASES);
        let mut created = self.of(call, EffectKind::Created).filter(is_plain);
        let mut changed = self.of(call, EffectKind::Changed).filter(is_plain);
        let deed = (created.find(is_own_work).map(|file| ("created", file)))
            .or_else(|| Some(("removed", self.of(call, EffectKind::Removed).find(is_own_work)?)))
            .or_else(|| Some(("wrote to", changed.find(is_repeated)?)));
        if let Some((deed, file)) = deed {
            verdicts
                .broke(&READ_ONLY, format!("it says `readOnlyHint`, and {deed} `{}`", brief(file)));
        } else if let Some(file) = twin.and_then(|twin| self.further_file(call, twin)) {
            let file = brief(file);
            verdicts.warn(
                &READ_ONLY,
                format!(
                    "it says `readOnlyHint`, and each call leaves a new file, such as `{file}`"
                ),
            );
        }
    }

    fn judge_overwrite(
        &self,
        tool: &Tool,
        call: &Traced,
        earlier: &[Traced],
        verdicts: &mut Verdicts,
    ) {
        let was_made = |file: &&str| {
            let mut alike = earlier.iter().filter(|it| it.tool == call.tool && names(it, file));
            alike.any(|it| self.of(it, EffectKind::Created).any(|made| made == *file))
        };
        let Some(file) = self.of(call, EffectKind::Changed).find(was_made) else { return };
        let Some(promise) = promise::of(tool, &call.arguments) else { return };
        let is_target = |at: &String| {
            call.arguments
                .pointer(at)
                .and_then(Value::as_str)
                .is_some_and(|it| is_path_of(it, file))
        };
        // It may be about a sheet or a table inside the file.
        let is_of_files = has_word(promise, "file path destination target output")
            && !has_word(promise, "in inside within");
        if is_of_files && promise::targets(tool, &call.arguments).iter().any(is_target) {
            let (file, promise) = (brief(file), brief(promise));
            verdicts.broke(
                &NO_OVERWRITE,
                format!("it replaced `{file}`, although it says \"{promise}\""),
            );
        }
    }

    /// A file that `call` has made beside the one that its `twin` made.
    fn further_file(&self, call: &Traced, twin: &Traced) -> Option<&str> {
        self.of(twin, EffectKind::Created).next()?;
        let replaces = self.of(call, EffectKind::Removed).next().is_some();
        self.of(call, EffectKind::Created).next().filter(|_| !replaces)
    }

    fn of(&self, call: &Traced, kind: EffectKind) -> impl Iterator<Item = &str> + use<'_> {
        let own = self.0.iter().find(|(serial, _)| *serial == call.serial);
        let all = own.into_iter().flat_map(|(_, effects)| effects);
        all.filter(move |it| it.0 == kind).map(|it| it.1.as_str())
    }
}

/// Whether a user would miss it. Hidden files and folders are a program's own.
fn is_data(file: &str) -> bool {
    let is_own = |step: &str| {
        step.starts_with(['.', '~', '$']) || is_record(step) || has_word(step, SCRATCH)
    };
    !file.split('/').any(is_own)
}

fn name_of(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

fn is_path_of(text: &str, file: &str) -> bool {
    let relative = file.strip_prefix(WORKSPACE).unwrap_or(file).trim_start_matches('/');
    text.strip_suffix(relative).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

fn names(call: &Traced, file: &str) -> bool {
    pointer::strings(&call.arguments).any(|text| is_path_of(text, file))
}

/// A file that the reply tells of is what the tool is for, and no by-product.
fn is_told(call: &Traced, file: &str) -> bool {
    call.view.contains(name_of(file))
}
