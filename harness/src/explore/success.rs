//! A call that worked, as the world learns from it.

use std::sync::Arc;

use super::bind::Bound;
use super::call::CallId;
use super::role::Profile;
use super::subject::Setting;
use super::trail::Trail;
use crate::judge::Message;

pub(super) struct Success<'a> {
    pub id: CallId,
    pub bound: Bound,
    pub reply: Arc<Message>,
    /// The user's names for values in the reply, each with its pointer.
    pub captures: &'a [(String, String)],
    pub needs: Trail,
    /// The index of its tool, if that is on offer.
    pub tool: Option<usize>,
    pub profile: &'a Profile,
    pub setting: &'a Setting,
}
