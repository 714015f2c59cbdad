//! What `check` found in a minimal server on each SDK. `.ci/sdks` writes `table.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::sign::{Reply, Sign};
use crate::spec::TransportKind;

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
    #[serde(rename = "rust-mcp-sdk")]
    RustMcpSdk,
    Tmcp,
    Go,
    #[serde(rename = "mcp-go")]
    McpGo,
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
    /// What tells a fault without words from an author's under the same rule.
    #[serde(default)]
    occasion: BTreeSet<String>,
}

impl Display for Family {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TypeScript => "the TypeScript SDK",
            Self::Python => "the Python SDK",
            Self::FastMcp => "FastMCP",
            Self::Rmcp => "rmcp",
            Self::RustMcpSdk => "rust-mcp-sdk",
            Self::Tmcp => "tmcp",
            Self::Go => "the Go SDK",
            Self::McpGo => "mcp-go",
        })
    }
}

impl Display for Release {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.sdk, self.version)
    }
}

impl Release {
    pub(super) fn find(&self, sign: &Sign) -> Option<&Fault> {
        // The wording shifts a little with the input, and with the SDK's own dependencies.
        let is_said = |fault: &Fault| {
            let shared = fault.words.iter().filter(|word| sign.words.contains(*word));
            4 * shared.count() >= 3 * fault.words.len()
        };
        self.of_rule(sign).find(|fault| {
            fault.reply == sign.reply && is_said(fault) && fault.occasion.is_subset(&sign.occasion)
        })
    }

    /// Whether it breaks the sign's rule, in whatever way.
    pub(super) fn breaks(&self, sign: &Sign) -> bool {
        self.of_rule(sign).next().is_some()
    }

    /// `None` if it was not run on that transport.
    pub(super) fn faults_on(&self, transport: TransportKind) -> Option<&Vec<Fault>> {
        self.faults.get(&transport.as_str().to_ascii_lowercase())
    }

    fn of_rule(&self, sign: &Sign) -> impl Iterator<Item = &Fault> + use<'_> {
        let (rule, is_modern) = (sign.rule, sign.is_modern);
        let faults = self.faults_on(sign.transport).into_iter().flatten();
        faults.filter(move |it| it.rule == rule && it.modern == is_modern)
    }
}

impl Fault {
    /// Its wording, unless any server might say the same.
    pub(super) fn own_words(&self) -> Option<&[String]> {
        let is_stock = |word: &String| ["internal", "server", "error"].contains(&word.as_str());
        (!self.words.iter().all(is_stock)).then_some(&self.words)
    }
}

/// Orders versions. A pre-release counts as its release.
pub(super) fn numbers(version: &str) -> Vec<u64> {
    version.split(|it: char| !it.is_ascii_digit()).take(3).map_while(|it| it.parse().ok()).collect()
}

/// The numbers that compatible versions share: the first, or the first two if it is 0.
pub(super) fn major(version: &str) -> Vec<u64> {
    let mut numbers = numbers(version);
    numbers.truncate(if numbers.first() == Some(&0) { 2 } else { 1 });
    numbers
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
