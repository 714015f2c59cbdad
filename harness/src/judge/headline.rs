//! Words that name the cause of a finding.

use super::{Delivery, Input, Oddity, Sent, Symptom, Violation};
use crate::Revision;
use crate::text::placeholder::generalize;
use crate::text::{brief, json_text, secrets};

impl Sent {
    /// The input as the subject of a sentence, with what its rule has found odd in it.
    pub(crate) fn outline(&self) -> String {
        let input = &self.input;
        let oddity = match self.claim.oddity {
            Oddity::Evident => return input.outline(),
            Oddity::Words(words) => words.to_owned(),
            Oddity::Id => input.id.iter().map(|id| format!("with the id {}", brief(id))).collect(),
            Oddity::Param(name) => match input.params.get(name) {
                Some(value) => format!("with `{}` as `{name}`", quoted(&json_text(value))),
                None => format!("without `{name}`"),
            },
        };
        format!("{} {oddity}", input.outline())
    }
}

impl Violation {
    /// The message for a report, where it stands alone: it names its tool, and the arguments of a
    /// call that brought the server down or got no reply. The search for findings tells them
    /// apart by their messages, which therefore hold no arguments.
    pub(crate) fn headline(&self, workspace: &str) -> String {
        let mut message = generalize(&self.message, workspace);
        let line = self.sent.as_deref().filter(|_| self.symptom != Symptom::Wrong);
        let inputs = line.map(|it| Input::read(it, Delivery::default(), Revision::MODERN));
        if let Some([input]) = inputs.as_deref()
            && input.is_well_formed()
            && let Some(arguments) = input.params.get("arguments").filter(|it| it.is_object())
        {
            let (call, arguments) = (input.outline(), generalize(&json_text(arguments), workspace));
            message = message.replacen(&call, &format!("{call} with `{}`", quoted(&arguments)), 1);
        }
        match self.key().tool().map(|name| format!("`{}`", brief(name))) {
            Some(tool) if message.starts_with("it ") => message.replacen("it", &tool, 1),
            Some(tool) if !message.contains(&tool) => format!("{tool}: {message}"),
            _ => message,
        }
    }
}

/// A secret is hidden first, since the part that is left of it might not be found.
fn quoted(json: &str) -> String {
    brief(secrets::hide(json))
}

#[cfg(test)]
mod tests {
    use crate::judge::Verdicts;

    #[test]
    fn a_headline_names_its_tool_once() {
        let rule = crate::rules::find("annotations/read-only").expect("a rule");
        for (message, headline) in [
            ("it says `readOnlyHint`", "`add` says `readOnlyHint`"),
            ("4 calls overlapped", "`add`: 4 calls overlapped"),
            ("`add` threw", "`add` threw"),
        ] {
            let mut verdicts = Verdicts::default();
            verdicts.about("tool add".into(), |it| _ = it.broke(rule, message.to_owned()));
            assert_eq!(verdicts.violations[0].headline("/w"), headline);
        }
    }
}
