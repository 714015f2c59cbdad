//! Which SDK a server is built on, and which of its faults a minimal server on that SDK has too.

mod installed;
mod processes;
mod sign;
mod table;

use std::collections::BTreeSet;

use serde::Serialize;

pub(crate) use self::sign::Sign;
use self::table::{Family, RELEASES, Release, numbers};
use crate::connect::target::Target;

/// So many faults in an SDK's own words identify it. One may be chance.
const TELLING_FAULTS: usize = 2;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Sdk {
    name: Family,
    /// Unknown if only behaviour has identified it.
    version: Option<String>,
    /// The releases of the table that stand for this one, oldest first.
    #[serde(skip)]
    nearest: Vec<&'static Release>,
}

impl Sdk {
    /// From the files behind the command. `leader` is a running process of the server, which shows
    /// what a launcher such as `npx` or `uv` has started.
    pub(crate) fn installed(target: &Target, leader: Option<u32>) -> Option<Self> {
        let mut commands = processes::commands(target, leader).into_iter();
        commands
            .find_map(|it| installed::sdk_of(&it))
            .map(|(name, version)| Self::new(name, version))
    }

    /// A version that is not in the table is represented by its neighbours there.
    fn new(name: Family, version: String) -> Self {
        let own = numbers(&version);
        let releases = || RELEASES.iter().filter(|release| release.sdk == name);
        let before = releases().rfind(|release| numbers(&release.version) <= own);
        let after = releases().find(|release| numbers(&release.version) >= own);
        Self { name, version: Some(version), nearest: before.into_iter().chain(after).collect() }
    }

    /// From the wording of a server's faulty replies, where there are no files to read.
    pub(crate) fn from_behaviour(signs: &[&Sign]) -> Option<Self> {
        let score = |release: &Release| {
            let wordings = signs.iter().filter_map(|sign| release.find(sign)?.own_words());
            wordings.collect::<BTreeSet<_>>().len()
        };
        let best = RELEASES.iter().map(score).max().filter(|best| *best >= TELLING_FAULTS)?;
        let mut nearest: Vec<_> = RELEASES.iter().filter(|it| score(it) == best).collect();
        // FastMCP comes after the Python SDK, which it is built on and may look like.
        let name = nearest.first()?.sdk;
        nearest.retain(|release| release.sdk == name);
        Some(Self { name, version: None, nearest })
    }

    /// Whether a minimal server on this SDK has the same fault.
    pub(crate) fn has(&self, sign: &Sign) -> bool {
        self.nearest.iter().any(|release| release.find(sign).is_some())
    }

    pub(crate) fn breaks(&self, sign: &Sign) -> bool {
        self.nearest.iter().any(|release| release.breaks(sign))
    }

    /// The first release of the table from which on a minimal server keeps the sign's rule.
    pub(crate) fn fixed_in(&self, sign: &Sign) -> Option<&'static str> {
        let own = numbers(self.version.as_ref().unwrap_or(&self.nearest.first()?.version));
        let newest_first = RELEASES.iter().rev().filter(|release| release.sdk == self.name);
        let sound = newest_first.take_while(|it| numbers(&it.version) > own && !it.breaks(sign));
        sound.last().map(|release| release.version.as_str())
    }
}

impl std::fmt::Display for Sdk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.name {
            Family::TypeScript => "the TypeScript SDK",
            Family::Python => "the Python SDK",
            Family::FastMcp => "FastMCP",
            Family::Rmcp => "rmcp",
        })?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::sign::Reply;
    use super::*;
    use crate::spec::TransportKind;

    fn sign(rule: &'static str, reply: Reply, said: &str) -> Sign {
        let words = said.split(' ').map(str::to_owned).collect();
        Sign { rule, transport: TransportKind::Stdio, is_modern: false, reply, words }
    }

    fn unknown_method(code: i64) -> Sign {
        sign("jsonrpc/unknown-method", Reply::Error(code), "invalid request parameters")
    }

    #[test]
    fn a_fault_is_the_sdks_until_the_release_that_mends_it() {
        let python = |version: &str| Sdk::new(Family::Python, version.to_owned());
        assert!(python("1.26.0").has(&unknown_method(-32602)));
        assert_eq!(python("1.26.0").fixed_in(&unknown_method(-32602)), Some("2.0.0"));
        assert!(!python("2.1.0").has(&unknown_method(-32602)));
    }

    #[test]
    fn the_rule_alone_is_not_enough() {
        let sdk = Sdk::new(Family::TypeScript, "1.32.3".to_owned());
        let unknown_tool = |said| sign("tools/unknown-tool", Reply::ToolError, said);
        assert!(sdk.has(&unknown_tool("mcp error tool x not found")));
        assert!(!sdk.has(&unknown_tool("unknown tool x")));
        assert!(!Sdk::new(Family::Python, "1.30.0".to_owned()).has(&unknown_method(-32603)));
    }

    #[test]
    fn two_faults_in_its_own_words_identify_an_sdk() {
        let (first, second) = (
            unknown_method(-32602),
            sign("tools/unknown-tool", Reply::ToolError, "unknown tool x"),
        );
        assert!(Sdk::from_behaviour(&[&first, &first]).is_none());
        assert_eq!(Sdk::from_behaviour(&[&first, &second]).unwrap().to_string(), "the Python SDK");
    }
}
