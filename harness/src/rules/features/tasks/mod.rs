//! Calls that outlast their first reply: the tasks of 2025-11-25, and the extension that replaces
//! them from 2026-07-28.

mod eras;
mod lifecycle;
mod owner;
mod probes;
mod requests;
mod rules;
mod task;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[lifecycle::GROUP, requests::GROUP, owner::GROUP];
