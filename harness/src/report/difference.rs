//! The rows of a difference as text.

use anstyle::{AnsiColor, Style};

use crate::text::{cut, printable};
use crate::transcript::Row;

const OLD: Style = AnsiColor::Red.on_default();
const NEW: Style = AnsiColor::Green.on_default();
const COLUMN: usize = 52;
/// How much of a line is shown, and how much of that comes before the first change.
const SHOWN: (usize, usize) = (4 * COLUMN, COLUMN);

/// One below the other, as in a patch.
pub(super) fn unified(rows: &[Row]) -> Vec<String> {
    let runs = rows.chunk_by(|one, next| one.old != one.new && next.old != next.new);
    let lines = runs.flat_map(|run| match (&run[0], run.iter().map(sides)) {
        (Row { old: None, new: None }, _) => vec!["  …".to_owned()],
        (Row { old, new }, both) if old == new => {
            both.flat_map(|it| it.0).map(|it| format!("  {it}")).collect()
        }
        (_, both) => {
            let old = both.clone().flat_map(|it| it.0).map(|it| format!("{OLD}- {it}{OLD:#}"));
            old.chain(both.flat_map(|it| it.1).map(|it| format!("{NEW}+ {it}{NEW:#}"))).collect()
        }
    });
    lines.collect()
}

/// The old server on the left, and the new one on the right.
pub(super) fn side_by_side(rows: &[Row]) -> Vec<String> {
    let mut lines = vec![format!("  {:COLUMN$} │   new", "old")];
    for row in rows {
        let (old, new) = match sides(row) {
            (None, None) => (Some("…".to_owned()), Some("…".to_owned())),
            both => both,
        };
        let [old, new] = [(old, '-', OLD), (new, '+', NEW)].map(|(text, sign, style)| {
            let (sign, style) =
                if row.old == row.new { (' ', Style::new()) } else { (sign, style) };
            let characters: Vec<char> = text.iter().flat_map(|it| it.chars()).collect();
            let pieces = characters.chunks(COLUMN).map(String::from_iter);
            Vec::from_iter(
                pieces.zip([sign].into_iter().chain(std::iter::repeat(' '))).map(|it| (it, style)),
            )
        });
        for at in 0..old.len().max(new.len()) {
            let cell = |side: &[((String, char), Style)], width: usize| match side.get(at) {
                Some(((text, sign), style)) => format!("{style}{sign} {text:width$}{style:#}"),
                None => " ".repeat(width + 2),
            };
            lines.push(format!("{} │ {}", cell(&old, COLUMN), cell(&new, 0)).trim_end().to_owned());
        }
    }
    lines
}

fn sides(row: &Row) -> (Option<String>, Option<String>) {
    let length = if row.old == row.new { COLUMN } else { SHOWN.0 } - 1;
    row.excerpts(SHOWN.1).map(|it| it.map(|it| cut(&printable(&it), length))).into()
}
