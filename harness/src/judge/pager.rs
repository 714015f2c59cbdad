//! Follows the cursors of a list, and leaves one without an end in time.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::spec::json_size::weight;

const PAGE_LIMIT: usize = 2_000;
const LIST_LIMIT: usize = 64 << 20;
const CURSORS_LIMIT: usize = 4 << 20;

/// How much of one list has been read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pager {
    pub pages: usize,
    /// Every `nextCursor` so far.
    pub cursors: HashSet<String>,
    pub has_repeated: bool,
    /// In place of [`PAGE_LIMIT`].
    page_limit: Option<usize>,
    weight: usize,
    cursor_bytes: usize,
}

pub(crate) enum NextPage<'a> {
    At(&'a str),
    None,
    /// The server has given this cursor before.
    Repeated(&'a str),
    OverLimit,
}

impl Pager {
    pub(crate) fn up_to(pages: usize) -> Self {
        Self { page_limit: Some(pages), ..Self::default() }
    }

    /// Counts a page, and says what follows it.
    pub(crate) fn turn<'a>(&mut self, page: &'a Value) -> NextPage<'a> {
        self.pages += 1;
        let Some(cursor) = page["nextCursor"].as_str() else { return NextPage::None };
        self.weight += weight(page);
        self.cursor_bytes += cursor.len();
        if !self.cursors.insert(cursor.to_owned()) {
            self.has_repeated = true;
            return NextPage::Repeated(cursor);
        }
        let has_room = self.pages < self.page_limit.unwrap_or(PAGE_LIMIT)
            && self.weight < LIST_LIMIT
            && self.cursor_bytes < CURSORS_LIMIT;
        if has_room { NextPage::At(cursor) } else { NextPage::OverLimit }
    }

    /// Reads every page with `request`, which takes the params and gives the result.
    pub(crate) fn read<E>(
        mut self,
        mut request: impl FnMut(Value) -> Result<Value, E>,
    ) -> Result<Self, E> {
        let mut page = request(json!({}))?;
        while let NextPage::At(cursor) = self.turn(&page) {
            page = request(json!({"cursor": cursor}))?;
        }
        Ok(self)
    }
}
