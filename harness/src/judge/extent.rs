//! The limits on reading a list.

use serde_json::Value;

use crate::spec::json_size::weight;

const PAGE_LIMIT: usize = 2_000;
const LIST_LIMIT: usize = 64 << 20;
const CURSORS_LIMIT: usize = 4 << 20;

/// How much of a list has been read, so that one without an end is left in time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    pub pages: usize,
    weight: usize,
    cursors: usize,
}

impl Extent {
    /// Counts a page, and says whether another may be read.
    pub(crate) fn add(&mut self, page: &Value) -> bool {
        self.pages += 1;
        self.weight += weight(page);
        self.cursors += page["nextCursor"].as_str().map_or(0, str::len);
        self.pages < PAGE_LIMIT && self.weight < LIST_LIMIT && self.cursors < CURSORS_LIMIT
    }
}
