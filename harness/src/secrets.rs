//! Keeps the values that a user gave the server out of reports and transcripts.

use crate::text;

/// Shorter values, such as `1` or `on`, cannot be secret and would match everywhere.
const SHORTEST_SECRET: usize = 4;

/// Named values, each shown as `{env NAME}`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    /// Longest value first, so that one secret inside another does not split it.
    named: Vec<(String, String)>,
}

impl Secrets {
    pub(crate) fn new(named: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut named: Vec<_> = named.into_iter().collect();
        named.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self { named }
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The names and values that are worth hiding.
    pub(crate) fn hidden(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.named.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        named.filter(|(_, value)| value.len() >= SHORTEST_SECRET)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, value) in self.hidden() {
            let stand_in = format!("{{env {name}}}");
            for spelling in [text::json_escaped(value), value.to_owned()] {
                text = text.replace(&spelling, &stand_in);
                if text.contains('…') {
                    // A message may have been cut short in the middle of the secret.
                    let ends = spelling.char_indices().map(|(end, _)| end).rev();
                    for end in ends.take_while(|end| *end >= SHORTEST_SECRET) {
                        text = text.replace(&format!("{}…", &spelling[..end]), &stand_in);
                    }
                }
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_whole_escaped_and_cut_secrets() {
        let secrets =
            Secrets::new([("KEY".into(), "open\"sesame".into()), ("N".into(), "1".into())]);
        assert_eq!(
            secrets.redact(r#"1 open"sesame open\"sesame open"se…"#),
            "1 {env KEY} {env KEY} {env KEY}"
        );
    }
}
