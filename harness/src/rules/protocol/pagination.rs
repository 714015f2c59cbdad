//! Lists that come in pages.

use crate::judge::{NextPage, Pager};
use crate::rules::prelude::*;
use crate::spec::protocol::LISTS;

pub(crate) static GROUPS: &[Group] = &[Group::probed::<Pages>(&[
    Probe::new("pages", &[&NEXT_PAGE, &ENDS, &NO_REPEATS, &SAME_SCOPE], |_| {}),
    Probe::new("invalid cursors", &[&INVALID_CURSOR], invalid_cursors),
    Probe::new("a cursor used twice", &[&STABLE_CURSOR], reuse_cursors),
])];

const FLOW: Section = &[(Revision::OLDEST, "server/utilities/pagination#pagination-flow")];
const PAGED: Rule =
    Rule { section: FLOW, needs: Needs::Behaviour("split a list into pages"), ..Rule::ANY };

static NEXT_PAGE: Rule = Rule {
    id: "pagination/next-page",
    level: Level::Should,
    summary: "The `nextCursor` of a page gets the next page.",
    fix: "Accept each cursor that was given out, and leave `nextCursor` out of the last page.",
    ..PAGED
};

static ENDS: Rule = Rule {
    id: "pagination/ends",
    level: Level::Should,
    summary: "Following the cursors reaches a last page within 2,000, and no cursor comes twice.",
    fix: "Read the request's `cursor`, and leave `nextCursor` out of the last page.",
    ..PAGED
};

static NO_REPEATS: Rule = Rule {
    id: "pagination/no-repeats",
    level: Level::Advice,
    summary: "No entry is on two pages, or clients show it twice.",
    fix: "Start each page after the last entry of the one before, in a fixed order.",
    ..PAGED
};

static SAME_SCOPE: Rule = Rule {
    id: "pagination/same-scope",
    section: &[(Revision::MODERN, "server/utilities/caching")],
    summary: "All pages of a list have the same `cacheScope`.",
    fix: "Choose the scope for the list, not for the page.",
    since: Revision::MODERN,
    ..PAGED
};

static INVALID_CURSOR: Rule = Rule {
    id: "pagination/invalid-cursor",
    level: Level::Should,
    section: &[(Revision::OLDEST, "server/utilities/pagination#error-handling")],
    summary: "A cursor that the server never gave out gets error -32602. A list with one page may ignore it.",
    fix: "Catch the error from decoding the cursor, check its range, and answer with that code.",
    ..PAGED
};

static STABLE_CURSOR: Rule = Rule {
    id: "pagination/stable-cursor",
    level: Level::Should,
    section: &[(Revision::OLDEST, "server/utilities/pagination#implementation-guidelines")],
    summary: "A cursor that has just been used works again, so that a client can retry a page.",
    fix: "Put the position in the cursor, and keep nothing that a request uses up.",
    ..PAGED
};

#[derive(Default)]
struct Pages {
    /// The latest listing of each list that has pages.
    listings: HashMap<&'static str, Listing>,
}

#[derive(Default)]
struct Listing {
    next: Option<String>,
    entries: HashSet<String>,
    scope: Value,
    pager: Pager,
}

impl Observer for Pages {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        let list = List::of(&input.method).filter(|_| input.form == Form::Request)?;
        let cursor = input.params["cursor"].as_str()?;
        let claim = match self.listings.get(list.method) {
            Some(listing) if listing.next.as_deref() == Some(cursor) => {
                Claim::result(&NEXT_PAGE, Priority::Plain)
            }
            Some(listing) if listing.pager.cursors.contains(cursor) => {
                Claim::result(&STABLE_CURSOR, Priority::Unusual)
            }
            // It may be taken for no cursor, or refused.
            _ if cursor.is_empty() => Claim::reply(&INVALID_CURSOR, Priority::Wrong),
            _ => Claim::observation(&INVALID_CURSOR, Priority::Wrong),
        };
        Some(claim.odd_in(Oddity::Param("cursor")))
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let Some(list) = List::of(&sent.input.method) else { return };
        let cursor = sent.input.params["cursor"].as_str();
        if sent.tests(&INVALID_CURSOR) {
            // Any other text may be a cursor that another process gave out.
            if cursor.is_some_and(|cursor| cursor.contains(MADE_UP)) {
                self.judge_invalid(list, reply, verdicts);
            }
            return;
        }
        let Some(page) = reply.result().filter(|_| sent.is_legal()) else { return };
        let begins = cursor.is_none() && page["nextCursor"].is_string();
        if begins {
            let listing = Listing { scope: page["cacheScope"].clone(), ..Listing::default() };
            self.listings.insert(list.method, listing);
        }
        if let Some(listing) = self.listings.get_mut(list.method)
            && (begins || cursor.is_some() && listing.next.as_deref() == cursor)
        {
            listing.take(list, page, verdicts);
        }
    }
}

impl Pages {
    fn judge_invalid(&self, list: &List, reply: &Message, verdicts: &mut Verdicts) {
        match reply.code() {
            Some(code::INVALID_PARAMS) => verdicts.held(&INVALID_CURSOR),
            Some(code::METHOD_NOT_FOUND) => {}
            None if !self.listings.contains_key(list.method) => {}
            _ => {
                let message =
                    format!("`{}` with a made-up cursor got {}", list.method, reply.outline());
                verdicts.broke(&INVALID_CURSOR, message).expected("error -32602");
            }
        }
    }
}

impl Listing {
    fn take(&mut self, list: &List, page: &Value, verdicts: &mut Verdicts) {
        let method = list.method;
        let is_first = self.pager.cursors.is_empty();
        self.next = page["nextCursor"].as_str().map(str::to_owned);
        match self.pager.turn(page) {
            NextPage::Repeated(next) => {
                // Its entries come twice as well, for the same cause.
                verdicts
                    .broke(&ENDS, format!("`{method}` gave the cursor `{}` twice", brief(next)));
                return;
            }
            NextPage::OverLimit => {
                let message = format!("`{method}` has not ended after {} pages", self.pager.pages);
                verdicts.warn(&ENDS, message);
                self.next = None;
            }
            NextPage::At(_) => {}
            NextPage::None => verdicts.held(&ENDS),
        }
        let keys: Vec<&str> = list.keys(list.entries(page)).collect();
        if !is_first {
            let repeated = keys.iter().find(|key| self.entries.contains(**key));
            let fault =
                repeated.map(|key| format!("`{}` is on two pages of `{method}`", brief(key)));
            verdicts.judge(&NO_REPEATS, fault);
            if page["cacheScope"].is_string() && self.scope.is_string() {
                verdicts.require(&SAME_SCOPE, page["cacheScope"] == self.scope, || {
                    format!("the pages of `{method}` have different cache scopes")
                });
            }
        }
        if self.entries.len() < judge::ENTRY_LIMIT {
            self.entries.extend(keys.into_iter().map(str::to_owned));
        }
    }
}

fn invalid_cursors(prober: &mut Prober<'_>) {
    for list in LISTS.into_iter().filter(|list| prober.catalog.declares(list.capability)) {
        // A list that does not work without a cursor says nothing about cursors.
        for cursor in [format!("{MADE_UP} cursor"), String::new()] {
            let answered = prober.case(|session| {
                session.result(list.method, json!({}))?;
                session.request(list.method, json!({"cursor": cursor}))
            });
            if answered.is_none() {
                break;
            }
        }
    }
}

fn reuse_cursors(prober: &mut Prober<'_>) {
    for list in LISTS.into_iter().filter(|list| prober.catalog.declares(list.capability)) {
        prober.case(|session| {
            let first = session.result(list.method, json!({}))?;
            if let Some(cursor) = first["nextCursor"].as_str() {
                session.result(list.method, json!({"cursor": cursor}))?;
                session.request(list.method, json!({"cursor": cursor}))?;
            }
            Ok(())
        });
    }
}
