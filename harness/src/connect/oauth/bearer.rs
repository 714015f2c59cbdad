//! A token that is replaced during a run: shortly before it expires, or once it is refused.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::text::{self, secrets};

/// A token is replaced when a third of its life is left, or this much if that is less.
const LONGEST_MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Token {
    pub value: String,
    /// By the clock on the wall, which goes on while a machine sleeps.
    renew_at: Option<SystemTime>,
}

/// Where tokens come from.
pub(crate) trait Source: Send + Sync {
    /// Blocks until it has a token to replace `old`.
    fn issue(&self, old: Option<&str>) -> Result<Token, String>;

    /// Has its next tokens carry these scopes too, if it can do that by itself.
    fn widen(&self, _wanted: &BTreeSet<String>) -> bool {
        false
    }

    /// What the user should know if the server does not take its tokens.
    fn refused(&self) -> Option<String> {
        None
    }

    /// What the user can do to get a token with these scopes too.
    fn widening(&self, _wanted: &BTreeSet<String>) -> Option<String> {
        None
    }
}

pub(crate) struct Bearer {
    /// What stands for its tokens in all that is written.
    name: &'static str,
    pub source: Box<dyn Source>,
    /// Held while the source works, so that requests which are refused together ask it once.
    renewal: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    renewals: u64,
    /// Why the latest renewal failed.
    failure: Option<String>,
    /// The kinds of request that a new token did not get in.
    hopeless: HashSet<String>,
}

/// What a request was given.
#[derive(Clone, Default)]
pub(crate) struct Lent {
    pub token: Option<String>,
    pub is_due: bool,
    renewals: u64,
}

impl Token {
    pub(crate) fn new(value: String, lifetime: Option<Duration>) -> Self {
        // Some servers give 0 for a token that does not expire.
        let lifetime = lifetime.filter(|it| !it.is_zero());
        let useful = lifetime.map(|it| it - LONGEST_MARGIN.min(it / 3));
        Self { value, renew_at: useful.and_then(|it| SystemTime::now().checked_add(it)) }
    }

    pub(super) fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= SystemTime::now())
    }
}

impl Bearer {
    /// It asks the source when a token is first needed.
    pub(crate) fn new(name: &'static str, source: impl Source + 'static) -> Self {
        Self { name, source: Box::new(source), renewal: Mutex::default(), state: Mutex::default() }
    }

    pub(crate) fn lend(&self) -> Lent {
        let State { token, renewals, .. } = &*self.state.lock();
        Lent {
            token: token.as_ref().map(|token| token.value.clone()),
            is_due: token.as_ref().map_or(*renewals == 0, Token::is_due),
            renewals: *renewals,
        }
    }

    /// Replaces what was lent, unless that has been tried since. If it fails, the old token stays.
    pub(crate) fn renew(&self, old: &Lent) -> Lent {
        let _alone = self.renewal.lock();
        if self.lend().renewals == old.renewals {
            let issued = self.source.issue(old.token.as_deref());
            issued.iter().for_each(|token| secrets::conceal(self.name, &token.value));
            let mut state = self.state.lock();
            state.renewals += 1;
            match issued {
                Ok(token) => (state.token, state.failure) = (Some(token), None),
                Err(why) => {
                    // The next attempt waits until the server refuses it.
                    state.token.iter_mut().for_each(|token| token.renew_at = None);
                    state.failure = Some(why);
                }
            }
        }
        self.lend()
    }

    pub(crate) fn failure(&self) -> Option<String> {
        self.state.lock().failure.clone()
    }

    /// Whether a new token may get such a request in.
    pub(crate) fn may_help(&self, kind: &str) -> bool {
        !self.state.lock().hopeless.contains(kind)
    }

    pub(crate) fn did_not_help(&self, kind: String) {
        self.state.lock().hopeless.insert(kind);
    }
}

impl std::fmt::Debug for Bearer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bearer").finish_non_exhaustive()
    }
}

/// A token without what a file, a variable or a program may put around it.
pub(crate) fn bare_token(text: &str) -> &str {
    let text = text::without_bom(text).trim();
    text.strip_prefix("Bearer ").unwrap_or(text)
}

/// Whether it can follow `Bearer` in a header.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_graphic() && it != b'"')
}

/// The flag that asks for the scopes that are held and those that are wanted.
pub(super) fn scope_flag(held: &[String], wanted: &BTreeSet<String>) -> String {
    let all: BTreeSet<&str> = held.iter().chain(wanted).map(String::as_str).collect();
    format!("--scope {}", text::shell_word(&Vec::from_iter(all).join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Scripted(Mutex<Vec<Result<Token, String>>>);

    impl Source for Scripted {
        fn issue(&self, _: Option<&str>) -> Result<Token, String> {
            self.0.lock().remove(0)
        }
    }

    fn token(value: &str, is_due: bool) -> Token {
        Token { value: value.to_owned(), renew_at: is_due.then_some(SystemTime::UNIX_EPOCH) }
    }

    fn with_due_token(mut later: Vec<Result<Token, String>>) -> Bearer {
        later.insert(0, Ok(token("a", true)));
        let bearer = Bearer::new("A", Scripted(Mutex::new(later)));
        bearer.renew(&bearer.lend());
        bearer
    }

    #[test]
    fn requests_that_held_one_token_share_its_renewal() {
        let bearer = with_due_token(vec![Ok(token("b", false))]);
        let old = bearer.lend();
        assert!(old.is_due);
        for new in [bearer.renew(&old), bearer.renew(&old)] {
            assert_eq!((new.token.as_deref(), new.is_due), (Some("b"), false));
        }
    }

    #[test]
    fn a_token_outlives_a_failed_renewal() {
        let bearer = with_due_token(vec![Err("down".into()), Ok(token("b", false))]);
        let kept = bearer.renew(&bearer.lend());
        assert_eq!((kept.token.as_deref(), kept.is_due), (Some("a"), false));
        assert_eq!(bearer.failure().as_deref(), Some("down"));
        assert_eq!((bearer.renew(&kept).token.as_deref(), bearer.failure()), (Some("b"), None));
    }

    #[test]
    fn no_lifetime_makes_a_new_token_due() {
        for seconds in [0, 3600, u64::MAX] {
            assert!(!Token::new(String::new(), Some(Duration::from_secs(seconds))).is_due());
        }
    }
}
