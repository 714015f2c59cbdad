//! Where the specification defines each kind of message.

use crate::rules::prelude::*;

pub(super) use crate::judge::replies::{ERROR_CODES, NOTIFICATIONS, RESPONSES};

pub(super) const MESSAGES: Section =
    &[(V2024_11_05, "basic/messages"), (V2025_03_26, "basic#messages")];
pub(super) const REQUESTS: Section =
    &[(V2024_11_05, "basic/messages#requests"), (V2025_03_26, "basic#requests")];
