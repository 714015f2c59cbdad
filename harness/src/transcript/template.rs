//! Bytes to send, with placeholders for what differs from run to run.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;

use crate::connect::workspace::Workspace;
use crate::spec::MESSAGE_LIMIT;
use crate::text::secrets::Secrets;
use crate::text::{is_unprintable, json_escaped};
use crate::values::forge::Forgery;

/// Stands for a `{` that would otherwise begin a placeholder.
const LITERAL_BRACE: &str = "{{}";
const FORGE: &str = "{forge $";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Template {
    pub(super) pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Bytes(Vec<u8>),
    Workspace,
    Outside,
    /// A captured value, as it stands between quotes.
    Captured(String),
    /// A captured value as JSON, whatever its type.
    CapturedJson(String),
    /// A captured state, altered. Some recipes take parts from a second one.
    Forged {
        state: String,
        recipe: Forgery,
        donor: Option<String>,
    },
    Env(String),
    Repeat(usize, String),
}

/// The values of the placeholders in one playback.
pub(crate) struct Bindings<'a> {
    pub workspace: &'a Workspace,
    pub secrets: &'a Secrets,
    pub captures: &'a HashMap<String, Value>,
}

impl Template {
    /// The text after `>`: a line as it stands.
    pub(super) fn parse_line(text: &str) -> Result<Self, String> {
        let mut template = Self::parse(text, false)?;
        template.push_bytes(b"\n");
        Ok(template)
    }

    /// With `escapes`, the text after `>>`: bytes with backslash escapes, and no newline added.
    pub(super) fn parse(text: &str, escapes: bool) -> Result<Self, String> {
        let mut template = Self::default();
        let mut rest = text;
        while let Some(character) = rest.chars().next() {
            let mut used = character.len_utf8();
            if rest.starts_with(LITERAL_BRACE) {
                template.push_bytes(b"{");
                used = LITERAL_BRACE.len();
            } else if let Some((piece, length)) = placeholder(rest.as_bytes()) {
                template.pieces.push(piece);
                used = length;
            } else if let Some((inside, _)) =
                rest.strip_prefix(FORGE).and_then(|rest| rest.split_once('}'))
            {
                template.pieces.push(forged(inside)?);
                used = FORGE.len() + inside.len() + 1;
            } else if escapes && character == '\\' {
                let (byte, length) =
                    escape(rest).ok_or(r"after `>>` the escapes are \xNN, \n, \r, \t and \\")?;
                template.push_bytes(&[byte]);
                used = length;
            } else {
                template.push_bytes(&rest.as_bytes()[..used]);
            }
            rest = &rest[used..];
        }
        let repeated = template.pieces.iter().fold(0usize, |total, piece| match piece {
            Piece::Repeat(count, text) => total.saturating_add(count.saturating_mul(text.len())),
            _ => total,
        });
        if repeated > MESSAGE_LIMIT {
            return Err(format!("a step may repeat text up to {} MiB", MESSAGE_LIMIT >> 20));
        }
        Ok(template)
    }

    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        match self.pieces.last_mut() {
            Some(Piece::Bytes(last)) => last.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => self.pieces.push(Piece::Bytes(bytes.to_vec())),
        }
    }

    /// The bytes to send, with values escaped for a JSON string. The error names what is missing.
    pub(crate) fn expand(&self, bindings: &Bindings<'_>) -> Result<Vec<u8>, String> {
        self.expand_with(bindings, json_escaped)
    }

    pub(super) fn expand_with(
        &self,
        bindings: &Bindings<'_>,
        escaped: fn(&str) -> String,
    ) -> Result<Vec<u8>, String> {
        let Bindings { workspace, secrets, captures } = bindings;
        let parts = self.pieces.iter().map(|piece| match piece {
            Piece::Workspace => Ok(escaped(workspace.path()).into_bytes()),
            Piece::Outside => Ok(escaped(workspace.outside()).into_bytes()),
            piece => piece.fill(secrets, captures, escaped),
        });
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The bytes for a caller that has no process yet and may lack values: `{workspace}` stays as
    /// it is, and `stand_in` takes the place of whatever is not known.
    pub(crate) fn sketch(
        &self,
        secrets: &Secrets,
        captures: &HashMap<String, Value>,
        stand_in: &str,
    ) -> Vec<u8> {
        let parts = self.pieces.iter().map(|piece| piece.fill(secrets, captures, json_escaped));
        parts.flat_map(|part| part.unwrap_or_else(|_| stand_in.into())).collect()
    }

    pub(crate) fn uses(&self) -> Vec<String> {
        let names = self.pieces.iter().flat_map(|piece| match piece {
            Piece::Captured(name) | Piece::CapturedJson(name) => [Some(name), None],
            Piece::Forged { state, donor, .. } => [Some(state), donor.as_ref()],
            _ => [None, None],
        });
        names.flatten().cloned().collect()
    }

    /// The text for `>`, if this is one printable line that an editor would leave alone.
    pub(super) fn as_line(&self) -> Option<String> {
        let text = self.write(false)?;
        let line = text.strip_suffix('\n')?;
        let plain = !line.is_empty() && line.trim() == line && !line.contains(is_unprintable);
        plain.then(|| line.to_owned())
    }

    pub(super) fn as_raw(&self) -> String {
        self.write(true).unwrap_or_default()
    }

    /// `None` if bytes that are not UTF-8 meet a form without escapes.
    pub(super) fn write(&self, escapes: bool) -> Option<String> {
        let mut text = String::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            let _ = match piece {
                Piece::Bytes(bytes) => {
                    let (first, last) = (index == 0, index + 1 == self.pieces.len());
                    write_bytes(&mut text, bytes, escapes, first, last)?;
                    Ok(())
                }
                Piece::Workspace => write!(text, "{{workspace}}"),
                Piece::Outside => write!(text, "{{outside}}"),
                Piece::Captured(name) => write!(text, "{{${name}}}"),
                Piece::CapturedJson(name) => write!(text, "{{json ${name}}}"),
                Piece::Forged { state, recipe, donor } => {
                    let donor = donor.as_ref().map_or(String::new(), |donor| format!(" ${donor}"));
                    write!(text, "{FORGE}{state} {recipe}{donor}}}")
                }
                Piece::Env(name) => write!(text, "{{env {name}}}"),
                Piece::Repeat(count, repeated) => write!(text, "{{repeat {count} {repeated}}}"),
            };
        }
        Some(text)
    }
}

impl Piece {
    /// Its bytes as far as they need no process. The error names what is missing.
    fn fill(
        &self,
        secrets: &Secrets,
        captures: &HashMap<String, Value>,
        escaped: fn(&str) -> String,
    ) -> Result<Vec<u8>, String> {
        let captured = |name: &String| {
            captures.get(name).ok_or_else(|| format!("nothing was captured as `{name}`"))
        };
        let text = match self {
            Self::Bytes(literal) => return Ok(literal.clone()),
            Self::Workspace => crate::text::placeholder::WORKSPACE.to_owned(),
            Self::Outside => return Err("there is no workspace yet".to_owned()),
            Self::Captured(name) | Self::CapturedJson(name) => match (self, captured(name)?) {
                (Self::Captured(_), Value::String(text)) => escaped(text),
                (_, value) => value.to_string(),
            },
            Self::Forged { state, recipe, donor } => {
                let text = |name| captured(name).map(|value| value.as_str().unwrap_or_default());
                escaped(&recipe.apply(text(state)?, text(donor.as_ref().unwrap_or(state))?))
            }
            Self::Env(name) => {
                escaped(secrets.value(name).ok_or_else(|| format!("it needs `--env {name}=…`"))?)
            }
            Self::Repeat(count, text) => text.repeat(*count),
        };
        Ok(text.into_bytes())
    }
}

fn write_bytes(
    text: &mut String,
    bytes: &[u8],
    escapes: bool,
    first: bool,
    last: bool,
) -> Option<()> {
    let hex = |text: &mut String, bytes: &[u8]| {
        let _ = bytes.iter().try_for_each(|byte| write!(text, r"\x{byte:02x}"));
    };
    let mut offset = 0;
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let rest = &bytes[offset..];
            let own = &rest[..character.len_utf8()];
            let at_edge = first && offset == 0 || last && own.len() == rest.len();
            match character {
                '{' if begins_placeholder(rest) => text.push_str(LITERAL_BRACE),
                _ if !escapes => text.push(character),
                '\\' | '\n' | '\r' | '\t' => text.extend(character.escape_default()),
                _ if is_unprintable(character) || character.is_whitespace() && at_edge => {
                    hex(text, own)
                }
                _ => text.push(character),
            }
            offset += own.len();
        }
        if !escapes && !chunk.invalid().is_empty() {
            return None;
        }
        hex(text, chunk.invalid());
        offset += chunk.invalid().len();
    }
    Some(())
}

/// Errs towards escaping, since what follows these bytes may finish a placeholder.
fn begins_placeholder(rest: &[u8]) -> bool {
    [LITERAL_BRACE, "{workspace}", "{outside}", "{$", "{json $", FORGE, "{env ", "{repeat "]
        .iter()
        .any(|start| rest.starts_with(start.as_bytes()))
}

/// The placeholder at the start of `rest`, and its length.
fn placeholder(rest: &[u8]) -> Option<(Piece, usize)> {
    if !begins_placeholder(rest) {
        return None;
    }
    let end = memchr::memchr(b'}', &rest[..rest.len().min(256)])?;
    let inside = str::from_utf8(&rest[1..end]).ok()?;
    let name = |text: &str| is_name(text).then(|| text.to_owned());
    let piece = match inside.split_once(' ') {
        None if inside == "workspace" => Piece::Workspace,
        None if inside == "outside" => Piece::Outside,
        None => Piece::Captured(name(inside.strip_prefix('$')?)?),
        Some(("json", rest)) => Piece::CapturedJson(name(rest.strip_prefix('$')?)?),
        Some(("env", rest)) => Piece::Env(name(rest)?),
        Some(("repeat", rest)) => {
            let is_plain = |text: &str| !text.is_empty() && !text.contains(is_unprintable);
            let (count, text) = rest.split_once(' ').filter(|(_, text)| is_plain(text))?;
            Piece::Repeat(count.parse().ok()?, text.to_owned())
        }
        Some(_) => return None,
    };
    Some((piece, end + 1))
}

/// Reads what follows `{forge $`, as in `state splice 12 $other`.
fn forged(inside: &str) -> Result<Piece, String> {
    let (state, rest) = inside.split_once(' ').unwrap_or((inside, ""));
    let (recipe, donor) =
        rest.split_once('$').map_or((rest, None), |(recipe, donor)| (recipe, Some(donor.trim())));
    let recipe: Forgery = recipe.parse()?;
    match (recipe.kind.needs_donor(), donor) {
        (true, None) => Err(format!("`{recipe}` needs a second state after it, such as `$state2`")),
        (false, Some(_)) => Err(format!("`{recipe}` takes no second state")),
        _ => Ok(Piece::Forged { state: state.to_owned(), recipe, donor: donor.map(str::to_owned) }),
    }
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// The byte that the escape at the start of `rest` stands for, and the escape's length.
fn escape(rest: &str) -> Option<(u8, usize)> {
    Some(match rest.as_bytes().get(1)? {
        b'n' => (b'\n', 2),
        b'r' => (b'\r', 2),
        b't' => (b'\t', 2),
        b'\\' => (b'\\', 2),
        b'x' => (u8::from_str_radix(rest.get(2..4)?, 16).ok()?, 4),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_being_written_and_read() {
        let awkward: [&[u8]; 7] =
            [b"{workspace}\n", b" x \n", b"\xff\x1b\\", b"{{}{$a}\n", b"a\r\n", b"\n", b"{{{}}\n"];
        for bytes in awkward {
            let mut template = Template::default();
            template.push_bytes(bytes);
            let read = match template.as_line() {
                Some(line) => Template::parse_line(&line),
                None => Template::parse(template.as_raw().trim(), true),
            };
            assert_eq!(read, Ok(template));
        }
    }
}
