//! All that is kept about one tool.

use serde_json::Value;

use super::call::Tally;
use super::search::Search;
use super::subject::Subject;

/// The calls to a tool that may cost money or time, while it has not worked.
const HANDFUL: usize = 2;
const MOST_UNFINISHED: usize = 2;

pub(super) struct Study<'a> {
    pub subject: Subject<'a>,
    pub search: Search,
    pub tally: Tally,
    pub unfinished: usize,
    /// Arguments from recordings, not yet tried.
    pub suggestions: Vec<Value>,

    /// When it first worked, as a count of calls.
    pub worked_at: usize,
    /// The helpers of its last rehearsal, without creators and with them.
    pub rehearsed: [Option<Vec<usize>>; 2],
    /// How many changes the world had seen at its last call.
    pub changes_seen: usize,
    /// It worked only after other calls, to which no value ties it.
    pub follows_others: bool,
}

impl<'a> Study<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Self {
        Self {
            subject,
            search: Search::default(),
            tally: Tally::default(),
            unfinished: 0,
            suggestions: Vec::new(),

            worked_at: 0,
            rehearsed: [None, None],
            changes_seen: 0,
            follows_others: false,
        }
    }

    pub(super) fn has_worked(&self) -> bool {
        self.tally.succeeded > 0
    }

    pub(super) fn may_be_called(&self) -> bool {
        let is_spent = self.has_worked() || self.tally.calls >= HANDFUL;
        self.unfinished < MOST_UNFINISHED && !(self.subject.offer.is_limited && is_spent)
    }

    /// Whether a short run should go on trying to make it work. A crash may be the fault of earlier
    /// calls, so that gets a second try, but a tool that hangs has been limited and gets none.
    pub(super) fn is_unreached(&self) -> bool {
        let is_dear = self.unfinished > 0 && self.subject.offer.is_limited;
        !self.has_worked() && !is_dear && self.may_be_called()
    }
}
