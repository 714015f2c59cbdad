//! Which SDK a server is built on, and which of its faults a minimal server on that SDK has too.

mod installed;
mod processes;
mod sign;
mod table;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

pub(crate) use self::sign::Sign;
use self::table::{Family, RELEASES, Release, major, numbers};
use crate::connect::target::Target;
use crate::spec::TransportKind;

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

/// How close a minimal server on the SDK comes to a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likeness {
    Unlike,
    /// It breaks the same rule in another way.
    SameRule,
    SameFault,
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
        // The refusals of tmcp are in JavaScript's own words, like those of a server without an SDK.
        let releases = || RELEASES.iter().filter(|release| release.sdk != Family::Tmcp);
        let best = releases().map(score).max().filter(|best| *best >= TELLING_FAULTS)?;
        let mut nearest: Vec<_> = releases().filter(|it| score(it) == best).collect();
        // FastMCP comes after the Python SDK, which it is built on and may look like.
        let name = nearest.first()?.sdk;
        nearest.retain(|release| release.sdk == name);
        Some(Self { name, version: None, nearest })
    }

    pub(crate) fn likeness(&self, sign: &Sign) -> Likeness {
        if self.seen_in(sign).is_some() {
            Likeness::SameFault
        } else if self.nearest.iter().any(|release| release.breaks(sign)) {
            Likeness::SameRule
        } else {
            Likeness::Unlike
        }
    }

    /// The release on which a minimal server was seen to have the same fault. One of the server's
    /// own major version comes first.
    pub(crate) fn seen_in(&self, sign: &Sign) -> Option<impl Display + use<>> {
        let alike = self.nearest.iter().copied().filter(|release| release.find(sign).is_some());
        alike.max_by_key(|release| self.shares_major(release))
    }

    /// Whether a fault that the table lacks is unlikely to be this SDK's.
    pub(crate) fn is_tested_on(&self, transport: TransportKind) -> bool {
        self.nearest.iter().any(|it| self.shares_major(it) && it.faults_on(transport).is_some())
    }

    fn shares_major(&self, release: &Release) -> bool {
        self.version.as_ref().is_none_or(|own| major(own) == major(&release.version))
    }

    /// The first release of the table from which on a minimal server keeps the sign's rule.
    pub(crate) fn fixed_in(&self, sign: &Sign) -> Option<&'static str> {
        let own = numbers(self.version.as_ref().unwrap_or(&self.nearest.first()?.version));
        let newest_first = RELEASES.iter().rev().filter(|release| release.sdk == self.name);
        let sound = newest_first.take_while(|it| numbers(&it.version) > own && !it.breaks(sign));
        sound.last().map(|release| release.version.as_str())
    }
}

impl Display for Sdk {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

#[cfg(test)]
mod tests;
