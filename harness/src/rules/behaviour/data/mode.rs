//! A file that a tool writes to keeps its mode.

use super::rules::MODE;
use crate::judge::{EffectKind, Effects};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::values::samples::WITH_OWN_MODE;

/// A tool with one of these in its name or among its arguments may be meant to change a mode.
const PERMITTING: &str =
    "chmod permission protect unprotect lock unlock executable readonly move rename copy";

pub(super) fn judge(sent: &Sent, effects: &Effects, conn: &Connection, verdicts: &mut Verdicts) {
    let did =
        |kind| effects.all.iter().find(|it| it.kind == kind && it.what.contains(WITH_OWN_MODE));
    let Some(file) = did(EffectKind::Changed).map(|it| &it.what) else { return };
    let Some(tool) = conn.called(&sent.input) else { return };
    let arguments = sent.input.params["arguments"].as_object().into_iter().flatten();
    let mut names = arguments.map(|(name, _)| name).chain([&tool.name]);
    if effects.is_shared
        || effects.all.iter().any(|it| it.kind.is_blocked())
        || names.any(|name| has_word(name, PERMITTING))
    {
        return;
    }
    verdicts.require(&MODE, did(EffectKind::ModeChanged).is_none(), || {
        format!("`{}` wrote to {}, which lost its mode 750", brief(&tool.name), brief(file))
    });
}
