//! What a probe or a transcript can do over HTTP, beside sending messages.

use std::fmt;

use hyper::header::{HeaderName, HeaderValue};

use super::Flaw;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum HttpStep {
    /// Holds for the next request only.
    HeaderChange(HeaderChange),
    /// Holds until the next such step. Markers keep the credential that opened the session.
    Credential(Credential),
    Get,
    Delete,
    /// Looks for the protected-resource metadata, as a client does after a 401.
    Metadata,
    /// Looks up the authorization server that the metadata names.
    AuthorizationServer,
    /// Drops the connection of the latest unanswered request.
    Disconnect,
    /// Gives the server a moment to end the streams that have carried their replies.
    Drain,
}

/// A header that is set or, with no value, left out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HeaderChange {
    pub name: String,
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Credential {
    #[default]
    First,
    Second,
    /// No `Authorization` header.
    None,
    /// The first token, with some of its characters changed.
    Garbled,
    /// The first token in the query string instead of the header.
    Query,
    /// A bad token of the test issuer.
    Flawed(Flaw),
}

const CREDENTIALS: [(&str, Credential); 5] = [
    ("first", Credential::First),
    ("second", Credential::Second),
    ("none", Credential::None),
    ("garbled", Credential::Garbled),
    ("query", Credential::Query),
];

const ACTIONS: [(&str, HttpStep); 6] = [
    ("get", HttpStep::Get),
    ("delete", HttpStep::Delete),
    ("metadata", HttpStep::Metadata),
    ("authorization-server", HttpStep::AuthorizationServer),
    ("disconnect", HttpStep::Disconnect),
    ("drain", HttpStep::Drain),
];

impl HttpStep {
    pub(crate) fn header(name: &str, value: &str) -> Self {
        Self::HeaderChange(HeaderChange { name: name.to_owned(), value: Some(value.to_owned()) })
    }

    pub(crate) fn without(name: &str) -> Self {
        Self::HeaderChange(HeaderChange { name: name.to_owned(), value: None })
    }

    /// Reads what follows `http` in a transcript.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let is_name = |name: &str| HeaderName::try_from(name).is_ok();
        match (word, rest.trim()) {
            ("header", field) => (field.split_once(':'))
                .map(|(name, value)| (name.trim(), value.trim()))
                .filter(|(name, value)| is_name(name) && HeaderValue::try_from(*value).is_ok())
                .map(|(name, value)| Self::header(name, value))
                .ok_or("`http header` takes `Name: value`".into()),
            ("without", name) if is_name(name) => Ok(Self::without(name)),
            ("without", _) => Err("`http without` takes the name of a header".into()),
            ("credential", name) => (CREDENTIALS.iter().find(|(known, _)| *known == name))
                .map(|(_, credential)| *credential)
                .or(Flaw::named(name).map(Credential::Flawed))
                .map(Self::Credential)
                .ok_or_else(|| {
                    let names = CREDENTIALS.map(|(name, _)| name).join("`, `");
                    let flaws = Flaw::ALL.map(Flaw::name).join("`, `");
                    format!("the credential is one of `{names}`, `{flaws}`")
                }),
            _ => (ACTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(text)))
                .map(|(_, step)| step)
                .ok_or(
                    "after `http` comes `header`, `without`, `credential`, `get`, `delete`, \
                     `metadata`, `authorization-server`, `disconnect` or `drain`"
                        .into(),
                ),
        }
    }
}

impl fmt::Display for HttpStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HeaderChange(HeaderChange { name, value: Some(value) }) => {
                write!(f, "header {name}: {value}")
            }
            Self::HeaderChange(HeaderChange { name, value: None }) => write!(f, "without {name}"),
            Self::Credential(Credential::Flawed(flaw)) => write!(f, "credential {}", flaw.name()),
            Self::Credential(credential) => {
                let mut named = CREDENTIALS.iter().filter(|(_, known)| known == credential);
                named.try_for_each(|(name, _)| write!(f, "credential {name}"))
            }
            action => {
                let mut named = ACTIONS.iter().filter(|(_, known)| known == action);
                named.try_for_each(|(name, _)| f.write_str(name))
            }
        }
    }
}

impl Credential {
    pub(super) fn outline(self) -> &'static str {
        match self {
            Self::First => "",
            Self::Second => " under the second credential",
            Self::None => " without a token",
            Self::Garbled => " with a garbled token",
            Self::Query => " with its token in the query string",
            Self::Flawed(flaw) => flaw.outline(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_back_what_it_read() {
        for text in [
            "header Origin: https://a.invalid",
            "without Accept",
            "credential none",
            "credential expired",
            "get",
        ] {
            assert_eq!(HttpStep::parse(text).unwrap().to_string(), text);
        }
        for text in ["header Origin", "header a b: c", "without", "credential third", "get /x"] {
            assert!(HttpStep::parse(text).is_err(), "{text}");
        }
    }
}
