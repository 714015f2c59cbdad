//! A sentence as HTML, with code where it has backticks.

use maud::{Markup, html};

use crate::report::RuleResult;
use crate::text::printable;

pub(super) fn prose(text: &str) -> Markup {
    quoting(text, "")
}

/// A message of this result. Backticks that it has from the server's reply stay as they are.
pub(super) fn of_result(result: &RuleResult, text: &str) -> Markup {
    quoting(text, result.evidence.as_ref().and_then(|it| it.seen.as_deref()).unwrap_or_default())
}

fn quoting(text: &str, reply: &str) -> Markup {
    let text = printable(text);
    let (mut parts, mut done, mut from) = (Vec::new(), 0, 0);
    while let Some(start) = (from..text.len()).find(|at| opens(&text, *at)) {
        match end_of_code(&text, start) {
            Some(end) if reply.contains(&text[start..=end]) => from = end + 1,
            Some(end) => {
                parts.push((&text[done..start], &text[start + 1..end]));
                (done, from) = (end + 1, end + 1);
            }
            None => from = start + 1,
        }
    }
    html! { @for (words, code) in parts { (words) code { (code) } } (text[done..]) }
}

/// Code may have backticks of its own, in pairs or inside a word.
fn end_of_code(text: &str, start: usize) -> Option<usize> {
    let ends = |at: &usize| closes(text, *at);
    let mut depth = 1;
    let paired = (start + 2..text.len()).find(|at| {
        depth += if ends(at) { -1 } else { i32::from(opens(text, *at)) };
        depth == 0
    });
    paired.or_else(|| (start + 2..text.len()).find(ends))
}

fn opens(text: &str, at: usize) -> bool {
    text.as_bytes()[at] == b'`' && (at == 0 || text[..at].ends_with([' ', '(']))
}

fn closes(text: &str, at: usize) -> bool {
    text.as_bytes()[at] == b'`'
        && text[at + 1..].chars().next().is_none_or(|it| " ,.:;)'".contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_backticks_that_mark_code_are_taken() {
        for (text, reply, shown) in [
            ("`a` of `é<b>`, `c`", "", "<code>a</code> of <code>é&lt;b&gt;</code>, <code>c</code>"),
            ("`a`b` got `c`", "", "<code>a`b</code> got <code>c</code>"),
            ("`f` threw `E: no `x` here`", "", "<code>f</code> threw <code>E: no `x` here</code>"),
            ("`f` threw `E: no `x`", "", "<code>f</code> threw <code>E: no `x</code>"),
            ("`f` said: try `g`", r#"{"text":"try `g`"}"#, "<code>f</code> said: try `g`"),
            ("`f` said: a ` b", "", "<code>f</code> said: a ` b"),
            ("`", "", "`"),
        ] {
            assert_eq!(quoting(text, reply).into_string(), shown);
        }
    }
}
