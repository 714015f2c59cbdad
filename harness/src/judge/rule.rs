//! What a rule says of itself. Its logic is in the observer beside it.

use super::{Catalog, Key, OTHERS};
use crate::Revision;
use crate::spec::TransportKind;
use crate::spec::protocol::{PROMPTS, TOOLS};

#[derive(Debug)]
pub(crate) struct Rule {
    /// `area/name`, and permanent.
    pub id: &'static str,
    pub level: Level,
    /// Before this revision, a MUST was only a SHOULD.
    pub must_since: Revision,
    pub section: Section,
    /// Clauses that take its place where the subject is no tool.
    pub prompt_section: Section,
    pub resource_section: Section,
    /// The clause in our own words, as one sentence that holds of a healthy server.
    pub summary: &'static str,
    /// What the author of a server does about it.
    pub fix: &'static str,
    pub since: Revision,
    pub until: Revision,
    /// The only transport that it applies to.
    pub transport: Option<TransportKind>,
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Must,
    Should,
    /// The specification is silent, and real clients suffer.
    Advice,
    /// The specification leaves the reply open. Dying or stalling fails; a poor reply warns.
    Survival,
    /// No clause is needed: a crash, a loss, an injection, a leak or a false claim has been shown.
    Harm,
    /// The user has said what the server must do, in a transcript or in `assay.toml`.
    Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Warn,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Symptom {
    /// The server wrote something wrong.
    Wrong,
    /// One request went unanswered.
    Silence,
    /// The server stopped serving.
    Stall,
    Death,
}

/// The page and anchor of a clause from each revision on, oldest first. A full URL stands as it is.
pub(crate) type Section = &'static [(Revision, &'static str)];

/// What a server must have for the rule to be exercised. It explains a skip.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Needs {
    Nothing,
    Capability(&'static str),
    /// A tool that may be called.
    Call,
    /// One that can be made to take a moment.
    SlowCall,
    /// Something that only some servers do, as in "the server never …".
    Behaviour(&'static str),
    /// The like, which happens only while a tool runs.
    BehaviourInCall(&'static str),
}

/// Why a rule has no verdict.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Skip {
    NotApplicable(String),
    /// It may apply. The text says what would unlock it.
    Untested(String),
}

impl Rule {
    /// Defaults for the fields that most rules leave alone.
    pub(crate) const ANY: Self = Self {
        id: "",
        level: Level::Must,
        must_since: Revision::OLDEST,
        section: &[],
        prompt_section: &[],
        resource_section: &[],
        summary: "",
        fix: "",
        since: Revision::OLDEST,
        until: Revision::MODERN,
        transport: None,
        needs: Needs::Nothing,
    };
    pub(crate) const SHOULD: Self = Self { level: Level::Should, ..Self::ANY };
    pub(crate) const ADVICE: Self = Self { level: Level::Advice, ..Self::ANY };
    pub(crate) const HARM: Self = Self { level: Level::Harm, needs: Needs::Call, ..Self::ANY };
    pub(crate) const SURVIVAL: Self = Self { level: Level::Survival, ..Self::ANY };
    pub(crate) const MODERN: Self = Self { since: Revision::MODERN, ..Self::ANY };
    pub(crate) const LEGACY: Self = Self { until: Revision::NEWEST_LEGACY, ..Self::ANY };
    pub(crate) const STDIO: Self = Self { transport: Some(TransportKind::Stdio), ..Self::ANY };

    pub(crate) fn covers(&self, revision: Revision) -> bool {
        (self.since..=self.until).contains(&revision)
    }

    pub(crate) fn area(&self) -> &'static str {
        self.id.split_once('/').map_or(self.id, |(area, _)| area)
    }

    pub(crate) fn level_in(&self, revision: Revision) -> Level {
        if revision < self.must_since { Level::Should } else { self.level }
    }

    pub(crate) fn severity(&self) -> Severity {
        if matches!(self.level, Level::Must | Level::Harm | Level::Declared) {
            Severity::Fail
        } else {
            Severity::Warn
        }
    }

    pub(crate) fn link(&self, revision: Revision) -> String {
        Self::link_to(self.section, revision)
    }

    /// The clause that binds the subject of a finding.
    pub(crate) fn link_for(&self, revision: Revision, key: &Key) -> String {
        let own = match key.subject.as_deref().map(|it| it.split(' ').next()) {
            Some(noun) if noun == Some(PROMPTS.noun()) => self.prompt_section,
            Some(noun) if noun == Some(TOOLS.noun()) || noun == Some(OTHERS) => self.section,
            // A URI need be neither listed nor of a template.
            _ => self.resource_section,
        };
        Self::link_to(if own.is_empty() { self.section } else { own }, revision)
    }

    fn link_to(section: Section, revision: Revision) -> String {
        let in_force = section.iter().rfind(|(since, _)| *since <= revision);
        match in_force.or(section.first()) {
            Some((_, url)) if url.starts_with("https://") => (*url).to_owned(),
            Some((since, page)) => {
                format!(
                    "https://modelcontextprotocol.io/specification/{}/{page}",
                    revision.max(*since)
                )
            }
            None => String::new(),
        }
    }
}

impl Level {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Advice => "advice",
            Self::Survival => "survival",
            Self::Harm => "harm",
            Self::Declared => "declared",
        }
    }
}

impl Needs {
    /// Explains why a rule was not exercised, given how many tools were left uncalled.
    pub(crate) fn explain(self, catalog: &Catalog, uncalled: usize) -> Skip {
        let unlock = "name tools that are safe to call with --allow-tool";
        match self {
            Self::Capability(name) if !catalog.declares(name) => {
                Skip::NotApplicable(format!("the server declares no `{name}` capability"))
            }
            Self::Call | Self::SlowCall if catalog.tools.is_empty() => {
                Skip::NotApplicable("the server has no tools".into())
            }
            Self::Call if uncalled > 0 => {
                Skip::Untested(format!("no call could test it; {unlock}"))
            }
            Self::Call => {
                Skip::Untested("no call could test it; give example arguments in assay.toml".into())
            }
            Self::SlowCall if uncalled > 0 => {
                Skip::Untested(format!("it needs a call that takes a moment; {unlock}"))
            }
            Self::SlowCall => Skip::Untested(
                "it needs a tool with a duration argument, such as `seconds` or `ms`".into(),
            ),
            Self::BehaviourInCall(behaviour) if uncalled > 0 => {
                Skip::Untested(format!("in the calls made, the server never {behaviour}; {unlock}"))
            }
            Self::Behaviour(behaviour) | Self::BehaviourInCall(behaviour) => {
                Skip::NotApplicable(format!("the server never {behaviour}"))
            }
            Self::Nothing | Self::Capability(_) => {
                Skip::Untested("a step that it depends on did not succeed".into())
            }
        }
    }
}
