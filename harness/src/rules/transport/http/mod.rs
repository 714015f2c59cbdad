//! The HTTP transports.

mod annotations;
pub(super) mod common;
mod headers;
mod origin;
mod responses;
mod sessions;
mod streams;

use crate::rules::Group;

pub(crate) static GROUPS: &[Group] = &[
    origin::GROUP,
    responses::GROUP,
    streams::GROUP,
    sessions::GROUP,
    headers::GROUP,
    annotations::GROUP,
];
