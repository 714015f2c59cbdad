//! What a request did to files, as lines of its outline.

use std::collections::BTreeSet;
use std::path::Path;

use super::outline::{FILE, OTHER_FILES, OutlineWriter};
use crate::connect::confined::is_data;
use crate::judge::{Effect, EffectKind, Input};
use crate::spec::pointer::strings;
use crate::text::placeholder::{WORKSPACE, generalize};

const LARGEST_SHOWN: u64 = 16 << 10;

/// A file that the request names is shown with its content. The format of any other is the
/// server's own affair.
pub(super) fn describe(
    writer: &mut OutlineWriter<'_>,
    input: &Input,
    effects: &[Effect],
    workspace: &str,
) {
    let paths = strings(&input.params["arguments"]).map(|it| generalize(it, workspace));
    let named: BTreeSet<_> = paths.filter(|it| it.starts_with(&format!("{WORKSPACE}/"))).collect();
    for name in &named {
        let place = format!("{FILE}{name}");
        let own: Vec<_> = effects.iter().filter(|it| it.what == *name).filter_map(verb).collect();
        if own.is_empty() {
            writer.push(format!("{place}: untouched"));
            continue;
        }
        writer.push(format!("{place}: {}", own.join(", ")));
        if let Some(text) = read(&name.replace(WORKSPACE, workspace), workspace) {
            writer.text(&place, &text);
        }
    }
    let others = effects.iter().filter(|it| !named.contains(&it.what) && is_data(&it.what));
    let others: Vec<_> =
        others.filter_map(|it| Some(format!("{} {}", verb(it)?, it.what))).collect();
    if others.is_empty() {
        writer.push(format!("{OTHER_FILES} untouched"));
    }
    others.into_iter().for_each(|it| writer.push(format!("{OTHER_FILES} {it}")));
}

fn verb(effect: &Effect) -> Option<&'static str> {
    match effect.kind {
        EffectKind::Created => Some("created"),
        EffectKind::Changed => Some("changed"),
        EffectKind::ModeChanged => Some("given another mode"),
        EffectKind::Removed => Some("removed"),
        _ => None,
    }
}

/// The server may have put a link there, to a file that it cannot read itself.
fn read(path: &str, workspace: &str) -> Option<String> {
    let real = dunce::canonicalize(path).ok().filter(|it| it.starts_with(Path::new(workspace)))?;
    real.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_SHOWN)?;
    std::fs::read_to_string(real).ok().filter(|text| !text.contains('\0'))
}
