//! Stands in for what the explorer does not offer yet.

use crate::explore::Explorer;
use crate::judge::Tool;

#[allow(dead_code)]
pub(super) trait Limit {
    fn limit(&mut self, _tool: &str) {}
}

impl Limit for Explorer<'_> {}

pub(super) fn destroys(tool: &Tool) -> bool {
    tool.hint("destructiveHint") == Some(true)
}

pub(crate) fn aims(_: &Tool, name: &str) -> bool {
    name == "id" || name.ends_with("_id")
}
