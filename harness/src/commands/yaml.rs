//! Text in the YAML files that `init` and `tunnel config` write.

use crate::text::is_unprintable;

/// A double-quoted scalar. JSON quoting would leave in characters that YAML reads as line breaks or
/// forbids.
pub(super) fn quote(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if is_unprintable(it) => format!("\\u{:04x}", u32::from(it)),
        _ => it.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}
