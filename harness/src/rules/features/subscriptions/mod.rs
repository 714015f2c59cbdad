//! Hearing of changes: `subscriptions/listen` from 2026-07-28, and `resources/subscribe` before.

mod changes;
mod listen;
mod resources;

pub(crate) use self::changes::quick_calls;
pub(crate) use self::listen::{everything, open};
use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[listen::GROUP, resources::GROUP];
