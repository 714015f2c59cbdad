//! What `check` found in a minimal server on each SDK. `.ci/sdks` writes `table.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::sign::{Reply, Sign};

/// Each SDK's releases are in order, oldest first.
pub(super) static RELEASES: LazyLock<Vec<Release>> =
    LazyLock::new(|| serde_json::from_str(include_str!("table.json")).expect("a valid table"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Family {
    TypeScript,
    Python,
    FastMcp,
    Rmcp,
}

#[derive(Debug, Deserialize)]
pub(super) struct Release {
    pub sdk: Family,
    pub version: String,
    /// For each transport on which it was run.
    faults: BTreeMap<String, Vec<Fault>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Fault {
    rule: String,
    modern: bool,
    reply: Reply,
    /// The first words of the refusal, without those that the request or our server gave it.
    words: Vec<String>,
}

impl Release {
    pub(super) fn find(&self, sign: &Sign) -> Option<&Fault> {
        // The wording shifts a little with the input, and with the SDK's own dependencies.
        let is_said = |fault: &Fault| {
            let shared = fault.words.iter().filter(|word| sign.words.contains(*word));
            4 * shared.count() >= 3 * fault.words.len()
        };
        self.of_rule(sign).find(|fault| fault.reply == sign.reply && is_said(fault))
    }

    /// Whether it breaks the sign's rule, in whatever way.
    pub(super) fn breaks(&self, sign: &Sign) -> bool {
        self.of_rule(sign).next().is_some()
    }

    fn of_rule(&self, sign: &Sign) -> impl Iterator<Item = &Fault> + use<'_> {
        let (rule, is_modern) = (sign.rule, sign.is_modern);
        let faults = self.faults.get(&sign.transport.as_str().to_ascii_lowercase());
        faults.into_iter().flatten().filter(move |it| it.rule == rule && it.modern == is_modern)
    }
}

impl Fault {
    /// Its wording, unless any server might say the same.
    pub(super) fn own_words(&self) -> Option<&[String]> {
        let is_stock = |word: &String| ["internal", "server", "error"].contains(&word.as_str());
        (self.reply != Reply::Exit && !self.words.iter().all(is_stock)).then_some(&self.words)
    }
}

/// Orders versions. A pre-release counts as its release.
pub(super) fn numbers(version: &str) -> Vec<u64> {
    version.split(|it: char| !it.is_ascii_digit()).take(3).map_while(|it| it.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_in_order() {
        assert!(RELEASES.len() > 4);
        for pair in RELEASES.windows(2).filter(|pair| pair[0].sdk == pair[1].sdk) {
            assert!(numbers(&pair[0].version) < numbers(&pair[1].version), "{pair:?}");
        }
        assert_eq!(numbers("2.10.0-beta.3"), [2, 10, 0]);
    }
}
